"""Daily records of the MOX2-5 activity sensor, as published by Chatterjee et al. (2024)."""

from collections.abc import Sequence

from sosynth.plugin import ImportSettings
from sosynth_plugins.formats.tables.importer import HeaderImporter
from sosynth_plugins.formats.tables.mapping import TableMapping
from sosynth_plugins.formats.tables.table import InputTable

_SECONDS = {
    "WeightBearing": "weight-bearing-time",
    "Sedentary": "sedentary-time",
    "Standing": "standing-time",
    "LPA": "light-activity",
    "MPA": "moderate-activity",
    "VPA": "vigorous-activity",
}
_RECORDS = {
    "period": "day",
    "records": True,
    "subject": "Id",
    "values": {
        "IMA": "movement-intensity",
        **{column: {"property": name, "unit": "s"} for column, name in _SECONDS.items()},
        "Steps": "steps",
    },
    "derived": {"active": "activity-level"},
    "optional": ["Id", "IMA", "WeightBearing", "Standing"],
}
_TABLES = [
    TableMapping.model_validate(_RECORDS | {"name": "mox2-5", "time": "Date"}),
    TableMapping.model_validate(_RECORDS | {"name": "mox2-5-labelled"}),
]


class Mox(HeaderImporter):
    """MOX2-5 daily tables, with or without dates and activity levels."""

    usual_order = "dmy"
    expected = "the columns Sedentary, LPA, MPA, VPA and Steps"

    def mappings(self, table: InputTable, settings: ImportSettings) -> Sequence[TableMapping]:
        return _TABLES
