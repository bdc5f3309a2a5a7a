"""The numbers that describe a person, each on a public axis that does not depend on any unit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosynth.dp.estimation import Curve, CurveGrid, Marginal
from sosynth.dp.statistics import Noisy
from sosynth.parts import Array


@dataclass(frozen=True)
class Axis:
    """Equal bins on a scale that is linear below `unit` and logarithmic above. A position counts bins from `low`."""

    low: float
    high: float
    unit: float
    usual: tuple[float, float]
    """What is assumed where noise hides the truth: about two in three people lie between these."""
    doubt: float = 1.0
    """How far the middle may be from there, as a multiple of half that range."""
    bins: int = 48

    @cached_property
    def edges(self) -> Array:
        return np.arange(self.bins + 1) - 0.5

    @cached_property
    def _grid(self) -> CurveGrid:
        return CurveGrid(self.edges)

    def position(self, values: Array) -> Array:
        low, high = np.arcsinh(np.array([self.low, self.high]) / self.unit)
        return ((np.arcsinh(values / self.unit) - low) / (high - low)).clip(0, 1) * (self.bins - 1)

    def value(self, positions: Array) -> Array:
        """The outer bins stand for the bounds themselves, such as no spread at all or no reading missed."""
        low, high = np.arcsinh(np.array([self.low, self.high]) / self.unit)
        inner = self.unit * np.sinh(low + (high - low) * positions / (self.bins - 1))
        return np.select([positions < 0.5, positions > self.bins - 1.5], [self.low, self.high], inner)

    def marginal(self, noisy: Noisy) -> Marginal:
        """Of the positions, from an `ordinal_histogram` on `edges`."""
        low, high = self.position(np.array(self.usual))
        prior = Curve((low + high) / 2, (high - low) / 2)
        fit = self._grid.fit(noisy, prior, self.doubt * prior.width)
        return Marginal(self._grid.quantiles(noisy, fit).clip(0, self.bins - 1))


_LINEAR = 100.0
AXES = {
    # Of a series' normal scores, whose variance over all people is 1.
    "level": Axis(-3.2, 3.2, _LINEAR, (-0.7, 0.7), doubt=0.3),
    "trend": Axis(-2.5, 2.5, 0.05, (-0.1, 0.1), doubt=0.5),
    "spread": Axis(0, 2.5, 0.03, (0.3, 0.7), doubt=3),
    # The correlation with the daily profile, and Fisher's z of that with the previous reading.
    "rhythm": Axis(-1, 1, _LINEAR, (0.1, 0.5)),
    "memory": Axis(-1, 3, _LINEAR, (0, 0.5), doubt=3),
    # Of a schedule: see `schedules`.
    "count": Axis(1, 1e7, 8, (2, 20), doubt=5, bins=120),
    "sparsity": Axis(0, 9, 0.05, (0, 0.2), doubt=3),
    "scatter": Axis(0, 1, 0.01, (0.1, 0.6), doubt=2, bins=24),
}
