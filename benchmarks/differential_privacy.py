"""What differentially private samples keep of a study, and whether the forecast of their error holds.

python benchmarks/differential_privacy.py findings TASK FINDINGS.py [--epsilon 4] [--people N] [--fits 3] [--whole]
python benchmarks/differential_privacy.py errors TASK [--epsilon 4] [--people N] [--fits 3]

TASK is a folder with `train.csv.gz`, and perhaps `holdout.csv.gz` and `properties.toml`. `--people` takes so many of
its people at random, anew for each fit. `findings` scores the samples with an outside referee. Its `seconds` are for
`fit` and `sample`, and `--whole` times the command `synthesize`, from the file to the folder: wall and CPU time.
`errors` sets the errors of the series' means, and of their correlations with attributes, beside the forecast.
"""

import argparse
import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from sosynth import Workspace
from sosynth.dp.mechanism import NothingReleasedError

DELTA = 1e-5
FIGURES = ["group", "predict", "summary", "invented", "link"]


@contextmanager
def timed(figures: dict[str, float], name: str) -> Iterator[None]:
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    yield
    figures |= {name: time.perf_counter() - wall, f"{name} (CPU)": sum(os.times()[:4]) - cpu}


def training_file(task: Path, people: int | None, fit: int, folder: Path) -> Path:
    if not people:
        return task / "train.csv.gz"
    rows = pd.read_csv(task / "train.csv.gz", dtype=str, keep_default_na=False)
    chosen = np.random.default_rng(fit).choice(rows["subject"].unique(), people, replace=False)
    rows[rows["subject"].isin(chosen)].to_csv(folder / "train.csv", index=False)
    return folder / "train.csv"


def by_person(file: Path) -> tuple[pd.DataFrame, pd.DataFrame, pd.Series]:
    """Each person's means and attributes, and the standard deviation of each property's values."""
    rows = pd.read_csv(file)
    attributes = rows.groupby("subject").first().filter(like="subject:")
    groups = pd.get_dummies(attributes, dtype=float) if attributes.size else attributes
    return rows.pivot_table("value", "subject", "property"), groups, rows.groupby("property")["value"].std()


def errors(real: Path, synthetic: Path) -> dict[str, float]:
    (means, groups, deviations), (our_means, our_groups, _) = by_person(real), by_person(synthetic)

    def correlations(means: pd.DataFrame, groups: pd.DataFrame) -> pd.Series:
        table = means.join(groups).corr("spearman")
        return table.loc[groups.columns if groups.size else means.columns, means.columns].stack().loc[lambda r: r < 1]

    return {
        "mean error": float((((our_means.mean() - means.mean()) / deviations) ** 2).mean() ** 0.5),
        "correlation error": float(
            ((correlations(our_means, our_groups) - correlations(means, groups)) ** 2).mean() ** 0.5
        ),
    }


def one_fit(arguments: argparse.Namespace, fit: int, folder: Path) -> dict[str, float]:
    task, epsilon, figures = arguments.task, arguments.epsilon, dict[str, float]()
    train, mapping = training_file(task, arguments.people, fit, folder), next(task.glob("properties.toml"), None)
    workspace = Workspace(folder / "workspace", endpoint="")
    workspace.import_files(train, "real", mapping=mapping)
    # Many synthetic people keep the sampling error out of the errors.
    subjects = arguments.subjects or (4_000 if arguments.measure == "errors" else None)
    try:
        with timed(figures, "seconds"):
            workspace.generate(dataset="real", name="sample", epsilon=epsilon, delta=DELTA, seed=fit, subjects=subjects)
    except NothingReleasedError:
        return {"released": 0}
    workspace.export("sample", folder / "sample.csv")
    if arguments.measure == "errors":
        expected = workspace.forecast(dataset="real", epsilon=epsilon, delta=DELTA).accuracy
        forecast = {"mean forecast": expected.mean, "correlation forecast": expected.correlation} if expected else {}
        return {"released": 1, **errors(train, folder / "sample.csv"), **forecast}
    command = [sys.executable, "-m", "sosynth", "synthesize", train, "--epsilon", epsilon, "--delta", DELTA]
    command += ["--out", folder / "out", "--workspace", folder / "whole", *(["--mapping", mapping] if mapping else [])]
    if arguments.whole:
        with timed(figures, "whole"):
            subprocess.run(list(map(str, command)), capture_output=True, check=True)
    sys.path.insert(0, str(arguments.referee.parent))
    holdout = next(task.glob("holdout.csv.gz"), "-")
    scores = runpy.run_path(str(arguments.referee))["score"](train, holdout, folder / "sample.csv")
    return {"released": 1, **{name: scores.get(name, np.nan) for name in FIGURES}, **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["findings", "errors"])
    parser.add_argument("task", type=Path)
    parser.add_argument("referee", type=Path, nargs="?")
    parser.add_argument("--epsilon", type=float, default=4)
    parser.add_argument("--people", type=int)
    parser.add_argument("--subjects", type=int, help="how many to sample; by default, as many as were seen")
    parser.add_argument("--fits", type=int, default=3)
    parser.add_argument("--whole", action="store_true", help="also time the command synthesize")
    arguments = parser.parse_args()
    rows = []
    for fit in range(arguments.fits):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(one_fit(arguments, fit, Path(folder)))
    table = pd.DataFrame(rows)
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())


if __name__ == "__main__":
    main()
