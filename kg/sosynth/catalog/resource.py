"""Nodes of the catalog, read and written as plain Python values."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import pyoxigraph as ox

from sosynth.errors import UsageError
from sosynth.rdf.namespaces import iri, node

_READERS: dict[str, Callable[[str], Any]] = {
    iri("xsd:integer"): int,
    iri("xsd:double"): float,
    iri("xsd:boolean"): "true".__eq__,
}


class Resource:
    """A node in a snapshot of the catalog."""

    def __init__(self, graph: ox.Store, identifier: str) -> None:
        self._graph, self.iri = graph, identifier

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Resource) and other.iri == self.iri

    def __hash__(self) -> int:
        return hash(self.iri)

    def all(self, predicate: str) -> list[Any]:
        """Its values, in order: records for nodes, and Python values for literals."""
        found: list[Any] = [
            each.object for each in self._graph.quads_for_pattern(ox.NamedNode(self.iri), node(predicate), None)
        ]
        return [
            Resource(self._graph, each.value)
            if isinstance(each, ox.NamedNode)
            else _READERS.get(each.datatype.value, str)(each.value)
            for each in sorted(found, key=lambda each: each.value)
        ]

    def get(self, predicate: str) -> Any:
        return next(iter(self.all(predicate)), None)

    def linked_from(self, predicate: str | None = None) -> list["Resource"]:
        found: Any = self._graph.quads_for_pattern(None, node(predicate) if predicate else None, ox.NamedNode(self.iri))
        return [Resource(self._graph, each) for each in sorted({quad.subject.value for quad in found})]

    def every(self, kind: str) -> list["Resource"]:
        """All nodes of a class in the same snapshot."""
        return Resource(self._graph, iri(kind)).linked_from("rdf:type")

    def is_a(self, name: str) -> bool:
        return ox.Quad(ox.NamedNode(self.iri), node("rdf:type"), node(name)) in self._graph

    @property
    def name(self) -> str:
        return self.get("sos:name") or ""

    @property
    def dropped(self) -> bool:
        """It stays in the catalog only because something else was derived from it."""
        return self.get("prov:invalidatedAtTime") is not None

    @property
    def created(self) -> datetime:
        return datetime.fromisoformat(self.get("prov:generatedAtTime"))


def statements(subject: str, classes: str, facts: Mapping[str, Any]) -> Iterator[ox.Triple]:
    """Triples about one node. A list states each of its values, `None` states nothing, and a dict is kept as JSON."""
    resource = ox.NamedNode(subject)
    yield from (ox.Triple(resource, node("rdf:type"), node(name)) for name in classes.split())
    for predicate, values in facts.items():
        for value in values if isinstance(values, list) else [values]:
            if value is not None:
                yield ox.Triple(resource, node(predicate), _term(value))


def _term(value: Any) -> ox.NamedNode | ox.Literal:
    if isinstance(value, Resource):
        return ox.NamedNode(value.iri)
    if isinstance(value, datetime):
        return ox.Literal(value.isoformat(timespec="milliseconds"), datatype=node("xsd:dateTime"))
    if isinstance(value, dict):
        return ox.Literal(json.dumps(value))
    return value if isinstance(value, ox.NamedNode) else ox.Literal(value)


def now() -> datetime:
    return datetime.now(UTC)


def mint(base_iri: str, kind: str) -> str:
    """A new node's IRI. The nodes that belong to it lie under it, and go with it."""
    return f"{base_iri}{kind}/{uuid.uuid4().hex[:12]}"


def check_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name) or name != name.strip():
        raise UsageError(f"{name!r} cannot be a name; use up to 100 letters, digits, dots, hyphens and underscores")
