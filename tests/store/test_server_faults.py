"""Servers that die, time out, cut answers short and ask for credentials."""

import json
import traceback
from contextlib import closing, nullcontext
from dataclasses import replace

import httpx
import pytest

from sosynth import SosynthError, Workspace
from sosynth.errors import UsageError
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.sparql.scope import Scope
from sosynth.store.remote import connection
from sosynth.store.remote import store as remote
from sosynth.store.remote.endpoint import DIALECTS, Endpoint
from sosynth.store.remote.store import RemoteStore
from support import ROOT
from support.servers import proxy, running

READINGS = [f"a,glucose,2024-01-01T10:{minute:02}:00,,90" for minute in range(40)]
GRAPH, SECRET = "https://example.org/a", "s3cret-W0rd"
NUMBERS = "".join(f'<a:{at}> <a:p> "{at}"^^<http://www.w3.org/2001/XMLSchema#integer> .\n' for at in range(2000))
SLOW = "SELECT ?x { ?a ?p ?x . ?b ?p ?y . ?c ?p ?z FILTER (?x + ?y + ?z < 10) }"
"""Its rows come at once, and the search for more never ends."""


@pytest.fixture
def small_parts(monkeypatch):
    for name, make in DIALECTS.items():
        monkeypatch.setitem(DIALECTS, name, replace(make, upload_bytes=20_000))


def test_a_server_killed_mid_upload_shows_nothing_and_is_swept(server, client, tidy, small_parts, monkeypatch):
    workspace, file, in_chunks = client("w"), tidy(*READINGS), remote.in_chunks
    workspace.import_files(file, "before")

    def dying(pieces, size):
        parts = in_chunks(pieces, size)
        yield next(parts)
        server.kill()
        yield from parts

    with monkeypatch.context() as patch, pytest.raises(SosynthError, match="see that the server is up"):
        patch.setattr(remote, "in_chunks", dying)
        patch.setattr(connection, "RETRY_DELAYS", (0.05, 0.1))
        workspace.import_files(file, "a")
    server.start()
    assert [each["name"] for each in workspace.datasets()] == ["before"]
    assert workspace.query("SELECT (COUNT(*) AS ?n) { ?o sosa:resultTime ?t }")["n"][0] == len(READINGS)
    workspace.drop("before")
    assert not [graph for graph in server.graphs() if "/dataset/" in graph]


def test_requests_whose_answers_are_lost_do_no_harm_when_repeated(start, tidy, small_parts, tmp_path):
    server, last = start("oxigraph"), [None]

    def lose_each_first_answer(request, forward):
        answer, is_repeat = forward(), last[0] == request.content
        last[0] = request.content
        return answer if is_repeat or request.url.path == "/query" else None

    Workspace(tmp_path / "w", **server.settings).declare("first", "1")
    with proxy(server, lose_each_first_answer) as url:
        workspace = Workspace(tmp_path / "w", endpoint=url, server="oxigraph")
        workspace.import_files(tidy(*READINGS), "a")
        assert len(workspace.observations("a")) == len(READINGS)
        assert server.graphs() == {CATALOG_GRAPH, ONTOLOGY_GRAPH, *workspace.datasets()[0]["graphs"]}


def test_a_part_that_the_server_lost_is_noticed(start, small_parts):
    def lose(request, forward):
        return httpx.Response(204) if b"<a:900>" in request.content else forward()

    with (
        proxy(start("oxigraph"), lose) as url,
        closing(RemoteStore(Endpoint(url, "oxigraph"))) as store,
        pytest.raises(SosynthError, match="lost a part"),
    ):
        store.load(GRAPH, [NUMBERS.encode()])


@pytest.mark.parametrize("make", ["fuseki", "oxigraph", "virtuoso"])
def test_a_result_that_the_server_timed_out_on_is_refused(make, start, tmp_path):
    limit = {"fuseki": "?timeout=1", "virtuoso": "/sparql?timeout=1000", "oxigraph": ""}[make]
    with nullcontext(start(make)) if limit else running(make, tmp_path, "--timeout-s", "1") as server:
        with closing(RemoteStore(Endpoint(server.endpoint, make))) as store:
            store.load(GRAPH, [NUMBERS.encode()])
        with (
            closing(RemoteStore(Endpoint(server.endpoint + limit, make))) as store,
            pytest.raises(SosynthError, match="limit"),
        ):
            store.query(SLOW, Scope((GRAPH,)))


def test_an_unknown_server_that_cuts_a_result_silently_is_found_out(start):
    def cut(request, forward):
        if request.url.path != "/query":
            return forward()
        answer = forward().json()
        del answer["results"]["bindings"][1000:]
        return httpx.Response(200, json=answer)

    with (
        proxy(start("oxigraph"), cut) as url,
        closing(RemoteStore(Endpoint(f"{url}/query", "other", f"{url}/update", f"{url}/store"))) as store,
    ):
        store.load(GRAPH, [NUMBERS.encode()])
        with pytest.raises(SosynthError, match="cuts results at 1,000 rows"):
            store.query("SELECT * { ?s ?p ?o }", Scope((GRAPH,)))


@pytest.mark.parametrize("body", ["", "<html>", "?s\n<a:1>\n<a:", "?s\n<a:1>\n## cancelled ##\n", "?s\t?o\n<a:1>\n"])
def test_an_answer_that_is_not_a_whole_result_is_refused(body, start):
    answer = httpx.Response(200, content=body, headers={"content-type": "text/tab-separated-values"})
    with (
        proxy(start("oxigraph"), lambda *request: answer) as url,
        closing(RemoteStore(Endpoint(url, "oxigraph"))) as store,
        pytest.raises(SosynthError, match="not a whole SPARQL result"),
    ):
        store.read("SELECT ?s { ?s ?p ?o }", Scope((GRAPH,)))


def assert_signs_in(endpoint, credentials, tidy, tmp_path, monkeypatch):
    """Nothing works without the right secret, everything with it, and it is written nowhere."""
    workspace, file = Workspace(tmp_path / "w", endpoint=endpoint), tidy(*READINGS)
    for wrong in ({}, {name: value.replace(SECRET, f"{SECRET}x") for name, value in credentials.items()}):
        for name, value in wrong.items():
            monkeypatch.setenv(name, value)
        with pytest.raises(SosynthError, match="set SOSYNTH_USER") as refusal:
            workspace.import_files(file, "a")
        assert SECRET not in "".join(traceback.format_exception(refusal.value))
    for name, value in credentials.items():
        monkeypatch.setenv(name, value)
    workspace.import_files(file, "a")
    assert len(workspace.observations("a")) == len(READINGS)
    with closing(RemoteStore(Endpoint(endpoint))) as worker:  # Its first request is a large upload.
        worker.load(GRAPH, [NUMBERS.encode() * 20])
    workspace.dump(tmp_path / "dump.nq")
    written = [tmp_path / "dump.nq", *(each for each in workspace.path.rglob("*") if each.is_file())]
    assert not [each for each in written if SECRET.encode() in each.read_bytes()]
    return workspace


ACCOUNT = {"SOSYNTH_USER": "study", "SOSYNTH_PASSWORD": SECRET}


@pytest.mark.parametrize("scheme", ["basic", "digest"])
def test_fuseki_with_a_password_and_a_union_default_graph(scheme, tidy, tmp_path, monkeypatch):
    (tmp_path / "passwords").write_text(f"study: {SECRET}\n")
    options = (f"--passwd={tmp_path / 'passwords'}", f"--auth={scheme}", "--set=tdb:unionDefaultGraph=true")
    with running("fuseki", tmp_path, *options) as server:
        workspace = assert_signs_in(server.endpoint, ACCOUNT, tidy, tmp_path, monkeypatch)
        auth = (httpx.BasicAuth if scheme == "basic" else httpx.DigestAuth)("study", SECRET)
        assert server.ask("SELECT ?o { <a:7> ?p ?o }", auth) == [{"o": "7"}]
        assert workspace.query("SELECT ?o { <a:7> ?p ?o }").empty


def test_virtuoso_with_the_account_from_the_manual(tidy, tmp_path, monkeypatch):
    manual = (ROOT / "docs/servers.md").read_text("utf-8").partition("```sql\n")[2].partition("```")[0]
    statements = [line.partition(";")[0].replace("PASSWORD", SECRET) for line in manual.splitlines()]
    server = running("virtuoso", tmp_path, *statements)
    with server:
        assert_signs_in(server.endpoint, ACCOUNT, tidy, tmp_path, monkeypatch)
        assert not server.graphs()
        server.kill()


def test_a_bearer_token_that_the_server_repeats(start, tidy, tmp_path, monkeypatch):
    def guard(request, forward):
        given = request.headers.get("authorization")
        if request.method == "GET" or given == f"Bearer {SECRET}":
            return forward()
        return httpx.Response(401, content=json.dumps({"refused": given}))

    with proxy(start("oxigraph"), guard) as url:
        assert_signs_in(url, {"SOSYNTH_BEARER_TOKEN": SECRET}, tidy, tmp_path, monkeypatch)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"endpoint": f"http://me:{SECRET}@localhost/ds"}, "must not hold credentials"),
        ({"endpoint": "http://localhost/ds", "update_url": f"http://me:{SECRET}/@localhost"}, "credentials"),
        ({"endpoint": f"localhost:{SECRET}"}, "not an HTTP URL"),
        ({"endpoint": "http://localhost/ds", "server": "jena"}, "choose from fuseki"),
        ({"server": "fuseki"}, "needs --endpoint"),
    ],
)
def test_wrong_settings_are_refused_without_repeating_a_secret(settings, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        Workspace(**settings)
    assert SECRET not in str(refusal.value)
