"""Histograms by cluster, in which each person counts once, and the tests that compare them."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, jensen_shannon, shares, systematic_sample

_MAX_CATEGORIES = 2000
_MAX_POINTS = 20_000
_BINS_PER_OCTAVE, _OCTAVES = 4, 12
PERCENTILES = np.arange(1, 100) / 100


class Items(NamedTuple):
    """Things to be counted, each with its value and its record."""

    value: Array
    record: Array
    amount: Array | None = None
    """How much each counts within its person, where they do not count alike."""

    def known(self) -> "Items":
        keep = np.isfinite(self.value)
        return Items(self.value[keep], self.record[keep], None if self.amount is None else self.amount[keep])


ItemsOf = Callable[[Panel], Items]


def histogram(panel: Panel, items: Items, size: int) -> Array:
    """(cluster, bin), for items whose values are numbers of bins."""
    weights = panel.weights(items.record, items.amount)
    return crosstab(panel.record_cluster[items.record], panel.n_clusters, items.value.astype(int), size, weights)


def sorted_sample(panel: Panel, items: Items) -> Array:
    """A bounded, sorted sample of the values, to which all people contribute alike."""
    order = np.argsort(items.value, kind="stable")
    return items.value[order][systematic_sample(panel.weights(items.record)[order], _MAX_POINTS)]


def percentile_bins(real: Array, items: ItemsOf) -> Callable[[Panel], Array]:
    """Histograms on bins that are cut at the percentiles of a sorted real sample."""
    edges = np.unique(np.quantile(real, PERCENTILES)) if len(real) else real

    def sums(panel: Panel) -> Array:
        value, record, _ = items(panel)
        return histogram(panel, Items(edges.searchsorted(value), record), len(edges) + 1)

    return sums


def duration_metric(
    bootstrap: ClusterBootstrap, criterion: Criterion, durations: ItemsOf, series: Series | None = None
) -> Metric:
    """Bins are a quarter of an octave wide, with the real median in the middle of one, so clock jitter is no error."""
    real = durations(bootstrap.panels.real).value
    median = np.median(real[real > 0]) if (real > 0).any() else 1.0
    reach = _BINS_PER_OCTAVE * _OCTAVES

    def sums(panel: Panel) -> Array:
        seconds, record, _ = durations(panel).known()
        bins = np.round(_BINS_PER_OCTAVE * np.log2(np.maximum(seconds, 0) / median)).clip(-reach, reach) + reach
        return histogram(panel, Items(bins, record), 2 * reach + 1)

    return bootstrap.test(criterion, sums, binned_ks, series)


def category_metric(
    bootstrap: ClusterBootstrap, criterion: Criterion, categories: ItemsOf, series: Series | None = None
) -> Metric:
    """Of items whose values are numbers of categories."""
    categories = cache(categories)
    common = pd.Series(categories(bootstrap.panels.real).value).value_counts().index[:_MAX_CATEGORIES]

    def sums(panel: Panel) -> Array:
        items = categories(panel)
        return histogram(panel, items._replace(value=common.get_indexer(items.value) + 1), len(common) + 1)

    return bootstrap.test(criterion, sums, jensen_shannon, series)


def share_metric(
    bootstrap: ClusterBootstrap, criterion: Criterion, flags: ItemsOf, about: Series | str | None = None
) -> Metric:
    """Compares the shares of items whose value is true."""
    return bootstrap.test_statistic(
        criterion, lambda panel: histogram(panel, flags(panel), 2), lambda sums: shares(sums)[..., 1], about
    )
