"""Generated queries on generated data, against Oxigraph on the same triples.

GENERATED_QUERIES=20000 runs more of them.
"""

import os
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import pyoxigraph as ox
import pytest
from rewriter.generated import QueryGenerator, staged_parts
from rewriter.oracle import assert_same, expected, rewritten

from sosynth.rdf.namespaces import ONTOLOGY_GRAPH, ontology
from sosynth.rewriter import RdfDataset
from sosynth.sparql.algebra import UnsupportedError
from sosynth.sparql.scope import Scope
from sosynth.store.embedded import EmbeddedStore
from sosynth.store.embedded.querying import table_graph

QUERIES = int(os.environ.get("GENERATED_QUERIES", 80))
_PER_STUDY = 40
MAX_ROWS = 20_000


class Study(NamedTuple):
    dataset: RdfDataset
    triples: ox.Store


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    @cache
    def make(seed):
        store, small, triples = EmbeddedStore(tmp_path_factory.mktemp("graphs")), ox.Store(), ox.Store()
        for each in (small, triples):
            each.extend(ox.Quad(*quad.triple, ox.NamedNode(ONTOLOGY_GRAPH)) for quad in ontology())
        store.load(ONTOLOGY_GRAPH, [])
        graphs = {}
        for graph in (graph for part in staged_parts(seed) for graph in part.graphs):
            store.write_tables(graph.iri, graph.iris, graph.batches())
            graphs[graph.iri] = table_graph(graph.iri, store.graph_folder(graph.iri))
            triples.load(b"".join(store.dump(graph.iri)), ox.RdfFormat.N_TRIPLES, to_graph=ox.NamedNode(graph.iri))
        everything = (*graphs, ONTOLOGY_GRAPH)
        plausible = tuple(each for each in graphs if "implausible" not in each)
        scope = [Scope(everything, everything), Scope(plausible, everything), Scope(everything[1:], everything[1:])]
        return Study(RdfDataset(scope[seed % 3], graphs, small), triples)

    return make


@pytest.mark.parametrize("first", range(0, QUERIES, _PER_STUDY))
def test_generated_queries(study, first, tmp_path):
    (dataset, triples), with_rows = study(first // _PER_STUDY), 0
    for seed in range(first, first + _PER_STUDY):
        query, ordered = QueryGenerator(seed).query()
        with suppress(SyntaxError, UnsupportedError):
            names, wanted = expected(triples, query, dataset.scope, MAX_ROWS)
            if len(wanted) < MAX_ROWS:
                assert_same(rewritten(dataset, query, names, tmp_path / "spill"), wanted, query, ordered)
                with_rows += bool(wanted)
    assert with_rows > _PER_STUDY / 4
