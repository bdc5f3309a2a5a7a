"""Streams the resources of a JSON or NDJSON file, each with its line.

Streaming JSON libraries give no positions, so a Bundle is decoded entry by entry from a window on its text.
"""

import json
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, TextIO

from pydantic_core import from_json

from sosynth.plugin import InputError, Problem, Source
from sosynth_plugins.formats.fhir.terms import JsonObject, is_synthetic

MAX_RESOURCE = 64 * 2**20
"""Characters in one resource other than a file's outermost Bundle. Attachments make some large."""
MAX_DEPTH = 200
"""Levels of JSON in one resource. `from_json` has the same limit built in."""
WINDOW = 2**20

_SPACE = re.compile(r"[ \t\r\n]*")
_decode = json.JSONDecoder().raw_decode


class ResourceEntry(NamedTuple):
    resource: JsonObject
    line: int = 0
    url: object = None
    """Its `fullUrl` in a Bundle."""
    synthetic: bool = False
    """It, or a Bundle around it, is tagged HTEST."""


def entries(source: Source, encoding: str | None = None) -> Iterator[ResourceEntry | Problem]:
    """Every resource in the file, with Bundles unpacked. A broken line of NDJSON is a problem, and the rest is read."""
    with source.text(encoding) as stream:
        by_line = _is_ndjson(stream.read(WINDOW))
    with source.text(encoding) as stream:
        yield from _lines(stream, source.name) if by_line else _JsonStream(stream, source.name).entries()


def _is_ndjson(start: str) -> bool:
    first, _, rest = start.lstrip().partition("\n")
    try:
        return bool(rest.strip()) and isinstance(from_json(first), dict)
    except ValueError:
        return False


def _lines(stream: TextIO, name: str) -> Iterator[ResourceEntry | Problem]:
    for line, content in enumerate(iter(partial(stream.readline, MAX_RESOURCE + 1), ""), 1):
        if len(content) > MAX_RESOURCE:
            raise _too_large(f"{name}:{line}")
        try:
            value = from_json(content)
        except ValueError as error:
            if "recursion limit" in str(error):
                raise _too_deep(f"{name}:{line}") from error
            if content.strip():
                yield Problem(f"{name}:{line}", f"not valid JSON ({str(error).partition(' at line')[0]})")
        else:
            yield from _unpacked(value, name, line)


def _unpacked(
    value: Any, name: str, line: int, url: object = None, synthetic: bool = False
) -> Iterator[ResourceEntry | Problem]:
    kind = value.get("resourceType") if isinstance(value, dict) else None
    if not isinstance(kind, str):
        yield Problem(f"{name}:{line}", "not a FHIR resource, as it has no resourceType")
        return
    synthetic = synthetic or is_synthetic(value)
    if kind != "Bundle":
        yield ResourceEntry(value, line, url, synthetic)
    elif isinstance(inner := value.get("entry") or [], list):
        for each in inner:
            yield from _entry(each, name, line, synthetic)
    else:
        yield Problem(f"{name}:{line}", "the Bundle's entry is not a list")


def _entry(entry: Any, name: str, line: int, synthetic: bool) -> Iterator[ResourceEntry | Problem]:
    if not isinstance(entry, dict):
        yield Problem(f"{name}:{line}", "the Bundle's entry is not an object")
    elif "resource" in entry:
        yield from _unpacked(entry["resource"], name, line, entry.get("fullUrl"), synthetic)


class _JsonStream:
    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._position, self._ended = "", 0, False
        self._lines, self._counted = 1, 0

    def entries(self) -> Iterator[ResourceEntry | Problem]:
        while self._peek():
            if self._peek() == "[":
                for _ in self._members("[]"):
                    yield from self._resource()
            else:
                yield from self._resource()

    def _resource(self) -> Iterator[ResourceEntry | Problem]:
        """One outermost resource. Its entries, if it has any, are never held together."""
        line = self._line()
        resource: JsonObject = {}
        for _ in self._members("{}"):
            key = self._value()
            if not isinstance(key, str):
                raise self._broken("a name in double quotes is expected")
            self._expect(":")
            if key == "entry" and self._peek() == "[":
                synthetic = is_synthetic(resource)
                for _ in self._members("[]"):
                    start = self._line()
                    yield from _entry(self._value(), self._name, start, synthetic)
            else:
                self._peek()
                resource[key] = self._value()
        yield from _unpacked(resource, self._name, line)

    def _members(self, brackets: str) -> Iterator[None]:
        """Stops before each member of an object or array, for the caller to read it."""
        self._expect(brackets[0])
        if self._peek() == brackets[1]:
            self._position += 1
            return
        while True:
            self._peek()
            yield
            if self._text.startswith(",", self._position):  # Nearly always, and quicker than `_expect`.
                self._position += 1
            elif self._expect("," + brackets[1]) != ",":
                return

    def _value(self) -> Any:
        """The JSON value at which `_peek` has stopped."""
        while True:
            try:
                value, end = _decode(self._text, self._position)
                break
            except RecursionError as error:
                raise _too_deep(self._location()) from error
            except json.JSONDecodeError as error:
                cut = error.msg.startswith("Unterminated") or error.pos > len(self._text) - len(r"\ud83d\ude00")
                if self._ended or not cut:
                    self._position = error.pos
                    raise self._broken("it is cut short" if cut else error.msg.removesuffix(" at")) from error
                buffered = len(self._text) - self._position
                if buffered > MAX_RESOURCE:
                    raise _too_large(self._location()) from error
                self._read(min(buffered, MAX_RESOURCE + 1 - buffered))
            except ValueError as error:
                raise self._broken("a number has too many digits") from error
        # Counting brackets is far quicker than measuring, and few resources have enough to be too deep.
        brackets = self._text.count("{", self._position, end) + self._text.count("[", self._position, end)
        if brackets > MAX_DEPTH and _depth(value) > MAX_DEPTH:
            raise _too_deep(self._location())
        self._position = end
        return value

    def _peek(self) -> str:
        """The next character that is not white space, or nothing at the end."""
        while True:
            self._position = _SPACE.match(self._text, self._position).end()  # type: ignore[union-attr]
            if self._ended or len(self._text) - self._position > WINDOW // 16:
                return self._text[self._position : self._position + 1]
            self._read(WINDOW)

    def _expect(self, characters: str) -> str:
        found = self._peek()
        if not found or found not in characters:
            raise self._broken(f"{' or '.join(map(repr, characters))} is expected" if found else "it is cut short")
        self._position += 1
        return found

    def _read(self, size: int) -> None:
        self._line()
        more = self._stream.read(size)
        self._text, self._position, self._counted, self._ended = self._text[self._position :] + more, 0, 0, not more

    def _line(self) -> int:
        self._lines += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._lines

    def _location(self) -> str:
        return f"{self._name}:{self._line()}"

    def _broken(self, cause: str) -> InputError:
        return InputError(f"{self._location()}: not valid JSON ({cause}); repair the file or export it again")


def _depth(value: Any) -> int:
    depth, level = 0, [value]
    while level := [each for each in level if isinstance(each, dict | list)]:
        depth += 1
        level = [inner for each in level for inner in (each.values() if isinstance(each, dict) else each)]
    return depth


def _too_deep(location: str) -> InputError:
    return InputError(f"{location}: nested deeper than the limit of {MAX_DEPTH} levels; remove this resource")


def _too_large(location: str) -> InputError:
    return InputError(
        f"{location}: a resource is larger than the limit of {MAX_RESOURCE // 2**20} MiB; remove it or its attachments"
    )
