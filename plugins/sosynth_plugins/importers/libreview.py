"""The export of Abbott's LibreView. Its columns have the same order in every language."""

import re
from collections.abc import Sequence
from typing import Any

from sosynth.plugin import ImportSettings, ucum
from sosynth_plugins.formats.devices.common import first_match, with_added_subject
from sosynth_plugins.formats.tables.importer import HeaderImporter
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.preamble import template
from sosynth_plugins.formats.tables.table import InputTable, name_key

_DEVICE, _SERIAL, _TIME, _RECORD_TYPE, _HISTORIC, _SCAN = range(6)
_STRIP = 14
_WIDTH = 19
_AMOUNTS = {7: ("rapid-acting-insulin", "4"), 9: ("carbohydrate-intake", "5"), 12: ("long-acting-insulin", "4")}
"""By position in the full header: the property, and the type of its records."""
_UNIT = re.compile(r"(?i).*?(mg/dL|mmol/L)\)?")
_DEVICE_NAME = r"FreeStyle Libre(Link| ?(\d|Pro|H|Plus| ){1,3})?"
_TITLES = r"Patient report|Glucose Data|Generated (on|by)|Glukose-Werte|Erstellt (am|von)|Généré (le|par)"


class LibreView(HeaderImporter):
    """LibreView's CSV of FreeStyle Libre readings, in any language."""

    expected = "the columns Device, Serial Number, Device Timestamp, Record Type, Historic Glucose and Scan Glucose"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        start = next((index for index, name in enumerate(table.header) if _UNIT.fullmatch(name)), 0) - _HISTORIC
        header = table.header[start:]
        units = [_UNIT.fullmatch(name) for name in header[_HISTORIC : _SCAN + 1]]
        if start < 0 or len(units) < 2 or not units[0] or not units[1]:
            return []
        device = first_match(_DEVICE_NAME, [row[start + _DEVICE] for row in table.first_rows[:1] if row[start:]])
        if not device and name_key(header[_RECORD_TYPE]) != "recordtype":
            return []

        def records(observed: str, kind: str, **more: Any) -> dict[str, Any]:
            return {"property": observed, "where": {header[_RECORD_TYPE]: kind}, "running_total": False} | more

        unit = ucum(units[0][1])
        values = {
            header[_HISTORIC]: records("glucose", "0", unit=unit),
            header[_SCAN]: records("glucose", "1", unit=unit, sensor="scan"),
        }
        if header[_STRIP:_WIDTH] and len(header) >= _WIDTH and _UNIT.fullmatch(header[_STRIP]):
            values[header[_STRIP]] = records("glucose", "2", unit=unit, sensor="strip")
            values |= {header[position]: records(*each) for position, each in _AMOUNTS.items()}
        mapping = {
            "name": "libreview",
            "time": header[_TIME],
            "values": values,
            "constants": {header[_DEVICE]: device[0]} if device else {},
            "ignore": [name for name in header[_SERIAL:_WIDTH] if name not in (*values, *header[_TIME:_HISTORIC])],
        }
        return [with_added_subject(TableMapping.model_validate(mapping), table)]

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        """The second row, where there is one, has the patient's name and date of birth."""
        rows = template(table.preamble, mapping, lambda row, cell: row[cell] * bool(re.fullmatch(_TITLES, row[cell])))
        if rows[1:] and rows[1]:
            rows[1][0] = "$subject"
        return {"preamble": rows}
