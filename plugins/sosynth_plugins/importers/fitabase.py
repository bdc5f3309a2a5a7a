"""Fitbit data as Fitabase exports it. Column names follow Fitabase's data dictionary."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sosynth.plugin import Batch, ImportSettings, Property, Source
from sosynth_plugins.formats.tables.importer import HeaderImporter, MappedTable, is_whole_header
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.table import InputTable

_MINUTES = {
    "VeryActiveMinutes": "vigorous-activity",
    "FairlyActiveMinutes": "moderate-activity",
    "LightlyActiveMinutes": "light-activity",
    "SedentaryMinutes": "sedentary-time",
}
_DISTANCES = [f"{level}ActiveDistance" for level in ("Very", "Moderately", "Light", "Sedentary")]
_BY_MINUTE = {
    "Steps": ("Steps", "steps"),
    "Calories": ("Calories", "calories"),
    "Intensities": ("Intensity", "movement-intensity"),
}


def _table(name: str, time: str, period: str | None, values: dict[str, Any], **rest: Any) -> TableMapping:
    """The export of a single participant has no Id."""
    given = {"name": name, "subject": "Id", "time": time, "period": period, "values": values}
    return TableMapping.model_validate(given | {"optional": ["Id", *values]} | rest)


_HEART_RATE = _table("heartrate_seconds", "Time", None, {"Value": "heart-rate"}, optional=[])
_SLEEP = {"TotalMinutesAsleep": "sleep-duration", "TotalTimeInBed": "time-in-bed"}
_NO_NIGHT = {"TotalSleepRecords": "0"}
_STAGES = _table(
    "sleepStagesDay",
    "SleepDay",
    "day",
    _SLEEP
    | {"TotalTimeAwake": "time-awake"}
    # A night that was too short for staging has zeros, and every staged night has light sleep.
    | {
        f"TotalMinutes{stage}": {"property": f"{stage.lower()}-sleep", "unless": {"TotalMinutesLight": "0"}}
        for stage in ("Light", "Deep", "REM")
    },
    unless=_NO_NIGHT,
    optional=["Id"],
)
_TABLES = [
    _table(
        "dailyActivity",
        "ActivityDate",
        "day",
        {"TotalSteps": "steps", "TotalDistance": {"property": "distance", "unit": "km"}, **_MINUTES}
        | {"Calories": "calories", "Floors": "flights-climbed", "RestingHeartRate": "resting-heart-rate"},
        ignore=["TrackerDistance", "LoggedActivitiesDistance", *_DISTANCES, "CaloriesBMR", "MarginalCalories"],
    ),
    _table("dailySteps", "ActivityDay", "day", {"StepTotal": "steps"}, repeats=True),
    _table("dailyCalories", "ActivityDay", "day", {"Calories": "calories"}, repeats=True),
    _table("dailyIntensities", "ActivityDay", "day", _MINUTES, ignore=_DISTANCES, repeats=True),
    _table("hourlySteps", "ActivityHour", "hour", {"StepTotal": "steps"}),
    _table("hourlyCalories", "ActivityHour", "hour", {"Calories": "calories"}),
    _table(
        "hourlyIntensities",
        "ActivityHour",
        "hour",
        {"TotalIntensity": "movement-intensity"},
        ignore=["AverageIntensity"],
    ),
    *(
        _table(f"minute{file}Narrow", "ActivityMinute", "minute", {column: name})
        for file, (column, name) in _BY_MINUTE.items()
    ),
    *(
        _table(
            f"minute{file}Wide",
            "ActivityHour",
            "minute",
            {f"{column}{minute:02}": {"property": name, "minute": minute} for minute in range(60)},
            repeats=True,
        )
        for file, (column, name) in _BY_MINUTE.items()
    ),
    _table("sleepDay", "SleepDay", "day", _SLEEP, unless=_NO_NIGHT, optional=["Id", *_SLEEP, *_NO_NIGHT]),
    _STAGES,
    _table(
        "weightLogInfo",
        "Date",
        None,
        {"WeightKg": "body-weight", "Fat": "body-fat", "BMI": "body-mass-index"},
        ignore=["WeightPounds", "IsManualReport", "LogId"],
        optional=["Id", "Fat", "BMI"],
    ),
    # A minute in bed is 1 for asleep, 2 for restless or 3 for awake.
    _table(
        "minuteSleep",
        "date",
        "minute",
        {"value": {"property": "sleep-duration", "recode": {"1": "1", "2": "0", "3": "0"}}},
        ignore=["logId"],
    ),
    _HEART_RATE,
]
_MARKS = {"minuteSleep": "logId", "weightLogInfo": "WeightPounds"}
"""Columns that tell these files from other people's tables with such plain column names."""


class Fitabase(HeaderImporter):
    """Fitabase's daily, hourly, minute, heart-rate, sleep and weight files."""

    usual_order = "mdy"
    expected = "the columns of a Fitabase export"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        return [each for each in _TABLES if each.name not in _MARKS or _MARKS[each.name] in table]

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return any(
            is_whole_header(mapping, table) and (mapping is not _HEART_RATE or _is_heart_rate(table))
            for table, mapping in self.tables(source, settings)
        )

    def read_tables(
        self, tables: list[MappedTable], settings: ImportSettings, declared: Sequence[Property] = ()
    ) -> Iterator[Batch]:
        """Fitabase scores a night twice, with stages and without. The one with stages counts."""
        has_stages = any(mapping is _STAGES for _, mapping in tables)
        return (replace(batch, supersedes=has_stages) for batch in super().read_tables(tables, settings, declared))


def _is_heart_rate(table: InputTable) -> bool:
    """Anything can be stored as id, time and value, so it also takes Fitabase's own spelling of header or times."""
    below = " ".join(cell for row in table.reader.top[table.header_row :] for cell in row)
    spelt = table.header[:3] == _HEART_RATE.columns or re.search(r"\d/\d{4} \d\d?:\d\d:\d\d [AP]M", below)
    return bool(spelt)
