"""The local clock of an export's records.

The Health app writes every time with the UTC offset of the day of export. The moment is right, but for half of the
year the clock time is an hour off, and with it the day of whatever happened near midnight.
"""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from sosynth.plugin import format_iso, parse_iso, to_zone
from sosynth_plugins.formats.health_records import parse_time

_ZONE = re.compile(rb'key="HKTimeZone" value="([^"]{1,64})"')
_EXPORT_DATE = re.compile(rb'<ExportDate value="([^"]{1,64})"')


@lru_cache(maxsize=1024)
def find_zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None


def home_zone(pieces: Iterable[bytes]) -> ZoneInfo | None:
    """The zone that most records name, of those whose offset on the day of export is the file's."""
    names: Counter[bytes] = Counter()
    stamp = None
    for piece in pieces:
        stamp = stamp or _EXPORT_DATE.search(piece)
        names.update(_ZONE.findall(piece))
    try:
        exported = parse_time(stamp[1].decode() if stamp else "")
        zones = filter(None, (find_zone(name.decode()) for name, _ in names.most_common()))
        return next((zone for zone in zones if exported.astimezone(zone).utcoffset() == exported.utcoffset()), None)
    except (ValueError, OverflowError):
        return None


def on_local_clocks(rows: pd.DataFrame, zones: list[ZoneInfo | None]) -> pd.DataFrame:
    """The rows with `time` and `end` in each one's zone. Text that is no time with an offset stays as it is."""
    codes, distinct = pd.factorize(np.array(zones, object))
    for code, zone in enumerate(distinct):
        for column in ("time", "end"):
            clock, offset = parse_iso(rows.loc[codes == code, column])
            known = clock.notna() & offset.notna()
            rows.loc[clock.index[known], column] = format_iso(*to_zone(clock[known], offset[known], zone))
    return rows
