"""Turns observations into wide tables of series that are measured together, and back."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.sparse.csgraph import connected_components

from sosynth.plugin import Array, ModelPart, Vocabulary, as_frame, count_people, elapsed, people_of, period_length

from .column_spec import ColumnSpec
from .time_axis import DAY_SECONDS, HOUR, MICRO, clock_times, microseconds

LENGTH, LABEL = "(length)", "(label)"
"""Columns that are not properties."""
PRIVATE_SENSORS = 3
"""Of the sensors that only one person has, this many are told apart for each series."""
_MAX_NAMED_SENSORS = 30
_TOGETHER, _ABUTTING = 0.5, 0.2
"""Two series share a table where this share of one's rows start when the other's start, or when they end."""
_QUIET = 0.2
"""A series' day starts at its quietest hours, where those have under this share of the rows around midnight."""


class TableSchema(ModelPart, tag="table-schema"):
    """The columns of one table."""

    period: str
    sensor: str
    names: list[str]
    categories: list[list[str]]
    """For each column, the states or labels that its values number. Empty for a quantity."""
    day_start: int = 0
    """In seconds from midnight. The day of a table of nights starts the day before, so that it holds one night."""

    @property
    def seconds(self) -> float:
        """The period's length, and 0 where it has no fixed one."""
        length = period_length(self.period)
        return length.total_seconds() if length else 0.0

    @property
    def observed(self) -> list[int]:
        return [column for column, name in enumerate(self.names) if name not in (LENGTH, LABEL)]

    def specs(self, vocabulary: Vocabulary) -> list[ColumnSpec]:
        """What the vocabulary says of each column."""
        return [
            self._spec(name, categories, vocabulary)
            for name, categories in zip(self.names, self.categories, strict=True)
        ]

    def _spec(self, name: str, categories: list[str], vocabulary: Vocabulary) -> ColumnSpec:
        if categories:
            return ColumnSpec(categorical=True, whole=True)
        if name == LENGTH:
            return ColumnSpec(low=1 / 60, cumulative=True)
        if (known := vocabulary.get(name)) is None:
            return ColumnSpec()
        low, high = (float(limit) if np.isfinite(limit) else None for limit in (known.minimum, known.maximum))
        spec = ColumnSpec(known.unit or "", low, high, known.whole, known.cumulative)
        if known.cumulative and known.unit == "min":
            spec.capacity, spec.capacity_column = self.seconds / 60 or None, 0 if LENGTH in self.names else None
        return spec

    def frame(self, subjects: Array, seconds: Array, values: Array) -> pd.DataFrame:
        """The observations in a table's rows. `subjects` are numbers."""
        length = np.round(values[:, 0] * 60, 3) if LENGTH in self.names else self.seconds or np.nan
        pieces = []
        for column in self.observed:
            rows = np.isfinite(values[:, column])
            piece = {"time": clock_times(seconds[rows]), "end": clock_times((seconds + length)[rows])}
            if self.categories[column]:
                piece["state"] = self._text(column, values[rows])
            else:
                piece["value"] = values[rows, column]
            if LABEL in self.names:
                piece["label"] = self._text(self.names.index(LABEL), values[rows])
            made = as_frame({**piece, "property": self.names[column], "period": self.period, "sensor": self.sensor})
            pieces.append(made.assign(subject=subjects[rows]))
        return pd.concat(pieces, ignore_index=True)

    def _text(self, column: int, values: Array) -> Array:
        return np.array(self.categories[column], object)[values[:, column].astype(int)]


@dataclass
class WideTable:
    """A table's rows, in order of day and time."""

    schema: TableSchema
    day: Array
    """Which of all subjects' days each lies on."""
    clock: Array
    """Seconds since the start of that day."""
    values: Array

    @property
    def is_daily(self) -> bool:
        return self.schema.period == "day" and not self.clock.any()


@dataclass(frozen=True)
class SubjectDays:
    """The days on which subjects have data, in order of subject and date."""

    subject: Array
    """Numbered from 0."""
    date: Array
    """Days since `FRESH_START`."""
    person: Array


def find_schemas(
    frame: pd.DataFrame, vocabulary: Vocabulary, min_group: int, *, nights: bool = False
) -> list[TableSchema]:
    """The longest periods come first, and then the tables with the most days.

    With `nights`, a table whose rows gather around midnight has its days start at another time.
    """
    shared = _common(frame, "sensor", min_group) if frame["sensor"].nunique() <= _MAX_NAMED_SENSORS else []
    clock = microseconds(frame["time"])
    frame = frame.assign(moment=_moments(pd.factorize(frame["subject"])[0], clock), clock=clock / MICRO % DAY_SECONDS)
    found = []
    for (period, sensor), series in frame.groupby([frame["period"], _sensor_roles(frame, shared)]):
        for rows in _measured_together(series, period):
            schema = _schema(rows, period, sensor, vocabulary, min_group)
            days = rows.groupby(["subject", rows["time"].dt.normalize()]).ngroups
            if nights and not schema.seconds and (period == "variable" or rows["moment"].nunique() <= 2 * days):
                schema.day_start = _day_start(rows["clock"].to_numpy())
            found.append((-schema.seconds, -days, schema))
    return [schema for *_, schema in sorted(found, key=lambda entry: entry[:2])]


def tabulate(frame: pd.DataFrame, person: Array, schemas: list[TableSchema]) -> tuple[SubjectDays, list[WideTable]]:
    """`person` numbers each row's person. Rows that fit no schema are left out."""
    subject, time = pd.factorize(frame["subject"])[0], microseconds(frame["time"])
    roles = _sensor_roles(frame, [schema.sensor for schema in schemas])
    series = frame.groupby([frame["period"], roles, frame["property"]]).indices
    members = [
        [series.get((each.period, each.sensor, name), np.empty(0, int)) for name in each.names] for each in schemas
    ]
    used = np.zeros(len(frame), bool)
    for schema, columns in zip(schemas, members, strict=True):
        rows = np.concatenate(columns)
        time[rows] -= schema.day_start * MICRO
        used[rows] = True
    date, clock = np.divmod(time, DAY_SECONDS * MICRO)
    day = np.zeros(len(frame), int)
    _, first, day[used] = np.unique((subject * (np.ptp(date) + 1) + date)[used], return_index=True, return_inverse=True)
    days = SubjectDays(np.unique(subject[used][first], return_inverse=True)[1], date[used][first], person[used][first])
    moment = day * DAY_SECONDS * MICRO + clock
    return days, [_pivot(frame, moment, schema, columns) for schema, columns in zip(schemas, members, strict=True)]


def _pivot(frame: pd.DataFrame, moment: Array, schema: TableSchema, columns: list[Array]) -> WideTable:
    """`columns` has the frame's rows for each of the schema's."""
    rows = np.concatenate(columns)
    moments, first = np.unique(moment[rows], return_index=True)
    values = np.full((len(moments), len(columns)), np.nan)
    for column, (name, categories, cells) in enumerate(zip(schema.names, schema.categories, columns, strict=True)):
        if name == LENGTH:
            values[:, column] = elapsed(frame.iloc[rows[first]]).to_numpy() / 60
        elif name == LABEL:
            codes = pd.Index(categories).get_indexer(frame["label"].iloc[rows[first]])
            values[:, column] = np.where(codes >= 0, codes, categories.index("") if "" in categories else 0)
        elif categories:
            codes = pd.Index(categories).get_indexer(frame["state"].iloc[cells])
            values[np.searchsorted(moments, moment[cells]), column] = np.where(codes >= 0, codes, np.nan)
        else:
            values[np.searchsorted(moments, moment[cells]), column] = frame["value"].to_numpy()[cells]
    day, clock = np.divmod(moments, DAY_SECONDS * MICRO)
    return WideTable(schema, day, clock / MICRO, values)


def _schema(rows: pd.DataFrame, period: str, sensor: str, vocabulary: Vocabulary, min_group: int) -> TableSchema:
    columns: dict[str, list[str]] = {LENGTH: []} if period == "variable" else {}
    labels = rows["label"].where(rows["label"].isin(_common(rows, "label", min_group)), "")
    if labels.ne("").any():
        columns[LABEL] = list(labels.value_counts().index)
    by_name = dict(iter(rows.groupby("property")[["value", "state"]]))
    for name in sorted(by_name, key=lambda name: _drawing_order(name, by_name[name]["value"], vocabulary)):
        is_numeric = by_name[name]["value"].notna().any()
        columns[name] = [] if is_numeric else list(by_name[name]["state"].value_counts().index)
    return TableSchema(period, sensor, list(columns), list(columns.values()))


def _drawing_order(name: str, values: pd.Series, vocabulary: Vocabulary) -> tuple[int, float]:
    """Counts come first, since a device derives other amounts from them.

    Durations go from short to long, so that a total or a remainder follows its parts. Other amounts go from the most
    variable to the least, and the rest from the most often measured.
    """
    known = vocabulary.get(name)
    if not known or not known.cumulative:
        return 3, -len(values)
    mean = float(values.mean())
    if known.whole:
        return 0, -mean
    return (1, mean) if known.unit == "min" else (2, -float(values.std(ddof=0)) / (mean or 1))


def _day_start(clock: Array) -> int:
    hourly = uniform_filter1d(np.bincount((clock // HOUR).astype(int), minlength=24).astype(float), 5, mode="wrap")
    before, after = np.mean(clock >= DAY_SECONDS - 2 * HOUR), np.mean(clock < 2 * HOUR)
    if not before or not after or hourly.min() >= _QUIET * hourly[0]:
        return 0
    # Of equally quiet hours, the one furthest from the busy ones.
    quietest = int(np.lexsort((uniform_filter1d(hourly, 13, mode="wrap"), hourly.round(6)))[0])
    return ((quietest + 12) % 24 - 12) * HOUR


def _moments(subject: Array, time: Array) -> Array:
    """A number for each subject and time."""
    codes, distinct = pd.factorize(time)
    return subject * len(distinct) + codes


def _common(rows: pd.DataFrame, column: str, min_group: int) -> list[str]:
    """The texts in a column that are not peculiar to a few of the people."""
    pairs = rows[["subject", column]].drop_duplicates()
    holders = people_of(pairs["subject"]).groupby(pairs[column]).nunique()
    return list(holders.index[holders >= min(min_group, count_people(pairs["subject"]))])


def _sensor_roles(frame: pd.DataFrame, shared: list[str]) -> pd.Series:
    """A `shared` sensor keeps its name. The others are each person's first, second or third."""
    if (frame["sensor"] == "").all():
        return frame["sensor"]
    groups = frame.groupby(["subject", "property", "period", "sensor"])
    used = groups.size().rename("rows").reset_index()
    rank = used.groupby(["subject", "property", "period"])["rows"].rank(method="first", ascending=False)
    numbered = "sensor-" + rank.clip(upper=PRIVATE_SENSORS).astype(int).astype(str)
    roles = used["sensor"].where(used["sensor"].isin(shared) | (used["sensor"] == ""), numbered)
    return roles.iloc[groups.ngroup()].set_axis(frame.index)


def _measured_together(rows: pd.DataFrame, period: str) -> Iterator[pd.DataFrame]:
    """Series of one fixed period share a table. Others do where they share times, or follow on as sleep stages do."""
    starts = {name: pd.Index(moments.unique()) for name, moments in rows.groupby("property")["moment"]}
    if period_length(period) or len(starts) == 1:
        yield rows
        return
    linked = np.array([[one.isin(other).mean() > _TOGETHER for other in starts.values()] for one in starts.values()])
    if period == "variable":
        pairs = rows.merge(rows, left_on=["subject", "time"], right_on=["subject", "end"])
        abutting = pd.crosstab(pairs["property_x"], pairs["property_y"]).reindex(index=starts, columns=starts).fillna(0)
        linked |= abutting.to_numpy() > _ABUTTING * np.array([len(moments) for moments in starts.values()])[:, None]
    count, component = connected_components(linked, directed=False)
    for index in range(count):
        yield rows[rows["property"].isin(np.array(list(starts))[component == index])]
