"""What the table exporters share."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, csv_text, number_text


def value_text(rows: pd.DataFrame, mark: str = ".") -> pd.Series:
    """The number or the state of each row of an observation frame."""
    return number_text(rows["value"], mark).where(rows["state"] == "", rows["state"])


def write_csv(path: Path, tables: Iterable[pd.DataFrame]) -> None:
    """Tables with the same columns, one below the other."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        for position, table in enumerate(tables):
            stream.writelines(islice(csv_text(table), 1 if position else 0, None))


def spread(cells: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The `keys` of each row of a wide table, and a column for each distinct `column` of `cells`, holding their `text`.

    Rows keep the order of their first cells. Where keys repeat within a column, so does the row.
    """
    group = cells.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    column, names = pd.factorize(cells["column"])
    repeat = pd.Series(group).groupby(group * len(names) + column, sort=False).cumcount().to_numpy()
    row, distinct = pd.factorize(group + repeat * len(cells))
    cell_at = np.full((len(names), len(distinct)), -1)
    cell_at[column, row] = np.arange(len(cells))
    texts = cells["text"].astype(TEXT).array
    table = {name: texts.take(own, allow_fill=True, fill_value="") for name, own in zip(names, cell_at, strict=True)}
    firsts = np.unique(row, return_index=True)[1]
    return cells[keys].iloc[firsts].reset_index(drop=True), pd.DataFrame(table, index=pd.RangeIndex(len(distinct)))
