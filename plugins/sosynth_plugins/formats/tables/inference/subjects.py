"""Which column says who a row is about."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sosynth.plugin import MIN_GROUP_SIZE
from sosynth_plugins.formats.tables.column_names import NOT_PEOPLE, OTHER_ID, PERSON_ID, subject_rank
from sosynth_plugins.formats.tables.inference.profile import MOST, ColumnProfile

_CODE_CELL = r"[A-Za-z]{1,12}[-_ ]?\d+|[0-9a-f-]{16,}"


class AmbiguousError(Exception):
    """The table allows several readings. The text names the choice, as what a mapping must say."""


def group_codes(*columns: np.ndarray) -> np.ndarray:
    """A number for each distinct combination."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        own = pd.factorize(column, use_na_sentinel=False)[0]
        codes = pd.factorize(codes * (own.max(initial=0) + 1) + own)[0]
    return codes


def count_groups(*columns: np.ndarray) -> int:
    return int(group_codes(*columns).max(initial=-1)) + 1


def find_subject(columns: Sequence[ColumnProfile], files: np.ndarray, times: np.ndarray | None) -> ColumnProfile | None:
    """`None` where each file is one person's. `times` are the codes of the likeliest column of times."""
    usable = [each for each in columns if each.kind in ("number", "text") and each.cells.ne("").mean() >= MOST]
    ranked = [each for each in usable if subject_rank(each.name) and not _numbers_the_rows(each, files, times)]
    # A flag such as `patient` = 0 or 1, and a study's one ID, lose to any column that tells more people apart.
    finest = max((len(each.levels) for each in ranked if subject_rank(each.name) > OTHER_ID), default=0)
    ranked = [each for each in ranked if len(each.levels) > 2 or len(each.levels) >= finest]
    if times is not None:
        repeating = [each for each in ranked if len(each.levels) < len(files) and subject_rank(each.name) > OTHER_ID]
        ranked = repeating or ranked
    best = max(map(subject_rank, (each.name for each in ranked)), default=0)
    if best > OTHER_ID or (best and times is None):
        return _the_one([each for each in ranked if subject_rank(each.name) == best])
    if times is None:
        return None
    found = _by_structure([each for each in usable if not NOT_PEOPLE.search(each.name.lower())], files, times)
    # In a table of people, what looked like times is one more fact about them.
    listed = (each for each in ranked if each.kind == "text" and len(each.levels) == len(files))
    return found or next(listed, None)


def _numbers_the_rows(column: ColumnProfile, files: np.ndarray, times: np.ndarray | None) -> bool:
    """An `id` that is new in each row of one series must not turn one person into many."""
    if times is None or subject_rank(column.name) == PERSON_ID or len(files) < 3:
        return False
    return count_groups(files, column.codes) == count_groups(files, times) == len(files)


def _the_one(candidates: list[ColumnProfile]) -> ColumnProfile:
    """Of columns that are equally likely by name, the one that they all come down to."""
    first = max(candidates, key=lambda each: len(each.levels))
    for other in candidates:
        # `SUBJID` may repeat across sites where `USUBJID` does not.
        is_coarser = count_groups(first.codes, other.codes) == len(first.levels)
        is_same = is_coarser and len(other.levels) == len(first.levels)
        if not is_same and not (is_coarser and "usubj" in first.name.lower()):
            raise AmbiguousError(f'whether the people are in {first.name} or in {other.name}: subject = "COLUMN"')
    return first


def _by_structure(columns: list[ColumnProfile], files: np.ndarray, times: np.ndarray) -> ColumnProfile | None:
    """Where no name helps: a column whose every level has a series of its own."""
    moments, rows = count_groups(files, times), len(files)
    merits = {}
    for column in columns:
        levels = len(column.levels)
        if not 1 < levels <= rows / 2 or (column.kind == "number" and not column.is_whole):
            continue
        is_sorted = 1 + int((np.diff(column.codes) != 0).sum()) == levels
        pairs = count_groups(files, times, column.codes)
        tells_apart = pairs > moments
        # Each level has most times, once: a measure that happens to differ at equal times has far more levels.
        is_panel = tells_apart and pairs >= MOST * rows and pairs >= levels * moments / 2
        is_coded = bool(subject_rank(column.name) or column.cells.str.fullmatch(_CODE_CELL).all())
        is_first = column is columns[0] and column.kind == "text"
        if (is_coded and (is_sorted or levels >= MIN_GROUP_SIZE)) or (
            tells_apart and (is_coded or is_first or (levels > 2 and (is_sorted or is_panel)))
        ):
            merits[column] = (bool(subject_rank(column.name)), is_panel, is_sorted, levels)
    best = max(merits, key=lambda each: merits[each], default=None)
    if best and subject_rank(best.name):
        return _the_one([each for each in merits if subject_rank(each.name)])
    return best
