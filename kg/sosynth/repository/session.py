"""One transaction on a backend: its store and catalog, and the garbage collection that every backend does alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from sosynth.catalog.catalog import MODEL, Catalog, parts_of
from sosynth.catalog.dropping import release
from sosynth.catalog.resource import Resource, now, statements
from sosynth.executor import LOCAL, Executor
from sosynth.io.atomic import remove_drafts
from sosynth.mapping.part import Piece
from sosynth.progress import Progress
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.rdf.triples import ntriples
from sosynth.repository import cache, model_files
from sosynth.repository.folder import Folder
from sosynth.store.base import Store
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.memory import MemoryStore


@dataclass(frozen=True)
class Session(ABC):
    folder: Folder
    store: Store
    catalog: Catalog
    progress: Progress
    executor: Executor = LOCAL

    @property
    def base_iri(self) -> str:
        return self.folder.base_iri

    def next_part(self, dataset: Resource) -> str:
        """The IRI of a new part, which no other client is writing."""
        return self._part_after(dataset, set())

    def write_graph(self, graph: str, pieces: Iterable[Piece]) -> None:
        self.store.load(graph, (text for piece in pieces for text in ntriples(piece())))

    def model_file(self, model: Resource | str) -> Path:
        return self.folder.model_file(_last_segment(model if isinstance(model, str) else model.iri))

    def new_model_file(self, model: str) -> Path:
        """Where to write a model, which is deleted again unless it is then published."""
        model_files.note(self.folder, _last_segment(model), self._owner)
        return self.model_file(model)

    def vacuum(self) -> None:
        """Remove what the catalog does not list, and finish a withdrawal, which must leave no trace in any file."""
        withdrawals = self.catalog.open_withdrawals()
        self._unlist_unneeded(bool(withdrawals))
        noted = model_files.settled_notes(self.folder, self._owner)
        self._drop_unlisted(bool(withdrawals))
        model_files.keep_only(self.folder, noted, {_last_segment(each.iri) for each in self.catalog.live(MODEL)})
        if withdrawals:
            with self.catalog.locked():
                ended = [each.iri for each in self.catalog.open_withdrawals() if each in withdrawals]
                self.catalog.change(each for run in ended for each in statements(run, "", {"prov:endedAtTime": now()}))

    @abstractmethod
    def finish(self) -> None:
        """Called when a transaction that may write has succeeded."""

    @property
    def _owner(self) -> str:
        """Tells this transaction's files from those of others that write at the same time."""
        return ""

    def _unlist_unneeded(self, withdrawing: bool) -> None:
        release(self.catalog)

    @abstractmethod
    def _drop_unlisted(self, withdrawing: bool) -> None: ...

    @staticmethod
    def _part_after(dataset: Resource, reserved: set[str]) -> str:
        taken = reserved | {part.iri for part in parts_of(dataset)}
        numbers = (each.removeprefix(f"{dataset.iri}/") for each in taken)
        return f"{dataset.iri}/{max(int(each) for each in numbers if each.isdigit()) + 1}"


@dataclass(frozen=True)
class LocalSession(Session):
    """It holds the workspace's lock, so whatever the catalog does not list is garbage."""

    store: EmbeddedStore | MemoryStore

    def finish(self) -> None:
        """Nothing is left to do."""

    def _drop_unlisted(self, withdrawing: bool) -> None:
        remove_drafts(self.folder.cache)
        remove_drafts(self.folder.path / "models")
        self.store.remove_leftovers()
        unlisted = set(self.store.graphs()) - self.catalog.listed_graphs() - {CATALOG_GRAPH, ONTOLOGY_GRAPH}
        if unlisted or withdrawing:
            cache.clear(self.folder.cache)  # Cached views hold the data too, so they go first.
            self.store.drop(unlisted, erase=withdrawing)


def _last_segment(iri: str) -> str:
    return iri.rpartition("/")[2]
