"""New people: attributes that several real people share, and traits from a Gaussian copula."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

from sosynth.plugin import MIN_GROUP_SIZE, Array, ModelPart

BLUR = 0.25
"""The share of a trait's variance that is drawn apart from the others, so that nobody is a blend of real people."""
CANDIDATES = 8
KEEP_AWAY = 0.6
"""The least distance to a real person, as a share of that person's distance to their nearest real neighbour."""
STRATIFIED = 20
"""So many new people are spread evenly over each trait's range, which takes the luck out of a cohort."""


class Population(ModelPart, tag="population"):
    traits: Array
    """A row for each real person."""
    weights: Array
    names: list[str]
    """Of the attributes."""
    attributes: list[list[str]]
    """A row for each real person."""

    @classmethod
    def fit(cls, traits: Array, weights: Array, attributes: pd.DataFrame) -> Self:
        """`weights` says how much data each person has, so that a thin record counts for less."""
        return cls(traits, weights / weights.sum(), list(attributes), attributes.fillna("").to_numpy().tolist())

    def real(self, who: Array) -> tuple[Array, Array]:
        """Traits and attributes of real people."""
        return self.traits[who], np.array(self.attributes, object)[who]

    def count(self, where: Mapping[str, str]) -> int:
        """How many real people meet the conditions."""
        return int(self._meeting(where).sum())

    def draw(self, count: int, where: Mapping[str, str], rng: np.random.Generator) -> tuple[Array, Array]:
        """Traits and attributes of new people who meet the conditions."""
        attributes = self._attributes(count, where, rng)
        varied = np.ptp(self.traits, axis=0) > 0
        traits = np.tile(self.traits[0], (count, 1))
        if not varied.any():
            return traits, attributes
        real = self.traits[:, varied]
        scores = ndtri((rankdata(real, axis=0) - 0.5) / len(real))
        scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
        explained, expected = self._effects(scores, attributes)
        residual = np.linalg.qr(scores - explained, mode="r") / np.sqrt(len(real))
        together = rng.standard_normal((CANDIDATES, count, len(residual))) @ residual
        apart = rng.standard_normal(together.shape) * np.linalg.norm(residual, axis=0)
        # Traits that say nearly the same must go on agreeing.
        closest = (np.square(scores.T @ scores / len(real)) - np.eye(real.shape[1])).max(axis=0)
        blur = BLUR * np.clip(1 - closest, 0, 1)
        candidates = expected + np.sqrt(1 - blur) * together + np.sqrt(blur) * apart
        shares = ndtr(_strangers(candidates, scores))
        if count >= STRATIFIED and not where:
            shares = (rankdata(shares, axis=0) - rng.random(shares.shape)) / count
        traits[:, varied] = self._values(real, shares)
        return traits, attributes

    def _table(self) -> pd.DataFrame:
        """The attributes, empty where a value is rare."""
        table = pd.DataFrame(self.attributes, index=range(len(self.traits)), columns=self.names, dtype=object)
        for name in table:
            table[name] = table[name].where(table[name].map(table[name].value_counts()) >= MIN_GROUP_SIZE, "")
        return table

    def _meeting(self, where: Mapping[str, str]) -> Array:
        table = self._table().reindex(columns=list(where))
        return (table.to_numpy(object) == np.array(list(where.values()), object)).all(axis=1)

    def _attributes(self, count: int, where: Mapping[str, str], rng: np.random.Generator) -> Array:
        """Each attribute comes from the real people who match the earlier ones, for as long as they are a crowd."""
        table, meeting = self._table().to_numpy(), np.flatnonzero(self._meeting(where))
        drawn = np.empty((count, len(self.names)), object)
        for row in drawn if self.names else ():
            alike = meeting
            for at in range(len(row)):
                row[at] = table[rng.choice(alike), at]
                narrower = alike[table[alike, at] == row[at]]
                alike = narrower if len(narrower) >= MIN_GROUP_SIZE else alike
        return drawn

    def _effects(self, scores: Array, attributes: Array) -> tuple[Array, Array]:
        """What attributes explain of the real people's scores, and what they predict for the new people's."""
        if not self.names:
            return np.zeros_like(scores), np.zeros(scores.shape[1])
        flags = pd.get_dummies(pd.DataFrame(np.vstack([self._table(), attributes]))).to_numpy(float)
        real, new = np.split(flags - flags[: len(scores)].mean(axis=0), [len(scores)])
        effects = np.linalg.solve(real.T @ real + MIN_GROUP_SIZE * np.eye(real.shape[1]), real.T @ scores)
        return real @ effects, new @ effects

    def _values(self, real: Array, shares: Array) -> Array:
        """Quantiles of each trait. They stop short of the most extreme person."""
        values = np.empty_like(shares)
        for at, column in enumerate(real.T):
            order = np.argsort(column, kind="stable")
            places, ranked = self.weights[order].cumsum() - self.weights[order] / 2, column[order]
            if len(ranked) >= MIN_GROUP_SIZE:
                ranked[[0, -1]] = (ranked[[0, -1]] + ranked[[1, -2]]) / 2
            ends = [ranked[0], *(ranked[1:] + ranked[:-1]) / 2, ranked[-1]]
            values[:, at] = np.interp(shares[:, at], [0, *(places[1:] + places[:-1]) / 2, 1], ends)
        return values


def _strangers(candidates: Array, real: Array) -> Array:
    """For each new person, the first candidate who is not much nearer to a real person than their real neighbour is."""
    real = real[:: len(real) // 2000 + 1]
    between = cdist(real, real)
    neighbour = np.where(between > 0, between, np.inf).min(axis=1)
    room = np.array([(cdist(each, real) / neighbour).min(axis=1) for each in candidates])
    return candidates[np.minimum(room, KEEP_AWAY).argmax(axis=0), np.arange(candidates.shape[1])]
