"""Finds the times of day at which too few people record a series, such as one person's readings in the night."""

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

_BIN = pd.Timedelta(minutes=30)
_BINS = 48
_REACHES = (2, 4, 8)
"""People count towards a half hour if they have a reading within so many of it. The first that is wide enough holds."""


def half_hours(times: pd.Series) -> np.ndarray:
    return ((times - times.dt.normalize()) // _BIN).to_numpy()


def rare_half_hours(times: pd.Series, people: pd.Series, min_group: int) -> list[int]:
    """Where readings are so scattered that even a typical one has few people near it, no time tells of anybody."""
    person = pd.factorize(people)[0]
    counts = np.bincount(person * _BINS + half_hours(times), minlength=(person.max() + 1) * _BINS).reshape(-1, _BINS)
    weights = (counts / counts.sum(axis=1, keepdims=True)).mean(axis=0)
    crowd = max(min_group, min(2 * min_group, 0.75 * len(counts)))
    for reach in _REACHES:
        nearby = maximum_filter1d(counts > 0, 2 * reach + 1, mode="wrap").sum(axis=0)
        if weights[nearby >= crowd].sum() >= 0.5:
            return np.flatnonzero(nearby < min_group).tolist()
    return []
