"""Basic graph patterns. A pattern about a node whose row the block already reads adds no scan and no join."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pyoxigraph as ox

from sosynth.mapping.kinds import TermKind
from sosynth.mapping.schema import TermMap
from sosynth.rewriter.relations import EMPTY, Relation, Row, join, union
from sosynth.rewriter.sources import (
    POSITIONS,
    QuadSource,
    RuleSource,
    TripleSource,
    find_sources,
    implied_row,
    scan,
    variable_positions,
)
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import Term, all_of, first_of, same_term
from sosynth.sparql.algebra import QuadPattern, UnsupportedError, Variable

_MAX_PATTERNS = 100
_Candidates = list[tuple[QuadPattern, list[TripleSource]]]


def match(statement: SqlStatement, relation: Relation, patterns: Sequence[QuadPattern]) -> Relation:
    """The join of the relation and the patterns."""
    if len(patterns) > _MAX_PATTERNS:
        raise UnsupportedError("so many triple patterns in one group")
    variables = {name for pattern in patterns for name in variable_positions(pattern).values()}
    if any(not relation.term(name).is_certain for name in variables if name in relation.bindings):
        return join(statement, relation, match(statement, Relation(), patterns))
    pending = [(pattern, find_sources(statement, pattern)) for pattern in patterns]
    known = {name: set(relation.term(name).variants) for name in variables if name in relation.bindings}
    matcher = _Matcher(statement, _narrow(pending, known))
    if not all(sources for _, sources in pending):
        return EMPTY
    while pending and not relation.is_empty:
        costs = [matcher.cost(relation, *each) for each in pending]
        relation = matcher.add(relation, *pending.pop(costs.index(min(costs))))
    return EMPTY if relation.is_empty else relation


def _narrow(candidates: _Candidates, domains: dict[str, set[TermKind]]) -> dict[str, set[TermKind]]:
    """The kinds that each variable can have in all of its patterns. Drops the sources that give it none of them."""
    while True:
        before = sum(len(sources) for _, sources in candidates)
        for pattern, sources in candidates:
            for position, name in variable_positions(pattern).items():
                offered = set().union(*(source.kinds(position) for source in sources))
                domains[name] = domains.get(name, offered) & offered
        for pattern, sources in candidates:
            places = variable_positions(pattern).items()
            sources[:] = [each for each in sources if all(each.kinds(place) & domains[name] for place, name in places)]
        if sum(len(sources) for _, sources in candidates) == before:
            return domains


class _Matcher:
    def __init__(self, statement: SqlStatement, domains: Mapping[str, set[TermKind]]) -> None:
        self._statement, self._domains = statement, domains

    def cost(self, relation: Relation, pattern: QuadPattern, sources: list[TripleSource]) -> tuple[bool, ...]:
        """Patterns that need no scan go first, then those that join, and those on the tables that refer to others."""
        source = sources[0] if len(sources) == 1 and isinstance(sources[0], RuleSource) else None
        is_free = source and self._known_row(relation, pattern, source)
        joins = any(
            name in relation.bindings for place, name in variable_positions(pattern).items() if place != "graph"
        )
        is_leaf = not source or source.table.is_shared
        return not is_free, not joins, is_leaf, not source or source.table.name != "observations"

    def add(self, relation: Relation, pattern: QuadPattern, sources: list[TripleSource]) -> Relation:
        if len(sources) > 1:
            alternatives = [self.add(Relation(), pattern, [each]) for each in sources]
            return join(self._statement, relation, union(self._statement, alternatives))
        [source] = sources
        if isinstance(source, QuadSource):
            name, terms = self._statement.inline_table(source.count, source.cells)
            return self._unified(replace(relation, sources=(*relation.sources, name)), pattern, terms)
        return self._add_rule(relation, pattern, source)

    def _add_rule(self, relation: Relation, pattern: QuadPattern, source: RuleSource) -> Relation:
        table, terms = source.table, {}
        if not (row := self._known_row(relation, pattern, source)):
            subquery, row = scan(self._statement, table, source.graphs)
            relation = replace(relation, sources=(*relation.sources, subquery))
            terms["subject"] = self._term(row, table.node).certainly()
        if not row.graphs <= (graphs := {each.iri for each in source.graphs}):
            listed = self._statement.parameter(sorted(graphs), "VARCHAR[]")
            relation = relation.where(f"list_contains({listed}, {row.graph.columns[0]})")

        if isinstance(pattern.graph, Variable):
            terms["graph"] = row.graph
        if isinstance(pattern.predicate, Variable) or not source.rule.predicate.constant:
            terms["predicate"] = self._term(row, source.rule.predicate).certainly()
        if isinstance(pattern.object, Variable) or not source.objects[0].constant:
            cases = [(_presence(row, each), self._term(row, each).certainly()) for each in source.objects]
            if len(cases) == 1:
                relation, terms["object"] = relation.where(cases[0][0]), cases[0][1]
            else:
                terms["object"] = Term({kind: own for case in cases for kind, own in first_of([case]).variants.items()})
        relation = self._unified(relation, pattern, terms)
        if "subject" in terms and table.has_one_row_per_node and not relation.is_empty:
            node = self._subject(relation, pattern)
            key = node.variants[table.node.kind]
            relation = replace(relation, rows={**relation.rows, (table.name, key): row})
        return relation

    def _known_row(self, relation: Relation, pattern: QuadPattern, source: RuleSource) -> Row | None:
        table, node = source.table, self._subject(relation, pattern)
        key = node.variants.get(table.node.kind)
        if not key or not node.is_uniform:
            return None
        if row := relation.rows.get((table.name, key)):
            return row
        needs_only_key = all({*each.columns} <= {*table.node.columns} for each in source.objects)
        if table.is_shared and needs_only_key and _is_read_from_a_row(relation, key):
            return implied_row(self._statement, table, node)
        return None

    def _subject(self, relation: Relation, pattern: QuadPattern) -> Term:
        if isinstance(pattern.subject, Variable):
            return relation.term(pattern.subject.name)
        return self._statement.constant(pattern.subject)

    def _term(self, row: Row, term_map: TermMap) -> Term:
        if term_map.constant:
            return self._statement.constant(ox.NamedNode(term_map.constant))
        return Term({term_map.kind: tuple(row.columns[name] for name in term_map.columns)})

    def _unified(self, relation: Relation, pattern: QuadPattern, terms: Mapping[str, Term]) -> Relation:
        """Binds the variables that are new, and requires the terms at the other positions to match."""
        for position in (each for each in POSITIONS if each in terms):
            node, term = getattr(pattern, position), terms[position]
            if not isinstance(node, Variable):
                relation = relation.where(same_term(term, self._statement.constant(node)))
            elif node.name in relation.bindings:
                earlier = relation.term(node.name)
                relation = relation.where(same_term(earlier, term))
                relation = relation.bind({node.name: earlier.only(term.variants).certainly()})
            else:
                term = term.only(self._domains[node.name])
                relation = relation.where(term.is_bound()).bind({node.name: term.certainly()})
        return relation


def _presence(row: Row, term_map: TermMap) -> str:
    """Whether the row has this term."""
    return all_of(
        f"{row.columns[name]} IS NOT NULL" for name in term_map.required_columns if name not in row.never_null
    )


def _is_read_from_a_row(relation: Relation, key: Sequence[str]) -> bool:
    """As opposed to a node that the query itself names, which need not exist."""
    clocks = {sql for row in relation.rows.values() for sql in row.columns.values()}
    return key[1] in clocks
