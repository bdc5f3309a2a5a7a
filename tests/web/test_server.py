"""Who gets in, time limits, and life beside other commands."""

import os
import re
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
import rdflib

from sosynth import SosynthError, Workspace
from sosynth.web import runner
from support.commands import COMMAND
from support.servers import running

VIEWS = ["datasets", "lineage", "reports", "ontology", "query"]
ASK = {"query": "ASK { ?o a sosa:Observation }"}
ENDLESS = "{ ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l FILTER (CONCAT(STR(?c), STR(?f), STR(?i), STR(?l)) = 'x') }"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer a-toke", "Bearer a-tokens", "Basic a-token", "Bearer é"])
def test_there_is_no_data_without_the_token(client, header):
    for path in [
        "sparql",
        "page/results",
        "page/results/1",
        "page/report",
        "page/report.html",
        *(f"page/{view}" for view in VIEWS),
    ]:
        answer = client.get(path, params=ASK | {"token": "a-token"}, headers={b"Authorization": header.encode()})
        assert (answer.status_code, answer.headers["www-authenticate"][:6]) == (401, "Bearer")


def test_the_empty_shell_needs_no_token_and_allows_no_inline_script(client):
    answer = client.get("/", headers={"Authorization": ""})
    assert (answer.status_code, re.findall("study|a-token", answer.text)) == (200, [])
    assert "default-src 'none'; script-src 'self';" in answer.headers["content-security-policy"]
    assert "unsafe" not in answer.headers["content-security-policy"]
    assert client.get("/page/datasets").headers["cache-control"] == "no-store"


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
        ({"Host": "example.org"}, 403),
        ({"Host": "localhost.example.org", "Origin": "http://localhost.example.org"}, 403),
        ({"Origin": "https://example.org"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_host_and_origin_must_be_its_own_even_with_the_token(client, headers, status):
    for path in ("/", "/page/datasets"):
        answer = client.get(path, headers=headers)
        assert (answer.status_code, "access-control-allow-origin" in answer.headers) == (status, False)


def test_commands_work_while_it_serves_and_it_sees_their_changes(workspace, tidy, connect):
    with workspace.serve() as server, connect(server) as client:
        assert [client.get(f"/page/{view}").status_code for view in VIEWS] == [200] * len(VIEWS)
        assert not workspace.path.exists()
        workspace.import_files(tidy("P1,heart-rate,2024-01-01T08:00:00,,60"), "late")
        assert client.get("/sparql", params=ASK).json()["boolean"]
        assert "1 observation<" in client.get("/page/lineage").text
        workspace.drop("late")
        assert not client.get("/sparql", params=ASK).json()["boolean"]


def test_it_serves_a_workspace_on_a_sparql_server(tmp_path, tidy, connect):
    with running("oxigraph", tmp_path) as store:
        workspace = Workspace(tmp_path / "workspace", endpoint=store.endpoint, server=store.name)
        workspace.import_files(tidy("P1,heart-rate,2024-01-01T08:00:00,,60.1"), "remote")
        with workspace.serve() as server, connect(server) as client:
            values = {"query": "CONSTRUCT WHERE { ?o sosa:hasSimpleResult ?value }"}
            graph = rdflib.Graph().parse(data=client.get("/sparql", params=values).text)
            assert [each.toPython() for each in graph.objects()] == [60.1]
            assert not client.get("/sparql", params=ASK | {"default-graph-uri": "urn:other"}).json()["boolean"]
            assert "remote" in client.get("/page/datasets").text


def test_runaway_queries_are_stopped_and_the_server_stays_up(study, connect):
    queries = [f"SELECT (COUNT(*) AS ?n) {ENDLESS}", f"ASK {ENDLESS}", f"CONSTRUCT {{ ?a ?b ?c }} {ENDLESS}"]
    with study.serve(time_limit=0.5) as server, connect(server) as client, ThreadPoolExecutor() as pool:
        answers = list(pool.map(lambda query: client.post("/sparql", data={"query": query}), queries))
        assert {(each.status_code, each.text[:39]) for each in answers} == {
            (503, "the query was stopped after 0.5 seconds")
        }
        assert "study" in client.get("/page/datasets").text


def test_a_query_ends_when_its_client_hangs_up(study, connect, monkeypatch):
    monkeypatch.setattr(runner, "CONCURRENT_QUERIES", 1)
    with study.serve(time_limit=600) as server, connect(server) as client:
        for path in ("/sparql", "/page/results"):
            with pytest.raises(httpx.ReadTimeout):
                client.post(path, data={"query": f"ASK {ENDLESS}"}, timeout=1)
        assert client.get("/sparql", params=ASK).json()["boolean"]
        with study._backend.writing():  # A query that still ran would hold its lock.
            pass


def test_a_query_that_waits_for_a_writer_stops_at_its_limit(study, connect):
    with study.serve(time_limit=0.3) as server, connect(server) as client, study._backend.writing():
        answer = client.get("/sparql", params=ASK)
    assert (answer.status_code, answer.text[:24]) == (503, "the store did not answer")


def test_wrong_settings_are_explained(workspace):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(SosynthError, match="choose another"):
        workspace.serve(taken.getsockname()[1])
    for settings in ({"port": 70_000}, {"time_limit": 0}, {"time_limit": float("nan")}, {"token": "two words"}):
        with pytest.raises(SosynthError, match=r"--port|--time-limit|SOSYNTH_TOKEN"):
            workspace.serve(**settings)


@pytest.mark.parametrize("own", ["", "my-own-token"])
def test_the_command_prints_only_a_new_token_and_ends_at_ctrl_c(study, own):
    command = [*COMMAND, "serve", "--port", "0", "--workspace", study.path]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # A test run in the background ignores SIGINT, and its children would inherit that.
    listening = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen(command, env=os.environ | {"SOSYNTH_TOKEN": own}, **pipes, **listening) as process:
        try:
            start = "".join(process.stdout.readline() for _ in range(4))
            address, token = re.search(r"(http://127\.0\.0\.1:\d+/)(?:#token=(\S+))?", start).groups()
            headers = {"Authorization": f"Bearer {own or token}"}
            assert httpx.get(f"{address}sparql", params=ASK, headers=headers, timeout=60, trust_env=False).json()[
                "boolean"
            ]
            process.send_signal(signal.SIGINT)
            assert (process.wait(60), process.stdout.read()) == (0, "")
        finally:
            process.kill()
    assert own not in start if own else len(token) > 40
