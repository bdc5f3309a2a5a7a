"""Writes and publishes what has passed the gate."""

from collections.abc import Iterator

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET
from sosynth.catalog.resource import now, statements
from sosynth.errors import InputError
from sosynth.ingest.reader import ParsedInput
from sosynth.ingest.summary import ImportSummary
from sosynth.ingest.versions import withdrawals
from sosynth.plugin import Origin
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import describe_dataset, write_part
from sosynth.services.importing.check import Checked


def store(backend: Backend, checked: Checked, name: str, origin: Origin | None) -> ImportSummary:
    parsed, part = checked.parsed, checked.part
    if not origin and len(parsed.origins) > 1:
        raise InputError(
            "some of these observations are marked synthetic and others are not; import them as two data sets, "
            "or pass `import --origin real` to treat them all as real"
        )
    origin, run = origin or parsed.origin, f"{part.iris.part}/import"
    with backend.writing() as session:
        session.catalog.require_free(name, DATASET, ", pass --append")
        facts = [*describe_import(session, run, parsed), *write_part(session, part, run)]
        session.catalog.change([*facts, *describe_dataset(part.iris.dataset, name, origin)])
    return checked.account.summary(name, origin)


def describe_import(session: Session, run: str, parsed: ParsedInput) -> Iterator[ox.Triple]:
    known = session.catalog.vocabulary()
    for each in known.extended(parsed.vocabulary.declared).declared:
        if each.name not in known:
            yield from each.triples()
            yield from statements(each.iri, "", {"dct:source": ox.NamedNode(run)})
    files = [ox.NamedNode(f"{run}/file/{position}") for position in range(len(parsed.sources))]
    facts: dict[str, object] = {"prov:used": files, "sos:layout": parsed.layouts, "prov:endedAtTime": now()}
    facts["sos:withdrawals"] = withdrawals(parsed.revisions) or None
    yield from statements(run, "sos:Import prov:Activity", facts)
    for position, (source, format) in enumerate(parsed.sources.items()):
        about = {
            "dct:title": source.path.name.encode(errors="replace").decode(),
            "sos:contentHash": source.digest(),
            "sos:format": format,
            "sos:soleSubject": parsed.sole_subjects.get(position),
        }
        yield from statements(files[position].value, "sos:SourceFile prov:Entity", about)
