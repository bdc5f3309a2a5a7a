"""Actiwatch recordings: AWD files, and the exports of Philips Actiware."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sosynth.plugin import ImportSettings, InputError, Property, Source
from sosynth_plugins.formats.devices.awd import COLUMNS, EPOCH_SECONDS, HEADER_LINES, AwdReader
from sosynth_plugins.formats.devices.common import EVENT_MARKER
from sosynth_plugins.formats.tables.dates import parse_times
from sosynth_plugins.formats.tables.importer import HeaderImporter, MappedTable, TableImporter
from sosynth_plugins.formats.tables.mapping import PreambleField, TableMapping
from sosynth_plugins.formats.tables.preamble import escaped, find_field, template
from sosynth_plugins.formats.tables.table import InputTable

_EPOCH_LINE, _AGE_LINE, _SERIAL_LINE, _SEX_LINE = 3, 4, 5, 6
_SECOND_CHANNELS = {
    **dict.fromkeys("DLP", "illuminance"),
    "T": "actiwatch-temperature",
    "S": "actiwatch-sound",
    "I": "actiwatch-pressure",
}
"""By the first letter of the serial number, which tells the model."""


class Awd(TableImporter):
    """Actiwatch's AWD files."""

    expected = "a name, a date, a time and the code of an epoch in its first lines"
    declared = (
        EVENT_MARKER,
        Property("actiwatch-temperature", "Cel", "temperature at the watch"),
        Property("actiwatch-sound", "1", "sound level"),
        Property("actiwatch-pressure", "1", "pressure on the sensor"),
        Property("actiwatch-channel", "1", "second channel"),
    )

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        reader = AwdReader(source, settings.encoding)
        if len(reader.top) <= HEADER_LINES:
            return []
        lines = [row[0].strip() for row in reader.top]
        if lines[_EPOCH_LINE].upper() not in EPOCH_SECONDS:
            raise InputError(
                f"{source.name}:{_EPOCH_LINE + 1}: {lines[_EPOCH_LINE]} is not the code of an epoch; "
                f"correct it to one of {', '.join(EPOCH_SECONDS)}"
            )
        activity, channel, marker = COLUMNS
        values = {activity: "movement-intensity", marker: EVENT_MARKER.name}
        if "," in lines[HEADER_LINES]:
            values[channel] = _SECOND_CHANNELS.get(lines[_SERIAL_LINE][:1].upper(), "actiwatch-channel")
        mapping = {
            "name": "actiwatch",
            "header": list(COLUMNS),
            "start": [{"line": 2}, {"line": 3}],
            "period": f"{EPOCH_SECONDS[lines[_EPOCH_LINE].upper()]} seconds",
            "values": values,
            "constants": {} if channel in values else {channel: ""},
            "decimal": ".",
        }
        return [(InputTable(reader, HEADER_LINES - 1, COLUMNS), TableMapping.model_validate(mapping))]

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        rows = template(table.preamble, mapping)
        model = table.preamble[_SERIAL_LINE][0].strip()[:1]
        rows[0], rows[_EPOCH_LINE] = ["$subject"], table.preamble[_EPOCH_LINE]
        rows[_AGE_LINE], rows[_SERIAL_LINE], rows[_SEX_LINE] = ["00"], [model * model.isalpha() + "000000"], ["X"]
        return {"preamble": rows, "container": "awd"}


_KEY_COLUMNS = {
    "en": ("Line", "Date", "Time", "Activity"),
    "fr": ("Ligne", "Date", "Heure", "Activité"),
    "de": ("Zeile", "Datum", "Zeit", "Aktivität"),
}
_VALUE_COLUMNS = {
    "movement-intensity": ("Activity", "Activité", "Aktivität"),
    "event-marker": ("Marker", "Marqueur", "Markierung"),
    "illuminance": ("White Light", "Lumière blanche", "Weißes Licht"),
    "red-light": ("Red Light", "Lumière rouge", "Rotes Licht"),
    "green-light": ("Green Light", "Lumière verte", "Grünes Licht"),
    "blue-light": ("Blue Light", "Lumière bleu", "Lumière bleue", "Blaues Licht"),
    "scored-awake": ("Sleep/Wake", "Sommeil/Éveil", "Schlaf/Wach"),
    "scored-mobile": ("Mobility", "Mobilité", "Mobilität"),
    "off-wrist": ("Off-Wrist Status", "Status \u201eNicht am Handgelenk\u201c"),
    "interval-status": ("Interval Status", "Statut de l\u2019intervalle", "Intervallstatus"),
}
_STATUSES = {
    "fr": {"ACTIVITÉ": "active", "REPOS": "rest", "REPOS-S": "sleep", "EXCLU": "excluded"},
    "de": {"AKTIV": "active", "RUHE": "rest", "RUHE-S": "sleep", "AUSGESCHLOSSEN": "excluded"},
    "en": {"ACTIVE": "active", "REST": "rest", "REST-S": "sleep", "EXCLUDED": "excluded"},
}
_EPOCH_LABELS = ("Epoch Length", "Longueur de la période", "Epochenlänge")
_FIELDS = {
    "$subject": "Identity|Identité|Identität",
    "$start_date": "Data Collection Start Date|Date de début de la collecte|Startdatum der Datenerfassung",
    "$start_time": "Data Collection Start Time|Heure de début de la collecte|Startzeit der Datenerfassung",
    "$end_date": "Data Collection End Date|Date de fin de la collecte|Enddatum der Datenerfassung",
    "$end_time": "Data Collection End Time|Heure de fin de la collecte|Endzeit der Datenerfassung",
    "$rows": r"(Number of Data Samples|Nombre d'échantillons de données|Anzahl der Daten-Samples)\s?:",
    "0": "Actiwatch Serial Number|Numéro de série|Actiwatch-Seriennummer",
}
"""What a `source` export writes after these labels."""
_PROGRAM_TEXT = re.compile(
    r"(Actiware|Fichier d'exportation Actiware)[\w -]*\(Version [\d. ]+\)|-{5,}[\w /-]*|\w[^=:]{0,80}:|"
    r"Column Title|Titre de colonne|Spaltenüberschrift"
)
"""A first cell that Actiware itself wrote: its banner, a section's title, or a label."""


class Actiware(HeaderImporter):
    """The epochs in an export of Philips Actiware, in English, French or German."""

    expected = "the columns Line, Date, Time and Activity"
    declared = (
        EVENT_MARKER,
        *(Property(f"{each}-light", "uW/cm2", f"{each} light", minimum=0) for each in ("red", "green", "blue")),
        *(
            Property(name, "1", name.replace("-", " "), minimum=0, maximum=1, whole=True)
            for name in ("scored-awake", "scored-mobile", "off-wrist")
        ),
        Property("interval-status", None, "kind of interval"),
    )

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        language = next((each for each, names in _KEY_COLUMNS.items() if all(name in table for name in names)), None)
        if language is None:
            return []
        line, date, time, _ = _KEY_COLUMNS[language]
        values: dict[str, Any] = {
            name: {"property": observed, "recode": _STATUSES[language] if observed == "interval-status" else {}}
            for observed, names in _VALUE_COLUMNS.items()
            for name in names
            if name in table
        }
        if len(values) == 1 and b"Actiware" not in table.reader.source.head:
            return []
        mapping = {
            "name": "actiware",
            "time": [date, time],
            "values": values,
            "missing": ["NaN", "kZ"],
            "derived": {line: "row-number"} | dict.fromkeys(("Seconds", "Secondes", "Sekunden"), "elapsed-seconds"),
            "date_order": None if language == "en" else "dmy",
        }
        return [TableMapping.model_validate(mapping | _epoch(table, time))]

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        """The labels stay. Their values, and the rows of statistics and of markers, are the real person's."""
        rows = [row for row in table.preamble if not any(row) or _PROGRAM_TEXT.fullmatch(row[0])]
        return {"preamble": template(rows, mapping, _public_cell)}


def _epoch(table: InputTable, time: str) -> dict[str, Any]:
    """From its label or, where that is gone, from the first two rows."""
    for label in _EPOCH_LABELS:
        if find_field(table.preamble, PreambleField(line=None, label=label)):
            return {"epoch": {"label": label}}
    clocks = [f"2000-01-01 {row[table.position(time)]}" for row in table.first_rows[:2] if row[table.position(time) :]]
    steps = np.diff(parse_times(pa.array(clocks, pa.string()), "")[0]) / np.timedelta64(1, "s") % 86_400
    return {"period": f"{steps[0]:.0f} seconds"} if len(steps) and steps[0] >= 1 else {}


def _public_cell(row: Sequence[str], position: int) -> str:
    if position == 1:
        return next((field for field, labels in _FIELDS.items() if re.match(labels, row[0])), "")
    return "" if position else escaped(row[0])
