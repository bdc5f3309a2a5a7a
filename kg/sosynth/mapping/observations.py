"""Observations and their intervals."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping.iris import Iris
from sosynth.observations.frame import elapsed
from sosynth.observations.times import format_iso
from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import STRING, Block, coded, describe, distinct, doubles, join, segments, strings, typed

INTERVAL = ["time", "offset", "end", "end_offset", "period"]


def observation_blocks(rows: pd.DataFrame, iris: Iris, occurrences: pa.Array) -> Iterator[Block]:
    """The rows' index gives their positions. `occurrences` holds what each row happened during."""
    subject_codes, subjects = pd.factorize(rows["subject"])
    property_codes, properties = pd.factorize(rows["property"])
    sensor_codes, sensors = distinct(rows[["subject", "sensor"]])
    episode_codes, episodes = distinct(rows[["subject", "episode"]])
    time_codes, times = distinct(rows[INTERVAL])
    instant = times["end"].isna()
    result_times = format_iso(
        times["end"].mask(instant, times["time"]), times["end_offset"].mask(instant, times["offset"])
    )
    result_codes, result_times = pd.factorize(result_times)
    nodes = iris.local("o", rows.index.to_numpy())
    yield from describe(
        nodes,
        {
            "a": "sosa:Observation",
            "sosa:hasFeatureOfInterest": coded(subject_codes, iris.subjects(pd.Series(subjects))),
            "sosa:observedProperty": coded(property_codes, property_terms(pd.Series(properties))),
            "sosa:madeBySensor": coded(sensor_codes, iris.owned(sensors, "sensor")),
            "sosa:resultTime": coded(result_codes[time_codes], typed(result_times, "xsd:dateTime")),
            "sosa:hasSimpleResult": doubles(rows["value"]),
            "sos:during": occurrences,
            "sos:inEpisode": coded(_only(episode_codes, rows["episode"] != ""), iris.owned(episodes, "episode")),
        },
    )
    yield from describe(nodes, {"sosa:hasSimpleResult": strings(rows["state"])})
    if not instant.all():
        intervals = coded(_only(time_codes, rows["end"].notna()), interval_terms(times, iris))
        yield from describe(nodes, {"sosa:phenomenonTime": intervals})


def _only(codes: np.ndarray, wanted: pd.Series) -> np.ndarray:
    return np.where(wanted, codes, -1)


def property_terms(names: pd.Series) -> pa.Array:
    return join(f"<{iri('prop:')}", names, ">")


def interval_terms(rows: pd.DataFrame, iris: Iris) -> pa.Array:
    return iris.local("interval", _starts(rows), "/", _ends(rows), "/", segments(rows["period"]))


def interval_blocks(rows: pd.DataFrame, iris: Iris) -> Iterator[Block]:
    """Each distinct interval of the rows, once."""
    intervals = rows.loc[rows["end"].notna(), INTERVAL].drop_duplicates()
    if intervals.empty:
        return
    starts, ends = _starts(intervals), _ends(intervals)
    days = pa.array(intervals["time"].where(intervals["period"] == "day"))
    week = pc.iso_calendar(days).flatten()
    yield from describe(
        interval_terms(intervals, iris),
        {
            "a": "time:Interval",
            "time:hasBeginning": iris.local("instant", starts),
            "time:hasEnd": iris.local("instant", ends),
            "sos:period": strings(intervals["period"]),
            "sos:minutes": doubles(elapsed(intervals) / 60),
            "sos:week": join('"', week[0], "-W", pc.utf8_lpad(week[1].cast(STRING), 2, "0"), '"'),
        },
    )
    bounds = pd.concat([starts, ends]).drop_duplicates()
    yield from describe(
        iris.local("instant", bounds), {"a": "time:Instant", "time:inXSDDateTime": typed(bounds, "xsd:dateTime")}
    )


def _starts(rows: pd.DataFrame) -> pd.Series:
    return format_iso(rows["time"], rows["offset"])


def _ends(rows: pd.DataFrame) -> pd.Series:
    return format_iso(rows["end"], rows["end_offset"])
