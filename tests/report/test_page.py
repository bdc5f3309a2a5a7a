import re
from html import unescape
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from sosynth.evaluation import Comparison, Metric, evaluate
from sosynth.observations.frame import KINDS, as_frame
from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.report import About, Step, data_dictionary, render
from support import studies

HOSTILE = '<script>alert("x")</script> $a^$ {{ 7*7 }} \x07&'
FIGURES = {
    "daily": ["Distributions", "Course over time", "Week profiles", "Autocorrelation"],
    "series": ["Distributions", "Course over time", "Day profiles", "Autocorrelation"],
    "home": ["Distributions", "Sensor events", "Activity timelines"],
    "gait": ["Distributions", "Gait curves"],
}


def figures(html):
    return re.findall(r"<figcaption>\s*<h3>(.*?)</h3>", html)


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", html.partition("<main>")[2])).split())


def saved(html):
    return [ElementTree.fromstring(unquote(each)) for each in re.findall(r'href="data:image/svg\+xml,([^"]*)"', html)]


def confusion(labels, counts):
    details = {"labels": labels, "confusion": counts}
    return Metric("tstr", "utility", "task: trained on synthetic", 0.8, 0.9, "task", details=details)


def texts(figure):
    return [each.text for each in figure.iter() if each.text]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gets_its_figures_and_every_deciding_row_its_limit(recording, kind):
    comparison = Comparison(recording(kind), recording(kind, seed=1, prefix="new"))
    evaluation = evaluate(comparison)
    html = render(comparison, evaluation, About([Step("Model", {"seed": "7"})], "sosynth generate --seed 7"))
    assert [each for each in figures(html) if not each.startswith(("Confusion", "Findings"))] == FIGURES[kind]
    assert len(saved(html)) == len(figures(html))
    assert html.count('<th scope="row">') == len(evaluation.metrics) + len(evaluation.findings) + 2
    assert all(each in words(html) for each in evaluation.reasons.values())
    for each in evaluation.metrics:
        if each.verdict in ("pass", "warn", "fail") and each.dimension != "privacy":
            assert each.details["limit"][1:] in words(html)
    assert "sosynth generate --seed 7" in html


def test_the_decision_comes_first_then_the_findings_then_what_the_sample_is_good_for():
    real = studies.trial(0)
    comparison = studies.compared(real, studies.shuffled_attributes(studies.trial(1), np.random.default_rng(0)))
    html = render(comparison, evaluate(comparison), About([], ""))
    assert words(html).startswith("Synthetic data report Do not share")
    assert figures(html)[0] == "Findings"
    assert re.search(r"Change over time by arm", " ".join(texts(saved(html)[0])))
    assert re.search(r"LOST \N{MINUS SIGN}(6\.[5-9]|7|7\.[0-5]) kg", " ".join(texts(saved(html)[0])))
    assert re.search(r"Good for change over time .* Not good for [^.]*change over time by arm", words(html))
    assert "Course over time by arm" in figures(html)
    assert "stand in" not in html


@pytest.mark.parametrize("kind", KINDS)
def test_no_name_or_date_reaches_the_page_even_from_a_copy(recording, page, kind):
    real = recording(kind, prefix="MARKER").assign(episode="MARKER-visit")
    real["sensor"] = "MARKER" + real["sensor"]
    assert not re.search("MARKER|2019-", page(real))


def test_the_same_input_gives_the_same_bytes(recording, page):
    assert page(recording("home")) == page(recording("home"))


def test_the_decision_says_whether_the_data_was_written(recording, page):
    real = recording("gait")
    assert words(page(real)).startswith("Synthetic data report May be shared Because. Fidelity pass")
    assert "Do not share Because. The synthetic data was not written" in words(
        page(real, privacy="fail", data_withheld=True)
    )
    assert "for your own use only" in page(real, privacy="fail")


def test_a_run_on_too_few_people_that_wrote_no_data_shows_only_the_decision(recording, page):
    html = page(recording("daily", people=4), privacy="warn", data_withheld=True, metrics=[confusion([], [])])
    assert not re.search("<svg|<table", html)


def test_a_passed_privacy_verdict_promises_nothing(recording, page):
    assert not re.search(r"anonym|\bprivate\b|\bsafe\b", words(page(recording("gait"))))


def test_impossible_values_are_counted_and_drawn(recording, page):
    real = recording("daily")
    synthetic = real.assign(value=real["value"].mask(real["property"] == "steps", -real["value"] / 100))
    text = words(page(real, synthetic, compared={"implausible": synthetic["value"] < 0}))
    assert "holds impossible values. Steps per day: 220." in text
    assert "impossible" not in words(page(real, compared={"implausible": real["value"] < 0}))


def test_notices_say_when_the_page_is_about_real_people(recording, page):
    assert "describes them" not in page(recording("home", people=5))
    few = page(recording("home", people=4))
    assert "this page describes them" in few
    assert "Distributions" in figures(few)


def test_records_of_unknown_people_count_as_one_person_with_no_weekday(recording, page):
    html = page(recording("daily", prefix="unknown-record-"))
    assert "this page describes them" in html
    assert "Week profiles" not in figures(html)


@pytest.mark.parametrize("privacy", ["pass", "fail"])
def test_the_size_of_one_persons_extreme_leaves_the_distributions_unchanged(recording, page, privacy):
    real = recording("daily").query("property == 'steps'")

    def distributions(extreme):
        return ElementTree.tostring(saved(page(real.assign(value=[extreme, *real["value"][1:]]), privacy=privacy))[0])

    assert distributions(3_000) == distributions(187_654)


def test_a_sample_that_may_be_real_shows_only_where_real_data_does(recording, page):
    real = recording("daily").query("property == 'steps'")
    outlier_repeated = real.assign(value=1_500.0)
    assert "synthetic 100%" not in page(real, outlier_repeated)
    for guard in ({"privacy": "fail"}, {"compared": {"same_subjects": True}}, {"data_withheld": True}):
        assert "synthetic 100%" in page(real, outlier_repeated, **guard)


@pytest.mark.parametrize(("people", "shown"), [(4, False), (5, True)])
def test_a_series_needs_five_people(recording, page, people, shown):
    rare = recording("daily", people).query("property == 'steps'").assign(property="distance")
    html = page(pd.concat([recording("daily").query("property == 'steps'"), rare]))
    assert ("Distance" in html) == shown


@pytest.mark.parametrize(("people", "shown"), [(4, False), (5, True)])
def test_a_label_needs_five_people(recording, page, people, shown):
    real = recording("home")
    real.loc[real["subject"].isin(real["subject"].unique()[:people]) & (real["time"].dt.hour == 9), "label"] = (
        "Dialysis"
    )
    comparison = Comparison(real, real.assign(subject="new-" + real["subject"]))
    assert ("Dialysis" in render(comparison, evaluate(comparison), About([], ""))) == shown


def test_a_confusion_matrix_gives_shares_of_rows_and_names_both_axes(recording, page):
    matrix = confusion(["low", "mid", "high"], [[30, 10, 0], [5, 45, 0], [0, 1, 1]])
    found = texts(saved(page(recording("gait"), metrics=[matrix]))[-1])
    assert [each for each in found if each.isdigit()] == ["75", "25", "10", "90"]
    assert {"True class", "Predicted class"} <= set(found)
    assert "high" not in found


def test_metrics_with_different_titles_share_no_table(recording, page):
    metrics = [Metric("m", "privacy", f"Copies of {name}", 0.1, series=name) for name in ("calories", "steps")]
    assert "<summary>Copies of calories" not in page(recording("gait"), metrics=metrics)


def test_text_stays_text_in_the_page_and_in_saved_figures(recording, page):
    real = pd.concat([recording("home").replace("Cook", HOSTILE), recording("daily").replace("steps", "own")])
    html = page(
        real,
        metrics=[Metric("m", "privacy", HOSTILE, series=HOSTILE, unknown=HOSTILE, details={HOSTILE: 1})],
        reason=HOSTILE,
        compared={"vocabulary": Vocabulary([Property("own", HOSTILE, label=HOSTILE)])},
        lineage=[Step(HOSTILE, {HOSTILE: HOSTILE})],
        command=HOSTILE + "\udcff",
        withheld=[HOSTILE],
    )
    assert b"<script" not in html.encode()
    assert "$a^$ {{ 7*7 }}" in words(html)
    elements = [each for figure in saved(html) for each in figure.iter()]
    assert {each.tag.partition("}")[2] for each in elements} <= {"svg", "g", "path", "rect", "defs", "use", "text"}
    assert any("<script>" in (each.text or "") for each in elements)


SPOILERS = {
    "empty": lambda frame: frame.iloc[:0],
    "one row": lambda frame: frame.iloc[:1],
    "constant, at one time": lambda frame: frame.assign(value=frame["value"] * 0 + 0.1, time=frame["time"].min()),
    "huge": lambda frame: frame.assign(value=frame["value"] * 1e300),
    "other series": lambda frame: frame.assign(property="glucose", label=""),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
@pytest.mark.parametrize("kind", ["series", "home", "gait"])
def test_degenerate_data_on_either_side_still_gives_a_page(recording, page, kind, spoil):
    good = recording(kind, people=5).query("property != 'calories'")
    sides = [(good, spoil(good)), (spoil(good), good)]
    for html in [page(*each) for each in sides[: 2 if kind == "series" else 1]]:
        assert not re.search(r"\b(nan|inf)\b", html)


def test_every_one_of_many_series_has_a_distribution_and_the_page_stays_small(recording, page):
    steps = recording("daily").query("property == 'steps'").groupby("subject").head(2)
    declared = [Property(f"own-{each}", "m") for each in range(14)]
    real = pd.concat(steps.assign(property=each.name) for each in declared)
    html = page(real, compared={"vocabulary": Vocabulary(declared)})
    assert html.count(": histogram of ") == 14
    assert len(html) < 300_000


def test_the_dictionary_describes_columns_series_and_attributes(recording):
    own = as_frame({"subject": ["a"], "property": "own", "time": pd.Timestamp("2001-01-01"), "value": 1})
    frame = pd.concat([recording("daily"), recording("series"), own])
    vocabulary = Vocabulary([Property("own", "m", definition="My own.")])
    table = data_dictionary([frame[:100], frame[100:]], vocabulary, pd.DataFrame({"sex": ["female", "", "male"]}))
    rows = table.set_index(["kind", "name", "period"])
    assert " ".join(table["name"][:9]) == "subject property time end value unit sensor label episode"
    assert rows.loc[("series", "steps", "day"), ["unit", "loinc", "count"]].tolist() == ["{steps}", "41950-7", 224]
    assert rows.loc[("series", "steps", "hour"), ["loinc", "count"]].tolist() == ["55423-8", 1344]
    assert rows.loc[("column", "end", ""), "count"] == len(frame) - 1
    assert rows.loc[("attribute", "sex", ""), "count"] == 2
    assert rows.loc[("series", "own", "instant"), "definition"] == "My own."
