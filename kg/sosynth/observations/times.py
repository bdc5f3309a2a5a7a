"""ISO 8601 text to and from the frame's pair of local clock time and UTC offset."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.observations.frame import CLOCK, TEXT

_ISO = (
    r"^(?P<year>\d{4})(?P<day>-\d\d-\d\d)(?:[Tt ](?P<clock>\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)"
    r" ?(?:(?P<zulu>[Zz])|(?P<sign>[+-])(?P<hours>0\d|1[0-4])(?::?(?P<minutes>[0-5]\d))?)?)?$"
)
_DAYS_IN_400_YEARS = 146_097


def parse_iso(text: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Clock times and offsets in minutes. What is not a date or a date and time in ISO 8601 gives NaT."""
    codes, distinct = pd.factorize(text.astype(TEXT).fillna(""))
    to_microseconds = pc.replace_substring_regex(pc.utf8_trim_whitespace(pa.array(distinct)), r"(\.\d{6})\d+", r"\1")
    found = pc.extract_regex(to_microseconds, _ISO)
    parts = pd.DataFrame(
        {field.name: pd.array(each, TEXT) for field, each in zip(found.type, found.flatten(), strict=True)}
    )
    # pandas 2 parses only the years 1678 to 2261. The calendar repeats every 400 years, so others are moved there.
    years = np.asarray(found.flatten()[0].cast(pa.int64()).fill_null(0))
    cycles = np.where(years > 0, (years - 1800) // 400, 0)
    moved = pd.Series(years - 400 * cycles).astype(TEXT).where(years > 0)
    written = moved + parts["day"] + "T" + parts["clock"].replace("", "00:00")
    # Clock times have no leap second, so one becomes the last moment of its minute.
    written = written.str.replace(r"(T\d\d:\d\d):60(\.\d+)?$", r"\1:59.999999", regex=True)
    clock = pd.to_datetime(written, format="ISO8601", errors="coerce").astype(CLOCK)
    clock += (cycles * _DAYS_IN_400_YEARS).astype("timedelta64[D]").astype("timedelta64[us]")
    hours, minutes = (parts[name].replace("", "0").astype(float) for name in ("hours", "minutes"))
    offset = ((hours * 60 + minutes) * np.where(parts["sign"] == "-", -1, 1)).where(parts["sign"] + parts["zulu"] != "")
    return (
        pd.Series(clock.to_numpy()[codes], index=text.index),
        pd.Series(offset.to_numpy("float32")[codes], index=text.index),
    )


def format_iso(clock: pd.Series, offset: pd.Series) -> pd.Series:
    """The reverse of `parse_iso`. Fractions of a second show where there are any, and NaT gives empty text."""
    codes, distinct = pd.factorize(clock.astype(CLOCK), use_na_sentinel=False)
    text = pc.cast(pa.array(distinct, pa.timestamp("us")), pa.large_string())
    text = pc.replace_substring(pc.replace_substring(text, " ", "T"), ".000000", "").take(codes)
    zone_codes, zones = pd.factorize(offset, use_na_sentinel=False)
    suffix = pa.array([_zone(minutes) for minutes in zones], pa.large_string()).take(zone_codes)
    joined = pc.binary_join_element_wise(text, suffix, pa.scalar("", pa.large_string()))
    return pd.Series(pd.array(joined.fill_null(""), TEXT), index=clock.index)


def _zone(minutes: float) -> str:
    if np.isnan(minutes):
        return ""
    hours, rest = divmod(abs(int(minutes)), 60)
    return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "Z"
