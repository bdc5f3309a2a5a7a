"""How a series within the day follows those with longer periods: it sees their values, and may add up to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosynth.plugin import Array, ModelPart, scale_to_totals, share_that_holds
from sosynth_plugins.generators.common.layout import LENGTH, WideTable
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .coding import is_empty
from .memory import CODES
from .table import TableModel

SEEN_COLUMNS = 3


@dataclass
class EncodedTable(WideTable):
    """The rows of a series within the day, real or drawn, with their codes."""

    codes: Array
    reach: float
    """For how many seconds a row holds."""

    @property
    def times(self) -> Array:
        """Seconds since midnight."""
        return self.clock + self.schema.day_start

    def __post_init__(self) -> None:
        self._moments = self.day * DAY_SECONDS + self.times

    def covering(self, day: Array, times: Array) -> Array:
        """The row that holds at each time, or -1."""
        if not len(self.day):
            return np.full(len(day), -1)
        moments = day * DAY_SECONDS + times
        row = np.searchsorted(self._moments, moments, side="right") - 1
        return np.where((self.day[row] == day) & (moments - self._moments[row] < self.reach), row, -1)

    def features(self, day: Array, times: Array) -> Array:
        """Whether a row holds at each time, and the codes of its first columns."""
        row, codes = self.covering(day, times), self.codes[:, : SEEN_COLUMNS * CODES]
        seen = np.zeros((len(day), codes.shape[1] + 1), np.float32)
        seen[:, 0], seen[row >= 0, 1:] = row >= 0, codes[row[row >= 0]]
        return seen

    def concurrent(self, day: Array, times: Array) -> Array:
        """The leading series at each time. It runs through the middles of its periods, so that it has no jumps."""
        column = self.schema.observed[0]
        lead = self.values[:, column]
        known = np.isfinite(lead)
        if LENGTH in self.schema.names or self.schema.categories[column] or not known.any():
            return np.full(len(day), np.nan)
        values = np.interp(day * DAY_SECONDS + times, self._moments[known] + self.schema.seconds / 2, lead[known])
        return np.where(self.covering(day, times) >= 0, values, np.nan)

    def lookahead(self, day: Array, times: Array) -> Array:
        """Seconds until the next row whose leading value is neither absent nor zero, and until a run of such ends."""
        moments, (starts, ends) = day * DAY_SECONDS + times, self._active
        following = (edges[np.searchsorted(edges, moments, side="right")] for edges in (starts, ends))
        return np.column_stack([np.minimum(edge - moments, DAY_SECONDS - times) for edge in following])

    @cached_property
    def _active(self) -> tuple[Array, Array]:
        starts = self._moments[~is_empty(self.values[:, self.schema.observed[0]])]
        ends = (starts + self.reach)[np.diff(starts, append=np.inf) > self.reach]
        return np.append(starts, np.inf), np.append(ends, np.inf)


class NestedSum(ModelPart, tag="nested-sum"):
    """A column that adds up to a column of an earlier table, as minutes' steps do to the hour's."""

    column: int
    table: int
    total: int
    step: float
    share: float
    """Of the totals for which it does."""

    def restore(self, fine: EncodedTable, earlier: list[EncodedTable], rng: np.random.Generator) -> None:
        """Scale the drawn values to their totals."""
        group, totals = _totals_of(fine, self.column, earlier[self.table], self.total)
        rows = np.flatnonzero(np.append(rng.random(len(totals)) < self.share, False)[group])
        group, values = group[rows], fine.values[rows, self.column].clip(0)
        # Where nothing at all was drawn, the total goes to a few of the rows.
        values = np.where(np.bincount(group, values)[group] > 0, values, rng.random(len(rows)) ** 40 + 1e-12)
        fine.values[rows, self.column] = scale_to_totals(values, group, totals, self.step)


def find_nested_sums(fine: EncodedTable, model: TableModel, earlier: list[EncodedTable]) -> list[NestedSum]:
    found = {}
    for index, coarse in enumerate(earlier):
        for name in set(fine.schema.names) & set(coarse.schema.names) if coarse.reach > fine.reach else ():
            column, total = fine.schema.names.index(name), coarse.schema.names.index(name)
            group, totals = _totals_of(fine, column, coarse, total)
            sums = np.bincount(group[group >= 0], fine.values[group >= 0, column], len(totals))
            if model.columns[column].coding.spec.cumulative and (share := share_that_holds((sums - totals)[sums > 0])):
                found[column] = NestedSum(column, index, total, model.columns[column].coding.step, share)
    return [found[column] for column in sorted(found)]


def _totals_of(fine: EncodedTable, column: int, coarse: EncodedTable, total: int) -> tuple[Array, Array]:
    """For each of the column's values the row of its total, or -1; and the totals."""
    row, totals = coarse.covering(fine.day, fine.times), coarse.values[:, total]
    return np.where(np.isfinite(fine.values[:, column] + np.append(totals, np.nan)[row]), row, -1), totals
