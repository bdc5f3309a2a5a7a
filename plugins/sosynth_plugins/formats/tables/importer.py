"""The base of the importers that read tables through mappings."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import ClassVar

from sosynth.plugin import Batch, Importer, ImportSettings, InputError, Source
from sosynth_plugins.formats.tables.file_readers import SheetReader, candidate_readers
from sosynth_plugins.formats.tables.mapping import TableMapping, load_mapping
from sosynth_plugins.formats.tables.parser import TableParser
from sosynth_plugins.formats.tables.table import InputTable, find_tables


class TableImporter(Importer):
    independent_files = True
    usual_order: ClassVar[str | None] = None
    """The order of day and month in which the format's own program writes dates."""
    expected: ClassVar[str]
    """The columns that it needs, for the user who forces the format on a file without them."""

    @abstractmethod
    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        """The mappings that might fit a table with this header."""

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        return bool(self.tables(source, self._declaring(settings)))

    def tables(self, source: Source, settings: ImportSettings) -> list[tuple[InputTable, TableMapping]]:
        """The file's tables, each with the mapping that reads most of its columns."""

        def best(table: InputTable) -> TableMapping | None:
            fitting = [each for each in self.mappings(table, settings) if each.fits(table)]
            return max(fitting, key=lambda each: sum(name in table for name in each.columns), default=None)

        return [(table, mapping) for table in find_tables(source, settings, best) if (mapping := best(table))]

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        settings = self._declaring(settings)
        declared = load_mapping(settings.mapping).declared
        for source in sources:
            tables = self.tables(source, settings)
            if not tables:
                raise InputError(
                    f"{source.name}: no header with {self.expected}; check the file, or leave out --format"
                )
            for table, mapping in tables:
                _check_properties(mapping, settings)
                for batch in TableParser(table, mapping, settings, self.usual_order).batches():
                    batch.declared = declared
                    yield batch
            used = [table.reader for table, _ in tables]
            sheets = [
                each.name
                for each in candidate_readers(source, settings.encoding)
                if isinstance(each, SheetReader) and each not in used
            ]
            if sheets:
                yield Batch(source, notes=[f"sheets left out: {', '.join(sheets)}"])

    def _declaring(self, settings: ImportSettings) -> ImportSettings:
        """With the properties that the mapping file declares, which tables of any format may use."""
        return replace(settings, vocabulary=settings.vocabulary.extended(load_mapping(settings.mapping).declared))


def _check_properties(mapping: TableMapping, settings: ImportSettings) -> None:
    for name, each in (mapping.values | mapping.codes).items():
        if each.property not in settings.vocabulary:
            close = get_close_matches(each.property, list(settings.vocabulary), 1)
            raise InputError(
                f"{settings.mapping}: {name} is mapped to the unknown property {each.property!r}; "
                f"{f'write {close[0]}' if close else 'correct it'}, or declare it under [properties.{each.property}]"
            )
