"""Cuts an axis of time into periods that each hold enough people."""

import numpy as np

from sosynth.plugin import Array

_MAX_PERIODS = 24
_GROUPS = 3
"""A period has so many times the minimum group, so that it can tell two arms apart, or else most of the people."""


def period_edges(times: Array, person: Array, min_group: int) -> Array:
    """Of periods with about equal numbers of rows, each merged with the next until it has enough people."""
    people = min(_GROUPS * min_group, len(np.unique(person)) * 2 / 3)
    if len(edges := np.unique(times)) > _MAX_PERIODS:
        edges = np.unique(np.quantile(times, np.arange(1, _MAX_PERIODS) / _MAX_PERIODS, method="higher"))
    present = np.zeros((len(edges) + 1, person.max() + 1), bool)
    present[np.searchsorted(edges, times, side="right"), person] = True
    kept, start = [], 0
    for index, edge in enumerate(edges, 1):
        if min(present[start:index].any(axis=0).sum(), present[index:].any(axis=0).sum()) >= people:
            kept.append(edge)
            start = index
    return np.array(kept, float)
