"""What a release keeps. OpenDP's noise takes no seed, so most tests use noise of the same size that does."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

from sosynth.dp import sampling
from sosynth.dp.answers import ordered_states
from sosynth.dp.budget import Budget
from sosynth.dp.curator import Curator, total_rho
from sosynth.dp.forecast import forecast
from sosynth.dp.mechanism import NothingReleasedError
from sosynth.dp.people import people_in
from sosynth.dp.release import Release
from sosynth.dp.sampling import draw_samples
from sosynth.dp.scales import Quantity
from sosynth.dp.statistics import Noisy
from sosynth.errors import SosynthError
from sosynth.generation.request import SampleConfig
from sosynth.repository.gate import gate
from support import cohorts


def drawn(release, seed=0, **config):
    samples = list(draw_samples(release, SampleConfig(**config), seed))
    frame = pd.concat([each.observations for each in samples], ignore_index=True)
    return frame, pd.concat([each.attributes for each in samples])


def assert_valid(release, frame, attributes):
    flags = gate(frame, release.vocabulary())
    assert flags.violations.empty and flags.warnings.empty
    assert list(frame["subject"].unique()) == list(attributes.index)
    assert not frame.duplicated(["subject", "property", "period", "time"]).any()


@pytest.fixture(scope="module")
def real():
    return cohorts.mixed(1000)


@pytest.fixture(scope="module")
def release(real):
    return Release.unpack(cohorts.release_of(*real).pack())


@pytest.fixture(scope="module")
def sample(release):
    return drawn(release)


def series(sample, name):
    return sample[0][sample[0]["property"] == name]


def test_the_queries_spend_the_budget_and_no_more():
    release = cohorts.release_of(*cohorts.from_tidy(cohorts.trial(400)), curator=Curator)
    rho = total_rho(Budget(release.epsilon, release.delta))
    assert 0.999 * rho < sum(each.rho for each in release.expenses) <= rho


def test_the_sample_is_valid_people_with_every_series(real, release, sample):
    assert_valid(release, *sample)
    assert len(sample[1]) == pytest.approx(1000, abs=25)
    ours, theirs = (each[0].groupby(["property", "period"]).size() / len(each[1]) for each in (sample, real))
    assert ours[theirs.index].to_dict() == pytest.approx(theirs.to_dict(), rel=0.15)


def test_each_series_keeps_its_quartiles_and_decimals(real, sample):
    ours, theirs = (each[0].dropna(subset="value").groupby("property")["value"] for each in (sample, real))
    for share in (0.25, 0.5, 0.75):
        assert ((ours.quantile(share) - theirs.quantile(share)).abs() / theirs.std()).max() < 0.3
    assert (series(sample, "systolic-pressure")["value"] % 1 == 0).all()
    assert (series(sample, "mood")["state"] == "good").mean() == pytest.approx(0.5, abs=0.1)


def test_the_day_keeps_its_rhythm(sample):
    steps, nights = series(sample, "steps"), series(sample, "sleep-duration")
    by_hour = steps.groupby(steps["time"].dt.hour)["value"].median()
    assert by_hour[1:5].max() == 0 and by_hour[10:19].min() > 100
    assert nights["time"].dt.hour.isin([22, 23]).mean() > 0.8
    assert not (nights.groupby("subject")["end"].shift() > nights["time"]).any()


def test_attributes_and_series_go_together_as_they_did(sample):
    people = (
        sample[0].pivot_table("value", "subject", "property").join(sample[1]["age"].replace("", None).astype(float))
    )
    correlations = people.corr("spearman")
    assert correlations.at["age", "resting-heart-rate"] > 0.55 and correlations.at["age", "steps"] < -0.45
    assert abs(correlations.at["age", "balance"]) < 0.2


def test_series_that_are_measured_together_are_so_again_and_move_together(sample):
    pairs = sample[0].pivot_table("value", ["subject", "time"], "property").filter(like="pressure").dropna(how="all")
    own = pairs - pairs.groupby("subject").transform("mean")
    assert pairs.notna().all(axis=None) and (pairs["diastolic-pressure"] <= pairs["systolic-pressure"]).all()
    assert own.corr().iloc[0, 1] > 0.6


def test_a_trials_effect_by_arm_survives():
    frame, attributes = drawn(cohorts.release_of(*cohorts.from_tidy(cohorts.trial(2000)), epsilon=4))
    weights = frame.groupby("subject")["value"]
    change = (weights.last() - weights.first()).groupby(attributes["arm"]).mean()
    assert change["drug"] - change["placebo"] == pytest.approx(-9, abs=3)
    assert (frame.groupby("subject")["time"].diff().dropna() == pd.Timedelta(weeks=1)).mean() > 0.9


def test_the_seed_decides_the_sample_and_not_the_release(release):
    first, again, other = (drawn(release, seed, subjects=5)[0] for seed in (1, 1, 2))
    assert first.equals(again) and not first.equals(other)
    trial = cohorts.from_tidy(cohorts.trial(100))
    assert len({cohorts.release_of(*trial, curator=Curator).pack() for _ in range(2)}) == 2


def test_a_request_chooses_people_and_days(release, monkeypatch):
    monkeypatch.setattr(sampling, "_BATCH_ROWS", 2_000)
    frame, attributes = drawn(release, subjects=30, days=10, where={"sex": "male"})
    assert_valid(release, frame, attributes)
    assert list(attributes["sex"]) == ["male"] * 30
    assert frame["time"].dt.normalize().groupby(frame["subject"]).nunique().median() == 10
    for request, message in [
        ({"where": {"sex": "other"}}, "next to nobody"),
        ({"where": {"site": "a"}}, "it has age, sex"),
        ({"days": 36_500}, "over 200,000,000"),
        ({"same_subjects": True}, "no real person"),
    ]:
        with pytest.raises(SosynthError, match=message):
            drawn(release, **request)


@pytest.mark.parametrize("people", [12, 20, 40])
def test_a_release_that_is_mostly_noise_still_gives_valid_people(people):
    with suppress(NothingReleasedError):
        release = cohorts.release_of(*cohorts.mixed(people))
        assert not release.accuracy.is_usable
        assert_valid(release, *drawn(release, subjects=5))


@pytest.mark.parametrize("values", [0.0, 70.0, np.tile([-1e9, 1e-9, 0, 1e300], 100)])
def test_one_reading_each_and_odd_values_give_valid_people(values):
    rows = cohorts.trial(400).drop_duplicates("subject").assign(property="balance", value=values)
    release = cohorts.release_of(*cohorts.from_tidy(rows))
    frame, attributes = drawn(release, subjects=50)
    assert_valid(release, frame, attributes)
    assert not np.isscalar(values) or (frame["value"].median() == values and len(frame) < 60)


def test_a_flag_stays_whole_where_the_noise_hides_its_decimals():
    quantity = Quantity(lambda _: (np.arange(100), np.arange(100) % 2.0))
    answers = {
        name: Noisy(each.query(range(100)).sum(axis=0), 5) for name, each in quantity.search_statistics().items()
    }
    assert quantity.located(answers | {"decimals": Noisy(np.zeros(5), 50)}).decimals == 0


def test_one_person_gives_nothing():
    with pytest.raises(NothingReleasedError):
        cohorts.release_of(*cohorts.from_tidy(cohorts.trial(1)), epsilon=1, curator=Curator)


def test_a_value_that_one_in_ten_has_gets_through_in_the_second_selection():
    frame, attributes = cohorts.mixed(600)
    attributes["site"] = np.where(np.arange(600) % 10, "large", "small")
    release = cohorts.release_of(frame, attributes, epsilon=4)
    assert {each.category for each in release.variables if each.owner == "site"} >= {"large", "small"}
    assert "site=small" not in forecast(list(people_in(frame, attributes)), Budget(4), {"mood"}).left_out


def test_the_forecast_expects_a_larger_error_where_few_people_have_a_series(real):
    frame, attributes = real
    is_lost = (frame["property"] == "balance") & ~frame["subject"].str.endswith(("0", "5"))
    whole, thinned = (
        forecast(list(people_in(each, attributes)), Budget(10, 1e-5), {"mood"}) for each in (frame, frame[~is_lost])
    )
    assert "balance" not in thinned.left_out and thinned.accuracy.mean > 1.3 * whole.accuracy.mean


def test_the_forecast_agrees_with_the_release_and_advises_where_it_would_be_noise(real, release):
    batches = list(people_in(*real))
    ample = forecast(batches, Budget(20, 1e-5), {"mood"})
    assert not ample.is_noise and ample.accuracy.correlation == pytest.approx(release.accuracy.correlation, rel=0.1)
    scarce = forecast(batches, Budget(0.8, 1e-5), {"mood"})
    assert scarce.is_noise and f"--epsilon {scarce.better_epsilon}, or with only {scarce.fewer_series} series" in str(
        scarce
    )
    assert not forecast(batches, Budget(scarce.better_epsilon, 1e-5), {"mood"}).is_noise
    assert "nothing will be released" in str(forecast(batches, Budget(0.01), {"mood"}))


def test_the_forecast_names_what_is_too_rare_and_a_careless_delta():
    rows = cohorts.trial(400)
    rows.loc[:7, "subject:arm"] = "open-label"
    text = str(forecast(list(people_in(*cohorts.from_tidy(rows))), Budget(4, 1e-3), set()))
    assert "too rare: arm=open-label." in text and "Delta is not far below" in text


@pytest.mark.parametrize(
    "states",
    [
        ["low", "Medium", "high"],
        ["never", "rarely", "sometimes", "often", "always"],
        ["very_poor", "poor", "fair", "good", "very_good"],
        ["<2", "2-9", "10+"],
        ["bus", "low", "walk"],
    ],
)
def test_the_states_of_a_rating_scale_keep_its_order(states):
    assert ordered_states(set(states)) == states
