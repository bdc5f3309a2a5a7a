"""Numbers with either decimal mark and with thousands separators, and how a column writes them."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import TEXT, InputError, number_text
from sosynth_plugins.formats.tables.table import InputTable, RowBatch, text_bytes

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "\\n")
"""Cells that stand for no number, in lower case."""
NO_ANSWER = {*MISSING} - {"none"}
"""A diagnosis of "none" is an answer."""
NO_VALUE_WORDS = (
    "missing", "unknown", "unk", "nd", "n.d.", "n.a.", "not done", "not available", "not applicable", "not recorded",
    "not measured", "not assessed", "refused", "declined", "don't know", "dk", "nr", "nk", "no data", "pending", "?",
    "x", "nil", "nat", "<na>", "---", "#value!", "#div/0!", "#null!", "error", "ni", "nask", "asku", "navu", "kz",
)  # fmt: skip
"""What people write in a column of numbers or dates that has none."""
ALL_DECIMALS = 15
"""A column with this many is not rounded."""
CLOCK_CELL = r"^(?P<hours>\d{1,4}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?$"
_OTHER = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u2009\u202f\u2019"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_NOT_PLAIN = r"^-?([\d.]+,[\d.,]+|[1-9]\d{0,2}(\.\d{3})+)$"
"""Digits with a comma, or with points that may separate thousands."""
_GROUP_DIGITS = 3


@dataclass
class NumberFormat:
    """How a column writes its numbers. It holds no data, and is part of the layout."""

    decimals: int | None = None
    """The most that a cell has."""
    min_decimals: int | None = None
    thousands: str = ""
    absent: str | None = None
    """What stands for no value."""
    seconds: bool = False
    """Where the cells are hours and minutes: whether they also have seconds."""

    def note_decimals(self, fewest: int | None, most: int | None) -> None:
        if fewest is not None and most is not None:
            self.decimals = max(self.decimals or 0, most)
            self.min_decimals = fewest if self.min_decimals is None else min(self.min_decimals, fewest)

    def note_absent(self, markers: pa.Array) -> None:
        """An empty cell counts before any marker. Words that are no usual marker may be a name, and are not kept."""
        if len(markers) and self.absent != "":
            found = markers.unique().to_pylist()
            is_usual = found[0].lower() in (*MISSING, *NO_VALUE_WORDS) or not any(map(str.isalpha, found[0]))
            self.absent = "" if "" in found else self.absent or (found[0] if is_usual else "")

    def rounded(self, numbers: pd.Series) -> pd.Series:
        if self.decimals is None or self.decimals >= ALL_DECIMALS:
            return numbers
        return numbers.round(self.decimals) + 0.0  # Rounding leaves -0.0 behind.

    def text(self, numbers: pd.Series, mark: str) -> pd.Series:
        if not (self.min_decimals or self.thousands):
            return number_text(numbers, mark)
        codes, distinct = pd.factorize(numbers)
        marks = str.maketrans({",": self.thousands, ".": mark})
        texts = [self._padded(number).translate(marks) for number in distinct]
        return pd.Series(pd.array([*texts, ""], TEXT).take(codes), index=numbers.index)

    def _padded(self, number: float) -> str:
        fraction = np.format_float_positional(number).partition(".")[2]
        return f"{number:,.{max(len(fraction), self.min_decimals or 0)}f}"

    def clock_text(self, minutes: pd.Series) -> pd.Series:
        seconds = (minutes * 60).round() if self.seconds else minutes.round() * 60
        whole = seconds.clip(lower=0).astype(int)
        parts = [whole // 3600, whole // 60 % 60, whole % 60][: 2 + self.seconds]
        first, *others = (part.astype(TEXT).str.zfill(2) for part in parts)
        return first.str.cat(others, sep=":")


def written_with(cells: pa.Array, mark: str) -> np.ndarray:
    """Which cells are numbers if this is the decimal mark."""
    bare = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    groups = "|".join(rf"([{between}]\d{{3}})+" for between in (_OTHER[mark], _SPACERS))
    return np.asarray(pc.match_substring_regex(cells, rf"^[+-]?({bare}|[1-9]\d{{0,2}}({groups})([{mark}]\d*)?)$"))


def usual_mark(table: InputTable) -> str:
    """The decimal mark that goes with the table's separator."""
    return "," if table.reader.separator == ";" else "."


def _marks_of(cells: pa.Array) -> set[str]:
    """The decimal marks that these cells prove."""
    fits = {mark: written_with(cells, mark) for mark in _OTHER}
    return {mark for mark, other in _OTHER.items() if (fits[mark] & ~fits[other]).any()}


def without_separators(cells: pa.Array, mark: str) -> pa.Array:
    """Numbers that are `written_with` the mark, as Python writes them."""
    return pc.replace_substring(pc.replace_substring_regex(cells, f"[{_OTHER[mark]}{_SPACERS}]", ""), mark, ".")


def among(cells: pa.Array, markers: Iterable[str]) -> np.ndarray:
    """Which cells are one of the markers, in any letter case."""
    return np.asarray(pc.is_in(pc.utf8_lower(cells), pa.array([marker.lower() for marker in markers], cells.type)))


def clock_minutes(cells: pa.Array, format: NumberFormat) -> np.ndarray:
    """Cells such as `7:30` in minutes, and NaN for others."""
    found = pc.extract_regex(cells, CLOCK_CELL).flatten()
    format.seconds |= bool(pc.any(pc.not_equal(found[2], "")).as_py())
    hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in found)
    return hours * 60 + minutes + seconds / 60


def _decimals(plain: pa.Array) -> np.ndarray:
    """How many each number has. Nulls are left out."""
    cells = plain.drop_null()
    if ord(".") not in text_bytes(cells):
        return np.zeros(min(len(cells), 1), int)
    point = np.asarray(pc.find_substring(cells, "."))
    return np.where(point < 0, 0, np.asarray(pc.binary_length(cells)) - point - 1)


def _has_plain_bytes(cells: pa.Array) -> np.ndarray:
    """Which cells have no letter, comma or space. In ASCII, the minus and the point come just before the digits."""
    data, is_plain = text_bytes(cells), np.ones(len(cells), bool)
    others = np.flatnonzero((data > ord("9")) | (data < ord("-")))
    if len(others):
        ends = np.cumsum(np.asarray(pc.binary_length(cells).fill_null(0)))
        is_plain[np.searchsorted(ends, others, side="right")] = False
    return is_plain


class NumberParser:
    """Reads the numbers of one table. `1,234` is read as the table's other numbers are written.

    With `per_person` it is read by the mark that goes with the separator.
    """

    def __init__(
        self,
        table: InputTable,
        columns: Callable[[RowBatch], Iterable[pa.Array]],
        given: str | None,
        per_person: bool = False,
    ) -> None:
        self._table, self._columns, self._given, self._per_person = table, columns, given, per_person
        self._shown: set[str] | None = {usual_mark(table)} if per_person else None
        self._has_guessed = False
        self.mark = given or "."
        """The decimal mark met so far."""

    @property
    def is_pooled(self) -> bool:
        """Whether some cells showed another mark than the usual one, by which others may have been read."""
        return self._has_guessed or bool((self._shown or set()) - {usual_mark(self._table)})

    def parse(
        self, cells: pa.Array, lines: np.ndarray, format: NumberFormat, counts: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers, NaN for other cells, and which of those are text and not a marker of absence.

        Where they are `counts`, a mark before three digits separates thousands unless the table shows otherwise.
        """
        numbers, unread = np.full(len(cells), np.nan), np.zeros(len(cells), bool)
        is_given = np.asarray(cells.is_valid())
        is_plain = is_given & _has_plain_bytes(cells)
        quick = self._parse_plain(cells if is_plain.all() else cells.filter(is_plain), format)
        if quick is not None:
            numbers[is_plain] = quick
        rest = is_given if quick is None else is_given & ~is_plain
        if rest.any():
            numbers[rest], unread[rest] = self._parse_any(cells.filter(rest), lines[rest], format, counts)
        return numbers, unread

    def as_plain_text(self, cells: pa.Array) -> pa.Array:
        """For cells that may be numbers or codes: those written as the table's numbers, as Python writes them."""
        is_marked = np.asarray(pc.match_substring_regex(cells, _NOT_PLAIN))
        if not is_marked.any():
            return cells
        # Their own commas prove nothing, since `1,2` may be a list of codes.
        shown = {self._given} if self._given else self._shown_marks() or _marks_of(cells) - {","}
        mark = min(shown) if len(shown) == 1 else usual_mark(self._table)
        self._has_guessed |= not self._given and mark != usual_mark(self._table)
        is_number = is_marked & written_with(cells, mark)
        if is_number.any() and mark == ",":
            self.mark = mark
        return pc.if_else(is_number, without_separators(cells, mark), cells)

    def _shown_marks(self) -> set[str]:
        if self._shown is None:
            self._shown = self._marks_in_table()
        return self._shown

    def _parse_any(
        self, cells: pa.Array, lines: np.ndarray, format: NumberFormat, counts: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        encoded = cells.dictionary_encode()
        codes, distinct = np.asarray(encoded.indices), pc.replace_substring(encoded.dictionary, "\u2212", "-")
        fits = {mark: written_with(distinct, mark) for mark in self._given or _OTHER}
        if not self._given:
            either = np.asarray(pc.match_substring_regex(distinct, _EITHER))
            if either.any():
                first = int(either[codes].argmax())
                fits[_OTHER[self._settle(cells[first].as_py(), lines[first], counts)]] &= ~either
            if (fits[","] & ~fits["."]).any():
                self.mark = ","
        plain = pa.nulls(len(distinct), pa.string())
        for mark, fit in fits.items():
            if fit.any():
                plain = pc.if_else(fit, without_separators(distinct, mark), plain)
                grouped = pc.extract_regex(distinct.filter(fit), f"(?P<mark>[{_OTHER[mark]}{_SPACERS}])").drop_null()
                format.thousands = grouped[0]["mark"].as_py() if len(grouped) else format.thousands
        decimals = _decimals(plain)
        if len(decimals):
            has_exponent = pc.any(pc.match_substring(plain, "e", ignore_case=True)).as_py()
            format.note_decimals(*((0, ALL_DECIMALS) if has_exponent else (int(decimals.min()), int(decimals.max()))))
        absent = among(distinct, MISSING)
        format.note_absent(distinct.filter(absent))
        numbers = np.asarray(plain.cast(pa.float64()))
        return np.where(np.isfinite(numbers), numbers, np.nan)[codes], (~np.isfinite(numbers) & ~absent)[codes]

    def _parse_plain(self, cells: pa.Array, format: NumberFormat) -> np.ndarray | None:
        """The quick way, for cells that hold nothing but digits, signs and a point that is beyond doubt."""
        if self._given == "," and ord(".") in text_bytes(cells):
            return None
        empty = pc.equal(cells, "")
        plain = pc.if_else(empty, None, cells) if empty.true_count else cells
        decimals = _decimals(plain)
        if self._given is None and self._shown != {"."} and _GROUP_DIGITS in decimals:
            return None
        with suppress(pa.ArrowInvalid):
            numbers = np.asarray(plain.cast(pa.float64()))
            if len(decimals):
                format.note_decimals(int(decimals.min()), int(decimals.max()))
            if empty.true_count:
                format.absent = ""
            return None if np.isinf(numbers).any() else numbers
        return None

    def _settle(self, cell: str, line: int, counts: bool) -> str:
        """The decimal mark of a table that has a number such as 1,234."""
        shown, mark, usual = self._shown_marks(), cell[-4], usual_mark(self._table)
        if self._per_person:
            return usual
        if shown == {mark} or (not shown and mark == usual == "." and not counts):
            return mark
        # One mistyped cell must not multiply a column by a thousand, so the separator has to agree.
        agrees = mark != usual or self._table.reader.separator in ("\t", "|")
        if agrees and (shown == {_OTHER[mark]} or (not shown and counts)):
            self._shown = {_OTHER[mark]}
            return _OTHER[mark]
        raise InputError(
            f"{self._table.location(line)}: {cell} may be {cell[:-4]}{cell[-3:]} or a little over {cell[:-4]}, and the "
            "other numbers do not settle it; pass --decimal . or --decimal , to name the decimal mark"
        )

    def _marks_in_table(self) -> set[str]:
        """The decimal marks that the first rows with any prove."""
        for rows in self._table.batches():
            if marks := {mark for cells in self._columns(rows) for mark in _marks_of(cells.unique())}:
                return marks
        return set()
