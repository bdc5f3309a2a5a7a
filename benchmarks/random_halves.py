"""Runs `generator.py` on random halves of each task's people, since one split of so few decides much of its figures.

python benchmarks/random_halves.py TASKS REFEREE.py [--checkout DIR] [--splits 8] [TASK...]

Each split is trained both ways with one seed. The standard error is that of the splits' means. `--checkout` scores
another version on the same splits, with its own `generator.py` and the `.venv` that `dev.py` made there.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

HALVES = ("train.csv.gz", "holdout.csv.gz")


def write_halves(rows: pd.DataFrame, split: int, folder: Path) -> None:
    people = np.random.default_rng(split).permutation(sorted(set(rows["subject"])))
    for name, half in zip(HALVES, np.array_split(people, 2), strict=True):
        rows[rows["subject"].isin(half)].to_csv(folder / name, index=False)


def figures(command: list[str | Path]) -> pd.Series:
    _, *words = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    return pd.Series(words[1::2], words[::2]).astype(float)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("referee", type=Path)
    parser.add_argument("tasks", nargs="*", default=["daily", "hourly", "glucose"])
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--splits", type=int, default=8)
    arguments = parser.parse_intermixed_args()
    benchmark: list[str | Path] = [sys.executable, Path(__file__).with_name("generator.py")]
    if arguments.checkout:
        benchmark = [arguments.checkout / ".venv/bin/python", arguments.checkout / "benchmarks/generator.py"]
    with tempfile.TemporaryDirectory() as scratch:
        for task in arguments.tasks:
            rows = pd.concat(
                pd.read_csv(arguments.folder / task / name, dtype=str, keep_default_na=False) for name in HALVES
            )
            (Path(scratch) / task).mkdir()
            command, means = [*benchmark, scratch, arguments.referee, task, "--seeds", "1"], []
            for split in range(arguments.splits):
                write_halves(rows, split, Path(scratch) / task)
                means.append((figures(command) + figures([*command, "--swap"])) / 2)
            found = (f"{name} {each.mean():.3f} ± {each.sem():.3f}" for name, each in pd.DataFrame(means).items())
            print(f"{task:8}", *found, flush=True)


if __name__ == "__main__":
    main()
