"""Noise for new people's series: persistent in time, and correlated between series at the same moment."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import solve_banded

from sosynth.dp.people import Groups
from sosynth.dp.statistics import Rows
from sosynth.parts import Array


def shared_noise(moments: Sequence[Rows], factor: Array, rng: np.random.Generator) -> list[Array]:
    """A standard normal number for each person and time of each series. `factor @ factor.T` is their correlation."""
    person, time = (np.concatenate(each) for each in zip(*moments, strict=True))
    order = np.lexsort((time, person))
    moment = np.zeros(len(person), int)
    moment[order[1:]] = np.cumsum((np.diff(person[order]) != 0) | (np.diff(time[order]) != 0))
    noise = rng.standard_normal((moment.max(initial=0) + 1, factor.shape[1])) @ factor.T
    parts = np.split(moment, np.cumsum([len(person) for person, _ in moments])[:-1])
    return [noise[own, column] for column, own in enumerate(parts)]


def autoregressive(groups: Groups, coefficients: Array, noise: Array) -> Array:
    """A stationary process of order one with variance 1 for each person, who has a coefficient of their own."""
    if not len(noise):
        return noise
    carried = np.where(groups.positions() > 0, coefficients[groups.person], 0)
    bands = np.vstack([np.ones(len(noise)), np.r_[-carried[1:], 0]])
    return solve_banded((1, 0), bands, noise * np.sqrt(1 - carried**2), check_finite=False)
