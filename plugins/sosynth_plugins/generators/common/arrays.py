"""Operations on rows that belong to numbered groups."""

from collections.abc import Iterator

import numpy as np

from sosynth.plugin import Array, subsample_indices


def positions(groups: Array) -> Array:
    """Each row's position in its group. `groups` is sorted."""
    return np.arange(len(groups)) - np.searchsorted(groups, groups)


def ranks_within(groups: Array, keys: Array) -> Array:
    """Each row's rank in its group by `keys`, from 0."""
    order, ranks = np.lexsort((keys, groups)), np.empty(len(groups), int)
    ranks[order] = positions(groups[order])
    return ranks


def lockstep(sequence_id: Array) -> Iterator[Array]:
    """The first rows of all sequences, then the second rows, and so on. `sequence_id` is sorted."""
    position = positions(sequence_id)
    yield from np.split(np.argsort(position, kind="stable"), np.bincount(position).cumsum()[:-1])


def group_means(groups: Array, values: Array, count: int, prior: float = 0.0, weight: float = 1e-12) -> Array:
    """The mean of each group's finite values, drawn towards `prior` as if by `weight` more values.

    With a weight of 0, that of an empty group is NaN.
    """
    known = np.isfinite(values)
    sums, sizes = (np.bincount(groups[known], weights, count) for weights in (values[known], None))
    return (sums + prior * weight) / np.where(sizes + weight > 0, sizes + weight, np.nan)


def balanced_subsample(person: Array, rng: np.random.Generator) -> Array:
    """Rows for a tree to learn from, in order. Nobody has more of them than the person at the upper quartile."""
    sizes = np.bincount(person)
    if not len(sizes):
        return np.empty(0, int)
    limit = np.quantile(sizes[sizes > 0], 0.75, method="higher")
    rows = np.flatnonzero(ranks_within(person, rng.random(len(person))) < limit)
    return rows[subsample_indices(len(rows), rng)]


def count_holders(keys: Array, person: Array, count: int = 0) -> Array:
    """For each whole number in `keys`, how many people have it."""
    people = person.max(initial=0) + 1
    return np.bincount(np.unique(keys * people + person) // people, minlength=count)
