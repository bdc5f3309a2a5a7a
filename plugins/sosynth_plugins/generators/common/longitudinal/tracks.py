"""How a series within the day follows those with longer periods: it sees their values, and may add up to them."""

from dataclasses import dataclass

import numpy as np

from sosynth.plugin import Array, ModelPart, round_to
from sosynth_plugins.generators.common.layout import WideTable
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .column import CODES
from .table import TableModel

SEEN_COLUMNS = 3


@dataclass
class EncodedTable(WideTable):
    """A stream's rows, real or drawn."""

    codes: Array
    reach: float
    """For how many seconds a row holds."""

    def __post_init__(self) -> None:
        self.moments = self.day * DAY_SECONDS + self.clock

    def covering(self, day: Array, clock: Array) -> Array:
        """The row that holds at each time, or -1."""
        if not len(self.day):
            return np.full(len(day), -1)
        row = np.searchsorted(self.moments, day * DAY_SECONDS + clock, side="right") - 1
        return np.where((self.day[row] == day) & (clock - self.clock[row] < self.reach), row, -1)

    def features(self, day: Array, clock: Array) -> Array:
        """Whether a row holds at each time, and the codes of its first columns."""
        row, codes = self.covering(day, clock), self.codes[:, : SEEN_COLUMNS * CODES]
        seen = np.zeros((len(day), codes.shape[1] + 1), np.float32)
        seen[:, 0], seen[row >= 0, 1:] = row >= 0, codes[row[row >= 0]]
        return seen


class Sum(ModelPart, tag="sum"):
    """A column that adds up to a column of an earlier track, as minutes' steps do to the hour's."""

    column: int
    track: int
    total: int
    step: float
    share: float
    """Of the totals for which it does."""

    def keep(self, own: EncodedTable, earlier: list[EncodedTable], rng: np.random.Generator) -> None:
        """Scale the drawn values to their totals."""
        row, totals = _beside(own, self.column, earlier[self.track], self.total)
        rows = np.flatnonzero(np.append(rng.random(len(totals)) < self.share, False)[row])
        row, values = row[rows], own.values[rows, self.column].clip(0)
        # Where nothing at all was drawn, the total goes to a few of the rows.
        values = np.where(np.bincount(row, values)[row] > 0, values, rng.random(len(rows)) ** 40 + 1e-12)
        running = np.cumsum(values / np.bincount(row, values)[row] * np.round(totals[row] / self.step))
        own.values[rows, self.column] = round_to(np.diff(np.round(running), prepend=0) * self.step, self.step)


def find_sums(own: EncodedTable, table: TableModel, earlier: list[EncodedTable]) -> list[Sum]:
    found = {}
    for at, other in enumerate(earlier):
        for name in set(own.layout.names) & set(other.layout.names) if other.reach > own.reach else ():
            column, total = own.layout.names.index(name), other.layout.names.index(name)
            row, totals = _beside(own, column, other, total)
            sums = np.bincount(row[row >= 0], own.values[row >= 0, column], len(totals))
            equal = np.isclose(sums, totals)[sums > 0]
            if table.columns[column].rules.cumulative and len(equal) >= 10 and equal.mean() > 0.5:
                found[column] = Sum(column, at, total, table.columns[column].step, equal.mean())
    return [found[column] for column in sorted(found)]


def _beside(own: EncodedTable, column: int, other: EncodedTable, total: int) -> tuple[Array, Array]:
    """For each of the column's values the row of its total, or -1; and the totals."""
    row, totals = other.covering(own.day, own.clock), other.values[:, total]
    return np.where(np.isfinite(own.values[:, column] + np.append(totals, np.nan)[row]), row, -1), totals
