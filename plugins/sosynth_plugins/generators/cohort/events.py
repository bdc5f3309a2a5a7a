"""The sensor events that fill an activity.

The next event, and the wait for it, come from real events that followed the same situation with about as much of the
activity left. A situation is the activity, the sensors that have yet to return to rest, and the last two events. One
that is too rare is simplified.
"""

from bisect import bisect
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, subsample_indices
from sosynth_plugins.generators.common.home import NONE
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

DETAIL = 5
"""The parts of a situation. It is simplified by dropping them from the end."""
EXAMPLES = 5
"""The fewest from which an event is drawn, where the activity has so many."""
MOST_EXAMPLES = 300_000
APPROACH = 30
"""In an activity's last seconds the coming one matters too, as the resident is on the way there."""


class Event(NamedTuple):
    sensor: int
    state: int
    gap: float


class HomeState:
    """Follows the events of a home, real or drawn."""

    def __init__(self, resting: Array) -> None:
        self.resting, self.states = resting.tolist(), resting.tolist()
        self.waiting: dict[int, None] = {}
        self.situation: tuple[int, ...] = (NONE,) * (DETAIL - 1)
        self.used: set[int] = set()
        """The examples drawn in this activity. Going round and round a few would miss the rare long waits."""

    def see(self, sensor: int, state: int) -> tuple[int, ...]:
        """The situation after an event, but for the activity."""
        self.states[sensor] = state
        self.waiting.pop(sensor, None)
        if state != self.resting[sensor]:
            self.waiting[sensor] = None
        newest, oldest = next(reversed(self.waiting), NONE), next(iter(self.waiting), NONE)
        self.situation = newest, state * len(self.states) + sensor, oldest, self.situation[1]
        return self.situation


class Events(ModelPart, tag="events"):
    """But for `resting`, a row for each real event, in random order."""

    resting: Array
    """Each sensor's state for most of the time."""
    changes: Array
    """The sensor, its state before, and its state after."""
    gap: Array
    activity: Array
    opens: Array
    """Whether it started its activity."""
    before: Array
    """The situation after the event before it."""
    coming: Array
    """The activity after that event's."""
    left: Array
    """Seconds of that event's activity that were left."""

    @classmethod
    def fit(cls, events: pd.DataFrame, rng: np.random.Generator) -> Self:
        """`events` has `recording`, `sensor`, `state`, `activity`, `opens`, and in seconds `start`, `gap`, `left`."""
        sensor, state, activity = (events[name].to_numpy() for name in ("sensor", "state", "activity"))
        by_sensor = events.groupby(["recording", "sensor"])
        dwell = (by_sensor["start"].shift(-1) - events["start"]).groupby([sensor, state]).sum().unstack(fill_value=-1)
        resting = dwell.idxmax(axis=1).reindex(range(sensor.max() + 1), fill_value=0).to_numpy()
        was = np.where(by_sensor.cumcount() > 0, by_sensor["state"].shift(fill_value=0), resting[sensor])
        home = HomeState(resting)
        after = np.array([home.see(*each) for each in zip(sensor.tolist(), state.tolist(), strict=True)])
        rows = rng.permutation(subsample_indices(len(events), rng, MOST_EXAMPLES))
        return cls(
            resting=resting,
            changes=np.column_stack([sensor, was, state])[rows],
            gap=events["gap"].clip(upper=DAY_SECONDS).to_numpy()[rows],
            activity=activity[rows],
            opens=events["opens"].to_numpy()[rows],
            before=np.column_stack([activity, after])[rows - 1],
            coming=events["activity"].where(events["opens"]).shift(-1).bfill().fillna(0).to_numpy(int)[rows - 1],
            left=events["left"].to_numpy()[rows - 1] + 1e-6,
        )


class Examples:
    """Real events by their situation and each simpler form of it, in order of the time that was left."""

    def __init__(self, events: Events, rng: np.random.Generator, *, opening: bool) -> None:
        """Either the events that start an activity, or all that can follow an event within one."""
        left = events.left * (not opening)
        rows = np.flatnonzero(events.opens) if opening else np.argsort(left, kind="stable")
        table = pd.DataFrame(events.before[rows], rows)
        if opening:
            table[0] = events.activity[rows]
        ending = table[left[rows] < APPROACH * (not opening)]
        tables = table.assign(coming=NONE), ending.assign(coming=events.coming[ending.index])
        self.known = {
            key: (left[each.index[members]].tolist(), each.index[members].tolist())
            for each in tables
            for size in range(1, DETAIL + 1)
            for key, members in each.groupby(["coming", *range(size)]).indices.items()
            if len(members) >= EXAMPLES or (size <= 2 and key[0] == NONE)
        }
        self.changes, self.gaps, self.lefts = events.changes.tolist(), events.gap.tolist(), events.left.tolist()
        self.ends, self.opening = (events.opens & (not opening)).tolist(), opening
        self.uniform, self.usual_gap = _uniforms(rng), max(float(np.median(events.gap)), 0.1)

    def draw(self, activity: int, home: HomeState, left: float = 0, coming: int = NONE) -> Event | None:
        """The next event, or `None` where the activity has no more. Its sensor was as the real one's was."""
        for situation, tries in self._simplified(activity, home, coming if left < APPROACH else NONE):
            for attempt in range(tries):
                if (row := self._row(situation, left)) is None:
                    break
                if self.ends[row]:
                    return None
                sensor, was, state = self.changes[row]
                last_resort = len(situation) == 2 and attempt >= tries / 2
                if was == home.states[sensor] and (row not in home.used or last_resort):
                    home.used.add(row)
                    # A wait that took up much of what was left stretches with it. A short one keeps its length.
                    stretch = (left / self.lefts[row]) ** min(self.gaps[row] / self.lefts[row], 1)
                    return Event(
                        sensor, state, max(self.gaps[row] * stretch * (0.998 + next(self.uniform) / 250), 1e-5)
                    )
        if not home.waiting:
            return None
        sensor = next(iter(home.waiting))
        return Event(sensor, home.resting[sensor], self.usual_gap * (0.5 + next(self.uniform)))

    def _simplified(self, activity: int, home: HomeState, coming: int) -> Iterator[tuple[tuple[int, ...], int]]:
        """Keys of `known` from the most telling to the least, each with how often to try it."""
        situation = (activity, *home.situation)
        for size in range(DETAIL, 1, -1) if coming != NONE else ():
            yield (coming, *situation[:size]), 2
        # While a sensor is waiting, an example that knows nothing of it could leave it waiting for hours.
        for size in range(DETAIL, int(bool(home.waiting) and not self.opening), -1):
            yield (NONE, *situation[:size]), 2 if size > 2 else 6

    def _row(self, situation: tuple[int, ...], left: float) -> int | None:
        lefts, rows = self.known.get(situation, ((), ()))
        for factor in (1.5, 3):
            low, high = bisect(lefts, left / factor - 0.1), bisect(lefts, left * factor + 0.1)
            if high - low >= EXAMPLES:
                return rows[low + int(next(self.uniform) * (high - low))]
        if len(situation) > 3 or situation[0] != NONE or not rows:
            return None
        low = max(min(bisect(lefts, left) - EXAMPLES // 2, len(rows) - EXAMPLES), 0)
        return rows[low + int(next(self.uniform) * min(EXAMPLES, len(rows)))]


def _uniforms(rng: np.random.Generator) -> Iterator[float]:
    while True:
        yield from rng.random(4096).tolist()
