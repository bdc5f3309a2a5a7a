"""Results and query texts, checked against Oxigraph's own reading of them."""

import io

import pyoxigraph as ox
import pytest
import rdflib
from hypothesis import given
from hypothesis import strategies as st
from starlette.exceptions import HTTPException

from sosynth.sparql import lexer
from sosynth.sparql.results import read_tsv
from sosynth.web import editor, formats, solutions

# XML 1.0 has no way to write the other control characters.
TEXT = st.text(st.characters(exclude_categories=["Cc", "Cs", "Cn"]) | st.sampled_from("\t\n\r\"'\\<&,"), max_size=6)
TERMS = st.one_of(
    st.builds(ox.Literal, TEXT | st.floats() | st.integers() | st.booleans()),
    st.builds(ox.Literal, TEXT, language=st.just("en")),
    st.sampled_from([ox.NamedNode("urn:x:é"), ox.NamedNode("http://www.w3.org/ns/sosa/Observation")]),
)


def table(names, rows):
    lines = ["\t".join(f"?{name}" for name in names), *("\t".join(str(each or "") for each in row) for row in rows)]
    return read_tsv(["".join(f"{line}\n" for line in lines).encode()])


@given(st.lists(st.tuples(TERMS | st.none(), TERMS | st.none()), max_size=4))
def test_solutions_come_back_exact(rows):
    for name, write in formats.serializers("SELECT").items():
        if name != "text/csv":
            read = ox.parse_query_results(write(table("ab", rows)), ox.QueryResultsFormat.from_media_type(name))
            assert [tuple(each) for each in read] == rows, name


PLAIN = [
    "<urn:é#a>",
    '""',
    '"é ."',
    '"^^"',
    '"1"^^<urn:t>',
    "-1",
    "+.5",
    "1.5",
    "1e3",
    "-1.E-3",
    "true",
    "false",
    None,
]


@given(st.lists(st.tuples(st.sampled_from(PLAIN), st.sampled_from(PLAIN)), min_size=1, max_size=5))
def test_plain_terms_are_written_as_oxigraph_writes_them(rows):
    result = table("ab", rows)
    assert solutions.is_plain(result)
    tsv = formats.serializers("SELECT")["text/tab-separated-values"](result)
    for format, write in formats._BY_COLUMN.items():
        assert write(result) == ox.parse_query_results(tsv, ox.QueryResultsFormat.TSV).serialize(format=format)


@given(st.sets(TERMS, max_size=4))
def test_triples_come_back_exact(objects):
    rows = [(ox.NamedNode("urn:s"), ox.NamedNode("https://example.org/p"), each) for each in objects]
    for name, write in formats.serializers("CONSTRUCT").items():
        read = ox.parse(write(table(["subject", "predicate", "object"], rows)), ox.RdfFormat.from_media_type(name))
        assert {each.object for each in read} == objects, name


def test_a_long_result_keeps_every_row_in_order():
    numbers = range(1, 2 * solutions.BATCH_ROWS + 2)
    written = formats.serializers("SELECT")["text/csv"](table("n", zip(numbers)))
    assert written.decode().split() == ["n", *map(str, numbers)]


def test_another_xml_parser_reads_line_ends_as_they_are():
    written = formats.serializers("SELECT")["application/sparql-results+xml"](table("a", [[ox.Literal("a\r\nb")]]))
    assert [str(row.a) for row in rdflib.query.Result.parse(io.BytesIO(written), format="xml")] == ["a\r\nb"]


@pytest.mark.parametrize("predicate", ["https://example.org/1/", "http://www.w3.org/1999/02/22-rdf-syntax-ns#li"])
def test_triples_that_have_no_xml_form_are_refused(predicate):
    triples = table(["subject", "predicate", "object"], [["<urn:s>", f"<{predicate}>", 1]])
    with pytest.raises(HTTPException, match="406"):
        formats.serializers("CONSTRUCT")["application/rdf+xml"](triples)


def test_the_page_gets_its_first_rows_as_text(monkeypatch):
    monkeypatch.setattr(editor, "PAGE_ROWS", 1)
    result = table("ab", [[2**53 + 1, ox.NamedNode("http://www.w3.org/ns/sosa/Sensor")], [None, ox.Literal("=1+1")]])
    assert editor.first_rows(result) == [
        {"name": "a", "numeric": True, "cells": ["9007199254740993"]},
        {"name": "b", "numeric": False, "cells": ["sosa:Sensor"]},
    ]


GAPS = st.sampled_from([" ", "\n", " # ASK FROM <urn:a> '\n", "\t#\r\n"])
PROLOGUES = ["PREFIX select: <urn:#ask>", "prefix from:<urn:from'>", "BASE <urn:describe/>"]
HEADS = {
    "SELECT": 'SELECT ?from ("FROM <urn:a>" AS $ask) (1<2 AS ?c)',
    "ASK": "ask",
    "CONSTRUCT": "Construct{ from:from select:x '''it's\nFROM from:a''', \"\\\"\"@from }",
    "DESCRIBE": "DESCRIBE ?from",
}
CLAUSES = ["FROM <urn:a>", "from<urn:#b>", "FROM NAMED from:a\\#b", "FROM # named\n NAMED<urn:c>", "From from:"]


@given(st.sampled_from(sorted(HEADS)), st.permutations(PROLOGUES), st.lists(st.sampled_from(CLAUSES)), GAPS)
def test_keywords_are_told_from_names_texts_and_comments(form, prologue, clauses, gap):
    def query(own):
        return gap + gap.join([*prologue, HEADS[form], *own, "{ ?from from:from 'FROM <urn:a>' }"])

    ox.Store().query(query(clauses))
    assert lexer.form_of(query(clauses)) == form
    bare = lexer.without_from(query(clauses))
    assert len(bare) == len(query(clauses))
    assert bare.replace(gap, " ").split() == query([]).replace(gap, " ").split()


@given(st.lists(st.sampled_from([*"\"'<>#\\\n:? ", "FROM", "named", "ASK", '"""'])).map("".join))
def test_any_text_is_only_ever_blanked(text):
    assert lexer.form_of(text) in ("", "ASK")
    assert all(after in (before, " ") for before, after in zip(text, lexer.without_from(text), strict=True))


@pytest.mark.parametrize("unit", ["<", '"\\', "'''", "FROM#", "FROM ", "a"])
def test_unfinished_tokens_do_not_take_quadratic_time(unit):
    assert lexer.form_of(unit * 100_000) == ""
