"""The tables that the data was imported from, so that scripts written for those run on the export."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import Export, Exporter, UsageError, people_of
from sosynth_plugins.exporters.tidy import tidy_text
from sosynth_plugins.formats.devices.agd import write_agd
from sosynth_plugins.formats.devices.awd import write_awd
from sosynth_plugins.formats.devices.json_records import write_json_records
from sosynth_plugins.formats.tables.formatter import TableFormatter
from sosynth_plugins.formats.tables.layouts import distinct_layouts
from sosynth_plugins.formats.tables.output import OutputTable, file_stem, output_tables, write_delimited
from sosynth_plugins.formats.tables.workbooks import write_workbook

Container = tuple[str, Callable[[Path, list[OutputTable]], None]]
"""A file's ending, and the function that writes the tables in it."""
_DEVICE_CONTAINERS: dict[str, Container] = {
    "agd": (".agd", write_agd),
    "awd": (".AWD", write_awd),
    "json": (".json", write_json_records),
}
_OTHER_LAYOUT = {"table": {"name": "other"}, "separator": ",", "decimal": "."}


class SourceTable(Exporter):
    """The files that the data was imported from, with their columns, units and spellings."""

    suffixes = (".csv",)
    container: Container = (".csv", write_delimited)

    def tables(self, export: Export) -> list[pd.DataFrame]:
        return [table.cells for table in _tables(export, [])]

    def write(self, export: Export, path: Path) -> list[str]:
        notes: list[str] = []
        files = self._files(list(_tables(export, notes)))
        for name, tables in zip(self._names(files), files, strict=True):
            target = path if len(files) == 1 else path / name
            target.parent.mkdir(parents=True, exist_ok=True)
            self._container(tables[0].layout)[1](target, tables)
        return list(dict.fromkeys(notes))

    def _container(self, layout: Mapping[str, Any]) -> Container:
        return _DEVICE_CONTAINERS.get(layout.get("container", ""), self.container)

    def shares_file(self, layout: Mapping[str, Any]) -> int | None:
        """The table's position in its file, if that held others too."""
        return layout.get("section")

    def _files(self, tables: list[OutputTable]) -> list[list[OutputTable]]:
        files: dict[object, list[OutputTable]] = defaultdict(list)
        for position, table in enumerate(tables):
            files[position if self.shares_file(table.layout) is None else ("shared", table.subject)].append(table)
        return [sorted(own, key=lambda each: self.shares_file(each.layout) or 0) for own in files.values()]

    def _names(self, files: list[list[OutputTable]]) -> Iterator[PurePosixPath]:
        """A person's only file is named after them, and so is the folder of a person with several."""
        firsts = [tables[0] for tables in files]
        files_of = Counter(table.subject for table in firsts if table.subject is not None)
        has_folders = max(files_of.values(), default=0) > 1 or any("folder" in table.layout for table in firsts)

        def stem(table: OutputTable) -> str:
            if table.subject is None:
                return table.name
            return file_stem(table.subject) + (f"/{table.name}" if has_folders else "")

        uses, seen = Counter(stem(table).casefold() for table in firsts), Counter[str]()
        for table in firsts:
            name, key = PurePosixPath(stem(table)), stem(table).casefold()
            seen[key] += 1
            number = f"{seen[key]:0{len(str(uses[key]))}}"
            if uses[key] > 1:
                is_session = "folder" in table.layout
                name = name.parent / (f"session-{number}/{name.name}" if is_session else f"{name.name}.{number}")
            yield name.with_name(name.name + self._container(table.layout)[0])


class SourceWorkbook(SourceTable):
    """The same as xlsx workbooks."""

    suffixes = (".xlsx",)
    container: Container = (".xlsx", write_workbook)

    def shares_file(self, layout: Mapping[str, Any]) -> int | None:
        return layout.get("sheet", layout.get("section"))


def _tables(export: Export, notes: list[str]) -> Iterator[OutputTable]:
    export = replace(export, observations=export.observations.reset_index(drop=True))
    formatters = [TableFormatter(layout, export) for layout in distinct_layouts(export.layouts)]
    if not formatters:
        raise UsageError("the data was not imported from a table, so it has no source columns; use --format tidy")
    is_left, is_empty = np.ones(len(export.observations), bool), True
    for formatter, cells in zip(formatters, _shared_out(formatters, export.observations), strict=True):
        is_left[cells.index] = False
        if len(cells) or (not formatter.mapping.observes and export.attributes.size):
            yield from output_tables(formatter, cells, notes)
            notes += _losses(formatter, cells)
            is_empty = False
    for formatter in formatters:
        if count := int(is_left[formatter.times.overflow].sum()):
            is_left[formatter.times.overflow] = False
            notes.append(f"{count:,} observations come after the source's last visit; the tidy format has them")
    if is_left.any() or is_empty:
        rest = tidy_text(replace(export, observations=export.observations[is_left]))
        notes.append(f"{len(rest):,} observations fit none of the source's columns, and are in the tidy format")
        yield OutputTable(_OTHER_LAYOUT, None, [], rest)


def _shared_out(formatters: list[TableFormatter], observations: pd.DataFrame) -> list[pd.DataFrame]:
    """Each layout's cells. An observation is written once, but also to the tables that repeat others.

    A subject prefers the layout that holds most of their values, then most of them exactly, and then the narrowest.
    Layouts that are still equal take the subjects in rotation.
    """
    cells = [each.cells(observations) for each in formatters]
    rivals = [position for position, each in enumerate(formatters) if len(cells[position]) and not each.mapping.repeats]
    offers = pd.concat([cells[0][:0], *(cells[each].assign(layout=each) for each in rivals)])
    if len(rivals) < 2 or offers.index.is_unique:
        return cells
    merits = offers.groupby(["subject", "layout"], as_index=False, sort=False)["is_exact"].agg(["size", "sum"])
    merits["width"] = [len(formatters[int(each)].channels) for each in merits["layout"]]
    equals = merits.groupby(["subject", "size", "sum", "width"])
    merits["rotation"] = (equals.cumcount() - pd.factorize(merits["subject"])[0]) % equals["layout"].transform("size")
    merits = merits.sort_values(["size", "sum", "width", "rotation"], ascending=[False, False, True, True])
    ranks = merits[["subject", "layout"]].assign(rank=range(len(merits)))
    ranked = offers[["subject", "layout"]].reset_index(names="row").merge(ranks).sort_values("rank")
    chosen = ranked.drop_duplicates("row").set_index("row")["layout"]
    return [
        own[chosen[own.index].to_numpy() == position] if position in rivals else own
        for position, own in enumerate(cells)
    ]


def _losses(formatter: TableFormatter, cells: pd.DataFrame) -> list[str]:
    mapping = formatter.mapping
    sensor = mapping.sensor or any(each.spec.sensor for each in formatter.channels)
    held = {"sensor": sensor, "label": mapping.label, "episode": mapping.episode}
    lost = [f"{role}s" for role, column in held.items() if not column and (cells[role] != "").any()]
    if mapping.records and not mapping.subject and people_of(cells["subject"].drop_duplicates()).nunique() > 1:
        lost.append("subjects")
    return [f"the source's columns have no place for {each}; the tidy format has" for each in lost]
