"""Numbers with either decimal mark and with thousands separators."""

from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import InputError
from sosynth_plugins.formats.tables.table import InputTable, RowBatch

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", ".", "\\n")
"""Cells that stand for no number, in lower case."""
_OTHER = {".": ",", ",": "."}
_SPACERS = " '\u00a0\u2009\u202f\u2019"
_EITHER = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def _written_with(cells: pa.Array, mark: str) -> np.ndarray:
    bare = rf"(\d+([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    groups = "|".join(rf"([{between}]\d{{3}})+" for between in (_OTHER[mark], _SPACERS))
    return np.asarray(pc.match_substring_regex(cells, rf"^[+-]?({bare}|[1-9]\d{{0,2}}({groups})([{mark}]\d*)?)$"))


def among(cells: pa.Array, markers: Iterable[str]) -> pa.Array:
    """Which cells are one of the markers, in any letter case."""
    return pc.is_in(pc.utf8_lower(cells), pa.array([marker.lower() for marker in markers], cells.type))


class NumberParser:
    """Reads the numbers of one table. `1,234` is read as the table's other numbers are written."""

    def __init__(self, table: InputTable, columns: Callable[[RowBatch], Iterable[pa.Array]], given: str | None) -> None:
        self._table, self._columns, self._given = table, columns, given
        self._shown: set[str] | None = None
        self.mark = given or "."
        """The decimal mark met so far."""

    def plain(self, cells: pa.Array, lines: np.ndarray, counts: bool = False) -> pa.Array:
        """The cells with each number as Python writes it, and no marker of absence. Other text stays as it is.

        Where they are `counts`, a mark before three digits separates thousands unless the table shows otherwise.
        """
        encoded = cells.dictionary_encode()
        distinct = pc.replace_substring(encoded.dictionary, "\u2212", "-")
        fits = {mark: _written_with(distinct, mark) for mark in self._given or _OTHER}
        if not self._given:
            either = np.asarray(pc.match_substring_regex(distinct, _EITHER))
            if either.any():
                first = int(either[np.asarray(encoded.indices)].argmax())
                fits[_OTHER[self._settle(cells[first].as_py(), lines[first], counts)]] &= ~either
            if (fits[","] & ~fits["."]).any():
                self.mark = ","
        plain = distinct
        for mark, fit in fits.items():
            bare = pc.replace_substring_regex(distinct, f"[{_OTHER[mark]}{_SPACERS}]", "")
            plain = pc.if_else(fit, pc.replace_substring(bare, mark, "."), plain)
        if self._given == ",":
            # Left as it is, 1.5 would pass for a number after all.
            against = _written_with(distinct, ".") & ~fits[","]
            plain = pc.if_else(against, pc.binary_join_element_wise(distinct, "(the decimal mark is ,)", " "), plain)
        return pc.if_else(among(distinct, MISSING), "", plain).take(encoded.indices)

    def _settle(self, cell: str, line: int, counts: bool) -> str:
        """The decimal mark of a table that has a number such as 1,234."""
        if self._shown is None:
            self._shown = next(filter(None, map(self._marks, self._table.batches())), set())
        mark, usual = cell[-4], "," if self._table.reader.separator == ";" else "."
        if self._shown == {mark} or (not self._shown and mark == usual == "." and not counts):
            return mark
        # One mistyped cell must not multiply a column by a thousand, so the separator has to agree.
        agrees = mark != usual or self._table.reader.separator in ("\t", "|")
        if agrees and (self._shown == {_OTHER[mark]} or (not self._shown and counts)):
            self._shown = {_OTHER[mark]}
            return _OTHER[mark]
        raise InputError(
            f"{self._table.location(line)}: {cell} may be {cell[:-4]}{cell[-3:]} or a little over {cell[:-4]}, and the "
            "other numbers do not settle it; pass --decimal . or --decimal , to name the decimal mark"
        )

    def _marks(self, rows: RowBatch) -> set[str]:
        distinct = pa.concat_arrays([each.unique() for each in self._columns(rows)])
        fits = {mark: _written_with(distinct, mark) for mark in _OTHER}
        return {mark for mark, other in _OTHER.items() if (fits[mark] & ~fits[other]).any()}
