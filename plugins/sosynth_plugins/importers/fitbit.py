"""The two exports of a Fitbit account: a CSV file in sections, and an archive of JSON files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sosynth.plugin import Batch, ImportSettings, Property, Source
from sosynth_plugins.formats.devices.json_records import JsonRecordReader
from sosynth_plugins.formats.tables.importer import HeaderImporter, MappedTable, is_whole_header
from sosynth_plugins.formats.tables.inference.profile import ColumnProfile
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.table import InputTable

_UNLOGGED = ["0", "0.0", "0.00"]
_WEIGHT_OVER_BMI = {"kg": (1.7, 4.5), "[lb_av]": (4.5, 10.0), "[stone_av]": (0.25, 0.72)}
"""The square of a height from 1.3 to 2.1 m, as it comes out for a weight in each unit."""
_DISTANCE_A_STEP = {"km": (0.00058, 0.0012), "[mi_i]": (0.0003, 0.00058)}
"""A step is from about 0.5 to 0.9 m long."""


def _daily(title: str, values: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    return title, {"time": "Date", "period": "day", "values": values}


_SECTIONS = dict(
    [
        _daily(
            "Body",
            {
                "Weight": {"property": "body-weight", "missing": _UNLOGGED},
                "BMI": {"property": "body-mass-index", "missing": _UNLOGGED},
                "Fat": {"property": "body-fat", "missing": _UNLOGGED},
            },
        ),
        _daily("Foods", {"Calories In": {"property": "energy-intake", "missing": _UNLOGGED}}),
        _daily(
            "Activities",
            {
                "Calories Burned": {"property": "calories"},
                "Steps": {"property": "steps"},
                "Distance": {"property": "distance"},
                "Floors": {"property": "flights-climbed"},
                "Minutes Sedentary": {"property": "sedentary-time"},
                "Minutes Lightly Active": {"property": "light-activity"},
                "Minutes Fairly Active": {"property": "moderate-activity"},
                "Minutes Very Active": {"property": "vigorous-activity"},
                "Activity Calories": {"property": "active-calories"},
            },
        ),
    ]
) | {
    "Sleep": {
        "time": "Start Time",
        "end": "End Time",
        "values": {
            "Minutes Asleep": "sleep-duration",
            "Minutes Awake": "time-awake",
            "Number of Awakenings": "awakenings",
            "Time in Bed": "time-in-bed",
            "Minutes REM Sleep": "rem-sleep",
            "Minutes Light Sleep": "light-sleep",
            "Minutes Deep Sleep": "deep-sleep",
        },
        "optional": ["Minutes REM Sleep", "Minutes Light Sleep", "Minutes Deep Sleep"],
    }
}
_SECTION_MAPPINGS = {
    title: TableMapping.model_validate(keys | {"name": "fitbit_export"}) for title, keys in _SECTIONS.items()
}
_UNIT_CLUES = {
    "Weight": ("BMI", _WEIGHT_OVER_BMI),
    "weight": ("bmi", _WEIGHT_OVER_BMI),
    "Distance": ("Steps", _DISTANCE_A_STEP),
}
"""The account's units are not in the file. A column's ratio to this other one tells them."""


def _archived(observed: str, period: str | None, field: str = "value", **more: Any) -> dict[str, Any]:
    return {"time": "dateTime", "period": period, "values": {field: {"property": observed} | more}}


_STAGES = {f"levels.summary.{stage}.minutes": f"{stage}-sleep" for stage in ("light", "deep", "rem")}
_ARCHIVE_FILES: dict[str, dict[str, Any]] = {
    "steps": _archived("steps", "minute"),
    "distance": _archived("distance", "minute", unit="cm"),
    "calories": _archived("calories", "minute"),
    "heart_rate": _archived("heart-rate", None, "value.bpm"),
    "resting_heart_rate": _archived("resting-heart-rate", "day", "value.value", missing=_UNLOGGED),
    "sedentary_minutes": _archived("sedentary-time", "day"),
    "lightly_active_minutes": _archived("light-activity", "day"),
    "moderately_active_minutes": _archived("moderate-activity", "day"),
    "very_active_minutes": _archived("vigorous-activity", "day"),
    "sleep": {
        "time": "startTime",
        "end": "endTime",
        "values": {"minutesAsleep": "sleep-duration", "minutesAwake": "time-awake", "timeInBed": "time-in-bed"}
        | _STAGES,
    },
    "weight": {
        "time": ["date", "time"],
        "values": {"weight": "body-weight", "bmi": "body-mass-index", "fat": "body-fat"},
    },
}
_IN_UTC = ("steps", "distance", "heart_rate")
_ARCHIVE_NAME = re.compile(r"([a-z_]+)(-\d{4}-\d\d-\d\d)?\.json(\.gz)?")
_ARCHIVE_START = re.compile(rb'\s*\[\s*(\]|\{\s*"(dateTime|logId|startTime|date)")')
_ARCHIVE_FOLDERS = {
    "takeout", "fitbit", "google health", "global export data", "myfitbitdata", "user-site-export",
    "physical activity", "sleep", "personal & account",
}  # fmt: skip


class Fitbit(HeaderImporter):
    """A Fitbit account's CSV export, or the JSON files of its archive."""

    expected = "the columns of a section of Fitbit's export"
    declared = (Property("awakenings", "1", "awakenings in a night", minimum=0, whole=True),)

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        """The short headers of `Body` and `Foods` might be anybody's, so they need their titles."""
        titles = {row[0].strip() for row in table.title if row}
        return [
            mapping
            for title, mapping in _SECTION_MAPPINGS.items()
            if (title in titles or title in ("Activities", "Sleep")) and is_whole_header(mapping, table)
        ]

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        named = _ARCHIVE_NAME.fullmatch(source.path.name)
        if not named or named[1] not in _ARCHIVE_FILES or not _ARCHIVE_START.match(source.head):
            return super().tables(source, settings)
        keys = _ARCHIVE_FILES[named[1]] | {"name": named[1], "date_order": "mdy", "decimal": "."}
        mapping = TableMapping.model_validate(keys)
        reader = JsonRecordReader(source, mapping.columns, "dateTime" if named[1] in _IN_UTC else None)
        return [(InputTable(reader, 0), mapping)]

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        if isinstance(table.reader, JsonRecordReader):
            return {
                "container": "json",
                "folder": True,
                "numbers": [name for name in mapping.values if name != "value"],
            }
        position, title = next(each for each in enumerate(_SECTIONS) if _SECTION_MAPPINGS[each[1]].fits(table))
        return {"preamble": [[title]], "section": position}

    def read_tables(
        self, tables: list[MappedTable], settings: ImportSettings, declared: Sequence[Property] = ()
    ) -> Iterator[Batch]:
        notes: list[str] = []
        reader = tables[0][0].reader
        tables = [(table, _with_units(table, mapping, notes)) for table, mapping in tables]
        if isinstance(reader, JsonRecordReader) and reader.utc_field:
            notes.append("Fitbit's archive has steps, distance and heart rate in UTC; --timezone gives local days")
        folder = _account_folder(reader.source.path) if isinstance(reader, JsonRecordReader) else None
        yield from (replace(batch, folder=folder) for batch in super().read_tables(tables, settings, declared))
        yield Batch(reader.source, notes=notes)


def _with_units(table: InputTable, mapping: TableMapping, notes: list[str]) -> TableMapping:
    """A column whose unit nothing tells is not read."""
    values = dict(mapping.values)
    for name in values.keys() & _UNIT_CLUES.keys():
        other, ranges = _UNIT_CLUES[name]
        rows = next(table.batches(), None)
        if rows is None or not len(rows):
            continue
        mark = "," if rows[name].str.contains(r",\d\d?$").any() else "."
        own, base = (ColumnProfile(each, rows[each], mark).numbers for each in (name, other))
        ratio = pd.Series(own / base)[(own > 0) & (base > 0)].median()
        unit = next((unit for unit, (low, high) in ranges.items() if low <= ratio < high), None)
        if unit:
            values[name] = [values[name][0].model_copy(update={"unit": unit})]
            notes.append(f"{name} is read in {unit}, as its ratio to {other} shows")
        elif (own > 0).any():
            del values[name]
            notes.append(f"nothing shows the unit of {name}; to read it, give its unit in a file for --mapping")
    return mapping.model_copy(update={"values": values})


def _account_folder(path: Path) -> Path:
    """The nearest folder that the archive did not name itself."""
    return next((folder for folder in path.parents if folder.name.lower() not in _ARCHIVE_FOLDERS), path.parent)
