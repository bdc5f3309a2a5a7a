"""Fidelity of each series' values, whatever their order."""

from collections.abc import Iterator

import numpy as np

from sosynth.evaluation import statistics
from sosynth.evaluation.bootstrap import Chance, Check
from sosynth.evaluation.result import Metric
from sosynth.evaluation.sides import Series, Side, Sides
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, jensen_shannon

_KS = Check("ks", "Distribution of values (Kolmogorov-Smirnov distance)", 0.1, 0.2)
_PRESENCE = Check("missingness", "Share of records without the series (difference)", 0.15)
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


def distribution_metrics(sides: Sides, chance: Chance, series: Series) -> Iterator[Metric]:
    def values(side: Side) -> Array:
        return np.sort(side.of(series)["value"].to_numpy())

    real, synthetic = values(sides.real), values(sides.synthetic)
    found, usual = distances(real, synthetic), distances(*map(values, sides.reference))
    edges = np.unique(np.quantile(real, _PERCENTILES))

    def histograms(side: Side) -> Array:
        rows = side.of(series)
        return crosstab(rows["unit"].to_numpy(), side.units, edges.searchsorted(rows["value"]), len(edges) + 1)

    about = {
        "critical": statistics.ks_critical(len(real), len(synthetic)),
        "real": len(real),
        "synthetic": len(synthetic),
    }
    yield chance.judge(_KS, histograms, binned_ks, series, (found["ks"], usual.get("ks", np.nan)), lambda *_: about)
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
        "ks": statistics.ks(real, other),
        "wasserstein": statistics.wasserstein(real, other),
        "jensen-shannon": float(jensen_shannon(*counts)),
        "log-mean": np.abs(np.log10(np.abs(other.mean() / real.mean()))),
        "log-deviation": np.abs(np.log10(other.std() / real.std())),
        "cumulative-sum": np.abs(errors.cumsum()).max() / np.abs(percentiles).sum(),
        "rmse": np.sqrt((errors**2).mean()),
        "mae": np.abs(errors).mean(),
    }


def missingness(chance: Chance, series: Series) -> Metric:
    def totals(side: Side) -> Array:
        present = np.zeros(len(side.firsts), int)
        present[side.of(series)["record"].to_numpy()] = 1
        return crosstab(side.record_unit, side.units, present, 2)

    def describe(real: Array, synthetic: Array) -> dict[str, float]:
        return {"real": real[0] / real.sum(), "synthetic": synthetic[0] / synthetic.sum()}

    return chance.judge(_PRESENCE, totals, binned_ks, series, describe=describe)
