"""Functions of time along which a series varies: its course over a person's own days, and its rhythms."""

from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtri

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .panel import FitSettings, Panel

TREND, WAVE, DECAY, STEP, ANNUAL_COS, ANNUAL_SIN, DAILY_COS, DAILY_SIN, WEEKDAYS = range(9)
"""The kinds of function. Each has one parameter, which `_evaluate` explains."""
YEAR = 365.25
_WEEKEND = 0b1100000
_MAX_SELECTED = 8
"""Functions that are chosen from the data, beside the trend, the weekend and the first daily harmonic."""
_ROWS_PER_FUNCTION = 3
_MIN_GAIN = 0.01
"""The share of the variance within people that a function must explain, beyond what it would explain of noise."""
_SHARED_WEIGHT = 8
_STANDARD_ERRORS = 2
_MAX_STEPS, _MAX_WAVES, _MAX_HARMONICS = 64, 8, 4
_SEARCHED_PEOPLE, _SEARCHED_ROWS = 200, 40_000
_MIN_NOVELTY = 0.02
"""A function is defined for a person where this share of its variance in their rows is not that of earlier ones."""


class TimeBasis(ModelPart, tag="time-basis"):
    functions: Array
    """A row of kind and parameter for each."""
    span: float
    """The days that enough people reach. A course stays level after them."""
    whitening: Array
    """From a constant and the functions, to functions that are orthonormal over all real rows."""

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty((0, 2)), 0, np.empty((1, 0)))

    @classmethod
    def fit(cls, scores: Array, panel: Panel, settings: FitSettings) -> Self:
        """Chooses functions one at a time, by how much they explain within people and of differences between groups."""
        if not len(scores) or np.ptp(scores) == 0:
            return cls.empty()
        last = np.zeros(panel.people)
        np.maximum.at(last, panel.person, panel.elapsed)
        span = float(np.sort(last)[-min(settings.min_group, np.count_nonzero(last) or 1)])
        rows = _searched_rows(panel, settings.rng)
        scores, panel = scores[rows], panel.take(rows)
        fixed, candidates = _dictionary(panel, span)
        functions = np.array([*fixed, *candidates], float).reshape(-1, 2)
        chosen = _select(scores, _evaluate(functions, span, panel), len(fixed), panel)
        design = np.column_stack([np.ones(len(panel)), _evaluate(functions[chosen], span, panel)])
        whitening = np.linalg.lstsq(design, orthonormal(design[:, 1:], np.zeros(len(panel), int), 1))[0]
        return cls(functions[chosen], span, whitening)

    def __len__(self) -> int:
        return len(self.functions)

    @property
    def roles(self) -> list[str]:
        return [f"function {kind:g} {parameter:g}" for kind, parameter in self.functions]

    def pooled(self, panel: Panel) -> Array:
        """The functions at each row, the same for everyone."""
        return self.whitening[0] + _evaluate(self.functions, self.span, panel) @ self.whitening[1:]

    def personal(self, panel: Panel, *first: Array) -> Array:
        """The `first` regressors and then the functions, orthonormal over each person's rows."""
        regressors = np.column_stack([*first, _evaluate(self.functions, self.span, panel)])
        return orthonormal(regressors, panel.person, panel.people)


class PersonMeans:
    """Means over each person's rows, of one column or of many."""

    def __init__(self, person: Array, people: int) -> None:
        self.person, self.counts = person, np.bincount(person, minlength=people)
        self._weights = csr_array((1 / self.counts[person], (person, np.arange(len(person)))), (people, len(person)))

    def __call__(self, values: Array) -> Array:
        return self._weights @ values.astype(float, copy=False)

    def centred(self, values: Array) -> Array:
        return values - self(values)[self.person]

    def normalised(self, values: Array, least: Array | float = 1e-18) -> Array:
        """With a mean square of 1, or all 0 for a person whose mean square is no more than `least`."""
        squares = self(values**2)
        return values * np.where(squares > least, 1 / np.sqrt(squares + 1e-300), 0)[self.person]


def orthonormal(functions: Array, person: Array, people: int) -> Array:
    """Gram-Schmidt within each person, against a constant too. A function that adds nothing for someone is 0."""
    means = PersonMeans(person, people)
    basis = means.centred(functions)
    least = _MIN_NOVELTY * means(basis**2) + 1e-12
    for index in range(basis.shape[1]):
        basis[:, index] = current = means.normalised(basis[:, index], least[:, index])
        later = basis[:, index + 1 :]
        later -= current[:, None] * means(current[:, None] * later)[person]
    return basis


def _evaluate(functions: Array, span: float, panel: Panel) -> Array:
    day, course = panel.seconds / DAY_SECONDS, np.minimum(panel.elapsed, span) / (span or 1)
    values, time_of_day = np.empty((len(panel), len(functions))), day - np.floor(day)
    for index, (kind, parameter) in enumerate(functions):
        if kind == TREND:
            values[:, index] = course
        elif kind == WAVE:  # Half periods in the span.
            values[:, index] = np.cos(np.pi * parameter * course)
        elif kind == DECAY:  # Time constants in the span.
            values[:, index] = np.exp(-parameter * course)
        elif kind == STEP:  # The first day after it.
            values[:, index] = panel.elapsed >= parameter
        elif kind == WEEKDAYS:  # A bit for each, from Monday.
            values[:, index] = int(parameter) >> np.floor(day).astype(int) % 7 & 1
        else:  # The harmonic.
            cycles = panel.elapsed / YEAR if kind in (ANNUAL_COS, ANNUAL_SIN) else time_of_day
            values[:, index] = (np.cos if kind in (ANNUAL_COS, DAILY_COS) else np.sin)(2 * np.pi * parameter * cycles)
    return values


def _dictionary(panel: Panel, span: float) -> tuple[list[tuple[int, float]], list[tuple[int, float]]]:
    """The functions that are always used, and those that may be."""
    fixed: list[tuple[int, float]] = [(TREND, 0)]
    candidates: list[tuple[int, float]] = [(WAVE, count) for count in range(2, _MAX_WAVES + 1)]
    candidates += [(DECAY, 4), (DECAY, 16)]
    days = np.unique(panel.elapsed[panel.elapsed <= span] // 1)
    if np.mean(np.diff(panel.elapsed // 1) == 0) > 0.5:  # There are several rows a day.
        harmonics = [(kind, count) for count in range(1, _MAX_HARMONICS + 1) for kind in (DAILY_COS, DAILY_SIN)]
        # Over a week of days, a person's own profile can be told from their course.
        count = len(harmonics) if span >= 6 else 2
        fixed += harmonics[:count]
        candidates += harmonics[count:]
    if span >= 6:
        fixed.append((WEEKDAYS, _WEEKEND))
        candidates += [(WEEKDAYS, 1 << weekday) for weekday in range(7)]
        candidates += [(STEP, day) for day in days[1 :: len(days) // _MAX_STEPS + 1]]
    if span >= YEAR / 2:
        fixed += [(ANNUAL_COS, 1), (ANNUAL_SIN, 1)]
    return fixed, candidates


def _select(scores: Array, functions: Array, fixed: int, panel: Panel) -> list[int]:
    """Simultaneous orthogonal matching pursuit, in which each person counts once."""
    assert panel.covariates is not None
    means = PersonMeans(panel.person, panel.people)
    residual, functions = means.normalised(means.centred(scores)), means.centred(functions)
    varying = np.flatnonzero(means(residual**2))
    if not len(varying):
        return []
    least = _MIN_NOVELTY * means(functions**2) + 1e-12
    groups = np.linalg.qr(
        np.column_stack([np.ones(len(varying)), panel.covariates[varying, : max(len(varying) // 5, 1)]])
    )[0]
    by_chance = chdtri(groups.shape[1], 0.001)
    counts, chosen = means.counts[varying], list[int]()
    limit = min(np.median(counts) // _ROWS_PER_FUNCTION, fixed + _MAX_SELECTED)
    for turn in range(fixed + _MAX_SELECTED):
        if len(chosen) >= max(limit, 1):
            break
        units = means.normalised(functions, least)
        best, defined = turn, means(units**2)[varying] > 0
        if turn >= fixed:
            coefficients = means(units * residual[:, None])[varying]
            variance = means(residual**2)[varying]
            # Noise that is correlated from row to row gives a slow function a larger coefficient.
            both = (_autocorrelation(residual, means)[:, None] * _autocorrelation(units, means))[varying].clip(0, 0.99)
            noise = (
                defined
                * variance[:, None]
                * np.minimum((1 + both) / (1 - both) / np.maximum(counts - 1 - len(chosen), 1)[:, None], 0.5)
            )
            # What people of one group have in common is what a study is about, so it counts again.
            shared = np.square(groups.T @ coefficients).sum(axis=0) - by_chance * np.mean(coefficients**2, axis=0)
            excess = coefficients**2 - noise
            within = excess.mean(axis=0) - _STANDARD_ERRORS * excess.std(axis=0) / np.sqrt(len(varying))
            gain = np.maximum(within, _SHARED_WEIGHT * shared / len(varying))
            best = int(gain.argmax())
            if gain[best] < _MIN_GAIN:
                break
        elif defined[:, best].mean() < 0.25:
            continue
        chosen.append(best)
        unit = units[:, [best]]
        residual = residual - unit[:, 0] * means(unit[:, 0] * residual)[panel.person]
        functions = functions - unit * means(unit * functions)[panel.person]
    return chosen


def _autocorrelation(values: Array, means: PersonMeans) -> Array:
    """At a lag of one row, of centred values."""
    products = values * np.roll(values, 1, axis=0)
    products[np.diff(means.person, prepend=-1) != 0] = 0
    return means(products) / (means(values**2) + 1e-12)


def _searched_rows(panel: Panel, rng: np.random.Generator) -> Array:
    """Rows of a bounded number of people, and of each at most an equal share of the rows that are searched."""
    present = np.unique(panel.person)
    rows = np.flatnonzero(np.isin(panel.person, rng.permutation(present)[:_SEARCHED_PEOPLE]))
    limit = _SEARCHED_ROWS / min(len(present), _SEARCHED_PEOPLE)
    return rows[rng.random(len(rows)) * np.bincount(panel.person)[panel.person[rows]] < limit]
