"""`validate`: checks stored data, or an RDF file, against the shapes."""

from os import PathLike
from pathlib import Path
from typing import Literal

from sosynth.catalog.catalog import DATASET
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import CATALOG_GRAPH
from sosynth.repository.backend import Backend
from sosynth.services.query import dataset_graphs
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
        blocks = [block for graph in tracked for block in read_blocks(session.store.dump(graph))]
    return check(blocks, catalog.vocabulary(), shapes=shapes, engine=engine)
