"""What a model of one kind of recording is fitted to, and what it is asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from sosynth.plugin import Array, SubjectBatches, Vocabulary


@dataclass(frozen=True)
class Recordings:
    """The training data of a group of subjects."""

    batches: SubjectBatches
    person_numbers: pd.Series
    """By subject."""
    covariates: Array
    """A row for each person, with their attributes as numbers."""
    vocabulary: Vocabulary
    min_group: int

    @property
    def people(self) -> int:
        return len(self.covariates)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """All rows, for a model that cannot learn batch by batch."""
        return self.batches.whole()

    @cached_property
    def person(self) -> Array:
        return self.person_of(self.frame)

    def person_of(self, rows: pd.DataFrame) -> Array:
        """Numbers each row's person."""
        codes, names = pd.factorize(rows["subject"])
        return self.person_numbers[names].to_numpy()[codes]


@dataclass(frozen=True)
class Subjects:
    """Those whose data is to be drawn. Each array has a row for each."""

    traits: Array
    days: Array
    whole_recording: Array
    """Whether `days` is the length of recording that the traits describe."""
    real: Array | None = None
    """Which real person each is, if they are real."""
    covariates: Array | None = None
    """As in `Recordings`. Given only where the subjects are a cohort whose group means should be the real ones."""

    def __len__(self) -> int:
        return len(self.days)

    def take(self, rows: Array) -> "Subjects":
        real = None if self.real is None else self.real[rows]
        covariates = self.covariates[rows] if self.covariates is not None and len(rows) == len(self) else None
        return Subjects(self.traits[rows], self.days[rows], self.whole_recording[rows], real, covariates)


class RecordingModel(Protocol):
    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        """Observations, in which `subject` is each one's position."""


FitModel = Callable[[Recordings, np.random.Generator], tuple[RecordingModel, Array]]
"""Gives the model, and a row of traits for each person. A trait that a person's data does not define is NaN."""
