"""The sensors of a home that report numbers."""

from bisect import bisect_left, bisect_right
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, subsample_indices

from .time_axis import DAY_SECONDS

PARTS_OF_DAY = 12
ROWS_A_PART = 40
SELDOM = 3600
PROMPTED = 3
"""A reading so few seconds after a change of state was probably caused by the resident."""


class NumericSensor(ModelPart, tag="numeric-sensor"):
    """A reading is what followed a real one that was near the last, at about that time of day."""

    sensor: int
    pairs: list[Array]
    """For each part of the day, rows of a reading and the next, sorted."""
    gaps: Array | None
    """Seconds between readings, for a sensor that reports by the clock. Others report among the activities' events."""

    @classmethod
    def fit(cls, sensor: int, rows: pd.DataFrame, span: float, rng: np.random.Generator) -> Self:
        """`rows` has `home`, `value`, and in seconds `start` and `quiet`. The homes have `span` seconds of data."""
        times, values = rows["start"].to_numpy(), rows["value"].to_numpy()
        follows = (rows["home"].diff() == 0).to_numpy()
        gaps = np.diff(times)[follows[1:]] if follows.sum() >= 3 else np.array([span / len(times)])
        steady, unprompted = np.median(gaps) > max(gaps.mean() / 4, 1), (rows["quiet"] < PROMPTED).mean() < 1 / 6
        timed = steady and (unprompted or np.median(gaps) > SELDOM)
        pairs = np.column_stack([np.where(follows, np.roll(values, 1), values), values])
        order = np.lexsort((rng.random(len(pairs)), pairs[:, 0]))
        order = order[subsample_indices(len(order), rng)]
        parts = int(np.clip(len(order) // ROWS_A_PART, 1, PARTS_OF_DAY))
        part = _part(times[order], parts)
        by_part = [pairs[order[part == index] if (part == index).any() else order] for index in range(parts)]
        return cls(sensor, by_part, np.quantile(gaps, np.linspace(0.01, 0.99, 99)) if timed else None)

    def times(self, start: float, end: float, rng: np.random.Generator) -> Array:
        if self.gaps is None:
            return np.empty(0)
        times = start + rng.choice(self.gaps, int(1.5 * (end - start) / self.gaps.mean()) + 20).cumsum()
        times -= rng.random() * (times[0] - start)
        return times[times <= end]

    def values(self, times: Array, rng: np.random.Generator) -> list[float]:
        known, made = [each.T.tolist() for each in self.pairs], list[float]()
        for part, uniform in zip(_part(times, len(known)).tolist(), rng.random(len(times)).tolist(), strict=True):
            before, after = known[part]
            low = max(bisect_left(before, made[-1]) - 1, 0) if made else 0
            high = min(bisect_right(before, made[-1]) + 1, len(before)) if made else len(before)
            made.append(after[low + int(uniform * (high - low))])
        return made


def _part(times: Array, parts: int) -> Array:
    return (times % DAY_SECONDS * parts // DAY_SECONDS).astype(int)
