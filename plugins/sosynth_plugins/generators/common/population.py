"""New people: their attributes, how long they record, and their traits, all drawn together."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, attribute_text, attribute_variables, subsample_indices

from .sequential import Caution, SequentialSynthesis

CAUTION = (Caution(1, 10, 3), Caution(2, 40, 4), Caution(3, 200, 6), Caution(10, 1000, 12))
"""At each step of backing off."""
_MAX_PEOPLE = 5000
"""The model learns from a random subsample of more."""
_MAX_COVARIATES = 8


class People(NamedTuple):
    """Each has a row for each person."""

    traits: Array
    attributes: Array
    """As text."""
    days: Array
    """The length of the recording that the traits describe, or NaN where that is not known."""


class Population(ModelPart, tag="population"):
    """The real people. The model of them is fitted when it is needed, since it depends on the request."""

    traits: Array
    names: list[str]
    """Of the attributes."""
    attributes: list[list[str]]
    days: Array | None = None

    def real(self, rows: Array) -> People:
        days = np.full(len(self.traits), np.nan) if self.days is None else self.days
        return People(self.traits[rows], np.array(self.attributes, object)[rows], days[rows])

    def count(self, where: Mapping[str, str], min_group: int) -> int:
        """How many real people meet the conditions, or 0 if they are too few."""
        count = int(self._meet(where).sum())
        return count if count >= min_group or not where else 0

    def draw(
        self,
        count: int,
        where: Mapping[str, str],
        min_group: int,
        backoff: int,
        roles: list[str],
        rng: np.random.Generator,
    ) -> People:
        """New people who meet the conditions."""
        meets = self._meet(where)
        # Those who meet the conditions all stay, as they may be few.
        rows = np.union1d(
            subsample_indices(len(meets), rng, _MAX_PEOPLE), np.flatnonzero(meets)[: _MAX_PEOPLE * bool(where)]
        )
        variables = attribute_variables(self._table(), min_group).drop(columns=list(where)).iloc[rows]
        real = self.real(rows)
        width = 2 * (real.traits.shape[1] + 2) + 32 * len(self.names)
        synthesis = SequentialSynthesis(len(rows), count, width, min_group, CAUTION[backoff], not where, rng)
        if where:
            synthesis.category(meets[rows].astype(int), fixed=1)
        drawn = _attributes(variables, synthesis)
        synthesis.end_attributes()
        attributes = pd.DataFrame({**drawn, **where}, range(count)).reindex(columns=self.names).to_numpy(object)
        days = synthesis.number(real.days)[0].round()
        return People(
            np.column_stack(
                [
                    synthesis.number(trait, role)[0]
                    for trait, role in zip(real.traits.T, [*roles, *[""] * real.traits.shape[1]], strict=False)
                ]
            ),
            attributes,
            days,
        )

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(self.attributes, range(len(self.traits)), self.names, dtype=object)

    def _meet(self, where: Mapping[str, str]) -> Array:
        table = self._table().reindex(columns=list(where))
        return (table.to_numpy(object) == np.array(list(where.values()), object)).all(axis=1)


def covariates(attributes: pd.DataFrame, min_group: int) -> Array:
    """The first attributes as columns of numbers."""
    variables = attribute_variables(attributes, min_group)
    if variables.empty:
        return np.empty((len(attributes), 0))
    design = pd.get_dummies(variables, drop_first=True).astype(float)
    return design.fillna(design.mean()).to_numpy()[:, :_MAX_COVARIATES]


def _attributes(variables: pd.DataFrame, synthesis: SequentialSynthesis) -> dict[str, Array]:
    """Categories come first, so that their shares are exact."""
    drawn, numbers = {}, variables.select_dtypes("number")
    for name, texts in variables.drop(columns=list(numbers)).items():
        codes, categories = pd.factorize(texts, sort=True)
        drawn[name] = categories.to_numpy(object)[synthesis.category(codes)]
    for name, real in numbers.items():
        values, has = synthesis.number(real.to_numpy())
        synthesis.square_last()
        drawn[name] = attribute_text(np.where(has, values, np.nan), real.to_numpy())
    return drawn
