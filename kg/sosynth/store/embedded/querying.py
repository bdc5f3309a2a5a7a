"""Answers a query: as SQL where the rewriter covers it, and otherwise on Oxigraph."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO

import pyoxigraph as ox

from sosynth import rewriter
from sosynth.mapping.triples import table_ntriples
from sosynth.sparql.algebra import UnsupportedError
from sosynth.sparql.columns import QueryResult
from sosynth.sparql.control import QueryControl
from sosynth.sparql.outline import guarded_outline
from sosynth.sparql.parser import parse
from sosynth.sparql.results import read_tsv, whole_lines
from sosynth.sparql.scope import Scope
from sosynth.store.embedded import fallback
from sosynth.store.embedded.graph_folder import GraphFolder

IN_MEMORY_ROWS = 250_000
"""The fallback takes about 2 KB for each row of a table, so with more it works on disk."""


def answer(
    query: str, scope: Scope, folders: Mapping[str, GraphFolder], quads: ox.Store, spill: Path, control: QueryControl
) -> QueryResult:
    outline = guarded_outline(query, scope, control)
    in_scope = {*outline.scope.default, *outline.scope.named}
    graphs = {graph: table_graph(graph, folder) for graph, folder in folders.items() if graph in in_scope}
    try:
        return rewriter.execute(
            parse(query), outline.names, rewriter.RdfDataset(outline.scope, graphs, quads), spill, control
        )
    except UnsupportedError as reason:
        control.notify(f"This query runs on Oxigraph, which is slower, because of {reason}.")

    def chunks() -> Iterator[tuple[str, bytes]]:
        for graph in sorted(in_scope):
            if graph not in graphs:
                yield graph, quads.dump(format=ox.RdfFormat.N_TRIPLES, from_graph=ox.NamedNode(graph)) or b""
                continue
            for tables in folders[graph].tables():
                yield from ((graph, text) for text in table_ntriples(tables, folders[graph].iris))

    def limited(output: IO[bytes]) -> Iterator[bytes]:
        size = 0
        for chunk in whole_lines(output):
            control.check_bytes(size := size + len(chunk))
            yield chunk

    rows = sum(file.rows for graph in graphs.values() for files in graph.tables.values() for file in files)
    request = fallback.FallbackRequest(query, outline.scope, str(spill) if rows > IN_MEMORY_ROWS else None)
    return QueryResult.of_terms(fallback.run(request, chunks(), lambda output: read_tsv(limited(output)), control))


def table_graph(graph: str, folder: GraphFolder) -> rewriter.TableGraph:
    tables = defaultdict(list)
    for number, batch in enumerate(folder.batches):
        for name, entry in batch.items():
            verify = partial(folder.verify, name, number)
            tables[name].append(rewriter.TableFile(folder.file(name, number), entry["rows"], entry["nulls"], verify))
    return rewriter.TableGraph(graph, folder.iris, dict(tables))
