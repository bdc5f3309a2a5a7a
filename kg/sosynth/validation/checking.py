"""One check: the data over the ontology, against the shipped shapes and the user's."""

from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from sosynth.errors import UsageError
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import SHAPES_FILE, data_folder, iri, ontology, term
from sosynth.rdf.triples import Block
from sosynth.validation.engine import Engine, reference
from sosynth.validation.files import file_triples, triple_blocks
from sosynth.validation.graph import NONE, Codes, Graph
from sosynth.validation.literals import lexical
from sosynth.validation.report import EXAMPLES, Findings, Report, tabulate
from sosynth.validation.shapes import Shapes, UnsupportedError


def check(
    blocks: Iterable[Block],
    vocabulary: Vocabulary,
    *,
    shapes: Path | None = None,
    engine: Literal["fast", "pyshacl"] = "fast",
) -> Report:
    """Check triples against the shipped shapes and, if given, those in the file `shapes`.

    Shapes see the ontology and the declared properties beside the data, and these do not count as checked.
    """
    if engine not in ("fast", "pyshacl"):
        raise UsageError(f"there is no validation engine {engine!r}; choose fast or pyshacl")
    files = [_shipped_shapes(), *([Shapes(file_triples(Path(shapes)), str(shapes))] if shapes else [])]
    declared = triple_blocks(triple for each in vocabulary.declared for triple in each.triples())
    background = [*_ontology_blocks(), *declared]
    graph = Graph(blocks, background, {node for each in files for triple in each.triples for node in triple[::2]})
    focus = [{node: _focus(graph, each, node, own=each is not files[0]) for node in each.targets} for each in files]
    results, routes = tabulate(
        (each, found)
        for each, nodes in zip(files, focus, strict=True)
        for found in _findings(graph, each, nodes, fast=engine == "fast")
    )
    return Report(
        checked=graph.count_own(np.concatenate([nodes for each in focus for nodes in each.values()])),
        results=results,
        unmatched=str(shapes) if shapes and not any(map(len, focus[-1].values())) else None,
        details=_details(graph, results),
        routes=routes,
    )


def _focus(graph: Graph, shapes: Shapes, node: str, *, own: bool) -> Codes:
    """The shipped shapes lead from properties to observations. A user's must not find fault with the ontology."""
    found = [NONE]
    for name, value in shapes.targets[node]:
        if name == "targetClass":
            found.append(graph.instances(graph.code[value], own=own))
        elif name == "targetNode":
            found.append(np.array([graph.code[value]]))
        elif name == "target":
            found.append(graph.find(reference().selected(graph, shapes, value)))
        else:
            found.append(graph.edges(value, own=own)[name == "targetObjectsOf"])
    return graph.distinct(np.concatenate(found))


def _findings(graph: Graph, shapes: Shapes, focus: dict[str, Codes], *, fast: bool) -> Iterator[Findings]:
    engine, left = Engine(graph), {} if fast else focus
    for node, nodes in focus.items() if fast else ():
        try:
            shape = shapes.shape(node)
        except UnsupportedError:
            left[node] = nodes
        else:
            yield from engine.findings(shape, nodes)
    if left:
        yield from reference().findings(graph, shapes, left)


def _details(graph: Graph, results: pd.DataFrame) -> dict[str, str]:
    if results.empty:
        return {}
    named = results.groupby(["severity", "message"]).head(EXAMPLES)["focus"]
    nodes = graph.find(f"<{each}>" for each in named)
    details: dict[str, str] = {}
    for predicate in ("sosa:observedProperty", "sosa:hasSimpleResult"):
        rows, values = graph.follow(term(predicate), nodes)
        for node, value in zip(map(lexical, graph.text(nodes[rows])), map(lexical, graph.text(values)), strict=True):
            details[node] = f"{details.get(node, '')} {value.removeprefix(iri('prop:'))}".lstrip()
    return details


@cache
def _shipped_shapes() -> Shapes:
    return Shapes(file_triples(data_folder("sosynth_ontology") / SHAPES_FILE), SHAPES_FILE)


@cache
def _ontology_blocks() -> list[Block]:
    return triple_blocks(quad.triple for quad in ontology())
