"""Sequential synthesis of a table of people: each variable is drawn given those before it.

A category comes from a tree. A number's normal score is a linear forecast from selected predictors plus a residual from
a tree leaf, which holds what is not linear. The draws are then corrected until they have the real regression
coefficients and marginal distribution, so that a sample adds little noise of its own to an analysis.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler

from .arrays import group_means, ranks_within
from .backoff import Caution
from .marginal import Marginal
from .selection import forward_selection

MAX_DUMMIES = 30
"""The commonest categories of a variable that become predictors."""
_MIN_MATCHED = 20
"""Fewer new people are drawn independently of one another."""
_CORRECTIONS = 3
_MAX_CANDIDATES = 300
"""Predictors are selected from so many, those most correlated with the variable."""
_TREE_PREDICTORS, _TREE_NEIGHBOURS = 8, 12
"""A tree sees the attributes, this many of the best predictors, and this many of the variables just before."""
_SPLIT_EVIDENCE = 10
"""The chi-squared statistic that a split must reach."""
_MAX_LEAVES = 100
_CLUSTER_WEIGHT = 3
"""Ranks hide a gap between clusters, which is where a split matters most, so a tree weighs the cluster so much more."""
_DITHER = 0.02
"""In normal scores. It keeps people who are drawn independently off the ends of a leaf."""
_MIN_RESIDUAL = 0.05
"""In normal scores. It damps the correction of a variable that its predictors all but fix."""


class _Placement(NamedTuple):
    """Of the new people, in a tree of the real ones."""

    tree: CartSampler
    leaves: Array
    latent: Array
    """A standard normal number for where each lies in their leaf."""


@dataclass
class _Regression:
    chosen: Array
    """Positions of the predictors, best first."""
    fitted: Array
    """For the real people."""
    forecast: Array
    """For the new people."""


class SequentialSynthesis:
    """Holds the variables so far, as predictors, for the real people and for the new."""

    def __init__(
        self,
        people: int,
        count: int,
        width: int,
        min_group: int,
        caution: Caution,
        matched: bool,
        rng: np.random.Generator,
    ) -> None:
        """There is room for `width` predictors. The new people are `matched` unless they must meet conditions."""
        self._real = np.zeros((people, width), np.float32, order="F")
        self._new = np.zeros((count, width), np.float32, order="F")
        self._roles: list[str] = []
        self._attributes = 0
        self._flags: dict[bytes, Array] = {}
        self._min_group, self._caution, self._rng = min_group, caution, rng
        self._matched = matched and count >= _MIN_MATCHED

    def category(self, codes: Array, fixed: int | None = None) -> Array:
        """The new people's codes, which are all `fixed` if that is given."""
        drawn = self._from_tree(codes) if fixed is None else np.full(len(self._new), fixed)
        counts = np.bincount(codes)
        for code in np.argsort(-counts, kind="stable")[1 : min(np.count_nonzero(counts), MAX_DUMMIES)]:
            self._add_predictor(codes == code, drawn == code)
        return drawn

    def number(self, values: Array, role: str = "", *, curved: bool = False) -> tuple[Array, Array]:
        """The new people's values, and whether each would have one, where some real people have NaN.

        Variables with the same `role` are likely to go together. Later ones may depend on the square of a `curved` one.
        """
        known = np.isfinite(values)
        has = self._presence(known)
        if not known.any() or np.ptp(values[known]) == 0:
            return np.full(len(self._new), values[known][0] if known.any() else np.nan), has
        marginal = Marginal.fit(values[known], self._min_group, self._caution.smoothing)
        real = np.zeros(len(values))
        real[known] = marginal.score_of(values[known])
        shares = self._shares(values[known], known, has, marginal, role)
        new = marginal.score_at(shares) * has
        self._add_predictor(real, new, role)
        if curved:
            self._add_predictor(real**2, new**2)
        return marginal.value_at(shares), has

    def end_attributes(self) -> None:
        """The predictors so far are attributes, whose effects a study is about."""
        self._attributes = self._size

    @property
    def _size(self) -> int:
        return len(self._roles)

    def _add_predictor(self, real: Array, new: Array, role: str = "") -> None:
        self._real[:, self._size], self._new[:, self._size] = real, new
        self._roles.append(role)

    def _from_tree(self, codes: Array) -> Array:
        # The column of zeros stands in for predictors where there are none yet.
        real, new = (np.column_stack([np.zeros(len(each)), each[:, : self._size]]) for each in (self._real, self._new))
        dummies = codes[:, None] == np.unique(codes)
        min_gain = _SPLIT_EVIDENCE / 2 * dummies.var(axis=0).mean() / len(codes) / np.sqrt(dummies.shape[1])
        tree = CartSampler.fit_categories(real, codes, self._min_group * self._caution.smoothing, self._rng, min_gain)
        leaves = tree.leaves(new)
        return tree.quantiles(leaves, self._stratified(leaves))

    def _presence(self, known: Array) -> Array:
        """Which new people have a variable that these real people have. Variables with one pattern share the draw."""
        if known.all() or not known.any():
            return np.full(len(self._new), known.all())
        if (key := known.tobytes()) not in self._flags:
            flags = known.astype(float)
            marginal = Marginal.fit(flags, min_group=1, smoothing=1)
            shares = self._shares(flags, np.ones(len(known), bool), np.ones(len(self._new), bool), marginal)
            self._flags[key] = marginal.value_at(shares) > 0.5
            self._add_predictor(known, self._flags[key])
        return self._flags[key]

    def _shares(self, values: Array, known: Array, has: Array, marginal: Marginal, role: str = "") -> Array:
        """Where each new person stands, from 0 to 1, among the `values` of the real people who are `known`."""
        scores = marginal.score_of(values)
        mean, real = scores.mean(), self._real[known, : self._size]
        regression = self._regression(real, scores - mean, role)
        placement = self._place(real, scores - mean, marginal.cluster_of(values), regression, has)
        if self._matched and has.sum() >= _MIN_MATCHED / 2:
            return self._matched_shares(placement, regression, np.std(scores - regression.fitted), marginal, has)
        drawn = placement.tree.quantiles(placement.leaves, ndtr(placement.latent).clip(0, 1 - 1e-9), smoothed=True)
        return ndtr(mean + drawn + self._rng.normal(0, _DITHER, len(drawn))).clip(1e-6, 1 - 1e-6)

    def _matched_shares(
        self, placement: _Placement, regression: _Regression, residual: float, marginal: Marginal, has: Array
    ) -> Array:
        """Evenly spread within each leaf and over all people, and corrected towards the real coefficients."""
        tree, leaves, latent = placement
        strata = 2 * leaves + has
        leaf_offsets, offset = self._rng.random(strata.max() + 1)[strata], self._rng.uniform(0.25, 0.75)
        tiebreak = self._rng.normal(0, 1e-6, len(latent))

        def shares_of(latent: Array) -> Array:
            within = (ranks_within(strata, latent) + leaf_offsets) / np.bincount(strata)[strata]
            scores = tree.quantiles(leaves, within, smoothed=True) + tiebreak + 1e-5 * latent
            ranked = np.sort(scores[has])
            return np.interp(scores, ranked, (np.arange(len(ranked)) + offset) / len(ranked))

        design = self._new[:, regression.chosen]
        design = design - design[has].mean(axis=0)
        gram = (design[has].T @ design[has]).astype(float)
        # With many predictors for few people, a full correction would leave no freedom.
        gram[np.diag_indices(len(gram))] *= 1 + (len(gram) / has.sum()) ** 2
        solver = np.linalg.inv(gram + 1e-3 * np.eye(len(gram)))
        shares = shares_of(latent)
        for _ in range(_CORRECTIONS if len(gram) else 0):
            errors = solver @ (design[has].T @ (marginal.score_at(shares) - regression.forecast)[has])
            latent = latent - design @ errors / (residual + _MIN_RESIDUAL)
            shares = shares_of(latent)
        return shares

    def _regression(self, real: Array, scores: Array, role: str) -> _Regression:
        """Of centred scores on the `real` predictors."""
        centre = real.mean(axis=0)
        predictors = real - centre
        norms = np.linalg.norm(predictors, axis=0)
        relevance = np.abs(scores.astype(np.float32) @ predictors) / (norms + 1e-6)
        relevance[: self._attributes] = np.inf
        candidates = np.argsort(-relevance, kind="stable")[:_MAX_CANDIDATES]
        candidates = candidates[norms[candidates] > 1e-3]
        selected, weights = forward_selection(
            predictors[:, candidates] / norms[candidates],
            scores,
            is_attribute=candidates < self._attributes,
            is_related=np.array([bool(role) and self._roles[index] == role for index in candidates], bool),
            budget=len(scores) / self._caution.people_per_predictor,
            threshold=self._caution.threshold,
        )
        chosen = candidates[selected]
        weights = weights / norms[chosen]
        return _Regression(chosen, predictors[:, chosen] @ weights, (self._new[:, chosen] - centre[chosen]) @ weights)

    def _place(self, real: Array, scores: Array, clusters: Array, regression: _Regression, has: Array) -> _Placement:
        """Within a leaf, the new people's latent numbers follow the forecast as closely as the real scores do."""
        recent = range(max(self._size - _TREE_NEIGHBOURS, 0), self._size)
        seen = np.unique([*range(self._attributes), *regression.chosen[:_TREE_PREDICTORS], *recent]).astype(int)
        features = np.column_stack([regression.fitted, real[:, seen]])
        residuals = scores - regression.fitted
        targets = np.column_stack([scores, residuals, rankdata(np.abs(residuals))])
        targets = targets / (targets.std(axis=0) + 1e-12)
        if np.ptp(clusters):
            targets = np.column_stack([targets, _CLUSTER_WEIGHT * clusters / clusters.std()])
        min_leaf = max(2 * self._min_group * self._caution.smoothing, len(scores) // _MAX_LEAVES)
        tree = CartSampler.fit(features, scores, targets, min_leaf, self._rng, _SPLIT_EVIDENCE / 2 / len(scores))
        real_leaves = tree.leaves(features)
        leaves = tree.leaves(np.column_stack([regression.forecast, self._new[:, seen]]))

        def leaf_means(values: Array) -> Array:
            return group_means(real_leaves, values, len(tree.feature))

        centre = leaf_means(regression.fitted)
        fitted, deviation = regression.fitted - centre[real_leaves], scores - leaf_means(scores)[real_leaves]
        fitted_spread, spread = (np.sqrt(leaf_means(each**2)) + 1e-6 for each in (fitted, deviation))
        correlation = (leaf_means(fitted * deviation) / fitted_spread / spread).clip(0, 0.999)[leaves]
        standard = ((regression.forecast - centre[leaves]) / fitted_spread[leaves]).clip(-4, 4)
        noise = ndtri(self._stratified(2 * leaves + has).clip(1e-9))
        return _Placement(tree, leaves, correlation * standard + np.sqrt(1 - correlation**2) * noise)

    def _stratified(self, strata: Array) -> Array:
        """Uniform numbers that are evenly spread within each stratum."""
        ranks = ranks_within(strata, self._rng.random(len(strata)))
        return (ranks + self._rng.random(strata.max() + 1)[strata]) / np.bincount(strata)[strata]
