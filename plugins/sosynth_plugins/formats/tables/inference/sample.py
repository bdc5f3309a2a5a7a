"""A bounded sample of the rows of some tables that share a header."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import TEXT
from sosynth_plugins.formats.tables.table import InputTable, RowBatch, name_key

SAMPLE_CELLS = 500_000
MIN_SAMPLE_ROWS = 20_000
TRACKED_LEVELS = 1_000
"""Of a column with up to this many distinct cells, each is in the sample."""


@dataclass(frozen=True)
class RowSample:
    cells: pd.DataFrame
    """Text, in the order of the files. Columns whose names repeat are left out."""
    files: np.ndarray
    """The position of each row's table."""
    is_complete: bool

    def select(self, rows: np.ndarray) -> "RowSample":
        return RowSample(self.cells[rows].reset_index(drop=True), self.files[rows], self.is_complete)


@dataclass
class _Part:
    file: int
    columns: list[pa.Array]
    required: np.ndarray
    """Rows that thinning keeps: the first with each level, and the last."""
    run: int
    """How many of the first rows are consecutive."""

    def thinned(self, halvings: int) -> "_Part":
        run = max(1, self.run >> halvings)
        keep = self.required | (np.arange(len(self.required)) < run)
        return _Part(self.file, [each.filter(keep) for each in self.columns], self.required[keep], run)


def sample_rows(tables: Sequence[InputTable]) -> RowSample:
    """All rows if they are few, and else a run of consecutive rows from every stretch of the files."""
    keys = list(map(name_key, tables[0].header))
    names = [name for name in tables[0].header if keys.count(name_key(name)) == 1]
    budget = max(MIN_SAMPLE_ROWS, SAMPLE_CELLS // max(1, len(names)))
    levels = {name: pa.array([], pa.string()) for name in names}
    parts: list[_Part] = []
    halvings = 0
    for file, table in enumerate(tables):
        for rows in filter(len, table.batches()):
            part = _Part(file, list(map(rows.cells, names)), _new_levels(rows, levels), len(rows))
            parts.append(part.thinned(halvings) if halvings else part)
            while sum(each.run for each in parts) > max(budget, len(parts)):
                parts, halvings = [each.thinned(1) for each in parts], halvings + 1
    cells = {
        name: pd.array(pa.chunked_array([part.columns[position] for part in parts], pa.string()), TEXT)
        for position, name in enumerate(names)
    }
    files = np.repeat([part.file for part in parts], [len(part.required) for part in parts])
    return RowSample(pd.DataFrame(cells), files, not halvings)


def _new_levels(rows: RowBatch, levels: dict[str, pa.Array]) -> np.ndarray:
    """The rows that first show a cell. Columns with too many levels leave `levels`."""
    required = np.zeros(len(rows), bool)
    required[-1] = True
    for name, seen in list(levels.items()):
        cells = rows.cells(name)
        distinct = cells[: 4 * TRACKED_LEVELS].unique()
        distinct = distinct if len(distinct) > TRACKED_LEVELS else cells.unique()
        new = distinct.filter(pc.invert(pc.is_in(distinct, seen)))
        if len(seen) + len(new) > TRACKED_LEVELS:
            del levels[name]
        elif len(new):
            required[np.asarray(pc.index_in(new, cells))] = True
            levels[name] = pa.concat_arrays([seen, new])
    return required
