"""A shapes graph, read into the shapes that the fast engine runs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple

import pyoxigraph as ox

from sosynth.errors import InputError
from sosynth.rdf.namespaces import PREFIXES, term
from sosynth.validation.literals import lexical

SH = f"<{PREFIXES['sh']}"
TARGETS = ("targetClass", "targetNode", "targetSubjectsOf", "targetObjectsOf", "target")
RANGES = ("minInclusive", "minExclusive", "maxInclusive", "maxExclusive")
COMPARISONS = ("equals", "disjoint", "lessThan", "lessThanOrEquals")
MAX_DEPTH = 40
"""Shapes nested deeper than this, as recursive ones are, go to pySHACL."""
MAX_PATH_PARTS = 200

_NOT_CONSTRAINTS = {*TARGETS, "path", "severity", "message", "deactivated", "flags"}
_NOT_CONSTRAINTS |= {"name", "description", "order", "group", "defaultValue", "declare"}
_REPEATABLE = {"class", "hasValue", "node", "not", "property", "and", "or", "xone", *COMPARISONS}
_NEED_A_PATH = {"minCount", "maxCount", "lessThan", "lessThanOrEquals"}
_NODE_KINDS = {
    "IRI": b"<",
    "BlankNode": b"_",
    "Literal": b'"',
    "BlankNodeOrIRI": b"_<",
    "BlankNodeOrLiteral": b'_"',
    "IRIOrLiteral": b'<"',
}
_PATHS = {"inversePath": "^{}", "zeroOrMorePath": "{}*", "oneOrMorePath": "{}+", "zeroOrOnePath": "{}?"}
_EXTENSIONS = ("rule", "js", "expression", "entailment")


class UnsupportedError(Exception):
    """The fast engine leaves this shape to pySHACL, which also says what is wrong with an ill-formed one."""


class Route(NamedTuple):
    """A property path: a `predicate`, or a `sequence`, `alternativePath`, `inversePath` and so on of `steps`."""

    kind: str
    predicate: str = ""
    steps: tuple["Route", ...] = ()

    def sparql(self) -> str:
        steps = [f"({step.sparql()})" if len(step.steps) > 1 else step.sparql() for step in self.steps]
        joiner = "/" if self.kind == "sequence" else "|"
        return _PATHS.get(self.kind, "{}").format(joiner.join(steps) or short(self.predicate))

    def turtle(self) -> str:
        steps = " ".join(step.turtle() for step in self.steps)
        if self.kind in ("predicate", "sequence"):
            return self.predicate or f"({steps})"
        return f"[ sh:{self.kind} {steps if self.kind in _PATHS else f'({steps})'} ]"


@dataclass(eq=False)
class Shape:
    node: str
    path: Route | None = None
    constraints: list[tuple[str, Any]] = field(default_factory=list)
    """Parameters such as `minCount`, each with its argument as a number, term, pattern, shape or list."""


class Shapes:
    """One shapes graph. Nodes are N-Triples terms."""

    def __init__(self, triples: Iterable[ox.Triple], name: str) -> None:
        self.name = name
        self.triples = list(dict.fromkeys((str(s), str(p), str(o)) for s, p, o in triples))
        self._facts: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for subject, predicate, value in self.triples:
            self._facts[subject].setdefault(predicate, []).append(value)
        self.used = {local(predicate) for _, predicate, _ in self.triples if predicate.startswith(SH)}
        if extension := next((each for each in _EXTENSIONS if each in self.used), None):
            raise InputError(f"{name}: sh:{extension} is not run; state the shape in SHACL Core or with sh:sparql")
        self.targets = {node: found for node in list(self._facts) if (found := self._targets(node))}
        self._shapes: dict[str, Shape] = {}

    def values(self, node: str, name: str) -> list[str]:
        return self._facts.get(node, {}).get(term(name), [])

    def path(self, node: str) -> Route | None:
        return self._route(self._only(node, "sh:path"), count(1)) if self.values(node, "sh:path") else None

    def message(self, node: str) -> str | None:
        """The shape's own message, in English where it has several."""
        messages = sorted(
            self.values(node, "sh:message"), key=lambda each: (not re.search('"(@en[^"]*)?$', each), each)
        )
        return lexical(messages[0]) if messages else None

    def shape(self, node: str, depth: int = 0) -> Shape:
        """Raises `UnsupportedError` unless the fast engine can run the shape and all that it refers to."""
        # With constraint components of the user's own, any predicate may be a constraint.
        if depth > MAX_DEPTH or "parameter" in self.used or node not in self._facts:
            raise UnsupportedError
        if node not in self._shapes:
            shape = Shape(node, self.path(node))
            if shape.path and not _is_finite(shape.path):
                raise UnsupportedError
            for predicate, values in self._facts[node].items() if self._is_active(node) else ():
                name = local(predicate)
                if not predicate.startswith(SH) or name in _NOT_CONSTRAINTS:
                    continue
                if (len(values) > 1 and name not in _REPEATABLE) or (name in _NEED_A_PATH and not shape.path):
                    raise UnsupportedError
                shape.constraints += [(name, self._argument(node, name, value, depth + 1)) for value in values]
            self._shapes[node] = shape
        return self._shapes[node]

    def _argument(self, node: str, name: str, value: str, depth: int) -> Any:
        match name:
            case "minCount" | "maxCount" | "minLength" | "maxLength":
                if re.fullmatch(rf'"\d{{1,15}}"\^\^{term("xsd:integer")}', value):
                    return int(lexical(value))
            case "nodeKind" if value.startswith(SH) and local(value) in _NODE_KINDS:
                return list(_NODE_KINDS[local(value)])
            case "pattern" if value[0] == '"':
                flags = "".join(map(lexical, self.values(node, "sh:flags")))
                try:
                    return re.compile(lexical(value), sum({"i": re.I, "m": re.M}[flag] for flag in set(flags)))
                except (re.error, KeyError):
                    pass
            case "in":
                return self._list(value)
            case "and" | "or" | "xone":
                return [self.shape(member, depth) for member in self._list(value)]
            case "node" | "property" | "not":
                inner = self.shape(value, depth)
                if name == "not" or (name == "property") == bool(inner.path):
                    return inner
            case "datatype" if value.startswith(f"<{PREFIXES['rdfs']}"):
                pass
            case _ if name == "hasValue" or (name in RANGES and value[0] == '"'):
                return value
            case _ if name in ("class", "datatype", *COMPARISONS) and value[0] == "<":
                return value
        raise UnsupportedError

    def _targets(self, node: str) -> list[tuple[str, str]]:
        found = [(name, value) for name in TARGETS for value in self.values(node, f"sh:{name}")]
        types = set(self.values(node, "rdf:type"))
        while wider := {upper for each in types for upper in self.values(each, "rdfs:subClassOf")} - types:
            types |= wider
        if types & {term("rdfs:Class"), term("owl:Class")} and any(each.startswith(SH) for each in self._facts[node]):
            found.append(("targetClass", node))
        return found if self._is_active(node) else []

    def _is_active(self, node: str) -> bool:
        return str(ox.Literal(True)) not in self.values(node, "sh:deactivated")

    def _only(self, node: str, name: str) -> str:
        if len(values := self.values(node, name)) != 1:
            raise UnsupportedError
        return values[0]

    def _list(self, node: str) -> list[str]:
        members: list[str] = []
        while node != term("rdf:nil") and len(members) <= len(self.triples):
            members.append(self._only(node, "rdf:first"))
            node = self._only(node, "rdf:rest")
        if not members or node != term("rdf:nil"):
            raise UnsupportedError
        return members

    def _route(self, node: str, parts: Iterator[int]) -> Route:
        if next(parts) > MAX_PATH_PARTS:
            raise InputError(f"{self.name}: a path has over {MAX_PATH_PARTS} parts or contains itself; shorten it")
        if node[0] == "<":
            return Route("predicate", node)
        kind = next((each for each in (*_PATHS, "alternativePath") if self.values(node, f"sh:{each}")), "sequence")
        inner = node if kind == "sequence" else self._only(node, f"sh:{kind}")
        steps = [inner] if kind in _PATHS else self._list(inner)
        if len(steps) < 2 and kind not in _PATHS:
            raise UnsupportedError
        return Route(kind, steps=tuple(self._route(step, parts) for step in steps))


def _is_finite(route: Route) -> bool:
    return not route.kind.endswith("MorePath") and all(map(_is_finite, route.steps))


def local(name: str) -> str:
    """A SHACL term without its namespace."""
    return name[len(SH) : -1]


def short(name: str) -> str:
    """An IRI term with a known prefix in place of its namespace."""
    for prefix, namespace in PREFIXES.items():
        if name.startswith(f"<{namespace}"):
            return f"{prefix}:{name[len(namespace) + 1 : -1]}"
    return name
