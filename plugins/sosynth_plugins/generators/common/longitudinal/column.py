"""One quantity in a sequence of rows, given the person, what came before it, and the rest of its row.

A tree first gives a value its case. A free value is then a linear forecast of its normal score plus a residual from a
tree leaf. Last, each person's whole series is calibrated to the rates and the summaries among their traits.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler, ModelPart
from sosynth_plugins.generators.common.arrays import balanced_subsample, lockstep
from sosynth_plugins.generators.common.column_spec import ColumnSpec

from .coding import ABSENT, FREE, ValueCoding, change_share
from .group_curves import GroupCurves
from .memory import CODES, DEVIATION, HAS_STARTED, IS_ABSENT, IS_TIED, MEMORY, SCORE, memories, remember
from .panel import FitSettings, Panel
from .rates import CaseRates
from .summaries import LEVEL, SPREAD, SeriesSummary

REST, EXPECTED, NOISE = range(3)
"""A row's first features: its person's resting value, their expected score then, and the size of their residuals."""
BASIC = 6
"""Those and three rates. A model of format 1 has no more, and its traits are these same six."""
_LEAF = 8
_REDRAWS = 3
"""Of a value that lies out of bounds, before it is clipped."""
_PULLS = (0, 0.1, 0.25, 1)
"""Tried in turn, until a series of few levels changes no more often than the real one."""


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
        arrays = zip(*((draft.cases, draft.scores, draft.probabilities) for draft in drafts), strict=True)
        return cls(*(np.concatenate(each)[order] for each in arrays))


class ColumnModel(ModelPart, tag="column-model"):
    """A person's traits are their resting value, their `rates`, and the `summary` of their free values."""

    coding: ValueCoding
    cases: CartSampler | None = None
    weights: Array | None = None
    residuals: CartSampler | None = None
    rates: CaseRates | None = None
    summary: SeriesSummary | None = None
    curves: list[GroupCurves] = field(default_factory=list)
    successors: Array | None = None
    """For categories, whether each ever follows each other one."""

    @classmethod
    def fit(
        cls, spec: ColumnSpec, values: Array, earlier: Array, context: list[Array], panel: Panel, settings: FitSettings
    ) -> tuple[Self, Array, Array]:
        """The column, each person's traits, and each row's codes."""
        self = cls(coding := ValueCoding.fit(spec, values, earlier, panel, settings.min_group))
        rest = coding.resting_values(values, panel)
        cases, scores = (
            coding.cases(values, earlier, rest[panel.person]),
            coding.scores(values, earlier, rest[panel.person], panel.elapsed),
        )
        free = cases == FREE
        if coding.is_discrete:
            self._find_successors(values[free], panel.sequence_id[free])
        self.rates = CaseRates.fit(values, cases, earlier, panel, settings)
        levels = coding.relative.scores if coding.is_discrete else np.empty(0)
        self.summary, summaries = SeriesSummary.fit(scores[free], levels, earlier[free], panel.take(free), settings)
        if not spec.categorical and len(coding.relative.values) > 1:
            self.curves = GroupCurves.fit(values, panel, settings.min_group)
        traits = np.column_stack([rest, self.rates.summarize(cases, earlier, panel), summaries])
        personal = self.personal_features(traits, earlier, panel)
        codes = self._codes(values, cases, scores, personal)
        memory, rng = memories(codes, panel.sequence_id), settings.rng

        def features(rows: Array) -> Array:
            return _features(personal[rows], memory[rows], [block[rows] for block in context])

        rows = balanced_subsample(panel.person, rng) if np.ptp(cases) else np.zeros(1, int)
        self.cases = CartSampler.fit_categories(features(rows), cases[rows], _LEAF, rng)
        rows = np.flatnonzero(free)[balanced_subsample(panel.person[free], rng)]
        if len(rows) and spec.categorical:
            self.residuals = CartSampler.fit_categories(features(rows), values[rows], _LEAF, rng)
        elif len(rows):
            self._fit_residuals(features(rows), scores[rows], personal[rows, NOISE], rng)
        return self, traits, codes

    def _find_successors(self, values: Array, sequence_id: Array) -> None:
        """Numbers that only ever rise or only ever fall, such as stages, are treated as categories."""
        spec, levels, follows = self.coding.spec, self.coding.overall.values, np.diff(sequence_id) == 0
        changes = np.diff(values)[follows]
        is_monotone = np.count_nonzero(changes) >= _LEAF and not changes.min() < 0 < changes.max()
        if (spec.categorical or is_monotone) and len(levels) == len(np.unique(values)):
            codes = np.searchsorted(levels, values)
            self.successors = np.zeros((len(levels), len(levels)), bool)
            self.successors[codes[:-1][follows], codes[1:][follows]] = True
            # Two states in any order are a number that is 0 or 1, which can be calibrated.
            spec.categorical = bool(len(levels) > 2 or is_monotone)

    def _fit_residuals(self, features: Array, scores: Array, noise: Array, rng: np.random.Generator) -> None:
        self.weights = _ridge(features, scores - features[:, EXPECTED])
        forecast = self._forecast(features)
        residuals = (scores - forecast) / noise
        targets = np.column_stack([rankdata(residuals), rankdata(np.abs(residuals))])
        self.residuals = CartSampler.fit(np.column_stack([features, forecast]), residuals, targets, 2 * _LEAF, rng)

    @property
    def roles(self) -> list[str]:
        """What each trait is. Those with the same role in different columns are likely to go together."""
        return ["level", *self.rates.roles, *self.summary.roles] if self.rates and self.summary else [""] * BASIC

    def summarize(self, values: Array, earlier: Array, panel: Panel) -> Array:
        """Each person's traits. The group curves take these people in."""
        assert self.rates and self.summary
        for curves in self.curves:
            curves.add(values, panel)
        rest = self.coding.resting_values(values, panel)
        cases = self.coding.cases(values, earlier, rest[panel.person])
        scores = self.coding.scores(values, earlier, rest[panel.person], panel.elapsed)[cases == FREE]
        summaries = self.summary.summarize(scores, earlier[cases == FREE], panel.take(cases == FREE))
        return np.column_stack([rest, self.rates.summarize(cases, earlier, panel), summaries])

    def personal_features(self, traits: Array, earlier: Array, panel: Panel) -> Array:
        """What each row knows of its person."""
        if not (self.rates and self.summary):
            return traits[panel.person]
        rest, rates, summaries = np.hsplit(traits, [1, 1 + len(self.rates.roles)])
        rates, timed_rate = self.rates.features(rates, earlier, panel)
        expected, noise, extra = self.summary.features(summaries, panel)
        return np.column_stack([np.nan_to_num(rest, nan=1)[panel.person], expected, noise, rates, timed_rate, extra])

    def draw(
        self, earlier: Array, context: list[Array], personal: Array, panel: Panel, rng: np.random.Generator
    ) -> Draft:
        """All rows, with the sequences in lockstep."""
        assert self.cases
        if not self.cases.depth and len(self.coding.relative.values) == 1 and not np.ptp(self.cases.values):
            scores = np.full(len(panel), self.coding.relative.values[0] if self.coding.spec.categorical else 0.0)
            return Draft(np.full(len(panel), self.usual_case), scores, self._case_shares[np.zeros(len(panel), int)])
        sequence = np.cumsum(~panel.follows) - 1
        memory, steps, drafts = np.zeros((sequence[-1] + 1, MEMORY), np.float32), list(lockstep(sequence)), []
        for rows in steps:
            before = memory[sequence[rows]]
            draft, _, codes = self.draw_rows(
                earlier[rows], [block[rows] for block in context], personal[rows], panel.elapsed[rows], before, rng
            )
            memory[sequence[rows]] = remember(before, codes)
            drafts.append(draft)
        return Draft.joined(drafts, np.argsort(np.concatenate(steps)))

    def draw_rows(
        self,
        earlier: Array,
        context: list[Array],
        personal: Array,
        elapsed: Array,
        memory: Array,
        rng: np.random.Generator,
    ) -> tuple[Draft, Array, Array]:
        """The next row of some sequences: its draft, its value, and its codes."""
        assert self.cases
        coding, features = self.coding, _features(personal, memory, context)
        leaves = self.cases.leaves(features)
        draft = Draft(self.cases.draw_from(leaves, rng), np.zeros(len(leaves)), self._case_shares[leaves])
        if self.residuals and coding.spec.categorical:
            draft.scores = self._draw_categories(features, memory, rng)
        elif self.residuals:
            (low, high), forecast = coding.spec.bounds(earlier, coding.step), self._forecast(features)
            leaves, rows = self.residuals.leaves(np.column_stack([features, forecast])), np.arange(len(leaves))
            for _ in range(_REDRAWS):
                residuals = self.residuals.draw_from(leaves[rows], rng, smoothed=True)
                draft.scores[rows] = forecast[rows] + residuals * personal[rows, NOISE]
                values = coding.free_values(draft.scores[rows], earlier[rows], personal[rows, REST], elapsed[rows])
                if not len(rows := rows[(values < low[rows]) | (values > high[rows])]):
                    break
        return draft, *self.decode(draft, earlier, personal, elapsed)

    def _draw_categories(self, features: Array, memory: Array, rng: np.random.Generator) -> Array:
        """None follows one that it never follows in the real data."""
        assert self.residuals
        drawn = self.residuals.draw(features, rng)
        if self.successors is None:
            return drawn
        levels, allowed = self.coding.overall.values, self.successors
        previous = np.abs(memory[:, [SCORE]] - self.coding.overall.scores).argmin(axis=1)
        follows = (memory[:, HAS_STARTED] > 0) & (memory[:, IS_ABSENT] == 0) & allowed[previous].any(axis=1)
        wrong = follows & ~allowed[previous, np.searchsorted(levels, drawn)]
        instead = np.where(allowed[previous, previous], previous, allowed[previous].argmax(axis=1))
        return np.where(wrong, levels[instead], drawn)

    def calibrate(
        self, draft: Draft, targets: Array, earlier: Array, personal: Array, panel: Panel, rng: np.random.Generator
    ) -> None:
        """Give each person the traits in `targets` that are not NaN."""
        if not (self.rates and self.summary):
            return
        coding, (_, rates, summaries) = self.coding, np.hsplit(targets, [1, 1 + len(self.rates.roles)])
        draft.cases = self.rates.calibrate(
            draft.cases, draft.probabilities, rates, earlier, panel, self.usual_case, rng
        )
        rows = np.flatnonzero((draft.cases == FREE) & np.isfinite(summaries[panel.person, LEVEL]))
        if coding.spec.categorical or not len(rows) or len(coding.relative.values) < 2:
            return
        cases, given, rest, elapsed = draft.cases[rows], earlier[rows], personal[rows, REST], panel.elapsed[rows]

        def decoded(scores: Array) -> Array:
            values = coding.values(cases, coding.free_values(scores, given, rest, elapsed), given, rest)
            return coding.scores(values, given, rest, elapsed)

        draft.scores[rows] = self.summary.calibrate(
            draft.scores[rows], summaries, given, panel.take(rows), decoded, rng
        )
        if panel.covariates is not None:
            self._match_cohort(
                draft, np.nan_to_num(summaries[panel.person, SPREAD]), earlier, personal[:, REST], panel, rng
            )

    def _match_cohort(
        self, draft: Draft, spread: Array, earlier: Array, rest: Array, panel: Panel, rng: np.random.Generator
    ) -> None:
        coding = self.coding

        def decoded(scores: Array) -> Array:
            return coding.values(draft.cases, coding.free_values(scores, earlier, rest, panel.elapsed), earlier, rest)

        def shifted(scores: Array) -> Array:
            for curves in self.curves:
                scores = curves.shifted(scores, spread, decoded, panel)
            return scores

        if not coding.is_discrete:
            draft.scores = shifted(draft.scores)
            return
        free, tries = draft.cases == FREE, []
        movable, own = spread[free] > 0, panel.take(free)
        for pull in _PULLS:
            scores = draft.scores.copy()
            scores[free] = coding.with_level_shares(scores[free], movable, pull, own, rng)
            scores = shifted(scores)
            scores[free] = coding.with_level_shares(scores[free], movable, pull, own, rng)
            excess = change_share(coding.relative.nearest(scores[free]), own) - coding.change_share
            tries.append((abs(excess), scores))
            if excess <= 0:
                break
        draft.scores = min(tries, key=lambda each: each[0])[1]

    def decode(self, draft: Draft, earlier: Array, personal: Array, elapsed: Array) -> tuple[Array, Array]:
        """The values and their codes."""
        coding, rest = self.coding, personal[:, REST]
        free = draft.scores if coding.spec.categorical else coding.free_values(draft.scores, earlier, rest, elapsed)
        values = coding.values(draft.cases, free, earlier, rest)
        return values, self._codes(values, draft.cases, coding.scores(values, earlier, rest, elapsed), personal)

    @property
    def usual_case(self) -> int:
        """Of a value that must be present: free, if any real one is."""
        assert self.cases
        return int(self.cases.values.min())

    @cached_property
    def _case_shares(self) -> Array:
        assert self.cases
        return self.cases.shares(self.rates.rated if self.rates else [])

    def _forecast(self, features: Array) -> Array:
        assert self.weights is not None
        return features[:, EXPECTED] + features @ self.weights[1:] + self.weights[0]

    def _codes(self, values: Array, cases: Array, scores: Array, personal: Array) -> Array:
        codes = np.empty((len(cases), CODES), np.float32)
        codes[:, SCORE] = np.where(cases == ABSENT, 0, self.coding.overall.score(values))
        codes[:, DEVIATION] = np.where(cases == FREE, scores - personal[:, EXPECTED], 0)
        codes[:, IS_ABSENT] = cases == ABSENT
        codes[:, IS_TIED] = cases != FREE
        return codes


def _features(personal: Array, memory: Array, context: list[Array]) -> Array:
    features = np.concatenate([personal[:, :BASIC], memory, *context, personal[:, BASIC:]], axis=1)
    if (
        personal.shape[1] > BASIC
    ):  # The last is the person's roughness: the less of it, the more a value follows the last.
        features[:, -1] *= memory[:, DEVIATION]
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
