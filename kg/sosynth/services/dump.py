"""A whole workspace's graphs as N-Quads, and back."""

import gzip
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import IO, Any

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, MODEL, listed_graphs
from sosynth.catalog.resource import Resource, statements
from sosynth.errors import InputError, SosynthError
from sosynth.io.atomic import replacing
from sosynth.io.source import Source
from sosynth.mapping.recovery import foreign_predicates
from sosynth.observations.vocabulary import Vocabulary, read_properties
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.rdf.triples import Block
from sosynth.repository.backend import Backend
from sosynth.repository.folder import FORMAT, Folder
from sosynth.repository.restoring import restaged
from sosynth.validation import check, read_blocks

HEADER = b"# sosynth dump\n"
_SPAN_TRIPLES = 50_000


def dump(backend: Backend, out: Path) -> None:
    """The format is stated last, so that a file that was cut short is noticed."""
    with backend.reading() as session, replacing(out) as draft:
        draft.touch(0o600)
        with gzip.open(draft, "wb", 3) if out.suffix == ".gz" else draft.open("wb") as file:
            file.write(HEADER)
            # On a server the catalog may have changed since the session's copy was made.
            described, catalog = b"".join(session.store.dump(CATALOG_GRAPH)), ox.Store()
            catalog.load(described, ox.RdfFormat.N_TRIPLES)
            graphs = [ONTOLOGY_GRAPH, *sorted(listed_graphs(catalog)), CATALOG_GRAPH]
            for graph in backend.progress.track(graphs, "Dumping", len(graphs)):
                for chunk in [described] if graph == CATALOG_GRAPH else session.store.dump(graph):
                    file.write(chunk.replace(b" .\n", f" <{graph}> .\n".encode()))
            closing = statements(CATALOG_GRAPH, "", {"sos:baseIri": session.base_iri, "sos:formatVersion": FORMAT})
            file.write("".join(f"{each} <{CATALOG_GRAPH}> .\n" for each in closing).encode())


def restore(backend: Backend, file: Path) -> None:
    """Into a workspace that holds nothing, which takes the dump's base IRI."""
    if backend.catalog().every(DATASET) or backend.catalog().every(MODEL):
        raise SosynthError(f"{backend} is not empty; restore into a new --workspace or an empty server")
    with tempfile.TemporaryFile() as scratch:
        spool, catalog = _Spool(Source(file), scratch), ox.Store()
        catalog.load(b"".join(spool.chunks(CATALOG_GRAPH)), ox.RdfFormat.N_TRIPLES)
        about = Resource(catalog, CATALOG_GRAPH)
        if about.get("sos:formatVersion") is None:
            raise InputError(f"{file}: not a whole dump of a workspace; make one with `sosynth dump`")
        if about.get("sos:formatVersion") > FORMAT:
            raise InputError(f"{file}: a dump of a newer format; upgrade sosynth")
        listed = sorted(listed_graphs(catalog))
        if missing := [graph for graph in listed if graph not in spool.spans]:
            raise InputError(f"{file}: lacks the graph {missing[0]}; dump the workspace again")
        vocabulary = Vocabulary(each for each in read_properties(_records(catalog)) if each.name not in Vocabulary())
        parts = list(restaged(catalog, vocabulary, partial(_checked_blocks, file, spool, vocabulary)))
        target = replace(
            backend, folder=Folder(backend.folder.path, about.get("sos:baseIri"), backend.folder.shared_models)
        )
        with target.writing() as session:
            for part in backend.progress.track(parts, "Restoring", len(parts)):
                for graph in part.graphs:
                    session.write_graph(graph)
            session.catalog.change(each.triple for each in _records(catalog))
            for model in session.catalog.live(MODEL):
                _fetch_model(session.model_file(model), backend.folder.models)


def _records(catalog: Iterable[Any]) -> list[ox.Quad]:
    """Without what the catalog says of the store that it came from."""
    return [each for each in catalog if each.subject.value not in (CATALOG_GRAPH, ONTOLOGY_GRAPH)]


def _checked_blocks(
    file: Path, spool: "_Spool", vocabulary: Vocabulary, dataset: Resource, graphs: Iterable[str]
) -> list[Block]:
    blocks = read_blocks(chunk for graph in graphs for chunk in spool.chunks(graph))
    if not (report := check(blocks, vocabulary)).conforms and report.checked:
        raise InputError(f"{file}: {dataset.name} is damaged; dump it again.\n{report.summary()}")
    if foreign := foreign_predicates(blocks):
        raise InputError(f"{file}: {dataset.name} has triples with {foreign[0]}, which would be lost; dump it again")
    return blocks


def _fetch_model(file: Path, models: Path) -> None:
    """From where the same workspace keeps it for another store."""
    if not file.exists() and (found := next(models.rglob(file.name), None)):
        with replacing(file) as draft:
            shutil.copyfile(found, draft)


class _Spool:
    """A dump's graphs as N-Triples, in a file with no name, which not even a killed command leaves behind."""

    def __init__(self, source: Source, file: IO[bytes]) -> None:
        self._file = file
        self.spans: dict[str, list[tuple[int, int]]] = {}
        with source.open() as stream:
            try:
                for graph, quads in groupby(ox.parse(stream, ox.RdfFormat.N_QUADS), lambda quad: quad.graph_name):
                    while triples := [quad.triple for quad in islice(quads, _SPAN_TRIPLES)]:
                        span = file.tell(), file.write(ox.serialize(triples, format=ox.RdfFormat.N_TRIPLES) or b"")
                        self.spans.setdefault(str(graph)[1:-1], []).append(span)
            except SyntaxError as error:
                raise InputError(
                    f"{source.name}:{error.lineno}: not N-Quads ({error.msg}); make a dump with `sosynth dump`"
                ) from error

    def chunks(self, graph: str) -> Iterator[bytes]:
        for start, size in self.spans.get(graph, []):
            self._file.seek(start)
            yield self._file.read(size)
