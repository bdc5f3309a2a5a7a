"""Scores the default generator on each task with outside referees, and prints the mean of three seeds.

python benchmarks/generator.py TASKS REFEREE.py [--swap] [--seeds 3] [--keep DIR] [TASK...]

TASKS has a folder for each task, with `train.csv.gz`, and perhaps `holdout.csv.gz` and `properties.toml`. Studies are
scored by `findings.py`, which lies beside the referee. The task `planted` adds an effect to real recordings, in one of
two random arms and from some day on, and prints the share of it that comes back. Samples go through the rules for
sharing and the tidy format, but not the store. `seconds` is the processor time of fit and sample.
"""

import argparse
import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth.generation.model import fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import Drawn, draw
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
    "icu": ("study", SampleConfig()),
    "actigraphy": ("study", SampleConfig(subjects=300)),
}
PLANTED = [
    ("daily", "steps", 30, 1.3),
    ("hourly", "steps", 15, 1.3),
    ("glucose", "glucose", 3, 1.15),
    ("actigraphy", "movement-intensity", 6, 0.7),
    ("icu", "heart-rate", 1, 0.9),
]
"""A task, a property, the first day of the effect, and the factor by which it changes the treated arm's values."""


def read_training(path: Path) -> Training:
    parsed = read_files([path], mapping=next(path.parent.glob("properties.toml"), None))
    return Training(parsed.frame, parsed.attributes, parsed.vocabulary)


def sampled(training: Training, sample_config: SampleConfig, seed: int) -> Drawn:
    return draw(Cohort(), fit_model(Cohort(), training, seed=seed), sample_config, seed, training.vocabulary)


def write_tidy(sample: Drawn, path: Path) -> None:
    frame = sample.frame
    value = frame["state"].where(frame["value"].isna(), frame["value"].astype(str))
    rows = frame.assign(time=format_iso(frame["time"], frame["offset"]), value=value)
    rows = rows[["subject", "property", "time", "value", "sensor", "label"]]
    rows.join(sample.attributes.add_prefix("subject:"), on="subject").to_csv(path, index=False)


def own_day(frame: pd.DataFrame) -> pd.Series:
    date = frame["time"].dt.normalize()
    return (date - date.groupby(frame["subject"]).transform("min")).dt.days


def effect(frame: pd.DataFrame, attributes: pd.DataFrame, name: str, day: int) -> float:
    """The arms' difference in the mean of people's changes, from before the day to after it."""
    values = frame["value"].where(frame["property"] == name)
    means = values.groupby([frame["subject"], own_day(frame) >= day]).mean().unstack()
    changes = (means[True] - means[False]).groupby(attributes["arm"]).mean()
    return changes["treated"] - changes["control"]


def recovered(training: Training, name: str, day: int, factor: float, seed: int) -> float:
    frame, people = training.table, training.table["subject"].unique()
    arm = pd.Series(np.resize(["treated", "control"], len(people)), np.random.default_rng(seed).permutation(people))
    is_treated = (frame["subject"].map(arm) == "treated") & (frame["property"] == name) & (own_day(frame) >= day)
    frame = frame.assign(value=frame["value"].mask(is_treated, (frame["value"] * factor).round()))
    attributes = training.attributes.reindex(people).assign(arm=arm)
    sample = sampled(Training(frame, attributes, training.vocabulary), SampleConfig(), seed)
    return effect(sample.frame, sample.attributes, name, day) / effect(frame, attributes, name, day)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("referee", type=Path)
    parser.add_argument("tasks", nargs="*", default=[*TASKS, "planted"])
    parser.add_argument("--swap", action="store_true", help="train on the holdout half, where there is one")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder for the last sample of each task")
    arguments = parser.parse_intermixed_args()
    sys.path.append(str(arguments.referee.parent))
    score, findings = (
        runpy.run_path(str(path))["score"] for path in (arguments.referee, arguments.referee.with_name("findings.py"))
    )

    def halves(task: str) -> list[Path | str]:
        found = sorted((arguments.folder / task).glob("*.csv.gz"), reverse=not arguments.swap)
        return [*found, "-"][:2]

    with tempfile.TemporaryDirectory() as scratch:
        for task in (each for each in arguments.tasks if each != "planted"):
            (kind, sample_config), (seen, unseen) = TASKS[task], halves(task)
            training, path, runs = read_training(Path(seen)), Path(arguments.keep or scratch) / f"{task}.csv", []
            for seed in range(arguments.seeds):
                began = time.process_time()
                sample = sampled(training, sample_config, seed)
                seconds = time.process_time() - began
                write_tidy(sample, path)
                figures = findings(seen, unseen, path) if kind == "study" else score(kind, seen, unseen, path)
                runs.append(figures | {"seconds": seconds})
            print(f"{task:8}", *(f"{name} {mean:.3f}" for name, mean in pd.DataFrame(runs).mean().items()), flush=True)
    for task, *planted in PLANTED if "planted" in arguments.tasks else ():
        training = read_training(Path(halves(task)[0]))
        shares = [recovered(training, *planted, seed) for seed in range(arguments.seeds)]
        print(f"planted in {task}: {np.mean(shares):.2f}, by seed", *(f"{each:.2f}" for each in shares), flush=True)


if __name__ == "__main__":
    main()
