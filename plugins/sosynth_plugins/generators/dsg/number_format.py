"""How the values of one series are written as digits."""

from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, Property, Vocabulary, elapsed

DETAIL = 3
"""Decimals are kept until the middle half of a series spans a number of this many digits."""
MOST_DECIMALS = 9


def is_duration(observed: Property) -> bool:
    return observed.cumulative and observed.unit == "min"


def measured(frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """With `minutes`, and for bouts whether the row `is_duration` and whether it `fills` its period to a second."""
    names = [name for name in frame["property"].unique() if is_duration(vocabulary[name])]
    minutes, durations = (
        (elapsed(frame) / 60).fillna(0),
        frame["property"].isin(names) & (frame["period"] == "variable"),
    )
    fills = durations & ((frame["value"] - minutes).abs() < 1 / 60)
    return frame.assign(minutes=minutes, is_duration=durations, fills=fills)


class NumberFormat(ModelPart, tag="number-format"):
    """Every value is a whole number of one width, so that a digit's place says what it is worth."""

    name: str
    period: str
    fills: bool
    """A stage of sleep lasts as long as its period and a night's total of that stage does not, so each is a series."""
    states: list[str]
    """A state is written as its place in this list."""
    is_rate: bool
    """An amount over a bout is written per minute, so that it suits a bout of any length."""
    is_duration: bool
    places: int
    origin: int
    """What is written as zero. Only negative values need one."""
    lowest: str
    highest: str
    decimals: int
    """Of the real values."""
    bounds: list[float]
    common: Array
    """Values that many have and that the digits cut short, such as 98 °F in °C."""
    scale: NormalScores
    """Of the written numbers."""

    @classmethod
    def fit(cls, rows: pd.DataFrame, observed: Property, min_group: int) -> Self:
        """`rows` are measured, and have `person` too."""
        period, states = rows["period"].iloc[0], sorted(set(rows["state"].unique()) - {""})
        is_rate = observed.cumulative and period == "variable"
        numbers = numbers_of(rows, states, is_rate)
        spread = np.subtract(*np.quantile(np.unique(numbers.round(MOST_DECIMALS)), [0.75, 0.25]))
        places = _decimals(numbers, int(DETAIL - np.log10(spread)) if spread else MOST_DECIMALS)
        low, high = (round(float(each) * 10**places) for each in (numbers.min(), numbers.max()))
        origin, values = min(low, 0), rows["value"].fillna(0).to_numpy()
        users = rows[values.round(places) != values].groupby("value")["person"].agg(["size", "nunique"])
        common = users[(users["size"] >= min_group) & (users["nunique"] >= min(min_group, rows["person"].nunique()))]
        limits = np.nan_to_num([min(observed.minimum, values.min()), max(observed.maximum, values.max())])
        return cls(
            name=observed.name,
            period=period,
            fills=bool(rows["fills"].iloc[0]),
            states=states,
            is_rate=is_rate,
            is_duration=is_duration(observed),
            places=places,
            origin=origin,
            lowest=str(low - origin).zfill(len(str(high - origin))),
            highest=str(high - origin),
            decimals=_decimals(values, MOST_DECIMALS),
            bounds=limits.tolist(),
            common=common.sort_values("size").index.to_numpy(float),
            scale=NormalScores.fit(np.round(numbers * 10**places) - origin),
        )

    def write(self, value: float | str, minutes: float) -> str:
        if self.fills:
            return self.highest
        number = self.states.index(value) if isinstance(value, str) else value / (minutes if self.is_rate else 1)
        return str(round(number * 10**self.places) - self.origin).zfill(len(self.highest))

    def read(self, digits: str, minutes: float) -> float | str | None:
        """`None` for the wrong number of digits, or a number beyond the real ones."""
        if len(digits) != len(self.highest) or not self.lowest <= digits <= self.highest:
            return None
        if self.states:
            return self.states[int(digits)]
        number = (int(digits) + self.origin) / 10**self.places
        if not self.is_rate:
            return self._in_full.get(digits, number)
        value = minutes if self.fills else round(number * minutes, self.decimals)
        return min(value, minutes) if self.is_duration and number <= 1 else value

    def next_digits(self, start: str) -> tuple[str, str]:
        """The lowest and the highest digit that may follow."""
        low = self.lowest[len(start)] if self.lowest.startswith(start) else "0"
        return low, self.highest[len(start)] if self.highest.startswith(start) else "9"

    @cached_property
    def _in_full(self) -> dict[str, float]:
        return {self.write(each, 1): each for each in self.common.tolist()}


def numbers_of(rows: pd.DataFrame, states: list[str], is_rate: bool) -> Array:
    """What is written for each row, before it is rounded."""
    if rows["fills"].iloc[0]:
        return np.ones(len(rows))
    if states:
        return pd.Index(states).get_indexer(rows["state"]).astype(float)
    return (rows["value"] / rows["minutes"] if is_rate else rows["value"]).to_numpy()


def _decimals(values: Array, most: int) -> int:
    most = min(max(most, 0), MOST_DECIMALS)
    return next((each for each in range(most) if np.allclose(values.round(each), values, 1e-12, 1e-12)), most)
