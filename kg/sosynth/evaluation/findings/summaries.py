"""Reduces each person to one row of summaries. A row depends on that person alone, so people can come in batches."""

from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.estimators import STRIDE_UNITS, record_means, stride_timing
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.statistics import DAY_SECONDS, Array, crosstab, group_sums, lagged, weekday
from sosynth.evaluation.wording import unit_label
from sosynth.observations.frame import group_codes
from sosynth.observations.vocabulary import Vocabulary

Measure = Literal[
    "level", "spread", "low", "high", "change", "bend", "afternoon", "evening", "weekend", "regularity",
    "persistence", "count", "follow-up", "same-hour", "same-day", "next-day",
]  # fmt: skip

_MIN_PAIRS = 6
"""The fewest pairs of values from which one person's correlation is taken."""
_MIN_FOR_EXTREMES = 10
_DECIMALS = 8
"""Finer differences are rounding error, which would make a constant series look as if it changed."""


class Summary(NamedTuple):
    """A column of the table of people."""

    measure: Measure
    variable: str = ""
    other: str = ""
    """The second variable of a correlation within a person."""


FOLLOW_UP = Summary("follow-up")
"""The days with any observation."""


class Variable(NamedTuple):
    """Numbers over time, stream by stream. `person` counts from 0."""

    name: str
    person: Array
    stream: Array
    clock: Array
    value: Array
    hourly: bool = False
    """It has several values a day, at times that matter."""


def summarize(panel: Panel, names: Sequence[str]) -> pd.DataFrame:
    """Indexed by subject, with a column for each `Summary` of the variables of these names."""
    subjects = np.unique(panel.record_subject)
    chosen = {each.name: each for each in _variables(panel, subjects) if each.name in names and len(each.value)}
    variables = [chosen[name] for name in names if name in chosen]
    columns: dict[Summary, Array] = {}
    for variable in variables:
        columns |= {Summary(measure, variable.name): each for measure, each in _measures(variable, len(subjects))}
    if panel.codebook.kind == "gait":  # How long a walk was is up to the protocol.
        columns = {summary: each for summary, each in columns.items() if summary.measure != "count"}
    else:
        columns[FOLLOW_UP] = np.bincount(subjects.searchsorted(panel.record_subject))
        columns |= _associations(variables, len(subjects))
    table = pd.DataFrame(dict(enumerate(columns.values())), panel.codebook.subjects[subjects]).round(_DECIMALS)
    return table.set_axis(pd.Index(columns, tupleize_cols=False), axis=1)


def joined(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """The summaries of several batches. Where nobody in a batch has a variable, they have no readings of it."""
    table = pd.concat(tables)
    is_count = [summary.measure == "count" for summary in table.columns]
    return table.mask(table.isna() & is_count, 0)


def variable_units(panel: Panel, vocabulary: Vocabulary) -> dict[str, str]:
    """The unit of each variable, the largest series first."""
    units = {each.name: unit_label(each.property, vocabulary) for each in panel.codebook.series}
    units |= {each.property: units[each.name] for each in panel.codebook.series} | STRIDE_UNITS
    return {each.name: units.get(each.name, "") for each in _variables(panel, np.unique(panel.record_subject))}


def _variables(panel: Panel, subjects: Array) -> Iterator[Variable]:
    def by_record(name: str, record: Array, value: Array) -> Variable:
        record, value = record[np.isfinite(value)], value[np.isfinite(value)]
        person = subjects.searchsorted(panel.record_subject[record])
        return Variable(name, person, person, panel["clock"][panel.first_rows[record]], value)

    every_record = np.arange(panel.n_records)
    if panel.codebook.kind == "gait":
        timing = stride_timing(panel)
        for name in STRIDE_UNITS:
            yield by_record(name, timing["record"].to_numpy(), timing[name].to_numpy())
    for series in panel.codebook.series:
        rows = panel.series_rows(series)
        if not series.numeric:
            events = np.bincount(rows["record"], minlength=panel.n_records).astype(float)
            yield by_record(f"{series.name} events a day", every_record, events)
        elif panel.codebook.kind == "gait":
            yield by_record(series.property, every_record, record_means(panel, [series])[:, 0])
        else:
            stream, clock, value = (rows[name].to_numpy() for name in ("stream", "clock", "value"))
            person = subjects.searchsorted(rows["subject"])
            yield Variable(series.name, person, stream, clock, value, panel.is_intraday(series))


def _measures(variable: Variable, n_people: int) -> Iterator[tuple[Measure, Array]]:
    person, clock = variable.person, variable.clock
    count = np.bincount(person, minlength=n_people)
    level = np.bincount(person, variable.value, n_people) / count
    centred = variable.value - level[person]

    def means(cell: Array, size: int) -> Array:
        cells = person, n_people, cell.astype(int), size
        return (crosstab(*cells, centred) / crosstab(*cells)).T

    yield "level", level
    yield "count", count
    yield "spread", np.sqrt(np.bincount(person, centred**2, n_people) / np.where(count > 1, count - 1, np.nan))
    extremes = pd.Series(variable.value).groupby(person).quantile([0.1, 0.9]).unstack().reindex(range(n_people))
    low, high = np.where(count >= _MIN_FOR_EXTREMES, extremes.to_numpy().T, np.nan)
    yield "low", low
    yield "high", high
    times = pd.Series(clock).groupby(person)
    start, end = times.transform("min").to_numpy(), times.transform("max").to_numpy()
    first, middle, last = means(np.nan_to_num((clock - start) / (end - start) * 3).clip(max=2), 3)
    yield "change", last - first
    yield "bend", middle - (first + last) / 2
    if variable.hourly:
        night, morning, afternoon, evening = means(clock % DAY_SECONDS // (DAY_SECONDS / 4), 4)
        yield "afternoon", afternoon - night
        yield "evening", evening - morning
        yield "regularity", _regularity(variable, n_people)
    weekdays, weekend = means(weekday(clock) >= 5, 2)
    yield "weekend", weekend - weekdays
    yield "persistence", _correlation(person, n_people, centred, lagged(centred, variable.stream, 1))


def _regularity(variable: Variable, n_people: int) -> Array:
    """How alike one day's course is to the next's: the correlation of hourly means that lie a day apart."""
    hours = pd.Series(variable.value).groupby([variable.person, variable.clock // 3_600]).mean()
    person, hour = (hours.index.get_level_values(level).to_numpy() for level in (0, 1))
    day_before = hours.reindex(pd.MultiIndex.from_arrays([person, hour - 24])).to_numpy()
    return _correlation(person, n_people, hours.to_numpy(), day_before)


def _associations(variables: Sequence[Variable], n_people: int) -> dict[Summary, Array]:
    """How each two variables move together within a person."""
    found = {}
    person, slot, daily = _on_grid(variables, DAY_SECONDS)
    follows = (np.diff(person, prepend=-1) == 0) & (np.diff(slot, prepend=0) == 1)
    for one, other in combinations(daily, 2):
        found[Summary("same-day", one, other)] = _correlation(person, n_people, daily[one], daily[other])
    for one, other in permutations(daily, 2):
        day_before = np.where(follows, np.roll(daily[one], 1), np.nan)
        found[Summary("next-day", one, other)] = _correlation(person, n_people, day_before, daily[other])
    person, _, hourly = _on_grid([each for each in variables if each.hourly], 3_600)
    for one, other in combinations(hourly, 2):
        found[Summary("same-hour", one, other)] = _correlation(person, n_people, hourly[one], hourly[other])
    return found


def _on_grid(variables: Sequence[Variable], seconds: int) -> tuple[Array, Array, dict[str, Array]]:
    """In order, each person and slot of time that has a value, and each variable's mean there."""
    if len(variables) < 2:
        return np.empty(0, int), np.empty(0, int), {}
    person = np.concatenate([each.person for each in variables])
    slot = np.concatenate([each.clock // seconds for each in variables]).astype(np.int64)
    order = np.lexsort((slot, person))
    row = np.empty(len(order), np.int64)
    row[order] = group_codes(person[order], slot[order])
    firsts = order[np.diff(row[order], prepend=-1) > 0]
    means = {}
    for each, own in zip(variables, np.split(row, np.cumsum([len(each.value) for each in variables])), strict=False):
        means[each.name] = np.bincount(own, each.value, len(firsts)) / np.bincount(own, minlength=len(firsts))
    return person[firsts], slot[firsts], means


def _correlation(person: Array, n_people: int, first: Array, second: Array) -> Array:
    """Each person's Pearson correlation, over the rows that have both values. NaN where either is constant."""
    both = np.isfinite(first + second)
    person, pair = person[both], np.column_stack([first[both], second[both]])
    count = np.bincount(person, minlength=n_people)
    means = group_sums(person, n_people, *pair.T) / count[:, None]
    x, y = (pair - means[person]).round(_DECIMALS).T
    xx, yy, xy = group_sums(person, n_people, x * x, y * y, x * y).T
    return np.where(count >= _MIN_PAIRS, xy / np.sqrt(xx * yy), np.nan)
