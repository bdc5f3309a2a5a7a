"""Tokens, read on demand, since only the context tells `<` the operator from `<` the start of an IRI."""

import re
from itertools import count
from typing import Any, NoReturn

import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES
from sosynth.sparql.algebra import Constant, UnsupportedError, Variable

_SPACE = re.compile(r"(?:[ \t\r\n]+|#[^\r\n]*)*+")
_KEYWORD = re.compile(r"[A-Za-z][A-Za-z0-9_]*+(?![\w:]|[\w.-]*:)")
_VARIABLE = re.compile(r"[?$](\w++)(?![^\x00-\x7f])")
_BLANK_NODE = re.compile(r"_:\w(?:[\w.-]*[\w-])?")
_IRI = re.compile(r"<[^<>\x00-\x20]*>")
_LOCAL = r"(?:[\w:%-]|\\.)"
_PREFIXED_NAME = re.compile(rf"((?:[^\W\d_](?:[\w.-]*[\w-])?)?):((?!-){_LOCAL}(?:\.*+{_LOCAL})*+)?")
_STRING = re.compile("|".join(rf"{quote}(?:(?!{quote})[^\\]|\\.)*+{quote}" for quote in ('"""', "'''", '"', "'")), re.S)
_LANGUAGE = re.compile(r"@[A-Za-z]+(?:-[A-Za-z0-9]+)*+(?!-)")
_NUMBER = re.compile(r"[+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)[eE][+-]?[0-9]+|[0-9]*\.[0-9]+|[0-9]+)")


class Scanner:
    """A method that reads a token returns it and moves on, or returns `None` and stays."""

    def __init__(self, text: str) -> None:
        self._text, self._position = text, 0
        self._prefixes = dict(PREFIXES)
        self._base: str | None = None
        self._hidden = count()
        self._move_to(0)

    def fail(self) -> NoReturn:
        raise UnsupportedError(f"the syntax at {self._text[self._position : self._position + 20]!r}")

    def is_next(self, *symbols: str) -> bool:
        return self._text.startswith(symbols, self._position)

    def symbol(self, *symbols: str) -> str | None:
        found = next((each for each in symbols if self.is_next(each)), None)
        if found:
            self._move_to(self._position + len(found))
        return found

    def next_keyword(self) -> str:
        """In capitals, without moving on. Empty where something else follows."""
        found = _KEYWORD.match(self._text, self._position)
        return found[0].upper() if found else ""

    def keyword(self, *keywords: str) -> str | None:
        if (found := self.next_keyword()) not in keywords:
            return None
        self._move_to(self._position + len(found))
        return found

    def expect(self, token: str) -> None:
        if not (self.keyword(token) if token.isalpha() else self.symbol(token)):
            self.fail()

    def expect_end(self) -> None:
        if self._position < len(self._text):
            self.fail()

    def token(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position):
            self._move_to(found.end())
        return found

    def prologue(self) -> None:
        while declaration := self.keyword("BASE", "PREFIX"):
            if declaration == "BASE":
                self._base = (self.iri() or self.fail()).value
            else:
                prefix = (self.token(_PREFIXED_NAME) or self.fail())[1]
                self._prefixes[prefix] = (self.iri() or self.fail()).value

    def hidden_variable(self) -> Variable:
        return Variable(f"_:#{next(self._hidden)}")

    def variable(self) -> Variable | None:
        found = self.token(_VARIABLE)
        return Variable(found[1]) if found else None

    def blank_node(self) -> Variable | None:
        found = self.token(_BLANK_NODE)
        return Variable(found[0]) if found else None

    def iri(self) -> ox.NamedNode | None:
        if found := self.token(_IRI):
            return self._turtle_term(found[0])
        if found := self.token(_PREFIXED_NAME):
            local = re.sub(r"\\(.)", r"\1", found[2] or "")
            return self._turtle_term(f"<{self._prefixes.get(found[1]) or self.fail()}{local}>")
        return None

    def constant(self) -> Constant | None:
        if found := self.token(_STRING):
            if language := self.token(_LANGUAGE):
                return self._turtle_term(found[0] + language[0])
            return self._turtle_term(f"{found[0]}^^{self.iri()}" if self.symbol("^^") else found[0])
        if found := self.token(_NUMBER):
            return self._turtle_term(found[0])
        if truth := self.keyword("TRUE", "FALSE"):
            return ox.Literal(truth == "TRUE")
        return self.iri()

    def _turtle_term(self, text: str) -> Any:
        """Turtle spells terms as SPARQL does. A store gives a literal its canonical form, as Oxigraph's queries do."""
        try:
            [quad] = ox.parse(f"<a:s> <a:p> {text} .", ox.RdfFormat.TURTLE, base_iri=self._base)
        except SyntaxError:
            self.fail()
        if isinstance(quad.object, ox.NamedNode) or text[-1] in "'\"":
            return quad.object
        store = ox.Store()
        store.add(quad)
        return next(iter(store)).object

    def _move_to(self, position: int) -> None:
        space = _SPACE.match(self._text, position)
        self._position = space.end() if space else position
