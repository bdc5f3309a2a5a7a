"""Each table and device reader against pandas on the same simulated file, small and large.

python benchmarks/tables.py [--rows 10000 1000000] [CASE...]

The figures are ratios of CPU seconds, the best of three runs. pandas only loads the table and parses its times, with
the format given. A reader also finds the header and the formats, and turns the table into observations.
"""

import argparse
import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import ImportSettings, Source, registry

START = pd.Timestamp("2024-01-13")
ISO = "%Y-%m-%dT%H:%M:%S"
WORKBOOK_SHARE = 10
"""A workbook takes so long to write that it gets a tenth of the rows."""


@dataclass(frozen=True)
class Case:
    importer: str
    path: Path
    pandas: Callable[[], pd.DataFrame]
    time: list[str] = field(default_factory=list)
    time_format: str = ISO
    mapping: dict[str, Any] | None = None


def numbers(count: int, low: int, high: int) -> np.ndarray:
    return np.random.default_rng(low + high).integers(low, high, count)


def times(count: int, step: int, time_format: str = ISO) -> pd.Index:
    return pd.date_range(START, periods=count, freq=f"{step}s").strftime(time_format)


def csv(importer: str, path: Path, columns: dict[str, Any], above: str = "", header: bool = True, **rest: Any) -> Case:
    path.write_text(above + pd.DataFrame(columns).to_csv(index=False, header=header), "utf-8")
    options = {"skiprows": above.count("\n"), "header": 0 if header else None, "low_memory": False}
    return Case(importer, path, lambda: pd.read_csv(path, **options), **rest)


def people(count: int) -> np.ndarray:
    return np.char.add("P", (np.arange(count) * 50 // count).astype(str))


def tidy(path: Path, count: int) -> Case:
    names = np.array(["heart-rate", "glucose", "steps"])[np.arange(count) % 3]
    columns = {"subject": people(count), "property": names, "time": times(count, 7), "value": numbers(count, 50, 150)}
    return csv("tidy", path, columns | dict.fromkeys(["end", "unit", "sensor", "label", "episode"], ""), time=["time"])


def study(count: int) -> dict[str, Any]:
    return {
        "id": people(count),
        "when": times(count, 60, "%d.%m.%Y %H:%M"),
        "pulse": numbers(count, 50, 150),
        "weight_kg": numbers(count, 500, 990) / 10,
        "mood": np.array(["low", "fair", "good"])[numbers(count, 0, 3)],
    }


def mapped(path: Path, count: int) -> Case:
    values = {"pulse": "heart-rate", "weight_kg": "body-weight", "mood": "mood"}
    mapping = {"subject": "id", "time": "when", "values": values, "properties": {"mood": {}}}
    return csv("mapping", path, study(count), time=["when"], time_format="%d.%m.%Y %H:%M", mapping=mapping)


def inferred(path: Path, count: int) -> Case:
    return csv("table", path, study(count), time=["when"], time_format="%d.%m.%Y %H:%M")


def workbook(path: Path, count: int) -> Case:
    pd.DataFrame(study(count // WORKBOOK_SHARE)).to_excel(path := path.with_suffix(".xlsx"), index=False)
    return Case("table", path, lambda: pd.read_excel(path, engine="openpyxl"), ["when"], "%d.%m.%Y %H:%M")


def fitabase(path: Path, count: int) -> Case:
    spelling = "%m/%d/%Y %I:%M:%S %p"
    columns = {"Id": people(count), "Time": times(count, 5, spelling), "Value": numbers(count, 50, 150)}
    return csv("fitabase", path, columns, time=["Time"], time_format=spelling)


def dexcom(path: Path, count: int) -> Case:
    stamp, glucose = "Timestamp (YYYY-MM-DDThh:mm:ss)", numbers(count, 40, 405)
    columns = {"Index": np.arange(count) + 1, stamp: times(count, 300), "Event Type": "EGV", "Event Subtype": ""}
    columns |= {"Source Device ID": "iPhone G6", "Glucose Value (mg/dL)": np.where(glucose > 400, "High", glucose)}
    columns |= {"Insulin Value (u)": "", "Carb Value (grams)": "", "Transmitter ID": "8ABC12"}
    return csv("dexcom", path, columns, time=[stamp])


def libreview(path: Path, count: int) -> Case:
    spelling = "%m-%d-%Y %I:%M %p"
    columns = {
        "Device": "FreeStyle LibreLink",
        "Serial Number": "AB-12",
        "Device Timestamp": times(count, 900, spelling),
    }
    columns |= {"Record Type": 0, "Historic Glucose mg/dL": numbers(count, 40, 400), "Scan Glucose mg/dL": ""}
    return csv(
        "libreview", path, columns, "Glucose Data,Generated on\n", time=["Device Timestamp"], time_format=spelling
    )


def counts(count: int) -> dict[str, np.ndarray]:
    return {
        name: numbers(count, 0, high)
        for name, high in (("Axis1", 3000), ("Axis2", 2000), ("Axis3", 999), ("Steps", 40))
    }


def actigraph(path: Path, count: int) -> Case:
    above = [
        "--- Data File Created By ActiGraph ---",
        "Serial Number: 1",
        "Start Time 09:00:00",
        "Start Date 1/13/2024",
    ]
    above += ["Epoch Period (hh:mm:ss) 00:00:10", "Download Time", "Download Date", "Address", "Mode = 13", "---", ""]
    return csv("actigraph", path, counts(count), "\n".join(above), header=False)


def agd(path: Path, count: int) -> Case:
    data = pd.DataFrame({"dataTimestamp": 638_407_008 * 10**9 + np.arange(count) * 10**8, **counts(count)})
    with closing(sqlite3.connect(path)) as database:
        pd.DataFrame({"settingName": ["epochlength"], "settingValue": "10"}).to_sql("settings", database, index=False)
        data.to_sql("data", database, index=False)

    def load() -> pd.DataFrame:
        with closing(sqlite3.connect(path)) as database:
            return pd.read_sql_query("SELECT * FROM data", database)

    return Case("actigraph", path, load)


def awd(path: Path, count: int) -> Case:
    columns = {"activity": numbers(count, 0, 900), "light": numbers(count, 0, 5000) / 10}
    return csv("actiwatch", path, columns, "P1\n13-Jan-2024\n09:00\n 1 \n00\nL000000\nX\n", header=False)


def actiware(path: Path, count: int) -> Case:
    columns = {"Line": np.arange(count) + 1, "Date": times(count, 30, "%d/%m/%Y"), "Time": times(count, 30, "%H:%M:%S")}
    columns |= {"Activity": numbers(count, 0, 900), "Marker": 0, "White Light": numbers(count, 0, 90_000) / 100}
    columns |= {"Sleep/Wake": numbers(count, 0, 2), "Interval Status": "ACTIVE"}
    above = "Actiware Export File (Version 05.00 )\nEpoch Length:,30\n\n"
    return csv("actiware", path, columns, above, time=["Date", "Time"], time_format="%d/%m/%Y %H:%M:%S")


def empatica(path: Path, count: int) -> Case:
    columns = {"eda": numbers(count, 0, 4_000_000) / 10**6}
    return csv("empatica", path.with_name("EDA.csv"), columns, "1705104000.000000\n4.000000\n", header=False)


def fitbit(path: Path, count: int) -> Case:
    spelling, path = "%m/%d/%y %H:%M:%S", path.with_name("steps-2024-01-13.json")
    rows = zip(times(count, 60, spelling), numbers(count, 0, 120), strict=True)
    path.write_text(json.dumps([{"dateTime": moment, "value": str(steps)} for moment, steps in rows]))
    return Case("fitbit", path, lambda: pd.read_json(path, dtype=False), ["dateTime"], spelling)


MAKERS = (
    tidy,
    mapped,
    inferred,
    workbook,
    fitabase,
    dexcom,
    libreview,
    actigraph,
    agd,
    awd,
    actiware,
    empatica,
    fitbit,
)
CASES = {make.__name__: make for make in MAKERS}


def cpu_seconds(job: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def measure(case: Case) -> tuple[float, float]:
    """The seconds of the reader, and of pandas."""
    importer = registry.entry("importer", case.importer).load()()

    def parse() -> None:
        case.path.touch()  # Or the second run would find the file's sections and sheets in a cache.
        for _ in importer.read([Source(case.path)], ImportSettings(mapping=case.mapping)):
            pass

    def load() -> None:
        table = case.pandas()
        if case.time:
            first, *others = (table[name] for name in case.time)
            pd.to_datetime(first.str.cat(others, sep=" ") if others else first, format=case.time_format)

    return cpu_seconds(parse), cpu_seconds(load)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--rows", type=int, nargs="+", default=[10_000, 1_000_000])
    given = parser.parse_args()
    if unknown := set(given.cases) - CASES.keys():
        parser.error(f"no case {min(unknown)}")
    print("| reader | " + " | ".join(f"{rows:,} rows: times pandas (its seconds)" for rows in given.rows) + " |")
    print("|---" * (1 + len(given.rows)) + "|")
    for name in given.cases or CASES:
        cells = []
        for rows in given.rows:
            with TemporaryDirectory() as folder:
                ours, theirs = measure(CASES[name](Path(folder) / "table.csv", rows))
            cells.append(f"{ours / theirs:.1f} ({theirs:.3f})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
