"""Several statistics asked in one query, and the histogram as such a statistic."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from scipy import sparse

from sosynth.dp.curator import Curator, VectorQuery, clipped
from sosynth.dp.people import People
from sosynth.parts import Array

Key = TypeVar("Key")
Rows = tuple[Array, Array]
"""A person's position in the batch and a number, for each row."""


@dataclass(frozen=True)
class Statistic:
    """A vector for each person, which is cut to norm 1 and summed. A greater `weight` buys it less noise."""

    query: VectorQuery
    length: int
    weight: float = 1.0


@dataclass(frozen=True)
class Noisy:
    sums: Array
    sigma: float
    """The standard deviation of the noise in each."""


def measure(curator: Curator, purpose: str, share: float, statistics: Mapping[Key, Statistic]) -> dict[Key, Noisy]:
    """The weights are scaled so that the vectors together have at most norm 1."""
    if not statistics:
        return {}
    parts = list(statistics.values())
    weights = np.array([each.weight for each in parts], float)
    weights /= np.linalg.norm(weights)

    def together(people: People) -> Array:
        return np.hstack([weight * clipped(each.query(people)) for weight, each in zip(weights, parts, strict=True)])

    ends = np.cumsum([each.length for each in parts])
    sums, sigma = curator.sum(purpose, share, together, int(ends[-1]))
    answers = zip(statistics, np.split(sums, ends[:-1]), weights, strict=True)
    return {key: Noisy(own / weight, sigma / weight) for key, own, weight in answers}


def head_count(weight: float = 1.0) -> Statistic:
    return Statistic(lambda people: np.ones((len(people), 1)), 1, weight)


def category_histogram(rows: Callable[[People], Rows], categories: int, weight: float = 1.0) -> Statistic:
    """The share of each person's rows in each category, from 0 up."""
    return Statistic(lambda people: _shares(*rows(people), len(people), categories).toarray(), categories, weight)


def ordinal_histogram(rows: Callable[[People], Rows], edges: Array, weight: float = 1.0) -> Statistic:
    """The share of each person's rows between the edges, times `strategy`. The outer bins take all that lies beyond."""
    bins = len(edges) - 1

    def query(people: People) -> Array:
        person, values = rows(people)
        position = np.where(np.isnan(values), np.nan, np.searchsorted(edges[1:-1], values))
        return _shares(person, position, len(people), bins) @ strategy(bins)

    return Statistic(query, bins, weight)


@cache
def strategy(bins: int) -> Array:
    """Cosines, weighted towards low frequencies, in rows of norm 1.

    Measured through these, a distribution's location and spread get far less noise than in a plain histogram.
    """
    frequency = np.arange(bins)
    cosines = np.cos(np.pi * np.outer((frequency + 0.5) / bins, frequency)) / np.sqrt(frequency + 1)
    return cosines / np.linalg.norm(cosines, axis=1, keepdims=True)


def each_person(values: Array) -> Rows:
    return np.arange(len(values)), np.asarray(values, float)


def _shares(person: Array, category: Array, people: int, categories: int) -> sparse.csr_array:
    """Rows with NaN, or with no such category, do not count."""
    counted = (category >= 0) & (category < categories)
    cells, counts = np.unique(
        person[counted] * np.int64(categories) + category[counted].astype(int), return_counts=True
    )
    rows, columns = np.divmod(cells, categories)
    totals = np.bincount(rows, counts, minlength=people)
    return sparse.csr_array((counts / totals[rows], (rows, columns)), shape=(people, categories))
