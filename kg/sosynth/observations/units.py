"""Conversion between a file's units and each property's canonical one."""

import math
import re
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sosynth.errors import InputError
from sosynth.observations.vocabulary import Property
from sosynth.rdf.namespaces import PREFIXES, ontology

_LITRE = re.compile(r"l\b")
"""UCUM has both `l` and `L`. Seeing that `mg/dl` is `mg/dL` should not need the slow parser."""


class UnitError(InputError):
    """A unit is not UCUM, or does not measure the property."""


def ucum(unit: str) -> str:
    """The UCUM code for a common spelling such as `lbs` or `°F`. Anything else comes back as it is.

    Letter case is forgiven unless it makes another amount of the same kind: `Kg` is `kg`, but `Mg` is not `mg`.
    Capitals throughout are UCUM's own case-insensitive form, in which `ML` is `mL`.
    """
    written = unit.strip()
    if written in _spellings():
        return _spellings()[written]
    codes = {code for spelling, code in _spellings().items() if spelling.casefold() == written.casefold()}
    if len(codes) != 1:
        return written
    code = codes.pop()
    return written if not written.isupper() and _is_other_amount(written, code) else code


def unit_is_implied(observed: Property) -> bool:
    """Whether a bare number can mean only the property's own unit, since no other is in use."""
    return observed.whole or observed.unit in (None, "1", "/min", "mm[Hg]")


def to_canonical(values: ArrayLike, unit: str, observed: Property) -> NDArray[np.float64]:
    """Values in `unit` as values in the property's own unit. An empty unit is the property's own."""
    scale, shift = _conversion(unit, observed)
    numbers = np.asarray(values, dtype=float)
    with np.errstate(over="ignore"):  # The gate refuses what overflows.
        return numbers if (scale, shift) == (1, 0) else _tidied((numbers + shift) * scale)


def from_canonical(values: ArrayLike, unit: str, observed: Property) -> NDArray[np.float64]:
    """The reverse of `to_canonical`: the shortest numbers that convert back to the same values, where there are any."""
    scale, shift = _conversion(unit, observed)
    numbers = np.asarray(values, dtype=float)
    if (scale, shift) == (1, 0):
        return numbers
    best = numbers / scale - shift
    for digits in (15, 14, 12):
        short = _tidied(best, digits)
        best = np.where(to_canonical(short, unit, observed) == numbers, short, best)
    return best


def _tidied(numbers: NDArray[np.float64], digits: int = 15) -> NDArray[np.float64]:
    """Without the last binary digits that arithmetic leaves: 1.1 km is 1100 m, not 1100.0000000000002."""
    with np.errstate(all="ignore"):
        factor = 10.0 ** (digits - 1 - np.floor(np.log10(np.abs(numbers))))
        rounded = np.round(numbers * factor) / factor
    return np.where(np.isfinite(rounded), rounded, numbers)


@cache
def _conversion(unit: str, observed: Property) -> tuple[float, float]:
    if not unit.strip():
        return 1, 0
    failure = UnitError(f"cannot convert {observed.name} from {unit} to {observed.unit or 'a state with no unit'}")
    if observed.unit is None:
        raise failure
    source, target = _bare(ucum(unit)), _bare(observed.unit)
    if source == target:
        return 1, 0
    # A bare number is not a percentage or an angle, though all have the same dimension.
    if "1" in (source, target):
        raise failure
    registry = _registry()
    try:
        one, own = registry.from_ucum(source), registry.from_ucum(target)
        if observed.molar_mass and "[substance]" in one.dimensionality:
            one = one * type(one)(observed.molar_mass, "g/mol")
        zero, far = (
            type(one)(at * one.magnitude, one.units).to(own.units).magnitude / own.magnitude for at in (0, 1e9)
        )
    except Exception as error:  # The parser and pint share no base error.
        raise failure from error
    scale = (far - zero) / 1e9
    ratio = float(Fraction(scale).limit_denominator(100_000))
    return (ratio if math.isclose(ratio, scale, rel_tol=1e-13) else scale), round(zero / scale, 9)


@cache
def _is_other_amount(written: str, code: str) -> bool:
    if _LITRE.sub("L", written) == code or _bare(code) == "1":
        return False
    try:
        one, other = _registry().from_ucum(written), _registry().from_ucum(code)
    except Exception:  # The parser and pint share no base error.
        return False
    return bool(one.dimensionality == other.dimensionality and one != other)


def _bare(code: str) -> str:
    """UCUM's annotations carry no meaning: `{beats}/min` is `/min`, and `{steps}` is `1`."""
    return re.sub(r"^1/", "/", re.sub(r"\{[^}]*\}", "", code)) or "1"


@cache
def _registry() -> Any:
    from ucumvert import PintUcumRegistry  # Takes most of a second, and most files need no conversion.

    return PintUcumRegistry()


@cache
def _spellings() -> dict[str, str]:
    rows: Any = ontology().query(
        "SELECT ?text ?code { ?unit qudt:ucumCode ?code ; qudt:ucumCode|skos:altLabel ?text }", prefixes=PREFIXES
    )
    return {text.value: code.value for text, code in rows}


def known_units() -> list[str]:
    """The UCUM codes of the units in the ontology."""
    return sorted(set(_spellings().values()))
