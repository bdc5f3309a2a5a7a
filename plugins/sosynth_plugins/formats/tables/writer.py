"""What the table exporters share."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from sosynth.plugin import TEXT, csv_text, number_text


def value_text(rows: pd.DataFrame, mark: str = ".") -> pd.Series:
    """The number or the state of each row of an observation frame."""
    return number_text(rows["value"], mark).where(rows["state"] == "", rows["state"])


def write_csv(path: Path, table: pd.DataFrame, header: Sequence[str] | None = None, separator: str = ",") -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(csv_text(table, header, separator))


def spread(cells: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """A column for each distinct `column` of `cells`, holding their `text`, and an index of the `keys`.

    Rows keep the order of their first cells. Where keys repeat within a column, so does the row.
    """
    row = cells.groupby(keys, sort=False, dropna=False).ngroup()
    repeat = cells.groupby([row, "column"], sort=False).cumcount()
    placed = cells.assign(row=pd.factorize(row + repeat * len(cells))[0])
    table = placed.pivot(index="row", columns="column", values="text").rename_axis(columns=None).astype(TEXT)
    return table.fillna("").set_axis(pd.MultiIndex.from_frame(placed.drop_duplicates("row")[keys]))
