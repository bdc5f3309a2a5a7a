"""sosynth's own tables: tidy, with a row for each observation, and wide, with a column for each series."""

import re
from collections.abc import Sequence

from sosynth.plugin import SHORT_NAME, ImportSettings
from sosynth_plugins.formats.tables.importer import HeaderImporter
from sosynth_plugins.formats.tables.mapping import TEXT_ROLES, TableMapping
from sosynth_plugins.formats.tables.table import InputTable, name_key

ATTRIBUTE_PREFIX = "subject:"
_SHARED = {role: role for role in (*TEXT_ROLES, "time", "end")}
_SERIES = re.compile(r"(?i)(.*?)(?: \((instant|variable|(?:\d+ )?(?:day|hour|minute|second)s?)\))?")


class TidyImporter(HeaderImporter):
    """The tidy format and the wide export, as CSV, xlsx or Parquet."""

    expected = "the columns subject, property, time and value"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        if "time" not in table or _counts_visits(table):
            return []
        attributes = {
            name: found[1]
            for name in table.header
            if (found := re.fullmatch(f"{ATTRIBUTE_PREFIX}({SHORT_NAME.pattern})", name.lower()))
        }
        shared = _SHARED | {"attributes": attributes, "verbatim": True}
        if "property" in table:
            long = {role: role for role in ("property", "value", "unit")}
            return [
                TableMapping.model_validate(shared | long | {"name": "tidy", "optional": [*TEXT_ROLES, "end", "unit"]})
            ]
        # `end` is required, since other people's tables also have subject, time and distance, in units of their own.
        known = {name_key(name): name for name in settings.vocabulary}
        values = {
            name: {"property": known[name_key(found[1])], "series": (found[2] or "").lower()}
            for name in table.header
            if (found := _SERIES.fullmatch(name)) and name_key(found[1]) in known and name_key(name) not in _SHARED
        }
        wide = {"name": "wide", "values": values, "optional": TEXT_ROLES[1:]}
        mappings = [TableMapping.model_validate(shared | wide)] if values else []
        # With columns of the user's own, inference reads more of it.
        return [each for each in mappings if not (settings.keep_unknown and each.unknown_columns(table))]


def _counts_visits(table: InputTable) -> bool:
    """Other people's long tables have the same columns, with visits or days for times."""
    column = table.position("time")
    cells = [row[column] for row in table.first_rows if row[column:]]
    return bool(cells) and not any(re.search(r"\d{5}|\d[-/.:]\w+[-/.:]\d|\d{4}", cell) for cell in cells)
