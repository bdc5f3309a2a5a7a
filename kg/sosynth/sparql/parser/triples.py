"""Triple patterns, with Turtle's abbreviations and property paths."""

import re
from dataclasses import dataclass
from functools import reduce

import pyoxigraph as ox

from sosynth.rdf.namespaces import node
from sosynth.sparql.algebra import (
    BasicPattern,
    Closure,
    Distinct,
    Node,
    Pattern,
    Project,
    QuadPattern,
    Union,
    UnsupportedError,
    Variable,
    join,
)
from sosynth.sparql.parser.scanner import Scanner

# Neither the start of a variable nor the sign of a number.
_REPETITION = re.compile(r"\*|\?(?!\w)|\+(?![\d.])")


@dataclass(frozen=True)
class _CompoundPath:
    operator: str
    steps: tuple["_Path", ...]


_Path = ox.NamedNode | _CompoundPath


class TripleParser(Scanner):
    graph: Node | None = None
    """Of the innermost `GRAPH` around the text at hand."""

    def triples(self) -> Pattern:
        """All that is said about one subject."""
        patterns: list[Pattern] = []
        subject = self._node(patterns)
        self._predicates_and_objects(subject, patterns)
        return reduce(join, patterns) if patterns else self.fail()

    def _predicates_and_objects(self, subject: Node, patterns: list[Pattern]) -> None:
        while not self.is_next(".", "}", "]", "{") and self.next_keyword() in ("", "A"):
            predicate = self.variable() or self._path()
            while True:
                patterns.append(self._pattern(subject, predicate, self._node(patterns)))
                if not self.symbol(","):
                    break
            if not self.is_next(";"):
                return
            while self.symbol(";"):
                pass

    def _node(self, patterns: list[Pattern]) -> Node:
        """What a bracketed node or a list says goes into `patterns`."""
        if self.symbol("["):
            blank = self.hidden_variable()
            self._predicates_and_objects(blank, patterns)
            self.expect("]")
            return blank
        if self.symbol("("):
            members = []
            while not self.symbol(")"):
                members.append(self._node(patterns))
            rest: Node = node("rdf:nil")
            for member in reversed(members):
                cell = self.hidden_variable()
                patterns += [
                    self._pattern(cell, node("rdf:first"), member),
                    self._pattern(cell, node("rdf:rest"), rest),
                ]
                rest = cell
            return rest
        found = self.variable() or self.blank_node() or self.constant()
        return self.fail() if found is None else found

    def _path(self, operators: str = "|/") -> _Path:
        """`operators` are the binary ones that may occur, the loosest first."""
        if not operators:
            return _CompoundPath("^", (self._path_element(),)) if self.symbol("^") else self._path_element()
        steps = [self._path(operators[1:])]
        while self.symbol(operators[0]):
            steps.append(self._path(operators[1:]))
        return _CompoundPath(operators[0], tuple(steps)) if len(steps) > 1 else steps[0]

    def _path_element(self) -> _Path:
        path: _Path
        if self.symbol("("):
            path = self._path()
            self.expect(")")
        elif self.is_next("!"):
            raise UnsupportedError("a negated property set")
        else:
            path = node("rdf:type") if self.keyword("A") else self.iri() or self.fail()
        if repetition := self.token(_REPETITION):
            return _CompoundPath(repetition[0], (path,))
        if self.is_next("+"):  # Parsers disagree on whether `p +1` repeats p.
            self.fail()
        return path

    def _pattern(self, start: Node, path: Variable | _Path, end: Node) -> Pattern:
        if not isinstance(path, _CompoundPath):
            return BasicPattern((QuadPattern(start, path, end, self.graph),))
        if path.operator == "^":
            return self._pattern(end, path.steps[0], start)
        if path.operator == "/":
            stops = [start, *(self.hidden_variable() for _ in path.steps[1:]), end]
            return reduce(join, map(self._pattern, stops, path.steps, stops[1:]))
        if path.operator == "|":  # Oxigraph gives each pair of ends once.
            ends = tuple(each for each in (start, end, self.graph) if isinstance(each, Variable))
            return Distinct(Project(Union(tuple(self._pattern(start, step, end) for step in path.steps)), ends))
        return BasicPattern((QuadPattern(start, _closure(path), end, self.graph),))


def _closure(path: _Path) -> Closure:
    if isinstance(path, ox.NamedNode):
        return Closure(str(path), frozenset([path.value]), may_be_empty=False)
    steps = [_closure(step) for step in path.steps]
    texts = [f"({step.text})" for step in steps]
    text = {"^": f"^{texts[0]}", "/": "/".join(texts), "|": "|".join(texts)}.get(path.operator)
    combine = all if path.operator == "/" else any
    return Closure(
        text or texts[0] + path.operator,
        frozenset().union(*(step.predicates for step in steps)),
        may_be_empty=path.operator in "*?" or combine(step.may_be_empty for step in steps),
    )
