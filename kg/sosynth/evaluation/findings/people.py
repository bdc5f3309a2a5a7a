"""A data set's table of people, on which hypotheses are estimated."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sosynth.evaluation.findings import effects
from sosynth.evaluation.findings.effects import Effects
from sosynth.evaluation.findings.hypotheses import CORRELATION, MISSED, Column, Covariate, Hypothesis
from sosynth.evaluation.findings.summaries import FOLLOW_UP, Summary
from sosynth.evaluation.statistics import Array

_CELLS = 1 << 18
"""People times hypotheses in one step, which bounds the memory."""
_FULL_FOLLOW_UP = 0.75
"""The quantile of follow-up that stands for a complete one."""
_MISSED_SCALE = 200.0
"""So that a small effect is a fifth of the follow-up. Less may be no more than where that quantile happens to fall."""

Columns = Mapping[Column, Array]


def columns_of(summaries: pd.DataFrame, attributes: pd.DataFrame, covariates: Sequence[Covariate]) -> Columns:
    """Both tables have the same index."""
    columns: dict[Column, Array] = dict(zip(summaries.columns, summaries.to_numpy(float).T, strict=True))
    if FOLLOW_UP in columns:
        follow_up = columns[FOLLOW_UP]
        columns[MISSED] = 100 * np.maximum(1 - follow_up / np.quantile(follow_up, _FULL_FOLLOW_UP), 0)
    return columns | {each: each.values(attributes).to_numpy(float) for each in covariates}


class People:
    def __init__(self, columns: Columns, others: Columns, min_group: int) -> None:
        """Values are clipped at the wider of their own fences and those of the `others`, so both are clipped alike."""
        self.count = len(next(iter(columns.values())))
        self._position = {column: index for index, column in enumerate(columns)}
        self._covariates = [each for each in columns if isinstance(each, Covariate)]
        # The last column stands for any that this data set lacks.
        self._values = np.column_stack([*columns.values(), np.full(self.count, np.nan)])
        self._ranks = pd.DataFrame(self._values).rank().to_numpy()
        for index, (column, values) in enumerate(columns.items()):
            if isinstance(column, Summary) or column.group is None:
                low, high = np.transpose(
                    [effects.fences(each, min_group) for each in (values, others.get(column, values))]
                )
                self._values[:, index] = values.clip(np.fmin(*low), np.fmax(*high))

    def lacks(self, column: Column | None) -> bool:
        return column is not None and bool(np.isnan(self._column(column)).all())

    def estimate(self, hypotheses: Sequence[Hypothesis]) -> pd.DataFrame:
        """A row for each hypothesis, with the fields of `Effects` but the influence."""
        step = max(1, _CELLS // self.count)
        fields = Effects._fields[:-1]
        pieces = [
            np.column_stack(self._effects(hypotheses[start : start + step])[:-1])
            for start in range(0, len(hypotheses), step)
        ]
        return pd.DataFrame(np.vstack([np.empty((0, len(fields))), *pieces]), columns=list(fields))

    def error_of_sum(self, hypotheses: Sequence[Hypothesis], weights: Array) -> float:
        """The standard error of a weighted sum of effects, which are correlated since they share their people."""
        found = self._effects(hypotheses)
        scaled = found.influence * found.error / np.sqrt((found.influence**2).sum(axis=0))
        return float(np.sqrt(((np.nan_to_num(scaled, posinf=0, neginf=0) @ weights) ** 2).sum()))

    def _column(self, column: Column) -> Array:
        return self._values[:, self._position.get(column, -1)]

    def _effects(self, hypotheses: Sequence[Hypothesis]) -> Effects:
        methods = {"mean": self._means, "slope": self._slopes, "correlation": self._correlations}
        chosen = [np.flatnonzero([each.method == method for each in hypotheses]) for method in methods]
        parts = [
            estimator([hypotheses[index] for index in indices.tolist()])
            for estimator, indices in zip(methods.values(), chosen, strict=True)
        ]
        order = np.argsort(np.concatenate(chosen))
        return Effects(*(np.concatenate(field, axis=-1)[..., order] for field in zip(*parts, strict=True)))

    def _pairs(self, table: Array, hypotheses: Sequence[Hypothesis]) -> tuple[Array, Array]:
        x = [self._position.get(each.x, -1) if each.x else -1 for each in hypotheses]
        return table[:, x], table[:, [self._position.get(each.y, -1) for each in hypotheses]]

    def _means(self, hypotheses: Sequence[Hypothesis]) -> Effects:
        found = effects.means(self._pairs(self._values, hypotheses)[1])
        return found._replace(y_spread=np.fmax(found.y_spread, [self._least_scale(each) for each in hypotheses]))

    def _least_scale(self, hypothesis: Hypothesis) -> float:
        """What a mean is large or small against. A rhythm that is tiny beside the variable's spread is no finding."""
        if hypothesis.y == MISSED:
            return _MISSED_SCALE
        if hypothesis.unit == CORRELATION:
            return 1.0
        if hypothesis.primary or not isinstance(hypothesis.y, Summary):
            return 0.0
        level, spread = (self._column(hypothesis.y._replace(measure=each)) for each in ("level", "spread"))
        return float(np.sqrt(np.nanvar(level) + np.nanmean(spread**2)))

    def _slopes(self, hypotheses: Sequence[Hypothesis]) -> Effects:
        """An adjusted slope is that between what the other attributes leave of the two columns."""
        x, y = self._pairs(self._values, hypotheses)
        support = effects.smaller_group(x, y)
        for index, each in enumerate(hypotheses):
            if each.adjusted and isinstance(each.x, Covariate):
                others = [self._position[other] for other in self._covariates if other.attribute != each.x.attribute]
                x[:, index], y[:, index] = effects.residuals(
                    np.column_stack([x[:, index], y[:, index]]), self._values[:, others]
                ).T
        return effects.slopes(x, y)._replace(support=support)

    def _correlations(self, hypotheses: Sequence[Hypothesis]) -> Effects:
        return effects.correlations(*self._pairs(self._ranks, hypotheses))
