"""The table that a user's analysis is given: a column for each series and each attribute."""

import pandas as pd

from sosynth.evaluation.attributes import as_numbers, attributes_of
from sosynth.observations.frame import DAY, SERIES, series_name

TIME_COLUMNS = ("day", "hour", "weekday")
Columns = dict[tuple[str, str], str]
"""The name of each series' column."""


def series_columns(real: pd.DataFrame) -> Columns:
    """A column has its property's name, unless the property comes at several periods: `steps (day)`."""
    series = real[SERIES].drop_duplicates().sort_values(SERIES)
    repeated = series["property"].duplicated(keep=False)
    return {
        (name, period): series_name(name, period) if is_repeated else name
        for (name, period), is_repeated in zip(series.itertuples(index=False), repeated, strict=True)
    }


def typed_attributes(attributes: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """Those that `real` has: numbers where all real values are numbers, else text. An unknown one is missing."""
    texts = attributes_of(attributes, attributes.index, real.columns)
    numeric = [name for name, own in real.items() if as_numbers(own[own != ""]).notna().all()]
    return texts.mask(texts == "").assign(**{name: as_numbers(texts[name]) for name in numeric})


def analysis_table(
    frame: pd.DataFrame, attributes: pd.DataFrame, columns: Columns, keys: list[str], by_day: bool = False
) -> pd.DataFrame:
    """A row for each value of `keys`, which start with `subject` and `time`. Readings that share one are averaged."""
    first_day = frame.groupby("subject")["time"].min().dt.normalize()
    if by_day:
        frame = frame.assign(time=frame["time"].dt.normalize())
    parts = {}
    for series, rows in frame.groupby(SERIES):
        if series in columns:
            groups = rows.groupby(keys)
            parts[columns[series]] = groups["value"].mean() if rows["value"].notna().any() else groups["state"].last()
    index = pd.MultiIndex.from_frame(frame[keys].iloc[:0])
    table = pd.concat(parts, axis=1).sort_index() if parts else pd.DataFrame(index=index)
    table = table.reindex(columns=list(columns.values())).reset_index()
    time = table["time"]
    derived = {
        "day": (time.dt.normalize() - first_day.reindex(table["subject"]).to_numpy()) // DAY,
        "hour": (time - time.dt.normalize()) / pd.Timedelta(hours=1),
        "weekday": time.dt.day_of_week,
        **{str(name): values.reindex(table["subject"]).to_numpy() for name, values in attributes.items()},
    }
    return table.assign(**{name: values for name, values in derived.items() if name not in table})
