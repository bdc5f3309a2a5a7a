"""Fidelity of event streams: which sensors fire, in what order, when, and during which activities."""

from collections.abc import Iterator

import numpy as np

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.estimators import activity_bouts, activity_hours, event_gaps
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.histograms import Items, category_metric, duration_metric
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import dtw
from sosynth.observations.subsample import subsample_indices

_STATES = Criterion("states", "Share of each sensor and state (Jensen-Shannon distance)", 0.15, 0.3)
_PAIRS = Criterion("event-pairs", "Which event follows which (Jensen-Shannon distance)", 0.2, 0.35)
_CLOCK = Criterion("event-clock", "Events by sensor and time of day (Jensen-Shannon distance)", 0.2, 0.3)
_ROUTINE = Criterion("routine", "Activities by time of day (Jensen-Shannon distance)", 0.25, 0.4)
_GAPS = Criterion("event-gaps", "Time between events (Kolmogorov-Smirnov distance)", 0.1, 0.25)
_SPANS = Criterion("activity-durations", "Length of activities (Kolmogorov-Smirnov distance)", 0.15, 0.3)
_HALF_HOURS, _MAX_DAYS = 48, 14
_SLOT_HOURS = 3


def state_shares(bootstrap: ClusterBootstrap, series: Series) -> Metric:
    def events(panel: Panel) -> Items:
        rows = panel.series_rows(series)
        return Items(rows["event"].to_numpy(), rows["record"].to_numpy())

    return category_metric(bootstrap, _STATES, events, series)


def home_metrics(features: RecordFeatures, bootstrap: ClusterBootstrap) -> Iterator[Metric]:
    yield category_metric(bootstrap, _PAIRS, _pairs)
    yield category_metric(bootstrap, _CLOCK, _sensor_slots)
    yield duration_metric(bootstrap, _GAPS, lambda panel: Items(event_gaps(panel), panel.record))
    if features.panels.real["label"].any():
        yield category_metric(bootstrap, _ROUTINE, _routine)
        yield duration_metric(bootstrap, _SPANS, _bout_lengths)
    yield from _stream_distances(features)


def _pairs(panel: Panel) -> Items:
    return Items((panel["event"][:-1] << 32) + panel["event"][1:], panel.record[1:])


def _sensor_slots(panel: Panel) -> Items:
    return Items(panel["sensor"] * 24 + panel["hour"] // _SLOT_HOURS, panel.record)


def _routine(panel: Panel) -> Items:
    """The time in each activity by hour. Counting events would miss quiet activities."""
    pieces = activity_hours(panel)
    cell = pieces["label"] * 24 + pieces["hour"]
    return Items(cell.to_numpy(), pieces["record"].to_numpy(), pieces["seconds"].to_numpy())


def _bout_lengths(panel: Panel) -> Items:
    bouts = activity_bouts(panel)
    return Items(bouts["seconds"].to_numpy(), bouts["record"].to_numpy())


def _stream_distances(features: RecordFeatures) -> Iterator[Metric]:
    """A day is 48 half hours, each the square roots of every sensor's count. Figures are means over pairs of days."""

    def between(*pair: Panel) -> tuple[float, float]:
        one, other = (
            np.sqrt(features.counts(panel, "sensor", _HALF_HOURS)[subsample_indices(panel.n_records, _MAX_DAYS)])
            for panel in pair
        )
        one, other = one.repeat(len(other), axis=0), np.tile(other, (len(one), 1, 1))
        return np.sqrt(((one - other) ** 2).sum(axis=(1, 2))).mean(), dtw(one, other).mean()

    panels = features.panels
    titles = {"euclidean": "Euclidean distance", "dtw": "Dynamic time warping distance"}
    for name, value, yardstick in zip(
        titles, between(panels.real, panels.synthetic), between(*panels.reference), strict=True
    ):
        yield Metric(name, "fidelity", f"{titles[name]} between days of events", value, yardstick, better="closer")
