"""`import`, into a new data set or one that exists."""

from dataclasses import replace
from typing import Unpack

import pandas as pd

from sosynth.catalog.catalog import DATASET, model_of, parts_of
from sosynth.catalog.dropping import release
from sosynth.catalog.listing import imports_of
from sosynth.catalog.resource import Resource
from sosynth.errors import SosynthError, UsageError
from sosynth.ingest.overlap import ExistingData, added_totals, joined, new_attributes, skip_stored
from sosynth.ingest.reader import Paths, ReadOptions, read_files
from sosynth.ingest.summary import ImportSummary
from sosynth.mapping.iris import Iris
from sosynth.mapping.part import PartData
from sosynth.observations.totals import day_totals
from sosynth.plugin import Origin
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.repository.write import EXTENT, current_statements, describe_extent, replace_parts
from sosynth.services.importing.check import check_parsed, read_and_check, refuse_problems, summarise
from sosynth.services.importing.publish import describe_import, store, write


def import_files(
    backend: Backend,
    paths: Paths,
    name: str,
    origin: Origin | None,
    skip_invalid: bool,
    append: bool,
    **options: Unpack[ReadOptions],
) -> ImportSummary:
    if origin not in (None, "real", "synthetic"):
        raise UsageError("--origin is real or synthetic")
    catalog = backend.catalog()
    if append and catalog.find(name, DATASET):
        with backend.writing() as session:
            return _append(session, paths, session.catalog.named(name, DATASET), origin, skip_invalid, options)
    catalog.require_free(name, DATASET, ", pass --append")
    checked = read_and_check(backend, paths, skip_invalid, **options)
    if append:
        checked.parsed.notes.append(f"there was no data set named {name} to append to, so this is a new one")
    return store(backend, checked, name, origin)


def _append(
    session: Session, paths: Paths, dataset: Resource, origin: Origin | None, skip_invalid: bool, options: ReadOptions
) -> ImportSummary:
    if model_of(dataset):
        raise SosynthError(f"{dataset.name} is a model's sample, which cannot be appended to; choose another --name")
    parts = parts_of(dataset)
    hashes = {file.get("sos:contentHash") for run in imports_of(parts) for file in run.all("prov:used")}
    stored = ExistingData(views.observations(session, parts), views.attributes(session, parts), hashes)
    vocabulary, subjects = session.catalog.vocabulary(), list(stored.frame["subject"].unique())
    parsed = read_files(
        paths,
        vocabulary=vocabulary,
        progress=session.progress,
        executor=session.executor,
        stored_subjects=subjects,
        **options,
    )
    own = dataset.get("sos:origin")
    if ({origin} if origin else parsed.origins) - {own}:
        raise SosynthError(
            f"{dataset.name} is {own}, and these files are not known to be; pass --origin {own} if they are"
        )
    refuse_problems(parsed, skip_invalid)
    replaced = skip_stored(parsed, stored)
    iris = Iris(session.next_part(dataset), parts[0].iri)
    content = PartData(parsed.frame, iris, new_attributes(parsed, stored), parsed.nominal, stored.frame)
    checked = check_parsed(parsed, content, skip_invalid, session.executor)
    if parsed.frame.empty and not (content.attributes != "").any(axis=None):
        return summarise(checked, dataset.name, own)

    kept = stored.frame[~replaced]
    whole = joined(kept, parsed.frame)
    flagged = [*kept["implausible"], *parsed.frame.index.isin(checked.warnings.index)]
    after = day_totals(whole[~pd.Series(flagged)], parsed.vocabulary)
    totals = added_totals(day_totals(kept[~kept["implausible"]], parsed.vocabulary), after)
    if totals is not None and not replaced.any() and (whole["period"][: len(kept)].array == kept["period"].array).all():
        content = replace(checked.content, frame=whole[len(kept) :].reset_index(drop=True))
        added = [*write(session, replace(checked, content=content), totals), *describe_extent(dataset.iri, whole)]
        removed = current_statements(dataset, *EXTENT)
    else:
        attributes = stored.attributes.replace("", None).combine_first(parsed.attributes).fillna("")
        nominal, run = parsed.nominal | views.nominal(session, parts), f"{iris.part}/import"
        content = PartData(whole, Iris(iris.part, iris.part), attributes, nominal)
        added, removed = replace_parts(session, dataset, content, parsed.vocabulary, run)
        added += describe_import(session, run, parsed)
        if replaced.any():
            parsed.notes.append(
                f"replaced {replaced.sum():,} stored values with these files' values for the same periods"
            )
    session.catalog.change(added, removed)
    release(session.catalog)
    session.vacuum()
    return summarise(checked, dataset.name, own)
