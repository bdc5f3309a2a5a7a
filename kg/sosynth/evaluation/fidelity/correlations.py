"""Fidelity of how the series go together."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion, Sums
from sosynth.evaluation.estimators import column_ranks, correlations, product_sums
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, ols
from sosynth.observations.subsample import subsample_indices

_RECORDS = Criterion("correlation", "Correlations between series (root mean square error)", 0.12, 0.2)
_HOURS = Criterion(
    "hourly-correlation", "Correlations between series within an hour (root mean square error)", 0.12, 0.2
)
_STRENGTH = Criterion("dependence", "Strength of the correlations between series (difference)", 0.1, 0.15)
_WITHIN = Criterion("dependence-within", "Strength of the correlations within a subject (difference)", 0.1, 0.15)
_MAX_COLUMNS = 24


def correlation_metrics(features: RecordFeatures, bootstrap: ClusterBootstrap) -> Iterator[Metric]:
    panels = features.panels
    columns = subsample_indices(features.means(panels.real).shape[1], _MAX_COLUMNS)
    if len(columns) < 2:
        yield Metric(_RECORDS.name, "fidelity", _RECORDS.title, unknown="there are fewer than two numeric series")
        return

    intraday = [each for each in features.hourly if panels.real.is_intraday(each)]

    def sums(panel: Panel, table: Array, record: Array, within: bool = False) -> Array:
        weight = panel.weights(record)
        ranks = pd.DataFrame(column_ranks(table, weight))
        if within:
            ranks -= ranks.groupby(panel.record_subject[record]).transform("mean")
        return product_sums(ranks.to_numpy(), panel.record_cluster[record], panel.n_clusters, weight)

    @cache
    def between(panel: Panel) -> Array:
        return sums(panel, features.means(panel)[:, columns], np.arange(panel.n_records))

    def within(panel: Panel) -> Array:
        return sums(panel, features.means(panel)[:, columns], np.arange(panel.n_records), within=True)

    @cache
    def hours(panel: Panel) -> Array:
        table = np.column_stack([features.by_hour(panel, each).ravel() for each in intraday])
        observed = np.flatnonzero(np.isfinite(table).any(axis=1))
        return sums(panel, table[observed], observed // 24)

    yield from _correlations(bootstrap, _RECORDS, between)
    # In a small cohort each correlation is so uncertain that only their strength shows that all are gone.
    yield bootstrap.test(_STRENGTH, between, _strength_gap)
    if panels.real.identified and panels.synthetic.identified:
        yield bootstrap.test(_WITHIN, within, _strength_gap)
    if panels.kind == "series" and len(intraday) > 1:
        yield from _correlations(bootstrap, _HOURS, hours)


def _pairs(matrices: Array) -> Array:
    rows, columns = np.triu_indices(matrices.shape[-1], 1)
    return matrices[..., rows, columns]


def _strength_gap(first: Array, second: Array) -> Array:
    """The root mean square correlation, less what so few rows would show by chance."""
    squares = np.array([_pairs(correlations(each) ** 2 - 1 / each[..., 0, :, :]) for each in (first, second)])
    shared = np.where(np.isfinite(squares).all(axis=0), squares, np.nan)
    one, other = np.sqrt(np.maximum(np.nanmean(shared, axis=-1), 0))
    return np.abs(one - other)


def _correlations(bootstrap: ClusterBootstrap, criterion: Criterion, sums: Sums) -> Iterator[Metric]:
    def errors(first: Array, second: Array) -> Array:
        return _pairs(correlations(first) - correlations(second))

    def mean_error(*pair: Panel) -> float:
        return float(np.nanmean(np.abs(errors(*(sums(panel).sum(axis=0) for panel in pair)))))

    yield bootstrap.test(criterion, sums, lambda *pair: np.sqrt(np.nanmean(errors(*pair) ** 2, axis=-1)))
    panels, title = bootstrap.panels, criterion.title.replace("root mean square", "mean absolute")
    figures = mean_error(panels.real, panels.synthetic), mean_error(*panels.reference)
    yield Metric(f"{criterion.name}-distance", "fidelity", title, *figures)


def ols_fit(features: RecordFeatures) -> Metric:
    """Steps, or else the largest series, from the other series that most records hold."""
    panels = features.panels
    metric = Metric("ols", "fidelity", "Fit of a least-squares regression on the other series (R²)", better="closer")
    common = np.flatnonzero(np.isfinite(features.means(panels.real)).mean(axis=0) >= 0.5)
    if len(common) < 2:
        return replace(metric, unknown="fewer than two series are in most records")
    target = next((index for index in common if panels.numeric[index].property == "steps"), common[0])

    def fit(panel: Panel) -> dict[str, float]:
        table = features.means(panel)[:, [target, *common[common != target]]]
        table = table[np.isfinite(table).all(axis=1)]
        return ols(table[:, 1:], table[:, 0]) if len(table) > 2 * len(common) else {}

    fits = {"synthetic": fit(panels.synthetic), "real": fit(panels.real), "unseen": fit(panels.reference[1])}
    value, yardstick = fits["synthetic"].get("r2"), fits["unseen"].get("r2", fits["real"].get("r2"))
    series = panels.numeric[target].name
    return replace(metric, value=value, yardstick=yardstick, series=series, unknown=None, details=fits)
