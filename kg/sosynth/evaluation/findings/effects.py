"""Estimates effects from a table of people: one regression for each pair of columns, all at once."""

from typing import NamedTuple

import numpy as np
from scipy import special

from sosynth.evaluation.statistics import Array

_WINSORIZED_SHARE = (0.01, 0.25)
"""The least and the most of the people who may lie beyond the quantile from which a fence is set."""
_DECIMALS = 8
"""What a perfect fit leaves is rounding error."""
_FENCE = 0.5
"""A fence lies this share of the range between those quantiles further out."""


class Effects(NamedTuple):
    """Each field has an entry for each effect."""

    estimate: Array
    error: Array
    """The standard error."""
    freedom: Array
    """Its degrees of freedom."""
    support: Array
    """The people on whom it rests: for a difference between groups, those in the smaller group."""
    x_spread: Array
    y_spread: Array
    influence: Array
    """(person, effect): each person's share of the estimate's error, which gives the error of a sum of effects."""


def fences(values: Array, min_group: int) -> tuple[float, float]:
    """Limits that a group of people set, at which a column is winsorized so that nobody moves a mean far."""
    known = np.sort(values[np.isfinite(values)])
    if not len(known):
        return np.nan, np.nan
    beyond = int(np.clip(min_group - 1, *np.multiply(_WINSORIZED_SHARE, len(known))))
    low, high = known[beyond], known[-1 - beyond]
    return low - _FENCE * (high - low), high + _FENCE * (high - low)


def means(y: Array) -> Effects:
    """Of each column of (person, effect)."""
    known = np.isfinite(y)
    n = known.sum(axis=0)
    mean, residual = _centred(y, known)
    spread = np.sqrt((residual**2).sum(axis=0) / (n - 1))
    root_mean_square = np.hypot(mean, spread)
    return Effects(mean, spread / np.sqrt(n), n - 1.0, n, np.ones(len(n)), root_mean_square, residual / n)


def slopes(x: Array, y: Array) -> Effects:
    """Of each column of `y` on the same column of `x`. Where `x` is 0 or 1, that is a difference of two means.

    The error is the larger of the usual one and the sandwich estimate HC2, which is Welch's for two groups.
    """
    known = np.isfinite(x + y)
    n = known.sum(axis=0)
    support = smaller_group(x, y)
    x, y = _centred(x, known)[1], _centred(y, known)[1]
    squares = x * x
    sxx = squares.sum(axis=0)
    slope = (x * y).sum(axis=0) / sxx
    residual = y - slope * x
    influence = x * residual / sxx / np.sqrt(np.maximum(1 - 1 / n - squares / sxx, 1e-9))
    variance = np.maximum((influence**2).sum(axis=0), (residual**2).sum(axis=0) / (n - 2) / sxx)
    # Satterthwaite's approximation: a small group gives few degrees of freedom, however large the other is.
    freedom = np.maximum(sxx**2 / (squares * squares).sum(axis=0) - 1, 1)
    spreads = np.sqrt(sxx / n), np.sqrt((y * y).sum(axis=0) / n)
    return Effects(slope, np.sqrt(variance), freedom, support, *spreads, influence)


def smaller_group(x: Array, y: Array) -> Array:
    """Of the people who have both values, those off the lowest `x` or those off the highest, whichever are fewer."""
    known = np.isfinite(x + y)
    return np.minimum((known & (x != np.fmin.reduce(x))).sum(axis=0), (known & (x != np.fmax.reduce(x))).sum(axis=0))


def residuals(columns: Array, predictors: Array) -> Array:
    """What least squares leaves of some columns, for the people who have all. An unknown predictor is its mean."""
    known = np.isfinite(columns.sum(axis=1))
    design = np.column_stack([np.ones(len(columns)), _centred(predictors, np.isfinite(predictors))[1]])
    weights = np.linalg.lstsq(design[known].T @ design[known], design[known].T @ columns[known])[0]
    return np.where(known[:, None], columns - design @ weights, np.nan).round(_DECIMALS)


def correlations(x: Array, y: Array) -> Effects:
    """As `slopes`, in standard deviations of both columns."""
    found = slopes(x, y)
    scale = np.where(found.y_spread > 0, found.x_spread / found.y_spread, 0)
    ones = np.ones(len(scale))
    return Effects(
        found.estimate * scale, found.error * scale, found.freedom, found.support, ones, ones, found.influence * scale
    )


def p_values(estimate: Array | float, error: Array | float, freedom: Array | float) -> Array:
    """Two-sided, by Student's t. No effect with no error is no evidence."""
    return np.nan_to_num(2 * special.stdtr(freedom, -np.abs(estimate / error)), nan=1.0)


def _centred(values: Array, known: Array) -> tuple[Array, Array]:
    """Each column's mean over the known cells, and the departures from it, which are 0 elsewhere."""
    mean = np.where(known, values, 0).sum(axis=0) / known.sum(axis=0)
    return mean, np.where(known, values - mean, 0)
