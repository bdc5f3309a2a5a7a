"""Worked examples, data made elsewhere, and data that is hardly there."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from sosynth import simulation
from sosynth.evaluation import Comparison, evaluate
from sosynth.evaluation.panels import to_panels
from sosynth.evaluation.utility.tasks import window_features
from sosynth.ingest import read_files
from sosynth.observations.frame import DAY, PHASES, as_frame
from support import shared

START = pd.Timestamp("2020-01-06")


def series(seed, people=6, count=480, memory=0.0, minutes=60, observed="heart-rate"):
    """Simulated readings with unit variance and the given correlation from one to the next."""
    noise = np.random.default_rng(seed).normal(size=(people, count)) * np.sqrt(1 - memory**2)
    return as_frame({
        "subject": np.repeat([f"{seed}-{at}" for at in range(people)], count),
        "property": observed,
        "time": np.tile(START + pd.to_timedelta(np.arange(count) * minutes, "min"), people),
        "value": 70 + lfilter([1], [1, -memory], noise).ravel(),
    })  # fmt: skip


def test_memory_that_the_sample_lacks_fails_fidelity_and_utility():
    found = evaluate(Comparison(series(0, memory=0.8), series(1), series(2, memory=0.8)))
    autocorrelation = found.metric("autocorrelation", "heart-rate")
    assert autocorrelation.details["real"] == pytest.approx(0.8, abs=0.04)
    assert autocorrelation.details["synthetic"] == pytest.approx(0, abs=0.04)
    assert autocorrelation.yardstick < 0.04
    assert found.metric("trtr", "next value of heart-rate").value == pytest.approx(0.64, abs=0.05)
    assert (found.verdict["fidelity"], found.verdict["utility"]) == ("fail", "fail")
    assert "correlation of each value with the next for heart-rate" in found.reasons["fidelity"]


def test_hourly_mean_and_spread_gaps_and_missingness():
    real = pd.concat([series(0), series(0, observed="glucose")])
    rates, glucose = series(1), series(1, count=120, minutes=120, observed="glucose")
    rates["value"] = 70 + (rates["value"] - 70) * 2 + np.where(rates["time"].dt.hour < 6, 4, 0)
    found = evaluate(Comparison(real, pd.concat([rates, glucose])))
    assert found.metric("hourly-mean", "heart-rate").value == pytest.approx(np.sqrt(16 / 4), abs=0.15)
    assert found.metric("hourly-spread", "heart-rate").value == pytest.approx(1, abs=0.1)
    assert [found.metric("sampling-gaps", name).value for name in ("heart-rate", "glucose")] == [0, 1]
    assert [found.metric("missingness", name).value for name in ("heart-rate", "glucose")] == [0, 0.5]
    assert ("heart-rate, afternoon minus night", "invented") in [(each.title, each.status) for each in found.findings]


def test_one_property_at_two_periods_is_two_series():
    def steps(seed, factor):
        hours, days = series(seed, observed="steps"), series(seed, count=20, minutes=1440, observed="steps")
        days = days.assign(end=days["time"] + DAY, period="day", value=days["value"] * factor)
        return pd.concat([hours.assign(end=hours["time"] + DAY / 24, period="hour"), days])

    found = evaluate(Comparison(steps(0, 24), steps(1, 48)))
    assert found.metric("ks", "steps (hour)").verdict == "pass"
    assert found.metric("ks", "steps (day)").value == 1


def test_under_five_people_privacy_is_at_best_a_warning():
    found = evaluate(Comparison(series(0, people=4), series(1), series(2)))
    assert found.verdict["privacy"] == "warn"
    assert "fewer than five" in found.reasons["privacy"]


def test_a_copy_of_a_single_short_day_fails():
    day = series(0, people=1, count=5)
    assert evaluate(Comparison(day, day.assign(subject="other"))).verdict["privacy"] == "fail"


def test_one_copied_person_among_a_hundred_fails():
    real = series(0, people=100, count=240)
    leaked = real[real["subject"] == "0-7"].assign(subject="other")
    leaked["value"] += np.random.default_rng(0).normal(0, 0.03, len(leaked))
    found = evaluate(Comparison(real, pd.concat([series(1, people=99, count=240), leaked])))
    assert found.metric("near-copies").details["copied_subjects"] == 1
    assert found.verdict["privacy"] == "fail"


def test_window_features_of_a_worked_example():
    times = START + pd.to_timedelta([3600, 3610, 3640], "s")
    home = as_frame({"subject": "h", "property": "sensor-state", "time": times, "state": "ON", "sensor": list("aab")})
    found = window_features(to_panels(Comparison(home, home)).real, np.array([2]), np.arange(2))[0]
    assert found[[0, 1, 4]].tolist() == [1, 3640, 1]
    assert np.expm1(found[8:]) == pytest.approx([40, 30, 30, 0, 86_400])


@pytest.mark.parametrize(
    ("name", "utility", "fault"),
    [
        ("TBGAN", "fail", "482 of its 539 records"),
        ("GC", "pass", "241 of its 539 records"),
        ("CTGAN", "fail", "strength of the correlations"),
    ],
)
def test_the_published_tables(name, utility, fault):
    real, made = (
        read_files([shared(f"data/activity/mox2-5/{file}_labelled.csv")]).frame
        for file in ("MOX2_5_data", f"synthetic_data_{name}")
    )

    def impossible(frame):
        return (frame["value"] < 0) | ((frame["property"] != "steps") & (frame["value"] > 1440))

    found = evaluate(Comparison(real[~impossible(real)], made, implausible=impossible(made)))
    assert found.verdict == {"fidelity": "fail", "utility": utility, "privacy": "warn"}
    assert fault in found.reasons["fidelity"]
    assert found.metric("tstr", "activity level").details["held_out"] is False


def test_nothing_in_common():
    found = evaluate(Comparison(series(0), series(1, observed="glucose")))
    assert found.verdict == {"fidelity": "fail", "utility": "unknown", "privacy": "unknown"}


def scrap(kind, seed, people, count, values):
    rng, size = np.random.default_rng(seed), people * count
    step = {"daily": DAY, "series": DAY / 5, "home": DAY / 9, "gait": pd.Timedelta("0.1s")}[kind]
    time = pd.Series(START + np.tile(np.arange(count), people) * step, dtype="datetime64[us]")
    columns = {"subject": np.repeat(np.arange(people) + seed, count).astype(str), "time": time}
    numbers = {"property": rng.choice(["steps", "calories"], size), "value": rng.choice(values, size)}
    return as_frame(columns | {
        "daily": numbers | {"end": time + DAY},
        "series": numbers,
        "home": {"property": "sensor-state", "state": "ON", "sensor": rng.choice(values, size).astype(str)},
        "gait": numbers | {"end": time + step, "sensor": f"L{seed % 2}", "label": np.resize(PHASES, size)},
    }[kind])  # fmt: skip


scraps = st.tuples(
    st.integers(0, 2),
    st.sampled_from([6, 1, 2]),
    st.sampled_from([30, 0, 1, 3]),
    st.sampled_from([[1.0, 2.0, 7.0, 9000.0], [0.0], [5.0], [-1e300, 1e300, 1e-300]]),
)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", ["daily", "series", "home", "gait"])
@settings(max_examples=8, phases=[Phase.generate])
@given(scraps, scraps, scraps, st.booleans())
def test_tiny_constant_and_empty_data_gives_verdicts_and_strict_json(kind, real, made, unseen, same):
    frames = [scrap(kind, *each) for each in (real, made, unseen)]
    found = evaluate(Comparison(*frames, same_subjects=same, implausible=frames[1]["value"] < 0))
    assert set(json.loads(json.dumps(found.to_dict(), allow_nan=False))["verdict"]) == {
        "fidelity",
        "utility",
        "privacy",
    }
    assert 0 <= found.score <= 1


def test_the_result_types_load_without_the_heavy_libraries():
    code = "import sys, sosynth.evaluation; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("where", [{"sex": "female"}, {"activity-level": "1"}])
def test_a_sample_under_conditions_is_compared_with_the_real_data_that_meets_them(workspace, tmp_path, where):
    rows = simulation.simulate("daily", 24, 14)
    rows.loc[(rows["subject:sex"] == "male") & (rows["property"] == "calories"), "value"] += 1500
    rows.to_csv(tmp_path / "study.csv", index=False)
    workspace.import_files(tmp_path / "study.csv", "real")
    workspace.generate(dataset="real", name="made", where=where)
    evaluation = workspace.evaluate("made", html=tmp_path / "report.html")
    telling = "calories (day)" if "sex" in where else "steps (day)"
    [ks] = [each.value for each in evaluation.metrics if (each.name, each.series) == ("ks", telling)]
    assert ks < 0.25
    assert "fail" not in (evaluation.verdict["fidelity"], evaluation.verdict["privacy"])
