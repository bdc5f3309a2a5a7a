"""The distribution of one trait across people, smoothed so that no real person's value can be read from it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri

from sosynth.plugin import Array


@dataclass(frozen=True)
class Marginal:
    """Interpolates between the means of groups of neighbouring people. A value that a group shares stays exact."""

    ranked: Array
    """The real values, in order."""
    scores: Array
    """Their normal scores. Equal values have the same."""
    is_atom: Array
    knots: Array
    """A row of scores and a row of values."""
    limits: Array
    """For each rank, the scores at which its cluster starts and ends."""

    @classmethod
    def fit(cls, values: Array, min_group: int, smoothing: int) -> Self:
        """Groups are `smoothing` times the minimum size."""
        ranked = np.sort(values)
        _, first, inverse, counts = np.unique(ranked, return_index=True, return_inverse=True, return_counts=True)
        scores = ndtri((first + counts / 2) / len(ranked))[inverse]
        positions = ndtri((np.arange(len(ranked)) + 0.5) / len(ranked))
        clusters = np.split(np.arange(len(ranked)), _cluster_starts(ranked, min_group * smoothing))
        limits = np.repeat([positions[rows[[0, -1]]] for rows in clusters], [len(rows) for rows in clusters], axis=0).T
        knots = np.hstack([_knots(ranked[rows], positions[rows], min_group, smoothing) for rows in clusters])
        return cls(ranked, scores, counts[inverse] >= min_group, knots, limits)

    def score_of(self, values: Array) -> Array:
        """Of real values."""
        return self.scores[np.searchsorted(self.ranked, values)]

    def cluster_of(self, values: Array) -> Array:
        """Of real values, a number that each cluster shares."""
        return np.unique(self.limits[0], return_inverse=True)[1][np.searchsorted(self.ranked, values)]

    def score_at(self, shares: Array) -> Array:
        return self.scores[self._rank(shares)]

    def value_at(self, shares: Array) -> Array:
        rank = self._rank(shares)
        # No value falls into the gap between two clusters.
        positions = np.clip(ndtri(shares), *self.limits[:, rank])
        return np.where(self.is_atom[rank], self.ranked[rank], np.interp(positions, *self.knots))

    def _rank(self, shares: Array) -> Array:
        return np.minimum(shares * len(self.ranked), len(self.ranked) - 1).astype(int)


def _cluster_starts(ranked: Array, size: int) -> list[int]:
    """After each gap that is wider than the two groups on either side of it, as between the ill and the healthy."""
    index = np.arange(size, len(ranked) - size + 1)
    below = ranked[index - 1] - ranked[np.maximum(index - 2 * size, 0)]
    above = ranked[np.minimum(index + 2 * size, len(ranked)) - 1] - ranked[index]
    starts: list[int] = []
    for start in index[ranked[index] - ranked[index - 1] > np.maximum(below, above)]:
        if start - max(starts, default=0) >= size:
            starts.append(start)
    return starts


def _knots(ranked: Array, positions: Array, min_group: int, smoothing: int) -> Array:
    """The outermost groups stand at their medians, so that it does not matter how extreme anyone is."""
    count = len(ranked)
    trimmed = min(min_group // 2, (count - 1) // 4)
    winsorised = ranked.clip(ranked[trimmed], ranked[-1 - trimmed])
    groups = min(max(count // (min_group * smoothing), 2), count)
    edges = np.linspace(0, count, groups + 1).round().astype(int)
    starts, sizes = edges[:-1], np.diff(edges)
    scores, values = (
        np.add.reduceat(each, starts) / sizes
        for each in (positions.clip(positions[trimmed], positions[-1 - trimmed]), winsorised)
    )
    if count < 2:
        return np.array([scores, values])
    # Beyond those the distribution goes on as it runs between them, and stops short of the most extreme person.
    slopes = np.diff(values)[[0, -1]] / np.diff(scores)[[0, -1]]
    ends = values[[0, -1]] + slopes * (positions[[0, -1]] - scores[[0, -1]])
    ends = ends.clip(min(ranked[:2].mean(), values[0]), max(ranked[-2:].mean(), values[-1]))
    return np.array([[positions[0] - 1e-9, *scores, positions[-1] + 1e-9], [ends[0], *values, ends[1]]])
