"""Series and day totals, stated once so that queries need not scan or pool observations."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.mapping.iris import Iris
from sosynth.mapping.observations import interval_blocks, interval_terms, property_terms
from sosynth.observations.frame import SERIES
from sosynth.rdf.triples import Block, describe, doubles, segments, strings, typed


def series_blocks(rows: pd.DataFrame, iris: Iris, kind: str) -> Iterator[Block]:
    """`kind` keeps the series of a part's two graphs apart."""
    groups = rows[[*SERIES, "value"]].assign(square=rows["value"] ** 2).groupby(SERIES)
    series = (
        groups["value"].agg(["size", "min", "max"]).join(groups[["value", "square"]].sum(min_count=1)).reset_index()
    )
    yield from describe(
        iris.local(kind, series["property"], "/", segments(series["period"])),
        {
            "a": "sos:Series",
            "sos:ofProperty": property_terms(series["property"]),
            "sos:period": strings(series["period"]),
            "sos:count": typed(series["size"], "xsd:integer"),
            "sos:sum": doubles(series["value"]),
            "sos:sumOfSquares": doubles(series["square"]),
            "sos:lowest": doubles(series["min"]),
            "sos:highest": doubles(series["max"]),
        },
    )


def total_blocks(totals: pd.DataFrame, iris: Iris) -> Iterator[Block]:
    if totals.empty:
        return
    days = totals.assign(period="day")
    yield from interval_blocks(days, iris)
    yield from describe(
        iris.local("total", np.arange(len(totals))),
        {
            "a": "sos:DayTotal",
            "sos:ofSubject": iris.subjects(totals["subject"]),
            "sos:ofProperty": property_terms(totals["property"]),
            "sos:onDay": interval_terms(days, iris),
            "sos:period": strings(totals["period"]),
            "sos:sum": doubles(totals["value"]),
        },
    )
