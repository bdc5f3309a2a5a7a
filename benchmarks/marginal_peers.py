"""MST and AIM, from the dpmm package, on the table of people's summaries. Run it where dpmm is installed.

python benchmarks/marginal_peers.py TASK FINDINGS.py [--method mst] [--epsilon 4] [--people N] [--fits 3]

They make no readings, so they are given the very summaries that the referee scores. Two more things cost them nothing:
the bins, which are the real quantiles, and the way back from a bin, which is to a real value in it.
"""

import argparse
import importlib
import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from dpmm.models.aim import AIMGM
from dpmm.models.mst import MSTGM

BINS, DELTA = 5, 1e-5
ITERATIONS = 1_000
"""Of the graphical model's fit. That is AIM's default, and a fifth of MST's."""


def synthesize(table: pd.DataFrame, method: str, epsilon: float, rng: np.random.Generator) -> pd.DataFrame:
    """An empty cell is a category of its own."""

    def coded(column: pd.Series) -> np.ndarray:
        is_binned = column.dtype.kind == "f" and column.nunique() > BINS
        return pd.factorize(pd.qcut(column, BINS, duplicates="drop") if is_binned else column, use_na_sentinel=False)[0]

    codes = table.apply(coded)
    model = {"mst": MSTGM, "aim": AIMGM}[method](epsilon=epsilon, delta=DELTA, n_iters=ITERATIONS, n_jobs=1)
    model.set_domain((codes.max() + 1).to_dict())
    model.fit(codes.reset_index(drop=True))
    drawn = model.generate(n_records=len(table))
    values = {name: dict(list(table[name].groupby(codes[name]))) for name in table}
    return pd.DataFrame({name: [rng.choice(values[name][code].to_numpy()) for code in drawn[name]] for name in table})


def score(findings: Any, train: pd.DataFrame, holdout: pd.DataFrame, made: pd.DataFrame) -> dict[str, float]:
    """The referee's own function, with the synthetic summaries put in where it would work them out."""
    attributes = made.filter(like="subject:").assign(subject=made.index, number=0.0)
    summaries = findings.summaries
    replaced = {
        "summaries": lambda rows: (
            summaries(rows) if "property" in rows else made.drop(columns=attributes, errors="ignore")
        ),
        "within": lambda rows: pd.DataFrame({"effect": [], "error": []}, pd.MultiIndex.from_arrays([[], []])),
        "tails": lambda *_: np.nan,
    }
    files = {"train": train, "holdout": holdout, "made": attributes}
    with (
        mock.patch.multiple(findings, **replaced),
        mock.patch.multiple(findings.referee, read=files.get, detect=lambda *_: np.nan),
    ):
        return findings.score(*files)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("referee", type=Path)
    parser.add_argument("--method", choices=["mst", "aim"], default="mst")
    parser.add_argument("--epsilon", type=float, default=4)
    parser.add_argument("--people", type=int)
    parser.add_argument("--fits", type=int, default=3)
    arguments = parser.parse_args()
    sys.path.insert(0, str(arguments.referee.parent))
    findings = importlib.import_module(arguments.referee.stem)
    whole, holdout = (findings.referee.read(arguments.task / f"{name}.csv.gz") for name in ("train", "holdout"))
    rows = []
    for fit in range(arguments.fits):
        rng, train = np.random.default_rng(fit), whole
        if arguments.people:
            train = whole[whole["subject"].isin(rng.choice(whole["subject"].unique(), arguments.people, replace=False))]
        summaries = findings.summaries(train).dropna(axis="columns", how="all")
        table = summaries.join(train.groupby("subject").first().filter(like="subject:"))
        began = time.process_time()
        made = synthesize(table, arguments.method, arguments.epsilon, rng)
        seconds = time.process_time() - began
        scores = score(findings, train, holdout, made)
        rows.append({name: scores.get(name) for name in ("group", "predict", "summary", "invented", "link")})
        print(rows[-1] | {"CPU seconds": round(seconds)}, flush=True)
    print(pd.DataFrame(rows).mean().round(3).to_dict())


if __name__ == "__main__":
    main()
