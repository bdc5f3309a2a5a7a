"""The one write path, for real and synthetic data alike: a staged part's graphs, and what the catalog says of them."""

from collections.abc import Iterator

import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, parts_of
from sosynth.catalog.resource import Resource, now, statements
from sosynth.plugin import Origin
from sosynth.repository.session import Session
from sosynth.repository.staging import Extent, StagedPart

EXTENT = ("sos:kind", "sos:subjects")
"""What changes when a data set is appended to."""
DATASET_CLASSES = {
    "real": f"{DATASET} prov:Entity sos:RealDataset",
    "synthetic": f"{DATASET} prov:Entity sos:SyntheticDataset dpv:SyntheticData",
}


def write_part(session: Session, part: StagedPart, run: str, extent: Extent | None = None) -> list[ox.Triple]:
    """Put a part's graphs in the store. They stay invisible until the triples that come back are published.

    `extent` is that of the data set with this part, where it has others.
    """
    for graph in session.progress.track(part.graphs, f"Storing {part.observations:,} observations", len(part.graphs)):
        session.write_graph(graph)
    extent = extent or part.extent
    graphs = [ox.NamedNode(graph.iri) for graph in part.graphs]
    facts = {
        "sos:mainGraph": graphs[0],
        "sos:implausibleGraph": graphs[1:],
        "sos:contentHash": part.digest,
        "sos:observations": part.observations,
        "sos:implausible": part.implausible.observations,
        "sos:subjects": len(extent.subjects),
        "dct:subject": [*map(ox.NamedNode, part.properties)],
        "prov:generatedAtTime": now(),
        "prov:wasGeneratedBy": ox.NamedNode(run),
    }
    about_dataset = {
        "dct:hasPart": graphs[0],
        "sos:graph": graphs,
        "sos:kind": extent.kind,
        "sos:subjects": len(extent.subjects),
    }
    return [
        *statements(part.iris.part, "sos:Part prov:Entity", facts),
        *statements(part.iris.dataset, "", about_dataset),
    ]


def replace_parts(
    session: Session, dataset: Resource, part: StagedPart, run: str
) -> tuple[list[ox.Triple], list[ox.Triple]]:
    """Graphs never change, so one new part takes the place of all the old ones. Older models keep theirs.

    Returns what to add to the catalog and what to remove.
    """
    added = [
        *write_part(session, part, run),
        *statements(part.iris.part, "", {"prov:wasRevisionOf": parts_of(dataset)}),
    ]
    return added, current_statements(dataset, "dct:hasPart", "sos:graph", *EXTENT)


def describe_dataset(dataset: str, name: str, origin: Origin) -> Iterator[ox.Triple]:
    facts = {
        "sos:name": name,
        "sos:origin": origin,
        "dct:identifier": dataset.rpartition("/")[2],
        "prov:generatedAtTime": now(),
    }
    return statements(dataset, DATASET_CLASSES[origin], facts)


def current_statements(resource: Resource, *predicates: str) -> list[ox.Triple]:
    """What the catalog says now, so that it can be taken back."""
    return list(statements(resource.iri, "", {name: resource.all(name) for name in predicates}))
