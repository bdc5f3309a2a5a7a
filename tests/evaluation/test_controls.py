"""Samples whose verdict is known: leaks must fail privacy, shuffles fidelity, and other real people nothing."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from sosynth.evaluation import Comparison, evaluate
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.observations.frame import record_starts
from sosynth.progress import Progress
from support import controls

KINDS = ["daily", "hourly", "home", "gait"]
RECORDS = {"daily": 40, "hourly": 14, "glucose": 4, "home": 14, "gait": 40}


@cache
def reduced(task):
    frame = controls.task(task)
    return frame[record_starts(frame).groupby(frame["subject"]).rank(method="dense") <= RECORDS[task]]


@cache
def split(task):
    """Real, unseen, and honest: other people, or other days of the home."""
    frame, rng = reduced(task), np.random.default_rng(0)
    half = frame["subject"].nunique() // 2
    given, honest = controls.by_people(frame, [half, half], rng) if half else controls.by_records(frame, [0.5])
    return *controls.held_out(given, rng), honest


def judged(task, spoil):
    real, unseen, honest = split(task)
    return evaluate(Comparison(real, controls.renamed(spoil(real, honest, np.random.default_rng(1))), unseen))


@cache
def honest(task):
    return judged(task, lambda real, honest, rng: honest)


@pytest.mark.parametrize("task", [*KINDS, "glucose"])
def test_real_data_that_the_model_never_saw_fails_nothing(task):
    found = honest(task)
    assert found.verdict["fidelity"] in ("pass", "warn")
    assert found.verdict["utility"] == "pass"
    assert found.verdict["privacy"] != "fail"


@pytest.mark.parametrize("leak", ["copy", "noisy copy", "shifted copy", "doubled", "a tenth copied"])
@pytest.mark.parametrize("task", KINDS)
def test_a_leak_fails_privacy(task, leak):
    real, unseen, others = split(task)
    sample = controls.renamed(controls.LEAKS[leak](real, others, np.random.default_rng(1)))
    with quietly():
        found = assess_privacy(Comparison(real, sample, unseen), Progress())
    assert found.verdict == "fail"
    assert "do not share" in found.decision.reason


def test_noise_and_a_shift_by_hours_together_hide_nothing():
    found = judged("glucose", controls.LEAKS["noisy shifted copy"])
    assert found.metric("near-replays", "glucose").verdict == found.verdict["privacy"] == "fail"


@pytest.mark.parametrize("task", ["daily", "hourly", "gait"])
def test_the_training_peoples_unseen_days_under_new_names_fail_privacy(task):
    rng = np.random.default_rng(0)
    members, unseen = controls.held_out(reduced(task), rng)
    real, others = controls.by_records(members, [0.5], rng)
    found = evaluate(Comparison(real, controls.renamed(others), unseen))
    assert found.metric("linkage").verdict == found.verdict["privacy"] == "fail"
    assert found.metric("exact-copies").verdict != "fail"
    low, high = found.metric("membership").details["interval"]
    assert 0.5 < low <= found.metric("membership").value <= high


@pytest.mark.parametrize("shuffle", controls.SHUFFLES)
@pytest.mark.parametrize("task", KINDS)
def test_a_shuffle_fails_fidelity_and_ranks_below_honest_data(task, shuffle):
    found = judged(task, controls.SHUFFLES[shuffle])
    assert found.verdict["fidelity"] == "fail"
    assert found.verdict["privacy"] != "fail"
    assert found.score < honest(task).score


def test_whole_days_in_another_order_fail_fidelity():
    def reordered(real, honest, rng):
        days = honest["time"].unique()
        time = honest["time"].map(pd.Series(rng.permutation(days), days))
        return honest.assign(time=time, end=time + pd.Timedelta(days=1))

    assert judged("daily", reordered).metric("memory", "resting-heart-rate (day)").verdict == "fail"


def test_leaving_a_column_out_hides_no_copy():
    found = judged("daily", lambda real, honest, rng: real[real["property"] != "calories"])
    assert found.metric("exact-copies").verdict == "fail"
    assert found.metric("lacking-series").details["lacking"] == ["calories (day)"]


def test_subjects_who_are_all_alike_are_not_taken_for_real_people():
    def alike(real, honest, rng):
        steps = honest[honest["property"] == "steps"]
        return controls.shuffled_columns(steps, rng)

    assert judged("hourly", alike).metric("linkage").verdict == "pass"


def test_more_strides_of_the_same_walkers_identify_them_and_are_not_for_sharing():
    real, more, unseen = controls.by_records(reduced("gait"), [0.4, 0.8], np.random.default_rng(0))
    found = evaluate(Comparison(real, more, unseen, same_subjects=True))
    assert found.verdict == {"fidelity": "pass", "utility": "pass", "privacy": "warn"}
    assert "not for sharing" in found.reasons["privacy"]
    assert found.metric("tstr", "walker identification").value > 0.8
    assert not any(name in json.dumps(found.to_dict()) for name in real["subject"].unique())
    assert evaluate(Comparison(real, real, unseen, same_subjects=True)).verdict["privacy"] == "fail"


def test_without_unseen_data_privacy_cannot_pass_and_figures_keep_their_yardsticks():
    real, _, others = split("daily")
    found = evaluate(Comparison(real, controls.renamed(others)))
    assert found.verdict["privacy"] == "unknown"
    assert "held out" in found.reasons["privacy"]
    assert found.metric("membership").unknown
    assert all(each.yardstick is not None for each in found.metrics if each.value is not None)


@pytest.mark.parametrize("task", KINDS)
def test_the_result_is_strict_json_that_names_nobody_and_promises_nothing(task):
    found, real = honest(task), split(task)[0]
    text = json.dumps(found.to_dict(), allow_nan=False)
    names = [name for name in real["subject"].unique() if name != "home"]
    dates = pd.Series(real["time"].dt.date.unique()).astype(str)
    assert not [word for word in (*names, *dates, "anonymous", "private") if word in text]
    assert len({(each.name, each.series) for each in found.metrics}) == len(found.metrics)
    assert all((each.value is None) == bool(each.unknown) for each in found.metrics)


def test_two_runs_agree():
    assert judged("hourly", lambda real, honest, rng: honest) == honest("hourly")
