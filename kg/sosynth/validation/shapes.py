"""A shapes graph, read into the shapes that the fast engine runs."""

import difflib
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
from sosynth.validation.patterns import python_pattern

SH = f"<{PREFIXES['sh']}"
TARGETS = ("targetClass", "targetNode", "targetSubjectsOf", "targetObjectsOf", "target")
RANGES = ("minInclusive", "minExclusive", "maxInclusive", "maxExclusive")
COMPARISONS = ("equals", "disjoint", "lessThan", "lessThanOrEquals")
TRUE = str(ox.Literal(True))
MAX_DEPTH = 40
"""Shapes nested deeper than this, as recursive ones are, go to pySHACL."""
MAX_PATH_PARTS = 200

_NOT_CONSTRAINTS = {*TARGETS, "path", "severity", "message", "deactivated", "flags"}
_NOT_CONSTRAINTS |= {"name", "description", "order", "group", "defaultValue", "declare"}
_REPEATABLE = {"class", "hasValue", "node", "not", "property", "and", "or", "xone", *COMPARISONS}
_NEED_A_PATH = {"minCount", "maxCount", "lessThan", "lessThanOrEquals"}
_FAST_TERMS = {*_NOT_CONSTRAINTS, *_REPEATABLE, *_NEED_A_PATH, *RANGES, "alternativePath", "inversePath"}
_FAST_TERMS |= {"datatype", "in", "maxLength", "minLength", "nodeKind", "pattern", "zeroOrOnePath"}
_SHAPE_REFERENCES = set(map(term, ("rdf:first", "sh:node", "sh:not", "sh:property", "sh:qualifiedValueShape")))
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


class UnsupportedShapeError(Exception):
    """The fast engine leaves this shape to pySHACL, which also says what is wrong with an ill-formed one."""


class PropertyPath(NamedTuple):
    """A property path: a `predicate`, or a `sequence`, `alternativePath`, `inversePath` and so on of `steps`."""

    kind: str
    predicate: str = ""
    steps: tuple["PropertyPath", ...] = ()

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
    path: PropertyPath | None = None
    constraints: list[tuple[str, Any]] = field(default_factory=list)
    """Parameters such as `minCount`, each with its argument as a number, term, pattern, shape or list."""


class ShapesGraph:
    """One shapes graph. Nodes are N-Triples terms."""

    def __init__(self, triples: Iterable[ox.Triple], name: str) -> None:
        self.name = name
        self.triples = list(dict.fromkeys((str(s), str(p), str(o)) for s, p, o in triples))
        self._objects: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for subject, predicate, value in self.triples:
            self._objects[subject].setdefault(predicate, []).append(value)
        self.used = {local(predicate) for _, predicate, _ in self.triples if predicate.startswith(SH)}
        if extension := next((each for each in _EXTENSIONS if each in self.used), None):
            raise InputError(f"{name}: sh:{extension} is not run; state the shape in SHACL Core or with sh:sparql")
        if self.used - _FAST_TERMS:
            self._refuse_unknown_terms()
        self.targets = {node: found for node in list(self._objects) if (found := self._targets(node))}
        self._shapes: dict[str, Shape] = {}

    def values(self, node: str, name: str) -> list[str]:
        return self._objects.get(node, {}).get(term(name), [])

    def path(self, node: str) -> PropertyPath | None:
        return self._read_path(self._only(node, "sh:path"), count(1)) if self.values(node, "sh:path") else None

    def messages(self, node: str) -> list[str]:
        """The shape's own messages as terms, the English one first."""
        return sorted(self.values(node, "sh:message"), key=lambda each: (not re.search('"(@en[^"]*)?$', each), each))

    def pattern(self, node: str, value: str) -> str:
        """A `sh:pattern` of this shape, with its `sh:flags`, as a Python pattern."""
        try:
            return python_pattern(lexical(value), "".join(map(lexical, self.values(node, "sh:flags"))))
        except ValueError as error:
            raise InputError(
                f"{self.name}: sh:pattern {value} is not an XPath regular expression: {error}; correct the shape"
            ) from None

    def shape(self, node: str, depth: int = 0) -> Shape:
        """Raises `UnsupportedShapeError` unless the fast engine can run the shape and all that it refers to."""
        # With constraint components of the user's own, any predicate may be a constraint.
        if depth > MAX_DEPTH or "parameter" in self.used or node not in self._objects:
            raise UnsupportedShapeError
        if node not in self._shapes:
            shape = Shape(node, self.path(node))
            if shape.path and not _is_finite(shape.path):
                raise UnsupportedShapeError
            for predicate, values in self._objects[node].items() if self._is_active(node) else ():
                name = local(predicate)
                if not predicate.startswith(SH) or name in _NOT_CONSTRAINTS:
                    continue
                if (len(values) > 1 and name not in _REPEATABLE) or (name in _NEED_A_PATH and not shape.path):
                    raise UnsupportedShapeError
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
                return re.compile(self.pattern(node, value))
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
        raise UnsupportedShapeError

    def _refuse_unknown_terms(self) -> None:
        """A misspelt constraint or target would leave data unchecked. What is said of other nodes does no harm."""
        from rdflib.namespace import SH as SHACL  # Slow to import.

        known = sorted({*_FAST_TERMS, *(local(f"<{each}>") for each in dir(SHACL))})
        referred = {value for _, predicate, value in self.triples if predicate in _SHAPE_REFERENCES}
        for node, objects in self._objects.items():
            names = {local(predicate) for predicate in objects if predicate.startswith(SH)}
            types = self.values(node, "rdf:type")
            is_shape = len(names) > 1 or node in referred or any(each.startswith(SH) for each in types)
            for name in sorted(names.difference(known)):
                close = next(iter(difflib.get_close_matches(name, known, 1)), None)
                if is_shape or close in TARGETS:
                    remedy = f"write sh:{close}" if close else "remove it"
                    raise InputError(f"{self.name}: SHACL has no sh:{name}; {remedy}")

    def _targets(self, node: str) -> list[tuple[str, str]]:
        found = [(name, value) for name in TARGETS for value in self.values(node, f"sh:{name}")]
        types = set(self.values(node, "rdf:type"))
        while wider := {upper for each in types for upper in self.values(each, "rdfs:subClassOf")} - types:
            types |= wider
        if types & {term("rdfs:Class"), term("owl:Class")} and any(each.startswith(SH) for each in self._objects[node]):
            found.append(("targetClass", node))
        return found if self._is_active(node) else []

    def _is_active(self, node: str) -> bool:
        return TRUE not in self.values(node, "sh:deactivated")

    def _only(self, node: str, name: str) -> str:
        if len(values := self.values(node, name)) != 1:
            raise UnsupportedShapeError
        return values[0]

    def _list(self, node: str) -> list[str]:
        members: list[str] = []
        while node != term("rdf:nil") and len(members) <= len(self.triples):
            members.append(self._only(node, "rdf:first"))
            node = self._only(node, "rdf:rest")
        if not members or node != term("rdf:nil"):
            raise UnsupportedShapeError
        return members

    def _read_path(self, node: str, parts: Iterator[int]) -> PropertyPath:
        if next(parts) > MAX_PATH_PARTS:
            raise InputError(f"{self.name}: a path has over {MAX_PATH_PARTS} parts or contains itself; shorten it")
        if node[0] == "<":
            return PropertyPath("predicate", node)
        stated = [each for each in (*_PATHS, "alternativePath") if self.values(node, f"sh:{each}")]
        kind = stated[0] if stated and not self.values(node, "rdf:first") else "sequence"
        inner = node if kind == "sequence" else self._only(node, f"sh:{kind}")
        steps = [inner] if kind in _PATHS else self._list(inner)
        if len(steps) < 2 and kind not in _PATHS:
            raise UnsupportedShapeError
        return PropertyPath(kind, steps=tuple(self._read_path(step, parts) for step in steps))


def _is_finite(path: PropertyPath) -> bool:
    return not path.kind.endswith("MorePath") and all(map(_is_finite, path.steps))


def local(name: str) -> str:
    """A SHACL term without its namespace."""
    return name[len(SH) : -1]


def short(name: str) -> str:
    """An IRI term with a known prefix in place of its namespace."""
    for prefix, namespace in PREFIXES.items():
        if name.startswith(f"<{namespace}"):
            return f"{prefix}:{name[len(namespace) + 1 : -1]}"
    return name
