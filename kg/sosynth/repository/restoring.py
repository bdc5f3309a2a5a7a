"""Stages a catalog's data graphs from their triples: those of a dump, or of a workspace of format 1."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import GRAPH_LINKS, graphs_of, in_order, parts_of
from sosynth.catalog.resource import Resource, statements
from sosynth.mapping.recovery import PartTriples
from sosynth.observations.frame import as_frame, kind_of
from sosynth.observations.totals import day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import node
from sosynth.rdf.triples import Block
from sosynth.repository.staging import StagedPart

BlockReader = Callable[[Resource, Iterable[str]], list[Block]]
"""Gives the triples of some graphs of a data set."""


def restaged(catalog: ox.Store, vocabulary: Vocabulary, read: BlockReader) -> Iterator[StagedPart]:
    """Each listed part. What follows from its observations is worked out again, by this release's rules.

    That is the day totals, which subjects are homes and, in `catalog` itself, each data set's kind.
    """
    listed = {quad.subject.value for quad in catalog.quads_for_pattern(None, node(GRAPH_LINKS[0]), None)}  # type: ignore[union-attr]
    for dataset_iri, own in groupby(sorted(listed), lambda part: part.rpartition("/")[0]):
        dataset, parts = Resource(catalog, dataset_iri), in_order(Resource(catalog, each) for each in own)
        triples = (PartTriples(part.iri, read(dataset, graphs_of([part]))) for part in parts)
        recovered = [(each.iris, each.rows()) for each in triples]
        # A part shares its subjects with those that it was appended to, and not with those that it replaced.
        for _, chain in groupby(recovered, lambda each: each[0].scope):
            members = list(chain)
            last = members[-1][0]
            whole = pd.concat([rows.frame for _, rows in members], ignore_index=True)
            totals = day_totals(whole[whole["warning"] == ""], vocabulary)
            stored = 0
            for iris, rows in members:
                part = StagedPart(iris, vocabulary)
                part.add(replace(rows, earlier=whole[:stored], totals=totals if iris == last else as_frame({})))
                stored += len(rows.frame)
                yield part
            if last.part in {each.iri for each in parts_of(dataset)}:
                _set_kind(catalog, dataset, kind_of(whole))


def _set_kind(catalog: ox.Store, dataset: Resource, kind: str) -> None:
    for quad in list(catalog.quads_for_pattern(ox.NamedNode(dataset.iri), node("sos:kind"), None)):
        catalog.remove(quad)
    catalog.extend(ox.Quad(*each) for each in statements(dataset.iri, "", {"sos:kind": kind}))
