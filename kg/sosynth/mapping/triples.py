"""Node tables as N-Triples or Turtle, by the rules of the schema: for servers, dumps, exports and the fallback."""

import re
from collections.abc import Iterator, Mapping
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.mapping import kinds
from sosynth.mapping.iris import PartIris
from sosynth.mapping.rendering import render, render_distinct
from sosynth.mapping.schema import PART_COLUMNS, TABLES, NodeTable, TermMap
from sosynth.rdf.namespaces import PREFIXES
from sosynth.rdf.triples import as_bytes, join

_CHUNK_ROWS = 10_000
"""About 10 MB of N-Triples."""
_Terms: TypeAlias = pa.Array | str
"""One for each row, or the same for all."""


def table_ntriples(tables: Mapping[str, pa.Table], iris: PartIris) -> Iterator[bytes]:
    """In chunks of whole lines, with each node's triples together."""
    for nodes, statements in _chunks(tables, iris, abbreviate=False):
        lines = (_unless_null(nodes, " ", predicate, " ", value, " .\n") for predicate, value in statements)
        yield as_bytes(join(*(piece for line in lines for piece in line)))


def table_turtle(tables: Mapping[str, pa.Table], iris: PartIris) -> Iterator[bytes]:
    """In chunks of whole statements, which use the predeclared prefixes."""
    for nodes, (first, *others) in _chunks(tables, iris, abbreviate=True):  # Every row has its table's first rule.
        lines = (_unless_null(" ;\n\t", predicate, " ", value) for predicate, value in others)
        yield as_bytes(join(nodes, " ", first[0], " ", first[1], *(piece for line in lines for piece in line), " .\n"))


def _chunks(
    tables: Mapping[str, pa.Table], iris: PartIris, abbreviate: bool
) -> Iterator[tuple[pa.Array, list[tuple[_Terms, _Terms]]]]:
    for name, rows in tables.items():
        for start in range(0, len(rows), _CHUNK_ROWS):
            yield _statements(TABLES[name], rows.slice(start, _CHUNK_ROWS), iris, abbreviate)


def _statements(
    table: NodeTable, rows: pa.Table, iris: PartIris, abbreviate: bool
) -> tuple[pa.Array, list[tuple[_Terms, _Terms]]]:
    """The rows' nodes, and the predicate and the object of each rule that some row has."""
    columns = {name: rows[name].combine_chunks() for name in rows.column_names}
    columns |= {name: pa.array(np.full(len(rows), index, np.int32)) for index, name in enumerate(PART_COLUMNS)}

    def terms(term_map: TermMap) -> _Terms:
        if term_map.constant:
            return _prefixed(f"<{term_map.constant}>") if abbreviate else f"<{term_map.constant}>"
        encoded = render_distinct(term_map.kind, [columns[name] for name in term_map.columns], iris)
        distinct = _abbreviated(term_map.kind, encoded.dictionary) if abbreviate else encoded.dictionary
        return distinct.take(encoded.indices)

    nodes = render(table.node.kind, [columns[name] for name in table.node.columns], iris)
    return nodes, [
        (terms(rule.predicate), terms(each))
        for rule in table.rules
        for each in rule.objects
        if all(columns[name].null_count < len(rows) for name in each.required_columns)
    ]


def _unless_null(*pieces: _Terms) -> list[_Terms]:
    """Pieces to join, which give no text at all for a row where one is null."""
    has_nulls = any(not isinstance(each, str) and each.null_count for each in pieces)
    return [join(*pieces).fill_null("")] if has_nulls else list(pieces)


def _abbreviated(kind: kinds.TermKind, terms: pa.Array) -> pa.Array:
    if kind == kinds.IRI:
        return pa.array(map(_prefixed, terms.to_pylist()), kinds.VARCHAR)
    if kind.datatype and kind != kinds.STRING:
        return pc.replace_substring(terms, f"<{kind.datatype}>", _prefixed(f"<{kind.datatype}>"))
    return terms


def _prefixed(term: str) -> str:
    for prefix, namespace in PREFIXES.items():
        if term.startswith(f"<{namespace}") and re.fullmatch(r"\w[\w-]*", local := term[len(namespace) + 1 : -1]):
            return "a" if (prefix, local) == ("rdf", "type") else f"{prefix}:{local}"
    return term
