"""Bounds what any one person contributes to a data set, so that no figure computed from it depends on them.

Ordinary data comes through unchanged. Beyond the bounds it no longer matters how long or how often a person recorded,
or how extreme their values are, and every bound is set by a group of people.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.disclosure.text import attributes_with_aliases, find_aliases, with_aliases
from sosynth.disclosure.words import SubjectNames
from sosynth.observations.frame import SERIES, count_people, people_of, record_starts, series_name

OTHER = "other"
"""Stands for the labels and states that too few people have."""
_TOLERANCE = 2
"""A person is cut down to the size of the group's last member once they have over this many times as much."""
_FENCE = 1.5
"""Tukey's factor: a value is clipped at so many interquartile ranges beyond what a group of people reach."""


class BoundedData(NamedTuple):
    real: pd.DataFrame
    unseen: pd.DataFrame | None
    synthetic: pd.DataFrame
    """Its index is each row's position before any was removed."""
    real_attributes: pd.DataFrame
    synthetic_attributes: pd.DataFrame


def bounded_data(
    real: pd.DataFrame,
    unseen: pd.DataFrame | None,
    synthetic: pd.DataFrame,
    real_attributes: pd.DataFrame,
    synthetic_attributes: pd.DataFrame,
    min_group: int,
    other_subjects: Iterable[str] = (),
) -> BoundedData:
    """A sample has bounds of its own: they leave an honest one as it is, and treat a copy as they do the original."""
    everyone = pd.concat([real, unseen], ignore_index=True)
    frames = [everyone, synthetic.reset_index(drop=True)]
    attributes = [real_attributes, synthetic_attributes]
    if count_people(real["subject"]) >= min_group:
        rare = RareItems.of(real, min_group)
        frames = [bounded_observations(rare.removed_from(each), min_group) for each in frames]
        attributes = [bounded_attributes(each, min_group) for each in attributes]
    texts = pd.concat([each[["subject", "property", "label", "state"]].drop_duplicates() for each in frames])
    names = SubjectNames({*everyone["subject"].unique(), *other_subjects})
    # The sample's subjects are no holders of a text: they may all be one real person.
    texts["subject"] = texts["subject"].where(texts["subject"].isin(everyone["subject"].unique()))
    aliases = find_aliases(texts, pd.concat(attributes), names, min_group)
    everyone, synthetic = (with_aliases(each, aliases) for each in frames)
    seen = everyone.index < len(real)
    return BoundedData(
        everyone[seen],
        None if seen.all() else everyone[~seen].reset_index(drop=True),
        synthetic,
        *(attributes_with_aliases(each, aliases) for each in attributes),
    )


def batch_bounder(
    holders: pd.DataFrame, subsample: pd.DataFrame, min_group: int
) -> Callable[[pd.DataFrame], pd.DataFrame]:
    """For batches of large data that are reduced to a row for each person: removes rare series, and clips values.

    `holders` says which subject of the real data has which series, and `subsample` is some of that data.
    """
    if count_people(holders["subject"]) < min_group:
        return lambda frame: frame
    rare, fences = RareItems.of(holders.assign(label="", state=""), min_group), value_fences(subsample, min_group)
    return lambda frame: within_fences(rare.removed_from(frame), fences)


@dataclass(frozen=True)
class RareItems:
    """What some of the real people have, but fewer than a group."""

    series: list[tuple[str, str]]
    labels: list[str]
    states: list[str]

    @classmethod
    def of(cls, frame: pd.DataFrame, min_group: int) -> "RareItems":
        def rare(columns: list[str]) -> list:
            pairs = frame[["subject", *columns]].drop_duplicates()
            holders = people_of(pairs["subject"]).groupby([pairs[name] for name in columns]).nunique()
            return [key for key in holders.index[holders < min_group] if key]

        return cls(rare(SERIES), rare(["label"]), rare(["state"]))

    def removed_from(self, frame: pd.DataFrame) -> pd.DataFrame:
        for name, period in self.series:
            frame = frame[(frame["property"] != name) | (frame["period"] != period)]
        rare = {"label": self.labels, "state": self.states}
        pooled = {name: frame[name].mask(frame[name].isin(texts), OTHER) for name, texts in rare.items() if texts}
        return frame.assign(**pooled)


def bounded_observations(frame: pd.DataFrame, min_group: int) -> pd.DataFrame:
    """The rows that stay keep their index."""
    if frame.empty:
        return frame
    person = pd.Series(pd.factorize(people_of(frame["subject"]))[0], frame.index)
    keep = _first_records(frame, person, min_group)
    values = frame["value"].copy()
    for _, own in values[keep].groupby([frame.loc[keep, name] for name in SERIES], sort=False):
        stays = _thinned(person[own.index], min_group)
        keep[own.index[~stays]] = False
        values[own.index[stays]] = _clipped(own[stays], person[own.index[stays]], min_group)
    return frame.assign(value=values)[keep]


def value_fences(frame: pd.DataFrame, min_group: int) -> dict[str, tuple[float, float]]:
    """By series, the range to which `bounded_observations` clips values."""
    bounded = bounded_observations(frame.reset_index(drop=True), min_group)
    return {
        series_name(*key): _fences(own["value"], people_of(own["subject"]), min_group)
        for key, own in bounded[["subject", *SERIES, "value"]].groupby(SERIES)
    }


def within_fences(frame: pd.DataFrame, fences: Mapping[str, tuple[float, float]]) -> pd.DataFrame:
    values = frame["value"].to_numpy(copy=True)
    for key, rows in frame.groupby(SERIES).indices.items():
        values[rows] = values[rows].clip(*fences.get(series_name(*key), (-np.inf, np.inf)))
    return frame.assign(value=values)


def bounded_attributes(attributes: pd.DataFrame, min_group: int) -> pd.DataFrame:
    """Numbers are clipped as observations are, and other values that too few people have become unknown."""

    def bounded(texts: pd.Series) -> pd.Series:
        known = texts[texts != ""]
        numbers = pd.to_numeric(known, errors="coerce").astype(float)
        if len(known) < min_group or not np.isfinite(numbers).all():
            return texts.where(texts.map(known.value_counts()) >= min_group, "")
        clipped = _clipped(numbers, numbers.index.to_series(), min_group)
        return texts.mask((clipped != numbers).reindex(texts.index, fill_value=False), clipped.map("{:g}".format))

    return attributes.apply(bounded) if attributes.size else attributes


def _limits(sizes: pd.Series, min_group: int) -> pd.Series:
    """How much of each person's data stays."""
    reached = sizes.nlargest(min_group).iloc[-1]
    return sizes.where(sizes <= _TOLERANCE * reached, reached)


def _first_records(frame: pd.DataFrame, person: pd.Series, min_group: int) -> pd.Series:
    """Whole records from the start, so that a person's course has no made-up gap."""
    number = record_starts(frame).groupby(person).rank(method="dense")
    return ~(number > person.map(_limits(number.groupby(person).max(), min_group)))


def _thinned(person: pd.Series, min_group: int) -> pd.Series:
    """Evenly spaced rows of whoever records one series far more often than the others."""
    sizes = person.value_counts()
    size, limit = person.map(sizes), person.map(_limits(sizes, min_group))
    return person.groupby(person).cumcount() * limit % size < limit


def _clipped(values: pd.Series, person: pd.Series, min_group: int) -> pd.Series:
    return values.clip(*_fences(values, person, min_group))


def _fences(values: pd.Series, person: pd.Series, min_group: int) -> tuple[float, float]:
    extremes = values.groupby(person).agg(["min", "max"]).dropna()
    if len(extremes) < min_group:
        return -np.inf, np.inf
    low, high = sorted([extremes["min"].nsmallest(min_group).iloc[-1], extremes["max"].nlargest(min_group).iloc[-1]])
    lower_quartile, upper_quartile = values.quantile([0.25, 0.75])
    margin = _FENCE * (upper_quartile - lower_quartile)
    return low - margin, high + margin
