"""The tables that the data was imported from, so that scripts written for those run on the export."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sosynth.plugin import Export, Exporter, UsageError, people_of
from sosynth_plugins.exporters.tidy import tidy_text
from sosynth_plugins.formats.tables.formatter import TableFormatter
from sosynth_plugins.formats.tables.writer import write_csv

File = tuple[str, pd.DataFrame, list[str], str]
"""A name, the rows, the header and the separator."""


class SourceTable(Exporter):
    """CSV in the columns, units and date spelling that the data was imported from."""

    suffixes = (".csv",)

    def write(self, export: Export, path: Path) -> list[str]:
        export = replace(export, observations=export.observations.reset_index(drop=True))
        layouts = [TableFormatter(layout, export) for layout in _distinct(export)]
        if not layouts:
            raise UsageError("the data was not imported from a table, so it has no source columns; use --format tidy")
        files: list[File] = []
        notes: list[str] = []
        left = export.observations
        for each in sorted(layouts, key=lambda each: len(each.mapping.values)):
            cells = each.cells(left if each.mapping.records else export.observations)
            if each.mapping.records and len(layouts) > 1:
                # Nothing in these rows says whose they are, so a record written twice would read back as two.
                cells = cells[~cells["subject"].isin(left.drop(cells.index)["subject"])]
            left = left.drop(cells.index, errors="ignore")
            if len(cells) or (not each.mapping.observes and export.attributes.size):
                files += _files(each, each.table(cells))
                notes += _losses(each, cells)
        if len(left) or not files:
            rest = tidy_text(replace(export, observations=left))
            files.append(("other", rest, list(rest), ","))
            notes.append(f"{len(left):,} observations fit none of the source's columns, and are in the tidy format")
        _write(files, path)
        return list(dict.fromkeys(notes))


def _distinct(export: Export) -> list[dict[str, Any]]:
    """One layout for files that differ only in spelling or in the properties that they happen to hold."""
    merged: dict[str, dict[str, Any]] = {}
    for layout in export.layouts:
        if "table" in layout:
            name = json.dumps([layout["table"], layout["columns"]], sort_keys=True)
            first = merged.get(name, layout)
            merged[name] = first | {"units": layout["units"] | first["units"]}
    return list(merged.values())


def _files(formatter: TableFormatter, table: pd.DataFrame) -> Iterator[File]:
    """Where no column names the subject, a file was one person's, and still is."""
    mapping, layout = formatter.mapping, formatter.layout
    one_file = mapping.subject or mapping.records
    parts = (
        [table]
        if one_file
        else [part for _, part in table.groupby(people_of(table.index.to_series()).to_numpy(), sort=False)]
    )
    for part in parts:
        yield mapping.name or "table", part, layout["columns"], layout["separator"]


def _losses(formatter: TableFormatter, cells: pd.DataFrame) -> list[str]:
    mapping = formatter.mapping
    sensor = mapping.sensor or any(each.sensor for each in mapping.values.values())
    held = {"sensor": sensor, "label": mapping.label, "episode": mapping.episode}
    lost = [f"{role}s" for role, column in held.items() if not column and (cells[role] != "").any()]
    if mapping.records and not mapping.subject and people_of(cells["subject"].drop_duplicates()).nunique() > 1:
        lost.append("subjects")
    return [f"the source's columns have no place for {each}; the tidy format has" for each in lost]


def _write(files: list[File], path: Path) -> None:
    if len(files) == 1:
        write_csv(path, *files[0][1:])
        return
    path.mkdir()
    uses = Counter(name.casefold() for name, *_ in files)
    for position, (name, table, header, separator) in enumerate(files):
        number = f".{position + 1:0{len(str(len(files)))}}" if uses[name.casefold()] > 1 else ""
        write_csv(path / f"{name}{number}.csv", table, header, separator)
