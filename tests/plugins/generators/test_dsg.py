import re
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth import simulation
from sosynth.generation.model import configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import Progress, Property, TooLittleDataError, Training, Vocabulary, as_frame
from sosynth_plugins.formats.fhir import PRESSURES, ObservationParser
from sosynth_plugins.generators.dsg import Dsg, corpus
from sosynth_plugins.generators.dsg.compounds import Compounds
from sosynth_plugins.generators.dsg.number_format import measured
from sosynth_plugins.generators.dsg.text import END, WRITTEN, Codebook
from support.fhir import bundle, loinc, observation, quantity, read

VOCABULARY = Vocabulary([Property("mood", None), Property("balance", "1")])
STAGES = {"light-sleep": "93830-8", "deep-sleep": "93831-6", "rem-sleep": "93829-0"}
SESSION = {"exercise-duration", "calories", "distance"}
TRAINED = {"steps": 100, "units": 24, "learning_rate": 0.03}


@pytest.fixture(scope="module")
def torch():
    return pytest.importorskip("torch", reason="needs the extra `neural`")


class Notes(Progress):
    text = ""

    def note(self, text):
        self.text += text


def period(start, minutes):
    return {"start": f"{start.isoformat()}Z", "end": f"{(start + timedelta(minutes=int(minutes))).isoformat()}Z"}


def part(code, value, unit):
    return {"code": loinc(code), "valueQuantity": quantity(float(value), unit)}


def simulated_day(day, has_totals, rng):
    """A blood pressure, a walk or a run, and a night whose stages have either their own periods or only totals."""

    def at(hour):
        return day + timedelta(hours=hour, minutes=int(rng.integers(90)))

    lower = rng.integers(60, 100)
    pressures = [part("8480-6", lower + rng.integers(5, 50), "mm[Hg]"), part("8462-4", lower, "mm[Hg]")]
    yield "85354-9", {"component": pressures, "effectiveDateTime": f"{at(9).isoformat()}Z"}
    (kind, pace), minutes = [("LA11834-1", 80), ("LA11836-6", 170)][rng.integers(2)], rng.integers(15, 90)
    metres = round(minutes * rng.normal(pace, 6))
    parts = [part("55411-3", minutes, "min"), part("41981-2", metres // 16, "kcal"), part("55430-3", metres, "m")]
    yield loinc("73985-4", kind), {"component": parts, "effectivePeriod": period(at(17), minutes)}
    lengths, start = rng.integers([50, 15, 10], [90, 45, 35], (3, 3)), at(22)
    if has_totals:
        parts = [part(code, total, "min") for code, total in zip(STAGES.values(), lengths.sum(axis=0), strict=True)]
        parts.append(part("93832-4", lengths.sum(), "min"))
        yield "93832-4", {"component": parts, "effectivePeriod": period(start, lengths.sum())}
        return
    yield "93832-4", {"valuePeriod": period(start, lengths.sum())}
    for code, minutes in zip([*STAGES.values()] * 3, lengths.ravel(), strict=True):
        yield code, {"valuePeriod": period(start, minutes)}
        start += timedelta(minutes=int(minutes))


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    """Simulated, in the shapes that the paper's bundles have."""
    rng, blank = np.random.default_rng(0), {"valueQuantity": None, "effectiveDateTime": None}
    resources = [
        observation(code, about=f"Patient/patient-{who}", **blank | elements)
        for who in range(12)
        for day in range(8)
        for code, elements in simulated_day(datetime(2024, 3, 4 + day), who % 2, rng)
    ]
    return read(tmp_path_factory.mktemp("bundles"), bundle(*resources)).frame


@pytest.fixture(scope="module")
def model(torch, bundles):
    return fit_model(configured(Dsg, TRAINED), Training(bundles))


@pytest.fixture(scope="module")
def sample(model):
    """Of the same people, so that no rule for sharing redraws a value."""
    return draw(Dsg(), model, SampleConfig(same_subjects=True)).frame


def compounds(frame):
    """A row for each period or instant, and a column for each property."""
    frame = measured(frame, VOCABULARY)
    return frame.pivot(index=["subject", "time", "minutes", "label"], columns="property", values="value").reset_index()


def book(frame):
    frame = measured(frame, VOCABULARY).assign(person=pd.factorize(frame["subject"])[0])
    codebook = Codebook.fit(frame, VOCABULARY, min_group=5)
    return codebook, codebook.arranged(frame)


def series(name, values, **columns):
    times = pd.date_range("2024-03-04", periods=len(values), freq="7min")
    column = "state" if VOCABULARY[name].unit is None else "value"
    return as_frame({"subject": "P1", "property": name, "time": times, column: values, **columns})


def round_trip(frame):
    codebook, frame = book(frame)
    resources = [codebook.expand(line, codebook.compress(line)) for line in codebook.lines(frame, VOCABULARY)]
    return frame, [each[3] for resource in resources for each in ObservationParser(VOCABULARY).values(resource)]


def test_bundles_survive_compression(bundles):
    frame, values = round_trip(bundles)
    assert len(frame) == len(bundles)
    assert values == pytest.approx(list(frame["value"]), rel=0.003)


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.lists(st.floats(-1e12, 1e12), min_size=1, max_size=12))
def test_any_numbers_survive_compression(numbers):
    assert round_trip(series("balance", numbers))[1] == pytest.approx(numbers, 1e-9, np.ptp(numbers) / 100 + 1e-9)


def test_states_and_common_converted_values_come_back_exactly():
    moods, degrees = ["calm", "tense, tired", "calm"], [(each - 32) / 1.8 for each in (97, 98, 100)] * 5
    assert round_trip(series("mood", moods))[1] == moods
    assert round_trip(series("body-temperature", degrees))[1] == degrees


def test_the_text_is_the_same_whatever_the_names(bundles):
    def text(frame):
        codebook, frame = book(frame)
        return "".join(line.prompt + codebook.compress(line) for line in codebook.lines(frame, VOCABULARY))

    label = bundles["label"].replace({"Running": "Run with Secret", "Walking": "Walk with Secret"})
    named = bundles.assign(subject="Secret " + bundles["subject"], sensor="Secret's watch", episode="77", label=label)
    assert text(named) == text(bundles)
    assert len(text(bundles)) < 8 * len(bundles)


@pytest.mark.parametrize("completion", ["", "120", "120,", "12,080", "1200,80", "120,80,70", "999,80", "120,00"])
def test_a_panel_that_is_not_whole_or_in_range_does_not_expand(bundles, completion):
    codebook, frame = book(bundles[bundles["property"].isin(PRESSURES)])
    line = next(codebook.lines(frame, VOCABULARY))
    assert [each["valueQuantity"]["value"] for each in codebook.expand(line, "120,80")["component"]] == [120, 80]
    assert codebook.expand(line, completion) is None


def test_every_guided_completion_expands(bundles):
    (codebook, frame), rng = book(bundles), np.random.default_rng(0)
    for line in codebook.lines(frame, VOCABULARY):
        text = ""
        while not text.endswith(END):
            text += WRITTEN[
                rng.integers(*map(WRITTEN.index, codebook.next_characters(line.series, text)), endpoint=True)
            ]
        assert codebook.expand(line, text[:-1])


def test_a_long_recording_is_excerpted_with_its_rare_series(monkeypatch):
    monkeypatch.setattr(corpus, "MOST_ROWS", 500)
    codebook, frame = book(pd.concat([series("heart-rate", np.arange(5000) % 50 + 50), series("body-weight", [70])]))
    rng = np.random.default_rng(0)
    made = corpus.Corpus.of(frame, codebook, codebook.traits(frame, rng), VOCABULARY, rng)
    assert 400 < len(made.starts) <= 500
    assert made.peers.min() == 1


def test_bouts_round_the_clock_are_a_session_a_day():
    ends = pd.Timestamp("2024-03-04") + pd.to_timedelta(np.random.default_rng(0).integers(20, 200, 60).cumsum(), "min")
    names = np.resize(["sedentary-time", "light-activity"], 59)
    frame = as_frame({"subject": "P1", "property": names, "time": ends[:-1], "end": ends[1:], "value": 1})
    _, timeline = Compounds.fold(measured(frame, VOCABULARY), np.random.default_rng(0))
    assert list(timeline["time"].dt.day) == sorted(set(frame["time"].dt.day))
    assert list(timeline["time"][1:]) == list(timeline["end"][:-1])


def test_blood_pressures_come_out_whole(sample):
    panels = compounds(sample)[list(PRESSURES)].dropna(how="all")
    assert len(panels) > 50
    assert (panels[PRESSURES[0]] > panels[PRESSURES[1]]).all()


def test_exercise_sessions_come_out_whole(sample):
    sessions = compounds(sample[sample["property"].isin(SESSION)])
    assert len(sessions) > 50
    assert sessions.notna().all(axis=None)
    assert (sessions["exercise-duration"] == sessions["minutes"]).all()
    pace = (sessions["distance"] / sessions["minutes"]).groupby(sessions["label"]).median()
    assert pace.to_dict() == pytest.approx({"Running": 170, "Walking": 80}, rel=0.15)


@pytest.mark.parametrize("days", [1, 9])
def test_nights_come_out_whole(model, days):
    frame = draw(Dsg(), model, SampleConfig(same_subjects=True, days=days)).frame
    table = compounds(frame[frame["property"].isin([*STAGES, "sleep-duration"])]).reindex(
        columns=["subject", "time", "minutes", "sleep-duration", *STAGES]
    )
    table = table.assign(end=table["time"] + pd.to_timedelta(table["minutes"], "min"))
    nights = table.dropna(subset="sleep-duration").to_dict("records")
    assert len(nights) > 3 * days
    inside = 0
    for night in nights:
        own = table[(table["subject"] == night["subject"]) & table["time"].between(night["time"], night["end"], "left")]
        stages, inside = own.dropna(subset=list(STAGES), how="all"), inside + len(own)
        assert stages[list(STAGES)].sum().sum() == night["sleep-duration"] == night["minutes"]
        assert [*stages["time"], night["end"]] == [night["time"], *stages["end"]]
    assert inside == len(table)


def test_new_people_have_every_component(model):
    table = compounds(draw(Dsg(), model, SampleConfig()).frame)
    for names in (PRESSURES, SESSION):
        assert set(table[list(names)].count(axis=1)) == {0, len(names)}


def test_timelines_are_not_real_ones(bundles, sample):
    def clocks(frame):
        starts = frame.drop_duplicates(["subject", "time"])
        return set(starts["time"].dt.time.groupby([starts["subject"], starts["time"].dt.date]).agg(tuple))

    assert not clocks(sample) & clocks(bundles)


def test_rejected_draws_are_reported_and_grow_with_the_temperature(model):
    def rejected(temperature):
        notes = Notes()
        frame = draw(
            configured(Dsg, {"temperature": temperature}), model, SampleConfig(subjects=4), progress=notes
        ).frame
        assert frame["value"].notna().all()
        return float(re.search(r"([\d.]+)% of [\d,]+ draws", notes.text)[1])

    assert rejected(0.5) < rejected(1) < 40 < rejected(3)


def test_it_learns_people_and_the_time_of_day(torch, tmp_path):
    real = read_files(simulation.write("series", tmp_path / "series.csv", subjects=6)).frame
    real = real[real["property"] == "heart-rate"]
    real = real.assign(value=real["value"] + 30 * (real["subject"] > "P03"))
    made = draw(
        Dsg(), fit_model(configured(Dsg, TRAINED | {"steps": 60}), Training(real)), SampleConfig(same_subjects=True)
    ).frame
    real, made = (
        each.groupby([each["subject"] > "P03", each["time"].dt.hour > 6])["value"].median() for each in (real, made)
    )
    assert list(made) == pytest.approx(list(real), abs=6)


def test_too_little_data_is_refused(torch):
    with pytest.raises(TooLittleDataError, match="dsg needs one series with at least 10"):
        fit_model(Dsg(), Training(series("heart-rate", [60, 70, 80])))
