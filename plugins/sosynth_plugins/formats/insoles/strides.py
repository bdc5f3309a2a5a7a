"""Finds the strides of steady walking, and their eight phases, in the total force under each foot."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Signal = NDArray[np.float64]
SampleIndices = NDArray[np.intp]

LOADED, UNLOADED = 0.5, 0.25
"""Shares of the peak force nearby. A foot is down once it passes the first, and until it falls below the second."""
PEAK_WINDOW = "3s"
MIN_PEAK_FORCE = 150
"""In newtons. It keeps the noise of a foot at rest from passing for steps, and is about a small child's weight."""
CONTACT_THRESHOLD = 0.04
"""A contact starts and ends where the force passes this share of the way from the swing's level to its own peak."""
STRIDE_SECONDS = (0.5, 4.0)
MEDIAN_WINDOW = 21
"""How many strides of one foot make up the pace that the middle one is compared with."""
UNSTEADY_TIME, UNSTEADY_EVENT = 0.08, 0.04
"""The least deviation from that pace that is unsteady, as a share of the stride: in its length, and in an event."""
OUTLIER_DEVIATIONS = 4
"""For a walker who varies more, the deviation must also pass this many of their own standard deviations."""
MAD_TO_SD = 1.4826
INITIAL_CONTACT = 0.02
"""Its share of the stride. It has no event of its own to end on."""
DOUBLE_SUPPORT = 0.19
"""Each double support's usual share of stance, for where the other foot was not measured."""


@dataclass(frozen=True)
class GroundContacts:
    """A foot's first loaded sample and first unloaded sample, for each contact. The two alternate."""

    heel_strikes: SampleIndices
    toe_offs: SampleIndices


@dataclass(frozen=True)
class StrideBounds:
    """From each heel strike of one foot to the next."""

    bounds: SampleIndices
    """For each stride, the first sample of each phase and of the next stride."""
    steady: NDArray[np.bool_]
    """The bounds inside any other stride mean nothing."""


def find_contacts(time: Signal, force: Signal) -> GroundContacts:
    """Thresholds follow each step's own swing and peak, so that body weight and drift do not matter."""
    timed = pd.Series(force, index=np.rint(time * 1e6).astype("timedelta64[us]"))
    share = force / np.maximum(timed.rolling(PEAK_WINDOW, center=True).max().to_numpy(), MIN_PEAK_FORCE)
    decided = np.flatnonzero((share > LOADED) | (share < UNLOADED))
    loaded = share[decided] > LOADED
    changes = np.flatnonzero(np.diff(loaded)) + 1
    cuts = np.concatenate([[0], decided[changes], [len(force)]])
    heel_strikes, toe_offs = [], []
    for number, rises in enumerate(loaded[changes]):
        before, cut, after = cuts[number : number + 3]
        swing, stance = (force[before:cut][::-1], force[cut:after]) if rises else (force[cut:after], force[before:cut])
        level = np.median(swing)
        onset = np.argmax(swing <= level + CONTACT_THRESHOLD * (stance.max() - level))
        if rises:
            heel_strikes.append(cut - onset)
        else:
            toe_offs.append(cut + onset)
    return GroundContacts(np.array(heel_strikes, dtype=np.intp), np.array(toe_offs, dtype=np.intp))


def find_strides(time: Signal, ipsilateral: GroundContacts, contralateral: GroundContacts | None) -> StrideBounds:
    """Stance is divided where the other foot leaves and meets the ground, and swing into thirds."""
    start, end = ipsilateral.heel_strikes[:-1], ipsilateral.heel_strikes[1:]
    off = _next(ipsilateral.toe_offs, start + 1, end)
    if contralateral is None:
        support = np.rint(DOUBLE_SUPPORT * (off - start)).astype(np.intp)
        other_off, other_strike, alternate = start + support, off - support, np.full(len(start), True)
    else:
        other_off, other_strike = (
            _next(contralateral.toe_offs, start, end),
            _next(contralateral.heel_strikes, start, end),
        )
        alternate = _next(contralateral.toe_offs, other_off + 1, end) >= end
    contact = np.clip(np.rint(INITIAL_CONTACT * (end - start)), 1, np.maximum((other_off - start) // 2, 1))
    # At a low sampling rate a brisk walker's double support is too short to divide.
    other_off = np.where(other_off == start + 1, start + 2, other_off)
    stance = [start, start + contact, other_off, (other_off + other_strike) // 2, other_strike]
    bounds = np.rint(np.column_stack([*stance, *(off + (end - off) * third / 3 for third in range(4))])).astype(np.intp)
    seconds = time[end] - time[start]
    walking = alternate & (np.diff(bounds) > 0).all(axis=1) & (seconds >= STRIDE_SECONDS[0])
    walking &= seconds <= STRIDE_SECONDS[1]
    steady = walking.copy()
    steady[walking] = _is_inlier(np.log(seconds[walking]), UNSTEADY_TIME)
    for event in (other_off, other_strike, off):
        steady[walking] &= _is_inlier((time[event] - time[start])[walking] / seconds[walking], UNSTEADY_EVENT)
    return StrideBounds(bounds, steady)


def _next(events: SampleIndices, start: SampleIndices, otherwise: SampleIndices) -> SampleIndices:
    """The first event from each start on, but no later than `otherwise`."""
    return np.minimum(np.append(events, np.iinfo(np.intp).max)[np.searchsorted(events, start)], otherwise)


def _is_inlier(values: Signal, min_deviation: float) -> NDArray[np.bool_]:
    def rolling_median(series: pd.Series) -> pd.Series:
        return series.rolling(MEDIAN_WINDOW, center=True, min_periods=1).median()

    deviation = (pd.Series(values) - rolling_median(pd.Series(values))).abs()
    return (
        deviation <= np.maximum(min_deviation, OUTLIER_DEVIATIONS * MAD_TO_SD * rolling_median(deviation))
    ).to_numpy()
