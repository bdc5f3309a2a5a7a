"""Chooses a workspace's folder and backend, from the arguments and the environment."""

import os
import tempfile
from pathlib import Path

from sosynth.errors import UsageError
from sosynth.executor import Executor
from sosynth.progress import Progress
from sosynth.repository.backend import Backend
from sosynth.repository.embedded import EmbeddedBackend, MemoryBackend
from sosynth.repository.folder import Folder
from sosynth.store.remote.endpoint import Endpoint

File = str | os.PathLike[str]
MEMORY = ":memory:"


def open_backend(
    path: File | None,
    base_iri: str | None,
    models_dir: File | None,
    scheduler: str | None,
    progress: Progress | None,
    endpoint: str | None,
    **server_details: str | None,
) -> Backend:
    given = path or _setting("workspace") or ".sosynth"
    in_memory = str(given) == MEMORY
    scratch = tempfile.TemporaryDirectory(prefix="sosynth-") if in_memory else None
    models = models_dir or _setting("models_dir")
    scheduler = scheduler or (None if endpoint == "" else _setting("scheduler"))
    remote = _server(endpoint, **server_details)
    if scheduler and in_memory:
        raise UsageError(f"a cluster's workers cannot see --workspace {MEMORY}; name a folder that they share")
    if remote and in_memory:
        raise UsageError(f"--workspace {MEMORY} would lose the models of what stays on the server; name a folder")
    folder = Folder(_absolute(scratch.name if scratch else given), base_iri, _absolute(models) if models else None)
    common = (folder, progress or Progress(), Executor(scheduler))
    if remote:
        from sosynth.repository.server import ServerBackend

        return ServerBackend(*common, server=remote)
    return MemoryBackend(*common, scratch=scratch) if scratch else EmbeddedBackend(*common)


def _setting(name: str) -> str | None:
    return os.environ.get(f"SOSYNTH_{name.upper()}") or None


def _absolute(path: File) -> Path:
    return Path(path).expanduser().absolute()


def _server(endpoint: str | None, **details: str | None) -> Endpoint | None:
    """The environment's details describe its own endpoint, and no other."""
    if not _setting("endpoint") or endpoint in (None, _setting("endpoint")):
        endpoint = _setting("endpoint") if endpoint is None else endpoint
        details = {name: value or (_setting(name) if endpoint else None) for name, value in details.items()}
    if endpoint:
        return Endpoint(endpoint, *details.values())
    if given := [name for name, value in details.items() if value]:
        raise UsageError(f"--{given[0].replace('_', '-')} needs --endpoint URL")
    return None
