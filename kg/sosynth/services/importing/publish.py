"""Writes and publishes what has passed the gate."""

from collections.abc import Iterator

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET
from sosynth.catalog.records import now, state
from sosynth.errors import InputError
from sosynth.ingest.reader import Reading
from sosynth.ingest.summary import ImportSummary
from sosynth.io.atomic import sha256
from sosynth.observations.totals import day_totals
from sosynth.plugin import Origin
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import describe_dataset, describe_extent, write_part
from sosynth.services.importing.check import Checked, summarise


def store(backend: Backend, checked: Checked, name: str, origin: Origin | None) -> ImportSummary:
    reading, content = checked.reading, checked.content
    if not origin and len(reading.origins) > 1:
        raise InputError(
            "some of these observations are marked synthetic and others are not; import them as two data sets, "
            "or pass `import --origin real` to treat them all as real"
        )
    dataset, origin = content.iris.part.rpartition("/")[0], origin or reading.origin
    totals = day_totals(content.frame.drop(index=checked.warnings.index), reading.vocabulary)
    with backend.writing() as session:
        session.catalog.require_free(name, DATASET, ", pass --append")
        facts = write(session, checked, totals)
        session.catalog.change(
            [*facts, *describe_dataset(dataset, name, origin), *describe_extent(dataset, content.frame)]
        )
    return summarise(checked, name, origin)


def write(session: Session, checked: Checked, totals: pd.DataFrame) -> list[ox.Triple]:
    run = f"{checked.content.iris.part}/import"
    return [
        *describe_import(session, run, checked.reading),
        *write_part(session, checked.content, checked.warnings, totals, run),
    ]


def describe_import(session: Session, run: str, reading: Reading) -> Iterator[ox.Triple]:
    known = session.catalog.vocabulary()
    for each in known.extended(reading.vocabulary.declared).declared:
        if each.name not in known:
            yield from each.triples()
            yield from state(each.iri, "", {"dct:source": ox.NamedNode(run)})
    files = [ox.NamedNode(f"{run}/file/{at}") for at in range(len(reading.sources))]
    facts = {"prov:used": files, "sos:layout": reading.layouts, "prov:endedAtTime": now()}
    yield from state(run, "sos:Import prov:Activity", facts)
    for at, (source, format) in enumerate(reading.sources.items()):
        about = {
            "dct:title": source.path.name.encode(errors="replace").decode(),
            "sos:contentHash": sha256(source.path),
            "sos:format": format,
            "sos:soleSubject": reading.sole_subjects.get(at),
        }
        yield from state(files[at].value, "sos:SourceFile prov:Entity", about)
