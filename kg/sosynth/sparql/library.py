"""The shipped queries, and users' queries given by name, file or text."""

import re
from functools import cache
from os import PathLike
from pathlib import Path

from sosynth.errors import UsageError
from sosynth.io.source import Source
from sosynth.rdf.namespaces import data_folder
from sosynth.sparql.guard import MAX_QUERY_BYTES
from sosynth.sparql.outline import TrustedQuery, declarations

INCLUDE = re.compile(r"^([ \t]*)#include +(\S+)[ \t]*\r?$", re.MULTILINE)


class UnknownFragmentError(UsageError):
    def __init__(self, name: str) -> None:
        super().__init__(f"#include {name}: no such fragment; choose from {', '.join(shipped('fragments'))}")


def shipped(folder: str) -> dict[str, Path]:
    return {file.stem: file for file in sorted((data_folder("sosynth_queries") / folder).glob("*.r[qu]"))}


def questions(folder: str) -> dict[str, str]:
    """What each shipped query answers, from its first comment."""
    return {name: file.read_text("utf-8").split("\n")[0].removeprefix("# ") for name, file in shipped(folder).items()}


@cache
def load(folder: str, name: str) -> str:
    return TrustedQuery(expanded(shipped(folder)[name].read_text("utf-8")))


def query(path: str, **terms: str) -> str:
    """A shipped query or update, named as in `catalog/graphs`, with N-Triples in the place of its `$names`."""
    return bind(load(*path.split("/")), **terms)


def resolve(folder: str, query: str | PathLike[str]) -> str:
    return expanded(source(folder, query))


def source(folder: str, query: str | PathLike[str]) -> str:
    """The text of a query that is given as a shipped one's name, a file or itself, with its `#include` lines."""
    text = str(query)
    if isinstance(query, str) and text in shipped(folder):
        return shipped(folder)[text].read_text("utf-8")
    is_path = "{" not in text and len(text) < 256 and (text.endswith((".rq", ".sparql")) or Path(text).is_file())
    if isinstance(query, PathLike) or is_path:
        with Source(Path(query)).text() as file:
            return file.read(MAX_QUERY_BYTES + 1)
    if not re.search(r"[\s{]", text):
        raise UsageError(f"{text} is not a file, SPARQL text or one of: {', '.join(shipped(folder))}")
    return text


def bind(text: str, **terms: str) -> str:
    """Put N-Triples in the place of `$name`."""
    return re.sub(r"\$(\w+)", lambda found: terms.get(found[1], found[0]), text) if terms else text


def expanded(text: str) -> str:
    """A line `#include NAME` stands for a shipped fragment, so that queries share one way to do a thing."""

    def fragment(found: re.Match[str]) -> str:
        if found[2] not in shipped("fragments"):
            raise UnknownFragmentError(found[2])
        lines = load("fragments", found[2]).splitlines()
        return "\n".join(found[1] + line for line in lines if not line.startswith("#"))

    return INCLUDE.sub(fragment, text)


def standalone(text: str) -> str:
    """With the predeclared prefixes that it uses, so that any SPARQL client can run it."""
    return declarations(text) + text
