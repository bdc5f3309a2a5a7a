"""What an importer is given and what it hands back."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal
from zoneinfo import ZoneInfo

import pandas as pd

from sosynth.io.source import Source
from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.plugin.base import Plugin

Origin = Literal["real", "synthetic"]


@dataclass(frozen=True)
class ImportSettings:
    """What the user said about the files, beyond their names."""

    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    mapping: Path | Mapping[str, Any] | None = None
    """`--mapping`: a file, or from Python its content as a dict."""
    date_order: Literal["dmy", "mdy"] | None = None
    """`--date-order`, for dates such as 01/02/2024."""
    decimal: Literal[".", ","] | None = None
    """`--decimal`, for numbers such as 1,234."""
    encoding: str | None = None
    """`--encoding`, for text that is not UTF-8."""
    keep_unknown: bool = False
    """A table's properties and attributes that nothing declares become the user's own, and are not left out."""
    timezone: ZoneInfo | None = None
    """`--timezone`. The core applies it to times in UTC or with no offset."""
    has_other_formats: bool = False
    """For a fallback importer: other importers read some of the import's files."""
    per_person: bool = False
    """For a private release: nothing in one person's cells may change how another's are read, or refuse the import."""


@dataclass(frozen=True)
class Problem:
    """A value that cannot be read. It refuses the import, unless the user passes `--skip-invalid`."""

    place: str
    """File and line, as in `vitals.csv:41`."""
    cause: str
    remedy: str = ""
    """What to do, where skipping the value would distort the data and so must not be advised."""

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass
class Batch:
    """Some of one file's content. Each value read is a row, a count in `skipped` or a problem, and only one of them.

    `rows` has the columns of the tidy format, of which `property`, `time` and `value` must be there, and `line`.
    The core does what all formats share:

    - `time` and `end` are ISO 8601 text, or clock times with optional `offset` and `end_offset` in minutes.
    - `value` is numbers or text. An empty one is counted as skipped, and text for a quantity is a problem.
      Beside a column of numbers, states may stand in a column `state`. Categorical columns are read fastest.
    - `unit` is converted to the canonical one. An unknown `property` is counted as skipped, and so is an exact repeat.
    - Where the source's records have versions, `record` is the id and `version` a number that rises. The highest stays.
    - Without `subject`, the core names one from `--subject`, or else makes the file one subject. Where such a file's
      days repeat or `nominal_dates` is set, each line of daily values becomes a record of an unknown person.
    """

    source: Source
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    skipped: Counter[str] = field(default_factory=Counter)
    """Values left out on purpose, by reason, such as `entered in error`."""
    problems: list[Problem] = field(default_factory=list)
    attributes: pd.DataFrame | None = None
    """Facts about subjects as text, with the columns `subject`, `attribute` and `value`. Those about subjects with no
    observations are dropped. The shipped attributes are `sex`, `age-band`, `bmi-band` and `diagnosis`."""
    declared: Sequence[Property] = ()
    """New properties that the rows use."""
    origin: Origin | None = None
    """Set where the file itself says whether these rows are synthetic."""
    needs_subject: bool = False
    """The format names a subject in each row, so a row without one is skipped unless the user passes `--subject`."""
    nominal_dates: bool = False
    """The file has no calendar dates, so the importer counted from `NOMINAL_START`."""
    layout: dict[str, Any] | None = None
    """JSON from which the `source` exporter can write the same columns and units again. Samples inherit it, so it
    must hold no file name and no cell of the data."""
    constants: dict[str, str] = field(default_factory=dict)
    """Cells that all rows of the file share, by column. They join the layout only if enough people share them."""
    folder: Path | None = None
    """Where the format keeps a folder of files for each person, that folder. It names the subject."""
    revisions: pd.DataFrame | None = None
    """Versions that correct or withdraw a record, even if they give no row: `subject`, `record`, `version`, whether it
    `withdraws`, and the `property` and ISO 8601 `time` that it is about. An empty `subject` is anyone."""
    supersedes: bool = False
    """These rows replace other files' rows of the same subject, property and period."""
    notes: list[str] = field(default_factory=list)
    """Things to tell the user, such as the columns that were left out."""
    assumptions: list[str] = field(default_factory=list)
    """What the importer inferred, and the user should check."""
    inferred_mapping: str = ""
    """The same as text for a mapping file."""
    is_pooled: bool = False
    """Something was decided from several people's cells, so `per_person` might have read the file otherwise."""


NOMINAL_START = pd.Timestamp("2000-01-01")


class Importer(Plugin, ABC):
    """Reads one file format. Register it under the entry-point group `sosynth.importers`."""

    independent_files: ClassVar[bool] = False
    """What a file gives does not depend on the other files, so a cluster may read each on a different worker."""
    reads_per_person: ClassVar[bool] = False
    """It obeys `ImportSettings.per_person`, and otherwise sets `Batch.is_pooled`. Private releases need that."""
    fallback: ClassVar[bool] = False
    """It is asked only about files that no other importer recognises."""

    @abstractmethod
    def recognises(self, source: Source, settings: ImportSettings) -> bool:
        """Whether the file is in this format, judged quickly and from its content."""

    @abstractmethod
    def read(self, sources: Sequence[Source], settings: ImportSettings) -> Iterator[Batch]:
        """Stream all the files of one import that are in this format. Raise `InputError` for a broken file."""

    def supplements(self, source: Source, settings: ImportSettings) -> bool:
        """For a fallback: whether to read a file that it recognises in a folder with files of other formats."""
        return False

    def advice(self, source: Source, settings: ImportSettings) -> str | None:
        """What to tell the user about a file that no importer recognises, if this one can help."""
        return None
