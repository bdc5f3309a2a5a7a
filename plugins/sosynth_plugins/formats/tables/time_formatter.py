"""Writes times as a table has them: as dates, study days or visits."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import DAY, TEXT
from sosynth_plugins.formats.tables.date_formats import format_times, resolution
from sosynth_plugins.formats.tables.dates import YEAR_MONTH_DAY
from sosynth_plugins.formats.tables.derived import nearest_visits, visit_labels
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.numbers import NumberFormat
from sosynth_plugins.formats.tables.timing import ORIGIN, UNIT_SECONDS


class TimeFormatter:
    """The reverse of `TimeParser`. A sample's times are cut to the table's precision, and real ones never are."""

    def __init__(
        self, mapping: TableMapping, layout: Mapping[str, Any], numbers: NumberFormat, is_sample: bool
    ) -> None:
        self._mapping, self._layout, self._numbers, self._is_sample = mapping, layout, numbers, is_sample
        self.overflow = pd.Index([], int)
        """The rows of a sample that come after their subject's last visit."""

    def on_table_axis(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Where the table counts days or visits: the observations that it can time, counted from `ORIGIN`.

        A sample has a calendar of its own, so each of its subjects starts when the table's typical one does.
        """
        mapping = self._mapping
        if mapping.start or not ((mapping.time_unit and mapping.time) or mapping.time_is_visit):
            return rows
        midnights = rows["time"].dt.normalize()
        days = (midnights - ORIGIN) // DAY
        first = min(mapping.visits.values()) if mapping.time_is_visit else self._layout["first_day"]
        target = days - days.groupby(rows["subject"]).transform("min") + first if self._is_sample else days
        if mapping.time_is_visit:
            schedule = np.sort(list(mapping.visits.values()))
            if self._is_sample:
                position = nearest_visits(rows["subject"], target, mapping.visits)
                target = pd.Series(schedule[position], index=rows.index).where(position >= 0)
            target = target.where(target.isin(schedule))
        self.overflow = rows.index[target.isna() & self._is_sample]
        shift = pd.to_timedelta(target - days, "D").astype("timedelta64[us]")
        return rows.assign(time=rows["time"] + shift, end=rows["end"] + shift)[target.notna()]

    def columns(self, rows: pd.DataFrame) -> dict[str, pd.Series]:
        """The text of the table's columns of times."""
        mapping = self._mapping
        columns: dict[str, pd.Series] = {}
        for role, offset in (("time", "offset"), ("end", "end_offset")):
            if names := getattr(mapping, role):
                clock = rows[role] if mapping.time else rows["end"].fillna(rows["time"])
                if mapping.time_unit or mapping.time_is_visit:
                    texts = self._counted(rows, clock, has_clock=len(names) > 1)
                elif len(names) == YEAR_MONTH_DAY:
                    day = self.calendar(clock, rows[offset], role)[0]
                    texts = [day.str.split("-").str[part] for part in range(YEAR_MONTH_DAY)]
                else:
                    day, time = self.calendar(clock, rows[offset], role)
                    texts = [day, time.str[1:]] if names[1:] else [day + time]
                columns |= dict(zip(names, texts, strict=True))
        return columns

    def calendar(self, clock: pd.Series, offset: pd.Series, role: str) -> tuple[pd.Series, pd.Series]:
        """Dates, and the clock times with the space or `T` before them."""
        date_format = self._layout["spellings"].get(role)
        return format_times(clock.dt.floor(resolution(date_format)) if self._is_sample else clock, offset, date_format)

    def dates(self, rows: pd.DataFrame) -> pd.Series:
        day, time = self.calendar(rows["time"].dt.normalize(), rows["offset"] * np.nan, "date")
        return day + time

    def _counted(self, rows: pd.DataFrame, clock: pd.Series, has_clock: bool) -> list[pd.Series]:
        mapping = self._mapping
        origin = rows.groupby("subject")["time"].transform("min").dt.floor("s") if mapping.start else ORIGIN
        counted = clock.dt.normalize() if has_clock or mapping.time_is_visit else clock
        seconds = (counted - origin).dt.total_seconds()
        if mapping.time_is_visit:
            labels = {mapping.visits[label]: label for label in reversed(visit_labels(mapping.visits))}
            first = (seconds // DAY.total_seconds()).map(labels).astype(TEXT)
        elif mapping.time_unit == "clock":
            first = self._numbers.clock_text(seconds / 60)
        else:
            numbers = self._numbers.rounded(seconds / UNIT_SECONDS[mapping.time_unit or "day"])
            first = self._numbers.text(numbers, self._layout["decimal"])
        return [first, self._numbers.clock_text((clock - counted).dt.total_seconds() / 60)] if has_clock else [first]
