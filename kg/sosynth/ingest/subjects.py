"""Who the rows of a file that names nobody are about."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from sosynth.errors import InputError, UsageError
from sosynth.observations.frame import DAY, TEXT, UNKNOWN_PREFIX

SOLE_SUBJECT = "subject-1"


@dataclass(frozen=True)
class SubjectResolver:
    subject: str | None = None
    pattern: str | None = None
    """Such as `{subject}_{episode}.txt`, matched against the end of a file's path. `*` matches anything."""
    stored: Sequence[str] = ()
    """The subjects of the data set that the files are appended to."""

    def __post_init__(self) -> None:
        if self.subject is not None and self.pattern is not None:
            raise UsageError("--subject and --subject-pattern both name the subject; give one of them")
        if self.subject is not None and not self.subject.strip():
            raise UsageError("--subject is empty; give a name")
        if self.pattern is not None and (self.pattern.count("{subject}") != 1 or self.pattern.count("{episode}") > 1):
            raise UsageError("--subject-pattern must hold {subject} once, as in '{subject}_{episode}.txt'")

    def of(self, path: Path, stems: Counter[str]) -> tuple[str, str]:
        """The subject and episode of a nameless file. `stems` counts the `stem` of each such file."""
        if self.subject:
            return self.subject.strip(), ""
        if self.pattern:
            found = self._expression().search(path.resolve().as_posix())
            if not found:
                raise InputError(
                    f"{path}: its name does not fit --subject-pattern {self.pattern}; rename it or widen the pattern"
                )
            return found["subject"], found.groupdict().get("episode", "")
        own = stem(path) if stems[stem(path)] == 1 else path.as_posix()
        is_alone = len(stems) == 1 == stems.total()
        if own in self.stored or (not is_alone and not self.stored):
            return own, ""
        if is_alone and len(self.stored) <= 1:
            return next(iter(self.stored), SOLE_SUBJECT), ""
        raise InputError(
            f"{path}: names nobody, so whose data it adds to is unknown; pass --subject or --subject-pattern"
        )

    def _expression(self) -> re.Pattern[str]:
        wildcards = {"{subject}": "(?P<subject>[^/]+?)", "{episode}": "(?P<episode>[^/]+?)", "*": "[^/]*"}
        pieces = re.split(r"(\{subject\}|\{episode\}|\*)", self.pattern or "")
        return re.compile("/" + "".join(wildcards.get(each) or re.escape(each) for each in pieces) + r"(\.\w+){0,2}$")


def stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem


def are_independent_records(rows: pd.DataFrame, nominal: bool, named_by_user: bool) -> bool:
    """Whether a nameless file's lines are daily records that cannot be one person's calendar."""
    if not (rows["end"] - rows["time"] == DAY).all():
        return False
    key = ["property", "time", "sensor"]
    return nominal or (not named_by_user and bool(rows.drop_duplicates([*key, "value"]).duplicated(key).any()))


def unknown_names(records: pd.Series, first: int) -> pd.Series:
    """A name for each distinct record, numbered from `first`."""
    numbers = pd.Series(pd.factorize(records)[0] + first, index=records.index)
    return UNKNOWN_PREFIX + numbers.astype(TEXT).str.pad(4, fillchar="0")
