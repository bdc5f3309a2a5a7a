import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from sosynth import Workspace
from support.traces import WHO, marked_rows


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    """Small files, with an implausible value so that a data set has two graphs."""
    folder, rows = tmp_path_factory.mktemp("inputs"), marked_rows(subjects=6, days=3)
    rows = rows[rows["property"].isin(["steps", "calories"])].reset_index(drop=True)
    rows.loc[[1, 4], "value"] = 9_999_999
    last = rows["time"] == rows["time"].max()
    rows[~last].to_csv(folder / "real.csv", index=False)
    rows[last & (rows["subject"] != WHO)].to_csv(folder / "later.csv", index=False)
    rows[last][:1].assign(value=20_000).to_csv(folder / "corrected.csv", index=False)
    return folder


@pytest.fixture(scope="session")
def original(inputs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    shutil.copytree(inputs, folder, dirs_exist_ok=True)
    workspace = Workspace(folder / ".sosynth")
    workspace.import_files(folder / "later.csv", "other")
    workspace.import_files(folder / "real.csv", "real")
    workspace.fit(dataset="real", name="model", holdout=0)
    workspace.sample("model", name="sample")
    return folder


@pytest.fixture
def study(original, tmp_path):
    """With its input files beside it."""
    return Workspace(shutil.copytree(original, tmp_path / "study") / ".sosynth")


@pytest.fixture(scope="session")
def launch(inputs):
    """Runs a command beside a workspace. `settings` are modules' constants, and `fault` is as in the launcher."""
    command = [sys.executable, Path(__file__).with_name("launcher.py"), inputs / "real.csv"]
    environment = os.environ | {"ARROW_DEFAULT_MEMORY_POOL": "system"}  # Arrow's own is slow to start in a fork.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True
    ) as process:

        def run(workspace, line, settings=None, **fault):
            request = {"folder": str(workspace.path.parent), "arguments": line.split(), "settings": settings or {}}
            print(json.dumps(request | {"fault": fault}), file=process.stdin, flush=True)
            done = SimpleNamespace(**json.loads(process.stdout.readline()))
            assert "Traceback" not in done.output
            assert "a fault in sosynth" not in done.output
            return done

        yield run
