"""What every store must do alike."""

import math
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import datetime, timedelta, timezone

import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import settings as tuned
from hypothesis import strategies as st

from sosynth.rdf.namespaces import node
from sosynth.sparql.control import QueryCancelled, QueryControl
from sosynth.sparql.guard import QueryError, QueryTimeout
from sosynth.sparql.scope import Scope
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.remote.endpoint import DIALECTS, Endpoint
from sosynth.store.remote.store import RemoteStore
from sosynth.store.remote.uploads import in_chunks
from sosynth.store.remote.virtuoso import packing

A, B, FOREIGN = (f"https://example.org/{name}" for name in ("a", "bé", "foreign"))
ONLY_A = Scope((A,), (A,))
ALL = "SELECT ?s ?o { ?s ?p ?o }"
ODD_VALUES = [
    *(0.1, 0.1 + 0.2, 72.0, 1e22, 5e-324, -1.7976931348623157e308, 123456789.12345679, math.inf, -math.inf),
    *(72, 0, 2**63 - 1, True, False, "", "72", "Zoë 😀", 'a\tb\n"\\ \\u0022 \x01 .\n'),
    *map(datetime.fromisoformat, ["2024-01-01T10:00", "2024-01-01T10:00Z", "2024-01-01T05:00-05:00"]),
    *map(datetime.fromisoformat, ["2024-01-01T15:45:00.05+05:45", "1890-02-28T23:59:59.000001-00:30"]),
]


@pytest.fixture
def store(settings, tmp_path):
    if not settings:
        yield EmbeddedStore(tmp_path / "s")
        return
    server = Endpoint(*(settings.get(name) for name in ("endpoint", "server", "update_url", "graph_store_url")))
    with closing(RemoteStore(pickle.loads(pickle.dumps(server)))) as store:
        yield store


def literal(value):
    is_time = isinstance(value, datetime)
    return ox.Literal(value.isoformat(), datatype=node("xsd:dateTime")) if is_time else ox.Literal(value)


def lines(values, start=0):
    return "".join(f"<a:{at}> <a:p> {literal(value)} .\n" for at, value in enumerate(values, start)).encode()


def parsed(text, syntax=ox.RdfFormat.N_TRIPLES):
    """Equal where the values, datatypes and offsets are."""
    graph = ox.Store()
    graph.load(text, syntax)
    return set(graph)


def selected(result):
    table = result.terms()
    rows = zip(table["s"].to_pylist(), table["o"].to_pylist(), strict=True)
    return parsed("".join(f"{subject} <a:p> {value} .\n" for subject, value in rows), ox.RdfFormat.TURTLE)


def test_values_come_back_exact(store):
    zones = st.none() | st.integers(-14 * 4, 14 * 4).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
    times = st.datetimes(datetime(1800, 1, 1), datetime(2200, 1, 1), timezones=zones)
    texts = st.text(st.characters(codec="utf-8", min_codepoint=1))
    values = list(ODD_VALUES)

    @tuned(max_examples=400)
    @given(st.floats(allow_nan=False) | times | texts)
    def draw(value):
        values.append(value)

    draw()
    store.load(A, [lines(values)])
    assert selected(store.query(ALL, ONLY_A)) == parsed(b"".join(store.dump(A))) == parsed(lines(values))


def test_a_long_result_is_whole_exact_and_in_order(store, monkeypatch):
    monkeypatch.setattr(packing, "SLICE_ROWS", 6000)
    values = [*ODD_VALUES, *(at / 7 for at in range(10_500))]
    store.load(A, [lines(values)])
    table = store.query(ALL, ONLY_A)
    assert len(table) == len(values)
    assert selected(table) == parsed(lines(values))
    ordered = "SELECT ?o ?none { ?s ?p ?o FILTER (isNumeric(?o) && ?o > 100 && ?o < 1e4) } ORDER BY DESC(?o)"
    expected = [at / 7 for at in range(10_499, 700, -1)]
    rows = store.query(f"{ordered} LIMIT 10100 OFFSET 5", ONLY_A).to_pandas()
    assert list(rows["o"]) == expected[5:]
    assert set(rows["none"]) == {""}


def test_a_query_reads_only_its_scope(store):
    for at, graph in enumerate((A, B, FOREIGN)):
        store.load(graph, [lines([at], at)])
    both = Scope((A, B), (A, B))

    def found(pattern, scope, clause=""):
        return sorted(store.query(f"SELECT ?o {clause} {{ {pattern} }}", scope).terms()["o"].to_pylist())

    plain, named = "?s ?p ?o", "GRAPH ?g { ?s ?p ?o }"
    assert found(plain, both) == found(named, both) == ["0", "1"]
    assert found(plain, Scope(named=(A,))) == found(named, Scope((A,))) == found(plain, Scope()) == []
    assert found(f"GRAPH <{FOREIGN}> {{ ?s ?p ?o }}", both) == []
    assert found(plain, both, f"FROM <{B}> # FROM <{A}>\nfrom<{FOREIGN}>") == ["1"]
    assert found(named, both, f"FROM NAMED <{FOREIGN}>") == []


def test_every_form_of_query_gives_a_table(store):
    store.load(A, [lines(["FROM <x> # }"])])

    def answer(query):
        return store.query(query, ONLY_A).terms().to_pydict()

    triple = {"subject": ["<a:0>"], "predicate": ["<a:p>"], "object": ['"FROM <x> # }"']}
    assert answer("CONSTRUCT WHERE { ?s ?p ?o }") == answer("DESCRIBE <a:0>") == triple
    assert answer("PREFIX sos: <a:> ASK { ?s sos:p 'FROM <x> # }' }") == {"result": ["true"]}
    assert answer("ASK { ?s sos:name ?o }") == {"result": ["false"]}
    assert list(answer("SELECT * { ?z ?y ?x }")) == ["x", "y", "z"]
    for query, cause in (("DROP ALL", "cannot change data"), ("SELECT * { SERVICE ?x {} }", "SERVICE"), ("{", "parse")):
        with pytest.raises(QueryError, match=cause):
            answer(query)


def test_graphs_are_added_to_changed_and_dropped(store, monkeypatch):
    monkeypatch.setitem(DIALECTS, "oxigraph", replace(DIALECTS["oxigraph"], drop_batch=1))
    for piece in (lines([0, 1]), lines([1, 2], 1)):
        store.load(A, [piece])
    store.load(B, [lines([0])])
    store.update(f"DELETE DATA {{ GRAPH <{A}> {{ <a:0> <a:p> 0 }} }}")
    assert selected(store.query(ALL, ONLY_A)) == parsed(lines([1, 2], 1))
    store.drop([A, FOREIGN])
    assert selected(store.query(ALL, Scope((A, B)))) == parsed(lines([0]))
    assert not b"".join(store.dump(A))


def test_a_time_limit_or_another_thread_stops_a_query_and_the_store_goes_on(store):
    store.load(A, [lines(range(1000))])
    endless = "SELECT (COUNT(*) AS ?n) { ?a ?p ?x . ?b ?p ?y . ?c ?p ?z . ?d ?p ?w FILTER (?x + ?y + ?z + ?w = 7) }"
    with pytest.raises(QueryTimeout):
        store.query(endless, ONLY_A, QueryControl(1))
    control = QueryControl(3)
    threading.Timer(0.5, control.cancel).start()
    with pytest.raises(QueryCancelled):
        store.query(endless, ONLY_A, control)
    assert len(store.query(ALL, ONLY_A)) == 1000


def test_workers_write_into_one_graph_at_once(server):
    def load(start):
        with closing(
            RemoteStore(Endpoint(server.endpoint + ("/query" if server.name == "oxigraph" else "/sparql")))
        ) as store:
            store.load(A, [lines(range(500), start) * 40])  # Large enough for a bulk loader.

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(load, [0, 500, 1000, 0]))
    assert server.ask(f"SELECT (COUNT(*) AS ?n) {{ GRAPH <{A}> {{ ?s ?p ?o }} }}") == [{"n": "1500"}]


@given(st.lists(st.lists(st.text("ab", max_size=9))), st.integers(1, 30))
def test_parts_are_bounded_whole_lines(pieces, size):
    pieces = ["".join(f"{line}\n" for line in piece).encode() for piece in pieces]
    parts = list(in_chunks(pieces, size))
    assert b"".join(parts) == b"".join(pieces)
    assert all(part.endswith(b"\n") and len(part) < size + 10 for part in parts)
