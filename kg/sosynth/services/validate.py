"""`validate`: checks stored data, or an RDF file, against the shapes."""

from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Literal

from sosynth.catalog.catalog import DATASET
from sosynth.errors import SosynthError
from sosynth.rdf.namespaces import CATALOG_GRAPH
from sosynth.repository.backend import Backend
from sosynth.services.query import dataset_graphs
from sosynth.validation import ValidationReport, check, check_batches, file_blocks, read_blocks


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
        batches = (batch for each in chosen for batch in session.triple_batches(dataset_graphs([each])))
        records = [read_blocks(session.store.dump(CATALOG_GRAPH))] if chosen and not target else []
        tracked = session.progress.track(chain(batches, records), "Checking")
        if not shapes:
            return check_batches(tracked, catalog.vocabulary(), engine=engine)
        # A user's shapes may relate any node to any other, so they see all the data at once.
        blocks = [block for batch in tracked for block in batch]
    return check(blocks, catalog.vocabulary(), shapes=shapes, engine=engine)
