"""The best guess at how a column moves within a person, from the rest of its row and what goes on at the time."""

from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart, NormalScores
from sosynth_plugins.generators.common.arrays import balanced_subsample, group_means

from .panel import Panel

_MAX_COLUMNS = 6
_MIN_ROWS = 6
"""For each person. Fewer are all needed to describe their course."""
_MIN_EXPLAINED = 0.1
"""The share of the variance within people below which there is no link."""
_PENALTY = 0.01
"""Of the ridge regression, for each row."""


class RowLink(ModelPart, tag="row-link"):
    """A linear combination of some columns' values and normal scores, as deviations from the person's own means."""

    columns: list[int]
    scales: list[NormalScores]
    weights: Array

    @classmethod
    def fit(cls, scores: Array, earlier: Array, panel: Panel, rng: np.random.Generator) -> Self | None:
        rows = balanced_subsample(panel.person, rng)
        earlier, panel = np.column_stack([earlier[rows], panel.concurrent[rows]]), panel.take(rows)
        target = _deviations(scores[rows], panel)
        if not target.any() or len(rows) < _MIN_ROWS * len(np.unique(panel.person)):
            return None
        deviations = [_deviations(column, panel) for column in earlier.T]
        strength = np.array([abs(each @ target) / (np.linalg.norm(each) + 1e-9) for each in deviations])
        columns = [int(column) for column in np.argsort(-strength)[:_MAX_COLUMNS] if strength[column] > 1e-6]
        if not columns:
            return None
        self = cls(columns, [NormalScores.fit(earlier[:, column]) for column in columns], np.empty(0))
        design = self._design(earlier, panel)
        spread = design.std(axis=0) + 1e-9
        design /= spread
        weights = np.linalg.solve(design.T @ design + _PENALTY * len(rows) * np.eye(len(spread)), design.T @ target)
        self.weights = weights / spread
        freedom = len(rows) - len(np.unique(panel.person))
        explained = 1 - np.var(target - design @ weights) / np.var(target)
        return self if explained - 2 * len(spread) / freedom >= _MIN_EXPLAINED else None

    def __call__(self, earlier: Array, panel: Panel) -> Array:
        return self._design(np.column_stack([earlier, panel.concurrent]), panel) @ self.weights

    def _design(self, earlier: Array, panel: Panel) -> Array:
        terms = []
        for column, scale in zip(self.columns, self.scales, strict=True):
            terms += [earlier[:, column].clip(*scale.values[[0, -1]]), scale.score(earlier[:, column])]
        return np.column_stack([_deviations(term, panel) for term in terms])


def _deviations(values: Array, panel: Panel) -> Array:
    """From each person's mean, and 0 for a missing value."""
    deviations = np.nan_to_num(values - group_means(panel.person, values, panel.people, weight=0)[panel.person])
    return np.where(np.abs(deviations) > 1e-9, deviations, 0)
