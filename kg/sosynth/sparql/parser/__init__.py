"""SPARQL 1.1 text to algebra, by recursive descent.

Oxigraph has already accepted the text and does not show what it parsed, so nothing here reports a syntax error:
whatever is not understood raises `UnsupportedError`, and is left to Oxigraph. rdflib's parser takes longer than most
queries take to run.

Each class adds one layer of the grammar to the one before: `Scanner`, `TripleParser`, `ExpressionParser` and
`QueryParser`.
"""

from sosynth.sparql.algebra import Query, UnsupportedError
from sosynth.sparql.parser.queries import QueryParser


def parse(text: str) -> Query:
    try:
        return QueryParser(text).query()
    except RecursionError:
        raise UnsupportedError("such deep nesting") from None
