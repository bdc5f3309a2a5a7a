"""How the commands of one workspace keep out of each other's way. A killed process holds nothing."""

import hashlib
import re
import socket
import sqlite3
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from filelock import FileLock, ReadWriteLock, Timeout

from sosynth.errors import SosynthError
from sosynth.progress import Progress
from sosynth.repository.folder import Folder


@contextmanager
def locked(folder: Folder, progress: Progress, alone: bool) -> Iterator[None]:
    """Oxigraph allows many readers or one writer, so others wait their turn."""
    has_said = False

    def waited_for(acquire: Callable[[float], Any]) -> Any:
        nonlocal has_said
        while True:  # In short waits, which Ctrl-C can end.
            with suppress(Timeout):
                return acquire(1)
            if not has_said:
                progress.note(f"Waiting for another command that is using {folder.path}")
            has_said = True

    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(ReadWriteLock(folder.path / "turns", is_singleton=False)))
            take = lock.write_lock if alone else lock.read_lock
            # Whoever waits bars the door, or readers who overlap could keep a writer out for ever.
            with waited_for(FileLock(folder.path / "door").acquire):
                waited_for(lambda seconds: held.enter_context(take(seconds)))
        except (OSError, ValueError, sqlite3.Error) as error:
            raise SosynthError(f"{folder.path}: cannot lock it ({error}); check its permissions") from error
        yield


@contextmanager
def new_writer(folder: Folder) -> Iterator[str]:
    """A name for a command that writes to a server, by which this workspace can tell whether it still runs."""
    name = f"{_tag(folder)}-{uuid.uuid4().hex[:12]}"
    try:
        with FileLock(folder.writers / name):
            yield name
    finally:
        (folder.writers / name).unlink(missing_ok=True)


def has_ended(folder: Folder, writer: str) -> bool:
    """Known only of this workspace's own writers."""
    if not re.fullmatch(rf"{_tag(folder)}-\w+", writer):
        return False
    try:
        with FileLock(folder.writers / writer, timeout=0):
            pass
    except Timeout:
        return False
    (folder.writers / writer).unlink(missing_ok=True)
    return True


def _tag(folder: Folder) -> str:
    """Differs for a copy of the workspace."""
    place = (socket.gethostname(), folder.path.resolve(), folder.settings.stat().st_mtime_ns)
    return hashlib.sha256(repr(place).encode()).hexdigest()[:12]
