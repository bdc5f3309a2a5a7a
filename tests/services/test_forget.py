import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest
from manual.shell import sosynth

from sosynth import SosynthError, Workspace
from support.commands import COMMAND
from support.traces import VALUE, WHO, marked_rows, traces


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    rows = marked_rows(subjects=8, days=7)
    theirs = rows["subject"] == WHO
    rows[~theirs].to_csv(folder / f"all but {WHO}.csv", index=False)
    rows[theirs].to_csv(folder / "their own name.csv", index=False)
    workspace = Workspace(folder / "workspace")
    workspace.import_files(folder / f"all but {WHO}.csv", "real")
    workspace.generate(dataset="real", name="earlier")
    workspace.import_files(folder / "their own name.csv", "real", append=True)
    workspace.fit(dataset="real", name="model", seed=3, holdout=0)
    workspace.sample("model", name="more", same_subjects=True)
    workspace.generate(dataset="more", name="second hand", subjects=6)
    workspace.evaluate("more")
    return workspace


@pytest.fixture
def study(original, tmp_path):
    return Workspace(shutil.copytree(original.path, tmp_path / ".sosynth"))


def names(listed):
    return [each["name"] for each in listed]


def test_nothing_of_theirs_is_left_and_the_printed_commands_rebuild_the_rest(study, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before, earlier = study.observations("real"), study.observations("earlier")
    assert traces(study.path)
    printed = sosynth("forget", WHO, "--dataset", "real", "--yes").stdout
    assert not traces(study.path)
    assert all(each in printed for each in ("the model model", "the sample second hand", "scores of more", "backups"))
    pd.testing.assert_frame_equal(study.observations("real"), before[before["subject"] != WHO].reset_index(drop=True))
    pd.testing.assert_frame_equal(study.observations("earlier"), earlier)
    assert (names(study.datasets()), names(study.models())) == (["real", "earlier"], ["earlier"])
    assert names(study.lineage("real")["files"]) == ["(withheld)"]
    assert study.query("scores").empty
    record = study.query("withdrawals")[["dataset", "observations", "derived"]]
    assert record.to_numpy().tolist() == [["real", (before["subject"] == WHO).sum(), 5]]
    assert study.validate().conforms

    for line in re.findall(r"(?m)^  sosynth .*", printed):
        sosynth(*shlex.split(line)[1:])
    assert names(study.datasets()) == ["real", "earlier", "more", "second hand"]
    assert study.lineage("more")["model"]["seed"] == 3
    assert study.lineage("second hand")["subjects"] == 6
    assert set(study.query("scores")["dataset"]) == {"more"}
    assert not traces(study.path)


@pytest.mark.parametrize("answer", ["", "n\n"])
def test_nothing_goes_without_a_yes(study, tmp_path, answer):
    before = study.datasets()
    command = [*COMMAND, "forget", WHO, "--dataset", "real"]
    assert subprocess.run(command, cwd=tmp_path, input=answer.encode(), capture_output=True).returncode == 1
    assert study.datasets() == before


def test_what_a_dropped_data_set_left_behind_goes_too(study):
    study.drop("real")
    study.drop("model")
    done = study.forget(WHO, dataset="real")
    assert (done.samples, done.commands) == (["earlier", "more", "second hand"], [])
    assert (study.datasets(), study.models(), traces(study.path)) == ([], [], 0)


def test_the_last_subject_takes_the_data_set_along_and_namesakes_are_reported(workspace, tidy):
    for name in (WHO, "other study"):
        workspace.import_files(tidy(f"{WHO},steps,2024-01-01,2024-01-02,{VALUE}", name=f"{WHO}.csv"), name)
    done = workspace.forget(WHO, dataset=WHO)
    assert (done.is_last, done.elsewhere, names(workspace.datasets())) == (True, ["other study"], ["other study"])
    workspace.forget(WHO, dataset="other study")
    assert (len(workspace.query("withdrawals")), traces(workspace.path)) == (2, 0)


def test_a_wrong_name_or_a_sample_is_refused(study):
    with pytest.raises(SosynthError, match="no subject named P99"):
        study.forget("P99", dataset="real")
    with pytest.raises(SosynthError, match="--dataset real"):
        study.forget(WHO, dataset="more")
    assert "P01" in set(study.query("subjects", dataset="real")["subject"])


def test_their_file_goes_though_it_was_appended_again(workspace, tidy):
    theirs, other = (
        tidy(f"{who},steps,2024-01-01,2024-01-02,9", name=f"{at}.csv") for at, who in enumerate((WHO, "b"))
    )
    workspace.import_files(theirs, "real")
    workspace.import_files([theirs, other], "real", append=True)
    workspace.forget(WHO, dataset="real")
    assert names(workspace.lineage("real")["files"]) == ["1.csv"]


def test_a_failed_privacy_verdict_outlives_its_scores(study, tmp_path):
    study.export("real", tmp_path / "copy.csv")
    study.import_files(tmp_path / "copy.csv", "copy", origin="synthetic")
    assert study.evaluate("copy", against="real").verdict["privacy"] == "fail"
    assert study.forget(WHO, dataset="real").elsewhere == ["copy"]
    assert study.query("scores").empty and study.validate().conforms
    with pytest.raises(SosynthError, match="failed privacy"):
        study.export("copy", tmp_path / "out.csv")


def test_a_model_in_a_shared_folder_goes_without_being_told_of_the_folder(study, tmp_path):
    Workspace(study.path, models_dir=tmp_path / "team").fit(dataset="real", name="shared")
    assert traces(tmp_path / "team")
    study.forget(WHO, dataset="real")
    assert not traces(tmp_path / "team")


def test_a_dropped_data_set_of_another_name_is_reported(study, tidy):
    study.drop("real")
    study.import_files(tidy(f"{WHO},steps,2024-01-01,2024-01-02,9"), "again")
    assert "real" in study.forget(WHO, dataset="again", dry_run=True).elsewhere
