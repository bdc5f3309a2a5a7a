"""pySHACL, the reference engine. It is handed graphs in memory, and may fetch nothing."""

import logging
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import pyoxigraph as ox
import pyshacl
import rdflib
from rdflib.namespace import RDF, SH
from rdflib.plugins import sparql

from sosynth.errors import InputError, SosynthError
from sosynth.rdf.namespaces import term
from sosynth.sparql.guard import refuse_network
from sosynth.validation.graph import TYPE, Codes, DataGraph
from sosynth.validation.literals import lexical
from sosynth.validation.report import ResultGroup
from sosynth.validation.shapes import COMPARISONS, TARGETS, TRUE, ShapesGraph, local, short

Triple = tuple[str, str, str]
_SWITCHES = {term(f"sh:{name}") for name in ("closed", "deactivated", "qualifiedValueShapesDisjoint", "uniqueLang")}


class _Unordered(rdflib.Literal):
    """NaN, or a literal with no value such as a time in month 13. Comparing one can stop rdflib; SHACL has a result."""

    def __le__(self, other: object) -> bool:
        return False

    __lt__ = __gt__ = __ge__ = __le__

    def eq(self, other: Any) -> bool:
        if self != other:
            raise TypeError("not comparable")  # Which pySHACL takes as out of range.
        return True


def results(graph: DataGraph, shapes: ShapesGraph, focus: Mapping[str, Codes]) -> Iterator[ResultGroup]:
    """What these shapes find on their focus nodes. The others lose their targets, and stay to be referred to."""
    _refuse_network(shapes)
    dropped = {(node, TYPE) for node in shapes.targets}  # A shape that is a class is its own target.
    dropped |= {(node, term(f"sh:{name}")) for node in shapes.targets for name in TARGETS}
    kept = [triple for triple in _normalised(shapes) if triple[:2] not in dropped]
    kept += [(node, term("sh:targetNode"), each) for node, nodes in focus.items() for each in graph.text(nodes)]
    for result in _validate(_triples(graph), kept, shapes.name):
        value, path, message = (result.get(name) for name in (SH.value, SH.resultPath, SH.resultMessage))
        component = short(result[SH.sourceConstraintComponent])
        # pySHACL's stock messages name the node, so they could not be grouped.
        authored = not component.startswith("sh:") or component == "sh:SPARQLConstraintComponent"
        yield ResultGroup(
            result[SH.sourceShape],
            component,
            [result[SH.focusNode]],
            [value] if value else None,
            path if path and path[0] == "<" else None,
            lexical(message) if message and authored else None,
        )


def sparql_target(graph: DataGraph, shapes: ShapesGraph, target: str) -> list[str]:
    """The focus nodes of a SPARQL-based target."""
    _refuse_network(shapes)
    queries = shapes.values(target, "sh:select")
    if len(queries) != 1:
        raise InputError(f"{shapes.name}: a sh:target needs one sh:select; other kinds of target are not run")
    with _sandboxed(shapes.name):
        rows: Any = _graph(_triples(graph)).query(_prologue(shapes) + lexical(queries[0]))
        return [_text(row["this"]) for row in rows]


def satisfied(parameter: str, values: list[str], arguments: list[str]) -> list[bool]:
    """Whether each value satisfies the parameter with its argument or, in a comparison, against the other value."""
    paired = parameter in COMPARISONS
    data: list[Triple] = []
    shapes: list[Triple] = []
    names = {argument: f"<shape:{index}>" for index, argument in enumerate(arguments)}
    for index, (value, argument) in enumerate(zip(values, arguments, strict=True)):
        case, shape = f"<case:{index}>", "<shape:>" if paired else names[argument]
        data += [(case, "<is:>", value), (case, "<other:>", argument)]
        shapes += [
            (shape, term("sh:targetNode"), case),
            (shape, term("sh:path"), "<is:>"),
            (shape, term(f"sh:{parameter}"), "<other:>" if paired else argument),
        ]
    # pySHACL stops index a blank node in a comparison, where SHACL has a result.
    comparable = [value[0] != "_" and argument[0] != "_" for value, argument in zip(values, arguments, strict=True)]
    results = _validate((each for each in data if each[2][0] != "_"), shapes, f"sh:{parameter}")
    failed = {result[SH.focusNode] for result in results}
    return [is_comparable and f"<case:{index}>" not in failed for index, is_comparable in enumerate(comparable)]


def _normalised(shapes: ShapesGraph) -> Iterator[Triple]:
    """The shapes graph, rewritten where pySHACL would read it otherwise than the standard does."""
    for subject, predicate, value in shapes.triples:
        if predicate == term("sh:pattern") and value[0] == '"':
            yield subject, predicate, str(ox.Literal(shapes.pattern(subject, value)))
        elif predicate in _SWITCHES and value.endswith(term("xsd:boolean")):
            yield subject, predicate, str(ox.Literal(value == TRUE))  # Only `true` switches one on, and not `1`.
        elif predicate != term("sh:flags"):
            yield subject, predicate, value


def _validate(data: Iterable[Triple], shapes: Iterable[Triple], name: str) -> list[dict[rdflib.term.Node, str]]:
    with _sandboxed(name):
        _, report, _ = pyshacl.validate(_graph(data), shacl_graph=_graph(shapes), inference="none", inplace=True)
        if isinstance(report, Exception):
            raise report
    top = report.value(predicate=RDF.type, object=SH.ValidationReport)
    return [
        {predicate: _text(value) for predicate, value in report.predicate_objects(result)}
        for result in report.objects(top, SH.result)
    ]


@contextmanager
def _sandboxed(name: str) -> Iterator[None]:
    """Keeps rdflib off the network and the terminal, where it logs a traceback for each ill-typed literal."""
    level, loading = logging.root.manager.disable, sparql.SPARQL_LOAD_GRAPHS
    logging.disable(logging.ERROR)
    sparql.SPARQL_LOAD_GRAPHS, sparql.CUSTOM_EVALS[__name__] = False, _refuse_other_graphs
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # pySHACL, rdflib and its SPARQL parser share no base error.
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise InputError(f"{name}: pySHACL cannot run the shapes: {cause[:300]}; correct the shape") from error
    finally:
        logging.disable(level)
        sparql.SPARQL_LOAD_GRAPHS = loading
        del sparql.CUSTOM_EVALS[__name__]


def _refuse_other_graphs(_: object, part: Any) -> None:
    """rdflib calls this on each part of a query as it has parsed it, which need not be as Oxigraph would."""
    if part.name == "ServiceGraphPattern" or part.datasetClause:
        raise SosynthError("SERVICE and FROM are not allowed, because a shape sees only the data")
    raise NotImplementedError  # Leaves the part to rdflib.


def _triples(graph: DataGraph) -> Iterator[Triple]:
    for predicate in graph.predicates:
        for subject, value in zip(*map(graph.text, graph.edges(predicate)), strict=True):
            yield subject, predicate, value


def _graph(triples: Iterable[Triple]) -> rdflib.Graph:
    graph, node = rdflib.Graph(), lru_cache(maxsize=2**16)(_node)
    for subject, predicate, value in triples:
        graph.add((node(subject), node(predicate), node(value)))
    return graph


def _node(text: str) -> rdflib.term.Node:
    if text[0] != '"':
        return rdflib.URIRef(lexical(text)) if text[0] == "<" else rdflib.BNode(lexical(text))
    suffix = text[text.rindex('"') + 1 :]
    language, datatype = (suffix[1:].split("--")[0], None) if suffix.startswith("@") else (None, suffix[3:-1] or None)
    literal = rdflib.Literal(lexical(text), language, datatype, normalize=False)
    ordered = literal.value is not None and literal.value == literal.value
    return literal if ordered else _Unordered(str(literal), None, datatype, normalize=False)


def _text(node: rdflib.term.Node) -> str:
    if not isinstance(node, rdflib.Literal):
        return f"_:{node}" if isinstance(node, rdflib.BNode) else f"<{node}>"
    datatype = ox.NamedNode(str(node.datatype)) if node.datatype else None
    return str(ox.Literal(str(node), language=node.language, datatype=datatype))


def _prologue(shapes: ShapesGraph) -> str:
    declared = [
        (lexical(prefix), lexical(namespace))
        for node, predicate, prefix in shapes.triples
        if predicate == term("sh:prefix")
        for namespace in shapes.values(node, "sh:namespace")
    ]
    return "".join(f"PREFIX {prefix}: <{namespace}>\n" for prefix, namespace in declared)


def _refuse_network(shapes: ShapesGraph) -> None:
    for _, predicate, query in shapes.triples:
        if predicate in (term("sh:select"), term("sh:ask")):
            try:
                refuse_network(_prologue(shapes) + lexical(query).replace("$PATH", "<path:>"))
            except SosynthError as error:
                raise InputError(f"{shapes.name}: in sh:{local(predicate)}: {error}") from error
