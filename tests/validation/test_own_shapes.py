import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from validation.samples import EX, SAMPLE, checked, parse, shapes_file

from sosynth.errors import InputError
from sosynth.validation import file_blocks, pyshacl_engine

DATA = parse(SAMPLE)
RESULT = "<http://www.w3.org/ns/sosa/hasSimpleResult>"
OVER_100 = f"SELECT $this ?value WHERE {{ $this {RESULT} ?value FILTER (isNumeric(?value) && ?value > 100) }}"


def with_query(query):
    return f''':S sh:targetClass sosa:Observation ;
        sh:sparql [ sh:message "{{?value}} is high" ; sh:select """{query}""" ] .'''


@pytest.fixture
def server():
    """A local address that nothing may call."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def parse_request(self):
            calls.append(self.raw_requestline)
            return False

    with HTTPServer(("127.0.0.1", 0), Handler) as listening:
        threading.Thread(target=listening.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{listening.server_port}/"
        listening.shutdown()
    assert not calls


@pytest.mark.parametrize(
    ("shapes", "focus"),
    [
        (with_query(OVER_100), "sitting"),
        (":S sh:targetNode :file ; sh:closed true ; sh:ignoredProperties (rdf:type) .", "file"),
        (":S sh:targetNode :model ; sh:path [ sh:oneOrMorePath prov:wasGeneratedBy ] ; sh:maxCount 0 .", "model"),
        (":S sh:targetNode :both ; sh:path :p ; sh:qualifiedValueShape [] ; sh:qualifiedMinCount 1 .", "both"),
        (':S sh:targetClass sos:Person ; sh:path sos:name ; sh:languageIn ("en") .', "ann"),
        (":S sh:targetNode :fit ; sh:property [ sh:path prov:used ; sh:class sos:Part ; sh:node :S ] .", "fit"),
        (f':S sh:target [ sh:select """{OVER_100}""" ] ; sh:class sos:Part .', "sitting"),
        ("sos:Stride a rdfs:Class, sh:NodeShape ; sh:property [ sh:path sos:name ; sh:minCount 1 ] .", "stride"),
        (
            """:Is a sh:ConstraintComponent ; sh:parameter [ sh:path :is ] ;
                sh:validator [ a sh:SPARQLAskValidator ; sh:ask "ASK { FILTER ($value = $is) }" ] .
            :S sh:targetNode :fit ; sh:path sos:seed ; :is 7 .""",
            "fit",
        ),
    ],
)
def test_no_kind_of_shape_goes_unchecked(tmp_path, shapes, focus):
    report = checked(DATA, shapes=shapes_file(tmp_path, shapes))
    assert set(report.results["focus"]) == {EX + focus} and not report.conforms


def test_pyshacl_gets_only_the_shapes_that_need_it(tmp_path, monkeypatch):
    handed, results = [], pyshacl_engine.results
    monkeypatch.setattr(pyshacl_engine, "results", lambda *given: handed.extend(given[2]) or results(*given))
    plain = ":T sh:targetClass sos:Person ; sh:property [ sh:path attr:diagnosis ; sh:minCount 1 ] ."
    report = checked(DATA, shapes=shapes_file(tmp_path, with_query(OVER_100) + plain))
    assert handed == [f"<{EX}S>"]
    assert list(report.results["message"]) == ["700e0 is high", "attr:diagnosis breaks sh:minCount 1"]


@pytest.mark.parametrize("engine", ["fast", "pyshacl"])
def test_the_ontology_is_seen_but_not_checked(tmp_path, engine):
    shapes = ":S sh:targetClass sos:Property ; sh:property [ sh:path rdfs:comment ; sh:minCount 1 ] ."
    report = checked(DATA, shapes=shapes_file(tmp_path, shapes), engine=engine)
    assert list(report.results["focus"]) == ["https://w3id.org/sosynth/property/mood"]


@pytest.mark.parametrize(
    "shapes", ["", ":S sh:targetClass :Typo ; sh:class :Other .", ":S sh:targetNode :ann ; sh:deactivated true ."]
)
def test_shapes_that_match_nothing_do_not_pass(tmp_path, shapes):
    report = checked(DATA, shapes=shapes_file(tmp_path, shapes))
    assert not report.conforms and "No node matches a shape in" in report.summary()


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (":S sh:targetNode :ann ; sh:path :p ; sh:mincount 1 .", "no sh:mincount; write sh:minCount"),
        (":S sh:targetNode :ann ; sh:property :T . :U sh:targetclass :C .", "no sh:targetclass; write sh:targetClass"),
        (':S sh:targetNode :ann ; sh:path :p ; sh:minCount "one" .', "cannot run the shapes"),
        (':S sh:targetNode :ann ; sh:pattern "(" .', "not an XPath regular expression"),
        (':S sh:targetNode :ann ; sh:pattern "a" ; sh:flags "g" .', "there is no flag g"),
        (":S sh:targetNode :ann ; sh:class :C . :U sh:targetclass :C .", "no sh:targetclass"),
        (":S sh:targetNode :ann ; sh:in :list . :list rdf:first 1 ; rdf:rest :list .", "cannot run the shapes"),
        (":S sh:targetNode :ann ; sh:path _:p . _:p sh:inversePath _:p .", "contains itself"),
        (":S sh:targetNode :ann ; sh:rule [] .", "sh:rule is not run"),
        (with_query("SELECT $this WHERE {"), "does not parse"),
    ],
)
def test_a_faulty_shape_is_refused_quietly(tmp_path, capfd, shapes, message):
    with pytest.raises(InputError, match=f"own.ttl: .*{message}"):
        checked(DATA, shapes=shapes_file(tmp_path, shapes))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT $this WHERE { SERVICE <URL> { $this ?p ?o } }",
        "SELECT $this FROM <URL> WHERE { $this ?p ?o }",
        # A comment to Oxigraph, while rdflib reads the escape as a line break.
        "SELECT $this WHERE { $this ?p ?o #\\\\u000A \\\\u0053ERVICE <URL> { ?a ?b ?c }\n }",
    ],
)
def test_a_query_in_a_shape_cannot_reach_the_network(tmp_path, server, query):
    with pytest.raises(InputError, match="not allowed"):
        checked(DATA, shapes=shapes_file(tmp_path, with_query(query.replace("URL", server))))


def test_imports_and_contexts_are_not_fetched(tmp_path, server):
    imports = f":o a owl:Ontology ; owl:imports <{server}> ."
    shapes = shapes_file(tmp_path, imports + with_query(OVER_100))
    assert len(checked(DATA + parse(imports), shapes=shapes).results) == 1
    (tmp_path / "data.jsonld").write_text(f'{{"@context": "{server}", "@id": "a"}}')
    with pytest.raises(InputError, match="nothing is fetched"):
        file_blocks(tmp_path / "data.jsonld")
