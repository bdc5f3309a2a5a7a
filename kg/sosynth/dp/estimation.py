"""From noisy histograms back to distributions. All of it is post-processing."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.special import ndtr, ndtri

from sosynth.dp.statistics import Noisy, strategy
from sosynth.parts import Array, ModelPart

SCORES = np.linspace(-4, 4, 801)
"""The normal scores at which a `Marginal` keeps its quantiles."""
RANKS = ndtr(SCORES)
SIGNIFICANT = 3.0
"""Standard deviations of the noise, from which a count is believed."""

_LOG_WIDTH_DOUBT = 0.5
"""The prior's standard deviation for the logarithm of a curve's width."""
_MOST_CURVES, _BACKFITS = 12, 3
_NEAR_GAIN, _FAR_GAIN, _NEAR_REACH, _NEAR_NARROWNESS = 3.0, 5.0, 4.5, 0.3
"""What one more curve must explain, in standard deviations of the noise. It takes more for a curve that reaches beyond
so many widths of the single best one, or is so much narrower, since a mistake there makes outliers or spikes."""
_TAIL_RANGE = (0.002, 0.25)
"""Of the share at either end that is extrapolated, because noise would decide it."""
_STEEPEST_TAIL = 1.5
"""As a multiple of the slope of a single curve."""


class Marginal(ModelPart, tag="marginal"):
    """A distribution of numbers with so many `decimals`, as its quantiles before rounding at `SCORES`."""

    quantiles: Array
    decimals: int = 0

    def unrounded(self, scores: Array) -> Array:
        return np.interp(scores, SCORES, self.quantiles)

    def value(self, scores: Array) -> Array:
        return self.unrounded(scores).round(self.decimals)

    def rank(self, values: Array) -> Array:
        """The share below each value, plus half the share at it."""
        half = 10.0**-self.decimals / 2
        below, up_to = (np.interp(values + side, self.quantiles, RANKS) for side in (-half, half))
        return (below + up_to) / 2


def categorical(shares: Array) -> Marginal:
    """Of the categories' positions."""
    return Marginal(np.searchsorted(np.cumsum(shares)[:-1], RANKS).astype(float))


def estimate_shares(noisy: Noisy, prior: Array | None = None) -> Array:
    """Counts that do not stand out from the noise become zero or, with a `prior`, are shrunk towards it."""
    counts = noisy.sums
    if prior is not None:
        expected = prior * max(counts.sum(), noisy.sigma)
        counts = expected + shrunk(counts - expected, noisy.sigma)
        # Where most categories are empty, the positive half of their noise would fill them.
        counts = counts - _excess(counts, expected.sum())
        return np.maximum(counts, 0) / np.maximum(counts, 0).sum()
    kept = np.where(counts > min(2 * noisy.sigma, counts.max() / 2), counts, 0)
    return kept / kept.sum() if counts.max() > 0 else np.eye(len(counts))[counts.argmax()]


def shrunk(values: Array, sigma: float) -> Array:
    """Towards zero, by the share of their sum of squares that noise could explain (James and Stein)."""
    noise = sigma**2 * (len(values) + np.sqrt(2 * len(values)))
    return values * (1 - noise / max(float(values @ values), noise))


def _excess(counts: Array, total: float) -> float:
    """What to take from each count so that the positive ones add up to `total`: the projection on the simplex."""
    descending = np.sort(counts)[::-1]
    return float(((np.cumsum(descending) - total) / np.arange(1, len(counts) + 1)).max())


@dataclass(frozen=True)
class Curve:
    """The mean and the standard deviation of a distribution."""

    centre: float
    width: float


def gumbel_cdf(scores: Array) -> Array:
    """Of the logarithm of a Weibull variable, with mean 0 and variance 1. Its upper tail is light."""
    return -np.expm1(-np.exp(np.minimum(scores * np.pi / np.sqrt(6) - np.euler_gamma, 10)))


@dataclass(frozen=True)
class CurveFit:
    curve: Curve
    people: float
    significance: float
    """How far the best curve stands out, in standard deviations of the noise."""


class CurveGrid:
    """Curves of all centres and widths, each with the `ordinal_histogram` of one person who follows it."""

    def __init__(self, edges: Array, cdf: Callable[[Array], Array] = ndtr) -> None:
        extent = edges[-1] - edges[0]
        centres = np.linspace(edges[0], edges[-1], 2 * len(edges))
        widths = np.geomspace(extent / len(edges) / 6, extent / 4, 24)
        self.edges, self._cdf = edges, cdf
        self.centres, self.widths = (each.ravel() for each in np.meshgrid(centres, widths))
        self.shares = self._shares(self.centres, self.widths)
        self.templates = self.shares @ strategy(len(edges) - 1)
        self.norms = np.linalg.norm(self.templates, axis=1)

    def fit(self, noisy: Noisy, prior: Curve | None = None, doubt: float = np.inf) -> CurveFit:
        """The posterior median of one curve. `doubt` is the standard deviation of the prior's centre."""
        matches = np.maximum(self.templates @ noisy.sums / self.norms, 0)
        log_posterior = (matches / noisy.sigma) ** 2 / 2
        if prior:
            log_posterior -= ((self.centres - prior.centre) / doubt) ** 2 / 2
            log_posterior -= (np.log(self.widths / prior.width) / _LOG_WIDTH_DOUBT) ** 2 / 2
        posterior = np.exp(log_posterior - log_posterior.max())
        centre, width = (
            float(np.quantile(each, 0.5, weights=posterior, method="inverted_cdf"))
            for each in (self.centres, self.widths)
        )
        people = max(float(np.average(matches / self.norms, weights=posterior)), noisy.sigma)
        return CurveFit(Curve(centre, width), people, float(matches.max() / noisy.sigma))

    def quantiles(self, noisy: Noisy, fit: CurveFit, scores: Array = SCORES) -> Array:
        """At these normal scores. The tails reach no further than straight lines, so that noise makes no outliers."""
        chosen, weights, _ = self._mixture(noisy, fit.curve)
        single = self._shares(np.array([fit.curve.centre]), np.array([fit.curve.width]))[0]
        shares = weights @ self.shares[chosen] / weights.sum() if len(chosen) > 1 else single
        limit = -ndtri(np.clip(noisy.sigma / fit.people, *_TAIL_RANGE))

        def inner(scores: Array) -> Array:
            return np.interp(ndtr(scores), np.r_[0, np.cumsum(shares)], self.edges)

        knots = inner(np.array([-limit, -limit / 2, limit / 2, limit]))
        low, high = np.minimum(np.diff(knots)[[0, 2]] / (limit / 2), _STEEPEST_TAIL * fit.curve.width)
        beyond = scores - scores.clip(-limit, limit)
        straight = inner(scores - beyond) + beyond * np.where(beyond < 0, low, high)
        return np.where(beyond < 0, np.maximum(straight, inner(scores)), np.minimum(straight, inner(scores)))

    def misfit(self, noisy: Noisy, fit: CurveFit) -> float:
        """What the best mixture leaves unexplained, plus the cost of its curves, in variances of the noise."""
        return self._mixture(noisy, fit.curve)[2] / noisy.sigma**2

    def _shares(self, centres: Array, widths: Array) -> Array:
        below = self._cdf((self.edges[None, 1:-1] - centres[:, None]) / widths[:, None])
        return np.diff(below, axis=1, prepend=0, append=1)

    def _mixture(self, noisy: Noisy, single: Curve) -> tuple[list[int], Array, float]:
        """Forward selection with backfitting, for as long as a further curve stands out from the noise."""
        reach = (self.centres + [[-2], [2]] * self.widths).clip(self.edges[0], self.edges[-1]) - single.centre
        is_near = np.abs(reach).max(axis=0) <= _NEAR_REACH * single.width
        is_near &= self.widths >= _NEAR_NARROWNESS * single.width
        costs = (np.where(is_near, _NEAR_GAIN, _FAR_GAIN) * noisy.sigma) ** 2
        chosen, weights, loss = list[int](), np.zeros(0), np.inf
        while len(chosen) < _MOST_CURVES:
            larger = [*chosen, self._best_addition(chosen, noisy.sums, costs)]
            for _ in range(_BACKFITS * len(chosen)):
                larger = [*larger[1:], self._best_addition(larger[1:], noisy.sums, costs)]
            fitted, distance = nnls(self.templates[larger].T, noisy.sums, maxiter=1_000)
            if distance**2 + costs[larger].sum() >= loss:
                break
            chosen, weights, loss = larger, fitted, distance**2 + costs[larger].sum()
        return chosen, weights, loss

    def _best_addition(self, chosen: list[int], sums: Array, costs: Array) -> int:
        """The curve that best explains what the chosen ones leave, if none of them then needs a negative weight."""
        inverse = np.linalg.pinv(self.templates[chosen].T)
        weights, overlaps = inverse @ sums, self.templates @ inverse.T
        own = np.maximum(self.norms**2 - (overlaps * (self.templates @ self.templates[chosen].T)).sum(axis=1), 1e-9)
        added = self.templates @ (sums - weights @ self.templates[chosen]) / own
        is_allowed = (added > 0) & (weights >= overlaps * added[:, None]).all(axis=1)
        return int(np.argmax(is_allowed * added**2 * own - costs))
