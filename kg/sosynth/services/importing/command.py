"""`import`, into a new data set or one that exists."""

from typing import Unpack

from sosynth.catalog.catalog import DATASET
from sosynth.errors import UsageError
from sosynth.ingest.reader import Paths, ReadOptions
from sosynth.ingest.summary import ImportSummary
from sosynth.plugin import Origin
from sosynth.repository.backend import Backend
from sosynth.services.importing.append import append_files
from sosynth.services.importing.check import read_and_check
from sosynth.services.importing.publish import store, with_saved_mapping


def import_files(
    backend: Backend,
    paths: Paths,
    name: str,
    origin: Origin | None,
    skip_invalid: bool,
    append: bool,
    per_person: bool = False,
    **options: Unpack[ReadOptions],
) -> ImportSummary:
    if origin not in (None, "real", "synthetic"):
        raise UsageError("--origin is real or synthetic")
    # A refusal would show that somebody has an unreadable value.
    catalog, skip_invalid = backend.catalog(), skip_invalid or per_person
    if append and catalog.find(name, DATASET):
        with backend.writing() as session:
            summary = append_files(
                session, paths, session.catalog.named(name, DATASET), origin, skip_invalid, per_person, options
            )
        return with_saved_mapping(backend, summary)
    catalog.require_free(name, DATASET, ", pass --append")
    checked = read_and_check(backend, paths, skip_invalid, keep_unknown=per_person, per_person=per_person, **options)
    if append:
        checked.parsed.notes.append(f"there was no data set named {name} to append to, so this is a new one")
    return with_saved_mapping(backend, store(backend, checked, name, origin))
