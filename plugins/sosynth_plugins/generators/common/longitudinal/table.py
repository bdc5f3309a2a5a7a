"""Rows of series that are measured together, drawn a whole column at a time."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Self

import numpy as np

from sosynth.plugin import Array, Constraints, ModelPart, Quantity, find_constraints, reconcile
from sosynth_plugins.generators.common.column_spec import ColumnSpec, steady_base

from .coding import ABSENT, FREE, SUM
from .column import ColumnModel, Draft
from .memory import CODES
from .panel import FitSettings, Panel

SEEN = 12
"""A column depends on so many first columns and so many just before it, which keeps wide tables fast."""


class TableModel(ModelPart, tag="table-model"):
    """The first columns of a table may be known from elsewhere. They are not drawn, but others may be tied to them."""

    columns: list[ColumnModel]
    essential: list[int]
    """Every row has a value in one of these columns. The first is the most often present."""
    constraints: Constraints = field(default_factory=Constraints)

    @classmethod
    def fit(
        cls,
        values: Array,
        specs: list[ColumnSpec],
        panel: Panel,
        settings: FitSettings,
        *,
        known: int = 0,
        essential: list[int],
    ) -> tuple[Self, Array, Array]:
        """The table, each person's traits, and each row's codes."""
        quantities = [Quantity(spec.unit, spec.cumulative) for spec in specs]
        minutes = max((spec.capacity or 0 for spec in specs if spec.unit), default=0)
        constraints = find_constraints(values, quantities, minutes, panel.subject, known)
        columns, traits = [], []
        codes = np.empty((len(values), (len(specs) - known) * CODES), np.float32)
        for index, spec in enumerate(specs[known:]):
            own, earlier = values[:, known + index], values[:, : known + index]
            spec.constrain(known + index, constraints)
            if spec.cumulative and not spec.parts:
                amounts = [other for other in range(known + index) if specs[other].cumulative]
                spec.parts = steady_base(own, earlier, amounts, panel.person)
            column, column_traits, codes[:, index * CODES : (index + 1) * CODES] = ColumnModel.fit(
                spec, own, earlier, context(panel.features, codes, index), panel, settings
            )
            columns.append(column)
            traits.append(column_traits)
        absences = np.isnan(values[:, known:]).sum(axis=0)
        return cls(columns, sorted(essential, key=absences.__getitem__), constraints), np.hstack(traits), codes

    @property
    def trait_count(self) -> int:
        return sum(len(column.roles) for column in self.columns)

    def split_traits(self, traits: Array) -> list[Array]:
        return np.hsplit(traits, np.cumsum([len(column.roles) for column in self.columns])[:-1])

    def summarize(self, values: Array, panel: Panel) -> Array:
        """Each person's traits."""
        known = values.shape[1] - len(self.columns)
        return np.hstack(
            [
                column.summarize(values[:, index], values[:, :index], panel)
                for index, column in enumerate(self.columns, known)
            ]
        )

    def sample(
        self,
        known: Array,
        panel: Panel,
        traits: Array,
        calibrated: Array,
        rng: np.random.Generator,
        drafts: Sequence[Draft] = (),
        fixed: int = 0,
    ) -> tuple[Array, Array]:
        """The values and their codes. Those people's series are `calibrated` for whom that is true.

        The first columns may have `drafts` already, and the first `fixed` of those stay as they are.
        """
        if not len(panel):
            return np.empty((0, len(self.columns))), np.empty((0, len(self.columns) * CODES), np.float32)
        values, codes, cases = self._columns(known, panel, traits, calibrated, rng, drafts, fixed)
        empty = np.flatnonzero((cases[:, self.essential] == ABSENT).all(axis=1))
        if len(empty):
            alone = replace(panel.take(empty), sequence_id=empty)
            values[empty], codes[empty], cases[empty] = self._columns(
                known[empty],
                alone,
                traits,
                calibrated & False,
                rng,
                [Draft.joined([each], empty) for each in drafts],
                fixed,
                self.essential[0],
            )
        if self.constraints.sums or self.constraints.formulas:
            values = self._reconciled(values, cases, panel)
        return values[:, known.shape[1] :], codes

    def _columns(
        self,
        known: Array,
        panel: Panel,
        traits: Array,
        calibrated: Array,
        rng: np.random.Generator,
        drafts: Sequence[Draft],
        fixed: int,
        needed: int | None = None,
    ) -> tuple[Array, Array, Array]:
        first = known.shape[1]
        values = np.column_stack([known, np.empty((len(panel), len(self.columns)))])
        codes = np.empty((len(panel), len(self.columns) * CODES), np.float32)
        cases = np.empty((len(panel), len(self.columns)), int)
        for index, (column, own) in enumerate(zip(self.columns, self.split_traits(traits), strict=True)):
            earlier = values[:, : first + index]
            personal = column.personal_features(own, earlier, panel)
            if index < len(drafts):
                draft = drafts[index]
            else:
                draft = column.draw(earlier, context(panel.features, codes, index), personal, panel, rng)
            if index >= fixed and calibrated.any():
                column.calibrate(draft, np.where(calibrated[:, None], own, np.nan), earlier, personal, panel, rng)
            if index == needed:
                draft.cases[draft.cases == ABSENT] = column.usual_case
            values[:, first + index], codes[:, index * CODES : (index + 1) * CODES] = column.decode(
                draft, earlier, personal, panel.elapsed
            )
            cases[:, index] = draft.cases
        return values, codes, cases

    def _reconciled(self, values: Array, cases: Array, panel: Panel) -> Array:
        """With the formulas worked out, and with parts that add up to a total that something else has fixed."""
        first = values.shape[1] - len(self.columns)
        mobility = np.zeros_like(values)
        mobility[:, first:] = np.isin(cases, (FREE, SUM)) * np.abs(np.nan_to_num(values[:, first:]))
        for formula in self.constraints.formulas:
            mobility[:, formula.terms] = 0
        steps = np.array([1.0] * first + [column.coding.step for column in self.columns])
        always = Constraints(sums=self.constraints.sums, formulas=self.constraints.formulas)
        values = reconcile(values, always, mobility, steps, panel.subject)
        for index, column in enumerate(self.columns, first):
            values[:, index] = np.clip(values[:, index], column.coding.spec.low, column.coding.spec.high)
        return values


def context(features: Array, codes: Array, index: int) -> list[Array]:
    """What the column at `index` is drawn given, from outside and from its row."""
    return [features, codes[:, : min(index, SEEN) * CODES], codes[:, max(index - SEEN, SEEN) * CODES : index * CODES]]
