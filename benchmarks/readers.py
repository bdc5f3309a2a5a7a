"""Each reader's share of a whole import's time, and its peak memory at two file sizes, on simulated files.

python benchmarks/readers.py [--values 200000] [--no-store] [CASE...]

Every figure comes from a fresh process, whose peak includes Python and its libraries. Needs Linux or macOS.
"""

import argparse
import resource
import sys
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

import sosynth
from sosynth.plugin import Export, ImportSettings, Source, as_frame, iri, registry

LARGER = 4
START = pd.Timestamp("2020-01-13")
MAPPING = 'subject = "who"\ntime = "when"\n[values]\npulse = "heart-rate"\n'


def pulses(count: int) -> pd.DataFrame:
    """Heart rates of people with 10,000 each, about a minute apart."""
    rng, at = np.random.default_rng(0), np.arange(count)
    seconds = at % 10_000 * 60 + rng.integers(0, 60, count)
    return pd.DataFrame(
        {"subject": at // 10_000, "time": START + pd.to_timedelta(seconds, "s"), "value": rng.integers(50, 150, count)}
    )


def exported(format: str, path: Path, count: int) -> None:
    rows = pulses(count).assign(property="heart-rate", offset=60)
    if format == "casas":
        sensors, states = "M0" + (rows["value"] % 40).astype(str), np.where(rows.index % 2, "OFF", "ON")
        times = START + pd.to_timedelta(rows.index * 7_300_123, "us")
        rows = pd.DataFrame({"time": times, "sensor": sensors, "state": states})
        rows = rows.assign(subject="home", property="sensor-state", label=np.where(times.hour < 7, "Sleep", "Cook"))
    registry.entry("exporter", format).load()().write(Export(as_frame(rows)), path)


def table(header: list[str], dates: str, path: Path, count: int) -> None:
    pulses(count).to_csv(path, header=header, index=False, date_format=dates)


def workbook(path: Path, count: int) -> None:
    pulses(count).to_excel(path, header=["who", "when", "pulse"], index=False)


def mox(path: Path, count: int) -> None:
    columns = ["IMA", "WeightBearing", "Sedentary", "Standing", "LPA", "MPA", "VPA", "Steps"]
    days = pd.DataFrame(np.random.default_rng(0).integers(0, 9000, (count // 8, 8)), columns=columns)
    days.insert(0, "Date", (START + pd.to_timedelta(days.index % 1000, "D")).strftime("%d/%m/%Y"))
    days.assign(Id=days.index // 1000).to_csv(path, index=False)


def omop(path: Path, count: int) -> None:
    exported("omop", path.with_name(f"cdm-{count}"), count)
    path.with_name(f"cdm-{count}").joinpath("MEASUREMENT.csv").rename(path)


def apple(path: Path, count: int) -> None:
    times = pd.date_range(START, periods=count, freq="61s").strftime("%Y-%m-%d %H:%M:%S +0100")
    device = "&lt;&lt;HKDevice: 0x1&gt;, name:Watch, manufacturer:Apple, model:Watch, hardware:Watch6,1, software:9&gt;"
    records = (
        f' <Record type="HKQuantityTypeIdentifierHeartRate" sourceName="Watch" sourceVersion="9" device="{device}" '
        f'unit="count/min" creationDate="{at}" startDate="{at}" endDate="{at}" value="{value}">\n'
        '  <MetadataEntry key="HKMetadataKeyHeartRateMotionContext" value="0"/>\n </Record>\n'
        for at, value in zip(times, pulses(count)["value"], strict=True)
    )
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("apple_health_export/export.xml", f"<HealthData>\n{''.join(records)}</HealthData>\n")


def sosa(path: Path, count: int) -> None:
    with path.open("w") as stream:
        stream.writelines(f"@prefix {each}: <{iri(f'{each}:')}> .\n" for each in ("sosa", "prop", "xsd"))
        stream.writelines(
            f"<urn:o:{at}> a sosa:Observation ; sosa:hasFeatureOfInterest <urn:person:{subject}> ; "
            f"sosa:observedProperty prop:heart-rate ; sosa:hasSimpleResult {value} ; "
            f'sosa:resultTime "{moment.isoformat()}"^^xsd:dateTime .\n'
            for at, subject, moment, value in pulses(count).itertuples()
        )


def walk(sensors: int, path: Path, count: int) -> None:
    """Strides of 1.1 seconds at 100 Hz, with the load rolling from heel to toe. Eight sensors a foot are gaitpdb's."""
    seconds = np.arange(count // (2 * 8 * sensors) * 110) / 100
    feet = []
    for lag in (0, 0.5):
        stance = ((seconds / 1.1 + lag) % 1 / 0.62)[:, None]
        shares = np.exp(-(((stance - np.linspace(0, 1, sensors)) / 0.4) ** 2))
        load = 750 * np.clip(3 * np.sin(np.pi * np.minimum(stance, 1)), 0, 1)
        feet.append((load * shares / shares.sum(axis=1, keepdims=True)).round(2))
    scale, names = 1, []
    if sensors != 8:
        sides, scale = ("left", "right"), 10
        names = ["time", *(f"{side} pressure {n + 1}[N/cm²]" for side in sides for n in range(sensors))]
        names += [f"{side} total force[N]" for side in sides]
    cells = np.column_stack([seconds, *(foot / scale for foot in feet), *(foot.sum(axis=1) for foot in feet)])
    np.savetxt(path, cells, "%.2f", "\t", header="\t".join(names), encoding="utf-8")


CASES: dict[str, tuple[str, Callable[[Path, int], None]]] = {
    "tidy.csv": ("tidy", partial(exported, "tidy")),
    "tidy.parquet": ("tidy", partial(exported, "parquet")),
    "mapped.csv": ("mapping", partial(table, ["who", "when", "pulse"], "%d.%m.%Y %H:%M:%S")),
    "mapped.xlsx": ("mapping", workbook),
    "fitabase.csv": ("fitabase", partial(table, ["Id", "Time", "Value"], "%m/%d/%Y %I:%M:%S %p")),
    "mox.csv": ("mox2-5", mox),
    "fhir.json": ("fhir", partial(exported, "fhir")),
    "fhir.ndjson": ("fhir", partial(exported, "fhir-ndjson")),
    "omop.csv": ("omop", omop),
    "apple.zip": ("apple-health", apple),
    "casas.txt": ("casas", partial(exported, "casas")),
    "gaitpdb.txt": ("gaitpdb", partial(walk, 8)),
    "moticon.txt": ("moticon", partial(walk, 16)),
    "sosa.ttl": ("sosa", sosa),
}


def parse(format: str, path: Path, mapping: Path | None) -> tuple[int, float, float]:
    """Values read, seconds, and peak MiB."""
    importer, settings = registry.entry("importer", format).load()(), ImportSettings(mapping=mapping)
    start = time.perf_counter()
    count = sum(len(batch.rows) for batch in importer.read([Source(path)], settings))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return count, time.perf_counter() - start, peak


def store(format: str, path: Path, mapping: Path | None) -> float:
    workspace = sosynth.Workspace(path.parent / "workspace", endpoint="")
    start = time.perf_counter()
    workspace.import_files([path], name="benchmark", format=format, mapping=mapping)
    return time.perf_counter() - start


def alone(job: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def measure(case: str, values: int, with_store: bool, folder: Path) -> str:
    (format, make), path, mapping = CASES[case], folder / case, None
    if format == "mapping":
        (mapping := folder / "mapping.toml").write_text(MAPPING)
    alone(make, path, values)
    size, (count, seconds, peak) = path.stat().st_size / 2**20, alone(parse, format, path, mapping)
    share = f"{seconds / alone(store, format, path, mapping):.0%}" if with_store else "-"
    path.unlink()
    alone(make, path, LARGER * values)
    larger = alone(parse, format, path, mapping)[2]
    return f"| {case} | {count:,} | {size:.1f} | {seconds:.2f} | {share} | {peak:.0f} | {larger:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    parser.add_argument("--values", type=int, default=200_000)
    parser.add_argument("--no-store", action="store_true", help="skip the whole import, which takes most of the time")
    given = parser.parse_args()
    if unknown := set(given.cases) - CASES.keys():
        parser.error(f"no case {min(unknown)}")
    print(f"| file | values | MiB | parse, s | share of import | peak MiB | peak MiB at {LARGER} times the size |")
    print("|---" * 7 + "|")
    for case in given.cases or CASES:
        with TemporaryDirectory() as folder:
            print(measure(case, given.values, not given.no_store, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
