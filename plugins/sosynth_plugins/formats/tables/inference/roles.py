"""What each of a table's other columns is: an attribute, a measure, a function of the time, or left out."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import MIN_GROUP_SIZE, TEXT
from sosynth_plugins.formats.tables.column_names import PERSON_NAME, is_identifier_name, subject_rank, words_of
from sosynth_plugins.formats.tables.derived import FIRST_ROW_NUMBERS, OF_TIME, nearest_visits, study_days
from sosynth_plugins.formats.tables.inference.profile import MOST, ColumnProfile
from sosynth_plugins.formats.tables.inference.subjects import count_groups
from sosynth_plugins.formats.tables.inference.time_columns import LONGEST_SCHEDULE, common_labels, is_counted_name
from sosynth_plugins.formats.tables.measure_names import slug
from sosynth_plugins.formats.tables.numbers import CLOCK_CELL, NO_ANSWER

_CATEGORY_LEVELS = 100
IDENTIFIER, FREE_TEXT, OTHER_DATES = "IDs, names or notes", "free text", "other dates or times"
_ID_DIGITS = 6
_LONGEST_ANSWER = 80
SEX_NAMES = ("sex", "gender", "geschlecht", "sexe", "sexo")
SEXES = {
    **dict.fromkeys(("m", "male", "man", "männlich", "homme", "hombre"), "male"),
    **dict.fromkeys(("f", "female", "woman", "w", "weiblich", "femme", "mujer"), "female"),
}
_TIME_WORDS = {"day", "days", "dy", "visit", "weekday", "weekend", "dow", "month", "hour", "seconds", "time", "night"}
_PERSONAL_CELL = r".*(@.+\.|://|\d{3}[- .]\d{2,4}[- .]\d{4}).*"


@dataclass(frozen=True)
class RowKeys:
    """Who and when each row of the sample is about."""

    subjects: np.ndarray
    files: np.ndarray
    times: pd.Series | None

    @property
    def people(self) -> int:
        return count_groups(self.subjects)


def is_constant_within(column: ColumnProfile, groups: np.ndarray) -> bool:
    """Leaving aside the rows in which it is empty."""
    present = column.present
    return count_groups(groups[present], column.codes[present]) == count_groups(groups[present])


def why_withheld(column: ColumnProfile, keys: RowKeys) -> str | None:
    """Why a column never travels, if so."""
    if is_identifier_name(column.name) or subject_rank(column.name) >= PERSON_NAME or not column.name:
        return IDENTIFIER
    if column.kind == "date" or (
        column.kind == "clock" and not all(map(re.compile(CLOCK_CELL).match, column.distinct))
    ):
        return OTHER_DATES
    present = column.present
    is_personal = is_constant_within(column, keys.subjects)
    holders = count_groups(keys.subjects[present]) if is_personal else int(present.sum())
    is_unique = holders >= MIN_GROUP_SIZE and column.level_count >= (1 if column.kind == "number" else 0.8) * holders
    if column.kind == "number":
        return IDENTIFIER if _are_serial_numbers(column, is_unique) else None
    if column.kind != "text":
        return None
    cells = pd.Series(column.distinct, dtype=TEXT)
    if (is_unique and is_personal) or cells.str.fullmatch(_PERSONAL_CELL).mean() > 0.5:
        return IDENTIFIER
    is_open_ended = is_unique or (column.level_count > _CATEGORY_LEVELS and column.level_count > holders / 10)
    return FREE_TEXT if is_open_ended or cells.str.len().median() > _LONGEST_ANSWER else None


def _are_serial_numbers(column: ColumnProfile, is_unique: bool) -> bool:
    cells = pd.Series(column.distinct, dtype=TEXT)
    if not is_unique or not cells.str.isdigit().all():
        return False
    is_consecutive = len(cells) > 2 * MIN_GROUP_SIZE and np.ptp(column.numbers.dropna()) == len(cells) - 1
    return bool(is_consecutive or cells.str.len().min() >= _ID_DIGITS or cells.str.match(r"0\d").any())


def derivation(column: ColumnProfile, keys: RowKeys, is_complete: bool) -> str | None:
    """The kind of derived column that gives these cells."""
    if column.kind == "number" and column.is_whole and len(keys.files) > 2:
        steps = column.numbers.groupby(keys.files).diff().dropna()
        first = {number: kind for kind, number in FIRST_ROW_NUMBERS.items()}.get(column.numbers.iloc[0])
        counts_rows = (steps == 1).all() if is_complete else (steps > 0).all() and steps.median() == 1
        if first and len(steps) and counts_rows and (not column.name or keys.people > 1 or subject_rank(column.name)):
            return first
    if keys.times is None or column.level_count < 2 or column.present[keys.times.notna()].mean() < MOST:
        return None
    rows = pd.DataFrame({"subject": keys.subjects, "time": keys.times})
    if column.kind == "date":
        return "date" if (column.times == keys.times.dt.normalize())[column.present].all() else None
    if column.kind not in ("number", "text"):
        return None
    given = column.numbers if column.kind == "number" else column.cells
    # A count of visits is one under any name. Other columns may agree with the calendar by chance.
    kinds = ["visit-number"] if column.level_count > 3 and keys.people > 1 else []
    for kind in OF_TIME if _TIME_WORDS & set(words_of(column.name)) else kinds:
        if (kind == "weekday") == (column.kind == "text") and (OF_TIME[kind](rows) == given)[
            column.present
        ].mean() >= 0.99:
            return kind
    return None


def visit_schedule(column: ColumnProfile, keys: RowKeys) -> dict[str, int]:
    """Where a column labels visits that the table also dates: the typical study day of each."""
    if keys.times is None or not is_counted_name(column.name) or not 1 < column.level_count <= LONGEST_SCHEDULE:
        return {}
    days = study_days(pd.DataFrame({"subject": keys.subjects, "time": keys.times}))
    labels = common_labels(column, keys.subjects, keys.people)
    typical = days.groupby(column.cells).median().reindex(labels).dropna().round().astype(int).sort_values()
    if not typical.is_unique or len(typical) < 2:
        return {}
    visits, timed = {str(label): int(day) for label, day in typical.items()}, days.notna()
    position = nearest_visits(pd.Series(keys.subjects)[timed], days[timed] + typical.min(), visits)
    # The labels are written from the schedule, so it must give most of them back.
    return visits if (typical.index[position] == column.cells[timed].array).mean() >= MOST else {}


def attribute_keys(column: ColumnProfile, keys: RowKeys) -> dict[str, Any] | None:
    """Its keys in a mapping, if it says something of a person and not of a moment."""
    present, name = column.present, slug(column.name.removeprefix("subject:"))
    if not is_constant_within(column, keys.subjects) and not _is_age(column, name, keys):
        return None
    has_value = pd.Series(present).groupby(keys.subjects)
    is_first = has_value.cumcount().to_numpy() == 0
    rows = has_value.transform("any").to_numpy()
    once = not present[~is_first].any() and not is_first.all()
    # What was measured once, in a later row, is constant only for want of a second value.
    if not once and present[rows].mean() < 0.5 and name not in ("sex", "gender", "age"):
        return None
    strays = column.cleaning.get("recode", {})
    spec: dict[str, Any] = {"attribute": name, "recode": strays}
    recode = {cell: SEXES.get(strays.get(cell, cell).lower()) for cell in (*column.distinct, *strays)}
    if name in SEX_NAMES and any(recode.values()):
        spec = {"attribute": "sex", "recode": {old: new for old, new in recode.items() if new and old != new}}
    elif name in ("age", "age-group") and column.kind == "text":
        spec["attribute"] = "age-band"
    return spec | {"missing": column.markers(NO_ANSWER), "once": once}


def _is_age(column: ColumnProfile, name: str, keys: RowKeys) -> bool:
    """A birthday during the study does not make age a measure."""
    ages = column.numbers.groupby(keys.subjects)
    return name in ("age", "age-years") and column.kind == "number" and (ages.max() - ages.min()).max() <= 1
