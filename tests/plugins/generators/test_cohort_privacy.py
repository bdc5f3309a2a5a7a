"""What the default generator keeps back. Each protection has a test that fails without it."""

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.plugin import NormalScores, Training, as_frame
from sosynth_plugins.generators.cohort import Cohort
from sosynth_plugins.generators.common import backoff
from sosynth_plugins.generators.common.arrays import balanced_subsample
from sosynth_plugins.generators.common.calendar import Calendar
from sosynth_plugins.generators.common.layout import SubjectDays, TableSchema, WideTable
from sosynth_plugins.generators.common.marginal import Marginal
from sosynth_plugins.generators.common.population import Population
from sosynth_plugins.generators.common.schedule import SamplingSchedule
from support.studies import from_arrays

SHARES = (np.arange(400) + 0.5) / 400


def sample_of(study, **config):
    return draw(Cohort(), fit_model(Cohort(), Training(*study)), SampleConfig(**config)).frame


def test_a_trait_does_not_linger_at_real_peoples_values():
    real = np.random.default_rng(0).normal(80, 15, 30)
    drawn = Marginal.fit(real, 5, 1).value_at((np.arange(30) + 0.5) / 30)
    assert np.median(np.abs(drawn - np.sort(real))) > 0.2


def test_a_trait_does_not_depend_on_how_extreme_anyone_is():
    others = np.random.default_rng(0).normal(80, 15, 29)
    near, far = (Marginal.fit(np.append(others, extreme), 5, 1).value_at(SHARES) for extreme in (200, 900))
    assert list(near) == list(far) and far.max() < 150


def test_scores_do_not_linger_at_the_values_of_one_person():
    rng, person = np.random.default_rng(0), np.arange(20).repeat(30)
    values = rng.normal(np.append(rng.normal(80, 5, 19), 120)[person], 0.5)
    knots = NormalScores.fit(values, person, 5).values
    assert list(knots[knots > 110]) == [values.max()]


def test_each_step_of_backing_off_takes_new_people_further_from_the_real():
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(30, 4)) @ rng.normal(size=(4, 24)) + rng.normal(0, 0.5, (30, 24))
    people = Population(traits, [], [[] for _ in traits])
    drawn = [people.draw(200, {}, 5, caution, [], rng).traits for caution in backoff.STEPS]
    nearest = [cdist(traits, each).min(axis=1).mean() for each in drawn]
    assert nearest[0] < nearest[1] and nearest[-1] > 1.3 * nearest[0]
    assert cdist(traits, drawn[0]).min() > np.sort(cdist(traits, traits))[:, 1].min() / 2


def test_the_generator_takes_the_step_that_it_is_asked_for():
    rng = np.random.default_rng(0)
    weights = rng.normal(70 + rng.exponential(15, (30, 1)), 0.3, (30, 6))
    model = fit_model(Cohort(), Training(from_arrays(0, {"body-weight": weights}).frame))
    first, last = (
        np.sort(draw(Cohort(), model, SampleConfig(backoff=step)).frame.groupby("subject")["value"].mean())
        for step in (0, Cohort.backoff_steps)
    )
    real = np.sort(weights.mean(axis=1))
    assert np.median(np.abs(last - real)) > 1.5 * np.median(np.abs(first - real))


def test_the_length_of_one_persons_absence_does_not_come_back():
    rng, person = np.random.default_rng(0), np.arange(6).repeat(20)
    date = np.tile(np.arange(20), 6) + (np.arange(120) % 20 >= 10) * np.array([20, 30, 45, 70, 110, 170])[person]
    calendar, traits = Calendar.fit(SubjectDays(person, date, person), 6, 3, rng)
    gaps = np.diff(calendar.sample(np.arange(300).repeat(20), np.resize(traits, (300, 2)), rng))
    gaps = gaps[gaps > 1]
    assert np.isin(gaps, [21, 31, 46, 71]).mean() < 0.25
    assert np.quantile(gaps, 0.95) < 125


def schedule_of(clock, person):
    rows = WideTable(TableSchema("instant", "", ["glucose"], [[]]), np.arange(len(clock)) // 3, clock, clock[:, None])
    return SamplingSchedule.outline(rows, person, 5, np.random.default_rng(0))


def test_the_second_at_which_one_person_measures_does_not_come_back():
    rng, person = np.random.default_rng(0), np.arange(6).repeat(30)
    clock = np.tile([8, 9, 10], 60) * 3600.0 + np.array([63, 410, 1063, 1790, 2501, 3333])[person]
    first = schedule_of(clock, person).first(np.zeros(200), np.full(200, 8), rng)
    assert np.isin(first, clock).mean() < 0.1


def test_the_length_of_one_persons_pause_does_not_come_back():
    rng, person = np.random.default_rng(0), np.arange(6).repeat(30)
    clock = np.tile([0.0, 600, 1200], 60) + (person == 0) * np.tile([0, 0, 9137], 60)
    schedule, gaps = schedule_of(clock, person), np.full(20, 9737.0)
    schedule.fit(np.zeros((20, 1)), np.zeros(20), gaps, None, rng)
    assert np.mean(schedule.next(np.zeros((200, 1)), np.zeros(200), None, rng) == 9737) < 0.1


def test_nobody_has_more_rows_in_a_tree_than_a_quarter_of_people_do():
    person = np.repeat(np.arange(8), [10] * 7 + [500])
    assert list(np.bincount(person[balanced_subsample(person, np.random.default_rng(0))])) == [10] * 8


def test_new_people_do_not_resemble_the_one_who_recorded_for_years():
    rng = np.random.default_rng(0)
    levels = np.append(rng.normal(70, 8, 19), 85)
    recorded = (np.arange(20) == 19)[:, None] | (np.arange(730) < 7)
    rates = np.where(recorded, rng.normal(levels[:, None], 3, (20, 730)), np.nan)
    made = sample_of(from_arrays(0, {"heart-rate": rates})).groupby("subject")["value"]
    assert made.size().max() == 7
    assert (made.mean() > 81).sum() <= 3


def test_a_sample_does_not_depend_on_the_size_of_an_outlier():
    def sample(outlier):
        glucose = np.random.default_rng(0).normal(100, 8, (30, 14))
        glucose[11, 6] = outlier
        return list(sample_of(from_arrays(0, {"glucose": glucose}))["value"])

    assert sample(412) == sample(300)


def test_nobody_measures_at_the_hour_of_the_one_night_owl():
    rng = np.random.default_rng(0)
    frame = from_arrays(0, {"heart-rate": rng.normal(70, 8, (20, 14))}).frame
    shift = pd.to_timedelta(np.where(frame["subject"] == "0-19", -17_000, rng.integers(5400, size=len(frame))), "s")
    made = sample_of([as_frame(frame.assign(time=frame["time"] + shift))])
    assert made["time"].dt.hour.min() >= 7


def test_the_user_is_told_what_share_of_readings_four_people_lose():
    rng = np.random.default_rng(0)
    levels = rng.normal(np.where(np.arange(20) < 4, 175, 120), 5)
    study = from_arrays(0, {"systolic-pressure": rng.normal(levels[:, None], 5, (20, 28))})
    model = fit_model(Cohort(), Training(*study))
    assert max(each.share or 0 for each in model.policy.withheld()) == pytest.approx(0.2, abs=0.02)
    assert (draw(Cohort(), model, SampleConfig()).frame["value"] > 165).mean() < 0.02


def test_the_chance_ups_and_downs_of_a_cohorts_mean_do_not_come_back():
    rates = np.random.default_rng(0).normal(70, 8, (20, 24))
    made = sample_of(from_arrays(0, {"heart-rate": rates}), subjects=200)
    means = made.groupby(made.groupby("subject").cumcount())["value"].mean()
    assert np.polyfit(rates.mean(axis=0), means, 1)[0] < 0.7
