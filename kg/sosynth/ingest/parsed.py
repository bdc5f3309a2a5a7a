"""The result of reading an import's files."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sosynth.ingest.versions import revision_table
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Origin, Problem, Source


@dataclass
class ParsedInput:
    """What some files hold. `read` is the frame's rows, the skipped values and the problems together.

    Of an import in partitions, `frame` and `locations` are one partition's, and all else is the whole import's.
    """

    vocabulary: Vocabulary
    sources: dict[Source, str]
    """With the format of each."""
    ignored: list[str]
    notes: list[str]
    frame: pd.DataFrame = field(default_factory=pd.DataFrame)
    locations: pd.DataFrame = field(default_factory=pd.DataFrame)
    """For each row of the frame, the position of its `source`, its `line` and `unit` there, and its `record`
    key and `version`."""
    revisions: pd.DataFrame = field(default_factory=revision_table)
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    skipped: Counter[str] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    origins: set[Origin] = field(default_factory=set)
    nominal: set[str] = field(default_factory=set)
    layouts: list[dict[str, Any]] = field(default_factory=list)
    sole_subjects: dict[int, str] = field(default_factory=dict)
    """For each source that is about one subject. It may be named after them in any way, so `forget` must know."""
    assumptions: list[str] = field(default_factory=list)
    """What was assumed of tables that came with no mapping."""
    inferred_mapping: str = ""
    """The same as the text of a mapping file."""
    is_per_person: bool = False
    """Each person's rows follow from their own cells, the headers, the flags and what the user declared."""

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
