"""What holds among the values of one moment. A network that writes digits cannot be trusted to add or compare."""

from typing import Any, Self

import pandas as pd

from sosynth.plugin import ModelPart, Quantity, Vocabulary, find_constraints

from .number_format import NumberFormat

_TINY = 1e-6


class MomentConstraints(ModelPart, tag="moment-constraints"):
    """Series are known by their numbers."""

    sums: list[list[int]]
    """A total, such as a night's sleep, and the series that add up to it, the largest first."""
    orders: list[tuple[int, int, float]]
    """Two series of one unit, and the least by which the first is above the second."""

    @classmethod
    def fit(cls, frame: pd.DataFrame, formats: list[NumberFormat], vocabulary: Vocabulary) -> Self:
        """`frame` is arranged."""
        together = frame[frame["moment"].duplicated(keep=False) & frame["value"].notna()]
        self = cls([], [])
        for _, rows in together.groupby("period"):
            table = rows.pivot(index="moment", columns="series", values="value")
            series = table.mean().sort_values().index.tolist()
            known = [vocabulary[formats[index].name] for index in series]
            found = find_constraints(
                table[series].to_numpy(), [Quantity(each.unit or "", each.cumulative) for each in known]
            )
            self.orders += [
                (series[each.upper], series[each.lower], _TINY * (each.margin > 0)) for each in found.orders
            ]
            self.sums += [
                [series[column] for column in (each.total, *reversed(each.parts))]
                for each in reversed(found.sums)
                if each.is_always
            ]
        return self

    def settle(self, values: dict[int, Any], formats: list[NumberFormat]) -> bool:
        """Make the largest part of each sum what the others leave of it, and say whether the values then conform."""
        for total, largest, *others in self.sums:
            if values.keys() >= {total, largest, *others}:
                rest = values[total] - sum(values[series] for series in others)
                values[largest] = round(rest, formats[largest].decimals)
        return all(
            isinstance(value, str) or formats[series].bounds[0] <= value <= formats[series].bounds[1]
            for series, value in values.items()
        ) and all(
            values[upper] - values[lower] >= least
            for upper, lower, least in self.orders
            if upper in values and lower in values
        )
