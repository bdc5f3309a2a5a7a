"""The tables of observations and of their intervals."""

from collections.abc import Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.columns import doubles, node_table, optional_texts, property_iris, texts
from sosynth.mapping.kinds import VARCHAR
from sosynth.mapping.rendering import distinct_rows
from sosynth.rdf.triples import join

_INTERVAL_KEY = ("start", "start_offset", "end", "end_offset", "period")
_MICROSECONDS_PER_MINUTE = 60_000_000


def observation_table(frame: pd.DataFrame, occurrence_keys: Mapping[str, pd.Series]) -> pa.Table:
    """The frame's index gives the positions. It may have the columns `warning`, `record` and `version`."""
    is_instant = frame["end"].isna()
    columns = {
        "position": frame.index.to_numpy(),
        "subject": texts(frame["subject"]),
        "property": property_iris(frame["property"]),
        "sensor": texts(frame["sensor"]),
        "start": frame["time"].mask(is_instant),
        "start_offset": frame["offset"].mask(is_instant),
        "end": frame["end"].mask(is_instant, frame["time"]),
        "end_offset": frame["end_offset"].mask(is_instant, frame["offset"]),
        "period": texts(frame["period"]),
        "value": doubles(frame["value"]),
        **{name: optional_texts(frame[name]) for name in ("state", "label", "episode", "warning") if name in frame},
        **occurrence_keys,
    }
    if "record" in frame:
        has_no_record = (frame["record"] == 0).to_numpy()
        columns |= {name: pa.array(frame[name].to_numpy(), mask=has_no_record) for name in ("record", "version")}
    return node_table("observations", columns)


def interval_tables(*referrers: pa.Table) -> dict[str, pa.Table]:
    """Each distinct interval that the tables' rows refer to, and its two instants."""
    spans = [_distinct(each.select(_INTERVAL_KEY).filter(each["start"].is_valid())) for each in referrers]
    intervals = _distinct(
        pa.concat_tables(each.set_column(4, "period", each["period"].cast(VARCHAR)) for each in spans)
    )
    key = {name: intervals[name].combine_chunks() for name in _INTERVAL_KEY}
    start, end = (
        pc.subtract(key[name].cast(pa.int64()), pc.multiply(key[offset].fill_null(0), _MICROSECONDS_PER_MINUTE))
        for name, offset in (("start", "start_offset"), ("end", "end_offset"))
    )
    seconds = pc.divide(pc.subtract(end, start).cast(pa.float64(), safe=False), 1e6)
    year, week, _ = pc.iso_calendar(pc.if_else(pc.equal(key["period"], "day"), key["start"], None)).flatten()
    details = {"minutes": pc.divide(seconds, 60.0), "week": join(year, "-W", pc.utf8_lpad(week.cast(VARCHAR), 2, "0"))}
    bounds = [pa.table({"time": key[name], "offset": key[f"{name}_offset"]}) for name in ("start", "end")]
    return {"intervals": node_table("intervals", key | details), "instants": _distinct(pa.concat_tables(bounds))}


def _distinct(rows: pa.Table) -> pa.Table:
    return rows.take(distinct_rows([each.combine_chunks() for each in rows.columns])[1])
