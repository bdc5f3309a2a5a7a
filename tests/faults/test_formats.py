"""What each format wrote, from simulated data. Every release must open these files, so never make them again.

Those of format 2 hold the same study, and a data set from FHIR whose one record is in its second version.
"""

import gzip
import json
import re
import shutil
import signal
import tarfile

import pandas as pd
import pyoxigraph as ox
import pytest

from sosynth import Workspace
from support import ROOT

FIXTURES = ROOT / "tests/fixtures"


def restored(format, folder):
    workspace = Workspace(folder / ".sosynth")
    workspace.restore(FIXTURES / format / "dump.nq.gz")
    shutil.copytree(FIXTURES / "format-1/models", workspace.models_dir, dirs_exist_ok=True)
    return workspace


def unpacked(format, folder):
    with tarfile.open(FIXTURES / format / "workspace.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return Workspace((folder / "workspace").rename(folder / ".sosynth"))


def data_quads(text):
    """Without day totals and their days, which follow the rules of the release that reads them."""
    quads = ox.Store()
    quads.load(text, ox.RdfFormat.N_QUADS)
    referred = {each.object for each in quads if "/o/" in each.subject.value}
    referred |= {each.object for each in quads if each.subject in referred}
    is_derived = re.compile("/(total|interval|instant)/").search
    return {
        re.sub(r'(#sum\w*> "[-\d.]{0,9})[^"]*', r"\1", str(each))  # A sum depends on the order of adding.
        for each in quads
        if "/dataset/" in each.graph_name.value and (each.subject in referred or not is_derived(each.subject.value))
    }


@pytest.mark.parametrize("format", ["format-1", "format-2"])
@pytest.mark.parametrize("opened", [restored, unpacked])
def test_it_holds_what_it_did_and_can_be_worked_on(opened, format, tmp_path):
    workspace, expected = opened(format, tmp_path), pd.read_csv(FIXTURES / "format-1/rows.csv.gz", dtype=str)
    workspace.dump(tmp_path / "dump.nq")
    original = gzip.decompress((FIXTURES / format / "dump.nq.gz").read_bytes())
    assert data_quads((tmp_path / "dump.nq").read_bytes()) == data_quads(original)
    if format == "format-2":
        assert workspace.import_files(FIXTURES / format / "first-version.ndjson", "clinic", append=True).stored == 0
        workspace.drop("clinic")
    assert [(each["name"], each["origin"], each["kind"], each["implausible"]) for each in workspace.datasets()] == [
        ("daily", "real", "daily", 1),
        ("series", "real", "series", 0),
        ("home", "real", "home", 0),
        ("gait", "real", "gait", 0),
        ("sample", "synthetic", "daily", 0),
    ]
    for name, rows in expected.set_index("dataset").groupby("dataset"):
        workspace.export(name, tmp_path / "rows.csv", force=True)
        exported = pd.read_csv(tmp_path / "rows.csv", dtype=str).reindex(columns=rows.columns)
        assert exported.fillna("").to_numpy().tolist() == rows.fillna("").to_numpy().tolist()
    assert workspace.validate().conforms

    sample = workspace.lineage("sample")
    assert (sample["seed"], sample["model"]["seed"], sample["model"]["generator"]) == (2, 1, "cohort")
    assert [each["name"] for each in sample["model"]["trained_on"]["files"]] == ["week.csv", "sunday.csv"]
    assert set(workspace.query("scores")["dataset"]) == {"sample"}
    assert workspace.query("withdrawals")[["dataset", "observations"]].to_numpy().tolist() == [["daily", 18]]

    workspace.sample("model", name="more", subjects=8, days=5)
    more = workspace.view("daily", "more")
    assert (len(more), more["subject"].nunique()) == (40, 8)
    assert more["steps"].median() > 1000
    assert more["mood"].dropna().between(0, 10).all()
    assert workspace.forget("P01", dataset="daily").samples == ["sample", "more"]


def test_a_migration_that_is_stopped_at_any_step_loses_nothing_and_keeps_no_copy(launch, tmp_path):
    def files(workspace):
        names = {str(each.relative_to(workspace.path)) for each in workspace.path.rglob("*")}
        return {each for each in names - {"store"} if ".partial-" not in each}

    whole = unpacked("format-1", tmp_path / "whole")
    (whole.path / "cache").mkdir(exist_ok=True)
    assert "Moving" in launch(whole, "list").output
    assert not [each for each in files(whole) if each.startswith(("store/", "cache"))]
    steps = len(json.loads(whole.path.with_name("steps.json").read_text()))
    moments = [("full disk", steps // 2), *(("kill", step) for step in (steps // 3, *range(steps - 14, steps - 4, 2)))]
    formats = set()
    for fault, step in moments:
        workspace = unpacked("format-1", tmp_path / f"{fault} {step}")
        assert launch(workspace, "list", fault=fault, step=step).status == (-signal.SIGKILL if fault == "kill" else 1)
        formats.add(json.loads((workspace.path / "workspace.json").read_text())["format"])
        assert workspace.datasets() == whole.datasets()
        assert files(workspace) == files(whole)
        pd.testing.assert_frame_equal(workspace.observations("daily"), whole.observations("daily"))
    assert formats == {1, 2}
