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
from sosynth.validation.engine import FastEngine, pyshacl_engine
from sosynth.validation.files import file_triples, triple_blocks
from sosynth.validation.graph import NONE, Codes, DataGraph
from sosynth.validation.literals import lexical
from sosynth.validation.report import EXAMPLES, ResultGroup, ValidationReport, merged_results, result_table
from sosynth.validation.shapes import ShapesGraph, UnsupportedShapeError


def check(
    blocks: Iterable[Block],
    vocabulary: Vocabulary,
    *,
    shapes: Path | None = None,
    engine: Literal["fast", "pyshacl"] = "fast",
) -> ValidationReport:
    """Check triples against the shipped shapes and, if given, those in the file `shapes`.

    Shapes see the ontology and the declared properties beside the data, and these do not count as checked.
    """
    return _check(blocks, vocabulary, shapes, engine)[0]


def check_batches(
    batches: Iterable[Iterable[Block]], vocabulary: Vocabulary, *, engine: Literal["fast", "pyshacl"] = "fast"
) -> ValidationReport:
    """As `check` with the shipped shapes, holding one batch at a time.

    An observation is in one batch, with all that it refers to. Other nodes may be in several, and count once.
    """
    reports, hashes = [], []
    for blocks in batches:
        report, graph, focus = _check(blocks, vocabulary, None, engine)
        observations = graph.mask(graph.instances(graph.code[term("sosa:Observation")]))
        hashes.append(pd.util.hash_array(np.array(graph.text(focus[~observations[focus]]), object), categorize=False))
        reports.append(report)
    if len(reports) < 2:
        return reports[0] if reports else check([], vocabulary, engine=engine)
    counted = np.concatenate(hashes)
    return ValidationReport(
        checked=sum(each.checked for each in reports) - len(counted) + len(np.unique(counted)),
        results=merged_results([each.results for each in reports]),
        details={node: text for each in reports for node, text in each.details.items()},
        terms={key: text for each in reports for key, text in each.terms.items()},
    )


def _check(
    blocks: Iterable[Block], vocabulary: Vocabulary, shapes: Path | None, engine: str
) -> tuple[ValidationReport, DataGraph, Codes]:
    """The report, the graph, and the nodes that count as checked."""
    if engine not in ("fast", "pyshacl"):
        raise UsageError(f"there is no validation engine {engine!r}; choose fast or pyshacl")
    shipped = _shipped_shapes()
    custom = [ShapesGraph(file_triples(Path(shapes)), str(shapes))] if shapes else []
    declared = triple_blocks(triple for each in vocabulary.declared for triple in each.triples())
    constants = {node for each in (shipped, *custom) for triple in each.triples for node in triple[::2]}
    graph = DataGraph(blocks, [*_ontology_blocks(), *declared], constants)

    # The shipped shapes lead from properties to observations. A user's must not find fault with the ontology.
    targets = {each: _focus_nodes(graph, each, data_only=each is not shipped) for each in (shipped, *custom)}
    results, report_terms = result_table(
        (each, group)
        for each, focus in targets.items()
        for group in _results(graph, each, focus, fast=engine == "fast")
    )
    unmatched = [each.name for each in custom if not any(map(len, targets[each].values()))]
    checked = graph.data_nodes(np.concatenate([nodes for each in targets.values() for nodes in each.values()]))
    report = ValidationReport(
        checked=len(checked),
        results=results,
        unmatched=unmatched[0] if unmatched else None,
        details=_details(graph, results),
        terms=report_terms,
    )
    return report, graph, checked


def _focus_nodes(graph: DataGraph, shapes: ShapesGraph, *, data_only: bool) -> dict[str, Codes]:
    """The distinct focus nodes of each shape that has targets."""

    def select(kind: str, value: str) -> Codes:
        if kind == "targetClass":
            return graph.instances(graph.code[value], data_only=data_only)
        if kind == "targetNode":
            return np.array([graph.code[value]])
        if kind == "target":
            return graph.find(pyshacl_engine().sparql_target(graph, shapes, value))
        subjects, objects = graph.edges(value, data_only=data_only)
        return objects if kind == "targetObjectsOf" else subjects

    return {
        shape: graph.distinct(np.concatenate([NONE, *(select(kind, value) for kind, value in targets)]))
        for shape, targets in shapes.targets.items()
    }


def _results(graph: DataGraph, shapes: ShapesGraph, focus: dict[str, Codes], *, fast: bool) -> Iterator[ResultGroup]:
    engine, delegated = FastEngine(graph), dict(focus)
    if fast:
        for node, nodes in focus.items():
            try:
                shape = shapes.shape(node)
            except UnsupportedShapeError:
                continue
            del delegated[node]
            yield from engine.results(shape, nodes)
    if delegated:
        yield from pyshacl_engine().results(graph, shapes, delegated)


def _details(graph: DataGraph, results: pd.DataFrame) -> dict[str, str]:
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
def _shipped_shapes() -> ShapesGraph:
    return ShapesGraph(file_triples(data_folder("sosynth_ontology") / SHAPES_FILE), SHAPES_FILE)


@cache
def _ontology_blocks() -> list[Block]:
    return triple_blocks(quad.triple for quad in ontology())
