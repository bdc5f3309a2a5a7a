"""Fidelity of each series in time: its profile and its memory."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.estimators import autocorrelation, profile, profile_sums, variogram_sums
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array

_MEAN = Criterion("hourly-mean", "Mean by hour of the day (error in standard deviations)", 0.15, 0.25)
_SPREAD = Criterion("hourly-spread", "Spread by hour of the day (error in standard deviations)", 0.25)
_AUTOCORRELATION = Criterion("autocorrelation", "Correlation of each value with the next (difference)", 0.15, 0.4)
_MEMORY = Criterion("memory", "How much nearer the next value is than the fifth next (difference)", 0.2, 0.4)
_LAGS = (1, 5)


def dynamics_metrics(bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    if bootstrap.panels.real.is_intraday(series) and bootstrap.panels.kind != "gait":
        yield from _hourly(bootstrap, series)
    sums = cache(lambda panel: variogram_sums(panel, series, _LAGS))
    yield bootstrap.test_statistic(_AUTOCORRELATION, sums, lambda each: autocorrelation(each)[..., 0], series)
    yield bootstrap.test_statistic(_MEMORY, sums, _memory, series)


def _memory(sums: Array) -> Array:
    near, far = np.moveaxis(1 - autocorrelation(sums), -1, 0)
    return 1 - near / far


def _hourly(bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    real = bootstrap.panels.real.series_rows(series)
    mean = np.average(real["value"], weights=real["weight"])
    deviation = np.sqrt(np.average((real["value"] - mean) ** 2, weights=real["weight"]))

    @cache
    def sums(panel: Panel) -> Array:
        record, hour, value = (panel.series_rows(series)[name].to_numpy() for name in ("record", "hour", "value"))
        return profile_sums(panel, record, hour, 24, (value - mean) / deviation.round(9))

    error = partial(profile_error, min_group=bootstrap.panels.real.min_group)
    yield bootstrap.test(_MEAN, sums, error, series)
    yield bootstrap.test(_SPREAD, sums, partial(error, of_spread=True), series)


def profile_error(first: Array, second: Array, min_group: int, of_spread: bool = False) -> Array:
    """The root mean square error over the cells that both profiles have, weighted by their people in the first."""
    squares = (profile(first, min_group)[of_spread] - profile(second, min_group)[of_spread]) ** 2
    weights = first[..., 0, :] * np.isfinite(squares)
    return np.sqrt(np.nansum(squares * weights, axis=-1) / weights.sum(axis=-1))
