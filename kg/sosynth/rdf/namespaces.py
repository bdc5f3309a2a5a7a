"""Namespaces, the shipped ontology, and RDF terms as text."""

from functools import cache
from importlib import import_module
from pathlib import Path

import pyoxigraph as ox

ROOT = "https://w3id.org/sosynth/"
CATALOG_GRAPH = f"{ROOT}graph/catalog"
ONTOLOGY_GRAPH = f"{ROOT}graph/ontology"
SHAPES_FILE = "shapes.ttl"

PREFIXES = {
    "attr": f"{ROOT}attribute/",
    "dcat": "http://www.w3.org/ns/dcat#",
    "dct": "http://purl.org/dc/terms/",
    "dpv": "https://w3id.org/dpv#",
    "dqv": "http://www.w3.org/ns/dqv#",
    "graph": f"{ROOT}graph/",
    "mls": "http://www.w3.org/ns/mls#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "prop": f"{ROOT}property/",
    "prov": "http://www.w3.org/ns/prov#",
    "qudt": "http://qudt.org/schema/qudt/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "sh": "http://www.w3.org/ns/shacl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "sos": f"{ROOT}ontology#",
    "sosa": "http://www.w3.org/ns/sosa/",
    "ssn": "http://www.w3.org/ns/ssn/",
    "time": "http://www.w3.org/2006/time#",
    "unit": "http://qudt.org/vocab/unit/",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


def iri(name: str) -> str:
    """The full IRI of a prefixed name such as `sosa:Observation`."""
    prefix, local = name.split(":", 1)
    return PREFIXES[prefix] + local


def term(name: str) -> str:
    """A prefixed name as an N-Triples term."""
    return f"<{iri(name)}>"


def node(name: str) -> ox.NamedNode:
    """A prefixed name as a node."""
    return ox.NamedNode(iri(name))


def data_folder(package: str) -> Path:
    """Where `sosynth_ontology` or `sosynth_queries` lies. `importlib.resources` fails on them in editable installs."""
    return Path(next(iter(import_module(package).__path__)))


@cache
def ontology() -> ox.Store:
    """The shipped ontology with its alignments, in the default graph of a store in memory. Do not change it."""
    store = ox.Store()
    for file in data_folder("sosynth_ontology").glob("*.ttl"):
        if file.name != SHAPES_FILE:
            store.load(file.read_bytes(), ox.RdfFormat.TURTLE)
    return store
