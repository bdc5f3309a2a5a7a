"""On which days a subject has data."""

from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, CartSampler, ModelPart

from .arrays import lockstep

LONG_RUN = 14


class Calendar(ModelPart, tag="calendar"):
    """Days are counted from `FRESH_START`, a Monday."""

    weekdays: Array
    """How many subjects start on each."""
    gaps: CartSampler | None

    @classmethod
    def fit(cls, subject: Array, day: Array, rng: np.random.Generator) -> Self:
        """Both are sorted, by subject and then by day."""
        gap = _since(subject, day)
        follows = np.flatnonzero(gap > 0)
        weekdays = np.bincount(day[gap == 0] % 7, minlength=7)
        if not len(follows):
            return cls(weekdays, None)
        run = pd.Series(gap).groupby(np.cumsum(gap != 1)).cumcount().to_numpy()
        features = np.column_stack([run.clip(0, LONG_RUN), day % 7])[follows - 1]
        return cls(weekdays, CartSampler.fit(features, gap[follows], gap[follows].clip(1, 4), 30, rng))

    def sample(self, subject: Array, rng: np.random.Generator) -> Array:
        day, run = np.zeros(len(subject), int), np.zeros(len(subject), int)
        steps = lockstep(subject)
        first = next(steps)
        day[first] = rng.choice(7, len(first), p=self.weekdays / self.weekdays.sum())
        for rows in steps:
            features = np.column_stack([run[rows - 1].clip(0, LONG_RUN), day[rows - 1] % 7])
            gap = self.gaps.draw(features, rng) if self.gaps else np.ones(len(rows), int)
            # A long absence could identify someone, so only its rough length is kept.
            gap = np.where(gap > 7, np.ceil(gap * rng.lognormal(0, 0.3, len(rows))), gap)
            day[rows], run[rows] = day[rows - 1] + gap, np.where(gap == 1, run[rows - 1] + 1, 0)
        return day


def day_features(subject: Array, day: Array) -> Array:
    """The weekday, whether the days before and after have data, and how far the recording has got."""
    since = _since(subject, day)
    first, after = np.searchsorted(subject, subject), np.searchsorted(subject, subject, side="right")
    progress = (np.arange(len(day)) - first + 0.5) / (after - first)
    return np.column_stack([day % 7, day % 7 >= 5, since == 1, np.roll(since, -1) == 1, progress]).astype(np.float32)


def _since(subject: Array, day: Array) -> Array:
    """Days since the subject's previous one, and 0 on their first."""
    return np.where(np.diff(subject, prepend=-1) == 0, np.diff(day, prepend=0), 0)
