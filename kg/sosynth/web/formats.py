"""A query's result as bytes in the standard formats."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa
import pyarrow.compute as pc
import pyoxigraph as ox
from starlette.exceptions import HTTPException

from sosynth.rdf.namespaces import PREFIXES
from sosynth.rdf.triples import join
from sosynth.sparql.guard import QueryError
from sosynth.sparql.terms import Terms
from sosynth.web import solutions

Serializers = dict[str, Callable[[pa.Table], bytes]]
"""By media type, the default first."""

MAX_RESULT_BYTES = 256 * 2**20
_RESULTS = {
    "application/sparql-results+json": ox.QueryResultsFormat.JSON,
    "application/sparql-results+xml": ox.QueryResultsFormat.XML,
    "text/csv": ox.QueryResultsFormat.CSV,
    "text/tab-separated-values": ox.QueryResultsFormat.TSV,
    "application/json": ox.QueryResultsFormat.JSON,
    "application/xml": ox.QueryResultsFormat.XML,
}
_BY_COLUMN = {
    ox.QueryResultsFormat.JSON: solutions.as_json,
    ox.QueryResultsFormat.XML: solutions.as_xml,
    ox.QueryResultsFormat.CSV: solutions.as_csv,
}
_GRAPHS = {
    "text/turtle": ox.RdfFormat.TURTLE,
    "application/n-triples": ox.RdfFormat.N_TRIPLES,
    "application/rdf+xml": ox.RdfFormat.RDF_XML,
    "application/ld+json": ox.RdfFormat.JSON_LD,
}


def serializers(form: str) -> Serializers:
    if form in ("CONSTRUCT", "DESCRIBE"):
        return {name: partial(_graph, format) for name, format in _GRAPHS.items()}
    return {name: partial(_boolean if form == "ASK" else _select, each) for name, each in _RESULTS.items()}


def _checked_xml(xml: bytes) -> bytes:
    """Oxigraph writes control characters bare. A parser reads a bare CR as LF, and stops at the others."""
    # The second is what Oxigraph makes of a predicate that does not end in an XML name.
    if re.search(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]", xml) or b"<oxprefix: " in xml:
        raise HTTPException(406, "XML cannot hold a character or a predicate of this result; accept another format")
    return xml.replace(b"\r", b"&#13;")


def _boolean(format: ox.QueryResultsFormat, result: pa.Table) -> bytes:
    truth = json.dumps({"head": {}, "boolean": bool(Terms(result["result"]).column()[0])})
    return ox.parse_query_results(truth, ox.QueryResultsFormat.JSON).serialize(format=format) or b""


def _select(format: ox.QueryResultsFormat, result: pa.Table) -> bytes:
    within_limit(result)
    if format in _BY_COLUMN and solutions.is_plain(result):
        return _BY_COLUMN[format](result)
    header = "\t".join(f"?{name}" for name in result.column_names) + "\n"
    rows = _lines(result, "\n") if result.columns else [b"\n" * len(result)]
    tsv = b"".join([header.encode(), *rows])
    if format == ox.QueryResultsFormat.TSV:
        return tsv
    content = ox.parse_query_results(tsv, ox.QueryResultsFormat.TSV).serialize(format=format) or b""
    return _checked_xml(content) if format == ox.QueryResultsFormat.XML else content


def _graph(format: ox.RdfFormat, result: pa.Table) -> bytes:
    triples = ox.parse(b"".join(_lines(within_limit(result), " .\n")), ox.RdfFormat.TURTLE, lenient=True)
    prefixes = PREFIXES if format == ox.RdfFormat.TURTLE else {}
    try:
        content = ox.serialize(triples, format=format, prefixes=prefixes) or b""
    except OSError as error:
        raise HTTPException(406, f"these triples have no {format.name} form ({error}); accept text/turtle") from error
    return _checked_xml(content) if format == ox.RdfFormat.RDF_XML else content


def _lines(result: pa.Table, end: str) -> Iterator[pa.Buffer]:
    """The rows with tabs between their terms, which makes both TSV results and Turtle."""
    for batch in result.to_batches(solutions.BATCH_ROWS):
        yield solutions.separated([join(column).fill_null("") for column in batch.columns], "\t", end)


def within_limit(result: pa.Table) -> pa.Table:
    """A response is built in memory, where each repeat of a term is spelled out."""
    size = len(result) * result.num_columns + sum(
        pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices), min_count=0).as_py()
        for column in result.columns
        for chunk in column.chunks
    )
    if size > MAX_RESULT_BYTES:
        remedy = "add a LIMIT, or use `sosynth query` or `sosynth export`"
        raise QueryError(f"the result is over {MAX_RESULT_BYTES // 2**20} MiB; {remedy}")
    return result
