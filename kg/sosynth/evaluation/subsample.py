"""Keeps the work bounded on large data: a subsample for the metrics and figures, and batches for people's summaries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sosynth.evaluation.result import Comparison
from sosynth.evaluation.statistics import subsample_indices
from sosynth.observations.frame import record_starts

_MAX_ROWS = 500_000
"""About so many observations of one data set are compared at once."""
_MAX_PEOPLE = 5_000
"""More people would only make differences certain that are too small to matter."""
_MIN_PEOPLE = 30
_MIN_RECORDS, _WANTED_RECORDS = 2, 14
"""Of one person. Recordings are shortened to the second before people are left out, and never to under the first."""


def subsampled(comparison: Comparison, max_rows: int = _MAX_ROWS) -> Comparison:
    """Some of the people with their first records, by one plan for the real and the synthetic data."""
    plan = _plan(max(comparison.real, comparison.synthetic, key=len), max_rows)
    if plan is None:
        return comparison
    real, synthetic = (_apply(each, *plan) for each in (comparison.real, comparison.synthetic))
    unseen = None if comparison.unseen is None else _apply(comparison.unseen, *plan)
    return replace(comparison, real=real, synthetic=synthetic, unseen=unseen, implausible=None)


def subsample(frame: pd.DataFrame, max_rows: int = _MAX_ROWS) -> pd.DataFrame:
    """The same for one frame."""
    plan = _plan(frame, max_rows)
    return frame if plan is None else _apply(frame, *plan)


def batches_of_people(frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Whole recordings of up to `_MAX_PEOPLE` subjects, dealt in turn into batches of about `_MAX_ROWS` rows."""
    frame = _some_people(frame, _MAX_PEOPLE)
    subject, names = pd.factorize(frame["subject"])
    count = max(1, min(len(names), -(-len(frame) // _MAX_ROWS)))
    for batch in range(count):
        yield frame[subject % count == batch]


def _plan(frame: pd.DataFrame, max_rows: int) -> tuple[int, int] | None:
    """How many people stay, and how many records of each. `None` where all do."""
    if len(frame) <= max_rows:
        return None
    records = _record_numbers(frame).groupby(pd.factorize(frame["subject"])[0]).max()
    affordable = max_rows * records.sum() / len(frame)
    people = min(len(records), max(_MIN_PEOPLE, int(affordable / min(records.mean(), _WANTED_RECORDS))))
    return people, max(_MIN_RECORDS, int(np.ceil(affordable / people)))


def _apply(frame: pd.DataFrame, people: int, records: int) -> pd.DataFrame:
    frame = _some_people(frame, people)
    return frame[(_record_numbers(frame) <= records).to_numpy()]


def _some_people(frame: pd.DataFrame, count: int) -> pd.DataFrame:
    names = frame["subject"].unique()
    return frame if len(names) <= count else frame[frame["subject"].isin(names[subsample_indices(len(names), count)])]


def _record_numbers(frame: pd.DataFrame) -> pd.Series:
    """Each row's record, counted from 1 within its subject."""
    return record_starts(frame.reset_index(drop=True)).groupby(pd.factorize(frame["subject"])[0]).rank(method="dense")
