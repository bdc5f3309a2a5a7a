"""A home's activities: which follows which, and for how long, by time of day."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, subsample_indices
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

STOP = -1
"""What follows the last activity of a recording that is shorter than a day."""
WIDTH = 1800
"""Real activities count as examples for this many seconds around their time of day."""
NEIGHBOURS = 4
"""The width grows until it takes in this many examples, so that no real day is replayed."""
MOST_EXAMPLES = 50_000


class Routine(ModelPart, tag="routine"):
    """A row for each real occurrence of an activity."""

    activity: Array
    before: Array
    after: Array
    clock: Array
    seconds: Array
    opens: Array
    """Whether a recording starts with it."""

    @classmethod
    def fit(cls, occurrences: pd.DataFrame, rng: np.random.Generator) -> Self:
        """`occurrences` has `recording`, `activity`, and `start` and `end` in seconds."""
        by_recording = occurrences.groupby("recording")
        brief = by_recording["end"].transform("max") - by_recording["start"].transform("min") < DAY_SECONDS
        table = pd.DataFrame(
            {
                "activity": occurrences["activity"],
                "before": by_recording["activity"].shift(fill_value=STOP),
                "after": by_recording["activity"].shift(-1).fillna(brief.map({True: STOP, False: np.nan})),
                "clock": occurrences["start"] % DAY_SECONDS,
                "seconds": occurrences["end"] - occurrences["start"],
                "opens": by_recording.cumcount() == 0,
            }
        )
        table["after"] = table["after"].fillna(by_recording["activity"].transform("first")).astype(int)
        table = table.iloc[subsample_indices(len(table), rng, MOST_EXAMPLES)].sort_values(["activity", "clock"])
        return cls(**{name: column.to_numpy() for name, column in table.items()})

    def sample(self, rng: np.random.Generator) -> Iterator[tuple[int, float, float]]:
        """Activities with their start and end, without end."""
        examples = pd.Series(self.activity).groupby(self.activity).indices
        ends, logs = self.clock + self.seconds, np.log1p(self.seconds)
        openers = np.flatnonzero(self.opens) if self.opens.any() else np.arange(len(self.opens))
        activity, before, now = STOP, STOP, -1.0
        total, count = (np.bincount(self.activity, each, self.after.max() + 1) for each in (self.seconds, None))
        share = total / total.sum()
        # An activity that has had more than its share of time is put off, as nobody cooks dinner all evening.
        leeway = np.maximum(total / np.maximum(count, 1) * np.sqrt(np.maximum(count * DAY_SECONDS / total.sum(), 1)), 1)
        excess = np.zeros(len(total))
        while True:
            if activity not in examples:
                first = rng.choice(openers)
                clock = np.clip(self.clock[first] + rng.normal(0, WIDTH / 2), 0, DAY_SECONDS - WIDTH)
                activity, before, now = self.activity[first], STOP, (now // DAY_SECONDS + 1) * DAY_SECONDS + abs(clock)
            rows = examples[activity]
            unlike = 1.5 * (self.before[rows] != before)
            example = rows[_near(_apart(self.clock[rows], now), unlike, rng)]
            seconds = self.seconds[example]
            # A long activity, such as a night's sleep, ends by the clock rather than after a set time.
            early = _apart(self.clock[example], now)
            seconds += np.clip(early, -seconds / 2, seconds / 2) * min(seconds / (8 * WIDTH), 1)
            seconds += rng.normal(0, min(seconds / 10, WIDTH / 3))
            seconds = max(seconds, 1e-3)
            yield activity, now, now + seconds
            now += seconds
            excess -= share * seconds
            excess[activity] += seconds
            sated = np.append(np.clip(excess / leeway, -2, 2), 0)  # The last is for `STOP`.
            unlike += np.abs(logs[rows] - np.log1p(seconds)) / 2 + sated[self.after[rows]]
            activity, before = self.after[rows[_near(_apart(ends[rows], now), unlike, rng)]], activity


def _apart(clock: Array, now: float) -> Array:
    return (clock - now + DAY_SECONDS / 2) % DAY_SECONDS - DAY_SECONDS / 2


def _near(apart: Array, unlike: Array, rng: np.random.Generator) -> int:
    """One example, more likely the nearer it is in time of day and the less it is `unlike` in other ways."""
    distance = np.abs(apart)
    nth = min(NEIGHBOURS, len(distance)) - 1
    width = max(WIDTH, np.partition(distance, nth)[nth])
    weights = np.exp(-((distance / width) ** 2) - unlike).cumsum()
    return int(np.searchsorted(weights, rng.random() * weights[-1]))
