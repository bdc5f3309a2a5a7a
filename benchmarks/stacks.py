"""From a CSV file to a validated, stored graph and its training view: sosynth beside what one would otherwise assemble.

    python benchmarks/stacks.py --morph PYTHON [--observations 200000] [--sample 10000]

`PYTHON` has morph-kgc, which needs an older pyoxigraph than ours; pyshifty must be installed here. The recording is
simulated hourly steps and heart rates. The peers get the lighter job: they state no period and
nothing about subjects, sensors or intervals, and check five plain shapes. rdflib gets a sample, and is scaled.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pandas as pd
import pyoxigraph as ox
import pyshacl
import rdflib
from scaling import recording
from validation import FIVE_SHAPES

from sosynth import Workspace

SOSA, EX = rdflib.SOSA, rdflib.Namespace("https://example.org/")
VIEW = f"""PREFIX sosa: <{SOSA}> SELECT ?subject ?property ?sensor ?time ?value {{
  ?o sosa:hasFeatureOfInterest ?subject ; sosa:observedProperty ?property ; sosa:madeBySensor ?sensor ;
     sosa:resultTime ?time ; sosa:hasSimpleResult ?value }}"""
OBJECTS = {
    "hasFeatureOfInterest": f'rr:template "{EX}subject/{{who}}"',
    "observedProperty": f'rr:template "{EX}property/{{property}}"',
    "madeBySensor": f'rr:template "{EX}sensor/{{who}}"',
    "resultTime": f'rml:reference "time" ; rr:datatype <{rdflib.XSD.dateTime}>',
    "hasSimpleResult": f'rml:reference "value" ; rr:datatype <{rdflib.XSD.double}>',
}
Times = dict[str, float]


def clock() -> float:
    return sum(os.times()[:4]) if "--cpu" in sys.argv else time.perf_counter()


@contextmanager
def step(times: Times, name: str) -> Iterator[None]:
    started = clock()
    yield
    times[name] = clock() - started


def ours(file: Path, path: Path) -> Times:
    times: Times = {}
    workspace = Workspace(path, endpoint="")
    with step(times, "import"):
        workspace.import_files(file, "a")
    with step(times, "view"):
        workspace.view("observations", "a")
    return times


def our_commands(file: Path, folder: Path) -> Times:
    times: Times = {}
    for command in (["import", file, "--name", "a"], ["view", "observations", "--dataset", "a"]):
        with step(times, str(command[0])):
            line = [sys.executable, "-m", "sosynth", *command, "--workspace", folder / "cli", "--endpoint", ""]
            subprocess.run(line, check=True, capture_output=True)
    return times


def morph_and_shifty(file: Path, folder: Path, python: str) -> Times:
    times: Times = {}
    # Morph-KGC mistakes a column named subject for one of its own.
    (folder / "renamed.csv").write_text(file.read_text().replace("subject", "who", 1))
    maps = "".join(
        f"; rr:predicateObjectMap [ rr:predicate <{SOSA[name]}> ; rr:objectMap [ {how} ] ] "
        for name, how in OBJECTS.items()
    )
    (folder / "map.ttl").write_text(
        "@prefix rr: <http://www.w3.org/ns/r2rml#> . @prefix rml: <http://semweb.mmlab.be/ns/rml#> .\n"
        f'<{EX}map> rml:logicalSource [ rml:source "renamed.csv" ; '
        "rml:referenceFormulation <http://semweb.mmlab.be/ns/ql#CSV> ] ; "
        f'rr:subjectMap [ rr:template "{EX}o/{{who}}/{{property}}/{{time}}" ; '
        f"rr:class <{SOSA.Observation}> ] {maps}."
    )
    (folder / "morph.ini").write_text("[CONFIGURATION]\noutput_file=graph.nt\n[source]\nmappings=map.ttl\n")
    with step(times, "Morph-KGC"):
        subprocess.run([python, "-m", "morph_kgc", "morph.ini"], cwd=folder, check=True, capture_output=True)
    with step(times, "pyshifty"):
        triples, shifty = (folder / "graph.nt").read_bytes(), import_module("shifty")
        assert not shifty.validate_algebra(triples, FIVE_SHAPES.encode(), infer=False).violations
    return times


def oxigraph(folder: Path, store: ox.Store, count: int) -> Times:
    times: Times = {}
    with step(times, "load"):
        store.bulk_load(path=folder / "graph.nt", to_graph=ox.NamedNode(EX.graph))
    with step(times, "view"):
        result = store.query(VIEW, default_graph=ox.NamedNode(EX.graph)).serialize(format=ox.QueryResultsFormat.CSV)
        assert len(pd.read_csv(io.BytesIO(result), engine="pyarrow")) == count
    return times


def with_rdflib(file: Path, sample: int, count: int) -> Times:
    times: Times = {}
    graph = rdflib.Graph()
    with step(times, "triples"):
        for row in pd.read_csv(file, nrows=sample).itertuples():
            names = (f"subject/{row.subject}", f"property/{row.property}", f"sensor/{row.subject}")
            literals = (rdflib.Literal(row.time, datatype=rdflib.XSD.dateTime), rdflib.Literal(float(row.value)))
            graph.add((node := EX[f"o/{row.Index}"], rdflib.RDF.type, SOSA.Observation))
            for name, value in zip(OBJECTS, (*map(EX.term, names), *literals), strict=True):
                graph.add((node, SOSA[name], value))
    with step(times, "pySHACL"):
        assert pyshacl.validate(graph, shacl_graph=rdflib.Graph().parse(data=FIVE_SHAPES, format="turtle"))[0]
    with step(times, "view"):
        assert len(pd.DataFrame(graph.query(VIEW))) == sample
    return {name: seconds * count / sample for name, seconds in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--morph", required=True, metavar="PYTHON")
    parser.add_argument("--observations", type=int, default=200_000)
    parser.add_argument("--sample", type=int, default=10_000)
    parser.add_argument("--cpu", action="store_true", help="count CPU seconds, for a machine that has other work")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = recording("series", given.observations, folder := Path(scratch))
        count = len(pd.read_csv(file))
        stacks = {
            "sosynth, Python API": ours(file, folder / "api"),
            "sosynth, command line": our_commands(file, folder),
        }
        with step(checks := {}, "sosynth"):
            assert Workspace(folder / "api", endpoint="").validate("a").conforms
        front = morph_and_shifty(file, folder, given.morph)
        stacks["with Oxigraph on disk"] = front | oxigraph(folder, ox.Store(folder / "bare"), count)
        stacks["with Oxigraph in memory"] = front | oxigraph(folder, ox.Store(), count)
        stacks["rdflib, in memory"] = with_rdflib(file, given.sample, count)
    print(f"{count:,} observations")
    for name, times in stacks.items():
        total, parts = sum(times.values()), ", ".join(f"{step} {seconds:.2f}" for step, seconds in times.items())
        print(f"{name:26}{total:7.2f} s{total / sum(stacks['sosynth, Python API'].values()):6.2f} times  ({parts})")
    for peer, seconds in (("pyshifty", front["pyshifty"]), ("pySHACL", stacks["rdflib, in memory"]["pySHACL"])):
        print(f"validate on stored data, {checks['sosynth']:.1f} s: {seconds / checks['sosynth']:.1f} times {peer}")


if __name__ == "__main__":
    main()
