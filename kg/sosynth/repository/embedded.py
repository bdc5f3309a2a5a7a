"""The backends that need no server: the store in the workspace's folder, and the one in memory."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, field

from sosynth.catalog.catalog import Catalog
from sosynth.catalog.ontology import is_current, store_identifier, store_ontology
from sosynth.repository import locks
from sosynth.repository.backend import Backend
from sosynth.repository.folder import FORMAT
from sosynth.repository.session import LocalSession, Session
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.memory import MemoryStore


class EmbeddedBackend(Backend):
    """Readers share the workspace's lock, and a writer has it alone."""

    def other_stores(self) -> dict[str, Backend | None]:
        if any(self.folder.model_notes.glob("*/*.*")):
            return {"a server whose models this workspace has (--endpoint URL)": None}
        return {}

    @contextmanager
    def _open_for_reading(self) -> Iterator[Session | None]:
        if not self.folder.exists():
            yield None
            return
        if self._has_store():
            with self._session(exclusive=False) as session:
                if is_current(session.catalog, shared=False):
                    yield session
                    return
        with self._session(exclusive=True) as session:  # To set up a new store, or another release's.
            yield session

    def _open_for_writing(self) -> AbstractContextManager[Session]:
        return self._session(exclusive=True)

    def _has_store(self) -> bool:
        return (self.folder.store / "current").exists()

    def _open_store(self) -> EmbeddedStore | MemoryStore:
        return EmbeddedStore(self.folder.store)

    @contextmanager
    def _session(self, exclusive: bool) -> Iterator[Session]:
        self.folder.check_format()
        with locks.locked(self.folder, self.progress, exclusive), closing(self._open_store()) as store:
            catalog = Catalog(store)
            if exclusive and not is_current(catalog, shared=False):
                store_ontology(store, catalog, FORMAT)
            folder = self.folder.for_store(store_identifier(catalog, FORMAT, str(self)), is_embedded=True)
            yield LocalSession(folder, store, catalog, self.progress, self.executor)


@dataclass(frozen=True)
class MemoryBackend(EmbeddedBackend):
    """Its folder is a temporary one, for model files."""

    store: MemoryStore = field(default_factory=MemoryStore)

    def _has_store(self) -> bool:
        return True

    def _open_store(self) -> MemoryStore:
        return self.store
