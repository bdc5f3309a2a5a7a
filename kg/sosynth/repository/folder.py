"""The workspace's folder: its settings, and where things lie in it."""

import copy
import json
from os import PathLike
from pathlib import Path

import pyoxigraph as ox

from sosynth.errors import SosynthError, UsageError
from sosynth.io.atomic import replacing

FORMAT = 2
DEFAULT_BASE_IRI = "https://example.org/sosynth/"


class Folder:
    """Nothing is created until the first write."""

    def __init__(self, path: Path, base_iri: str | None, models: Path | None = None) -> None:
        self.path, self.shared_models = path, models
        self.graphs, self.models = path / "graphs", models or path / "models"
        self.reports = path / "reports"
        self.old_store, self.old_cache = path / "store", path / "cache"
        """Of format 1."""
        self.settings, self.model_notes, self.leases = path / "workspace.json", path / "known-models", path / "writers"
        self._asked_base = _checked(base_iri) if base_iri else None

    def for_store(self, identifier: str, is_embedded: bool = False) -> "Folder":
        """Each store has its own subfolders, so that vacuuming one leaves the others' files alone.

        The embedded store has the workspace's folders themselves.
        """
        own = copy.copy(self)
        if self.shared_models or not is_embedded:
            own.models = self.models / identifier
        if not is_embedded:
            own.model_notes = self.model_notes / identifier
            own.reports = self.reports / identifier
        return own

    def model_file(self, model: str) -> Path:
        return self.models / f"{model}.zip"

    def exists(self) -> bool:
        return self.settings.exists()

    @property
    def base_iri(self) -> str:
        return self._read_settings()[1]

    def needs_upgrade(self) -> bool:
        """Raises unless this release can open the workspace, with the base IRI that was asked for."""
        return self.is_old_format() or (self.exists() and (self.old_store.is_dir() or self.old_cache.exists()))

    def is_old_format(self) -> bool:
        return self._read_settings()[0] < FORMAT

    def _read_settings(self) -> tuple[int, str]:
        if not self.exists():
            return FORMAT, self._asked_base or DEFAULT_BASE_IRI
        try:
            settings = json.loads(self.settings.read_bytes())
            if settings["format"] > FORMAT:
                raise SosynthError(
                    f"{self.path}: a workspace of format {settings['format']}, and this sosynth reads format {FORMAT}; "
                    "upgrade sosynth"
                )
            base: str = settings["base_iri"]
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise SosynthError(f"{self.settings}: cannot read it ({error}); restore it from a backup") from error
        if self._asked_base not in (None, base):
            raise UsageError(
                f"{self.path} already has the base IRI {base}; leave --base-iri out or use a new workspace"
            )
        return settings["format"], base

    def create(self) -> None:
        if self.exists():
            return
        try:
            self.path.mkdir(0o700, parents=True, exist_ok=True)
            if not all(map(_is_unfinished_start, self.path.iterdir())) and not self.exists():
                raise SosynthError(f"{self.path}: holds other files and is not a workspace; name a new or empty folder")
            self.path.chmod(0o700)
            (self.path / ".gitignore").write_text("*\n")
            (self.path / "models").mkdir(exist_ok=True)
        except OSError as error:
            raise SosynthError(
                f"{self.path}: cannot make a workspace ({error.strerror}); choose another folder"
            ) from error
        self.write_settings()

    def write_settings(self) -> None:
        with replacing(self.settings) as draft:
            draft.write_text(json.dumps({"format": FORMAT, "base_iri": self.base_iri}, indent=2))

    def outside(self, out: str | PathLike[str]) -> Path:
        """A path that a command may write to."""
        if str(out) == "-":
            raise UsageError("output goes to a file, and - is not one; name a file")
        if Path(out).resolve().is_relative_to(self.path.resolve()):
            raise UsageError(f"{out}: inside the workspace; choose a path outside it")
        return Path(out)


def _is_unfinished_start(path: Path) -> bool:
    """Whether `create` may have left this, in a process that was killed or is still at it."""
    if path.name == ".gitignore":
        return path.read_text() in ("", "*\n")
    return path.name.startswith(".partial-") or (path.name in ("models", "cache") and not any(path.iterdir()))


def _checked(base_iri: str) -> str:
    base = base_iri if base_iri.endswith(("/", "#", ":")) else base_iri + "/"
    try:
        ox.NamedNode(base + "dataset/0")
    except ValueError as error:
        raise UsageError(f"--base-iri {base_iri}: {error}; give one such as https://example.org/study/") from error
    return base
