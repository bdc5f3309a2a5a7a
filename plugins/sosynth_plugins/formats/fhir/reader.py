"""From FHIR resources to batches of rows."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from sosynth.plugin import TEXT, Batch, ImportSettings, InputError, Problem, Property, SosynthError, Source
from sosynth_plugins.formats.codes import mapped_codes, unmatched_note
from sosynth_plugins.formats.fhir.codings import label_of
from sosynth_plugins.formats.fhir.gatekeeper import GatekeeperAdapter, is_gatekeeper
from sosynth_plugins.formats.fhir.json_stream import ResourceEntry
from sosynth_plugins.formats.fhir.patients import PatientAttributes
from sosynth_plugins.formats.fhir.references import (
    LiteralIndex,
    ReferenceIndex,
    ResolvedReference,
    base_of,
    key_of,
    own_key,
)
from sosynth_plugins.formats.fhir.terms import PROPERTIES, JsonObject, from_concept, text
from sosynth_plugins.formats.fhir.values import ObservationParser, withdraws
from sosynth_plugins.formats.fhir.versions import version_of
from sosynth_plugins.formats.health_records import BATCH_ROWS, as_rows

_VALUE_COLUMNS = ("property", "time", "end", "value", "unit")
_COLUMNS = (*_VALUE_COLUMNS, "subject", "episode", "sensor", "label", "line", "record", "version")
_REVISION_COLUMNS = ["subject", "record", "version", "withdraws", "property", "time"]
_REFERENCES = {"subject": "Patient", "episode": "Encounter", "sensor": "Device"}
_UNLINKED = (
    "for {:,} of the subjects no Patient has that fullUrl or, failing one, that id. A private release follows no other "
    "alias, so they have no attributes, and somebody who is named in two ways counts as two people; refer to each "
    "Patient in that one way"
)
_MALFORMED = (AttributeError, TypeError, LookupError, ValueError, ArithmeticError)
"""What reading raises where an element is not of the type that FHIR gives it."""


@dataclass
class _BatchBuilder:
    """A batch that is being filled. All its rows have one origin."""

    batch: Batch
    records: list[tuple[Any, ...]] = field(default_factory=list)


class FhirReader:
    """Reads the resources of one import, in any order: call `read` for each file, then `finish`.

    Rows are handed on as they are read, unless they refer by alias to a resource that has not come yet.
    With `per_person` no resource declares a property or an alias, and one that names no subject changes nothing.
    """

    def __init__(self, settings: ImportSettings) -> None:
        self._mapped, declared = mapped_codes(settings)
        self._vocabulary, self._zone = settings.vocabulary, settings.timezone
        self._per_person = settings.per_person
        self._declared: list[Property] = []
        self._unmatched: Counter[tuple[str, str, str]] = Counter()
        self._declare(declared)
        self._gatekeepers: dict[str, GatekeeperAdapter] = defaultdict(lambda: GatekeeperAdapter(self._declare_if_new))
        self._revisions: dict[Source, list[tuple[Any, ...]]] = defaultdict(list)
        self._indexes = {
            kind: LiteralIndex() if self._per_person else ReferenceIndex() for kind in _REFERENCES.values()
        }
        self._patients = PatientAttributes()
        self._pending: deque[Batch] = deque()
        self._last: Source | None = None

    def read(self, source: Source, entries: Iterable[ResourceEntry | Problem]) -> Iterator[Batch]:
        self._last = source
        self._gatekeepers.clear()
        builders = [_BatchBuilder(Batch(source, origin=origin, needs_subject=True)) for origin in (None, "synthetic")]
        for entry in entries:
            if isinstance(entry, Problem):
                builders[0].batch.problems.append(entry)
                continue
            # A tag on one person's record must not decide whether the data set counts as real.
            builder = builders[entry.synthetic and not self._per_person]
            try:
                for each in self._resource(entry.resource, text(entry.url), entry.line, source):
                    if isinstance(each, str):
                        builder.batch.skipped[each] += 1
                        continue
                    builder.records.append(each)
                    if len(builder.records) == BATCH_ROWS:
                        self._close(builder)
                        yield from self._ready()
            except (*_MALFORMED, SosynthError) as error:
                builder.batch.problems.append(Problem(f"{source.name}:{entry.line}", _cause(error)))
        for builder in builders:
            if builder.records or builder.batch.skipped or builder.batch.problems:
                self._close(builder)
        yield from self._ready()

    def finish(self) -> Iterator[Batch]:
        """The rows that still wait, named by their aliases, and what is known only at the end."""
        yield from self._ready(force=True)
        name = self._indexes["Patient"].name
        for source, rows in self._revisions.items():
            named = [(name(subject), *rest) for subject, *rest in rows]
            yield Batch(source, revisions=pd.DataFrame(named, columns=_REVISION_COLUMNS))
        if self._last:
            notes = [unmatched_note(self._unmatched)] if self._unmatched else []
            if self._per_person and (count := self._patients.count_unlinked(name)):
                notes.append(_UNLINKED.format(count))
            attributes = self._patients.attributes(name)
            yield Batch(self._last, attributes=attributes, notes=notes, is_pooled=not self._per_person)

    def _resource(
        self,
        resource: JsonObject,
        url: str,
        line: int,
        source: Source,
        local: dict[str, ResolvedReference] | None = None,
    ) -> Iterator[tuple[Any, ...] | str]:
        """Rows, and reasons for leaving values out. `local` has the keys of the resources that `#id` refers to."""
        kind, base = resource["resourceType"], base_of(url)
        if contained := resource.get("contained"):
            owner = text(resource.get("id")) or f"{source.path.name}-{line}"
            local = {f"#{each.get('id')}": (each["resourceType"], self._contained(each, owner)) for each in contained}
            local["#"] = kind, self._indexes[kind].add(resource, url) if kind in self._indexes else ""
            for each in contained:
                if each["resourceType"] == "Observation":
                    yield from self._resource(each | {"id": None}, url, line, source, local)
        if kind == "Observation":
            subject_type, subject = _resolve(resource.get("subject"), base, local)
            if "identifier" in resource and is_gatekeeper(resource):
                self._gatekeepers[subject if self._per_person else ""].rewrite(resource)
            episode, sensor = _resolve(resource.get("encounter"), base, local)[1], ""
            if device := resource.get("device"):
                sensor = _resolve(device, base, local)[1] or f"|{text(device.get('display'))}"
            record, (version, revises) = _record_id(resource), version_of(resource)
            if record and revises:
                if self._per_person and not self._indexes["Patient"].name(subject).strip():
                    raise InputError(
                        "this deletion or correction names no subject, so a private release cannot apply it; "
                        "export only the current versions"
                    )
                revised = self._parser.revised_values(resource)
                self._revisions[source] += [(subject, record, version, withdraws(resource), *each) for each in revised]
            shared = (subject, episode, sensor, label_of(resource), line, record, version)
            skip_reason = "" if subject_type in ("", "Patient") else "not about a patient"
            for value in self._parser.values(resource):
                if isinstance(value, str) or skip_reason:
                    yield value if isinstance(value, str) else skip_reason
                elif self._per_person:  # Or others' text in the batch would decide how a number is spelt as a state.
                    yield (*value[:3], str(value[3]), value[4], *shared)
                else:
                    yield value + shared
        elif kind in self._indexes:
            key = self._indexes[kind].add(resource, url)
            if kind == "Patient":
                self._patients.add(key, resource)
        elif kind == "Condition":
            self._patients.add_condition(_resolve(resource.get("subject"), base, local)[1], resource)
        elif kind == "CodeSystem" and resource.get("url") == PROPERTIES and not self._per_person:
            self._declare([from_concept(each) for each in resource.get("concept", ())])

    def _declare(self, properties: list[Property]) -> None:
        self._vocabulary = self._vocabulary.extended(properties)
        self._declared += properties
        self._parser = ObservationParser(self._vocabulary, self._mapped, self._zone, self._per_person)
        self._parser.unmatched = self._unmatched

    def _declare_if_new(self, observed: Property) -> None:
        if observed.name not in self._vocabulary and not self._per_person:
            self._declare([observed])

    def _contained(self, resource: JsonObject, owner: str) -> str:
        """Its id means nothing outside its container, so only an identifier can join it to others."""
        if resource["resourceType"] not in self._indexes:
            return ""
        key, given = own_key({"identifier": resource.get("identifier", ())}, ""), text(resource.get("id"))
        if resource["resourceType"] == "Device":
            names = [text(each.get("name")) for each in resource.get("deviceName", ())]
            return key or f"|{next(iter(names), given)}"
        if not key and self._per_person:  # Each of one person's records would pass for another person.
            return ""
        key = key or f"|{owner}-{given}"
        if resource["resourceType"] == "Patient":
            self._patients.add(key, resource)
        return key

    def _close(self, builder: _BatchBuilder) -> None:
        builder.batch.rows = as_rows(builder.records, _COLUMNS)
        self._pending.append(builder.batch)
        builder.batch = Batch(builder.batch.source, origin=builder.batch.origin, needs_subject=True)
        builder.records = []

    def _ready(self, force: bool = False) -> Iterator[Batch]:
        while self._pending and (force or self._per_person or not self._is_blocked(self._pending[0])):
            batch = self._pending.popleft()
            batch.declared = (*self._declared, *self._parser.untyped.values())
            if len(rows := batch.rows):
                for column, kind in _REFERENCES.items():
                    codes, keys = rows[column].factorize()
                    rows[column] = keys.map(self._indexes[kind].name).astype(TEXT).array.take(codes)
                self._patients.note_first_days(rows)
            yield batch

    def _is_blocked(self, batch: Batch) -> bool:
        rows = batch.rows
        return bool(len(rows)) and (
            any(name not in self._vocabulary for name in rows["property"].unique())
            or any(
                self._indexes[kind].is_unresolved(key)
                for name, kind in _REFERENCES.items()
                for key in rows[name].unique()
            )
        )


def _record_id(observation: JsonObject) -> str:
    given = observation.get("id")
    return str(given) if type(given) is int else text(given)


def _cause(error: Exception) -> str:
    if isinstance(error, SosynthError):
        return str(error)
    detail = str(error)[:200] if isinstance(error, ValueError) else "an element is missing or has the wrong form"
    return f"this resource is not valid FHIR R4 ({detail})"


def _resolve(reference: JsonObject | None, base: str, local: dict[str, ResolvedReference] | None) -> ResolvedReference:
    if not reference:
        return "", ""
    if local and reference.get("reference") in local:
        return local[reference["reference"]]
    return key_of(reference, base)
