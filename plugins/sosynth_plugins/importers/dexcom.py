"""The export of Dexcom Clarity."""

from collections.abc import Sequence
from typing import Any

from sosynth.plugin import ImportSettings, ucum
from sosynth_plugins.formats.devices.common import first_match, with_added_subject
from sosynth_plugins.formats.tables.importer import HeaderImporter
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.table import InputTable
from sosynth_plugins.formats.tables.values import beyond_glucose_range

_TYPE, _SUBTYPE = "Event Type", "Event Subtype"
_INSULIN, _CARBS = "Insulin Value (u)", "Carb Value (grams)"
_NAME_ROWS = ("FirstName", "LastName", "PatientIdentifier")
_SETTING_ROWS = (*_NAME_ROWS, "DateOfBirth", "Device", "Alert")
_ALERTS = ("Fall", "Rise", "High", "Low", "Signal Loss", "Urgent Low", "Urgent Low Soon")


def _event(observed: str, kind: str, **more: str) -> dict[str, Any]:
    return {"property": observed, "where": {_TYPE: kind} | more, "running_total": False}


class Dexcom(HeaderImporter):
    """Dexcom Clarity's CSV or workbook, in mg/dL or mmol/L."""

    expected = "the columns Timestamp, Event Type, Event Subtype and Glucose Value"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        if _TYPE not in table or _SUBTYPE not in table:
            return []
        time = first_match(r"Timestamp.*", table.header)
        glucose = first_match(r"Glucose[ _]?Value[ _]?\((mg/dL|mmol/L)\)", table.header)
        if not time or not glucose:
            return []
        unit = ucum(glucose[1])
        limits = beyond_glucose_range(unit, settings.vocabulary["glucose"])
        rest = ["Patient Info", "Device Info", "Source Device ID", "Duration (hh:mm:ss)", "Transmitter ID"]
        mapping = {
            "name": "clarity",
            "time": time[0],
            "values": {
                glucose[0]: _event("glucose", "EGV") | {"unit": unit} | limits,
                _INSULIN: [
                    _event("rapid-acting-insulin", "Insulin", **{_SUBTYPE: "Fast-Acting"}),
                    _event("long-acting-insulin", "Insulin", **{_SUBTYPE: "Long-Acting"}),
                ],
                _CARBS: _event("carbohydrate-intake", "Carbs"),
            },
            "derived": {"Index": "row-number", _SUBTYPE: "beyond-range"},
            "optional": [_INSULIN, _CARBS],
            "ignore": rest,
        }
        return [with_added_subject(TableMapping.model_validate(mapping), table)]

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        """The rows about the patient and the alerts keep their kind, and lose what they say."""
        kind, subtype = table.position(_TYPE), table.position(_SUBTYPE)
        leading = []
        for row in table.first_rows:
            if mapping.subject or len(row) <= max(kind, subtype) or row[kind] not in _SETTING_ROWS:
                break
            cells = {kind: row[kind], subtype: row[subtype] if row[subtype] in _ALERTS else ""}
            if row[kind] in _NAME_ROWS and "Patient Info" in table:
                cells[table.position("Patient Info")] = "$subject"
            leading.append([cells.get(position, "") for position in range(len(table.header))])
        return {"leading_rows": leading}
