"""A recorded evaluation always has its report, and a kill leaves none behind for good."""

import json
import shutil
import signal

from sosynth import Workspace
from sosynth.repository import reports
from support.traces import WHO


def recorded(workspace):
    runs = workspace._backend.catalog().every("sos:Evaluation")
    return [reports.read(workspace._backend.folder, run.get("sos:contentHash")) for run in runs]


def files(workspace):
    return [each for each in (workspace.path / "reports").rglob("*") if each.name != "lock"]


def test_kills_while_a_report_is_kept_and_while_it_is_erased(study, launch, tmp_path):
    def killed_copies(line, choose):
        """Runs the command whole on `study`, and on a copy up to each chosen step."""
        before = shutil.copytree(study.path, tmp_path / line.split()[0])
        assert launch(study, line).status == 0
        for step in choose(len(json.loads(study.path.with_name("steps.json").read_text()))):
            copy = Workspace(shutil.copytree(before, tmp_path / f"{before.name}-{step}" / ".sosynth"))
            assert launch(copy, line, fault="kill", step=step).status == -signal.SIGKILL
            yield copy

    # The last steps replace the catalog's file.
    [unpublished] = killed_copies("evaluate other --against real", lambda steps: [steps - 4])
    assert (len(recorded(unpublished)), len(files(unpublished))) == (0, 1)
    unpublished.declare("any-write", "1")
    assert files(unpublished) == []
    assert len(recorded(study)) == len(files(study)) == 1

    outcomes = set()
    for copy in killed_copies(
        f"forget {WHO} --dataset real --yes", lambda steps: (0, steps // 2, steps * 3 // 4, steps - 1)
    ):
        copy.declare("any-write", "1")
        assert all(recorded(copy))
        outcomes.add((len(recorded(copy)), len(files(copy))))
    assert outcomes == {(1, 1), (0, 0)}
    assert files(study) == []
