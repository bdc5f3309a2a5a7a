"""What can go wrong with the embedded store's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sosynth.errors import SosynthError


class StoreError(SosynthError):
    """The store cannot be read or written."""


class DamagedFileError(StoreError):
    def __init__(self, path: Path, remedy: str = "or drop its data set and import it again") -> None:
        super().__init__(f"{path}: missing or damaged; restore it from a backup, {remedy}")


@contextmanager
def explained(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        remedy = "check free space and permissions and try again"
        raise StoreError(f"{folder}: cannot use the store ({error.strerror or error}); {remedy}") from error
