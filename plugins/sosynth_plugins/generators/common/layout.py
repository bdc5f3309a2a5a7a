"""Turns observations into tables of series that are measured together, and back."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from sosynth.plugin import (
    MIN_GROUP_SIZE,
    Array,
    ModelPart,
    Vocabulary,
    as_frame,
    count_people,
    elapsed,
    people_of,
    period_length,
)

from .column_spec import ColumnSpec
from .time_axis import DAY_SECONDS, MICRO, clock_times

LENGTH, LABEL = "(length)", "(label)"
"""Columns that are not properties."""
OWN_SENSORS = 3
"""Of the sensors that only one person has, this many are told apart for each series."""


class TableSchema(ModelPart, tag="table-schema"):
    """The columns of one table."""

    period: str
    sensor: str
    names: list[str]
    choices: list[list[str]]
    """For each column, the states or labels that its values number. Empty for a quantity."""

    @property
    def seconds(self) -> float:
        """The period's length, and 0 where it has no fixed one."""
        length = period_length(self.period)
        return length.total_seconds() if length else 0.0

    @property
    def observed(self) -> list[int]:
        return [at for at, name in enumerate(self.names) if name not in (LENGTH, LABEL)]

    def rules(self, vocabulary: Vocabulary, first: int = 0) -> list[ColumnSpec]:
        """What the vocabulary says of each column. They will stand after `first` others."""
        return [self._rules(at, vocabulary, first) for at in range(len(self.names))]

    def _rules(self, at: int, vocabulary: Vocabulary, first: int) -> ColumnSpec:
        if self.choices[at]:
            return ColumnSpec(is_choice=True, whole=True)
        if self.names[at] == LENGTH:
            return ColumnSpec(low=1 / 60, cumulative=True)
        if (known := vocabulary.get(self.names[at])) is None:
            return ColumnSpec()
        low, high = (float(each) if np.isfinite(each) else None for each in (known.minimum, known.maximum))
        rules = ColumnSpec(known.unit or "", low, high, known.whole, known.cumulative)
        if known.cumulative and known.unit == "min":
            rules.room, rules.room_in = self.seconds / 60 or None, first if LENGTH in self.names else None
        return rules

    def frame(self, subjects: Array, seconds: Array, values: Array) -> pd.DataFrame:
        """The observations in a table's rows. `subjects` are numbers."""
        length = (
            np.round(values[:, 0] * 60, 3) if LENGTH in self.names else np.full(len(values), self.seconds or np.nan)
        )
        pieces = []
        for at in self.observed:
            rows = np.isfinite(values[:, at])
            piece = {"time": clock_times(seconds[rows]), "end": clock_times((seconds + length)[rows])}
            piece |= {"state": self._text(at, values[rows])} if self.choices[at] else {"value": values[rows, at]}
            if LABEL in self.names:
                piece["label"] = self._text(self.names.index(LABEL), values[rows])
            made = as_frame({**piece, "property": self.names[at], "period": self.period, "sensor": self.sensor})
            pieces.append(made.assign(subject=subjects[rows]))
        return pd.concat(pieces, ignore_index=True)

    def _text(self, at: int, values: Array) -> Array:
        return np.array(self.choices[at], object)[values[:, at].astype(int)]


@dataclass
class WideTable:
    """A table's rows, in order of day and time."""

    layout: TableSchema
    day: Array
    """Which of all subjects' days each lies on."""
    clock: Array
    """Seconds since midnight."""
    values: Array

    @property
    def are_days(self) -> bool:
        return self.layout.period == "day" and not self.clock.any()

    @classmethod
    def of(cls, rows: pd.DataFrame, period: str, sensor: str, vocabulary: Vocabulary) -> Self:
        moments, first, row = np.unique(rows["moment"].to_numpy(), return_index=True, return_inverse=True)
        columns: dict[str, tuple[Array, list[str]]] = {}
        if period == "variable":
            columns[LENGTH] = (elapsed(rows).to_numpy()[first] / 60, [])
        if (labels := _shared(rows, "label")).ne("").any():
            columns[LABEL] = _numbered(labels.iloc[first])
        found = {}
        for name, at in rows.groupby("property").indices.items():
            own, cells = rows.iloc[at], np.full(len(moments), np.nan)
            cells[row[at]], choices = (own["value"], []) if own["value"].notna().any() else _numbered(own["state"])
            found[name] = (cells, choices)
        columns |= {name: found[name] for name in sorted(found, key=lambda it: _turn(it, found[it][0], vocabulary))}
        layout = TableSchema(period, sensor, list(columns), [choices for _, choices in columns.values()])
        day, clock = np.divmod(moments, DAY_SECONDS * MICRO)
        return cls(layout, day, clock / MICRO, np.column_stack([cells for cells, _ in columns.values()]))


def tables(frame: pd.DataFrame, vocabulary: Vocabulary) -> list[WideTable]:
    """The longest periods come first. `frame` has a column `moment`: microseconds along all subjects' days in a row."""
    found = [
        WideTable.of(together, period, sensor, vocabulary)
        for (period, sensor), rows in frame.groupby([frame["period"], _sensor_roles(frame)])
        for together in _measured_together(rows, period)
    ]
    return sorted(found, key=lambda each: (-each.layout.seconds, -len(np.unique(each.day))))


def _turn(name: str, values: Array, vocabulary: Vocabulary) -> tuple[int, float]:
    """Steps drive the rest. Durations go from short to long, so that a total or a remainder follows its parts."""
    known = vocabulary.get(name)
    if name == "steps":
        return 0, 0
    if known and known.cumulative:
        mean = float(np.nanmean(values))
        return (1, mean) if known.unit == "min" else (2, -float(np.nanstd(values)) / (mean or 1))
    return 3, np.isnan(values).mean()


def _numbered(text: pd.Series) -> tuple[Array, list[str]]:
    choices = text.value_counts().index
    return choices.get_indexer(text).astype(float), list(choices)


def _shared(rows: pd.DataFrame, column: str) -> pd.Series:
    """The column, empty where a text is peculiar to a few of the people."""
    pairs = rows[["subject", column]].drop_duplicates()
    users = people_of(pairs["subject"]).groupby(pairs[column]).nunique()
    return rows[column].where(
        rows[column].isin(users.index[users >= min(MIN_GROUP_SIZE, count_people(pairs["subject"]))]), ""
    )


def _sensor_roles(frame: pd.DataFrame) -> pd.Series:
    """A sensor that many people have keeps its name. The others are each person's first, second or third."""
    keys = ["subject", "property", "period", "sensor"]
    if (frame["sensor"] == "").all():
        return frame["sensor"]
    groups = frame.groupby(keys)
    used = groups.size().rename("rows").reset_index()
    rank = used.groupby(keys[:3])["rows"].rank(method="first", ascending=False).clip(upper=OWN_SENSORS)
    keeps = (_shared(used, "sensor") == used["sensor"]) & (used["sensor"].nunique() <= 10 * OWN_SENSORS)
    roles = used["sensor"].where(keeps, "sensor-" + rank.astype(int).astype(str))
    return roles.iloc[groups.ngroup()].set_axis(frame.index)


def _measured_together(rows: pd.DataFrame, period: str) -> Iterator[pd.DataFrame]:
    """Series of one fixed period share a table. Others do where most times of one are also times of the other."""
    times = {name: own.unique() for name, own in rows.groupby("property")["moment"]}
    if period_length(period) or len(times) == 1:
        yield rows
        return
    linked = [[pd.Index(one).isin(other).mean() > 0.5 for other in times.values()] for one in times.values()]
    count, group = connected_components(np.array(linked), directed=False)
    for at in range(count):
        yield rows[rows["property"].isin(np.array(list(times))[group == at])]
