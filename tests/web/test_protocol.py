"""The endpoint, as SPARQL clients use it."""

import csv
import io
import re

import pytest
import rdflib
import SPARQLWrapper
from rdflib.plugins.stores.sparqlstore import SPARQLStore

from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.web import formats, protocol
from support import ROOT

COUNT = "SELECT (COUNT(*) AS ?n) {} {{ {} {{ ?o a sosa:Observation }} }}"
ALL = COUNT.format("", "")


@pytest.fixture(scope="module")
def sets(study):
    return {each["name"]: each for each in study.datasets()}


@pytest.fixture
def wrapper(server):
    client = SPARQLWrapper.SPARQLWrapper(server.endpoint)
    client.addCustomHttpHeader("Authorization", f"Bearer {server.token}")
    return client


def count(client, query, **parameters):
    answer = client.get("/sparql", params={"query": query, **parameters})
    assert answer.headers["content-type"] == "application/sparql-results+json"
    return int(answer.json()["results"]["bindings"][0]["n"]["value"])


@pytest.mark.parametrize(("method", "way"), [("GET", "urlencoded"), ("POST", "urlencoded"), ("POST", "postdirectly")])
def test_sparqlwrapper_asks_in_all_three_ways(wrapper, sets, method, way):
    wrapper.setMethod(method)
    wrapper.setRequestMethod(way)
    wrapper.setReturnFormat("json")
    wrapper.addParameter("default-graph-uri", sets["study"]["graphs"][0])
    wrapper.setQuery('SELECT (COUNT(*) AS ?n) ("é+&;%" AS ?text) { ?o a sosa:Observation }')
    [row] = wrapper.queryAndConvert()["results"]["bindings"]
    assert (int(row["n"]["value"]), row["text"]["value"]) == (sets["study"]["observations"], "é+&;%")


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_sparqlwrapper_gets_xml_by_default(wrapper):
    wrapper.setQuery("ASK { ?o a sosa:Observation }")
    assert wrapper.queryAndConvert().getElementsByTagName("boolean")[0].firstChild.data == "true"
    wrapper.setQuery("DESCRIBE prop:steps")
    assert rdflib.Literal("55423-8") in set(wrapper.queryAndConvert().objects())


@pytest.mark.parametrize(("method", "format"), [("GET", "xml"), ("POST", "json"), ("POST_FORM", "tsv")])
def test_rdflib_reads_the_stored_values_exactly(server, study, sets, method, format):
    headers = {"Authorization": f"Bearer {server.token}"}
    store = SPARQLStore(server.endpoint, method=method, returnFormat=format, headers=headers)
    graph = rdflib.Graph(store, rdflib.URIRef(sets["sample"]["graphs"][0]))
    values = [each.toPython() for each in graph.objects(None, rdflib.SOSA.hasSimpleResult)]
    assert sorted(values) == sorted(study.observations("sample")["value"])


def test_the_form_of_a_query_decides_its_formats_and_not_its_variables(client):
    def asked(query, accept):
        return client.post("/sparql", data={"query": query}, headers={"Accept": accept})

    lookalike = (
        "SELECT ?subject ?predicate ?object { VALUES (?subject ?predicate ?object) { (prop:steps rdf:value 1) } }"
    )
    rows = list(csv.reader(io.StringIO(asked(lookalike, "text/turtle, text/csv;q=0.5, */*;q=0.1").text)))
    assert (rows[0], rows[1][2]) == (["subject", "predicate", "object"], "1")
    assert "results" in asked("SELECT (true AS ?result) {}", "*/*").json()
    assert asked("ASK { FILTER (false) }", "application/json").json()["boolean"] is False
    built = asked("CONSTRUCT { prop:steps rdf:value 0.1e0, [] } {}", "*/*")
    assert built.headers["content-type"] == "text/turtle; charset=utf-8"
    assert len(rdflib.Graph().parse(data=built.text, format="turtle")) == 2
    assert asked(r'SELECT ("\u0001" AS ?a) {}', "application/sparql-results+xml").status_code == 406
    assert asked("DESCRIBE prop:steps", "text/csv").status_code == asked(ALL, "text/turtle").status_code == 406


def test_graphs_in_the_request_replace_those_in_the_query(client, sets):
    [real], [synthetic] = sets["study"]["graphs"], sets["sample"]["graphs"]
    own = COUNT.format(f"FROM <{synthetic}>", "")
    assert count(client, own) == sets["sample"]["observations"] != sets["study"]["observations"]
    assert count(client, own, **{"default-graph-uri": [real, real]}) == sets["study"]["observations"]
    assert count(client, COUNT.format("", "GRAPH ?g"), **{"named-graph-uri": real}) == sets["study"]["observations"]
    assert count(client, ALL, **{"named-graph-uri": real}) == 0


def test_origin_and_dataset_narrow_and_nothing_widens(client, sets):
    assert count(client, ALL, dataset="study") == sets["study"]["observations"]
    assert count(client, ALL, origin="synthetic", **{"default-graph-uri": sets["study"]["graphs"]}) == 0
    assert count(client, "SELECT (COUNT(*) AS ?n) {\n#include observation\n}", origin="real") == count(
        client, ALL, origin="real"
    )


def test_a_graph_that_is_not_published_is_empty(workspace, connect):
    with workspace._backend.writing() as session:
        session.store.load("urn:stray", [b"<urn:o> <urn:p> <urn:secret> .\n"])
    query = "SELECT (COUNT(*) AS ?n) { { ?s ?p <urn:secret> } UNION { GRAPH ?g { ?s ?p <urn:secret> } } }"
    graphs = ["urn:stray", CATALOG_GRAPH, ONTOLOGY_GRAPH]
    with workspace.serve() as server, connect(server) as client:
        assert count(client, query, **{"default-graph-uri": graphs, "named-graph-uri": graphs}) == 0


def direct(body, kind="application/sparql-query"):
    return {"method": "POST", "content": body, "headers": {"Content-Type": kind}}


def get(accept="*/*", **parameters):
    return {"method": "GET", "params": parameters, "headers": {"Accept": accept}}


REFUSALS = {
    "no query": (get(), 400, "0 queries"),
    "two queries": (get(query=[ALL, ALL]), 400, "2 queries"),
    "syntax": (get(query="SELECT * { ?s"), 400, "does not parse"),
    "a file's name": (get(query=__file__), 400, "does not parse"),
    "unknown data set": (get(query=ALL, dataset="studi"), 400, "choose from study"),
    "unknown origin": (get(query=ALL, origin="both"), 400, "real or synthetic"),
    "accept": (get("json", query=ALL), 400, "Accept"),
    "latin-1": (direct('ASK { FILTER ("é") }'.encode("latin-1")), 400, "UTF-8"),
    "update as query": (direct("DROP ALL"), 400, "cannot change data"),
    "update in form": (direct("update=DROP+ALL", "application/x-www-form-urlencoded"), 403, "read-only"),
    "update": (direct("DROP ALL", "application/sparql-update"), 403, "read-only"),
    "put": (direct(ALL) | {"method": "PUT"}, 405, "Not Allowed"),
    "long query": (direct(ALL + " " * 2**20), 400, "1 MiB"),
    "long request": (direct(" " * (protocol.MAX_REQUEST_BYTES + 1)), 413, "Too Large"),
    "content type": (direct(ALL, "text/plain"), 415, "application/sparql-query"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_refusal_has_its_status_and_says_why(client, name):
    request, status, words = REFUSALS[name]
    answer = client.request(url="/sparql", **request)
    assert (answer.status_code, answer.headers["content-type"]) == (status, "text/plain; charset=utf-8")
    assert words in answer.text


def test_service_is_refused(client, server):
    answer = client.post("/sparql", data={"query": f"ASK {{ SERVICE SILENT <{server.endpoint}> {{ ?s ?p ?o }} }}"})
    assert (answer.status_code, answer.text[:22]) == (400, "SERVICE is not allowed")


def test_a_query_saved_with_a_byte_order_mark_or_long_in_the_address_runs(client):
    assert client.request(url="/sparql", **direct("ASK {}".encode("utf-8-sig"))).json()["boolean"]
    assert client.get("/sparql", params={"query": "ASK {}" + " " * 60_000}).json()["boolean"]


def test_a_result_over_the_limit_is_refused_whole(client, monkeypatch):
    monkeypatch.setattr(formats, "MAX_RESULT_BYTES", 1000)
    answer = client.get("/sparql", params={"query": "SELECT ?o { ?o a sosa:Observation }"})
    assert (answer.status_code, "add a LIMIT" in answer.text) == (400, True)


def test_the_example_in_the_manual_runs(study, monkeypatch):
    monkeypatch.setenv("SOSYNTH_WORKSPACE", str(study.path))
    names = {}
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/serve.md").read_text())[1], names)
    assert {each["origin"]["value"] for each in names["datasets"]} == {"real", "synthetic"}
    assert len(names["values"]) == 3
