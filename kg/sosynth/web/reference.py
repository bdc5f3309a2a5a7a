"""The ontology's terms, grouped for look-up."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES, ontology

_GROUPS = {
    "owl:Class": "Classes",
    "owl:ObjectProperty": "Object properties",
    "owl:DatatypeProperty": "Datatype properties",
    "qudt:Unit": "Units",
}
_OTHERS = "Individuals"
_TOLD_ELSEWHERE = ("rdfs:label", "skos:definition")


@dataclass(frozen=True)
class Term:
    name: str
    definition: str
    facts: dict[str, list[str]]


def prefixed(iri: str) -> str:
    return next((f"{name}:{iri[len(start) :]}" for name, start in PREFIXES.items() if iri.startswith(start)), iri)


@cache
def terms() -> dict[str, list[Term]]:
    """All that have a label, apart from the observable properties, to which a workspace can add."""
    described: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    quads: Iterable[Any] = ontology()
    for quad in quads:
        if not isinstance(quad.object, ox.BlankNode):
            described[prefixed(quad.subject.value)][prefixed(quad.predicate.value)].append(prefixed(quad.object.value))
    groups: dict[str, list[Term]] = {title: [] for title in (*_GROUPS.values(), _OTHERS)}
    for name, facts in sorted(described.items()):
        kinds = facts["rdf:type"]
        if "rdfs:label" in facts and not name.startswith("prop:") and "owl:Ontology" not in kinds:
            group = next((title for kind, title in _GROUPS.items() if kind in kinds), _OTHERS)
            hidden = (*_TOLD_ELSEWHERE, *["rdf:type"] * (group != _OTHERS))
            shown = {key: sorted(values) for key, values in sorted(facts.items()) if key not in hidden}
            groups[group].append(Term(name, facts.get("skos:definition", facts["rdfs:label"])[0], shown))
    return groups
