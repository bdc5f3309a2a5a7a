"""The backend on a SPARQL server, which several clients write to at once."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

from sosynth.catalog.dropping import release
from sosynth.catalog.leases import Lease
from sosynth.catalog.ontology import is_current, store_identifier, store_ontology
from sosynth.catalog.remote import LeasedStore, RemoteCatalog
from sosynth.catalog.resource import Resource
from sosynth.mapping import parquet
from sosynth.mapping.iris import PartIris
from sosynth.mapping.parquet import EncodedBatch
from sosynth.mapping.triples import table_ntriples
from sosynth.rdf.triples import Block
from sosynth.repository import locks
from sosynth.repository.backend import Backend
from sosynth.repository.embedded import EmbeddedBackend
from sosynth.repository.folder import FORMAT
from sosynth.repository.session import Session
from sosynth.repository.staging import StagedGraph
from sosynth.store.remote.endpoint import Endpoint
from sosynth.store.remote.errors import ServerError
from sosynth.store.remote.store import RemoteStore
from sosynth.validation import read_blocks


@dataclass(frozen=True)
class ServerBackend(Backend):
    """Writers work side by side under leases, and only a change to the catalog takes a lock."""

    server: Endpoint = field(kw_only=True)

    def __str__(self) -> str:
        return str(self.server)

    def other_stores(self) -> dict[str, Backend | None]:
        if self.folder.graphs.exists():
            return {"the workspace's embedded store (--endpoint '')": EmbeddedBackend(self.folder, self.progress)}
        return {}

    @contextmanager
    def _open_for_reading(self) -> Iterator[Session | None]:
        """Writes nothing to the server, so an account that may only read will do."""
        self._upgrade_folder()
        with closing(LeasedStore(self.server)) as store:
            catalog = RemoteCatalog(store, self.progress)
            if not (identifier := store_identifier(catalog, FORMAT, str(self))):
                yield None
                return
            yield ServerSession(self.folder.for_store(identifier), store, catalog, self.progress, self.executor)

    @contextmanager
    def _open_for_writing(self) -> Iterator[Session]:
        self._upgrade_folder()
        with locks.new_lease(self.folder) as name, closing(LeasedStore(self.server)) as store:
            store.lease = Lease(name, store, partial(locks.has_exited, self.folder))
            catalog = RemoteCatalog(store, self.progress)
            with store.lease.kept_alive():
                if not store_identifier(catalog, FORMAT, str(self)) or not is_current(catalog, shared=True):
                    with catalog.locked():
                        if not is_current(catalog, shared=True):
                            store_ontology(store, catalog, FORMAT)
                folder = self.folder.for_store(store_identifier(catalog, FORMAT, str(self)))
                yield ServerSession(folder, store, catalog, self.progress, self.executor)


@dataclass(frozen=True)
class ServerSession(Session):
    store: LeasedStore

    @property
    def _lease(self) -> Lease:
        assert self.store.lease, "a read-only transaction has no lease"
        return self.store.lease

    @property
    def _owner(self) -> str:
        return self._lease.name

    def next_part(self, dataset: Resource) -> str:
        with self._lease.catalog_lock(self.progress):
            part = self._part_after(dataset, self._lease.reserved_by_anyone())
            self._lease.reserve([part])
        return part

    def write_graph(self, graph: StagedGraph) -> None:
        self._lease.reserve([graph.iri])
        list(self.executor.map(partial(_upload, self.store.server, graph.iri, graph.iris), graph.batches()))

    def triple_batches(self, graphs: Sequence[str]) -> Iterator[list[Block]]:
        """A server has no batches, so the data set is one."""
        yield read_blocks(text for graph in graphs for text in self.store.dump(graph))

    def finish(self) -> None:
        with suppress(ServerError):  # The job is done, and the next transaction removes what is left.
            self.vacuum()

    def _unlist_unneeded(self, withdrawing: bool) -> None:
        """It takes the catalog's lock, and `drop` does it anyway, so only a withdrawal is worth it."""
        if withdrawing:
            release(self.catalog)

    def _drop_unlisted(self) -> None:
        """Drops only graphs that some lease reserved, and never asks which graphs there are."""
        abandoned: set[str] = set()
        obsolete: list[str] = []
        self.catalog.refresh()
        if self._lease.any_expired():
            with self.catalog.locked():  # From here on, the holder of an expired lease cannot publish.
                abandoned, obsolete = self._lease.garbage()
                self.catalog.refresh()
        self.store.drop((abandoned | self._lease.graphs) - self.catalog.listed_graphs())
        self._lease.release(obsolete)


def _upload(server: Endpoint, graph: str, iris: PartIris, batch: EncodedBatch) -> None:
    tables = {name: parquet.decode(name, table.content) for name, table in batch.items()}
    with closing(RemoteStore(server, has_answered=True)) as store:
        store.load(graph, table_ntriples(tables, iris))
