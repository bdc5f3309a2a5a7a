"""ActiGraph's AGD files: SQLite databases with a table of settings and one of epochs."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.plugin import InputError, Source
from sosynth_plugins.formats.tables.file_readers import CHUNK_CELLS, CellChunk
from sosynth_plugins.formats.tables.output import OutputTable

MAX_AGD_BYTES = 2**30
TIME_COLUMN = "dataTimestamp"
_TICKS_A_MICROSECOND = 10
_UNIX_TICKS = 621_355_968_000_000_000
"""A tick is 100 nanoseconds, counted from the start of the year 1."""
_EMPTY_TABLES = """
CREATE TABLE sleep (sleepID INTEGER PRIMARY KEY, inBedTimestamp INTEGER, outBedTimestamp INTEGER, timeAsleep INTEGER,
    timeAwake INTEGER, awakenings INTEGER, wakeAfterOnset INTEGER, latency INTEGER, efficiency REAL,
    totalCounts INTEGER);
CREATE TABLE awakenings (awakeningID INTEGER PRIMARY KEY, sleepID INTEGER, timestamp INTEGER, length INTEGER);
CREATE TABLE filters (filterID INTEGER PRIMARY KEY, filterStartTimestamp INTEGER, filterStopTimestamp INTEGER);
CREATE TABLE settings (settingID INTEGER PRIMARY KEY, settingName VARCHAR(64), settingValue VARCHAR(8192));
"""


def is_agd(source: Source) -> bool:
    return source.head.startswith(b"SQLite format 3\0") and TIME_COLUMN.encode() in source.head


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@dataclass(frozen=True, eq=False)
class AgdReader:
    source: Source
    separator = None

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        """A copy in memory, so that the file may be gzipped and is never written to."""
        with self.source.open() as stream:
            content = stream.read(MAX_AGD_BYTES + 1)
        if len(content) > MAX_AGD_BYTES:
            raise InputError(f"{self.source.name}: larger than the limit of 1 GiB for an AGD file; export it as CSV")
        try:
            with closing(sqlite3.connect(":memory:")) as database:
                database.deserialize(content)
                # A view under one of these names could run for ever.
                tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
                if not {"settings", "data"} <= tables:
                    raise sqlite3.DatabaseError("it lacks the table of settings or of data")
                yield database
        except (sqlite3.Error, pa.ArrowException) as error:
            raise InputError(f"{self.source.name}: cannot read the AGD file ({error}); export it again") from error

    @cached_property
    def settings(self) -> dict[str, str]:
        with self._database() as database:
            rows = database.execute("SELECT settingName, settingValue FROM settings")
            return {str(name).lower(): str(value) for name, value in rows}

    @cached_property
    def top(self) -> list[list[str]]:
        with self._database() as database:
            return [[column[0] for column in database.execute("SELECT * FROM data LIMIT 0").description]]

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        with self._database() as database:
            cursor, line = database.execute("SELECT * FROM data"), 1
            while rows := cursor.fetchmany(CHUNK_CELLS // width + 1):
                columns = dict(zip(self.top[0], map(pa.array, zip(*rows, strict=True)), strict=True))
                ticks = columns[TIME_COLUMN].cast(pa.int64()).fill_null(0).to_numpy()
                micro = (ticks - _UNIX_TICKS) // _TICKS_A_MICROSECOND
                columns[TIME_COLUMN] = pa.array(micro, pa.timestamp("us"), mask=ticks == 0)
                texts = [each.cast(pa.string()).fill_null("") for each in columns.values()]
                yield CellChunk(texts, np.arange(line, line + len(rows)))
                line += len(rows)


def write_agd(path: Path, tables: list[OutputTable]) -> None:
    (table,) = tables
    assert table.times is not None
    ticks = table.times.to_numpy("datetime64[us]").view("int64") * _TICKS_A_MICROSECOND + _UNIX_TICKS
    data = table.cells.drop(columns=TIME_COLUMN).apply(pd.to_numeric)
    settings = table.layout["settings"] | {
        "subjectname": table.subject,
        "deviceserial": "0",
        "startdatetime": ticks.min(),
        "stopdatetime": ticks.max() + int(table.layout["settings"]["epochlength"]) * 10**6 * _TICKS_A_MICROSECOND,
        "epochcount": len(ticks),
    }
    columns = ", ".join(f"{_quoted(name)} REAL" for name in data)
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(f"{_EMPTY_TABLES} CREATE TABLE data ({TIME_COLUMN} INTEGER, {columns});")
        database.executemany(
            "INSERT INTO settings (settingName, settingValue) VALUES (?, ?)",
            [(name, str(value)) for name, value in settings.items()],
        )
        rows = zip(ticks.tolist(), *(data[name].tolist() for name in data), strict=True)
        database.executemany(f"INSERT INTO data VALUES (?{', ?' * data.shape[1]})", rows)
