"""The one write path, for real and synthetic data alike: the gate, then the graphs, then the catalog."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd
import pyarrow as pa
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, parts_of
from sosynth.catalog.resource import Resource, now, statements
from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.mapping.part import PartData, Piece
from sosynth.observations.frame import kind_of
from sosynth.observations.totals import day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Origin
from sosynth.rdf.namespaces import node
from sosynth.repository.session import Session
from sosynth.validation import check

EXTENT = ("sos:kind", "sos:subjects")
"""What changes when a data set is appended to."""
DATASET_CLASSES = {
    "real": f"{DATASET} prov:Entity sos:RealDataset",
    "synthetic": f"{DATASET} prov:Entity sos:SyntheticDataset dpv:SyntheticData",
}


@dataclass(frozen=True)
class Flags:
    """What the gate found: a message for each row that drew one, by position."""

    violations: pd.Series
    warnings: pd.Series


def gate(content: PartData, vocabulary: Vocabulary, executor: Executor = LOCAL) -> Flags:
    results = pd.concat(executor.map(partial(_findings, vocabulary), content.described()), ignore_index=True)
    rows = results["focus"].str.removeprefix(f"{content.iris.part}/o/")
    is_row, is_violation = rows.str.isdigit().astype(bool), results["severity"] == "violation"
    if (is_violation & ~is_row).any() and not (is_violation & is_row).any():
        first = results[is_violation].iloc[0]
        raise SosynthError(f"{first['focus']}: {first['message']}; nothing was stored")

    def messages(wanted: pd.Series) -> pd.Series:
        found = results.loc[wanted & is_row, "message"].set_axis(rows[wanted & is_row].astype("int64"))
        return found[~found.index.duplicated()].sort_index()

    return Flags(messages(is_violation), messages(results["severity"] == "warning"))


def _findings(vocabulary: Vocabulary, piece: Piece) -> pd.DataFrame:
    return check(piece(), vocabulary).results[["focus", "severity", "message"]]


def write_part(
    session: Session, content: PartData, warnings: pd.Series, totals: pd.DataFrame, run: str
) -> list[ox.Triple]:
    """Put a part's graphs in the store. They stay invisible until the triples that come back are published."""
    part, implausible = content.iris.part, content.frame.index.isin(warnings.index)
    graphs = {part: content.main_graph(implausible, totals)}
    if implausible.any():
        graphs[f"{part}/implausible"] = content.implausible_graph(warnings)
    pa.default_memory_pool().release_unused()  # The loader needs it, and takes it from another allocator.
    for graph in session.progress.track(graphs, f"Storing {len(content.frame):,} observations", len(graphs)):
        session.write_graph(graph, graphs[graph])
    nodes = [ox.NamedNode(graph) for graph in graphs]
    facts = {
        "sos:mainGraph": nodes[0],
        "sos:implausibleGraph": nodes[1:],
        "sos:contentHash": content.digest(),
        "sos:observations": len(content.frame),
        "sos:implausible": len(warnings),
        "sos:subjects": len({*content.frame["subject"].unique(), *content.earlier["subject"].unique()}),
        "dct:subject": [node(f"prop:{name}") for name in content.frame["property"].unique()],
        "prov:generatedAtTime": now(),
        "prov:wasGeneratedBy": ox.NamedNode(run),
    }
    dataset = part.rpartition("/")[0]
    return [
        *statements(part, "sos:Part prov:Entity", facts),
        *statements(dataset, "", {"dct:hasPart": ox.NamedNode(part), "sos:graph": nodes}),
    ]


def replace_parts(
    session: Session, dataset: Resource, content: PartData, vocabulary: Vocabulary, run: str
) -> tuple[list[ox.Triple], list[ox.Triple]]:
    """Graphs never change, so one new part takes the place of all the old ones. Older models keep theirs.

    Returns what to add to the catalog and what to remove.
    """
    warnings = gate(content, vocabulary, session.executor).warnings
    totals = day_totals(content.frame.drop(index=warnings.index), vocabulary)
    added = [
        *write_part(session, content, warnings, totals, run),
        *statements(content.iris.part, "", {"prov:wasRevisionOf": parts_of(dataset)}),
        *describe_extent(dataset.iri, content.frame),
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


def current_statements(record: Resource, *predicates: str) -> list[ox.Triple]:
    """What the catalog says now, so that it can be taken back."""
    return list(statements(record.iri, "", {name: record.all(name) for name in predicates}))


def describe_extent(dataset: str, frame: pd.DataFrame) -> Iterable[ox.Triple]:
    return statements(dataset, "", dict(zip(EXTENT, (kind_of(frame), frame["subject"].nunique()), strict=True)))
