"""Any ordinary table of people over time, with no mapping."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from sosynth.plugin import DAY, Batch, ImportSettings, InputError, Property, Source
from sosynth_plugins.formats.tables.importer import MappedTable, TableImporter
from sosynth_plugins.formats.tables.inference import (
    describe,
    infer_tables,
    likeliest_tables,
    mapping_from_header,
    may_be_about_people,
)
from sosynth_plugins.formats.tables.mapping_file import load_mapping
from sosynth_plugins.formats.tables.parser import LEFT_OUT
from sosynth_plugins.formats.tables.table import InputTable


def _candidates(source: Source, settings: ImportSettings) -> list[InputTable]:
    return [table for table in likeliest_tables(source, settings) if may_be_about_people(table)]


class InferredTable(TableImporter):
    """Any wide or long table of people over time, whose mapping is inferred."""

    fallback = True
    independent_files = False
    expected = "a column of subjects or times"

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        return list(infer_tables(_candidates(source, settings), settings).mappings.items())

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        """A user who describes tables wants to hear where the description does not fit."""
        return not load_mapping(settings.mapping).table and bool(_candidates(source, settings))

    def supplements(self, source: Source, settings: ImportSettings) -> bool:
        """A table of people, such as their demographics."""
        try:
            tables = self.tables(source, settings)
        except InputError:
            return False
        return bool(tables) and not any(mapping.observes for _, mapping in tables)

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        declared = load_mapping(settings.mapping).declared
        settings = replace(settings, vocabulary=settings.vocabulary.extended(declared))
        candidates = {source: _candidates(source, settings) for source in sources}
        if empty := next((source for source, tables in candidates.items() if not tables), None):
            raise InputError(f"{empty.name}: no header with {self.expected}; check the file, or pass --mapping")
        if settings.per_person:
            for table in (table for tables in candidates.values() for table in tables):
                yield from self._read_by_header(table, replace(settings, keep_unknown=True), declared)
            return
        inference = infer_tables([table for tables in candidates.values() for table in tables], settings)
        yield Batch(sources[0], assumptions=inference.assumptions, inferred_mapping=inference.as_toml(), is_pooled=True)
        declared = list({each.name: each for each in (*declared, *inference.declared)}.values())
        settings = replace(settings, vocabulary=settings.vocabulary.extended(declared))
        for tables in candidates.values():
            mapped = [(table, inference.mappings[table]) for table in tables if table in inference.mappings]
            for batch in self.read_tables(mapped, settings, declared) if mapped else ():
                # The assumptions already say which columns are left out, and why.
                yield replace(batch, notes=[note for note in batch.notes if not note.startswith(LEFT_OUT)])

    def _read_by_header(
        self, table: InputTable, settings: ImportSettings, declared: Sequence[Property]
    ) -> Iterator[Batch]:
        """A person's rows are days if all of them are at midnight."""
        mapping = mapping_from_header(table, settings)
        if mapping is None:
            yield Batch(table.reader.source, notes=[f"{table.location(table.header_row + 1)}: no column to read"])
            return
        yield Batch(table.reader.source, assumptions=describe(mapping))
        batches = list(self.read_tables([(table, mapping)], settings, declared))
        frames = [each.rows for each in batches if len(each.rows) and not (mapping.end or mapping.period)]
        subjects = [rows["subject"] if "subject" in rows else pd.Series("", rows.index) for rows in frames]
        timed = {
            name
            for rows, own in zip(frames, subjects, strict=True)
            for name in own[rows["time"] > rows["time"].dt.normalize()].unique()
        }
        for rows, own in zip(frames, subjects, strict=True):
            rows["end"] = (rows["time"] + DAY).mask(own.isin(timed))
        for batch in batches:
            yield replace(batch, notes=[note for note in batch.notes if not note.startswith(LEFT_OUT)])

    def advice(self, source: Source, settings: ImportSettings) -> str | None:
        tables = likeliest_tables(source, settings)
        if not tables or settings.mapping:
            return None
        return (
            f"As a table, it has no column that reads as subjects or times: {', '.join(tables[0].header)[:200]}. "
            'Name them in a file for --mapping, as subject = "COLUMN" and time = "COLUMN"'
        )
