"""The tidy format, as CSV and as Parquet."""

from pathlib import Path

import pandas as pd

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

    def write(self, export: Export, path: Path) -> list[str]:
        write_csv(path, with_attributes(tidy_text(export), export))
        return []


class Parquet(Exporter):
    """The tidy format as Parquet."""

    suffixes = (".parquet",)

    def write(self, export: Export, path: Path) -> list[str]:
        rows, table = export.observations, tidy_text(export)
        # A Parquet column has one type and one zone, so states and offsets leave theirs as text.
        if rows["offset"].isna().all() and rows["end_offset"].isna().all():
            table = table.assign(time=rows["time"], end=rows["end"])
        if (rows["state"] == "").all():
            table = table.assign(value=rows["value"])
        table = with_attributes(table, export)
        table.attrs = {"notice": export.notice} if export.notice else {}
        table.to_parquet(path, index=False)
        return []
