"""A multiset of solutions as a SELECT block, and the ways to combine such blocks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import (
    FALSE,
    TRUE,
    UNBOUND,
    Columns,
    Term,
    all_of,
    any_of,
    coalesce,
    is_null,
    is_simple,
    negated,
    null,
    same_or_both_unbound,
    same_term,
)
from sosynth.sparql.algebra import UnsupportedError

MAX_SQL_LENGTH = 2**20
"""DuckDB cannot be interrupted while it parses and plans."""
_MAX_WILDCARDS = 3
"""Each doubles one input of a join."""


@dataclass(frozen=True)
class Row:
    """The columns of a node's row, in a table that the block already reads."""

    columns: Mapping[str, str]
    never_null: frozenset[str]
    graph: Term
    graphs: frozenset[str]
    """Those that the table is read from."""


@dataclass(frozen=True)
class Relation:
    """A block with no select list yet, so that most operators add to it and few nest it."""

    sources: tuple[str, ...] = ()
    conditions: tuple[str, ...] = ()
    bindings: Mapping[str, Term] = field(default_factory=dict)
    rows: Mapping[tuple[str, Columns], Row] = field(default_factory=dict)
    """By table and the node's key."""
    order: tuple[tuple[str, str], ...] = ()
    """Sort keys with their directions."""
    is_shuffled: bool = False
    """Its rows come out of a hash table, in an order that differs from run to run."""

    @property
    def is_empty(self) -> bool:
        return FALSE in self.conditions

    def term(self, variable: str) -> Term:
        return self.bindings.get(variable, UNBOUND)

    def where(self, *conditions: str) -> "Relation":
        return replace(self, conditions=(*self.conditions, *(each for each in conditions if each != TRUE)))

    def bind(self, terms: Mapping[str, Term]) -> "Relation":
        return replace(self, bindings={**self.bindings, **terms})

    def select(self, columns: Iterable[str], clauses: str = "") -> str:
        """In brackets, as a subquery."""
        sql = f"(SELECT {', '.join(columns) or TRUE} FROM {', '.join(self.sources) or '(VALUES (TRUE))'}"
        sql += f" WHERE {all_of(self.conditions)}{clauses})" if self.conditions else f"{clauses})"
        if len(sql) > MAX_SQL_LENGTH:
            raise UnsupportedError("such a long pattern")
        return sql

    def order_by(self) -> str:
        """Ties are broken by the bindings, so that the same query gives the same rows in the same order."""
        if not self.order and not self.is_shuffled:
            return ""
        ties = [(column, "ASC") for term in self.bindings.values() for column in term.columns]
        return order_clause([*self.order, *ties])


EMPTY = Relation(conditions=(FALSE,))


def order_clause(keys: Iterable[tuple[str, str]]) -> str:
    """NULL is the smallest, as an unbound variable is in SPARQL."""
    nulls = {"ASC": "NULLS FIRST", "DESC": "NULLS LAST"}
    varying = [f"{key} {way} {nulls[way]}" for key, way in keys if not is_null(key) and key not in (TRUE, FALSE)]
    return f" ORDER BY {', '.join(varying)}" if varying else ""


class SelectList:
    """Gives expressions the names by which an enclosing block reads them."""

    def __init__(self, statement: SqlStatement) -> None:
        self._statement = statement
        self._names: dict[str, str] = {}

    @property
    def items(self) -> list[str]:
        return [f"{sql} AS {name}" for sql, name in self._names.items()]

    def column(self, sql: str) -> str:
        return sql if is_null(sql) else self._names.setdefault(sql, self._statement.name())

    def term(self, term: Term) -> Term:
        return term.with_columns(map(self.column, term.columns))

    def terms(self, terms: Mapping[str, Term]) -> dict[str, Term]:
        return {name: self.term(term) for name, term in terms.items()}


def with_named(statement: SqlStatement, relation: Relation, term: Term) -> tuple[Relation, Term]:
    """Computes the term in a nested block, so that it can be used many times without repeating its SQL."""
    outputs = SelectList(statement)
    named = term.with_columns(sql if is_simple(sql) else outputs.column(sql) for sql in term.columns)
    if not outputs.items:
        return relation, term
    nested = relation.select(["*", *outputs.items] if relation.sources else outputs.items)
    return replace(relation, sources=(nested,), conditions=()), named


def sealed(statement: SqlStatement, relation: Relation, clauses: str = "") -> Relation:
    """As a subquery that gives only the bindings and the sort keys."""
    outputs = SelectList(statement)
    bindings, order = outputs.terms(relation.bindings), tuple((outputs.column(key), way) for key, way in relation.order)
    return Relation((relation.select(outputs.items, clauses),), (), bindings, {}, order, relation.is_shuffled)


def union(statement: SqlStatement, branches: Iterable[Relation]) -> Relation:
    filled = [each for each in branches if not each.is_empty]
    if len(filled) < 2:
        return filled[0] if filled else EMPTY
    selected: list[list[str]] = [[] for _ in filled]
    bindings = {}
    for variable in dict.fromkeys(name for each in filled for name in each.bindings):
        terms = [each.term(variable) for each in filled]
        variants = {}
        for kind in dict.fromkeys(kind for term in terms for kind in term.variants):
            variants[kind] = tuple(statement.name() for _ in kind.types)
            for items, term in zip(selected, terms, strict=True):
                columns = term.variants.get(kind) or map(null, kind.types)
                items += (f"{sql} AS {name}" for sql, name in zip(columns, variants[kind], strict=True))
        bindings[variable] = Term(variants, is_certain=all(term.is_certain for term in terms))
    sql = " UNION ALL ".join(each.select(items) for each, items in zip(filled, selected, strict=True))
    return Relation((f"({sql})",), bindings=bindings, is_shuffled=any(each.is_shuffled for each in filled))


def distinct(statement: SqlStatement, relation: Relation) -> Relation:
    """Each solution keeps the place of its first copy."""
    outputs, order = SelectList(statement), []
    if relation.order:
        rank = statement.name()
        ranked = relation.select(["*", f"row_number() OVER ({relation.order_by()}) AS {rank}"])
        relation = replace(relation, sources=(ranked,), conditions=())
        order.append((outputs.column(f"min({rank})"), "ASC"))
    relation, keys = with_group_keys(statement, relation, relation.bindings)
    bindings = outputs.terms(relation.bindings)
    sql = relation.select(outputs.items, f" GROUP BY {', '.join(keys)}")
    return Relation((sql,), (), bindings, {}, tuple(order), is_shuffled=True)


def with_group_keys(
    statement: SqlStatement, relation: Relation, variables: Iterable[str]
) -> tuple[Relation, list[str]]:
    """Puts the variables into plain columns, and names the columns that tell their terms apart."""
    outputs = SelectList(statement)
    terms = outputs.terms({name: relation.term(name) for name in variables})
    keys = [outputs.column(sql) for name in terms for sql in relation.term(name).identity() if not is_null(sql)]
    keys = keys or [outputs.column(TRUE)]
    nested = relation.select(["*", *outputs.items])
    return replace(relation, sources=(nested,), conditions=()).bind(terms), list(dict.fromkeys(keys))


def shared_variables(left: Relation, right: Relation) -> list[str]:
    return [name for name in left.bindings if left.term(name).variants and right.term(name).variants]


def compatibility(statement: SqlStatement, left: Relation, right: Relation) -> tuple[Relation, str]:
    """The right input to use, and the condition under which one of its rows is compatible with a left one.

    An unbound variable is compatible with anything, and DuckDB compares every pair of rows for such an `OR`. So
    where only the left may be unbound, each right row comes twice, once with an unbound key, and equality will do.
    """
    conditions, wildcards = [], 0
    for name in shared_variables(left, right):
        one, other = left.term(name), right.term(name)
        if other.is_certain and not one.is_certain and wildcards < _MAX_WILDCARDS:
            wildcards += 1
            is_keyed = statement.name()
            right = replace(right, sources=(*right.sources, f"(SELECT unnest([TRUE, FALSE]) AS {is_keyed})"))
            right = right.where(any_of([other.has_kind(one.variants), negated(is_keyed)]))
            key = other.when(is_keyed).variants
            padded = {kind: key.get(kind) or tuple(map(null, kind.types)) for kind in one.variants}
            right, named = with_named(statement, right, Term(padded))
            conditions.append(same_or_both_unbound(one, named))
        else:
            conditions.append(any_of([same_term(one, other), negated(one.is_bound()), negated(other.is_bound())]))
    return right, all_of(conditions)


def merged(left: Mapping[str, Term], right: Mapping[str, Term]) -> dict[str, Term]:
    """The bindings of two compatible solutions together."""

    def either(one: Term, other: Term) -> Term:
        if one.is_certain and other.is_certain:
            return one.only(other.variants).certainly()
        return other if other.is_certain else coalesce([one, other])

    return {**left, **{name: either(left[name], term) if name in left else term for name, term in right.items()}}


def join(statement: SqlStatement, left: Relation, right: Relation) -> Relation:
    if left.is_empty or right.is_empty:
        return EMPTY
    order = left.order + right.order
    if all(left.term(name).is_certain for name in shared_variables(left, right)):
        left, right = right, left
    right, condition = compatibility(statement, left, right)
    return Relation(
        right.sources + left.sources,
        right.conditions + left.conditions,
        merged(right.bindings, left.bindings),
        {**left.rows, **right.rows},
        order,
        left.is_shuffled or right.is_shuffled,
    ).where(condition)


def left_join(left: Relation, right: Relation, conditions: Sequence[str]) -> Relation:
    """The conditions may use the columns of both inputs. The right one's bindings must be plain columns."""
    nested = f"{left.select(['*'])} LEFT JOIN {right.select(['*'])} ON {all_of(conditions)}"
    optional = {name: Term(term.variants) for name, term in right.bindings.items()}
    return replace(left, sources=(nested,), conditions=(), bindings=merged(left.bindings, optional))
