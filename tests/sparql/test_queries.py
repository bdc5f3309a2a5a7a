import http.server
import os
import signal
import subprocess
import threading
import time

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth import SosynthError, Workspace, simulation
from sosynth.plugin import record_starts
from sosynth.sparql import library
from sosynth.sparql.guard import QueryError, refuse_network
from support.commands import COMMAND

COUNT = "SELECT (COUNT(*) AS ?n) {} WHERE {{ ?o a sosa:Observation }}"
WEEK = {
    "steps": [4000, 0, 8000, 13000, 6000, 10000, 5000],
    "moderate-activity": [10, 0, 20, 30, 0, 10, 0],
    "vigorous-activity": [0, 0, 10, 10, 0, 0, 0],
    "sedentary-time": [600, 1440, 600, 600, 600, 600, 1800],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    workspace = Workspace(folder / "workspace", base_iri="https://example.org/study")
    days = [
        f"{subject},{name},2024-01-0{at + 1},2024-01-0{at + 2},{value + extra * (name in ('steps', more))}"
        for subject, extra, more in (("P01", 0, ""), ("P02", 1, ""), ("P03", 6, "moderate-activity"))
        for name, values in WEEK.items()
        for at, value in enumerate(values)
    ]
    hours = [
        "P01,steps,2024-01-01T23:00:00-05:00,2024-01-02T00:00:00-05:00,{}",
        "P01,heart-rate,2024-01-01T08:30:00+02:00,,70",
    ]
    for origin, lines, steps in (("real", [*days, *hours], 100), ("synthetic", hours[:1], 300)):
        (folder / "a.csv").write_text("\n".join(["subject,property,time,end,value", *lines]).format(steps))
        workspace.import_files(folder / "a.csv", origin, origin=origin)
    return workspace


def test_origin_and_from_let_no_other_rows_in(study):
    real, synthetic = (each["graphs"] for each in study.datasets())

    def count(clause="", **scope):
        return study.query(COUNT.format(clause), **scope)["n"][0]

    assert [count(), count(origin="real"), count(origin="synthetic"), count(dataset="synthetic")] == [87, 86, 1, 1]
    assert count(f"FROM <{synthetic[0]}> from <{synthetic[0]}>") == 1
    assert count(f"FROM <{synthetic[0]}>", origin="real") == 0
    assert count(f"FROM NAMED <{real[0]}>") == 0
    named = study.query("SELECT DISTINCT ?g { GRAPH ?g { ?from a sosa:Observation } }", origin="real")
    assert set(named["g"]) == set(real)


def test_two_studies_subjects_never_merge(study):
    subjects = study.query('SELECT ?s { ?s a sosa:FeatureOfInterest ; sos:name "P01" }')["s"]
    assert subjects.nunique() == 2
    assert subjects.str.startswith("https://example.org/study/").all()


def test_by_property_keeps_periods_apart(study):
    rows = study.query("by-property").query("property == 'steps'")
    assert rows[["period", "origin", "observations"]].to_numpy().tolist() == [
        ["day", "real", 21],
        ["hour", "real", 1],
        ["hour", "synthetic", 1],
    ]
    steps = pd.Series([value + extra for extra in (0, 1, 6) for value in WEEK["steps"]])
    assert list(rows.iloc[0][["mean", "variance", "highest"]]) == pytest.approx([steps.mean(), steps.var(), 13006])


def test_by_hour_uses_the_local_start(study):
    rows = study.query("by-hour")[["property", "hour", "origin", "mean"]].to_numpy().tolist()
    assert rows == [["heart-rate", 8, "real", 70], ["steps", 23, "real", 100], ["steps", 23, "synthetic", 300]]


def test_an_unworn_day_has_no_level(study):
    rows = study.query("activity-level", origin="real").query("subject == 'P01'")
    assert dict(zip(rows["date"].str[-1], rows["level"], strict=True)) == {
        "1": 0,
        "3": 2,
        "4": 4,
        "5": 1,
        "6": 3,
        "7": 1,
    }


def test_an_unworn_day_does_not_count_against_the_guideline(study):
    rows = study.query("who-guideline")[["subject", "week", "worn_days", "minutes", "meets"]].to_numpy().tolist()
    assert rows == [
        ["P01", "2024-W01", 6, 110, "unknown"],
        ["P02", "2024-W01", 7, 110, "no"],
        ["P03", "2024-W01", 7, 152, "yes"],
    ]


def test_the_lineage_of_one_observation(study):
    iri = study.query("SELECT ?o { ?o sosa:observedProperty prop:heart-rate }")["o"][0]
    rows = study.query("observation-lineage", bind={"observation": iri})
    assert rows[["iri", "origin", "files"]].to_numpy().tolist() == [[iri, "real", "a.csv"]]


def test_ask_construct_and_files(study, tmp_path):
    (tmp_path / "q.rq").write_text("ASK { ?s sos:name $name }")
    assert study.query(tmp_path / "q.rq", bind={"name": "P01"})["result"][0]
    assert not study.query(str(tmp_path / "q.rq"), bind={"name": 'x" } #'})["result"][0]
    built = study.query("CONSTRUCT { ?s rdfs:label 'a\\tb' } { ?s a sos:Person }", origin="synthetic")
    assert list(built["object"]) == ["a\tb"]


@pytest.mark.parametrize("folder", ["reports", "views"])
def test_every_shipped_query_says_what_it_answers_and_stands_alone(folder):
    import pyoxigraph

    for name, question in library.questions(folder).items():
        assert question.endswith((".", "?")), name
        pyoxigraph.Store().query(library.standalone(library.load(folder, name)))


def test_a_query_cannot_change_data_or_reach_the_network(study):
    calls = []

    class Listener(http.server.BaseHTTPRequestHandler):
        def handle(self):
            calls.append(self.client_address)

    with http.server.HTTPServer(("127.0.0.1", 0), Listener) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/"
        for query, cause in (
            (f"SELECT * {{ SERVICE <{url}> {{ ?s ?p ?o }} }}", "SERVICE is not allowed"),
            (f"PREFIX : <{url}> ASK {{ ?s ?p 1.sErViCe:x{{}} }}", "SERVICE is not allowed"),
            (f"LOAD <{url}>", "cannot change data"),
            ("DROP ALL", "cannot change data"),
            ("SELECT * {" + "{" * 5000, "nests"),
        ):
            with pytest.raises(SosynthError, match=cause):
                study.query(query)
        assert study.query(COUNT.format(f"FROM <{url}>"))["n"][0] == 0
        server.shutdown()
    assert not calls
    assert list(study.query("SELECT ?service { BIND('service' AS ?service) } # service")["service"]) == ["service"]


@given(
    st.sampled_from(["", " ", "\n", "?s ?p 1", "?s ?p true", "{}", "#\n"]),
    st.sampled_from(["SERVICE", "Service", "serviceSILENT"]),
    st.sampled_from(["?x", " ?x", "#\n?x"]),
)
def test_no_spelling_of_service_passes(before, keyword, name):
    with pytest.raises(QueryError):
        refuse_network(f"SELECT * {{ {before}{keyword}{name} {{}} }}")


def test_ctrl_c_stops_a_query(study):
    endless = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l }"
    command = [*COMMAND, "query", endless, "--workspace", study.path]
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert any("store.embedded.querying" in line for line in process.stderr)
        time.sleep(1)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert len(study.datasets()) == 2


@pytest.mark.parametrize(
    ("kind", "view", "empty"),
    [("series", "series", "events"), ("home", "events", "series"), ("gait", "strides", "series")],
)
def test_each_fields_view_holds_its_observations(kind, view, empty, workspace, tmp_path):
    workspace.import_files(simulation.write(kind, tmp_path / "a.csv", 2, 2), "a")
    frame, rows = workspace.observations("a"), workspace.view(view, "a")
    pd.testing.assert_frame_equal(rows[frame.columns], frame)
    assert workspace.view(empty, "a").empty
    if kind == "gait":
        assert rows["stride_start"].equals(record_starts(frame))
