"""The contract that every importer must keep. `sosynth.testing` offers it to their authors."""

import gzip
import json
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Unpack

import pandas as pd

from sosynth.errors import SosynthError
from sosynth.ingest.parsed import ParsedInput
from sosynth.ingest.reader import ReadOptions, import_settings, read_files
from sosynth.observations.frame import utc
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Importer, Source
from sosynth.plugin.registry import PluginError

_FOREIGN_FILES = {
    "notes.txt": b"We met on Monday, and agreed on a plan.\nNothing else, for now.\n",
    "broken.json": b'{"name": "study", "people": [1, 2,',
    "page.html": b"<!doctype html><title>Study</title><p>Welcome",
    "colours.csv": b"colour,shade\nred,dark\nblue,light\n",
    "noise.bin": bytes(range(256)) * 8,
}
_DAMAGED_COPIES = 8
_DAMAGE = (b"", b"\0", b"\n", b",", b'"', b"x", b"-", b"\xff", b"9" * 30)
_SHORTEST_TELLING_NAME = 6
"""A shorter name may be in a layout by accident."""


def check_importer(
    importer: type[Importer], *samples: str | PathLike[str], private: Sequence[str] = (), **options: Unpack[ReadOptions]
) -> None:
    """Raise `AssertionError` with every breach, on small sample files in the importer's format.

    `private` is text in the samples that must be stored nowhere, such as a name above the data.
    """
    breaches: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        trial = _ImporterTrial(importer, list(map(Path, samples)), private, options, Path(scratch))
        for check in _CHECKS:
            try:
                breaches += check(trial)
            except SosynthError as error:
                breaches.append(f"it cannot read the samples: {error}")
    if breaches:
        raise AssertionError("\n".join([f"{importer.__name__} breaks the contract:", *dict.fromkeys(breaches)]))


@dataclass(frozen=True)
class _ImporterTrial:
    importer: type[Importer]
    samples: list[Path]
    private: Sequence[str]
    options: ReadOptions
    scratch: Path

    def read(self, paths: Sequence[Path]) -> ParsedInput:
        return read_files(paths, importer=self.importer, **self.options)

    def recognises(self, path: Path) -> bool | Exception:
        """Or what it raised, where that was not a refusal."""
        try:
            return self.importer().recognises(Source(path), import_settings(Vocabulary(), self.options))
        except SosynthError:
            return True
        except Exception as error:
            return error

    def save(self, folder: str, name: str, content: bytes) -> Path:
        path = self.scratch / folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
        return path


def _content(path: Path) -> bytes:
    with Source(path).open() as stream:
        return stream.read()


def _values(parsed: ParsedInput) -> pd.DataFrame:
    """Without what depends on the files' names or on their company."""
    rows = parsed.frame[["property", "time", "end", "value", "state"]].drop_duplicates()
    return rows.sort_values(list(rows), ignore_index=True)


def _recognition(trial: _ImporterTrial) -> Iterator[str]:
    for path in trial.samples:
        if trial.recognises(path) is not True:
            yield f"it does not recognise {path.name}"
    for name, content in _FOREIGN_FILES.items():
        if found := trial.recognises(trial.save("foreign", name, content)):
            yield f"it takes {name} for its own" if found is True else f"`recognises` raises {found!r} on {name}"


def _observations(trial: _ImporterTrial) -> Iterator[str]:
    parsed = trial.read(trial.samples)
    if parsed.frame.empty:
        yield "it finds no observations in the samples"
    if parsed.problems:
        yield f"it finds a value unreadable: {parsed.problems[0]}"
    if (utc(parsed.frame, "end") < utc(parsed.frame)).any():
        yield "a period ends before it starts"
    if not trial.read(trial.samples).frame.equals(parsed.frame):
        yield "a second read gives other rows"


def _privacy(trial: _ImporterTrial) -> Iterator[str]:
    parsed = trial.read(trial.samples)
    layouts = json.dumps(parsed.layouts, ensure_ascii=False)
    names = {*parsed.frame["subject"].unique(), *(path.name for path in trial.samples)}
    for name in sorted(names):
        if len(name) >= _SHORTEST_TELLING_NAME and name in layouts:
            yield f"a layout, which samples inherit, holds the name {name}"
    texts = parsed.frame[["subject", "state", "sensor", "label", "episode"]].drop_duplicates()
    stored = layouts + texts.to_csv() + parsed.attributes.to_csv()
    yield from (f"{text!r} would be stored" for text in trial.private if text in stored)


def _gzip(trial: _ImporterTrial) -> Iterator[str]:
    """Archives and Parquet are not packed again."""
    contents = {path.name.removesuffix(".gz"): _content(path) for path in trial.samples}
    if not any(content.startswith((b"PK", b"PAR1")) for content in contents.values()):
        packed = [trial.save("packed", f"{name}.gz", gzip.compress(content, 1)) for name, content in contents.items()]
        plain = _values(trial.read(trial.samples))
        with suppress(SosynthError):
            if _values(trial.read(packed)).equals(plain):
                return
        yield "gzipped samples do not give the same rows; read them through `Source.open` or `Source.text`"


def _independence(trial: _ImporterTrial) -> Iterator[str]:
    if trial.importer.independent_files and trial.samples[1:]:
        apart = pd.concat([_values(trial.read([path])) for path in trial.samples]).drop_duplicates()
        together = _values(trial.read(trial.samples))
        if len(pd.concat([apart, together]).drop_duplicates()) > len(apart):
            yield "it declares `independent_files`, but the samples give other rows together than apart"


def _damage(trial: _ImporterTrial) -> Iterator[str]:
    """A file that is cut short or garbled gives rows or an `InputError`."""
    rng = random.Random(0)
    for path in trial.samples:
        content = _content(path)
        for copy in range(_DAMAGED_COPIES):
            # Headers are short and break in more ways, so early positions are likelier.
            position = int(len(content) * rng.random() ** 3)
            rest = rng.choice(_DAMAGE) + content[position + rng.randint(0, 8) :] if copy % 4 else b""
            damaged = trial.save("damaged", path.name.removesuffix(".gz"), content[:position] + rest)
            if isinstance(error := trial.recognises(damaged), Exception):
                yield f"`recognises` raises {error!r} on a damaged {path.name}"
            try:
                trial.read([damaged])
            except PluginError as failure:
                yield f"it raises {failure.__cause__!r}, and not an `InputError`, on a damaged {path.name}"
            except SosynthError:
                continue


_CHECKS: tuple[Callable[[_ImporterTrial], Iterator[str]], ...] = (
    _recognition,
    _observations,
    _privacy,
    _gzip,
    _independence,
    _damage,
)
