"""Fit and sample of the default generator beside outside generators, store aside, in one run.

python benchmarks/peers.py TASKS RUNNER.py [--argn PYTHON] [--arf PYTHON] [--cap 12] [TASK...]

RUNNER.py runs a peer on a task folder and prints its seconds, and each PYTHON has that peer installed. All make as much
data as they saw. A peer's import time is taken off, and it is stopped at `cap` times our time, which gives a bound.
"""

import argparse
import subprocess
import tempfile
import time
from pathlib import Path

from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import Training
from sosynth_plugins.generators.cohort import Cohort

SHAPES = {
    "argn": {"daily": "people", "hourly": "grid", "glucose": "events", "mixed": "events", "gait": "strides"},
    "arf": {"daily": "table", "gait": "strides"},
}
IMPORTS = {"argn": "from mostlyai.engine import TabularARGN", "arf": "from arfpy.arf import arf"}


def our_seconds(folder: Path) -> float:
    training, times = Training(read_files(folder / "train.csv.gz").frame), []
    for _ in range(2):  # The first run imports libraries.
        began = time.perf_counter()
        draw(Cohort(), fit_model(Cohort(), training), SampleConfig())
        times.append(time.perf_counter() - began)
    return times[-1]


def import_seconds(python: str, peer: str) -> float:
    code = f"import pandas, time; began = time.perf_counter(); {IMPORTS[peer]}; print(time.perf_counter() - began)"
    return min(float(subprocess.check_output([python, "-c", code]).split()[-1]) for _ in range(2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runner", type=Path)
    parser.add_argument("tasks", nargs="*", default=list(SHAPES["argn"]))
    parser.add_argument("--cap", type=float, default=12)
    for peer in SHAPES:
        parser.add_argument(f"--{peer}", metavar="PYTHON")
    given = parser.parse_intermixed_args()
    pythons = {peer: python for peer in SHAPES if (python := getattr(given, peer))}
    loading = {peer: import_seconds(python, peer) for peer, python in pythons.items()}
    for task in given.tasks:
        folder = (given.folder / task).resolve()
        ours = our_seconds(folder)
        for peer in (each for each in pythons if task in SHAPES[each]):
            command = [pythons[peer], given.runner.resolve(), peer, folder, SHAPES[peer][task], "sample.csv"]
            with tempfile.TemporaryDirectory() as scratch:
                try:
                    # Three seconds are ample for the runner to start and read the task.
                    printed = subprocess.check_output(
                        command, cwd=scratch, timeout=given.cap * ours + loading[peer] + 3
                    )
                    theirs, bound = float(printed.split()[-1]) - loading[peer], ""
                except subprocess.TimeoutExpired:
                    theirs, bound = given.cap * ours, "over "
            print(f"{task:8} ours {ours:.2f} s, {peer} {bound}{theirs:.1f} s: {bound}{theirs / ours:.1f} x", flush=True)


if __name__ == "__main__":
    main()
