"""The embedded store. The caller holds the workspace's lock.

A data graph is a folder of node tables. The other graphs are small, and lie together in one file of N-Quads that each
change replaces. Reading those needs neither Arrow nor DuckDB, so both are imported only where they are used.
"""

import gzip
import hashlib
import shutil
import uuid
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pyoxigraph as ox

from sosynth.io.atomic import replacing
from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.control import QueryControl
from sosynth.sparql.scope import Scope, run_query
from sosynth.store.embedded.errors import DamagedFileError, explained

if TYPE_CHECKING:
    from sosynth.mapping.iris import PartIris
    from sosynth.mapping.parquet import EncodedBatch
    from sosynth.sparql.columns import QueryResult
    from sosynth.store.embedded.graph_folder import GraphFolder

_QUADS_FILE = "catalog.nq.gz"


class EmbeddedStore:
    def __init__(self, folder: Path) -> None:
        self._folder, self._quads_file = folder.resolve(), folder.resolve() / _QUADS_FILE

    def query(self, query: str, scope: Scope, control: QueryControl | None = None) -> "QueryResult":
        from sosynth.store.embedded.querying import answer

        with explained(self._folder), self._spill_folder() as spill:
            graphs = {graph: self.graph_folder(graph) for graph in {*scope.default, *scope.named}}
            folders = {graph: folder for graph, folder in graphs.items() if folder}
            return answer(query, scope, folders, self._quads, spill, control or QueryControl())

    def read_graph(self, query: str, scope: Scope) -> ox.Store:
        found = ox.Store()
        found.extend(ox.Quad(*row) for row in run_query(self._quads, query, scope))
        return found

    def update(self, update: str) -> None:
        """Of the small graphs, all or nothing."""
        with self._changing() as quads:
            quads.update(update, prefixes=PREFIXES)

    def load(self, graph: str, ntriples: Iterable[bytes]) -> None:
        """Into a small graph."""
        with self._changing() as quads:
            quads.load(b"".join(ntriples), ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(graph))

    def write_tables(self, graph: str, iris: "PartIris", batches: Iterable["EncodedBatch"]) -> None:
        """A new data graph."""
        from sosynth.store.embedded.graph_folder import GraphFolder

        with explained(self._folder):
            GraphFolder(self._path_of(graph)).write(graph, iris, batches)

    def graph_folder(self, graph: str) -> "GraphFolder | None":
        """`None` unless it is a data graph. One that the catalog lists is, though its folder be lost."""
        from sosynth.store.embedded.graph_folder import GraphFolder

        name = ox.NamedNode(graph)
        is_listed = any(self._quads.quads_for_pattern(None, None, name)) and not self._quads.contains_named_graph(name)
        return GraphFolder(self._path_of(graph)) if is_listed or self._path_of(graph).exists() else None

    def dump(self, graph: str) -> Iterator[bytes]:
        from sosynth.mapping.triples import table_ntriples

        with explained(self._folder):
            if folder := self.graph_folder(graph):
                for tables in folder.tables():
                    yield from table_ntriples(tables, folder.iris)
            elif text := self._quads.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(graph)):
                yield text

    def drop(self, graphs: Collection[str]) -> None:
        with explained(self._folder):
            for path in filter(Path.exists, map(self._path_of, graphs)):
                shutil.rmtree(path)
        if small := [each for each in map(ox.NamedNode, graphs) if self._quads.contains_named_graph(each)]:
            with self._changing() as quads:
                for graph in small:
                    quads.remove_graph(graph)

    def keep_only(self, graphs: Collection[str]) -> None:
        """Also removes what a killed command left: half a graph, a draft or a query's spill files."""
        self.drop([each.value for each in self._quads.named_graphs() if each.value not in graphs])
        wanted = {self._quads_file, *map(self._path_of, graphs)}
        with explained(self._folder):
            for path in set(self._folder.glob("*/")) - wanted:
                shutil.rmtree(path)

    @cached_property
    def _quads(self) -> ox.Store:
        """Shared with other sessions, so not to be changed."""
        return _parsed_once(self._read_quads())

    def _read_quads(self) -> bytes:
        with explained(self._folder):
            if self._quads_file.exists():
                try:
                    return zlib.decompress(self._quads_file.read_bytes(), wbits=31)
                except zlib.error:
                    pass
            elif all(each.name.startswith(".") for each in self._folder.glob("*")):
                return b""
        raise DamagedFileError(self._quads_file, "or restore a dump into a new workspace")

    @contextmanager
    def _changing(self) -> Iterator[ox.Store]:
        quads = _parsed(self._read_quads())
        yield quads
        self.__dict__.pop("_quads", None)
        with explained(self._folder):
            self._folder.mkdir(exist_ok=True)
        with replacing(self._quads_file) as draft:
            draft.write_bytes(gzip.compress(quads.dump(format=ox.RdfFormat.N_QUADS) or b"", compresslevel=1))

    @contextmanager
    def _spill_folder(self) -> Iterator[Path]:
        """Inside the workspace, which only its owner can read. Most queries never create it."""
        path = self._folder / f".spill-{uuid.uuid4().hex[:12]}"
        try:
            yield path
        finally:
            shutil.rmtree(path, ignore_errors=True)

    def _path_of(self, graph: str) -> Path:
        return self._folder / hashlib.sha256(graph.encode()).hexdigest()[:16]


def _parsed(nquads: bytes) -> ox.Store:
    quads = ox.Store()
    quads.bulk_extend(ox.parse(nquads, ox.RdfFormat.N_QUADS, lenient=True))
    return quads


_parsed_once = lru_cache(1)(_parsed)
