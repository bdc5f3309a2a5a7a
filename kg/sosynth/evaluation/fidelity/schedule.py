"""Fidelity of when a series is measured: at what intervals, and whether once or again and again."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.fidelity.histograms import Items, duration_metric, share_metric, sorted_sample
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import lagged

_GAPS = Criterion("sampling-gaps", "Time between observations (Kolmogorov-Smirnov distance)", 0.15, 0.4)
_TOO_SOON = Criterion("short-gaps", "Share of observations that come too soon after the last (difference)", 0.03, 0.06)
_ONCE = Criterion("measured-once", "Share of people with exactly one reading (difference)", 0.1, 0.25)
_SHORTEST_QUANTILE, _TOO_SOON_FACTOR = 0.02, 0.5
"""An observation comes too soon within this share of the gap that only so many real gaps fall short of."""
_ONCE_SHARE = 0.8
"""A series is measured once where this share of the people who have it have one reading."""


def schedule_metrics(bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    real, synthetic = bootstrap.panels.real, bootstrap.panels.synthetic

    @cache
    def gaps(panel: Panel) -> Items:
        utc, stream, record = (panel.series_rows(series)[name].to_numpy() for name in ("utc", "stream", "record"))
        return Items(utc - lagged(utc, stream, 1), record).known()

    def has_one_reading(panel: Panel) -> Items:
        subjects, first_record = np.unique(panel.record_subject, return_index=True)
        counts = panel.series_rows(series)["subject"].value_counts().reindex(subjects, fill_value=0)
        return Items(counts.to_numpy() == 1, first_record)

    readings = real.series_rows(series)["subject"].value_counts()
    if real.by_person and synthetic.identified and (readings == 1).mean() >= _ONCE_SHARE:
        yield share_metric(bootstrap, _ONCE, has_one_reading, series.name)
        return
    yield duration_metric(bootstrap, _GAPS, gaps, series)
    if len(gaps(real).value) and not series.daily and bootstrap.panels.kind == "series":
        shortest = _TOO_SOON_FACTOR * np.quantile(sorted_sample(real, gaps(real)), _SHORTEST_QUANTILE)
        yield share_metric(
            bootstrap, _TOO_SOON, lambda panel: Items(gaps(panel).value < shortest, gaps(panel).record), series
        )
