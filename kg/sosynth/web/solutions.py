"""A SELECT's rows in the SPARQL result formats, written by column. Each distinct term is formatted once.

This covers terms that need no escaping, which is nearly all stored data. Oxigraph writes the other results, row by row.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from sosynth.rdf.namespaces import iri
from sosynth.rdf.triples import join

BATCH_ROWS = 20_000
_PLAIN_TEXT = r"""[^\x00-\x1f"'\\<>&,]*"""
_PLAIN_TERM = rf'^(<{_PLAIN_TEXT}>|"{_PLAIN_TEXT}"(\^\^<{_PLAIN_TEXT}>)?|[-+.0-9eE]+|true|false)$'
_BARE_DATATYPES = {
    "xsd:integer": r"^[-+]?\d+$",
    "xsd:decimal": r"^[-+]?\d*\.\d+$",
    "xsd:double": r"^[-+.0-9]+[eE]",
    "xsd:boolean": "^(true|false)$",
}
"""Turtle writes these without quotes."""


@dataclass(frozen=True)
class TermSyntax:
    """Each gives the texts and columns that make up a cell."""

    iri: Callable[[pa.Array], tuple[object, ...]]
    string: Callable[[pa.Array], tuple[object, ...]]
    typed: Callable[[pa.Array, pa.Array | str], tuple[object, ...]]


_JSON = TermSyntax(
    iri=lambda value: ('{"type":"uri","value":"', value, '"}'),
    string=lambda value: ('{"type":"literal","value":"', value, '"}'),
    typed=lambda value, datatype: ('{"type":"literal","value":"', value, '","datatype":"', datatype, '"}'),
)
_XML = TermSyntax(
    iri=lambda value: ("<uri>", value, "</uri>"),
    string=lambda value: ("<literal>", value, "</literal>"),
    typed=lambda value, datatype: ('<literal datatype="', datatype, '">', value, "</literal>"),
)
_CSV = TermSyntax(iri=lambda value: (value,), string=lambda value: (value,), typed=lambda value, _: (value,))


def is_plain(result: pa.Table) -> bool:
    dictionaries = [chunk.dictionary for column in result.columns for chunk in column.chunks]
    matches = (pc.all(pc.match_substring_regex(each, _PLAIN_TERM), min_count=0).as_py() for each in dictionaries)
    return bool(result.columns) and len(result) > 0 and all(matches)


def as_json(result: pa.Table) -> bytes:
    names = ",".join(f'"{name}"' for name in result.column_names)
    rows = []
    for cells in _batches(result, _JSON, ',"{name}":', ""):
        members = pc.binary_replace_slice(join(*cells), 0, 1, "")  # Without the first one's comma.
        rows.append(contents(join(",{", members, "}")))
    return b"".join(
        [f'{{"head":{{"vars":[{names}]}},"results":{{"bindings":['.encode(), rows[0][1:], *rows[1:], b"]}}"]
    )


def as_xml(result: pa.Table) -> bytes:
    variables = "".join(f'<variable name="{name}"/>' for name in result.column_names)
    head = f'<?xml version="1.0"?><sparql xmlns="http://www.w3.org/2005/sparql-results#"><head>{variables}</head>'
    batches = _batches(result, _XML, '<binding name="{name}">', "</binding>")
    rows = (contents(join("<result>", *cells, "</result>")) for cells in batches)
    return b"".join([head.encode(), b"<results>", *rows, b"</results></sparql>"])


def as_csv(result: pa.Table) -> bytes:
    rows = (separated(cells, ",", "\r\n") for cells in _batches(result, _CSV, "", ""))
    return b"".join([",".join(result.column_names).encode(), b"\r\n", *rows])


def separated(columns: list[pa.Array], separator: str, end: str) -> pa.Buffer:
    pieces = [piece for column in columns for piece in (separator, column)]
    return contents(join(*pieces[1:], end))


def contents(texts: pa.Array) -> pa.Buffer:
    """The bytes of a newly made array's texts, end to end."""
    return texts.buffers()[2][: pc.sum(pc.binary_length(texts), min_count=0).as_py()]


def _batches(result: pa.Table, syntax: TermSyntax, before: str, after: str) -> Iterator[list[pa.Array]]:
    """The cells of each column, between `before` and `after`. An unbound one is empty."""
    columns = [column.combine_chunks() for column in result.columns]
    formatted = [
        join(before.format(name=name), _formatted(join(column.dictionary), syntax), after)
        for name, column in zip(result.column_names, columns, strict=True)
    ]
    for start in range(0, len(result), BATCH_ROWS):
        codes = (column.indices[start : start + BATCH_ROWS] for column in columns)
        yield [cells.take(own).fill_null("") for cells, own in zip(formatted, codes, strict=True)]


def _formatted(terms: pa.Array, syntax: TermSyntax) -> pa.Array:
    def typed(literals: pa.Array) -> tuple[object, ...]:
        halves = pc.split_pattern(_unbracketed(literals), '"^^<')
        return syntax.typed(pc.list_element(halves, 0), pc.list_element(halves, 1))

    is_iri, is_quoted = pc.starts_with(terms, "<"), pc.starts_with(terms, '"')
    is_string = pc.ends_with(terms, '"')
    cells = terms
    for is_kind, pieces in (
        (is_iri, lambda own: syntax.iri(_unbracketed(own))),
        (is_string, lambda own: syntax.string(_unbracketed(own))),
        (pc.and_not(is_quoted, is_string), typed),
        (pc.invert(pc.or_(is_iri, is_quoted)), lambda own: syntax.typed(own, _bare_datatypes(own))),
    ):
        if is_kind.true_count == len(terms) > 0:
            return join(*pieces(terms))
        if is_kind.true_count:
            cells = pc.replace_with_mask(cells, is_kind, join(*pieces(terms.filter(is_kind))))
    return cells


def _unbracketed(terms: pa.Array) -> pa.Array:
    return pc.binary_slice(terms.view(pa.large_binary()), 1, -1).view(terms.type)


def _bare_datatypes(terms: pa.Array) -> pa.Array:
    matches = [pc.match_substring_regex(terms, pattern) for pattern in _BARE_DATATYPES.values()]
    return pc.case_when(pc.make_struct(*matches), *map(iri, _BARE_DATATYPES))
