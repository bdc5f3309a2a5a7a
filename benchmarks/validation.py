"""SHACL validation of simulated hourly steps, by sosynth and by other engines on the same triples and shapes.

    python benchmarks/validation.py [--observations 200000] [--sample 2000]

pySHACL is timed on a sample, and compared by rate. pyshifty is timed if it is installed. Times are CPU seconds of this
process, except for stored data, where the store works in a second process and the clock is used.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyoxigraph as ox
import pyshacl
import rdflib

from sosynth import Workspace
from sosynth.mapping.blocks import table_blocks
from sosynth.mapping.iris import PartIris
from sosynth.mapping.tables import SubjectRows, node_tables
from sosynth.mapping.triples import table_ntriples
from sosynth.observations.frame import as_frame
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import PREFIXES, SHAPES_FILE, data_folder, ontology
from sosynth.validation import check, read_blocks

IRIS = PartIris.standalone("https://example.org/dataset/0123456789ab/1")
SHAPES = (data_folder("sosynth_ontology") / SHAPES_FILE).read_text("utf-8")
PARTS = ("hasFeatureOfInterest", "observedProperty", "madeBySensor", "resultTime", "hasSimpleResult")
FIVE_SHAPES = f"PREFIX sh: <{PREFIXES['sh']}> PREFIX sosa: <{PREFIXES['sosa']}> " + "".join(
    f"<a:shape> sh:targetClass sosa:Observation ; sh:property [ sh:path sosa:{name} ; sh:minCount 1 ; sh:maxCount 1 ] ."
    for name in PARTS
)
"""A far lighter job than the shipped shapes, as a floor for pySHACL."""


def steps(count: int) -> pd.DataFrame:
    """One value in a thousand is implausible."""
    at = np.arange(count)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(at // 50, unit="h")
    values = np.where(at % 1000 == 0, -1, np.random.default_rng(0).integers(0, 3000, count))
    end = start + pd.Timedelta(hours=1)
    return pd.DataFrame(
        {"subject": (at % 50).astype(str), "property": "steps", "time": start, "end": end, "value": values}
    )


def tables(count: int) -> dict[str, pa.Table]:
    return node_tables(SubjectRows(as_frame(steps(count))))


def with_ontology(count: int) -> bytes:
    background = ontology().dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.DefaultGraph())
    return b"".join([background or b"", *table_ntriples(tables(count), IRIS)])


def timed(count: int, job: Callable[[], int], clock: Callable[[], float] = time.process_time) -> tuple[float, int]:
    """Observations a second, and the results found."""
    start = clock()
    found = job()
    return count / (clock() - start), found


def by_pyshacl(text: bytes, shapes: str) -> int:
    data, shacl = rdflib.Graph().parse(data=text, format="nt"), rdflib.Graph().parse(data=shapes, format="turtle")
    return len(list(pyshacl.validate(data, shacl_graph=shacl)[1].objects(None, rdflib.SH.result)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observations", type=int, default=200_000)
    parser.add_argument("--sample", type=int, default=2_000)
    options = parser.parse_args()
    count, vocabulary = options.observations, Vocabulary()
    columns, sample = tables(count), with_ontology(options.sample)
    chunks = list(table_ntriples(columns, IRIS))

    rates = {
        "sosynth, the gate": timed(count, lambda: len(check(table_blocks(columns, IRIS), vocabulary).results)),
        "sosynth, N-Triples": timed(count, lambda: len(check(read_blocks(chunks), vocabulary).results)),
        "pySHACL": timed(options.sample, lambda: by_pyshacl(sample, SHAPES)),
        "pySHACL, five shapes": timed(options.sample, lambda: by_pyshacl(sample, FIVE_SHAPES)),
    }
    with tempfile.TemporaryDirectory() as folder:
        steps(count).to_csv(file := Path(folder) / "steps.csv", index=False)
        workspace = Workspace(Path(folder) / "workspace", endpoint="")
        workspace.import_files([file], name="steps")
        rates["sosynth, stored data"] = timed(
            count, lambda: len(workspace.validate("steps").results), time.perf_counter
        )
    if find_spec("shifty"):
        shifty, text = import_module("shifty"), with_ontology(count)
        for name, shapes in (("pyshifty", SHAPES), ("pyshifty, five shapes", FIVE_SHAPES)):
            rates[name] = timed(
                count, lambda shapes=shapes: len(shifty.validate_algebra(text, shapes.encode(), infer=False).violations)
            )

    print(f"{'':24}{'observations/s':>16}{'times pySHACL':>16}{'results':>10}")
    for name, (rate, found) in rates.items():
        print(f"{name:24}{rate:16,.0f}{rate / rates['pySHACL'][0]:16,.1f}{found:10,}")


if __name__ == "__main__":
    main()
