"""Parses a user's RDF file, unless it would crash or stall Oxigraph's parsers. Nothing is fetched."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TextIO
from xml.parsers import expat

import pyoxigraph as ox

from sosynth.errors import InputError
from sosynth.io.source import Source

MAX_DEPTH = 100
"""For JSON-LD and RDF/XML, whose parsers slow down with the square of the depth."""
MAX_TRIPLE_TERMS = 1_000
"""Nested ones overflow the parser's stack."""
MAX_CONTEXT_TERMS = 1_000
"""So do the terms of a JSON-LD context, where each is defined by the next."""

_BLOCK = 2**20
_TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH}"


class _ExcessError(Exception):
    pass


class _Outline(NamedTuple):
    """All that is kept of a JSON value."""

    depth: int
    keys: int


def parse_rdf(
    source: Source, syntax: ox.RdfFormat, base_iri: str, encoding: str | None = None, *, fresh_blanks: bool = False
) -> Iterator[ox.Triple]:
    """The triples of all its graphs. With `fresh_blanks`, no blank node has the label of another file's."""
    check_rdf_limits(source, syntax, encoding)
    try:
        with source.text(encoding) as stream:
            for quad in ox.parse(stream, syntax, base_iri=base_iri, rename_blank_nodes=fresh_blanks):
                yield quad.triple
    except (SyntaxError, MemoryError) as error:  # The parsers refuse a token over 16 MiB with a MemoryError.
        line = getattr(error, "lineno", None)
        cause = re.sub(r"^Parser error [^:]*: ", "", getattr(error, "msg", str(error)))
        remedy = "put the context in the file, as nothing is fetched" if "remote context" in cause else "correct it"
        # TriG takes in Turtle and N-Triples, so the file may be meant as any of them.
        name = "RDF" if syntax == ox.RdfFormat.TRIG else syntax.name
        place = f"{source.name}:{line}" if line else source.name
        raise InputError(f"{place}: not valid {name}: {cause[:200]}; {remedy}") from error


def check_rdf_limits(source: Source, syntax: ox.RdfFormat, encoding: str | None = None) -> None:
    """Raise `InputError` unless the file can be parsed in time and memory that match its size."""
    check = {ox.RdfFormat.JSON_LD: _check_json, ox.RdfFormat.RDF_XML: _check_xml}.get(syntax, _check_turtle)
    try:
        with source.text(encoding) as stream:
            check(stream)
    except _ExcessError as error:
        raise InputError(f"{source.name}: {error}; save the graph as plain Turtle or N-Triples") from None
    except (json.JSONDecodeError, expat.ExpatError) as error:
        raise InputError(f"{source.name}:{error.lineno}: not valid {syntax.name}: {error}; correct the file") from None


def _blocks(stream: TextIO, mark: str) -> Iterator[tuple[str, str]]:
    """Each block, alone and with enough of the one before it to hold a `mark` that the boundary cuts."""
    tail = ""
    while text := stream.read(_BLOCK):
        yield text, tail + text
        tail = text[1 - len(mark) :]


def _check_turtle(stream: TextIO) -> None:
    count = 0
    for _, text in _blocks(stream, "<<("):
        if (count := count + text.count("<<(")) > MAX_TRIPLE_TERMS:
            raise _ExcessError(f"more than the limit of {MAX_TRIPLE_TERMS:,} triple terms")


def _check_json(stream: TextIO) -> None:
    def outline(value: Any) -> _Outline:
        if isinstance(value, list):
            inner = [outline(each) for each in value]
            return _Outline(1 + max((each.depth for each in inner), default=0), sum(each.keys for each in inner))
        return value if isinstance(value, _Outline) else _Outline(0, 0)

    def read_object(members: list[tuple[str, Any]]) -> _Outline:
        if any(key == "@context" and outline(value).keys > MAX_CONTEXT_TERMS for key, value in members):
            raise _ExcessError(f"a context has more than the limit of {MAX_CONTEXT_TERMS:,} terms")
        return _Outline(outline([value for _, value in members]).depth, len(members))

    try:
        depth = outline(json.load(stream, object_pairs_hook=read_object, parse_int=str)).depth
    except RecursionError:
        raise _ExcessError(_TOO_DEEP) from None
    if depth > MAX_DEPTH:
        raise _ExcessError(_TOO_DEEP)


def _check_xml(stream: TextIO) -> None:
    depth = 0

    def descend(step: int) -> None:
        nonlocal depth
        if (depth := depth + step) > MAX_DEPTH:
            raise _ExcessError(_TOO_DEEP)

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EndElementHandler = (lambda *_: descend(1)), (lambda _: descend(-1))
    for block, text in _blocks(stream, "<!ENTITY"):
        # In the text, because Oxigraph also takes a declaration that stands in a comment.
        if "<!ENTITY" in text:
            raise _ExcessError("its DOCTYPE defines XML entities, which are never expanded")
        parser.Parse(block)
    parser.Parse("", True)
