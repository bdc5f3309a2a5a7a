"""Which columns say when a row was recorded: dates, study days or visits."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.plugin import MIN_GROUP_SIZE
from sosynth_plugins.formats.tables.column_names import is_identifier_name, words_of
from sosynth_plugins.formats.tables.dates import parse_times
from sosynth_plugins.formats.tables.inference.profile import CODED_LEVELS, MOST, ColumnProfile
from sosynth_plugins.formats.tables.inference.subjects import count_groups
from sosynth_plugins.formats.tables.mapping import MAX_STUDY_DAYS
from sosynth_plugins.formats.tables.numbers import NumberFormat, clock_minutes
from sosynth_plugins.formats.tables.timing import DAY_SECONDS, ORIGIN, UNIT_SECONDS, after
from sosynth_plugins.formats.tables.visits import UNIT_DAYS, VISIT_DAYS, schedule

LONGEST_SCHEDULE = 60
"""Times with up to this many levels are a schedule, and a `source` export has no others."""
_UNITS = {
    **{word: {1: "day", 7: "week", 30: "month", 365: "year"}[int(days)] for word, days in UNIT_DAYS.items()},
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), "hour"),
    **dict.fromkeys(("min", "mins", "minute", "minutes"), "minute"),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), "second"),
}
_OCCASION_WORDS = {
    "visit", "visite", "besuch", "wave", "timepoint", "time", "t", "tp", "session", "event", "occasion", "period",
    "round", "cycle", "assessment", "epoch", "phase", "fu", "followup", "follow", "elapsed", "zeitpunkt", "trial",
}  # fmt: skip
_FILLER_WORDS = {
    "study", "number", "num", "no", "nr", "n", "index", "idx", "id", "name", "label", "code", "redcap", "point", "up",
    "since", "from", "after", "post", "in", "of", "on", "relative", "rel", "baseline", "start", "enrolment",
    "enrollment", "admission", "randomisation", "randomization", "surgery", "op", "treatment", "trial", "nominal",
    "diary", "survey", "icu", "measurement",
}  # fmt: skip
_JOINED = re.compile(r"a?visit(n|num|no|id)?|viscode\d?|(?P<day>studyday|a?dy|[a-z]{2}dy)")
_CALENDAR_WORDS = {"date", "datetime", "timestamp", "datum", "fecha", "when"}
_MOMENT_WORDS = _CALENDAR_WORDS | {"time", "at"}
_CLOCK_NAME = re.compile(
    r"(visit|start|local|clock|sample|measurement|reading|obs|event|record|collection|survey|prompt)?"
    r"(time|clock|zeit|uhrzeit|heure|hora|hour|timeofday|hourofday|tm)(local|hhmm(ss)?)?"
)
_END_WORDS = {"end", "stop", "until", "finish", "to", "ended", "enddate", "endtime"}
_BOOKKEEPING_WORDS = {
    "created", "updated", "modified", "export", "exported", "entered", "entry", "upload", "uploaded", "sync", "synced",
    "store", "storetime", "next", "due", "scheduled",
}  # fmt: skip
ONE_OFF_DATE = re.compile(r"enrol|consent|random|admi|diagnos|baseline|screen|inclu|regist|join")
"""The names of dates that a person has once."""
_FIRST_CALENDAR_YEAR = 1900


@dataclass(frozen=True)
class TimeChoice:
    keys: dict[str, Any]
    """The keys of the mapping that say it."""
    columns: list[str]
    times: pd.Series
    """For each row of the sample, NaT where it has none."""
    description: str
    untimed: dict[str, list[str]] = field(default_factory=dict)
    """The cells that mark rows with no time, by column."""

    @property
    def is_calendar(self) -> bool:
        return bool(self.columns) and not {"time_unit", "visits"} & self.keys.keys()


def is_counted_name(name: str) -> bool:
    """Such as `study_day`, `Visit` or `weeks_since_baseline`, but not `day_of_week` or `hours_slept`."""
    words = words_of(name)
    units = [word for word in words if word in _UNITS]
    has_occasion = bool(_OCCASION_WORDS & set(words))
    # Alone, `hr`, `min` and `m` are more often something else.
    has_unit = len(units) == 1 and (len(units[0]) > 3 or units[0] in ("day", "wk", "dy", "tag"))
    is_plain = set(words) <= _UNITS.keys() | _OCCASION_WORDS | _FILLER_WORDS and len(units) <= 1
    return bool(_JOINED.fullmatch("".join(words)) or (is_plain and (has_occasion or has_unit)))


def is_time_name(name: str) -> bool:
    return bool(_CALENDAR_WORDS & set(words_of(name))) or is_counted_name(name)


def _unit_of(name: str) -> str | None:
    found = _JOINED.fullmatch("".join(words_of(name)))
    return "day" if found and found["day"] else next((_UNITS[word] for word in words_of(name) if word in _UNITS), None)


def time_by_names(names: Sequence[str]) -> dict[str, Any]:
    """The keys of a mapping that say when a row is from, as far as the header shows. With a `time_unit`, the cells
    may be counts or dates."""
    words = {name: set(words_of(name)) for name in names if not is_identifier_name(name)}
    joined = {"".join(words_of(name)): name for name in words}
    lasting = [
        name for name, own in words.items() if not (own & _BOOKKEEPING_WORDS or ONE_OFF_DATE.search(name.lower()))
    ]
    ends = [name for name in lasting if words[name] & _END_WORDS and words[name] <= _END_WORDS | _MOMENT_WORDS]
    dated = [
        name for name in lasting if name not in ends and (words[name] & _CALENDAR_WORDS or words[name] == {"start"})
    ]
    clocks = [name for key, name in joined.items() if _CLOCK_NAME.fullmatch(key) and name not in dated]
    counted = sorted(filter(is_counted_name, words), key=lambda name: (name in clocks, not _unit_of(name)))
    if {"year", "month", "day"} <= joined.keys() and not dated:
        return {"time": [joined[part] for part in ("year", "month", "day")]}
    dated.sort(key=lambda name: not words[name] & {"datetime", "timestamp", "time"})
    stamps = [name for name in words if "at" in words[name] or words[name] & {"ts", "dt", "dtc", "time"}]
    if not (first := next(iter([*dated, *counted, *clocks, *stamps]), None)):
        return {}
    keys: dict[str, Any] = {"time": [first, *[name for name in clocks if name != first][:1]], "end": ends[:1]}
    return keys if dated else keys | {"time_unit": _unit_of(first) or "day"}


def find_time(columns: Sequence[ColumnProfile], subjects: np.ndarray, rows_repeat: bool = True) -> TimeChoice | None:
    """The choice that times the most rows, and dates where they do nearly as well.

    Where `rows_repeat` for a subject, a column that never changes for anyone, as a date of enrolment, is not it.
    """
    people = count_groups(subjects)

    def varies(column: ColumnProfile) -> bool:
        present = column.present
        pairs = count_groups(subjects[present], column.codes[present])
        return bool(present.any()) and (not rows_repeat or pairs > count_groups(subjects[present]))

    dated = [each for each in columns if each.kind == "date" and not is_identifier_name(each.name)]
    clock = _clock_column(columns)
    calendar = _by_parts(columns) or _calendar([each for each in dated if varies(each)], clock)
    named = [each for each in columns if is_counted_name(each.name) and each.kind in ("number", "text", "clock")]
    monthly = [each for each in columns if each.kind == "text" and each.cells.str.fullmatch(r"\d{4}-\d\d").all()]
    counted = _counted([each for each in (*named, *monthly) if varies(each)], clock, subjects, people)
    if not calendar and (not counted or (clock and counted.columns == [clock.name])):
        # Everybody may have been seen on one day.
        calendar = _calendar([each for each in dated if not ONE_OFF_DATE.search(each.name.lower())], clock)
    if not calendar and not counted:
        ages = [each for each in columns if words_of(each.name) == ("age",) and each.kind == "number"]
        counted = _counted(
            [each for each in ages if each.level_count <= CODED_LEVELS and varies(each)], None, subjects, people
        )
    if calendar and counted:
        return calendar if calendar.times.notna().mean() >= MOST * counted.times.notna().mean() else counted
    return calendar or counted


def _clock_column(columns: Sequence[ColumnProfile]) -> ColumnProfile | None:
    for column in columns:
        words = words_of(column.name)
        is_hour = column.kind == "number" and "hour" in words and column.numbers.between(0, 23).all()
        if _CLOCK_NAME.fullmatch("".join(words)) and (column.kind == "clock" or (is_hour and column.is_whole)):
            return column
    return None


def _by_parts(columns: Sequence[ColumnProfile]) -> TimeChoice | None:
    """A date in three columns of numbers."""
    named = {"".join(words_of(each.name)): each for each in columns if each.kind == "number"}
    if not {"year", "month", "day"} <= named.keys() or any(each.kind == "date" for each in columns):
        return None
    parts = [named[part] for part in ("year", "month", "day")]
    times = parse_times(pa.array(parts[0].cells + "-" + parts[1].cells + "-" + parts[2].cells, pa.string()), "")[0]
    names = [each.name for each in parts]
    return TimeChoice({"time": names}, names, pd.Series(times), ", ".join(names))


def _calendar(dated: list[ColumnProfile], clock: ColumnProfile | None) -> TimeChoice | None:
    if not dated:
        return None

    def merit(column: ColumnProfile) -> tuple[bool, float, bool]:
        is_secondary = bool(set(words_of(column.name)) & (_END_WORDS | _BOOKKEEPING_WORDS))
        has_clock = (column.times != column.times.dt.normalize())[column.present].any()
        return not is_secondary, round(column.times.notna().mean(), 1), bool(has_clock)

    first = max(dated, key=merit)
    names, times = [first.name], first.times
    if clock and not merit(first)[2]:
        joined = pa.array(times.dt.strftime("%Y-%m-%d").fillna("") + " " + clock.cells, pa.string())
        names, times = [first.name, clock.name], pd.Series(parse_times(joined, "")[0]).fillna(times)
    keys: dict[str, Any] = {"time": names} | ({"date_order": first.date_order} if first.date_order else {})
    description = " and ".join(names)
    for other in dated:
        is_end = set(words_of(other.name)) & _END_WORDS and other is not first and merit(other)[2]
        if is_end and "end" not in keys and (other.times >= times)[other.present].mean() >= MOST:
            keys["end"], description = [other.name], f"{description}, until {other.name}"
    untimed = {first.name: first.absent_cells} if first.absent_cells else {}
    return TimeChoice(keys, [*names, *keys.get("end", [])], times, description, untimed)


def _counted(
    candidates: list[ColumnProfile], clock: ColumnProfile | None, subjects: np.ndarray, people: int
) -> TimeChoice | None:
    def merit(column: ColumnProfile) -> tuple[bool, float, bool]:
        """Of a time of day and a day, the day. Then the one that tells most rows apart, and has a unit."""
        moments = count_groups(subjects[column.present], column.codes[column.present]) / len(subjects)
        return column is not clock, round(moments, 1), bool(_unit_of(column.name))

    usable = [each for each in candidates if each.kind != "text" or each.level_count <= 4 * LONGEST_SCHEDULE]
    if not usable:
        return None
    column = max(usable, key=merit)
    unit, untimed = _unit_of(column.name), column.absent_cells
    keys: dict[str, Any] = {"time": [column.name]}
    if column.kind == "clock":
        keys["time_unit"] = "clock"
        seconds = pd.Series(clock_minutes(column.levels, NumberFormat())[column.codes] * 60)
        description = f"{column.name}, as hours and minutes since a nominal start"
    elif visits := _visits(column, unit, subjects, people):
        keys["visits"] = visits
        seconds = column.cells.map(visits).astype(float) * DAY_SECONDS
        untimed += [label for label in column.distinct if label not in visits]
        description = f"{column.name}, as {len(visits)} visits on nominal days {min(visits.values())} to "
        description += str(max(visits.values()))
    elif column.kind == "number":
        keys["time_unit"] = unit = unit or "day"
        seconds = column.numbers * UNIT_SECONDS[unit]
        description = f"{column.name}, as {unit}s since a nominal start"
    else:
        return None
    has_clock = clock and clock is not column and (seconds.dropna() % DAY_SECONDS == 0).all()
    if clock and has_clock and clock.kind == "clock" and clock.present.all():
        minutes = clock_minutes(clock.levels, NumberFormat())[clock.codes]
        if not np.isnan(minutes).any():
            keys["time"], seconds = [column.name, clock.name], seconds + minutes * 60
            description += f", at {clock.name}"
    times = pd.Series(after(ORIGIN, seconds.to_numpy()))
    return TimeChoice(keys, keys["time"], times, description, {column.name: untimed} if untimed else {})


def _visits(column: ColumnProfile, unit: str | None, subjects: np.ndarray, people: int) -> dict[str, int]:
    """The schedule, where the column's levels are one and not a count of days."""
    if column.kind == "text":
        return schedule(common_labels(column, subjects, people))
    counted = column.numbers.abs() <= MAX_STUDY_DAYS
    numbers = dict(zip(column.cells[counted], column.numbers[counted], strict=True))
    levels = np.unique(list(numbers.values()))
    if not numbers or len(levels) > LONGEST_SCHEDULE or (unit and UNIT_SECONDS[unit] < DAY_SECONDS):
        return {}
    if not unit and (levels % 1).any():
        return {label: int(np.searchsorted(levels, number)) * VISIT_DAYS for label, number in numbers.items()}
    unit = unit or "day"
    first = levels[0] if levels[0] >= _FIRST_CALENDAR_YEAR else 0
    days = {label: round((number - first) * UNIT_SECONDS[unit] / DAY_SECONDS) for label, number in numbers.items()}
    is_daily = _unit_of(column.name) == "day" and len(levels) > 1 and np.median(np.diff(levels)) <= 1
    return {} if is_daily or len(set(days.values())) < len(levels) else days


def common_labels(column: ColumnProfile, subjects: np.ndarray, people: int) -> list[str]:
    """In the order in which subjects reach them. A label that few people have may be a note, unless it is a number."""
    rows = pd.DataFrame({"subject": subjects, "label": column.cells})[column.present].drop_duplicates()
    ranks = rows.groupby("subject").cumcount().groupby(rows["label"], sort=False).agg(["mean", "size"])
    shapes = ranks.index.str.replace(r"\d+", "0", regex=True)
    is_common = ranks["size"].groupby(shapes).transform("sum") >= min(MIN_GROUP_SIZE, people // 2)
    return list(ranks[is_common].sort_values("mean", kind="stable").index)
