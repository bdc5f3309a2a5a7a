"""The base of the importers that read tables through mappings."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from sosynth.plugin import Batch, Importer, ImportSettings, InputError, Property, Source, untyped_stem
from sosynth_plugins.formats.tables.column_names import is_generic, is_header_like
from sosynth_plugins.formats.tables.file_readers import CsvReader, SheetReader, candidate_readers
from sosynth_plugins.formats.tables.inference import with_attributes, with_other_columns
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.mapping_file import check_properties, load_mapping
from sosynth_plugins.formats.tables.parser import TableParser
from sosynth_plugins.formats.tables.preamble import template
from sosynth_plugins.formats.tables.table import InputTable, find_tables

DISTINCTIVE_COLUMNS = 6
"""No other table shares this many of a format's column names, so with them a user's added columns do not matter."""
_SHOWN_CHARACTERS = 60

MappedTable = tuple[InputTable, TableMapping]


def is_whole_header(mapping: TableMapping, table: InputTable) -> bool:
    """Whether the header is a format's own, and not another table's that has some of its columns."""
    unknown = mapping.unknown_columns(table)
    return not unknown or sum(map(bool, table.header)) - len(unknown) >= DISTINCTIVE_COLUMNS


def headerless_table(source: Source, settings: ImportSettings, mapping: TableMapping) -> InputTable | None:
    """The file as a table with the mapping's own `header`, if its first row of data has as many cells."""
    if settings.per_person and mapping.subject:
        raise InputError(f"{source.name}: with no header, the first person's row decides how it is read; add a header")
    for reader in next(iter(candidate_readers(source, settings)), ()):
        table = InputTable(reader, mapping.skip - 1, mapping.header)
        first = next(iter(table.first_rows), [])
        if len(first) >= len(mapping.header) and not any(first[len(mapping.header) :]) and mapping.fits(table):
            return table
    return None


class TableImporter(Importer):
    independent_files = True
    reads_per_person = True
    usual_order: ClassVar[str | None] = None
    """The order of day and month in which the format's own program writes dates."""
    expected: ClassVar[str]
    """The columns that it needs, for the user who forces the format on a file without them."""
    declared: ClassVar[Sequence[Property]] = ()
    """What only this format records, and the ontology therefore lacks."""

    @abstractmethod
    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        """The file's tables in this format, each with its mapping."""

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        """What the format adds to the layout, such as the parts of the preamble that name nobody."""
        return {}

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return bool(self.tables(source, self._declaring(settings)))

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        settings = self._declaring(settings)
        for source in sources:
            tables = self.tables(source, settings)
            if not tables:
                raise InputError(
                    f"{source.name}: no header with {self.expected}; check the file, or leave out --format"
                )
            yield from self.read_tables(tables, settings, load_mapping(settings.mapping).declared)

    def read_tables(
        self, tables: list[MappedTable], settings: ImportSettings, declared: Sequence[Property] = ()
    ) -> Iterator[Batch]:
        """The batches of one file's tables. `declared` are the user's own properties."""
        source, is_open = tables[0][0].reader.source, settings.per_person and settings.keep_unknown
        for position, (table, mapping) in enumerate(tables):
            channels = list(mapping.within(table).wide_channels())
            own = [each for each in self.declared if any(each.name == used.spec.property for used in channels)]
            completed = replace(settings, vocabulary=settings.vocabulary.extended(own))
            specs = [*((each.column, each.spec) for each in channels), *mapping.codes.items()]
            specs = [(name, spec) for name, spec in specs if not (is_open and untyped_stem(spec.property))]
            check_properties(specs, completed.vocabulary, settings.mapping)
            for batch in TableParser(table, mapping, completed, self.usual_order).batches():
                batch.declared = [*declared, *own, *batch.declared]
                if batch.layout is not None:
                    batch.layout |= _file_layout(table, mapping, position, len(tables)) | self.layout(table, mapping)
                yield batch
        # Rows may have decided where the sections of a file of several people end.
        has_sections = any(mapping.subject and getattr(table.reader, "whole", None) for table, mapping in tables)
        notes = _left_out(source, settings, [table for table, _ in tables])
        yield Batch(source, notes=notes, is_pooled=has_sections and not settings.per_person)

    def _declaring(self, settings: ImportSettings) -> ImportSettings:
        """With the properties that the mapping file declares, which tables of any format may use."""
        return replace(settings, vocabulary=settings.vocabulary.extended(load_mapping(settings.mapping).declared))


class HeaderImporter(TableImporter):
    """A format whose tables are known by their headers."""

    @abstractmethod
    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        """The mappings that might fit a table with this header."""

    def read_tables(
        self, tables: list[MappedTable], settings: ImportSettings, declared: Sequence[Property] = ()
    ) -> Iterator[Batch]:
        if settings.keep_unknown and any(mapping.unknown_columns(table) for table, mapping in tables):
            complete = with_other_columns if settings.per_person else with_attributes
            tables = [(table, complete(table, mapping, settings)) for table, mapping in tables]
            yield Batch(tables[0][0].reader.source, is_pooled=not settings.per_person)
        yield from super().read_tables(tables, settings, declared)

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        """Each with the mapping that reads most of its columns."""

        def best(table: InputTable) -> TableMapping | None:
            fitting = [each for each in self.mappings(table, settings) if each.fits(table)]
            return max(
                fitting,
                key=lambda each: (bool(each.files), sum(name in table for name in each.columns)),
                default=None,
            )

        return [(table, mapping) for table in find_tables(source, settings, best) if (mapping := best(table))]


def _file_layout(table: InputTable, mapping: TableMapping, position: int, count: int) -> dict[str, Any]:
    """The shape of the file around the table."""
    reader = table.reader
    layout: dict[str, Any] = {}

    def generic_title(row: Sequence[str], cell: int) -> str:
        return row[cell] if not any(row[1:]) and is_generic(row[cell], table.header) else ""

    if preamble := template(table.title if position else table.preamble, mapping, generic_title):
        layout["preamble"] = preamble
    if isinstance(reader, SheetReader):
        layout["sheet"] = position
    if isinstance(reader, CsvReader):
        if b"\r\n" in reader.source.head:
            layout["newline"] = "\r\n"
        if count > 1:
            layout["section"] = position
    return layout


def _left_out(source: Source, settings: ImportSettings, tables: list[InputTable]) -> list[str]:
    """Notes on the sheets and sections that were not read."""
    used = [table.reader for table in tables]
    if not isinstance(used[0], CsvReader | SheetReader):
        return []
    starts = {getattr(reader, "name", None) or getattr(reader, "section", None) for reader in used}
    sheets, headers = [], []
    for readers in candidate_readers(source, settings):
        reader = next((each for each in readers if each.separator == used[0].separator), readers[0])
        if isinstance(reader, SheetReader) and reader.name not in starts:
            sheets.append(reader.name)
        elif isinstance(reader, CsvReader) and reader.section not in starts:
            rows = [row for row in reader.top if any(row)]
            # Labels with their values are a preamble, and may name people.
            header = next((row for row in rows[:-1] if is_header_like(row)), None)
            if header and not is_header_like(rows[-1]) and not header[0].rstrip().endswith(":"):
                headers.append(", ".join(header)[:_SHOWN_CHARACTERS])
    return [
        *([f"sheets left out: {', '.join(sheets)}"] if sheets else []),
        *(f"left out the table with the columns {header}" for header in dict.fromkeys(headers)),
    ]
