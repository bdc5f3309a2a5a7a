"""People's days from TC-MultiGAN.

Sorting series into tables, drawing new people and choosing the days on which they have data are shared with `cohort`.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from sosynth.plugin import (
    DAY,
    Array,
    ModelPart,
    State,
    SubjectBatches,
    TooLittleDataError,
    Training,
    pack,
    period_length,
)
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.calendar import Calendar, day_features
from sosynth_plugins.generators.common.groups import Group, GroupedGenerator
from sosynth_plugins.generators.common.layout import find_schemas, tabulate
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.recordings import Recordings, Subjects
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, MICRO, microseconds

from .grid import HOURS, GridTable
from .options import TcMultiganOptions

LEAST_DAYS = 10
MATCHED_DAYS = 1000
"""Ranks are taken among at least so many drawn days."""
LEAST_TRAIT_SPREAD = 0.1


class GriddedDays(ModelPart, tag="gridded-days"):
    calendar: Calendar
    tables: list[GridTable]
    """The one with the most days comes last, and gives a row to a day that would have none."""
    units: int
    weights: list[Array]
    by_rank: bool = False

    @property
    def biosignals(self) -> Array:
        """Which of an hour's cells are of biosignals."""
        return np.concatenate([np.repeat(table.biosignals, table.slots) for table in self.tables])

    def planes(self, days: Array, rng: np.random.Generator) -> list[Array]:
        """Each table's, for days that `_conditions` describes."""
        from . import training

        cells = training.draw(self.weights, self.biosignals, self.units, days, rng)
        parts = np.split(cells, np.cumsum([len(table.biosignals) * table.slots for table in self.tables])[:-1], axis=2)
        return [
            np.array(np.split(each, len(table.biosignals), axis=2)).reshape(-1, len(days), HOURS * table.slots)
            for table, each in zip(self.tables, parts, strict=True)
        ]

    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        traits, lengths = subjects.traits, subjects.days
        subject = np.repeat(np.arange(len(lengths)), lengths)
        date = self.calendar.sample(subject, traits[:, :0], rng)
        days, phase_draw = pd.Series(date * DAY_SECONDS, subject), rng.random(len(lengths))[subject]
        pieces, empty = [], np.ones(len(date), bool)
        for table, planes in zip(
            self.tables, self.planes(_conditions(subject, date, traits[subject]), rng), strict=True
        ):
            rows = table.read(planes, days, phase_draw, empty & (table is self.tables[-1]), self.by_rank, rng)
            filled = [rows["subject"], microseconds(rows["time"]) // (DAY_SECONDS * MICRO)]
            empty &= ~pd.MultiIndex.from_arrays([subject, date]).isin(pd.MultiIndex.from_arrays(filled))
            pieces.append(rows)
        return pd.concat(pieces, ignore_index=True)


class TcMultigan(NeuralGenerator, GroupedGenerator):
    """Biosignals that follow activity, sleep and the time of day, from a recurrent GAN."""

    view = "series"
    kinds = ("series",)
    parts = (GriddedDays,)
    Options = TcMultiganOptions
    quick_options: ClassVar[Mapping[str, Any]] = {"steps": 3, "units": 4, "batch_size": 4}

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        frame = training.table
        longer = [period for period in frame["period"].unique() if (period_length(period) or DAY) > DAY]
        frame = frame[~frame["period"].isin(longer)]
        days = frame["time"].dt.normalize().groupby(frame["subject"]).nunique().sum()
        if days < LEAST_DAYS:
            raise TooLittleDataError(
                f"tc-multigan needs at least {LEAST_DAYS} days to train on, and has {days}; "
                "import a longer recording or more people, or use the default generator"
            )
        return {
            "groups": pack([Group.fit(partial(self._learn, training), SubjectBatches.of([frame]), True, training, rng)])
        }

    def groups(self, state: State) -> list[Group]:
        """Mapping by rank plays no part in training, so one state serves with and without it."""
        (group,) = super().groups(state)
        assert isinstance(group.model, GriddedDays)
        group.model.by_rank = self.options.marginals == "ranks"
        return [group]

    def _learn(self, training: Training, recordings: Recordings, rng: np.random.Generator) -> tuple[GriddedDays, Array]:
        """The model and each person's traits."""
        from .training import fit

        frame, vocabulary, min_group = recordings.frame, recordings.vocabulary, recordings.min_group
        subject_days, found = tabulate(frame, recordings.person, find_schemas(frame, vocabulary, min_group))
        subject, date, person = subject_days.subject, subject_days.date, subject_days.person
        # With ten days from one subject to the next, nothing is interpolated between them.
        starts = (subject * (np.ptp(date) + 10) + date) * DAY_SECONDS
        found.sort(key=lambda rows: len(np.unique(rows.day)))
        days = pd.Series(starts, frame["subject"].unique()[subject])
        tables = [GridTable.fit(rows, days, training, self.options.marginals != "none") for rows in found]
        planes, known = zip(*(table.lay(rows, starts) for table, rows in zip(tables, found, strict=True)), strict=True)
        traits = np.hstack([_traits(*each, person) for each in zip(planes, known, strict=True)])
        conditions = _conditions(subject, date, traits[person])

        calendar, _ = Calendar.fit(subject_days, recordings.people, min_group, rng, personal=False)
        model = GriddedDays(calendar, tables, self.options.units, [])
        model.weights = fit(
            (_by_hour(planes), _by_hour(known), conditions), model.biosignals, self.options, training.progress, rng
        )
        again = np.tile(np.arange(len(conditions)), -(-MATCHED_DAYS // len(conditions)))
        for table, real, drawn in zip(tables, planes, model.planes(conditions[again], rng), strict=True):
            table.match(real, drawn, starts[again])
        return model, traits


def _by_hour(tables: tuple[Array, ...]) -> Array:
    """All planes as (day, hour, cell)."""
    return np.concatenate([plane.reshape(len(plane), HOURS, -1) for planes in tables for plane in planes], axis=2)


def _traits(planes: Array, known: Array, person: Array) -> Array:
    """Each person's mean on each of a table's planes. Told more, the networks learn each real person's timetable."""
    owner = np.broadcast_to(person[:, None], planes.shape[1:])
    means = [
        group_means(owner[where], plane[where], person.max() + 1, plane[where].mean(), plane.shape[1])
        for plane, where in zip(planes, known, strict=True)
    ]
    traits = np.column_stack(means)
    return (traits - traits.mean(axis=0)) / np.maximum(traits.std(axis=0), LEAST_TRAIT_SPREAD)


def _conditions(subject: Array, date: Array, traits: Array) -> Array:
    """Whether the days before and after have data, whether it is the weekend, and the person's traits."""
    return np.column_stack([day_features(subject, date)[:, [2, 3, 1]], traits])
