"""The tables of series and day totals, stated once so that queries need not scan or pool observations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.columns import doubles, node_table, property_iris
from sosynth.mapping.kinds import VARCHAR
from sosynth.observations.frame import SERIES
from sosynth.rdf.namespaces import iri

_COMBINED = {"count": "sum", "sum": "sum", "sum_of_squares": "sum", "lowest": "min", "highest": "max"}
"""The statistics of a series, and how those of several batches combine."""


def series_statistics(observations: pa.Table) -> pa.Table:
    """A row for each series. Those of several batches can be combined."""
    values = observations["value"]
    rows = (
        observations.select(SERIES).append_column("value", values).append_column("square", pc.multiply(values, values))
    )
    measures = [([], "count_all"), ("value", "sum"), ("square", "sum"), ("value", "min"), ("value", "max")]
    found = rows.group_by(SERIES, use_threads=False).aggregate(measures)
    columns = {name: found[name].cast(VARCHAR) for name in SERIES}
    return pa.table(columns | dict(zip(_COMBINED, found.drop_columns(SERIES).columns, strict=True)))


def series_table(statistics: Sequence[pa.Table]) -> pa.Table:
    found = pa.concat_tables(statistics).group_by(SERIES, use_threads=False).aggregate([*_COMBINED.items()])
    columns = {name: found[name] for name in SERIES} | {name: found[f"{name}_{how}"] for name, how in _COMBINED.items()}
    names = pc.utf8_slice_codeunits(found["property"], len(iri("prop:")))
    return node_table("series", {name: each.combine_chunks() for name, each in (columns | {"name": names}).items()})


def total_table(totals: pd.DataFrame, first_number: int) -> pa.Table:
    columns = {
        "number": first_number + np.arange(len(totals)),
        "subject": totals["subject"],
        "property": property_iris(totals["property"]),
        "start": totals["time"],
        "start_offset": totals["offset"],
        "end": totals["end"],
        "end_offset": totals["end_offset"],
        "period": ["day"] * len(totals),
        "source_period": totals["period"],
        "sum": doubles(totals["value"]),
    }
    return node_table("totals", columns)
