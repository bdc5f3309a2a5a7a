"""Several clients on one server."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest

from sosynth import SosynthError, Workspace, simulation
from sosynth.catalog import leases, ontology
from sosynth.catalog.resource import statements
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH, iri
from sosynth.store.remote.endpoint import DIALECTS, Endpoint
from sosynth.store.remote.store import RemoteStore

READING = "{},glucose,2024-01-01T10:00:00,,90".format
TRIPLE = b"<a:s> <a:p> <a:o> .\n"
UNFINISHED = "https://example.org/sosynth/dataset/unfinished/1"
DIES = f"""
import os, sys
from sosynth import Workspace
with Workspace(sys.argv[1], endpoint=sys.argv[2])._backend.writing() as session, session.catalog.locked():
    session.store.load({UNFINISHED!r}, [{TRIPLE!r}])
    os._exit(9)
"""
only_oxigraph = pytest.mark.parametrize("server", ["oxigraph"], indirect=True)


@pytest.fixture
def midway(monkeypatch):
    """Runs a job once, just after the next store call of a kind whose first argument holds a word."""

    def after(method, word, job):
        original, jobs = getattr(RemoteStore, method), [job]

        def call(self, first, *rest):
            result = original(self, first, *rest)
            if word in first and jobs:
                jobs.pop()()
            return result

        monkeypatch.setattr(RemoteStore, method, call)

    return after


def assert_clean(server, workspace):
    listed = {graph for each in workspace.datasets() for graph in each["graphs"]}
    assert server.graphs() - {leases.LEASES_GRAPH} == {CATALOG_GRAPH, ONTOLOGY_GRAPH, *listed}


def test_of_clients_that_publish_at_once_one_gets_each_name(server, client, tidy, monkeypatch):
    files, names, ready = [tidy(READING(at)) for at in range(4)], "aaab", threading.Barrier(4)
    original = RemoteStore.load

    def load(self, graph, pieces):
        original(self, graph, pieces)
        if "/dataset/" in graph:
            ready.wait(120)

    def run(at):
        try:
            client(str(at), base_iri=f"https://example.org/{at}/").import_files(files[at], names[at])
        except SosynthError as error:
            return str(error)

    monkeypatch.setattr(RemoteStore, "load", load)
    with ThreadPoolExecutor(4) as pool:
        outcomes = list(pool.map(run, range(4)))
    assert sorted(each.partition(";")[0] for each in outcomes if each) == ["a data set named a exists"] * 2
    reader = client("reader")
    assert [reader.observations(name)["subject"][0] for name in "ab"] == [str(outcomes.index(None)), "3"]
    assert_clean(server, reader)


@only_oxigraph
def test_a_paused_upload_and_foreign_graphs_outlive_anothers_sweep(server, client, tidy, midway):
    with closing(RemoteStore(Endpoint(server.endpoint))) as store:
        store.load(UNFINISHED, [b'<a:s> <https://w3id.org/sosynth/ontology#name> "foreign" .\n'])

    def meddle():
        for name in ("one", "two"):
            client(name).import_files(tidy(READING("b")), "b")
            client(name).drop("b")

    midway("load", "/dataset/", meddle)
    client("one").import_files(tidy(READING("a")), "a")
    assert len(client("two").observations("a")) == 1
    assert UNFINISHED in server.graphs()
    assert client("two").query("SELECT * { { ?s ?p 'foreign' } UNION { GRAPH ?g { ?s ?p 'foreign' } } }").empty
    with pytest.raises(SosynthError, match="wrote to the graph"), client("one")._backend.writing() as session:
        session.store.load(UNFINISHED, [TRIPLE])
    assert UNFINISHED in server.graphs()


@only_oxigraph
def test_of_two_appends_at_once_one_is_refused(server, client, tidy, midway):
    client("one").import_files(tidy(READING("a")), "a")
    midway("load", "/dataset/", lambda: client("two").import_files(tidy(READING("c")), "a", append=True))
    with pytest.raises(SosynthError, match="another client changed a "):
        client("one").import_files(tidy(READING("b")), "a", append=True)
    assert list(client("one").observations("a")["subject"]) == ["a", "c"]
    assert_clean(server, client("one"))


@only_oxigraph
def test_a_view_of_data_that_was_dropped_meanwhile_is_not_used(client, tidy, midway):
    one = client("one")
    for name in "ab":
        one.import_files(tidy(READING(name)), name)
    midway("query", "SELECT", lambda: client("two").drop("a"))
    with pytest.raises(SosynthError, match="another client dropped"):
        one.observations("a")
    assert len(one.observations("b")) == 1


@only_oxigraph
@pytest.mark.parametrize("sweeper", ["one", "two"])
def test_a_killed_clients_graph_and_lock_are_taken_away(sweeper, server, client, tidy, monkeypatch):
    assert subprocess.run([sys.executable, "-c", DIES, client("one").path, server.endpoint]).returncode == 9
    monkeypatch.setattr(leases, "LOCK_TIMEOUT_SECONDS", 0.5 if sweeper == "two" else 1e9)
    monkeypatch.setattr(leases, "_GRACE_SECONDS", 0)
    client(sweeper).import_files(tidy(READING("a")), "a")
    assert (UNFINISHED in server.graphs()) == (sweeper == "two")
    monkeypatch.setattr(leases, "EXPIRY", timedelta())
    client(sweeper).drop("a")
    assert_clean(server, client(sweeper))


@only_oxigraph
def test_a_client_that_wakes_after_its_upload_was_swept_publishes_nothing(server, client, tidy, midway, monkeypatch):
    def a_day_later():
        with monkeypatch.context() as patch:
            patch.setattr(leases, "EXPIRY", timedelta())
            client("two").import_files(tidy(READING("b")), "b")
        monkeypatch.setattr(leases, "RENEWAL_LIMIT", timedelta())

    midway("load", "/dataset/", a_day_later)
    with pytest.raises(SosynthError, match="lapsed"):
        client("one").import_files(tidy(READING("a")), "a")
    assert [each["name"] for each in client("one").datasets()] == ["b"]
    assert_clean(server, client("one"))


def test_a_client_that_lost_the_lock_changes_nothing_until_it_has_looked_again(client, tidy, midway, monkeypatch):
    client("one").declare("first", "1")
    monkeypatch.setattr(leases, "LOCK_TIMEOUT_SECONDS", 0.2)
    monkeypatch.setattr(leases, "_GRACE_SECONDS", 0)
    midway("load", "/writer/", lambda: client("two").import_files(tidy(READING("b")), "a"))
    with pytest.raises(SosynthError, match="named a exists"):
        client("one").import_files(tidy(READING("a")), "a")
    assert [each["subjects"] for each in client("one").datasets()] == [1]


@pytest.mark.parametrize("server", ["virtuoso"], indirect=True)
def test_a_change_over_virtuosos_limit_goes_through(server, client):
    run, count = "https://example.org/sosynth/dataset/a/evaluation/1", DIALECTS["virtuoso"].change_limit + 1500
    with client("one")._backend.writing() as session:
        for value in (1, 2):
            scores = [each for at in range(count) for each in statements(f"{run}/score/{at}", "", {"dqv:value": value})]
            session.catalog.change(scores, erase=[session.catalog.resource(run)])
    rows = client("one").query("SELECT ?value (COUNT(*) AS ?n) { ?score dqv:value ?value } GROUP BY ?value")
    assert rows.to_numpy().tolist() == [[2, count]]


@only_oxigraph
def test_a_model_fitted_during_a_withdrawal_is_not_missed(server, client, midway, tmp_path):
    one = client("one")
    one.import_files(simulation.write("daily", tmp_path / "study.csv", 6, 4), "study")
    midway("load", "/dataset/", lambda: client("two").fit(dataset="study", name="model", holdout=0))
    with pytest.raises(SosynthError, match="another client changed study"):
        one.forget("P01", dataset="study")
    assert one.forget("P01", dataset="study").models == ["model"]
    assert_clean(server, one)
    client("two").declare("first", "1")
    assert not list(tmp_path.rglob("*.zip"))


@only_oxigraph
def test_a_long_upload_keeps_showing_that_it_is_alive(server, client, monkeypatch):
    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 0.05)
    signs = f"SELECT * {{ GRAPH <{leases.LEASES_GRAPH}> {{ ?writer <{iri('sos:lastSeen')}> ?time }} }}"
    with client("one")._backend.writing() as session:
        session.store.lease.reserve([UNFINISHED])
        before, deadline = len(server.ask(signs)), time.monotonic() + 60
        while len(server.ask(signs)) == before:
            assert time.monotonic() < deadline


@only_oxigraph
def test_a_later_releases_ontology_stays(client, monkeypatch):
    def write(release):
        monkeypatch.setattr(ontology, "version", lambda name: release)
        monkeypatch.setattr(ontology, "ontology_hash", lambda: release)
        client("one").declare("first", "1")
        return list(client("one").query("SELECT ?v { graph:ontology sos:contentHash ?v }")["v"])

    assert [write("0.9.0"), write("0.10.0"), write("0.9.0")] == [["0.9.0"], ["0.10.0"], ["0.10.0"]]


@only_oxigraph
def test_model_files_are_shared_and_go_only_with_their_model(client, tidy, tmp_path):
    study, team = simulation.write("daily", tmp_path / "study.csv", 6, 4), tmp_path / "team"
    one, two, alone = client("one", models_dir=team), client("two", models_dir=team), Workspace(tmp_path / "two")
    for workspace in (one, alone):
        workspace.import_files(study, "study")
        workspace.fit(dataset="study", name="model", holdout=0)
    with pytest.raises(SosynthError, match="the model model is not in"):
        client("two").sample("model", name="sample")
    Workspace(tmp_path / "three", models_dir=team).import_files(tidy(READING("a")), "a")
    for workspace in (two, alone):
        workspace.sample("model", name="sample", subjects=1)
    two.drop("model")
    assert not list(team.rglob("*.zip"))
    alone.sample("model", name="more", subjects=1)
    assert [len(each.datasets()) for each in (two, alone)] == [2, 3]


@only_oxigraph
def test_forgetting_on_a_server_points_to_the_copy_that_the_workspace_still_has(client, tidy, tmp_path):
    embedded, moved = Workspace(tmp_path / "one"), client("one")
    embedded.import_files(tidy(READING("a"), READING("b")), "study")
    embedded.dump(tmp_path / "all.nq")
    moved.restore(tmp_path / "all.nq")
    assert moved.forget("a", dataset="study").elsewhere == ["study in the workspace's embedded store (--endpoint '')"]
