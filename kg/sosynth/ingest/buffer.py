"""Holds parsed rows in a compact form, and hands them out in partitions of whole subjects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.observations.batches import pack
from sosynth.observations.frame import COLUMNS, TEXT

LOCATION_COLUMNS: dict[str, Any] = {
    "source": "int32",
    "line": "int64",
    "unit": TEXT,
    "record": "int64",
    "version": "int64",
}
_TYPES = {name: dtype for name, dtype in COLUMNS.items() if name != "period"} | LOCATION_COLUMNS


@dataclass(frozen=True)
class EncodedRows:
    """Rows of one file. Text is dictionary-encoded, and a column that is constant takes no memory."""

    source: int
    """The position of the file in the import."""
    columns: dict[str, Any]
    """A `Categorical` for each text column of the frame and for `unit`, and a NumPy array for the others and `line`."""

    def __len__(self) -> int:
        return len(self.columns["time"])

    def __getitem__(self, name: str) -> Any:
        return np.broadcast_to(self.source, len(self)) if name == "source" else self.columns[name]

    def select(self, rows: np.ndarray) -> "EncodedRows":
        """The rows for which a mask holds."""
        count = int(rows.sum())
        if count == len(self):
            return self
        return replace(
            self,
            columns={name: each[:count] if _is_constant(each) else each[rows] for name, each in self.columns.items()},
        )

    def assign(self, **columns: Any) -> "EncodedRows":
        return replace(self, columns=self.columns | columns)

    def counts(self, name: str) -> pd.Series:
        """How many rows have each text that occurs in a column."""
        column = self.columns[name]
        counts = pd.Series(np.bincount(column.codes, minlength=len(column.categories)), index=column.categories)
        return counts[counts > 0]


def _is_constant(column: Any) -> bool:
    return isinstance(column, np.ndarray) and column.strides == (0,)


def decode(chunks: Sequence[EncodedRows]) -> pd.DataFrame:
    """One DataFrame with the frame's columns but `period`, and the `LOCATION_COLUMNS`."""
    columns = {}
    for name, dtype in _TYPES.items():
        parts = [chunk[name] for chunk in chunks]
        if dtype is TEXT:
            columns[name] = _decoded_text(parts)
        else:
            columns[name] = np.concatenate(parts, dtype=dtype) if parts else np.empty(0, dtype)
    return pd.DataFrame(columns, copy=False)


def _decoded_text(parts: list[pd.Categorical]) -> Any:
    if not parts:
        return pd.array([], TEXT)
    dictionaries = [pa.array(part.categories.array, pa.large_string()) for part in parts]
    if not any(len(text) for part in parts for text in part.categories[:2]):
        return pd.array(pa.repeat(pa.scalar("", pa.large_string()), sum(map(len, parts))), TEXT)
    starts = np.cumsum([0, *map(len, dictionaries)])
    codes = np.concatenate([part.codes.astype(np.int32) + start for part, start in zip(parts, starts, strict=False)])
    return pd.array(pa.chunked_array(dictionaries).combine_chunks().take(codes), TEXT)


def partitions(chunks: list[EncodedRows], max_rows: int | None) -> Iterator[pd.DataFrame]:
    """Decodes the rows of as many whole subjects at a time as fit in `max_rows`, and empties `chunks` as it goes."""
    if max_rows is None or sum(map(len, chunks)) <= max_rows:
        rows = decode(chunks)
        chunks.clear()
        yield rows
        return
    sizes = pd.concat([chunk.counts("subject") for chunk in chunks]).groupby(level=0, sort=False).sum()
    partition_of = pack(sizes, max_rows)
    # For each chunk, the partition of each of its subjects; -1 for a name that no row has.
    targets = [partition_of.reindex(chunk["subject"].categories, fill_value=-1).to_numpy() for chunk in chunks]
    remaining = dict(enumerate(chunks))
    chunks.clear()
    for partition in range(partition_of.max() + 1):
        selected = []
        for position in [each for each in remaining if partition in targets[each]]:
            chunk = remaining[position]
            selected.append(chunk.select(targets[position][chunk["subject"].codes] == partition))
            if targets[position].max() == partition:
                del remaining[position]
        yield decode(selected)
