"""The graphs that a query may read."""

from typing import Any, NamedTuple

import pyoxigraph as ox

from sosynth.rdf.namespaces import PREFIXES


class Scope(NamedTuple):
    default: tuple[str, ...] = ()
    """Merged into the default graph."""
    named: tuple[str, ...] = ()
    """Open to `GRAPH`."""


def run_query(store: ox.Store, query: str, scope: Scope) -> Any:
    """On Oxigraph, with the predeclared prefixes. The scope overrides the query's own `FROM`."""
    default, named = ([ox.NamedNode(graph) for graph in graphs] for graphs in scope)
    return store.query(query, prefixes=PREFIXES, default_graph=[*default], named_graphs=[*named])
