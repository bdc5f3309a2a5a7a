"""A column's values as cases and normal scores, and back.

A value's case says whether it is absent, or tied to something: zero, the person's resting value, the sum of its parts,
or all the time that is left. Otherwise it is free, and has a score.
"""

from dataclasses import field
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, common_levels, resolution, round_to
from sosynth_plugins.generators.common.arrays import ranks_within
from sosynth_plugins.generators.common.column_spec import ColumnSpec

from .panel import Panel
from .reference_curve import ReferenceCurve

FREE, RESTING, SUM, FULL, ZERO, ABSENT = range(6)
_COMMON = 0.03
"""The share of the values that must equal a tie for it to be a case."""
_RESTING_SHARE, _MIN_RETURNS, _MIN_STEPS = 1 / 8, 3, 20
"""Resting values make up this share of a column. Each recurs so often, and is too many steps from 0 to by chance."""
_STABLE, _PROPORTIONAL = 1 / 3, 0.4
"""For linear scores: the most of the variance that lies within people, and its highest correlation with the level."""
SMOOTH = 0.5
"""A series is smooth where its changes vary at most this much beside its values."""
_MIN_CHANGES = 200
"""From which their size at each level is estimated."""
_BANDWIDTH = 0.4
"""In normal scores, over which the size of the changes is averaged."""


class ValueCoding(ModelPart, tag="value-coding"):
    spec: ColumnSpec
    step: float
    overall: NormalScores
    relative: NormalScores
    """Of free values, divided by their base."""
    usual_total: float
    """The base of a value whose parts are all zero."""
    rests: bool
    fills: bool = False
    """It often takes all the time that is left, so what it leaves is scored in its place."""
    ties: list[int] = field(default_factory=list)
    """The cases that real values are tied to."""
    is_discrete: bool = False
    """It takes only the values that real ones have."""
    level_shares: Array | None = None
    """Of such values, the share up to and including each level but the last."""
    change_share: float = 0
    """Of such values, the share that differ from the one before."""
    reference: ReferenceCurve | None = None

    @classmethod
    def fit(cls, spec: ColumnSpec, values: Array, earlier: Array, panel: Panel, min_group: int) -> Self:
        step = max(resolution(values), 1) if spec.whole else resolution(values)
        present, total = np.isfinite(values), spec.total(earlier)
        min_group = min(min_group, len(np.unique(panel.person[present])))
        has_levels = spec.categorical or common_levels(values, panel.person, min_group) is not None
        may_rest = spec.cumulative and not (has_levels or spec.parts or (values < 0).any())
        overall = NormalScores.fit(values)
        usual = float(np.median(total[total > 0])) if (total > 0).any() else 1.0
        self = cls(spec, step, overall, overall, usual, may_rest and _resting(values, panel, step)[1] > _RESTING_SHARE)
        rest = self.resting_values(values, panel)[panel.person]
        for case, tied in self._tied_values(earlier, rest).items():
            is_common = np.sum((np.abs(values - tied) < step / 2) & (values != 0)) >= _COMMON * present.sum()
            if is_common or (case == ZERO and not has_levels):
                self.ties.append(case)
        cases = self.cases(values, earlier, rest)
        self.fills = bool(spec.budget and (cases == FULL).any())
        self.is_discrete = has_levels and not (spec.parts or self.fills)
        if not (self.is_discrete or self.rests or self.fills or spec.parts):
            self.reference = ReferenceCurve.fit(values[cases == FREE], panel.take(cases == FREE), step, min_group)
        origin, base = self._base(earlier, rest, panel.elapsed)
        free = ((values - origin) / base)[cases == FREE]
        self.relative = _even_scale(free) if self.is_discrete else _scale(free, panel.take(cases == FREE), min_group)
        if self.is_discrete:
            self.level_shares = np.unique(free, return_counts=True)[1].cumsum()[:-1] / len(free)
            self.change_share = change_share(free, panel.take(cases == FREE))
        return self

    def with_level_shares(
        self, scores: Array, movable: Array, pull: float, panel: Panel, rng: np.random.Generator
    ) -> Array:
        """Scores of a whole cohort's free values, with the real share at each level, and spread over its width.

        A small shift then moves a few of them to the next level. With a `pull`, those beside a row that is there
        already go first, so that runs stay whole. Those that are not `movable` stay in the middle.
        """
        assert self.level_shares is not None
        levels = self.relative.scores
        width = levels[1] - levels[0]
        middles = self.relative.score(self.relative.nearest(scores))
        change = np.sign(np.diff(middles, prepend=0)) * panel.follows
        neighbours = (np.append(change[1:], 0) - change) * np.where(panel.is_end, 2, 1)
        level = np.searchsorted(levels, middles)
        place = (ranks_within(level, pull * neighbours + rng.random(len(scores))) + 0.5) / np.bincount(level)[level]
        spread = middles + movable * (place - 0.5) * width
        drawn = np.quantile(spread, [0, *self.level_shares, 1]) + 1e-9 * np.arange(len(levels) + 1)
        return np.where(movable, np.interp(spread, drawn, [*(levels - width / 2), levels[-1] + width / 2]), spread)

    def resting_values(self, values: Array, panel: Panel) -> Array:
        """Each person's, or 1 in a column that has none."""
        return _resting(values, panel, self.step)[0] if self.rests else np.ones(panel.people)

    def cases(self, values: Array, earlier: Array, rest: Array) -> Array:
        cases = np.where(np.isfinite(values), FREE, ABSENT)
        for case, tied in self._tied_values(earlier, rest).items():
            if case in self.ties:
                cases[np.abs(values - tied) < self.step / 2] = case
        return cases

    def scores(self, values: Array, earlier: Array, rest: Array, elapsed: Array) -> Array:
        """As if all were free."""
        origin, base = self._base(earlier, rest, elapsed)
        return self.relative.score((values - origin) / base)

    def free_values(self, scores: Array, earlier: Array, rest: Array, elapsed: Array) -> Array:
        """Before they are bounded and rounded."""
        origin, base = self._base(earlier, rest, elapsed)
        return origin + base * (self.relative.nearest(scores) if self.is_discrete else self.relative.value(scores))

    def values(self, cases: Array, free: Array, earlier: Array, rest: Array) -> Array:
        """Those of the cases, bounded and rounded."""
        for case, tied in self._tied_values(earlier, rest).items():
            free = np.where(cases == case, tied, free)
        values = round_to(np.clip(free, *self.spec.bounds(earlier, self.step)), self.step)
        return np.where(cases == ABSENT, np.nan, values)

    def _tied_values(self, earlier: Array, rest: Array) -> dict[int, Array | float]:
        """The value that each case stands for. Where two are equal, the later case holds."""
        tied: dict[int, Array | float] = {}
        if self.rests:
            tied[RESTING] = rest
        if self.spec.parts:
            tied[SUM] = self.spec.total(earlier)
        if self.spec.capacity is not None or self.spec.capacity_column is not None:
            tied[FULL] = self.spec.ceiling(earlier)
        return {**tied, ZERO: 0.0}

    def _base(self, earlier: Array, rest: Array, elapsed: Array) -> tuple[Array | float, Array | float]:
        """From where and in what unit a free value is measured."""
        if self.reference:
            return self.reference(elapsed)
        if self.fills:
            return self.spec.ceiling(earlier), 1.0
        if not self.spec.parts:
            return 0.0, rest
        total = self.spec.total(earlier)
        return 0.0, np.where(total > 0, total, self.usual_total)


def is_empty(values: Array) -> Array:
    return np.isnan(values) | (values == 0)


def change_share(values: Array, panel: Panel) -> float:
    return float(np.sum((np.diff(values, prepend=0) != 0) & panel.follows) / max(panel.follows.sum(), 1))


def _even_scale(values: Array) -> NormalScores:
    """Few levels are evenly spaced, as an analyst scores them, however many values each has."""
    levels, codes = np.unique(values, return_inverse=True)
    if len(levels) < 2:
        return NormalScores.fit(values)
    return NormalScores(levels, (np.arange(len(levels)) - codes.mean()) / codes.std())


def _scale(values: Array, panel: Panel, min_group: int) -> NormalScores:
    """Normal scores or, for a quantity such as a body weight, linear ones.

    That is one in which people differ far more than each varies, and each varies as much whatever their level. A change
    in it then keeps its size at every level.
    """
    people = pd.Series(values).groupby(panel.person).agg(["mean", "var"]).dropna()
    is_stable = len(people) > 2 and people["var"].mean() < _STABLE * values.var()
    if not is_stable or (people["var"].nunique() > 1 and abs(people.corr("spearman").iloc[0, 1]) > _PROPORTIONAL):
        return _stabilised(NormalScores.fit(values, panel.person, min_group), values, panel)
    ends = np.array([values.min(), values.max()]) + people["var"].mean() ** 0.5 * np.array([-1, 1])
    return NormalScores(ends, (ends - values.mean()) / values.std())


def _stabilised(normal: NormalScores, values: Array, panel: Panel) -> NormalScores:
    """For a smooth series, the variance-stabilising scale: its changes have the same size at every level.

    Normal scores are steep in a long tail, where the noise of a middling value would become a jump.
    """
    rows = np.flatnonzero(panel.follows)
    changes = values[rows] - values[rows - 1]
    if len(rows) < _MIN_CHANGES or not 0 < changes.std() < SMOOTH * values.std():
        return normal
    stretch = np.searchsorted(normal.values[1:-1], values[rows] - changes / 2)
    middles = (normal.scores[1:] + normal.scores[:-1]) / 2
    kernel = np.exp(-0.5 * ((middles[:, None] - middles) / _BANDWIDTH) ** 2)
    sizes, counts = (kernel @ np.bincount(stretch, each, len(middles)) for each in (np.abs(changes), None))
    scores = np.cumsum([0, *np.diff(normal.values) * (counts + 1) / (sizes + np.abs(changes).mean())])
    own = np.interp(values, normal.values, scores)
    return NormalScores(normal.values, (scores - own.mean()) / own.std())


def _resting(values: Array, panel: Panel, step: float) -> tuple[Array, float]:
    """The low value to which each person keeps returning, such as the calories of an idle hour, and its share."""
    rows = pd.DataFrame({"person": panel.person, "value": values})[values > 0]
    low = rows[rows["value"] <= rows.groupby("person")["value"].transform("quantile", 1 / 3)]
    modes = low.value_counts().rename("times").reset_index().drop_duplicates("person").set_index("person")
    modes = modes[(modes["times"] >= _MIN_RETURNS) & (modes["value"] > _MIN_STEPS * step)]
    active = rows[~(rows["value"] <= rows["person"].map(modes["value"]))]
    typical = active.groupby("person")["value"].median()
    ratios = (modes["value"] / typical).dropna()
    rest = modes["value"].reindex(range(panel.people)).fillna(typical * (ratios.median() if len(ratios) else 1))
    return round_to(rest.to_numpy(), step), modes["times"].sum() / max(len(rows), 1)
