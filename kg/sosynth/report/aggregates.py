"""Summaries of a side's rows. Each is NaN wherever it would rest on too few witnesses."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.report.disclosure import Floats, witnesses
from sosynth.report.scales import round_step

_MOST_BINS = 28
_WIDENINGS = 8
_ENOUGH_SHOWN = 90
_FEWEST_PAIRS = 20


def shares(cells: ArrayLike, witness: ArrayLike, size: int, weights: Floats | None = None) -> Floats:
    """The percentage of all rows in each of `size` cells. Rows outside them count towards the whole."""
    cell = np.asarray(cells)
    inside = (cell >= 0) & (cell < size)
    kept = cell[inside].astype(int)
    enough = witnesses(kept, np.asarray(witness)[inside], size) >= MIN_GROUP_SIZE
    weight = np.ones(len(cell)) if weights is None else weights
    return np.where(enough, 100 * np.bincount(kept, weight[inside], size) / (weight.sum() or 1), np.nan)


def text_shares(rows: pd.DataFrame, column: str, texts: Sequence[str]) -> Floats:
    return shares(pd.Index(texts).get_indexer(rows[column]), rows["witness"], len(texts))


def histogram(rows: pd.DataFrame, edges: Floats) -> Floats:
    return shares(np.searchsorted(edges, rows["value"], side="right") - 1, rows["witness"], len(edges) - 1)


def bin_edges(samples: Sequence[pd.DataFrame]) -> Floats | None:
    """Round edges over the bulk of the samples, as fine as still lets most of the first sample be shown."""
    usable = [rows for rows in samples if rows["witness"].nunique() >= MIN_GROUP_SIZE]
    if not usable:
        return None
    ranges = [_bulk(rows) for rows in usable]
    low, high = ranges[0]
    reach = (high - low) or abs(low) or 1.0
    # A wild synthetic sample must not squeeze the real one into a single bar.
    low, high = max(min(a for a, _ in ranges), low - reach), min(max(b for _, b in ranges), high + reach)
    whole = bool((usable[0]["value"] % 1 == 0).all())
    step = round_step(max(((high - low) or reach) / _MOST_BINS, abs(low) * 1e-6, whole))
    best, most = None, 0.0
    for _ in range(_WIDENINGS):
        edges = np.round(np.arange(math.floor(low / step), math.floor(high / step) + 2) * step, 12)
        heights = histogram(usable[0], edges)
        shown = float(np.nansum(heights))
        if shown > most * 1.1 and (best is None or np.isfinite(heights).sum() > 1):
            best, most = edges, shown
        if shown >= _ENOUGH_SHOWN:
            break
        step = round_step(step * 1.5)
    if best is None:
        return None
    # The axis ends where the bars do: a longer one would hint at values in the withheld bins.
    drawn = np.flatnonzero(np.isfinite([histogram(rows, best) for rows in usable]).any(axis=0))
    return best[drawn[0] : drawn[-1] + 2]


def _bulk(rows: pd.DataFrame) -> tuple[float, float]:
    """A range whose ends enough witnesses reach, without the thin tails."""
    ends = rows.groupby("witness", sort=False)["value"].agg(["min", "max"])
    first, middle, last = rows["value"].quantile([0.002, 0.5, 0.995])
    low, high = max(np.sort(ends["min"])[MIN_GROUP_SIZE - 1], first), min(np.sort(ends["max"])[-MIN_GROUP_SIZE], last)
    return (low, high) if low <= high else (middle, middle)


def profile(cells: ArrayLike, values: ArrayLike, witness: ArrayLike, size: int) -> Floats:
    """Two rows: each cell's mean of its witnesses' means, and the standard error of that mean."""
    table = pd.DataFrame({"cell": np.asarray(cells, int), "value": np.asarray(values), "witness": np.asarray(witness)})
    means = table.groupby(["cell", "witness"], sort=False)["value"].mean().groupby("cell")
    summary = means.agg(["mean", "sem", "count"]).reindex(range(size))
    return np.where(summary["count"] >= MIN_GROUP_SIZE, summary[["mean", "sem"]].to_numpy(float).T, np.nan)


def slots(times: pd.Series, step: pd.Timedelta) -> NDArray[np.int64]:
    """Which step of the clock each time lies in."""
    return times.to_numpy("datetime64[s]").astype(np.int64) // int(step.total_seconds())


def _keys(rows: pd.DataFrame, step: pd.Timedelta) -> NDArray[np.int64]:
    """Subject and slot as one number, in which the next slot is one more."""
    return rows["subject"].to_numpy(np.int64) * 2**38 + slots(rows["time"], step)


def _on_grid(rows: pd.DataFrame, step: pd.Timedelta) -> pd.DataFrame:
    grouped = rows.groupby(_keys(rows, step))
    return grouped.agg(value=("value", "mean"), subject=("subject", "first"), witness=("witness", "first"))


def _pearson(first: Floats, second: Floats, witness: NDArray[np.int64]) -> float:
    if len(first) < _FEWEST_PAIRS or np.count_nonzero(np.bincount(witness)) < MIN_GROUP_SIZE:
        return np.nan
    if not np.ptp(first) or not np.ptp(second):
        return np.nan
    first, second = first - first.mean(), second - second.mean()
    return float(first @ second / (np.sqrt(first @ first) * np.sqrt(second @ second) or np.nan))


def autocorrelation(rows: pd.DataFrame, step: pd.Timedelta, lags: int) -> Floats:
    """At 1 to `lags` steps, of each subject's departures from their own mean. Gaps are not filled."""
    grid = _on_grid(rows, step)
    own = grid.groupby("subject")["value"]
    grid = grid.assign(value=grid["value"] - own.transform("mean")).loc[own.transform("min") < own.transform("max")]
    keys, values, witness = grid.index.to_numpy(), grid["value"].to_numpy(), grid["witness"].to_numpy()
    # With long gaps closed up to just beyond the last lag, a table by place finds the pairs.
    places = np.diff(keys, prepend=keys[:1]).clip(max=lags + 1).cumsum()
    row_at = np.full(places.max(initial=0) + lags + 1, -1, np.int32)
    row_at[places] = np.arange(len(places))
    found = []
    for lag in range(1, lags + 1):
        later = row_at[places + lag]
        paired = later >= 0
        found.append(_pearson(values[paired], values[later[paired]], witness[paired]))
    return np.array(found)


def correlations(series: Sequence[pd.DataFrame], step: pd.Timedelta) -> Floats:
    """Pearson's r of each pair of series, over the steps that have both, below the diagonal."""
    grids = [_on_grid(rows, step) for rows in series]
    found = np.full((len(grids), len(grids)), np.nan)
    for row, column in zip(*np.tril_indices(len(grids), -1), strict=True):
        first, second = grids[row], grids[column]
        at = second.index.get_indexer(first.index)
        both = at >= 0
        found[row, column] = _pearson(
            first["value"].to_numpy()[both], second["value"].to_numpy()[at[both]], first["witness"].to_numpy()[both]
        )
    return found[1:, :-1]
