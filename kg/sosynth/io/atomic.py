"""Writing files so that none is ever seen half-written."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sosynth.errors import SosynthError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path for a file or folder, which takes the place of `path` if the block ends well.

    A folder that exists keeps its other files. The draft of a killed process goes when `path` is next written.
    """
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise SosynthError(f"{path}: not a regular file or folder; choose another path")
    target = path.resolve()
    anchor = next(folder for folder in (target, *target.parents) if folder.is_dir())
    try:
        for abandoned in anchor.glob(".partial-*"):
            with suppress(OSError):  # Its writer still runs, or it is another user's.
                if (abandoned / target.name).exists():
                    with _in_use(abandoned / target.name):
                        shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=anchor) as scratch, ExitStack() as held:
            draft = Path(scratch) / target.name
            with suppress(OSError):  # Some network drives have no locks.
                held.enter_context(_in_use(draft))
            yield draft
            target.parent.mkdir(parents=True, exist_ok=True)
            _move(draft, target)
    except OSError as error:
        raise SosynthError(
            f"{path}: cannot write it ({error.strerror or error}); check the path and free space"
        ) from error


def _in_use(draft: Path) -> FileLock:
    return FileLock(f"{draft}.lock", timeout=0)


def _move(draft: Path, target: Path) -> None:
    if draft.is_file():
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
    elif target.is_dir():
        for each in draft.iterdir():
            if (target / each.name).is_dir():
                shutil.rmtree(target / each.name)
            _move(each, target / each.name)
        return
    draft.replace(target)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def remove_drafts(folder: Path) -> None:
    """Those that a killed command left. Nobody else may be writing there."""
    for draft in folder.glob(".partial-*"):
        shutil.rmtree(draft, ignore_errors=True)
