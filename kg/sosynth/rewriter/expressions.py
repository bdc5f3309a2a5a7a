"""Expressions. SQL's logic of TRUE, FALSE and NULL is SPARQL's of true, false and error."""

from collections.abc import Callable

import pyoxigraph as ox

from sosynth.mapping.kinds import BOOLEAN, DATE_TIME, DECIMAL, DOUBLE, INTEGER, STRING, Opaque
from sosynth.rewriter.delegation import fold
from sosynth.rewriter.functions import call
from sosynth.rewriter.natives import FLOAT
from sosynth.rewriter.relations import Relation, with_named
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import TRUE, Term, all_of, any_of, coalesce, first_of, negated, single
from sosynth.sparql.algebra import Call, Exists, Expression, Pattern, UnsupportedError, Variable

_INLINE_LENGTH = 120
"""A longer operand gets a column, since an operator may repeat its SQL."""
_MAX_INLINE_LENGTH = 20_000
_MAX_INLINE_MEMBERS = 8
"""A longer list after IN becomes a table, since DuckDB is slow to plan a long OR."""
_TRUTHS = {
    BOOLEAN: "{0}",
    STRING: "({0} <> '')",
    INTEGER: "({0} <> 0)",
    DECIMAL: "({0} <> 0)",
    DOUBLE: "({0} <> 0 AND NOT isnan({0}))",
    FLOAT: "({0} NOT IN ('0', '-0', 'NaN'))",
}


class ExpressionCompiler:
    """Over the rows of `relation`, which gains a column for each long operand unless `may_nest` is off."""

    def __init__(
        self,
        statement: SqlStatement,
        relation: Relation,
        exists: Callable[[Relation, Pattern], str],
        may_nest: bool = True,
    ) -> None:
        self.relation = relation
        self._statement, self._exists, self._may_nest = statement, exists, may_nest

    def condition(self, expression: Expression) -> str:
        """Its effective boolean value."""
        if isinstance(expression, Call) and expression.name in ("&&", "||"):
            return (all_of if expression.name == "&&" else any_of)(map(self.condition, expression.arguments))
        term = self._evaluate(expression)
        if BOOLEAN not in term.variants or len(term.variants) > 1:
            term = self._named(term)
        truths = [_TRUTHS[kind].format(*own) for kind, own in term.variants.items() if kind in _TRUTHS]
        return f"coalesce({', '.join(truths)})" if len(truths) > 1 else next(iter(truths), "NULL::BOOLEAN")

    def term(self, expression: Expression) -> Term:
        return self._named(self._evaluate(expression))

    def _named(self, term: Term, always: bool = False) -> Term:
        length = max(map(len, term.columns), default=0)
        if self._may_nest and (always or length > _INLINE_LENGTH):
            self.relation, term = with_named(self._statement, self.relation, term)
        elif length > _MAX_INLINE_LENGTH or always:
            raise UnsupportedError("such an expression in the FILTER of an OPTIONAL")
        return term

    def _evaluate(self, expression: Expression) -> Term:
        if isinstance(expression, Variable):
            return self.relation.term(expression.name)
        if isinstance(expression, Exists):
            return single(BOOLEAN, self._exists(self.relation, expression.pattern), is_certain=True)
        if not isinstance(expression, Call):
            return self._statement.constant(expression)
        arguments = expression.arguments
        match expression.name:
            case "&&" | "||":
                return single(BOOLEAN, self.condition(expression))
            case "!":
                return single(BOOLEAN, negated(self.condition(arguments[0])))
            case "BOUND":
                return single(BOOLEAN, self.term(arguments[0]).is_bound(), is_certain=True)
            case "COALESCE":
                return coalesce([self.term(each) for each in arguments])
            case "IF":
                [test] = self._named(single(BOOLEAN, self.condition(arguments[0]))).columns
                return first_of([(test, self.term(arguments[1])), (negated(test), self.term(arguments[2]))])
            case "IN":
                return self._membership(self.term(arguments[0]), arguments[1:])
            case "RAND":
                return self._named(single(DOUBLE, "random()", is_certain=True), always=True)
            case "NOW":
                now = Term(constant=ox.Literal(self._statement.started.isoformat()))
                return fold(self._statement, DATE_TIME.datatype, [now])
        return call(self._statement, expression.name, [self.term(each) for each in arguments])

    def _membership(self, value: Term, members: tuple[Expression, ...]) -> Term:
        constants = [self._statement.decode(each) for each in members if isinstance(each, ox.NamedNode | ox.Literal)]
        kinds = {*value.variants, *(kind for kind, _ in constants)}
        # Only an opaque literal can make `=` an error.
        is_plain = len(constants) == len(members) and not any(isinstance(kind, Opaque) for kind in kinds)
        if is_plain and len(members) > _MAX_INLINE_MEMBERS and self._may_nest:
            table, columns = self._statement.inline_table(len(constants), {"member": constants})
            found = f"EXISTS (SELECT TRUE FROM {table} WHERE {self._equal(value, columns['member'])})"
            return single(BOOLEAN, found).when(value.is_bound())
        found = any_of([self._equal(value, self.term(each)) for each in members])
        return single(BOOLEAN, found).when(TRUE if members else value.is_bound())

    def _equal(self, left: Term, right: Term) -> str:
        return call(self._statement, "=", [left, right]).variants.get(BOOLEAN, ("NULL::BOOLEAN",))[0]
