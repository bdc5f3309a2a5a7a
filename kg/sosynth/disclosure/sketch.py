"""A sketch of large data: few enough rows to hold, in which nothing that is rare or extreme is missing.

It has two parts. A thinned subsample shows what is usual for as many people as fit. The rare rows, which are picked
from all the data, make it exact whether a group of people share a text, a time of day or an extreme.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from sosynth.disclosure import fewest_people
from sosynth.disclosure.clock_times import half_hours
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import SERIES, by_subject_and_time, elapsed, group_codes, is_phase, is_repeat, people_of
from sosynth.observations.subsample import SubsamplePlan

_READINGS_AN_HOUR = 12
_WANTED_RECORDS = 3
_FEW_VALUES = 32
"""A series with no more distinct values may be coded, and then each of them counts as a text does."""


def sketch(data: SubjectBatches, min_group: int) -> pd.DataFrame:
    """Data that is not split is its own sketch."""
    return with_rare_rows(thinned([data])[0], data, min_group) if data.is_split else data.whole()


def thinned(data: Sequence[SubjectBatches]) -> list[pd.DataFrame]:
    """By one plan for all. Readings go first, then the later records, and people only as a last resort."""
    sparse = [SubjectBatches.of(map(first_of_each_hour, each)) for each in data]
    plan = SubsamplePlan.for_largest(*sparse, wanted_records=_WANTED_RECORDS)
    return [plan.apply(each) for each in sparse]


def with_rare_rows(subsample: pd.DataFrame, data: SubjectBatches, min_group: int, tail_values: int = 0) -> pd.DataFrame:
    """Adds up to two groups' holders of every text and half hour of each series, and those who reach its extremes.

    So many of the highest and lowest distinct values, `tail_values`, come too, whoever has them.
    """
    people = fewest_people(min_group)
    candidates = data.map(lambda frame: _rare_rows(frame, people, tail_values)).whole()
    frame = pd.concat([subsample, _rare_rows(candidates, people, tail_values)], ignore_index=True)
    return by_subject_and_time(frame[(frame.index < len(subsample)) | ~is_repeat(frame)])


def first_of_each_hour(frame: pd.DataFrame, max_rows: int = 0) -> pd.DataFrame:
    """At least a few readings of each hour, and more as `max_rows` allows.

    They are in a row, so that the steps between them stay as they were. A stride stays whole.
    """
    hour = frame["time"].to_numpy("datetime64[h]")
    cell = group_codes(*(frame[name] for name in ("subject", *SERIES, "sensor")), hour.view("int64"))
    position = pd.Series(cell).groupby(cell).cumcount().to_numpy()
    readings = max(_READINGS_AN_HOUR, np.count_nonzero(np.bincount(position).cumsum() <= max_rows))
    return frame[(position < readings) | is_phase(frame).to_numpy()]


def _rare_rows(frame: pd.DataFrame, people: int, tail_values: int) -> pd.DataFrame:
    """The rare rows of several batches' rare rows are those of all their data."""
    frame = frame.reset_index(drop=True)
    subject, names = pd.factorize(frame["subject"])
    person = pd.factorize(people_of(pd.Series(names)))[0][subject]
    series = group_codes(*(frame[name] for name in SERIES))
    value = frame["value"]
    level = value.where(value.groupby(series).transform("nunique") <= _FEW_VALUES)
    keep = np.zeros(len(frame), bool)
    for item in ([frame["sensor"], frame["state"]], [frame["label"]], [half_hours(frame["time"])], [level]):
        keep[_first_holders(group_codes(series, *item), person, people)] = True
    for numbers in (value, elapsed(frame)):
        for rows in _tails(numbers.dropna(), series, person, people, tail_values):
            keep[rows] = True
    return frame[keep]


def _first_holders(item: np.ndarray, person: np.ndarray, people: int) -> pd.Index:
    pairs = pd.Series(item)[~pd.Index(group_codes(item, person)).duplicated()]
    return pairs.groupby(pairs).head(people).index


def _tails(numbers: pd.Series, series: np.ndarray, person: np.ndarray, people: int, values: int) -> Iterator[pd.Index]:
    for _, own in numbers.groupby(series[numbers.index]):
        for signed in (own, -own):
            yield signed[signed.groupby(person[signed.index]).idxmax()].nlargest(people).index
            yield signed.drop_duplicates().nlargest(values).index
