"""Restores constraints by the least change to the values, as in data reconciliation."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sosynth.observations.constraints import (
    TOLERANCE,
    Budget,
    Constraints,
    Formula,
    Order,
    Sum,
    carried_forward,
)
from sosynth.observations.resolution import round_to
from sosynth.parts import Array

_SWEEPS = 40


class _Requirement(NamedTuple):
    constraint: Order | Sum | Budget | Formula
    rows: Array
    """Whether it must hold in each row."""
    exact: Array
    """Whether it must hold with no slack."""


def reconcile(
    table: Array,
    constraints: Constraints,
    mobility: Array,
    steps: Array,
    subject: Array,
    original: Array | None = None,
) -> Array:
    """The table with its constraints restored, and each changed value rounded to its column's step.

    Each cell moves in proportion to its `mobility`, a variance. Zeros and missing values stay. Given the `original`
    from which the table was altered, a row keeps what held in it there. Otherwise it gets what always holds.
    """
    missing = np.isnan(table)
    carried = sorted({column for formula in constraints.formulas for column in formula.terms})

    def with_terms(values: Array) -> Array:
        values = values.copy()
        if carried:
            values[:, carried] = carried_forward(values[:, carried], subject)
        return values

    values = with_terms(table)
    requirements = list(_requirements(constraints, values, None if original is None else with_terms(original), steps))
    broken = np.zeros(len(table), bool)
    for requirement in requirements:
        broken |= _is_broken(requirement, values, steps)
    if not broken.any():
        return table
    requirements = [_Requirement(constraint, rows[broken], exact[broken]) for constraint, rows, exact in requirements]
    mobility = np.where(missing | (table == 0), 0, mobility)[broken]
    mended = _rounded(_projected(values[broken], requirements, mobility), requirements, mobility, steps)
    values[broken] = mended
    return np.where(missing, np.nan, values)


def scale_to_totals(values: Array, group: Array, totals: Array, step: float) -> Array:
    """Positive amounts, scaled and rounded so that those of each group add up to its total. `group` is sorted."""
    running = np.cumsum(values / np.bincount(group, values)[group] * np.round(totals[group] / step))
    return round_to(np.diff(np.round(running), prepend=0) * step, step)


def _requirements(
    constraints: Constraints, table: Array, original: Array | None, steps: Array
) -> Iterator[_Requirement]:
    everywhere, nowhere = np.ones(len(table), bool), np.zeros(len(table), bool)
    for order in constraints.orders:
        yield _Requirement(order, everywhere if original is None else order.slack(original) >= 0, nowhere)
    for budget in constraints.budgets:
        slack = budget.slack(table if original is None else original)
        yield _Requirement(budget, everywhere if original is None else slack > -TOLERANCE, np.abs(slack) < TOLERANCE)
    for total in reversed(constraints.sums):
        held = np.abs(total.error(table if original is None else original)) < TOLERANCE
        yield _Requirement(total, everywhere if original is None and total.is_always else held, everywhere)
    for formula in constraints.formulas:
        yield _Requirement(formula, everywhere if original is None else formula.holds(original, steps), everywhere)


def _excess(requirement: _Requirement, table: Array) -> tuple[Array, list[int], Array]:
    """By how much each row misses the constraint, the columns in it, and that amount's gradient by them."""
    constraint = requirement.constraint
    if isinstance(constraint, Order):
        excess, columns = constraint.margin - constraint.slack(table), [constraint.lower, constraint.upper]
        gradient = np.array([1.0, -1.0])
    elif isinstance(constraint, Budget):
        excess, columns, gradient = -constraint.slack(table), constraint.columns, np.ones(len(constraint.columns))
    elif isinstance(constraint, Sum):
        excess, columns = -constraint.error(table), [*constraint.parts, constraint.total]
        gradient = np.append(np.ones(len(constraint.parts)), -1)
    else:
        excess, columns = constraint.value(table) - table[:, constraint.target], [*constraint.terms, constraint.target]
        gradient = np.nan_to_num(np.column_stack([constraint.gradient(table), -np.ones(len(table))]))
    excess = np.where(requirement.exact, excess, excess.clip(0))
    return np.nan_to_num(np.where(requirement.rows, excess, 0)), columns, gradient


def _is_broken(requirement: _Requirement, table: Array, steps: Array) -> Array:
    excess = np.abs(_excess(requirement, table)[0])
    if isinstance(requirement.constraint, Formula):
        return excess > steps[requirement.constraint.target] / 2 + TOLERANCE
    return excess > TOLERANCE


def _projected(table: Array, requirements: list[_Requirement], mobility: Array) -> Array:
    """Projects on each constraint in turn. No positive value falls below zero."""
    floor = np.where(table > 0, 0, -np.inf)
    for _ in range(_SWEEPS):
        worst = 0.0
        for requirement in requirements:
            excess, columns, gradient = _excess(requirement, table)
            if not excess.any():
                continue
            pull = mobility[:, columns] * gradient
            size = (pull * gradient).sum(axis=1)
            change = pull * np.divide(excess, size, np.zeros_like(excess), where=size > 0)[:, None]
            table[:, columns] = np.maximum(table[:, columns] - change, floor[:, columns])
            worst = max(worst, np.abs(excess).max())
        if worst < TOLERANCE:
            break
    return table


def _rounded(table: Array, requirements: list[_Requirement], mobility: Array, steps: Array) -> Array:
    """What rounding leaves over goes to one column of each constraint: a formula's target, or the largest part."""
    for column, step in enumerate(steps):
        table[:, column] = np.where(mobility[:, column] > 0, round_to(table[:, column], step), table[:, column])
    for requirement in requirements:
        excess, columns, _ = _excess(requirement, table)
        constraint, rows = requirement.constraint, np.flatnonzero(np.abs(excess) > TOLERANCE)
        if isinstance(constraint, Formula):
            chosen, change = np.full(len(rows), constraint.target), excess[rows]
        elif isinstance(constraint, Order):
            chosen = np.full(len(rows), constraint.lower)
            change = -np.ceil(excess[rows] / steps[chosen] - TOLERANCE) * steps[chosen]
        else:
            parts = np.array(constraint.parts if isinstance(constraint, Sum) else columns)
            chosen, change = parts[np.nan_to_num(table[rows][:, parts]).argmax(axis=1)], -excess[rows]
        for column in np.unique(chosen):
            cells = rows[chosen == column]
            before = table[cells, column]
            after = round_to(before + change[chosen == column], float(steps[column]))
            table[cells, column] = (
                np.where(before >= 0, after.clip(0), after) if not isinstance(constraint, Formula) else after
            )
    return table
