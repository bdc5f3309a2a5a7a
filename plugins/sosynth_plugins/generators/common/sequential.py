"""Sequential synthesis of a table of people: each variable is drawn given those before it.

A category comes from a tree. A number's normal score is a linear forecast from selected predictors plus a residual from
a tree leaf, which holds what is not linear. The draws are then corrected until they have the real regression
coefficients and marginal distribution, so that a sample adds little noise of its own to an analysis.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler

from .arrays import group_means, ranks_within
from .marginal import Marginal

RELATED = 2.5
MIN_MATCHED = 20
"""Fewer new people are drawn independently of one another."""
_CORRECTIONS = 3
_MAX_CANDIDATES = 300
_TREE_PREDICTORS, _TREE_NEIGHBOURS = 8, 12
"""A tree sees the attributes, this many of the best predictors, and this many of the variables just before."""
_SPLIT_EVIDENCE = 10
"""The chi-squared statistic that a split must reach."""


@dataclass(frozen=True)
class Caution:
    """How little of the real people's own detail a model takes in."""

    smoothing: int
    """Marginals are smoothed over, and leaves hold, this many times the minimum group."""
    people_per_predictor: float
    """For each so many people, a variable may have one predictor that is not clearly significant."""
    threshold: float
    """The t statistic that makes it so."""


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
        self._real, self._new = (
            np.zeros((people, width), np.float32, order="F"),
            np.zeros((count, width), np.float32, order="F"),
        )
        self._size, self._attributes = 0, 0
        self._roles = np.full(width, "", object)
        self._role = ""
        self._flags: dict[bytes, Array] = {}
        self._min_group, self._caution, self._rng = min_group, caution, rng
        self._matched = matched and count >= MIN_MATCHED

    def add_predictor(self, real: Array, new: Array) -> None:
        self._real[:, self._size], self._new[:, self._size] = real, new
        self._size += 1

    def end_attributes(self) -> None:
        """The predictors so far are attributes, whose effects a study is about."""
        self._attributes = self._size

    def category(self, codes: Array, fixed: int | None = None) -> Array:
        """The new people's codes, which are all `fixed` if that is given."""
        drawn = self._from_tree(codes) if fixed is None else np.full(len(self._new), fixed)
        counts = np.bincount(codes)
        for code in np.argsort(-counts, kind="stable")[1 : min(np.count_nonzero(counts), _MAX_CANDIDATES // 10)]:
            self.add_predictor(codes == code, drawn == code)
        return drawn

    def _from_tree(self, codes: Array) -> Array:
        real, new = (np.column_stack([np.zeros(len(each)), each[:, : self._size]]) for each in (self._real, self._new))
        min_gain = _SPLIT_EVIDENCE / 2 * np.var(codes[:, None] == np.unique(codes), axis=0).mean() / len(codes)
        tree = CartSampler.fit_categories(
            real, codes, self._min_group * self._caution.smoothing, self._rng, min_gain / np.sqrt(len(np.unique(codes)))
        )
        leaves = tree.leaves(new)
        return tree.quantiles(leaves, self._stratified(leaves))

    def number(self, values: Array, role: str = "") -> tuple[Array, Array]:
        """The new people's values, and whether each would have one, where some real people have NaN."""
        known = np.isfinite(values)
        if not known.any() or np.ptp(values[known]) == 0:
            return np.full(len(self._new), values[known][0] if known.any() else np.nan), self._flag(known)
        self._role = ""
        has = self._flag(known)
        self._role = self._roles[self._size] = role
        marginal = Marginal.fit(values[known], self._min_group, self._caution.smoothing)
        scores = marginal.score_of(values[known])
        shares = self._shares(scores, known, has, marginal)
        real = np.zeros(len(values))
        real[known] = scores
        self.add_predictor(real, marginal.score_at(shares) * has)
        return marginal.value_at(shares), has

    def square_last(self) -> None:
        """Lets later variables depend on the last one in a curve."""
        self.add_predictor(self._real[:, self._size - 1] ** 2, self._new[:, self._size - 1] ** 2)

    def _flag(self, known: Array) -> Array:
        if known.all() or not known.any():
            return np.full(len(self._new), known.all())
        if (key := known.tobytes()) not in self._flags:
            marginal = Marginal.fit(known.astype(float), 1, 1)
            everyone = np.ones(len(known), bool), np.ones(len(self._new), bool)
            self._flags[key] = marginal.value_at(self._shares(marginal.score_of(known), *everyone, marginal)) > 0.5
            self.add_predictor(known, self._flags[key])
        return self._flags[key]

    def _shares(self, scores: Array, known: Array, has: Array, marginal: Marginal) -> Array:
        """Where each new person stands in the real distribution, from 0 to 1."""
        real = self._real[known, : self._size]
        centre, scores = real.mean(axis=0), scores - (mean := scores.mean())
        chosen, weights = self._regression(real - centre, scores)
        real_forecast, forecast = ((each[:, chosen] - centre[chosen]) @ weights for each in (real, self._new))
        seen = np.unique(
            [
                *range(self._attributes),
                *chosen[:_TREE_PREDICTORS],
                *range(max(self._size - _TREE_NEIGHBOURS, 0), self._size),
            ]
        ).astype(int)
        tree, latent, leaves = self._tree(
            scores,
            marginal.clusters[np.searchsorted(marginal.scores, scores + mean - 1e-9)],
            np.column_stack([real_forecast, real[:, seen]]),
            np.column_stack([forecast, self._new[:, seen]]),
            has,
        )
        if not self._matched or has.sum() < MIN_MATCHED / 2:
            drawn = mean + tree.quantiles(leaves, ndtr(latent).clip(0, 1 - 1e-9), smoothed=True)
            return ndtr(drawn + self._rng.normal(0, 0.02, len(drawn))).clip(1e-6, 1 - 1e-6)

        strata = 2 * leaves + has
        offsets, offset = self._rng.random(strata.max() + 1)[strata], self._rng.uniform(0.25, 0.75)
        tiebreak = self._rng.normal(0, 1e-6, len(latent))

        def shares_of(latent: Array) -> Array:
            within = (ranks_within(strata, latent) + offsets) / np.bincount(strata)[strata]
            return _shares_by_rank(
                tree.quantiles(leaves, within, smoothed=True) + tiebreak + 1e-5 * latent, has, offset
            )

        design = self._new[:, chosen] - self._new[has][:, chosen].mean(axis=0)
        gram = (design[has].T @ design[has]).astype(float)
        # With many predictors for few people, a full correction would leave no freedom.
        gram[np.diag_indices(len(gram))] *= 1 + (len(chosen) / has.sum()) ** 2
        solver = np.linalg.inv(gram + 1e-3 * np.eye(len(gram)))
        shares, noise = shares_of(latent), np.std(scores - real_forecast) + 0.05
        for _ in range(_CORRECTIONS if len(chosen) else 0):
            latent = latent - design @ (solver @ (design[has].T @ (marginal.score_at(shares) - forecast)[has])) / noise
            shares = shares_of(latent)
        return shares

    def _regression(self, predictors: Array, scores: Array) -> tuple[Array, Array]:
        """The chosen predictors, best first, and their weights. Predictors and scores are centred."""
        norms = np.linalg.norm(predictors, axis=0)
        relevance = np.abs(scores.astype(np.float32) @ predictors) / (norms + 1e-6)
        relevance[: self._attributes] = np.inf
        candidates = np.argsort(-relevance, kind="stable")[:_MAX_CANDIDATES]
        candidates = candidates[norms[candidates] > 1e-3]
        standard = predictors[:, candidates] / norms[candidates]
        gram, cross = (standard.T @ standard).astype(float), scores @ standard
        budget = len(scores) / self._caution.people_per_predictor
        chosen = _forward_selection(
            gram,
            cross,
            float(scores @ scores),
            len(scores),
            candidates < self._attributes,
            (self._roles[candidates] == self._role) & bool(self._role),
            budget,
            self._caution.threshold,
        )
        return candidates[chosen], np.linalg.solve(gram[np.ix_(chosen, chosen)], cross[chosen]) / norms[
            candidates[chosen]
        ]

    def _tree(
        self, scores: Array, clusters: Array, real: Array, new: Array, has: Array
    ) -> tuple[CartSampler, Array, Array]:
        """A tree of the scores; for each new person, a standard normal number that places them in a leaf; the leaves.

        The first column of `real` and `new` is the forecast. In a leaf, the number follows it as real scores do.
        """
        residuals = scores - real[:, 0]
        targets = np.column_stack([scores, residuals, rankdata(np.abs(residuals))])
        targets = targets / (targets.std(axis=0) + 1e-12)
        if np.ptp(clusters):  # Ranks hide a gap between clusters, which is where a split matters most.
            targets = np.column_stack([targets, 3 * clusters / clusters.std()])
        size = max(2 * self._min_group * self._caution.smoothing, len(scores) // 100)
        tree = CartSampler.fit(real, scores, targets, size, self._rng, _SPLIT_EVIDENCE / 2 / len(scores))
        known, leaves, nodes = tree.leaves(real), tree.leaves(new), len(tree.feature)
        centre = group_means(known, real[:, 0], nodes)
        forecast, deviation = real[:, 0] - centre[known], scores - group_means(known, scores, nodes)[known]
        spread, its_spread = (np.sqrt(group_means(known, each**2, nodes)) + 1e-6 for each in (forecast, deviation))
        correlation = (group_means(known, forecast * deviation, nodes) / spread / its_spread).clip(0, 0.999)[leaves]
        noise = ndtri(self._stratified(2 * leaves + has).clip(1e-9))
        standard = ((new[:, 0] - centre[leaves]) / spread[leaves]).clip(-4, 4)
        return tree, correlation * standard + np.sqrt(1 - correlation**2) * noise, leaves

    def _stratified(self, strata: Array) -> Array:
        """Uniform numbers that are evenly spread within each stratum."""
        ranks = ranks_within(strata, self._rng.random(len(strata)))
        return (ranks + self._rng.random(strata.max() + 1)[strata]) / np.bincount(strata)[strata]


def _shares_by_rank(latent: Array, has: Array, offset: float) -> Array:
    ranked = np.sort(latent[has])
    return np.interp(latent, ranked, (np.arange(len(ranked)) + offset) / len(ranked))


def _forward_selection(
    gram: Array,
    cross: Array,
    total: float,
    people: int,
    is_attribute: Array,
    is_related: Array,
    budget: float,
    threshold: float,
) -> list[int]:
    """Least squares, one predictor at a time. The predictors have a norm of 1.

    Attributes come first: all of them if they are within the `budget`, or else those that seem to matter.
    """
    factor, variance, cross = np.zeros((len(gram), len(gram))), np.ones(len(gram)), cross.copy()
    chosen: list[int] = []
    takes_all = is_attribute.sum() <= max(budget, 1)
    while len(chosen) < min(len(gram), people // 3):
        gain = np.where(variance > 1e-3, cross**2 / np.maximum(variance, 1e-3), -1)
        noise = max(total, 0) / (people - len(chosen) - 1) + 1e-9
        best = int(np.where(is_attribute, gain, -1).argmax())
        if not is_attribute[best] or gain[best] < (0 if takes_all else 4 * noise):
            bars = (
                np.where(is_related, threshold / RELATED, threshold)
                if len(chosen) + 1 > budget
                else np.where(is_related, 1 / RELATED, 1)
            )
            best = int((gain / bars**2).argmax())
            needed = bars[best]
            if gain[best] < needed**2 * (noise - gain[best] / (people - len(chosen) - 1)) + 1e-9:
                break
        row = (gram[best] - factor[: len(chosen), best] @ factor[: len(chosen)]) / np.sqrt(variance[best])
        factor[len(chosen)], total = row, total - gain[best]
        cross -= row * cross[best] / np.sqrt(variance[best])
        variance -= row**2
        chosen.append(best)
    return chosen
