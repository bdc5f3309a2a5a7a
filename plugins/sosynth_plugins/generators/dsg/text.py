"""FHIR observations as lines of text, and back.

A line is one resource of the exporter's mapping. All that its code implies, from URIs to units, shrinks to one
character, and its references are dropped. What is left is a prompt and a completion:

    hour, elapsed time, [length], [label]   only in the first line of a moment
    a code for each value                   two in a blood pressure panel
    the values                              such as `120,080`
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from sosynth.plugin import SERIES, TEXT, Array, ModelPart, NormalScores, Vocabulary
from sosynth_plugins.formats.fhir import (
    PRESSURES,
    JsonObject,
    observation_resources,
    value_elements,
    value_of,
    with_values,
)
from sosynth_plugins.generators.common.arrays import group_means

from .number_format import NumberFormat, numbers_of

NEXT, END = ",", "\n"
WRITTEN = "0123456789" + NEXT + END
"""The characters of completions."""
_HOURS, _GAPS, _LENGTHS, _CODES = ord("a"), ord("A"), 0xC0, 0x100
"""Where each kind of character starts. Labels follow the codes."""
_LONGEST_GAP = 25
TRAITS = 2
"""A person's level and spread in one series."""
CONDITIONS = 2 * (TRAITS + 1)
_PRIOR_ROWS = 3
_SERIES = [*SERIES, "fills"]
_MOMENT = ["subject", "time", "minutes", "period", "sensor", "label"]


class Line(NamedTuple):
    prompt: str
    """It starts with the end of the line before."""
    resource: JsonObject
    row: int
    series: list[int]
    """Of each value. They are those of the rows from `row` on."""
    minutes: float
    person: int

    def conditions(self, traits: Array, latest: dict[int, float]) -> list[float]:
        """What the network is told beside the text: the traits and the latest score of the first and last series."""
        conditions = []
        for series_id in (self.series[0], self.series[-1]):
            level, spread = traits[self.person, series_id].tolist()
            conditions += [level, spread, latest.get(series_id, level) - level]
        return conditions


class Codebook(ModelPart, tag="codebook"):
    """Frames given to it are measured, and have `person` too."""

    formats: list[NumberFormat]
    labels: list[str]

    @classmethod
    def fit(cls, frame: pd.DataFrame, vocabulary: Vocabulary, min_group: int) -> Self:
        formats = [NumberFormat.fit(rows, vocabulary[name], min_group) for (name, *_), rows in frame.groupby(_SERIES)]
        # In the order of a panel's components.
        formats.sort(key=lambda each: PRESSURES.index(each.name) if each.name in PRESSURES else -1)
        return cls(formats, sorted(set(frame["label"].unique()) - {""}))

    @property
    def characters(self) -> int:
        return _CODES + len(self.formats) + len(self.labels)

    def arranged(self, frame: pd.DataFrame) -> pd.DataFrame:
        """In the order of the text, with `series` and `moment`, which numbers the rows that were recorded together."""
        known = pd.MultiIndex.from_tuples([(each.name, each.period, each.fills) for each in self.formats])
        frame = frame.assign(series=known.get_indexer(pd.MultiIndex.from_frame(frame[_SERIES])))
        keys = [*_MOMENT, "series"]
        frame = frame.drop_duplicates(keys).sort_values(keys, ascending=[each != "minutes" for each in keys])
        return frame.assign(moment=frame.groupby(_MOMENT, sort=False).ngroup()).reset_index(drop=True)

    def traits(self, frame: pd.DataFrame, rng: np.random.Generator) -> Array:
        """People by series by `TRAITS`, in normal scores. They stand in for the patient's id of the paper."""
        people = frame["person"].max() + 1
        found = np.empty((people, len(self.formats), TRAITS))
        for series_id, rows in frame.groupby("series"):
            numbers = numbers_of(rows, self.formats[series_id].states, self.formats[series_id].is_rate)
            scores, person = NormalScores.fit(numbers).score(numbers), rows["person"].to_numpy()
            level = group_means(person, scores, people)
            squares = np.square(scores - level[person])
            spread = np.sqrt(group_means(person, squares, people, squares.mean(), _PRIOR_ROWS))
            # Someone without the series borrows another's traits, as a filler would be a type of person.
            like = np.where(
                np.bincount(person, minlength=people), np.arange(people), rng.choice(np.unique(person), people)
            )
            found[:, series_id] = np.column_stack([level, spread])[like]
        return found

    def lines(self, frame: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[Line]:
        """Of an arranged frame."""
        # Only pressures need a subject, by which they are paired.
        pairing = frame["moment"].astype(TEXT).where(frame["property"].isin(PRESSURES), "")
        nameless = frame.assign(subject=pairing, sensor="", episode="", label="", offset=0.0, end_offset=0.0)
        heads, row = self._heads(frame), 0
        series, minutes, people = (frame[name].tolist() for name in ("series", "minutes", "person"))
        for resource in observation_resources(nameless, vocabulary):
            line_series = series[row : row + len(value_elements(resource))]
            prompt = END + heads[row] + "".join(chr(_CODES + each) for each in line_series)
            yield Line(prompt, resource, row, line_series, minutes[row], people[row])
            row += len(line_series)

    def compress(self, line: Line) -> str:
        """The completion."""
        parts = zip(line.series, value_elements(line.resource), strict=True)
        return NEXT.join(self.formats[series_id].write(value_of(part), line.minutes) for series_id, part in parts)

    def expand(self, line: Line, completion: str) -> JsonObject | None:
        """The line's resource with the completion's values, if it has them all."""
        numbers = completion.split(NEXT)
        values = [
            self.formats[series_id].read(each, line.minutes)
            for series_id, each in zip(line.series, numbers, strict=False)
        ]
        known = [each for each in values if each is not None]
        return with_values(line.resource, known) if len(known) == len(numbers) == len(line.series) else None

    def scores(self, line: Line, completion: str) -> dict[int, float]:
        """The normal score of each value in a completion that expands."""
        pairs = zip(line.series, completion.split(NEXT), strict=True)
        return {
            series_id: float(self.formats[series_id].scale.score(np.array(float(digits))))
            for series_id, digits in pairs
        }

    def length(self, line: Line) -> int:
        """Of its completion."""
        return sum(len(self.formats[series_id].highest) + 1 for series_id in line.series) - 1

    def next_characters(self, series: Sequence[int], start: str) -> tuple[str, str]:
        """The first and the last of `WRITTEN` that can follow in a completion that expands."""
        *done, digits = start.split(NEXT)
        number_format = self.formats[series[len(done)]]
        if len(digits) < len(number_format.highest):
            return number_format.next_digits(digits)
        return (NEXT, NEXT) if len(done) + 1 < len(series) else (END, END)

    def _heads(self, frame: pd.DataFrame) -> list[str]:
        """Times are in steps that double, and lengths in steps of half that size."""
        since = frame.groupby("subject")["time"].diff().dt.total_seconds()
        gap = np.log2(1 + since).clip(upper=_LONGEST_GAP - 1).fillna(_LONGEST_GAP)
        length = (2 * np.log2(1 + 60 * frame["minutes"])).clip(upper=_CODES - _LENGTHS - 1)
        label = pd.Index(self.labels).get_indexer(frame["label"])
        columns = [
            _HOURS + frame["time"].dt.hour,
            _GAPS + gap,
            (_LENGTHS + length) * (frame["period"] == "variable"),
            (_CODES + len(self.formats) + label) * (label >= 0),
        ]
        points = np.column_stack(columns).astype(int) * (frame["moment"].diff() != 0).to_numpy()[:, None]
        return ["".join(map(chr, filter(None, each))) for each in points.tolist()]
