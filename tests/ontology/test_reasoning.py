"""HermiT on the ontology, the W3C's files, and a workspace of simulated data with its catalog."""

import io
import os
import re
import shutil

import numpy as np
import owlready2
import pandas as pd
import pyoxigraph as ox
import pytest

from sosynth import Workspace
from sosynth.observations.frame import PHASES
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH, PREFIXES, node, ontology
from support import shared

START = pd.Timestamp("2024-01-01")
TYPE = node("rdf:type")
KEPT = 12
"""Observations in each graph that the reasoner gets, with all that they lead to. The rest are alike."""


def simulated():
    """Daily records with an implausible one, a home with overlapping activities, and one stride."""
    random, days = np.random.default_rng(0), pd.date_range(START, periods=8)
    daily = pd.DataFrame(
        {"subject": f"P{person}", "property": name, "time": day, "end": day + pd.Timedelta(days=1), "value": value}
        for person in range(10)
        for day in days
        for name, value in (("steps", random.integers(1000, 15000)), ("mood", random.integers(1, 6)))
    )
    daily.loc[0, "value"] = -5
    home = pd.DataFrame({"time": pd.date_range(START, periods=3, freq="min"), "label": ["Cook", "Cook+Call", "Call"]})
    home = home.assign(subject="H", property="sensor-state", sensor="M1", value=["ON", "OFF", "ON"])
    bounds = pd.date_range(START, periods=9, freq="125ms")
    gait = pd.DataFrame({"time": bounds[:-1], "end": bounds[1:], "label": PHASES, "value": range(8)})
    gait = gait.assign(subject="W", property="plantar-force", sensor="L1", episode="walk")
    hours = pd.date_range(START, periods=3, freq="h")
    hourly = pd.DataFrame({"subject": "P", "property": "steps", "time": hours[:-1], "end": hours[1:], "value": [5, 9]})
    return {"daily": daily, "home": home, "gait": gait, "hourly": hourly}


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reasoning")
    workspace = Workspace(folder / "workspace")
    workspace.declare("mood", "1", minimum=1, maximum=5)
    for name, rows in simulated().items():
        rows.to_csv(folder / f"{name}.csv", index=False)
        workspace.import_files([folder / f"{name}.csv"], name=name)
    workspace.generate(dataset="daily", name="sample")
    workspace.evaluate("sample")
    return workspace


@pytest.fixture(scope="module")
def stored(workspace):
    workspace.dump(dump := workspace.path.parent / "dump.nq")
    return [quad for quad in ox.parse(path=dump) if quad.graph_name != ox.NamedNode(ONTOLOGY_GRAPH)]


@pytest.fixture(scope="module")
def instances(stored):
    store = ox.Store()
    store.extend(stored)
    wanted = {quad.subject for quad in stored if quad.graph_name == ox.NamedNode(CATALOG_GRAPH)}
    for graph in store.named_graphs():
        for kind in ("sosa:Observation", "sos:Series", "sos:DayTotal"):
            typed = sorted((quad.subject for quad in store.quads_for_pattern(None, TYPE, node(kind), graph)), key=str)
            wanted.update(typed[:KEPT])
    while new := {q.object for q in stored if q.subject in wanted and isinstance(q.object, ox.NamedNode)} - wanted:
        wanted |= new
    return [quad.triple for quad in stored if quad.subject in wanted]


def reasoned(triples):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("HermiT needs Java")
    files = [shared(f"standards/{name}.ttl") for name in ("sosa", "ssn", "sosa-prov", "prov-o")]
    standards = [quad.triple for file in files for quad in ox.parse(path=file, rename_blank_nodes=True)]
    headers = {subject for subject, _, value in standards if value == node("owl:Ontology")}
    # The headers import from the web, and HermiT has no xsd:date.
    axioms = [
        each
        for each in (*standards, *(quad.triple for quad in ontology()), *triples)
        if each.subject not in headers and getattr(each.object, "datatype", None) != node("xsd:date")
    ]
    world = owlready2.World()
    text = ox.serialize(axioms, format=ox.RdfFormat.N_TRIPLES)
    text = re.sub(rb"(T\d\d:\d\d:\d\d\.\d{3})\d+", rb"\1", text)  # OWL 2 asks a reasoner for milliseconds only.
    world.get_ontology("https://w3id.org/sosynth/ontology").load(fileobj=io.BytesIO(text), format="ntriples")
    owlready2.sync_reasoner_hermit(world, debug=0)
    return world


def first(triples, kind):
    return next(subject for subject, predicate, value in triples if (predicate, value) == (TYPE, node(kind)))


def test_real_and_synthetic_data_are_consistent_with_the_standards(instances):
    world = reasoned(instances)
    assert list(world.inconsistent_classes()) == []
    insole = next(subject for subject, predicate, _ in instances if predicate == node("sos:wornAt"))
    assert isinstance(world[insole.value], world[PREFIXES["sos"] + "WearableSensor"])  # Stated nowhere.


@pytest.mark.parametrize(
    ("kind", "predicate", "value"),
    [
        ("sosa:Observation", "prov:wasDerivedFrom", node("prop:steps")),
        ("sos:SyntheticDataset", "sos:origin", ox.Literal("real")),
    ],
)
def test_a_planted_contradiction_is_caught(instances, kind, predicate, value):
    with pytest.raises(owlready2.OwlReadyInconsistentOntologyError):
        reasoned([*instances, ox.Triple(first(instances, kind), node(predicate), value)])


def test_the_workspace_uses_declared_terms_as_they_are_declared(stored):
    def declared(term, *kinds):
        return any(ox.Quad(term, TYPE, node(f"owl:{kind}")) in ontology() for kind in kinds)

    uses = {
        (value, ("Class",))
        if predicate == TYPE
        else (
            predicate,
            ("DatatypeProperty", "AnnotationProperty") if isinstance(value, ox.Literal) else ("ObjectProperty",),
        )
        for _, predicate, value, _ in stored
    }
    assert len(uses) > 80 and {term.value for term, kinds in uses if not declared(term, *kinds)} == set()


def test_the_workspace_and_its_catalog_keep_to_the_shapes(workspace):
    assert workspace.validate().counts == {"violation": 0, "warning": 1, "info": 0}
