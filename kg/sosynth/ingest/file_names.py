"""What the paths of files that name nobody say about whose they are."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

_SEPARATORS = "/_ .-"


@dataclass(frozen=True)
class NamelessFile:
    path: Path
    """The file, or the folder where the format keeps a folder of files for each person."""
    kind: Hashable
    """Equal for files of one format and header."""
    properties: frozenset[str]


def stem(path: Path) -> str:
    return path.name if path.is_dir() else Path(path.name.removesuffix(".gz")).stem


def names_of(files: Sequence[NamelessFile], known: Collection[str]) -> list[str]:
    """A subject for each file: its own name, unless the part of the path that varies says more.

    That part counts where it gives the names that are `known`, as from a demographics table, where the files' own
    names repeat, or where it pairs files that hold different things, as in `P1_steps.csv` and `P1_sleep.csv`.
    """
    paths = list(dict.fromkeys(file.path for file in files))
    uses = Counter(map(stem, paths))
    stems = [stem(file.path) if uses[stem(file.path)] == 1 else file.path.as_posix() for file in files]
    parts = _varying_parts(files)
    if parts is None:
        return stems
    matches = sum(part in known for part in parts) - sum(name in known for name in stems)
    if matches:
        return parts if matches > 0 else stems
    return parts if len(uses) < len(paths) or len(set(parts)) < len(paths) else stems


def _varying_parts(files: Sequence[NamelessFile]) -> list[str] | None:
    """Each path without the words that start and end all paths of its kind.

    `None` where that would join two files of the same properties, which are more likely two people's.
    """
    by_kind: dict[Hashable, list[int]] = defaultdict(list)
    for position, file in enumerate(files):
        by_kind[file.kind].append(position)
    parts = [stem(file.path) for file in files]
    for positions in by_kind.values():
        words = [_words(files[position].path) for position in positions]
        if len(set(words)) > 1:
            head = _shared_start(words)
            tail = _shared_start([each[head:][::-1] for each in words])
            for position, own in zip(positions, words, strict=True):
                parts[position] = "".join(own[head : len(own) - tail]).strip(_SEPARATORS) or parts[position]
    holders: dict[tuple[str, str], Path] = {}
    for file, part in zip(files, parts, strict=True):
        if any(holders.setdefault((part, name), file.path) != file.path for name in file.properties):
            return None
    return parts


def _shared_start(words: Sequence[tuple[str, ...]]) -> int:
    return sum(1 for _ in takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False)))


def _words(path: Path) -> tuple[str, ...]:
    """With the separators between them."""
    return tuple(re.split(f"([{_SEPARATORS}])", path.with_name(stem(path)).as_posix() if path.name else ""))
