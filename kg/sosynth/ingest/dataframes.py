"""A DataFrame as an input, which the table importers read as they read a Parquet file."""

import io
from pathlib import Path

import pandas as pd
import pyarrow as pa

from sosynth.errors import InputError
from sosynth.io.csv_writer import number_text
from sosynth.observations.frame import COLUMNS, DAY, TEXT
from sosynth.observations.times import format_iso
from sosynth.plugin import Source


def flattened(table: pd.DataFrame) -> pd.DataFrame:
    """With the levels of its index as columns, unless they only number the rows."""
    if isinstance(table.columns, pd.MultiIndex):
        raise InputError("the DataFrame's columns have several levels; join them into one name for each column")
    levels = index_levels(table)
    return (table.reset_index(levels) if levels else table).reset_index(drop=True)


def index_levels(table: pd.DataFrame) -> list[int]:
    """The levels of the index that hold data of their own: named ones, and times."""
    return [
        level
        for level, name in enumerate(table.index.names)
        if (name not in table if name is not None else table.index.get_level_values(level).dtype.kind == "M")
    ]


def is_observation_frame(table: pd.DataFrame) -> bool:
    return set(COLUMNS) <= set(table.columns)


def as_source(table: pd.DataFrame, number: int, per_person: bool = False) -> Source:
    """Held in memory. `number` tells it from the other inputs in messages."""
    from pyarrow.parquet import write_table

    flat = _as_tidy(table) if is_observation_frame(table) else flattened(table)
    columns = [_as_arrow(column, per_person) for _, column in flat.items()]
    stream = io.BytesIO()
    write_table(pa.table(columns, names=list(map(str, flat.columns))), stream, write_statistics=False)
    return Source(Path("DataFrame" if number == 1 else f"DataFrame-{number}"), stream.getvalue())


def _as_tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Offsets join their times, and states their values. Periods follow from the times."""
    states = frame["state"].astype(TEXT).fillna("")
    tidy = frame.assign(
        time=format_iso(frame["time"], frame["offset"]),
        end=format_iso(frame["end"], frame["end_offset"].where(frame["end"].notna())),
        value=number_text(frame["value"]).where(states == "", states),
    )
    return tidy.drop(columns=["period", "offset", "end_offset", "state"])


def _as_arrow(column: pd.Series, per_person: bool) -> pa.Array:
    if column.dtype.kind == "m":
        return pa.array(_duration_text(column, per_person), pa.large_string(), from_pandas=True)
    if column.dtype.kind in "biufM":
        return pa.array(column, from_pandas=True)
    # Objects may be of mixed types, which Arrow refuses.
    return pa.array(column.astype(TEXT), pa.large_string(), from_pandas=True)


def _duration_text(column: pd.Series, per_person: bool) -> pd.Series:
    """As h:mm:ss, or as a number of days where all may be compared and are whole days."""
    seconds = column.dt.total_seconds().round().astype("Int64")
    if not per_person and (column.dropna() % DAY == pd.Timedelta(0)).all():
        return column.dt.days.astype("Int64").astype(TEXT)
    hours, minutes, rest = (
        part.astype(TEXT).str.zfill(2) for part in (seconds // 3600, seconds // 60 % 60, seconds % 60)
    )
    return hours + ":" + minutes + ":" + rest
