"""A table with a column for each series."""

from pathlib import Path

import pandas as pd

from sosynth.plugin import Export, Exporter
from sosynth_plugins.exporters.tidy import tidy_text, with_attributes
from sosynth_plugins.formats.tables.writer import spread, write_csv

_CONTEXT = ("sensor", "label", "episode")


class Wide(Exporter):
    """CSV with a row for each subject and time, a column for each series, and the subjects' attributes."""

    suffixes = (".csv",)

    def write(self, export: Export, path: Path) -> list[str]:
        rows, cells = export.observations, tidy_text(export).rename(columns={"value": "text"})
        keys = ["subject", "time", "end", *(name for name in _CONTEXT if (rows[name] != "").any())]
        plain = rows.groupby("property")["period"].transform("nunique") == 1
        plain &= ~rows["property"].isin([*keys, *_CONTEXT, "property"])
        cells["column"] = rows["property"].where(plain, rows["property"] + " (" + rows["period"] + ")")
        table = pd.concat(spread(cells, keys), axis="columns")
        write_csv(path, with_attributes(table, export))
        return []
