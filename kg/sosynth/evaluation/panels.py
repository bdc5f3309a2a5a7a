"""Real, synthetic and unseen observations in the same integer codes, so that every metric works on plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from sosynth.evaluation.result import Comparison
from sosynth.evaluation.statistics import DAY_SECONDS, Array
from sosynth.observations.frame import (
    PHASES,
    SERIES,
    UNKNOWN_PREFIX,
    Kind,
    count_people,
    elapsed,
    foot_of,
    group_codes,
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
_INTRADAY_READINGS = 4
_LARGEST = 1e12  # Squares of larger values overflow single precision.


Result = TypeVar("Result")


@dataclass(frozen=True)
class Series:
    code: int
    name: str
    property: str
    period: str
    numeric: bool
    daily: bool
    """Its period is a day or longer."""


@dataclass(frozen=True)
class Codebook:
    """What the numbers in a panel stand for."""

    kind: Kind
    series: list[Series]
    """Largest first."""
    labels: list[str]
    """0 is no label, and the gait phases follow in order."""
    subjects: pd.Index
    sensors: pd.Index
    """In gait, the same place on either insole is one sensor, named by its number."""
    states: pd.Index


@dataclass(frozen=True, eq=False)
class Panel:
    """Panel data: the real, the synthetic or the unseen observations, in order of subject and time.

    `rows` has `value`, `clock` and `utc` (seconds on the local clock and on one axis), `duration`, `hour`, and numbers
    for `subject`, `series`, `sensor`, `foot`, `state`, `event` (a sensor's state), `label`, `episode`, `record` and
    `stream`.
    A stream is one sensor's readings of one series on one subject; in gait, those of one phase.
    """

    rows: pd.DataFrame
    n_people: int
    codebook: Codebook
    min_group: int

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, column: str) -> Array:
        return self.rows[column].to_numpy()

    def where(self, keep: Array) -> "Panel":
        rows = self.rows.loc[keep]
        return replace(self, rows=rows, n_people=min(self.n_people, rows["subject"].nunique()))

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

    @property
    def by_person(self) -> bool:
        """Whether there are enough known people for figures to rest on people. Otherwise they rest on records."""
        return self.n_people >= self.min_group

    @cached_property
    def record_contributor(self) -> Array:
        """Who counts once in a figure: each record's person or, with few people, the record itself."""
        return pd.factorize(self.record_subject)[0] if self.by_person else np.arange(self.n_records)

    def weights(self, record: Array, amount: Array | None = None) -> Array:
        """For items of these records, weights under which every person counts alike. They keep the items' total."""
        amount = np.ones(len(record)) if amount is None else amount
        if not (self.by_person and len(record)):
            return amount
        person = self.record_contributor[record]
        totals = np.bincount(person, amount)
        return amount / totals[person] * totals[totals > 0].mean()

    @cached_property
    def record_cluster(self) -> Array:
        """Each record's cluster, the unit of resampling: its person or, with few people, a block of records."""
        if self.by_person:
            return self.record_contributor % _MAX_CLUSTERS
        count = self.n_records
        return np.arange(count) * min(_BLOCKS, count) // max(count, 1)

    @cached_property
    def cluster(self) -> Array:
        return self.record_cluster[self.record]

    @cached_property
    def n_clusters(self) -> int:
        return int(self.record_cluster.max(initial=-1)) + 1

    def is_intraday(self, series: Series) -> bool:
        """Whether a day with the series has enough readings of it to show a course through the day."""
        rows = self.series_rows(series)
        return not series.daily and len(rows) >= _INTRADAY_READINGS * rows["record"].nunique()

    def series_rows(self, series: Series) -> pd.DataFrame:
        """The rows of one series, stream by stream, with `record` counted from 0, `cluster` and `weight`."""
        return self._by_series.get(series.code, self._by_series[-1])

    @cached_property
    def _by_series(self) -> dict[int, pd.DataFrame]:
        """-1 has no rows."""
        rows = self.rows.assign(record=self.record, cluster=self.cluster)
        parts = {
            -1: rows.iloc[:0],
            **dict(iter(rows.take(np.argsort(self["stream"], kind="stable")).groupby("series"))),
        }
        return {code: own.assign(weight=self.weights(own["record"].to_numpy())) for code, own in parts.items()}


@dataclass(frozen=True)
class Panels:
    """The series that the real and the synthetic data both have."""

    real: Panel
    synthetic: Panel
    unseen: Panel
    same_subjects: bool

    @property
    def kind(self) -> Kind:
        return self.real.codebook.kind

    @property
    def series(self) -> list[Series]:
        return self.real.codebook.series

    @property
    def subjects(self) -> pd.Index:
        """The name of each subject number."""
        return self.real.codebook.subjects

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

    @property
    def has_holdout(self) -> bool:
        """Whether there is unseen data, and of enough people for a figure."""
        return bool(len(self.unseen)) and (self.unseen.by_person or not self.real.by_person)

    @cached_property
    def reference(self) -> tuple[Panel, Panel]:
        """The pair whose scores are the yardsticks: real and unseen data, or else two halves of the real data."""
        if self.has_holdout:
            return self.real, self.unseen
        # People are parted at random, as their order may follow their group. Blocks of records alternate.
        order = np.arange(self.real.n_clusters)
        order = np.random.default_rng(0).permutation(order) if self.real.by_person else order
        second = order[self.real.cluster] % 2 == 1
        return self.real.where(~second), self.real.where(second)

    @property
    def record_word(self) -> str:
        return "strides" if self.kind == "gait" else "days"


def cached_by_panel(compute: Callable[[Panel], Result]) -> Callable[[Panel], Result]:
    """A result goes with its panel, so that batches do not pile up."""
    results = WeakKeyDictionary[Panel, Result]()

    def cached(panel: Panel) -> Result:
        if panel not in results:
            results[panel] = compute(panel)
        return results[panel]

    return cached


def series_names(frame: pd.DataFrame) -> set[str]:
    return {series_name(*each) for each in frame[SERIES].drop_duplicates().itertuples(index=False)}


def record_numbers(frame: pd.DataFrame, subject: Array) -> Array:
    """A number for each subject's day or each stride."""
    sensor, names = pd.factorize(frame["sensor"])
    foot = pd.factorize(foot_of(pd.Series(names)))[0][sensor] * is_phase(frame).to_numpy()
    return group_codes(subject, record_starts(frame).to_numpy(), foot)


def to_panels(comparison: Comparison) -> Panels | None:
    """`None` where the real and the synthetic data have no series in common."""
    unseen = comparison.real.iloc[:0] if comparison.unseen is None else comparison.unseen
    real, synthetic, unseen = _encode([comparison.real, comparison.synthetic, unseen], comparison.min_group)
    return Panels(real, synthetic, unseen, comparison.same_subjects) if len(real) else None


def to_panel(frame: pd.DataFrame, min_group: int) -> Panel:
    """One data set by itself, with all its series."""
    return _encode([frame], min_group)[0]


def to_panel_like(frame: pd.DataFrame, like: Panel, subjects: pd.Index) -> Panel:
    """With the series and the codes of `like`, which knows all of the frame's texts. It has no column `event`."""
    own, codebook = _encode([frame], like.min_group, like.codebook.kind)[0], replace(like.codebook, subjects=subjects)

    def texts(book: Codebook) -> dict[str, Sequence[str] | pd.Index]:
        series = [each.name for each in book.series]
        return {
            "series": series,
            "subject": book.subjects,
            "sensor": book.sensors,
            "state": book.states,
            "label": book.labels,
        }

    known, given = texts(codebook), texts(own.codebook)
    codes = {name: pd.Index(known[name]).get_indexer(given[name])[own[name]] for name in known}
    rows = own.rows.drop(columns="event").assign(**codes)
    return replace(own, rows=rows if (shared := codes["series"] >= 0).all() else rows[shared], codebook=codebook)


def _encode(frames: Sequence[pd.DataFrame], min_group: int, kind: Kind | None = None) -> list[Panel]:
    """With one codebook, for the series that the first two frames share."""
    frame = pd.concat([each.assign(panel=index) for index, each in enumerate(frames)], ignore_index=True)
    gait = (kind or kind_of(frames[0])) == "gait"
    if gait:
        frame = frame.loc[is_phase(frame)].assign(period="variable")
    frame = frame.loc[np.isfinite(frame["value"]) | (frame["state"] != "")]
    frame = frame.assign(series=frame.groupby(SERIES).ngroup())
    sizes = [frame["series"][frame["panel"] == index].value_counts().sort_index() for index in range(len(frames[:2]))]
    shared = sizes[0][sizes[0].index.isin(sizes[-1].index)].sort_values(ascending=False, kind="stable").index
    frame["series"] = shared.get_indexer(frame["series"])
    frame = frame.loc[frame["series"] >= 0].reset_index(drop=True)
    rows, codebook = _code_rows(frame, gait)
    parts = (rows.loc[rows["panel"] == index] for index in range(len(frames)))
    return [Panel(own, _count_people(codebook.subjects[own["subject"].unique()]), codebook, min_group) for own in parts]


def _count_people(subjects: pd.Index) -> int:
    """Records of unknown people cannot be told apart, so a panel that is mostly such is taken as one person's."""
    distinct = subjects.to_series()
    return 1 if (people_of(distinct) == UNKNOWN_PREFIX).mean() > 0.5 else count_people(distinct)


def _series(row: dict) -> Series:
    observed, period = row["property"], row["period"]
    length = period_length(period)
    daily = length is not None and length.days > 0
    return Series(row["series"], series_name(observed, period), observed, period, not row["state"], daily)


def _code_rows(frame: pd.DataFrame, gait: bool) -> tuple[pd.DataFrame, Codebook]:
    panel, series = frame["panel"].to_numpy(), frame["series"].to_numpy()
    (subject, subjects), (state, states) = pd.factorize(frame["subject"]), pd.factorize(frame["state"])
    sensor, sensors = pd.factorize(frame["sensor"], sort=True)
    foot = np.zeros_like(sensor)
    if gait:  # The same place on either insole is one sensor, so that all strides have the same columns.
        foot = (foot_of(pd.Series(sensors)) == "right").to_numpy(int)[sensor]
        place, sensors = pd.factorize(sensors.str.replace(r"^[LR](\d)", r"\1", regex=True))
        sensor = place[sensor]
    labels = ["", *PHASES, *sorted(set(frame["label"].unique()) - {"", *PHASES})]
    label = pd.Index(labels).get_indexer(frame["label"])
    clock, absolute = (each.to_numpy("datetime64[us]").astype(np.int64) / 1e6 for each in (frame["time"], utc(frame)))
    own = group_codes(subject, panel)
    codes = {
        "panel": panel, "subject": subject, "series": series, "sensor": sensor, "foot": foot, "label": label,
        "state": state, "episode": pd.factorize(frame["episode"])[0], "hour": clock % DAY_SECONDS // 3_600,
        "event": group_codes(series, sensor, state), "record": record_numbers(frame, own),
        "stream": group_codes(own, series, sensor, foot, label * gait),
    }  # fmt: skip
    small: dict[str, type] = dict.fromkeys(["panel", "foot", "hour"], np.int8)
    small |= dict.fromkeys(["subject", "state", "episode", "record", "stream"], np.int32)
    rows = pd.DataFrame(codes).astype(small)
    rows = rows.assign(
        value=frame["value"].clip(-_LARGEST, _LARGEST), clock=clock, utc=absolute, duration=elapsed(frame)
    )
    examples = frame.drop_duplicates("series").sort_values("series")
    kind: Kind = "gait" if gait else kind_of(examples.assign(label=""))
    codebook = Codebook(
        kind, [_series(each) for each in examples.to_dict("records")], labels, subjects, sensors, states
    )
    return rows.take(np.lexsort((absolute, subject, panel))), codebook
