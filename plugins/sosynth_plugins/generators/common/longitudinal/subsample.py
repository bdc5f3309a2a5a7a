"""Bounds the rows that are in memory as tables: a subsample to learn from, and batches of people to summarise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.plugin import SERIES, Array
from sosynth_plugins.generators.common.arrays import positions, ranks_within
from sosynth_plugins.generators.common.recordings import Recordings

ROW_BUDGET = 500_000
_PEOPLE = 100
"""Where fewer whole people fit in the budget, this many give some of their days."""
_RUN = 7
"""Days are kept or left out in runs of at most so many, which shows how one day follows another."""


def training_rows(recordings: Recordings, rng: np.random.Generator) -> pd.DataFrame | None:
    """About `ROW_BUDGET` rows, with some of every series, or `None` where there are no more than that."""
    data, min_group = recordings.batches, recordings.min_group
    if not data.is_split and len(recordings.frame) <= ROW_BUDGET:
        return None

    def day_of(frame: pd.DataFrame) -> pd.DataFrame:
        date = frame["time"].to_numpy("datetime64[D]").astype(np.int32)
        return pd.DataFrame({"person": recordings.person_of(frame), "date": date})

    days = pd.concat(day_of(frame).value_counts() for frame in data).groupby(["person", "date"]).sum()
    sizes = days.groupby("person").sum().to_numpy()
    share = ROW_BUDGET / min(len(sizes), _PEOPLE)
    kept_days = _kept_days(days, share, rng)
    kept_sizes = days[kept_days].groupby("person").sum().to_numpy()

    order = rng.permutation(len(sizes))
    chosen = np.zeros(len(sizes), bool)
    chosen[order[: max(np.searchsorted(kept_sizes[order].cumsum(), ROW_BUDGET), 2 * min_group)]] = True
    holders = data.holders[SERIES].assign(person=recordings.person_of(data.holders)).drop_duplicates()
    for _, people in holders.groupby(SERIES)["person"]:
        if chosen[people].sum() < 2 * min_group:
            chosen[rng.permutation(people)[: 2 * min_group]] = True
    kept = days.index[kept_days & chosen[days.index.get_level_values("person")]]
    return data.map(lambda frame: frame[pd.MultiIndex.from_frame(day_of(frame)).isin(kept)]).whole()


def _kept_days(days: pd.Series, share: float, rng: np.random.Generator) -> Array:
    """Each person's first run, which holds what is measured once, and others at random up to `share` rows."""
    person = days.index.get_level_values("person").to_numpy()
    rows_a_day = days.groupby("person").transform("mean").to_numpy()
    # Nobody has fewer days than the average person, or a dense series would be learned from one day of each.
    allowed = np.maximum(share // np.minimum(rows_a_day, days.groupby("person").mean().mean()), 1)
    length = np.clip(allowed // 2, 1, _RUN)
    position = positions(person)
    run = np.cumsum(position % length == 0) - 1
    priority = np.where(position < length, -1, rng.random(run[-1] + 1)[run])
    return ranks_within(person, priority) < allowed


def batches(recordings: Recordings) -> Iterator[pd.DataFrame]:
    """The rows of whole people, about `ROW_BUDGET` at a time."""
    for frame in recordings.batches:
        person = recordings.person_of(frame)
        batch = (np.bincount(person).cumsum() // ROW_BUDGET).astype(np.int32)[person]
        yield from (frame[batch == index] for index in np.unique(batch))
