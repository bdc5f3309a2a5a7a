"""Finds the wrong word in a query, at its place in the text as it was typed, `#include` lines and all."""

import difflib
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise

import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql import library
from sosynth.sparql.guard import SYNTAX_ERROR, QueryError
from sosynth.sparql.tokens import KEYWORDS, Token, tokenize
from sosynth.sparql.variable_usage import VariableUsage

_CLOSERS = {"{": "}", "(": ")", "[": "]"}
_PADDING = " " * 16
"""Oxigraph reports the farthest character that it read, and reads a whole keyword's length before it compares.
With more than the longest keyword's length after each token, that character belongs to the token at fault."""
_SENTINEL = "\n`"
"""No query ends so. Oxigraph runs whatever it can parse."""
_SIMILARITY = 0.75
"""Of a misspelt name to the one that was meant, by difflib's ratio."""
_MOST_WARNINGS, _MOST_NAMES = 10, 200
"""Comparing names with each other is quadratic, and a query with more of them was written by a program."""


@dataclass(frozen=True)
class Diagnostic:
    start: int
    end: int
    line: int
    column: int
    cause: str

    def __str__(self) -> str:
        return f"line {self.line}, column {self.column}: {self.cause}"


class LocatedError(QueryError):
    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(f"{SYNTAX_ERROR}: {diagnostic}")
        self.diagnostic = diagnostic


@contextmanager
def located_errors(typed: str) -> Iterator[None]:
    """Around running a query. The guard's own place for a syntax error is in the expanded text, and often too late."""
    try:
        yield
    except (QueryError, library.UnknownFragmentError) as error:
        if isinstance(error, QueryError) and not str(error).startswith(SYNTAX_ERROR):
            raise
        raise LocatedError(syntax_error(typed)) from error


def syntax_error(typed: str) -> Diagnostic:
    """Of a query that has an unknown fragment, or that the guard could not parse."""
    for line in library.INCLUDE.finditer(typed):
        try:
            library.expanded(line[0])
        except library.UnknownFragmentError as error:
            return _diagnostic(typed, Token(line[2], *line.span(2)), str(error))
    tokens = list(tokenize(typed))
    if not tokens:
        return _diagnostic(typed, Token("", 0, 0), "the query is empty; start with SELECT, ASK, CONSTRUCT or DESCRIBE")
    return _diagnostic(typed, *_explain(tokens, _first_unparsed(tokens)))


def warnings(typed: str, known_terms: Collection[str]) -> list[Diagnostic]:
    """Likely typing errors in a query that parses. `known_terms` are all prefixed names of some namespaces."""
    tokens = list(tokenize(typed))
    found = islice(_likely_typos(tokens, known_terms), _MOST_WARNINGS)
    return [_diagnostic(typed, token, cause) for token, cause in found]


def _diagnostic(typed: str, token: Token, cause: str) -> Diagnostic:
    line, column = typed.count("\n", 0, token.start) + 1, token.start - typed.rfind("\n", 0, token.start)
    return Diagnostic(token.start, token.end, line, column, cause)


def _first_unparsed(tokens: list[Token]) -> int:
    """The index of the token at which Oxigraph stops, or their number if it wants more."""
    # Oxigraph takes no space after some functions' names.
    padded = [token.text if token.is_word and token.is_call else token.text + _PADDING for token in tokens]
    text, offset = "".join(padded) + _SENTINEL, 0
    try:
        ox.Store().query(text, prefixes=PREFIXES)
    except SyntaxError as error:
        if place := re.match(r"error at (\d+):(\d+)", str(error)):
            offset = sum(len(line) + 1 for line in text.split("\n")[: int(place[1]) - 1]) + int(place[2]) - 1
    index = bisect_right(list(accumulate(map(len, padded))), offset)
    return index - 1 if index and padded[index - 1] == tokens[index - 1].text else index


def _explain(tokens: list[Token], index: int) -> tuple[Token, str]:
    token, at_end = tokens[min(index, len(tokens) - 1)], index >= len(tokens)
    # A prefix is looked up after its name was read, and variables are checked where their group or query ends.
    prefixes = {*PREFIXES, *_declared_prefixes(tokens)}
    for each in tokens[: index + 1]:
        if each.prefix is not None and each.prefix not in prefixes:
            remedy = _suggestion(f"{each.prefix}:", [f"{name}:" for name in prefixes]) or "declare it with PREFIX"
            return each, f"the prefix {each.prefix}: is not known; {remedy}"
    if token.is_word and token.text.upper() not in KEYWORDS:
        remedy = _suggestion(token.text.upper(), KEYWORDS) or "put ? before a variable, and quotes around text"
        return token, f"{token.text} is not a SPARQL word; {remedy}"
    if token.is_unclosed:
        return token, f"this text has no end; close it with {token.text[0]}"
    if (at_end or token.text == "}") and (fault := _bracket_fault(tokens) or next(_variable_faults(tokens), None)):
        return fault
    if at_end:
        return token, f"the query cannot end after {token.text}; complete it"
    if index and tokens[index - 1].text.upper() in KEYWORDS:
        return token, f"{token.text} cannot follow {tokens[index - 1].text}; check what belongs there"
    return token, f"{token.text} is not expected here; check for a missing term, dot, semicolon or bracket before it"


def _declared_prefixes(tokens: list[Token]) -> set[str]:
    return {name.prefix or "" for word, name in pairwise(tokens) if word.text.upper() == "PREFIX"}


def _suggestion(name: str, candidates: Iterable[str]) -> str | None:
    near = difflib.get_close_matches(name, sorted(candidates), 1, _SIMILARITY)
    return f"did you mean {near[0]}?" if near else None


def _bracket_fault(tokens: list[Token]) -> tuple[Token, str] | None:
    opened: list[Token] = []
    for token in tokens:
        if token.text in _CLOSERS:
            opened.append(token)
        elif token.text in _CLOSERS.values():
            if not opened:
                return token, f"this {token.text} closes nothing; remove it"
            if token.text != _CLOSERS[opened[-1].text]:
                break
            opened.pop()
    if not opened:
        return None
    return opened[-1], f"this {opened[-1].text} is not closed; add its {_CLOSERS[opened[-1].text]}"


def _never_bound(usage: VariableUsage) -> Iterator[tuple[Token, str]]:
    """An expression may name one on purpose, to give no value. So there it counts only if it is like another."""
    selected = {variable for group in usage.groups for variable in group.selected}
    unbound = [each for each in usage.read if each.text[0] == "?" and each.text not in usage.bound]
    for variable in unbound[:_MOST_NAMES]:
        remedy = _suggestion(variable.text, usage.bound)
        if remedy or variable in selected:
            yield variable, f"nothing gives {variable.text} a value; {remedy or 'use it in a pattern'}"


def _variable_faults(tokens: list[Token]) -> Iterator[tuple[Token, str]]:
    usage = VariableUsage(tokens)
    yield from _never_bound(usage)
    for group in usage.groups:
        for each in group.assigned_again:
            yield each, f"{each.text} has a value already; choose another name"
        for index, each in enumerate(group.selected):
            if group.is_grouped and "?" + each.text[1:] not in group.keys:
                yield each, f"{each.text} is not grouped; add it to GROUP BY, or select an aggregate of it"
            if any(each.text == earlier.text for earlier in group.selected[:index][-_MOST_NAMES:]):
                yield each, f"{each.text} is selected twice; remove one"


def _likely_typos(tokens: list[Token], known_terms: Collection[str]) -> Iterator[tuple[Token, str]]:
    usage = VariableUsage(tokens)
    unbound = list(_never_bound(usage))
    yield from unbound
    uses = Counter(token.text for token in tokens if token.is_variable)
    repeated = [name for name, count in uses.items() if count > 1]
    for variable in usage.in_patterns if not unbound and len(uses) <= _MOST_NAMES else ():
        if uses[variable.text] == 1 and (meant := [name for name in repeated if _is_slip(variable.text, name)]):
            yield variable, f"{variable.text} is used only here; did you mean {meant[0]}?"
    closed = {name.partition(":")[0] for name in known_terms} - _declared_prefixes(tokens)
    for token in tokens:
        if token.prefix in closed and token.text not in known_terms and not token.text.endswith(":"):
            remedy = _suggestion(token.text, known_terms) or "look it up in the ontology"
            yield token, f"{token.text} is not a term of this workspace; {remedy}"


def _is_slip(name: str, other: str) -> bool:
    """Whether they differ by about a letter inside. `?time2`, `?times` and `?xTime` are other things than `?time`."""
    is_inside = name[:2] == other[:2] and name[-1] == other[-1] and abs(len(name) - len(other)) <= 1
    return is_inside and difflib.SequenceMatcher(None, name, other).ratio() > _SIMILARITY
