"""Writes and publishes what has passed the gate."""

from collections.abc import Iterator

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET
from sosynth.catalog.resource import now, statements
from sosynth.errors import InputError
from sosynth.ingest.reader import ParsedInput
from sosynth.ingest.summary import ImportSummary
from sosynth.io.atomic import sha256
from sosynth.observations.totals import day_totals
from sosynth.plugin import Origin
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import describe_dataset, describe_extent, write_part
from sosynth.services.importing.check import Checked, summarise


def store(backend: Backend, checked: Checked, name: str, origin: Origin | None) -> ImportSummary:
    parsed, content = checked.parsed, checked.content
    if not origin and len(parsed.origins) > 1:
        raise InputError(
            "some of these observations are marked synthetic and others are not; import them as two data sets, "
            "or pass `import --origin real` to treat them all as real"
        )
    dataset, origin = content.iris.part.rpartition("/")[0], origin or parsed.origin
    totals = day_totals(content.frame.drop(index=checked.warnings.index), parsed.vocabulary)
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
        *describe_import(session, run, checked.parsed),
        *write_part(session, checked.content, checked.warnings, totals, run),
    ]


def describe_import(session: Session, run: str, parsed: ParsedInput) -> Iterator[ox.Triple]:
    known = session.catalog.vocabulary()
    for each in known.extended(parsed.vocabulary.declared).declared:
        if each.name not in known:
            yield from each.triples()
            yield from statements(each.iri, "", {"dct:source": ox.NamedNode(run)})
    files = [ox.NamedNode(f"{run}/file/{position}") for position in range(len(parsed.sources))]
    facts = {"prov:used": files, "sos:layout": parsed.layouts, "prov:endedAtTime": now()}
    yield from statements(run, "sos:Import prov:Activity", facts)
    for position, (source, format) in enumerate(parsed.sources.items()):
        about = {
            "dct:title": source.path.name.encode(errors="replace").decode(),
            "sos:contentHash": sha256(source.path),
            "sos:format": format,
            "sos:soleSubject": parsed.sole_subjects.get(position),
        }
        yield from statements(files[position].value, "sos:SourceFile prov:Entity", about)
