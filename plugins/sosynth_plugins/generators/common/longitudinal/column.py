"""One quantity in a sequence of rows, given the person, what came before it, and the rest of its row.

A value is first given a case. A free value is then a linear forecast of its normal score plus a residual from a tree
leaf. Last, each person's whole series is calibrated, so that it has the rates and the summaries among their traits.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler, ModelPart, NormalScores, common_levels, resolution, round_to
from sosynth_plugins.generators.common.arrays import balanced_subsample, lockstep
from sosynth_plugins.generators.common.column_spec import ColumnSpec

from . import summaries
from .cases import (
    ABSENT,
    FREE,
    FULL,
    RATES,
    RESTING,
    STRATA,
    SUM,
    ZERO,
    case_rates,
    find_reference,
    is_empty,
    with_rates,
)
from .memory import CODES, DEVIATION, HAS_STARTED, IS_ABSENT, IS_TIED, MEMORY, SCORE, memories, remember
from .panel import FitSettings, Panel
from .time_basis import TimeBasis

REST, EXPECTED, NOISE = range(3)
"""Of a row's features of its person: their resting value, their expected score then, and the size of their residuals.

Three rates follow. These six are all that a model of format 1 has, and its traits are the same six.
"""
BASIC = 6
_COMMON = 0.03
"""The share of the values that must equal a tie for it to be a case."""
_LEAF = 8
_STABLE, _PROPORTIONAL = 1 / 3, 0.4
"""For linear scores: the most of the variance that lies within people, and its highest correlation with the level."""
_REDRAWS = 3
_MIN_NOISE = 0.05


@dataclass
class Draft:
    """Drawn rows before calibration."""

    cases: Array
    scores: Array
    """Of a free value, whatever the case. A category's is its code."""
    probabilities: Array
    """Of each case that has a rate."""

    @classmethod
    def joined(cls, drafts: list["Draft"], order: Array) -> Self:
        return cls(*(np.concatenate([getattr(draft, name) for draft in drafts])[order] for name in cls.__annotations__))


class ColumnModel(ModelPart, tag="column-model"):
    """A person's traits are their resting value, their `case_rates`, and the `summaries` of their free values."""

    spec: ColumnSpec
    step: float
    overall: NormalScores
    relative: NormalScores
    """Of free values, divided by their base."""
    usual_total: float
    rests: bool
    fills: bool = False
    """It often takes all the time that is left, so what it leaves is modelled in its place."""
    cases: CartSampler | None = None
    weights: Array | None = None
    residuals: CartSampler | None = None
    basis: TimeBasis | None = None
    """`None` in a model of format 1, which has no summaries."""
    ties: list[int] | None = None
    """The cases that real values have."""
    main_tie: int = RESTING
    reference: int | None = None
    """The column that sets the strata of the rates."""
    is_discrete: bool = False
    successors: Array | None = None
    """For categories, whether each ever follows each other one."""
    typical_noise: float = 1

    @classmethod
    def fit(
        cls, spec: ColumnSpec, values: Array, earlier: Array, context: list[Array], panel: Panel, settings: FitSettings
    ) -> tuple[Self, Array, Array]:
        """The column, each person's traits, and each row's codes."""
        step = max(resolution(values), 1) if spec.whole else resolution(values)
        present, total = np.isfinite(values), spec.total(earlier)
        min_group = min(settings.min_group, len(np.unique(panel.person[present])))
        is_discrete = spec.categorical or common_levels(values, panel.person, min_group) is not None
        usual = float(np.median(total[total > 0])) if (total > 0).any() else 1.0
        overall = NormalScores.fit(values)
        self = cls(spec, step, overall, overall, usual, rests=False, reference=find_reference(values, earlier))
        if is_discrete:
            self._find_successors(values[present], panel.sequence_id[present])
        self.rests = not (is_discrete or spec.parts) and _has_resting_values(values, panel, step)
        rest = self._rest(values, panel)[panel.person]
        self.ties = [
            case
            for case, tied in self._tied_values(earlier, rest).items()
            if (case == ZERO and not is_discrete)
            or np.sum((np.abs(values - tied) < step / 2) & (values != 0)) >= _COMMON * present.sum()
        ]
        cases = self._cases(values, earlier, rest)
        self.main_tie = max((RESTING, SUM, FULL), key=lambda case: np.sum(cases == case))
        self.fills = bool(spec.budget and (cases == FULL).any())
        self.is_discrete = is_discrete and not (spec.parts or self.fills)
        free, ratios = cases == FREE, self._ratios(values, earlier, rest)
        self.relative = (
            NormalScores.fit(ratios[free])
            if self.is_discrete
            else _scale(ratios[free], panel.take(free), settings.min_group)
        )
        scores = self.relative.score(ratios)
        self.basis = TimeBasis.fit(scores[free], panel.take(free), settings)

        traits = self.summarize(values, earlier, panel)
        noise = _noise(traits[:, 1 + RATES :])
        self.typical_noise = float(np.median(noise[noise > 0])) if (noise > 0).any() else 1
        personal = self.personal_features(traits, earlier, panel)
        codes = self._codes(values, cases, scores, personal)
        self._fit_trees(
            values, cases, scores, personal, memories(codes, panel.sequence_id), context, panel, settings.rng
        )
        return self, traits, codes

    def _find_successors(self, values: Array, sequence_id: Array) -> None:
        """Numbers that only ever rise or only ever fall, such as stages, are treated as categories."""
        follows = np.diff(sequence_id) == 0
        changes = np.diff(values)[follows]
        if np.count_nonzero(changes) >= _LEAF and not changes.min() < 0 < changes.max():
            self.spec.categorical = True
        if self.spec.categorical and len(self.overall.values) == len(np.unique(values)):
            codes = np.searchsorted(self.overall.values, values)
            self.successors = np.zeros((len(self.overall.values),) * 2, bool)
            self.successors[codes[:-1][follows], codes[1:][follows]] = True
            # Two states in any order are a number that is 0 or 1, which can be calibrated.
            self.spec.categorical = len(self.successors) > 2 or not self.successors[[0, -1], [-1, 0]].all()

    def _fit_trees(
        self,
        values: Array,
        cases: Array,
        scores: Array,
        personal: Array,
        memory: Array,
        context: list[Array],
        panel: Panel,
        rng: np.random.Generator,
    ) -> None:
        def features(rows: Array) -> Array:
            return _features(personal[rows], memory[rows], [block[rows] for block in context])

        rows = balanced_subsample(panel.person, rng)
        self.cases = CartSampler.fit_categories(features(rows), cases[rows], _LEAF, rng)
        free = np.flatnonzero(cases == FREE)
        rows = free[balanced_subsample(panel.person[free], rng)]
        if not len(rows):
            return
        given = features(rows)
        if self.spec.categorical:
            self.residuals = CartSampler.fit_categories(given, values[rows], _LEAF, rng)
            return
        self.weights = _ridge(given, scores[rows] - given[:, EXPECTED])
        forecast = self._forecast(given)
        residuals = (scores[rows] - forecast) / personal[rows, NOISE]
        targets = np.column_stack([rankdata(residuals), rankdata(np.abs(residuals))])
        self.residuals = CartSampler.fit(np.column_stack([given, forecast]), residuals, targets, 2 * _LEAF, rng)

    @property
    def trait_count(self) -> int:
        return BASIC if self.basis is None else 1 + RATES + summaries.COEFFICIENTS + len(self.basis)

    @property
    def roles(self) -> list[str]:
        """What each trait is. Those with the same role in different columns are likely to go together."""
        if self.basis is None:
            return [""] * BASIC
        fixed = ["rest", *(f"rate {index}" for index in range(RATES)), "level", "spread", "skewness", "roughness"]
        return fixed + [f"function {kind:g} {parameter:g}" for kind, parameter in self.basis.functions]

    def summarize(self, values: Array, earlier: Array, panel: Panel) -> Array:
        """Each person's traits."""
        assert self.basis is not None
        rest = self._rest(values, panel)
        cases = self._cases(values, earlier, rest[panel.person])
        free = panel.take(cases == FREE)
        scores = self.relative.score(self._ratios(values, earlier, rest[panel.person]))[cases == FREE]
        rates = case_rates(cases, self._rated, self._stratum(earlier), panel)
        return np.column_stack([rest, rates, summaries.summarize(scores, self.basis.personal(free), free)])

    def personal_features(self, traits: Array, earlier: Array, panel: Panel) -> Array:
        """What each row knows of its person."""
        if self.basis is None:
            return traits[panel.person]
        person, own = panel.person, np.nan_to_num(traits[:, 1 + RATES :])
        course = np.sum(self.basis.pooled(panel) * summaries.correlations_of(own)[person], axis=1)
        expected = own[person, summaries.LEVEL] + own[person, summaries.SPREAD] * course
        noise = np.maximum(_noise(own) / self.typical_noise, _MIN_NOISE)
        rates = np.nan_to_num(traits[:, 1:RATES]).reshape(len(traits), -1, STRATA)[person, :, self._stratum(earlier)]
        rest = np.nan_to_num(traits[person, REST], nan=1)
        extra = [course, np.minimum(panel.elapsed, self.basis.span), own[person, summaries.ROUGHNESS]]
        return np.column_stack([rest, expected, noise[person], rates, *extra])

    def draw_rows(
        self, earlier: Array, context: list[Array], personal: Array, memory: Array, rng: np.random.Generator
    ) -> tuple[Draft, Array, Array]:
        """The next row of some sequences: its draft, its value, and its codes."""
        assert self.cases
        features = _features(personal, memory, context)
        leaf = self.cases.leaves(features)
        draft = Draft(self.cases.draw_from(leaf, rng), np.zeros(len(leaf)), self._case_shares[leaf])
        if self.residuals and self.spec.categorical:
            draft.scores = self._draw_categories(features, memory, rng)
        elif self.residuals:
            (low, high), (origin, base) = self.spec.bounds(earlier, self.step), self._base(earlier, personal[:, REST])
            forecast = self._forecast(features)
            leaf, rows = self.residuals.leaves(np.column_stack([features, forecast])), np.arange(len(leaf))
            for _ in range(_REDRAWS):
                residuals = self.residuals.draw_from(leaf[rows], rng, smoothed=True)
                draft.scores[rows] = forecast[rows] + residuals * personal[rows, NOISE]
                values = origin[rows] + self.relative.value(draft.scores[rows]) * base[rows]
                rows = rows[(values < low[rows]) | (values > high[rows])]
                if not len(rows):
                    break
        return draft, *self.decode(draft, earlier, personal)

    def _draw_categories(self, features: Array, memory: Array, rng: np.random.Generator) -> Array:
        """None follows one that it never follows in the real data."""
        assert self.residuals
        drawn = self.residuals.draw(features, rng)
        if self.successors is None:
            return drawn
        levels, allowed = self.overall.values, self.successors
        previous = np.abs(memory[:, [SCORE]] - self.overall.scores).argmin(axis=1)
        follows = (memory[:, HAS_STARTED] > 0) & (memory[:, IS_ABSENT] == 0) & allowed[previous].any(axis=1)
        wrong = follows & ~allowed[previous, np.searchsorted(levels, drawn)]
        instead = np.where(allowed[previous, previous], previous, allowed[previous].argmax(axis=1))
        return np.where(wrong, levels[instead], drawn)

    def draw(
        self, earlier: Array, context: list[Array], personal: Array, panel: Panel, rng: np.random.Generator
    ) -> Draft:
        """All rows, with the sequences in lockstep."""
        sequence = np.cumsum(~panel.follows) - 1
        memory, steps, drafts = np.zeros((sequence[-1] + 1, MEMORY), np.float32), list(lockstep(sequence)), []
        for rows in steps:
            before = memory[sequence[rows]]
            draft, _, codes = self.draw_rows(
                earlier[rows], [block[rows] for block in context], personal[rows], before, rng
            )
            memory[sequence[rows]] = remember(before, codes)
            drafts.append(draft)
        return Draft.joined(drafts, np.argsort(np.concatenate(steps)))

    def calibrate(
        self, draft: Draft, targets: Array, earlier: Array, personal: Array, panel: Panel, rng: np.random.Generator
    ) -> None:
        """Give each person the traits in `targets` that are not NaN."""
        if self.basis is None:
            return
        rates, own = targets[:, 1 : 1 + RATES], targets[:, 1 + RATES :]
        stratum = self._stratum(earlier)
        draft.cases = with_rates(
            draft.cases, self._rated, draft.probabilities, rates, stratum, panel, self.usual_case, rng
        )
        rows = np.flatnonzero((draft.cases == FREE) & np.isfinite(own[panel.person, summaries.LEVEL]))
        if self.spec.categorical or not len(rows) or len(self.relative.values) < 2:
            return
        free, earlier, rest = panel.take(rows), earlier[rows], personal[rows, REST]
        bounds, (origin, base) = self.spec.bounds(earlier, self.step), self._base(earlier, rest)

        def decoded(scores: Array) -> Array:
            values = round_to(np.clip(origin + self._free_ratios(scores) * base, *bounds), self.step)
            return self.relative.score((values - origin) / base)

        draft.scores[rows] = summaries.calibrate(draft.scores[rows], own, self.basis.personal(free), free, decoded, rng)

    @cached_property
    def _case_shares(self) -> Array:
        assert self.cases
        return self.cases.shares(self._rated)

    @property
    def usual_case(self) -> int:
        """Of a value that must be present: free, if any real one is."""
        assert self.cases
        return int(self.cases.values.min())

    @property
    def _rated(self) -> tuple[int, ...]:
        return ABSENT, ZERO, self.main_tie

    def decode(self, draft: Draft, earlier: Array, personal: Array) -> tuple[Array, Array]:
        """The values and their codes."""
        origin, base = self._base(earlier, personal[:, REST])
        values = draft.scores if self.spec.categorical else origin + self._free_ratios(draft.scores) * base
        for case, tied in self._tied_values(earlier, personal[:, REST]).items():
            values = np.where(draft.cases == case, tied, values)
        values = round_to(np.clip(values, *self.spec.bounds(earlier, self.step)), self.step)
        values[draft.cases == ABSENT] = np.nan
        return values, self._codes(values, draft.cases, self.relative.score((values - origin) / base), personal)

    def _free_ratios(self, scores: Array) -> Array:
        return self.relative.nearest(scores) if self.is_discrete else self.relative.value(scores)

    def _rest(self, values: Array, panel: Panel) -> Array:
        return _resting_values(values, panel, self.step)[0] if self.rests else np.ones(panel.people)

    def _stratum(self, earlier: Array) -> Array:
        return (
            np.zeros(len(earlier), int) if self.reference is None else is_empty(earlier[:, self.reference]).astype(int)
        )

    def _cases(self, values: Array, earlier: Array, rest: Array) -> Array:
        cases = np.where(np.isfinite(values), FREE, ABSENT)
        for case, tied in self._tied_values(earlier, rest).items():
            if case in (self.ties or ()):
                cases[np.abs(values - tied) < self.step / 2] = case
        return cases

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

    def _base(self, earlier: Array, rest: Array) -> tuple[Array, Array]:
        """From where and in what unit a free value is measured."""
        if self.fills:
            return self.spec.ceiling(earlier), np.ones(len(rest))
        total = self.spec.total(earlier)
        return np.zeros(len(rest)), np.where(total > 0, total, self.usual_total) if self.spec.parts else rest

    def _ratios(self, values: Array, earlier: Array, rest: Array) -> Array:
        origin, base = self._base(earlier, rest)
        return (values - origin) / base

    def _forecast(self, features: Array) -> Array:
        assert self.weights is not None
        return features[:, EXPECTED] + features @ self.weights[1:] + self.weights[0]

    def _codes(self, values: Array, cases: Array, scores: Array, personal: Array) -> Array:
        codes = np.empty((len(cases), CODES), np.float32)
        codes[:, SCORE] = np.where(cases == ABSENT, 0, self.overall.score(values))
        codes[:, DEVIATION] = np.where(cases == FREE, scores - personal[:, EXPECTED], 0)
        codes[:, IS_ABSENT] = cases == ABSENT
        codes[:, IS_TIED] = cases != FREE
        return codes


def _scale(values: Array, panel: Panel, min_group: int) -> NormalScores:
    """Normal scores or, for a quantity such as a body weight, linear ones.

    That is one in which people differ far more than each varies, and each varies as much whatever their level. A change
    in it then keeps its size at every level.
    """
    people = pd.Series(values).groupby(panel.person).agg(["mean", "var"]).dropna()
    is_stable = len(people) > 2 and people["var"].mean() < _STABLE * values.var()
    if not is_stable or (people["var"].nunique() > 1 and abs(people.corr("spearman").iloc[0, 1]) > _PROPORTIONAL):
        return NormalScores.fit(values, panel.person, min_group)
    ends = np.array([values.min(), values.max()]) + people["var"].mean() ** 0.5 * np.array([-1, 1])
    return NormalScores(ends, (ends - values.mean()) / values.std())


def _noise(own: Array) -> Array:
    """From summaries, the size of a person's changes from row to row that their course does not account for."""
    own = np.nan_to_num(own)
    unexplained = 1 - np.sum(summaries.correlations_of(own) ** 2, axis=1)
    return own[:, summaries.SPREAD] * np.sqrt(np.minimum(np.exp(own[:, summaries.ROUGHNESS]), 2 * unexplained))


def _features(personal: Array, memory: Array, context: list[Array]) -> Array:
    extra = personal[:, BASIC:]
    if extra.size:  # The smoother a person's series, the more a value follows the last.
        extra = np.column_stack([extra[:, :-1], extra[:, -1] * memory[:, DEVIATION]])
    features = np.concatenate([personal[:, :BASIC], memory, *context, extra], axis=1)
    # The size of the residuals only scales them. The resting value would tell the trees who is who, so its place goes
    # to the expected score again, for a sequence's first row, which has nothing else to go by.
    features[:, NOISE] = 0
    features[:, REST] = personal[:, EXPECTED] * (1 - memory[:, HAS_STARTED])
    return features


def _ridge(features: Array, target: Array) -> Array:
    """The intercept and the weights. The penalty grows where there are few rows for each feature."""
    centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.1)
    standard = (features - centre) / spread
    penalty = 1 + features.shape[1] ** 2 * 10 / len(target)
    weights = np.linalg.solve(standard.T @ standard + penalty * np.eye(len(centre)), standard.T @ target) / spread
    return np.concatenate([[target.mean() - centre @ weights], weights])


def _has_resting_values(values: Array, panel: Panel, step: float) -> bool:
    return not (values < 0).any() and _resting_values(values, panel, step)[1] > 1 / 8


def _resting_values(values: Array, panel: Panel, step: float) -> tuple[Array, float]:
    """The low value to which each person keeps returning, such as the calories of an idle hour, and its share."""
    rows = pd.DataFrame({"person": panel.person, "value": values})[values > 0]
    low = rows[rows["value"] <= rows.groupby("person")["value"].transform("quantile", 1 / 3)]
    modes = low.value_counts().rename("times").reset_index().drop_duplicates("person").set_index("person")
    modes = modes[(modes["times"] >= 3) & (modes["value"] > 20 * step)]
    active = rows[~(rows["value"] <= rows["person"].map(modes["value"]))]
    typical = active.groupby("person")["value"].median()
    ratios = (modes["value"] / typical).dropna()
    rest = modes["value"].reindex(range(panel.people)).fillna(typical * (ratios.median() if len(ratios) else 1))
    return round_to(rest.to_numpy(), step), modes["times"].sum() / max(len(rows), 1)
