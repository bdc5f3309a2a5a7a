"""Discovers the constraints between series that are measured together: orders, sums, time budgets and formulas.

A table has a row for each moment and a column for each series, with NaN where a series has no value.
"""

from collections.abc import Iterator, Sequence
from dataclasses import field
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.observations.resolution import resolution
from sosynth.parts import Array, ModelPart

ALWAYS = 0.99
"""A constraint holds where it does in this share of the rows, as real data has typing errors."""
OFTEN = 0.3
"""A sum is noted from this share on, as a device may write both its own total and the sum of the parts."""
TOLERANCE = 1e-3
"""Numbers that differ by less are equal."""
MIN_ROWS = 10
_SEARCHED_ROWS = 2000
_MAX_PARTS, _MAX_CANDIDATE_PARTS, _MAX_TERMS = 4, 8, 3
_MIN_SIGNAL = 5
"""A formula's target must vary by this many times its rounding error, or any formula would fit."""
_MIN_BINDING = 0.05
"""Plain numbers may be of any two kinds. Their order counts where it would fail in this share of unrelated rows."""


class Quantity(NamedTuple):
    unit: str
    """Only columns of one unit are compared or added. Empty for a column that takes no part."""
    cumulative: bool


class Order(ModelPart, tag="order"):
    """One column is never above another, as sleep and the time in bed."""

    lower: int
    upper: int
    margin: float = 0
    """Half the least difference between them."""

    def slack(self, table: Array) -> Array:
        return table[:, self.upper] - table[:, self.lower]


class Sum(ModelPart, tag="column-sum"):
    """A missing part counts as zero, unless all are missing."""

    total: int
    parts: list[int]
    share: float = 1
    """Of the rows in which it holds."""

    @property
    def is_always(self) -> bool:
        return self.share >= ALWAYS

    def error(self, table: Array) -> Array:
        parts = table[:, self.parts]
        return table[:, self.total] - np.where(np.isnan(parts).all(axis=1), np.nan, np.nansum(parts, axis=1))


class Budget(ModelPart, tag="budget"):
    """Durations that fit in their period together."""

    columns: list[int]
    minutes: float

    def slack(self, table: Array) -> Array:
        return self.minutes - np.nansum(table[:, self.columns], axis=1)


class Formula(ModelPart, tag="formula"):
    """A column that is a weighted sum of others, or a product of their powers, as the body mass index is.

    A term that a row lacks is the subject's latest, so that a height measured once serves every visit.
    """

    target: int
    terms: list[int]
    weights: Array
    constant: float
    is_product: bool

    def value(self, table: Array) -> Array:
        terms = table[:, self.terms]
        if self.is_product:
            return np.exp(_log(terms) @ self.weights + self.constant)
        return terms @ self.weights + self.constant

    def gradient(self, table: Array) -> Array:
        """Of `value` by each term."""
        if self.is_product:
            terms = table[:, self.terms]
            return self.value(table)[:, None] * self.weights / np.where(terms > 0, terms, np.nan)
        return np.tile(self.weights, (len(table), 1))

    def rounding_error(self, table: Array, steps: Array) -> Array:
        """The most by which rounding each column to its step takes the target from `value`."""
        return (steps[self.target] + np.abs(self.gradient(table)) @ steps[self.terms]) / 2

    def holds(self, table: Array, steps: Array) -> Array:
        # The margin allows for weights that were estimated.
        return np.abs(table[:, self.target] - self.value(table)) <= 1.25 * self.rounding_error(table, steps)


class Constraints(ModelPart, tag="constraints"):
    orders: list[Order] = field(default_factory=list)
    sums: list[Sum] = field(default_factory=list)
    """A total comes after its parts."""
    budgets: list[Budget] = field(default_factory=list)
    """The last column of each is the one for which it was found."""
    formulas: list[Formula] = field(default_factory=list)


def find_constraints(
    table: Array,
    quantities: Sequence[Quantity],
    period_minutes: float = 0,
    subject: Array | None = None,
    first: int = 0,
) -> Constraints:
    """What holds in the table. A total is found only where it stands after its parts.

    `subject` numbers each row's subject, whose rows are in order of time. The columns before `first` are given from
    elsewhere: others may be bounded by them or add up from them, and they take no part in budgets or formulas.
    """
    subject = np.arange(len(table)) if subject is None else subject
    rows = np.arange(0, len(table), len(table) // (10 * _SEARCHED_ROWS) + 1)
    searched, found = table[rows], Constraints()
    for column, (unit, cumulative) in list(enumerate(quantities))[first:]:
        alike = [other for other in range(column) if unit and quantities[other].unit == unit]
        found.orders += [each for each in _orders(searched, column, alike) if unit != "1" or _binds(each, searched)]
        if cumulative:
            found.sums += _sums(searched, column, alike)
        if cumulative and unit == "min" and period_minutes:
            durations = [other for other in alike if other >= first and quantities[other].cumulative]
            if len((budget := find_budget(searched, column, durations, period_minutes)).columns) > 1:
                found.budgets.append(budget)
    explained = {column for each in found.sums if each.is_always for column in (each.total, *each.parts)}
    explained |= {
        column for each in found.budgets if holds(np.abs(each.slack(searched)) < TOLERANCE) for column in each.columns
    }
    free = [column for column in range(first, len(quantities)) if quantities[column].unit and column not in explained]
    found.formulas = _formulas(table, free, subject)
    return found


def holds(cases: Array) -> bool:
    """Whether these cases are enough to say that something is always so."""
    return len(cases) >= MIN_ROWS and bool(np.mean(cases) >= ALWAYS)


def share_that_holds(errors: Array) -> float:
    """The share of these errors of a sum that are zero, or 0 where that is not often so."""
    hits = int(np.sum(np.abs(errors) < TOLERANCE))
    return hits / np.isfinite(errors).sum() if hits >= max(OFTEN * len(errors), MIN_ROWS) else 0


def find_budget(table: Array, column: int, candidates: list[int], minutes: float) -> Budget:
    """The candidates that fit in the period together with `column`. Those that help to fill it exactly come first."""
    table = table[np.isfinite(table[:, column])]

    def filled(budget: Budget) -> int:
        return int(np.sum(np.abs(budget.slack(table)) < TOLERANCE))

    budget = Budget([column], minutes)
    while True:
        wider = [Budget([other, *budget.columns], minutes) for other in candidates if other not in budget.columns]
        best = max((each for each in wider if holds(each.slack(table) > -TOLERANCE)), key=filled, default=None)
        if best is None or filled(best) < filled(budget):
            return budget
        budget = best


def carried_forward(table: Array, subject: Array) -> Array:
    """With each missing value replaced by its subject's latest."""
    return pd.DataFrame(table).groupby(subject).ffill().to_numpy(copy=True)


def _orders(table: Array, column: int, others: list[int]) -> Iterator[Order]:
    for other in others:
        difference = table[:, column] - table[:, other]
        difference = difference[np.isfinite(difference)]
        for lower, upper, slack in ((other, column, difference), (column, other, -difference)):
            if holds(slack >= 0):
                yield Order(lower, upper, float(np.abs(slack).min()) / 2)


def _binds(order: Order, table: Array) -> bool:
    lower, upper = (np.sort(column[np.isfinite(column)]) for column in table[:, [order.lower, order.upper]].T)
    return bool(np.searchsorted(upper, lower).mean() >= _MIN_BINDING * len(upper))


def _sums(table: Array, column: int, others: list[int]) -> list[Sum]:
    """The columns that most often add up to this one, if any often do."""
    table = table[table[:, column] > 0]
    table = table[:: len(table) // _SEARCHED_ROWS + 1]
    smaller = [
        other for other in others if np.sum(table[:, other] <= table[:, column] + TOLERANCE) >= OFTEN * len(table)
    ]
    candidates = [
        Sum(column, list(parts))
        for size in range(1, _MAX_PARTS + 1)
        for parts in combinations(smaller[-_MAX_CANDIDATE_PARTS:], size)
    ]
    best = max(candidates, key=lambda each: np.sum(np.abs(each.error(table)) < TOLERANCE), default=None)
    share = share_that_holds(best.error(table)) if best else 0
    return [Sum(column, best.parts, share)] if best and share else []


def _formulas(table: Array, columns: list[int], subject: Array) -> list[Formula]:
    """No column is the target of one formula and a term of another."""
    if len(columns) < 2:
        return []
    steps = np.array([resolution(values) for values in table.T])
    cells = pd.DataFrame(table)
    varies = (cells.groupby(subject).std().mean() > 0) | (np.bincount(subject).max() == 1)
    filled, found, targets, terms = carried_forward(table, subject), [], set[int](), set[int]()
    # What was computed from other columns is, as a rule, rounded more coarsely than they are.
    coarseness = steps / cells.abs().median().replace(0, np.nan).to_numpy()
    for target in sorted(
        (column for column in columns if varies[column]), key=lambda column: -np.nan_to_num(coarseness[column])
    ):
        rows = np.flatnonzero(np.isfinite(table[:, target]))
        searched = filled[rows[:: len(rows) // (_SEARCHED_ROWS // 4) + 1]]
        candidates = [column for column in columns if column != target and column not in targets]
        formula = target not in terms | targets and (
            _exact_total(searched, target, candidates)
            or _formula(searched, target, candidates, False, steps)
            or _formula(searched, target, candidates, True, steps)
        )
        if formula and not formula.is_product and np.sum(formula.weights > 0) == 1 < np.sum(formula.weights < 0):
            # One part, worked out from a total and several other parts, would take on all of their errors.
            total = formula.terms[formula.weights.argmax()]
            parts = [column for column in (target, *formula.terms) if column != total]
            formula = _formula(searched, total, parts, False, steps) or formula
        if formula and formula.target not in terms:
            found.append(formula)
            targets.add(formula.target)
            terms.update(formula.terms)
    return found


def _exact_total(table: Array, column: int, candidates: list[int]) -> Formula | None:
    """A weighted sum of any number of items, as a questionnaire's score is, in which the column takes part."""
    columns = [other for other in candidates if np.isfinite(table[:, other]).mean() >= ALWAYS]
    rows = table[:, [*columns, column]]
    rows = rows[np.isfinite(rows).all(axis=1)]
    if len(np.unique(rows, axis=0)) < 2 * (MIN_ROWS + len(columns)) or not rows[:, -1].std():
        return None
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 1e-12
    standard = (rows - centre) / spread
    weights = np.append(np.linalg.lstsq(standard[:, :-1], standard[:, -1])[0], -1)
    used = np.flatnonzero(np.abs(weights) > TOLERANCE)
    totals = [at for at in used if np.sum(weights[used] * weights[at] > 0) == 1]
    if np.abs(standard @ weights).max() > TOLERANCE or len(totals) != 1:
        return None
    total, named = totals[0], np.array([*columns, column])
    items = used[used != total]
    weights = -(weights / spread)[items] / (weights / spread)[total]
    # Items that hardly ever occur would add up by chance.
    if min(np.count_nonzero(each != np.median(each)) for each in rows[:, used].T) < MIN_ROWS:
        return None
    return Formula(int(named[total]), named[items].tolist(), weights, centre[total] - centre[items] @ weights, False)


def _formula(table: Array, target: int, candidates: list[int], is_product: bool, steps: Array) -> Formula | None:
    """Forward selection of terms by least squares, until what is left is rounding."""
    numbers = _log(table) if is_product else table
    usable = np.isfinite(numbers[:, target])
    terms: list[int] = []
    for _ in range(_MAX_TERMS):
        fits = [
            (_least_squares(numbers[rows][:, [*terms, column, target]]), column, rows)
            for column in candidates
            if column not in terms
            and (rows := usable & np.isfinite(numbers[:, column])).sum() >= max(2 * MIN_ROWS, len(table) / 2)
        ]
        if not fits:
            return None
        (_, weights), column, usable = min(fits, key=lambda fit: fit[0][0])
        terms.append(column)
        formula, rows = Formula(target, terms, weights[:-1], weights[-1], is_product), table[usable]
        # A value that most rows have, such as zero, would fit anything.
        spread = np.subtract(*np.quantile(rows[:, target], [0.9, 0.1]))
        if holds(formula.holds(rows, steps)) and spread > _MIN_SIGNAL * 2 * np.median(
            formula.rounding_error(rows, steps)
        ):
            return formula
    return None


def _least_squares(numbers: Array) -> tuple[float, Array]:
    """The mean squared error, and the weights and constant, of the last column on the others. Outliers are left out."""
    design, target = np.column_stack([numbers[:, :-1], np.ones(len(numbers))]), numbers[:, -1]
    errors = np.abs(target - design @ np.linalg.lstsq(design, target)[0])
    kept = np.argsort(errors)[: int(ALWAYS * len(errors))]
    weights = np.linalg.lstsq(design[kept], target[kept])[0]
    return float(np.mean((target[kept] - design[kept] @ weights) ** 2)), weights


def _log(values: Array) -> Array:
    return np.log(np.where(values > 0, values, np.nan))
