"""Whether a description that fits exactly one synthetic subject also fits exactly one real person."""

import numpy as np

from sosynth.evaluation.privacy.person_table import PersonTable
from sosynth.evaluation.privacy.risk import Rate, risk_metric
from sosynth.evaluation.privacy.trials import Experiment, Trial
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array

_TITLE = "Singling out a real person (risk beyond the control)"
_CONDITIONS = 3
_MAX_PREDICATES = 500
_BATCH, _MAX_BATCHES = 500, 20
_MIN_GROWTH = 1.1
"""The search for predicates ends once a batch adds hardly any."""
_UNKNOWN = np.finfo(float).max
"""Stands for a missing value, above the upper bound of every range."""


def singling_out(experiment: Experiment, table: PersonTable) -> Metric:
    if table.values.shape[1] < 2:
        return Metric("singling-out", "privacy", _TITLE, unknown="it needs at least two series or attributes")
    rng = np.random.default_rng(0)
    outcomes = [_outcomes(trial, table, rng) for trial in experiment.trials]
    count = max(map(len, outcomes))
    if not count:
        return Metric("singling-out", "privacy", _TITLE, unknown="no description fits exactly one synthetic subject")
    attack, control = np.concatenate(outcomes).mean(axis=0)
    return risk_metric(
        "singling-out",
        _TITLE,
        Rate(attack, min(count, experiment.n_members)),
        Rate(min(control, 1.0), min(count, experiment.n_non_members)),
    )


def _outcomes(trial: Trial, table: PersonTable, rng: np.random.Generator) -> Array:
    """For each predicate, whether it singles out a member, and how often it would with non-members in their place.

    There are fewer non-members, so each takes the place of each member in turn: the group keeps its size.
    """
    members, non_members, synthetic = (table.values.loc[names].to_numpy() for names in trial)
    bounds = _predicates(synthetic, table.categorical.to_numpy(), rng)
    inside, outside = _matches(members, *bounds), _matches(non_members, *bounds)
    places = np.select([inside == 0, inside == 1], [len(members), 1], 0)
    return np.column_stack([inside == 1, places * outside / len(non_members)])


def _predicates(synthetic: Array, categorical: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """Columns with their lower and upper bounds, each of which fit exactly one synthetic subject.

    A predicate takes a few values of one subject: a category as it is, a number as "this or further from the median".
    """
    medians, width = np.nanmedian(synthetic, axis=0), min(_CONDITIONS, synthetic.shape[1])
    found = np.empty((0, 3, width))
    for _ in range(_MAX_BATCHES):
        columns = np.sort(rng.random((_BATCH, synthetic.shape[1])).argsort(axis=1)[:, :width])
        values = synthetic[rng.integers(len(synthetic), size=(_BATCH, 1)), columns]
        exact, above = categorical[columns] | np.isnan(values), values > medians[columns]
        values = _with_unknown_as_a_value(values)
        low, high = np.where(exact | above, values, -np.inf), np.where(exact | ~above, values, _UNKNOWN / 2)
        unique = _matches(synthetic, columns, low, high) == 1
        before, found = len(found), np.unique(np.vstack([found, np.stack([columns, low, high], 1)[unique]]), axis=0)
        if len(found) >= _MAX_PREDICATES or len(found) < before * _MIN_GROWTH:
            break
    found = rng.permutation(found)[:_MAX_PREDICATES]
    return found[:, 0].astype(int), found[:, 1], found[:, 2]


def _with_unknown_as_a_value(values: Array) -> Array:
    return np.where(np.isnan(values), _UNKNOWN, values)


def _matches(people: Array, columns: Array, low: Array, high: Array) -> Array:
    """How many of the people each predicate fits."""
    people = _with_unknown_as_a_value(people).T
    fits = np.ones((len(columns), people.shape[1]), bool)
    for condition in range(columns.shape[1]):
        values = people[columns[:, condition]]
        fits &= (values >= low[:, [condition]]) & (values <= high[:, [condition]])
    return fits.sum(axis=1)
