"""Finds a table's header and streams the rows under it as trimmed text."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import FORMULA, TEXT, ImportSettings, InputError, Problem, Source
from sosynth_plugins.formats.tables.file_readers import CsvReader, FileReader, ParquetReader, candidate_readers


def name_key(name: str) -> str:
    """What spellings of one name share: `Total Steps`, `total_steps` and `TotalSteps` are the same column."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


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
        guarded = not isinstance(self.table.reader, ParquetReader) and pc.any(pc.starts_with(cells, "'")).as_py()
        return pc.replace_substring_regex(cells, f"^'({FORMULA})", r"\1") if guarded else cells


@dataclass(frozen=True)
class InputTable:
    """A header and the rows under it. `"ID" in table` asks for a column, in any letter case."""

    reader: FileReader
    header_row: int

    @cached_property
    def header(self) -> list[str]:
        return [re.sub(f"^'({FORMULA})", r"\1", name.strip()) for name in self.reader.top[self.header_row]]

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
            columns = [pc.utf8_trim_whitespace(each) for each in chunk.columns]
            no_data = pc.or_(_reads(columns, [""] * len(columns)), _reads(columns, self.header))
            lines = chunk.lines
            if pc.any(no_data).as_py():
                keep = pc.invert(no_data)
                columns, lines = [each.filter(keep) for each in columns], lines[np.asarray(keep)]
            yield RowBatch(self, columns, lines, [Problem(self.location(line), cause) for line in chunk.overlong])


def _reads(columns: list[pa.Array], row: list[str]) -> pa.Array:
    return reduce(pc.and_, map(pc.equal, columns, row))


def find_tables(source: Source, settings: ImportSettings, fits: Callable[[InputTable], object]) -> list[InputTable]:
    """The tables whose header `fits` accepts: at most one in a text file, and one for each sheet of a workbook."""
    found = []
    for reader in candidate_readers(source, settings.encoding):
        candidates = (InputTable(reader, row) for row, cells in enumerate(reader.top) if len(cells) > 1)
        if table := next(filter(fits, candidates), None):
            if isinstance(reader, CsvReader):
                return [table]
            found.append(table)
    return found


def find_table(source: Source, settings: ImportSettings, columns: Sequence[str]) -> InputTable | None:
    """The table with all these columns, if the file holds one. It may be delimited text, xlsx or Parquet.

    if table := find_table(source, settings, ["ID", "Group"]):
        for rows in table.batches():
            groups = dict(zip(rows["ID"], rows["Group"]))
    """
    return next(iter(find_tables(source, settings, lambda table: all(name in table for name in columns))), None)
