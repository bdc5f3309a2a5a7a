"""Fidelity of each series' values, whatever their order."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from sosynth.evaluation import statistics
from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, jensen_shannon

_KS = Criterion("ks", "Distribution of values (Kolmogorov-Smirnov distance)", 0.1, 0.2)
_PRESENCE = Criterion("missingness", "Share of records without the series (difference)", 0.15)
_TITLES = {
    "wasserstein": "Wasserstein distance, in the series' unit",
    "jensen-shannon": "Jensen-Shannon distance",
    "log-mean": "Difference of the log absolute means",
    "log-deviation": "Difference of the log standard deviations",
    "cumulative-sum": "Largest gap between the cumulative sums, as a share of the real total",
    "rmse": "Root mean square error of the percentiles",
    "mae": "Mean absolute error of the percentiles",
}
_PERCENTILES = np.arange(1, 100) / 100


def distribution_metrics(panels: Panels, bootstrap: ClusterBootstrap, series: Series) -> Iterator[Metric]:
    def values(panel: Panel) -> Array:
        return np.sort(panel.series_rows(series)["value"].to_numpy())

    real, synthetic = values(panels.real), values(panels.synthetic)
    found, usual = distances(real, synthetic), distances(*map(values, panels.reference))
    edges = np.unique(np.quantile(real, _PERCENTILES))

    def histograms(panel: Panel) -> Array:
        rows = panel.series_rows(series)
        return crosstab(rows["cluster"].to_numpy(), panel.n_clusters, edges.searchsorted(rows["value"]), len(edges) + 1)

    about = {
        "critical": statistics.ks_critical(len(real), len(synthetic)),
        "real": len(real),
        "synthetic": len(synthetic),
    }
    yield bootstrap.test(_KS, histograms, binned_ks, series, (found["ks"], usual.get("ks", np.nan)), lambda *_: about)
    for name, title in _TITLES.items():
        yield Metric(name, "fidelity", title, found[name], usual.get(name), series.name)


def distances(real: Array, other: Array) -> dict[str, float]:
    """Between two sorted samples."""
    if not (len(real) and len(other)):
        return {}
    percentiles = np.quantile(real, _PERCENTILES)
    errors = np.quantile(other, _PERCENTILES) - percentiles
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
    def totals(panel: Panel) -> Array:
        present = np.zeros(panel.n_records, int)
        present[panel.series_rows(series)["record"].to_numpy()] = 1
        return crosstab(panel.record_cluster, panel.n_clusters, present, 2)

    def describe(real: Array, synthetic: Array) -> dict[str, float]:
        return {"real": real[0] / real.sum(), "synthetic": synthetic[0] / synthetic.sum()}

    return bootstrap.test(_PRESENCE, totals, binned_ks, series, describe=describe)
