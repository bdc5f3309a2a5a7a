"""Ridge regression for how long activities last, and for the gaps between events."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array

from sosynth.plugin import Array, ModelPart, NormalScores
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

PENALTY = 5
PARTS_OF_DAY = 12


class DurationModel(ModelPart, tag="duration-model"):
    """A regression for each group, from categories to the normal score of a wait among the group's real ones."""

    scales: list[NormalScores]
    weights: Array
    """(group, feature, category)."""
    spread: Array
    """What each regression leaves unexplained. It is drawn, as predictions alone would all be middling."""

    @classmethod
    def fit(cls, seconds: Array, group: Array, groups: int, time: Array, features: Array, categories: int) -> Self:
        """`features` has a row for each wait, of numbers below `categories`; -1 is the last of them."""
        from sklearn.linear_model import Ridge

        scales, scores = [], np.zeros(len(seconds))
        for members in (group == index for index in range(groups)):
            scales.append(NormalScores.fit(seconds[members] if members.any() else seconds))
            scores[members] = scales[-1].score(seconds[members])
        features = _with_calendar(features, time)
        shape = groups, features.shape[1], max(categories, PARTS_OF_DAY)
        cells = np.ravel_multi_index((group[:, None], np.arange(shape[1]), features), shape, "wrap").ravel()
        used, column = np.unique(cells, return_inverse=True)
        design = csr_array((np.ones(len(cells)), (np.arange(len(cells)) // shape[1], column)))
        ridge, weights = Ridge(PENALTY, fit_intercept=False, solver="lsqr").fit(design, scores), np.zeros(shape)
        weights.flat[used] = ridge.coef_
        return cls(scales, weights, np.sqrt(group_means(group, 1 - ridge.predict(design) ** 2, groups).clip(0.01)))

    def draw(self, group: int, time: Array, features: Array, rng: np.random.Generator) -> Array:
        features = _with_calendar(features, time)
        predicted = self.weights[group, np.arange(features.shape[1]), features].sum(axis=1)
        waits = self.scales[group].value(rng.normal(predicted, self.spread[group]))
        return waits * rng.uniform(0.98, 1.02, len(waits))  # So that a rare activity's real waits do not come back.


def _with_calendar(features: Array, time: Array) -> Array:
    return np.column_stack(
        [features, time % DAY_SECONDS * PARTS_OF_DAY // DAY_SECONDS, time // DAY_SECONDS % 7]
    ).astype(int)
