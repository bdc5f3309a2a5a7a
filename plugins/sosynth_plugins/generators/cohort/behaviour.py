"""What happens in a home: a routine of activities, each filled with sensor events like real ones."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .events import Events, Examples, HomeState
from .routine import Routine


class ExampleBehaviour(ModelPart, tag="example-behaviour"):
    routine: Routine
    events: Events

    @classmethod
    def fit(cls, events: pd.DataFrame, occurrences: pd.DataFrame, labels: list[str], rng: np.random.Generator) -> Self:
        return cls(Routine.fit(occurrences, rng), Events.fit(events, rng))

    def sample(self, lengths: Array, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
        examples = [Examples(self.events, rng, opening=each) for each in (True, False)]
        for days in lengths:
            yield pd.DataFrame(self._events(days, *examples, rng=rng), columns=["time", "sensor", "state", "activity"])

    def _events(
        self, days: int, *examples: Examples, rng: np.random.Generator
    ) -> Iterator[tuple[float, int, int, int]]:
        (opening, following), home, today = examples, HomeState(self.events.resting), -1.0
        for (activity, now, end), (coming, _, _) in pairwise(self.routine.sample(rng)):
            home.used.clear()
            event = opening.draw(activity, home)
            while event and now < end:
                if now // DAY_SECONDS != today:
                    today, days = now // DAY_SECONDS, days - 1
                    if days < 0:
                        return
                yield now, event.sensor, event.state, activity
                home.see(event.sensor, event.state)
                event = following.draw(activity, home, end - now, coming)
                now += event.gap if event else 0
