"""Takes turns at the workspace: at its embedded store, which readers share and a writer has alone, or at a server."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from sosynth.catalog.catalog import Catalog
from sosynth.catalog.ontology import is_current, store_ontology
from sosynth.catalog.writers import Writer
from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.progress import Progress
from sosynth.rdf.namespaces import ONTOLOGY_GRAPH
from sosynth.repository import cache, locks
from sosynth.repository.folder import FORMAT, Folder
from sosynth.repository.session import Session
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.memory import MemoryStore
from sosynth.store.remote.endpoint import Endpoint, ServerError, UnreachableError


@dataclass(frozen=True)
class Backend:
    """A workspace between turns."""

    folder: Folder
    progress: Progress
    server: Endpoint | None = None
    executor: Executor = LOCAL
    memory: MemoryStore | None = None
    """Takes the place of the embedded store."""

    def __str__(self) -> str:
        return str(self.server or self.folder.path)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A workspace or server that holds nothing reads as an empty one, and is left as it is."""
        with self._shared_turn() as session:
            if session:
                yield session
                return
        with tempfile.TemporaryDirectory() as scratch:
            empty = Backend(Folder(Path(scratch), self.folder.base_iri), self.progress, memory=MemoryStore())
            with empty.writing() as session:
                yield session

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """Sweeps up after a command that was killed, and after this one."""
        self.folder.create()
        with self._writing_at(self.server) if self.server else self._embedded(alone=True) as session:
            session.sweep()
            try:
                yield session
            except UnreachableError:  # A change may still be on its way, so the next command sweeps.
                raise
            except Exception:
                if not self.executor.scheduler:  # So may a worker's upload.
                    with suppress(SosynthError):
                        session.sweep()
                raise
            if self.server:
                with suppress(ServerError):  # The job is done, and the next command sweeps what is left.
                    session.sweep()

    def catalog(self) -> Catalog:
        """The catalog as it is now, to be read without holding the workspace."""
        with self._shared_turn() as session:
            return session.catalog if session else Catalog(None)

    def models_folder(self) -> Path:
        with self._shared_turn() as session:
            return (session or self).folder.models

    @contextmanager
    def _shared_turn(self) -> Iterator[Session | None]:
        if self.server:
            with self._reading_at(self.server) as session:
                yield session
        elif not self.folder.exists():
            yield None
        else:
            if self.memory or (self.folder.store / "current").exists():
                with self._embedded(alone=False) as session:
                    if is_current(session.catalog, shared=False):
                        yield session
                        return
            with self._embedded(alone=True) as session:  # To set up a new store, or another release's.
                yield session

    @contextmanager
    def _embedded(self, alone: bool) -> Iterator[Session]:
        base_iri = self.folder.base_iri
        with (
            locks.locked(self.folder, self.progress, alone),
            closing(self.memory or EmbeddedStore(self.folder.store)) as store,
        ):
            catalog = Catalog(store)
            if alone and not is_current(catalog, shared=False):
                store_ontology(store, catalog, FORMAT)
            session = Session(self.folder, store, catalog, self.progress, base_iri, executor=self.executor)
            yield replace(session, folder=self.folder.for_store(_identifier(session), is_embedded=True))

    @contextmanager
    def _reading_at(self, server: Endpoint) -> Iterator[Session | None]:
        """Writes nothing to the server, so an account that may only read will do."""
        with self._connected(server) as session, ExitStack() as scratch:
            if not (identifier := _identifier(session)):
                yield None
                return
            folder = self.folder.for_store(identifier)
            if self.folder.exists():
                cache.keep_only(folder.cache, session.catalog.listed_graphs())
            else:
                folder.cache = Path(scratch.enter_context(tempfile.TemporaryDirectory()))
            yield replace(session, folder=folder)

    @contextmanager
    def _writing_at(self, server: Endpoint) -> Iterator[Session]:
        with locks.new_writer(self.folder) as name, self._connected(server, name) as session:
            assert session.writer
            with session.writer.running():
                if not _identifier(session) or not is_current(session.catalog, shared=True):
                    with session.catalog.held():
                        if not is_current(session.catalog, shared=True):
                            store_ontology(session.store, session.catalog, FORMAT)
                yield replace(session, folder=self.folder.for_store(_identifier(session)))

    @contextmanager
    def _connected(self, server: Endpoint, writer: str | None = None) -> Iterator[Session]:
        from sosynth.catalog.shared import SharedCatalog, SharedStore

        with closing(SharedStore(server)) as store:
            store.writer = Writer(writer, server, store, partial(locks.has_ended, self.folder)) if writer else None
            catalog = SharedCatalog(store, self.progress)
            yield Session(
                self.folder, store, catalog, self.progress, self.folder.base_iri, server, self.executor, store.writer
            )


def _identifier(session: Session) -> str:
    """Of a store, whichever URL leads to it. Empty until the first write."""
    stored = session.catalog.record(ONTOLOGY_GRAPH)
    if (format := stored.get("sos:formatVersion") or 0) > FORMAT:
        location = session.server or session.folder.path
        raise SosynthError(f"{location}: holds format {format}, and this sosynth reads {FORMAT}; upgrade sosynth")
    return "".join(filter(str.isalnum, stored.get("dct:identifier") or ""))
