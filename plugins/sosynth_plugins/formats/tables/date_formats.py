"""Infers the format of a column of times, and writes other times in it.

A date format is a format string for the date, one for the clock and, where there is one, the zone as it is written.
The first two are picked from a list, so they hold no data.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import CLOCK, TEXT, format_iso, number_text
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
    for clock in ("{H:02}_", "{H}_", "{I}_ {p}", "{I:02}_ {p}", "{I}_{p}", "{I:02}_{p}")
]
_CLOCKS += [" {H}", " {H:02}", "{H:02}", "{H:02}{M:02}", "{H:02}{M:02}{S:02}"]
_UNIX = {"unix-seconds": 1_000_000, "unix-milliseconds": 1_000}
_MICROSECONDS = {"{f": 1, "{ms": 10**3, "{S": 10**6, "{M": 60 * 10**6, "{H": 3_600 * 10**6, "": 86_400 * 10**6}
_SERIAL = "spreadsheet-days"
_SERIAL_EPOCH = pd.Timestamp("1899-12-30")
_ZONE = re.compile(r" ?(Z|UTC|GMT|[+-]\d\d:?\d\d)")
_SAMPLE = 24


def _fields(moment: datetime) -> dict[str, Any]:
    name = MONTHS[moment.month - 1]
    return {
        "Y": moment.year, "y": moment.year % 100, "m": moment.month, "d": moment.day, "b": name[:3], "B": name,
        "H": moment.hour, "I": moment.hour % 12 or 12, "p": "AM" if moment.hour < 12 else "PM",
        "M": moment.minute, "S": moment.second, "f": moment.microsecond, "ms": moment.microsecond // 1000,
    }  # fmt: skip


def infer_format(cells: Any, clock: np.ndarray, order: str = "") -> list[str] | None:
    """The format that gives back most of these cells from their times. `None` where none was readable."""
    readable = np.flatnonzero(clock >= np.datetime64("0001-01-01"))
    if not len(readable):
        return None
    picked = np.unique(readable[np.linspace(0, len(readable) - 1, _SAMPLE).astype(int)])
    examples = list(zip(cells.take(picked).to_pylist(), map(_fields, clock[picked].tolist()), strict=True))

    def fit(date_format: str) -> int:
        return sum(len(text) for cell, fields in examples if cell.startswith(text := date_format.format_map(fields)))

    # On 1/1/2024 both orders fit, but the table has one.
    other_order = {"dmy": "{m", "mdy": "{d"}.get(order, "-")
    day = max(_DATES, key=lambda each: (fit(each), not each.startswith(other_order)))
    first, fields = examples[0]
    if fit(day):
        time = max(_CLOCKS, key=lambda each: fit(day + each))
        zone = _ZONE.fullmatch(first[len((day + time).format_map(fields)) :].lstrip(".0123456789"))
        return [day, time, zone[0]] if zone else [day, time]
    whole, _, fraction = first.partition(".")
    if not whole.isdigit():
        return [_DATES[0], _CLOCKS[1]]
    if len(whole) <= len("99999"):
        return [_SERIAL, ""]
    return [list(_UNIX)[len(whole) > len("9999999999")], "." + "0" * len(fraction) if fraction else ""]


def resolution(date_format: Sequence[str] | None) -> pd.Timedelta:
    """The shortest time that the format can tell."""
    day, time, *_ = date_format or (_SERIAL, "")
    if day in _UNIX or day == _SERIAL:
        return pd.Timedelta(microseconds=1 if time or day == _SERIAL else _UNIX[day])
    return pd.Timedelta(microseconds=next(size for field, size in _MICROSECONDS.items() if field in time))


def format_times(clock: pd.Series, offset: pd.Series, date_format: Sequence[str] | None) -> tuple[pd.Series, pd.Series]:
    """Dates and clock times as text that joins up. Where the format would lose something, a fuller one is used.

    Where no time has an offset, as in a sample, they are written in the format's own zone.
    """
    day, time, *zone = date_format or (_DATES[0], "T{H:02}:{M:02}:{S:02}")
    days = clock.dt.normalize()
    micro = (clock - days).dropna().astype("int64")
    is_exact = not (micro % (resolution([day, time]) // pd.Timedelta(microseconds=1))).any()
    if day in _UNIX or day == _SERIAL:
        if is_exact and (offset.isna().all() or (day in _UNIX and (offset == 0).all())):
            return _counted(clock, day, time), pd.Series("", index=clock.index, dtype=TEXT)
        day, time, is_exact = _DATES[0], "", False
    if "{y" in day and not days.dropna().dt.year.between(1969, 2068).all():
        day = day.replace("{y:02}", "{Y}")
    if not is_exact or (not time.startswith((" ", "T")) and offset.notna().any()):
        gap = "T" if time.startswith("T") else " "
        time = gap + "{H:02}:{M:02}:{S:02}" + (".{f:06}" if (micro % 10**6).any() else "")
    midnight = pd.Series(pd.Timestamp("2000-01-01"), index=clock.index).where(clock.notna())
    zones = format_iso(midnight, offset).str[len("2000-01-01T00:00:00") :]
    if zone and offset.isna().all():
        zones = zones.mask(clock.notna(), zone[0])
    elif zone and zone[0].endswith(":00"):
        zones = zones.replace("Z", "+00:00")
    return _written(days, day), _written(midnight + (clock - days), time) + zones


def _counted(clock: pd.Series, kind: str, fraction: str) -> pd.Series:
    if kind == _SERIAL:
        return number_text(((clock - _SERIAL_EPOCH) / pd.Timedelta(days=1)).round(10))
    whole, rest = np.divmod(clock.astype(CLOCK).astype("int64"), _UNIX[kind])
    text = whole.astype(TEXT)
    if fraction:
        digits = (rest * 10**6 // _UNIX[kind]).astype(TEXT).str.zfill(6)
        text += "." + digits.str.rstrip("0").str.ljust(len(fraction) - 1, "0")
    return text.where(clock.notna(), "")


def _written(clock: pd.Series, date_format: str) -> pd.Series:
    codes, distinct = pd.factorize(clock)
    texts = [date_format.format_map(_fields(each)) for each in distinct.to_pydatetime()]
    return pd.Series(pd.array([*texts, ""], TEXT).take(codes), index=clock.index)
