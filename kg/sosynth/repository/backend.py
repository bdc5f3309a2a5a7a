"""Where a workspace keeps its graphs. Commands open sessions on a backend, and never ask which kind it is."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from sosynth.catalog.catalog import DATASET, MODEL, Catalog, numbered_names
from sosynth.catalog.ontology import store_ontology
from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.progress import Progress
from sosynth.repository import locks
from sosynth.repository.folder import FORMAT, Folder
from sosynth.repository.session import LocalSession, Session
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.remote.errors import UnreachableError


@dataclass(frozen=True)
class Backend(ABC):
    """Holds no lock and no connection between sessions, so it can be sent to a cluster's workers."""

    is_persistent: ClassVar[bool] = True
    folder: Folder
    progress: Progress
    executor: Executor = LOCAL

    def __str__(self) -> str:
        return str(self.folder.path)

    @contextmanager
    def reading(self) -> Iterator[Session]:
        """A read-only transaction. A store that holds nothing reads as an empty one, and is left as it is."""
        with self._open_for_reading() as session:
            if session:
                yield session
                return
        with tempfile.TemporaryDirectory() as scratch:
            folder = Folder(Path(scratch), self.folder.base_iri)
            store = EmbeddedStore(folder.graphs)
            catalog = Catalog(store)
            store_ontology(store, catalog, FORMAT)
            yield LocalSession(folder, store, catalog, self.progress)

    @contextmanager
    def writing(self) -> Iterator[Session]:
        """A transaction that may write. It first removes what a killed one left, and rolls back on failure."""
        self.folder.create()
        with self._open_for_writing() as session:
            session.vacuum()
            try:
                yield session
            except UnreachableError:  # A change may still be on its way, so the next transaction vacuums.
                raise
            except Exception:
                if not self.executor.scheduler:  # So may a worker's write.
                    with suppress(SosynthError):
                        session.vacuum()
                raise
            session.finish()

    def catalog(self) -> Catalog:
        """A snapshot of the catalog, to be read without holding a lock."""
        with self._open_for_reading() as session:
            return session.catalog if session else Catalog(None)

    def models_folder(self) -> Path:
        with self._open_for_reading() as session:
            return (session or self).folder.models

    def other_stores(self) -> dict[str, "Backend | None"]:
        """The other stores that this workspace was used with, by description. `None` for one that cannot be opened."""
        return {}

    @contextmanager
    def reserved_name(self, stem: str) -> Iterator[str]:
        """A name that no data set or model has, and that no other command of this workspace is about to give one."""
        self.folder.create()
        for name in numbered_names(stem):
            with locks.try_name(self.folder, name) as is_ours:
                if is_ours and not self.catalog().find(name, DATASET, MODEL):
                    yield name
                    return

    def _upgrade_folder(self) -> None:
        if self.folder.needs_upgrade():
            from sosynth.repository.migration import migrate

            with locks.locked(self.folder, self.progress, exclusive=True):
                migrate(self.folder, self.progress)

    @abstractmethod
    def _open_for_reading(self) -> AbstractContextManager[Session | None]:
        """`None` where nothing was ever written."""

    @abstractmethod
    def _open_for_writing(self) -> AbstractContextManager[Session]: ...
