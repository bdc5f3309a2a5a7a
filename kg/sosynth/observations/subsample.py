"""Subsamples that bound the work on large data. The same data always gives the same one."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import record_starts

SUBSAMPLE_ROWS = 500_000
"""About so many observations of one data set are compared at once."""
_MIN_PEOPLE, _MIN_RECORDS = 30, 2
_WANTED_RECORDS = 14


def subsample_indices(count: int, limit: int) -> np.ndarray:
    """At most so many of the numbers below `count`, in order, and the same ones every time."""
    return np.arange(count) if count <= limit else np.sort(np.random.default_rng(0).choice(count, limit, replace=False))


class SubsamplePlan(NamedTuple):
    """How many people stay, and how many of the first records of each. `None` keeps all."""

    people: int | None = None
    records: int | None = None

    @classmethod
    def for_largest(
        cls, *data: SubjectBatches, max_rows: int | None = None, wanted_records: int = _WANTED_RECORDS
    ) -> "SubsamplePlan":
        """Recordings are shortened to `wanted_records` before people are left out."""
        sizes = max((each.sizes for each in data), key=lambda each: each["rows"].sum())
        rows, records, max_rows = sizes["rows"].sum(), sizes["records"], max_rows or SUBSAMPLE_ROWS
        if rows <= max_rows:
            return cls()
        affordable = max_rows * records.sum() / rows
        people = min(len(records), max(_MIN_PEOPLE, int(affordable / min(records.mean(), wanted_records))))
        return cls(people, max(_MIN_RECORDS, int(np.ceil(affordable / people))))

    def apply(self, data: SubjectBatches) -> pd.DataFrame:
        if self.people is None or self.records is None:
            return data.whole()
        names, records = data.sizes.index, self.records
        chosen = names[subsample_indices(len(names), self.people)]
        return data.map(lambda frame: _first_records(frame[frame["subject"].isin(chosen)], records)).whole()


def subsample(data: pd.DataFrame | SubjectBatches, max_rows: int | None = None) -> pd.DataFrame:
    """Some of the people with their first records."""
    data = SubjectBatches.of([data]) if isinstance(data, pd.DataFrame) else data
    return SubsamplePlan.for_largest(data, max_rows=max_rows).apply(data)


def _first_records(frame: pd.DataFrame, count: int) -> pd.DataFrame:
    starts = record_starts(frame.reset_index(drop=True))
    return frame[(starts.groupby(pd.factorize(frame["subject"])[0]).rank(method="dense") <= count).to_numpy()]
