"""Timelines come from a model of timing and codes, and prompt the network for their values.

That model is shared with `cohort`, and fitted to rows whose values are blanked. So is the drawing of new people.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from sosynth.plugin import (
    Request,
    Sample,
    SosynthError,
    State,
    SubjectBatches,
    TooLittleDataError,
    Training,
    pack,
    unpack,
)
from sosynth_plugins.generators.common.episodes import Episodes
from sosynth_plugins.generators.common.format1 import upgrade
from sosynth_plugins.generators.common.groups import Group
from sosynth_plugins.generators.common.longitudinal.model import LEAST_ROWS, LongitudinalModel
from sosynth_plugins.generators.common.neural import NeuralGenerator
from sosynth_plugins.generators.common.recordings import RecordingModel, Subjects

from .compounds import Compounds
from .constraints import MomentConstraints
from .corpus import Corpus
from .number_format import measured
from .options import DsgOptions
from .text import TRAITS, Codebook

if TYPE_CHECKING:
    from .writer import DocumentWriter


@dataclass(frozen=True)
class Documents:
    """A person's traits are those of their timing, then those that the network is told."""

    timing: RecordingModel
    compounds: Compounds
    writer: "DocumentWriter"

    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        traits, lengths = subjects.traits, subjects.days
        timing, levels = np.hsplit(traits, [-TRAITS * len(self.writer.codebook.formats)])
        timeline = self.compounds.unfold(self.timing.sample(replace(subjects, traits=timing), rng), lengths, rng)
        made = self.writer.fill(
            timeline.assign(person=timeline["subject"]), levels.reshape(len(traits), -1, TRAITS), rng
        )
        if made.groupby(["subject", made["time"].dt.normalize()]).ngroups < lengths.sum():
            raise SosynthError(
                "dsg wrote nothing that conforms for a whole day; "
                "fit it with more --option steps or a temperature nearer to 1, or use the default generator"
            )
        return made


class Dsg(NeuralGenerator):
    """Irregular series, written as compressed FHIR observations by a character-level GRU."""

    kinds = ("series",)
    same_subjects = True
    conditions = True
    Options = DsgOptions
    quick_options: ClassVar[Mapping[str, Any]] = {"steps": 5, "units": 8}

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        from . import network

        frame, vocabulary = measured(training.table, training.vocabulary), training.vocabulary
        compounds, timeline = Compounds.fold(frame, rng)
        try:
            group = Group.fit(LongitudinalModel.fit, SubjectBatches.of([timeline]), True, training, rng)
        except TooLittleDataError as error:
            raise TooLittleDataError(
                f"dsg needs one series with at least {LEAST_ROWS} times of measurement or sessions; "
                "import a longer recording or more people"
            ) from error
        frame = frame.assign(person=group.person[pd.Index(group.subjects).get_indexer(frame["subject"])])
        codebook = Codebook.fit(frame, vocabulary, training.min_group)
        frame = codebook.arranged(frame)
        traits = codebook.traits(frame, rng)
        group.people.traits = np.hstack([group.people.traits, traits.reshape(len(traits), -1)])
        group.episodes = Episodes.fit([frame])
        corpus = Corpus.of(frame, codebook, traits, vocabulary, rng)
        return {
            "parts": pack([group, compounds, codebook, MomentConstraints.fit(frame, codebook.formats, vocabulary)]),
            "weights": network.fit(corpus, codebook.characters, self.options, training.progress, rng),
        }

    def sample(self, state: State, request: Request, rng: np.random.Generator) -> Sample:
        """The temperature plays no part in training, so one state serves for every temperature."""
        from .writer import DocumentWriter

        group, compounds, codebook, constraints = load_parts(state)
        writer = DocumentWriter(codebook, constraints, state["weights"], self.options.temperature, request.vocabulary)
        group = replace(group, model=Documents(group.model, compounds, writer))
        made = group.sample(pd.Series(request.days, dtype=int), request, rng)
        drawn, rejected, lost = (writer.tally[each] for each in ("drawn", "rejected", "lost"))
        note = f"dsg: {rejected / drawn:.2%} of {drawn:,} draws did not parse or conform, and were drawn again"
        request.progress.note(f"{note}; {lost:,} never did, and were left out" if lost else note)
        return made


def load_parts(state: State) -> tuple[Group, Compounds, Codebook, MomentConstraints]:
    return unpack(upgrade(state["parts"]), Group, LongitudinalModel, Compounds, Codebook, MomentConstraints)
