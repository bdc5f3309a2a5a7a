"""One Dask worker against two, and against no cluster, in a workspace that they share.

    python benchmarks/cluster.py [--observations 2000000] [--files 8]

The recording is simulated, and split over several files. Each process has one thread.
"""

import argparse
import os
import tempfile
import time
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"

import distributed
import pandas as pd
from scaling import recording

from sosynth import Workspace


def timings(workspace: Workspace, files: Path) -> dict[str, float]:
    seconds = {}
    for name, step in {
        "import": lambda: workspace.import_files(files, "real"),
        "fit": lambda: workspace.fit(dataset="real", name="model"),
        "sample": lambda: workspace.sample("model", name="sample"),
    }.items():
        started = time.perf_counter()
        step()
        seconds[name] = time.perf_counter() - started
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, default=2_000_000)
    parser.add_argument("--files", type=int, default=8)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (files := folder / "files").mkdir()
        rows = pd.read_csv(recording("series", given.observations, folder), dtype=str)
        for number, own in rows.groupby(pd.factorize(rows["subject"])[0] % given.files):
            own.to_csv(files / f"{number}.csv", index=False)
        del rows
        results = {"no cluster": timings(Workspace(folder / "local", endpoint=""), files)}
        for workers in (1, 2):
            options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
            with distributed.LocalCluster(n_workers=workers, **options) as cluster:
                workspace = Workspace(folder / str(workers), endpoint="", scheduler=cluster.scheduler_address)
                results[f"{workers} worker{'s' * (workers > 1)}"] = timings(workspace, files)
    table = pd.DataFrame(results)
    print(table.assign(speedup=table["1 worker"] / table["2 workers"]).round(2).to_string())


if __name__ == "__main__":
    main()
