"""From format 1, which kept triples in Oxigraph and cached views, to node tables."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pyoxigraph as ox

from sosynth.catalog.resource import Resource
from sosynth.observations.vocabulary import Vocabulary, read_properties
from sosynth.progress import Progress
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH, node
from sosynth.rdf.triples import Block
from sosynth.repository.folder import Folder
from sosynth.repository.restoring import restaged
from sosynth.sparql.results import whole_lines
from sosynth.store.embedded import EmbeddedStore, StoreError
from sosynth.store.embedded.errors import explained
from sosynth.validation import read_blocks


def migrate(folder: Folder, progress: Progress) -> None:
    """The caller has the workspace alone. The old store is only read until the settings name the new format."""
    if folder.is_old_format():
        _convert(folder, progress)
    with explained(folder.path):
        for each in filter(Path.is_dir, (folder.old_cache, folder.old_store)):
            shutil.rmtree(each)
        # A command of the earlier release may be waiting for the lock. It would start an empty store, and then delete
        # the model files as unlisted. This file is in its way.
        folder.old_store.touch()


def _convert(folder: Folder, progress: Progress) -> None:
    try:
        if (folder.old_store / "current").exists():
            progress.note(f"Moving {folder.path} to the current format, once. Earlier releases cannot open it then.")
            shutil.rmtree(folder.graphs, ignore_errors=True)
            _copy_graphs(folder, progress)
        elif any(folder.old_store.glob("*/*.sst")):
            raise StoreError(f"{folder.old_store / 'current'}: missing; write the name of the folder beside it into it")
    except (OSError, RuntimeError) as error:
        raise StoreError(
            f"{folder.path}: cannot move it to the current format ({error}); check free space and permissions and try "
            "again, or restore the workspace if its files are damaged"
        ) from error
    folder.write_settings()


def _copy_graphs(folder: Folder, progress: Progress) -> None:
    old = ox.Store.read_only(str(folder.old_store / (folder.old_store / "current").read_text().strip()))

    def ntriples(graph: str) -> Iterator[bytes]:
        with tempfile.TemporaryFile(dir=folder.path) as spool:
            old.dump(spool, ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(graph))
            spool.seek(0)
            yield from whole_lines(spool)

    def read(dataset: Resource, graphs: Iterable[str]) -> list[Block]:
        return read_blocks(text for graph in graphs for text in ntriples(graph))

    catalog = ox.Store()
    catalog.load(b"".join(ntriples(CATALOG_GRAPH)), ox.RdfFormat.N_TRIPLES)
    # Without its hash the ontology counts as another release's, and is stored again.
    for quad in list(catalog.quads_for_pattern(ox.NamedNode(ONTOLOGY_GRAPH), node("sos:contentHash"), None)):
        catalog.remove(quad)
    new = EmbeddedStore(folder.graphs)
    new.load(CATALOG_GRAPH, [])
    for part in progress.track(restaged(catalog, Vocabulary(read_properties(catalog)), read), "Moving"):
        for graph in part.graphs:
            new.write_tables(graph.iri, graph.iris, graph.batches())
    new.load(CATALOG_GRAPH, [catalog.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph()) or b""])
