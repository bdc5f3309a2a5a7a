"""What sosynth needs of a triple store. A SPARQL 1.1 server offers all of it."""

from collections.abc import Collection, Iterable, Iterator
from typing import TYPE_CHECKING, Protocol

import pyoxigraph as ox

from sosynth.sparql.control import QueryControl
from sosynth.sparql.scope import Scope

if TYPE_CHECKING:
    from sosynth.sparql.columns import QueryResult


class Store(Protocol):
    """Queries and updates may use the prefixes of `sosynth.rdf.PREFIXES` without declaring them."""

    def query(self, query: str, scope: Scope, control: QueryControl | None = None) -> "QueryResult":
        """Run anyone's query. It passes the guard, and Ctrl-C or `control` stops it."""

    def read_graph(self, query: str, scope: Scope) -> ox.Store:
        """The triples that one of sosynth's own queries on the catalog selects as `?subject ?predicate ?object`."""

    def update(self, update: str) -> None:
        """Run a SPARQL Update that does no harm if run twice. A single operation is all or nothing."""

    def load(self, graph: str, ntriples: Iterable[bytes]) -> None:
        """Add triples to a graph. Not all or nothing: the catalog lists a graph only once it is whole."""

    def dump(self, graph: str) -> Iterator[bytes]:
        """A graph as N-Triples, in chunks of whole lines. A line may come more than once."""

    def drop(self, graphs: Collection[str]) -> None: ...
