"""On which days a subject has data."""

from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, CartSampler, ModelPart

from .arrays import balanced_subsample, group_means, lockstep, positions
from .layout import SubjectDays

LONG_RUN = 14
"""Longer runs of consecutive days are not told apart."""
JITTER = 0.3
"""The deviation, on a log scale, by which a rare absence is changed, since its length could identify someone."""
_SIMILAR = 0.1
"""Absences that differ by less than this share count as the same."""
_LEAF = 30
_CANDIDATES = 24
"""Calendars that are drawn for a person, of which the one nearest to their span stays."""


class Calendar(ModelPart, tag="calendar"):
    """Days are counted from `FRESH_START`, a Monday.

    A person's traits are the mean logarithm of their gaps, and the days from their first day to their last.
    """

    weekdays: Array
    """How many subjects start on each."""
    gaps: CartSampler | None
    """In days, from one day with data to the next."""
    common_gaps: Array
    """Those that enough people have."""
    trait_count: int = 0

    @classmethod
    def empty(cls) -> Self:
        return cls(np.ones(7), None, np.ones(1))

    @classmethod
    def fit(
        cls, days: SubjectDays, people: int, min_group: int, rng: np.random.Generator, *, personal: bool = True
    ) -> tuple[Self, Array]:
        """The model, and each person's traits. They have none unless it is `personal`."""
        gap = _since(days.subject, days.date)
        follows = np.flatnonzero(gap > 0)
        weekdays = np.bincount(days.date[gap == 0] % 7, minlength=7)
        if not len(follows):
            return cls(weekdays, None, np.ones(1)), np.empty((people, 0))
        person = days.person[follows]
        common = _common_gaps(gap[follows], person, min_group)
        longest = pd.Series(gap[follows]).groupby(person).max()
        gap = gap.clip(max=longest.nlargest(min_group).iloc[-1]) if len(longest) >= min_group else gap
        sparsity = group_means(person, np.log(gap[follows]), people).round(9)[:, None][:, : int(personal)]
        run = pd.Series(gap).groupby(np.cumsum(gap != 1)).cumcount().to_numpy()
        start = days.date[np.searchsorted(days.subject, days.subject)]
        features = _features(run, days.date, gap, positions(days.subject), days.date - start, sparsity[days.person])
        rows = follows[balanced_subsample(person, rng)]
        targets = np.column_stack([gap[rows].clip(1, 4), np.log(gap[rows])])
        # A visit schedule needs a leaf for each visit, which has a row from each person.
        tree = CartSampler.fit(features[rows - 1], gap[rows], targets, min(_LEAF, max(min_group, people // 2)), rng)
        # Where all gaps are the same, the number of days gives the span.
        spans = np.bincount(days.person, gap, people) if np.ptp(gap[follows]) else np.full(people, np.nan)
        traits = np.column_stack([sparsity, spans]) if personal else sparsity
        return cls(weekdays, tree, common, traits.shape[1]), traits

    def sample(
        self, subject: Array, traits: Array, rng: np.random.Generator, calibrated: Array | bool = False
    ) -> Array:
        """A date for each entry of `subject`, which is sorted. `calibrated` subjects get about their own span."""
        sparsity, spans = traits[:, :1], traits[:, 1:]
        if not np.isfinite(spans).any():
            return self._draw(subject, sparsity, rng)
        offsets = np.arange(_CANDIDATES)[:, None] * len(traits)
        dates = self._draw((offsets + subject).ravel(), np.tile(sparsity, (_CANDIDATES, 1)), rng).reshape(
            _CANDIDATES, -1
        )
        first, last = np.flatnonzero(np.diff(subject, prepend=-1)), np.flatnonzero(np.diff(subject, append=-1))
        errors = np.nan_to_num(np.abs(dates[:, last] - dates[:, first] - spans[:, 0])) * calibrated
        return dates[errors.argmin(axis=0)[subject], np.arange(len(subject))]

    def _draw(self, subject: Array, traits: Array, rng: np.random.Generator) -> Array:
        date, run, since = np.zeros((3, len(subject)), int)
        steps = lockstep(subject)
        first = next(steps)
        date[first] = rng.choice(7, len(first), p=self.weekdays / self.weekdays.sum())
        for count, rows in enumerate(steps):
            last, gap = rows - 1, np.ones(len(rows), int)
            if self.gaps:
                elapsed = date[last] - date[last - count]
                features = _features(
                    run[last], date[last], since[last], 0 * last + count, elapsed, traits[subject[rows]]
                )
                gap = self.gaps.draw(features, rng)
            jittered = np.ceil(gap * rng.lognormal(0, JITTER, len(rows)))
            since[rows] = np.where(np.isin(gap, self.common_gaps), gap, jittered)
            date[rows], run[rows] = date[last] + since[rows], np.where(since[rows] == 1, run[last] + 1, 0)
        return date


def day_features(subject: Array, date: Array) -> Array:
    """The weekday, whether it is the weekend, whether the days before and after have data, and the progress so far."""
    since = _since(subject, date)
    progress = (positions(subject) + 0.5) / np.bincount(subject)[subject]
    return np.column_stack([date % 7, date % 7 >= 5, since == 1, np.roll(since, -1) == 1, progress]).astype(np.float32)


def _features(run: Array, date: Array, since: Array, position: Array, elapsed: Array, sparsity: Array) -> Array:
    return np.column_stack([run.clip(0, LONG_RUN), date % 7, since, position, elapsed, sparsity])


def _common_gaps(gaps: Array, person: Array, min_group: int) -> Array:
    """A gap of up to a week tells of nobody."""
    pairs = np.unique(np.column_stack([gaps, person]), axis=0)
    distinct = np.unique(gaps)
    holders = np.array([len(set(pairs[np.abs(pairs[:, 0] / gap - 1) <= _SIMILAR, 1])) for gap in distinct])
    return distinct[(distinct <= 7) | (holders >= min_group)]


def _since(subject: Array, date: Array) -> Array:
    """Days since the subject's previous one, and 0 on their first."""
    return np.where(np.diff(subject, prepend=-1) == 0, np.diff(date, prepend=0), 0)
