"""Infers the format of a column of times, and writes other times in it.

A date format is a pair of format strings, for the date and the clock. It is picked from a list, so it holds no data.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, format_iso
from sosynth_plugins.formats.tables.dates import MONTHS

_ORDERS = ("{Y:04} {m:02} {d:02}", "{Y:04} {m} {d}") + tuple(  # noqa: RUF005
    f"{pair} {year}" for year in ("{Y}", "{y:02}") for pair in ("{d:02} {m:02}", "{m:02} {d:02}", "{d} {m}", "{m} {d}")
)
_DATES = [order.replace(" ", mark) for order in _ORDERS for mark in "-/."] + [
    order.replace("D", day).replace("N", name)
    for order in ("D N {Y}", "D-N-{Y}", "D-N-{y:02}", "N D, {Y}", "N D {Y}")
    for day in ("{d:02}", "{d}")
    for name in ("{b}", "{B}")
] + ["{Y:04}{m:02}{d:02}"]  # fmt: skip
_CLOCKS = [""] + [
    gap + clock.replace("_", ":{M:02}" + seconds)
    for gap in " T"
    for seconds in (":{S:02}", "", ":{S:02}.{f:06}", ":{S:02}.{ms:03}")
    for clock in ("{H:02}_", "{H}_", "{I}_ {p}", "{I:02}_ {p}")
]
_CLOCKS += ["{H:02}", "{H:02}{M:02}", "{H:02}{M:02}{S:02}"]
_UNIX = {"unix-seconds": 1_000_000, "unix-milliseconds": 1_000}
_MICROSECONDS = {"{f": 1, "{ms": 10**3, "{S": 10**6, "{M": 60 * 10**6, "{H": 3_600 * 10**6, "": 86_400 * 10**6}
_SAMPLE = 24


def _fields(moment: datetime) -> dict[str, Any]:
    name = MONTHS[moment.month - 1]
    return {
        "Y": moment.year, "y": moment.year % 100, "m": moment.month, "d": moment.day, "b": name[:3], "B": name,
        "H": moment.hour, "I": moment.hour % 12 or 12, "p": "AM" if moment.hour < 12 else "PM",
        "M": moment.minute, "S": moment.second, "f": moment.microsecond, "ms": moment.microsecond // 1000,
    }  # fmt: skip


def infer_format(cells: Any, clock: np.ndarray) -> list[str] | None:
    """The format that gives back most of these cells from their times. `None` where none was readable."""
    readable = np.flatnonzero(clock >= np.datetime64("0001-01-01"))
    if not len(readable):
        return None
    picked = readable[np.linspace(0, len(readable) - 1, _SAMPLE).astype(int)]
    examples = list(zip(cells.take(picked).to_pylist(), map(_fields, clock[picked].tolist()), strict=True))

    def fit(date_format: str) -> int:
        return sum(len(text) for cell, fields in examples if cell.startswith(text := date_format.format_map(fields)))

    day = max(_DATES, key=fit)
    if fit(day):
        return [day, max(_CLOCKS, key=lambda each: fit(day + each))]
    if examples[0][0].isdigit() and len(examples[0][0]) > 8:
        return [list(_UNIX)[len(examples[0][0]) > 10], ""]
    return [_DATES[0], _CLOCKS[1]]


def format_times(clock: pd.Series, offset: pd.Series, date_format: Sequence[str] | None) -> tuple[pd.Series, pd.Series]:
    """Dates and clock times as text that joins up. Where the format would lose something, a fuller one is used."""
    day, time = date_format or (_DATES[0], "T{H:02}:{M:02}:{S:02}")
    days = clock.dt.normalize()
    micro = (clock - days).dropna().astype("int64")
    if day in _UNIX:
        count = clock.astype("int64") // _UNIX[day]
        if (offset == 0).all() and not (micro % _UNIX[day]).any():
            return count.astype(TEXT), pd.Series("", index=clock.index, dtype=TEXT)
        day = _DATES[0]
    if "{y" in day and not days.dropna().dt.year.between(1969, 2068).all():
        day = day.replace("{y:02}", "{Y}")
    finest = next(size for field, size in _MICROSECONDS.items() if field in time)
    if (micro % finest).any() or (not time.startswith((" ", "T")) and offset.notna().any()):
        gap = "T" if time.startswith("T") else " "
        time = gap + "{H:02}:{M:02}:{S:02}" + (".{f:06}" if (micro % 10**6).any() else "")
    midnight = pd.Series(pd.Timestamp("2000-01-01"), index=clock.index).where(clock.notna())
    return _written(days, day), _written(midnight + (clock - days), time) + format_iso(midnight, offset).str[19:]


def _written(clock: pd.Series, date_format: str) -> pd.Series:
    codes, distinct = pd.factorize(clock)
    texts = [date_format.format_map(_fields(each)) for each in distinct.to_pydatetime()]
    return pd.Series(pd.array([*texts, ""], TEXT).take(codes), index=clock.index)
