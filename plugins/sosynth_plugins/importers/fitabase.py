"""Fitbit data as Fitabase exports it. Column names follow Fitabase's data dictionary."""

import re
from collections.abc import Sequence
from typing import Any

from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats.tables.importer import TableImporter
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
_TABLES = [
    _table(
        "dailyActivity",
        "ActivityDate",
        "day",
        {"TotalSteps": "steps", "TotalDistance": {"property": "distance", "unit": "km"}, **_MINUTES}
        | {"Calories": "calories", "Floors": "flights-climbed", "RestingHeartRate": "resting-heart-rate"},
        ignore=["TrackerDistance", "LoggedActivitiesDistance", *_DISTANCES, "CaloriesBMR", "MarginalCalories"],
    ),
    _table("dailySteps", "ActivityDay", "day", {"StepTotal": "steps"}),
    _table("dailyCalories", "ActivityDay", "day", {"Calories": "calories"}),
    _table("dailyIntensities", "ActivityDay", "day", _MINUTES, ignore=_DISTANCES),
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
        )
        for file, (column, name) in _BY_MINUTE.items()
    ),
    _table(
        "sleepDay",
        "SleepDay",
        "day",
        {"TotalMinutesAsleep": "sleep-duration", "TotalTimeInBed": "time-in-bed"},
        ignore=["TotalSleepRecords"],
    ),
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


class Fitabase(TableImporter):
    """Fitabase's daily, hourly, minute, heart-rate, sleep and weight files."""

    usual_order = "mdy"
    expected = "the columns of a Fitabase export"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        return [each for each in _TABLES if each.name not in _MARKS or _MARKS[each.name] in table]

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return any(
            mapping is not _HEART_RATE or _is_heart_rate(table) for table, mapping in self.tables(source, settings)
        )


def _is_heart_rate(table: InputTable) -> bool:
    """Anything can be stored as id, time and value, so it also takes Fitabase's own spelling of header or times."""
    below = " ".join(cell for row in table.reader.top[table.header_row :] for cell in row)
    spelt = table.header[:3] == _HEART_RATE.columns or re.search(r"\d/\d{4} \d\d?:\d\d:\d\d [AP]M", below)
    return bool(spelt) and not _HEART_RATE.unknown(table)
