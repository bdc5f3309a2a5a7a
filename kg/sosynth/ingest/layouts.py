"""The layouts of an import's files, without what might name a person. Samples inherit them."""

import json
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.disclosure.words import SubjectNames, reads_as_name, reads_as_note, split_words
from sosynth.observations.frame import TEXT, count_people
from sosynth.observations.vocabulary import Vocabulary

_MAX_CONSTANT_WORDS = 6


@dataclass(frozen=True)
class FileLayout:
    text: str
    """JSON."""
    constants: dict[str, str]
    subjects: set[str]


def shareable_layouts(
    files: Sequence[FileLayout], named_by_file: Collection[str], vocabulary: Vocabulary, notes: list[str]
) -> list[dict[str, Any]]:
    """The distinct ones. A constant cell stays only if a group of people share it and it reads as no name or note.

    `named_by_file` are subjects that have their files' names, in which most words name nobody.
    """
    subjects = set().union(*(file.subjects for file in files))
    all_names, sure_names = SubjectNames(subjects), SubjectNames(subjects - set(named_by_file))
    sharing: dict[tuple[str, str], set[str]] = defaultdict(set)
    for file in files:
        for cell in file.constants.items():
            sharing[cell] |= file.subjects
    common = {
        (column, text)
        for (column, text), own in sharing.items()
        if count_people(pd.Series([*own], dtype=TEXT)) >= MIN_GROUP_SIZE
        and not (sure_names.occur_in(text) or reads_as_note(text, _MAX_CONSTANT_WORDS) or reads_as_name(text))
    }

    def names_somebody(column: str) -> bool:
        return sure_names.occur_in(column) or (all_names.occur_in(column) and _has_full_name(column))

    layouts = []
    for text, constants in dict.fromkeys((file.text, tuple(sorted(file.constants.items() & common))) for file in files):
        layout = json.loads(text) | ({"constants": dict(constants)} if constants else {})
        columns = enumerate(layout.get("columns", []) if "table" in layout else [], 1)
        aliases = {column: f"column-{number}" for number, column in columns if names_somebody(column)}
        notes += [f"{old} names a subject, so a source export calls it {new}" for old, new in aliases.items()]
        layouts.append(_renamed(layout, aliases, vocabulary) if aliases else layout)
    return layouts


def _has_full_name(text: str) -> bool:
    return any(reads_as_name(first) and reads_as_name(second) for first, second in pairwise(split_words(text)))


def _renamed(part: Any, aliases: dict[str, str], vocabulary: Vocabulary, key: str = "") -> Any:
    if isinstance(part, dict):
        return {aliases.get(name, name): _renamed(each, aliases, vocabulary, name) for name, each in part.items()}
    if isinstance(part, list):
        return [_renamed(each, aliases, vocabulary, key) for each in part]
    is_property = key == "property" and part in vocabulary
    return aliases.get(part, part) if isinstance(part, str) and not is_property else part
