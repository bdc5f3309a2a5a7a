"""The tables that the data was imported from, so that scripts written for those run on the export."""

import shutil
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
from sosynth_plugins.formats.tables.output import (
    OutputTable,
    append_delimited,
    file_stem,
    output_tables,
    write_delimited,
)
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
    writes_batches = True

    def tables(self, export: Export) -> Iterator[pd.DataFrame]:
        return (table.cells for batch in _tables(export, []) for table in batch)

    def write(self, export: Export, path: Path) -> list[str]:
        """Files get their names last, since a name depends on which other files there are."""
        notes: list[str] = []
        written: dict[Path, OutputTable] = {}
        unfinished: dict[int, Path] = {}
        folder = path.with_name(f"{path.name}.files")
        folder.mkdir()
        try:
            for first, *others in (tables for batch in _tables(export, notes) for tables in self._files(batch)):
                if not others and id(first.layout) in unfinished:
                    append_delimited(unfinished[id(first.layout)], first)
                    continue
                ending, write_tables = self._container(first.layout)
                write_tables(file := folder / f"{len(written)}{ending}", [first, *others])
                written[file] = replace(first, cells=pd.DataFrame(), times=None)
                if first.can_be_continued and not others:
                    unfinished[id(first.layout)] = file
            for file, name in zip(written, self._names([*written.values()]), strict=True):
                target = path if len(written) == 1 else path / name
                target.parent.mkdir(parents=True, exist_ok=True)
                file.rename(target)
        finally:
            shutil.rmtree(folder)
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

    def _names(self, firsts: list[OutputTable]) -> Iterator[PurePosixPath]:
        """A person's only file is named after them, and so is the folder of a person with several."""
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
    writes_batches = False

    def shares_file(self, layout: Mapping[str, Any]) -> int | None:
        return layout.get("sheet", layout.get("section"))


def _tables(export: Export, notes: list[str]) -> Iterator[list[OutputTable]]:
    """Batch by batch."""
    formatters = [TableFormatter(layout, export) for layout in distinct_layouts(export.layouts)]
    if not formatters:
        raise UsageError("the data was not imported from a table, so it has no source columns; use --format tidy")
    left_out = Counter[str]()
    for number, batch in enumerate(export.batches()):
        rows = batch.observations.reset_index(drop=True)
        tables, is_left = list[OutputTable](), np.ones(len(rows), bool)
        for formatter, cells in zip(formatters, _shared_out(formatters, rows), strict=True):
            is_left[cells.index] = False
            if len(cells) or (number == 0 and not formatter.mapping.observes and export.attributes.size):
                tables += output_tables(formatter, cells, notes)
                notes += _losses(formatter, cells)
        for formatter in formatters:
            if count := int(is_left[formatter.times.overflow].sum()):
                is_left[formatter.times.overflow] = False
                left_out["come after the source's last visit; the tidy format has them"] += count
        if is_left.any() or (number == 0 and not tables):
            left_out["fit none of the source's columns, and are in the tidy format"] += int(is_left.sum())
            tables.append(OutputTable(_OTHER_LAYOUT, None, [], tidy_text(replace(batch, observations=rows[is_left]))))
        yield tables
    notes += [f"{count:,} observations {why}" for why, count in left_out.items()]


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
