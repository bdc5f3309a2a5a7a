"""Distances and tests on plain arrays. Those of histograms work along the last axis, many at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special
from scipy.spatial.distance import jensenshannon
from sklearn.metrics import roc_auc_score

Array = NDArray[Any]
DAY_SECONDS = 86_400


def ks_critical(first: int, second: int, level: float = 0.05) -> float:
    """The distance that independent samples of these sizes exceed with probability `level`, by the limit law."""
    return float(special.kolmogi(level) * np.sqrt(1 / first + 1 / second))


def shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def binned_ks(first: Array, second: Array) -> Array:
    return np.abs(np.cumsum(shares(first) - shares(second), axis=-1)).max(axis=-1)


def largest_share_gap(first: Array, second: Array) -> Array:
    return np.abs(shares(first) - shares(second)).max(axis=-1)


def jensen_shannon(first: Array, second: Array) -> Array:
    """The distance in base 2, from 0 to 1."""
    # SciPy takes the root of a divergence that rounding can make slightly negative where the shares are equal.
    equal = np.isclose(shares(first), shares(second), rtol=0).all(axis=-1)
    return np.where(equal, 0.0, jensenshannon(first, second, base=2, axis=-1))


def dtw(first: Array, second: Array) -> Array:
    """Dynamic time warping of pairs of sequences (pair, step, channel): the root of the least sum of squares."""
    cost = (first**2).sum(2)[:, :, None] + (second**2).sum(2)[:, None, :] - 2 * first @ second.transpose(0, 2, 1)
    best = np.full((first.shape[1] + 1, second.shape[1] + 1, len(first)), np.inf)
    best[0, 0] = 0
    for i, j in np.ndindex(cost.shape[1:]):
        best[i + 1, j + 1] = cost[:, i, j] + np.minimum(np.minimum(best[i, j], best[i, j + 1]), best[i + 1, j])
    return np.sqrt(np.maximum(best[-1, -1], 0))


def ols(features: Array, target: Array) -> dict[str, float]:
    """How well least squares with an intercept fits."""
    design = np.column_stack([np.ones(len(target)), features - features.mean(axis=0)])
    weights, _, rank, _ = np.linalg.lstsq(design, target)
    residual, total = ((target - design @ weights) ** 2).sum(), ((target - target.mean()) ** 2).sum()
    variance = residual / np.float64(len(target) - rank)
    return {
        "r2": 1 - residual / total,
        "adjusted_r2": 1 - variance / (total / (len(target) - 1)),
        "residual_standard_error": np.sqrt(variance),
        "f": (total - residual) / np.float64(rank - 1) / variance,
    }


def auc(higher: Array, lower: Array) -> float:
    """The probability that one of `higher` exceeds one of `lower`, with ties as a half."""
    is_higher = np.repeat([True, False], [len(higher), len(lower)])
    return float(roc_auc_score(is_higher, np.concatenate([higher, lower])))


def auc_interval(area: float, first: int, second: int, level: float = 0.95) -> tuple[float, float]:
    """The true areas that the observed one does not reject, under Hanley and McNeil's variance for a mean group size.

    Unlike the estimate plus or minus its error, it does not shrink to a point at an area of 1.
    """
    z, others = special.ndtri(0.5 + level / 2), (first + second) / 2 - 1

    def excess(true: float) -> float:
        spread = 1 + others * ((1 - true) / (2 - true) + true / (1 + true))
        return (true - area) ** 2 - z**2 * true * (1 - true) * spread / (first * second)

    inside = min(max(area, 1e-9), 1 - 1e-9)
    low, high = (optimize.brentq(excess, *sorted([end, inside])) if excess(end) > 0 else end for end in (0.0, 1.0))
    return low, high


def group_sums(groups: Array, count: int, *columns: Array) -> Array:
    """Each column's sum in each group: (group, column)."""
    return np.column_stack([np.bincount(groups, column, count) for column in columns])


def crosstab(groups: Array, count: int, bins: Array, size: int, weights: Array | None = None) -> Array:
    """Counts, or sums of weights: (group, bin)."""
    return np.bincount(groups.astype(np.int64) * size + bins, weights, count * size).reshape(count, size)


def weighted_ranks(values: Array, weights: Array) -> Array:
    """Each value's mid-rank, as the share of all weight that lies below it."""
    place = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(place, weights)
    return ((mass.cumsum() - mass / 2) / weights.sum())[place]


def systematic_sample(weights: Array, limit: int) -> Array:
    """At most `limit` indices, in order and in proportion to the weights. Equal weights give each index once."""
    count = min(len(weights), limit)
    return np.cumsum(weights).searchsorted((np.arange(count) + 0.5) * weights.sum() / max(count, 1))


def weekday(clock: Array) -> Array:
    """From 0 for Monday, for seconds since 1970, which began on a Thursday."""
    return ((clock // DAY_SECONDS + 3) % 7).astype(int)


def lagged(values: Array, groups: Array, lag: int) -> Array:
    """The value so many places back in the same group, else NaN."""
    earlier = np.full(len(values), np.nan)
    earlier[lag:] = np.where(groups[lag:] == groups[:-lag], values[:-lag], np.nan)
    return earlier


def tercile_in_group(groups: Array) -> Array:
    """For sorted groups, which third of its own each element lies in, from 0 to 2."""
    start, stop = groups.searchsorted(groups, "left"), groups.searchsorted(groups, "right")
    return (np.arange(len(groups)) - start) * 3 // (stop - start)


def most_frequent(codes: Array, limit: int) -> Array:
    return np.argsort(-np.bincount(codes), kind="stable")[:limit]


def index_in(codes: Array, chosen: Array) -> Array:
    """Each code's position in `chosen`. All other codes share the position after the last."""
    position = np.full(max(codes.max(initial=0), chosen.max()) + 1, len(chosen))
    position[chosen] = np.arange(len(chosen))
    return position[codes]
