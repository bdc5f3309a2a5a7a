"""Oxigraph on disk, inside the workspace. The caller holds the workspace's lock."""

import io
import json
import shutil
import subprocess
import sys
import traceback
import uuid
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyoxigraph as ox

from sosynth.errors import SosynthError
from sosynth.io.atomic import replacing
from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.guard import QueryError, QueryTimeout
from sosynth.sparql.results import read_tsv, whole_lines
from sosynth.sparql.scope import Scope
from sosynth.store.worker import TIMED_OUT, answer

_BATCH_BYTES = 64 * 2**20
_LOADERS = 2
"""Each takes seven times a batch in memory."""
_DELETED_AT_ONCE = 500_000
"""A transaction is held in memory."""
_DUMPED_HERE = 20_000
"""So few triples take less time to write out than a worker takes to start."""
_REBUILD_RATIO = 3
"""Deleting a triple takes about this many times as long as copying one."""
_COMPACT_GROWTH = 4 / 3
"""Compacting rewrites the whole store, so it is worth it only after a load that made it this much larger."""
_EMPTY_BYTES = 2**14
"""More than the tables of a new store, and less than the ontology's."""


class StoreError(SosynthError):
    """The store cannot be read or written."""


class EmbeddedStore:
    """`folder/current` names the subfolder in use, so that a store can be built beside it and swapped in."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pointer = folder / "current"
        self._handle: ox.Store | None = None
        self._writable = False
        if not self._pointer.exists():
            if used := [each.name for each in folder.glob("*") if _size(each) > _EMPTY_BYTES]:
                raise StoreError(f"{self._pointer}: missing; restore it, or write {used[0]} into a file of that name")
            with self._explained():
                folder.mkdir(exist_ok=True)
            self._rebuild([])

    def read(self, query: str, scope: Scope) -> pa.Table:
        output = io.BytesIO()
        with self._explained():
            answer(self._open(), query, scope, output)
        return read_tsv([output.getvalue()])

    def query(self, query: str, scope: Scope, seconds: float | None = None) -> pa.Table:
        return read_tsv(self._ask_worker({"query": query, "scope": scope, "seconds": seconds}))

    def update(self, update: str) -> None:
        with self._explained():
            self._open(writable=True).update(update, prefixes=PREFIXES)
        with suppress(StoreError), self._explained():  # It is in the log, so it has taken effect whatever fails now.
            self._open().flush()

    def load(self, graph: str, ntriples: Iterable[bytes | pa.Buffer]) -> None:
        """All or nothing. Several batches go into a copy made of hard links, which a failure throws away at no cost."""
        batches = _batches(ntriples)
        first = deque(islice(batches, 2))
        if len(first) < 2:
            with self._explained():
                _load(self._open(writable=True), graph, first)
            return
        with self._successor() as path:
            self._open(writable=True).backup(path)
            self.close()
            before = _size(path)
            self._handle = ox.Store(path)
            _load(self._handle, graph, chain((first.popleft() for _ in range(2)), batches))
            if _size(path) > before * _COMPACT_GROWTH:
                self._handle.optimize()

    def dump(self, graph: str) -> Iterator[bytes]:
        with self._explained():
            if self._count(ox.NamedNode(graph), f"LIMIT {_DUMPED_HERE}") < _DUMPED_HERE:
                return filter(None, [self._open().dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(graph))])
        return self._ask_worker({"graph": graph})

    def graphs(self) -> list[str]:
        with self._explained():
            return [graph.value for graph in self._open().named_graphs()]

    def drop(self, graphs: Collection[str], erase: bool = False) -> None:
        """Deleting leaves a graph's text in the store's files, so to `erase` is always to rebuild."""
        with self._explained():
            sizes = {graph: self._count(ox.NamedNode(graph)) for graph in graphs}
            limit = (_REBUILD_RATIO + 1) * sum(sizes.values())
            if erase or self._count(ox.Variable("graph"), f"LIMIT {limit}") < limit:
                self._rebuild([graph for graph in self.graphs() if graph not in graphs])
                return
            for graph, size in sizes.items():
                triples = f"GRAPH {ox.NamedNode(graph)} {{ ?s ?p ?o }}"
                for _ in range(size // _DELETED_AT_ONCE):
                    self.update(f"DELETE {{ {triples} }} WHERE {{ SELECT * {{ {triples} }} LIMIT {_DELETED_AT_ONCE} }}")
                self.update(f"DROP SILENT GRAPH {ox.NamedNode(graph)}")

    def remove_leftovers(self) -> None:
        """Stores that are not in use, and the tables of a load that did not end. Only for the one who may write."""
        with self._explained():
            current = self._path if self._pointer.exists() else None
            for each in self._folder.iterdir():
                if each.is_dir() and each != current:
                    shutil.rmtree(each)
            for each in self._folder.glob("*/bulk-*.sst"):
                each.unlink()

    def close(self) -> None:
        self._handle = None  # Oxigraph closes a store with its last reference.

    @property
    def _path(self) -> Path:
        return self._folder / self._pointer.read_text().strip()

    def _open(self, writable: bool = False) -> ox.Store:
        if self._handle is None or (writable and not self._writable):
            self.close()
            self._handle = ox.Store(self._path) if writable else ox.Store.read_only(str(self._path))
            self._writable = writable
        return self._handle

    def _count(self, graph: ox.NamedNode | ox.Variable, limit: str = "") -> int:
        rows: Any = self._open().query(
            f"SELECT (COUNT(*) AS ?n) {{ SELECT * {{ GRAPH {graph} {{ ?s ?p ?o }} }} {limit} }}"
        )
        return int(next(rows)[0].value)

    def _rebuild(self, graphs: list[str]) -> None:
        with self._successor() as path:
            self._copy(graphs, ox.Store(path))

    def _copy(self, graphs: list[str], fresh: ox.Store) -> None:
        for graph in graphs:
            _load(fresh, graph, _batches(self.dump(graph)))
        if graphs:
            fresh.optimize()

    @contextmanager
    def _successor(self) -> Iterator[Path]:
        """Where to build a store, which takes the current one's place if the block ends well."""
        path = self._folder / uuid.uuid4().hex[:8]
        try:
            with self._explained():
                yield path
            self.close()
            with replacing(self._pointer) as pointer:
                pointer.write_text(path.name)
        finally:
            self.remove_leftovers()

    def _ask_worker(self, request: dict[str, Any]) -> Iterator[bytes]:
        self.close()  # Oxigraph leaves it undefined what a reader sees beside a writer.
        command = [sys.executable, "-P", "-m", "sosynth.store.worker"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as worker:
            assert worker.stdin and worker.stdout and worker.stderr
            try:
                worker.stdin.write(json.dumps(request | {"path": str(self._path)}).encode() + b"\n")
                worker.stdin.flush()
                yield from whole_lines(worker.stdout)
                complaint = worker.stderr.read().decode(errors="replace").strip()
                if worker.wait() == TIMED_OUT:
                    raise QueryTimeout(request["seconds"])
                if worker.returncode:
                    raise QueryError(complaint or "the query ran out of memory or was killed; simplify it")
            finally:
                worker.kill()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # After a failed write an open store takes no more, and one that a traceback refers to would stay locked.
            self.close()
            traceback.clear_frames(error.__traceback__)
            if not isinstance(error, OSError | RuntimeError):
                raise
            raise StoreError(
                f"{self._folder}: cannot use the store ({error}); check free space and permissions and try again, "
                "or restore the workspace if its files are damaged"
            ) from error


def _batches(ntriples: Iterable[bytes | pa.Buffer]) -> Iterator[bytes]:
    batch = io.BytesIO()
    for piece in ntriples:
        batch.write(piece)
        if batch.tell() >= _BATCH_BYTES:
            yield batch.getvalue()
            batch = io.BytesIO()
    if batch.tell():
        yield batch.getvalue()


def _load(store: ox.Store, graph: str, batches: Iterable[bytes]) -> None:
    """Oxigraph's own batches are of a million triples, which keeps one core busy and takes over a gigabyte."""
    running = deque[Future[None]]()
    with ThreadPoolExecutor(_LOADERS) as loaders:
        for batch in batches:
            if len(running) == _LOADERS:
                running.popleft().result()
            running.append(
                loaders.submit(
                    store.bulk_load, batch, ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(graph), lenient=True
                )
            )
        for each in running:
            each.result()


def _size(folder: Path) -> int:
    """Of the store's tables, which come and go while it compacts."""
    size = 0
    for file in folder.glob("*.sst"):
        with suppress(FileNotFoundError):
            size += file.stat().st_size
    return size
