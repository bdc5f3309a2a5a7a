"""Fidelity of each series' values, whatever their order."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from scipy import stats

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.fidelity.histograms import PERCENTILES, Items, percentile_bins, share_metric, sorted_sample
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, binned_ks, jensen_shannon, ks_critical

_KS = Criterion("ks", "Distribution of values (Kolmogorov-Smirnov distance)", 0.1, 0.2)
_PRESENCE = Criterion("missingness", "Share of records without the series (difference)", 0.15)
_CODES = Criterion("codes", "Share of values that lie between the real codes (difference)", 0.005, 0.02)
_MAX_CODES, _CODED_SHARE = 20, 0.98
"""A series is coded where so few values, each of which several clusters have, make up this share of it."""
_TITLES = {
    "wasserstein": "Wasserstein distance, in the series' unit",
    "jensen-shannon": "Jensen-Shannon distance",
    "log-mean": "Difference of the log absolute means",
    "log-deviation": "Difference of the log standard deviations",
    "cumulative-sum": "Largest gap between the cumulative sums, as a share of the real total",
    "rmse": "Root mean square error of the percentiles",
    "mae": "Mean absolute error of the percentiles",
}


def distribution_metrics(bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    panels = bootstrap.panels

    def values(panel: Panel) -> Items:
        rows = panel.series_rows(series)
        return Items(rows["value"].to_numpy(), rows["record"].to_numpy())

    sample = cache(lambda panel: sorted_sample(panel, values(panel)))
    real = sample(panels.real)
    found, usual = distances(real, sample(panels.synthetic)), distances(*map(sample, panels.reference))
    sizes = [len(panel.series_rows(series)) for panel in (panels.real, panels.synthetic)]
    exact = found["ks"], usual.get("ks", np.nan)
    yield bootstrap.test(
        _KS, percentile_bins(real, values), binned_ks, series, exact, lambda *_: {"critical": ks_critical(*sizes)}
    )
    for name, title in _TITLES.items():
        yield Metric(name, "fidelity", title, found[name], usual.get(name), series.name)
    if (codes := _codes(panels.real.series_rows(series))) is not None:

        def between_codes(panel: Panel) -> Items:
            value, record, _ = values(panel)
            return Items(~np.isin(value, codes) & (value > codes[0]) & (value < codes[-1]), record)

        yield share_metric(bootstrap, _CODES, between_codes, series)


def _codes(rows: pd.DataFrame) -> Array | None:
    """The sorted values of a series that takes only a few, such as the answers to a question."""
    common = rows["value"].value_counts().index[:_MAX_CODES]
    holders = rows[rows["value"].isin(common)].groupby("value")["cluster"].nunique()
    codes = holders.index[holders > 1].to_numpy()
    return codes if len(codes) > 1 and rows["value"].isin(codes).mean() >= _CODED_SHARE else None


def distances(real: Array, other: Array) -> dict[str, float]:
    """Between two sorted samples."""
    if not (len(real) and len(other)):
        return {}
    percentiles = np.quantile(real, PERCENTILES)
    errors = np.quantile(other, PERCENTILES) - percentiles
    edges = np.unique(percentiles[4::5])
    counts = [np.diff(each.searchsorted(edges, "right"), prepend=0, append=len(each)) for each in (real, other)]
    return {
        "ks": stats.ks_2samp(real, other, method="asymp").statistic,
        "wasserstein": stats.wasserstein_distance(real, other),
        "jensen-shannon": float(jensen_shannon(*counts)),
        "log-mean": np.abs(np.log10(np.abs(other.mean() / real.mean()))),
        "log-deviation": np.abs(np.log10(other.std() / real.std())),
        "cumulative-sum": np.abs(errors.cumsum()).max() / np.abs(percentiles).sum(),
        "rmse": np.sqrt((errors**2).mean()),
        "mae": np.abs(errors).mean(),
    }


def missingness(bootstrap: ClusterBootstrap, series: Series) -> Metric:
    def lacking(panel: Panel) -> Items:
        records = np.arange(panel.n_records)
        return Items(~np.isin(records, panel.series_rows(series)["record"]), records)

    return share_metric(bootstrap, _PRESENCE, lacking, series)
