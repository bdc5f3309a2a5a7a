import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth import SosynthError
from sosynth.observations.vocabulary import Vocabulary
from sosynth.sparql import diagnostics, library
from sosynth.sparql.guard import QueryError, refuse_network
from sosynth.sparql.tokens import KEYWORDS, tokenize
from sosynth.web.ontology import own_terms

SHIPPED = [file.read_text("utf-8") for folder in ("reports", "views") for file in library.shipped(folder).values()]
GROUPED = "SELECT {} (COUNT(*) AS ?n) {{\n  #include observation\n}}\nGROUP BY {}\nORDER BY ?n"

# The wrong word stands between « and ».
ERRORS = {
    GROUPED.format("«?subjct»", "?subject"): "did you mean ?subject?",
    GROUPED.format("?subject", "«?subjct»"): "did you mean ?subject?",
    GROUPED.format("?subject «?label»", "?subject"): "add it to GROUP BY",
    "SELECT * {\n  #include observation\n  «FILTR» (?value > 100)\n}": "did you mean FILTER?",
    "SELECT * {\r\n  #include «observations»\r\n}": "no such fragment",
    "«SELCT» * { ?s ?p ?o }": "did you mean SELECT?",
    "SELECT * { ?s ?p ?o } «LIMT» 3": "did you mean LIMIT?",
    "SELECT * { ?s ?p ?o } ORDER «?s»": "cannot follow ORDER",
    "SELECT * { ?s ?p ?o } «LIMIT»": "cannot end after",
    "SELECT * { ?s ?p ?o FILTER («strlenn»(?o) > -1.5e3) }": "did you mean STRLEN?",
    "SELECT * { ?s ?p '''😀\n'''@en, '1'^^xsd:int . ?s «ssoa:observes» ?o }": "did you mean sosa:?",
    "SELECT * { ?s ?p ?o\n «?a» ?b ?c }": "missing term, dot",
    "SELECT * { ?s ?p «}»": "missing term",
    "SELECT * { ?s ?p «steps» }": "put ? before a variable",
    "SELECT * «{» ?s ?p ?o OPTIONAL { ?s ?p ?v }": "add its }",
    "SELECT * { ?s ?p ?o FILTER «(»(?o > 1) }": "add its )",
    "SELECT * { ?s ?p ?o } «}»": "closes nothing",
    'SELECT * { ?s ?p «"steps . }»\n': "no end",
    "SELECT * { ?s ?p ?o BIND (1 AS «?o») }": "has a value already",
    "SELECT ?s «?s» { ?s ?p ?o }": "selected twice",
    "SELECT * { { SELECT «?p» (COUNT(*) AS ?n) { ?s ?p ?o } } ?a ?b ?c }": "not grouped",
    "«»# nothing": "empty",
}
WARNINGS = {
    "SELECT «?subjct» { ?subject ?p ?o }": "did you mean ?subject?",
    "SELECT * { ?s ?p ?value FILTER («?valeu» > 1) }": "did you mean ?value?",
    "SELECT ?subject { ?subject a ?class . «?subjct» sos:name ?name }": "used only here",
    "SELECT * { ?o sosa:observedProperty «prop:heart_rate» }": "did you mean prop:heart-rate?",
}


def unmarked(text):
    return text.replace("«", "").replace("»", "")


def marked(text, diagnostic):
    return f"{text[: diagnostic.start]}«{text[diagnostic.start : diagnostic.end]}»{text[diagnostic.end :]}"


@pytest.mark.parametrize("expected", ERRORS)
def test_an_error_marks_the_wrong_word(expected):
    typed = unmarked(expected)
    with pytest.raises(diagnostics.LocatedError) as raised, diagnostics.located_errors(typed):
        refuse_network(library.expanded(typed))
    assert marked(typed, raised.value.diagnostic) == expected
    assert ERRORS[expected] in str(raised.value)


@pytest.mark.parametrize("expected", WARNINGS)
def test_a_likely_typo_in_a_valid_query_is_marked(expected):
    [found] = diagnostics.warnings(unmarked(expected), own_terms(Vocabulary()))
    assert (marked(unmarked(expected), found), WARNINGS[expected] in found.cause) == (expected, True)


def test_no_shipped_query_draws_a_warning():
    assert [str(each) for text in SHIPPED for each in diagnostics.warnings(text, own_terms(Vocabulary()))] == []


@given(st.sampled_from(SHIPPED), st.data())
def test_any_misspelt_keyword_of_a_shipped_query_is_found(text, data):
    words = [each for each in tokenize(text) if text[each.start : each.end].upper() in KEYWORDS]
    word = data.draw(st.sampled_from(words))
    found = diagnostics.syntax_error(f"{text[: word.start]}q{text[word.start :]}")
    assert (found.start, found.end, found.line) == (word.start, word.end + 1, text.count("\n", 0, word.start) + 1)


PIECES = [*"{}()[]<>\"'\\#.;:?$*\n é", "SELECT ", " AS ", "?a", "GROUP", "VALUES", "'''", "\n#include start\n", "1."]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gets_a_place_inside_it(text):
    try:
        refuse_network(library.expanded(text))
        found = diagnostics.warnings(text, ())
    except (QueryError, library.UnknownFragmentError):
        found = [diagnostics.syntax_error(text)]
    assert all(0 <= each.start <= each.end <= len(text) for each in found)


@pytest.mark.parametrize("unit", ["<", '"\\', "'''", "a.", "1.", "a-"])
def test_unfinished_tokens_do_not_take_quadratic_time(unit):
    assert "".join(each.text for each in tokenize(unit * 30_000)) == unit * 30_000


def test_the_python_api_names_the_line_as_typed(workspace):
    with pytest.raises(SosynthError, match="line 3, column 1: FILTR is not a SPARQL word"):
        workspace.query("SELECT * {\n#include observation\nFILTR (true) }")
