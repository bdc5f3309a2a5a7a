"""Attributes that say when follow-up ends, such as a survival time or a length of stay: no observation comes later."""

import heapq
from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from sosynth.observations.frame import DAY
from sosynth.observations.resolution import resolution
from sosynth.parts import Array, ModelPart

_UNITS = (1 / 24, 1, 7, 365.25 / 12, 365.25)
"""In days."""
_MARGINS = (-1, 0, 0.5, 1)
"""For a count that starts at day 1, and for a time that is rounded up, to the nearest step, or down."""
_MIN_EVIDENCE = 7
"""So many people would pass their end if the ends were shuffled. That none does is then a chance of 1 in 1,000."""
_EXCEPTION_COST = 20
"""Each real person who does pass it calls for so many more."""
_ROUNDING = 1e-6


class FollowUpEnd(ModelPart, tag="follow-up-end"):
    """Time is counted from a person's first observation."""

    attribute: str
    unit: float
    """In days."""
    by_date: bool
    """Dates are subtracted, whatever the time of day."""
    step: float
    """The attribute's resolution."""
    margin: float
    """The steps by which it may fall short of a recording."""

    def earliest(self, spans: pd.DataFrame) -> Array:
        """The least value that each of these `time_spans` allows."""
        first, last = (spans[name].dt.normalize() if self.by_date else spans[name] for name in ("first", "last"))
        steps = (last - first).dt.total_seconds().to_numpy() / DAY.total_seconds() / self.unit / self.step
        return np.ceil(steps - self.margin - _ROUNDING) * self.step

    def is_passed(self, values: Array, spans: pd.DataFrame) -> Array:
        return values < self.earliest(spans) - self.step / 2

    def reassigned(self, values: Array, spans: pd.DataFrame) -> Array:
        """The values, exchanged between people until nobody passes theirs, which keeps their distribution.

        From the least up, each goes to whoever had the least of those whom it allows. One that allows nobody is raised.
        """
        earliest, result = self.earliest(spans), values.copy()
        known = np.flatnonzero(np.isfinite(values + earliest))
        waiting, allowed = list(known[np.argsort(-earliest[known], kind="stable")]), list[tuple[float, int]]()
        for value in np.sort(values[known]):
            while waiting and (not allowed or earliest[waiting[-1]] <= value + self.step / 2):
                person = waiting.pop()
                heapq.heappush(allowed, (values[person], person))
            _, person = heapq.heappop(allowed)
            result[person] = max(value, earliest[person])
        return result


def time_spans(frame: pd.DataFrame) -> pd.DataFrame:
    """By subject, the `first` and the `last` time."""
    return frame["time"].groupby(frame["subject"]).agg(first="min", last="max")


def find_follow_up_ends(numbers: pd.DataFrame, spans: pd.DataFrame) -> Iterator[FollowUpEnd]:
    """Among numeric attributes by subject. Each is read in the way that bounds the recordings most tightly."""
    for name, column in numbers.items():
        values = column[column.index.isin(spans.dropna().index)].dropna()
        if len(values) <= _MIN_EVIDENCE:
            continue
        step, own = resolution(values.to_numpy()), spans.loc[values.index]
        ends = [
            FollowUpEnd(str(name), unit, by_date, step, margin)
            for unit, by_date, margin in product(_UNITS, (True, False), _MARGINS)
        ]
        evidence = [_evidence(end, values.to_numpy(), own) for end in ends]
        if max(evidence) >= _MIN_EVIDENCE:
            yield ends[np.argmax(evidence)]


def _evidence(end: FollowUpEnd, values: Array, spans: pd.DataFrame) -> float:
    by_chance = np.searchsorted(np.sort(values), end.earliest(spans) - end.step / 2).mean()
    return float(by_chance - _EXCEPTION_COST * end.is_passed(values, spans).sum())
