"""What all formats share: times, numbers, property names and units."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.ingest.versions import NO_RECORD, record_keys
from sosynth.observations.frame import CLOCK, TEXT
from sosynth.observations.times import parse_iso
from sosynth.observations.units import UnitError, to_canonical
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Batch, Problem

ABSENT = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-")
"""What stands for a missing number, in any letter case."""
MAX_TEXT = 1_000
"""The most characters in a name, label or state."""
_SHOWN_CHARACTERS = 60
_NUMBER = r"^[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?$"
_NAME_COLUMNS = ("subject", "sensor", "label", "episode")


class _Triage:
    """Which rows of a batch are still to be stored. A row that is left out is accounted for once."""

    def __init__(self, batch: Batch, skipped: Counter[str], problems: list[Problem]) -> None:
        self._source, self._skipped, self._problems = batch.source, skipped, problems
        self.kept = np.ones(len(batch.rows), bool)
        self.lines = np.broadcast_to(np.asarray(batch.rows.get("line", 0), np.uint32), len(self.kept))

    def skip(self, rows: np.ndarray, reason: str) -> None:
        self._skipped[reason] += len(self._remove(rows))

    def refuse(self, rows: np.ndarray, cause: str, shown: Any) -> None:
        """`{}` in the cause stands for the row's cell in `shown`."""
        for row in self._remove(rows):
            location = f"{self._source.name}:{self.lines[row]}" if self.lines[row] else self._source.name
            self._problems.append(Problem(location, cause.replace("{}", repr(str(shown[row])[:_SHOWN_CHARACTERS]))))

    def _remove(self, rows: np.ndarray) -> np.ndarray:
        positions = np.flatnonzero(self.kept & rows)
        self.kept[positions] = False
        return positions


def normalise(
    batch: Batch, vocabulary: Vocabulary, skipped: Counter[str], problems: list[Problem]
) -> tuple[dict[str, Any], np.ndarray]:
    """The batch as the columns of `EncodedRows`, and which rows are readable. The others are accounted for."""
    rows, triage = batch.rows, _Triage(batch, skipped, problems)
    columns: dict[str, Any] = {name: _encoded(rows, name) for name in (*_NAME_COLUMNS, "unit")}
    properties = columns["property"] = _encoded(rows, "property", _short_names)
    names = list(properties.categories)
    is_state = np.array([name in vocabulary and vocabulary[name].unit is None for name in names])[properties.codes]
    given = rows["value"].array

    values, columns["state"], absent = _values(rows, is_state)
    triage.skip(absent, "empty")
    triage.refuse(properties == "", "the value {} has no property", given)
    for code, name in enumerate(names):
        if name and name not in vocabulary:
            triage.skip(properties.codes == code, f"not a known property: {name[:_SHOWN_CHARACTERS]}")
    for column, offset in (("time", "offset"), ("end", "end_offset")):
        columns[column], columns[offset], unreadable = _times(rows, column, offset)
        if unreadable.any():
            triage.refuse(unreadable, "{} is not a time in ISO 8601, such as 2024-03-31T08:00:00", rows[column].array)
    triage.refuse(np.isnat(columns["time"]), "the value {} has no time", given)
    triage.refuse(~is_state & ~np.isfinite(values), "{} is not a number", given)
    for name in (*_NAME_COLUMNS, "state"):
        too_long = np.asarray(columns[name].categories.str.len() > MAX_TEXT)
        if too_long.any():
            cause = f"the {name} {{}} is over {MAX_TEXT:,} characters long"
            triage.refuse(too_long[columns[name].codes], cause, columns[name])

    _complete_offsets(columns)
    columns["value"] = _in_canonical_units(values, properties, columns["unit"], vocabulary, triage)
    for name in ("end", "offset", "end_offset", "value"):
        if pd.isna(columns[name]).all():
            columns[name] = np.broadcast_to(columns[name][0], len(rows))
    columns["record"] = record_keys(rows["record"]) if "record" in rows else np.broadcast_to(NO_RECORD, len(rows))
    columns["version"] = np.broadcast_to(np.array(rows.get("version", 0), np.int64), len(rows))
    return columns | {"line": triage.lines}, triage.kept


def _short_names(written: pd.Series) -> pd.Series:
    return written.map(lambda name: re.sub(r"[\s_]+", "-", name.casefold())).astype(TEXT)


def _encoded(rows: pd.DataFrame, name: str, convert: Callable[[pd.Series], pd.Series] | None = None) -> pd.Categorical:
    return _encode(rows[name], convert) if name in rows else _constant_text("", len(rows))


def _encode(column: pd.Series, convert: Callable[[pd.Series], pd.Series] | None = None) -> pd.Categorical:
    """Trimmed text. All work is done on the distinct values."""
    if isinstance(column.dtype, pd.CategoricalDtype) and not column.hasnans:
        codes, distinct = column.array.codes, column.array.categories
    else:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
    texts = pd.Series(distinct).astype(TEXT).fillna("").str.strip()
    merged, categories = pd.factorize(convert(texts) if convert else texts)
    return pd.Categorical.from_codes(merged[codes], categories, validate=False)


def _constant_text(text: str, length: int) -> pd.Categorical:
    return pd.Categorical.from_codes(np.broadcast_to(np.int8(0), length), pd.Index([text], TEXT), validate=False)


def _values(rows: pd.DataFrame, is_state: np.ndarray) -> tuple[np.ndarray, pd.Categorical, np.ndarray]:
    """Each row's number, its state, and whether it has neither."""
    given = rows["value"]
    if given.dtype.kind in "fiu" and ("state" in rows or not is_state.any()):
        numbers, states = given.to_numpy(float, na_value=np.nan), _encoded(rows, "state")
        return numbers, states, np.isnan(numbers) & (states == "")
    text = given.astype(TEXT).fillna("").str.strip()
    # Arrow's cast rounds correctly, which pandas' own parser does not promise.
    numbers = np.asarray(pc.cast(pa.array(text.where(text.str.match(_NUMBER) & ~is_state)), pa.float64()))
    absent = np.where(is_state, text == "", np.isnan(numbers) & text.str.lower().isin(ABSENT))
    return numbers, _encode(text.where(is_state, "")), absent


def _times(rows: pd.DataFrame, column: str, offset: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Clock times, offsets, and which were given but cannot be read."""
    given = rows[column] if column in rows else pd.Series(np.full(len(rows), "NaT", CLOCK))
    if given.dtype.kind != "M":
        clock, minutes = parse_iso(given)
        unreadable = clock.isna().to_numpy() & (_encode(given) != "") if clock.hasnans else np.zeros(len(rows), bool)
        return clock.to_numpy(CLOCK), minutes.to_numpy("float32"), unreadable
    minutes = rows[offset] if offset in rows else pd.Series(np.full(len(rows), np.nan, "float32"))
    if given.dt.tz is not None:
        minutes = (given.dt.tz_localize(None) - given.dt.tz_convert(None)).dt.total_seconds() // 60
        given = given.dt.tz_localize(None)
    # Copies, so that the batch's own block of columns can be freed.
    return given.to_numpy(CLOCK, copy=True), minutes.astype("float32").to_numpy(copy=True), np.zeros(len(rows), bool)


def _complete_offsets(columns: dict[str, Any]) -> None:
    """One end's offset tells the other's, which would otherwise be off by that much."""
    start, end = columns["offset"], columns["end_offset"]
    end = np.where(np.isnat(columns["end"]), np.float32("nan"), np.where(np.isnan(end), start, end))
    columns["offset"], columns["end_offset"] = np.where(np.isnan(start), end, start), end


def _in_canonical_units(
    values: np.ndarray, properties: pd.Categorical, units: pd.Categorical, vocabulary: Vocabulary, triage: _Triage
) -> np.ndarray:
    converted = values.copy()
    pairs = properties.codes.astype(np.int64) * len(units.categories) + units.codes
    for pair in pd.unique(pairs):
        property_code, unit_code = divmod(pair, len(units.categories))
        name, unit = properties.categories[property_code], units.categories[unit_code]
        if unit and name in vocabulary and unit != vocabulary[name].unit:
            own = pairs == pair
            try:
                converted[own] = to_canonical(values[own], unit, vocabulary[name])
            except UnitError as error:
                triage.refuse(own, str(error).replace("{}", "{ }"), units)
    return converted
