"""How a person's values move: what is asked of real people, and how new people's values are drawn.

On the scale of normal scores, a person's series is

    level + trend * time + spread * (rhythm * daily profile + common profile + autoregressive noise)

where time, the daily profile and the sum in brackets are standardised within the person.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import ndtri

from sosynth.dp.autoregression import autoregressive
from sosynth.dp.estimation import RANKS, Marginal, shrunk
from sosynth.dp.people import DAY, WEEK, Groups, People, Series
from sosynth.dp.statistics import Noisy, Rows
from sosynth.parts import Array, ModelPart

FEWEST_READINGS = {"level": 1, "trend": 2, "spread": 3, "rhythm": 6, "memory": 8}
"""That a person needs to have each trait."""
FEWEST_PAIRS = 4
_DAILY_HARMONICS, _WEEKLY_HARMONICS, _BENDS = 4, 3, 2
_HIGHEST_CORRELATION = 0.999


class Channel(ModelPart, tag="channel"):
    """The numbers of one series: its values, the positions of its `states`, or the lengths of its bouts."""

    property: str
    period: str
    schedule: str
    marginal: Marginal
    states: list[str]
    is_length: bool
    daily: Array
    """Coefficients of the harmonics of the day. Empty if it has no daily profile."""
    common: Array
    """Coefficients of the bends of a person's course, and of the harmonics of the week."""


def channel_rows(people: People, channel: Channel) -> tuple[Array, Array, Array]:
    """The person, the time and the number of each reading. States that are not listed are passed over."""
    readings = people.readings(Series(channel.property, channel.period))
    numbers = readings.length if channel.is_length else readings.value
    if channel.states:
        codes = readings.state.set_categories(channel.states).codes
        numbers = np.where(codes >= 0, codes, np.nan)
    known = np.isfinite(numbers)
    return readings.person[known], readings.time[known], numbers[known]


@dataclass(frozen=True)
class Decomposition:
    """Each person's straight line through their normal scores, and the standardised residuals."""

    groups: Groups
    time: Array
    level: Array
    trend: Array
    spread: Array
    residuals: Array


def decomposed(people: People, channel: Channel) -> Decomposition:
    person, time, numbers = channel_rows(people, channel)
    groups, scores = Groups(person, len(people)), ndtri(channel.marginal.rank(numbers))
    trend, residuals = _detrended(groups, time, scores)
    spread = np.sqrt(groups.sum(residuals**2) / np.maximum(groups.sizes - 2, 1))
    return Decomposition(groups, time, groups.mean(scores), trend, spread, groups.standardised(residuals))


def profile_length(step: float) -> int:
    return _BENDS + 2 * _WEEKLY_HARMONICS * (step <= DAY) + 2 * _DAILY_HARMONICS * (step < DAY)


def profile_query(people: People, channel: Channel, step: float) -> Array:
    """Each person's covariances of their residuals with the bends, the week and the day, as far as the step shows."""
    own = decomposed(people, channel)
    columns = _common_basis(own.groups, own.time, step <= DAY)
    columns += _harmonics(own.time, DAY, _DAILY_HARMONICS) if step < DAY else []
    return np.column_stack([own.groups.mean(own.residuals * column) for column in columns])


def estimate_profiles(noisy: Noisy, people: float) -> tuple[Array, Array]:
    """`Channel.daily` and `Channel.common`."""
    bends, weekly, daily = np.split(noisy.sums, [_BENDS, _BENDS + 2 * _WEEKLY_HARMONICS])
    bends, weekly, daily = (shrunk(each, noisy.sigma) if len(each) else each for each in (bends, weekly, daily))
    common = np.r_[bends, weekly] / people
    return daily / np.linalg.norm(daily) if daily.any() else daily[:0], common / max(1, float(np.linalg.norm(common)))


def channel_traits(people: People, channel: Channel) -> dict[str, Array]:
    """NaN where a person has no such trait."""
    own = decomposed(people, channel)
    rhythm, noise = _rhythm_and_noise(own, channel)
    follows = own.groups.positions() > 0
    memory = own.groups.mean(noise * np.roll(noise, 1) * follows).clip(-_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
    varies = np.where(own.spread > 1e-9, 1, np.nan)
    traits = {"level": own.level, "trend": own.trend, "spread": own.spread, "memory": np.arctanh(memory) * varies}
    traits |= {"rhythm": rhythm * varies} if len(channel.daily) else {}
    return {name: np.where(own.groups.sizes >= FEWEST_READINGS[name], each, np.nan) for name, each in traits.items()}


def comovement_query(people: People, channels: Sequence[Channel]) -> Array:
    """For each pair of channels, each person's correlation of their noise at the same moments.

    They are divided by the root of the number of pairs, so that none is cut.
    """
    parts = [decomposed(people, channel) for channel in channels]
    noises = [_rhythm_and_noise(own, channel)[1] for own, channel in zip(parts, channels, strict=True)]
    # Complex numbers sort by their real part first, so these keys are in the rows' order.
    keys = [own.groups.person + 1j * own.time for own in parts]
    columns = []
    for first, second in combinations(range(len(channels)), 2):
        _, left, right = np.intersect1d(keys[first], keys[second], assume_unique=True, return_indices=True)
        groups = Groups(parts[first].groups.person[left], len(people))
        correlation = groups.mean(groups.standardised(noises[first][left]) * groups.standardised(noises[second][right]))
        columns.append(correlation * (groups.sizes >= FEWEST_PAIRS))
    return np.column_stack(columns) / np.sqrt(len(columns))


def draw_scores(channel: Channel, rows: Rows, traits: Mapping[str, Array], noise: Array) -> Array:
    """Each person gets exactly their level, trend and spread."""
    person, time = rows
    groups = Groups(person, len(traits["level"]))
    # The autocorrelation of a short series about its own line is too low by about (2 + 4 * coefficient) / readings.
    readings = np.maximum(groups.sizes, FEWEST_READINGS["memory"])
    coefficients = ((np.tanh(traits["memory"]) * readings + 2) / (readings - 4)).clip(-0.9, _HIGHEST_CORRELATION)
    noise = groups.standardised(_detrended(groups, time, autoregressive(groups, coefficients, noise))[1])
    rhythm = traits["rhythm"] if len(channel.daily) else np.zeros(groups.people)
    rest = np.sqrt(np.maximum(1 - rhythm**2 - channel.common @ channel.common, 0.01))
    daily, common = _profiles(channel, groups, time)
    residuals = _detrended(groups, time, rhythm[person] * daily + common + rest[person] * noise)[1]
    spread = traits["spread"] * np.sqrt(np.maximum(groups.sizes - 2, 0) / np.maximum(groups.sizes, 1))
    line = traits["level"][person] + traits["trend"][person] * groups.standardised(time)
    return line + spread[person] * groups.standardised(residuals)


def score_quantiles(traits: Mapping[str, Array], counts: Array, rng: np.random.Generator) -> Array:
    """Roughly those of `draw_scores` over all people, at `SCORES`. Undoing them keeps the released marginal."""
    shape = (16, len(counts))
    time = rng.uniform(-np.sqrt(3), np.sqrt(3), shape) * (counts > 1)
    residuals = rng.standard_normal(shape) * np.sqrt(np.maximum(counts - 2, 0) / counts)
    return np.quantile(traits["level"] + traits["trend"] * time + traits["spread"] * residuals, RANKS)


def _detrended(groups: Groups, time: Array, values: Array) -> tuple[Array, Array]:
    """Each person's slope for a standard deviation of their times, and the residuals."""
    time, values = groups.standardised(time), groups.centred(values)
    slope = groups.mean(values * time)
    return slope, values - slope[groups.person] * time


def _harmonics(time: Array, cycle: float, count: int) -> list[Array]:
    angle = 2 * np.pi * (time % cycle) / cycle
    return [np.sqrt(2) * wave(order * angle) for order in range(1, count + 1) for wave in (np.cos, np.sin)]


def _common_basis(groups: Groups, time: Array, weekly: bool) -> list[Array]:
    standard = groups.standardised(time)
    bends = [groups.standardised(_detrended(groups, time, standard**power)[1]) for power in range(2, 2 + _BENDS)]
    if not weekly:
        return bends
    # In a few days, a weekday cannot be told from the course.
    sees_a_week = (groups.mean(groups.centred(time) ** 2) >= (WEEK - DAY) ** 2 / 12)[groups.person]
    return bends + [sees_a_week * wave for wave in _harmonics(time // DAY * DAY, WEEK, _WEEKLY_HARMONICS)]


def _profiles(channel: Channel, groups: Groups, time: Array) -> tuple[Array, Array]:
    def combined(coefficients: Array, columns: Sequence[Array]) -> Array:
        return sum((each * column for each, column in zip(coefficients, columns, strict=True)), np.zeros(len(time)))

    daily = combined(channel.daily, _harmonics(time, DAY, len(channel.daily) // 2))
    common = combined(channel.common, _common_basis(groups, time, len(channel.common) > _BENDS))
    return groups.standardised(_detrended(groups, time, daily)[1]), common


def _rhythm_and_noise(own: Decomposition, channel: Channel) -> tuple[Array, Array]:
    daily, common = _profiles(channel, own.groups, own.time)
    rhythm = own.groups.mean((own.residuals - common) * daily)
    return rhythm, own.groups.standardised(own.residuals - common - rhythm[own.groups.person] * daily)
