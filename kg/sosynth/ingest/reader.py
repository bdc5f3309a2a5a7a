"""Runs the importers and joins what they read."""

import codecs
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict, Unpack
from zoneinfo import ZoneInfo

import pandas as pd

from sosynth.errors import InputError, UsageError
from sosynth.executor import LOCAL, Executor
from sosynth.ingest.buffer import LOCATION_COLUMNS, EncodedRows, partitions
from sosynth.ingest.dataframes import as_source
from sosynth.ingest.discovery import batches, discover
from sosynth.ingest.file_names import NamelessFile
from sosynth.ingest.layouts import FileLayout, shareable_layouts
from sosynth.ingest.normalise import normalise
from sosynth.ingest.parsed import ParsedInput
from sosynth.ingest.subjects import SubjectResolver, name_subjects
from sosynth.ingest.versions import SUPERSEDED, is_superseded, revision_table
from sosynth.observations.batches import BATCH_ROWS
from sosynth.observations.frame import COLUMNS, TEXT, is_repeat, periods
from sosynth.observations.vocabulary import Vocabulary
from sosynth.observations.zones import attach_zone, zone_named
from sosynth.plugin import Batch, Importer, ImportSettings, Progress, Source

Input: TypeAlias = str | PathLike[str] | pd.DataFrame
Paths: TypeAlias = Input | Iterable[Input]


class ReadOptions(TypedDict, total=False):
    """How to read the files. Each is the command line's flag of that name."""

    format: str | None
    mapping: str | PathLike[str] | Mapping[str, Any] | None
    subject: str | None
    subject_pattern: str | None
    timezone: str | None
    date_order: Literal["dmy", "mdy"] | None
    decimal: Literal[".", ","] | None
    encoding: str | None


@dataclass
class _FileContent:
    """What the batches of one file said."""

    chunks: list[EncodedRows] = field(default_factory=list)
    attributes: list[pd.DataFrame] = field(default_factory=list)
    layouts: list[tuple[str, dict[str, str]]] = field(default_factory=list)
    """Each as JSON, with its constant cells."""
    folder: Path | None = None
    nominal: bool = False
    supersedes: bool = False

    def distinct(self, column: str) -> set[str]:
        return {text for chunk in self.chunks for text in chunk.counts(column).index}


def as_list(paths: Paths) -> list[Input]:
    return [paths] if isinstance(paths, str | PathLike | pd.DataFrame) else list(paths)


def read_files(paths: Paths, **arguments: Any) -> ParsedInput:
    """Read files, folders and DataFrames as one frame. It takes the arguments of `read_partitions`."""
    return next(read_partitions(paths, max_rows=None, **arguments))


def read_partitions(
    paths: Paths,
    *,
    max_rows: int | None = BATCH_ROWS,
    vocabulary: Vocabulary | None = None,
    progress: Progress | None = None,
    executor: Executor = LOCAL,
    stored_subjects: Sequence[str] = (),
    keep_unknown: bool = False,
    per_person: bool = False,
    inferred: Collection[str] = (),
    importer: type[Importer] | None = None,
    **options: Unpack[ReadOptions],
) -> Iterator[ParsedInput]:
    """Read one data set, and yield it in at least one partition of whole subjects. Nothing is stored.

    All files are parsed before the first partition, so it already has every problem, attribute and layout. Only
    `skipped` grows later, as each partition's repeats are found. Rows that wait take about 30 bytes each.
    `importer` is a class to read all files with, which need not be installed. `inferred` names the properties of
    `vocabulary` that earlier imports declared, perhaps from their cells.
    """
    given = as_list(paths)
    has_dataframes = any(isinstance(each, pd.DataFrame) for each in given)
    vocabulary = vocabulary or Vocabulary()
    if per_person:
        vocabulary = Vocabulary(each for each in vocabulary.declared if each.name not in inferred)
    settings = replace(import_settings(vocabulary, options, keep_unknown or has_dataframes), per_person=per_person)
    resolver = SubjectResolver(options.get("subject"), options.get("subject_pattern"), stored_subjects, per_person)
    inputs = [
        as_source(each, number, per_person) if isinstance(each, pd.DataFrame) else Path(each)
        for number, each in enumerate(given, 1)
    ]
    discovered = discover(inputs, importer or options.get("format"), settings, resolver.is_own_file)
    sources = {source: name for name, own in discovered.sources.items() for source in own}
    parsed = ParsedInput(settings.vocabulary, sources, discovered.ignored, discovered.notes)
    parsed.is_per_person = all(discovered.importers[name].reads_per_person for name in discovered.sources)
    tracked = (progress or Progress()).track(batches(discovered, settings, executor, resolver.is_own_file), "Reading")
    contents = _collect(tracked, parsed, resolver, inferred)
    _describe(parsed, contents, resolver)

    superseding = [position for position, content in enumerate(contents) if content.supersedes]
    chunks = [chunk for content in contents for chunk in content.chunks]
    del contents
    for rows in partitions(chunks, max_rows):
        yield _finished(parsed, rows, settings.timezone, superseding)


def import_settings(vocabulary: Vocabulary, options: ReadOptions, keep_unknown: bool = False) -> ImportSettings:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    given, encoding = options.get("mapping"), options.get("encoding")
    if options.get("date_order") not in (None, "dmy", "mdy"):
        raise UsageError("--date-order is dmy or mdy")
    if options.get("decimal") not in (None, ".", ","):
        raise UsageError("--decimal is . or ,")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError as error:
        raise UsageError(f"--encoding {encoding}: no such encoding; try cp1252, latin-1 or utf-16") from error
    mapping = (given if isinstance(given, Mapping) else Path(given)) if given else None
    order, decimal = options.get("date_order"), options.get("decimal")
    zone = zone_named(name) if (name := options.get("timezone")) else None
    return ImportSettings(vocabulary, mapping, order, decimal, encoding, keep_unknown and not mapping, zone)


def _collect(
    stream: Iterable[Batch], parsed: ParsedInput, resolver: SubjectResolver, inferred: Collection[str]
) -> list[_FileContent]:
    """Normalises each batch, and adds its account to `parsed`."""
    positions: dict[Source, int] = {source: position for position, source in enumerate(parsed.sources)}
    contents = [_FileContent() for _ in positions]
    revisions, unconfirmed = [], set(inferred)
    for batch in stream:
        content = contents[positions[batch.source]]
        parsed.skipped.update(batch.skipped)
        parsed.problems += batch.problems
        parsed.notes += batch.notes
        parsed.assumptions += batch.assumptions
        parsed.inferred_mapping += batch.inferred_mapping
        parsed.is_per_person &= not batch.is_pooled
        if batch.declared:
            unconfirmed -= {each.name for each in batch.declared}
            parsed.vocabulary = parsed.vocabulary.extended(batch.declared)
        if batch.attributes is not None:
            content.attributes.append(batch.attributes)
        if batch.layout is not None:
            content.layouts.append((json.dumps(batch.layout), batch.constants))
        if batch.revisions is not None:
            revisions.append(revision_table(batch.revisions, positions[batch.source]))
        if not len(batch.rows):
            continue
        columns, kept = normalise(batch, parsed.vocabulary, parsed.skipped, parsed.problems)
        if batch.needs_subject and (resolver.per_person or not resolver.is_given):
            nameless = kept & (columns["subject"] == "")
            parsed.skipped["no subject"] += int(nameless.sum())
            kept &= ~nameless
        if kept.any():
            content.chunks.append(EncodedRows(positions[batch.source], columns).select(kept))
            content.folder = batch.folder
            content.nominal |= batch.nominal_dates
            content.supersedes |= batch.supersedes
            parsed.origins.add(batch.origin or "real")
    parsed.is_per_person &= all(unconfirmed.isdisjoint(content.distinct("property")) for content in contents)
    if revisions:
        parsed.revisions = pd.concat(revisions, ignore_index=True)
    return contents


def _describe(parsed: ParsedInput, contents: list[_FileContent], resolver: SubjectResolver) -> None:
    """Names the subjects of files that name nobody, and fills in all that `parsed` says of subjects and files."""
    facts = _attribute_rows(contents)
    nameless = {
        position: NamelessFile(
            content.folder or source.path,
            (format, *(tuple(json.loads(layout).get("columns", ())) for layout, _ in content.layouts)),
            frozenset(content.distinct("property")),
        )
        for position, ((source, format), content) in enumerate(zip(parsed.sources.items(), contents, strict=True))
        if "" in content.distinct("subject")
    }
    chunks = {position: contents[position].chunks for position in nameless}
    nominal = {position for position in nameless if contents[position].nominal}
    parsed.is_per_person &= resolver.per_person or not nameless
    named = name_subjects(parsed, resolver, nameless, chunks, nominal, set(facts["subject"]))

    subjects = [content.distinct("subject") for content in contents]
    parsed.sole_subjects = {position: min(own) for position, own in enumerate(subjects) if len(own) == 1}
    parsed.nominal = {name for content, own in zip(contents, subjects, strict=True) if content.nominal for name in own}
    facts["subject"] = facts["subject"].mask(facts["subject"] == "", facts["source"].map(named))
    if resolver.per_person:
        facts = facts[facts["attribute"].map(_attribute_name) != ""]
    parsed.attributes = _attributes(facts[facts["subject"].isin(set().union(*subjects))])
    files = [
        FileLayout(*each, own) for content, own in zip(contents, subjects, strict=True) for each in content.layouts
    ]
    parsed.layouts = shareable_layouts(files, set(named.values()), parsed.vocabulary, parsed.notes)
    parsed.skipped = +parsed.skipped
    parsed.notes = list(dict.fromkeys(parsed.notes))
    parsed.assumptions = list(dict.fromkeys(parsed.assumptions))


def _attribute_rows(contents: list[_FileContent]) -> pd.DataFrame:
    parts = [each.assign(source=position) for position, content in enumerate(contents) for each in content.attributes]
    rows = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    rows = rows.reindex(columns=["subject", "attribute", "value", "source"])
    return rows.assign(
        **{name: rows[name].astype(TEXT).fillna("").str.strip() for name in ("subject", "attribute", "value")}
    )


def _attribute_name(written: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", written.casefold()).strip("-")


def _attributes(facts: pd.DataFrame) -> pd.DataFrame:
    """A row for each subject. Where values differ, as an age band can, the first counts."""
    facts = facts[facts["value"] != ""]
    if facts.empty:
        return pd.DataFrame()
    names = {name: _attribute_name(name) for name in facts["attribute"].unique()}
    if "" in names.values():
        raise InputError("an attribute's name has no letters or digits from a to z and 0 to 9; rename it")
    first = facts.assign(attribute=facts["attribute"].map(names)).drop_duplicates(["subject", "attribute"])
    return first.pivot(index="subject", columns="attribute", values="value").rename_axis(columns=None).fillna("")


def _finished(whole: ParsedInput, rows: pd.DataFrame, zone: ZoneInfo | None, superseding: list[int]) -> ParsedInput:
    """One partition, in its zone, without repeats, and with its periods."""
    frame = rows[[name for name in COLUMNS if name != "period"]]
    parsed = replace(whole, frame=attach_zone(frame, zone) if zone else frame, locations=rows[list(LOCATION_COLUMNS)])
    if parsed.locations["record"].any():
        parsed.skip(is_superseded(parsed.locations.assign(subject=frame["subject"]), parsed.revisions), SUPERSEDED)
    parsed.skip(is_repeat(parsed.frame, parsed.locations["source"]), "exact repeat")
    if superseding:
        keys = pd.util.hash_pandas_object(parsed.frame[["subject", "property", "time", "end"]], index=False)
        prevails = parsed.locations["source"].isin(superseding)
        parsed.skip(~prevails & keys.isin(keys[prevails]), "replaced by a fuller record of the same period")
    parsed.frame = parsed.frame.assign(period=periods(parsed.frame))[list(COLUMNS)]
    return parsed
