"""New people: their attributes, how long they record, and their traits, all drawn together."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, attribute_text, attribute_variables, subsample_indices

from .backoff import Caution
from .sequential import MAX_DUMMIES, SequentialSynthesis

_MAX_PEOPLE = 5000
"""The model learns from a random subsample of more."""
_MAX_COVARIATES = 32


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
        caution: Caution,
        roles: Sequence[str],
        rng: np.random.Generator,
    ) -> People:
        """New people who meet the conditions. `roles` are those of the first traits."""
        meets, rows = self._meet(where), subsample_indices(len(self.traits), rng, _MAX_PEOPLE)
        if where:  # Those who meet the conditions stay, as they may be few.
            rows = np.union1d(rows, np.flatnonzero(meets)[:_MAX_PEOPLE])
        real = self.real(rows)
        # A number may bring a flag for its presence. The days and the conditions come on top of the traits.
        width = 2 * (real.traits.shape[1] + 2) + MAX_DUMMIES * len(self.names)
        synthesis = SequentialSynthesis(len(rows), count, width, min_group, caution, not where, rng)
        if where:
            synthesis.category(meets[rows].astype(int), fixed=1)
        variables = attribute_variables(self._table(), min_group).drop(columns=list(where)).iloc[rows]
        attributes = pd.DataFrame({**_attributes(variables, synthesis), **where}, range(count), self.names)
        synthesis.end_attributes()
        days = synthesis.number(real.days)[0].round()
        traits = [synthesis.number(trait, role or "")[0] for trait, role in zip_longest(real.traits.T, roles)]
        return People(np.column_stack(traits), attributes.to_numpy(object), days)

    def covariates(self, attributes: Array, min_group: int) -> Array:
        """Of people with these attributes."""
        return covariates(pd.DataFrame(attributes, columns=self.names), self._table(), min_group)

    def _table(self) -> pd.DataFrame:
        return pd.DataFrame(self.attributes, range(len(self.traits)), self.names, dtype=object)

    def _meet(self, where: Mapping[str, str]) -> Array:
        table = self._table().reindex(columns=list(where))
        return (table.to_numpy(object) == np.array(list(where.values()), object)).all(axis=1)


def covariates(attributes: pd.DataFrame, real: pd.DataFrame, min_group: int) -> Array:
    """People's attributes as a flag for each common value but one, and as standard scores, by the `real` people's."""
    columns = list[Array]([np.empty((len(attributes), 0))])
    for name, variable in attribute_variables(real, min_group).items():
        if pd.api.types.is_float_dtype(variable):
            numbers = pd.to_numeric(attributes[name], errors="coerce").to_numpy(float)
            # No one person may weigh heavily in a regression.
            limits = sorted([variable.nsmallest(min_group).max(), variable.nlargest(min_group).min()])
            scores = (numbers.clip(*limits) - variable.median()) / (variable.clip(*limits).std() or 1)
            columns.append(np.nan_to_num(scores))
        else:
            counts = real[name].value_counts().drop("", errors="ignore")
            columns += [attributes[name].to_numpy() == value for value in sorted(counts.index[counts >= min_group])[1:]]
    return np.column_stack(columns).astype(float)[:, :_MAX_COVARIATES]


def _attributes(variables: pd.DataFrame, synthesis: SequentialSynthesis) -> dict[str, Array]:
    """Categories come first, so that their shares are exact."""
    drawn, numbers = {}, variables.select_dtypes("number")
    for name, texts in variables.drop(columns=list(numbers)).items():
        codes, categories = pd.factorize(texts, sort=True)
        drawn[name] = categories.to_numpy(object)[synthesis.category(codes)]
    for name, real in numbers.items():
        values, has = synthesis.number(real.to_numpy(), curved=True)
        drawn[name] = attribute_text(np.where(has, values, np.nan), real.to_numpy())
    return drawn
