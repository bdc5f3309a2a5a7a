"""Expressions, from the loosest operator to the tightest."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import pyoxigraph as ox

from sosynth.sparql.algebra import Aggregate, Call, Exists, Expression, Pattern, UnsupportedError, Variable
from sosynth.sparql.parser.triples import TripleParser

_AGGREGATES = ("COUNT", "SUM", "MIN", "MAX", "AVG", "SAMPLE", "GROUP_CONCAT")
_SYNONYMS = {"URI": "IRI", "ISURI": "ISIRI"}


class ExpressionParser(TripleParser, ABC):
    aggregates: dict[Aggregate, Variable]
    """Those of the SELECT at hand, each with the variable that stands for it."""

    @abstractmethod
    def group(self) -> Pattern: ...

    def expression(self) -> Expression:
        return self._junction("||", lambda: self._junction("&&", self._comparison))

    def primary(self) -> Expression:
        """Also what may follow FILTER, HAVING, GROUP BY or ORDER BY with no operator around it."""
        if self.symbol("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if variable := self.variable():
            return variable
        if (constant := self.constant()) is not None:
            is_call = isinstance(constant, ox.NamedNode) and self.is_next("(")
            return Call(constant.value, self._arguments()) if is_call else constant
        name = self.keyword(self.next_keyword()) or self.fail()
        if name == "NOT":
            return Call("!", (self.primary(),))
        if name == "EXISTS":
            return Exists(self.group())
        if name in _AGGREGATES:
            return self._aggregate(name)
        name = _SYNONYMS.get(name, name)
        if name == "IRI" and self._base:
            raise UnsupportedError("IRI() with a BASE")
        return Call(name, self._arguments())

    def _junction(self, operator: str, operand: Callable[[], Expression]) -> Expression:
        operands = [operand()]
        while self.symbol(operator):
            operands.append(operand())
        return Call(operator, tuple(operands)) if len(operands) > 1 else operands[0]

    def _comparison(self) -> Expression:
        left = self._sum()
        if operator := self.symbol("<=", ">=", "!=", "<", ">", "="):
            right = self._sum()
            return Call("!", (Call("=", (left, right)),)) if operator == "!=" else Call(operator, (left, right))
        is_negated = self.keyword("NOT")
        if self.keyword("IN"):
            membership = Call("IN", (left, *self._arguments()))
            return Call("!", (membership,)) if is_negated else membership
        return left

    def _sum(self) -> Expression:
        left = self._product()
        while operator := self.symbol("+", "-"):
            left = Call(operator, (left, self._product()))
        return left

    def _product(self) -> Expression:
        left = self._unary()
        while operator := self.symbol("*", "/"):
            left = Call(operator, (left, self._unary()))
        return left

    def _unary(self) -> Expression:
        operator = self.symbol("!", "+", "-")
        return Call(operator, (self._unary(),)) if operator else self.primary()

    def _arguments(self) -> tuple[Expression, ...]:
        self.expect("(")
        arguments = []
        while not self.symbol(")"):
            arguments.append(self.expression())
            self.symbol(",")
        return tuple(arguments)

    def _aggregate(self, name: str) -> Variable:
        self.expect("(")
        distinct = bool(self.keyword("DISTINCT"))
        argument = None if self.symbol("*") else self.expression()
        separator = " "
        if self.symbol(";"):
            self.expect("SEPARATOR")
            self.expect("=")
            given = self.constant()
            separator = self.fail() if given is None else given.value
        self.expect(")")
        return self.aggregates.setdefault(Aggregate(name, argument, distinct, separator), self.hidden_variable())
