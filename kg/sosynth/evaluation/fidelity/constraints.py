"""Whether the sums, formulas and orders that hold between real series also hold in the sample."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.bootstrap import ClusterBootstrap, Criterion
from sosynth.evaluation.fidelity.histograms import Items, share_metric
from sosynth.evaluation.panels import Panel, Series
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array
from sosynth.evaluation.wording import listed
from sosynth.observations.constraints import (
    TOLERANCE,
    Budget,
    Constraints,
    Formula,
    Order,
    Quantity,
    Sum,
    carried_forward,
    find_constraints,
)
from sosynth.observations.frame import period_length
from sosynth.observations.resolution import resolution
from sosynth.observations.vocabulary import Vocabulary

_FORMULA = Criterion("formula", "Share of readings that break the formula (difference)", 0.05, 0.2)
_ORDER = Criterion("order", "Share of readings with a part above its whole (difference)", 0.05, 0.15)
_MIN_SUM_SHARE = 0.9
"""A sum that holds less often in the real data is no formula."""
_MAX_SERIES = 30
_LENGTH = "the length of the interval"


class Moments(NamedTuple):
    """A row for each subject and time, in order, and a column for each series."""

    table: Array
    subject: Array
    record: Array


Broken = Callable[[Moments], Array]
"""For each moment 1 where a constraint is broken, 0 where it holds, and NaN where it cannot be checked."""


def constraint_metrics(bootstrap: ClusterBootstrap, names: Sequence[str], vocabulary: Vocabulary) -> Iterator[Metric]:
    """Among the series of these names, period by period."""
    by_period: dict[str, list[Series]] = {}
    for series in bootstrap.panels.numeric:
        if series.name in names and series.property in vocabulary:
            by_period.setdefault(series.period, []).append(series)
    for period, together in by_period.items():
        if len(together) > 1:
            yield from _of_period(bootstrap, period, together[:_MAX_SERIES], vocabulary)


def _of_period(
    bootstrap: ClusterBootstrap, period: str, series: list[Series], vocabulary: Vocabulary
) -> Iterator[Metric]:
    real = bootstrap.panels.real
    series = sorted(series, key=lambda each: real.series_rows(each)["value"].mean())  # A total comes after its parts.
    names = [each.property for each in series]
    quantities = [Quantity(vocabulary[name].unit or "", vocabulary[name].cumulative) for name in names]
    if period == "variable":
        names, quantities = [*names, _LENGTH], [*quantities, Quantity("min", True)]
    moments = cache(lambda panel: _moments(panel, series, with_length=period == "variable"))
    minutes = (period_length(period) or pd.Timedelta(0)) / pd.Timedelta(minutes=1)
    found = find_constraints(moments(real).table, quantities, minutes, moments(real).subject)
    steps = np.array([resolution(column) for column in moments(real).table.T])

    def metric(criterion: Criterion, broken: Broken, about: str) -> Metric:
        return share_metric(
            bootstrap, criterion, lambda panel: Items(broken(moments(panel)), moments(panel).record).known(), about
        )

    suffix = "" if period in ("instant", "variable") else f" ({period})"
    for each in found.sums:
        if each.share >= _MIN_SUM_SHARE:
            about = f"{names[each.total]} = {' + '.join(names[part] for part in each.parts)}{suffix}"
            yield metric(_FORMULA, partial(_breaks_sum, each, steps), about)
    for formula in found.formulas:
        about = f"{names[formula.target]} from {listed([names[term] for term in formula.terms])}{suffix}"
        yield metric(_FORMULA, partial(_breaks_formula, formula, steps), about)
    if found.orders or found.budgets:
        yield metric(_ORDER, partial(_breaks_order, found), f"series by {period.replace('variable', 'interval')}")


def _moments(panel: Panel, series: Sequence[Series], with_length: bool) -> Moments:
    rows = panel.rows.assign(record=panel.record)
    rows = rows[rows["series"].isin([each.code for each in series])]
    table = rows.groupby(["subject", "utc", "series"])["value"].max().unstack()
    table = table.reindex(columns=[each.code for each in series])
    about = rows.groupby(["subject", "utc"])[["record", "duration"]].first()
    if with_length:
        table[_LENGTH] = about["duration"] / 60
    return Moments(
        table.to_numpy(float), about.index.get_level_values("subject").to_numpy(), about["record"].to_numpy()
    )


def _breaks_sum(total: Sum, steps: Array, moments: Moments) -> Array:
    error = np.abs(total.error(moments.table))
    return np.where(np.isnan(error), np.nan, error > steps[total.total] + TOLERANCE)


def _breaks_formula(formula: Formula, steps: Array, moments: Moments) -> Array:
    table = carried_forward(moments.table, moments.subject)
    checkable = np.isfinite(moments.table[:, formula.target] + formula.value(table))
    # Twice the rounding error, for a sample that was computed from weights of its own.
    return np.where(checkable, ~formula.holds(table, 2 * steps), np.nan)


def _breaks_order(constraints: Constraints, moments: Moments) -> Array:
    limits: list[Order | Budget] = [*constraints.orders, *constraints.budgets]
    slack = np.array([each.slack(moments.table) for each in limits])
    return np.where(np.isnan(slack).all(axis=0), np.nan, (slack < -TOLERANCE).any(axis=0))
