"""The timing of a series within the day. A slot is one usual sampling interval on the clock's grid."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler, ModelPart, resolution, round_to

from .arrays import balanced_subsample, count_holders
from .layout import LENGTH, WideTable
from .time_axis import DAY_SECONDS, HOUR

JITTER = 0.15
"""The deviation, on a log scale, by which a rare gap is changed, since its length could identify someone."""
LONG = 1.5
"""A gap of more slots has left a row out."""
_USUAL_TICKS = (3600, 900, 300, 60)
_PHASES = np.linspace(0.02, 0.98, 25)
_LEAF = 10


class SamplingSchedule(ModelPart, tag="sampling-schedule"):
    interval: float
    """The usual seconds from one row to the next, up to an hour for a series with no fixed period."""
    tick: float
    """The resolution of times."""
    shortest: float
    """Of a gap."""
    regular: bool
    """Long gaps are whole numbers of slots."""
    anchored: bool
    """Rows lie just after the start of their slot, so a late one does not delay the next."""
    disjoint: bool
    """Rows are bouts, and one ends before the next starts."""
    phases: Array
    """Quantiles of where in its slot a day's first row lies."""
    common_gap: float
    """The longest that enough people have."""
    gaps: CartSampler | None = None
    after_end: bool = False
    """Gaps are counted from the end of a bout, so that stages can follow one another exactly."""

    @classmethod
    def outline(cls, rows: WideTable, person: Array, min_group: int, rng: np.random.Generator) -> Self:
        """All but the gaps. `person` has an entry for each row."""
        clock, follows, period = rows.clock, np.diff(rows.day) == 0, min(rows.schema.seconds, DAY_SECONDS)
        gaps, min_group = np.diff(clock)[follows], min(min_group, len(np.unique(person)))
        tick = next((tick for tick in _USUAL_TICKS if not (clock % tick).any()), min(resolution(clock), 1))
        usual = float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 60
        interval = period or max(min(usual, HOUR), tick)
        long, phase = gaps[gaps > LONG * interval] / interval, clock % interval
        longest = pd.Series(gaps).groupby(person[1:][follows]).max()
        common_gap = longest.nlargest(min_group).iloc[-1] if len(longest) >= min_group > 1 else 0
        first = np.append(True, ~follows)
        return cls(
            interval=interval,
            tick=tick,
            shortest=max(tick, period),
            regular=bool(period) or np.sum(np.abs(long - long.round()) < 0.05) > len(long) / 2,
            anchored=bool(np.mean(phase < interval / 10) > 0.9),
            disjoint=are_disjoint(rows),
            phases=_phases(phase[first], person[first], interval, min_group, rng),
            common_gap=max(float(common_gap), LONG * interval),
        )

    def fit(self, features: Array, clock: Array, gap: Array, length: Array | None, rng: np.random.Generator) -> None:
        """Learn the `gap` that follows rows with these features and times of day, and in bouts of this `length`."""
        self.after_end = self.disjoint and length is not None
        if self.after_end:
            gap = np.maximum(gap - length, 0).round(3)
        elif self.anchored:
            gap = gap + clock % self.interval
        slots = np.maximum(gap, self.tick) / self.interval
        targets = np.column_stack([rankdata(gap) / len(gap), np.log(slots), slots > LONG])
        self.gaps = CartSampler.fit(features, gap, targets, _LEAF, rng)

    def first(self, start: Array, slots: Array, rng: np.random.Generator) -> Array:
        """A time within the slot that lies so many slots after `start`."""
        clock = (start // self.interval + slots) * self.interval + rng.choice(self.phases, len(slots))
        return round_to(np.maximum(clock, start), self.tick)

    def next(self, features: Array, clock: Array, length: Array | None, rng: np.random.Generator) -> Array:
        """The time of the row after each of these."""
        if not self.gaps:
            return np.full(len(clock), 2.0 * DAY_SECONDS)
        gap = self.gaps.draw(features, rng)
        change = gap * (rng.lognormal(0, JITTER, len(gap)) - 1) * (gap > self.common_gap)
        gap = gap + (np.round(change / self.interval) * self.interval if self.regular else change)
        taken = np.ceil(length / self.tick - 1e-6) * self.tick if self.disjoint and length is not None else 0
        gap = gap + taken if self.after_end else gap - self.anchored * (clock % self.interval)
        return round_to(clock + np.maximum(gap, np.maximum(taken, self.shortest)), self.tick)

    def slots(self, clock: Array, start: Array) -> Array:
        """How many slots lie from that of `start` to that of `clock`."""
        return np.floor(clock / self.interval + 1e-9) - start // self.interval


def are_disjoint(rows: WideTable) -> bool:
    """Whether the rows are bouts that seldom overlap."""
    follows = np.diff(rows.day) == 0
    overlaps = np.diff(rows.clock)[follows] < rows.values[:-1, 0][follows] * 60 - 1
    return LENGTH in rows.schema.names and bool(overlaps.sum() <= follows.sum() / 20)


def _phases(phases: Array, person: Array, interval: float, min_group: int, rng: np.random.Generator) -> Array:
    """A phase that few people have is moved, as it may be the second at which one person's alarm rings."""
    codes = np.unique(phases, return_inverse=True)[1]
    is_rare = count_holders(codes, person)[codes] < min_group
    moved = (phases + rng.uniform(-0.1, 0.1, len(phases)) * max(np.ptp(phases), 1)) % interval
    return np.quantile(np.where(is_rare, moved, phases)[balanced_subsample(person, rng)], _PHASES, method="nearest")
