"""The timing of a series within the day."""

from typing import Self

import numpy as np
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler, ModelPart, resolution, round_to

from .layout import LENGTH, WideTable
from .time_axis import DAY_SECONDS

JITTER = 0.15
LONG = 1.5
"""A gap of more beats has left a row out."""


class SamplingSchedule(ModelPart, tag="sampling-schedule"):
    seconds: float
    """The usual time from one row to the next."""
    tick: float
    """The resolution of times."""
    least: float
    regular: bool
    """Long gaps are whole numbers of beats."""
    anchored: bool
    """Rows lie just after the clock's beats, so a late one does not delay the next."""
    in_turn: bool
    """Rows are bouts, and one ends before the next starts."""
    phases: Array
    """Quantiles of where in its beat a day's first row lies."""
    gaps: CartSampler | None = None

    @classmethod
    def of(cls, rows: WideTable) -> Self:
        clock, follows, period = rows.clock, np.diff(rows.day) == 0, min(rows.layout.seconds, DAY_SECONDS)
        gaps = np.diff(clock)[follows]
        tick = next((each for each in (3600, 900, 300, 60) if not (clock % each).any()), min(resolution(clock), 1))
        seconds = period or max(float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else 60, tick)
        long, phase = gaps[gaps > LONG * seconds] / seconds, clock % seconds
        overlaps = gaps < rows.values[:-1, 0][follows] * 60 - 1
        return cls(
            seconds=seconds,
            tick=tick,
            least=max(tick, period),
            regular=bool(period) or np.sum(np.abs(long - long.round()) < 0.05) > len(long) / 2,
            anchored=bool(np.mean(phase < seconds / 10) > 0.9),
            in_turn=LENGTH in rows.layout.names and overlaps.sum() <= len(gaps) / 20,
            phases=np.quantile(phase[np.append(True, ~follows)], np.linspace(0.02, 0.98, 25), method="nearest"),
        )

    def fit(self, features: Array, clock: Array, gap: Array, rng: np.random.Generator) -> None:
        """Learn the `gap` that follows rows with these features and times of day."""
        gap = gap + self.anchored * (clock % self.seconds)
        targets = np.column_stack([rankdata(gap) / len(gap), np.log(gap / self.seconds), gap > LONG * self.seconds])
        self.gaps = CartSampler.fit(features, gap, targets, 10, rng)

    def first(self, start: Array, beats: Array, rng: np.random.Generator) -> Array:
        """A time within the beat that lies so many beats after `start`."""
        clock = (start // self.seconds + beats) * self.seconds + rng.choice(self.phases, len(beats))
        return round_to(np.maximum(clock, start), self.tick)

    def next(self, features: Array, clock: Array, values: Array, rng: np.random.Generator) -> Array:
        """The time of the row after each of these."""
        if not self.gaps:
            return np.full(len(clock), 2.0 * DAY_SECONDS)
        gap = self.gaps.draw(features, rng)
        # A long gap is one person's own, so only its rough length is kept.
        change = gap * (rng.lognormal(0, JITTER, len(gap)) - 1) * (gap > LONG * self.seconds)
        gap = gap + (np.round(change / self.seconds) * self.seconds if self.regular else change)
        least = np.ceil(values[:, 0] * 60 / self.tick - 1e-6) * self.tick if self.in_turn else 0
        gap = np.maximum(gap - self.anchored * (clock % self.seconds), np.maximum(least, self.least))
        return round_to(clock + gap, self.tick)
