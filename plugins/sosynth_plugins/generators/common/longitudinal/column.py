"""One quantity in a sequence of rows, given the person, what came before it, and the rest of its row.

A value is first given a case: absent, zero, all the time that is left, the sum of its parts, the person's resting
value, or free. A free value is a linear forecast of its normal score plus a residual from a tree leaf.
"""

from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from sosynth.plugin import Array, CartSampler, ModelPart, NormalScores, resolution, round_to, subsample_indices
from sosynth_plugins.generators.common.arrays import group_means, lockstep
from sosynth_plugins.generators.common.column_spec import ColumnSpec

FREE, RESTING, SUM, FULL, ZERO, ABSENT = range(6)
REST, LEVEL, SPREAD, *RATES = range(6)
"""A person's traits: resting value, mean score, size of residuals, and how often a value is absent, zero or tied."""
TRAITS = 6
CODES = 4
"""What later columns see of a value: its score, its distance from the person's level, and if it is absent or tied."""
MEMORY = CODES + 5
COMMON = 0.03
LEAF = 8
ROWS_FOR_TRAITS = 2
"""With fewer rows a person, traits would be the records themselves."""


class ColumnModel(ModelPart, tag="column-model"):
    rules: ColumnSpec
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

    @classmethod
    def fit(
        cls,
        rules: ColumnSpec,
        values: Array,
        earlier: Array,
        context: list[Array],
        person: Array,
        people: int,
        lanes: Array,
        rng: np.random.Generator,
    ) -> tuple[Self, Array, Array]:
        """The column, each person's traits, and each row's codes."""
        present = np.isfinite(values)
        if np.median(np.bincount(person[present])[person[present]]) < ROWS_FOR_TRAITS:
            person = np.zeros_like(person)
        step = max(resolution(values), 1) if rules.whole else resolution(values)
        traits, total = np.ones((people, TRAITS)), rules.total(earlier)
        rest = None if rules.is_choice or rules.parts else _resting_values(values, person, people, step)
        traits[:, REST] = 1 if rest is None else rest
        usual = float(np.median(total[total > 0])) if (total > 0).any() else 1.0
        self = cls(rules, step, NormalScores.fit(values), NormalScores.fit(values[:0]), usual, rest is not None)

        case = np.where(present, FREE, ABSENT)
        for name, tied in self._ties(earlier, traits[person]).items():
            meets = np.abs(values - tied) < step / 2
            if (meets & (values != 0)).sum() >= COMMON * present.sum() or name == ZERO:
                case[meets] = name
        free = case == FREE
        self.fills = bool(rules.shares and (case == FULL).any())
        origin, base = self._base(earlier, traits[person])
        ratio = np.where(free, (values - origin) / base, np.nan)
        self.relative = NormalScores.fit(ratio)
        score = self.relative.score(ratio)
        traits[:, LEVEL] = _levels(score, person, people)
        for at, among, meets in zip(
            RATES, (present | True, present, present), (~present, case == ZERO, ~free), strict=True
        ):
            traits[:, at] = _rates(np.where(among, meets, np.nan), earlier, person, people)

        codes = self._codes(values, case, score, traits[person])
        memory = _memories(codes, lanes)

        def features(rows: Array) -> Array:
            return _features(traits[person[rows]], memory[rows], [each[rows] for each in context])

        rows = subsample_indices(len(values), rng)
        self.cases = CartSampler.fit_categories(features(rows), case[rows], LEAF, rng)
        rows = np.flatnonzero(free)[subsample_indices(free.sum(), rng)]
        if len(rows) and rules.is_choice:
            self.residuals = CartSampler.fit_categories(features(rows), values[rows], LEAF, rng)
        elif len(rows):
            self.weights = _ridge(features(rows), score[rows] - traits[person[rows], LEVEL])
            forecast = self._forecast(features(rows))
            residual = score[rows] - forecast
            size = np.abs(residual) / (np.abs(residual).mean() + 1e-12)
            traits[:, SPREAD] = group_means(person[rows], size, people, 1, weight=10)
            residual /= traits[person[rows], SPREAD]
            targets = np.column_stack([rankdata(residual), rankdata(np.abs(residual))])
            self.residuals = CartSampler.fit(
                np.column_stack([features(rows), forecast]), residual, targets, 2 * LEAF, rng
            )
        return self, traits if person.any() else np.tile(traits[0], (people, 1)), codes

    def draw(
        self,
        earlier: Array,
        context: list[Array],
        traits: Array,
        memory: Array,
        needed: Array,
        rng: np.random.Generator,
    ) -> tuple[Array, Array]:
        """A value and its codes for each row. None is absent where it is `needed`."""
        assert self.cases
        features = _features(traits, memory, context)
        case = self.cases.draw(features, rng)
        case[needed & (case == ABSENT)] = FREE if self.residuals else self.cases.values.min()
        low, high = self.rules.bounds(earlier, self.step)
        (origin, base), values = self._base(earlier, traits), np.zeros(len(case))
        if self.residuals and self.rules.is_choice:
            values = self.residuals.draw(features, rng)
        elif self.residuals:
            forecast = self._forecast(features)
            features = np.column_stack([features, forecast])
            rows = np.arange(len(case))
            for _ in range(3):
                score = forecast[rows] + self.residuals.draw_smoothed(features[rows], rng) * traits[rows, SPREAD]
                values[rows] = origin[rows] + self.relative.value(score) * base[rows]
                rows = np.flatnonzero((case == FREE) & ((values < low) | (values > high)))
                if not len(rows):
                    break
        for name, tied in self._ties(earlier, traits).items():
            values = np.where(case == name, tied, values)
        values = np.where(case == ABSENT, np.nan, round_to(np.clip(values, low, high), self.step))
        return values, self._codes(values, case, self.relative.score((values - origin) / base), traits)

    def _ties(self, earlier: Array, traits: Array) -> dict[int, Array | float]:
        """The value that each case stands for. Where two are equal, the later case holds."""
        ties: dict[int, Array | float] = {}
        if self.rests:
            ties[RESTING] = traits[:, REST]
        if self.rules.parts:
            ties[SUM] = self.rules.total(earlier)
        if self.rules.room is not None or self.rules.room_in is not None:
            ties[FULL] = self.rules.ceiling(earlier)
        return {**ties, ZERO: 0.0}

    def _base(self, earlier: Array, traits: Array) -> tuple[Array, Array]:
        """From where and in what unit a free value is measured."""
        if self.fills:
            return self.rules.ceiling(earlier), np.ones(len(traits))
        total = self.rules.total(earlier)
        return 0 * total, np.where(total > 0, total, self.usual_total) if self.rules.parts else traits[:, REST]

    def _forecast(self, features: Array) -> Array:
        assert self.weights is not None
        return features[:, LEVEL] + features @ self.weights[1:] + self.weights[0]

    def _codes(self, values: Array, case: Array, score: Array, traits: Array) -> Array:
        codes = np.empty((len(case), CODES), np.float32)
        codes[:, 0] = np.where(case == ABSENT, 0, self.overall.score(values))
        codes[:, 1] = np.where(case == FREE, score - traits[:, LEVEL], 0)
        codes[:, 2] = case == ABSENT
        codes[:, 3] = case != FREE
        return codes


def remember(memory: Array, codes: Array) -> Array:
    """A sequence's memory after one more row: that row's codes, the last two free values, and slow averages."""
    after, free = memory.copy(), codes[:, 3] == 0
    after[:, :CODES] = codes
    after[:, 1] = np.where(free, codes[:, 1], memory[:, 1])
    after[:, CODES] = np.where(free & (memory[:, -1] > 0), codes[:, 1] - memory[:, 1], 0)
    after[:, CODES + 1] = memory[:, CODES]
    after[:, CODES + 2] += free * (codes[:, 1] - memory[:, CODES + 2]) / 5
    after[:, CODES + 3] += (codes[:, 3] - memory[:, CODES + 3]) / 4
    after[:, -1] = 1
    return after


def _memories(codes: Array, lanes: Array) -> Array:
    before, memory = np.zeros((len(lanes), MEMORY), np.float32), np.zeros((lanes.max() + 1, MEMORY), np.float32)
    for rows in lockstep(lanes):
        before[rows] = memory[lanes[rows]]
        memory[lanes[rows]] = remember(before[rows], codes[rows])
    return before


def _features(traits: Array, memory: Array, context: list[Array]) -> Array:
    features = np.concatenate([traits, memory, *context], axis=1)
    # The spread is not known yet when the forecast is fitted. The resting value would tell the trees who is who, so
    # its place goes to the level again, for a sequence's first row, which has nothing else to go by.
    features[:, SPREAD] = 0
    features[:, REST] = traits[:, LEVEL] * (1 - memory[:, -1])
    return features


def _levels(score: Array, person: Array, people: int) -> Array:
    """People's mean scores, shrunk the more the noisier they are."""
    known = np.isfinite(score)
    if not known.any():
        return np.zeros(people)
    seen = np.bincount(person[known], minlength=people) > 0
    within = np.nanvar(score - group_means(person, score, people)[person])
    levels = group_means(person, score, people, weight=within / max(np.nanvar(score) - within, 0.2) + 1e-9)
    return _lent(levels, seen)


def _rates(flags: Array, earlier: Array, person: Array, people: int) -> Array:
    """How often each person's flag is set. After a table's first column, it is how much more often than expected.

    Where the first column is absent or zero, as on a day off the wrist, the others mostly follow. Plain rates would all
    repeat how often that happens, and hide what the person does in the other rows.
    """
    if not earlier.shape[1]:
        return group_means(person, flags, people, float(np.nanmean(flags)), weight=1)
    kind = np.where(np.isnan(earlier[:, 0]), 2, earlier[:, 0] == 0)
    expected = group_means(kind, flags, 3)[kind] + 0 * flags
    excess, variance = (
        np.bincount(person, np.nan_to_num(each), people) for each in (flags - expected, expected * (1 - expected))
    )
    # One scoring step towards the person's shift in log odds, under a standard normal prior. Rounding keeps a rate
    # that is the same for everyone from being ranked by its floating-point error.
    return np.round(excess / (variance + 1), 6)


def _lent(trait: Array, known: Array) -> Array:
    """Someone with no values borrows the trait, from the same person in each column, so that its spread stays true."""
    return np.where(known, trait, np.resize(trait[known], len(trait)))


def _ridge(features: Array, target: Array) -> Array:
    """The intercept and the weights. The penalty grows where there are few rows for each feature."""
    centre, spread = features.mean(axis=0), np.maximum(features.std(axis=0), 0.1)
    standard = (features - centre) / spread
    penalty = 1 + features.shape[1] ** 2 * 10 / len(target)
    weights = np.linalg.solve(standard.T @ standard + penalty * np.eye(len(centre)), standard.T @ target) / spread
    return np.concatenate([[target.mean() - centre @ weights], weights])


def _resting_values(values: Array, person: Array, people: int, step: float) -> Array | None:
    """The low value to which each person keeps returning, such as the calories of an idle hour, if there is one."""
    rows = pd.DataFrame({"person": person, "value": values})[values > 0]
    own = rows.groupby("person")["value"]
    low = rows[rows["value"] <= own.transform("quantile", 1 / 3)]
    modes = low.value_counts().rename("times").reset_index().drop_duplicates("person").set_index("person")
    modes = modes[(modes["times"] >= 3) & (modes["value"] > 20 * step)]
    if modes["times"].sum() <= len(rows) / 8 or (values < 0).any():
        return None
    active = rows[~(rows["value"] <= rows["person"].map(modes["value"]))]
    typical = active.groupby("person")["value"].median()
    ratios = (modes["value"] / typical).dropna()
    rest = modes["value"].reindex(range(people)).fillna(typical * (ratios.median() if len(ratios) else 1)).to_numpy()
    return round_to(_lent(rest, np.isfinite(rest)), step)
