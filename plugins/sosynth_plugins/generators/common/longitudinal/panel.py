"""Whose each row of a table is, and when."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosynth.plugin import Array
from sosynth_plugins.generators.common.arrays import positions
from sosynth_plugins.generators.common.calendar import day_features
from sosynth_plugins.generators.common.layout import SubjectDays
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

_MAX_SEQUENCE = 1000
"""Rows of a sequence are drawn one after another, so a longer one is cut into pieces that are drawn side by side."""


@dataclass(frozen=True)
class Panel:
    """Each array has an entry for each row. Rows are in order of subject and time."""

    people: int
    covariates: Array | None
    """Unlike the others, a row for each person: their attributes as numbers. See `Subjects.covariates`."""
    person: Array
    subject: Array
    sequence_id: Array
    """A row depends on those before it in its sequence: all of a subject's rows, or a block of a dense series."""
    seconds: Array
    """Since `FRESH_START`, which gives the weekday and the time of day."""
    elapsed: Array
    """Days since the start of the subject's first day."""
    features: Array
    """What the columns are drawn given."""
    concurrent: Array
    """The values that series of other tables have at the time."""

    def __len__(self) -> int:
        return len(self.person)

    def take(self, rows: Array) -> "Panel":
        arrays = (self.person, self.subject, self.sequence_id, self.seconds, self.elapsed, self.features)
        return Panel(self.people, self.covariates, *(array[rows] for array in (*arrays, self.concurrent)))

    @cached_property
    def follows(self) -> Array:
        """Whether each row has one before it in its sequence."""
        return np.diff(self.sequence_id, prepend=-1) == 0

    @cached_property
    def is_end(self) -> Array:
        """Whether each row is its subject's first or last."""
        return (np.diff(self.subject, prepend=-1) != 0) | (np.diff(self.subject, append=-1) != 0)


@dataclass(frozen=True)
class FitSettings:
    min_group: int
    rng: np.random.Generator


@dataclass(frozen=True)
class DayGrid:
    """The days on which subjects have data, from which the panels of all tables are taken."""

    days: SubjectDays
    people: int
    covariates: Array | None

    def __len__(self) -> int:
        return len(self.days.date)

    @cached_property
    def features(self) -> Array:
        return day_features(self.days.subject, self.days.date)

    def panel(self, day: Array, clock: Array, features: Array, sequence_id: Array | None = None) -> Panel:
        """Of rows on these days, at `clock` seconds after midnight. Unless given, a sequence is a subject's rows."""
        subject, date = self.days.subject[day], self.days.date[day]
        if sequence_id is None:
            sequence_id = np.cumsum(positions(subject) % _MAX_SEQUENCE == 0) - 1
        elapsed = date - self._first_dates[subject] + clock / DAY_SECONDS
        seconds = date * DAY_SECONDS + clock
        return Panel(
            self.people,
            self.covariates,
            self.days.person[day],
            subject,
            sequence_id,
            seconds,
            elapsed.clip(0),
            features,
            features[:, :0],
        )

    def daily_panel(self, day: Array, features: Array) -> Panel:
        return self.panel(day, np.zeros(len(day)), features)

    @cached_property
    def _first_dates(self) -> Array:
        return self.days.date[positions(self.days.subject) == 0]
