"""The mean and spread of a series by a person's own time, against which it is scored, as on a growth chart."""

from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.arrays import group_means

from .panel import Panel
from .periods import period_edges

_MIN_EXPLAINED = 0.5
"""The share of a series' variance that time must explain. A weaker course is left to people's summaries."""


class ReferenceCurve(ModelPart, tag="reference-curve"):
    """Where everyone grows or recovers, that course would swamp how people differ and how each of them varies."""

    elapsed: Array
    means: Array
    spreads: Array

    @classmethod
    def fit(cls, values: Array, panel: Panel, step: float, min_group: int) -> Self | None:
        if len(np.unique(panel.person)) < 2 * min_group:
            return None
        edges = period_edges(panel.elapsed, panel.person, min_group)
        period, count = np.searchsorted(edges, panel.elapsed, side="right"), len(edges) + 1
        elapsed, means = (group_means(period, each, count, weight=0) for each in (panel.elapsed, values))
        squares = (values - np.interp(panel.elapsed, elapsed, means)) ** 2
        if squares.sum() >= (1 - _MIN_EXPLAINED) * values.var() * (len(values) - count):
            return None
        return cls(elapsed, means, np.maximum(np.sqrt(group_means(period, squares, count)), step / 2))

    def __call__(self, elapsed: Array) -> tuple[Array, Array]:
        return np.interp(elapsed, self.elapsed, self.means), np.interp(elapsed, self.elapsed, self.spreads)
