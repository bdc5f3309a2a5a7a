"""A fault strikes at seeded moments, spread over the steps in which a command writes: 60 kills in all."""

import json
import random
import re
import shutil
import signal
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq
import pytest

from sosynth import Workspace
from sosynth.catalog.catalog import DATASET
from sosynth.services.query import dataset_graphs
from support.traces import WHO, traces

OWN_FILES = re.compile(
    r"\.gitignore|workspace\.json|turns|door|models/\w+\.zip|known-models/\w+\.listed"
    r"|reports/(lock|\w+\.html\.gz)"
    r"|graphs/(catalog\.nq\.gz|\w+/(manifest\.json|\w+-\d+\.parquet))"
)
SMALL_BATCHES = {"repository.staging.FILE_ROWS": 10, "observations.batches.BATCH_ROWS": 20}


class Job(NamedTuple):
    line: str
    kills: int
    settings: dict | None = None
    when_done: str = ""
    """How it refuses to run a second time."""


JOBS = {
    "first import": Job("import real.csv --name new", 8, when_done="new exists"),
    "import in batches": Job("import real.csv --name new", 10, SMALL_BATCHES, "new exists"),
    "append": Job("import later.csv --name real --append", 8),
    "append that replaces": Job("import corrected.csv --name other --append", 8),
    "sample": Job("sample model --name new", 6, when_done="new exists"),
    "drop": Job("drop real", 10, when_done="no data set or model is named"),
    "forget": Job(f"forget {WHO} --dataset real --yes", 10, SMALL_BATCHES, "that is complete"),
}


def masked(rows):
    """Data sets get new identifiers in each run."""
    return Counter(re.sub(r"dataset/\w+", "", str(each)) for each in rows)


def published(workspace):
    datasets = [(each["name"], each["observations"], each["subjects"]) for each in workspace.datasets()]
    with workspace._backend.reading() as session:
        graphs = dataset_graphs(session.catalog.live(DATASET))
        triples = [line for graph in graphs for text in session.store.dump(graph) for line in text.splitlines()]
    return datasets, [each["name"] for each in workspace.models()], masked(triples)


def on_disk(workspace):
    """The rows in each table's files, listed or not, and the number of model files. No other file may be there."""
    paths = [each for each in workspace.path.rglob("*") if each.is_file()]
    files = [str(each.relative_to(workspace.path)) for each in paths]
    files = [each for each in files if not re.fullmatch(r".*\.partial-\w+/(workspace\.json|.*\.lock)", each)]
    assert [each for each in files if not OWN_FILES.fullmatch(each)] == []
    tables = Counter((each.name, pq.read_metadata(each).num_rows) for each in paths if each.suffix == ".parquet")
    return tables, sum(".zip" in each for each in files)


def moments(starts, count, seed):
    """At the start of the first step and of the last, and within each of some equal shares of the steps."""
    rng, lengths = random.Random(seed), [*np.diff(starts), 0]
    steps = [int((at + rng.random()) / (count - 2) * len(starts)) for at in range(count - 2)]
    inside = [{"step": each, "delay": rng.random() * lengths[each]} for each in steps]
    return [{"step": 0}, *inside, {"step": len(starts) - 1}]


class Trial:
    """A job on fresh copies of a workspace, and what it does when nothing goes wrong."""

    def __init__(self, name, original, launch, folder):
        self.name, self.job, self._original, self._launch, self._folder = name, JOBS[name], original, launch, folder
        workspace = self.fresh()
        self._before = published(workspace)
        assert self.run(workspace).status == 0
        self._after, self._left = published(workspace), on_disk(workspace)
        assert self._before != self._after
        self.starts = json.loads(workspace.path.with_name("steps.json").read_text())

    def fresh(self):
        shutil.rmtree(self._folder, ignore_errors=True)
        skipped = shutil.ignore_patterns(".sosynth") if self.name == "first import" else None
        return Workspace(shutil.copytree(self._original, self._folder, ignore=skipped) / ".sosynth")

    def run(self, workspace, **fault):
        return self._launch(workspace, self.job.line, self.job.settings, **fault)

    def strike(self, fault, moment):
        """How the command ended, and whether it had taken effect. Checks that all is well after running it again."""
        workspace = self.fresh()
        struck = self.run(workspace, fault=fault, **moment)
        seen = published(workspace)
        assert seen in (self._before, self._after), moment
        took_effect = seen == self._after
        if took_effect and self.name == "forget" and moment["step"] % 2:
            workspace.declare("any-other-write", "1")
        else:
            again, refusal = self.run(workspace), self.job.when_done * took_effect
            assert (again.status, refusal in again.output) == (bool(refusal), True), (moment, again.output)
        assert on_disk(workspace) == self._left, moment
        if self.name == "forget":
            assert not traces(workspace.path), moment
            assert "sosynth fit" in struck.output or not took_effect
        return struck, took_effect


@pytest.fixture
def trial(request, original, launch, tmp_path):
    return Trial(request.param, original, launch, tmp_path / "study")


@pytest.mark.parametrize("trial", JOBS, indirect=True)
def test_a_killed_command_has_done_all_or_nothing(trial):
    ends = [trial.strike("kill", each) for each in moments(trial.starts, trial.job.kills, trial.name)]
    assert {struck.status for struck, _ in ends} == {-signal.SIGKILL}
    assert {took_effect for _, took_effect in ends} == {False, True}


@pytest.mark.parametrize("trial", ["import in batches", "drop", "forget"], indirect=True)
def test_ctrl_c_and_a_full_disk(trial):
    for each in moments(trial.starts, 4, f"{trial.name}, Ctrl-C")[1:-1]:
        struck, _ = trial.strike("ctrl-c", each)
        assert (struck.status, "error" in struck.output) == (130, False), (each, struck.output)
    for each in moments(trial.starts, 4, f"{trial.name}, full")[:-1]:
        struck, took_effect = trial.strike("full disk", each)
        assert took_effect if struck.status == 0 else "free space" in struck.output, (each, struck.output)
        assert struck.status == 1 or each["step"]
