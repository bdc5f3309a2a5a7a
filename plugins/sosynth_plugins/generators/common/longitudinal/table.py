"""Sequences of rows, drawn column by column. All sequences advance together, one row at a time."""

from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.arrays import lockstep
from sosynth_plugins.generators.common.column_spec import ColumnSpec, discover

from .column import CODES, MEMORY, TRAITS, ColumnModel, remember

SEEN = 12
"""A column depends on so many first columns and so many just before it, which keeps wide tables fast."""


class TableModel(ModelPart, tag="table-model"):
    columns: list[ColumnModel]
    essential: list[int]
    """Every row has a value in one of these columns. The first is the most often present."""

    @classmethod
    def fit(
        cls,
        values: Array,
        rules: list[ColumnSpec],
        given: Array,
        person: Array,
        people: int,
        lanes: Array,
        rng: np.random.Generator,
        *,
        known: int = 0,
        essential: list[int] | None = None,
    ) -> tuple[Self, Array, Array]:
        """The table, each person's traits, and each row's codes.

        `lanes` numbers each row's sequence, in order. The first `known` columns are not drawn: others may be tied to
        them. `given` holds the features that come from outside.
        """
        discover(values, rules, person, known)
        columns, traits = [], []
        codes = np.empty((len(values), (len(rules) - known) * CODES), np.float32)
        for at, own in enumerate(rules[known:]):
            table, context = values[:, : known + at + 1], _context(given, codes, at)
            column, traits_of_column, codes[:, at * CODES : (at + 1) * CODES] = ColumnModel.fit(
                own, table[:, -1], table[:, :-1], context, person, people, lanes, rng
            )
            columns.append(column)
            traits.append(traits_of_column)
        absences = np.isnan(values[:, known:]).sum(axis=0)
        essential = sorted(essential or range(len(columns)), key=absences.__getitem__)
        return cls(columns, essential), np.hstack(traits), codes

    @property
    def traits(self) -> int:
        return len(self.columns) * TRAITS

    def blank_memory(self, lanes: int) -> Array:
        return np.zeros((lanes, len(self.columns), MEMORY), np.float32)

    def step(
        self, known: Array, given: Array, traits: Array, memory: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """The next row of each sequence, its codes, and the memory after it."""
        values, codes = self._row(known, given, traits, memory, None, rng)
        empty = np.isnan(values[:, self.essential]).all(axis=1)
        if empty.any():
            again = known[empty], given[empty], traits[empty], memory[empty]
            values[empty], codes[empty] = self._row(*again, self.essential[0], rng)
        return values, codes, remember(memory.reshape(-1, MEMORY), codes.reshape(-1, CODES)).reshape(memory.shape)

    def sample(self, known: Array, given: Array, traits: Array, lanes: Array, rng: np.random.Generator) -> Array:
        """A row for each entry of `lanes`, which also says whose `traits` it has."""
        values, memory = np.empty((len(lanes), len(self.columns))), self.blank_memory(len(traits))
        for rows in lockstep(lanes):
            own = lanes[rows]
            values[rows], _, memory[own] = self.step(known[rows], given[rows], traits[own], memory[own], rng)
        return values

    def _row(
        self, known: Array, given: Array, traits: Array, memory: Array, needed: int | None, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        first = known.shape[1]
        values = np.column_stack([known, np.empty((len(given), len(self.columns)))])
        codes = np.empty((len(given), len(self.columns) * CODES), np.float32)
        for at, column in enumerate(self.columns):
            own, context = traits[:, at * TRAITS : (at + 1) * TRAITS], _context(given, codes, at)
            drawn = column.draw(values, context, own, memory[:, at], np.full(len(given), at == needed), rng)
            values[:, first + at], codes[:, at * CODES : (at + 1) * CODES] = drawn
        return values[:, first:], codes


def _context(given: Array, codes: Array, at: int) -> list[Array]:
    return [given, codes[:, : min(at, SEEN) * CODES], codes[:, max(at - SEEN, SEEN) * CODES : at * CODES]]
