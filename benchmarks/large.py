"""Time and peak memory on more observations than fit in memory: a month of 5-second heart rates from each person.

    python benchmarks/large.py [--people 10 100] [--only REGEX]

The heart rates are simulated, and 100 people have 50 million. Each step has a process of its own.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.signal import lfilter

READINGS = 500_000
STEPS = {
    "import": "import_files('study', 'real')",
    "by-hour": "query('by-hour')",
    "validate": "validate('real')",
    "export": "export('real', 'out.parquet')",
    "append": "import_files('later.csv', 'real', append=True)",
    "forget": "forget('P001', dataset='real')",
    "drop": "drop('real')",
    "synthesize": "synthesize('study', 'out', own_use=True, formats=[])",
}


def write_study(folder: Path, people: int) -> None:
    rng, seconds = np.random.default_rng(0), 5 * np.arange(READINGS)
    times = pd.Timestamp("2024-03-04") + pd.to_timedelta(seconds, "s")
    (folder / "study").mkdir()
    for number in range(1, people + 1):
        rhythm = rng.normal(70, 6) - 8 * np.cos(2 * np.pi * seconds / 86_400)
        values = (rhythm + lfilter([1], [1, -0.98], rng.normal(0, 1.2, READINGS))).round().clip(35, 200)
        rows = pd.DataFrame({"subject": f"P{number:03}", "property": "heart-rate", "time": times, "value": values})
        rows.to_parquet(folder / "study" / f"{number}.parquet", index=False)
    rows[:1000].assign(time=times[:1000] + pd.Timedelta(days=30)).to_csv(folder / "later.csv", index=False)


def measured(call: str, folder: Path) -> dict[str, float]:
    started = time.perf_counter()
    script = f"from sosynth import Workspace; Workspace('workspace', endpoint='').{call}"
    process = subprocess.Popen([sys.executable, "-c", script], cwd=folder)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, call
    return {
        "seconds": time.perf_counter() - started,
        "cpu": usage.ru_utime + usage.ru_stime,
        "MiB": usage.ru_maxrss / 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[10, 100])
    parser.add_argument("--only", default="", help="the steps to run; all but synthesize need import")
    given, rows = parser.parse_args(), []
    for people in given.people:
        with tempfile.TemporaryDirectory() as scratch:
            write_study(folder := Path(scratch), people)
            for name in (each for each in STEPS if re.search(given.only, each)):
                rows.append({"step": name, "observations": people * READINGS, **measured(STEPS[name], folder)})
                print(rows[-1], flush=True)
                if name == "import":
                    size = sum(each.stat().st_size for each in (folder / "workspace").rglob("*") if each.is_file())
                    print(f"disk: {size / people / READINGS:.1f} bytes an observation")
    print(pd.DataFrame(rows).pivot_table(index="step", columns="observations", sort=False).round(1).to_string())


if __name__ == "__main__":
    main()
