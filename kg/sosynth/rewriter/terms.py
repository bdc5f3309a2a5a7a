"""An RDF term as SQL expressions."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa

from sosynth.mapping import kinds
from sosynth.mapping.kinds import TermKind
from sosynth.sparql.algebra import Constant

Columns = tuple[str, ...]
TRUE, FALSE = "TRUE", "FALSE"

_SQL_TYPES = {
    kinds.VARCHAR: "VARCHAR",
    kinds.TIMESTAMP: "TIMESTAMP",
    kinds.OFFSET: "SMALLINT",
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    kinds.DECIMAL.types[0]: "DECIMAL(38, 18)",
}


@dataclass(frozen=True)
class Term:
    """A variable's or an expression's value in each row."""

    variants: Mapping[TermKind, Columns] = field(default_factory=dict)
    """For each kind that it may have. In a row where it has another kind, or none, all those columns are NULL."""
    is_certain: bool = False
    """It is bound in every row."""
    constant: Constant | None = None

    @property
    def columns(self) -> list[str]:
        return [column for own in self.variants.values() for column in own]

    @property
    def is_uniform(self) -> bool:
        """It has the same kind in every row."""
        return self.is_certain and len(self.variants) == 1

    def is_bound(self) -> str:
        return self.has_kind(self.variants)

    def has_kind(self, wanted: Collection[TermKind]) -> str:
        if self.is_certain and all(kind in wanted for kind in self.variants):
            return TRUE
        return any_of(f"{own[0]} IS NOT NULL" for kind, own in self.variants.items() if kind in wanted)

    def only(self, wanted: Collection[TermKind]) -> "Term":
        """Unbound where it has another kind."""
        kept = {kind: own for kind, own in self.variants.items() if kind in wanted}
        return self if len(kept) == len(self.variants) else Term(kept)

    def certainly(self) -> "Term":
        """For rows in which it is known to be bound."""
        return replace(self, is_certain=True)

    def when(self, condition: str) -> "Term":
        """Unbound where the condition is false or NULL."""
        return first_of([(condition, self)])

    def with_columns(self, columns: Iterable[str]) -> "Term":
        """The same term under other names, which come in the order of `self.columns`."""
        names = iter(columns)
        return replace(self, variants={kind: tuple(next(names) for _ in own) for kind, own in self.variants.items()})

    def identity(self) -> list[str]:
        """Expressions that are all equal, or NULL alike, exactly where two terms are the same."""
        return [each for kind, own in self.variants.items() for each in identity(kind, own)]


UNBOUND = Term()


def single(kind: TermKind, *columns: str, is_certain: bool = False) -> Term:
    return Term({kind: columns}, is_certain)


def sql_type(type: pa.DataType) -> str:
    return _SQL_TYPES[type]


def null(type: pa.DataType) -> str:
    return f"NULL::{sql_type(type)}"


def is_null(sql: str) -> bool:
    return sql.startswith("NULL::")


def is_simple(sql: str) -> bool:
    """A name or a constant, which costs nothing to repeat."""
    return bool(re.fullmatch(r"\$?\w+(::[\w(), ]+)?", sql))


def all_of(conditions: Iterable[str]) -> str:
    return _junction(conditions, "AND", neutral=TRUE, decisive=FALSE)


def any_of(conditions: Iterable[str]) -> str:
    return _junction(conditions, "OR", neutral=FALSE, decisive=TRUE)


def negated(condition: str) -> str:
    return {TRUE: FALSE, FALSE: TRUE}.get(condition, f"(NOT {condition})")


def _junction(conditions: Iterable[str], operator: str, neutral: str, decisive: str) -> str:
    open_ones = [each for each in dict.fromkeys(conditions) if each != neutral]
    if decisive in open_ones:
        return decisive
    return f"({f' {operator} '.join(open_ones)})" if open_ones else neutral


def first_of(cases: Iterable[tuple[str, Term]]) -> Term:
    """The term of the first case whose condition is true, and otherwise unbound."""
    possible = []
    for condition, term in cases:
        if condition != FALSE:
            possible.append((condition, term))
        if condition == TRUE:
            break
    if possible and possible[0][0] == TRUE:
        return possible[0][1]

    def column(kind: TermKind, index: int) -> str:
        nothing = null(kind.types[index])
        branches = [(test, term.variants[kind][index] if kind in term.variants else nothing) for test, term in possible]
        while branches and is_null(branches[-1][1]):
            branches.pop()
        return f"CASE {' '.join(f'WHEN {test} THEN {sql}' for test, sql in branches)} END" if branches else nothing

    found = dict.fromkeys(kind for _, term in possible for kind in term.variants)
    is_certain = bool(possible) and possible[-1][0] == TRUE and all(term.is_certain for _, term in possible)
    return Term({kind: tuple(column(kind, index) for index in range(len(kind.types))) for kind in found}, is_certain)


def coalesce(terms: Iterable[Term]) -> Term:
    return first_of((term.is_bound(), term) for term in terms)


def identity(kind: TermKind, columns: Sequence[str]) -> list[str]:
    """SQL takes 0 and -0 for the same, and RDF does not."""
    return [*columns, f"({columns[0]} = 0 AND signbit({columns[0]}))"] if kind == kinds.DOUBLE else list(columns)


def same_term(left: Term, right: Term) -> str:
    """True where both are bound to the same term, and otherwise false or NULL. DuckDB can hash-join on it."""
    common = [kind for kind in left.variants if kind in right.variants]
    if len(common) != 1:
        return all_of([left.has_kind(common), same_or_both_unbound(left.only(common), right.only(common))])
    [kind] = common
    pairs = zip(identity(kind, left.variants[kind]), identity(kind, right.variants[kind]), strict=True)
    may_be_null = [each == kinds.OFFSET for each in kind.types] + [False]
    return all_of(
        _same(*pair) if nullable else " = ".join(pair) for pair, nullable in zip(pairs, may_be_null, strict=False)
    )


def same_or_both_unbound(left: Term, right: Term) -> str:
    """For terms with the same kinds."""
    return all_of(
        _same(*pair)
        for kind, own in left.variants.items()
        for pair in zip(identity(kind, own), identity(kind, right.variants[kind]), strict=True)
    )


def _same(left: str, right: str) -> str:
    return TRUE if left == right else f"{left} IS NOT DISTINCT FROM {right}"
