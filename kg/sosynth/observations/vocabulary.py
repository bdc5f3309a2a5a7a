"""The observable properties, as the ontology and the user's declarations state them."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import pyoxigraph as ox

from sosynth.errors import UsageError
from sosynth.rdf.namespaces import iri, node, ontology

SHORT_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
"""What may name a property or an attribute."""
_FORMER_UNITS = {iri("unit:") + "STONE_UK": iri("unit:Stone_UK")}
"""Properties that were declared in format 1 may name a unit by an IRI that QUDT does not have."""


@dataclass(frozen=True)
class Property:
    """Something that can be observed. With no `unit` its values are states, such as `ON`."""

    name: str
    unit: str | None
    label: str = ""
    definition: str = ""
    minimum: float = -math.inf
    maximum: float = math.inf
    whole: bool = False
    """Its values are counts."""
    cumulative: bool = False
    """Its values are amounts over a period, and add up over periods."""
    loinc: str | None = None
    daily_loinc: str | None = None
    """The code for a value over 24 hours, where LOINC has one of its own."""
    alternative_loinc: tuple[str, ...] = ()
    molar_mass: float | None = None

    def __post_init__(self) -> None:
        if not SHORT_NAME.fullmatch(self.name):
            raise UsageError(
                f"{self.name!r} cannot name a property; use lower-case words and hyphens, as in heart-rate"
            )
        if not self.minimum <= self.maximum:
            raise UsageError(f"{self.name}: the minimum {self.minimum} must not be above the maximum {self.maximum}")

    @property
    def iri(self) -> str:
        return iri(f"prop:{self.name}")

    def triples(self) -> Iterator[ox.Triple]:
        """Its description in the form that `ontology/properties.ttl` uses."""
        subject, unit = ox.NamedNode(self.iri), ox.NamedNode(f"{self.iri}/unit")
        classes = {
            "sosa:ObservableProperty": True,
            "sos:StateProperty": self.unit is None,
            "sos:QuantityProperty": self.unit is not None,
            "sos:CumulativeProperty": self.cumulative,
            "sos:CountProperty": self.whole,
        }
        yield from (ox.Triple(subject, node("rdf:type"), node(name)) for name, holds in classes.items() if holds)
        facts: list[tuple[str, str | float | None]] = [
            ("sos:name", self.name),
            ("rdfs:label", self.label or None),
            ("skos:definition", self.definition or None),
            ("sos:plausibleMinimum", float(self.minimum) if math.isfinite(self.minimum) else None),
            ("sos:plausibleMaximum", float(self.maximum) if math.isfinite(self.maximum) else None),
            ("sos:loinc", self.loinc),
            ("sos:dailyLoinc", self.daily_loinc),
            *(("sos:alternativeLoinc", code) for code in self.alternative_loinc),
            ("sos:molarMass", self.molar_mass),
        ]
        yield from (ox.Triple(subject, node(name), ox.Literal(value)) for name, value in facts if value is not None)
        if self.unit is not None:
            known = next(ontology().quads_for_pattern(None, node("qudt:ucumCode"), ox.Literal(self.unit)), None)
            yield ox.Triple(subject, node("qudt:hasUnit"), known.subject if known else unit)
            if not known:
                yield ox.Triple(unit, node("rdf:type"), node("qudt:Unit"))
                yield ox.Triple(unit, node("qudt:ucumCode"), ox.Literal(self.unit))


class Vocabulary(Mapping[str, Property]):
    """Properties by short name: the shipped ones and those that the user declared."""

    def __init__(self, declared: Iterable[Property] = ()) -> None:
        self.declared = tuple(declared)
        self._properties = {each.name: each for each in (*_shipped(), *self.declared)}

    def __getitem__(self, name: str) -> Property:
        return self._properties[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._properties)

    def __len__(self) -> int:
        return len(self._properties)

    @cached_property
    def by_loinc(self) -> dict[str, Property]:
        """Every LOINC code that is accepted on import."""
        return {
            code: each
            for each in self.values()
            for code in (each.loinc, each.daily_loinc, *each.alternative_loinc)
            if code
        }

    def extended(self, properties: Iterable[Property]) -> "Vocabulary":
        """With more declarations. Stored values depend on a declaration, so one cannot be changed."""
        known = dict(self._properties)
        for each in properties:
            if known.setdefault(each.name, each) != each:
                field, value = next(fact for fact in vars(known[each.name]).items() if fact not in vars(each).items())
                raise UsageError(
                    f"the property {each.name} already exists with the {field} {value!r}; "
                    "leave the declaration out or give yours another name"
                )
        return Vocabulary([*self.declared, *(each for name, each in known.items() if name not in self)])


def read_properties(triples: Iterable[ox.Triple | ox.Quad]) -> list[Property]:
    """The properties that these triples describe, sorted by name. Units may come from the ontology."""
    facts: dict[str, dict[str, list[str]]] = {}
    for each in (*triples, *ontology().quads_for_pattern(None, node("qudt:ucumCode"), None)):
        if not isinstance(each.subject, ox.Triple) and not isinstance(each.object, ox.Triple):
            facts.setdefault(each.subject.value, {}).setdefault(each.predicate.value, []).append(each.object.value)

    def read(name: str, own: dict[str, list[str]]) -> Property:
        def first(predicate: str) -> str | None:
            return next(iter(own.get(iri(predicate), [])), None)

        classes, unit, mass = own.get(iri("rdf:type"), []), first("qudt:hasUnit"), first("sos:molarMass")
        return Property(
            name=name,
            unit=facts[_FORMER_UNITS.get(unit, unit)][iri("qudt:ucumCode")][0] if unit else None,
            label=first("rdfs:label") or "",
            definition=first("skos:definition") or "",
            minimum=float(first("sos:plausibleMinimum") or "-inf"),
            maximum=float(first("sos:plausibleMaximum") or "inf"),
            whole=iri("sos:CountProperty") in classes,
            cumulative=iri("sos:CumulativeProperty") in classes,
            loinc=first("sos:loinc"),
            daily_loinc=first("sos:dailyLoinc"),
            alternative_loinc=tuple(sorted(own.get(iri("sos:alternativeLoinc"), []))),
            molar_mass=float(mass) if mass else None,
        )

    names = {subject: subject.removeprefix(iri("prop:")) for subject in sorted(facts)}
    return [
        read(name, facts[subject]) for subject, name in names.items() if SHORT_NAME.fullmatch(name) and name != subject
    ]


@cache
def _shipped() -> list[Property]:
    return read_properties(ontology())
