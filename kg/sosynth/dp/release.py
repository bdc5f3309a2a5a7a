"""What a private fit gives out. Nothing in it comes from the data except through the `Curator`."""

import zipfile
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

from sosynth.dp.accuracy import Accuracy
from sosynth.dp.curator import Expense
from sosynth.dp.dynamics import Channel
from sosynth.dp.estimation import Marginal
from sosynth.dp.release_file import RELEASE_KEY
from sosynth.dp.schedules import Schedule
from sosynth.errors import InputError
from sosynth.generation import model_file
from sosynth.observations.untyped import untyped_stem
from sosynth.observations.vocabulary import Property, Vocabulary
from sosynth.parts import Array, ModelPart, pack, unpack

SPAN, NUMBER, CATEGORY, PRESENT = "span", "number", "category", "present"
"""The traits that have no `Axis`."""


class Variable(ModelPart, tag="variable"):
    """One number about a person.

    A categorical attribute is a variable for each value, from the rarest to the most common. It is 1 for that value, 0
    for a later one, and undefined for an earlier one. The empty value stands for all that were not selected.
    """

    trait: str
    owner: str
    """The name of an attribute, a schedule or a channel. Empty for the span."""
    marginal: Marginal
    category: str = ""

    @property
    def is_attribute(self) -> bool:
        return self.trait in (NUMBER, CATEGORY)


class Family(ModelPart, tag="family"):
    """Channels that share their times, with a square root of the correlation of their noise."""

    channels: list[str]
    factor: Array


class Release(ModelPart, tag="release"):
    epsilon: float
    delta: float
    expenses: list[Expense]
    people: int
    """With noise, like all else."""
    accuracy: Accuracy
    declared: list[dict[str, Any]]
    """The fields of the properties that the ontology lacks."""
    hidden: list[str]
    """What was selected, and then left out because the noise hid its size."""
    schedules: dict[str, Schedule]
    channels: dict[str, Channel]
    families: list[Family]
    variables: list[Variable]
    factor: Array
    """A square root of the correlation of the variables' normal scores."""
    known_shares: dict[str, float]
    """Of the people, for whom each numeric attribute is known."""
    start_hours: Array
    start_weekdays: Array

    def pack(self) -> bytes:
        """As a model file."""
        return model_file.pack({RELEASE_KEY: pack(self)})

    @classmethod
    def unpack(cls, packed: bytes) -> "Release":
        release: Release = unpack(model_file.unpack(packed)[RELEASE_KEY], cls)
        return release

    @classmethod
    def read(cls, file: Path) -> "Release":
        try:
            return cls.unpack(file.read_bytes())
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{file}: the model file is damaged ({error}); copy it again") from error

    def vocabulary(self) -> Vocabulary:
        return Vocabulary(Property(**fields) for fields in self.declared)

    def plain_names(self) -> dict[str, str]:
        """For each untyped property its measure's own name, where that means nothing else."""
        names = [fields["name"] for fields in self.declared]
        uses = Counter([*self.vocabulary(), *map(untyped_stem, names)])
        return {name: stem for name in names if (stem := untyped_stem(name)) and uses[stem] == 1}

    def with_plain_names(self) -> "Release":
        plain = self.plain_names()

        def renamed(text: str) -> str:
            """The names of channels and schedules have the property's among their words."""
            return " ".join(plain.get(word, word) for word in text.split(" "))

        return replace(
            self,
            declared=[fields | {"name": renamed(fields["name"])} for fields in self.declared],
            schedules={
                renamed(name): replace(each, series=[*map(renamed, each.series)])
                for name, each in self.schedules.items()
            },
            channels={
                renamed(name): replace(each, property=renamed(each.property), schedule=renamed(each.schedule))
                for name, each in self.channels.items()
            },
            families=[replace(each, channels=[*map(renamed, each.channels)]) for each in self.families],
            variables=[replace(each, owner=renamed(each.owner)) for each in self.variables],
        )
