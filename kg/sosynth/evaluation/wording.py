"""Numbers, units and findings as a sentence has them."""

from collections.abc import Sequence

from sosynth.disclosure.rounding import rounded
from sosynth.evaluation.result import Finding
from sosynth.observations.vocabulary import Vocabulary

_UNITS = {"1": "", "Cel": "°C", "/min": "per min", "mm[Hg]": "mmHg", "kg/m2": "kg/m²", "N/cm2": "N/cm²"}


def unit_label(name: str, vocabulary: Vocabulary) -> str:
    """A property's UCUM unit as people write it. Empty where it has none."""
    code = (vocabulary[name].unit if name in vocabulary else None) or "1"
    return _UNITS.get(code, code.strip("{}"))


def number(value: float) -> str:
    """Rounded as every published figure is."""
    return f"{rounded(value) + 0:,.10g}".replace("-", "\N{MINUS SIGN}")


def quantity(value: float, unit: str) -> str:
    if unit == "r":
        return f"r = {number(round(value, 2))}"
    return f"{number(value)}{'' if unit in ('', '%') else ' '}{unit}"


def counted(count: int, noun: str) -> str:
    return f"{number(count)} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    """`a, b and c`."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def status_label(finding: Finding) -> str:
    return {"uncertain": "not confirmed", "untested": "not tested"}.get(finding.status, finding.status)


def both_estimates(finding: Finding) -> str:
    in_sample = quantity(finding.synthetic.value, finding.unit) if finding.synthetic else "absent"
    return f"real {quantity(finding.real.value, finding.unit)}, synthetic {in_sample}"
