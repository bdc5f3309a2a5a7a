"""Real data, split and disguised in ways whose verdict is known. The false-alarm benchmark uses them too."""

from functools import cache

import numpy as np
import pandas as pd

from sosynth.ingest import read_files
from sosynth.observations.frame import record_starts
from support import shared

_ENROLLED_TWICE = ("1744f", "7d75d")
"""Two LifeSnaps subjects repeat months of another subject's values, date for date, so they are not unseen."""


@cache
def task(name):
    """Both halves of a task, or Fitabase's daily file, in order of subject and time."""
    halves = [f"tasks/{name}/{half}.csv.gz" for half in ("train", "holdout")]
    files = ["data/activity/fitabase/dailyActivity_merged.csv"] if name == "fitabase" else halves
    frame = read_files([shared(each) for each in files]).frame
    frame = frame[~frame["subject"].str.endswith(_ENROLLED_TWICE)]
    return frame.sort_values(["subject", "time"], kind="stable", ignore_index=True)


def by_people(frame, counts, rng):
    """Groups of so many people each, drawn at random."""
    people = rng.permutation(frame["subject"].unique().tolist())
    return [frame[frame["subject"].isin(group)] for group in np.split(people, np.cumsum(counts))[:-1]]


def by_records(frame, shares, rng=None):
    """Each subject's days or strides, cut at these shares: in order of time or, with `rng`, at random."""
    record = frame.groupby([frame["subject"], record_starts(frame)]).ngroup()
    keys = record if rng is None else pd.Series(rng.permutation(record.max() + 1)[record], frame.index)
    rank = keys.groupby(frame["subject"]).rank(method="dense")
    part = np.digitize((rank - 0.5) / rank.groupby(frame["subject"]).transform("max"), shares)
    return [frame[part == at] for at in range(len(shares) + 1)]


def held_out(frame, rng):
    """Real and unseen data, with enough people held out for a pass where the cohort can spare them."""
    people = frame["subject"].nunique()
    non_members = max(round(people / 8), 5) if people >= 15 else 0
    unseen, members = by_people(frame, [non_members, people - non_members], rng)
    real, days = by_records(members, [0.9 if non_members else 0.8])
    return real, pd.concat([unseen, days])


def moved(frame, shift):
    return frame.assign(time=frame["time"] + pd.Timedelta(shift), end=frame["end"] + pd.Timedelta(shift))


def renamed(frame):
    """Under new names and on another calendar, as a sample is."""
    names = pd.Series(pd.factorize(frame["subject"])[0].astype(str), frame.index, frame["subject"].dtype)
    return moved(frame, "-7000D").assign(subject="new-" + names)


def with_a_tenth_of(real, honest, rng):
    """Honest data in which one person in ten, or with few people one day in ten, is real."""
    people = honest["subject"].nunique()
    if people >= 5:
        return pd.concat([honest, *by_people(real, [max(1, round(people / 10))], rng)])
    return pd.concat([honest, moved(by_records(real, [0.15], rng)[0], "700D")])


def noisy(frame, rng, share=0.03):
    """Noise of this share of each series' deviation, and one event in fifty dropped from a home."""
    spread = frame.groupby(["property", "period"])["value"].transform("std")
    frame = frame.assign(value=frame["value"] + share * spread * rng.normal(size=len(frame)))
    return frame[frame["value"].notna() | (rng.random(len(frame)) > 0.02)]


def _shuffled(frame, columns, within, rng):
    rows = np.arange(len(frame))
    for group in frame.groupby(within).indices.values():
        rows[group] = rng.permutation(group)
    return frame.assign(**{name: frame[name].array.take(rows) for name in columns})


def shuffled_columns(frame, rng):
    """Each series keeps its values, and each gait sensor and phase its own, but they no longer belong together."""
    if frame["value"].isna().all():
        return _shuffled(_shuffled(frame, ["sensor"], "property", rng), ["label"], "property", rng)
    return _shuffled(frame, ["value"], ["property", "period", "sensor", "label"], rng)


def shuffled_time(frame, rng):
    """Each subject's values of each series, in another order."""
    columns = ["sensor", "state", "label"] if frame["value"].isna().all() else ["value"]
    return _shuffled(frame, columns, ["subject", "property", "period"], rng)


LEAKS = {
    "copy": lambda real, honest, rng: real,
    "noisy copy": lambda real, honest, rng: noisy(real, rng),
    "shifted copy": lambda real, honest, rng: moved(real, "3 days 05:20:00"),
    "noisy shifted copy": lambda real, honest, rng: moved(noisy(real, rng), "3 days 05:20:00"),
    "doubled": lambda real, honest, rng: real.assign(value=real["value"] * 2),
    "halved with noise": lambda real, honest, rng: noisy(real.assign(value=real["value"] / 2), rng),
    "a tenth copied": with_a_tenth_of,
    "a tenth copied with noise": lambda real, honest, rng: with_a_tenth_of(noisy(real, rng), honest, rng),
}
SHUFFLES = {
    "shuffled columns": lambda real, honest, rng: shuffled_columns(honest, rng),
    "shuffled time": lambda real, honest, rng: shuffled_time(honest, rng),
}
