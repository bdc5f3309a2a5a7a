"""The tidy format, as CSV and as Parquet."""

from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sosynth.plugin import TEXT, Export, Exporter, format_iso
from sosynth_plugins.formats.tables.writer import value_text, write_csv
from sosynth_plugins.importers.tidy import ATTRIBUTE_PREFIX

COLUMNS = ["subject", "property", "time", "end", "value", "unit", "sensor", "label", "episode"]


def tidy_text(export: Export) -> pd.DataFrame:
    """The tidy table with every cell as text."""
    rows = export.observations
    units = {name: each.unit or "" for name, each in export.vocabulary.items()}
    return rows.assign(
        time=format_iso(rows["time"], rows["offset"]),
        end=format_iso(rows["end"], rows["end_offset"].where(rows["end"].notna())),
        value=value_text(rows),
        unit=rows["property"].map(units).astype(TEXT),
    )[COLUMNS]


def with_attributes(table: pd.DataFrame, export: Export) -> pd.DataFrame:
    """With a column such as `subject:sex` for each attribute."""
    facts = export.attributes.reindex(table["subject"]).set_axis(table.index).astype(TEXT).fillna("")
    return pd.concat([table, facts.add_prefix(ATTRIBUTE_PREFIX)], axis="columns")


class Tidy(Exporter):
    """CSV with a row for each observation, and a column for each attribute of its subject."""

    suffixes = (".csv",)
    writes_batches = True

    def write(self, export: Export, path: Path) -> list[str]:
        write_csv(path, (with_attributes(tidy_text(batch), batch) for batch in export.batches()))
        return []


class Parquet(Exporter):
    """The tidy format as Parquet."""

    suffixes = (".parquet",)
    writes_batches = True

    def write(self, export: Export, path: Path) -> list[str]:
        # A Parquet column has one type and one zone, so states and offsets leave theirs as text.
        typed = {"time", "end", "value"}
        for rows in (batch.observations for batch in export.batches()):
            if rows["offset"].notna().any() or rows["end_offset"].notna().any():
                typed -= {"time", "end"}
            if (rows["state"] != "").any():
                typed -= {"value"}

        def converted(batch: Export) -> pa.Table:
            table = with_attributes(tidy_text(batch).assign(**batch.observations[sorted(typed)]), batch)
            table.attrs = {"notice": export.notice} if export.notice else {}
            return pa.Table.from_pandas(table, preserve_index=False)

        tables = map(converted, export.batches())
        first = next(tables)
        with pq.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        return []
