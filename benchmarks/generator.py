"""Scores the default generator on each task with an outside referee, and prints the mean of three seeds.

python benchmarks/generator.py TASKS REFEREE.py [--swap] [--seeds 3] [TASK...]

TASKS has a folder for each task, with `train.csv.gz` and `holdout.csv.gz`. Samples go through the rules for sharing
and the tidy format, but not the store. `seconds` is for fit and sample.
"""

import argparse
import runpy
import tempfile
import time
from pathlib import Path

import pandas as pd

from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.ingest import read_files
from sosynth.plugin import Training, format_iso
from sosynth_plugins.generators.cohort import Cohort

NEW_PEOPLE, SAME_PEOPLE = SampleConfig(subjects=100), SampleConfig(same_subjects=True)
TASKS = {
    "daily": ("daily", NEW_PEOPLE),
    "hourly": ("series", NEW_PEOPLE),
    "glucose": ("series", NEW_PEOPLE),
    "mixed": ("series", SAME_PEOPLE),
    "gait": ("gait", SAME_PEOPLE),
    "home": ("home", SampleConfig()),
}


def write_sample(training: Training, sample_config: SampleConfig, seed: int, path: Path) -> float:
    began = time.perf_counter()
    frame = draw(Cohort(), fit_model(Cohort(), training, seed=seed), sample_config, seed).frame
    seconds = time.perf_counter() - began
    value = frame["state"].where(frame["value"].isna(), frame["value"].astype(str))
    rows = frame.assign(time=format_iso(frame["time"], frame["offset"]), value=value)
    rows[["subject", "property", "time", "value", "sensor", "label"]].to_csv(path, index=False)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("referee")
    parser.add_argument("tasks", nargs="*", default=list(TASKS))
    parser.add_argument("--swap", action="store_true", help="train on the holdout half")
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_intermixed_args()
    score = runpy.run_path(arguments.referee)["score"]
    halves = ["holdout", "train"] if arguments.swap else ["train", "holdout"]
    with tempfile.TemporaryDirectory() as scratch:
        for task in arguments.tasks:
            (kind, sample_config), sample = TASKS[task], Path(scratch) / "sample.csv"
            seen, unseen = (arguments.folder / task / f"{half}.csv.gz" for half in halves)
            training, runs = Training(read_files([seen]).frame), []
            for seed in range(arguments.seeds):
                seconds = write_sample(training, sample_config, seed, sample)
                runs.append(score(kind, seen, unseen, sample) | {"seconds": seconds})
            print(f"{task:8}", *(f"{name} {mean:.3f}" for name, mean in pd.DataFrame(runs).mean().items()), flush=True)


if __name__ == "__main__":
    main()
