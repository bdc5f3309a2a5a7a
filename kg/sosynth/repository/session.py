"""What a command has during one turn at the workspace, and how it sweeps up."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from sosynth.catalog.catalog import MODEL, Catalog, parts_of
from sosynth.catalog.dropping import release
from sosynth.catalog.records import Record, now, state
from sosynth.catalog.writers import Writer
from sosynth.executor import LOCAL, Executor
from sosynth.io.atomic import remove_drafts
from sosynth.progress import Progress
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.repository import cache, model_files
from sosynth.repository.folder import Folder
from sosynth.store.base import Store
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.memory import MemoryStore
from sosynth.store.remote.endpoint import Endpoint


@dataclass(frozen=True)
class Session:
    folder: Folder
    store: Store
    catalog: Catalog
    progress: Progress
    base_iri: str
    server: Endpoint | None = None
    executor: Executor = LOCAL
    writer: Writer | None = None
    """In a writing turn at a server."""

    def reserve(self, *graphs: str) -> None:
        """Call it before workers write to these new graphs."""
        if self.writer:
            self.writer.reserve(graphs)

    def next_part(self, dataset: Record) -> str:
        """The IRI of a new part, which no other client is writing."""
        taken = {part.iri for part in parts_of(dataset)}
        with ExitStack() as turn:
            if self.writer:
                turn.enter_context(self.writer.holding(self.progress))
                taken |= self.writer.reserved()
            numbers = (each.removeprefix(f"{dataset.iri}/") for each in taken)
            part = f"{dataset.iri}/{max(int(each) for each in numbers if each.isdigit()) + 1}"
            self.reserve(part)
        return part

    def model_file(self, model: Record | str) -> Path:
        return self.folder.model_file(_last(model if isinstance(model, str) else model.iri))

    def new_model_file(self, model: str) -> Path:
        """Where to write a model, which is swept up unless it is then published."""
        model_files.note(self.folder, _last(model), self._writer_name)
        return self.model_file(model)

    def sweep(self) -> None:
        """Remove what the catalog does not list, and finish a withdrawal, which must leave no trace in any file."""
        withdrawals = self.catalog.open_withdrawals()
        if withdrawals or not self.writer:
            release(self.catalog)
        noted = model_files.settled_notes(self.folder, self._writer_name)
        if self.writer:
            self._sweep_server(self.writer)
        elif isinstance(self.store, EmbeddedStore | MemoryStore):
            remove_drafts(self.folder.cache)
            remove_drafts(self.folder.path / "models")
            if isinstance(self.store, EmbeddedStore):
                self.store.remove_leftovers()
            strays = set(self.store.graphs()) - self.catalog.listed_graphs() - {CATALOG_GRAPH, ONTOLOGY_GRAPH}
            if strays or withdrawals:
                cache.clear(self.folder.cache)  # Cached views hold the data too, so they go first.
                self.store.drop(strays, erase=bool(withdrawals))
        model_files.keep_only(self.folder, noted, {_last(each.iri) for each in self.catalog.live(MODEL)})
        if withdrawals:
            with self.catalog.held():
                ended = [each.iri for each in self.catalog.open_withdrawals() if each in withdrawals]
                self.catalog.change(each for run in ended for each in state(run, "", {"prov:endedAtTime": now()}))

    @property
    def _writer_name(self) -> str:
        return _last(self.writer.iri) if self.writer else ""

    def _sweep_server(self, writer: Writer) -> None:
        """Drops only graphs that a writer has answered for, and never asks which graphs there are."""
        abandoned: set[str] = set()
        forgotten: list[str] = []
        self.catalog.refresh()
        if writer.any_gone():
            with self.catalog.held():  # From here on, a gone writer that wakes cannot publish.
                abandoned, forgotten = writer.left_behind()
                self.catalog.refresh()
        listed = self.catalog.listed_graphs()
        cache.keep_only(self.folder.cache, listed)
        self.store.drop((abandoned | writer.graphs) - listed)
        writer.sign_off(forgotten)


def _last(iri: str) -> str:
    return iri.rpartition("/")[2]
