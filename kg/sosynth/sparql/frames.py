"""A view's result as a typed DataFrame, with names in place of IRIs and local clock times."""

from urllib.parse import unquote

import pandas as pd

from sosynth.observations.frame import COLUMNS, TEXT, as_frame
from sosynth.rdf.namespaces import iri
from sosynth.sparql.columns import QueryResult

_OFFSETS = {"time": "offset", "end": "end_offset"}


def typed_frame(result: QueryResult, graph: str, is_ordered: bool = False) -> pd.DataFrame:
    """`graph` is one that the view read. An `?observation` becomes the column `position`."""
    # A colleague's data set may have another base IRI than ours.
    namespaces = (f"{graph.rpartition('dataset/')[0]}dataset/", iri("prop:"), iri("attr:"))

    def shorten(iris: pd.Series) -> pd.Series:
        ours = iris.str.startswith(namespaces)
        names = iris[ours].str.replace(r"^.*/", "", regex=True)
        escaped = names.str.contains("%", regex=False)
        return iris.mask(ours, names.mask(escaped, names[escaped].map(unquote).astype(TEXT)))

    is_tidy = {"subject", "property", "time", "value"} <= result.columns.keys()
    columns: dict[str, pd.Series] = {}
    for name, column in result.columns.items():
        if name == "observation":
            columns["position"] = column.positions()
        elif name == "value" and is_tidy:
            columns["value"], columns["state"] = column.numbers_and_states()
        elif name in _OFFSETS or column.is_time():
            columns[name], offset = column.times()
            if is_tidy and name in _OFFSETS:
                columns[_OFFSETS[name]] = offset
        else:
            columns[name] = column.values(shorten)
    table = pd.DataFrame(columns, copy=False)
    table = table if is_ordered else in_stored_order(table)
    if not is_tidy:
        return table
    return as_frame(table).assign(**{name: table[name] for name in table if name not in COLUMNS})


def in_stored_order(table: pd.DataFrame) -> pd.DataFrame:
    """In an order that depends on the data alone."""
    if "position" in table:
        if table["position"].is_monotonic_increasing:
            ordered = table
        else:
            ordered = table.sort_values("position", kind="stable", ignore_index=True)
        if ordered["position"].diff().all():
            return ordered
    first = [name for name in ("position", "subject", "time") if name in table]
    keys = [*first, *table.columns.difference(first)]
    return table.sort_values(keys, ignore_index=True) if keys else table


def attribute_table(rows: pd.DataFrame) -> pd.DataFrame:
    """From `subject`, `attribute` and `text` to a row for each subject and a column for each attribute."""
    if rows.empty:
        return pd.DataFrame()
    return rows.pivot(index="subject", columns="attribute", values="text").rename_axis(columns=None).fillna("")
