"""A second cohort passes, and for each thing that a pass vouches for, a spoiled control does not."""

import numpy as np
import pandas as pd
import pytest

from sosynth.evaluation import Comparison
from sosynth.evaluation.decision import SampleLineage
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.privacy.risk import Rate, risk_metric
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.progress import Progress
from support import controls
from support.studies import from_arrays

PROPERTIES = ("heart-rate", "glucose", "body-weight", "systolic-pressure", "diastolic-pressure")
PEOPLE = 40


def levels(seed, people=PEOPLE):
    return np.random.default_rng(seed).normal(100, 15, (len(PROPERTIES), people, 1))


def cohort(seed, own=None, days=14, properties=PROPERTIES, noise=3):
    """Fresh days of people with these levels."""
    own, rng = levels(seed) if own is None else own, np.random.default_rng([seed, 1])
    values = rng.normal(own, noise, (*own.shape[:2], days))
    return from_arrays(seed, dict(zip(properties, values, strict=False))).frame


REAL, UNSEEN, HONEST = cohort(0), cohort(1), cohort(2)


def judged(synthetic=HONEST, real=REAL, unseen=UNSEEN, **others):
    with quietly():
        return assess_privacy(Comparison(real, synthetic, unseen, **others), Progress())


def failing(result):
    assert not result.decision.may_be_shared
    assert result.decision.remedy
    return {each.name for each in result.metrics if each.verdict in ("warn", "fail")}


def with_person(frame, name, **changes):
    return frame.mask(frame["subject"] == name, frame.assign(**changes), axis=0)


def test_a_second_cohort_passes_every_test():
    found = judged()
    assert found.decision.headline == "May be shared"
    assert {each.name for each in found.metrics if each.verdict == "pass"} == {
        *("exact-copies", "near-copies", "replayed-runs", "near-replays", "outliers", "clock-times", "personal-text"),
        *("linkage", "dominance", "membership", "singling-out", "inference"),
    }
    assert "40 other people" in found.decision.judged_against


def test_new_days_of_the_real_people_fail_the_attacks_and_no_test_of_copies():
    found = judged(cohort(2, levels(0), noise=1))
    assert failing(found) >= {"linkage", "membership", "inference"}
    assert "exact-copies" not in failing(found)


def test_the_real_peoples_means_fail_singling_out():
    means = REAL.groupby(["subject", "property"])["value"].transform("mean")
    assert "singling-out" in failing(judged(controls.renamed(REAL.assign(value=means))))


def test_people_who_are_only_near_the_real_ones_fail_membership_and_need_more_company():
    found = judged(cohort(2, levels(0) + np.random.default_rng(5).normal(0, 7, levels(0).shape)))
    assert "membership" in failing(found)
    assert "people, in place of 40" in found.decision.remedy


@pytest.mark.parametrize("disguise", [lambda value: value * 0.5, lambda value: value * 2, lambda value: value + 30])
@pytest.mark.parametrize("properties", [PROPERTIES, ["body-weight"]])
def test_the_real_table_on_another_scale_fails(disguise, properties):
    real, unseen = (cohort(seed, properties=properties) for seed in (0, 1))
    found = judged(controls.renamed(real.assign(value=disguise(real["value"]))), real, unseen)
    assert "near-replays" in failing(found)


def test_people_who_only_give_answers_are_tested_too():
    def answers(frame):
        state = pd.cut(frame["value"], [0, 85, 95, 105, 115, 200], labels=list("12345")).astype(frame["state"].dtype)
        return frame.assign(state=state, value=np.nan)

    real, unseen = answers(REAL), answers(UNSEEN)
    assert judged(answers(HONEST), real, unseen).verdict == "pass"
    assert "membership" in failing(judged(answers(cohort(2, levels(0))), real, unseen))


def test_one_copied_day_fails():
    real = cohort(0, noise=20)
    day = real[(real["subject"] == "0-3") & (real["time"] == real["time"].min())].assign(subject="new")
    precise = [each.assign(value=each["value"] + each["value"] % 1 * 1e-3) for each in (real, day)]
    wide = [pd.concat([each, each.assign(property=each["property"] + "-2")]) for each in (*precise, HONEST, UNSEEN)]
    assert "exact-copies" in failing(judged(pd.concat(wide[1:3]), wide[0], wide[3]))


def test_a_third_of_the_subjects_resembling_one_person_fails():
    own = levels(2)
    own[:, : PEOPLE // 3] = levels(0)[:, [7]] + np.random.default_rng(5).normal(0, 2, (len(PROPERTIES), PEOPLE // 3, 1))
    assert "dominance" in failing(judged(cohort(2, own)))


def test_one_persons_outlier_fails_only_where_it_is_repeated():
    real, repeated = REAL.copy(), HONEST.copy()
    real.loc[real.index[real["property"] == "glucose"][50], "value"] = 412
    repeated.loc[repeated.index[repeated["property"] == "glucose"][9], "value"] = 410
    assert judged(real=real).verdict == "pass"
    assert failing(judged(repeated, real)) == {"outliers"}


def test_one_persons_time_of_day_fails_only_where_it_is_repeated():
    real = with_person(REAL, "0-3", time=REAL["time"] - pd.Timedelta("04:42:17"))
    repeated = with_person(HONEST, "2-5", time=HONEST["time"] - pd.Timedelta("04:35:00"))
    assert judged(real=real).verdict == "pass"
    assert failing(judged(repeated, real)) == {"clock-times"}
    at_night = real["subject"] == "0-3"
    assert failing(judged(repeated, real[~at_night], withheld_rows=real[at_night])) == {"clock-times"}


def test_a_real_persons_label_does_not_pass_and_is_not_quoted():
    name = "Margaret_Olsen_Insulin"
    found = judged(with_person(HONEST, "2-5", label=name), with_person(REAL, "0-3", label=name))
    assert failing(found) == {"personal-text"}
    assert "Margaret" not in repr(found)


def test_one_long_recording_does_not_hide_a_copy_of_the_others():
    real = pd.concat([REAL, cohort(7, levels(7, 1), days=1500)])
    copied = controls.renamed(controls.noisy(REAL[REAL["subject"] < "0-2"], np.random.default_rng(0)))
    assert "near-copies" in failing(judged(pd.concat([HONEST, cohort(8, levels(8, 1), days=1500), copied]), real))


@pytest.mark.parametrize(
    ("changes", "verdict", "remedy"),
    [
        ({"unseen": None}, "unknown", "--unseen"),
        ({"unseen": UNSEEN[UNSEEN["subject"].isin(["1-0", "1-1", "1-2", "1-3"])]}, "warn", "--unseen"),
        ({"real": cohort(0, levels(0, 8))}, "warn", "At least 10 people"),
        ({"real": cohort(0, levels(0, 3))}, "warn", "At least 10 people"),
        ({"min_group": 25}, "warn", "At least 50 people"),
        ({"lineage": SampleLineage("other")}, "unknown", "its own source"),
        ({"lineage": SampleLineage(is_real=True)}, "warn", "--origin synthetic"),
        ({"same_subjects": True}, "warn", "--same-subjects"),
    ],
)
def test_a_pass_must_be_earned(changes, verdict, remedy):
    found = judged(**changes)
    assert (found.verdict, found.decision.headline) == (verdict, "Do not share")
    assert remedy in found.decision.remedy


def test_the_risk_and_its_interval_are_anonymeters():
    """Its `EvaluationResults(500, 300, 50, 100).risk()` is 0.498, from 0.440 to 0.556."""
    metric = risk_metric("attack", "Attack", Rate(300 / 500, 500), Rate(100 / 500, 500))
    assert [metric.value, *metric.details["interval"]] == pytest.approx([0.498, 0.440, 0.556], abs=0.005)
