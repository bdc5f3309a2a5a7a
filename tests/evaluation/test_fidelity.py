"""A study's structure: a sample that breaks it must not pass, and a second cohort must."""

import numpy as np
import pandas as pd
import pytest

from sosynth.disclosure.withheld import Withheld
from sosynth.evaluation import Comparison, evaluate, run
from sosynth.evaluation.decision import Decision
from sosynth.evaluation.privacy.verdict import PrivacyResult
from sosynth.observations.frame import PHASES, as_frame
from support import studies
from support.studies import Study, compared

RNG = np.random.default_rng


@pytest.fixture(autouse=True)
def without_the_slow_privacy_tests(monkeypatch):
    monkeypatch.setattr(run, "assess_privacy", lambda *_: PrivacyResult([], "unknown", Decision()))


def answers(seed):
    return studies.from_arrays(seed, {"sensor-reading": RNG(seed).choice([1, 2, 3, 9, 99.0], (20, 14))})


def nights(seed, people=15, count=12):
    """One sleep a night, whose minutes asleep and awake add up to those in bed."""
    rng, size = RNG(seed), people * count
    asleep, awake = rng.integers(330, 520, size), rng.integers(10, 60, size)
    start = studies.START + pd.to_timedelta(np.arange(size) % count * 1440 + rng.integers(840, 950, size), "min")
    table = pd.DataFrame({"sleep-duration": asleep, "time-awake": awake, "time-in-bed": asleep + awake})
    table = table.assign(subject=[f"{seed}-{row // count}" for row in range(size)], time=start)
    table["end"] = start + pd.to_timedelta(asleep + awake, "min")
    return Study(as_frame(table.melt(["subject", "time", "end"], var_name="property").sort_values(["subject", "time"])))


def changed(study, rows, **columns):
    frame = study.frame
    return study._replace(frame=frame.assign(**{name: frame[name].mask(rows, new) for name, new in columns.items()}))


def off_the_codes(study):
    return changed(study, study.frame.index % 12 == 0, value=5.0)


def at_any_interval(study):
    visit = study.frame.groupby(["subject", "time"]).ngroup()
    return changed(
        study, visit >= 0, time=study.frame["time"] + pd.to_timedelta(RNG(0).integers(-12, 12, 999)[visit], "D")
    )


def with_heights_missing(study):
    frame = study.frame
    return study._replace(frame=frame[(frame["property"] != "body-height") | (frame["subject"].str[-1] < "5")])


def two_sleeps_in_some_nights(study):
    frame = study.frame
    early = frame.groupby(["subject", "time"]).ngroup() % 6 == 3
    return changed(study, early, time=frame["time"] - pd.Timedelta("21h"), end=frame["end"] - pd.Timedelta("21h"))


def with_sums_off(study):
    frame = study.frame
    return changed(study, frame["property"] == "time-awake", value=frame["value"] + RNG(0).integers(-9, 9, len(frame)))


def asleep_beyond_the_bed(study):
    frame = study.frame
    return changed(study, (frame["property"] == "sleep-duration") & (frame.index % 4 == 0), value=frame["value"] + 70)


def with_few_ill(study):
    return study._replace(
        attributes=study.attributes.assign(diagnosis=np.where(np.arange(200) < 5, "diabetes", "healthy"))
    )


def seen_after_death(study):
    return study._replace(attributes=study.attributes.assign(survival=np.roll(study.attributes["survival"], 1)))


SPOILED = [
    (answers, off_the_codes, "codes", "sensor-reading"),
    (studies.visits, at_any_interval, "sampling-gaps", "body-weight"),
    (studies.visits, with_heights_missing, "measured-once", "body-height"),
    (nights, two_sleeps_in_some_nights, "short-gaps", "time-in-bed (variable)"),
    (nights, with_sums_off, "formula", "time-in-bed = time-awake + sleep-duration"),
    (nights, asleep_beyond_the_bed, "order", "series by interval"),
    (studies.diagnosis, with_few_ill, "attribute-shares", "diagnosis"),
    (studies.survival, seen_after_death, "follow-up", "survival"),
]


@pytest.mark.parametrize(("study", "spoil", "name", "series"), SPOILED, ids=[each[2] for each in SPOILED])
def test_a_broken_structure_does_not_pass(study, spoil, name, series):
    found = evaluate(compared(study(0), spoil(study(1))))
    assert found.metric(name, series).verdict in ("warn", "fail")
    assert found.verdict["fidelity"] in ("warn", "fail")


@pytest.mark.parametrize("study", [answers, nights, studies.visits, studies.diagnosis, studies.survival])
def test_a_second_cohort_passes(study):
    found = evaluate(compared(study(0), study(2)))
    assert found.verdict["fidelity"] == "pass"
    assert found.verdict["utility"] in ("pass", "unknown")


def test_a_body_mass_index_that_does_not_follow_from_weight_and_height_fails_utility_too():
    found = evaluate(compared(studies.visits(0), studies.visits(2, error=1)))
    assert (found.verdict["fidelity"], found.verdict["utility"]) == ("fail", "fail")
    assert "Broken: body-mass-index from body-weight and body-height (holds in 100% of" in found.reasons["utility"]


def test_withholding_that_changes_a_distribution_is_said_with_its_size():
    def judged(high_level):
        level = np.where(np.arange(20) < 4, [[high_level], [135]], 120)
        real, sample = (
            studies.from_arrays(seed, {"systolic-pressure": RNG(seed).normal(level[seed, :, None], 5, (20, 28))})
            for seed in (0, 1)
        )
        return evaluate(compared(real, sample, withheld=[Withheld("tail", "", "systolic-pressure", 0.2, "high")]))

    found = judged(175)
    assert found.verdict["fidelity"] == "warn"
    assert "the highest 20% of systolic-pressure readings were withheld" in found.reasons["fidelity"]
    assert judged(137).verdict["fidelity"] == "pass"


@pytest.mark.parametrize(("oldest", "verdict"), [(90, "warn"), (46, "pass")])
def test_redrawn_extremes_of_an_attribute_warn_only_where_they_fall_short(oldest, verdict):
    def study(seed, oldest):
        age = np.where(np.arange(20) < 4, oldest, 26 + np.arange(20))
        return studies.from_arrays(seed, {"heart-rate": RNG(seed).normal(70, 5, (20, 10))}, age=age)

    withheld = [Withheld("attribute-tail", "", "age", 0.4)]
    found = evaluate(compared(study(0, oldest), study(1, 45), withheld=withheld))
    assert found.metric("withheld", "age, extremes").verdict == verdict


def test_each_person_counts_once_however_long_they_recorded():
    def study(seed, long_days):
        values = RNG(seed).normal(np.where(np.arange(30) < 10, 100, 70)[:, None], 2, (30, 60))
        recorded = np.arange(60) < np.where(np.arange(30) < 10, long_days, 10)[:, None]
        return studies.from_arrays(seed, {"heart-rate": np.where(recorded, values, np.nan)})

    # By readings, three quarters of the one are high and a third of the other.
    assert evaluate(compared(study(0, 60), study(1, 10))).metric("ks", "heart-rate").value < 0.08


def test_a_longer_stance_fails_and_real_classifiers_agree_with_each_other():
    def walks(seed, stance):
        rng, shares = RNG(seed), np.array([stance / 5] * 5 + [(1 - stance) / 3] * 3)
        seconds = (shares * rng.normal(1, 0.02, (6, 30, 8))).reshape(6, -1)
        end = studies.START + pd.to_timedelta(seconds.cumsum(axis=1).ravel(), "s")
        return as_frame({
            "subject": np.repeat([f"{seed}-{each}" for each in range(6)], 240), "property": "plantar-force",
            "time": end - pd.to_timedelta(seconds.ravel(), "s"), "end": end, "sensor": "L1",
            "label": np.resize(PHASES, 1440), "value": rng.normal(np.resize(np.arange(8) * 100, 1440), 5),
        })  # fmt: skip

    found = evaluate(Comparison(walks(0, 0.6), walks(1, 0.64)))
    assert (found.metric("stance").verdict, found.metric("stride-time").verdict) == ("fail", "pass")
    assert found.metric("jaccard", "gait phase").yardstick > 0.95
