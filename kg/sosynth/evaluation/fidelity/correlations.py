"""Fidelity of how the series go together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import Chance, Check
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric
from sosynth.evaluation.sides import Side
from sosynth.evaluation.statistics import Array, ols, some

_RECORDS = Check("correlation", "Correlations between series (root mean square error)", 0.12, 0.2)
_HOURS = Check("hourly-correlation", "Correlations between series within an hour (root mean square error)", 0.12, 0.2)
_STRENGTH = Check("dependence", "Strength of the correlations between series (difference)", 0.1, 0.15)
_OWN = Check("dependence-within", "Strength of the correlations within a subject (difference)", 0.1, 0.15)
_MOST_COLUMNS, _FEWEST_PAIRS = 24, 20


def correlation_metrics(records: Records, chance: Chance) -> Iterator[Metric]:
    sides = records.sides
    columns = some(records.means(sides.real).shape[1], _MOST_COLUMNS)
    if len(columns) < 2:
        yield Metric(_RECORDS.name, "fidelity", _RECORDS.title, unknown="there are fewer than two numeric series")
        return

    @cache
    def between(side: Side) -> Array:
        return rank_moments(records.means(side)[:, columns], side.record_unit, side.units)

    def within(side: Side) -> Array:
        ranks = pd.DataFrame(records.means(side)[:, columns]).rank(pct=True)
        centred = ranks - ranks.groupby(side.owner).transform("mean")
        return _moments(centred.to_numpy(), side.record_unit, side.units)

    @cache
    def hours(side: Side) -> Array:
        table = np.column_stack([records.by_hour(side, each).ravel() for each in records.hourly])
        return rank_moments(table, side.record_unit.repeat(24), side.units)

    yield from _correlations(chance, _RECORDS, between)
    # In a small cohort each correlation is so uncertain that only their strength shows that all are gone.
    yield chance.judge(_STRENGTH, between, _strength_gap)
    if sides.real.identified and sides.synthetic.identified:
        yield chance.judge(_OWN, within, _strength_gap)
    if sides.kind == "series" and len(records.hourly) > 1:
        yield from _correlations(chance, _HOURS, hours)


def _pairs(matrices: Array) -> Array:
    rows, columns = np.triu_indices(matrices.shape[-1], 1)
    return matrices[..., rows, columns]


def _strength_gap(first: Array, second: Array) -> Array:
    """The root mean square correlation, less what so few rows would show by chance."""
    squares = np.array([_pairs(correlations(each) ** 2 - 1 / each[..., 0, :, :]) for each in (first, second)])
    shared = np.where(np.isfinite(squares).all(axis=0), squares, np.nan)
    one, other = np.sqrt(np.maximum(np.nanmean(shared, axis=-1), 0))
    return np.abs(one - other)


def _correlations(chance: Chance, check: Check, totals: Callable[[Side], Array]) -> Iterator[Metric]:
    def errors(first: Array, second: Array) -> Array:
        return _pairs(correlations(first) - correlations(second))

    def mean_error(*pair: Side) -> float:
        return float(np.nanmean(np.abs(errors(*(totals(side).sum(axis=0) for side in pair)))))

    yield chance.judge(check, totals, lambda *pair: np.sqrt(np.nanmean(errors(*pair) ** 2, axis=-1)))
    sides, title = chance.sides, check.title.replace("root mean square", "mean absolute")
    figures = mean_error(sides.real, sides.synthetic), mean_error(*sides.reference)
    yield Metric(f"{check.name}-distance", "fidelity", title, *figures)


def rank_moments(table: Array, unit: Array, units: int) -> Array:
    return _moments(pd.DataFrame(table).rank(pct=True).to_numpy() - 0.5, unit, units)


def _moments(table: Array, unit: Array, units: int) -> Array:
    """Sums by unit over the rows where both of two columns have a value: (unit, moment, column, column)."""
    moments = np.zeros((units, 4, table.shape[1], table.shape[1]))
    for at, rows in pd.Series(unit).groupby(unit).indices.items():
        known, value = np.isfinite(table[rows]).astype(float), np.nan_to_num(table[rows])
        moments[at] = known.T @ known, value.T @ known, (value**2).T @ known, value.T @ value
    return moments


def correlations(moments: Array) -> Array:
    """A constant column has no correlation with any other: 0."""
    count, total, squares, products = np.moveaxis(moments, -3, 0)
    count = np.where(count >= _FEWEST_PAIRS, count, np.nan)
    variance = squares - total**2 / count
    scale = np.sqrt(np.maximum(variance * variance.swapaxes(-1, -2), 1e-9))
    return (products - total * total.swapaxes(-1, -2) / count) / scale


def ols_fit(records: Records) -> Metric:
    """Steps, or else the largest series, from the other series that most records hold."""
    sides = records.sides
    metric = Metric("ols", "fidelity", "Fit of a least-squares regression on the other series (R²)", better="closer")
    common = np.flatnonzero(np.isfinite(records.means(sides.real)).mean(axis=0) >= 0.5)
    if len(common) < 2:
        return replace(metric, unknown="fewer than two series are in most records")
    target = next((at for at in common if sides.numeric[at].property == "steps"), common[0])

    def fit(side: Side) -> dict[str, float]:
        table = records.means(side)[:, [target, *common[common != target]]]
        table = table[np.isfinite(table).all(axis=1)]
        return ols(table[:, 1:], table[:, 0]) if len(table) > 2 * len(common) else {}

    fits = {"synthetic": fit(sides.synthetic), "real": fit(sides.real), "unseen": fit(sides.reference[1])}
    value, yardstick = fits["synthetic"].get("r2"), fits["unseen"].get("r2", fits["real"].get("r2"))
    series = sides.numeric[target].name
    return replace(metric, value=value, yardstick=yardstick, series=series, unknown=None, details=fits)
