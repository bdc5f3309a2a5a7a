"""A JSON array of records as a table, in which `value.bpm` names a nested field."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import InputError, Source
from sosynth_plugins.formats.tables.file_readers import CellChunk
from sosynth_plugins.formats.tables.output import OutputTable

MAX_JSON_CHARACTERS = 2**28
_UTC = "Z"


@dataclass(frozen=True, eq=False)
class JsonRecordReader:
    source: Source
    fields: Sequence[str]
    utc_field: str | None = None
    """The field whose times are in UTC, though they do not say so."""
    separator = None

    @property
    def top(self) -> list[list[str]]:
        return [list(self.fields)]

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        """A record's position stands in for its line."""
        records = self._records()
        columns = {name: _column(records, name) for name in self.fields}
        if self.utc_field:
            columns[self.utc_field] = pc.binary_join_element_wise(columns[self.utc_field], _UTC, "")
        yield CellChunk(list(columns.values()), np.arange(1, len(records) + 1))

    def _records(self) -> list[Any]:
        with self.source.text() as stream:
            text = stream.read(MAX_JSON_CHARACTERS + 1)
        if len(text) > MAX_JSON_CHARACTERS:
            raise InputError(f"{self.source.name}: larger than the limit of 256 MiB for one such file; split it")
        try:
            return json.loads(text, parse_int=str, parse_float=str)
        except (json.JSONDecodeError, RecursionError) as error:
            raise InputError(f"{self.source.name}: not valid JSON ({error}); export it again") from error


def _column(records: list[Any], name: str) -> pa.Array:
    for key in name.split("."):
        records = [each.get(key) if isinstance(each, dict) else None for each in records]
    return pa.array([each if isinstance(each, str) else "" for each in records], pa.string())


def write_json_records(path: Path, tables: list[OutputTable]) -> None:
    """The layout's `numbers` are the fields that are not written as text. Empty cells are left out."""
    (table,) = tables
    records = []
    for row in table.cells.to_dict("records"):
        record: dict[str, Any] = {}
        for name, cell in row.items():
            if cell:
                *parents, key = name.split(".")
                target = record
                for parent in parents:
                    target = target.setdefault(parent, {})
                target[key] = json.loads(cell) if name in table.layout["numbers"] else cell.removesuffix(_UTC)
        records.append(record)
    path.write_text(json.dumps(records, indent=1), "utf-8")
