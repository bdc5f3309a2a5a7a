"""A batch of whole subjects as node tables."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd
import pyarrow as pa

from sosynth.mapping.observations import interval_tables, observation_table
from sosynth.mapping.occurrences import occurrences
from sosynth.mapping.subjects import subject_tables
from sosynth.observations.frame import as_frame

NUMBERS_PER_BATCH = 10**9
"""Each batch numbers its strides, occurrences and totals from its own multiple of this, so none waits for another."""


@dataclass(frozen=True)
class SubjectRows:
    """All that a part holds of some subjects."""

    frame: pd.DataFrame
    """An observation frame. It may also have a source's `record` and `version`. With the column `warning`, which is
    empty for a plausible row, it has been through the gate."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    nominal: Collection[str] = ()
    """The subjects whose dates are nominal."""
    earlier: pd.DataFrame = field(default_factory=lambda: as_frame({}))
    """Their rows in the data set's earlier parts."""
    totals: pd.DataFrame | None = None
    """The day totals to state, where they are not those of the plausible rows."""


def node_tables(rows: SubjectRows, batch: int = 0) -> dict[str, pa.Table]:
    """All but the summaries, with plausible and implausible observations together. Only those may be empty."""
    during = occurrences(rows.frame, batch * NUMBERS_PER_BATCH)
    observations = observation_table(rows.frame, during.keys)
    tables = {
        "observations": observations,
        **interval_tables(observations),
        **subject_tables(rows.frame, observations, rows.earlier, rows.attributes, rows.nominal),
        **during.tables,
    }
    return {name: table for name, table in tables.items() if len(table) or name == "observations"}
