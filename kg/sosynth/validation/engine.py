"""The fast engine: each constraint is checked on all of its focus nodes at once."""

import operator
from collections.abc import Callable, Iterator
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from sosynth.validation.graph import (
    NONE,
    Codes,
    DataGraph,
    Mask,
    Pairs,
    concat_pairs,
    distinct_pairs,
    merge_join,
    pair_keys,
    split_keys,
)
from sosynth.validation.literals import BLANK, ValueSpace, lexical
from sosynth.validation.report import ResultGroup
from sosynth.validation.shapes import COMPARISONS, RANGES, PropertyPath, Shape

_ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "minInclusive": operator.ge,
    "minExclusive": operator.gt,
    "maxInclusive": operator.le,
    "maxExclusive": operator.lt,
    "lessThan": operator.lt,
    "lessThanOrEquals": operator.le,
}
_PASSED, _FAILED = 1, 2


def pyshacl_engine() -> ModuleType:
    """The module that runs pySHACL. Importing it costs more than checking clean data, so it waits until needed."""
    return import_module("sosynth.validation.pyshacl_engine")


class FastEngine:
    def __init__(self, graph: DataGraph) -> None:
        self._graph = graph
        self._conformance: dict[Shape, np.ndarray] = {}
        self._classes: dict[str, Mask] = {}

    def results(self, shape: Shape, focus: Codes, counts: Codes | None = None) -> Iterator[ResultGroup]:
        """What the distinct nodes in `focus` break. SHACL reports a node as often as it is reached, its `counts`."""
        if not len(focus):
            return
        rows, values = self._values(shape.path, focus)
        for name, argument in shape.constraints:
            if name == "property":
                nested = self._reached(values, None if counts is None else counts[rows]) if shape.path else None
                yield from self.results(argument, *(nested or (focus, counts)))
                continue
            failed, offending = self._failures(name, argument, focus, rows, values)
            if len(failed):
                repeats = 1 if counts is None else counts[failed]
                yield ResultGroup(
                    shape.node,
                    f"sh:{name[0].upper()}{name[1:]}ConstraintComponent",
                    self._graph.text(focus[failed].repeat(repeats)),
                    None if offending is None else self._graph.text(offending.repeat(repeats)),
                )

    def _reached(self, values: Codes, weights: Codes | None) -> tuple[Codes, Codes | None]:
        """The distinct values and how often each is reached, or `None` where all are reached once."""
        distinct = self._graph.distinct(values)
        if weights is None and len(distinct) == len(values):
            return distinct, None
        return distinct, np.bincount(values, weights)[distinct].astype(np.int64)

    def _conform(self, shape: Shape, nodes: Codes) -> Mask:
        """Each node is judged once for a shape, and no further than its first failure."""
        if shape not in self._conformance:
            self._conformance[shape] = np.zeros(len(self._graph), np.int8)
        conformance = self._conformance[shape]
        if len(focus := self._graph.distinct(nodes[conformance[nodes] == 0])):
            conformance[focus] = _PASSED
            rows, values = self._values(shape.path, focus)
            for name, argument in shape.constraints:
                if len(failed := self._failures(name, argument, focus, rows, values)[0]):
                    conformance[focus[failed]] = _FAILED
                    focus = focus[conformance[focus] == _PASSED]
                    rows, values = self._values(shape.path, focus)
        return conformance[nodes] == _PASSED

    def _values(self, path: PropertyPath | None, nodes: Codes, backwards: bool = False) -> Pairs:
        """Each value node once, with the position of its focus node, ascending."""
        if path is None:
            return np.arange(len(nodes)), nodes
        if path.kind == "predicate":
            return self._graph.follow(path.predicate, nodes, backwards=backwards)
        if path.kind == "inversePath":
            return self._values(path.steps[0], nodes, not backwards)
        if path.kind == "sequence":
            first, *others = path.steps[::-1] if backwards else path.steps
            rows, values = self._values(first, nodes, backwards)
            for step in others:
                kept, values = self._values(step, values, backwards)
                rows, values = distinct_pairs(rows[kept], values)
            return rows, values
        branches = [*path.steps, None] if path.kind == "zeroOrOnePath" else path.steps
        return distinct_pairs(*concat_pairs(self._values(branch, nodes, backwards) for branch in branches))

    def _failures(
        self, name: str, argument: Any, focus: Codes, rows: Codes, values: Codes
    ) -> tuple[Codes, Codes | None]:
        """The positions of the focus nodes that break a constraint, and the offending values where SHACL names any."""
        if name in ("minCount", "maxCount"):
            counts = np.bincount(rows, minlength=len(focus))
            return np.flatnonzero(counts < argument if name == "minCount" else counts > argument), None
        if name == "hasValue":
            having = np.bincount(rows[values == self._graph.code[argument]], minlength=len(focus))
            return np.flatnonzero(having == 0), None
        if name in COMPARISONS:
            return self._pair_failures(name, (rows, values), self._graph.follow(argument, focus))
        if not len(values):
            return NONE, NONE
        failed = np.flatnonzero(~self._satisfied(name, argument, values))
        return rows[failed], values[failed]

    def _pair_failures(self, name: str, pairs: Pairs, other: Pairs) -> Pairs:
        (rows, values), (other_rows, others) = pairs, other
        if name in _ORDERS:
            # With one other value for each row, as is usual, the pairs need no search.
            if not (np.array_equal(rows, other_rows) and (rows[1:] > rows[:-1]).all()):
                left, right = merge_join(rows, other_rows)
                rows, values, others = rows[left], values[left], others[right]
            failed = ~self._ordered(name, values, others)
            return rows[failed], values[failed]
        value_keys, other_keys = pair_keys(rows, values), pair_keys(other_rows, others)
        if name == "equals" and np.array_equal(value_keys, other_keys):
            return NONE, NONE
        found = (np.setxor1d if name == "equals" else np.intersect1d)(value_keys, other_keys, assume_unique=True)
        return split_keys(found)

    def _satisfied(self, name: str, argument: Any, values: Codes) -> Mask:
        """Whether each value satisfies a constraint that looks at one value at a time."""
        graph, literals = self._graph, self._graph.literals
        match name:
            case "node" | "property":
                return self._conform(argument, values)
            case "not":
                return ~self._conform(argument, values)
            case "xone":
                return np.sum([self._conform(member, values) for member in argument], axis=0) == 1
            case "and" | "or":
                undecided = np.ones(len(values), bool)
                for member in argument:
                    undecided[undecided] = self._conform(member, values[undecided]) == (name == "and")
                return undecided == (name == "and")
            case "class":
                if argument not in self._classes:
                    self._classes[argument] = graph.mask(graph.instances(graph.code[argument]))
                return self._classes[argument][values]
            case "in":
                return graph.mask(np.array([graph.code[member] for member in argument]))[values]
            case "nodeKind":
                return np.isin(np.arange(256), argument)[literals.kind[values]]
            case "datatype":
                satisfied = literals.have_datatype(values, argument)
                if (unparsed := satisfied & (literals.space[values] == ValueSpace.OTHER)).any():
                    satisfied[unparsed] = self._delegate(
                        name, values[unparsed], np.full(unparsed.sum(), graph.code[argument])
                    )
                return satisfied
            case _ if name in RANGES:
                return self._ordered(name, values, np.full(len(values), graph.code[argument]))
        distinct = graph.distinct(values)
        distinct = distinct[literals.kind[distinct] != BLANK]
        if name == "pattern":
            passed = np.array([bool(argument.search(lexical(each))) for each in graph.text(distinct)], bool)
        else:
            lengths = literals.lengths(distinct)
            passed = lengths >= argument if name == "minLength" else lengths <= argument
        return graph.mask(distinct[passed])[values]

    def _ordered(self, name: str, left: Codes, right: Codes) -> Mask:
        literals, compare = self._graph.literals, _ORDERS[name]
        one, other = literals.space[left], literals.space[right]
        satisfied = (
            (one == ValueSpace.NUMBER)
            & (other == ValueSpace.NUMBER)
            & compare(literals.value[left], literals.value[right])
        )
        if (times := (one == other) & (one > ValueSpace.NUMBER)).any():
            satisfied[times] = compare(literals.microseconds[left[times]], literals.microseconds[right[times]])
        text_and_value = (np.minimum(one, other) == ValueSpace.TEXT) & (np.maximum(one, other) >= ValueSpace.NUMBER)
        known = ((one == other) & (one >= ValueSpace.NUMBER)) | text_and_value
        if not known.all():
            satisfied[~known] = self._delegate(name, left[~known], right[~known])
        return satisfied

    def _delegate(self, name: str, left: Codes, right: Codes) -> Mask:
        """pySHACL's answer for literals that are not plain numbers or times, once for each distinct pair."""
        pairs, inverse = np.unique(pair_keys(left, right), return_inverse=True)
        return np.array(pyshacl_engine().satisfied(name, *map(self._graph.text, split_keys(pairs))))[inverse]
