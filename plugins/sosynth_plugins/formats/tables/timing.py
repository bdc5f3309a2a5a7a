"""Each row's time: from columns of dates, from study days or visits, or from a start and a step."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.plugin import CLOCK, NOMINAL_START, ImportSettings, InputError, period_length
from sosynth_plugins.formats.tables.column_names import is_header_like
from sosynth_plugins.formats.tables.date_formats import infer_format
from sosynth_plugins.formats.tables.dates import DateParser, joined
from sosynth_plugins.formats.tables.mapping import MAX_STUDY_DAYS, TableMapping
from sosynth_plugins.formats.tables.numbers import MISSING, NumberFormat, NumberParser, among, clock_minutes
from sosynth_plugins.formats.tables.preamble import field_text
from sosynth_plugins.formats.tables.table import InputTable, RowBatch
from sosynth_plugins.formats.tables.visits import day_of

DAY_SECONDS = 86_400
UNIT_SECONDS = {
    "second": 1,
    "minute": 60,
    "clock": 60,
    "hour": 3_600,
    "day": DAY_SECONDS,
    "week": 7 * DAY_SECONDS,
    "month": 30.4375 * DAY_SECONDS,
    "year": 365.25 * DAY_SECONDS,
}
ORIGIN = NOMINAL_START.to_datetime64().astype(CLOCK)
"""Day 0 of a table with no calendar dates."""
NO_TIME = np.datetime64("NaT", "us")
_SHOWN_CHARACTERS = 40
_EITHER_ORDER = re.compile(r"\d\d?[/.-] ?\d\d?[/.-] ?\d\d")

Times = dict[str, np.ndarray]
"""Any of `time`, `offset`, `end` and `end_offset`."""


def length_of(period: str | None) -> np.timedelta64:
    """NaT for an instant."""
    length = period_length(period or "")
    return np.timedelta64(length.to_pytimedelta() if length else "NaT", "us")


def step_of(mapping: TableMapping) -> float:
    """The seconds from one row to the next, where rows have no times."""
    if isinstance(mapping.rate, float):
        return 1 / mapping.rate
    if mapping.time_unit:
        return UNIT_SECONDS[mapping.time_unit]
    return float(length_of(mapping.period) / np.timedelta64(1, "s"))


def after(origin: np.datetime64, seconds: np.ndarray) -> np.ndarray:
    """NaT where the seconds are NaN, or beyond any study."""
    bounded = np.where(np.abs(seconds) <= MAX_STUDY_DAYS * DAY_SECONDS, seconds, np.nan)
    return origin + np.round(bounded * 1e6).astype("timedelta64[us]")


def _in_seconds(counts: np.ndarray, unit: str) -> np.ndarray:
    """Weeks, months and years are rounded to whole days."""
    seconds = counts * UNIT_SECONDS[unit]
    return np.round(seconds / DAY_SECONDS) * DAY_SECONDS if UNIT_SECONDS[unit] > DAY_SECONDS else seconds


class TimeParser:
    """Reads one table's times. `usual_order` is the date order of the table's format, where it has one."""

    def __init__(
        self,
        table: InputTable,
        mapping: TableMapping,
        settings: ImportSettings,
        usual_order: str | None,
        numbers: NumberParser,
    ) -> None:
        self._table, self._mapping, self._numbers = table, mapping, numbers
        self._columns = {role: names for role in ("time", "end") if (names := getattr(mapping, role))}
        self._is_counted = bool(mapping.time_unit or mapping.time_is_visit)
        self._subject = mapping.subject if settings.per_person else None
        """The column that tells people apart, where each is read by themselves."""
        self._is_open = settings.per_person and settings.keep_unknown and bool(mapping.time) and not mapping.start
        """Whether each cell shows for itself if it is a date, a count or a visit."""
        self.is_nominal = not (mapping.start or self._is_open) and (self._is_counted or not self._columns)
        """Whether the times are counted from `ORIGIN`."""
        start = " ".join(field_text(table, field) for field in mapping.start)
        dated = [] if self._is_counted and not self._is_open else list(self._columns.values())
        self._dates = DateParser(table, dated, settings.date_order or mapping.date_order, usual_order, start)
        self._rows_read = 0
        self._rows_of: dict[str, float] = {}
        self._first_days: list[pd.Series] = []
        self.date_formats: dict[str, list[str] | None] = {}
        self.number_format = NumberFormat()
        self._origin, self._offset = ORIGIN, np.nan
        if start and (mapping.is_stepped or self._is_counted):
            self._read_start(start)

    def _read_start(self, text: str) -> None:
        clock, offset = self._dates.parse(pa.array([text]))
        if np.isnat(clock[0]):
            raise InputError(
                f"{self._table.reader.source.name}: cannot read {text[:_SHOWN_CHARACTERS]!r} above the table as the "
                "time at which it starts; correct it"
            )
        self._origin, self._offset = clock[0], offset[0]
        self.date_formats["start"] = infer_format(pa.array([text]), clock, self._dates.settled_order)

    @property
    def is_pooled(self) -> bool:
        mapping = self._mapping
        counts_all_rows = mapping.subject and not (self._columns or mapping.visits or mapping.time_unit)
        return self._dates.is_pooled or bool(counts_all_rows)

    @property
    def first_day(self) -> int:
        """The study day on which the typical subject starts."""
        return int(pd.concat(self._first_days).groupby(level=0).min().median()) if self._first_days else 0

    def parse(self, rows: RowBatch) -> tuple[Times, dict[int, str]]:
        """The rows' times, and what is wrong with the rows whose times cannot be read."""
        if not self._columns:
            seconds = (
                np.zeros(len(rows)) if self._mapping.visits else self._row_positions(rows) * step_of(self._mapping)
            )
            return {"time": after(self._origin, seconds), "offset": np.full(len(rows), self._offset)}, {}
        times: Times = {}
        faults: dict[int, str] = {}
        for role, names in reversed(self._columns.items()):
            cells = joined(rows, names)
            if self._is_counted and not self._is_open:
                clock, offset = after(self._origin, self._elapsed(rows, names)), np.full(len(rows), self._offset)
            else:
                clock, offset = self._open_times(rows, names) if self._is_open else self._calendar(rows, cells)
                if not self._is_counted and not self.date_formats.get(role):
                    self.date_formats[role] = infer_format(cells, clock, self._dates.settled_order)
            times |= {role: clock, "offset" if role == "time" else "end_offset": offset}
            unread = np.flatnonzero(np.isnat(clock))
            if role == "end" and self._mapping.time:
                unread = unread[~among(cells.take(unread), (*MISSING, *self._mapping.missing))]
            for row, cell in zip(unread.tolist(), cells.take(unread).to_pylist(), strict=True):
                shown = cell[:_SHOWN_CHARACTERS]
                faults[row] = f"cannot read {shown!r} in {names[0]} as a time" if cell else f"no time in {names[0]}"
                if self._subject and _EITHER_ORDER.match(cell):
                    faults[row] += "; if it is a date, pass --date-order dmy or --date-order mdy"
        self._refuse_other_header(rows, faults)
        self._learn(rows, times)
        return times, faults

    def _calendar(self, rows: RowBatch, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        return self._dates.parse_by_person(cells, rows, self._subject) if self._subject else self._dates.parse(cells)

    def _open_times(self, rows: RowBatch, names: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """A date with its time of day, else either column as a date, and else a count from `ORIGIN`."""
        clock, offset = self._calendar(rows, joined(rows, names))
        for name in reversed(names) if len(names) == 2 and np.isnat(clock).any() else ():
            alone, own_offset = self._calendar(rows, rows.cells(name))
            clock, offset = np.where(np.isnat(clock), alone, clock), np.where(np.isnat(clock), own_offset, offset)
        if not (unit := self._mapping.time_unit):
            return clock, offset
        counts = self._numbers.parse(rows.cells(names[0]), rows.lines, self.number_format)[0]
        # Five digits are a spreadsheet's date, but not in a column of minutes.
        is_date = ~np.isnat(clock) & (np.isnan(counts) | (UNIT_SECONDS[unit] >= DAY_SECONDS))
        seconds = _in_seconds(counts.clip(-1e15, 1e15), unit)
        if (is_text := np.isnan(counts) & ~is_date).any():
            texts = rows.cells(names[0]).filter(is_text)
            labels = texts.dictionary_encode()
            days = np.array([day_of(label) for label in labels.dictionary.to_pylist()], float)
            elapsed = clock_minutes(texts, self.number_format) * 60
            seconds[is_text] = np.where(np.isnan(elapsed), days[np.asarray(labels.indices)] * DAY_SECONDS, elapsed)
        if names[1:]:
            minutes = clock_minutes(rows.cells(names[1]), self.number_format)
            hours = self._numbers.parse(rows.cells(names[1]), rows.lines, NumberFormat())[0]
            seconds += np.nan_to_num(np.where(np.isnan(minutes), hours * 60, minutes)) * 60
        return np.where(is_date, clock, after(ORIGIN, seconds)), np.where(is_date, offset, np.nan)

    def _row_positions(self, rows: RowBatch) -> np.ndarray:
        """Counted through the table or, with a `time_unit`, through each subject's rows."""
        mapping = self._mapping
        if not (mapping.subject and (mapping.time_unit or self._subject)):
            self._rows_read += len(rows)
            return np.arange(self._rows_read - len(rows), self._rows_read, dtype=float)
        subjects = rows[mapping.subject]
        positions = subjects.groupby(subjects).cumcount() + subjects.map(self._rows_of).fillna(0)
        self._rows_of |= (positions.groupby(subjects).max() + 1).to_dict()
        return positions.to_numpy(float)

    def _elapsed(self, rows: RowBatch, names: list[str]) -> np.ndarray:
        """Seconds since the origin. A second column holds the time of day."""
        cells, unit = rows.cells(names[0]), self._mapping.time_unit or "day"
        if self._mapping.time_is_visit:
            days = {label.casefold(): day for label, day in self._mapping.visits.items()}
            encoded = cells.dictionary_encode()
            labels = [label.casefold() for label in encoded.dictionary.to_pylist()]
            found = np.array([days.get(label, days.get(label.removesuffix(".0"))) for label in labels], float)
            seconds = found[np.asarray(encoded.indices)] * DAY_SECONDS
        elif unit == "clock":
            seconds = clock_minutes(cells, self.number_format) * UNIT_SECONDS[unit]
        else:
            seconds = _in_seconds(self._numbers.parse(cells, rows.lines, self.number_format)[0], unit)
        if names[1:]:
            seconds = seconds + clock_minutes(rows.cells(names[1]), self.number_format) * 60
        return seconds

    def _learn(self, rows: RowBatch, times: Times) -> None:
        clock = times.get("time", times.get("end"))
        assert clock is not None
        if self.is_nominal and not np.isnat(clock).all():
            days = pd.Series(np.floor((clock - ORIGIN) / np.timedelta64(1, "D")))
            subjects = rows[self._mapping.subject] if self._mapping.subject else np.zeros(len(rows))
            self._first_days.append(days.groupby(subjects).min().dropna())
        for name, kind in self._mapping.derived.items():
            if kind == "date" and not self.date_formats.get(kind):
                midnights = clock.astype("datetime64[D]").astype(CLOCK)
                self.date_formats[kind] = infer_format(rows.cells(name), midnights, self._dates.settled_order)

    def _refuse_other_header(self, rows: RowBatch, faults: dict[int, str]) -> None:
        """Skipping only that row would read the next table's rows under this one's header."""
        if self._mapping.time_is_visit or self._subject:
            return
        suspects = [row for row, cause in faults.items() if cause.startswith("cannot")]
        cells = zip(*(column.take(pa.array(suspects, pa.int64())).to_pylist() for column in rows.columns), strict=True)
        for row, own in zip(suspects, cells, strict=True):
            is_under_header = not self._rows_read and not row
            if is_header_like([cell for cell in own if cell.lower() not in MISSING]) and not is_under_header:
                raise InputError(
                    f"{self._table.location(rows.lines[row])}: this reads as the header of another table; "
                    "put an empty line above it, or save that table as a file of its own"
                )
        self._rows_read += len(rows)


def complete_periods(times: Times, lengths: np.ndarray) -> Times:
    """With the bound that follows from the other one and the period's length."""
    if "time" not in times:
        is_instant, end, offset = np.isnat(lengths), times["end"], times["end_offset"]
        start = np.where(is_instant, end, end - lengths)
        return {"time": start, "offset": offset, "end": np.where(is_instant, NO_TIME, end), "end_offset": offset}
    if np.isnat(lengths).all():
        return times
    end = times.get("end", np.full(1, NO_TIME))
    return times | {
        "end": np.where(np.isnat(end), times["time"] + lengths, end),
        "end_offset": np.where(np.isnat(end), times["offset"], times.get("end_offset", np.nan)),
    }
