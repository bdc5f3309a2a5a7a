"""What the views say, as the workspace changes."""

import html
import re
import shutil
import tarfile

import pytest

from sosynth import Workspace, simulation
from support import ROOT


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


def report_parameters(client):
    return html.unescape(re.search(r'href="#report(\?.*?)"', client.get("/page/reports").text)[1])


@pytest.fixture
def copy(study, tmp_path):
    return Workspace(shutil.copytree(study.path, tmp_path / "copy"))


def test_an_empty_workspace_says_how_to_start(workspace, connect):
    with workspace.serve() as server, connect(server) as client:
        for view in ("datasets", "lineage", "reports", "query"):
            assert "sosynth synthesize" in client.get(f"/page/{view}").text
    assert not workspace.path.exists()


def test_a_report_and_a_lineage_stay_as_recorded_until_the_subject_is_forgotten(study, copy, tidy, connect, markup):
    recorded = (study.path.parent / "report.html").read_text("utf-8")
    with copy.serve() as server, connect(server) as client:
        parameters = report_parameters(client)
        assert "out of date" not in client.get(f"/page/report{parameters}").text
        later = [tidy(f"P01,steps,2030-01-0{day},2030-01-0{day + 1},100", name=f"{day}.csv") for day in range(1, 6)]
        copy.import_files(later, "study", append=True)
        copy.drop("sample", model=True)
        changes = "Report out of date: the data set study has changed, and the model sample was dropped."
        for view in (f"report{parameters}", "reports", "datasets"):
            assert changes in words(client.get(f"/page/{view}").text)
        assert client.get(f"/page/report.html{parameters}").text == recorded

        trees = [words(each) for each in client.get("/page/lineage").text.split("<section")[1:]]
        [then] = [each for each in trees if "sample" in each]
        [now] = [each for each in trees if "sample" not in each]
        assert re.findall(r"\S+\.csv", then) == [f"{markup}.csv".split()[-1]]
        assert ("as it was then" in then, "dropped since" in then) == (True, True)
        assert len(re.findall(r"\S+\.csv", now)) == 6

        shown = client.post("/page/results", data={"query": "SELECT ?name { ?s sos:name ?name }"}).json()
        assert "P02" in client.get(f"/page/results/{shown['id']}").text
        copy.forget("P02", dataset="study")
        assert client.get(f"/page/report.html{parameters}").status_code == 404
        assert client.get(f"/page/results/{shown['id']}").status_code == 410
    assert list(copy.path.rglob("*.html*")) == []


def test_references_are_kept_apart(workspace, connect):
    for seed, name in enumerate("abc"):
        rows = simulation.simulate("daily", 2, 4, seed).query("property == 'steps'")
        workspace.import_files(rows.assign(subject=rows["subject"] + str(seed)), name)
    workspace.evaluate("a", against="b", unseen="c")
    workspace.evaluate("a", against="c", unseen="b")
    with workspace.serve() as server, connect(server) as client:
        assert re.findall(r"(\w), with unseen (\w)", client.get("/page/reports").text) == [("c", "b"), ("b", "c")]
        assert client.get("/page/report?dataset=a").status_code == 404


def test_an_evaluation_of_the_first_release_opens_and_changes_nothing(tmp_path, connect):
    with tarfile.open(ROOT / "tests/fixtures/format-1/workspace.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    workspace = Workspace(tmp_path / "workspace")
    before = workspace.query("scores")
    with workspace.serve() as server, connect(server) as client:
        parameters = report_parameters(client)
        assert "drawn just now" in client.get(f"/page/report{parameters}").text
        assert "<svg" in client.get(f"/page/report.html{parameters}").text
        assert workspace.query("scores").equals(before)
        workspace.drop("daily")
        assert "cannot be drawn again: daily was dropped" in words(client.get(f"/page/report{parameters}").text)
