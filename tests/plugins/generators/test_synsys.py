import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from sosynth import simulation
from sosynth.generation.model import configured, fit_model
from sosynth.ingest import read_files
from sosynth.plugin import Request, SosynthError, TooLittleDataError, Training, as_frame, registry
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS
from sosynth_plugins.generators.synsys import Synsys
from sosynth_plugins.generators.synsys.activities import split_activities
from sosynth_plugins.generators.synsys.hmm import BREAK, Hmm, HmmSampler
from sosynth_plugins.generators.synsys.schedule import ActivityChain
from sosynth_plugins.generators.synsys.waits import DurationModel
from support import ROOT, shared


@pytest.fixture(scope="module")
def neural():
    pytest.importorskip("pomegranate", reason="needs the extra `neural`")


def sampled(real, days, same_subjects=False, **options):
    generator = configured(Synsys, options)
    request = Request(days, same_subjects)
    made = generator.sample(fit_model(generator, Training(real)).state, request, np.random.default_rng(0)).observations
    assert made["time"].dt.normalize().groupby(made["subject"]).nunique().to_dict() == days
    return made


def log(seconds, sensors, labels, subject="home"):
    """Each sensor's events are ON and OFF in turn."""
    rows = pd.DataFrame({"time": pd.Timestamp("2020-03-02") + pd.to_timedelta(seconds, "s"), "sensor": sensors})
    state = np.where(rows.groupby("sensor").cumcount() % 2, "OFF", "ON")
    return as_frame(rows.assign(subject=subject, property="sensor-state", state=state, label=labels))


def test_it_is_listed_without_its_extra_and_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pomegranate", None)
    facts = registry.entry("generator", "synsys").describe()
    assert facts["options"]
    assert 'pomegranate; run: pip install ".[neural]"' in facts["problem"]


def test_it_refuses_what_is_no_home_or_has_too_many_sensors():
    rng, home = np.random.default_rng(0), log(np.arange(2001), np.arange(2001).astype(str), "Cook")
    with pytest.raises(TooLittleDataError, match="sensor events of homes"):
        Synsys().fit(Training(home.assign(property="steps", value=1.0, state="")), rng)
    with pytest.raises(SosynthError, match=r"up to 2,000 .* has 2,001"):
        Synsys().fit(Training(home), rng)


@pytest.mark.parametrize(("name", "every"), [("Other_Activity", 4), ("other", 4), ("", 4), ("Sonstiges", 2)])
def test_only_the_other_activity_is_split_and_by_its_sensors(name, every):
    at = np.arange(80)
    events = pd.DataFrame(
        {"activity": np.where(at % every, 1 + at % 3, 0), "sensor": at // every % 2, "start": at * 90}
    )
    events = events.assign(opens=True, gap=90, recording=0, left=60 + at / 10)
    _, found = split_activities(events, [name, "Cook", "Eat", "Work"], 2, np.random.default_rng(0))
    assert found.groupby("label")["activity"].nunique().tolist() == [2, 1, 1, 1]
    assert (found[found["label"] == 0].groupby("activity")["sensor"].nunique() == 1).all()


def test_waits_follow_their_features_and_keep_their_distribution():
    rng = np.random.default_rng(0)
    feature, time = rng.integers(2, size=(4000, 1)), rng.uniform(0, 7 * DAY_SECONDS, 4000)
    late = time % DAY_SECONDS > DAY_SECONDS / 2
    real = rng.lognormal(feature[:, 0] + late, 1)
    made = DurationModel.fit(real, np.zeros(4000, int), 1, time, feature, 2).draw(0, time, feature, rng)
    assert ks_2samp(real, made).statistic < 0.04
    medians = pd.Series(np.log(made)).groupby([feature[:, 0], late]).median()
    assert medians.tolist() == pytest.approx([0, 1, 1, 2], abs=0.2)


def test_the_hidden_states_learn_order_and_how_sequences_start(neural):
    symbols = np.tile([7, 3, 5], 100)
    hmm, path = Hmm.fit(symbols, np.arange(300) % 6 == 0, 3, 30, np.random.default_rng(0))
    probabilities = HmmSampler(hmm, 8).probabilities
    assert min(probabilities[BREAK, 7], probabilities[path[0], 3], probabilities[path[1], 5]) > 0.95
    assert probabilities[path[2], [7, BREAK]] == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_sequence_too_long_to_train_on_whole_still_gives_chances(neural):
    hmm, _ = Hmm.fit(np.tile([0, 1], 50_000), np.arange(100_000) == 0, 2, 3, np.random.default_rng(0))
    assert HmmSampler(hmm, 2).probabilities.sum(axis=1) == pytest.approx(1, abs=0.01)


def test_the_reset_ends_an_activity_whose_time_is_over(neural):
    starts = np.arange(0, 8 * DAY_SECONDS, 4 * 3600)
    real = pd.DataFrame({"recording": 0, "start": starts, "seconds": 4 * 3600, "activity": np.arange(48) % 6})

    def hours_late(reset):
        """Every activity is made to last twice as long as its own four hours of the day."""
        rng = np.random.default_rng(0)
        chain = ActivityChain.fit(real, np.arange(6), Synsys.Options(reset=reset, iterations=2), rng)
        for scale in chain.durations.scales:
            scale.values = 2 * scale.values
        made = chain.sample(10, rng)
        return (((made["start"] + made["seconds"]) / 3600 - 4 * made["activity"]) % 24 - 4).median()

    assert hours_late(60) < 1.5 < 3.5 < hours_late(0)


def test_a_real_home_keeps_its_readings_its_pace_and_its_nights(neural):
    real = read_files([shared("data/home/hh111week1")]).frame
    real = real[real["time"] < "2011-06-22"]
    made = sampled(real, {"new": 6}, iterations=4, clusters=4)
    counts = [each["property"].value_counts() for each in (real, made)]
    assert (counts[1] / 3).to_dict() == pytest.approx(counts[0].to_dict(), rel=0.35)
    assert (made["value"].notna() == (made["property"] != "sensor-state")).all()
    assert set(made["label"]) <= set(real["label"])
    states = made[made["state"] != ""]
    assert (states.groupby("sensor")["state"].shift() == states["state"]).mean() < 0.005
    assert ks_2samp(*(each["time"].diff().dropna().dt.total_seconds() for each in (real, made))).statistic < 0.1
    asleep = (made["label"] == "Sleep").groupby(made["time"].dt.hour // 4).mean()
    assert asleep[0] > 0.5 > 10 * asleep[3]


def test_homes_keep_their_own_sensors_and_a_laboratory_its_hours(neural):
    at = np.arange(240)
    always = log(at * 1800, np.where(at // 2 % 2, "Attic", "Hall"), "", "flat")
    sessions = log(at // 40 * DAY_SECONDS + 36_000 + at % 40 * 60, "Shed", np.where(at % 40 < 20, "Cook", "Eat"), "lab")
    made = sampled(pd.concat([always, sessions]), {"flat": 9, "lab": 9}, True, states=3, iterations=3)
    assert made.groupby("subject")["sensor"].agg(set).to_dict() == {"flat": {"Attic", "Hall"}, "lab": {"Shed"}}
    assert made.groupby("subject")["label"].agg(set).to_dict() == {"flat": {""}, "lab": {"Cook", "Eat"}}
    assert made["time"][made["subject"] == "lab"].dt.hour.between(8, 13).all()


@settings(max_examples=5)
@given(
    st.sampled_from([0, 0.5, 700, 30_000, 900_000]),
    st.sampled_from([[""], ["Sleep"], ["Other_Activity"], ["", "Cook"], ["Cook", "Eat", "Other"]]),
    st.sampled_from([1, 3, 60]),
    st.integers(1, 3),
)
def test_any_log_gives_the_days_asked_for_with_its_own_names(neural, step, labels, run, sensors):
    at = np.arange(60)
    real = log(at * step, (at % sensors).astype(str), np.array(labels)[at // run % len(labels)])
    made = sampled(real, {"a": 3, "b": 1}, states=2, iterations=2, clusters=2)
    assert all(set(made[name]) <= set(real[name]) for name in ("sensor", "state", "label"))


def test_the_experiment_tells_a_routine_from_disorder(neural, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    experiment = importlib.import_module("home_experiment")
    homes = {"simulated": read_files([simulation.write("home", tmp_path / "home.csv", days=8)]).frame}
    table = pd.DataFrame(experiment.distances(homes, 0)).set_index("against")
    assert table.loc["synsys", "dtw"] < table.loc[["random order", "one HMM, Poisson gaps"], "dtw"].min()
    (row,) = experiment.recognition(homes, 0, [400])
    assert min(row["real only"], row["self-trained"], row["own labels"]) > 0.8
