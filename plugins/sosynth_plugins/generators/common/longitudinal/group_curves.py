"""A series' mean course or rhythm in its own unit, by attribute, and the shift that gives a whole sample the same.

Summaries hold each person's course only roughly, and in scores. What a study reports is a difference of means.
"""

from collections.abc import Callable
from typing import Self

import numpy as np

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, HOUR

from .panel import Panel
from .periods import period_edges

_PEOPLE_PER_COVARIATE = 8
_ROUNDS = 2
_PROBE, _MAX_SHIFT = 0.25, 0.75
"""In standard deviations of each person's scores."""


class GroupCurves(ModelPart, tag="group-curves"):
    """For each period on an axis of time, the regression on attributes of people's deviations from their own means."""

    axis: str
    """`day` of a person's own time, `weekday`, or `hour` of the day."""
    edges: Array
    moments: Array
    """For each period, the cross products of a constant, the covariates and the deviation, summed over people."""
    min_group: int

    @classmethod
    def fit(cls, values: Array, panel: Panel, min_group: int) -> list[Self]:
        """Along each axis on which the rows differ. Rhythms need a week of days, to be told from the course."""
        assert panel.covariates is not None
        known, width, found = panel.take(np.isfinite(values)), panel.covariates.shape[1] + 2, []
        for axis in ("day", "weekday", "hour") if known.elapsed.max() >= 6 else ("day",):
            edges = period_edges(_times(axis, known) // 1, known.person, min_group)
            if len(edges):
                found.append(cls(axis, edges, np.zeros((len(edges) + 1, width, width)), min_group))
                found[-1].add(values, panel)
        return found

    def add(self, values: Array, panel: Panel) -> None:
        """Take in more real people."""
        self.moments += self._moments(values, panel)

    def shifted(self, scores: Array, spread: Array, decoded: Callable[[Array], Array], panel: Panel) -> Array:
        """Scores whose `decoded` values have the real curves. Each row moves in proportion to its `spread`."""
        assert panel.covariates is not None
        chosen = self._covariates()
        used = [0, *chosen]
        design = np.column_stack([np.ones(panel.people), panel.covariates])[:, used][panel.person]
        values, shift = decoded(scores), np.zeros(len(scores))
        rise = decoded(scores + _PROBE * spread) - decoded(scores - _PROBE * spread)
        slope = np.nanmean(rise) / (2 * _PROBE) if np.isfinite(rise).any() else 0
        if slope <= 0:
            return scores
        period, slack = self._periods(panel), self._slack(self._moments(values, panel))
        slope = np.maximum(group_means(period, rise, len(self.moments)) / (2 * _PROBE), slope)[period]
        for _ in range(_ROUNDS):
            pairs = zip(self.moments, self._moments(values, panel), strict=True)
            errors = np.array([self._error(real, drawn, chosen) for real, drawn in pairs])
            errors[:, 0] -= slack
            shift = np.clip(
                shift + np.einsum("rc,rc->r", design, self._at_rows(errors[:, used], panel)) / slope,
                -_MAX_SHIFT,
                _MAX_SHIFT,
            )
            shift -= group_means(panel.person, np.where(np.isnan(values), np.nan, shift), panel.people)[panel.person]
            values = decoded(scores + shift * spread)
        return scores + shift * spread

    def _slack(self, drawn: Array) -> Array:
        """The part of the mean curve's error that is left in, by James-Stein shrinkage.

        It is the sampling noise of these particular people, which would tell that they took part.
        """
        counts, drawn_counts = (np.maximum(each[:, 0, 0], 1) for each in (self.moments, drawn))
        means = self.moments[:, 0, -1] / counts
        errors = (means - drawn[:, 0, -1] / drawn_counts) * (np.minimum(counts, drawn_counts) >= self.min_group)
        noise = (self.moments[:, -1, -1] / counts - means**2) / counts
        return errors * min(noise.sum() / (errors @ errors + 1e-12), 1)

    def _periods(self, panel: Panel) -> Array:
        return np.searchsorted(self.edges, _times(self.axis, panel), side="right")

    def _at_rows(self, errors: Array, panel: Panel) -> Array:
        """Those of each row's period. Hours blend into one another, or a smooth series would jump on the hour."""
        period, times = self._periods(panel), _times(self.axis, panel)
        if self.axis != "hour":
            return errors[period]
        used = np.unique(period)
        middles = group_means(period, times, len(errors))[used]
        return np.column_stack([np.interp(times, middles, column[used], period=24) for column in errors.T])

    def _moments(self, values: Array, panel: Panel) -> Array:
        assert panel.covariates is not None
        periods = len(self.edges) + 1
        cell = panel.person * periods + self._periods(panel)
        deviations = values - group_means(panel.person, values, panel.people)[panel.person]
        means = group_means(cell, deviations, panel.people * periods, weight=0).reshape(-1, periods)
        moments = []
        for column in means.T:
            rows = np.column_stack([np.ones(panel.people), panel.covariates, column])[np.isfinite(column)]
            moments.append(rows.T @ rows)
        return np.array(moments)

    def _covariates(self) -> Array:
        """The positions of those whose curves differ most, as many as the number of people allows."""
        counts = self.moments[:, :1, :1]
        centred = self.moments - self.moments[:, :, :1] * self.moments[:, :1, :] / np.maximum(counts, 1)
        explained = (centred[:, 1:-1, -1] ** 2 / (np.einsum("pcc->pc", centred)[:, 1:-1] + 1e-6)).sum(axis=0)
        return 1 + np.argsort(-explained)[: max(int(counts.max()) // _PEOPLE_PER_COVARIATE, 1)]

    def _error(self, real: Array, drawn: Array, chosen: Array) -> Array:
        """Real less drawn coefficients of one period, and 0 for those that would rest on too few people."""
        error = np.zeros(len(real) - 1)
        if min(real[0, 0], drawn[0, 0]) >= self.min_group:
            used = [0, *chosen[self._varies(real, chosen) & self._varies(drawn, chosen)]]
            for moments, sign in ((real, 1), (drawn, -1)):
                error[used] += sign * np.linalg.lstsq(moments[np.ix_(used, used)], moments[used, -1], rcond=1e-6)[0]
        return error

    def _varies(self, moments: Array, covariates: Array) -> Array:
        """As much as a flag does that a group of people have and a group lack."""
        count = moments[0, 0]
        squares = moments[covariates, covariates] - moments[0, covariates] ** 2 / count
        return (count >= 2 * self.min_group) & (squares >= self.min_group * (1 - self.min_group / count) - 1e-6)


def _times(axis: str, panel: Panel) -> Array:
    if axis == "day":
        return panel.elapsed
    return panel.seconds // DAY_SECONDS % 7 if axis == "weekday" else panel.seconds % DAY_SECONDS / HOUR
