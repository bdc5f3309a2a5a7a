"""Any table, read as the user's mapping file says."""

from collections.abc import Sequence

from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats.tables.diagnostics import diagnose
from sosynth_plugins.formats.tables.importer import TableImporter
from sosynth_plugins.formats.tables.mapping import TableMapping, load_mapping
from sosynth_plugins.formats.tables.table import InputTable


class Mapped(TableImporter):
    """Any wide or long table, through the mapping file given with --mapping."""

    expected = "the columns that the --mapping file names"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        return load_mapping(settings.mapping).table

    def advice(self, source: Source, settings: ImportSettings) -> str | None:
        return diagnose(source, settings)
