"""A table with a column for each series."""

from collections import Counter
from pathlib import Path

import pandas as pd

from sosynth.plugin import Export, Exporter
from sosynth_plugins.exporters.tidy import tidy_text, with_attributes
from sosynth_plugins.formats.tables.writer import spread, write_csv

_CONTEXT = ("sensor", "label", "episode")


class Wide(Exporter):
    """CSV with a row for each subject and time, a column for each series, and the subjects' attributes."""

    suffixes = (".csv",)
    writes_batches = True

    def write(self, export: Export, path: Path) -> list[str]:
        series: dict[tuple[str, str], None] = {}
        filled = set()
        for rows in (batch.observations for batch in export.batches()):
            series |= dict.fromkeys(rows[["property", "period"]].drop_duplicates().itertuples(index=False, name=None))
            filled |= {name for name in _CONTEXT if (rows[name] != "").any()}
        keys = ["subject", "time", "end", *(name for name in _CONTEXT if name in filled)]
        uses = Counter([*(name for name, _ in series), *keys, *_CONTEXT, "property"])
        plain = [name for name, _ in series if uses[name] == 1]
        columns = [name if name in plain else f"{name} ({period})" for name, period in series]

        def table(batch: Export) -> pd.DataFrame:
            rows, cells = batch.observations, tidy_text(batch).rename(columns={"value": "text"})
            cells["column"] = rows["property"].where(
                rows["property"].isin(plain), rows["property"] + " (" + rows["period"] + ")"
            )
            key_cells, values = spread(cells, keys)
            return with_attributes(
                pd.concat([key_cells, values.reindex(columns=columns, fill_value="")], axis="columns"), batch
            )

        write_csv(path, map(table, export.batches()))
        return []
