"""What the readers of record-by-record health files, FHIR and Apple Health, share."""

import re
from collections.abc import Sequence
from datetime import date, datetime, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa

from sosynth.plugin import TEXT

BATCH_ROWS = 20_000
NOT_MODELLED = "not modelled"
ABSENT = "marked absent"
BOUND = "only a bound, such as <5"
NOT_A_QUANTITY = "not a quantity"
NO_UNIT = "no unit"

_DATE = r"\d{4}-\d\d-\d\d"
_LEAP_SECOND = re.compile(r"(\d\d:\d\d):60(\.\d+)?")


def as_rows(records: Sequence[tuple[Any, ...]], names: Sequence[str]) -> pd.DataFrame:
    """Tuples as the rows of a batch. Numbers become text, exactly, where some values are text."""
    columns = dict(zip(names, zip(*records, strict=True), strict=False))
    if len(set(map(type, columns.get("value", ())))) > 1:
        columns["value"] = tuple(map(str, columns["value"]))
    return pa.table({name: pa.array(each) for name, each in columns.items()}).to_pandas(
        types_mapper={pa.string(): TEXT}.get
    )


def parse_time(text: str) -> datetime:
    """An ISO 8601 time, with or without a space before its offset, and perhaps in a leap second."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return datetime.fromisoformat(_LEAP_SECOND.sub(r"\1:59.999999", re.sub(r" (?=[+-])", "", text.strip())))


def minutes_between(start: str, end: str) -> float:
    return (parse_time(end) - parse_time(start)) / timedelta(minutes=1)


def next_day(text: str) -> str:
    """The same clock time and offset, if any, a day later."""
    return (date.fromisoformat(text[:10]) + timedelta(days=1)).isoformat() + text[10:]


def dates_of(times: pd.Series) -> pd.Series:
    """The date that each ISO 8601 text starts with, where it has one."""
    days = times.str.slice(0, 10)
    return days[days.str.fullmatch(_DATE)]


def age_band(years: float) -> str:
    """The decade. Ages from 90 are rare enough to point to a person, so they share one band."""
    decade = int(years // 10 * 10)
    return "90+" if decade >= 90 else f"{decade}-{decade + 9}"


def age_band_on(day: str, born: str) -> str:
    """The band on a date, for a birth date that may lack its day or month. Empty where either is unknown."""
    if not (day and re.match(r"\d{4}(-\d\d){0,2}(T|$)", born)) or day < born[:10]:
        return ""
    return age_band(int(day[:4]) - int(born[:4]) - (day[4:] < born[4:10]))
