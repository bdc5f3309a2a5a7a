"""Properties for measures that nothing declares, where no look at everybody's cells may decide what they hold.

Each cell goes to the property that its own measure, kind and unit name, as `pain-as-number` or `crp-as-mg-per-dl`.
The declaration follows from the name, so nobody's cells can take a name from others or change what it means.
"""

import re
from functools import cache

from sosynth.observations.units import known_units
from sosynth.observations.vocabulary import Property

_MARK = "-as-"
_CODED_UNIT = re.compile(r"ucum([0-9a-f]{2})+")


def untyped_property(stem: str, unit: str | None) -> Property:
    """For text if `unit` is `None`, and else for numbers in that unit."""
    kind = _kinds().get(unit) or f"ucum{(unit or '').encode().hex()}"
    return Property(f"{stem}{_MARK}{kind}", unit)


def untyped_stem(name: str) -> str:
    """The measure of an untyped property. Empty for any other."""
    stem, _, kind = name.rpartition(_MARK)
    return stem if stem and (kind in _kinds().values() or _CODED_UNIT.fullmatch(kind)) else ""


@cache
def _kinds() -> dict[str | None, str]:
    """A different name for each of the ontology's units, and for the usual concentrations."""
    units: dict[str, str | None] = {"text": None, "number": "1"}
    amounts = [prefix + base for prefix in ("", *"munp") for base in ("g", "mol", "U")]
    concentrations = [f"{amount}/{volume}" for amount in amounts for volume in ("L", "dL", "mL")]
    for unit in (*sorted({*known_units()} - {"1"}), *concentrations):
        words = unit.lower().replace("/", " per ").replace("%", "percent")
        units.setdefault("-".join(re.findall(r"[a-z0-9]+", words)), unit)
    return {unit: kind for kind, unit in units.items()}
