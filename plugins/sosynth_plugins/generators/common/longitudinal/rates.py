"""How often and when a person's values are absent, zero or tied, and the least change that gives drawn cases that."""

from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.special import expit, logit

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.arrays import group_means, ranks_within

from .coding import ABSENT, FULL, RESTING, SUM, ZERO, is_empty
from .panel import FitSettings, Panel
from .time_basis import PersonMeans, TimeBasis

_RATED, _STRATA = 3, 2
DAILY_COUNT, COEFFICIENTS = _RATED * _STRATA, _RATED * _STRATA + 1
"""Where they stand in a person's traits, after the rates."""
_MIN_ASSOCIATION = 0.3
_MIN_VARIANCE = 0.04
"""That of a case in one row of 25. A case that varies less within people and strata has no course."""
_MIN_PROBABILITY = 0.01
"""A case that is less likely in a row is taken to be impossible there."""
_RUN_WIDTH, _RUN_WEIGHT = 2.0, 6.0
"""Rows whose neighbours, about so many to each side, have a case gain up to so much in log odds of being given it."""
_MAX_SHIFT, _BISECTIONS, _COURSE_ROUNDS = 4.0, 12, 2


class CaseRates(ModelPart, tag="case-rates"):
    """A person's traits are three rates in each stratum, their values a day, and the course of one case.

    The rates are of absent values, of zeros among the others, and of the column's main tie among the rest. The strata
    are the rows in which a reference column has a value, and those in which it is absent or zero, as off the wrist.
    """

    rated: list[int]
    reference: int | None
    counts_days: bool
    """Whether a day has several rows, only some of which have a value."""
    timed: int
    """The case whose course is among the traits."""
    basis: TimeBasis
    common: Array | None = None
    """Everyone's rate of each case where the reference is empty, if that all but decides the case. Otherwise NaN.

    A person's own would rest on a few such rows, and be handed to someone who has many.
    """

    @classmethod
    def fit(cls, values: Array, cases: Array, earlier: Array, panel: Panel, settings: FitSettings) -> Self:
        rated = [ABSENT, ZERO, max((RESTING, SUM, FULL), key=lambda case: np.sum(cases == case))]
        counts_days = len(panel) > 2 * _days(panel).sum() and np.var(cases == ABSENT) > _MIN_VARIANCE / 2
        self = cls(rated, _reference(values, earlier), counts_days, ABSENT, TimeBasis.empty())
        common = self._rates(cases, self._stratum(earlier), _STRATA)[:, -1]
        self.common = np.where(common * (1 - common) < _MIN_VARIANCE, common, np.nan)
        group = panel.person * _STRATA + self._stratum(earlier)
        unexplained = {
            case: (cases == case) - group_means(group, cases == case, group.max() + 1)[group] for case in rated[:2]
        }
        self.timed = max(unexplained, key=lambda case: unexplained[case].var())
        if unexplained[self.timed].var() > _MIN_VARIANCE and self.reference is None:
            self.basis = TimeBasis.fit(unexplained[self.timed], panel, settings)
        return self

    @property
    def roles(self) -> list[str]:
        return [*(f"rate {index}" for index in range(COEFFICIENTS)), *self.basis.roles]

    def summarize(self, cases: Array, earlier: Array, panel: Panel) -> Array:
        """A row for each person, with NaN for what their rows do not define."""
        rates = self._rates(cases, panel.person * _STRATA + self._stratum(earlier), panel.people * _STRATA)
        rates = rates.reshape(_RATED, -1, _STRATA)
        if self.common is not None:
            rates[:, :, -1] = np.where(np.isnan(self.common[:, None]), rates[:, :, -1], self.common[:, None])
        traits, days = list(rates), _days(panel)
        traits.append(
            np.bincount(panel.person, cases != ABSENT, panel.people)
            / np.where(self.counts_days & (days > 0), days, np.nan)
        )
        if len(self.basis):
            means, basis = PersonMeans(panel.person, panel.people), self.basis.personal(panel)
            flags = means.normalised(means.centred((cases == self.timed).astype(float)))
            defined = (means(flags**2) > 0)[:, None] & (means(basis**2) > 0)
            traits.append(np.where(defined, means(basis * flags[:, None]).round(9), np.nan))
        return np.column_stack(traits)

    def _rates(self, cases: Array, group: Array, groups: int) -> Array:
        """A row for each rated case, and a column for each group of rows."""
        among, rates = np.ones(len(cases), bool), []
        for case in self.rated:
            rates.append(group_means(group[among], cases[among] == case, groups, weight=0))
            among &= cases != case
        return np.array(rates)

    def features(self, traits: Array, earlier: Array, panel: Panel) -> tuple[Array, Array]:
        """For each row, its person's three rates in its stratum, and how the course of the timed case stands then."""
        traits = np.nan_to_num(traits)
        rates = traits[:, :DAILY_COUNT].reshape(-1, _RATED, _STRATA)[panel.person, :, self._stratum(earlier)]
        course = np.sum(self.basis.pooled(panel) * traits[panel.person, COEFFICIENTS:], axis=1)
        timed = rates[:, self.rated.index(self.timed)]
        return rates, (timed + np.sqrt(timed * (1 - timed)).clip(0) * course) * bool(len(self.basis))

    def calibrate(
        self,
        cases: Array,
        probabilities: Array,
        targets: Array,
        earlier: Array,
        panel: Panel,
        fallback: int,
        rng: np.random.Generator,
    ) -> Array:
        """The cases, changed where that is likeliest until each person has the `targets` that are not NaN.

        `probabilities` has a column for each rated case. A row that loses its case takes the `fallback`.
        """
        cases, group = cases.copy(), panel.person * _STRATA + self._stratum(earlier)
        rates = targets[:, :DAILY_COUNT].clip(0, 1).reshape(-1, _RATED, _STRATA)
        if self.counts_days:
            sizes = np.bincount(group, minlength=panel.people * _STRATA).reshape(-1, _STRATA)
            rates[:, 0] = _with_count(rates[:, 0], sizes, targets[:, DAILY_COUNT] * _days(panel))
        among, left = np.ones(len(cases), bool), np.ones(len(cases))
        for index, case in enumerate(self.rated):
            rows = np.flatnonzero(among)
            probability = probabilities[rows, index] / np.maximum(left[rows], _MIN_PROBABILITY)
            if case != fallback and probability.any():
                has, rate = cases[rows] == case, rates[:, index].ravel()
                for _ in range(_COURSE_ROUNDS if case == self.timed and len(self.basis) else 0):
                    has = self._with_course(has, probability, targets[:, COEFFICIENTS:], panel.take(rows), rng)
                wanted = np.floor(
                    rate * np.bincount(group[rows], minlength=len(rate)) + rng.uniform(0.4, 0.6, len(rate))
                )
                lacking = np.nan_to_num(wanted - np.bincount(group[rows], has, len(rate)))
                has = _switched(has, probability, group[rows], lacking, 0, rng)
                cases[rows] = np.where(has, case, np.where(cases[rows] == case, fallback, cases[rows]))
            among &= cases != case
            left -= probabilities[:, index]
        return cases

    def _with_course(
        self, has: Array, probability: Array, targets: Array, panel: Panel, rng: np.random.Generator
    ) -> Array:
        """Moves the case from the times at which a person has it too often to those when they have it too seldom."""
        means, basis = PersonMeans(panel.person, panel.people), self.basis.personal(panel)
        flags = means.centred(has.astype(float))
        errors = np.nan_to_num(targets * np.sqrt(means(flags**2))[:, None] - means(basis * flags[:, None]))
        change = np.sum(basis * errors[panel.person], axis=1)
        group = 2 * panel.person + (change > 0)
        lacking = np.bincount(group, change, 2 * panel.people).round()
        return _switched(has, probability, group, lacking, np.log(np.abs(change) + 1e-9), rng)

    def _stratum(self, earlier: Array) -> Array:
        if self.reference is None:
            return np.zeros(len(earlier), int)
        return is_empty(earlier[:, self.reference]).astype(int)


def _switched(
    has: Array, probability: Array, group: Array, lacking: Array, urgency: Array | float, rng: np.random.Generator
) -> Array:
    """`has`, with each group's `lacking` number of rows switched on, or off where it is negative."""
    lacking, has = lacking[group], has.copy()
    odds = logit(probability.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY))
    odds += _RUN_WEIGHT * gaussian_filter1d(has.astype(float), _RUN_WIDTH)
    is_possible = np.where(has, probability < 1 - _MIN_PROBABILITY, probability > _MIN_PROBABILITY)
    rows = np.flatnonzero(is_possible & np.where(has, lacking < 0, lacking > 0))
    priority = (np.sign(lacking) * odds + urgency)[rows] + rng.gumbel(size=len(rows))
    has[rows] ^= ranks_within(group[rows], -priority) < np.abs(lacking[rows])
    return has


def _reference(values: Array, earlier: Array) -> int | None:
    """The earlier column whose being absent or zero tells most about this one's."""
    flags = is_empty(np.column_stack([earlier, values])).astype(np.float32)
    flags -= flags.mean(axis=0)
    norms = np.linalg.norm(flags, axis=0) + 1e-9
    association = np.abs(flags[:, -1] @ flags[:, :-1]) / norms[-1] / norms[:-1]
    return int(association.argmax()) if association.max(initial=0) >= _MIN_ASSOCIATION else None


def _days(panel: Panel) -> Array:
    opens = (np.diff(panel.elapsed // 1, prepend=-1) != 0) | (np.diff(panel.subject, prepend=-1) != 0)
    return np.bincount(panel.person, opens, panel.people)


def _with_count(rates: Array, sizes: Array, wanted: Array) -> Array:
    """Rates of absence by person and stratum, shifted in log odds until the `wanted` number of rows is present."""
    odds, low, high = logit(rates), np.full(len(rates), -_MAX_SHIFT), np.full(len(rates), _MAX_SHIFT)
    for _ in range(_BISECTIONS):
        shift = (low + high) / 2
        too_many = np.nansum(sizes * expit(-odds - shift[:, None]), axis=1) > wanted
        low, high = np.where(too_many, shift, low), np.where(too_many, high, shift)
    return np.where(np.isnan(wanted)[:, None], rates, expit(odds + shift[:, None]))
