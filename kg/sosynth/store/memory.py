"""Oxigraph in memory, for a job whose graphs need not outlive it."""

import io
import tempfile
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future
from threading import Thread

import pyarrow as pa
import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.guard import QueryError, QueryTimeout, admit
from sosynth.sparql.results import read_tsv, whole_lines
from sosynth.sparql.scope import Scope
from sosynth.store.worker import answer


class MemoryStore:
    def __init__(self) -> None:
        self._store = ox.Store()

    def read(self, query: str, scope: Scope) -> pa.Table:
        output = io.BytesIO()
        answer(self._store, query, scope, output)
        output.seek(0)
        return read_tsv(whole_lines(output))

    def query(self, query: str, scope: Scope, seconds: float | None = None) -> pa.Table:
        """Ctrl-C and the time limit end the wait. The query itself goes on until the process ends."""
        result = Future[pa.Table]()

        def run() -> None:
            try:
                result.set_result(self.read(query, admit(query, scope)))
            except (OSError, RuntimeError, SyntaxError, ValueError) as error:
                result.set_exception(QueryError(f"the query failed: {error}"))
            except Exception as error:
                result.set_exception(error)

        Thread(target=run, daemon=True).start()
        try:
            return result.result(seconds)
        except TimeoutError:
            raise QueryTimeout(seconds or 0) from None

    def update(self, update: str) -> None:
        self._store.update(update, prefixes=PREFIXES)

    def load(self, graph: str, ntriples: Iterable[bytes | pa.Buffer]) -> None:
        for piece in ntriples:
            self._store.bulk_load(bytes(piece), ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(graph), lenient=True)

    def dump(self, graph: str) -> Iterator[bytes]:
        with tempfile.TemporaryFile() as spool:
            self._store.dump(spool, ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(graph))
            spool.seek(0)
            yield from whole_lines(spool)

    def graphs(self) -> list[str]:
        return [graph.value for graph in self._store.named_graphs()]

    def drop(self, graphs: Collection[str], erase: bool = False) -> None:
        for graph in graphs:
            self._store.remove_graph(ox.NamedNode(graph))

    def remove_leftovers(self) -> None:
        """Memory has none."""

    def close(self) -> None:
        """The graphs stay for the next session."""
