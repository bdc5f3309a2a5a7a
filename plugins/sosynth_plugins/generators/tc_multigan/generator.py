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
    Progress,
    State,
    TooLittleDataError,
    Training,
    Vocabulary,
    pack,
    period_length,
)
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.calendar import Calendar, day_features
from sosynth_plugins.generators.common.groups import Group, GroupedGenerator
from sosynth_plugins.generators.common.layout import tables
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, MICRO, microseconds

from .grid import HOURS, GridTable
from .options import TcMultiganOptions

LEAST_DAYS = 10
MATCHED_DAYS = 1000
"""Ranks are taken among at least so many drawn days."""
LEAST_TRAIT_SPREAD = 0.1


class GriddedDays(ModelPart, tag="gridded-days"):
    calendar: Calendar
    lanes: list[GridTable]
    """The one with the most days comes last, and gives a row to a day that would have none."""
    units: int
    weights: list[Array]
    by_rank: bool = False

    @property
    def biosignals(self) -> Array:
        """Which of an hour's cells are of biosignals."""
        return np.concatenate([np.repeat(lane.biosignals, lane.slots) for lane in self.lanes])

    def planes(self, days: Array, rng: np.random.Generator) -> list[Array]:
        """Each lane's, for days that `_facts` describes."""
        from . import training

        cells = training.draw(self.weights, self.biosignals, self.units, days, rng)
        parts = np.split(cells, np.cumsum([len(lane.biosignals) * lane.slots for lane in self.lanes])[:-1], axis=2)
        return [
            np.array(np.split(each, len(lane.biosignals), axis=2)).reshape(-1, len(days), HOURS * lane.slots)
            for lane, each in zip(self.lanes, parts, strict=True)
        ]

    def sample(self, traits: Array, lengths: Array, own: Array | None, rng: np.random.Generator) -> pd.DataFrame:
        subject = np.repeat(np.arange(len(lengths)), lengths)
        date = self.calendar.sample(subject, rng)
        days, chance = pd.Series(date * DAY_SECONDS, subject), rng.random(len(lengths))[subject]
        pieces, empty = [], np.ones(len(date), bool)
        for lane, planes in zip(self.lanes, self.planes(_facts(subject, date, traits[subject]), rng), strict=True):
            rows = lane.read(planes, days, chance, empty & (lane is self.lanes[-1]), self.by_rank, rng)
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
        return {"groups": pack([Group.fit(partial(self._learn, training.progress), frame, True, training, rng)])}

    def groups(self, state: State) -> list[Group]:
        """Mapping by rank plays no part in training, so one state serves with and without it."""
        (group,) = super().groups(state)
        assert isinstance(group.model, GriddedDays)
        group.model.by_rank = self.options.marginals == "ranks"
        return [group]

    def _learn(
        self, progress: Progress, frame: pd.DataFrame, person: Array, vocabulary: Vocabulary, rng: np.random.Generator
    ) -> tuple[GriddedDays, Array]:
        """The model and each person's traits. `person` numbers each observation's person."""
        from . import training

        date, clock = np.divmod(microseconds(frame["time"]), DAY_SECONDS * MICRO)
        subject = pd.factorize(frame["subject"])[0]
        # With ten days from one subject to the next, nothing is interpolated between them.
        apart, first, day = np.unique(subject * (np.ptp(date) + 10) + date, return_index=True, return_inverse=True)
        subject, date, person, starts = subject[first], date[first], person[first], apart * DAY_SECONDS
        found = tables(frame.assign(moment=day * DAY_SECONDS * MICRO + clock), vocabulary)
        found.sort(key=lambda rows: len(np.unique(rows.day)))
        days = pd.Series(starts, frame["subject"].iloc[first])
        lanes = [GridTable.fit(rows, days, vocabulary, self.options.marginals != "none") for rows in found]
        planes, known = zip(*(lane.lay(rows, starts) for lane, rows in zip(lanes, found, strict=True)), strict=True)
        traits = np.hstack([_traits(*each, person) for each in zip(planes, known, strict=True)])
        facts = _facts(subject, date, traits[person])

        model = GriddedDays(Calendar.fit(subject, date, rng), lanes, self.options.units, [])
        model.weights = training.fit(
            (_by_hour(planes), _by_hour(known), facts), model.biosignals, self.options, progress, rng
        )
        again = np.tile(np.arange(len(facts)), -(-MATCHED_DAYS // len(facts)))
        for lane, real, drawn in zip(lanes, planes, model.planes(facts[again], rng), strict=True):
            lane.match(real, drawn, starts[again])
        return model, traits


def _by_hour(lanes: tuple[Array, ...]) -> Array:
    """All planes as (day, hour, cell)."""
    return np.concatenate([plane.reshape(len(plane), HOURS, -1) for planes in lanes for plane in planes], axis=2)


def _traits(planes: Array, known: Array, person: Array) -> Array:
    """Each person's mean on each of a lane's planes. Told more, the networks learn each real person's timetable."""
    who = np.broadcast_to(person[:, None], planes.shape[1:])
    means = [
        group_means(who[where], plane[where], person.max() + 1, plane[where].mean(), plane.shape[1])
        for plane, where in zip(planes, known, strict=True)
    ]
    traits = np.column_stack(means)
    return (traits - traits.mean(axis=0)) / np.maximum(traits.std(axis=0), LEAST_TRAIT_SPREAD)


def _facts(subject: Array, date: Array, traits: Array) -> Array:
    """Whether the days before and after have data, whether it is the weekend, and the person's traits."""
    return np.column_stack([day_features(subject, date)[:, [2, 3, 1]], traits])
