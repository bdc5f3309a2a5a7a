"""The session files of the Empatica E4 wristband."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from sosynth.plugin import Batch, ImportSettings, Source
from sosynth_plugins.formats.tables.importer import MappedTable, TableImporter, headerless_table
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.preamble import template
from sosynth_plugins.formats.tables.table import InputTable

_START = re.compile(rb"(\xef\xbb\xbf)?\d{10}(\.\d+)?(?P<ibi>, ?IBI)?\s")
"""The first line: when the session began, in Unix seconds."""
_SESSION_FOLDER = re.compile(r"\d{10}_\w{6}|\w{6}_\d{6}-\d{6}|session[-_ ]?\d+", re.IGNORECASE)
_SAMPLED = {"HR": "heart-rate", "EDA": "electrodermal-activity", "TEMP": "skin-temperature"}
_MAPPINGS = {
    name: TableMapping.model_validate(
        {"name": name, "header": [name], "skip": 2, "start": {"line": 1}, "rate": {"line": 2}, "decimal": "."}
        | {"values": {name: observed}}
    )
    for name, observed in _SAMPLED.items()
}
_INTERVALS = TableMapping.model_validate(
    {"name": "IBI", "header": ["seconds", "IBI"], "skip": 1, "start": {"line": 1}, "decimal": "."}
    | {"time": "seconds", "time_unit": "second", "values": {"IBI": {"property": "interbeat-interval", "unit": "s"}}}
)


class Empatica(TableImporter):
    """An E4's HR.csv, IBI.csv, EDA.csv and TEMP.csv. A folder of them is one person's."""

    expected = "a start in Unix seconds above it, in a file named HR, IBI, EDA or TEMP"

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        start = _START.match(source.head)
        if not start:
            return []
        # EDA and temperature look alike, so only the name tells them apart.
        words = re.findall(r"[A-Z]+", source.path.name.upper())
        mapping = _INTERVALS if start["ibi"] else next((_MAPPINGS[word] for word in words if word in _MAPPINGS), None)
        table = headerless_table(source, settings, mapping) if mapping else None
        return [(table, mapping)] if table and mapping else []

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        return {"preamble": template(table.preamble, mapping, lambda row, cell: " IBI" * cell), "folder": True}

    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        for batch in super().read(sources, settings):
            path = batch.source.path
            folder = path.parent.parent if _SESSION_FOLDER.fullmatch(path.parent.name) else path.parent
            # `P01_HR.csv` says whose it is by its own name.
            is_plain = path.name.partition(".")[0].upper() in (*_MAPPINGS, _INTERVALS.name)
            yield replace(batch, folder=folder) if is_plain else batch
