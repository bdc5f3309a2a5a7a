"""What a generator is given and what it hands back. It never touches files or the store."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import KINDS, Kind
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin.base import Plugin
from sosynth.progress import Progress

State = dict[str, Any]
"""A fitted model: dicts with text keys, lists, JSON values and NumPy arrays that hold no objects, nested at will."""

FRESH_START = pd.Timestamp("2001-01-01")
"""The Monday on which the calendar of samples starts."""


class GeneratorOptions(BaseModel):
    """Base of a generator's options. Unknown keys are refused."""

    model_config = ConfigDict(extra="forbid", frozen=True)


@dataclass(frozen=True)
class Training:
    """The training data. Held-out data and implausible values are already gone."""

    table: pd.DataFrame
    """The rows of the generator's view. The `observations` view gives an observation frame."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by subject, with a text column for each attribute. Empty text is unknown."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    progress: Progress = field(default_factory=Progress)
    min_group: int = MIN_GROUP_SIZE
    """The fewest people on whom anything in a shared sample may rest."""
    bounded: Callable[[pd.DataFrame], pd.DataFrame] = lambda frame: frame
    """Gives observations without what makes a person stand out: what is withheld anyway, how far out an outlier lies,
    a series of theirs that lies far out as a whole, and the end of a recording far longer than the others.
    Rows keep their index."""
    split_data: SubjectBatches | None = None
    """Set where the generator `reads_batches` and the data is too large to hold. `table` is then a subsample of it."""

    @property
    def batches(self) -> SubjectBatches:
        """All of the view's rows, whatever their number."""
        return self.split_data or SubjectBatches.of([self.table])


@dataclass(frozen=True)
class Request:
    """What to sample. A large sample arrives as several requests, each for some of the subjects."""

    days: Mapping[str, int]
    """The subjects to make, each with the number of calendar days on which their observations start."""
    same_subjects: bool = False
    """The names are those of training subjects, and the data should be more of theirs."""
    where: Mapping[str, str] = field(default_factory=dict)
    """Conditions that every subject or record must meet. The core has checked that enough real people meet them."""
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    progress: Progress = field(default_factory=Progress)
    min_group: int = MIN_GROUP_SIZE
    """As in `Training`."""
    backoff: int = 0
    """From 0 to the generator's `backoff_steps`. Each step keeps new people further from real ones."""
    plan: pd.DataFrame | None = None
    """These subjects' rows of what `Generator.plan` returned, if anything. `days` holds where the two differ."""


@dataclass(frozen=True)
class Sample:
    """What a generator made. The core moves it by whole weeks to `FRESH_START` and applies the rules for sharing."""

    observations: pd.DataFrame
    """Columns of the observation frame: at least `subject`, `property`, `time`, and `value` or `state`."""
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As in `Training`."""


class Generator(Plugin, ABC):
    """Learns from a view and draws samples. Register it under the entry-point group `sosynth.generators`.

    Draw every random number from `rng`, and keep all that was learned in the state: `sample` runs on a new instance.
    """

    view: ClassVar[str] = "observations"
    """The name of a shipped view, or the text of a SPARQL SELECT with at least `?subject` and `?time`."""
    kinds: ClassVar[tuple[Kind, ...]] = KINDS
    """The kinds of recording that it suits."""
    same_subjects: ClassVar[bool] = False
    """Whether it can make more data for the training subjects."""
    conditions: ClassVar[bool] = False
    """Whether it honours `Request.where`."""
    reads_batches: ClassVar[bool] = False
    """It uses `Training.batches`, and so can learn from more than fits in memory. Otherwise `table` has all rows."""
    refittable: ClassVar[bool] = False
    """Whether it fits quickly enough to be judged by refits that each leave some people out."""
    backoff_steps: ClassVar[int] = 0
    """The highest `Request.backoff` that it honours."""
    Options: ClassVar[type[GeneratorOptions]] = GeneratorOptions
    quick_options: ClassVar[Mapping[str, Any]] = {}
    """Tiny settings for `check_generator`."""

    def __init__(self, options: GeneratorOptions | None = None) -> None:
        self.options: Any = options or self.Options()

    @abstractmethod
    def fit(self, training: Training, rng: np.random.Generator) -> State:
        """Learn. Raise `TooLittleDataError`, saying how much is needed, where there is not enough."""

    def plan(self, state: State, request: Request, rng: np.random.Generator) -> pd.DataFrame | None:
        """Optionally, draw all new subjects at once, before any of their data. `request` names them all.

        Returns a row for each, indexed by name. Its column `days` replaces the core's choice unless the user fixed
        the days, so that who leaves early can depend on who they are. Other columns are the generator's own.
        """
        return None

    @abstractmethod
    def sample(self, state: State, request: Request, rng: np.random.Generator) -> Sample:
        """Make exactly the subjects and numbers of days asked for, or raise `SosynthError`."""
