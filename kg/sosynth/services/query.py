"""`query`: runs a user's SPARQL over the published graphs."""

from collections.abc import Mapping, Sequence
from os import PathLike

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, graphs_of, parts_of
from sosynth.catalog.resource import Resource
from sosynth.errors import UsageError
from sosynth.rdf.namespaces import CATALOG_GRAPH, ONTOLOGY_GRAPH, PREFIXES, iri
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.sparql import library
from sosynth.sparql.control import QueryControl
from sosynth.sparql.diagnostics import located_errors
from sosynth.sparql.scope import Scope


def query_text(query: str | PathLike[str], bind: Mapping[str, str] | None = None) -> str:
    text = library.source("reports", query)
    if unused := [name for name in bind or {} if f"${name}" not in text]:
        raise UsageError(f"--bind {unused[0]}: the query has no ${unused[0]}")
    return library.bind(text, **{name: _term(value) for name, value in (bind or {}).items()})


def run_query(backend: Backend, text: str, origin: str | None, datasets: Sequence[str]) -> pd.DataFrame:
    with located_errors(text), backend.reading() as session:
        result = session.store.query(
            library.expanded(text), scope_of(session, origin, datasets), QueryControl(notify=backend.progress.note)
        )
    return result.to_pandas()


def scope_of(session: Session, origin: str | None, datasets: Sequence[str]) -> Scope:
    """Only published graphs, of the data sets asked for."""
    if origin not in (None, "real", "synthetic"):
        raise UsageError("--origin is real or synthetic")
    chosen = [session.catalog.named(name, DATASET) for name in dict.fromkeys(datasets)] or session.catalog.live(DATASET)
    graphs = (
        *dataset_graphs([each for each in chosen if origin in (None, each.get("sos:origin"))]),
        ONTOLOGY_GRAPH,
        CATALOG_GRAPH,
    )
    return Scope(graphs, graphs)


def dataset_graphs(datasets: Sequence[Resource]) -> tuple[str, ...]:
    return graphs_of(part for each in datasets for part in parts_of(each))


def _term(value: str) -> str:
    """An IRI where it is one, and otherwise text."""
    if value.partition(":")[0] in PREFIXES and ":" in value:
        value = iri(value)
    try:
        return str(ox.NamedNode(value.removeprefix("<").removesuffix(">")))
    except ValueError:
        return str(ox.Literal(value))
