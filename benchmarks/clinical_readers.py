"""The FHIR, OMOP and Apple Health readers against pandas reading the same simulated file, in CPU seconds.

python benchmarks/clinical_readers.py [--values 2000 400000] [--repeats 3]

`parse` is the importer alone. `read` adds what every import does next: times, units, repeats and periods.
"""

import argparse
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from readers import CASES

from sosynth.ingest import read_files
from sosynth.plugin import Importer, ImportSettings, Source, registry


def bundle_table(path: Path) -> pd.DataFrame:
    return pd.DataFrame([entry["resource"] for entry in pd.read_json(path, typ="series")["entry"]])


def apple_table(path: Path) -> pd.DataFrame:
    with zipfile.ZipFile(path) as archive, archive.open(archive.namelist()[0]) as stream:
        return pd.read_xml(stream, parser="etree")


PANDAS: dict[str, Callable[[Path], pd.DataFrame]] = {
    "fhir.ndjson": partial(pd.read_json, lines=True),
    "fhir.json": bundle_table,
    "omop.csv": partial(pd.read_csv, parse_dates=["measurement_datetime"]),
    "apple.zip": apple_table,
}


def parse(importer: Importer, path: Path) -> int:
    return sum(len(batch.rows) for batch in importer.read([Source(path)], ImportSettings()))


def cpu_seconds(job: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--values", type=int, nargs="+", default=[2_000, 400_000])
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    print("| file | values | pandas, s | parse / pandas | read / pandas |\n" + "|---" * 5 + "|")
    for case, baseline in PANDAS.items():
        format, make = CASES[case]
        importer = registry.entry("importer", format).load()()
        for count in given.values:
            with TemporaryDirectory() as folder:
                make(path := Path(folder) / case, count)
                jobs = partial(baseline, path), partial(parse, importer, path), partial(read_files, path, format=format)
                theirs, parsing, reading = (cpu_seconds(job, given.repeats) for job in jobs)
            print(
                f"| {case} | {count:,} | {theirs:.3f} | {parsing / theirs:.2f} | {reading / theirs:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
