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
from sosynth.ingest.discovery import batches, plan
from sosynth.ingest.normalise import normalise
from sosynth.ingest.subjects import Naming, are_unconnected, stem, unknown_names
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
class Reading:
    """All that some files hold. `read` is the frame's rows, the skipped values and the problems together."""

    vocabulary: Vocabulary
    sources: dict[Source, str]
    """With the format of each."""
    ignored: list[str]
    notes: list[str]
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    places: pd.DataFrame = field(default_factory=pd.DataFrame)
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

    def place(self, row: int) -> str:
        source, line = list(self.sources)[self.places.at[row, "source"]], self.places.at[row, "line"]
        return f"{source.name}:{line}" if line else source.name

    def keep(self, rows: pd.Series | np.ndarray) -> None:
        self.frame, self.places = (each[rows].reset_index(drop=True) for each in (self.frame, self.places))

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
) -> Reading:
    """Read files and folders as one data set. Nothing is stored."""
    settings = _settings(vocabulary or Vocabulary(), options)
    naming = Naming(options.get("subject"), options.get("subject_pattern"), stored_subjects)
    zone = zone_named(name) if (name := options.get("timezone")) else None
    given = [paths] if isinstance(paths, str | PathLike) else paths
    files = plan(map(Path, given), options.get("format"), settings)
    sources = {source: name for name, own in files.sources.items() for source in own}
    reading = Reading(settings.vocabulary, sources, files.ignored, files.notes)
    positions = {source: at for at, source in enumerate(sources)}

    pieces = [as_frame({}).assign(line=0, unit=pd.array([], TEXT), source=0, nominal=False)]
    facts = []
    for batch in (progress or Progress()).track(batches(files, settings, executor), "Reading"):
        _account(batch, reading)
        if batch.attributes is not None:
            facts.append(batch.attributes.assign(source=positions[batch.source]))
        if len(batch.rows):
            rows = normalise(batch, reading.vocabulary, reading.skipped, reading.problems)
            if batch.needs_subject and not (naming.subject or naming.pattern):
                reading.skipped["no subject"] += int((rows["subject"] == "").sum())
                rows = rows[rows["subject"] != ""]
            pieces.append(rows.assign(source=positions[batch.source], nominal=batch.nominal_dates))
            if len(rows):
                reading.origins.add(batch.origin or "real")
    rows = pd.concat(pieces, ignore_index=True)
    pieces.clear()

    reading.frame, reading.places = rows[list(COLUMNS)].copy(), rows[["source", "line", "unit", "nominal"]]
    named = _name_subjects(reading, naming)
    owners = distinct(reading.frame[["subject"]].assign(source=reading.places["source"]))[1]
    reading.sole_subjects = owners.drop_duplicates("source", keep=False).set_index("source")["subject"].to_dict()
    if zone:
        reading.frame = attach_zone(reading.frame, zone)
    reading.skip(is_repeat(reading.frame, reading.places["source"]), "exact repeat")
    reading.frame["period"] = periods(reading.frame)
    reading.nominal = set(reading.frame.loc[reading.places["nominal"], "subject"].unique())
    reading.attributes = _attributes(facts, named, reading)
    reading.skipped = +reading.skipped
    reading.notes = list(dict.fromkeys(reading.notes))
    return reading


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


def _account(batch: Batch, reading: Reading) -> None:
    reading.skipped.update(batch.skipped)
    reading.problems += batch.problems
    reading.notes += batch.notes
    if batch.declared:
        reading.vocabulary = reading.vocabulary.extended(batch.declared)
    if batch.layout is not None and (layout := json.loads(json.dumps(batch.layout))) not in reading.layouts:
        reading.layouts.append(layout)


def _name_subjects(reading: Reading, naming: Naming) -> dict[int, str]:
    """Fills in the subjects of files that name nobody, and returns them by file."""
    frame, places, sources = reading.frame, reading.places, list(reading.sources)
    nameless = frame["subject"] == ""
    names_some = places.loc[~nameless, "source"].unique()
    stray = nameless & places["source"].isin(names_some) & (naming.subject is None)
    reading.problems += [
        Problem(reading.place(row), "no subject, though other rows have one") for row in frame.index[stray]
    ]
    groups = frame[nameless & ~stray].groupby(places["source"])
    stems = Counter(stem(sources[at].path) for at in groups.groups)
    named, unknown = {}, 0
    for at, rows in groups:
        own = places.loc[rows.index]
        if are_unconnected(rows, own["nominal"].any(), bool(naming.subject or naming.pattern)):
            # In a long table a record's values stand on several lines, which share a day.
            wide = own["line"].duplicated().any() or rows["property"].nunique() == 1
            repeat = rows.groupby(["time", "property", "sensor"]).cumcount()
            records = own["line"] if wide else rows.groupby(["time", repeat], sort=False).ngroup()
            frame.loc[rows.index, "subject"] = unknown_names(records, unknown + 1)
            unknown += records.nunique()
            reading.notes.append(
                f"{sources[at].name} names nobody and its dates are absent or repeat, so each of its "
                f"{records.nunique():,} records is of an unknown person; for privacy they count as one person"
            )
        else:
            named[at], episode = naming.of(sources[at].path, stems)
            frame.loc[rows.index, "subject"] = named[at]
            frame.loc[rows.index, "episode"] = rows["episode"].replace("", episode)
    if stray.any():
        reading.keep(~stray)
    if (naming.subject or naming.pattern) and not named:
        reading.notes.append("--subject and --subject-pattern are for files that name nobody, and changed nothing here")
    return named


def _attributes(facts: list[pd.DataFrame], named: dict[int, str], reading: Reading) -> pd.DataFrame:
    """A row for each subject with observations. Where values differ, as an age band can, the first counts."""
    if not facts:
        return pd.DataFrame()
    rows = pd.concat(facts, ignore_index=True).reindex(columns=["subject", "attribute", "value", "source"])
    texts = rows.drop(columns="source").astype(TEXT).fillna("").apply(lambda column: column.str.strip())
    texts["subject"] = texts["subject"].mask(texts["subject"] == "", rows["source"].map(named))
    texts["attribute"] = texts["attribute"].map(lambda name: re.sub(r"[^a-z0-9]+", "-", name.casefold()).strip("-"))
    texts = texts[texts["subject"].isin(reading.frame["subject"].unique()) & (texts["value"] != "")]
    if (texts["attribute"] == "").any():
        raise InputError("an attribute's name has no letters or digits from a to z and 0 to 9; rename it")
    first = texts.drop_duplicates(["subject", "attribute"])
    return first.pivot(index="subject", columns="attribute", values="value").rename_axis(columns=None).fillna("")
