"""The order of an Observation's versions."""

from datetime import UTC

from sosynth_plugins.formats.fhir.terms import DELETED, JsonObject, status_of, text
from sosynth_plugins.formats.health_records import parse_time

_FINAL, _CORRECTED, _VOID = 1, 2, 3
_STATUS_RANKS = {"registered": 0, "preliminary": 0, "amended": _CORRECTED, "corrected": _CORRECTED}
_STATUS_RANKS |= {"cancelled": _VOID, "entered-in-error": _VOID, DELETED: _VOID}
_STATUS_BITS, _COUNTER_BITS = 2, 18
_LATEST = 2 ** (63 - _COUNTER_BITS - _STATUS_BITS) - 1
"""In milliseconds since 1970, which is in the year 2248."""


def version_of(observation: JsonObject) -> tuple[int, bool]:
    """A number that rises from version to version, and whether this one revises an earlier one.

    It orders by `meta.lastUpdated`, then by `meta.versionId` where that is a number, then by status.
    """
    status, meta = status_of(observation), observation.get("meta")
    rank = _STATUS_RANKS.get(status, _FINAL)
    updated, counter = _LATEST if status == DELETED else 0, 0
    if meta:
        if stamp := meta.get("lastUpdated"):
            moment = parse_time(text(stamp))
            milliseconds = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
            updated = min(max(milliseconds, 0), _LATEST)
        if (version_id := str(meta.get("versionId", ""))).isdecimal():
            counter = min(int(version_id), 2**_COUNTER_BITS - 1)
    return (updated << _COUNTER_BITS | counter) << _STATUS_BITS | rank, rank > _FINAL or counter > 1
