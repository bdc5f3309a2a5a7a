"""Fills a timeline with values: prompt, read what the network wrote as FHIR, and draw again what does not conform."""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby, islice
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, Array, Vocabulary
from sosynth_plugins.formats.fhir import ObservationParser
from sosynth_plugins.generators.common.neural.runtime import seeded

from .constraints import MomentConstraints
from .decoding import DecoderSlot, Decoding, decode
from .network import Network
from .number_format import measured
from .text import Codebook, Line

PAGE = 1000
"""The moments that are written in one go. A longer document is cut into pages, which are written side by side."""
BATCH = 256
TRIES = 30


@dataclass
class DocumentWriter:
    codebook: Codebook
    constraints: MomentConstraints
    weights: dict[str, Array]
    temperature: float
    vocabulary: Vocabulary
    tally: Counter[str] = field(default_factory=Counter)
    """How many moments were `drawn`, `rejected` at the first draw, and `lost` after the last."""

    def __post_init__(self) -> None:
        self._reader = ObservationParser(self.vocabulary)

    def fill(self, timeline: pd.DataFrame, traits: Array, rng: np.random.Generator) -> pd.DataFrame:
        """The timeline's `person` is a row of `traits`. A moment with no good draw is left out."""
        frame = self.codebook.arranged(measured(timeline, self.vocabulary)).assign(value=0.0, state="")
        moment = frame["moment"] - frame.groupby("subject")["moment"].transform("min")
        page_of, moment_of = frame.groupby(["subject", moment // PAGE]).ngroup().tolist(), moment.tolist()
        pages = (
            [list(lines) for _, lines in groupby(page, lambda line: moment_of[line.row])]
            for _, page in groupby(self.codebook.lines(frame, self.vocabulary), lambda line: page_of[line.row])
        )
        values = np.full(len(frame), None)
        with seeded(rng):
            network = Network.of(self.weights)
            while batch := [partial(self._write, each, traits, values) for each in islice(pages, BATCH)]:
                decode(network, batch, self.temperature, rng)
        made = pd.Series(values, dtype=object)
        is_state = frame["series"].isin(
            [series_id for series_id, each in enumerate(self.codebook.formats) if each.states]
        )
        frame = frame.assign(value=made.mask(is_state).astype(float), state=made.where(is_state, "").astype(TEXT))
        return frame[made.notna()]

    def _write(self, page: list[list[Line]], traits: Array, values: Array, slot: DecoderSlot) -> Decoding[None]:
        latest: dict[int, float] = {}
        for lines in page:
            before = slot.memory.copy()
            self.tally["drawn"] += 1
            for attempt in range(TRIES):
                if found := (yield from self._draw(lines, traits, latest, slot, attempt > 0)):
                    values[lines[0].row : lines[0].row + len(found)] = list(found.values())
                    break
                slot.memory[:] = before
                self.tally["rejected"] += not attempt
            else:
                self.tally["lost"] += 1

    def _draw(
        self, lines: list[Line], traits: Array, latest: dict[int, float], slot: DecoderSlot, guided: bool
    ) -> Decoding[dict[int, Any] | None]:
        """One moment's values by series: all of them or none. A guided draw can only be digits that expand."""
        found: dict[int, Any] = {}
        scores: dict[int, float] = {}
        for line in lines:
            guide = partial(self.codebook.next_characters, line.series) if guided else None
            completion = yield from slot.complete(
                line.prompt, line.conditions(traits, latest), self.codebook.length(line), guide
            )
            if not (resource := self.codebook.expand(line, completion)):
                return None
            scores |= self.codebook.scores(line, completion)
            for series_id, read in zip(line.series, self._reader.values(resource), strict=True):
                if isinstance(read, str):
                    return None
                found[series_id] = read[3]
        if not self.constraints.settle(found, self.codebook.formats):
            return None
        latest |= scores
        return found
