"""`validate`: checks stored data, or an RDF file, against the shapes."""

from os import PathLike
from pathlib import Path
from typing import Literal

import pyarrow.compute as pc

from sosynth.catalog.catalog import DATASET
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import CATALOG_GRAPH
from sosynth.rdf.triples import Block, coded, join
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.query import dataset_graphs
from sosynth.sparql import library
from sosynth.sparql.scope import Scope
from sosynth.sparql.terms import as_ntriples
from sosynth.validation import ValidationReport, check, file_blocks, read_blocks


def validate(
    backend: Backend, target: str | PathLike[str] | None, shapes: Path | None, engine: Literal["fast", "pyshacl"]
) -> ValidationReport:
    catalog = backend.catalog()
    if isinstance(target, PathLike) or (target and not catalog.find(target, DATASET) and Path(target).exists()):
        return check(file_blocks(Path(target)), catalog.vocabulary(), shapes=shapes, engine=engine)
    if target and not catalog.find(target, DATASET) and Path(target).suffix:
        raise SosynthError(f"{target}: neither a data set nor a file; check the name")
    with backend.reading() as session:
        chosen = [session.catalog.named(target, DATASET)] if target else session.catalog.live(DATASET)
        graphs = (*dataset_graphs(chosen), *([CATALOG_GRAPH] if chosen and not target else []))
        tracked = session.progress.track(graphs, "Reading", len(graphs))
        blocks = [block for graph in tracked for block in _stored_blocks(session, graph)]
    return check(blocks, catalog.vocabulary(), shapes=shapes, engine=engine)


def _stored_blocks(session: Session, graph: str) -> list[Block]:
    if session.server:  # Servers limit the length of a concatenation.
        return read_blocks(session.store.dump(graph))
    rows = session.store.query(library.load("catalog", "triples"), Scope((graph,)))
    if rows["subjects"].null_count:  # A blank node has no text. sosynth writes none, but another program could.
        return read_blocks(session.store.dump(graph))
    blocks = []
    for predicate in rows["predicate"].unique().to_pylist():
        own = rows.filter(pc.equal(rows["predicate"], predicate))
        subjects = pc.split_pattern(pc.utf8_slice_codeunits(join(own["subjects"]), 1, -1), " ")
        objects = coded(pc.list_parent_indices(subjects).to_numpy(), as_ntriples(join(own["object"])))
        blocks.append(Block(join("<", subjects.flatten(), ">"), predicate, objects))
    return blocks
