"""A person's series of normal scores as a few numbers, and the least change that gives a drawn series those numbers.

They are its level, spread, skewness and roughness, and its coefficient on each function of a `TimeBasis`, as a ratio
of signal to noise. Any such numbers can be met together, so new people's can be drawn freely.
"""

from collections.abc import Callable

import numpy as np

from sosynth.plugin import Array

from .panel import Panel
from .time_basis import PersonMeans

LEVEL, SPREAD, SKEWNESS, ROUGHNESS, COEFFICIENTS = range(5)
_NOISE_FLOOR = 1e-3
"""Added to the share of variance that the basis leaves, which is 0 for someone with few rows."""
_ROUNDS = 3
_SMOOTHING = (-1.0, 0.6)
"""The range of the weight with which one round mixes each value with the mean of its neighbours."""
_MAX_BEND = 0.5
_DECODING_ROUNDS = 6


def summarize(scores: Array, basis: Array, panel: Panel) -> Array:
    """A row for each person, with NaN for what their rows do not define. `basis` is orthonormal for each."""
    means = PersonMeans(panel.person, panel.people)
    spread, standard = np.sqrt(means(means.centred(scores) ** 2)), means.normalised(means.centred(scores))
    correlations = means(basis * standard[:, None])
    noise = np.sqrt((1 - np.sum(correlations**2, axis=1)).clip(0) + _NOISE_FLOOR)
    varies = means(standard**2) > 0
    values = [
        means(scores),
        spread * varies,
        means(standard**3),
        _roughness(standard, panel),
        correlations / noise[:, None],
    ]
    defined = [
        means.counts >= 1,
        means.counts >= 2,
        varies & (means.counts >= 3),
        varies & (np.bincount(panel.person, panel.follows, panel.people) >= 3),
        varies[:, None] & (means(basis**2) > 0),
    ]
    # Rounding keeps a summary that is the same for everyone from being ranked by its floating-point error.
    return np.where(np.column_stack(defined), np.column_stack(values).round(9), np.nan)


def correlations_of(summaries: Array) -> Array:
    """Of each person's series with the functions of the basis."""
    ratios = np.nan_to_num(summaries[:, COEFFICIENTS:])
    return ratios / np.sqrt(1 + np.sum(ratios**2, axis=1, keepdims=True))


def calibrate(
    scores: Array,
    targets: Array,
    basis: Array,
    panel: Panel,
    decoded: Callable[[Array], Array],
    rng: np.random.Generator,
) -> Array:
    """Scores whose summaries are each person's `targets`, apart from those that are NaN.

    `decoded` gives the scores of the values that scores stand for, which are rounded and bounded.
    """
    means, person = PersonMeans(panel.person, panel.people), panel.person
    current = summarize(scores, basis, panel)
    targets = np.nan_to_num(np.where(np.isnan(targets), current, targets))
    defined = means(basis**2) > 0
    targets[:, COEFFICIENTS:] *= defined
    correlations = correlations_of(targets)
    signal = np.sum(basis * correlations[person], axis=1)
    noise_size = np.sqrt(1 - np.sum(correlations**2, axis=1))[person]

    def with_signal(values: Array) -> Array:
        noise = means.centred(values)
        noise = noise - np.sum(basis * means(basis * noise[:, None])[person], axis=1)
        return means.normalised(signal + noise_size * means.normalised(noise, 1e-12))

    shape = with_signal(means.normalised(means.centred(scores)) + rng.normal(0, 1e-3, len(scores)))
    for _ in range(_ROUNDS):
        shape = _towards(
            shape,
            _smoothed,
            lambda values: _roughness(values, panel),
            targets[:, ROUGHNESS],
            with_signal,
            panel,
            _SMOOTHING,
        )
        shape = _towards(
            shape,
            _bent,
            lambda values: means(values**3),
            targets[:, SKEWNESS],
            with_signal,
            panel,
            (-_MAX_BEND, _MAX_BEND),
        )

    level, spread = targets[:, LEVEL], targets[:, SPREAD].clip(0)
    shift, scale = level.copy(), spread.copy()
    best, least = np.array([shift, scale]), np.full(panel.people, np.inf)
    for _ in range(_DECODING_ROUNDS):
        actual = decoded(shift[person] + scale[person] * shape)
        off, actual_spread = level - means(actual), np.sqrt(means(means.centred(actual) ** 2))
        error = 2 * np.abs(off) + np.abs(spread - actual_spread)
        best, least = np.where(error < least, [shift, scale], best), np.minimum(error, least)
        shift, scale = shift + off, scale * np.clip(spread / (actual_spread + 1e-9), 2 / 3, 1.5)
    return best[0, person] + best[1, person] * shape


def _towards(
    shape: Array,
    alter: Callable[[Array, Array, Panel], Array],
    measure: Callable[[Array], Array],
    target: Array,
    restore: Callable[[Array], Array],
    panel: Panel,
    limits: tuple[float, float],
) -> Array:
    """One secant step for each person, in the amount by which `alter` changes their series."""
    probe, before = limits[1] / 4, measure(shape)
    slope = (measure(restore(alter(shape, np.full(len(shape), probe), panel))) - before) / probe
    amount = np.clip((target - before) * slope / (slope**2 + 0.01), *limits)
    return restore(alter(shape, amount[panel.person], panel))


def _smoothed(shape: Array, weight: Array, panel: Panel) -> Array:
    change = np.where(panel.follows, np.diff(shape, prepend=0), 0)
    return shape + weight * (np.append(change[1:], 0) - change) / 2


def _bent(shape: Array, amount: Array, panel: Panel) -> Array:
    """Stretches one side and compresses the other, keeping the order."""
    return shape + amount * np.sqrt(1 + shape**2)


def _roughness(standard: Array, panel: Panel) -> Array:
    """The logarithm of von Neumann's ratio, which is 2 for independent values and near 0 for a smooth series."""
    follows = panel.follows
    squares = np.bincount(panel.person[follows], np.diff(standard, prepend=0)[follows] ** 2, panel.people)
    return np.log(squares / np.maximum(np.bincount(panel.person[follows], minlength=panel.people), 1) + 1e-6)
