"""The default generator on simulated studies. Their findings and structure hold after the rules for sharing."""

import random

import numpy as np
import pandas as pd
import pytest

from sosynth.errors import SosynthError
from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.observations.constraints import Quantity, find_constraints
from sosynth.plugin import Property, Training, UsageError, Vocabulary, activity_level, as_frame, from_daily_records
from sosynth_plugins.generators.cohort import Cohort
from support import studies
from support.studies import START, Study, from_arrays


def synthesized(study, **config):
    drawn = draw(Cohort(), fit_model(Cohort(), Training(*study)), SampleConfig(**config))
    date = drawn.frame["time"].dt.normalize()
    day = (date - date.groupby(drawn.frame["subject"]).transform("min")).dt.days
    return Study(drawn.frame.assign(day=day), drawn.attributes)


def by_day(study, name):
    return study.frame[study.frame["property"] == name].pivot_table("value", "subject", "day")


def test_only_the_drug_arm_loses_weight():
    made = synthesized(studies.trial(0))
    weights = by_day(made, "body-weight")
    change = (weights[84] - weights[0]).groupby(made.attributes["arm"])
    assert change.mean().to_dict() == pytest.approx({"drug": -10, "placebo": 0}, abs=0.7)
    assert list(change.size()) == [30, 30]


def test_a_change_after_an_intervention_keeps_its_day_and_its_size():
    rng, treated = np.random.default_rng(0), np.arange(40) % 2
    rates = rng.normal(70, 8, (40, 1)) + rng.normal(0, 4, (40, 28)) - 6 * treated[:, None] * (np.arange(28) >= 10)
    made = synthesized(from_arrays(0, {"heart-rate": rates}, treated=treated))
    arms = by_day(made, "heart-rate").groupby(made.attributes["treated"]).mean()
    difference = arms.loc["1"] - arms.loc["0"]
    assert difference.iloc[10:14].mean() - difference.iloc[6:10].mean() == pytest.approx(-6, abs=2)


def test_seasons_are_kept():
    rng, season = np.random.default_rng(0), np.cos(np.arange(52) * 2 * np.pi / 52)
    pressures = rng.normal(125, 10, (20, 1)) + rng.normal(6 * season, 4, (20, 52))
    made = synthesized(from_arrays(0, {"systolic-pressure": pressures}, days_apart=7))
    assert np.polyfit(season, by_day(made, "systolic-pressure").mean(), 1)[0] == pytest.approx(6, abs=1)


def test_a_diagnosis_keeps_its_share_and_glucose_rises_with_age():
    real = studies.diagnosis(0)
    made = synthesized(real)
    ill, age = made.attributes["diagnosis"] == "diabetes", made.attributes["age"].astype(int)
    assert ill.sum() == pytest.approx((real.attributes["diagnosis"] == "diabetes").sum(), abs=1)
    assert made.attributes.ne("").all(axis=None)
    glucose = by_day(made, "glucose").mean(axis=1)[made.attributes.index]
    weights = np.linalg.lstsq(np.column_stack([ill, age, np.ones(len(age))]).astype(float), glucose)[0]
    assert list(weights[:2]) == pytest.approx([80, 0.5], rel=0.2)


def test_the_ill_leave_early():
    saturation = by_day(synthesized(studies.dropouts(0)), "oxygen-saturation")
    ill = saturation.mean(axis=1) < 92
    assert ill.mean() == pytest.approx(0.5, abs=0.05)
    assert list(saturation.count(axis=1) <= 8) == list(ill)


def test_nobody_is_seen_after_their_follow_up_ends():
    real = studies.survival(0)
    made = synthesized(real)
    survival = made.attributes["survival"].astype(int)
    assert (made.frame["day"] <= made.frame["subject"].map(survival)).all()
    assert survival.mean() == pytest.approx(real.attributes["survival"].astype(int).mean(), rel=0.05)
    assert len(made.frame) == pytest.approx(len(real.frame), rel=0.05)


def test_visits_keep_their_interval_with_one_height_and_an_index_that_follows():
    made = synthesized(studies.visits(0))
    weight, height, index = (by_day(made, name) for name in ("body-weight", "body-height", "body-mass-index"))
    assert list(weight) == list(range(0, 6 * 28, 28))
    assert list(height) == [0] and len(height) == len(weight)
    assert (index - weight.div((height[0] / 100) ** 2, axis=0)).abs().max(axis=None) < 0.11


def test_yearly_visits_stay_yearly():
    rng = np.random.default_rng(0)
    made = synthesized(from_arrays(0, {"body-weight": rng.normal(rng.normal(80, 9, (30, 1)), 1, (30, 5))}, 371))
    assert list(by_day(made, "body-weight")) == list(range(0, 5 * 371, 371))


def test_coded_answers_keep_their_codes_and_shares():
    shares = {1: 0.4, 2: 0.3, 3: 0.2, 9: 0.05, 99: 0.05}
    answers = np.random.default_rng(0).choice(list(shares), (30, 21), p=list(shares.values()))
    made = synthesized(from_arrays(0, {"sensor-reading": answers.astype(float)}))
    assert made.frame["value"].value_counts(normalize=True).to_dict() == pytest.approx(shares, abs=0.04)


def test_stages_keep_their_order():
    rng, order = np.random.default_rng(0), np.array(["screening", "treatment", "recovery"])
    stage = (np.arange(10) >= rng.integers(2, 4, (20, 1))).astype(int) + (np.arange(10) >= rng.integers(6, 9, (20, 1)))
    frame = from_arrays(0, {"stage": stage.astype(float)}).frame
    frame = as_frame(frame.assign(state=order[frame["value"].astype(int)], value=np.nan))
    vocabulary = Vocabulary([Property("stage", None)])
    model = fit_model(Cohort(), Training(frame, vocabulary=vocabulary))
    made = draw(Cohort(), model, SampleConfig(), vocabulary=vocabulary).frame
    steps = made["state"].map({name: index for index, name in enumerate(order)}).groupby(made["subject"]).diff()
    assert set(steps.dropna()) == {0, 1}


def test_values_keep_the_resolution_of_the_unit_in_which_they_were_read():
    per_mmol = 18.016
    study = from_arrays(0, {"glucose": np.random.default_rng(0).normal(6.5, 0.8, (20, 15))})
    made = synthesized(study._replace(frame=study.frame.assign(value=study.frame["value"] * per_mmol)))
    mmol = made.frame["value"] / per_mmol
    assert (mmol - mmol.round(1)).abs().max() < 1e-6


def test_a_night_has_one_sleep_whose_parts_add_up():
    rng, count = np.random.default_rng(0), 15 * 20
    start = START + pd.to_timedelta(np.arange(count) % 20 * 1440 + rng.normal(15 * 60, 50, count).round(), "min")
    parts = {"rem-sleep": 100, "light-sleep": 260, "deep-sleep": 75, "time-awake": 40}
    nights = pd.DataFrame({name: rng.normal(mean, mean / 6, count).round() for name, mean in parts.items()})
    nights = nights.assign(**{"sleep-duration": nights.iloc[:, :3].sum(axis=1), "time-in-bed": nights.sum(axis=1)})
    keys = {"subject": [f"p{each // 20}" for each in range(count)], "time": start}
    nights = nights.assign(**keys, end=start + pd.to_timedelta(nights["time-in-bed"], "min"))
    made = synthesized(Study(as_frame(nights.melt([*keys, "end"], var_name="property")))).frame
    made = made.pivot_table("value", ["subject", "time", "end"], "property").reset_index()
    assert made.groupby("subject")["time"].diff().min() > pd.Timedelta(hours=16)
    assert (made[list(parts)[:3]].sum(axis=1) == made["sleep-duration"]).all()
    assert (made["sleep-duration"] + made["time-awake"] == made["time-in-bed"]).all()
    assert (made["end"] - made["time"] == pd.to_timedelta(made["time-in-bed"], "min")).all()


def test_the_time_of_the_daily_peak_differs_between_people_as_it_did():
    rng, hours = np.random.default_rng(0), np.arange(8 * 24)
    peaks = rng.normal(15, 2.5, (24, 1))
    rates = 70 + 10 * np.cos((hours - peaks) * np.pi / 12) + rng.normal(0, 4, (24, len(hours)))
    study = from_arrays(0, {"heart-rate": rates}, days_apart=1 / 24)
    made = synthesized(study._replace(frame=study.frame.assign(time=study.frame["time"].dt.round("h")))).frame
    centred = made["value"] - made.groupby("subject")["value"].transform("mean")
    phases = (centred * np.exp(1j * (made["time"].dt.hour - 23) * np.pi / 12)).groupby(made["subject"]).sum()
    assert np.std(np.angle(phases) * 12 / np.pi) == pytest.approx(peaks.std(), rel=0.25)


def test_a_class_of_one_day_in_a_hundred_can_be_asked_for():
    rng = np.random.default_rng(0)
    steps = rng.lognormal(8.3, 0.3, 30 * 40).round()
    steps[rng.choice(len(steps), 12, replace=False)] = rng.integers(13_000, 16_000, 12)
    days = {"subject": np.repeat([f"p{each}" for each in range(30)], 40), "steps": steps}
    frame = from_daily_records(pd.DataFrame(days).assign(time=np.tile(pd.date_range("2024-03-04", periods=40), 30)))
    made = synthesized(Study(frame), subjects=5, days=10, where={"activity-level": "4"}).frame
    assert list(activity_level(made["value"])) == [4] * 50
    assert made["value"].nunique() > 25


def test_states_that_look_like_ids_are_refused_by_name():
    frame = studies.trial(0).frame
    frame = as_frame(frame.assign(property="sensor-state", value=np.nan, state=[f"S-{at}" for at in range(len(frame))]))
    with pytest.raises(UsageError, match=r"sensor-state .* look like IDs"):
        fit_model(Cohort(), Training(frame))


def test_global_random_state_is_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    synthesized(studies.trial(0, people=12))
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_those_who_grow_start_alike_and_grow_steadily():
    rng = np.random.default_rng(0)
    weights = rng.normal(3.4, 0.3, (40, 1)) + rng.normal(rng.normal(0.6, 0.1, (40, 1)), 0.12, (40, 12)).cumsum(axis=1)
    made = by_day(synthesized(from_arrays(0, {"body-weight": weights}, days_apart=28)), "body-weight").to_numpy()
    assert list(made.std(axis=0)) == pytest.approx(list(weights.std(axis=0)), rel=0.25)
    assert np.diff(made).std() == pytest.approx(np.diff(weights).std(), rel=0.3)


def test_those_with_many_visits_are_followed_no_longer_than_the_study_ran():
    rng = np.random.default_rng(0)
    attends = (rng.random((60, 200)) < 0.04) | np.isin(np.arange(200), [0, 199])
    made = synthesized(from_arrays(0, {"heart-rate": np.where(attends, rng.normal(70, 8, attends.shape), np.nan)}))
    assert (made.frame.groupby("subject")["day"].max() - 199).abs().quantile(0.8) < 10


def test_a_symptom_lasts_from_visit_to_visit_as_it_did():
    rng = np.random.default_rng(0)
    severity = rng.normal(size=(200, 1)) + rng.normal(0.1, 0.5, (200, 8)).cumsum(axis=1)
    real = np.digitize(severity, [0, 1.5]).astype(float)
    made = by_day(synthesized(from_arrays(0, {"sensor-reading": real})), "sensor-reading").to_numpy()
    assert np.mean(np.diff(made) != 0) == pytest.approx(np.mean(np.diff(real) != 0), rel=0.2)


def test_a_draw_of_which_nothing_may_be_shared_is_refused_in_words():
    frame = studies.trial(0, people=6).frame
    frame = as_frame(frame.assign(property=np.where(frame["subject"] < "0-3", "body-weight", "heart-rate")))
    with pytest.raises(SosynthError, match="recorded by fewer than five people"):
        synthesized(Study(frame))


def test_subscales_keep_their_steps_and_range_and_give_their_total():
    rng = np.random.default_rng(0)
    first, second, third = (np.round(rng.normal(rng.normal(12, 2, (20, 1)), 3, (20, 15))).clip(0) for _ in range(3))
    values = {"first": 2 * first, "second": second / 5, "third": third, "total": first + second + third}
    vocabulary = Vocabulary([Property(name, "1") for name in values])
    model = fit_model(Cohort(), Training(from_arrays(0, values).frame, vocabulary=vocabulary))
    made = draw(Cohort(), model, SampleConfig(), vocabulary=vocabulary).frame
    points = made.pivot_table("value", ["subject", "time"], "property") * [0.5, 5, 1, 1]
    assert (points - points.round()).abs().max(axis=None) < 1e-9
    assert list(points.iloc[:, :3].sum(axis=1)) == pytest.approx(list(points["total"]))
    assert list(points.std()[:3]) == pytest.approx([first.std(), second.std(), third.std()], rel=0.15)


def test_a_plain_number_is_not_bounded_by_another_that_is_larger_by_chance():
    table = np.random.default_rng(0).normal([34, 90, 90], [1, 20, 20], (500, 3))
    table[:, 2] = table[:, 1] + np.abs(table[:, 2] - 90)
    orders = find_constraints(table, [Quantity("1", False)] * 3).orders
    assert [(each.lower, each.upper) for each in orders] == [(1, 2)]


def test_the_lightest_of_a_few_ordinary_people_keep_their_weights():
    rng = np.random.default_rng(0)
    levels = np.array([58, 61, 63, 65, 72, 72, 72, 73, 73, 73, 74, 78, 80, 83, 85, 87, 90, 92, 95, 99])[:, None]
    values = {"body-weight": rng.normal(levels, 0.5, (20, 7)), "heart-rate": rng.normal(70, 8, (20, 7))}
    weights = by_day(synthesized(from_arrays(0, values)), "body-weight")
    assert weights.count(axis=1).tolist() == [7] * 20
    assert weights.min(axis=None) < 68
