"""The tables of series and day totals, stated once so that queries need not scan or pool observations."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.mapping.columns import doubles, node_table, property_iris
from sosynth.observations.frame import SERIES


def series_statistics(rows: pd.DataFrame) -> pd.DataFrame:
    """Indexed by series. Those of several batches can be combined."""
    groups = rows[[*SERIES, "value"]].assign(square=rows["value"] ** 2).groupby(SERIES)
    return groups["value"].agg(["size", "min", "max"]).join(groups[["value", "square"]].sum(min_count=1))


def series_table(statistics: Sequence[pd.DataFrame]) -> pa.Table:
    groups = pd.concat(statistics).groupby(SERIES)
    sums = groups[["size", "value", "square"]].sum(min_count=1).reset_index()
    columns = {
        "name": sums["property"],
        "period": sums["period"],
        "property": property_iris(sums["property"]),
        "count": sums["size"],
        "sum": doubles(sums["value"]),
        "sum_of_squares": doubles(sums["square"]),
        "lowest": doubles(groups["min"].min()),
        "highest": doubles(groups["max"].max()),
    }
    return node_table("series", columns)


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
