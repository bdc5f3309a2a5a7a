"""Tables with several rows for one subject and time, and the column that tells those rows apart."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sosynth_plugins.formats.tables.column_names import words_of
from sosynth_plugins.formats.tables.inference.profile import MOST, ColumnProfile
from sosynth_plugins.formats.tables.inference.roles import is_constant_within
from sosynth_plugins.formats.tables.inference.sample import TRACKED_LEVELS
from sosynth_plugins.formats.tables.inference.subjects import count_groups

_KEY_LEVELS = 30
_REPEATED_SHARE = 0.2
_MEASURE = re.compile(
    r".*(variable|measure|measurement|test|testcd|parameter|param|paramcd|type|item|metric|analyte|property|signal|"
    r"concept|question|vital|vitalsign|lab|feature|observation|indicator|outcome|scale|assay|marker|result)"
    r"(name|code|id|label|cd)?|code|name|key|label|description|var"
)
_VALUE = re.compile(r".*(value|valuenum|valueasnumber|result|orres|stresn)|aval|val|reading|score|response|answer")
_PLAIN_VALUE = re.compile(r"val|avalc?|.*(value|valuenum|result|orres|stresn|stresc)")
_UNIT = re.compile(r".*(units?|uom|orresu|stresu|unitsourcevalue)|avalu")


@dataclass(frozen=True)
class LongColumns:
    """The columns of a table that names the measure in each row."""

    measure: ColumnProfile
    value: ColumnProfile
    unit: ColumnProfile | None


def _key(column: ColumnProfile) -> str:
    return "".join(words_of(column.name))


def is_unit_name(name: str) -> bool:
    return bool(_UNIT.fullmatch("".join(words_of(name))))


def is_value_name(name: str) -> bool:
    return bool(_PLAIN_VALUE.fullmatch("".join(words_of(name))))


def long_by_names(names: Sequence[str]) -> dict[str, str]:
    """The keys of a mapping for a long table, if the header alone shows that it is one."""
    values = [name for name in names if is_value_name(name) and not is_unit_name(name)]
    measures = [name for name in names if name not in values and _MEASURE.fullmatch("".join(words_of(name)))]
    if not values or not measures:
        return {}
    # Some tables also give each value as text, and have a `type` beside the name of the measure.
    value = max(values, key=lambda name: "num" in name.lower() or "stresn" in name.lower())
    keys = {"property": min(measures, key=lambda name: words_of(name)[-1:] in [("type",), ("label",)]), "value": value}
    after = [*names[names.index(value) :], *names]
    unit = next(filter(is_unit_name, after), None)
    return keys | ({"unit": unit} if unit else {})


def find_long(columns: Sequence[ColumnProfile], subjects: np.ndarray, moments: np.ndarray) -> LongColumns | None:
    """By the columns' names or, failing that, where one text column and one other vary within a subject and time."""
    values = [each for each in columns if _VALUE.fullmatch(_key(each)) and not is_unit_name(each.name)]
    values = [each for each in values if each.kind in ("number", "text", "pair")]
    value = max(values, key=lambda each: each.kind == "number" and each.present.mean() >= MOST, default=None)
    measures = [
        each
        for each in columns
        if each is not value
        and _MEASURE.fullmatch(_key(each))
        and (each.kind == "text" or (each.kind == "number" and re.search("id$|code$", _key(each))))
        and each.level_count <= TRACKED_LEVELS
        and each.present.mean() >= MOST
        and (each.level_count == 1 or not is_constant_within(each, subjects))
        and not (values and each in values and each.level_count > _KEY_LEVELS)
    ]
    measure = max(measures, key=lambda each: (count_groups(moments, each.codes), each.kind == "text"), default=None)
    if (
        value
        and measure
        and (is_value_name(value.name) or count_groups(moments, measure.codes) > count_groups(moments))
    ):
        return LongColumns(measure, value, _unit_column(columns, value))
    key = find_row_key(columns, moments)
    varying = [each for each in columns if each is not key and not is_constant_within(each, moments)]
    others = [each for each in varying if not is_unit_name(each.name)]
    if key and key.kind == "text" and len(others) == 1 and (others[0] in values or len(varying) > 1):
        return LongColumns(key, others[0], _unit_column(columns, others[0]))
    return None


def _unit_column(columns: Sequence[ColumnProfile], value: ColumnProfile) -> ColumnProfile | None:
    """The first after the values, since a table may give them twice, each in its unit."""
    position = next(position for position, each in enumerate(columns) if each is value)
    ordered = [*columns[position + 1 :], *columns[:position]]
    return next((each for each in ordered if is_unit_name(each.name) and each.kind == "text"), None)


def find_row_key(columns: Sequence[ColumnProfile], moments: np.ndarray) -> ColumnProfile | None:
    """A column such as `eye` or `beep`, with which no subject and time repeats."""
    repeats = len(moments) - count_groups(moments)
    if repeats < _REPEATED_SHARE * len(moments):
        return None
    rows_a_moment = np.bincount(moments).max()
    candidates = [
        each
        for each in columns
        if (each.kind == "text" or (each.kind == "number" and each.is_whole))
        and 1 < len(each.levels) <= min(_KEY_LEVELS, 2 * rows_a_moment)
        and each.present.all()
        and len(moments) - count_groups(moments, each.codes) <= 0.02 * repeats
    ]
    return min(candidates, key=lambda each: len(each.levels), default=None)
