"""The graphs that a query may read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import pyoxigraph as ox

from sosynth.mapping.iris import PartIris
from sosynth.sparql.algebra import Node, Variable
from sosynth.sparql.scope import Scope


class TableFile(NamedTuple):
    """One batch of one table, in Parquet."""

    path: Path
    rows: int
    nulls: Mapping[str, int]
    """By column."""
    verify: Callable[[], None]
    """Raises if the file is damaged."""


@dataclass(frozen=True, eq=False)
class TableGraph:
    """A data graph."""

    iri: str
    iris: PartIris
    tables: Mapping[str, Sequence[TableFile]]
    """Only those that have rows."""


@dataclass(frozen=True)
class RdfDataset:
    scope: Scope
    table_graphs: Mapping[str, TableGraph]
    quads: ox.Store
    """The other graphs, such as the catalog and the ontology."""

    @cached_property
    def parts(self) -> list[str]:
        """A node's key holds an index into this list."""
        return sorted({iri for graph in self.table_graphs.values() for iri in graph.iris})

    def active_graphs(self, graph: Node | None) -> list[str]:
        """Those that a triple pattern is matched in."""
        if graph is None:
            return list(self.scope.default)
        return [each for each in self.scope.named if isinstance(graph, Variable) or each == graph.value]
