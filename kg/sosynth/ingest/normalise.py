"""What all formats share: times, numbers, property names and units."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.observations.frame import CLOCK, TEXT, as_frame
from sosynth.observations.times import parse_iso
from sosynth.observations.units import UnitError, to_canonical
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Batch, Problem
from sosynth.rdf.triples import distinct

ABSENT = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
"""What stands for a missing number, in any letter case."""
MAX_TEXT = 1_000
"""The most characters in a name, label or state."""
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_TEXTS = ("subject", "sensor", "label", "episode", "state")


def normalise(batch: Batch, vocabulary: Vocabulary, skipped: Counter[str], problems: list[Problem]) -> pd.DataFrame:
    """The batch's readable rows as frame columns, with their `line` and `unit`. The others are accounted for."""
    rows = batch.rows.reset_index(drop=True)
    given = {name: _text(rows, name) for name in ("subject", "property", "unit", "sensor", "label", "episode")}
    frame = pd.DataFrame(given | {"line": rows.get("line", 0)})
    codes, written = pd.factorize(frame["property"])
    names = [re.sub(r"[\s_]+", "-", name.casefold()) for name in written]
    frame["property"] = pd.array(names, TEXT).take(codes)
    is_state = np.array([name in vocabulary and vocabulary[name].unit is None for name in names], bool)[codes]
    pending = np.ones(len(frame), bool)

    def take_pending(found: pd.Series | np.ndarray) -> np.ndarray:
        positions = np.flatnonzero(pending & np.asarray(found, bool))
        pending[positions] = False
        return positions

    def refuse(found: pd.Series | np.ndarray, cause: str, shown: pd.Series) -> None:
        position = take_pending(found)
        for line, text in zip(frame["line"].iloc[position], shown.iloc[position], strict=True):
            location = f"{batch.source.name}:{line}" if line else batch.source.name
            problems.append(Problem(location, cause.replace("{}", repr(str(text)[:60]))))

    text, frame["value"] = _values(rows["value"], is_state)
    frame["state"] = text.where(is_state, "")
    absent = np.where(is_state, text == "", frame["value"].isna() & text.str.lower().isin(ABSENT))
    skipped["empty"] += len(take_pending(absent))
    refuse(frame["property"] == "", "the value {} has no property", rows["value"])
    for code, name in enumerate(names):
        if name and name not in vocabulary:
            skipped[f"not a known property: {name[:60]}"] += len(take_pending(codes == code))
    for column, offset in (("time", "offset"), ("end", "end_offset")):
        frame[column], frame[offset], unreadable = _times(rows, column, offset)
        if unreadable.any():
            refuse(unreadable, "{} is not a time in ISO 8601, such as 2024-03-31T08:00:00", rows[column])
    refuse(frame["time"].isna(), "the value {} has no time", rows["value"])
    refuse(~is_state & ~np.isfinite(frame["value"]), "{} is not a number", rows["value"])
    for name in _TEXTS:
        refuse(frame[name].str.len() > MAX_TEXT, f"the {name} {{}} is over {MAX_TEXT:,} characters long", frame[name])
    # One end's offset tells the other's, which would otherwise be off by that much.
    frame["end_offset"] = frame["end_offset"].fillna(frame["offset"]).where(frame["end"].notna())
    frame["offset"] = frame["offset"].fillna(frame["end_offset"])

    values = frame["value"].to_numpy(copy=True)
    codes, pairs = distinct(frame[["property", "unit"]])
    for code, (name, unit) in enumerate(pairs.itertuples(index=False)):
        if unit and name in vocabulary:
            try:
                values[codes == code] = to_canonical(values[codes == code], unit, vocabulary[name])
            except UnitError as error:
                refuse(codes == code, str(error).replace("{}", "{ }"), frame["unit"])
    kept = frame.assign(value=values, period="")[pending]
    return as_frame(kept).assign(line=kept["line"].to_numpy(), unit=kept["unit"].array)


def _text(rows: pd.DataFrame, name: str) -> pd.Series:
    if name not in rows:
        return pd.Series("", index=rows.index, dtype=TEXT)
    return rows[name].astype(TEXT).fillna("").str.strip()


def _values(values: pd.Series, is_state: np.ndarray) -> tuple[pd.Series, pd.Series]:
    """Each value as text, where that is needed, and as a number."""
    if values.dtype.kind in "fiu" and not is_state.any():
        return pd.Series("", index=values.index, dtype=TEXT), values.astype(float)
    text = values.astype(TEXT).fillna("").str.strip()
    # Arrow's cast rounds correctly, which pandas' own parser does not promise.
    digits = pa.array(text.where(text.str.match(_NUMBER) & ~is_state))
    return text, pd.Series(np.asarray(pc.cast(digits, pa.float64())), index=values.index)


def _times(rows: pd.DataFrame, column: str, offset: str) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Clock times, offsets, and which were given but cannot be read."""
    given = rows[column] if column in rows else pd.Series(pd.NaT, index=rows.index, dtype=CLOCK)
    if given.dtype.kind != "M":
        clock, minutes = parse_iso(given)
        return clock, minutes, clock.isna() & (_text(rows, column) != "")
    minutes = pd.Series(rows.get(offset, np.nan), index=rows.index).astype("float32")
    if given.dt.tz is not None:
        minutes = (given.dt.tz_localize(None) - given.dt.tz_convert(None)).dt.total_seconds().astype("float32") // 60
    return given.dt.tz_localize(None).astype(CLOCK), minutes, pd.Series(False, index=rows.index)
