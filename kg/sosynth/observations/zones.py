"""Gives clock times the UTC offsets of a named zone."""

from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from sosynth.errors import UsageError
from sosynth.observations.frame import DAY, HOUR


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise UsageError(f"--timezone {name}: no such zone; give an IANA name such as Europe/Oslo") from error


def to_zone(clock: pd.Series, offset: pd.Series, zone: ZoneInfo) -> tuple[pd.Series, pd.Series]:
    """The same moments as clock times and offsets of the zone."""
    moments = clock - offset.to_numpy().astype("timedelta64[m]")
    local = _clock(moments, zone)
    return local, _minutes(local - moments)


def attach_zone(frame: pd.DataFrame, zone: ZoneInfo) -> pd.DataFrame:
    """Times in UTC move to the zone's clock, and those with another offset keep it.

    In the hour that comes twice, a sensor's rows are in the first pass until its clock steps back. A time in the
    hour that is skipped keeps the offset from before the change.
    """
    frame = frame.copy()
    in_utc = frame["offset"] == 0
    for column, name in (("time", "offset"), ("end", "end_offset")):
        local = to_zone(frame.loc[in_utc, column], frame.loc[in_utc, name].fillna(0), zone)
        frame.loc[in_utc, column], frame.loc[in_utc, name] = local

    rows = frame[frame["offset"].isna()]
    steps = rows.groupby(["subject", "property", "sensor"])["time"].diff()
    is_newest_first = np.sign(steps.dt.total_seconds()).groupby(rows["subject"]).transform("sum") < 0
    rows = pd.concat([rows[~is_newest_first], rows[is_newest_first][::-1]])
    early, late = _offsets(rows["time"], zone)
    ambiguous = rows[early != late]
    sensor_day = [ambiguous["subject"], ambiguous["property"], ambiguous["sensor"], ambiguous["time"].dt.normalize()]
    latest = ambiguous["time"].groupby(sensor_day).cummax().groupby(sensor_day).shift()
    # Events may share a timestamp, but a measurement at the same clock time is an hour later.
    stepped_back = (ambiguous["time"] < latest) | ((ambiguous["time"] == latest) & ambiguous["value"].notna())
    offset = early.mask(stepped_back.groupby(sensor_day).cummax().reindex(rows.index, fill_value=False), late)

    start, length = rows["time"] - offset, rows["end"] - rows["time"]
    early, late = _offsets(rows["end"], zone)
    end = (rows["end"] - early).where(rows["end"] - early > start, rows["end"] - late)
    # Files give short periods by their length, so the hour from 01:00 lasts an hour whatever the clock does.
    end = end.mask((length >= pd.Timedelta(0)) & (length <= HOUR), start + length)
    end_clock = _clock(end, zone)
    end_clock = end_clock.mask(length >= DAY, rows["end"])

    frame.loc[rows.index, "end"] = end_clock.astype(frame["end"].dtype)
    for column, difference in (("offset", offset), ("end_offset", end_clock - end)):
        frame.loc[rows.index, column] = _minutes(difference)
    return frame


def _clock(moments: pd.Series, zone: ZoneInfo) -> pd.Series:
    return moments.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)


def _minutes(difference: pd.Series) -> pd.Series:
    return (difference.dt.total_seconds() // 60).astype("float32")


def _offsets(clock: pd.Series, zone: ZoneInfo) -> tuple[pd.Series, pd.Series]:
    """The offset of each clock time's first and last occurrence."""

    def read(times: pd.Series, first: bool) -> pd.Series:
        local = times.dt.tz_localize(zone, ambiguous=np.full(len(times), first), nonexistent="NaT")
        return times - local.dt.tz_convert(None)

    before_the_change = read(clock - 3 * HOUR, True)
    one, other = (read(clock, first).fillna(before_the_change) for first in (True, False))
    return one.where(one >= other, other), one.where(one <= other, other)
