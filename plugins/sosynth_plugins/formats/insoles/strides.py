"""Finds the strides of steady walking, and their eight phases, in the total force under each foot."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Signal = NDArray[np.float64]
Samples = NDArray[np.intp]

LOADED, UNLOADED = 0.5, 0.25
"""Shares of the peak force nearby. A foot is down once it passes the first, and until it falls below the second."""
NEARBY = "3s"
LEAST_PEAK = 150
"""In newtons. It keeps the noise of a foot at rest from passing for steps, and is about a small child's weight."""
EDGE = 0.04
"""A contact starts and ends where the force passes this share of the way from the swing's level to its own peak."""
STRIDE_SECONDS = (0.5, 4.0)
NEIGHBOURS = 21
"""How many strides of one foot make up the pace that the middle one is compared with."""
UNSTEADY_TIME, UNSTEADY_EVENT = 0.08, 0.04
"""The least departure from that pace that is unsteady, as a share of the stride: in its length, and in an event."""
SPREADS = 4
"""For a walker who varies more, the departure must also pass this many of their own standard deviations."""
INITIAL_CONTACT = 0.02
"""Its share of the stride. It has no event of its own to end on."""
DOUBLE_SUPPORT = 0.19
"""Each double support's usual share of stance, for where the other foot was not measured."""


@dataclass(frozen=True)
class Contacts:
    """A foot's first loaded sample and first unloaded sample, for each contact. The two alternate."""

    strikes: Samples
    offs: Samples


@dataclass(frozen=True)
class Strides:
    """From each heel strike of one foot to the next."""

    bounds: Samples
    """For each stride, the first sample of each phase and of the next stride."""
    steady: NDArray[np.bool_]
    """The bounds inside any other stride mean nothing."""


def find_contacts(time: Signal, force: Signal) -> Contacts:
    """Thresholds follow each step's own swing and peak, so that body weight and drift do not matter."""
    timed = pd.Series(force, index=np.rint(time * 1e6).astype("timedelta64[us]"))
    share = force / np.maximum(timed.rolling(NEARBY, center=True).max().to_numpy(), LEAST_PEAK)
    sure = np.flatnonzero((share > LOADED) | (share < UNLOADED))
    loaded = share[sure] > LOADED
    changes = np.flatnonzero(np.diff(loaded)) + 1
    cuts = np.concatenate([[0], sure[changes], [len(force)]])
    strikes, offs = [], []
    for number, rises in enumerate(loaded[changes]):
        before, cut, after = cuts[number : number + 3]
        swing, stance = (force[before:cut][::-1], force[cut:after]) if rises else (force[cut:after], force[before:cut])
        level = np.median(swing)
        shoulder = np.argmax(swing <= level + EDGE * (stance.max() - level))
        if rises:
            strikes.append(cut - shoulder)
        else:
            offs.append(cut + shoulder)
    return Contacts(np.array(strikes, dtype=np.intp), np.array(offs, dtype=np.intp))


def find_strides(time: Signal, own: Contacts, other: Contacts | None) -> Strides:
    """Stance is divided where the other foot leaves and meets the ground, and swing into thirds."""
    start, end = own.strikes[:-1], own.strikes[1:]
    off = _next(own.offs, start + 1, end)
    if other is None:
        support = np.rint(DOUBLE_SUPPORT * (off - start)).astype(np.intp)
        other_off, other_strike, alternate = start + support, off - support, np.full(len(start), True)
    else:
        other_off, other_strike = _next(other.offs, start, end), _next(other.strikes, start, end)
        alternate = _next(other.offs, other_off + 1, end) >= end
    contact = np.clip(np.rint(INITIAL_CONTACT * (end - start)), 1, np.maximum((other_off - start) // 2, 1))
    # At a low sampling rate a brisk walker's double support is too short to divide.
    other_off = np.where(other_off == start + 1, start + 2, other_off)
    stance = [start, start + contact, other_off, (other_off + other_strike) // 2, other_strike]
    bounds = np.rint(np.column_stack([*stance, *(off + (end - off) * third / 3 for third in range(4))])).astype(np.intp)
    seconds = time[end] - time[start]
    walking = alternate & (np.diff(bounds) > 0).all(axis=1) & (seconds >= STRIDE_SECONDS[0])
    walking &= seconds <= STRIDE_SECONDS[1]
    steady = walking.copy()
    steady[walking] = _usual(np.log(seconds[walking]), UNSTEADY_TIME)
    for event in (other_off, other_strike, off):
        steady[walking] &= _usual((time[event] - time[start])[walking] / seconds[walking], UNSTEADY_EVENT)
    return Strides(bounds, steady)


def _next(events: Samples, start: Samples, otherwise: Samples) -> Samples:
    """The first event from each start on, but no later than `otherwise`."""
    return np.minimum(np.append(events, np.iinfo(np.intp).max)[np.searchsorted(events, start)], otherwise)


def _usual(values: Signal, least: float) -> NDArray[np.bool_]:
    def around(series: pd.Series) -> pd.Series:
        return series.rolling(NEIGHBOURS, center=True, min_periods=1).median()

    departure = (pd.Series(values) - around(pd.Series(values))).abs()
    return (departure <= np.maximum(least, SPREADS * 1.4826 * around(departure))).to_numpy()
