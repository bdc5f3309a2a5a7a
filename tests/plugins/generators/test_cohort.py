"""The default generator on simulated frames, each made to hold one relation or one awkward shape."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from sosynth.generation import model_file
from sosynth.plugin import (
    DAY,
    Property,
    Request,
    TooLittleDataError,
    Training,
    UsageError,
    Vocabulary,
    activity_level,
    as_frame,
    daily_records,
    elapsed,
    from_daily_records,
)
from sosynth_plugins.generators.cohort import Cohort

START = pd.Timestamp("2022-03-07")


def fitted(frame, **training):
    state = Cohort().fit(Training(as_frame(frame), **training), np.random.default_rng(0))
    return model_file.unpack(model_file.pack(state))


def sampled(state, days, **request):
    days = days if isinstance(days, dict) else {f"new-{at}": each for at, each in enumerate(days)}
    sample = Cohort().sample(state, Request(days, **request), np.random.default_rng(1))
    made = sample.observations
    assert made["time"].dt.normalize().groupby(made["subject"]).nunique().to_dict() == days
    assert (np.isfinite(made["value"]) != (made["state"] != "")).all()
    return sample


def grid(people, rows, step):
    subject, at = np.divmod(np.arange(people * rows), rows)
    return subject, pd.DataFrame({"subject": [f"p{each}" for each in subject], "time": START + at * pd.Timedelta(step)})


@pytest.fixture(scope="module")
def walkers():
    """Twenty people, of whom the women walk more. Each has a stride of their own, and wears the tracker most days."""
    rng = np.random.default_rng(0)
    person, days = grid(20, 40, "1D")
    worn = rng.random(len(days)) > 0.2
    days["steps"] = (worn * rng.lognormal(8.6 + 0.5 * (person % 2), 0.35)).round()
    days["distance"] = (days["steps"] * rng.uniform(0.6, 0.8, 20)[person]).round()
    days["light-activity"] = (days["steps"] / rng.uniform(30, 50, len(days))).round()
    days["sedentary-time"] = 1440 - days["light-activity"]
    sexes = pd.DataFrame({"sex": ["male", "female"] * 10, "site": ["a"] * 18 + ["b"] * 2}, days["subject"].unique())
    return days, fitted(from_daily_records(days), attributes=sexes)


def test_relations_between_daily_values_hold(walkers):
    made = daily_records(sampled(walkers[1], [30] * 30).observations)
    assert (made["light-activity"] + made["sedentary-time"] == 1440).all()
    assert ((made["distance"] > 0) == (made["steps"] > 0)).all()
    assert (made["steps"] == 0).mean() == pytest.approx(0.2, abs=0.05)
    stride = (made["distance"] / made["steps"]).groupby(made["subject"])
    assert stride.std().mean() < stride.mean().std() / 3


def test_no_real_day_comes_back(walkers):
    made = daily_records(sampled(walkers[1], [30] * 30).observations)
    assert len(made[made["steps"] > 0].merge(walkers[0], on=["steps", "distance", "light-activity"])) <= 1


def test_attributes_go_with_their_traits_and_rare_ones_are_left_out(walkers):
    sample = sampled(walkers[1], [20] * 40)
    steps = daily_records(sample.observations).groupby("subject")["steps"].mean()
    by_sex = steps.groupby(sample.attributes["sex"]).mean()
    assert by_sex["female"] > 1.25 * by_sex["male"]
    assert "b" not in set(sample.attributes["site"])


@pytest.mark.parametrize("level", ["0", "4"])
def test_conditions_give_exactly_what_was_asked(walkers, level):
    sample = sampled(walkers[1], [3, 50], where={"activity-level": level, "sex": "female"})
    assert list(sample.attributes["sex"]) == ["female"] * 2
    assert list(activity_level(daily_records(sample.observations)["steps"])) == [int(level)] * 53


@pytest.mark.parametrize("where", [{"site": "b"}, {"planet": "mars"}, {"activity-level": "7"}])
def test_a_condition_that_cannot_be_met_is_refused_by_name(walkers, where):
    with pytest.raises(UsageError, match="=".join(*where.items())):
        sampled(walkers[1], [3], where=where)


def test_the_same_subjects_keep_their_own_stride(walkers):
    days, state = walkers
    made = daily_records(sampled(state, dict.fromkeys(days["subject"], 20), same_subjects=True).observations)
    real, own = ((each["distance"] / each["steps"]).groupby(each["subject"]).median() for each in (days, made))
    assert (real - own).abs().max() < 0.02


def test_minutes_add_up_to_hours_and_hours_to_days():
    rng = np.random.default_rng(0)
    _, minutes = grid(3, 5 * 1440, "1min")
    minutes["value"] = rng.poisson(40, len(minutes)) * (rng.random(len(minutes)) < minutes["time"].dt.hour / 80)
    totals = [
        minutes.groupby(["subject", minutes["time"].dt.floor(length)])["value"].sum().reset_index().assign(n=length)
        for length in ("1min", "1h", "1D")
    ]
    rows = pd.concat(totals, ignore_index=True)
    made = sampled(fitted(rows.assign(property="steps", end=rows["time"] + pd.to_timedelta(rows["n"]))), [2, 1])
    made = made.observations
    for length, periods in (("h", ["minute", "hour"]), ("D", ["hour", "day"])):
        sums = made.groupby(["subject", made["time"].dt.floor(length), "period"])["value"].sum().unstack()
        assert (sums[periods[0]] == sums[periods[1]]).all()
    assert made.loc[made["period"] == "minute", "value"].mean() == pytest.approx(minutes["value"].mean(), rel=0.25)


def test_a_smooth_signal_does_not_jump_at_midnight():
    rng = np.random.default_rng(0)
    _, rows = grid(3, 6 * 144, "10min")
    wave = 110 + 30 * np.sin(rng.normal(0.06, 0.05, len(rows)).cumsum())
    made = sampled(fitted(rows.assign(property="glucose", value=wave.round())), [12] * 3).observations
    change = made.groupby("subject")["value"].diff().abs()
    assert change[made["time"].dt.day.diff() == 1].mean() < 2 * change.mean()


def test_a_smooth_signal_with_steps_of_one_size_has_a_linear_scale_however_long_its_tail():
    rng, (_, rows) = np.random.default_rng(0), grid(12, 4 * 288, "5min")
    walk = np.cumsum(rng.normal(-0.25, 3, len(rows)))
    state = fitted(rows.assign(property="glucose", value=(70 + walk - np.minimum.accumulate(walk)).round()))
    scale = Cohort().groups(state)[0].model.intraday[0].table.columns[0].coding.relative
    low, high = np.diff(scale.score(np.array([[75, 85], [120, 130]]))).ravel()
    assert high == pytest.approx(low, rel=0.15)


def test_a_series_follows_another_that_is_measured_at_other_times(monkeypatch):
    monkeypatch.setattr("sosynth_plugins.generators.common.longitudinal.subsample.ROW_BUDGET", 4_000)
    rng, (subject, hours), (_, beats) = np.random.default_rng(0), grid(20, 6 * 24, "1h"), grid(6, 6 * 288, "5min")
    steps = rng.gamma(1.5, 300, len(hours)).round()
    pulse = 65 + 0.02 * steps[subject < 6].repeat(12) + lfilter([1], [1, -0.8], rng.normal(0, 3, len(beats)))
    hours = hours.assign(property="steps", value=steps, end=hours["time"] + DAY / 24)
    real = pd.concat([hours, beats.assign(property="heart-rate", value=pulse.round())], ignore_index=True)

    def correlation(frame):
        means = frame.pivot_table("value", ["subject", frame["time"].dt.floor("h")], "property").dropna()
        return (means - means.groupby("subject").transform("mean")).corr().iloc[0, 1]

    assert correlation(sampled(fitted(real), [6] * 40).observations) == pytest.approx(correlation(real), abs=0.07)


def test_bouts_take_turns_and_hold_no_more_than_their_length():
    rng = np.random.default_rng(0)
    person, rows = grid(6, 120, "2h")
    length = rng.integers(300, 6000, len(rows))
    rows["time"] += pd.to_timedelta(rng.integers(0, 1000, len(rows)), "s")
    rows = rows.assign(end=rows["time"] + pd.to_timedelta(length, "s"), sensor=[f"watch of {at}" for at in person])
    rows = rows.assign(property="exercise-duration", value=(length / 60 * rng.uniform(0.7, 1, len(rows))) // 1)
    made = sampled(fitted(rows), [8] * 4).observations
    assert (made["value"] <= elapsed(made) / 60).all()
    assert not (made.groupby("subject")["end"].shift() > made["time"]).any()
    assert set(made["sensor"]) == {"sensor-1"}


def test_homes_are_pooled_for_new_subjects_and_kept_apart_for_their_own():
    rng = np.random.default_rng(0)
    person, rows = grid(2, 600, "7min")
    rooms = np.where(person == 0, *(rng.choice(["Hall", "Kitchen", own], 600).repeat(2) for own in ("Attic", "Shed")))
    state = fitted(rows.assign(property="sensor-state", sensor=rooms, state=["ON", "OFF"] * 600))
    assert set(sampled(state, {"p1": 3}, same_subjects=True).observations["sensor"]) == {"Hall", "Kitchen", "Shed"}
    assert {"Attic", "Shed"} < set(sampled(state, [9]).observations["sensor"])


def test_every_home_is_sampled_but_for_one_too_short_to_do_more_than_replay():
    homes = [
        grid(1, count, "7min")[1].assign(
            subject=room, property="sensor-state", sensor=room, state=["ON", "OFF"] * (count // 2)
        )
        for room, count in (("Attic", 600), ("Shed", 600), ("Porch", 600), ("Cellar", 70))
    ]
    made = sampled(fitted(pd.concat(homes)), [2, 2, 2]).observations
    assert sorted(made["sensor"].unique()) == ["Attic", "Porch", "Shed"]


def test_too_little_data_says_how_much_is_needed():
    with pytest.raises(TooLittleDataError, match=r"at least 10 .* has 4"):
        fitted(grid(2, 2, "1h")[1].assign(property="glucose", value=90.0))


SERIES = st.tuples(
    st.sampled_from(["steps", "sleep-duration", "distance", "heart-rate", "mood", "posture"]),
    st.sampled_from([None, "1D", "1h", "7D", "30s", "bout"]),
    st.sampled_from(["1D", "5h", "7min", "30s", "40D"]),
    st.sampled_from([1, 2, 15, 40]),
    st.sampled_from(["constant", "zero", "varied"]),
)


@settings(max_examples=25)
@given(st.lists(SERIES, min_size=1, max_size=3), st.integers(1, 6), st.booleans())
def test_any_frame_gives_the_days_asked_for_within_the_limits(series, people, same):
    rng, pieces = np.random.default_rng(0), []
    vocabulary = Vocabulary([Property("mood", "1", minimum=-5, maximum=5), Property("posture", None)])
    for name, period, step, count, values in series:
        _, rows = grid(people, count, max(pd.Timedelta(step), pd.Timedelta(0 if period in (None, "bout") else period)))
        lengths = pd.to_timedelta(rng.integers(20, 30, len(rows)), "s") if period == "bout" else pd.Timedelta(period)
        value = {"constant": 0.25, "zero": 0, "varied": rng.uniform(0, 0.3, len(rows))}[values]
        rows = rows.assign(value=np.round(50 + 100 * value) if name in ("steps", "heart-rate") else value)
        if name == "posture":
            rows = rows.assign(value=np.nan, state=rng.choice(["lying", "upright"], len(rows)))
        pieces.append(rows.assign(property=name, end=rows["time"] + lengths, label=rng.choice(["", "a"], len(rows))))
    frame = as_frame(pd.concat(pieces))
    try:
        state = fitted(frame, vocabulary=vocabulary)
    except TooLittleDataError:
        assert frame.groupby(["property", "period"])["time"].nunique().max() < 10
        return
    made = sampled(state, {"p0": 3}, same_subjects=same).observations
    for (name, _), own in made[made["value"].notna()].groupby(["property", "period"]):
        assert own["value"].between(vocabulary[name].minimum, vocabulary[name].maximum).all()
        assert not vocabulary[name].whole or (own["value"] % 1 == 0).all()
        assert vocabulary[name].unit != "min" or not (own["value"] > elapsed(own) / 60 + 1e-9).any()
    assert (made.loc[made["period"] == "day", "end"] - made["time"]).dropna().eq(DAY).all()
