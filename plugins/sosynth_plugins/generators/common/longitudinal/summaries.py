"""A person's series of normal scores as a few numbers, and the least change that gives a drawn series those numbers."""

from collections.abc import Callable
from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.arrays import ranks_within

from .panel import FitSettings, Panel
from .row_link import RowLink
from .time_basis import PersonMeans, TimeBasis

_NAMES = ("level", "spread", "lowest", "highest", "floor", "ceiling", "skewness", "roughness", "signal")
LEVEL, SPREAD, LOWEST, HIGHEST, FLOOR, CEILING, SKEWNESS, ROUGHNESS, SIGNAL, COEFFICIENTS = range(len(_NAMES) + 1)
_NOISE_FLOOR = 1e-3
"""Added to the share of variance that the basis leaves, which is 0 for someone with few rows."""
_MIN_FUNCTIONS, _MAX_RESCALING = 3, 1.4
"""From so many functions of time on, their joint size is a trait, to which they are scaled by up to so much."""
_MIN_NOISE = 0.05
"""Of a person's residuals, beside a typical person's."""
_SHAPE_ROUNDS, _DECODING_ROUNDS, _LEVEL_ROUNDS = 3, 5, 2
_SMOOTHING, _BENDING = (-1.0, 0.6), (-0.5, 0.5)
"""The range of each adjustment in one round."""


class SeriesSummary(ModelPart, tag="series-summary"):
    """A person's traits are their level, spread, skewness and roughness, and coefficients for `link` and `basis`.

    A coefficient is a ratio of signal to noise. Any such numbers can be met together, so they can be drawn freely. On a
    scale of few levels, the traits also include a person's lowest and highest, and their share at each.
    """

    basis: TimeBasis
    link: RowLink | None
    """It comes first, so that nothing done for the course weakens how a series follows the rest of its row."""
    levels: Array
    """The scores of a scale of few levels, which are evenly spaced. Otherwise empty."""
    typical_noise: float = 1

    @classmethod
    def fit(
        cls, scores: Array, levels: Array, earlier: Array, panel: Panel, settings: FitSettings
    ) -> tuple[Self, Array]:
        """The model and each person's traits. `levels` are the only scores that there are, if they are few."""
        self = cls(
            TimeBasis.fit(scores, panel, settings),
            RowLink.fit(scores, earlier, panel, settings.rng),
            levels if len(levels) > 2 else levels[:0],
        )
        traits = self.summarize(scores, earlier, panel)
        noise = _noise(traits)
        self.typical_noise = float(np.median(noise[noise > 0])) if (noise > 0).any() else 1
        return self, traits

    @property
    def roles(self) -> list[str]:
        return [*_NAMES, *(["link"] if self.link else []), *self.basis.roles]

    @property
    def _timed(self) -> slice:
        """Which of the coefficients are for functions of time."""
        return slice(1 if self.link else 0, None)

    def _with_signal(self, traits: Array) -> Array:
        """Coefficients that were drawn one by one, scaled to the size that was drawn for them together."""
        traits = traits.copy()
        ratios = traits[:, COEFFICIENTS:][:, self._timed]
        size = np.linalg.norm(np.nan_to_num(ratios), axis=1) + 1e-9
        ratios *= np.nan_to_num(traits[:, SIGNAL] / size, nan=1).clip(1 / _MAX_RESCALING, _MAX_RESCALING)[:, None]
        return traits

    def summarize(self, scores: Array, earlier: Array, panel: Panel) -> Array:
        """A row for each person, with NaN for what their rows do not define."""
        return self._summarize(scores, self._regressors(earlier, panel), panel)

    def _regressors(self, earlier: Array, panel: Panel) -> Array:
        """Orthonormal over each person's rows."""
        return self.basis.personal(panel, *([self.link(earlier, panel)] if self.link else []))

    def _summarize(self, scores: Array, basis: Array, panel: Panel) -> Array:
        means = PersonMeans(panel.person, panel.people)
        deviations = means.centred(scores)
        standard = means.normalised(deviations)
        varies, correlations = means(standard**2) > 0, means(basis * standard[:, None])
        noise = np.sqrt((1 - np.sum(correlations**2, axis=1)).clip(0) + _NOISE_FLOOR)
        ratios, defined = correlations / noise[:, None], varies[:, None] & (means(basis**2) > 0)
        signal = np.linalg.norm(ratios[:, self._timed], axis=1)
        low, high = np.full((2, panel.people), [[np.inf], [-np.inf]])
        if len(self.levels):
            np.minimum.at(low, panel.person, scores)
            np.maximum.at(high, panel.person, scores)
        has_ends = varies & np.isfinite(low)
        summaries_and_whether_defined = [
            (means(scores), means.counts >= 1),
            (np.sqrt(means(deviations**2)) * varies, means.counts >= 2),
            (low, has_ends),
            (high, has_ends),
            (means(scores <= low[panel.person]), has_ends),
            (means(scores >= high[panel.person]), has_ends),
            (means(standard**2 * standard), varies & (means.counts >= 3)),
            (_roughness(standard, panel), varies & (np.bincount(panel.person, panel.follows, panel.people) >= 3)),
            (signal, defined[:, self._timed].sum(axis=1) >= _MIN_FUNCTIONS),
            (ratios, defined),
        ]
        # Rounding keeps a summary that is the same for everyone from being ranked by its floating-point error.
        return np.column_stack(
            [np.where(defined, found, np.nan) for found, defined in summaries_and_whether_defined]
        ).round(9)

    def features(self, traits: Array, panel: Panel) -> tuple[Array, Array, Array]:
        """For each row: the expected score, the size of its residual, and its course and the person's roughness."""
        traits, person = np.nan_to_num(self._with_signal(traits)), panel.person
        course = np.einsum("rf,rf->r", self.basis.pooled(panel), _correlations(traits)[person, self._timed])
        noise = np.maximum(_noise(traits) / self.typical_noise, _MIN_NOISE)
        extra = np.column_stack([course, np.minimum(panel.elapsed, self.basis.span), traits[person, ROUGHNESS]])
        return traits[person, LEVEL] + traits[person, SPREAD] * course, noise[person], extra

    def calibrate(
        self,
        scores: Array,
        targets: Array,
        earlier: Array,
        panel: Panel,
        decoded: Callable[[Array], Array],
        rng: np.random.Generator,
    ) -> Array:
        """Scores whose summaries are each person's `targets`, apart from those that are NaN.

        `decoded` gives the scores of the values that scores stand for, which are rounded and bounded.
        """
        basis = self._regressors(earlier, panel)
        jitter = rng.normal(0, 1e-4, len(scores))  # So that even a constant draw has an order.
        scores = scores + jitter
        current = self._summarize(scores, basis, panel)
        targets = np.nan_to_num(np.where(np.isnan(targets), current, self._with_signal(targets)))
        calibrated = self._placed(_shaped(scores, targets, basis, panel), targets, panel, decoded)
        aims = targets.copy()
        for _ in range(_LEVEL_ROUNDS if len(self.levels) else 0):
            # Few levels blunt the shape, so aim beyond it by as much as was lost.
            lost = np.nan_to_num(targets - self._summarize(decoded(calibrated), basis, panel))
            aims[:, ROUGHNESS:] += lost[:, ROUGHNESS:].clip(-1, 1)
            calibrated = self._placed(_shaped(calibrated + jitter, aims, basis, panel), targets, panel, decoded)
        return calibrated

    def _placed(self, shape: Array, targets: Array, panel: Panel, decoded: Callable[[Array], Array]) -> Array:
        """Standard scores, shifted and stretched until their decoded values have each person's level and spread."""
        means, person = PersonMeans(panel.person, panel.people), panel.person
        level, spread = targets[:, LEVEL], targets[:, SPREAD].clip(0)
        low, high = self._limits(shape, targets, panel)
        shift, stretch = level, spread
        best, least = np.array([shift, stretch]), np.full(panel.people, np.inf)
        for _ in range(_DECODING_ROUNDS):
            actual = decoded(np.clip(shift[person] + stretch[person] * shape, low, high))
            off, actual_spread = level - means(actual), np.sqrt(means(means.centred(actual) ** 2))
            error = 2 * np.abs(off) + np.abs(spread - actual_spread)
            best, least = np.where(error < least, [shift, stretch], best), np.minimum(error, least)
            if np.mean(least[means.counts > 0] < 0.01) > 0.99:
                break
            shift, stretch = shift + off, stretch * np.clip(spread / (actual_spread + 1e-9), 2 / 3, 1.5)
        return np.clip(best[0, person] + best[1, person] * shape, low, high)

    def _limits(self, shape: Array, targets: Array, panel: Panel) -> tuple[Array | float, Array | float]:
        """Of each score, so that a person's lowest and highest levels have their shares, and the rest lie between."""
        if not len(self.levels):
            return -np.inf, np.inf
        own, step = targets[panel.person], self.levels[1] - self.levels[0]
        lowest, highest = (
            self.levels[0] + np.round((own[:, end] - self.levels[0]) / step) * step for end in (LOWEST, HIGHEST)
        )
        rank, counts = ranks_within(panel.person, shape), np.bincount(panel.person)[panel.person]
        at_floor = rank < np.maximum(np.round(own[:, FLOOR] * counts), 1)
        at_ceiling = counts - 1 - rank < np.maximum(np.round(own[:, CEILING] * counts), 1)
        inset = step * (highest - lowest > 1.5 * step)
        low = np.select([at_floor, at_ceiling], [lowest, highest], lowest + inset)
        high = np.select([at_floor, at_ceiling], [lowest, highest], highest - inset)
        applies = (own[:, SPREAD] > 0) & (lowest < own[:, LEVEL]) & (own[:, LEVEL] < highest) & (counts > 1)
        return np.where(applies, low, -np.inf), np.where(applies, high, np.inf)


def _correlations(traits: Array) -> Array:
    """Of each person's series with the functions of the basis."""
    ratios = np.nan_to_num(traits[:, COEFFICIENTS:])
    return ratios / np.sqrt(1 + np.sum(ratios**2, axis=1, keepdims=True))


def _noise(traits: Array) -> Array:
    """The size of a person's changes from row to row that their course does not account for."""
    traits = np.nan_to_num(traits)
    unexplained = 1 - np.sum(_correlations(traits) ** 2, axis=1)
    return traits[:, SPREAD] * np.sqrt(np.minimum(np.exp(traits[:, ROUGHNESS]), 2 * unexplained))


def _shaped(scores: Array, targets: Array, basis: Array, panel: Panel) -> Array:
    """Standard scores with each person's coefficients, and then with their roughness and skewness as far as may be."""
    means, person = PersonMeans(panel.person, panel.people), panel.person
    targets = targets.copy()
    targets[:, COEFFICIENTS:] *= means(basis**2) > 0
    correlations = _correlations(targets)
    signal = np.einsum("rf,rf->r", basis, correlations[person])
    noise_size = np.sqrt(1 - np.sum(correlations**2, axis=1))[person]

    def as_noise(values: Array) -> Array:
        values = means.centred(values)
        return values - np.einsum("rf,rf->r", basis, means(basis * values[:, None])[person])

    def with_signal(noise: Array) -> Array:
        return means.normalised(signal + noise_size * means.normalised(noise, 1e-12))

    adjustments = (
        (
            lambda shape: _towards_neighbours(shape, panel),
            lambda shape: _roughness(shape, panel),
            ROUGHNESS,
            _SMOOTHING,
        ),
        # This stretches one side and compresses the other, and keeps the order.
        (lambda shape: np.sqrt(1 + shape**2), lambda shape: means(shape**2 * shape), SKEWNESS, _BENDING),
    )
    shape = with_signal(as_noise(means.normalised(means.centred(scores))))
    for direction_of, measure, target, limits in adjustments * _SHAPE_ROUNDS:
        # One secant step for each person.
        noise, direction, probe, before = as_noise(shape), as_noise(direction_of(shape)), limits[1] / 4, measure(shape)
        slope = (measure(with_signal(noise + probe * direction)) - before) / probe
        amount = np.clip((targets[:, target] - before) * slope / (slope**2 + 0.01), *limits)
        shape = with_signal(noise + amount[person] * direction)
    return shape


def _towards_neighbours(shape: Array, panel: Panel) -> Array:
    change = np.where(panel.follows, np.diff(shape, prepend=0), 0)
    return (np.append(change[1:], 0) - change - panel.is_end * shape) / 2


def _roughness(standard: Array, panel: Panel) -> Array:
    """The logarithm of 2 (1 - r), where r is the autocorrelation at a lag of one row. Seams are left out."""
    squares = panel.follows * np.diff(standard, prepend=0) ** 2 + panel.is_end * standard**2
    pairs = np.bincount(panel.person, panel.follows, panel.people)
    return np.log(np.bincount(panel.person, squares, panel.people) / (pairs + 1) + 1e-6)
