"""Subsamples in which each person counts about once, however much they recorded."""

import numpy as np
import pandas as pd

from sosynth.evaluation.statistics import Array

_MAX_MULTIPLE = 2
"""Nobody keeps over so many times the items of the median person."""


def balanced_indices(subject: Array, limit: int | None = None) -> Array:
    """Positions, in order and the same every time. A `limit` is spread evenly over the subjects."""
    if not len(subject):
        return np.arange(0)
    order = np.random.default_rng(0).permutation(len(subject))
    own = pd.Series(subject[order]).groupby(subject[order])
    rank = own.cumcount().to_numpy()
    kept = np.flatnonzero(rank < _MAX_MULTIPLE * own.size().median())
    return np.sort(order[kept[np.argsort(rank[kept], kind="stable")][:limit]])
