"""One transaction on a backend: its store and catalog, and the garbage collection that every backend does alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from sosynth.catalog.catalog import MODEL, Catalog, parts_of
from sosynth.catalog.dropping import release
from sosynth.catalog.resource import Resource, now, statements
from sosynth.executor import LOCAL, Executor
from sosynth.io.atomic import remove_drafts
from sosynth.progress import Progress
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.rdf.turtle import as_turtle
from sosynth.repository import model_files, reports
from sosynth.repository.folder import Folder
from sosynth.store.base import Store
from sosynth.store.embedded import EmbeddedStore

if TYPE_CHECKING:
    from sosynth.rdf.triples import Block
    from sosynth.repository.staging import StagedGraph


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

    @abstractmethod
    def write_graph(self, graph: "StagedGraph") -> None: ...

    @abstractmethod
    def triple_batches(self, graphs: Sequence[str]) -> Iterator[list["Block"]]:
        """The triples of a data set's graphs, in batches that each hold all that their observations refer to."""

    def turtle(self, graph: str) -> Iterator[bytes]:
        """A data graph in chunks of Turtle, for a file that has declared the usual prefixes."""
        return map(as_turtle, self.store.dump(graph))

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
        self._drop_unlisted()
        model_files.keep_only(self.folder, noted, {_last_segment(each.iri) for each in self.catalog.live(MODEL)})
        reports.vacuum(self.folder, self.catalog)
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
    def _drop_unlisted(self) -> None: ...

    @staticmethod
    def _part_after(dataset: Resource, reserved: set[str]) -> str:
        taken = reserved | {part.iri for part in parts_of(dataset)}
        numbers = (each.removeprefix(f"{dataset.iri}/") for each in taken)
        return f"{dataset.iri}/{max(int(each) for each in numbers if each.isdigit()) + 1}"


@dataclass(frozen=True)
class LocalSession(Session):
    """It holds the workspace's lock, so whatever the catalog does not list is garbage."""

    store: EmbeddedStore

    def write_graph(self, graph: "StagedGraph") -> None:
        self.store.write_tables(graph.iri, graph.iris, graph.batches())

    def triple_batches(self, graphs: Sequence[str]) -> Iterator[list["Block"]]:
        from sosynth.mapping.blocks import table_blocks
        from sosynth.mapping.iris import part_of

        for _, own in groupby(graphs, part_of):
            folders = [folder for graph in own if (folder := self.store.graph_folder(graph))]
            for batch in zip_longest(*(folder.tables() for folder in folders), fillvalue={}):
                yield [block for tables in batch for block in table_blocks(tables, folders[0].iris)]

    def turtle(self, graph: str) -> Iterator[bytes]:
        from sosynth.mapping.triples import table_turtle

        folder = self.store.graph_folder(graph)
        assert folder, "not a data graph"
        return (text for tables in folder.tables() for text in table_turtle(tables, folder.iris))

    def finish(self) -> None:
        """Nothing is left to do."""

    def _drop_unlisted(self) -> None:
        remove_drafts(self.folder.path / "models")
        self.store.keep_only({CATALOG_GRAPH, ONTOLOGY_GRAPH, *self.catalog.listed_graphs()})


def _last_segment(iri: str) -> str:
    return iri.rpartition("/")[2]
