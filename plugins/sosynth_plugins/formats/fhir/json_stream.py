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
from sosynth_plugins.formats.fhir.terms import DELETED, JsonObject, is_synthetic

MAX_RESOURCE = 64 * 2**20
"""Characters in one resource other than a file's outermost Bundle. Attachments make some large."""
MAX_DEPTH = 200
"""Levels of JSON in one resource. `from_json` has the same limit built in."""
WINDOW = 2**20

_SPACE = re.compile(r"[ \t\r\n]*")
_DELETED_URL = re.compile(r"(?:.*/)?Observation/([^/?]+)(?:/_history/.*)?")
_UNFINISHED = re.compile(r"(?:tr?u?|fa?l?s?|nu?l?|-|\.|[eE][+-]?|\\?u[0-9a-fA-F\\u]*)?\s*")
"""What may remain of a text that ends inside a token."""
_LONGEST_TOKEN = len(r"\ud83d\ude00")
_USUAL_MISTAKES = {"'": "single quotes where JSON needs double ones", "/": "a comment, which JSON does not have"}
_CUT_SHORT = "it is cut short"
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


def json_fault(source: Source, encoding: str | None = None) -> str | None:
    """The first fault in the syntax of a JSON or NDJSON file, with its location."""
    try:
        problems = (each for each in entries(source, encoding) if isinstance(each, Problem))
        return next((str(each) for each in problems if each.cause.startswith("not valid JSON")), None)
    except InputError as error:
        return str(error)


def _is_ndjson(start: str) -> bool:
    """Whether a whole resource stands on the first of several lines or, should that be broken, on the second."""
    lines = start.lstrip().split("\n", 2)
    if len(lines) < 2 or not "".join(lines[1:]).strip():
        return False
    return isinstance(_parsed(lines[0]), dict) or (
        not lines[0].rstrip().endswith("[") and "resourceType" in lines[0] and _is_resource(_parsed(lines[1]))
    )


def _is_resource(value: Any) -> bool:
    return isinstance(value, dict) and "resourceType" in value


def _parsed(line: str) -> Any:
    try:
        return from_json(line)
    except ValueError:
        return None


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
                yield Problem(f"{name}:{line}", f"not valid JSON ({_line_fault(error, content)})")
        else:
            yield from _unpacked(value, name, line)


def _line_fault(error: ValueError, content: str) -> str:
    cause, _, position = str(error).partition(" at line ")
    if cause.startswith("EOF"):
        return "the line ends before the resource does" if content.endswith("\n") else _CUT_SHORT
    return f"{cause}, at {position.partition(' ')[2]}" if position.startswith("1 ") else cause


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
    elif deleted := _deleted_observation(entry):
        yield ResourceEntry(deleted, line, None, synthetic)


def _deleted_observation(entry: JsonObject) -> JsonObject | None:
    """A stand-in for the Observation that an entry of a history or a transaction deletes."""
    request, response = entry.get("request"), entry.get("response")
    if not isinstance(request, dict) or request.get("method") != "DELETE":
        return None
    found = _DELETED_URL.fullmatch(str(request.get("url")))
    meta = {"lastUpdated": response.get("lastModified")} if isinstance(response, dict) else {}
    return {"resourceType": "Observation", "id": found[1], "status": DELETED, "meta": meta} if found else None


class _JsonStream:
    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._position, self._ended = "", 0, False
        self._lines, self._counted = 1, 0
        self._line_start = 0
        """Where the window's first line starts, as a position in the window. It may lie before it."""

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
                in_string = error.msg.startswith("Unterminated")
                if self._ended or not (in_string or error.pos > len(self._text) - _LONGEST_TOKEN):
                    self._position = error.pos
                    cut = in_string or _UNFINISHED.fullmatch(self._text, error.pos)
                    raise self._broken(_CUT_SHORT if cut else self._cause(error.msg)) from error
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
            expected = f"{' or '.join(map(repr, characters))} is expected"
            raise self._broken(self._cause(expected) if found else _CUT_SHORT)
        self._position += 1
        return found

    def _read(self, size: int) -> None:
        self._line()
        self._line_start = 1 - self._column()
        more = self._stream.read(size)
        self._text, self._position, self._counted, self._ended = self._text[self._position :] + more, 0, 0, not more

    def _line(self) -> int:
        self._lines += self._text.count("\n", self._counted, self._position)
        self._counted = self._position
        return self._lines

    def _column(self) -> int:
        newline = self._text.rfind("\n", 0, self._position)
        return self._position - (newline + 1 if newline >= 0 else self._line_start) + 1

    def _location(self) -> str:
        return f"{self._name}:{self._line()}"

    def _broken(self, cause: str) -> InputError:
        detail = cause if cause == _CUT_SHORT else f"{cause}, at column {self._column()}"
        return InputError(f"{self._location()}: not valid JSON ({detail}); repair the file or export it again")

    def _cause(self, message: str) -> str:
        """Python's message for the fault at the position, or a plainer one for the usual mistakes."""
        found, before = self._text[self._position : self._position + 1], self._text[: self._position].rstrip()
        if found in ("]", "}") and before.endswith(","):
            return f"a comma before {found}"
        if message.startswith("Invalid control character") and found in "\r\n":
            return "a closing quote is missing"
        return _USUAL_MISTAKES.get(found) or message.removesuffix(" at")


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
