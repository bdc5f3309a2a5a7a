"""The nested sequences: the sensor events that fill each occurrence of an activity, and their times."""

from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, Progress, SosynthError

from .hmm import BREAK, Hmm, HmmSampler, weighted_choice
from .options import SynsysOptions
from .switches import SensorTracker, SensorTransitions
from .waits import DurationModel

MOST_EVENTS, MOST_ACTIVITIES = 2000, 500
BALANCING_ROUNDS = 3
NEIGHBOURS = 2
"""An occurrence takes its number of events from a real one that is within so many places of it in order of length."""


class EventChains(ModelPart, tag="event-chains"):
    """An event is a sensor with a state, or with none where it reports numbers."""

    sensor: Array
    state: Array
    switches: SensorTransitions
    hmms: list[Hmm]
    """Of each activity."""
    balance: Array
    """(activity, event): a weight. Ruling events out would otherwise favour rare sensors, and those with numbers."""
    gaps: DurationModel
    """Before each event. An activity has two groups: while all is at rest, and while a sensor is about to return."""
    sizes: list[Array]
    """For each activity, rows of a real occurrence's seconds, events, and seconds after its last event, sorted."""

    @classmethod
    def fit(
        cls,
        events: pd.DataFrame,
        occurrences: pd.DataFrame,
        options: SynsysOptions,
        progress: Progress,
        rng: np.random.Generator,
    ) -> Self:
        kinds, event = np.unique(events[["sensor", "state"]].to_numpy(), axis=0, return_inverse=True)
        activities = events.groupby("activity").indices
        if len(kinds) > MOST_EVENTS or len(activities) > MOST_ACTIVITIES:
            raise SosynthError(
                f"synsys takes up to {MOST_EVENTS:,} pairs of sensor and state and {MOST_ACTIVITIES} activities, and "
                f"the data has {len(kinds):,} and {len(activities):,}; use the default generator"
            )
        hmms, hidden, opens = [], np.zeros(len(events), int), events["opens"].to_numpy()
        for rows in progress.track(activities.values(), "Training", len(activities)):
            hmm, hidden[rows] = Hmm.fit(event[rows], opens[rows], options.states, options.iterations, rng)
            hmms.append(hmm)
        switches, busy = SensorTransitions.fit(event, kinds[:, 0], events)
        began = occurrences["start"].to_numpy()[events["occurrence"]]
        inner = ~opens if not opens.all() else opens
        gaps = DurationModel.fit(
            events["gap"].where(~opens, 0).to_numpy()[inner],
            (2 * events["activity"].to_numpy() + busy)[inner],
            2 * len(hmms),
            began[inner],
            _features(event, hidden)[inner],
            max(len(kinds), options.states),
        )
        offsets = (events["start"] - began).groupby(events["occurrence"])
        table = occurrences.assign(count=offsets.size(), tail=occurrences["seconds"] - offsets.max())
        sizes = [
            each[["seconds", "count", "tail"]].to_numpy()
            for _, each in table.sort_values("seconds").groupby("activity")
        ]
        self = cls(kinds[:, 0], kinds[:, 1], switches, hmms, np.ones((len(hmms), len(kinds))), gaps, sizes)
        self._balance(table, events["occurrence"].to_numpy(), event, rng)
        return self

    def _balance(self, occurrences: pd.DataFrame, occurrence: Array, event: Array, rng: np.random.Generator) -> None:
        """Fill the real occurrences afresh, and weigh each event by how far its count falls short of the real one."""
        activity, count, tail = (occurrences[name].to_numpy() for name in ("activity", "count", "tail"))

        def counts(occurrence: Array, event: Array) -> Array:
            table = np.full(self.balance.shape, 3.0)  # So that chance moves a rare event's weight little.
            np.add.at(table, (activity[occurrence], event), 1)
            return table

        for _ in range(BALANCING_ROUNDS):
            self.balance *= counts(occurrence, event) / counts(*self._events(activity, count, tail, rng)[:2])

    def sample(self, occurrences: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        activity, start, seconds = (occurrences[name].to_numpy() for name in ("activity", "start", "seconds"))
        count, tail = self._sizes(activity, seconds, rng)
        occurrence, event, hidden, busy = self._events(activity, count, tail, rng)
        group, features, gap = 2 * activity[occurrence] + busy, _features(event, hidden), np.zeros(len(event))
        for index, rows in pd.Series(group).groupby(group).indices.items():
            gap[rows] = self.gaps.draw(index, start[occurrence[rows]], features[rows], rng)
        gap[np.diff(occurrence, prepend=-1) > 0] = 0
        gap = _fitted(gap, occurrence, busy > 0, seconds, tail)
        time = start[occurrence] + pd.Series(gap).groupby(occurrence).cumsum()
        return pd.DataFrame(
            {"time": time, "sensor": self.sensor[event], "state": self.state[event], "activity": activity[occurrence]}
        )

    def _sizes(self, activity: Array, seconds: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each occurrence's number of events, and its seconds after the last."""
        like = np.empty((len(activity), 3))
        for index, real in enumerate(self.sizes):
            members = activity == index
            place = real[:, 0].searchsorted(seconds[members]) + rng.integers(-NEIGHBOURS, NEIGHBOURS, members.sum())
            like[members] = real[place.clip(0, len(real) - 1)]
        ratio, quiet = seconds / like[:, 0], like[:, 2] / like[:, 0]
        # Twice as long a meal has twice the events. Twice as long away from home has no more.
        count = like[:, 1] * np.minimum(ratio, 2) ** (1 - quiet)
        return np.maximum(count + rng.random(len(count)), 1).astype(int), quiet * seconds

    def _events(self, activity: Array, count: Array, tail: Array, rng: np.random.Generator) -> Array:
        """Four rows: each event's occurrence, the event, its hidden state, and whether a sensor was about to return."""
        samplers, tracker, made = (
            [HmmSampler(each, len(self.sensor)) for each in self.hmms],
            SensorTracker(self.switches),
            [],
        )
        weighted = [
            sampler.probabilities[:, :BREAK] * each for sampler, each in zip(samplers, self.balance, strict=True)
        ]
        for index, (current, size, quiet) in enumerate(zip(activity, count, tail, strict=True)):
            sampler, probabilities, state = samplers[current], weighted[current], BREAK
            for first, second in rng.random((size, 2)).tolist():
                event = weighted_choice(tracker.weigh(probabilities[state]), first)
                state = sampler.step(state, event, second)
                made.append((index, event, state, tracker.see(event)))
            for event in tracker.returns_within(quiet):
                state = sampler.step(state, event, rng.random())
                made.append((index, event, state, tracker.see(event)))
        return np.array(made).T


def _features(event: Array, hidden: Array) -> Array:
    return np.column_stack([event, np.roll(event, 1), hidden, np.roll(hidden, 1)])


def _fitted(gap: Array, occurrence: Array, busy: Array, seconds: Array, tail: Array) -> Array:
    """Gaps that fill their occurrence up to its tail. Those at rest give way first, as a sensor keeps its own pace."""
    fixed, free = (np.bincount(occurrence, gap * each) for each in (busy, ~busy))
    stretch = np.maximum((seconds - tail - fixed) / np.maximum(free, 1e-9), 0.25)
    gap = np.where(busy, gap, gap * stretch[occurrence])
    room = np.maximum(seconds - tail, 0.9 * seconds)
    return gap * np.minimum(room / np.maximum(np.bincount(occurrence, gap), 1e-9), 1)[occurrence]
