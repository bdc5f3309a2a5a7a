"""The case of a value, how often a person has each, and the least change that gives drawn cases those rates."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from sosynth.plugin import Array
from sosynth_plugins.generators.common.arrays import ranks_within

from .panel import Panel

FREE, RESTING, SUM, FULL, ZERO, ABSENT = range(6)
"""A value is free, the person's resting value, the sum of its parts, all the time that is left, zero, or absent."""
RATED = 3
"""A person has rates of absent values, of zeros among the others, and of the column's main tie among the rest."""
STRATA = 2
"""Rates are apart for the rows in which a reference column is absent or zero, as on a day off the wrist."""
RATES = STRATA * RATED + 1
"""The last is how many values a person has in a day, where a day has several rows."""
_MIN_ASSOCIATION = 0.3
_MIN_PROBABILITY = 0.01
"""A case that is less likely in a row is taken to be impossible there."""
_RUN_WIDTH, _RUN_WEIGHT = 2.0, 6.0
"""Rows whose neighbours, about so many to each side, have a case gain up to so much in log odds of being given it."""


def is_empty(values: Array) -> Array:
    return np.isnan(values) | (values == 0)


def find_reference(values: Array, earlier: Array) -> int | None:
    """The earlier column whose being absent or zero tells most about this one's."""
    flags = is_empty(np.column_stack([earlier, values])).astype(float)
    flags -= flags.mean(axis=0)
    norms = np.linalg.norm(flags, axis=0) + 1e-9
    association = np.abs(flags[:, -1] @ flags[:, :-1]) / norms[-1] / norms[:-1]
    return int(association.argmax()) if association.max(initial=0) >= _MIN_ASSOCIATION else None


def case_rates(cases: Array, rated: Sequence[int], stratum: Array, panel: Panel) -> Array:
    """A row for each person, with a column for each `rated` case and stratum. NaN where they have no such rows."""
    person, people = panel.person, panel.people
    group, among, rates = person * STRATA + stratum, np.ones(len(cases), bool), []
    for case in rated:
        hits, sizes = (np.bincount(group[among], weights, people * STRATA) for weights in (cases[among] == case, None))
        rates.append((hits / np.where(sizes > 0, sizes, np.nan)).reshape(people, STRATA))
        among &= cases != case
    days = _days(panel)
    present = np.bincount(person, cases != ABSENT, people) / np.where(days > 0, days, np.nan)
    varies = len(panel) > 2 * days.sum() and 0.02 < np.mean(cases == ABSENT) < 0.98
    return np.column_stack([*rates, present if varies else np.full(people, np.nan)])


def _days(panel: Panel) -> Array:
    opens = (np.diff(panel.elapsed // 1, prepend=-1) != 0) | (np.diff(panel.subject, prepend=-1) != 0)
    return np.bincount(panel.person, opens, panel.people)


def _with_daily_count(rates: Array, sizes: Array, wanted: Array) -> Array:
    """Rates of absence by person and stratum, shifted in log odds until the `wanted` number of rows is present."""
    odds, low, high = logit(rates), np.full(len(rates), -4.0), np.full(len(rates), 4.0)
    for _ in range(12):
        shift = (low + high) / 2
        too_many = np.nansum(sizes * expit(-odds - shift[:, None]), axis=1) > wanted
        low, high = np.where(too_many, shift, low), np.where(too_many, high, shift)
    return np.where(np.isnan(wanted)[:, None], rates, expit(odds + shift[:, None]))


def with_rates(
    cases: Array,
    rated: Sequence[int],
    probabilities: Array,
    rates: Array,
    stratum: Array,
    panel: Panel,
    fallback: int,
    rng: np.random.Generator,
) -> Array:
    """The cases, changed where that is likeliest until each person has their `rates`.

    `probabilities` has a column for each `rated` case. A row that loses its case takes the `fallback`.
    """
    cases, group, among = cases.copy(), panel.person * STRATA + stratum, np.ones(len(cases), bool)
    left, rates = np.ones(len(cases)), rates.clip(0)
    sizes = np.bincount(group, minlength=panel.people * STRATA).reshape(-1, STRATA)
    rates[:, :STRATA] = _with_daily_count(rates[:, :STRATA].clip(0, 1), sizes, rates[:, -1] * _days(panel))
    for index, case in enumerate(rated):
        rows, rate = np.flatnonzero(among), rates[:, index * STRATA : (index + 1) * STRATA].ravel()
        has, probability = cases[rows] == case, probabilities[rows, index] / np.maximum(left[rows], _MIN_PROBABILITY)
        if case != fallback and probability.any():
            wanted = np.floor(rate * np.bincount(group[rows], minlength=len(rate)) + rng.uniform(0.4, 0.6, len(rate)))
            lacking = np.nan_to_num(wanted - np.bincount(group[rows], has, len(rate)))[group[rows]]
            odds = logit(probability.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
            odds += _RUN_WEIGHT * gaussian_filter1d(has.astype(float), _RUN_WIDTH)
            movable = np.flatnonzero(
                np.where(
                    has,
                    (lacking < 0) & (probability < 1 - _MIN_PROBABILITY),
                    (lacking > 0) & (probability > _MIN_PROBABILITY),
                )
            )
            priority = np.sign(lacking[movable]) * odds[movable] + rng.gumbel(size=len(movable))
            moved = movable[ranks_within(group[rows[movable]], -priority) < np.abs(lacking[movable])]
            cases[rows[moved]] = np.where(has[moved], fallback, case)
        among &= cases != case
        left -= probabilities[:, index]
    return cases
