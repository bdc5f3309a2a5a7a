"""`import --append`: compares the files with what is stored, by batches of subjects, and adds or replaces a part."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import model_of, parts_of
from sosynth.catalog.listing import imports_of
from sosynth.catalog.resource import Resource
from sosynth.errors import SosynthError
from sosynth.ingest.overlap import ExistingData, added_totals, new_attributes, skip_stored
from sosynth.ingest.reader import ParsedInput, Paths, ReadOptions, read_files
from sosynth.ingest.summary import ImportSummary
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows
from sosynth.observations import batches
from sosynth.observations.frame import TEXT, people_of, periods
from sosynth.observations.totals import day_totals
from sosynth.plugin import Origin
from sosynth.repository import views
from sosynth.repository.gate import gate
from sosynth.repository.session import Session
from sosynth.repository.staging import Extent, StagedPart
from sosynth.repository.write import EXTENT, current_statements, replace_parts, write_part
from sosynth.services.importing.check import ImportTally, passed, refuse_problems, with_records
from sosynth.services.importing.publish import describe_import


def append_files(
    session: Session,
    paths: Paths,
    dataset: Resource,
    origin: Origin | None,
    skip_invalid: bool,
    per_person: bool,
    options: ReadOptions,
) -> ImportSummary:
    if model_of(dataset):
        raise SosynthError(f"{dataset.name} is a model's sample, which cannot be appended to; choose another --name")
    stored = _StoredData(session, parts_of(dataset))
    parsed = read_files(
        paths,
        vocabulary=session.catalog.vocabulary(),
        inferred=session.catalog.imported_properties(),
        keep_unknown=per_person,
        per_person=per_person,
        progress=session.progress,
        executor=session.executor,
        stored_subjects=list(stored.sizes.index),
        **options,
    )
    own = dataset.get("sos:origin")
    if ({origin} if origin else parsed.origins) - {own}:
        raise SosynthError(
            f"{dataset.name} is {own}, and these files are not known to be; pass --origin {own} if they are"
        )
    refuse_problems(parsed, skip_invalid)
    tally = ImportTally(parsed)
    changes = [_compare(stored, names, own_input, tally, skip_invalid) for names, own_input in _batches(stored, parsed)]
    if not all(each.is_nothing for each in changes):
        added, removed = _write(session, dataset, stored, changes, parsed)
        session.catalog.change(added, removed)
        session.vacuum()
    if replaced := sum(len(each.replaced) for each in changes):
        parsed.notes.append(f"replaced {replaced:,} stored values with these files' later ones, or withdrew them")
    return tally.summary(dataset.name, own)


class _StoredData:
    def __init__(self, session: Session, parts: list[Resource]) -> None:
        self.sizes = views.subject_sizes(session, parts)
        self.attributes, self.nominal = views.attributes(session, parts), views.nominal(session, parts)
        self.hashes = {file.get("sos:contentHash") for run in imports_of(parts) for file in run.all("prov:used")}
        self.withdrawals = [json.loads(text) for run in imports_of(parts) for text in run.all("sos:withdrawals")]
        self._session, self._parts = session, parts
        self.rows = lru_cache(1)(self._rows)
        """Each batch is needed up to three times, and most data sets are one batch."""

    def _rows(self, names: tuple[str, ...] | None) -> pd.DataFrame:
        return views.stored_rows(self._session, self._parts, names)

    def totals(self, names: tuple[str, ...] | None) -> pd.DataFrame:
        return views.stored_totals(self._session, self._parts, names)


@dataclass(frozen=True)
class _Change:
    """What the files do to one batch of subjects."""

    names: tuple[str, ...] | None
    """The stored subjects in it, or `None` for all."""
    new: SubjectRows
    replaced: np.ndarray
    """Positions among the batch's stored rows."""
    periods: pd.Series
    """The stored rows' periods that change now that there are more rows."""
    totals: pd.DataFrame
    """All of the batch's, afterwards."""
    added_totals: pd.DataFrame | None

    @property
    def is_nothing(self) -> bool:
        return self.new.frame.empty and not len(self.replaced) and not (self.new.attributes != "").any(axis=None)

    @property
    def only_adds(self) -> bool:
        return not len(self.replaced) and self.periods.empty and self.added_totals is not None


def _applied(kept: pd.DataFrame, periods: pd.Series, new: pd.DataFrame) -> pd.DataFrame:
    if len(periods):
        kept = kept.assign(period=periods.reindex(kept.index).fillna(kept["period"]))
    return pd.concat([kept, new], ignore_index=True)


def _batches(stored: _StoredData, parsed: ParsedInput) -> Iterator[tuple[tuple[str, ...] | None, ParsedInput]]:
    """Records of unknown people stay together, since they are matched by their content."""
    sizes = pd.concat([stored.sizes, parsed.frame["subject"].value_counts()]).groupby(level=0).max()
    people = people_of(sizes.index.to_series().astype(TEXT))
    numbers = people.map(batches.pack(sizes.groupby(people).sum(), batches.BATCH_ROWS))
    if numbers.nunique() < 2:
        yield None, replace(parsed)
        return
    for names in numbers.groupby(numbers).groups.values():
        own = replace(parsed, attributes=parsed.attributes[parsed.attributes.index.isin(names)])
        own.keep(parsed.frame["subject"].isin(names))
        yield tuple(names.intersection(stored.sizes.index)), own


def _compare(
    stored: _StoredData, names: tuple[str, ...] | None, parsed: ParsedInput, tally: ImportTally, skip_invalid: bool
) -> _Change:
    old = stored.rows(names)
    # A retraction may be of anyone's record.
    known, given = (each["subject"].drop_duplicates() for each in (old, parsed.frame))
    is_affected = old["subject"].isin(known[people_of(known).isin(people_of(given))])
    existing = ExistingData(
        old[is_affected | bool(len(parsed.revisions))], stored.attributes, stored.hashes, stored.withdrawals
    )
    replaced = existing.frame.index[skip_stored(parsed, existing)].to_numpy()
    warnings = passed(parsed, lambda: gate(parsed.frame, parsed.vocabulary), skip_invalid)
    tally.add(parsed, warnings)

    is_kept = ~old.index.isin(replaced)
    new = with_records(parsed).assign(warning=warnings.reindex(parsed.frame.index, fill_value=""))
    # Periods are as they would be had all come in one import. They depend on all spans of the same property.
    properties = {*new["property"].unique(), *old["property"][replaced].unique()}
    spans = old[is_kept & old["end"].notna() & old["property"].isin(properties)]
    found = periods(pd.concat([spans, new], ignore_index=True))
    new["period"], span_periods = found[len(spans) :].array, found[: len(spans)].set_axis(spans.index)
    changed_periods = span_periods[span_periods != spans["period"]]

    changed = {*new["subject"].unique(), *old["subject"][[*replaced, *changed_periods.index]].unique()}
    rows = _applied(old[is_kept & old["subject"].isin(changed)], changed_periods, new)
    fresh = day_totals(rows[rows["warning"] == ""], parsed.vocabulary)
    totals = stored.totals(names)
    is_stale = totals["subject"].isin(changed)
    attributes = new_attributes(parsed, existing)
    attributes = attributes[attributes.index.isin([*known, *changed])]
    return _Change(
        names,
        SubjectRows(new, attributes, parsed.nominal),
        replaced,
        changed_periods,
        pd.concat([totals[~is_stale], fresh], ignore_index=True),
        added_totals(totals[is_stale], fresh),
    )


def _write(
    session: Session, dataset: Resource, stored: _StoredData, changes: list[_Change], parsed: ParsedInput
) -> tuple[list[ox.Triple], list[ox.Triple]]:
    """One part with the new rows or, where something stored has to go, with all rows."""
    iri, only_adds = session.next_part(dataset), all(each.only_adds for each in changes)
    iris = PartIris(iri, parts_of(dataset)[0].iri if only_adds else iri)
    part, extent = StagedPart(iris, parsed.vocabulary, session.executor), Extent()
    for change in changes:
        old = stored.rows(change.names)
        whole = _applied(old.drop(index=change.replaced), change.periods, change.new.frame)
        if only_adds:
            extent.add(whole)
            part.add(replace(change.new, earlier=old, totals=change.added_totals))
            continue
        attributes = stored.attributes.replace("", None).combine_first(change.new.attributes).fillna("")
        attributes = attributes[attributes.index.isin(whole["subject"].unique())]
        part.add(SubjectRows(whole, attributes, {*stored.nominal, *change.new.nominal}, totals=change.totals))
    run = f"{iri}/import"
    if only_adds:
        added, removed = write_part(session, part, run, extent), current_statements(dataset, *EXTENT)
    elif not part.observations:
        raise SosynthError(f"these files retract all that {dataset.name} holds; run `sosynth drop {dataset.name}`")
    else:
        added, removed = replace_parts(session, dataset, part, run)
    return [*added, *describe_import(session, run, parsed)], removed
