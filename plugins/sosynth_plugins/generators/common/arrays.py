"""Operations on rows that belong to numbered groups."""

from collections.abc import Iterator

import numpy as np

from sosynth.plugin import Array


def lockstep(lanes: Array) -> Iterator[Array]:
    """The first rows of all sequences, then the second rows, and so on. `lanes` is sorted."""
    position = np.arange(len(lanes)) - np.searchsorted(lanes, lanes)
    yield from np.split(np.argsort(position, kind="stable"), np.bincount(position).cumsum()[:-1])


def group_means(groups: Array, values: Array, count: int, prior: float = 0.0, weight: float = 1e-9) -> Array:
    """The mean of each group's finite values, drawn towards `prior` as if by `weight` more values."""
    known = np.isfinite(values)
    sums, sizes = (np.bincount(groups[known], weights, count) for weights in (values[known], None))
    return (sums + prior * weight) / (sizes + weight)
