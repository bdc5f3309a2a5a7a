"""When a series is measured: what is asked of real people, and how new people's times are drawn.

A regular series has a slot every `step`. A person's *sparsity* is the logarithm of their slots for each reading, and
their *scatter* runs from 0, where the missed slots are all in a row, to 1, where each is missed by itself. An
irregular series has a *count* of readings.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import ndtri

from sosynth.dp.autoregression import autoregressive, shared_noise
from sosynth.dp.estimation import SIGNIFICANT, estimate_shares
from sosynth.dp.people import DAY, HOUR, Groups, People, Series
from sosynth.dp.statistics import Noisy, Rows, Statistic, category_histogram, each_person
from sosynth.observations.frame import period_length
from sosynth.parts import Array, ModelPart

_STEPS = np.array(
    [
        *(1, 2, 5, 10, 15, 30),
        *(60 * minutes for minutes in (1, 2, 3, 5, 10, 15, 20, 30)),
        *(HOUR * hours for hours in (1, 2, 3, 4, 6, 8, 12)),
        *(DAY * days for days in (1, 2, 3, 7, 14, 21, 28, 30, 42, 56, 91, 182, 365)),
    ],
    float,
)
_TOLERANCE = 0.2
"""By what share a gap may miss the step."""
_EARLY_SHARE = 0.1
"""Of the gaps, which may be shorter than the step."""
_VOTE_WEIGHT = 0.6
_STAGES = 8
"""Equal parts of a person's span, after the one for its very start."""
_MOST_SLOTS, _SLOTS_A_READING = 2_000, 8
"""A sparse series keeps to a window of this many slots, or of so many for each reading if that is more."""


class Schedule(ModelPart, tag="schedule"):
    """Shared by the series that are measured together. It has the name of the first."""

    series: list[str]
    """The property and period of the first."""
    step: float
    """Zero for an irregular series."""
    period: float
    """The length of a fixed period, or zero."""
    hours: Array
    """The share of the readings in each hour of the clock."""
    stages: Array
    """Their share at the person's first moment, and in each eighth of the span."""


def vote_statistics(series: Series, earlier: Sequence[Series]) -> dict[str, Statistic]:
    """Each person's vote for the series' step, and for an earlier series that has the same times."""
    votes = {"step": category_histogram(lambda people: _step_votes(people, series), len(_STEPS) + 1, _VOTE_WEIGHT)}
    if earlier:
        votes["companion"] = category_histogram(
            lambda people: _companion_votes(people, series, earlier), len(earlier) + 1, _VOTE_WEIGHT
        )
    return votes


def elected_step(series: Series, votes: Mapping[str, Noisy]) -> float:
    winner = _winner(votes["step"])
    return max(0.0 if winner is None else float(_STEPS[winner]), period_of(series))


def elected_companion(votes: Mapping[str, Noisy], people: Sequence[float]) -> int | None:
    """A position among the earlier series, which so many `people` have. Most of them must have this one too."""
    winner = _winner(votes["companion"]) if people else None
    return winner if winner is not None and votes["companion"].sums[winner] > people[winner] / 2 else None


def period_of(series: Series) -> float:
    length = period_length(series.period)
    return length.total_seconds() if length else 0.0


def timing_statistics(series: Series) -> dict[str, Statistic]:
    def hours(people: People) -> Rows:
        readings = people.readings(series)
        return readings.person, readings.time % DAY // HOUR

    def stages(people: People) -> Rows:
        readings = people.readings(series)
        share = (readings.time - people.start[readings.person]) / np.maximum(people.span[readings.person], 1e-6)
        return readings.person, np.ceil(share.clip(0, 1) * _STAGES)

    timed = {"hours": category_histogram(hours, 24)} if period_of(series) < DAY else {}
    return timed | {"stages": category_histogram(stages, _STAGES + 1)}


def estimate_schedule(series: Series, step: float, answers: Mapping[str, Noisy]) -> Schedule:
    even = np.full(24, 1 / 24)
    hours = estimate_shares(answers["hours"], even) if "hours" in answers else even
    stages = estimate_shares(answers["stages"], np.r_[0, np.full(_STAGES, 1 / _STAGES)])
    return Schedule(list(series), step, period_of(series), hours, stages)


def schedule_traits(people: People, series: Series, step: float) -> dict[str, Array]:
    """NaN where a person has no such trait."""
    readings = people.readings(series)
    groups = Groups(readings.person, len(people))
    count = np.where(groups.sizes > 0, groups.sizes, np.nan)
    if not step:
        return {"count": count}
    coverage = np.minimum(count / _slots(people.start, people.span, step), 1)
    gap_groups, gaps = _gaps(groups, readings.time)
    expected_breaks = (count - 1) * (1 - coverage)
    breaks = gap_groups.sum(gaps > 1.5 * step)
    return {"sparsity": -np.log(coverage), "scatter": breaks / np.where(expected_breaks >= 1, expected_breaks, np.nan)}


def reading_counts(schedule: Schedule, start: Array, span: Array, traits: Mapping[str, Array]) -> Array:
    """Of people who have the series."""
    count = _slots(start, span, schedule.step) * np.exp(-traits["sparsity"]) if schedule.step else traits["count"]
    return np.maximum(count.round(), 1).astype(int)


def draw_times(
    schedules: Mapping[str, Schedule],
    traits: Mapping[str, Mapping[str, Array]],
    counts: Mapping[str, Array],
    start: Array,
    span: Array,
    rng: np.random.Generator,
) -> dict[str, Rows]:
    """The person and the time of each reading. Series with one step tend to be missed together, as a device is."""
    habit = rng.random(len(start))
    times: dict[str, Rows] = {}
    for step in sorted({schedule.step for schedule in schedules.values()}):
        names = [name for name, schedule in schedules.items() if schedule.step == step]
        if not step:
            times |= {name: _irregular_times(schedules[name], counts[name], start, span, rng) for name in names}
            continue
        slots = {name: _slot_times(schedules[name], counts[name], start, span, habit) for name in names}
        numbers = [(person, np.floor(time / step)) for person, time in slots.values()]
        for name, noise in zip(names, shared_noise(numbers, np.ones((len(names), 1)), rng), strict=True):
            own = schedules[name], counts[name], traits[name]["scatter"]
            times[name] = _filled_slots(*own, slots[name], noise, start, span)
    return times


def _winner(noisy: Noisy) -> int | None:
    """The last answer is none, and also wins where the noise could have decided."""
    best = int(noisy.sums.argmax())
    return best if best < len(noisy.sums) - 1 and noisy.sums[best] > SIGNIFICANT * noisy.sigma else None


def _gaps(groups: Groups, time: Array) -> tuple[Groups, Array]:
    follows = groups.person[1:] == groups.person[:-1]
    return Groups(groups.person[1:][follows], groups.people), np.diff(time)[follows]


def _step_votes(people: People, series: Series) -> Rows:
    """The step nearest to a person's median gap, if half their gaps keep to it and few are shorter."""
    readings = people.readings(series)
    groups, gaps = _gaps(Groups(readings.person, len(people)), readings.time)
    voters = np.flatnonzero(groups.sizes)
    gaps = gaps[np.lexsort((gaps, groups.person))]
    median = gaps[groups.positions() == (groups.sizes[groups.person] - 1) // 2]
    nearest = np.zeros(len(people), int)
    nearest[voters] = np.searchsorted(np.sqrt(_STEPS[1:] * _STEPS[:-1]), median)
    deviation = gaps / _STEPS[nearest[groups.person]] - 1
    keeps = (groups.mean(np.abs(deviation) <= _TOLERANCE) >= 0.5) & (groups.mean(deviation < -0.5) <= _EARLY_SHARE)
    return voters, np.where(keeps, nearest, len(_STEPS))[voters]


def _companion_votes(people: People, series: Series, earlier: Sequence[Series]) -> Rows:
    def signature(series: Series) -> Array:
        readings = people.readings(series)
        groups = Groups(readings.person, len(people))
        return np.column_stack([groups.sizes, groups.sum(readings.time)])

    own = signature(series)
    same = [(signature(other) == own).all(axis=1) for other in earlier]
    first = np.column_stack([*same, np.ones(len(people), bool)]).argmax(axis=1)
    return each_person(np.where(own[:, 0] > 0, first, np.nan))


def _slots(start: Array, span: Array, step: float) -> Array:
    """Steps of a day and more count calendar days, whatever the clock says."""
    length = (start % DAY + span) // DAY * DAY if step >= DAY else span
    return np.floor(length / step + _TOLERANCE) + 1


def _inverse(shares: Array, ranks: Array) -> Array:
    """Where these ranks fall, in categories from 0 up that each spread their share evenly."""
    return np.interp(ranks, np.r_[0, np.cumsum(shares)], np.arange(len(shares) + 1))


def _slot_times(schedule: Schedule, counts: Array, start: Array, span: Array, habit: Array) -> Rows:
    """`habit` is a rank for each person, which places both their time of day and their window."""
    slots = _slots(start, span, schedule.step)
    window = np.where(counts > 0, np.minimum(slots, np.maximum(_MOST_SLOTS, _SLOTS_A_READING * counts)), 0).astype(int)
    if schedule.step < DAY:
        first = start - start % schedule.period if schedule.period else start
    elif schedule.period >= DAY:
        first = start - start % DAY
    else:
        first = start - start % DAY + np.floor(_inverse(schedule.hours, habit) * HOUR / 60) * 60
        first -= first % schedule.period if schedule.period else 0
    skipped = np.floor((slots - window) * np.maximum(_inverse(schedule.stages, habit) - 1, 0) / _STAGES)
    groups = Groups(np.repeat(np.arange(len(start)), window), len(start))
    return groups.person, first[groups.person] + (skipped[groups.person] + groups.positions()) * schedule.step


def _filled_slots(
    schedule: Schedule, counts: Array, scatter: Array, slots: Rows, noise: Array, start: Array, span: Array
) -> Rows:
    """Each person's `counts` slots with the highest propensity, which is persistent noise plus their popularity."""
    person, time = slots
    groups = Groups(person, len(counts))
    stage = ((time - start[person]) / np.maximum(span[person], 1) * _STAGES).clip(0, _STAGES - 1).astype(int)
    popularity = schedule.stages[1:][stage] + schedule.stages[0] * (groups.positions() == 0)
    if schedule.step < DAY:
        popularity = popularity * schedule.hours[(time % DAY // HOUR).astype(int)]
    chance = counts[person] * popularity / np.maximum(groups.sum(popularity), 1e-12)[person]
    # An autoregression with this coefficient crosses its median `scatter` times as often as independent noise does.
    persistence = np.cos(np.pi / 2 * scatter)
    propensity = autoregressive(groups, persistence, noise) + ndtri(chance.clip(0.001, 0.999))
    chosen = np.sort(np.lexsort((-propensity, person))[groups.positions() < counts[person]])
    return person[chosen], time[chosen]


def _irregular_times(schedule: Schedule, counts: Array, start: Array, span: Array, rng: np.random.Generator) -> Rows:
    """One reading in each of `counts` equally likely stretches, moved within its day towards the usual hours."""
    groups = Groups(np.repeat(np.arange(len(counts)), counts), len(counts))
    person = groups.person
    ranks = (groups.positions() + rng.random(len(person))) / counts[person]
    share = np.maximum(_inverse(schedule.stages, ranks) - 1, 0) / _STAGES
    day, clock = np.divmod(start[person] + share * span[person], DAY)
    time = np.where(share > 0, day * DAY + _inverse(schedule.hours, clock / DAY) * HOUR, start[person])
    mean_gap = (span / np.maximum(counts, 1))[person]
    resolution = np.select([mean_gap >= 600, mean_gap >= 10], [60, 1], 0.001)
    time = np.floor(time / resolution) * resolution
    order = np.lexsort((time, person))
    person, time = person[order], time[order]
    is_new = np.r_[True, (np.diff(person) > 0) | (np.diff(time) > 0)][: len(person)]
    return person[is_new], time[is_new]
