"""Fidelity of event streams: which sensors fire, in what order, when, and during which activities."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.dynamics import duration_metric
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, crosstab, dtw, jensen_shannon, lagged, subsample_indices

_STATES = Criterion("states", "Share of each sensor and state (Jensen-Shannon distance)", 0.15, 0.3)
_PAIRS = Criterion("event-pairs", "Which event follows which (Jensen-Shannon distance)", 0.2, 0.35)
_CLOCK = Criterion("event-clock", "Events by sensor and time of day (Jensen-Shannon distance)", 0.2, 0.3)
_ROUTINE = Criterion("routine", "Activities by time of day (Jensen-Shannon distance)", 0.25, 0.4)
_GAPS = Criterion("event-gaps", "Time between events (Kolmogorov-Smirnov distance)", 0.1, 0.25)
_SPANS = Criterion("activity-durations", "Length of activities (Kolmogorov-Smirnov distance)", 0.15, 0.3)
_MAX_CATEGORIES = 2000
_STEPS, _DAYS = 48, 14

Categories = Callable[[Panel], tuple[Array, Array]]
"""Gives a number for each thing counted, and its cluster."""


def state_shares(bootstrap: ClusterBootstrap, series: Series) -> Metric:
    return _share_metric(
        bootstrap, _STATES, lambda panel: tuple(panel.series_rows(series)[["event", "cluster"]].to_numpy().T), series
    )


def home_metrics(features: RecordFeatures, bootstrap: ClusterBootstrap) -> Iterator[Metric]:
    def pairs(panel: Panel) -> tuple[Array, Array]:
        return (panel["event"][:-1] << 32) + panel["event"][1:], panel.cluster[1:]

    def gaps(panel: Panel) -> tuple[Array, Array]:
        return panel["utc"] - lagged(panel["utc"], panel["subject"], 1), panel.cluster

    def spans(panel: Panel) -> tuple[Array, Array]:
        starts = panel["label"] != lagged(panel["label"], panel["subject"], 1)
        utc = panel["utc"][starts]
        return utc - lagged(utc, panel["subject"][starts], 1), panel.cluster[starts]

    yield _share_metric(bootstrap, _PAIRS, pairs)
    yield _share_metric(bootstrap, _CLOCK, lambda panel: (panel["sensor"] * 8 + panel["hour"] // 3, panel.cluster))
    yield duration_metric(bootstrap, _GAPS, gaps)
    if features.panels.real["label"].any():
        yield _share_metric(bootstrap, _ROUTINE, _routine)
        yield duration_metric(bootstrap, _SPANS, spans)
    yield from _stream_distances(features)


def _share_metric(
    bootstrap: ClusterBootstrap, criterion: Criterion, categories: Categories, series: Series | None = None
) -> Metric:
    common = pd.Series(categories(bootstrap.panels.real)[0]).value_counts().index[:_MAX_CATEGORIES]

    def histograms(panel: Panel) -> Array:
        numbers, cluster = categories(panel)
        return crosstab(cluster, panel.n_clusters, common.get_indexer(numbers) + 1, len(common) + 1)

    return bootstrap.test(criterion, histograms, jensen_shannon, series)


def _routine(panel: Panel) -> tuple[Array, Array]:
    """The activity under way every ten minutes of each day, with its hour. Counting events would miss quiet ones."""
    marks = (np.arange(panel.n_records)[:, None] * 86_400 + np.arange(0, 86_400, 600)).ravel()
    moments = np.maximum.accumulate(panel.record * 86_400 + panel["clock"] % 86_400)
    latest = np.maximum(moments.searchsorted(marks, "right") - 1, 0)
    return panel["label"][latest] * 24 + marks % 86_400 // 3_600, panel.record_cluster[marks // 86_400]


def _stream_distances(features: RecordFeatures) -> Iterator[Metric]:
    """A day is 48 half hours, each the square roots of every sensor's count. Figures are means over pairs of days."""

    def between(*pair: Panel) -> tuple[float, float]:
        one, other = (
            np.sqrt(features.counts(panel, "sensor", _STEPS)[subsample_indices(panel.n_records, _DAYS)])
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
