"""The distribution of a quantity whose public range spans many orders of magnitude, in two rounds.

The first finds the magnitude, the sign and the decimals. The second measures the shape on bins laid around that.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from sosynth.dp.estimation import (
    RANKS,
    SIGNIFICANT,
    Curve,
    CurveFit,
    CurveGrid,
    Marginal,
    gumbel_cdf,
)
from sosynth.dp.people import People
from sosynth.dp.statistics import Noisy, Rows, Statistic, category_histogram, ordinal_histogram
from sosynth.parts import Array

_SMALLEST, _LARGEST = 1e-5, 1e10
"""The magnitudes that are searched where the range is open."""
_SEARCH_BINS, _SHAPE_BINS = 128, 96
_REACH = 5
"""Of the second round's bins, in widths of the first round's curve."""
_WIDE = 1.0
"""The standard deviation of logarithms from which a log-normal curve has half of its mean in its top sixth."""
_MOST_DECIMALS = 4
_DECIMALS_SHARE = 0.25
"""Of the values, which must need so many decimals."""
_MINOR_WEIGHT = 0.4
"""Of sign and decimals beside the magnitude: a vote among a few answers needs less."""


@dataclass(frozen=True)
class Quantity:
    """Numbers that people have, with what is publicly known of them."""

    rows: Callable[[People], Rows]
    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False
    often_zero: bool = False
    """As amounts over a period are. Other quantities get zeros only where these stand out from the noise."""

    def search_statistics(self) -> dict[str, Statistic]:
        statistics = {"magnitude": ordinal_histogram(self._mapped(_log_magnitude), self._search_edges())}
        if self.minimum <= 0:
            weight = 1 if self.often_zero else _MINOR_WEIGHT
            statistics["sign"] = category_histogram(self._mapped(lambda values: np.sign(values) + 1), 3, weight)
        if not self.whole:
            statistics["decimals"] = category_histogram(self._mapped(_decimals), _MOST_DECIMALS + 1, _MINOR_WEIGHT)
        return statistics

    def located(self, answers: Mapping[str, Noisy]) -> "Location | None":
        """`None` where the noise hides even the order of magnitude."""
        edges = self._search_edges()
        fit = CurveGrid(edges).fit(answers["magnitude"])
        negative = zero = 0.0
        if sign := answers.get("sign"):
            negative, zero, positive = np.where(sign.sums > SIGNIFICANT * sign.sigma, sign.sums, 0)
            if fit.significance < SIGNIFICANT and zero and not (negative or positive):
                return Location(self, fit.curve, signed=False, zero_share=1, decimals=0)
            if zero or (self.often_zero and sign.sums[1] > sign.sigma):
                zero = sign.sums[1] / (sign.sums[1] + max(sign.sums[2], sign.sigma))
        if fit.significance < SIGNIFICANT:
            return None
        curve = Curve(fit.curve.centre, max(fit.curve.width, (edges[1] - edges[0]) / 3))
        # Zeros beside values that are all about one are a flag, unless the vote on decimals says otherwise.
        is_flag = zero > 0 and max(abs(curve.centre), curve.width) < edges[1] - edges[0]
        decimals = 0 if self.whole else _estimate_decimals(answers["decimals"], curve, is_flag)
        return Location(self, curve, self.minimum < 0 and (negative > 0 or self.maximum <= 0), zero, decimals)

    def _search_edges(self) -> Array:
        largest = min(max(abs(self.minimum), abs(self.maximum), _SMALLEST), _LARGEST)
        smallest = max(self.minimum, 0.5 if self.whole else min(_SMALLEST, largest * _SMALLEST))
        return np.linspace(np.log(min(smallest, largest / 2)), np.log(largest), _SEARCH_BINS + 1)

    def _mapped(self, function: Callable[[Array], Array]) -> Callable[[People], Rows]:
        def rows(people: People) -> Rows:
            person, values = self.rows(people)
            return person, function(values.clip(-_LARGEST, _LARGEST))

        return rows


@dataclass(frozen=True)
class Location:
    """Roughly where a quantity lies. The axis is logarithmic or, if values are `signed`, linear near zero."""

    quantity: Quantity
    magnitude: Curve
    """Of the logarithm of the absolute values."""
    signed: bool
    zero_share: float
    decimals: int

    def shape_statistic(self) -> Statistic:
        return ordinal_histogram(self.quantity._mapped(self._to_axis), self._edges())

    def marginal(self, noisy: Noisy) -> tuple[Marginal, float]:
        """With the number of people who have a value other than zero."""
        if self.zero_share == 1 and not self.signed:
            return Marginal(np.zeros(len(RANKS))), 0
        grid, fit = self._fitted(noisy)
        zero_share = 0 if self.signed else self.zero_share
        among_others = (RANKS - zero_share) / (1 - zero_share)
        scores = ndtri(among_others.clip(RANKS[0], RANKS[-1]))
        quantiles = self._from_axis(grid.quantiles(noisy, fit, scores))
        # A value that is not zero may not be rounded to it.
        lowest = -np.inf if self.signed else 0.51 * 10.0**-self.decimals
        quantiles = np.where(among_others > 0, np.maximum(quantiles, lowest), 0)
        return Marginal(quantiles.clip(self.quantity.minimum, self.quantity.maximum), self.decimals), fit.people

    def _fitted(self, noisy: Noisy) -> tuple[CurveGrid, CurveFit]:
        """The mean of a wide log-normal curve lies in a tail that the noise hides, so that shape has to be shown."""
        prior = Curve(0, 1) if self.signed else self.magnitude
        normal = CurveGrid(self._edges())
        fit = normal.fit(noisy, prior, doubt=prior.width)
        if self.signed or fit.curve.width < _WIDE:
            return normal, fit
        weibull = CurveGrid(self._edges(), gumbel_cdf)
        other = weibull.fit(noisy, prior, doubt=prior.width)
        is_shown = weibull.misfit(noisy, other) - normal.misfit(noisy, fit) > SIGNIFICANT**2
        return (normal, fit) if is_shown else (weibull, other)

    def _edges(self) -> Array:
        """Halfway between the values that can be written, so that scores and counts get a bin each."""
        reach = _REACH * self.magnitude.width
        if self.signed:
            axis = np.linspace(-1, 1, _SHAPE_BINS + 1) * np.arcsinh(np.exp(reach / 2))
        else:
            axis = self.magnitude.centre + np.linspace(-reach, reach, _SHAPE_BINS + 1)
        step = 10.0**-self.decimals
        lowest = max(self.quantity.minimum, -_LARGEST if self.signed else step)
        steps = np.round(self._from_axis(axis).clip(lowest, min(self.quantity.maximum, _LARGEST)) / step)
        return self._to_axis(np.unique(np.r_[steps - 0.5, steps[-1] + 0.5]) * step)

    def _to_axis(self, values: Array) -> Array:
        if self.signed:
            return np.arcsinh(values / np.exp(self.magnitude.centre))
        return _log_magnitude(np.maximum(values, 0))

    def _from_axis(self, positions: Array) -> Array:
        values = np.sinh(positions) * np.exp(self.magnitude.centre) if self.signed else np.exp(positions)
        return values.clip(-_LARGEST, _LARGEST)


def _log_magnitude(values: Array) -> Array:
    """NaN for zero."""
    return np.log(np.where(values == 0, np.nan, np.abs(values)))


def _decimals(values: Array) -> Array:
    """How many each value needs, up to `_MOST_DECIMALS`. NaN for zero, which needs none in any series."""
    needed = sum(np.abs(values - values.round(places)) > 1e-9 for places in range(_MOST_DECIMALS))
    return np.where(np.abs(values) > 0, needed, np.nan)


def _estimate_decimals(noisy: Noisy, magnitude: Curve, is_flag: bool) -> int:
    """Where the values are not rounded, or the noise hides it, enough for a hundredth of their spread."""
    common = np.flatnonzero(noisy.sums > max(SIGNIFICANT * noisy.sigma, _DECIMALS_SHARE * noisy.sums.sum()))
    if len(common) and common[-1] < _MOST_DECIMALS:
        return int(common[-1])
    if is_flag:
        return 0
    spread = np.exp(magnitude.centre) * min(magnitude.width, 1)
    return max(0, math.ceil(-math.log10(spread / 100)))
