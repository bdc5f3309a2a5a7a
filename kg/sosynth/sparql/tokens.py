"""SPARQL's words, and a tokenizer that takes any text, so that it serves for queries with errors too."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sosynth.sparql import library

AGGREGATES = frozenset(["AVG", "COUNT", "GROUP_CONCAT", "MAX", "MIN", "SAMPLE", "SUM"])
_CLAUSES = """A AS ASC ASK BASE BIND BY CONSTRUCT DESC DESCRIBE DISTINCT EXISTS FALSE FILTER FROM GRAPH GROUP HAVING IN
LIMIT MINUS NAMED NOT OFFSET OPTIONAL ORDER PREFIX REDUCED SELECT SEPARATOR SERVICE SILENT TRUE UNDEF UNION VALUES
WHERE"""
_FUNCTIONS = """ABS BNODE BOUND CEIL COALESCE CONCAT CONTAINS DATATYPE DAY ENCODE_FOR_URI FLOOR HOURS IF IRI ISBLANK
ISIRI ISLITERAL ISNUMERIC ISURI LANG LANGMATCHES LCASE MD5 MINUTES MONTH NOW RAND REGEX REPLACE ROUND SAMETERM SECONDS
SHA1 SHA256 SHA384 SHA512 STR STRAFTER STRBEFORE STRDT STRENDS STRLANG STRLEN STRSTARTS STRUUID SUBSTR TIMEZONE TZ UCASE
URI UUID YEAR"""
KEYWORDS = AGGREGATES.union(_CLAUSES.split(), _FUNCTIONS.split())

_TOKEN = re.compile(
    r"""
      \#[^\r\n]*+
    | <[^<>"{}|^`\x00-\x20]*+>
    | (?: (?P<long>\"{3}|'{3}) (?:(?!(?P=long))[^\\]|\\.)*+ (?P<long_end>(?P=long))?
        | (?P<short>["']) (?:(?!(?P=short))[^\\\r\n]|\\.)*+ (?P<short_end>(?P=short))?
      ) (?:@[A-Za-z0-9-]++)?
    | [+-]?+ (?:\d*+\.\d++|\d++(?:\.(?=[eE][+-]?\d))?) (?:[eE][+-]?\d++)?  # A number.
    | [?$][\w\u00b7\u0300-\u036f]++  # A variable.
    | (?:[^\W\d][\w.-]{0,99}+)? : (?:\.*+(?:[\w:%-]|\\.))*+  # A prefixed name.
    | \w++ | [<>!]= | && | \|\| | \^\^ | \S
    """,
    re.VERBOSE | re.DOTALL,
)


class Token(NamedTuple):
    text: str
    start: int
    end: int
    """In the typed text. A fragment's tokens have the place of its `#include` line."""
    is_unclosed: bool = False
    """A string without its closing quote."""
    is_call: bool = False
    """A bracket follows at once."""

    @property
    def is_variable(self) -> bool:
        return self.text[0] in "?$" and len(self.text) > 1

    @property
    def is_word(self) -> bool:
        return self.text.isidentifier()

    @property
    def prefix(self) -> str | None:
        found = re.match(r"((?:[^\W\d_][\w.-]*)?):", self.text)
        return found[1] if found else None


def tokenize(typed: str) -> Iterator[Token]:
    """Without comments."""
    includes = {line.end(1): line for line in library.INCLUDE.finditer(typed)}
    for found in _TOKEN.finditer(typed):
        if line := includes.get(found.start()):
            yield from (
                each._replace(start=line.end(1), end=line.end(2)) for each in tokenize(library.expanded(line[0]))
            )
        elif not found[0].startswith("#"):
            is_unclosed = bool(found["long"] or found["short"]) and not (found["long_end"] or found["short_end"])
            yield Token(found[0], *found.span(), is_unclosed, typed.startswith("(", found.end()))
