"""Who the rows of a file that names nobody are about."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sosynth.errors import InputError, UsageError
from sosynth.ingest.buffer import EncodedRows, decode
from sosynth.ingest.file_names import NamelessFile, names_of
from sosynth.ingest.parsed import ParsedInput
from sosynth.observations.frame import DAY, TEXT, UNKNOWN_PREFIX
from sosynth.plugin import Problem

SOLE_SUBJECT = "subject-1"


@dataclass(frozen=True)
class SubjectResolver:
    subject: str | None = None
    pattern: str | None = None
    """Such as `{subject}_{episode}.txt`, matched against the end of a file's path. `*` matches anything."""
    stored: Sequence[str] = ()
    """The subjects of the data set that the files are appended to."""
    per_person: bool = False
    """Nobody is named by comparing files, or by what they hold."""

    def __post_init__(self) -> None:
        if self.subject is not None and self.pattern is not None:
            raise UsageError("--subject and --subject-pattern both name the subject; give one of them")
        if self.subject is not None and not self.subject.strip():
            raise UsageError("--subject is empty; give a name")
        if self.pattern is not None and (self.pattern.count("{subject}") != 1 or self.pattern.count("{episode}") > 1):
            raise UsageError("--subject-pattern must hold {subject} once, as in '{subject}_{episode}.txt'")

    @property
    def is_given(self) -> bool:
        return bool(self.subject or self.pattern)

    def is_own_file(self, path: Path) -> bool:
        """Whether a reading for each person takes the whole file for one person's, so that it may not fail the rest."""
        return bool(self.per_person and self.pattern and self._expression().search(path.resolve().as_posix()))

    def resolve(self, path: Path, own_name: str, is_alone: bool) -> tuple[str, str]:
        """The subject and episode of a nameless file. `own_name` is what its path suggests."""
        if self.subject:
            return self.subject.strip(), ""
        if self.pattern:
            found = self._expression().search(path.resolve().as_posix())
            if not found:
                raise InputError(
                    f"{path}: its name does not fit --subject-pattern {self.pattern}; rename it or widen the pattern"
                )
            return found["subject"], found.groupdict().get("episode", "")
        if self.per_person:
            raise InputError(
                f"{path}: no header says whose rows these are, and a private release may not guess it; pass "
                "--subject-pattern, as in '{subject}.csv', or name the column of subjects in a file for --mapping"
            )
        if own_name in self.stored or (not is_alone and not self.stored):
            return own_name, ""
        if is_alone and len(self.stored) <= 1:
            return next(iter(self.stored), SOLE_SUBJECT), ""
        raise InputError(
            f"{path}: names nobody, so whose data it adds to is unknown; pass --subject or --subject-pattern"
        )

    def _expression(self) -> re.Pattern[str]:
        wildcards = {"{subject}": "(?P<subject>[^/]+?)", "{episode}": "(?P<episode>[^/]+?)", "*": "[^/]*"}
        pieces = re.split(r"(\{subject\}|\{episode\}|\*)", self.pattern or "")
        return re.compile("/" + "".join(wildcards.get(each) or re.escape(each) for each in pieces) + r"(\.\w+){0,2}$")


def name_subjects(
    parsed: ParsedInput,
    resolver: SubjectResolver,
    files: Mapping[int, NamelessFile],
    chunks: Mapping[int, list[EncodedRows]],
    nominal: Collection[int],
    known: Collection[str],
) -> dict[int, str]:
    """Fills in the subjects in the `chunks` of files with nameless rows, and returns those of one person by file.

    Files are keyed by their position in the import. `known` are the subjects that have attributes.
    """
    sources = list(parsed.sources)
    personal, records = {}, 0
    for position, file in files.items():
        own = chunks[position]
        if resolver.per_person:
            personal[position] = file
        elif resolver.subject is None and any((chunk["subject"] != "").any() for chunk in own):
            _refuse_nameless_rows(own, sources[position].name, parsed.problems)
        elif count := _name_independent_records(own, position in nominal, resolver.is_given, records + 1):
            records += count
            parsed.notes.append(
                f"{sources[position].name} names nobody and its dates are absent or repeat, so each of its "
                f"{count:,} records is of an unknown person; for privacy they count as one person"
            )
        else:
            personal[position] = file
    own_names = names_of(list(personal.values()), {*known, *resolver.stored})
    is_alone, named = len(set(own_names)) == 1, {}
    for position, own_name in zip(personal, own_names, strict=True):
        is_sole = is_alone and own_name not in known
        named[position], episode = resolver.resolve(sources[position].path, own_name, is_sole)
        chunks[position][:] = [
            chunk.assign(subject=_filled(chunk["subject"], named[position]), episode=_filled(chunk["episode"], episode))
            for chunk in chunks[position]
        ]
    if resolver.is_given and not named:
        parsed.notes.append("--subject and --subject-pattern are for files that name nobody, and changed nothing here")
    return named


def _filled(column: pd.Categorical, text: str) -> pd.Categorical:
    codes, categories = pd.factorize(column.categories.where(column.categories != "", text))
    return pd.Categorical.from_codes(codes[column.codes], categories)


def _refuse_nameless_rows(chunks: list[EncodedRows], file: str, problems: list[Problem]) -> None:
    for position, chunk in enumerate(chunks):
        nameless = chunk["subject"] == ""
        cause = "no subject, though other rows have one"
        problems += [Problem(f"{file}:{line}" if line else file, cause) for line in chunk["line"][nameless]]
        chunks[position] = chunk.select(~nameless)


def _name_independent_records(chunks: list[EncodedRows], nominal: bool, named_by_user: bool, first: int) -> int:
    """Where a file's lines are daily records that cannot be one person's calendar, numbers and counts them."""
    if not all((chunk["end"] - chunk["time"] == DAY.to_timedelta64()).all() for chunk in chunks):
        return 0
    rows, key = decode(chunks), ["property", "time", "sensor"]
    days_repeat = rows.drop_duplicates([*key, "value"]).duplicated(key).any()
    if (rows["subject"] != "").any() or not (nominal or (days_repeat and not named_by_user)):
        return 0
    # In a long table a record's values stand on several lines, which share a day.
    is_wide = rows["line"].duplicated().any() or rows["property"].nunique() == 1
    records = rows["line"] if is_wide else rows.groupby(["time", rows.groupby(key).cumcount()], sort=False).ngroup()
    names, start = unknown_names(records, first), 0
    for position, chunk in enumerate(chunks):
        chunks[position] = chunk.assign(subject=pd.Categorical(names[start : start + len(chunk)]))
        start += len(chunk)
    return records.nunique()


def unknown_names(records: pd.Series, first: int) -> pd.Series:
    """A name for each distinct record, numbered from `first`."""
    numbers = pd.Series(pd.factorize(records)[0] + first, index=records.index)
    return UNKNOWN_PREFIX + numbers.astype(TEXT).str.pad(4, fillchar="0")
