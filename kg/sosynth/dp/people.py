"""The private data as the mechanism sees it: batches of people, each worked out from that person's own rows alone.

Every function that is given `People` must keep them apart: what it says of one may not depend on the others, or on
the batch. Sums are therefore taken with `bincount` or sparse products, whose rounding is the same in any batch.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.observations.frame import CLOCK, TEXT, UNKNOWN_PREFIX, elapsed, homes, is_phase, people_of, periods
from sosynth.observations.untyped import untyped_stem
from sosynth.parts import Array

HOUR, DAY, WEEK = 3_600, 86_400, 604_800
"""In seconds, as all times here are."""
_BATCH_PEOPLE = 2_000
"""A batch's contributions are held as one dense matrix."""
_MONDAY = np.datetime64("2001-01-01", "us")


class Series(NamedTuple):
    property: str
    period: str


@dataclass(frozen=True)
class Groups:
    """Rows that are sorted by `person`, a position among `people` persons."""

    person: Array
    people: int

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.person, minlength=self.people)

    def sum(self, values: Array) -> Array:
        return np.bincount(self.person, values, minlength=self.people)

    def mean(self, values: Array) -> Array:
        """Zero for a person with no rows."""
        return self.sum(values) / np.maximum(self.sizes, 1)

    def centred(self, values: Array) -> Array:
        return values - self.mean(values)[self.person]

    def standardised(self, values: Array) -> Array:
        """With mean 0 and variance 1 in each person, or all zero where a person's values are the same."""
        centred = self.centred(values)
        deviation = np.sqrt(self.mean(centred**2))
        return centred / np.where(deviation > 1e-9, deviation, np.inf)[self.person]

    def positions(self) -> Array:
        """Each row's position among its person's rows."""
        return np.arange(len(self.person)) - (np.cumsum(self.sizes) - self.sizes)[self.person]


@dataclass(frozen=True)
class Readings:
    """One series, sorted by person and time, with at most one row for a person and a time."""

    person: Array
    time: Array
    """On the local clock, since the Monday on or before the person's first reading."""
    value: Array
    state: pd.Categorical
    length: Array
    """Of each bout. Empty for other series."""


_NO_READINGS = Readings(np.zeros(0, int), np.zeros(0), np.zeros(0), pd.Categorical([]), np.zeros(0))


@dataclass(frozen=True, eq=False, repr=False)
class People:
    start: Array
    """The time of each person's first reading."""
    span: Array
    """From their first reading to their last."""
    attributes: pd.DataFrame
    """A row for each person, and a text column for each attribute. Empty text is unknown."""
    series: dict[Series, Readings]

    def __len__(self) -> int:
        return len(self.start)

    def readings(self, series: Series) -> Readings:
        return self.series.get(series, _NO_READINGS)

    def attribute(self, name: str) -> pd.Series:
        return self.attributes.get(name, pd.Series("", index=self.attributes.index, dtype=TEXT))


def numbers_in(texts: pd.Series) -> Array:
    """NaN for text that is no plain number."""
    return texts.where(texts.str.fullmatch(r"-?[0-9]{1,15}(\.[0-9]{1,20})?")).astype(float).to_numpy()


def people_in(frame: pd.DataFrame, attributes: pd.DataFrame) -> Iterator[People]:
    """From all the observations of some subjects. Homes, gait and records of unknown people are left out."""
    subjects = pd.Series(frame["subject"].unique(), dtype=TEXT)
    excluded = [*subjects[people_of(subjects) == UNKNOWN_PREFIX], *homes(frame)]
    is_usable = np.isfinite(frame["value"]) | (frame["state"] != "")
    frame = frame[is_usable & ~frame["subject"].isin(excluded) & ~is_phase(frame)]
    person, names = pd.factorize(frame["subject"])
    for first in range(0, len(names), _BATCH_PEOPLE):
        rows = (person >= first) & (person < first + _BATCH_PEOPLE)
        own = attributes.reindex(names[first : first + _BATCH_PEOPLE]).astype(TEXT).fillna("")
        yield _batch(frame[rows], person[rows] - first, own.reset_index(drop=True))


def _batch(frame: pd.DataFrame, person: Array, attributes: pd.DataFrame) -> People:
    microseconds = pd.Series((frame["time"].to_numpy(CLOCK) - _MONDAY).view("int64"))
    week = WEEK * 10**6
    time = (microseconds - microseconds.groupby(person).transform("min") // week * week) / 1e6
    start, last = time.groupby(person).min().to_numpy(), time.groupby(person).max().to_numpy()
    rows = pd.DataFrame(
        {
            "person": person.astype("int32"),
            "time": time,
            "value": frame["value"].to_numpy(),
            "state": pd.Categorical(frame["state"]),
            "length": elapsed(frame).to_numpy(),
        }
    )
    # The stored periods were decided across subjects. Taking each subject for a sensor decides them within each.
    period = periods(frame.assign(sensor=frame["subject"]))
    keys = [frame["property"].reset_index(drop=True), period.reset_index(drop=True)]
    series = {Series(*key): _readings(own, key[1]) for key, own in rows.groupby(keys)}
    for each, readings in series.items():
        if stem := untyped_stem(each.property):
            constant = _constants(readings, last == start)
            attributes[stem] = (
                attributes[stem].mask(attributes[stem] == "", constant) if stem in attributes else constant
            )
    return People(start, last - start, attributes, series)


def _constants(readings: Readings, is_seen_once: Array) -> pd.Series:
    """Each person's value as text where it may be an attribute, since it never changes, and else nothing."""
    rows = pd.DataFrame({"value": readings.value, "state": readings.state}).groupby(readings.person)
    first = rows.first()
    is_constant = (rows.nunique().max(axis=1) == 1) & ((rows.size() > 1) | is_seen_once[first.index])
    text = first["state"].astype(TEXT).mask(first["value"].notna(), first["value"].map("{:.15g}".format))
    return text[is_constant].reindex(range(len(is_seen_once)), fill_value="").astype(TEXT)


def _readings(rows: pd.DataFrame, period: str) -> Readings:
    """Of several values at one time, as from a watch and a phone, the largest counts."""
    rows = rows.sort_values(["person", "time", "value", "state", "length"])
    rows = rows.drop_duplicates(["person", "time"], keep="last")
    length = rows["length"].to_numpy(copy=True) if period == "variable" else np.zeros(0)
    person, time, value = (rows[name].to_numpy(copy=True) for name in ("person", "time", "value"))
    return Readings(person, time, value, rows["state"].array, length)
