"""ActiGraph's counts by epoch, as ActiLife exports them."""

import re
from collections.abc import Sequence
from typing import Any

from sosynth.plugin import ImportSettings, InputError, Property, Source
from sosynth_plugins.formats.devices.agd import TIME_COLUMN, AgdReader, is_agd
from sosynth_plugins.formats.tables.file_readers import candidate_readers
from sosynth_plugins.formats.tables.importer import MappedTable, TableImporter
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.preamble import template
from sosynth_plugins.formats.tables.table import InputTable

_PREAMBLE_LINES = 10
_BANNER = re.compile(r"-+ Data (Table )?File Created By ActiGraph[\w ./+-]*")
_POSTURES = ("Off", "Standing", "Sitting", "Lying")
_VALUES: dict[str, Any] = {
    "Axis1": "movement-intensity",
    "Activity": "movement-intensity",
    "Axis2": "movement-intensity-axis2",
    "Axis3": "movement-intensity-axis3",
    "Steps": "steps",
    "HR": {"property": "heart-rate", "missing": ["0"]},
    "Lux": "illuminance",
    **{
        f"{prefix} {each}": f"inclinometer-{each.lower()}"
        for prefix in ("Inclinometer", "incline")
        for each in _POSTURES
    },
}
_MODE_BITS = {4: ["Axis2"], 8: ["Axis3"], 1: ["Steps"], 2: ["HR"], 16: ["Lux"]}
"""The columns that each bit of the mode adds after Axis1, in their order. The inclinometer's come last."""
_FIXED_LINES = {
    "Serial Number": "Serial Number: 0",
    "Download Time": "Download Time $end_time",
    "Download Date": "Download Date $end_date",
    "Current Memory Address": "Current Memory Address: 0",
}
_PUBLIC_SETTINGS = (
    "softwarename",
    "softwareversion",
    "devicename",
    "filter",
    "modenumber",
    "epochlength",
    "agdversion",
)


class ActiGraph(TableImporter):
    """ActiGraph's epochs, as AGD or as ActiLife's CSV, with or without column names and times."""

    expected = "ActiLife's ten lines above it"
    declared = (
        *(
            Property(f"movement-intensity-axis{axis}", "1", f"counts on axis {axis}", minimum=0, cumulative=True)
            for axis in (2, 3)
        ),
        *(Property(f"inclinometer-{each.lower()}", "s", f"seconds {each.lower()}", minimum=0) for each in _POSTURES),
    )

    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        title = source.head[:100].partition(b"\n")[0].replace(b"\0", b"")
        return is_agd(source) or (b"File Created By ActiGraph" in title and b"{" not in title)  # Or it is JSON.

    def tables(self, source: Source, settings: ImportSettings) -> list[MappedTable]:
        if is_agd(source):
            return [_agd_table(source)]
        readers = next(iter(candidate_readers(source, settings)), ())
        reader = max(readers, key=lambda each: len(next(iter(each.top[_PREAMBLE_LINES:]), [])), default=None)
        if reader is None or not any(reader.top[_PREAMBLE_LINES : _PREAMBLE_LINES + 1]):
            return []
        above = " ".join(cell for row in reader.top[:_PREAMBLE_LINES] for cell in row)
        if re.search(r"Epoch Period \S+ 0?0:00:00", above):
            raise InputError(f"{source.name}: raw accelerations are not read; export counts by epoch from ActiLife")
        first = reader.top[_PREAMBLE_LINES]
        header = (
            []
            if any(name in InputTable(reader, _PREAMBLE_LINES) for name in _VALUES)
            else _header_of(source, above, first)
        )
        table = InputTable(reader, _PREAMBLE_LINES - bool(header), header)
        order = re.search(r"date format ([dM])", above)
        mapping = {
            "name": "actigraph",
            "header": header,
            "start": [{"label": "Start Date"}, {"label": "Start Time"}],
            "epoch": {"label": "Epoch Period (hh:mm:ss)"},
            "time": next((names for names in (["Date", "Time"], ["TimeStamp"]) if names[0] in table), []),
            "values": {name: each for name, each in _VALUES.items() if name in table},
            "derived": {"Vector Magnitude": "vector-magnitude", "Epoch": "row-number"},
            "date_order": "dmy" if order and order[1] == "d" else "mdy",
        }
        return [(table, TableMapping.model_validate(mapping))] if mapping["values"] else []

    def layout(self, table: InputTable, mapping: TableMapping) -> dict[str, Any]:
        if isinstance(table.reader, AgdReader):
            settings = table.reader.settings
            public = {name: settings[name] for name in _PUBLIC_SETTINGS if name in settings}
            return {"container": "agd", "settings": public}
        return {"preamble": template(table.preamble, mapping, _public_cell)}


def _agd_table(source: Source) -> MappedTable:
    reader = AgdReader(source)
    table, epoch = InputTable(reader, 0), reader.settings.get("epochlength", "")
    values = {name: each for name, each in _VALUES.items() if name in table}
    if not re.fullmatch(r"[1-9]\d{0,4}", epoch) or not values or TIME_COLUMN not in table.header:
        raise InputError(f"{source.name}: it has no counts by epoch; export them again from ActiLife")
    mapping = {"name": "actigraph", "time": TIME_COLUMN, "period": f"{epoch} seconds", "values": values, "decimal": "."}
    return table, TableMapping.model_validate(mapping)


def _header_of(source: Source, above: str, first: Sequence[str]) -> list[str]:
    """The names of the columns, from the mode, where the file leaves them out."""
    mode = re.search(r"Mode ?= ?(\d+)", above)
    cells = first[: max((position + 1 for position, cell in enumerate(first) if cell.strip()), default=0)]
    clock = next((position for position, cell in enumerate(cells[:2]) if ":" in cell), None)
    header = [*{0: ["TimeStamp"], 1: ["Date", "Time"], None: []}[clock], "Axis1"]
    header += [name for bit, names in _MODE_BITS.items() if mode and int(mode[1]) & bit for name in names]
    rest = len(cells) - len(header)
    if not mode or rest < 0:
        raise InputError(
            f"{source.name}:{_PREAMBLE_LINES + 1}: the columns have no names and do not fit the mode above them; "
            "export the file with column headers"
        )
    postures = [f"Inclinometer {each}" for each in _POSTURES] if rest >= len(_POSTURES) else []
    return [*header, *postures, *(f"Column {len(cells) - more}" for more in reversed(range(rest - len(postures))))]


def _public_cell(row: Sequence[str], position: int) -> str:
    cell = row[position]
    if _BANNER.fullmatch(cell) or re.fullmatch("-+", cell):
        return cell
    if mode := re.search(r"Mode ?= ?\d+", cell):
        return f"Current Battery Voltage: 0     {mode[0]}"
    return next((line for label, line in _FIXED_LINES.items() if cell.startswith(label)), "")
