"""What private fits spend stays spent."""

import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

from sosynth import SosynthError, Workspace
from sosynth.catalog.ledger import BudgetError
from sosynth.dp.mechanism import NothingReleasedError
from sosynth.services import private_fit
from support import cohorts


@pytest.fixture
def file(tmp_path):
    cohorts.trial(3).to_csv(tmp_path / "trial.csv", index=False)
    return tmp_path / "trial.csv"


@pytest.fixture
def study(workspace, file):
    """With a budget of 1, of which a half is spent."""
    workspace.import_files(file, "study")
    workspace.budget("study", limit=1)
    spend(workspace, "study", 0.5)
    return workspace


def spend(workspace, dataset, epsilon):
    """Three people give nothing, and cost as much as a model."""
    with pytest.raises(NothingReleasedError, match="That budget is spent"):
        workspace.fit(dataset=dataset, name="model", epsilon=epsilon)


def assert_half_is_spent(workspace, dataset):
    assert workspace.lineage(dataset)["spent"] == {"releases": 1, "epsilon": 0.5, "delta": 1e-8, "budget": 1}
    with pytest.raises(BudgetError, match=r"has spent 0\.5 of 1; choose --epsilon 0\.5 or less"):
        workspace.fit(dataset=dataset, name="model", epsilon=0.6)


def test_releases_add_up_to_the_budget_and_it_can_be_lifted(study):
    for epsilon in (0.1, 0.2, 0.2):
        spend(study, "study", epsilon)
    with pytest.raises(BudgetError):
        study.generate(dataset="study", name="sample", epsilon=0.01)
    (row,) = study.query("privacy-spent").to_dict("records")
    assert row == pytest.approx({"dataset": "study", "releases": 4, "epsilon": 1, "delta": 4e-8, "budget": 1})
    assert study.budget("study", limit=float("inf")) == {"releases": 4, "epsilon": 1, "delta": 4e-8, "budget": None}


def test_it_holds_across_append_and_forget(study, tidy):
    study.import_files(tidy("new,steps,2024-01-01,2024-01-02,10"), "study", append=True)
    assert_half_is_spent(study, "study")
    study.forget("P0", dataset="study")
    assert_half_is_spent(study, "study")


def test_it_holds_across_drop_for_the_same_content_or_file(study, file, tidy):
    study.drop("study")
    assert list(study.query("privacy-spent")["epsilon"]) == [0.5]
    study.import_files(pd.read_csv(file), "same-content")
    study.import_files([file, tidy("new,steps,2024-01-01,2024-01-02,10")], "same-file")
    study.import_files(cohorts.trial(3, seed=1), "other")
    assert_half_is_spent(study, "same-content")
    assert_half_is_spent(study, "same-file")
    assert "spent" not in study.lineage("other")


def test_it_holds_across_dump_and_restore(study, tmp_path):
    study.dump(tmp_path / "dump.nq")
    copy = Workspace(tmp_path / "copy")
    copy.restore(tmp_path / "dump.nq")
    assert_half_is_spent(copy, "study")
    assert copy.validate().conforms


def test_a_later_export_with_the_same_people_joins_the_ledger(study):
    study.import_files(cohorts.trial(4), "next-week")
    study.budget("next-week", limit=5)
    with pytest.raises(BudgetError):
        study.fit(dataset="next-week", name="model", epsilon=0.6)
    spend(study, "next-week", 0.25)
    assert study.budget("study") == study.budget("next-week") and study.budget("study")["epsilon"] == 0.75
    assert len(study.query("privacy-spent")) == 1


def test_a_failed_synthesize_counts_although_its_import_is_taken_back(workspace, file, tmp_path):
    for _ in range(2):
        with pytest.raises(NothingReleasedError):
            workspace.synthesize(file, tmp_path / "out", epsilon=0.5)
    assert workspace.datasets() == [] and not (tmp_path / "out").exists()
    assert workspace.query("privacy-spent")[["releases", "epsilon"]].to_numpy().tolist() == [[2, 1]]


def test_a_forecast_and_a_refusal_spend_nothing(study):
    assert study.forecast(dataset="study", epsilon=20).is_noise
    with pytest.raises(SosynthError, match="none of those"):
        study.fit(dataset="study", name="model", epsilon=0.1, properties=["steps"])
    assert_half_is_spent(study, "study")


def test_a_fit_that_is_overtaken_after_its_first_check_is_refused(study, monkeypatch):
    def overtaken(*_):
        monkeypatch.undo()
        spend(Workspace(study.path), "study", 0.4)

    monkeypatch.setattr(private_fit, "_forecast", overtaken)
    with pytest.raises(BudgetError, match=r"spent 0\.9"):
        study.fit(dataset="study", name="model", epsilon=0.4)


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_fit_that_is_killed_as_it_draws_its_first_noise_counts(study):
    script = (
        "import os, sys; from sosynth import Workspace; from sosynth.dp.curator import Curator\n"
        "Curator.sum = lambda *_: os.kill(os.getpid(), 9)\n"
        "Workspace(sys.argv[1]).fit(dataset='study', name='model', epsilon=0.25)"
    )
    assert subprocess.run([sys.executable, "-c", script, study.path]).returncode == -signal.SIGKILL
    assert study.budget("study")["epsilon"] == 0.75


def test_a_model_stays_where_its_sample_fails_and_is_used_again_for_nothing(workspace):
    workspace.import_files(cohorts.trial(100), "study")
    with pytest.raises(SosynthError, match="no such attribute"):
        workspace.generate(dataset="study", name="sample", epsilon=20, where={"site": "a"})
    workspace.generate(dataset="study", name="sample", epsilon=20, subjects=2)
    assert workspace.budget("study")["releases"] == 1
    withdrawal = workspace.forget("P0", dataset="study")
    assert withdrawal.commands[0].startswith("sosynth fit --dataset study --name sample --epsilon 20.0 --delta 1e-08")
    assert workspace.models() == [] and workspace.budget("study")["epsilon"] == 20
