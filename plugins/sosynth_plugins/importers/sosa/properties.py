"""Other people's properties and units as ours, or as new declarations."""

import re
from collections.abc import Iterable
from functools import cache

import pyoxigraph as ox

from sosynth.plugin import InputError, Property, UnitError, Vocabulary, iri, ontology, to_canonical, ucum
from sosynth_plugins.importers.sosa.names import hyphenated, last_segment

MAX_DECLARED = 1_000
_PREFIXES = {"": "", "mega": "M", "kilo": "k", "hecto": "h", "deci": "d", "centi": "c", "milli": "m", "micro": "u"}
_BASES = {
    "Pa": "pa pascal", "bar": "bar", "W": "w watt", "W.h": "whr watthour", "V": "v volt", "A": "a ampere",
    "J": "j joule", "N": "n newton", "Hz": "hz hertz", "K": "k kelvin", "lx": "lux", "g": "gm gram", "mol": "mol mole",
    "m": "m metre meter", "m2": "m2 squaremetre squaremeter", "m3": "m3 cubicmetre cubicmeter", "L": "l litre liter",
    "s": "sec second secondtime", "min": "min minute minutetime", "h": "hr hour", "d": "day", "cal": "cal calorie",
    "Cel": "degc degreecelsius", "[degF]": "degf degreefahrenheit", "%": "percent percentrh", "[ppm]": "ppm",
    "[pH]": "ph", "deg": "deg degreeangle", "{beat}": "beat beats", "1": "num one unitless",
}  # fmt: skip
"""UCUM codes, with their names in QUDT's editions and in OM."""


@cache
def _unit_names() -> dict[str, str]:
    return {
        prefix + name: symbol + code
        for prefix, symbol in _PREFIXES.items()
        for code, names in _BASES.items()
        for name in names.split()
    }


def unit_code(text: str) -> str:
    """UCUM for a unit's IRI. One that is not known is kept as an annotation, which converts to nothing else."""
    for quad in ontology().quads_for_pattern(ox.NamedNode(text), ox.NamedNode(iri("qudt:ucumCode")), None):
        return str(quad.object).split('"')[1]
    name = last_segment(text)
    parts = [re.sub(r"[-_]", "", part).lower() for part in re.split(r"-PER-|(?<=[a-z])Per(?=[A-Z])", name)]
    if all(part in _unit_names() for part in parts):
        return "/".join(_unit_names()[part] for part in parts)
    return ucum(name) if ucum(name) != name else f"{{{hyphenated(name)}}}"


class PropertyResolver:
    """The vocabulary as one import extends it."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.known = dict(vocabulary)
        self._limit = len(vocabulary) + MAX_DECLARED
        shipped = Vocabulary()
        self._loinc = shipped.by_loinc
        self._spellings = {hyphenated(text): each for each in shipped.values() for text in (each.label, each.name)}

    def lookup(self, identifiers: Iterable[str]) -> Property | None:
        """The property that one of these IRIs or labels stands for."""
        for text in identifiers:
            name = last_segment(text)
            if text.startswith(iri("prop:")) and name in self.known:
                return self.known[name]
            loinc = self._loinc.get(name) if re.search(r"(?i)loinc|/LNC/", text) else None
            if found := loinc or self._spellings.get(hyphenated(name)):
                return found
        return None

    def declared(self, name: str, unit: str | None, location: str) -> Property:
        """A property for values in this unit, or for states. Values that do not convert never share one."""
        suffix = "state" if unit is None else hyphenated(unit.replace("%", "percent").replace("/", " per "))
        candidate = name
        while candidate in self.known and not _fits(self.known[candidate], unit):
            candidate += f"-{suffix or 'number'}"
        if candidate not in self.known and len(self.known) >= self._limit:
            raise InputError(f"{location}: more than the limit of {MAX_DECLARED:,} new properties; split the file")
        return self.known.setdefault(candidate, Property(candidate, unit if unit is None else ucum(unit) or "1"))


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
