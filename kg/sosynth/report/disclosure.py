"""What the page may show: only aggregates that enough witnesses stand behind.

A witness is a person or, in a data set of too few people, a record.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.observations.frame import SERIES, UNKNOWN_PREFIX, count_people, people_of, record_starts

_LARGEST = 1e15
"""Values are capped here, so that their squares stay finite."""

Floats = NDArray[np.float64]
Series = tuple[str, str]
"""A property and a period."""


class Side:
    """The real or the synthetic observations, with no subject's name: `subject` and `witness` are numbers."""

    def __init__(self, frame: pd.DataFrame, by_record: bool) -> None:
        subjects, names = pd.factorize(frame["subject"])
        people = people_of(pd.Series(names, dtype=frame["subject"].dtype))
        starts, distinct = pd.factorize(record_starts(frame), use_na_sentinel=False)
        records, distinct = pd.factorize(subjects * len(distinct) + starts)
        self.people, self.records = count_people(people), len(distinct)
        self.rows = frame[[*SERIES, "time", "end", "state", "sensor", "label"]].reset_index(drop=True)
        self.rows["value"] = np.where(np.isfinite(frame["value"]), frame["value"].clip(-_LARGEST, _LARGEST), np.nan)
        self.rows["subject"], self.rows["record"] = subjects, records
        self.rows["witness"] = records if by_record else pd.factorize(people)[0][subjects]
        self.rows["dated"] = (people != UNKNOWN_PREFIX).to_numpy(bool)[subjects]
        self._positions = self.rows.groupby(SERIES).indices
        self.series: list[Series] = sorted(self._positions)

    def of(self, series: Series) -> pd.DataFrame:
        return self.rows.take(self._positions.get(series, []))


def witnesses(cells: ArrayLike, witness: ArrayLike, size: int) -> NDArray[np.intp]:
    """How many distinct witnesses each of `size` cells has."""
    return np.bincount(pd.unique(np.asarray(witness, int) * size + np.asarray(cells, int)) % size, minlength=size)


def common(rows: pd.DataFrame, column: str) -> list[str]:
    """The texts in a column that enough witnesses share, the most frequent first."""
    counts = rows.loc[rows[column] != ""].groupby(column)["witness"].agg(["nunique", "size"])
    return list(
        counts.loc[counts["nunique"] >= MIN_GROUP_SIZE, "size"].sort_values(ascending=False, kind="stable").index
    )


class Disclosure:
    """Both sides, and a list of what was kept off the page.

    `guarded` says that the synthetic data may be real people's, so that it shows only where the real data does.
    """

    def __init__(self, real: pd.DataFrame, synthetic: pd.DataFrame, guarded: bool, withheld: Iterable[str]) -> None:
        self.guarded, self.withheld = guarded, list(withheld)
        self.few, small_sample = (count_people(each["subject"]) < MIN_GROUP_SIZE for each in (real, synthetic))
        self.witness = "records" if self.few else "people"
        self.real, self.synthetic = Side(real, self.few), Side(synthetic, self.few or (small_sample and not guarded))
        self.sides = self.real, self.synthetic

    def shows(self, series: Series) -> bool:
        """A series that only the synthetic data has can give nothing away, unless that data may be real."""
        side = self.real if series in self.real.series or self.guarded else self.synthetic
        return side.of(series)["witness"].nunique() >= MIN_GROUP_SIZE

    def paired(self, real: Floats, synthetic: Floats) -> tuple[Floats, Floats]:
        """Two aggregates of one shape, in which NaN is withheld, as they may be drawn."""
        return real, np.where(np.isnan(real), np.nan, synthetic) if self.guarded else synthetic
