"""Commands that run at the same time, and Ctrl-C where Python alone would not end one."""

import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from sosynth import SosynthError, Workspace
from sosynth.progress import Progress
from sosynth.store.embedded import graph_folder
from support.commands import COMMAND
from support.traces import WHO, traces

STUCK = """
import sqlite3
from sosynth.cli.signals import interruptible
first, second = (sqlite3.connect("locked", timeout=3600) for _ in range(2))
first.execute("BEGIN EXCLUSIVE")
with interruptible():
    second.set_trace_callback(lambda _: print("stuck", flush=True))
    second.execute("BEGIN EXCLUSIVE")
"""


@contextmanager
def started(command, folder):
    """A test run in the background ignores SIGINT, and its children would inherit that."""
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": folder}
    with subprocess.Popen(
        command, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL), **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def during_training(workspace, meanwhile):
    class Pausing(Progress):
        def track(self, items, description, total=None):
            if description.startswith("Fitting cohort"):
                meanwhile()
            return super().track(items, description, total)

    return Workspace(workspace.path, progress=Pausing())


def test_commands_wait_their_turn_saying_so_and_ctrl_c_ends_the_wait(study):
    with ExitStack() as running:
        with study._backend.writing() as session:
            session.store.update("INSERT DATA {}")
            processes = [
                running.enter_context(started([*COMMAND, *line.split()], study.path.parent))
                for line in ("drop real", "drop other", "import later.csv --name new")
            ]
            for each in processes:
                assert each.stdout.readline().startswith("Waiting for another command")
            impatient = processes.pop(0)
            impatient.send_signal(signal.SIGINT)
            assert (impatient.wait(120), impatient.stdout.read()) == (130, "")
        assert [each.wait(120) for each in processes] == [0, 0]
    assert [each["name"] for each in study.datasets()] == ["real", "sample", "new"]


def test_a_fit_leaves_the_workspace_to_others_while_it_trains(study, launch):
    def append():
        done = launch(study, "import later.csv --name real --append")
        assert (done.status, "Waiting" in done.output) == (0, False)

    before = study.lineage("real")["observations"]
    fitted = during_training(study, append).fit(dataset="real", name="new", holdout=0)
    assert fitted["trained_on"]["observations"] == before < study.lineage("real")["observations"]


def test_a_fit_stores_nothing_of_a_subject_who_was_forgotten_meanwhile(study):
    fitting = during_training(study, lambda: study.forget(WHO, dataset="real"))
    with pytest.raises(SosynthError, match="nothing was stored"):
        fitting.fit(dataset="real", name="new", holdout=0)
    assert (study.models(), traces(study.path)) == ([], 0)


def test_ctrl_c_ends_a_library_call_that_never_returns(tmp_path):
    with started([sys.executable, "-c", STUCK], tmp_path) as process:
        assert process.stdout.readline() == "stuck\n"
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert (process.wait(120), process.stdout.read()) == (130, "")


def test_a_notebook_that_keeps_the_traceback_of_an_interruption_can_go_on(study, monkeypatch):
    def interrupted(path, content):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as kept:
        patch.setattr(graph_folder, "_write_durably", interrupted)
        study.import_files(study.path.with_name("later.csv"), "new")
    assert study.import_files(study.path.with_name("later.csv"), "new").stored
    assert kept.traceback


def test_a_generate_that_was_killed_after_fitting_goes_on_with_its_model(study):
    study.drop("sample")
    with pytest.raises(SosynthError, match="a model named model exists"):
        study.generate(dataset="real", name="model", holdout=0, seed=1)
    fitted = study.lineage("model")
    assert study.generate(dataset="real", name="model", holdout=0)["model"] == fitted


def test_two_runs_of_synthesize_in_one_workspace_both_finish(study):
    def run(workspace, out):
        made.append(workspace.synthesize(study.path.with_name("real.csv"), study.path.with_name(out), **options))

    made, options = [], {"own_use": True, "holdout": 0, "formats": []}
    run(during_training(study, lambda: None if made else run(study, "second")), "first")
    assert [each.sample for each in made] == ["synthetic-2", "synthetic"]
    assert {"synthetic", "synthetic-2"} <= {each["name"] for each in study.models()}
