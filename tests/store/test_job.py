"""The commands give the same results on a server as on the embedded store."""

import json
import re
from contextlib import nullcontext
from dataclasses import replace

import pandas as pd
import pytest

from sosynth import SosynthError, Workspace, simulation
from sosynth.observations import batches
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH
from sosynth.sparql import library
from sosynth.store.remote import endpoint as makes
from support import ROOT
from support.commands import sosynth
from support.servers import MAKES, running

ODD = """subject,property,time,end,value
Zoë,steps,2024-01-01,2024-01-02,100
Zoë,sedentary-time,2024-01-01,2024-01-02,1800
zed,steps,2024-01-01T23:00:00-05:00,2024-01-02T00:00:00-05:00,7
zed,heart-rate,2024-01-01T08:30:00.12+02:00,,70.12345678901234
zed,heart-rate,2024-01-01T09:30:00Z,,900
gone,heart-rate,2024-01-01T09:30:00Z,,60
"""
VIEWS = {"attributes": "daily", "daily": "odd", "events": "home", "series": "odd", "strides": "gait"}


def answers(workspace):
    reports = {name: workspace.query(name) for name in library.shipped("reports")}
    views = {name: workspace.view(name, VIEWS.get(name, "odd")) for name in library.shipped("views")}
    return reports | views | {"flagged": workspace.observations("odd")}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The whole job on the embedded store, and its files."""
    folder = tmp_path_factory.mktemp("study")
    workspace = Workspace(folder / "workspace")
    (folder / "odd.csv").write_text(ODD, "utf-8")
    workspace.import_files(folder / "odd.csv", "odd")
    for kind, size in {"daily": (8, 7), "home": (1, 1), "gait": (1, 1)}.items():
        workspace.import_files(simulation.write(kind, folder / f"{kind}.csv", *size), kind)
    workspace.forget("gone", dataset="odd")
    workspace.generate(dataset="daily", name="sample", seed=1)
    workspace.budget("daily", limit=1)
    with pytest.raises(SosynthError, match="nothing was released"):
        workspace.fit(dataset="daily", name="private", epsilon=0.1)
    scores = workspace.evaluate("sample").score
    workspace.export("sample", folder / "sample.csv")
    workspace.dump(folder / "dump.nq")
    return folder, workspace, scores, answers(workspace)


@pytest.mark.parametrize("settings", [*MAKES, "other"], indirect=True)
def test_the_named_queries_and_views_give_the_same_answers(study, settings, tmp_path, monkeypatch):
    monkeypatch.setitem(makes.DIALECTS, "virtuoso", replace(makes.DIALECTS["virtuoso"], recount_after=0))
    folder, original, _, expected = study
    workspace = Workspace(tmp_path / "w", **settings)
    workspace.restore(folder / "dump.nq")
    assert workspace.lineage("sample") == original.lineage("sample")
    for name, table in answers(workspace).items():
        assert len(table), name
        is_sum = name in library.shipped("reports")
        pd.testing.assert_frame_equal(table, expected[name], check_exact=not is_sum, rtol=1e-9, obj=name)


@pytest.mark.parametrize("settings", [*MAKES, "other"], indirect=True)
def test_the_whole_job(study, settings, tidy, tmp_path, monkeypatch):
    folder, original, score, _ = study
    workspace = Workspace(tmp_path / "w", **settings)
    workspace.import_files(folder / "daily.csv", "daily")
    workspace.generate(dataset="daily", name="sample", seed=1)
    assert workspace.evaluate("sample").score == workspace.evaluate("sample").score == score
    assert len(workspace.query("scores")) == len(original.query("scores"))
    workspace.export("sample", tmp_path / "sample.csv")
    assert (tmp_path / "sample.csv").read_bytes() == (folder / "sample.csv").read_bytes()
    for steps in (10, 20):
        workspace.import_files(tidy(f"new,steps,2024-01-01,2024-01-02,{steps}"), "daily", append=True)
    assert list(workspace.observations("daily").query("subject == 'new'")["value"]) == [20]
    assert workspace.validate().conforms

    workspace.dump(tmp_path / "dump.nq")
    copy = Workspace(tmp_path / "copy")
    copy.restore(tmp_path / "dump.nq")
    assert copy.datasets() == workspace.datasets()
    pd.testing.assert_frame_equal(copy.observations("daily"), workspace.observations("daily"), check_exact=True)

    monkeypatch.setattr(batches, "BATCH_ROWS", 200)
    others = (workspace.observations("daily")["subject"] != "P01").sum()
    withdrawal = workspace.forget("P01", dataset="daily")
    assert workspace.datasets()[0]["observations"] == others > 200
    assert (withdrawal.models, withdrawal.samples) == (["sample"], ["sample"])
    assert workspace.query("SELECT ?s { ?s sos:name 'P01' }").empty
    workspace.drop("daily")
    assert workspace.query("SELECT ?s { ?s ?p ?o FILTER REGEX(STR(?s), '/(dataset|model)/') }").empty
    assert not list(workspace.path.rglob("*.zip"))


@pytest.mark.parametrize("server", ["oxigraph"], indirect=True)
def test_the_command_line_finds_the_make_and_leaves_only_listed_graphs(server, tidy, tmp_path):
    file = tidy("a,glucose,2024-01-01T10:00:00,,90")
    sosynth("import", file, "--name", "a", "--endpoint", server.endpoint, cwd=tmp_path)
    elsewhere = ("--workspace", "elsewhere")
    listed = sosynth("list", "--json", *elsewhere, cwd=tmp_path, SOSYNTH_ENDPOINT=server.endpoint)
    assert server.graphs() == {CATALOG_GRAPH, ONTOLOGY_GRAPH, *json.loads(listed.stdout)[0]["graphs"]}
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("make", ["fuseki", "oxigraph", "oxigraph with a union default graph", "virtuoso"])
def test_an_outside_client_finds_the_ontology_and_tells_real_from_synthetic(make, start, tidy, tmp_path):
    with running("oxigraph", tmp_path, "--union-default-graph") if " " in make else nullcontext(start(make)) as server:
        for origin, value in (("real", 90), ("synthetic", 100)):
            file = tidy(f"a,glucose,2024-01-01T10:00:00,,{value}")
            Workspace(tmp_path / "w", endpoint=server.endpoint).import_files(file, origin, origin=origin)
        manual = (ROOT / "docs/servers.md").read_text("utf-8")
        terms, origins = map(server.ask, re.findall(r"```sparql\n(.*?)```", manual, re.DOTALL))
    assert {"glucose", "steps"} <= {row["name"] for row in terms}
    assert [(row["origin"], float(row["mean"])) for row in origins] == [("real", 90), ("synthetic", 100)]
