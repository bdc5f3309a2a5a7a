"""A graph as integer columns: every term has a code, and every predicate two arrays of codes."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sosynth.rdf.namespaces import term
from sosynth.rdf.triples import STRING, Block
from sosynth.validation.dictionary import TermDictionary
from sosynth.validation.literals import LiteralTable

Codes = NDArray[np.integer]
Mask = NDArray[np.bool_]
Pairs = tuple[Codes, Codes]
TYPE, SUBCLASS = term("rdf:type"), term("rdfs:subClassOf")
NONE: Codes = np.empty(0, np.int32)


class DataGraph:
    """The data to check, over a background such as the ontology. `constants` are terms that need a code too."""

    def __init__(self, data: Iterable[Block], background: Iterable[Block], constants: Iterable[str]) -> None:
        data_blocks, named = list(data), list(constants)
        blocks = [*data_blocks, *background]
        columns = [column for block in blocks for column in (block.subjects, block.objects)]
        self.terms = TermDictionary([*columns, pa.array(named, STRING)])
        codes = self.terms.codes
        self.code: dict[str, int] = dict(zip(named, codes[-1].tolist(), strict=True))
        self._data_edges: dict[str, list[Pairs]] = defaultdict(list)
        self._all_edges: dict[str, list[Pairs]] = defaultdict(list)
        for index, block in enumerate(blocks):
            edges = codes[2 * index], codes[2 * index + 1]
            self._all_edges[block.predicate].append(edges)
            if index < len(data_blocks):
                self._data_edges[block.predicate].append(edges)
        self._indexes: dict[tuple[str, bool], tuple[Codes, Codes | None]] = {}

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def literals(self) -> LiteralTable:
        return LiteralTable(self.terms)

    @property
    def predicates(self) -> list[str]:
        return list(self._all_edges)

    def edges(self, predicate: str, *, data_only: bool = False) -> Pairs:
        """Subjects and objects, perhaps with repeats. With `data_only`, the background's are left out."""
        return concat_pairs((self._data_edges if data_only else self._all_edges).get(predicate, []))

    def mask(self, nodes: Codes) -> Mask:
        """For every code, whether it is among these."""
        marked = np.zeros(len(self), bool)
        marked[nodes] = True
        return marked

    def distinct(self, nodes: Codes) -> Codes:
        return np.flatnonzero(self.mask(nodes)) if len(nodes) > 1 else nodes

    def data_nodes(self, nodes: Codes) -> Codes:
        """The distinct nodes, without those that only the background describes."""
        background = self.mask(self.edges(TYPE)[0]) & ~self.mask(self.edges(TYPE, data_only=True)[0])
        return np.flatnonzero(self.mask(nodes) & ~background)

    def text(self, nodes: Codes) -> list[str]:
        return self.terms.text(nodes)

    def find(self, terms: Iterable[str]) -> Codes:
        """The codes of those of the terms that the graph has."""
        return self.terms.find(terms)

    def follow(self, predicate: str, nodes: Codes, *, backwards: bool = False) -> Pairs:
        """Each value of each node once: the node's position in `nodes`, ascending, and the value."""
        if predicate not in self._all_edges or not len(nodes):
            return NONE, NONE
        if (predicate, backwards) not in self._indexes:
            subjects, objects = self.edges(predicate)
            index = self._index(objects, subjects) if backwards else self._index(subjects, objects)
            self._indexes[predicate, backwards] = index
        values, sources = self._indexes[predicate, backwards]
        if sources is not None:
            rows, positions = merge_join(nodes, sources)
            return rows, values[positions]
        found = values[nodes]
        rows = np.flatnonzero(found)
        return rows, (found if len(rows) == len(found) else found[rows]) - 1

    def instances(self, rdf_class: int, *, data_only: bool = False) -> Codes:
        """The nodes of a class or of its subclasses, perhaps with repeats."""
        found = [rdf_class]
        seen = {rdf_class}
        for each in found:
            found += (new := self._subclasses.get(each, set()) - seen)
            seen |= new
        classes = self.mask(np.array(found))
        typed = (self._data_edges if data_only else self._all_edges).get(TYPE, [])
        return np.concatenate([NONE, *(nodes[classes[types]] for nodes, types in typed)])

    @cached_property
    def _subclasses(self) -> dict[int, set[int]]:
        below = defaultdict(set)
        for lower, upper in zip(*(codes.tolist() for codes in self.edges(SUBCLASS)), strict=True):
            below[upper].add(lower)
        return below

    def _index(self, sources: Codes, values: Codes) -> tuple[Codes, Codes | None]:
        # Most predicates have one value for a node, and then a table by code needs no sort. Zero means no value.
        table = np.zeros(len(self), np.int32)
        table[sources] = values + 1
        if np.array_equal(table[sources], values + 1):
            return table, None
        sources, values = distinct_pairs(sources, values)
        return values, sources


def concat_pairs(parts: Iterable[Pairs]) -> Pairs:
    non_empty = [part for part in parts if len(part[0])]
    if len(non_empty) < 2:
        return non_empty[0] if non_empty else (NONE, NONE)
    return np.concatenate([part[0] for part in non_empty]), np.concatenate([part[1] for part in non_empty])


def pair_keys(left: Codes, right: Codes) -> Codes:
    """One integer for each pair."""
    return left.astype(np.int64) << 32 | right


def split_keys(keyed: Codes) -> Pairs:
    """The reverse of `pair_keys`."""
    return keyed >> 32, keyed & 0xFFFFFFFF


def distinct_pairs(left: Codes, right: Codes) -> Pairs:
    """Each pair once, in ascending order of the left."""
    if (left[1:] > left[:-1]).all():
        return left, right
    ordered = np.sort(pair_keys(left, right))
    return split_keys(ordered[np.r_[True, ordered[1:] != ordered[:-1]]])


def merge_join(wanted: Codes, ascending: Codes) -> Pairs:
    """The positions of every pair of equal elements."""
    first = np.searchsorted(ascending, wanted)
    counts = np.searchsorted(ascending, wanted, "right") - first
    rows = np.repeat(np.arange(len(wanted)), counts)
    return rows, np.arange(len(rows)) + (first + counts - np.cumsum(counts))[rows]
