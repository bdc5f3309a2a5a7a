"""Finds a table's header and streams the rows under it as trimmed text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import FORMULA, TEXT, ImportSettings, InputError, Problem, Source
from sosynth_plugins.formats.tables.column_names import is_header_like
from sosynth_plugins.formats.tables.file_readers import (
    SEPARATORS,
    CsvReader,
    FileReader,
    ParquetReader,
    candidate_readers,
)

ANY_HEADER_ROWS = 50
"""Further down than this, a header has no cell that starts with a digit."""
_GUARD = f"^'({FORMULA})"
_FIRST_PRINTABLE, _LAST_ASCII = 0x21, 0x7E


@lru_cache(maxsize=2**12)
def name_key(name: str) -> str:
    """What spellings of one name share: `Total Steps`, `total_steps` and `TotalSteps` are the same column."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def text_bytes(cells: pa.Array) -> np.ndarray:
    """The bytes of all cells, for quick checks that spare a pass over each cell."""
    offsets = np.frombuffer(cells.buffers()[1], np.int32)[cells.offset :]
    return np.frombuffer(cells.buffers()[2] or b"", np.uint8)[offsets[0] : offsets[len(cells)]]


@dataclass
class RowBatch:
    """Some of a table's rows. `rows["ID"]` is a column of text, in which an absent cell is empty."""

    table: "InputTable"
    columns: list[pa.Array]
    lines: np.ndarray
    """Each row's line in the file, or its row in a sheet."""
    problems: list[Problem]
    """Rows that were left out because their cells cannot be matched to the header."""

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> pd.Series:
        return pd.Series(pd.array(self.cells(name), TEXT))

    def cells(self, name: str) -> pa.Array:
        cells = self.columns[self.table.position(name)]
        is_guarded = not isinstance(self.table.reader, ParquetReader) and ord("'") in text_bytes(cells)
        return pc.replace_substring_regex(cells, _GUARD, r"\1") if is_guarded else cells

    def filter(self, keep: np.ndarray) -> "RowBatch":
        if keep.all():
            return self
        return RowBatch(self.table, [each.filter(keep) for each in self.columns], self.lines[keep], self.problems)


@dataclass(frozen=True, eq=False)
class InputTable:
    """A header and the rows under it. `"ID" in table` asks for a column, in any letter case."""

    reader: FileReader
    header_row: int
    """Its position among the reader's top rows. Where the file has no header, that of the last row above the data."""
    given_header: Sequence[str] = ()
    """Names for the columns of a file that has no header."""

    @cached_property
    def header(self) -> list[str]:
        names = self.given_header or self.reader.top[self.header_row]
        return [re.sub(_GUARD, r"\1", name.strip()) for name in names]

    @property
    def title(self) -> list[list[str]]:
        """The rows above the table in its own section of the file."""
        return self.reader.top[: self.header_row + bool(self.given_header)]

    @cached_property
    def preamble(self) -> list[list[str]]:
        """All rows above the table."""
        return [*(self.reader.earlier_rows() if isinstance(self.reader, CsvReader) else ()), *self.title]

    @property
    def first_rows(self) -> list[list[str]]:
        """The rows of data that are known without reading on."""
        return [row for row in self.reader.top[self.header_row + 1 :] if any(row)]

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.header):
            positions.setdefault(name_key(name), []).append(position)
        return positions

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._positions

    def position(self, name: str) -> int:
        alike = self._positions[name_key(name)]
        found = [position for position in alike if self.header[position] == name] or alike
        if len(found) > 1:
            raise InputError(f"{self.reader.source.name}: {len(found)} columns are named {name}; rename all but one")
        return found[0]

    def location(self, line: int) -> str:
        sheet = getattr(self.reader, "name", None)
        return f"{self.reader.source.name}{f'[{sheet}]' if sheet else ''}:{line}"

    def batches(self) -> Iterator[RowBatch]:
        """The rows in order, without empty ones and without the header where joined files repeat it."""
        cause = f"more cells than the header's {len(self.header)}; quote cells that hold the separator"
        for chunk in self.reader.chunks(self.header_row + 1, len(self.header)):
            columns = [_trimmed(each) for each in chunk.columns]
            rows = RowBatch(
                self, columns, chunk.lines, [Problem(self.location(line), cause) for line in chunk.overlong]
            )
            yield rows.filter(~(_rows_equal_to([""] * len(columns), columns) | _rows_equal_to(self.header, columns)))

    def distinct(self, names: Sequence[str]) -> pd.DataFrame:
        """The distinct combinations of cells in these columns. It reads the whole table."""
        parts = [pd.DataFrame({name: rows[name] for name in names}).drop_duplicates() for rows in self.batches()]
        return pd.concat(parts).drop_duplicates()


def _trimmed(cells: pa.Array) -> pa.Array:
    data = text_bytes(cells)
    is_clean = not len(data) or (data.min() >= _FIRST_PRINTABLE and data.max() <= _LAST_ASCII)
    return cells if is_clean else pc.utf8_trim_whitespace(cells)


def _rows_equal_to(row: Sequence[str], columns: list[pa.Array]) -> np.ndarray:
    equal = np.ones(len(columns[0]), bool)
    for cell, column in zip(row, columns, strict=True):
        if equal.any():
            equal &= np.asarray(pc.equal(column, cell))
    return equal


@lru_cache(maxsize=len(SEPARATORS))
def possible_tables(reader: FileReader) -> list[InputTable]:
    """A table for each of the top rows that might be a header."""
    return [
        InputTable(reader, row)
        for row, cells in enumerate(reader.top)
        if len(cells) > 1 and (row < ANY_HEADER_ROWS or is_header_like(cells))
    ]


def find_tables(source: Source, settings: ImportSettings, fits: Callable[[InputTable], object]) -> list[InputTable]:
    """The tables whose header `fits` accepts: at most one for each section of a text file or sheet of a workbook."""

    def first(reader: FileReader) -> InputTable | None:
        return next(filter(fits, possible_tables(reader)), None)

    # The topmost, since under another separator a row of data may look like the header.
    found = (
        min(filter(None, map(first, readers)), key=lambda table: table.header_row, default=None)
        for readers in candidate_readers(source, settings)
    )
    return [table for table in found if table]


def find_table(source: Source, settings: ImportSettings, columns: Sequence[str]) -> InputTable | None:
    """The table with all these columns, if the file holds one. It may be delimited text, xlsx or Parquet.

    if table := find_table(source, settings, ["ID", "Group"]):
        for rows in table.batches():
            groups = dict(zip(rows["ID"], rows["Group"]))
    """
    return next(iter(find_tables(source, settings, lambda table: all(name in table for name in columns))), None)
