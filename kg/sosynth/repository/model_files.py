"""Which model files a store may delete.

A models folder may be shared, so only a file that this store is known to have listed, or to have been about to, is ever
deleted. A note is named after the model and the transaction that wrote it. It holds the file's path where that is
in a shared folder, which a later command may not be told of.
"""

import os
from contextlib import suppress
from pathlib import Path

from sosynth.repository.folder import Folder
from sosynth.repository.locks import has_exited

_LISTED = "listed"


def note(folder: Folder, model: str, owner: str = "") -> None:
    folder.model_notes.mkdir(parents=True, exist_ok=True)
    path = bytes(folder.model_file(model)) if folder.shared_models else b""
    (folder.model_notes / f"{model}.{owner or _LISTED}").write_bytes(path)


def settled_notes(folder: Folder, owner: str) -> list[Path]:
    """Without those that another running command is about to publish. Call it before reading the catalog."""
    notes = folder.model_notes.glob("*.*")
    return [each for each in notes if each.suffix[1:] in (_LISTED, owner) or has_exited(folder, each.suffix[1:])]


def keep_only(folder: Folder, notes: list[Path], live: set[str]) -> None:
    for model in live - {each.stem for each in notes}:
        note(folder, model)
    for each in notes:
        with suppress(FileNotFoundError):  # Another command of this workspace is vacuuming too.
            if each.stem in live:
                each.replace(each.with_suffix(f".{_LISTED}"))
                continue
            own, noted = folder.model_file(each.stem), Path(os.fsdecode(each.read_bytes()))
            for file in (own, noted) if noted.name == own.name else (own,):
                file.unlink(missing_ok=True)
            each.unlink()
