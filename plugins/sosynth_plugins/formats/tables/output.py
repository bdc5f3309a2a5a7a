"""Lays a formatter's cells out as the tables of a `source` export: one for all, or one for each person."""

import csv
import io
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, csv_text, people_of
from sosynth_plugins.formats.tables.derived import FIRST_ROW_NUMBERS
from sosynth_plugins.formats.tables.formatter import TableFormatter
from sosynth_plugins.formats.tables.preamble import Rows, render
from sosynth_plugins.formats.tables.timing import step_of

_HELD_SECONDS = 60
"""A table of samples with no times bridges a gap up to this long with the last value, and ends at a longer one."""
_PADDED_SECONDS = 31 * 86_400
"""A table of epochs with no times fills a gap up to this long with zeros, as the device does when it is not worn."""
_LONGEST_FILE_NAME = 100


@dataclass(frozen=True)
class OutputTable:
    layout: Mapping[str, Any]
    subject: str | None
    """Whose file it is, where each person has one."""
    preamble: Rows
    cells: pd.DataFrame
    """Text, with the header as its column names."""
    times: pd.Series | None = None
    """Each row's, for formats that are not delimited text."""

    @property
    def name(self) -> str:
        return self.layout["table"].get("name") or "table"

    @property
    def can_be_continued(self) -> bool:
        """Whether the rows of more subjects can simply follow."""
        return self.subject is None and not any(map(self.layout.get, ("preamble", "leading_rows", "container")))


def file_stem(subject: str) -> str:
    """A subject's name as it may stand in a file's name, or above a table."""
    return re.sub(r"[^\w.-]|^[.-]", "_", subject)[:_LONGEST_FILE_NAME]


def output_tables(formatter: TableFormatter, cells: pd.DataFrame, notes: list[str]) -> Iterator[OutputTable]:
    """Where no column names the subject, a file was one person's, and still is."""
    mapping, layout = formatter.mapping, formatter.layout
    rows, columns = formatter.table(cells)
    text = pd.DataFrame(
        {position: columns.get(name, "") for position, name in enumerate(layout["columns"])}, index=rows.index
    ).astype(TEXT)
    if mapping.subject or mapping.records or mapping.row_subjects:
        yield _finished(formatter, None, rows, text)
        formatter.rows_written += len(text)
        return
    for subject, own in rows.groupby(people_of(rows["subject"]), sort=False):
        runs = _unbroken_runs(formatter, own, text, notes) if mapping.is_stepped else [(own, text.loc[own.index])]
        yield from (_finished(formatter, subject, *run) for run in runs)


def _unbroken_runs(
    formatter: TableFormatter, rows: pd.DataFrame, text: pd.DataFrame, notes: list[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """With no column of times, a row's position is its time, so every step needs a row."""
    mapping, step = formatter.mapping, step_of(formatter.mapping)
    is_value = [name in mapping.values for name in formatter.layout["columns"]]
    rows = rows.sort_values("time", kind="stable")
    longest = step + (_HELD_SECONDS if mapping.rate else _PADDED_SECONDS)
    for _, run in rows.groupby((rows["time"].diff().dt.total_seconds() > longest).cumsum()):
        start = run["time"].iloc[0]
        positions = ((run["time"] - start).dt.total_seconds() / step).round().astype(int)
        steps = pd.RangeIndex(positions.iloc[-1] + 1)
        own = text.loc[positions.drop_duplicates().index].set_axis(positions.unique())
        filled = own.reindex(steps, method="ffill")
        if not mapping.rate:
            values = filled.loc[:, is_value]
            filled.loc[:, is_value] = values.where(pd.Series(steps.isin(own.index)), "", axis="index")
            numeric = [position for position in values if own[position].str.match(r"\d").any()]
            filled[numeric] = filled[numeric].replace("", "0")
        if len(filled) > len(own):
            notes.append(
                "the source's rows have no times, so gaps are filled with "
                + ("the last value" if mapping.rate else "zeros")
            )
        times = start + pd.to_timedelta(np.round(steps * step * 1e6), "us")
        yield pd.DataFrame({"time": times, "offset": run["offset"].iloc[0]}), filled


def _finished(formatter: TableFormatter, subject: str | None, rows: pd.DataFrame, text: pd.DataFrame) -> OutputTable:
    layout, header = formatter.layout, formatter.layout["columns"]
    fields = _fields(formatter, subject, rows) if layout.get("preamble") or layout.get("leading_rows") else {}
    if leading := render(layout.get("leading_rows", []), fields):
        text = pd.concat([pd.DataFrame(leading, dtype=TEXT), text])
    text = text.reset_index(drop=True)
    for name, kind in formatter.mapping.derived.items():
        if kind in FIRST_ROW_NUMBERS:
            text[header.index(name)] = (text.index + formatter.rows_written + FIRST_ROW_NUMBERS[kind]).astype(TEXT)
    preamble = render(layout.get("preamble", []), fields)
    return OutputTable(layout, subject, preamble, text.set_axis(header, axis="columns"), rows.get("time"))


def _fields(formatter: TableFormatter, subject: str | None, rows: pd.DataFrame) -> dict[str, str]:
    """What a preamble's template may refer to."""
    fields = {"subject": file_stem(subject or "all"), "rows": str(len(rows))}
    if "time" in rows and len(rows):
        role = "start" if formatter.layout["spellings"].get("start") else "time"
        clock = pd.Series([rows["time"].min(), rows["time"].max()])
        if formatter.mapping.time_unit:
            clock = clock.dt.floor("s")
        for name, moment in zip(("start", "end"), clock, strict=True):
            day, time = formatter.times.calendar(pd.Series([moment]), rows["offset"][:1].set_axis([0]), role)
            fields |= {name: day[0] + time[0], f"{name}_date": day[0], f"{name}_time": time[0][1:]}
    return fields


def append_delimited(path: Path, table: OutputTable) -> None:
    with path.open("a", encoding="utf-8", newline=table.layout.get("newline", "\n")) as stream:
        stream.writelines(islice(csv_text(table.cells, separator=table.layout["separator"]), 1, None))


def write_delimited(path: Path, tables: list[OutputTable]) -> None:
    """One under another, as the sections of the source were."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        for position, table in enumerate(tables):
            layout = table.layout
            above = io.StringIO()
            rows = [[], *table.preamble] if position else table.preamble
            writer = csv.writer(above, delimiter=layout["separator"], lineterminator="\n")
            writer.writerows([] if row == [""] else row for row in rows)
            pieces = csv_text(table.cells, separator=layout["separator"])
            header = next(pieces)
            newline = layout.get("newline", "\n")
            stream.write((above.getvalue() + ("" if "header" in layout["table"] else header)).replace("\n", newline))
            stream.writelines(piece.replace("\n", newline) for piece in pieces)
