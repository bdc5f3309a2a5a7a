"""Where the triples that match one pattern are: under some rules of the node tables, and in the small graphs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pyoxigraph as ox

from sosynth.mapping import kinds
from sosynth.mapping.decoding import Decoded
from sosynth.mapping.kinds import TermKind
from sosynth.mapping.schema import PART_COLUMNS, TABLES, NodeTable, Rule, TermMap
from sosynth.rewriter.dataset import TableGraph
from sosynth.rewriter.relations import Row
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import Term, null, single, sql_type
from sosynth.sparql.algebra import Closure, QuadPattern, UnsupportedError, Variable
from sosynth.sparql.scope import Scope, run_query

POSITIONS = ("subject", "predicate", "object", "graph")
_MAX_CLOSURE_ROWS = 200_000


@dataclass(frozen=True)
class RuleSource:
    """One rule of one table."""

    table: NodeTable
    rule: Rule
    objects: tuple[TermMap, ...]
    """Those that some row has, and that may match."""
    graphs: tuple[TableGraph, ...]

    def kinds(self, position: str) -> set[TermKind]:
        maps = {"subject": [self.table.node], "object": self.objects}
        return {each.kind for each in maps[position]} if position in maps else {kinds.IRI}


@dataclass(frozen=True)
class QuadSource:
    """The matches in the small graphs, which Oxigraph has found."""

    count: int
    cells: dict[str, list[Decoded]]
    """For each position that holds a variable."""

    def kinds(self, position: str) -> set[TermKind]:
        return {kind for kind, _ in self.cells[position]}


TripleSource = RuleSource | QuadSource


def variable_positions(pattern: QuadPattern) -> dict[str, str]:
    """The name of the variable at each position that has one."""
    nodes = {position: getattr(pattern, position) for position in POSITIONS}
    return {position: node.name for position, node in nodes.items() if isinstance(node, Variable)}


def find_sources(statement: SqlStatement, pattern: QuadPattern) -> list[TripleSource]:
    dataset = statement.dataset
    active = dataset.active_graphs(pattern.graph)
    table_graphs = [dataset.table_graphs[each] for each in active if each in dataset.table_graphs]
    small_graphs = [ox.NamedNode(each) for each in active if each not in dataset.table_graphs]
    sources: list[TripleSource] = []
    if isinstance(pattern.predicate, Closure):
        _require_outside_tables(statement, pattern, pattern.predicate, table_graphs, small_graphs)
        matches = _closure_matches(dataset.quads, pattern, pattern.predicate, small_graphs)
    else:
        sources += _rule_sources(statement, pattern, table_graphs)
        matches = _quad_matches(dataset.quads, pattern, small_graphs)
    if matches:
        decoded = {term: statement.decode(term) for term in {term for match in matches for term in match if term}}
        cells = {
            position: [decoded[match[POSITIONS.index(position)]] for match in matches]
            for position in variable_positions(pattern)
        }
        sources.append(QuadSource(len(matches), cells))
    return sources


def scan(statement: SqlStatement, table: NodeTable, graphs: Sequence[TableGraph]) -> tuple[str, Row]:
    """A subquery that reads the table in these graphs, and its columns."""
    files = [file for graph in graphs for file in graph.tables[table.name]]
    stored = [name for name in table.schema.names if any(file.nulls[name] < file.rows for file in files)]
    names = {name: statement.name() for name in ("graph", *PART_COLUMNS, *stored)}
    branches = []
    for graph in graphs:
        own = graph.tables[table.name]
        values = {"graph": statement.text(graph.iri)}
        values |= {name: str(statement.dataset.parts.index(iri)) for name, iri in graph.iris._asdict().items()}
        values |= {name: f'"{name}"::{sql_type(table.schema.field(name).type)}' for name in stored}
        items = ", ".join(f"{values[name]} AS {names[name]}" for name in names)
        select = "SELECT DISTINCT" if table.is_shared and len(own) > 1 else "SELECT"
        branches.append(f"{select} {items} FROM {statement.read_parquet(own)}")
    row = Row(
        columns={field.name: null(field.type) for field in table.schema} | names,
        never_null=frozenset(name for name in stored if not any(file.nulls[name] for file in files)),
        graph=single(kinds.IRI, names["graph"], is_certain=True),
        graphs=frozenset(graph.iri for graph in graphs),
    )
    return f"({' UNION ALL '.join(branches)})", row


def implied_row(statement: SqlStatement, table: NodeTable, node: Term) -> Row:
    """The key columns of a shared node that a stored row refers to. It exists, so its table need not be read."""
    columns = dict(zip(table.node.columns, node.variants[table.node.kind], strict=True))
    parts = statement.dataset.parts
    graph = f"list_extract({statement.parameter(parts, 'VARCHAR[]')}, {columns['part']} + 1)"
    return Row(columns, frozenset(columns), single(kinds.IRI, graph, is_certain=True), frozenset(parts))


def _rule_sources(statement: SqlStatement, pattern: QuadPattern, graphs: list[TableGraph]) -> Iterator[RuleSource]:
    wanted = {position: _decoded_constant(statement, getattr(pattern, position)) for position in POSITIONS}
    for table in TABLES.values():
        own = tuple(graph for graph in graphs if table.name in graph.tables)
        if not own or not _may_give(table.node, wanted["subject"]):
            continue
        files = [file for graph in own for file in graph.tables[table.name]]
        for rule in (each for each in table.rules if _may_give(each.predicate, wanted["predicate"])):
            objects = tuple(
                each
                for each in rule.objects
                if _may_give(each, wanted["object"])
                and any(all(file.nulls[name] < file.rows for name in each.required_columns) for file in files)
            )
            if objects:
                yield RuleSource(table, rule, objects, own)


def _decoded_constant(statement: SqlStatement, node: Any) -> Decoded | None:
    return statement.decode(node) if isinstance(node, ox.NamedNode | ox.Literal) else None


def _may_give(term_map: TermMap, constant: Decoded | None) -> bool:
    if constant is None:
        return True
    kind, (value, *_) = constant
    if kind != term_map.kind or kind != kinds.IRI:
        return kind == term_map.kind
    return value == term_map.constant if term_map.constant else value.startswith(term_map.prefixes)


def _quad_matches(quads: ox.Store, pattern: QuadPattern, graphs: list[ox.NamedNode]) -> list[tuple[Any, ...]]:
    fixed: list[Any] = [getattr(pattern, position) for position in POSITIONS[:3]]
    if isinstance(pattern.subject, ox.Literal):
        return []
    subject, predicate, value = (None if isinstance(each, Variable) else each for each in fixed)
    return [tuple(quad) for graph in graphs for quad in quads.quads_for_pattern(subject, predicate, value, graph)]


def _require_outside_tables(
    statement: SqlStatement, pattern: QuadPattern, path: Closure, graphs: list[TableGraph], small: list[ox.NamedNode]
) -> None:
    """A repeated path is followed in the small graphs alone. One of length zero also matches the tables' nodes."""
    anything = Variable("_:any")
    steps = (QuadPattern(anything, ox.NamedNode(each), anything, None) for each in path.predicates)
    if any(any(_rule_sources(statement, step, graphs)) for step in steps):
        raise UnsupportedError("a repeated path through observations")
    if path.may_be_empty and graphs:
        ends = [each for each in (pattern.subject, pattern.object) if not isinstance(each, Variable)]
        mentions = [QuadPattern(each, anything, anything, None) for each in ends]
        mentions += [QuadPattern(anything, anything, each, None) for each in ends]
        is_anchored = any(_quad_matches(statement.dataset.quads, each, small) for each in mentions)
        if not is_anchored or pattern.graph is not None:
            raise UnsupportedError("a path that may have length zero, and no end in the ontology or the catalog")


def _closure_matches(
    quads: ox.Store, pattern: QuadPattern, path: Closure, graphs: list[ox.NamedNode]
) -> list[tuple[Any, ...]]:
    start, end = (
        f"?{position}" if isinstance(node := getattr(pattern, position), Variable) else str(node)
        for position in ("subject", "object")
    )
    triple = f"{start} {path.text} {end}"
    where = triple if pattern.graph is None else f"GRAPH ?graph {{ {triple} }}"
    query = f"SELECT ?subject ?predicate ?object ?graph {{ {where} }}"
    names = tuple(each.value for each in graphs)
    solutions = run_query(quads, query, Scope(names, names))
    matches = [tuple(each) for each in islice(solutions, _MAX_CLOSURE_ROWS)]
    if len(matches) == _MAX_CLOSURE_ROWS:
        raise UnsupportedError("a repeated path with so many matches")
    return matches
