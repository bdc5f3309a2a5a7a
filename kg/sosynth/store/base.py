"""What sosynth needs of a triple store. A SPARQL 1.1 server offers all of it."""

from collections.abc import Collection, Iterable, Iterator
from typing import Protocol

import pyarrow as pa

from sosynth.sparql.scope import Scope


class Store(Protocol):
    """Queries and updates may use the prefixes of `sosynth.rdf.PREFIXES` without declaring them."""

    def read(self, query: str, scope: Scope) -> pa.Table:
        """Run one of sosynth's own short queries. Cells are dictionary-encoded Turtle terms, null where unbound.

        An ASK gives the column `result`, and a CONSTRUCT or DESCRIBE gives `subject`, `predicate` and `object`.
        """

    def query(self, query: str, scope: Scope, seconds: float | None = None) -> pa.Table:
        """As `read`, for a query that may be anyone's and may run long.

        It passes the guard. Ctrl-C stops it, and so does the time limit, with `QueryTimeout`.
        """

    def update(self, update: str) -> None:
        """Run a SPARQL Update that does no harm if run twice. A single operation is all or nothing."""

    def load(self, graph: str, ntriples: Iterable[bytes | pa.Buffer]) -> None:
        """Add triples to a graph. Not all or nothing: the catalog lists a graph only once it is whole."""

    def dump(self, graph: str) -> Iterator[bytes]:
        """A graph as N-Triples, in pieces of whole lines."""

    def drop(self, graphs: Collection[str], erase: bool = False) -> None:
        """Remove graphs. To `erase` also removes their text from the store's files, where those are ours."""

    def close(self) -> None: ...
