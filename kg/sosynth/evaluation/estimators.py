"""Estimators that the metrics, the findings and the report's figures share. Each person counts once in all of them.

Most come in two steps: sums by cluster, which a bootstrap can add up for any cohort, and the estimate from such sums.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.statistics import DAY_SECONDS, Array, crosstab, group_sums, lagged, weighted_ranks
from sosynth.observations.frame import PHASES, group_codes

STRIDE_UNITS = {"stride-time": "s", "stance": "%"}

_MIN_LAGGED_PAIRS = 50
_MIN_CORRELATED_PAIRS = 20
_LAST_STANCE_PHASE = PHASES.index("pre-swing") + 1
_LONGEST_SILENCE = 12 * 3_600
"""Seconds without any event after which a home is taken to be unrecorded."""


def profile_sums(panel: Panel, record: Array, cell: Array, size: int, value: Array) -> Array:
    """For values of these records that fall in `size` cells, such as hours: (cluster, power from 0 to 2, cell).

    A contributor weighs 1 in each cell that they have, so power 0 counts the contributors.
    """
    own = group_codes(panel.record_contributor[record], cell)
    weight = 1 / np.bincount(own)[own]
    cluster = panel.record_cluster[record]
    return np.stack([crosstab(cluster, panel.n_clusters, cell, size, weight * value**power) for power in range(3)], 1)


def profile(sums: Array, min_group: int) -> tuple[Array, Array]:
    """Each cell's mean and standard deviation. NaN where it has under `min_group` contributors."""
    count, total, squares = np.moveaxis(sums, -2, 0)
    count = np.where(count.round(6) >= min_group, count, np.nan)
    mean = total / count
    return mean, np.sqrt(np.maximum(squares / count - mean**2, 0))


def standard_errors(sums: Array) -> Array:
    """Of a profile's means, from its sums by cluster."""
    count, total = sums[:, 0], sums[:, 1]
    residuals = total - count * total.sum(axis=0) / count.sum(axis=0)
    clusters = np.count_nonzero(count, axis=0)
    return np.sqrt((residuals**2).sum(axis=0) * clusters / (clusters - 1)) / count.sum(axis=0)


def variogram_sums(panel: Panel, series: Series, lags: Sequence[int]) -> Array:
    """Pairs of readings so many apart, and their squared differences in standardised rank: (cluster, 2, lag)."""
    rows = panel.series_rows(series)
    value, stream, cluster, weight = (rows[name].to_numpy() for name in ("value", "stream", "cluster", "weight"))
    ranks = weighted_ranks(value, weight) - 0.5
    ranks = ranks / (np.sqrt(weight @ ranks**2 / weight.sum()).round(9) or np.nan)
    by_lag = []
    for lag in lags:
        squares = (ranks - lagged(ranks, stream, lag)) ** 2
        by_lag.append(group_sums(cluster, panel.n_clusters, weight * (squares >= 0), weight * np.nan_to_num(squares)))
    return np.stack(by_lag, axis=-1)


def autocorrelation(sums: Array) -> Array:
    """The rank correlation at each lag. Taken from differences, it is not biased by a short recording."""
    pairs, squares = np.moveaxis(sums, -2, 0)
    return 1 - squares / np.where(pairs >= _MIN_LAGGED_PAIRS, pairs, np.nan) / 2


def record_means(panel: Panel, series: Sequence[Series]) -> Array:
    """(record, series), with NaN where a record lacks the series."""
    shape = panel.record, panel.n_records, panel["series"], len(panel.codebook.series)
    return (crosstab(*shape, panel["value"]) / crosstab(*shape))[:, [each.code for each in series]]


def column_ranks(table: Array, weight: Array) -> Array:
    """Each column's weighted ranks, from -0.5 to 0.5."""
    ranks = np.full(table.shape, np.nan)
    for column, known in enumerate(np.isfinite(table).T):
        ranks[known, column] = weighted_ranks(table[known, column], weight[known]) - 0.5
    return ranks


def product_sums(table: Array, cluster: Array, n_clusters: int, weight: Array) -> Array:
    """Sums over the rows where both of two columns have a value: (cluster, moment, column, column)."""
    sums = np.zeros((n_clusters, 4, table.shape[1], table.shape[1]))
    for index, rows in pd.Series(cluster).groupby(cluster).indices.items():
        known, value = np.isfinite(table[rows]).astype(float), np.nan_to_num(table[rows])
        weighted = known * weight[rows, None]
        sums[index] = known.T @ weighted, value.T @ weighted, (value**2).T @ weighted, value.T @ (value * weighted)
    return sums


def correlations(sums: Array) -> Array:
    """A constant column has no correlation with any other: 0."""
    count, total, squares, products = np.moveaxis(sums, -3, 0)
    count = np.where(count >= _MIN_CORRELATED_PAIRS, count, np.nan)
    variance = squares - total**2 / count
    scale = np.sqrt(np.maximum(variance * variance.swapaxes(-1, -2), 1e-9))
    return (products - total * total.swapaxes(-1, -2) / count) / scale


def stride_timing(panel: Panel) -> pd.DataFrame:
    """For each stride that has all its phases: its `record`, `stride-time` in seconds and `stance` in percent."""
    cells = panel.record, panel.n_records, panel["label"], len(panel.codebook.labels)
    seconds = (crosstab(*cells, panel["duration"]) / crosstab(*cells))[:, 1 : len(PHASES) + 1]
    whole = np.flatnonzero(seconds.sum(axis=1) > 0)
    stride, stance = seconds[whole].sum(axis=1), seconds[whole, :_LAST_STANCE_PHASE].sum(axis=1)
    return pd.DataFrame({"record": whole, "stride-time": stride, "stance": 100 * stance / stride}).round(6)


def event_gaps(panel: Panel) -> Array:
    """For each row, the seconds since the subject's previous one."""
    return panel["utc"] - lagged(panel["utc"], panel["subject"], 1)


def activity_bouts(panel: Panel) -> pd.DataFrame:
    """Each run of events with one label, from its first event to its last: `record`, `label`, `start` and `seconds`."""
    track = group_codes(panel["subject"], panel["episode"], panel["label"])
    first = np.flatnonzero((np.diff(track, prepend=-1) != 0) | (event_gaps(panel) > _LONGEST_SILENCE))
    last = np.append(first, len(panel))[1:] - 1
    bouts = pd.DataFrame({
        "record": panel.record[first],
        "label": panel["label"][first],
        "start": panel["clock"][first],
        "seconds": panel["utc"][last] - panel["utc"][first],
    })  # fmt: skip
    return bouts[bouts["label"] > 0]


def activity_hours(panel: Panel) -> pd.DataFrame:
    """The bouts, cut at every full hour: `record`, `label`, `hour` and `seconds`."""
    bouts = activity_bouts(panel)
    start, end = bouts["start"].to_numpy(), (bouts["start"] + bouts["seconds"]).to_numpy()
    bouts = bouts.assign(start=start, end=end, pieces=(end // 3_600 - start // 3_600 + 1).astype(int))
    pieces = bouts.loc[bouts.index.repeat(bouts["pieces"])]
    hour_start = (pieces["start"] // 3_600 + pieces.groupby(level=0).cumcount().to_numpy()).to_numpy() * 3_600
    seconds = np.minimum(pieces["end"].to_numpy(), hour_start + 3_600) - np.maximum(
        pieces["start"].to_numpy(), hour_start
    )
    hour = (hour_start % DAY_SECONDS // 3_600).astype(int)
    return pieces[["record", "label"]].assign(hour=hour, seconds=seconds)[seconds > 0]
