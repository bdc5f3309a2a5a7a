"""Every step that a user calls, at several sizes, through the Python API and the command line, on any of four stores.

    python benchmarks/scaling.py [--sizes 20000 200000 2000000] [--kind series] [--store embedded] [--only REGEX]

The recordings are simulated. Each step runs in a process of its own, and its memory is the peak of that process and its
children together. Steps that take under a second are timed five times, and the median counts. The command line adds its
start-up to each, so past `--cli-up-to` it repeats only the quick ones. Servers come from `tools/servers.py`.
"""

import argparse
import re
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import pandas as pd
import psutil

from sosynth import Workspace, simulation
from sosynth.sparql import library

DAYS = 30
EXPORTS = {"tidy": "csv", "wide": "csv", "source": "csv", "parquet": "parquet", "fhir": "json", "ntriples": "nt"}
EXPORTS |= {"fhir-ndjson": "ndjson", "turtle": "ttl"}
VIEWS = {"daily": [], "series": ["series"], "home": ["events"], "gait": ["strides"]}


@dataclass(frozen=True)
class Step:
    name: str
    command: str
    method: str
    arguments: list[Any]
    keywords: dict[str, Any] = field(default_factory=dict)
    repeatable: bool = True


def steps(kind: str, file: Path) -> Iterator[Step]:
    yield Step("import", f"import {file} --name real", "import_files", [file, "real"], repeatable=False)
    yield Step("list", "list", "datasets", [])
    yield Step("lineage", "lineage real", "lineage", ["real"])
    yield Step("validate", "validate real", "validate", ["real"])
    for view in ("observations", *VIEWS[kind], "daily", "attributes"):
        yield Step(f"view {view}", f"view {view} --dataset real", "view", [view, "real"])
    for name in library.shipped("reports"):
        yield Step(f"query {name}", f"query {name} --dataset real", "query", [name], {"dataset": "real"})
    for format, ending in (EXPORTS | ({"casas": "txt"} if kind == "home" else {})).items():
        out, zone = file.with_name(f"out.{ending}"), {"timezone": "UTC"} if "fhir" in format else {}
        command = f"export real --format {format} --out {out}{' --timezone UTC' * bool(zone)}"
        yield Step(f"export {format}", command, "export", ["real", out], {"format": format, **zone})
    yield Step("fit", "fit --dataset real --name model", "fit", [], {"dataset": "real", "name": "model"}, False)
    yield Step("sample", "sample model --name made", "sample", ["model"], {"name": "made"}, False)
    yield Step("evaluate", "evaluate made", "evaluate", ["made"], repeatable=False)
    yield Step("query by-property, both origins", "query by-property", "query", ["by-property"])
    yield Step("drop the sample", "drop made", "drop", ["made"], repeatable=False)
    yield Step("drop the real data", "drop real", "drop", ["real"], repeatable=False)


def timed(step: Step, call: Any) -> float:
    times: list[float] = []
    while not times or (step.repeatable and times[0] < 1 and len(times) < 5):
        started = time.perf_counter()
        call()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def run(step: Step, interface: str, settings: dict[str, str], answer: Any) -> None:
    if interface == "API":
        method = getattr(Workspace(settings.pop("workspace"), **settings), step.method)
        answer.value = timed(step, lambda: method(*step.arguments, **step.keywords))
    else:
        flags = [word for name, value in settings.items() for word in (f"--{name}", value)]
        command, quiet = [sys.executable, "-m", "sosynth", *step.command.split(), *flags], subprocess.DEVNULL
        answer.value = timed(step, lambda: subprocess.run(command, check=True, stdout=quiet, stderr=quiet))


def measured(step: Step, interface: str, settings: dict[str, str], limit: float) -> tuple[float, float]:
    """Seconds, NaN where it failed or passed the limit, and peak MiB."""
    context = get_context("spawn")
    answer = context.Value("d", float("nan"))
    child = context.Process(target=run, args=(step, interface, settings, answer))
    child.start()
    process, peak, deadline = psutil.Process(child.pid), 0, time.monotonic() + limit
    while child.is_alive():
        with suppress(psutil.Error):
            family = [*process.children(recursive=True), process]
            peak = max(peak, sum(each.memory_info().rss for each in family[: None if interface == "API" else -1]))
            for each in family if time.monotonic() > deadline else ():
                each.kill()
        child.join(0.1)
    return answer.value, peak / 2**20


def recording(kind: Any, size: int, folder: Path) -> Path:
    subjects = max(1, round(size / len(simulation.simulate(kind, 10, DAYS)) * 10))
    return simulation.write(kind, folder / "simulated.csv", subjects, DAYS)


def place(store: str, folder: Path, stack: ExitStack) -> dict[str, str]:
    settings = {"workspace": str(folder / "workspace"), "endpoint": ""}
    if store == "embedded":
        return settings
    tool = runpy.run_path(str(Path(__file__).parents[1] / "tools/servers.py"))
    server = stack.enter_context(tool["SERVERS"][store](folder / store, tool["free_port"]()))
    return settings | {"endpoint": server.endpoint, "server": store}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[20_000, 200_000, 2_000_000])
    parser.add_argument("--kind", choices=list(VIEWS), default="series")
    parser.add_argument("--store", choices=["embedded", "fuseki", "oxigraph", "virtuoso"], default="embedded")
    parser.add_argument("--only", default="", help="the steps to run; later ones need import, and some fit and sample")
    parser.add_argument("--cli-up-to", type=int, default=200_000)
    parser.add_argument("--limit", type=float, default=1_800, help="seconds for one step")
    given, rows = parser.parse_args(), []
    for size in given.sizes:
        with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
            file = recording(given.kind, size, Path(scratch))
            api = place(given.store, Path(scratch) / "api", stack)
            cli = place(given.store, Path(scratch) / "cli", stack) if size <= given.cli_up_to else None
            for step in (each for each in steps(given.kind, file) if re.search(given.only, each.name)):
                seconds, peak = measured(step, "API", api, given.limit)
                row = {"step": step.name, "size": size, "API": seconds, "MiB": peak}
                if cli or (given.cli_up_to and step.repeatable and seconds < 0.5):
                    row["CLI"] = measured(step, "CLI", cli or api, given.limit)[0]
                if step.name == "import":
                    used = sum(each.stat().st_size for each in (Path(scratch) / "api").rglob("*") if each.is_file())
                    row["disk MiB"] = used / 2**20
                print(
                    {name: round(each, 3) if isinstance(each, float) else each for name, each in row.items()},
                    flush=True,
                )
                rows.append(row)
                for each in Path(scratch).glob("out.*"):
                    each.unlink()
    table = pd.DataFrame(rows).pivot_table(index="step", columns="size", sort=False)
    for smaller, larger in zip(given.sizes, given.sizes[1:], strict=False):
        table["API ratio", larger] = table["API", larger] / table["API", smaller]
    print(table.round(2).to_string(na_rep=""))


if __name__ == "__main__":
    main()
