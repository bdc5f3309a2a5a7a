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
def locked(folder: Folder, progress: Progress, exclusive: bool) -> Iterator[None]:
    """A readers-writer lock on the workspace. Its files have the names that earlier releases lock."""
    has_noted = False

    def waited_for(acquire: Callable[[float], Any]) -> Any:
        nonlocal has_noted
        while True:  # In short waits, which Ctrl-C can end.
            with suppress(Timeout):
                return acquire(1)
            if not has_noted:
                progress.note(f"Waiting for another command that is using {folder.path}")
            has_noted = True

    with ExitStack() as held:
        try:
            lock = held.enter_context(closing(ReadWriteLock(folder.path / "turns", is_singleton=False)))
            take = lock.write_lock if exclusive else lock.read_lock
            # A turnstile, so that overlapping readers cannot starve a writer.
            with waited_for(FileLock(folder.path / "door").acquire):
                waited_for(lambda seconds: held.enter_context(take(seconds)))
        except (OSError, ValueError, sqlite3.Error) as error:
            raise SosynthError(f"{folder.path}: cannot lock it ({error}); check its permissions") from error
        yield


@contextmanager
def try_name(folder: Folder, name: str) -> Iterator[bool]:
    """Whether this command now holds the lock on a name."""
    with ExitStack() as held:
        try:
            held.enter_context(
                FileLock(folder.path / "names" / hashlib.sha256(name.encode()).hexdigest()[:16], timeout=0)
            )
            is_ours = True
        except Timeout:
            is_ours = False
        yield is_ours


@contextmanager
def new_lease(folder: Folder) -> Iterator[str]:
    """A name for a lease on a server, by which this workspace can tell whether the lease's process still runs."""
    name = f"{_tag(folder)}-{uuid.uuid4().hex[:12]}"
    try:
        with FileLock(folder.leases / name):
            yield name
    finally:
        (folder.leases / name).unlink(missing_ok=True)


def has_exited(folder: Folder, lease: str) -> bool:
    """Known only of this workspace's own leases."""
    if not re.fullmatch(rf"{_tag(folder)}-\w+", lease):
        return False
    try:
        with FileLock(folder.leases / lease, timeout=0):
            pass
    except Timeout:
        return False
    (folder.leases / lease).unlink(missing_ok=True)
    return True


def _tag(folder: Folder) -> str:
    """Differs for a copy of the workspace."""
    identity = (socket.gethostname(), folder.path.resolve(), folder.settings.stat().st_mtime_ns)
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]
