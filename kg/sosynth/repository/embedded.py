"""The backends that need no server: the store in the workspace's folder, and one that lasts only as long as its job."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from typing import ClassVar

from sosynth.catalog.catalog import Catalog
from sosynth.catalog.ontology import is_current, store_identifier, store_ontology
from sosynth.repository import locks
from sosynth.repository.backend import Backend
from sosynth.repository.folder import FORMAT
from sosynth.repository.session import LocalSession, Session
from sosynth.store.embedded import EmbeddedStore


class EmbeddedBackend(Backend):
    """Readers share the workspace's lock, and a writer has it alone."""

    def other_stores(self) -> dict[str, Backend | None]:
        if any(self.folder.model_notes.glob("*/*.*")) or any(self.folder.reports.glob("*/*.gz")):
            return {"a server whose models or reports this workspace has (--endpoint URL)": None}
        return {}

    @contextmanager
    def _open_for_reading(self) -> Iterator[Session | None]:
        if not self.folder.exists():
            yield None
            return
        self._upgrade_folder()
        with self._session(exclusive=False) as session:
            if is_current(session.catalog, shared=False):
                yield session
                return
        with self._session(exclusive=True) as session:  # To set up a new store, or another release's ontology.
            yield session

    def _open_for_writing(self) -> AbstractContextManager[Session]:
        self._upgrade_folder()
        return self._session(exclusive=True)

    @contextmanager
    def _session(self, exclusive: bool) -> Iterator[Session]:
        with locks.locked(self.folder, self.progress, exclusive):
            store = EmbeddedStore(self.folder.graphs)
            catalog = Catalog(store)
            if exclusive and not is_current(catalog, shared=False):
                store_ontology(store, catalog, FORMAT)
            folder = self.folder.for_store(store_identifier(catalog, FORMAT, str(self)), is_embedded=True)
            yield LocalSession(folder, store, catalog, self.progress, self.executor)


@dataclass(frozen=True)
class MemoryBackend(EmbeddedBackend):
    """`:memory:`. Its folder is a private temporary one, which goes with the last reference to it."""

    is_persistent: ClassVar[bool] = False
    scratch: tempfile.TemporaryDirectory[str] = field(kw_only=True)
