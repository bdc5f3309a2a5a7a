"""Building blocks for generators: a marginal and a conditional distribution that a model file can hold."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from sosynth.parts import Array, ModelPart

_MAX_KNOTS = 120
MAX_TREE_ROWS = 30_000
"""A tree learns from a random subsample of longer tables, so that its cost is bounded."""
_MAX_DEPTH = 18
_MAX_CATEGORIES = 24
"""A tree's splits separate this many of the commonest categories."""


class NormalScores(ModelPart, tag="normal-scores"):
    """Maps values to standard normal scores and back, linearly between some of their quantiles."""

    values: Array
    scores: Array

    @classmethod
    def fit(cls, values: Array, person: Array | None = None, min_group: int = 1) -> Self:
        """Where `person` numbers each value's person, each stretch between knots holds `min_group` people's values.

        Otherwise the map would linger at the values of each real person who differs from the others.
        """
        from scipy.special import ndtri

        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        if not len(distinct):
            return cls(np.zeros(1), np.zeros(1))
        scores = ndtri((counts.cumsum() - counts / 2) / counts.sum())
        knots = np.searchsorted(scores, np.linspace(scores[0], scores[-1], _MAX_KNOTS))
        knots = np.unique(knots.clip(0, len(scores) - 1))
        if len(distinct) <= _MAX_KNOTS:
            knots = np.arange(len(distinct))
        if person is not None:
            knots = knots[_shared_knots(distinct[knots], values, person, min_group)]
        return cls(distinct[knots].astype(float), scores[knots])

    def score(self, values: Array) -> Array:
        """NaN stays NaN."""
        return np.where(np.isnan(values), np.nan, np.interp(values, self.values, self.scores))

    def value(self, scores: Array) -> Array:
        return np.interp(scores, self.scores, self.values)

    def nearest(self, scores: Array) -> Array:
        """The value of the nearest knot, for a quantity that takes few values."""
        return self.values[np.searchsorted((self.scores[1:] + self.scores[:-1]) / 2, scores)]


def _shared_knots(knots: Array, values: Array, person: Array, min_group: int) -> Array:
    """The positions of the knots that stay, among them the first and the last."""
    known = np.isfinite(values)
    holds = np.zeros((len(knots), person.max() + 1), bool)
    holds[np.searchsorted(knots, values[known]), person[known]] = True
    min_group = min(min_group, holds.any(axis=0).sum())
    kept = [0]
    for index in range(1, len(knots) - 1):
        if (
            min(
                holds[rows].any(axis=0).sum()
                for rows in (slice(kept[-1] + (len(kept) > 1), index + 1), slice(index + 1, None))
            )
            >= min_group
        ):
            kept.append(index)
    return np.unique([*kept, len(knots) - 1])


class CartSampler(ModelPart, tag="cart-sampler"):
    """A conditional distribution: a decision tree whose leaves keep the values that fell into them."""

    feature: Array
    threshold: Array
    children: Array
    """A leaf is its own child, so every row can take `depth` steps."""
    depth: int
    starts: Array
    """Where each node's values start."""
    values: Array
    """Sorted within each leaf."""

    @classmethod
    def fit(
        cls,
        features: Array,
        values: Array,
        targets: Array,
        min_leaf: int,
        rng: np.random.Generator,
        min_gain: float = 0,
    ) -> Self:
        """The splits separate `targets`, and leave at least `min_leaf` of the `values` in each leaf.

        Each lowers the targets' mean variance by at least `min_gain`.
        """
        from sklearn.tree import DecisionTreeRegressor

        rows = subsample_indices(len(values), rng)
        features, values = features[rows].astype(np.float32), values[rows]
        model = DecisionTreeRegressor(
            min_samples_leaf=min_leaf,
            max_depth=_MAX_DEPTH,
            min_impurity_decrease=min_gain,
            random_state=rng.integers(2**31),
        )
        tree = model.fit(features, targets[rows]).tree_
        leaf, nodes = tree.apply(features), np.arange(tree.node_count)
        children = np.column_stack([tree.children_left, tree.children_right])
        order = np.lexsort((values, leaf))
        return cls(
            feature=tree.feature.clip(0),
            threshold=tree.threshold.copy(),
            children=np.where(children < 0, nodes[:, None], children),
            depth=tree.max_depth,
            starts=np.searchsorted(leaf[order], np.arange(tree.node_count + 1)),
            values=values[order],
        )

    @classmethod
    def fit_categories(
        cls, features: Array, categories: Array, min_leaf: int, rng: np.random.Generator, min_gain: float = 0
    ) -> Self:
        """For values with no order."""
        distinct, counts = np.unique(categories, return_counts=True)
        common = distinct[np.argsort(-counts, kind="stable")[:_MAX_CATEGORIES]]
        return cls.fit(features, categories, categories[:, None] == common, min_leaf, rng, min_gain)

    def draw(self, features: Array, rng: np.random.Generator, smoothed: bool = False) -> Array:
        """One of the values in each row's leaf or, if `smoothed`, a new value between two neighbours there."""
        return self.draw_from(self.leaves(features), rng, smoothed)

    def leaves(self, features: Array) -> Array:
        cells, children = features.astype(np.float32).ravel(), self.children.ravel()
        rows, node = np.arange(len(features)) * features.shape[1], np.zeros(len(features), int)
        for _ in range(self.depth):
            node = children.take(2 * node + (cells.take(rows + self.feature.take(node)) > self.threshold.take(node)))
        return node

    def draw_from(self, leaves: Array, rng: np.random.Generator, smoothed: bool = False) -> Array:
        return self.quantiles(leaves, rng.random(len(leaves)), smoothed)

    def quantiles(self, leaves: Array, shares: Array, smoothed: bool = False) -> Array:
        """In each of the leaves, the value that a share of its values lie below."""
        start, size = self.starts[leaves], self.starts[leaves + 1] - self.starts[leaves]
        if not smoothed:
            return self.values[start + (shares * size).astype(int)]
        position = np.clip(shares * size - 0.5, 0, size - 1)
        below = position.astype(int)
        low, high = self.values[start + below], self.values[start + np.minimum(below + 1, size - 1)]
        return low + (high - low) * (position - below)

    def shares(self, values: Sequence[float]) -> Array:
        """A row for each node, with the share of its values that equal each of these."""
        counts = np.vstack([np.zeros(len(values)), np.cumsum(self.values[:, None] == values, axis=0)])
        return np.diff(counts[self.starts], axis=0) / np.maximum(np.diff(self.starts), 1)[:, None]


def subsample_indices(count: int, rng: np.random.Generator, limit: int = MAX_TREE_ROWS) -> Array:
    """The numbers below `count` in order, or `limit` of them at random."""
    return np.arange(count) if count <= limit else np.sort(rng.choice(count, limit, replace=False))
