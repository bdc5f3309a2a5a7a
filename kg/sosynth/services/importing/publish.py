"""Writes and publishes what has passed the gate."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET
from sosynth.catalog.resource import now, statements
from sosynth.errors import InputError
from sosynth.ingest.reader import ParsedInput
from sosynth.ingest.summary import ImportSummary
from sosynth.ingest.versions import withdrawals
from sosynth.io.atomic import replacing
from sosynth.plugin import Origin
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import describe_dataset, write_part
from sosynth.services.importing.check import Checked

_DIGEST_CHARACTERS = 8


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
    return checked.tally.summary(name, origin)


def with_saved_mapping(backend: Backend, summary: ImportSummary) -> ImportSummary:
    """Saves an inferred mapping in the workspace, since it may hold cells of the real data.

    The file is named after its text, so that a later import never overwrites the user's edits.
    """
    if not summary.inferred_mapping:
        return summary
    digest = hashlib.sha256(summary.inferred_mapping.encode()).hexdigest()[:_DIGEST_CHARACTERS]
    path = backend.folder.path / "mappings" / f"{digest}.toml"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(summary.inferred_mapping, "utf-8")
    return replace(summary, mapping_file=str(path))


def describe_import(session: Session, run: str, parsed: ParsedInput) -> Iterator[ox.Triple]:
    known = session.catalog.vocabulary()
    for each in known.extended(parsed.vocabulary.declared).declared:
        if each.name not in known:
            yield from each.triples()
            yield from statements(each.iri, "", {"dct:source": ox.NamedNode(run)})
    files = [ox.NamedNode(f"{run}/file/{position}") for position in range(len(parsed.sources))]
    facts: dict[str, object] = {"prov:used": files, "sos:layout": parsed.layouts, "prov:endedAtTime": now()}
    facts["sos:withdrawals"] = withdrawals(parsed.revisions) or None
    facts["sos:readPerPerson"] = parsed.is_per_person or None
    yield from statements(run, "sos:Import prov:Activity", facts)
    for position, (source, format) in enumerate(parsed.sources.items()):
        about = {
            "dct:title": source.path.name.encode(errors="replace").decode(),
            "sos:contentHash": source.digest(),
            "sos:format": format,
            "sos:soleSubject": parsed.sole_subjects.get(position),
        }
        yield from statements(files[position].value, "sos:SourceFile prov:Entity", about)
