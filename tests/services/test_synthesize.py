"""The decision, from files to the folder."""

import json

import numpy as np
import pandas as pd
import pytest

from sosynth import SosynthError, Workspace, simulation
from sosynth.errors import UsageError
from sosynth.services.synthesizing.command import PrivacyError
from support import studies
from support.generators import Levels, Lookalikes, Retreating, use_as_default

PROPERTIES = ("heart-rate", "glucose", "body-weight", "systolic-pressure")


def study(path, people=40, seed=0):
    rng = np.random.default_rng(seed)
    values = {name: rng.normal(rng.normal(100, 12, (people, 1)), 3, (people, 6)) for name in PROPERTIES}
    studies.from_arrays(seed, values).frame[["subject", "property", "time", "value"]].to_csv(path, index=False)
    return path


@pytest.fixture
def workspace():
    return Workspace(":memory:")


@pytest.fixture
def file(tmp_path):
    return study(tmp_path / "study.csv")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def decisions(workspace):
    return {each["name"]: each["decision"] for each in workspace.datasets()}


def test_a_pass_learns_from_all_is_the_same_for_every_seed_and_names_the_failed_attempts(
    workspace, file, out, monkeypatch
):
    use_as_default(monkeypatch, Levels)
    first = workspace.synthesize(file, out, formats=[], subjects=40)
    assert workspace.lineage("synthetic")["model"]["holdout"] == 0
    assert "left 40 people out in turn" in first.evaluation.decision.judged_against
    statement = (out / "statement.html").read_text()
    for text in ("May be shared", "protected against", "Singling out", "glucose", "not promised", "no legal opinion"):
        assert text in statement

    use_as_default(monkeypatch, Lookalikes)
    with pytest.raises(PrivacyError, match=r"failed privacy.*--own-use"):
        workspace.synthesize(file, out, seed=7)
    assert {each.name for each in out.iterdir()} == {"report.html", "evaluation.json"}
    assert json.loads((out / "evaluation.json").read_text())["decision"]["headline"] == "Do not share"
    assert decisions(workspace) == {
        "source": "Do not share",
        "synthetic": "May be shared",
        "synthetic-2": "Do not share",
    }
    with pytest.raises(SosynthError, match="--force"):
        workspace.export("synthetic-2", out.with_name("b.csv"))
    assert workspace.export("synthetic-2", out.with_name("b.csv"), force=True).notes[0] == "Privacy verdict: fail."

    workspace.drop("synthetic-2")
    use_as_default(monkeypatch, Levels)
    again = workspace.synthesize(file, out, formats=[], seed=1).evaluation
    assert again.metric("membership") == first.evaluation.metric("membership")
    [attempt] = again.decision.failed_attempts
    assert attempt.startswith("cohort with seed 7")
    assert attempt in (out / "statement.html").read_text()


def test_the_generator_backs_off_no_further_than_it_must_and_says_what_that_cost(workspace, file, out, monkeypatch):
    use_as_default(monkeypatch, Retreating)
    decision = workspace.synthesize(file, out, formats=[]).evaluation.decision
    assert decision.may_be_shared
    assert "backed off two steps from the real people, which took the fidelity score from 0." in decision.reason
    facts = workspace.lineage("synthetic")
    assert facts["request"]["backoff"] == 2
    assert any("backed off" in each for each in facts["withheld"])
    assert list(decisions(workspace)) == ["source", "synthetic"]


@pytest.mark.parametrize(("generator", "shared"), [(Levels, True), (Lookalikes, False)])
def test_a_slow_generator_is_judged_on_a_holdout(workspace, tmp_path, out, monkeypatch, generator, shared):
    use_as_default(monkeypatch, type("Slow", (generator,), {"refittable": False}))
    done = workspace.synthesize(study(tmp_path / "a.csv", 100), out, formats=[], own_use=True)
    assert "control was 20 other people" in done.evaluation.decision.judged_against
    assert done.evaluation.decision.may_be_shared == shared


def test_of_one_home_nothing_leaves_and_for_own_use_no_name_does(workspace, tmp_path, out):
    home = simulation.simulate("home", days=5).replace({"Relax": "Margaret_Olsen_Insulin", "OFF": "Olsen out"})
    home.to_csv(tmp_path / "home.csv", index=False)
    with pytest.raises(PrivacyError, match="At least 10 people"):
        workspace.synthesize(tmp_path / "home.csv", out)
    assert json.loads((out / "evaluation.json").read_text())["metrics"] == []
    texts = [each.read_text() for each in out.iterdir()]

    workspace.synthesize(tmp_path / "home.csv", out, own_use=True, formats=["turtle", "fhir", "parquet"])
    files = {each.name: each.read_text() for each in out.iterdir() if each.suffix != ".parquet"}
    assert not any("olsen" in text.lower() for text in (*texts, *files.values()))
    assert all("Do not share" in text for name, text in files.items() if not name.endswith(".csv"))
    assert "Do not share" in files["data-dictionary.csv"]
    assert "Do not share" in pd.read_parquet(out / "synthetic-parquet.parquet").attrs["notice"]


def test_same_subjects_implies_own_use(workspace, file, out, monkeypatch):
    use_as_default(monkeypatch, Levels)
    workspace.synthesize(file, out, formats=[], same_subjects=True)
    assert {"DO-NOT-SHARE.txt", "synthetic.csv"} <= {each.name for each in out.iterdir()}
    assert "real names" in (out / "statement.html").read_text()


def test_a_larger_minimum_group_holds_everywhere(workspace, file, out, monkeypatch):
    use_as_default(monkeypatch, Levels)
    rows = pd.read_csv(file)
    some = rows[rows["subject"].isin(rows["subject"].unique()[:7]) & (rows["property"] == "glucose")]
    pd.concat([rows, some.assign(property="diastolic-pressure")]).to_csv(file, index=False)
    workspace.synthesize(file, out, formats=[], min_group=8)
    assert "diastolic-pressure: recorded by fewer than eight people" in (out / "statement.html").read_text()
    assert not [each.name for each in out.iterdir() if "five" in each.read_text()]
    with pytest.raises(UsageError, match="only be raised"):
        workspace.synthesize(file, out, min_group=4)
    with pytest.raises(UsageError, match="made with --min-group 8"):
        workspace.evaluate("synthetic", min_group=9)


def test_a_verdict_counts_only_against_the_samples_own_source(workspace, tmp_path, monkeypatch):
    use_as_default(monkeypatch, Levels)
    for seed, (name, people) in enumerate({"three": 3, "other": 30, "unseen": 30, "own": 30}.items()):
        workspace.import_files(study(tmp_path / f"{name}.csv", people, seed), name)
    workspace.generate(dataset="three", name="few", subjects=30)
    assert workspace.evaluate("few", against="other", unseen="unseen").verdict["privacy"] == "unknown"
    workspace.import_files(tmp_path / "own.csv", "copy", origin="synthetic")
    assert "another data set" in workspace.evaluate("copy", against="other", unseen="unseen").reasons["privacy"]
    workspace.import_files(study(tmp_path / "honest.csv", 30, 9), "honest", origin="synthetic")
    assert "cannot confirm" in workspace.evaluate("honest", against="own", unseen="unseen").decision.judged_against
    assert [name for name, each in decisions(workspace).items() if each == "May be shared"] == ["honest"]


def test_a_folder_with_other_files_is_not_written_to(tmp_path):
    workspace, folder = Workspace(tmp_path / "workspace"), tmp_path / "data"
    folder.mkdir()
    study(folder / "synthetic.csv")
    with pytest.raises(SosynthError, match="holds other files"):
        workspace.synthesize(tmp_path / "other.csv", folder)
    with pytest.raises(SosynthError, match="overlaps the input"):
        workspace.synthesize(folder, folder / "out")
    assert not workspace.path.exists()
