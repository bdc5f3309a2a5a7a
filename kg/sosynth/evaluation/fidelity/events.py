"""Fidelity of event streams: which sensors fire, in what order, when, and during which activities."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import Chance, Check
from sosynth.evaluation.fidelity.dynamics import judge_durations
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric
from sosynth.evaluation.sides import Series, Side
from sosynth.evaluation.statistics import Array, crosstab, dtw, jensen_shannon, lagged, some

_STATES = Check("states", "Share of each sensor and state (Jensen-Shannon distance)", 0.15, 0.3)
_PAIRS = Check("event-pairs", "Which event follows which (Jensen-Shannon distance)", 0.2, 0.35)
_CLOCK = Check("event-clock", "Events by sensor and time of day (Jensen-Shannon distance)", 0.2, 0.3)
_ROUTINE = Check("routine", "Activities by time of day (Jensen-Shannon distance)", 0.25, 0.4)
_GAPS = Check("event-gaps", "Time between events (Kolmogorov-Smirnov distance)", 0.1, 0.25)
_SPANS = Check("activity-durations", "Length of activities (Kolmogorov-Smirnov distance)", 0.15, 0.3)
_MOST_CATEGORIES = 2000
_STEPS, _DAYS = 48, 14

Categories = Callable[[Side], tuple[Array, Array]]
"""Gives a number for each thing counted, and its unit of chance."""


def state_shares(chance: Chance, series: Series) -> Metric:
    return _judge_shares(chance, _STATES, lambda side: tuple(side.of(series)[["event", "unit"]].to_numpy().T), series)


def home_metrics(records: Records, chance: Chance) -> Iterator[Metric]:
    def pairs(side: Side) -> tuple[Array, Array]:
        return (side["event"][:-1] << 32) + side["event"][1:], side.unit[1:]

    def gaps(side: Side) -> tuple[Array, Array]:
        return side["at"] - lagged(side["at"], side["subject"], 1), side.unit

    def spans(side: Side) -> tuple[Array, Array]:
        starts = side["label"] != lagged(side["label"], side["subject"], 1)
        at = side["at"][starts]
        return at - lagged(at, side["subject"][starts], 1), side.unit[starts]

    yield _judge_shares(chance, _PAIRS, pairs)
    yield _judge_shares(chance, _CLOCK, lambda side: (side["sensor"] * 8 + side["hour"] // 3, side.unit))
    yield judge_durations(chance, _GAPS, gaps)
    if records.sides.real["label"].any():
        yield _judge_shares(chance, _ROUTINE, _routine)
        yield judge_durations(chance, _SPANS, spans)
    yield from _stream_distances(records)


def _judge_shares(chance: Chance, check: Check, categories: Categories, series: Series | None = None) -> Metric:
    common = pd.Series(categories(chance.sides.real)[0]).value_counts().index[:_MOST_CATEGORIES]

    def histograms(side: Side) -> Array:
        numbers, unit = categories(side)
        return crosstab(unit, side.units, common.get_indexer(numbers) + 1, len(common) + 1)

    return chance.judge(check, histograms, jensen_shannon, series)


def _routine(side: Side) -> tuple[Array, Array]:
    """The activity under way every ten minutes of each day, with its hour. Counting events would miss quiet ones."""
    marks = (np.arange(len(side.firsts))[:, None] * 86_400 + np.arange(0, 86_400, 600)).ravel()
    moments = np.maximum.accumulate(side.record * 86_400 + side["clock"] % 86_400)
    latest = np.maximum(moments.searchsorted(marks, "right") - 1, 0)
    return side["label"][latest] * 24 + marks % 86_400 // 3_600, side.record_unit[marks // 86_400]


def _stream_distances(records: Records) -> Iterator[Metric]:
    """A day is 48 half hours, each the square roots of every sensor's count. Figures are means over pairs of days."""

    def between(*pair: Side) -> tuple[float, float]:
        one, other = (np.sqrt(records.counts(side, "sensor", _STEPS)[some(len(side.firsts), _DAYS)]) for side in pair)
        one, other = one.repeat(len(other), axis=0), np.tile(other, (len(one), 1, 1))
        return np.sqrt(((one - other) ** 2).sum(axis=(1, 2))).mean(), dtw(one, other).mean()

    sides = records.sides
    titles = {"euclidean": "Euclidean distance", "dtw": "Dynamic time warping distance"}
    for name, value, yardstick in zip(
        titles, between(sides.real, sides.synthetic), between(*sides.reference), strict=True
    ):
        yield Metric(name, "fidelity", f"{titles[name]} between days of events", value, yardstick, better="closer")
