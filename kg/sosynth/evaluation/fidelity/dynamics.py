"""Fidelity of each series in time: its profile, its memory and when it is sampled."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from scipy.stats import rankdata

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, group_sums, lagged
from sosynth.observations.frame import PHASES

_MEAN = Criterion("hourly-mean", "Mean by hour of the day (error in standard deviations)", 0.15, 0.25)
_SPREAD = Criterion("hourly-spread", "Spread by hour of the day (error in standard deviations)", 0.25)
_CURVE = Criterion("gait-curve", "Mean by sensor and gait phase (error in standard deviations)", 0.15, 0.3)
_AUTOCORRELATION = Criterion("autocorrelation", "Correlation of each value with the next (difference)", 0.15, 0.4)
_MEMORY = Criterion("memory", "How much nearer the next value is than the fifth next (difference)", 0.2, 0.4)
_GAPS = Criterion("sampling-gaps", "Time between observations (Kolmogorov-Smirnov distance)", 0.15, 0.4)
_MIN_COUNT = 20
_MIN_PAIRS = 50


def dynamics_metrics(panels: Panels, bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    if not series.daily and panels.kind != "gait":
        yield from _hourly(panels, bootstrap, series)
    yield from _memory(bootstrap, series)

    def gaps(panel: Panel) -> tuple[Array, Array]:
        utc, stream, cluster = (panel.series_rows(series)[name].to_numpy() for name in ("utc", "stream", "cluster"))
        return utc - lagged(utc, stream, 1), cluster

    yield duration_metric(bootstrap, _GAPS, gaps, series)


def duration_metric(
    bootstrap: ClusterBootstrap,
    criterion: Criterion,
    durations: Callable[[Panel], tuple[Array, Array]],
    series: Series | None = None,
) -> Metric:
    """Bins are a quarter of an octave wide, with the real median in the middle of one, so clock jitter is no error."""
    real = durations(bootstrap.panels.real)[0]
    median = np.median(real[real > 0]) if (real > 0).any() else 1.0

    def histograms(panel: Panel) -> Array:
        seconds, cluster = durations(panel)
        known = np.isfinite(seconds)
        bins = np.round(4 * np.log2(np.maximum(seconds[known], 0) / median)).clip(-50, 50).astype(int) + 50
        return crosstab(cluster[known], panel.n_clusters, bins, 101)

    return bootstrap.test(criterion, histograms, binned_ks, series)


def _hourly(panels: Panels, bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    real = panels.real.series_rows(series)["value"].to_numpy()

    @cache
    def totals(panel: Panel) -> Array:
        cluster, hour, value = (panel.series_rows(series)[name].to_numpy() for name in ("cluster", "hour", "value"))
        scaled = (value - real.mean()) / real.std()
        return np.stack([crosstab(cluster, panel.n_clusters, hour, 24, scaled**power) for power in range(3)], axis=1)

    yield bootstrap.test(_MEAN, totals, _profile_error, series)
    yield bootstrap.test(_SPREAD, totals, partial(_profile_error, spread=True), series)


def gait_curve(features: RecordFeatures, bootstrap: ClusterBootstrap) -> Metric:
    scale = np.nanstd(features.curves(features.panels.real), axis=(0, 2)).repeat(len(PHASES))

    def totals(panel: Panel) -> Array:
        cells = features.means(panel) / scale
        known = np.isfinite(cells)
        return np.stack(
            [
                group_sums(panel.record_cluster, panel.n_clusters, *each.T)
                for each in (known, np.where(known, cells, 0))
            ],
            1,
        )

    return bootstrap.test(_CURVE, totals, _profile_error)


def _profile_error(first: Array, second: Array, spread: bool = False) -> Array:
    """The root mean square error over slots, weighted by their size. The sums are (count, sum, squares) by slot."""

    def profile(totals: Array) -> Array:
        count = np.where(totals[..., 0, :] >= _MIN_COUNT, totals[..., 0, :], np.nan)
        mean = totals[..., 1, :] / count
        return np.sqrt(np.maximum(totals[..., 2, :] / count - mean**2, 0)) if spread else mean

    squares = (profile(first) - profile(second)) ** 2
    weights = first[..., 0, :] * np.isfinite(squares)
    return np.sqrt(np.nansum(squares * weights, axis=-1) / weights.sum(axis=-1))


def _memory(bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    """Both come from squared differences of ranks, which a short recording does not bias as it does a correlation."""

    @cache
    def totals(panel: Panel) -> Array:
        value, stream, cluster = (panel.series_rows(series)[name].to_numpy() for name in ("value", "stream", "cluster"))
        ranks = rankdata(value)
        ranks = ranks / (ranks.std() or np.nan)
        near, far = ((ranks - lagged(ranks, stream, lag)) ** 2 for lag in (1, 5))
        return group_sums(cluster, panel.n_clusters, near >= 0, np.nan_to_num(near), far >= 0, np.nan_to_num(far))

    def squared_step(totals: Array, column: int) -> Array:
        return totals[..., column + 1] / np.where(totals[..., column] >= _MIN_PAIRS, totals[..., column], np.nan)

    figures = {
        _AUTOCORRELATION: lambda totals: 1 - squared_step(totals, 0) / 2,
        _MEMORY: lambda totals: 1 - squared_step(totals, 0) / squared_step(totals, 2),
    }
    for criterion, figure in figures.items():
        yield _statistic_metric(bootstrap, criterion, totals, figure, series)


def _statistic_metric(
    bootstrap: ClusterBootstrap,
    criterion: Criterion,
    totals: Callable[[Panel], Array],
    figure: Callable[[Array], Array],
    series: Series,
) -> Metric:
    return bootstrap.test(
        criterion,
        totals,
        lambda first, second: np.abs(figure(first) - figure(second)),
        series,
        describe=lambda real, synthetic: {"real": figure(real), "synthetic": figure(synthetic)},
    )
