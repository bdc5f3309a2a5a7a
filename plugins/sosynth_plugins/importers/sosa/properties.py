"""Other people's properties and units as ours, or as new declarations."""

import re
from collections.abc import Iterable
from functools import cache

import pyoxigraph as ox

from sosynth.plugin import Property, Vocabulary, iri, ontology, ucum
from sosynth_plugins.formats.declarations import PropertyDeclarer, hyphenated
from sosynth_plugins.importers.sosa.names import last_segment

_PREFIXES = {"": "", "mega": "M", "kilo": "k", "hecto": "h", "deci": "d", "centi": "c", "milli": "m", "micro": "u"}
_METRIC = {
    "Pa": "pa pascal", "bar": "bar", "W": "w watt", "W.h": "whr watthour", "V": "v volt", "A": "a ampere",
    "J": "j joule", "N": "n newton", "Hz": "hz hertz", "K": "k kelvin", "lx": "lux", "g": "gm gram", "mol": "mol mole",
    "m": "m metre meter", "m2": "m2 squaremetre squaremeter", "m3": "m3 cubicmetre cubicmeter", "L": "l litre liter",
    "s": "sec second secondtime", "cal": "cal cal_th calorie", "S": "s siemens",
}  # fmt: skip
"""UCUM codes that take a prefix, with their names in QUDT's editions and in OM."""
_NON_METRIC = {
    "min": "min minute minutetime", "h": "hr hour", "d": "day", "wk": "wk week", "Cel": "deg_c degc degreecelsius",
    "[degF]": "deg_f degf degreefahrenheit", "%": "percent percent_rh", "[ppm]": "ppm", "[pH]": "ph",
    "deg": "deg degreeangle", "{beat}": "beat beats", "{breath}": "breath", "1": "num one unitless count",
    "[lb_av]": "lb lb_m poundavoirdupois", "mm[Hg]": "millimetreofmercury",
}  # fmt: skip


@cache
def _unit_names() -> dict[str, str]:
    prefixed = {
        prefix + name: symbol + code
        for prefix, symbol in _PREFIXES.items()
        for code, names in _METRIC.items()
        for name in names.split()
    }
    return prefixed | {name: code for code, names in _NON_METRIC.items() for name in names.split()}


def unit_code(text: str) -> str:
    """UCUM for a unit's IRI. One that is not known is kept as an annotation, which converts to nothing else."""
    for quad in ontology().quads_for_pattern(ox.NamedNode(text), ox.NamedNode(iri("qudt:ucumCode")), None):
        return str(quad.object).split('"')[1]
    # QUDT's names are exact: MI_N is the nautical mile, and C the coulomb.
    name, is_qudt = last_segment(text), "qudt.org/" in text
    # It writes mL/kg/min as MilliL-PER-KiloGM-MIN.
    above, *below = re.split(r"(?:^|-)PER-|(?<=[a-z])Per(?=[A-Z])", name)
    parts = [above, *(factor for part in below for factor in part.split("-"))]
    keys = [re.sub("-" if is_qudt else "[-_]", "", part).lower() for part in parts]
    codes = [_unit_names().get(key) if key else "" for key in keys]
    if name and None not in codes:
        return "/".join(map(str, codes))
    return ucum(name) if not is_qudt and ucum(name) != name else f"{{{hyphenated(name)}}}"


class PropertyResolver(PropertyDeclarer):
    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__(vocabulary)
        shipped = Vocabulary()
        self._loinc = shipped.by_loinc
        self._spellings = {hyphenated(text): each for each in shipped.values() for text in (each.label, each.name)}

    def lookup(self, identifiers: Iterable[str]) -> Property | None:
        """The property that one of these IRIs or labels stands for."""
        for text in identifiers:
            name = last_segment(text)
            if text.startswith(iri("prop:")) and name in self.known:
                return self.known[name]
            if found := self._loinc.get(_loinc_code(text)) or self._spellings.get(hyphenated(name)):
                return found
        return None

    def is_daily(self, identifiers: Iterable[str]) -> bool:
        """Whether one of them is a LOINC code for 24 hours."""
        codes = map(_loinc_code, identifiers)
        return any(code in self._loinc and self._loinc[code].daily_loinc == code for code in codes)


def _loinc_code(text: str) -> str:
    return last_segment(text) if re.search(r"(?i)loinc|/LNC/", text) else ""
