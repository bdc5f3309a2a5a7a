"""Columns that follow from a row's subject and time, and so are written but not read."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from sosynth.plugin import DAY


def study_days(rows: pd.DataFrame) -> pd.Series:
    """Whole days since each subject's first."""
    days = rows["time"].dt.normalize()
    return (days - days.groupby(rows["subject"]).transform("min")) // DAY


def _elapsed_seconds(rows: pd.DataFrame) -> pd.Series:
    return (rows["time"] - rows.groupby("subject")["time"].transform("min")) // pd.Timedelta(seconds=1)


OF_TIME: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "study-day": study_days,
    "day-number": lambda rows: study_days(rows) + 1,
    "visit-number": lambda rows: rows.groupby("subject")["time"].rank(method="dense").astype("Int64"),
    "elapsed-seconds": _elapsed_seconds,
    "month": lambda rows: rows["time"].dt.month,
    "weekday": lambda rows: rows["time"].dt.day_name(),
    "weekend": lambda rows: (rows["time"].dt.day_of_week >= 5).astype(int),
    "hour": lambda rows: rows["time"].dt.hour,
}
"""By the name that a mapping's `[derived]` gives them. Each takes a frame with `subject` and `time`."""
FIRST_ROW_NUMBERS = {"row-index": 0, "row-number": 1}


def nearest_visits(subjects: pd.Series, days: pd.Series, visits: Mapping[str, int]) -> pd.Series:
    """The position in the schedule of each row's day. A subject's later days get later visits, or -1 past the last."""
    schedule = np.sort(list(visits.values()))
    pairs = pd.DataFrame({"subject": subjects, "day": days})
    distinct = pairs.drop_duplicates().sort_values("day", kind="stable")
    nearest = pd.Series(np.searchsorted((schedule[1:] + schedule[:-1]) / 2, distinct["day"]), index=distinct.index)
    rank = distinct.groupby("subject").cumcount()
    spare = (len(schedule) - rank.groupby(distinct["subject"]).transform("size")).clip(lower=0)
    position = (nearest - rank).groupby(distinct["subject"]).cummax().clip(0, spare) + rank
    distinct["position"] = position.where(position < len(schedule), -1)
    return pairs.merge(distinct, how="left", on=["subject", "day"])["position"].set_axis(subjects.index)


def visit_labels(visits: Mapping[str, int]) -> list[str]:
    """In the order of the schedule."""
    return sorted(visits, key=lambda label: visits[label])
