"""Bounds the rows that are in memory as tables: a subsample to learn from, and batches of people to summarise."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.plugin import SERIES, Array
from sosynth_plugins.generators.common.arrays import positions, ranks_within

ROW_BUDGET = 500_000
_PEOPLE = 100
"""Where fewer whole people fit in the budget, this many give some of their days."""
_RUN = 7
"""Days are kept or left out in runs of at most so many, which shows how one day follows another."""


def training_rows(frame: pd.DataFrame, person: Array, min_group: int, rng: np.random.Generator) -> Array | None:
    """About `ROW_BUDGET` rows, with some of every series, or `None` where the frame has no more than that."""
    if len(frame) <= ROW_BUDGET:
        return None
    sizes = np.bincount(person)
    date = frame["time"].to_numpy("datetime64[D]").astype(np.int32)
    days = pd.DataFrame({"person": person, "date": date}).groupby(["person", "date"]).size()
    share = ROW_BUDGET / min(len(sizes), _PEOPLE)
    kept_days = _kept_days(days, share, rng)
    kept_sizes = days[kept_days].groupby("person").sum().to_numpy()

    order = rng.permutation(len(sizes))
    chosen = np.zeros(len(sizes), bool)
    chosen[order[: max(np.searchsorted(kept_sizes[order].cumsum(), ROW_BUDGET), 2 * min_group)]] = True
    holders = frame[SERIES].assign(person=person).drop_duplicates()
    for _, people in holders.groupby(SERIES)["person"]:
        if chosen[people].sum() < 2 * min_group:
            chosen[rng.permutation(people)[: 2 * min_group]] = True
    rows = np.flatnonzero(chosen[person])
    return rows[pd.MultiIndex.from_arrays([person[rows], date[rows]]).isin(days.index[kept_days])]


def _kept_days(days: pd.Series, share: float, rng: np.random.Generator) -> Array:
    """Each person's first run, which holds what is measured once, and others at random up to `share` rows."""
    person = days.index.get_level_values("person").to_numpy()
    rows_a_day = days.groupby("person").transform("mean").to_numpy()
    length = np.clip(share / rows_a_day // 2, 1, _RUN)
    position = positions(person)
    run = np.cumsum(position % length == 0) - 1
    priority = np.where(position < length, -1, rng.random(run[-1] + 1)[run])
    return ranks_within(person, priority) < np.maximum(share // rows_a_day, 1)


def batches(person: Array) -> Iterator[Array]:
    """The rows of consecutive people, about `ROW_BUDGET` at a time."""
    batch = (np.bincount(person).cumsum() // ROW_BUDGET).astype(np.int32)[person]
    for index in np.unique(batch):
        yield np.flatnonzero(batch == index)
