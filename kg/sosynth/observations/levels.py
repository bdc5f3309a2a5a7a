"""Activity levels, from the step bands in the ontology."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from sosynth.observations.frame import daily_records
from sosynth.observations.totals import with_day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES, ontology

ACTIVITY_LEVEL = "activity-level"


def activity_level(steps: pd.Series) -> pd.Series:
    """The level, 0 to 4, of each day's steps. NaN for a day with no steps, when the tracker was not worn."""
    levels = np.searchsorted(_bands(), steps.to_numpy(float), side="right") - 1
    return pd.Series(levels, index=steps.index, dtype=float).where(steps > 0)


def daily_levels(frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.Series:
    """The level of each `subject` on each day with steps, which is its `time`."""
    records = daily_records(with_day_totals(frame[frame["property"] == "steps"], vocabulary))
    return activity_level(records.reindex(columns=["subject", "time", "steps"]).set_index(["subject", "time"])["steps"])


def steps_of(level: int) -> tuple[float, float]:
    """The fewest and most steps of a day at this level."""
    least, above = [*_bands(), np.inf][level : level + 2]
    return max(least, 1), above - 1


@cache
def _bands() -> list[float]:
    rows: Any = ontology().query(
        "SELECT ?steps { [] a sos:ActivityLevel ; sos:minimumSteps ?steps }", prefixes=PREFIXES
    )
    return sorted(float(row[0].value) for row in rows)
