"""Runs a query through the rewriter and on Oxigraph, over the same graphs."""

import math
from collections import Counter
from itertools import islice

import pyoxigraph as ox

from sosynth import rewriter
from sosynth.rdf.namespaces import iri
from sosynth.sparql.algebra import UnsupportedError
from sosynth.sparql.control import QueryControl
from sosynth.sparql.parser import parse
from sosynth.sparql.scope import run_query
from sosynth.sparql.terms import parse_term


def expected(triples, query, scope, max_rows=None):
    """The variables, and the rows as tuples of terms."""
    result = run_query(triples, query, scope)
    if isinstance(result, ox.QueryBoolean):
        return [], [(ox.Literal(bool(result)),)]
    if isinstance(result, ox.QueryTriples):
        return [], [tuple(each) for each in dict.fromkeys(result)]
    return [each.value for each in result.variables], [tuple(each) for each in islice(result, max_rows)]


def rewritten(dataset, query, names, spill):
    """Raises `UnsupportedError` where the store would fall back."""
    try:
        return rows_of(rewriter.execute(parse(query), names, dataset, spill, QueryControl()))
    except UnsupportedError as reason:
        assert not str(reason).startswith(("what DuckDB", "the syntax")), f"{query}\n{reason}"
        raise


def rows_of(result):
    columns = [column.terms for column in result.columns.values()]
    terms = [[parse_term(text) for text in each.dictionary.to_pylist()] for each in columns]
    cells = [
        [None if code is None else own[code] for code in column.indices.to_pylist()]
        for column, own in zip(columns, terms, strict=True)
    ]
    return list(zip(*cells, strict=True)) if cells else [()] * len(result)


def comparable(rows):
    """A sum of doubles depends on the order of adding, and a blank node's label means nothing."""

    def cell(term):
        if isinstance(term, ox.BlankNode):
            return "_:"
        if isinstance(term, ox.Literal) and term.datatype.value == iri("xsd:double") and len(term.value) > 12:
            number = float(term.value)
            return f'"{float(f"{number:.9g}"):.9g}"^^{term.datatype}' if math.isfinite(number) else str(term)
        return str(term)

    return [tuple(map(cell, row)) for row in rows]


def assert_same(found, wanted, query, ordered=False):
    found, wanted = comparable(found), comparable(wanted)
    if ordered:
        assert found == wanted, query
    extra, missing = Counter(found) - Counter(wanted), Counter(wanted) - Counter(found)
    assert not extra and not missing, f"{query}\nextra: {list(extra.items())[:3]}\nmissing: {list(missing.items())[:3]}"
