"""The reports of recorded evaluations. They are files of the workspace, and never go to a server.

A file is named by the digest of its content, which the evaluation's record holds. It is written before that record is
published, and the vacuum deletes it once no record names it.
"""

import gzip
import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from sosynth.catalog.catalog import Catalog
from sosynth.errors import SosynthError
from sosynth.io.atomic import remove_drafts, replacing
from sosynth.repository.folder import Folder

_SUFFIX = ".html.gz"
_LOCK_FILE = "lock"


@contextmanager
def saving(folder: Folder, page: str) -> Iterator[str]:
    """Gives the digest. No vacuum deletes the file before the block, which is to publish it, has ended."""
    content = page.encode()
    digest = hashlib.sha256(content).hexdigest()
    with _locked(folder):
        with replacing(folder.reports / f"{digest}{_SUFFIX}") as draft:
            draft.write_bytes(gzip.compress(content))
        yield digest


def read(folder: Folder, digest: str) -> str | None:
    """From whichever of its stores the workspace keeps it for. `None` if there is no sound copy."""
    for file in folder.reports.rglob(f"*{_SUFFIX}"):
        if _digest_of(file) == digest:
            with suppress(OSError, EOFError, zlib.error):
                return gzip.decompress(file.read_bytes()).decode()
    return None


def vacuum(folder: Folder, catalog: Catalog) -> None:
    def unlisted() -> list[Path]:
        runs = [run for run in catalog.every("sos:Evaluation") if not run.get("sos:evaluated").dropped]
        listed = {run.get("sos:contentHash") for run in runs}
        return [file for file in folder.reports.glob(f"*{_SUFFIX}") if _digest_of(file) not in listed]

    if not unlisted() and not any(folder.reports.glob(".partial-*")):
        return
    with _locked(folder):
        catalog.refresh()  # Another command of this workspace may just have published one.
        remove_drafts(folder.reports)
        for file in unlisted():
            file.unlink()


@contextmanager
def _locked(folder: Folder) -> Iterator[None]:
    """On a server, several commands of one workspace write at once."""
    try:
        with FileLock(folder.reports / _LOCK_FILE):
            yield
    except OSError as error:
        raise SosynthError(
            f"{folder.reports}: cannot change it ({error.strerror}); check its permissions and free space"
        ) from error


def _digest_of(file: Path) -> str:
    return file.name.removesuffix(_SUFFIX)
