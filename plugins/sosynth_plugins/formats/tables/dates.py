"""Dates and times in their usual spellings.

A cell is cut at its first colon. Both halves then repeat often, so only the distinct ones are parsed.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import date
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import CLOCK, TEXT, InputError
from sosynth_plugins.formats.tables.table import InputTable, RowBatch

MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_MONTH = {name.lower()[:size]: number for number, name in enumerate(MONTHS, 1) for size in (3, 4, 9)}
_NUMERIC = r"(?P<a>\d\d?)(?P<mark>[/.-]) ?(?P<b>\d\d?)[/.-] ?(?P<y>\d{4}|\d\d)"
_DATES = [
    re.compile(r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[., ]+)?" + pattern, re.ASCII)
    for pattern in (
        r"(?P<y>\d{4})[/.-](?P<m>\d\d?|[a-z]+)[/.-](?P<d>\d\d?)",
        _NUMERIC,
        r"(?P<y>\d{4})(?P<m>\d\d)(?P<d>\d\d)",
        r"(?P<d>\d\d?)(?:st|nd|rd|th)?[ ./-]*(?P<m>[a-z]+)[ .,/-]*(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]+)[ ./-]+(?P<d>\d\d?)(?:st|nd|rd|th)?[ ,/-]+(?P<y>\d{4}|\d\d)",
    )
]
_HOUR = re.compile(r"(.{6,40}?)(?:t|,? (?:at )?)(\d\d?):", re.ASCII)
_TAIL = (
    r"(?i)^(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d)(?:[.,](?P<fraction>\d{1,6})\d*)?)?"
    r"\pZ*(?:(?P<half>[ap])\.?m\.?)?\pZ*(?P<zulu>z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>0\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?)?$"
)
_NUMBER = r"^(\d{5}|\d{9,10}|\d{12,13})(\.\d+)?$"
_DIGITS_ONLY = r"^(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])([01]\d|2[0-3])([0-5]\d){0,2}$"
YEAR_MONTH_DAY = 3
"""A time in this many columns has the year, the month and the day."""
_EPOCH_DAY = date(1970, 1, 1).toordinal()
_EPOCH_SERIAL = 25_569
_FIRST_TIME = np.datetime64("0001-01-01")


@lru_cache(maxsize=2**14)
def _day(text: str, order: str) -> float:
    """Days since 1970, or NaN."""
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)
    if not found:
        return np.nan
    parts = found.groupdict()
    if "a" in parts:
        parts[order[0]], parts[order[1]] = parts["a"], parts["b"]
    year = int(parts["y"])
    if len(parts["y"]) == 2:
        year += 2000 if year < 69 else 1900
    try:
        return date(year, int(_MONTH.get(parts["m"], parts["m"])), int(parts["d"])).toordinal() - _EPOCH_DAY
    except ValueError:
        return np.nan


def _halves(cells: pa.Array) -> tuple[pa.Array, pa.Array]:
    """Dictionary-encoded text before and after the first colon. A cell with no colon has no text after it."""
    halves = pc.split_pattern(pc.binary_join_element_wise(cells, "", ":"), ":", max_splits=1)
    return pc.list_element(halves, 0).dictionary_encode(), pc.list_element(halves, 1).dictionary_encode()


def _date_and_hour(head: str) -> tuple[str, float]:
    head = " ".join(head.lower().split())
    found = _HOUR.fullmatch(head + ":")
    return (found[1], int(found[2])) if found else (head, np.nan)


def _tails(tails: pa.Array) -> pd.DataFrame:
    """Microseconds past the hour, `am` or `pm`, and the offset. Microseconds are NaN where the text is unreadable."""
    found = pc.extract_regex(pc.utf8_slice_codeunits(tails, 0, -1), _TAIL)
    parts = dict(zip(found.type.names, found.flatten(), strict=True))
    parts["fraction"] = pc.utf8_rpad(parts["fraction"], 6, "0")

    def number(name: str) -> np.ndarray:
        return np.asarray(pc.utf8_lpad(parts[name], 1, "0").cast(pa.float64()))

    def says(name: str, *words: str) -> np.ndarray:
        return np.asarray(pc.is_in(parts[name], pa.array(words)))

    offset = (number("hours") * 60 + number("minutes")) * np.where(says("sign", "-"), -1, 1)
    return pd.DataFrame(
        {
            "micro": (number("minute") * 60 + number("second")) * 1e6 + number("fraction"),
            "am": says("half", "a", "A"),
            "pm": says("half", "p", "P"),
            "offset": np.where(says("sign", "") & says("zulu", ""), np.nan, offset),
            "absent": np.asarray(pc.equal(tails, "")),
        }
    )


def _counted(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """A spreadsheet's day numbers, which are clock times, and Unix seconds or milliseconds, which are UTC."""
    number = np.asarray(cells.cast(pa.float64()))
    serial = number < 1e5
    micro = np.select(
        [serial, number < 1e11], [np.round((number - _EPOCH_SERIAL) * 86_400e3) * 1e3, number * 1e6], number * 1e3
    )
    return np.round(micro).astype("int64").view(CLOCK), np.where(serial, np.nan, 0)


def parse_times(
    cells: pa.Array, order: str | Callable[[], str], may_compare: Callable[[], bool] = lambda: True
) -> tuple[np.ndarray, np.ndarray]:
    """Clock times, NaT where unreadable, and offsets in minutes.

    `order` is called only if a date needs it, and `may_compare` only before one cell is read by what others are.
    """
    with suppress(pa.ArrowInvalid):
        empty = pc.equal(cells, "")
        plain = np.array((pc.if_else(empty, None, cells) if empty.true_count else cells).cast(pa.timestamp("us")))
        return np.where(plain >= _FIRST_TIME, plain, np.datetime64("NaT")), np.full(len(cells), np.nan)
    heads, tails = _halves(cells)
    split = [_date_and_hour(head) for head in heads.dictionary.to_pylist()]
    if not isinstance(order, str):
        order = order() if any(_DATES[1].fullmatch(text) for text, _ in split) else ""
    day, hour = np.array([(_day(text, order), hour) for text, hour in split])[np.asarray(heads.indices)].T
    tail = _tails(tails.dictionary).take(np.asarray(tails.indices))
    twelve = tail["am"] | tail["pm"]
    day = np.where(hour > 24, np.nan, day)
    hour = np.where(hour > np.where(twelve, 12, 24), np.nan, np.where(twelve, hour % 12 + 12 * tail["pm"], hour))
    micro = np.where(tail["absent"], np.nan_to_num(hour) * 3_600e6, hour * 3_600e6 + tail["micro"])
    readable = ~np.isnan(day) & (micro <= 86_400e6)
    clock = np.full(len(cells), "NaT", CLOCK)
    clock[readable] = day[readable].astype("int64") * 86_400_000_000 + micro[readable].astype("int64")
    offset = np.where(readable, tail["offset"], np.nan)
    if not readable.all():
        counted = np.asarray(pc.match_substring_regex(cells, _NUMBER))
        digits = np.asarray(pc.match_substring_regex(cells, _DIGITS_ONLY))
        # 202401311200 could be a Unix time, but a column of those does not look like dates throughout.
        others = counted & ~digits
        if digits.any() and others.any() and may_compare():
            none = np.zeros(len(cells), bool)
            digits, others = (digits, none) if digits.sum() > others.sum() else (none, counted)
        padded = pc.utf8_rpad(cells.filter(digits), 14, "0").to_pandas()
        clock[digits] = pd.to_datetime(padded, format="%Y%m%d%H%M%S", errors="coerce")
        clock[others], offset[others] = _counted(cells.filter(others))
    return clock, offset


def _next_days(evenings: set[str], mornings: set[str], order: str) -> bool:
    return bool({_day(text, order) + 1 for text in evenings} & {_day(text, order) for text in mornings})


class DateParser:
    """Reads the times of one table. Day-first or month-first is settled once, from all its rows."""

    def __init__(
        self, table: InputTable, columns: Sequence[Sequence[str]], given: str | None, usual: str | None, start: str = ""
    ) -> None:
        """`given` is the user's word, and `usual` the format's, which holds unless the dates speak against it.

        `start` is a time that stands above the table.
        """
        self._start = start
        self._orders: dict[str, str] | None = None
        self.settled_order = ""
        """The order that was needed to read a date, once one was."""
        self.is_pooled = False
        """Whether some cells were read by what others are."""
        self._table, self._columns, self._given, self._usual = table, columns, given, usual

    def parse(self, cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        return parse_times(cells, self._settled, self._compares)

    def parse_by_person(self, cells: pa.Array, rows: RowBatch, subject: str) -> tuple[np.ndarray, np.ndarray]:
        """Each in the order that its subject's own dates prove. Where they prove none, a date in doubt is NaT."""
        needs_order = []

        def day_first() -> str:
            needs_order.append(True)
            return "dmy"

        clock, offset = parse_times(cells, self._given or day_first, lambda: False)
        if not needs_order:
            return clock, offset
        other, other_offset = parse_times(cells, "mdy", lambda: False)
        orders = rows[subject].map(self._own_orders(subject)).astype(TEXT).to_numpy(object, na_value=self._usual or "")
        self.settled_order = self.settled_order or max(orders)
        clock = np.where((orders == "dmy") | (clock == other), clock, np.datetime64("NaT"))
        return np.where(orders == "mdy", other, clock), np.where(orders == "mdy", other_offset, offset)

    def _own_orders(self, subject: str) -> dict[str, str]:
        if self._orders is None:
            proven: dict[str, set[str]] = {"dmy": set(), "mdy": set()}
            for rows in filter(len, self._table.batches()):
                for cells in (joined(rows, names) for names in self._columns):
                    fits = {order: ~np.isnat(parse_times(cells, order, lambda: False)[0]) for order in proven}
                    for order, people in proven.items():
                        people.update(rows[subject][fits[order] & (fits["dmy"] != fits["mdy"])])
            both = proven["dmy"] & proven["mdy"]
            self._orders = {name: order for order, people in proven.items() for name in people - both}
        return self._orders

    def _compares(self) -> bool:
        self.is_pooled = True
        return True

    def _settled(self) -> str:
        self.settled_order = self.order
        return self.order

    @cached_property
    def order(self) -> str:
        if self._given:
            return self._given
        seen: dict[str, str] = {}
        slashes = True
        hours: dict[float, set[str]] = defaultdict(set)
        for text, hour, line in self._distinct_dates():
            if found := _DATES[1].fullmatch(text):
                fits = "".join(order for order in ("dmy", "mdy") if not np.isnan(_day(text, order)))
                slashes &= found["mark"] == "/"
                hours[hour if hour in (0, 23) else -1].add(text)
                if fits and int(found["a"]) != int(found["b"]) and fits not in seen:
                    seen[fits] = f"{self._table.location(line)}: {text}"
        proven: list[str] = [order for order in ("dmy", "mdy") if order in seen]
        self.is_pooled |= not (self._usual and slashes) or proven not in ([], [self._usual])
        if not proven and not (self._usual and slashes):
            # A recording that runs through midnight goes on the next day, and not the next month.
            continuous: list[str] = [order for order in ("dmy", "mdy") if _next_days(hours[23], hours[0], order)]
            proven = continuous if len(continuous) == 1 else []
        if len(proven) == 1:
            return proven[0]
        # Dates with other marks have been rewritten since the format's own program wrote them.
        if (self._usual and slashes) or not seen:
            return self._usual or "dmy"
        cause = (
            f"{seen['dmy']} has the day first, but {seen['mdy']} the month"
            if proven
            else f"{seen['dmymdy']} may have the day or the month first, and no other date settles it"
        )
        raise InputError(f"{cause}; pass --date-order dmy or --date-order mdy")

    def _distinct_dates(self) -> Iterator[tuple[str, float, int]]:
        """Each with its hour, and the line on which it first stands."""
        if self._start:
            yield *_date_and_hour(self._start.partition(":")[0]), 1
        for rows in self._table.batches() if self._columns else ():
            for names in self._columns:
                heads = _halves(joined(rows, names))[0]
                _, firsts = np.unique(np.asarray(heads.indices), return_index=True)
                for head, line in zip(heads.dictionary.to_pylist(), rows.lines[firsts], strict=True):
                    yield *_date_and_hour(head), line


def joined(rows: RowBatch, names: Sequence[str]) -> pa.Array:
    """The cells of a time that stands in one column, in a column of dates and one of clock times, or in three."""
    if len(names) == 1:
        return rows.cells(names[0])
    if len(names) == YEAR_MONTH_DAY:
        return pc.utf8_trim(pc.binary_join_element_wise(*map(rows.cells, names), "-"), "-")
    days = pc.replace_substring_regex(rows.cells(names[0]), r"[ T]00:00(:00(\.0+)?)?$", "")
    return pc.utf8_trim_whitespace(pc.binary_join_element_wise(days, rows.cells(names[1]), " "))
