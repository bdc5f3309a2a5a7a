"""Declares properties for what a file measures and the vocabulary lacks."""

import re
import unicodedata
from typing import Any

from sosynth.plugin import InputError, Property, UnitError, Vocabulary, to_canonical, ucum

MAX_DECLARED = 1_000


def hyphenated(text: str) -> str:
    """`airTemperature` as `air-temperature`, in the letters that a property's name may have."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain).lower())
    return "-".join(words)[:80].rstrip("-")


class PropertyDeclarer:
    """The vocabulary as one import extends it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.known = dict(vocabulary)
        self._limit = len(vocabulary) + MAX_DECLARED

    def declare(self, name: str, unit: str | None, location: str, **fields: Any) -> Property:
        """A property for values in this unit, or for states. Values that do not convert never share one."""
        suffix = "state" if unit is None else hyphenated(unit.replace("%", "percent").replace("/", " per "))
        candidate = name
        while candidate in self.known and not _fits(self.known[candidate], unit):
            candidate += f"-{suffix or 'number'}"
        if candidate not in self.known and len(self.known) >= self._limit:
            raise InputError(f"{location}: more than the limit of {MAX_DECLARED:,} new properties; split the file")
        return self.known.setdefault(
            candidate, Property(candidate, unit if unit is None else ucum(unit) or "1", **fields)
        )


def _fits(known: Property, unit: str | None) -> bool:
    if unit is None or known.unit is None:
        return unit is known.unit
    code = ucum(unit) or "1"
    if code.endswith("}") or known.unit.endswith("}"):
        return code == known.unit
    try:
        to_canonical([], code, known)
    except UnitError:
        return False
    return True
