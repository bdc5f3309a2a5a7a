"""The observation frame: one row for each observation, in a pandas DataFrame with these columns.

    subject, property    short names
    period               `instant`, `day`, `hour`, `minute`, another fixed length such as `15 minutes`, or `variable`
    time, end            on the subject's local clock; `end` is NaT for an instant
    offset, end_offset   minutes east of UTC, NaN where the source has no zone
    value                in the property's canonical unit, NaN for a state
    state                such as `ON`, empty for a number
    sensor, label, episode

Absent text is the empty string. Rows with the same time are in the order in which they happened.
A series is one property at one period; series are never pooled.
"""

import re
from collections.abc import Container, Mapping
from functools import cache
from typing import Any, Literal

import numpy as np
import pandas as pd

from sosynth.rdf.namespaces import iri, node, ontology

Kind = Literal["daily", "series", "home", "gait"]
KINDS: tuple[Kind, ...] = ("daily", "series", "home", "gait")

TEXT = pd.StringDtype("pyarrow", na_value=np.nan)
CLOCK = "datetime64[us]"
COLUMNS: dict[str, Any] = {
    "subject": TEXT,
    "property": TEXT,
    "period": TEXT,
    "time": CLOCK,
    "end": CLOCK,
    "offset": "float32",
    "end_offset": "float32",
    "value": "float64",
    "state": TEXT,
    "sensor": TEXT,
    "label": TEXT,
    "episode": TEXT,
}
SERIES = ["property", "period"]
DAY = pd.Timedelta(days=1).as_unit("us")
"""In the unit of the clock. Arithmetic with the nanoseconds of pandas 2 would overflow after the year 2262."""
HOUR = DAY / 24
PHASES = (
    "initial-contact",
    "loading-response",
    "mid-stance",
    "terminal-stance",
    "pre-swing",
    "initial-swing",
    "mid-swing",
    "terminal-swing",
)

UNKNOWN_PREFIX = "unknown-record-"
"""A subject named with this and a number is one record of an unknown person."""

_DAY_SECONDS = 86_400
_SPAN_COLUMNS = ["subject", "property", "sensor", "time", "end", "offset", "end_offset"]
_REGULAR_SHARE, _FEW_LENGTHS, _SHORTEST_RUN = 0.9, 3, 3
"""The thresholds of `periods`."""
_LENGTHS = (("day", _DAY_SECONDS), ("hour", 3_600), ("minute", 60), ("second", 1))


def as_frame(columns: pd.DataFrame | Mapping[str, Any]) -> pd.DataFrame:
    """An observation frame from some of its columns. The others are left empty, and `period` is worked out."""
    given = pd.DataFrame(columns).reset_index(drop=True)
    frame = pd.DataFrame({name: _typed(given, name, dtype) for name, dtype in COLUMNS.items()})
    if "period" not in given:
        frame["period"] = periods(frame)
    return frame


def _typed(given: pd.DataFrame, name: str, dtype: Any) -> pd.Series:
    if name not in given:
        return pd.Series("" if dtype is TEXT else None, index=given.index, dtype=dtype)
    column = given[name].astype(dtype)
    return column.fillna("") if dtype is TEXT else column


def by_subject_and_time(frame: pd.DataFrame) -> pd.DataFrame:
    """With a fresh index. Rows with the same time keep their order."""
    order = np.lexsort((frame["time"].to_numpy(), pd.factorize(frame["subject"], sort=True)[0]))
    return (frame.take(order) if (np.diff(order) < 0).any() else frame).reset_index(drop=True)


def utc(frame: pd.DataFrame, column: Literal["time", "end"] = "time") -> pd.Series:
    """Times on one axis, for order and elapsed time: UTC where the offset is known, else the clock."""
    offset = frame["offset" if column == "time" else "end_offset"].fillna(0).to_numpy().astype("timedelta64[m]")
    return frame[column] - offset


def elapsed(frame: pd.DataFrame) -> pd.Series:
    """Seconds from `time` to `end`, NaN for an instant."""
    return (utc(frame, "end") - utc(frame)).dt.total_seconds()


def periods(frame: pd.DataFrame) -> pd.Series:
    """Each row's period.

    Whole days are always a period. A shorter length is one where its rows lie on the clock's grid or back to back,
    and either come in runs or are of a sensor with few lengths. Other rows are bouts, and form one `variable` series.
    """
    length = np.zeros(len(frame))
    spans = (frame["time"].notna() & frame["end"].notna()).to_numpy()
    if spans.any():
        length[spans] = _period_lengths(frame.loc[spans, _SPAN_COLUMNS].reset_index(drop=True))
    codes, lengths = pd.factorize(length)
    return pd.Series(pd.array([_period_name(each) for each in lengths], dtype=TEXT).take(codes), index=frame.index)


def _period_lengths(rows: pd.DataFrame) -> np.ndarray:
    """In seconds, for rows with a time and an end: 0 for an instant, and -1 for a bout."""
    seconds = elapsed(rows).to_numpy()
    start, end = (rows[name].to_numpy(CLOCK).view("int64") for name in ("time", "end"))
    clock, since_midnight = (end - start) / 1e6, start % (_DAY_SECONDS * 10**6) / 1e6
    # Some formats end a day at 23:59:59.
    clock[(since_midnight == 0) & (clock >= _DAY_SECONDS - 1) & (clock < _DAY_SECONDS)] = _DAY_SECONDS
    days = (clock > 0) & (clock % _DAY_SECONDS == 0)
    length = np.where(days, clock, 0.0)
    short = np.flatnonzero((seconds > 0) & ~days)
    if not len(short):
        return length
    seconds, start, end = seconds[short], start[short], end[short]
    subject, observed, sensor = (pd.factorize(rows[name])[0][short] for name in ("subject", "property", "sensor"))
    source = group_codes(observed, sensor)
    alike = group_codes(source, seconds)
    tiled = _is_tiled(group_codes(alike, subject), start, end)
    whole = seconds % 1 == 0
    regular = (tiled | (since_midnight[short] % seconds == 0)) & whole

    def share(flags: np.ndarray, groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, flags) / np.bincount(groups)

    source_of = np.zeros(alike.max() + 1, int)
    source_of[alike] = source
    has_few_lengths = (share(regular, source) >= _REGULAR_SHARE) & (np.bincount(source_of) <= _FEW_LENGTHS)
    in_runs = (share(tiled, alike) >= 0.5) & (np.bincount(alike, tiled) >= _SHORTEST_RUN)
    fixed = has_few_lengths[source_of] | (in_runs & (share(regular, alike) >= _REGULAR_SHARE))
    length[short] = np.where(fixed[alike] & whole, seconds, -1)
    return length


def group_codes(*columns: np.ndarray | pd.Series) -> np.ndarray:
    """A number for each distinct combination, counted from 0 in order of first appearance."""
    codes, combined = np.zeros(len(columns[0]), np.int64), 0
    for column in columns:
        own, distinct = pd.factorize(column, use_na_sentinel=False)
        if len(distinct) > 1:
            if codes.max() > np.iinfo(np.int32).max:  # Renumbering takes time, so only overflow calls for it.
                codes = pd.factorize(codes)[0]
            codes, combined = codes * len(distinct) + own, combined + 1
    return pd.factorize(codes)[0] if combined > 1 else codes


def _is_tiled(groups: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Which rows start as the previous one of their group ends, or end as the next starts."""
    order = np.lexsort((start, groups))
    touches = (groups[order][1:] == groups[order][:-1]) & (start[order][1:] == end[order][:-1])
    tiled = np.zeros(len(order), bool)
    tiled[order[1:][touches]] = tiled[order[:-1][touches]] = True
    return tiled


def _period_name(seconds: float) -> str:
    if seconds <= 0:
        return "variable" if seconds else "instant"
    name, size = next(each for each in _LENGTHS if seconds % each[1] == 0)
    return name if seconds == size else f"{int(seconds // size)} {name}s"


def period_length(period: str) -> pd.Timedelta | None:
    """How long a fixed period is. `None` for `instant` and `variable`."""
    found = re.fullmatch(r"(?:(\d+) )?(day|hour|minute|second)s?", period)
    return pd.Timedelta(seconds=int(found[1] or 1) * dict(_LENGTHS)[found[2]]).as_unit("us") if found else None


def is_phase(frame: pd.DataFrame) -> pd.Series:
    """Which rows are one sensor's value over one gait phase."""
    return frame["label"].isin(PHASES) & frame["end"].notna()


def homes(frame: pd.DataFrame) -> pd.Index:
    """The subjects that are homes: those with sensor events, most of whose observations are of home properties."""
    with_events = frame.loc[frame["property"] == "sensor-state", "subject"].unique()
    if not len(with_events):
        return pd.Index([], dtype=TEXT)
    share = frame["property"].isin(_home_properties()).groupby(frame["subject"]).mean()[with_events]
    return share.index[share > 0.5]


@cache
def _home_properties() -> list[str]:
    typed = ontology().quads_for_pattern(None, node("rdf:type"), node("sos:HomeProperty"))
    return [str(quad.subject)[1:-1].removeprefix(iri("prop:")) for quad in typed]


def kind_of(frame: pd.DataFrame) -> Kind:
    """Which of the four kinds of recording this is."""
    if len(frame) and is_phase(frame).mean() > 0.5:
        return "gait"
    if (n_homes := len(homes(frame))) and n_homes >= frame["subject"].nunique() / 2:
        return "home"
    return "daily" if (frame["period"] == "day").all() else "series"


def record_starts(frame: pd.DataFrame) -> pd.Series:
    """When each row's record starts. A record is a subject's day or, in gait, one stride of one foot."""
    days = frame["time"].dt.normalize()
    phases = frame.loc[is_phase(frame), ["subject", "episode", "sensor", "time", "label"]]
    if phases.empty:
        return days
    phases = phases.sort_values("time", kind="stable")
    strikes = phases["time"].where(phases["label"] == PHASES[0])
    starts = strikes.groupby([phases["subject"], phases["episode"], phases["sensor"]], sort=False).ffill()
    return starts.reindex(frame.index).fillna(days)


def foot_of(sensors: pd.Series) -> pd.Series:
    """`left` or `right` for insole sensors named L1, R1 and so on, else empty."""
    return sensors.str.extract(r"^([LR])\d", expand=False).map({"L": "left", "R": "right"}).astype(TEXT).fillna("")


def people_of(subjects: pd.Series) -> pd.Series:
    """Who each subject counts as for privacy. Records of unknown people may all be one person's, so they are."""
    return subjects.mask(subjects.str.fullmatch(UNKNOWN_PREFIX + r"\d+"), UNKNOWN_PREFIX)


def count_people(subjects: pd.Series) -> int:
    return int(people_of(subjects.drop_duplicates()).nunique())


def daily_records(frame: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject and day, with `subject`, `time` and a column for each daily series.

    Of several values for one day, as from a watch and a phone, the largest counts.
    """
    days = frame.loc[(frame["period"] == "day") & frame["value"].notna()]
    table = days.groupby(["subject", days["time"].dt.normalize(), "property"])["value"].max().unstack("property")
    return table.rename_axis(columns=None).reset_index()


def from_daily_records(records: pd.DataFrame) -> pd.DataFrame:
    """The reverse of `daily_records`. An empty cell is no observation."""
    rows = records.melt(["subject", "time"], var_name="property").dropna(subset="value")
    return as_frame(rows.assign(end=rows["time"] + DAY, period="day").sort_values(["subject", "time"], kind="stable"))


def is_of_series(frame: pd.DataFrame, series: Container[tuple[str, ...]]) -> np.ndarray:
    """Which rows have one of these pairs of a property and a period."""
    codes = group_codes(*(frame[name] for name in SERIES))
    examples = frame[SERIES].iloc[np.flatnonzero(~pd.Index(codes).duplicated())]
    return np.array([each in series for each in examples.itertuples(index=False, name=None)], bool)[codes]


def series_name(observed: str, period: str) -> str:
    """How people read a series: `steps (day)`, or `glucose` for instants."""
    return observed if period == "instant" else f"{observed} ({period})"


def is_repeat(frame: pd.DataFrame, sources: pd.Series | None = None) -> pd.Series:
    """Which rows repeat an earlier one. A sensor that goes ON, OFF and ON within one timestamp does not."""
    repeated = np.zeros(len(frame), bool)
    suspects = _may_repeat(frame)
    if suspects.any():
        repeated[suspects] = _is_repeat(frame[suspects], None if sources is None else sources[suspects])
    return pd.Series(repeated, index=frame.index)


def _may_repeat(frame: pd.DataFrame) -> np.ndarray:
    """Rows that share their subject, time and number with another. Hashing only those is far faster than all."""
    key = pd.util.hash_array(np.nan_to_num(frame["value"].to_numpy(float)) + 0.0)
    for column in (frame["time"].to_numpy().view("int64"), pd.factorize(frame["subject"])[0]):
        key = pd.util.hash_array(key ^ column.astype("uint64"))
    ordered = np.sort(key)
    return pd.Series(key).isin(ordered[1:][ordered[1:] == ordered[:-1]]).to_numpy()


def _is_repeat(frame: pd.DataFrame, sources: pd.Series | None) -> pd.Series:
    repeated = frame.duplicated()
    if not (repeated & (frame["state"] != "")).any():
        return repeated
    events = frame[frame["state"] != ""].assign(source=0 if sources is None else sources)
    moment = ["source", "subject", "sensor", "time"]
    changes = events[events["state"] != events.groupby(moment)["state"].shift()]
    counted = changes.assign(source=changes.groupby([*moment, "state"]).cumcount())
    return repeated & ~frame.index.isin(counted.index[~counted.duplicated()])
