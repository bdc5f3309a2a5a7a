"""Homes from nested hidden Markov models.

Grouping homes, numeric readings and naming are shared with `cohort`. Only the activities and their events differ.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, Progress, State, TooLittleDataError, Training, homes
from sosynth_plugins.generators.common.groups import GroupedGenerator, Kind
from sosynth_plugins.generators.common.home import HomeModel
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.recordings import FitModel
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .activities import split_activities
from .events import EventChains
from .options import SynsysOptions
from .schedule import ActivityChain


class NestedBehaviour(ModelPart, tag="nested-behaviour"):
    schedule: ActivityChain
    events: EventChains
    label: Array
    """Each activity's place among the home's labels. The kinds of other activity share one."""

    @classmethod
    def fit(
        cls,
        options: SynsysOptions,
        progress: Progress,
        events: pd.DataFrame,
        labels: list[str],
        rng: np.random.Generator,
    ) -> Self:
        events, occurrences = split_activities(events, labels, options.clusters, rng)
        chains = EventChains.fit(events, occurrences, options, progress, rng)
        label = occurrences.groupby("activity")["label"].first().to_numpy()
        return cls(ActivityChain.fit(occurrences, label, options, rng), chains, label)

    def sample(self, lengths: Array, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
        for days in lengths:
            events = self.events.sample(self.schedule.sample(days, rng), rng)
            events = events[pd.factorize(events["time"] // DAY_SECONDS)[0] < days]
            yield events.assign(activity=self.label[events["activity"]])


class Synsys(NeuralGenerator, GroupedGenerator):
    """Smart-home events from nested hidden Markov models, timed by ridge regression."""

    needs = ("pomegranate",)
    kinds = ("home",)
    parts = (HomeModel, NestedBehaviour)
    Options = SynsysOptions
    quick_options: ClassVar[Mapping[str, Any]] = {"states": 3, "iterations": 2}

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        table = training.table
        table = table[table["subject"].isin(homes(table))]
        if table.empty:
            raise TooLittleDataError(
                "synsys learns from the sensor events of homes, and the data has 0; use the default generator"
            )
        return super().fit(replace(training, table=table), rng)

    def learner(self, kind: Kind, training: Training) -> FitModel:
        def behaviour(
            events: pd.DataFrame, _: pd.DataFrame, labels: list[str], rng: np.random.Generator
        ) -> NestedBehaviour:
            return NestedBehaviour.fit(self.options, training.progress, events, labels, rng)

        return partial(HomeModel.fit, learn=behaviour)
