"""Gives a column of text the type of another column."""

import pandas as pd

from sosynth.observations.frame import TEXT

_ZONE = r" ?(Z|[+-]\d\d:?\d\d)$"


def typed_like(text: pd.Series, model: pd.Series) -> pd.Series:
    """Empty text is missing. Integers and booleans that have missing cells get pandas' nullable types.

    No value of `model` comes through, not even as an unused category.
    """
    cells, dtype = text.astype(TEXT).where(text != ""), model.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        values = typed_like(text, dtype.categories.to_series())
        present = pd.Index(values.dropna().unique())
        order = dtype.categories[dtype.categories.isin(present)].append(present.difference(dtype.categories))
        return values.astype(pd.CategoricalDtype(order, dtype.ordered))
    if dtype.kind == "M":
        has_clock = cells.str.contains(":", na=False)
        clock = pd.to_datetime(cells.mask(has_clock, cells.str.replace(_ZONE, "", regex=True)), format="ISO8601")
        zone = getattr(dtype, "tz", None)
        # A sample has clock times, and may fall in an hour that the zone skips or repeats.
        zoned = clock.dt.tz_localize(zone, ambiguous=[True] * len(clock), nonexistent="shift_forward")
        return zoned.astype(dtype)
    if dtype.kind == "m":
        is_clock = cells.str.contains(":").any()
        return (pd.to_timedelta(cells) if is_clock else pd.to_timedelta(cells.astype(float), "D")).astype(dtype)
    if dtype.kind in "biuf":
        return _numbers(cells, model)
    if pd.api.types.is_object_dtype(dtype):
        return _objects(cells, model)
    return cells.astype(dtype)


def _numbers(cells: pd.Series, model: pd.Series) -> pd.Series:
    if model.dtype.kind == "b":
        numbers = cells.str.lower().map({"true": 1.0, "false": 0.0}).astype(float)
    else:
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    if model.dtype.kind == "f":
        return numbers.astype(model.dtype)
    return numbers.round().astype(model[:0].convert_dtypes().dtype if numbers.hasnans else model.dtype)


def _objects(cells: pd.Series, model: pd.Series) -> pd.Series:
    kind = pd.api.types.infer_dtype(model)
    if kind in ("date", "datetime"):
        moments = pd.to_datetime(cells.str.replace(r"(:\d\d)" + _ZONE, r"\1", regex=True), format="ISO8601")
        values = moments.dt.date if kind == "date" else moments
    elif kind == "time":
        values = pd.to_datetime(cells, format="mixed").dt.time
    elif kind == "boolean":
        values = cells.map({"True": True, "False": False})
    elif kind in ("string", "empty"):
        values = cells
    else:
        numbers = pd.to_numeric(cells, errors="coerce")
        values = numbers.convert_dtypes().astype(object).where(numbers.notna(), cells)
    return values.astype(object).where(cells.notna(), None)
