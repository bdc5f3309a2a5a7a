"""The ontology's terms, grouped for look-up."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import pyoxigraph as ox

from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES, ontology
from sosynth.sparql import library
from sosynth.sparql.tokens import tokenize

_GROUPS = {
    "owl:Class": "Classes",
    "owl:ObjectProperty": "Object properties",
    "owl:DatatypeProperty": "Datatype properties",
    "qudt:Unit": "Units",
}
_OTHERS = "Individuals"
_PREFIX_OF = {namespace: prefix for prefix, namespace in PREFIXES.items()}
_NAMESPACE = re.compile("|".join(map(re.escape, _PREFIX_OF)))
_PREFIXED_NAME = re.compile(r"(\w+):[\w-]+")


@dataclass(frozen=True)
class OntologyEntry:
    name: str
    label: str
    definition: str
    statements: dict[str, list[str]]
    """Its other predicates, with their objects."""


def prefixed(iri: str) -> str:
    found = _NAMESPACE.match(iri)
    return f"{_PREFIX_OF[found[0]]}:{iri[found.end() :]}" if found else iri


@cache
def _descriptions() -> dict[str, dict[str, list[str]]]:
    """By subject and predicate."""
    described: dict[str, dict[str, list[str]]] = defaultdict(dict)
    quads: Iterable[Any] = ontology()
    for quad in quads:
        if not isinstance(quad.object, ox.BlankNode):
            objects = described[prefixed(quad.subject.value)].setdefault(prefixed(quad.predicate.value), [])
            objects.append(prefixed(quad.object.value))
    return dict(described)


@cache
def entries() -> dict[str, list[OntologyEntry]]:
    """All terms that have a label, by heading, apart from the observable properties, to which a workspace can add."""
    groups: dict[str, list[OntologyEntry]] = {title: [] for title in (*_GROUPS.values(), _OTHERS)}
    for name, description in sorted(_descriptions().items()):
        classes = description.get("rdf:type", [])
        if "rdfs:label" not in description or name.startswith("prop:") or "owl:Ontology" in classes:
            continue
        rest = {predicate: sorted(objects) for predicate, objects in sorted(description.items())}
        label = rest.pop("rdfs:label")[0]
        definition = rest.pop("skos:definition", [label])[0]
        group = next((title for kind, title in _GROUPS.items() if kind in classes), _OTHERS)
        if group != _OTHERS:
            del rest["rdf:type"]
        groups[group].append(OntologyEntry(name, label, definition, rest))
    return groups


def synonyms(property_name: str) -> list[str]:
    return sorted(_descriptions().get(f"prop:{property_name}", {}).get("skos:altLabel", []), key=str.lower)


def own_terms(vocabulary: Vocabulary) -> set[str]:
    """Every name in the namespaces that are known in full."""
    return {name for name in _descriptions() if name.startswith("sos:")} | {f"prop:{name}" for name in vocabulary}


def completions(vocabulary: Vocabulary) -> list[str]:
    """With the other vocabularies' terms that the ontology or the shipped queries use."""
    described = _descriptions()
    mentioned = {name for each in described.values() for predicate, own in each.items() for name in (predicate, *own)}
    texts = (library.load(folder, name) for folder in ("reports", "fragments") for name in library.shipped(folder))
    queried = {token.text for text in texts for token in tokenize(text)}
    names = {*described, *mentioned, *queried, *own_terms(vocabulary)}
    return sorted(name for name in names if (found := _PREFIXED_NAME.fullmatch(name)) and found[1] in PREFIXES)
