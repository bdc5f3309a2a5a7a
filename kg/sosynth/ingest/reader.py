"""Runs the importers and joins what they read."""

import codecs
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import numpy as np
import pandas as pd

from sosynth.errors import InputError, UsageError
from sosynth.executor import LOCAL, Executor
from sosynth.ingest.discovery import batches, discover
from sosynth.ingest.normalise import normalise
from sosynth.ingest.subjects import SubjectResolver, are_independent_records, stem, unknown_names
from sosynth.observations.frame import COLUMNS, TEXT, as_frame, is_repeat, periods
from sosynth.observations.vocabulary import Vocabulary
from sosynth.observations.zones import attach_zone, zone_named
from sosynth.plugin import Batch, ImportSettings, Origin, Problem, Progress, Source
from sosynth.rdf.triples import distinct

Paths = str | PathLike[str] | Iterable[str | PathLike[str]]


class ReadOptions(TypedDict, total=False):
    """How to read the files. Each is the command line's flag of that name."""

    format: str | None
    mapping: str | PathLike[str] | None
    subject: str | None
    subject_pattern: str | None
    timezone: str | None
    date_order: Literal["dmy", "mdy"] | None
    decimal: Literal[".", ","] | None
    encoding: str | None


@dataclass
class ParsedInput:
    """All that some files hold. `read` is the frame's rows, the skipped values and the problems together."""

    vocabulary: Vocabulary
    sources: dict[Source, str]
    """With the format of each."""
    ignored: list[str]
    notes: list[str]
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    locations: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each row of the frame, the position of its `source`, its `line` and its `unit` there."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    origins: set[Origin] = field(default_factory=set)
    nominal: set[str] = field(default_factory=set)
    layouts: list[dict[str, Any]] = field(default_factory=list)
    sole_subjects: dict[int, str] = field(default_factory=dict)
    """For each source that is about one subject. It may be named after them in any way, so `forget` must know."""

    @property
    def read(self) -> int:
        return len(self.frame) + self.skipped.total() + len(self.problems)

    @property
    def origin(self) -> Origin:
        return "synthetic" if self.origins == {"synthetic"} else "real"

    def location(self, row: int) -> str:
        source, line = list(self.sources)[self.locations.at[row, "source"]], self.locations.at[row, "line"]
        return f"{source.name}:{line}" if line else source.name

    def keep(self, rows: pd.Series | np.ndarray) -> None:
        self.frame, self.locations = (each[rows].reset_index(drop=True) for each in (self.frame, self.locations))

    def skip(self, rows: pd.Series | np.ndarray, reason: str) -> None:
        if rows.any():
            self.skipped[reason] += int(rows.sum())
            self.keep(~rows)


def read_files(
    paths: Paths,
    *,
    vocabulary: Vocabulary | None = None,
    progress: Progress | None = None,
    executor: Executor = LOCAL,
    stored_subjects: Sequence[str] = (),
    **options: Unpack[ReadOptions],
) -> ParsedInput:
    """Read files and folders as one data set. Nothing is stored."""
    settings = _settings(vocabulary or Vocabulary(), options)
    resolver = SubjectResolver(options.get("subject"), options.get("subject_pattern"), stored_subjects)
    zone = zone_named(name) if (name := options.get("timezone")) else None
    given = [paths] if isinstance(paths, str | PathLike) else paths
    files = discover(map(Path, given), options.get("format"), settings)
    sources = {source: name for name, own in files.sources.items() for source in own}
    parsed = ParsedInput(settings.vocabulary, sources, files.ignored, files.notes)
    positions = {source: position for position, source in enumerate(sources)}

    pieces = [as_frame({}).assign(line=0, unit=pd.array([], TEXT), source=0, nominal=False)]
    facts = []
    for batch in (progress or Progress()).track(batches(files, settings, executor), "Reading"):
        _account(batch, parsed)
        if batch.attributes is not None:
            facts.append(batch.attributes.assign(source=positions[batch.source]))
        if len(batch.rows):
            rows = normalise(batch, parsed.vocabulary, parsed.skipped, parsed.problems)
            if batch.needs_subject and not (resolver.subject or resolver.pattern):
                parsed.skipped["no subject"] += int((rows["subject"] == "").sum())
                rows = rows[rows["subject"] != ""]
            pieces.append(rows.assign(source=positions[batch.source], nominal=batch.nominal_dates))
            if len(rows):
                parsed.origins.add(batch.origin or "real")
    rows = pd.concat(pieces, ignore_index=True)
    pieces.clear()

    parsed.frame, parsed.locations = rows[list(COLUMNS)].copy(), rows[["source", "line", "unit", "nominal"]]
    named = _name_subjects(parsed, resolver)
    owners = distinct(parsed.frame[["subject"]].assign(source=parsed.locations["source"]))[1]
    parsed.sole_subjects = owners.drop_duplicates("source", keep=False).set_index("source")["subject"].to_dict()
    if zone:
        parsed.frame = attach_zone(parsed.frame, zone)
    parsed.skip(is_repeat(parsed.frame, parsed.locations["source"]), "exact repeat")
    parsed.frame["period"] = periods(parsed.frame)
    parsed.nominal = set(parsed.frame.loc[parsed.locations["nominal"], "subject"].unique())
    parsed.attributes = _attributes(facts, named, parsed)
    parsed.skipped = +parsed.skipped
    parsed.notes = list(dict.fromkeys(parsed.notes))
    return parsed


def _settings(vocabulary: Vocabulary, options: ReadOptions) -> ImportSettings:
    if unknown := options.keys() - ReadOptions.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
    mapping, encoding = options.get("mapping"), options.get("encoding")
    if options.get("date_order") not in (None, "dmy", "mdy"):
        raise UsageError("--date-order is dmy or mdy")
    if options.get("decimal") not in (None, ".", ","):
        raise UsageError("--decimal is . or ,")
    try:
        codecs.lookup(encoding or "utf-8")
    except LookupError as error:
        raise UsageError(f"--encoding {encoding}: no such encoding; try cp1252, latin-1 or utf-16") from error
    path = Path(mapping) if mapping else None
    return ImportSettings(vocabulary, path, options.get("date_order"), options.get("decimal"), encoding)


def _account(batch: Batch, parsed: ParsedInput) -> None:
    parsed.skipped.update(batch.skipped)
    parsed.problems += batch.problems
    parsed.notes += batch.notes
    if batch.declared:
        parsed.vocabulary = parsed.vocabulary.extended(batch.declared)
    if batch.layout is not None and (layout := json.loads(json.dumps(batch.layout))) not in parsed.layouts:
        parsed.layouts.append(layout)


def _name_subjects(parsed: ParsedInput, resolver: SubjectResolver) -> dict[int, str]:
    """Fills in the subjects of files that name nobody, and returns them by file."""
    frame, locations, sources = parsed.frame, parsed.locations, list(parsed.sources)
    nameless = frame["subject"] == ""
    names_some = locations.loc[~nameless, "source"].unique()
    stray = nameless & locations["source"].isin(names_some) & (resolver.subject is None)
    parsed.problems += [
        Problem(parsed.location(row), "no subject, though other rows have one") for row in frame.index[stray]
    ]
    groups = frame[nameless & ~stray].groupby(locations["source"])
    stems = Counter(stem(sources[position].path) for position in groups.groups)
    named, unknown = {}, 0
    for position, rows in groups:
        own = locations.loc[rows.index]
        if are_independent_records(rows, own["nominal"].any(), bool(resolver.subject or resolver.pattern)):
            # In a long table a record's values stand on several lines, which share a day.
            wide = own["line"].duplicated().any() or rows["property"].nunique() == 1
            repeat = rows.groupby(["time", "property", "sensor"]).cumcount()
            records = own["line"] if wide else rows.groupby(["time", repeat], sort=False).ngroup()
            frame.loc[rows.index, "subject"] = unknown_names(records, unknown + 1)
            unknown += records.nunique()
            parsed.notes.append(
                f"{sources[position].name} names nobody and its dates are absent or repeat, so each of its "
                f"{records.nunique():,} records is of an unknown person; for privacy they count as one person"
            )
        else:
            named[position], episode = resolver.of(sources[position].path, stems)
            frame.loc[rows.index, "subject"] = named[position]
            frame.loc[rows.index, "episode"] = rows["episode"].replace("", episode)
    if stray.any():
        parsed.keep(~stray)
    if (resolver.subject or resolver.pattern) and not named:
        parsed.notes.append("--subject and --subject-pattern are for files that name nobody, and changed nothing here")
    return named


def _attributes(facts: list[pd.DataFrame], named: dict[int, str], parsed: ParsedInput) -> pd.DataFrame:
    """A row for each subject with observations. Where values differ, as an age band can, the first counts."""
    if not facts:
        return pd.DataFrame()
    rows = pd.concat(facts, ignore_index=True).reindex(columns=["subject", "attribute", "value", "source"])
    texts = rows.drop(columns="source").astype(TEXT).fillna("").apply(lambda column: column.str.strip())
    texts["subject"] = texts["subject"].mask(texts["subject"] == "", rows["source"].map(named))
    texts["attribute"] = texts["attribute"].map(lambda name: re.sub(r"[^a-z0-9]+", "-", name.casefold()).strip("-"))
    texts = texts[texts["subject"].isin(parsed.frame["subject"].unique()) & (texts["value"] != "")]
    if (texts["attribute"] == "").any():
        raise InputError("an attribute's name has no letters or digits from a to z and 0 to 9; rename it")
    first = texts.drop_duplicates(["subject", "attribute"])
    return first.pivot(index="subject", columns="attribute", values="value").rename_axis(columns=None).fillna("")
