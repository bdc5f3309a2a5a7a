"""Finds plugins through entry points, and loads each only when it is needed."""

import inspect
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from typing import Any, Literal

from sosynth.errors import SosynthError, UsageError
from sosynth.plugin import Exporter, Generator, Importer

PluginKind = Literal["importer", "generator", "exporter"]
BASES: dict[PluginKind, type] = {"importer": Importer, "generator": Generator, "exporter": Exporter}


class PluginError(SosynthError):
    """A plugin cannot be loaded, lacks what it needs, or broke its contract."""


@dataclass(frozen=True)
class Entry:
    kind: PluginKind
    point: EntryPoint

    @property
    def name(self) -> str:
        return self.point.name

    @property
    def package(self) -> str:
        return self.point.dist.name if self.point.dist else ""

    @property
    def version(self) -> str:
        return self.point.dist.version if self.point.dist else ""

    def load(self) -> Any:
        """The plugin's class, ready to use."""
        found = self._class()
        if missing := _missing(found):
            remedy = f"run: {found.install}" if found.install else "install it"
            raise PluginError(f"the {self.kind} {self.name} needs {', '.join(missing)}; {remedy}")
        return found

    def _class(self) -> Any:
        try:
            found = self.point.load()
            if not issubclass(found, BASES[self.kind]) or inspect.isabstract(found):
                raise TypeError(f"it is not a complete sosynth.plugin.{BASES[self.kind].__name__}")
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"the {self.kind} {self.name} is broken ({type(error).__name__}: {error}); "
                f"repair or uninstall the package {self.package}"
            ) from error
        return found

    def describe(self) -> dict[str, Any]:
        facts: dict[str, Any] = {"name": self.name, "kind": self.kind, "package": self.package, "version": self.version}
        try:
            found = self._class()
            facts |= {"description": (found.__doc__ or "").strip().split("\n")[0], "needs": list(found.needs)}
            if self.kind == "generator":
                facts |= {
                    "view": found.view if found.view.isidentifier() else "its own",
                    "suits": list(found.kinds),
                    "same_subjects": found.same_subjects,
                    "conditions": found.conditions,
                    "options": found.Options.model_json_schema()["properties"],
                }
            self.load()
        except PluginError as error:
            return facts | {"available": False, "problem": str(error)}
        return facts | {"available": True, "problem": None}


def _missing(plugin: Any) -> list[str]:
    return [module for module in plugin.needs if find_spec(module.partition(".")[0]) is None]


def entries(kind: PluginKind) -> list[Entry]:
    return [Entry(kind, point) for point in sorted(entry_points(group=f"sosynth.{kind}s"), key=lambda each: each.name)]


def entry(kind: PluginKind, name: str) -> Entry:
    known = entries(kind)
    found = [each for each in known if each.name == name]
    if not found:
        raise UsageError(f"there is no {kind} named {name}; choose from {', '.join(each.name for each in known)}")
    if len(found) > 1:
        raise PluginError(
            f"{' and '.join(each.package for each in found)} both have a {kind} named {name}; uninstall one"
        )
    return found[0]


def usable(kind: PluginKind, problems: list[str]) -> Iterator[tuple[str, Any]]:
    """Each plugin that loads, with its name. Why the others do not is added to `problems`."""
    for each in entries(kind):
        try:
            yield each.name, each.load()
        except PluginError as error:
            problems.append(str(error))


def plugins() -> list[dict[str, Any]]:
    """Every installed plugin, with its options and whatever stops it from running."""
    return [each.describe() for kind in BASES for each in entries(kind)]
