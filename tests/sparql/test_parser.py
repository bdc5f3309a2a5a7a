"""The parser on spellings of generated queries. `tests/rewriter` checks what its algebra means."""

import random
import re
from contextlib import suppress

import pyoxigraph as ox
import pytest
from rewriter.generated import QueryGenerator

from sosynth.sparql.algebra import BasicPattern, Call, UnsupportedError, Variable
from sosynth.sparql.parser import parse
from sosynth.sparql.scope import Scope, run_query

QUERIES = [QueryGenerator(seed).query()[0] for seed in range(150)]
_OPAQUE = r"""<[^ <>]*>|"(?:\\.|[^"\\])*"|'[^']*'"""


def respelled(query, pattern, replacement):
    """Outside IRIs and texts."""
    return re.sub(f"({_OPAQUE})|{pattern}", lambda found: found[1] or replacement(found[0]), query)


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r" (?=[{}(),;&|=*/!])|(?<=[{}(),;&|*/]) ", lambda _: ""),
        (" ", lambda _: "\t# } 'FILTER <\r\n"),
        (r"(?<![\w:?-])[A-Z_]{2,}\b(?!:)", str.lower),
        (r"\?(?=\w)", lambda _: "$"),
    ],
    ids=["no spaces", "comments", "lower case", "dollars"],
)
def test_spelling_does_not_change_the_algebra(pattern, replacement):
    for query in QUERIES:
        assert parse(respelled(query, pattern, replacement)) == parse(query), query


def test_a_damaged_query_is_parsed_or_left_to_oxigraph():
    rng, parsed = random.Random(0), 0
    for query in QUERIES * 10:
        start = rng.randrange(len(query))
        damaged = (
            query[:start]
            + rng.choice(["", "", *"{}()[].;,<>'\"?^|/*+-#\\é", " a "])
            + query[start + rng.randrange(4) :]
        )
        with suppress(UnsupportedError):
            parse(damaged)
            parsed += 1
    assert 100 < parsed < 1400


def test_the_context_tells_an_operator_from_an_iri_and_a_path_from_a_variable():
    query = "SELECT ?o{?s a?o;<a:p>?o.FILTER(?s<?o&&?o>-1)}"
    run_query(ox.Store(), query, Scope())
    inner = parse(query).pattern.pattern
    assert isinstance(inner.pattern, BasicPattern)
    assert [each.object for each in inner.pattern.quads] == [Variable("o")] * 2
    less, more = Call("<", (Variable("s"), Variable("o"))), Call(">", (Variable("o"), Call("-", (ox.Literal(1),))))
    assert inner.conditions == (Call("&&", (less, more)),)
