"""The store's steps beside those of release 0.1.0, through the Python API, the command line and HTTP.

    python benchmarks/release.py --release PYTHON [--input PATH] [--interfaces API CLI HTTP] [--only REGEX]

`PYTHON` has sosynth 0.1.0; without it, only this checkout is timed. The input is a file or a folder, by default
2 million simulated observations. Each step has a process of its own, which in the API has already imported pandas.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

import duckdb
import httpx
import pandas as pd
import psutil
from scaling import recording

from sosynth import Workspace

QUERY = """SELECT ?subject ?property (AVG(?value) AS ?mean) WHERE {
  ?observation sosa:hasFeatureOfInterest ?subject ; sosa:observedProperty ?property ; sosa:hasSimpleResult ?value
} GROUP BY ?subject ?property"""
SQL = "SELECT subject, property, avg(value) FROM read_parquet(?) GROUP BY ALL"
IN_PROCESS = """
import os, sys, time
import pandas
from sosynth import Workspace
workspace, started, before = Workspace(sys.argv[1], endpoint=""), time.perf_counter(), sum(os.times()[:4])
eval("workspace." + sys.argv[2])
print(time.perf_counter() - started, sum(os.times()[:4]) - before)
"""


class Step(NamedTuple):
    name: str
    call: str
    command: list[object]
    repeats: int = 1
    """The median counts."""


class Timing(NamedTuple):
    seconds: float
    cpu: float


def reading_steps(source: Path) -> Iterator[Step]:
    yield Step("import", f"import_files({str(source)!r}, 'a')", ["import", source, "--name", "a"])
    yield Step("first view", "view('observations', 'a')", ["view", "observations", "--dataset", "a"])
    yield Step("grouped query", f"query({QUERY!r})", ["query", QUERY])
    yield Step("list", "datasets()", ["list"], 5)


def changing_steps(workspace: Workspace, folder: Path) -> Iterator[Step]:
    rows = workspace.observations("a")
    changed, file = rows[rows["end"].notna()][:1], folder / "changed.csv"
    changed.assign(value=changed["value"] + 1)[["subject", "property", "time", "end", "value"]].to_csv(
        file, index=False
    )
    subject = rows["subject"][0]
    del rows
    yield Step("validate", "validate('a')", ["validate", "a"])
    append = ["import", file, "--name", "a", "--append"]
    yield Step("append a changed value", f"import_files({str(file)!r}, 'a', append=True)", append)
    yield Step("forget", f"forget({subject!r}, dataset='a')", ["forget", subject, "--dataset", "a", "--yes"])
    yield Step("drop", "drop('a')", ["drop", "a"])


def synthesize_step(source: Path, out: Path, is_release: bool) -> Step:
    """The release writes its data unless privacy fails, as `--own-use` does."""
    option, flags = ("", []) if is_release else (", own_use=True", ["--own-use"])
    return Step(
        "synthesize", f"synthesize({str(source)!r}, {str(out)!r}{option})", ["synthesize", source, "--out", out, *flags]
    )


def timed(python: str, workspace: Path, step: Step, interface: str) -> Timing:
    if interface == "API":
        done = subprocess.run(
            [python, "-P", "-c", IN_PROCESS, workspace, step.call], stdout=subprocess.PIPE, check=True
        )
        return Timing(*map(float, done.stdout.split()))
    started, before = time.perf_counter(), sum(os.times()[2:4])
    command = [python, "-P", "-m", "sosynth", *map(str, step.command), "--workspace", workspace, "--endpoint", ""]
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return Timing(time.perf_counter() - started, sum(os.times()[2:4]) - before)


def over_http(python: str, workspace: Path) -> Timing:
    """After one other query, as for a server that has been up for a while."""
    command = [python, "-P", "-m", "sosynth", "serve", "--port", "0", "--time-limit", "3600", "--workspace", workspace]
    environment = os.environ | {"SOSYNTH_TOKEN": "benchmark", "SOSYNTH_ENDPOINT": ""}
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=environment, text=True
    ) as server:
        try:
            url = next(line.split()[1] for line in server.stdout or () if line.startswith("SPARQL"))
            with httpx.Client(headers={"Authorization": "Bearer benchmark"}, timeout=None, trust_env=False) as client:
                client.post(url, data={"query": "ASK { ?s a sos:Person }"}).raise_for_status()
                process = psutil.Process(server.pid)
                started, before = time.perf_counter(), sum(process.cpu_times()[:4])
                client.post(url, data={"query": QUERY}).raise_for_status()
                return Timing(time.perf_counter() - started, sum(process.cpu_times()[:4]) - before)
        finally:
            server.kill()


def beside_sql(workspace: Workspace) -> None:
    """Both in a process that has run another query."""
    files = [str(each) for each in workspace.path.glob("graphs/*/observations-*.parquet")]
    workspace.query("subjects")
    started = time.perf_counter()
    rows = len(duckdb.connect().execute(SQL, [files]).df())
    by_hand, started = time.perf_counter() - started, time.perf_counter()
    assert len(workspace.query(QUERY)) == rows
    print(f"the grouped query: {time.perf_counter() - started:.3f} s, and {by_hand:.3f} s as SQL written by hand")
    size = sum(each.stat().st_size for each in workspace.path.rglob("*") if each.is_file())
    print(f"disk: {size / workspace.datasets()[0]['observations']:.1f} bytes an observation")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="PYTHON")
    parser.add_argument("--input", type=Path)
    parser.add_argument("--interfaces", nargs="+", default=["API", "CLI", "HTTP"], choices=["API", "CLI", "HTTP"])
    parser.add_argument("--only", default="", help="the steps to run; all but synthesize need import")
    given, rows = parser.parse_args(), []
    pythons = {"now": sys.executable} | ({"0.1.0": given.release} if given.release else {})

    def record(name: str, interface: str, release: str, timing: Timing) -> None:
        rows.append({"step": name, "interface": interface, "release": release, **timing._asdict()})
        print(*rows[-1].values(), sep="\t", flush=True)

    def run(steps: Iterator[Step] | list[Step], interface: str, release: str, workspace: Path) -> None:
        for step in (each for each in steps if re.search(given.only, each.name)):
            timings = [timed(pythons[release], workspace, step, interface) for _ in range(step.repeats)]
            record(step.name, interface, release, median_low(timings))

    with tempfile.TemporaryDirectory() as inputs:
        source = given.input.resolve() if given.input else recording("series", 2_000_000, Path(inputs))
        interfaces = [each for each in given.interfaces if each != "HTTP"]
        for interface, release in ((interface, release) for interface in interfaces for release in pythons):
            with tempfile.TemporaryDirectory() as scratch:
                folder, is_first = Path(scratch), interface == interfaces[0]
                workspace = Workspace(folder / "workspace", endpoint="")
                run(reading_steps(source), interface, release, workspace.path)
                if workspace.path.exists() and is_first and "HTTP" in given.interfaces:
                    record("grouped query", "HTTP", release, over_http(pythons[release], workspace.path))
                if workspace.path.exists() and release == "now":
                    if is_first:
                        beside_sql(workspace)
                    run(changing_steps(workspace, folder), interface, release, workspace.path)
                run([synthesize_step(source, folder / "out", release != "now")], interface, release, folder / "other")
    table = pd.DataFrame(rows).pivot_table(index=["step", "interface"], columns="release", sort=False)
    for clock in ("seconds", "cpu") if given.release else ():
        table[clock, "times as fast"] = table[clock, "0.1.0"] / table[clock, "now"]
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
