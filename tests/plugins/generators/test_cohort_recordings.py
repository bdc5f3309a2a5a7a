"""The default generator on public recordings: what holds in them holds in a sample."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from sosynth.generation.model import fit_model
from sosynth.ingest import read_files
from sosynth.plugin import PHASES, Request, Training, daily_records
from sosynth_plugins.generators.cohort import Cohort
from support import shared


def real_and_made(*paths):
    """The generator's own output, before the rules for sharing."""
    real = read_files([shared(each) for each in paths]).frame
    model = fit_model(Cohort(), Training(real))
    days = {f"new-{at}": each for at, each in enumerate(model.days.values())}
    made = Cohort().sample(model.state, Request(days), np.random.default_rng(0)).observations
    assert made["time"].dt.normalize().groupby(made["subject"]).nunique().to_dict() == days
    return real, made


def test_a_fitabase_folder_keeps_its_totals_and_its_days_off_the_wrist():
    def shares(frame):
        days = daily_records(frame).set_index(["subject", "time"])
        hours = frame[(frame["period"] == "hour") & (frame["property"] == "steps")]
        totals = hours.groupby(["subject", hours["time"].dt.normalize()])["value"].sum()
        minutes = days.filter(regex="-activity|sedentary").sum(axis=1)
        assert minutes.max() <= 1440
        assert not (days["sleep-duration"] > days["time-in-bed"]).any()
        return [(totals == days["steps"].reindex(totals.index)).mean(), (minutes == 1440).mean(), (totals == 0).mean()]

    real, made = real_and_made("data/activity/fitabase")
    assert shares(made) == pytest.approx(shares(real), abs=0.08)


def test_a_day_off_the_wrist_has_sleep_as_seldom_as_it_had():
    real, made = (daily_records(each) for each in real_and_made("tasks/daily/train.csv.gz"))
    shares = [days.loc[~(days["steps"] > 0), "sleep-duration"].notna().mean() for days in (real, made)]
    assert shares[1] == pytest.approx(shares[0], abs=0.012)


def test_vital_signs_come_in_visits_with_systolic_above_diastolic():
    real, made = real_and_made("data/biosignal/mimic-iv-fhir-demo")
    pressures = made.pivot_table("value", ["subject", "time"], "property")[["systolic-pressure", "diastolic-pressure"]]
    assert (pressures.isna().sum(axis=1) == 1).mean() < 0.02
    assert (pressures.dropna().diff(axis=1).iloc[:, 1] < 0).mean() > 0.995
    real_visits, visits = (each.groupby(["subject", "episode"])["time"].nunique() for each in (real, made))
    assert visits.median() == pytest.approx(real_visits.median(), abs=2)


def test_records_of_unknown_people_are_not_taken_for_people():
    real, made = (daily_records(each) for each in real_and_made("data/activity/mox2-5/MOX2_5_data_unlabelled.csv"))
    columns = ["steps", "light-activity", "movement-intensity"]
    assert made.merge(real, on=columns).empty
    assert (made[columns].corr("spearman") - real[columns].corr("spearman")).abs().max(axis=None) < 0.15


def test_a_home_closes_what_it_opens_and_keeps_its_pace():
    real, made = real_and_made("data/home/hh111week1")
    assert set(made["property"]) == set(real["property"])

    def repeats(frame):
        states = frame[frame["state"] != ""]
        return (states.groupby("sensor")["state"].shift() == states["state"]).mean()

    assert repeats(made) <= repeats(real) + 0.005
    assert ks_2samp(*(each["time"].diff().dropna().dt.total_seconds() for each in (real, made))).statistic < 0.08
    assert len(made) == pytest.approx(len(real), rel=0.3)


def test_new_walkers_go_through_the_phases_with_their_feet_in_turn():
    real, made = real_and_made(*sorted(shared("data/gait/gaitpdb").glob("Ga*"))[:8])
    assert set(made["sensor"]) == set(real["sensor"])
    heels = made[made["sensor"].isin(["L1", "R1"])]
    for _, own in heels.groupby(["subject", "sensor"]):
        assert list(own["label"]) == list(PHASES) * (len(own) // len(PHASES))
        assert (own["end"] > own["time"]).all()
        assert not (own["end"].shift() > own["time"]).any()
    strikes = heels[heels["label"] == PHASES[0]]
    assert not (strikes.groupby("subject")["sensor"].shift() == strikes["sensor"]).any()
    assert len(made) == pytest.approx(len(real), rel=0.25)
    by_phase = pd.concat([each.groupby(["sensor", "label"])["value"].mean() for each in (real, made)], axis=1)
    assert by_phase.corr().iloc[0, 1] > 0.95
