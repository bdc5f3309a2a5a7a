"""Finds the relations that hold between the columns of a table, so that a sample can keep them."""

from dataclasses import field
from itertools import combinations

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart

NEARLY_ALWAYS = 0.99
OFTEN = 0.3
ENOUGH = 10
MOST_PARTS = 8


class ColumnSpec(ModelPart, tag="column-spec"):
    """What is known of one column. Other columns are named by position, and always come earlier."""

    unit: str = ""
    """Only columns of one unit are compared. Empty for none."""
    low: float | None = None
    high: float | None = None
    whole: bool = False
    cumulative: bool = False
    is_choice: bool = False
    """Its values are codes with no order."""
    room: float | None = None
    """The length of the period, for a duration."""
    room_in: int | None = None
    """The column that holds that length, where it varies."""
    shares: list[int] = field(default_factory=list)
    """Columns that take up part of the same room."""
    parts: list[int] = field(default_factory=list)
    """Columns whose sum it equals or is nearly proportional to."""
    above: list[int] = field(default_factory=list)
    below: list[int] = field(default_factory=list)
    margin: float = 0
    """By how much it stays clear of those."""

    def ceiling(self, earlier: Array) -> Array:
        """The room that is left in each row, or infinity."""
        if self.room_in is not None:
            return earlier[:, self.room_in]
        if self.room is None:
            return np.full(len(earlier), np.inf)
        return np.maximum(self.room - _total(earlier, self.shares), 0)

    def total(self, earlier: Array) -> Array:
        return _total(earlier, self.parts)

    def bounds(self, earlier: Array, step: float) -> tuple[Array, Array]:
        """The lowest and highest value of each row. Where they conflict, the column's own limits win."""
        low = np.full(len(earlier), -np.inf if self.low is None else np.ceil(self.low / step) * step)
        high = np.minimum(self.ceiling(earlier), np.inf if self.high is None else self.high)
        high = np.floor(high / step + 1e-6) * step
        for other in self.below:
            high = np.maximum(np.fmin(high, np.floor((earlier[:, other] - self.margin) / step + 1e-6) * step), low)
        for other in self.above:
            low = np.minimum(np.fmax(low, np.ceil((earlier[:, other] + self.margin) / step - 1e-6) * step), high)
        return low, high


def discover(values: Array, rules: list[ColumnSpec], person: Array, first: int) -> None:
    """Add what holds in `values` to the rules of each column from `first` on."""
    for at in range(first, len(rules)):
        own, rows = rules[at], np.isfinite(values[:, at])
        table = values[rows]
        alike = [other for other in range(at) if own.unit and rules[other].unit == own.unit]
        own.above = [other for other in alike if _never_under(table[:, at], table[:, other])]
        own.below += [other for other in alike if _never_under(table[:, other], table[:, at])]
        if own.unit and (others := own.above + own.below):
            own.margin = np.nanmin(np.abs(table[:, others] - table[:, [at]])) / 2
        if own.unit and own.room is not None:
            own.shares = _shares(table, at, [other for other in alike if other >= first], own.room)
        if own.cumulative:
            amounts = [other for other in range(at) if rules[other].cumulative]
            own.parts = _addends(table, at, alike) or _proportional(table, at, amounts, person[rows])


def _total(table: Array, columns: list[int]) -> Array:
    return np.nansum(table[:, columns], axis=1) if columns else np.zeros(len(table))


def _never_under(larger: Array, smaller: Array) -> bool:
    excess = larger - smaller
    excess = excess[np.isfinite(excess)]
    return len(excess) >= ENOUGH and bool(np.mean(excess >= 0) >= 0.998)


def _shares(table: Array, at: int, others: list[int], room: float) -> list[int]:
    """Durations that fit in the period together with this one. Those that help to fill it exactly come first."""
    chosen: list[int] = []
    while True:
        left = {other: room - _total(table, [at, *chosen, other]) for other in others if other not in chosen}
        filled = {other: np.sum(np.abs(rest) < 1e-6) for other, rest in left.items() if _fits(rest)}
        best = max(filled, key=filled.__getitem__, default=None)
        if best is None or filled[best] < np.sum(np.abs(room - _total(table, [at, *chosen])) < 1e-6):
            return chosen
        chosen.append(best)


def _fits(rest: Array) -> bool:
    return len(rest) >= ENOUGH and bool(np.mean(rest > -1e-6) >= NEARLY_ALWAYS)


def _addends(table: Array, at: int, others: list[int]) -> list[int]:
    """The columns that most often add up to this one, if any often do."""
    table = table[table[:, at] > 0]
    table = table[:: len(table) // 2000 + 1]
    smaller = [other for other in others if np.sum(table[:, other] <= table[:, at] + 1e-6) >= OFTEN * len(table)]
    sets = [list(each) for size in (1, 2, 3, 4) for each in combinations(smaller[-MOST_PARTS:], size)]
    hits = [np.sum(np.abs(_total(table, each) - table[:, at]) < 1e-6) for each in sets]
    return sets[np.argmax(hits)] if max(hits, default=0) >= max(OFTEN * len(table), ENOUGH) else []


def _proportional(table: Array, at: int, others: list[int], person: Array) -> list[int]:
    """The column to which this one keeps a steady ratio within each person, if there is one."""
    rows = table[:, at] > 0
    if not others or rows.sum() < ENOUGH:
        return []
    logs = pd.DataFrame(table[rows][:, [at, *others]]).where(lambda cells: cells > 0).apply(np.log)
    ratios = logs.iloc[:, 1:].sub(logs[0], axis=0).assign(alone=logs[0])
    spread = (ratios - ratios.groupby(person[rows]).transform("median")).abs().mean()
    steady = spread.iloc[:-1].where(ratios.notna().mean() > 0.9).fillna(np.inf).to_numpy()
    return [others[steady.argmin()]] if steady.min() < spread["alone"] / 4 else []
