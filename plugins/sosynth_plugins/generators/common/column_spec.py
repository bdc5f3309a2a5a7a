"""What is known of one column of a table, given the columns before it."""

from dataclasses import field

import numpy as np
import pandas as pd

from sosynth.plugin import Array, Constraints, ModelPart

_MIN_ROWS = 10
_STEADINESS = 4
"""A ratio is steady where it varies so many times less, within people, than the column itself."""
_MIN_COVERAGE = 0.9
"""The share of a column's rows in which such a ratio must exist."""


class ColumnSpec(ModelPart, tag="column-spec"):
    """Other columns are named by position, and always come earlier."""

    unit: str = ""
    """Only columns of one unit are compared. Empty for none."""
    low: float | None = None
    high: float | None = None
    whole: bool = False
    cumulative: bool = False
    categorical: bool = False
    """Its values are codes with no order."""
    capacity: float | None = None
    """The length of the period, for a duration."""
    capacity_column: int | None = None
    """The column that holds that length, where it varies."""
    budget: list[int] = field(default_factory=list)
    """Columns that take up part of the same capacity."""
    parts: list[int] = field(default_factory=list)
    """Columns whose sum it equals or is nearly proportional to."""
    above: list[int] = field(default_factory=list)
    below: list[int] = field(default_factory=list)
    margin: float = 0
    """By how much it stays clear of those."""

    def ceiling(self, earlier: Array) -> Array:
        """The capacity that is left in each row, or infinity."""
        if self.capacity_column is not None:
            return earlier[:, self.capacity_column]
        if self.capacity is None:
            return np.full(len(earlier), np.inf)
        return np.maximum(self.capacity - _total(earlier, self.budget), 0)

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

    def constrain(self, column: int, constraints: Constraints) -> None:
        """Take on what the constraints say of this column and those before it."""
        orders = [order for order in constraints.orders if max(order.lower, order.upper) == column]
        self.above += [order.lower for order in orders if order.upper == column]
        self.below += [order.upper for order in orders if order.lower == column]
        self.margin = min((order.margin for order in orders), default=0)
        self.budget += [
            other for each in constraints.budgets if each.columns[-1] == column for other in each.columns[:-1]
        ]
        self.parts += [part for each in constraints.sums if each.total == column for part in each.parts]


def steady_base(values: Array, earlier: Array, candidates: list[int], person: Array) -> list[int]:
    """The candidate to which `values` keep a steady ratio within each person, as distance does to steps, if any."""
    rows = values > 0
    if not candidates or rows.sum() < _MIN_ROWS:
        return []
    logs = pd.DataFrame(np.column_stack([values[rows], earlier[rows][:, candidates]]))
    logs = np.log(logs.where(logs > 0))
    ratios = logs.iloc[:, 1:].sub(logs[0], axis=0).assign(alone=logs[0])
    spread = (ratios - ratios.groupby(person[rows]).transform("median")).abs().mean()
    steady = spread.iloc[:-1].where(ratios.notna().mean() > _MIN_COVERAGE).fillna(np.inf).to_numpy()
    return [candidates[steady.argmin()]] if steady.min() < spread["alone"] / _STEADINESS else []


def _total(table: Array, columns: list[int]) -> Array:
    return np.nansum(table[:, columns], axis=1) if columns else np.zeros(len(table))
