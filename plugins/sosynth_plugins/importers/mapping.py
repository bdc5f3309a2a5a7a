"""Any table, read as the user's mapping says."""

from collections.abc import Sequence

from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats.tables.diagnostics import diagnose
from sosynth_plugins.formats.tables.importer import HeaderImporter, MappedTable, headerless_table
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.mapping_file import load_mapping
from sosynth_plugins.formats.tables.table import InputTable


class Mapped(HeaderImporter):
    """Any wide or long table, through the mapping file given with --mapping."""

    expected = "the columns that the --mapping file names"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        return [each for each in load_mapping(settings.mapping).table if not each.header]

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        mappings = load_mapping(settings.mapping).table
        if found := super().tables(source, settings) if mappings else []:
            return found
        headerless = ((headerless_table(source, settings, each), each) for each in mappings if each.header)
        return next(([(table, mapping)] for table, mapping in headerless if table), [])

    def advice(self, source: Source, settings: ImportSettings) -> str | None:
        return diagnose(source, settings)
