"""Dropping, and taking back the earlier steps of a command whose later step failed."""

from contextlib import suppress
from types import TracebackType
from typing import Self

from sosynth.catalog import dropping
from sosynth.catalog.catalog import DATASET, MODEL
from sosynth.errors import SosynthError
from sosynth.repository.backend import Backend


def drop(backend: Backend, name: str, *kinds: str) -> None:
    catalog = backend.catalog()
    if catalog.is_blank:  # Fail without creating a workspace. Elsewhere, first finish a drop that was interrupted.
        catalog.named(name, *kinds)
    with backend.writing() as session:
        dropping.drop(session.catalog, session.catalog.named(name, *kinds))
        session.vacuum()


class Undo:
    """Drops what it was told of if the block fails or is interrupted."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._made: list[tuple[str, str]] = []

    def dataset(self, name: str) -> None:
        self._made.append((name, DATASET))

    def model(self, name: str) -> None:
        self._made.append((name, MODEL))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        for name, what in reversed(self._made) if error else ():
            with suppress(SosynthError):  # The first error is the one to tell.
                drop(self._backend, name, what)
