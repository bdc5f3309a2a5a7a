"""Real, synthetic and unseen observations in the same integer codes, so that every metric works on plain arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.result import Comparison
from sosynth.evaluation.statistics import Array
from sosynth.observations.frame import (
    PHASES,
    SERIES,
    UNKNOWN_PREFIX,
    Kind,
    count_people,
    foot_of,
    is_phase,
    kind_of,
    people_of,
    period_length,
    record_starts,
    series_name,
    utc,
)

_BLOCKS = 16
"""With too few people to resample, so many blocks of consecutive records are the clusters."""
_MAX_CLUSTERS = 200
_LARGEST = 1e12  # Squares of larger values overflow single precision.


@dataclass(frozen=True)
class Series:
    code: int
    name: str
    property: str
    numeric: bool
    daily: bool
    """Its period is a day or longer."""


@dataclass(frozen=True, eq=False)
class Panel:
    """Panel data: the real, the synthetic or the unseen observations, in order of subject and time.

    `rows` has `value`, `clock` and `utc` (seconds on the local clock and on one axis), `hour`, and numbers for
    `subject`, `series`, `sensor`, `foot`, `event` (a sensor's state), `label`, `record` and `stream`.
    A stream is one sensor's readings of one series on one subject; in gait, those of one phase.
    """

    rows: pd.DataFrame
    n_people: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Array:
        return self.rows[column].to_numpy()

    def where(self, keep: Array) -> "Panel":
        rows = self.rows.loc[keep]
        return Panel(rows, min(self.n_people, rows["subject"].nunique()))

    @cached_property
    def record(self) -> Array:
        """Each row's record, counted from 0 in order of subject and time."""
        return pd.factorize(self["record"])[0]

    @cached_property
    def first_rows(self) -> Array:
        """The first row of each record."""
        return np.unique(self.record, return_index=True)[1]

    @property
    def n_records(self) -> int:
        return len(self.first_rows)

    @cached_property
    def record_subject(self) -> Array:
        """Each record's subject."""
        return self["subject"][self.first_rows]

    @cached_property
    def identified(self) -> bool:
        """Whether each subject is a person, and not one record of an unknown one."""
        return self.n_people == len(np.unique(self.record_subject))

    @cached_property
    def record_cluster(self) -> Array:
        """Each record's cluster, the unit of resampling: its person or, with few people, a block of records."""
        if self.n_people >= MIN_GROUP_SIZE:
            return pd.factorize(self.record_subject)[0] % _MAX_CLUSTERS
        count = self.n_records
        return np.arange(count) * min(_BLOCKS, count) // max(count, 1)

    @cached_property
    def cluster(self) -> Array:
        return self.record_cluster[self.record]

    @cached_property
    def n_clusters(self) -> int:
        return int(self.record_cluster.max(initial=-1)) + 1

    def series_rows(self, series: Series) -> pd.DataFrame:
        """The rows of one series, stream by stream, with `record` counted from 0 and `cluster`."""
        start, stop = np.searchsorted(self._by_stream["series"].to_numpy(), [series.code, series.code + 1])
        return self._by_stream.iloc[start:stop]

    @cached_property
    def _by_stream(self) -> pd.DataFrame:
        order = np.lexsort((self["stream"], self["series"]))
        return self.rows.assign(record=self.record, cluster=self.cluster).take(order)


@dataclass(frozen=True)
class Panels:
    """The series that the real and the synthetic data both have."""

    kind: Kind
    series: list[Series]
    """Largest first."""
    labels: list[str]
    """The text of each label number. 0 is no label, and the gait phases follow in order."""
    real: Panel
    synthetic: Panel
    unseen: Panel
    same_subjects: bool
    subjects: pd.Index
    """The name of each subject number."""

    @cached_property
    def numeric(self) -> list[Series]:
        return [each for each in self.series if each.numeric]

    @cached_property
    def unseen_days(self) -> Panel:
        return self.unseen.where(self._is_member)

    @cached_property
    def unseen_people(self) -> Panel:
        return self.unseen.where(~self._is_member)

    @cached_property
    def _is_member(self) -> Array:
        return np.isin(self.unseen["subject"], self.real.record_subject) | (
            self.real.n_people == self.unseen.n_people == 1
        )

    @cached_property
    def reference(self) -> tuple[Panel, Panel]:
        """The pair whose scores are the yardsticks: real and unseen data, or else two halves of the real data."""
        if len(self.unseen):
            return self.real, self.unseen
        second = self.real.cluster % 2 == 1
        return self.real.where(~second), self.real.where(second)

    @property
    def record_word(self) -> str:
        return "strides" if self.kind == "gait" else "days"


def series_names(frame: pd.DataFrame) -> set[str]:
    return {series_name(*each) for each in frame[SERIES].drop_duplicates().itertuples(index=False)}


def record_numbers(frame: pd.DataFrame, subject: Array) -> Array:
    """A number for each subject's day or each stride."""
    sensor, names = pd.factorize(frame["sensor"])
    foot = pd.factorize(foot_of(pd.Series(names)))[0][sensor] * is_phase(frame).to_numpy()
    return group_codes(subject, record_starts(frame).to_numpy(), foot)


def group_codes(*columns: Array) -> Array:
    """A number for each distinct combination, counted from 0 in order of first appearance."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own, distinct = pd.factorize(column)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    return codes


def to_panels(comparison: Comparison) -> Panels | None:
    """`None` where the real and the synthetic data have no series in common."""
    given = [comparison.real, comparison.synthetic, *([] if comparison.unseen is None else [comparison.unseen])]
    frame = pd.concat([each.assign(panel=index) for index, each in enumerate(given)], ignore_index=True)
    gait = kind_of(comparison.real) == "gait"
    if gait:
        frame = frame.loc[is_phase(frame)].assign(period="variable")
    frame = frame.loc[np.isfinite(frame["value"]) | (frame["state"] != "")]
    frame = frame.assign(series=frame.groupby(SERIES).ngroup())
    sizes = [frame.loc[frame["panel"] == index, "series"].value_counts().sort_index() for index in (0, 1)]
    shared = sizes[0][sizes[0].index.isin(sizes[1].index)].sort_values(ascending=False, kind="stable").index
    if shared.empty:
        return None
    frame["series"] = shared.get_indexer(frame["series"])
    frame = frame.loc[frame["series"] >= 0].reset_index(drop=True)
    examples = frame.drop_duplicates("series").sort_values("series")
    series = [_series(each) for each in examples.to_dict("records")]
    kind: Kind = "gait" if gait else kind_of(examples.assign(label=""))
    labels = ["", *PHASES, *sorted(set(frame["label"].unique()) - {"", *PHASES})]
    rows = _encode(frame, labels, gait)
    panels = [
        Panel(rows.loc[rows["panel"] == index], _count_people(frame.loc[frame["panel"] == index, "subject"]))
        for index in range(3)
    ]
    return Panels(
        kind,
        series,
        labels,
        panels[0],
        panels[1],
        panels[2],
        comparison.same_subjects,
        pd.Index(frame["subject"].unique()),
    )


def _count_people(subjects: pd.Series) -> int:
    """Records of unknown people cannot be told apart, so a panel that is mostly such is taken as one person's."""
    distinct = subjects.drop_duplicates()
    return 1 if (people_of(distinct) == UNKNOWN_PREFIX).mean() > 0.5 else count_people(distinct)


def _series(row: dict) -> Series:
    length = period_length(row["period"])
    daily = length is not None and length.days > 0
    return Series(row["series"], series_name(row["property"], row["period"]), row["property"], not row["state"], daily)


def _encode(frame: pd.DataFrame, labels: list[str], gait: bool) -> pd.DataFrame:
    subject, panel, series = pd.factorize(frame["subject"])[0], frame["panel"].to_numpy(), frame["series"].to_numpy()
    own = subject * 3 + panel
    sensor, names = pd.factorize(frame["sensor"], sort=True)
    foot = np.zeros_like(sensor)
    if gait:  # The same place on either insole is one sensor, so that all strides have the same columns.
        foot = (foot_of(pd.Series(names)) == "right").to_numpy(int)[sensor]
        sensor = pd.factorize(names.str.replace(r"^[LR](\d)", r"\1", regex=True))[0][sensor]
    label = pd.Index(labels).get_indexer(frame["label"])
    clock, absolute = (each.to_numpy("datetime64[us]").astype(np.int64) / 1e6 for each in (frame["time"], utc(frame)))
    rows = pd.DataFrame({
        "panel": panel, "subject": subject, "series": series, "sensor": sensor, "foot": foot, "label": label,
        "event": group_codes(series, sensor, pd.factorize(frame["state"])[0]),
        "value": frame["value"].clip(-_LARGEST, _LARGEST), "clock": clock, "utc": absolute,
        "hour": (clock % 86_400 // 3_600).astype(np.int8),
        "record": record_numbers(frame, own), "stream": group_codes(own, series, sensor, foot, label * gait),
    })  # fmt: skip
    small = dict.fromkeys(["panel", "foot"], np.int8) | dict.fromkeys(["subject", "record", "stream"], np.int32)
    return rows.astype(small).take(np.lexsort((absolute, subject, panel)))
