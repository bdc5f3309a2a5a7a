"""Mends the relations between series that redrawing their extremes, each by itself, would break."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from sosynth.observations.frame import elapsed
from sosynth.observations.vocabulary import Vocabulary

_MOMENT = ["subject", "time", "end", "sensor"]
_EXCLUSIVE = ["sedentary-time", "light-activity", "moderate-activity", "vigorous-activity"]
_NEARLY = 0.99
"""An order holds where it does at this share of the moments that have both."""
_FEWEST_MOMENTS, _MOST_MOMENTS = 10, 20_000


def find_orders(frame: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[list[str]]:
    """Each period, a property, and another of its unit that it stays under, as sleep does under the time in bed."""
    numbers = frame[frame["value"].notna()]
    units = numbers["property"].map({name: each.unit for name, each in vocabulary.items()})
    for (period, _), rows in numbers.groupby(["period", units]):
        if rows["property"].nunique() < 2:
            continue
        moment = rows.groupby(_MOMENT, sort=False, dropna=False).ngroup()
        shared = np.flatnonzero(np.bincount(moment) > 1)
        rows = rows.assign(moment=moment)[moment.isin(shared[:: len(shared) // _MOST_MOMENTS + 1])]
        table = rows.groupby(["moment", "property"])["value"].max().unstack()
        for (lower, low), (upper, high) in permutations(((name, own.to_numpy()) for name, own in table.items()), 2):
            both = np.isfinite(high - low).sum()
            if both >= _FEWEST_MOMENTS and (low <= high).sum() >= _NEARLY * both:
                yield [period, lower, upper]


def keeping_orders(frame: pd.DataFrame, values: pd.Series, orders: list[list[str]]) -> pd.Series:
    """Where a redrawn value has passed the other of its pair, it takes that one along, so neither moves outwards."""
    if not orders:
        return values
    old, new = frame["value"].to_numpy(), values.to_numpy(copy=True)
    moment = frame.groupby(_MOMENT, sort=False, dropna=False).ngroup().to_numpy()
    rows = frame[["period", "property"]].assign(moment=moment, at=np.arange(len(frame)))
    rows = rows[np.isin(moment, moment[np.abs(new - old) > 0])]
    for period, *names in orders:
        lower, upper = (rows[(rows["period"] == period) & (rows["property"] == name)] for name in names)
        low, high = lower.merge(upper.drop_duplicates("moment"), on="moment")[["at_x", "at_y"]].to_numpy().T
        crossed = (old[low] <= old[high]) & (new[low] > new[high])
        low, high = low[crossed], high[crossed]
        new[low] = new[high] = np.where(new[high] < old[high], new[high], new[low])
    return pd.Series(new, index=values.index)


def fitting_the_day(frame: pd.DataFrame, values: pd.Series) -> pd.Series:
    """Minutes that fitted in their period before their extremes were redrawn still do, at the cost of sitting."""
    sitting = frame[frame["property"] == _EXCLUSIVE[0]]
    for names in (_EXCLUSIVE, [*_EXCLUSIVE, "sleep-duration"]) if len(sitting) else ():
        rows = frame[frame["property"].isin(names)].assign(new=values)
        sums = rows.groupby(_MOMENT)[["value", "new"]].transform("sum").loc[sitting.index]
        over = sums.sub(elapsed(sitting) / 60, axis=0)
        values = values.sub(over["new"][(over["value"] <= 0) & (over["new"] > 0)], fill_value=0).where(values.notna())
    return values
