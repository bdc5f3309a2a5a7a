"""GROUP BY. As in Oxigraph, one error makes an aggregate an error, except SAMPLE and the COUNT of a variable."""

from collections.abc import Mapping, Sequence

import pyoxigraph as ox

from sosynth.mapping.kinds import DECIMAL, DOUBLE, INTEGER, LANG_STRING, STRING, TermKind
from sosynth.rewriter.functions import call
from sosynth.rewriter.natives import FLOAT, SQL_NUMBERS
from sosynth.rewriter.ordering import sort_keys
from sosynth.rewriter.relations import Relation, SelectList, order_clause, with_group_keys
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import TRUE, UNBOUND, Term, first_of, identity, is_null, single, sql_type
from sosynth.sparql.algebra import Aggregate, Call, Expression, UnsupportedError

_ACCUMULATORS = {INTEGER: "HUGEINT", DECIMAL: sql_type(DECIMAL.types[0]), DOUBLE: "DOUBLE"}


def group(
    statement: SqlStatement,
    relation: Relation,
    keys: Sequence[str],
    aggregates: Mapping[str, tuple[Aggregate, Term | None]],
) -> Relation:
    """Each aggregate comes with the value of its argument, under the name that its result gets."""
    clause = ""
    if keys:
        relation, columns = with_group_keys(statement, relation, keys)
        clause = f" GROUP BY {', '.join(columns)}"
    aggregator = _Aggregator(statement, relation, may_be_empty=not keys)
    bindings = aggregator.outputs.terms({name: relation.term(name) for name in keys})
    bindings |= {name: aggregator.result(*each) for name, each in aggregates.items()}
    return Relation((relation.select(aggregator.outputs.items, clause),), bindings=bindings, is_shuffled=bool(keys))


class _Aggregator:
    """SQL's aggregates go into `outputs`, and a result is an expression of those."""

    def __init__(self, statement: SqlStatement, relation: Relation, may_be_empty: bool) -> None:
        self.outputs = SelectList(statement)
        self._statement, self._relation, self._may_be_empty = statement, relation, may_be_empty
        self._rows = self.outputs.column("count(*)")

    def result(self, aggregate: Aggregate, term: Term | None) -> Term:
        if term is None:
            return single(INTEGER, self._count_solutions() if aggregate.distinct else self._rows, is_certain=True)
        match aggregate.name:
            case "COUNT":
                count = self._count(term, aggregate.distinct)
                return count if _only_selects(aggregate.argument) else count.when(self._always(term, term.variants))
            case "SUM":
                return self._sum(term, aggregate.distinct)
            case "AVG":
                return self._average(term, aggregate.distinct)
            case "MIN" | "MAX":
                return self._extreme(aggregate.name.lower(), term).when(self._always(term, term.variants))
            case "SAMPLE":
                return self._row_with("min", term, term.columns)
        return self._concatenation(term, aggregate)

    def _always(self, term: Term, kinds: Sequence[TermKind] | Mapping[TermKind, object]) -> str:
        """Whether the term has one of these kinds in every row of the group."""
        condition = term.has_kind(kinds)
        return TRUE if condition == TRUE else f"{self.outputs.column(f'count(*) FILTER ({condition})')} = {self._rows}"

    def _count_solutions(self) -> str:
        columns = [column for term in self._relation.bindings.values() for column in term.identity()]
        return self.outputs.column(f"count(DISTINCT row({', '.join([TRUE, *columns])}))")

    def _count(self, term: Term, distinct: bool) -> Term:
        if distinct:
            counts = [
                f"count(DISTINCT row({', '.join(identity(kind, own))})) FILTER ({own[0]} IS NOT NULL)"
                for kind, own in term.variants.items()
            ]
        else:
            counts = [f"count(*) FILTER ({term.is_bound()})" if not term.is_certain else "count(*)"]
        return single(INTEGER, self.outputs.column(" + ".join(counts) or "0::BIGINT"), is_certain=True)

    def _sum(self, term: Term, distinct: bool) -> Term:
        """Its kind is the widest in the group."""
        if FLOAT in term.variants:
            raise UnsupportedError("a sum of xsd:float")
        numbers = {kind: term.variants[kind][0] for kind in SQL_NUMBERS if kind in term.variants}
        sums = {kind: self.outputs.column(f"sum({'DISTINCT ' * distinct}{sql})") for kind, sql in numbers.items()}
        cases = []
        for kind in (each for each in (DOUBLE, DECIMAL, INTEGER) if each in sums):
            narrower = [sums[each] for each in SQL_NUMBERS[: SQL_NUMBERS.index(kind) + 1] if each in sums]
            total = " + ".join(f"coalesce({each}, 0)::{_ACCUMULATORS[kind]}" for each in narrower)
            cases.append((f"{sums[kind]} IS NOT NULL", single(kind, f"TRY_CAST({total} AS {sql_type(kind.types[0])})")))
        return first_of([*self._if_empty(), *cases]).when(self._always(term, SQL_NUMBERS))

    def _average(self, term: Term, distinct: bool) -> Term:
        total = self._sum(term, distinct)
        if INTEGER not in term.variants:
            total = total.only([DECIMAL, DOUBLE])
        return first_of([*self._if_empty(), (TRUE, call(self._statement, "/", [total, self._count(term, distinct)]))])

    def _if_empty(self) -> list[tuple[str, Term]]:
        zero = self._statement.constant(ox.Literal(0))
        return [(f"{self._rows} = 0", zero)] if self._may_be_empty else []

    def _extreme(self, function: str, term: Term) -> Term:
        keys = sort_keys(self._statement, term)
        if len(keys) == 1 and [each for each in term.columns if not is_null(each)] == keys:
            extreme = self.outputs.column(f"{function}({keys[0]})")
            return Term(term.with_columns(each if is_null(each) else extreme for each in term.columns).variants)
        return self._row_with(function, term, [*keys, *term.columns])

    def _row_with(self, function: str, term: Term, keys: Sequence[str]) -> Term:
        """The term in the row with the least or the greatest keys."""
        if not term.variants:
            return UNBOUND
        fields = ", ".join(f"f{index} := {sql}" for index, sql in enumerate(term.columns))
        sql = f"arg_{function}(struct_pack({fields}), row({', '.join(keys)})) FILTER ({term.is_bound()})"
        chosen = self.outputs.column(sql)
        return Term(term.with_columns(f"{chosen}.f{index}" for index in range(len(term.columns))).variants)

    def _concatenation(self, term: Term, aggregate: Aggregate) -> Term:
        """In the order of an ordered subquery, and otherwise in that of the texts."""
        if LANG_STRING in term.variants:
            raise UnsupportedError("GROUP_CONCAT of text with a language")
        if aggregate.distinct and self._relation.order:
            raise UnsupportedError("GROUP_CONCAT with DISTINCT of an ordered subquery")
        [text] = term.variants.get(STRING, ("NULL::VARCHAR",))
        order = order_clause([*self._relation.order, (text, "ASC")])
        separator = self._statement.text(aggregate.separator)
        joined = self.outputs.column(f"list({'DISTINCT ' * aggregate.distinct}{text}{order})")
        return single(STRING, f"coalesce(array_to_string({joined}, {separator}), '')").when(
            self._always(term, [STRING])
        )


def _only_selects(expression: Expression | None) -> bool:
    """It gives a variable's or a constant's term as it is, and computes no new one."""
    if not isinstance(expression, Call):
        return True
    choices = expression.arguments[1:] if expression.name == "IF" else expression.arguments
    return expression.name in ("IF", "COALESCE") and all(map(_only_selects, choices))
