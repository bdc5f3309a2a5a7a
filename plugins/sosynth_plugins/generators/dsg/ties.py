"""What holds among the values of one moment. A network that writes digits cannot be trusted to add or compare."""

from itertools import combinations, permutations
from typing import Any, Self

import pandas as pd

from sosynth.plugin import ModelPart, Vocabulary

from .number_format import NumberFormat

NEARLY_ALWAYS = 0.99
LEAST_MOMENTS, MOST_MOMENTS = 10, 2000
MOST_PARTS, MOST_DURATIONS = 4, 10
_TINY = 1e-6


class Ties(ModelPart, tag="ties"):
    """Series are known by their numbers."""

    sums: list[list[int]]
    """A duration, such as a night's sleep, and those that add up to it, the longest first."""
    orders: list[tuple[int, int, float]]
    """Two series of one unit, and the least by which the first is above the second."""

    @classmethod
    def fit(cls, frame: pd.DataFrame, spellings: list[NumberFormat], vocabulary: Vocabulary) -> Self:
        """`frame` is arranged."""
        together = frame[frame["moment"].duplicated(keep=False) & frame["value"].notna()]
        self = cls([], [])
        for _, rows in together.groupby(
            ["period", together["series"].map(lambda at: vocabulary[spellings[at].name].unit)]
        ):
            table = rows.pivot(index="moment", columns="series", values="value").dropna(thresh=2)
            table = table.iloc[:: len(table) // MOST_MOMENTS + 1]
            for upper, lower in permutations(table, 2):
                gaps = (table[upper] - table[lower]).dropna()
                if _holds(gaps >= 0):
                    self.orders.append((upper, lower, _TINY * _holds(gaps > 0)))
            durations = [at for at in table.mean().sort_values(ascending=False).index if spellings[at].is_duration]
            self._find_sums(table[durations[:MOST_DURATIONS]])
        return self

    def _find_sums(self, table: pd.DataFrame) -> None:
        for at, total in enumerate(table):
            free = [each for each in table.columns[at + 1 :] if all(each != known[1] for known in self.sums)]
            for parts in (each for size in range(2, MOST_PARTS + 1) for each in combinations(free, size)):
                if _holds((table[total] - table[list(parts)].sum(axis=1, skipna=False)).dropna().abs() < 1e-3):
                    self.sums.append([total, *parts])
                    break

    def settle(self, values: dict[int, Any], spellings: list[NumberFormat]) -> bool:
        """Make the longest part of each sum what the others leave of it, and say whether the values then conform."""
        for total, longest, *others in self.sums:
            if values.keys() >= {total, longest, *others}:
                rest = values[total] - sum(values[each] for each in others)
                values[longest] = round(rest, spellings[longest].decimals)
        return all(
            isinstance(value, str) or spellings[at].bounds[0] <= value <= spellings[at].bounds[1]
            for at, value in values.items()
        ) and all(
            values[upper] - values[lower] >= least
            for upper, lower, least in self.orders
            if upper in values and lower in values
        )


def _holds(cases: pd.Series) -> bool:
    return len(cases) >= LEAST_MOMENTS and bool(cases.mean() >= NEARLY_ALWAYS)
