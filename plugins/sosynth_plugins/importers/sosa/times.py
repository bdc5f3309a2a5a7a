"""The times of observations, from XSD literals and OWL-Time durations."""

import re

import numpy as np
import pandas as pd

from sosynth.plugin import DAY, parse_iso
from sosynth_plugins.importers.sosa.names import last_segment
from sosynth_plugins.importers.sosa.triple_index import NONE, Nodes, TripleIndex

_DATE = r"^(\d{4}-\d\d-\d\d)(Z|[-+]\d\d:\d\d)?$"
_SECONDS = {"weeks": 604_800, "days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
"""Months and years have no fixed length, so a duration with any is unreadable."""
_XSD_DURATION = re.compile(
    r"^P(?:0+Y)?(?:0+M)?(?:(?P<weeks>\d+)W)?(?:(?P<days>\d+)D)?"
    r"(?:T(?:(?P<hours>\d+)H)?(?:(?P<minutes>\d+)M)?(?:(?P<seconds>\d+(?:\.\d+)?)S)?)?$",
    re.ASCII,
)
_LONGEST_SECONDS = 100 * 366 * 86_400


def times_of(graph: TripleIndex, links: pd.DataFrame) -> pd.DataFrame:
    """The frame's four columns of time. A phenomenon with only a date lasted that day, as does a `daily` property."""
    time, offset, is_date = _parsed(graph, links["time"])
    end, end_offset, _ = _parsed(graph, links["end"])
    if (links["duration"] != NONE).any():
        codes, nodes = pd.factorize(links["duration"].to_numpy())
        length = _durations(graph, nodes).take(codes).set_axis(links.index)
        time, end = time.mask(links["time"] == NONE, end - length), end.mask(links["end"] == NONE, time + length)
    is_instant = (links["end"] == NONE) & (links["duration"] == NONE)
    whole_day = is_instant & (links["daily"] | (is_date & links["of phenomenon"]))
    time = time.mask(whole_day, time.dt.normalize())
    return pd.DataFrame(
        {"time": time, "offset": offset, "end": end.mask(whole_day, time + DAY), "end_offset": end_offset}
    )


def _parsed(graph: TripleIndex, literals: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Clock times, offsets, and which literals are only a date."""
    codes, nodes = pd.factorize(literals.to_numpy())
    text = graph.texts(nodes).str.strip()
    is_date, next_day = text.str.match(_DATE), text.str.contains("T24:00:00", regex=False)
    text = text.str.replace(_DATE, r"\1T00:00\2", regex=True).str.replace("T24:00:00", "T00:00:00")
    # The W3C's own example has a fourth field of zeros.
    clock, offset = parse_iso(text.str.replace(r"(T\d\d:\d\d:\d\d):00", r"\1", regex=True))
    clock, offset, is_date = (
        each.take(codes).set_axis(literals.index) for each in (clock.mask(next_day, clock + DAY), offset, is_date)
    )
    return clock, offset, is_date


def _durations(graph: TripleIndex, nodes: Nodes) -> pd.Series:
    """An `xsd:duration`, a `time:Duration` or a `time:DurationDescription`. NaT where it is none of them."""

    def number(predicate: str) -> pd.Series:
        return pd.to_numeric(graph.texts(graph.unique_link(predicate)[nodes]), errors="coerce").astype(float)

    parts = graph.texts(nodes).str.strip().str.extract(_XSD_DURATION).astype(float)
    parts = parts.fillna(pd.DataFrame({name: number(f"time:{name}") for name in _SECONDS}))
    units = graph.texts(graph.unique_link("time:unitType")[nodes])
    unit_seconds = np.array(
        [_SECONDS.get(last_segment(each).removeprefix("unit").lower() + "s") for each in units], float
    )
    seconds = (
        (parts * pd.Series(_SECONDS)).sum(axis=1, min_count=1).fillna(number("time:numericDuration") * unit_seconds)
    )
    is_fixed = (number("time:months").fillna(0) == 0) & (number("time:years").fillna(0) == 0)
    return pd.to_timedelta(seconds.where(is_fixed & seconds.between(0, _LONGEST_SECONDS)), unit="s").dt.as_unit("us")
