"""The shipped views and reports are all rewritten, and give Oxigraph's rows on every kind of data."""

import tarfile

import pyoxigraph as ox
import pytest
from rewriter.oracle import assert_same, expected, rows_of

from sosynth import Workspace, simulation
from sosynth.services.query import scope_of
from sosynth.sparql import library
from sosynth.sparql.control import QueryControl
from support import ROOT

HANDWRITTEN = [
    "SELECT ?day (AVG(?v) AS ?mean) { ?o sosa:resultTime ?t ; sosa:hasSimpleResult ?v FILTER (TZ(?t) = '') }"
    " GROUP BY (xsd:date(?t) AS ?day) ORDER BY ?day",
    "SELECT ?length { ?x prov:startedAtTime ?start ; prov:endedAtTime ?end BIND (?end - ?start AS ?length) }"
    " ORDER BY DESC(?length)",
    "SELECT (COUNT(*) AS ?n) { ?o sosa:resultTime ?t FILTER ('2024-03-04T00:00:00'^^xsd:dateTime < ?t) }",
    "SELECT ?s { ?s a/rdfs:subClassOf* sos:Subject } ORDER BY ?s",
    "SELECT (GROUP_CONCAT(?n) AS ?all) { SELECT ?n { ?s a sos:Person ; sos:name ?n } ORDER BY DESC(?n) }",
    "DESCRIBE ?s { ?s a sos:Home }",
    "CONSTRUCT { [] rdfs:label ?n ; rdfs:seeAlso ?s } { ?s a sos:Episode ; sos:name ?n }",
]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    with tarfile.open(ROOT / "tests/fixtures/format-2/workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    workspace, triples = Workspace(folder / "workspace"), ox.Store()
    workspace.import_files(simulation.simulate("daily", 2, 7), "week")
    workspace.budget("week", limit=2)
    workspace.dump(folder / "dump.nq")
    triples.load(path=folder / "dump.nq")
    with workspace._backend.reading() as session:
        yield session.store, triples, scope_of(session, None, [])


@pytest.mark.parametrize(
    "query",
    [*(f"{folder}/{name}" for folder in ("views", "reports") for name in library.shipped(folder)), *HANDWRITTEN],
)
def test_it_is_rewritten_and_gives_the_same_rows(query, study):
    (store, triples, scope), notes = study, []
    text = query if "{" in query else library.query(query)
    found, (_, wanted) = store.query(text, scope, QueryControl(notify=notes.append)), expected(triples, text, scope)
    assert wanted and not notes
    if "files" in found.columns:  # GROUP_CONCAT has no order.
        column = list(found.columns).index("files")
        found, wanted = ([(*row[:column], *row[column + 1 :]) for row in rows] for rows in (rows_of(found), wanted))
        assert_same(found, wanted, query)
    else:
        assert_same(rows_of(found), wanted, query, ordered=query in HANDWRITTEN and "ORDER" in query)
