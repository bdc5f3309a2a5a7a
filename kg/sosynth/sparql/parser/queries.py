"""Whole queries and their groups, translated as section 18.2 of the standard says."""

import re
from typing import Literal

from sosynth.sparql.algebra import (
    BasicPattern,
    Call,
    Constant,
    Distinct,
    Expression,
    Extend,
    Filter,
    Group,
    LeftJoin,
    Minus,
    OrderBy,
    Pattern,
    Project,
    QuadPattern,
    Query,
    Slice,
    Union,
    UnsupportedError,
    Values,
    Variable,
    join,
    variables_in,
)
from sosynth.sparql.parser.expressions import ExpressionParser

_COUNT = re.compile(r"[0-9]{1,18}(?![0-9])")
_CLAUSES = ("HAVING", "ORDER", "LIMIT", "OFFSET", "VALUES")
_Selection = list[tuple[Variable, Expression | None]]


class QueryParser(ExpressionParser):
    def query(self) -> Query:
        self.prologue()
        self.aggregates = {}
        match self.keyword("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"):
            case "SELECT":
                query = Query("SELECT", self._select())
            case "ASK":
                query = Query("ASK", self._modified(self._where()))
            case "CONSTRUCT":
                query = self._construct()
            case "DESCRIBE":
                query = self._describe()
            case _:
                self.fail()
        self.expect_end()
        return query

    def group(self) -> Pattern:
        pattern, conditions = self._group_and_filters()
        return Filter(pattern, conditions) if conditions else pattern

    def _construct(self) -> Query:
        template = self.group() if self.is_next("{") else None
        where = self._where()
        template = template or where
        if not isinstance(template, BasicPattern):
            self.fail()
        return Query("CONSTRUCT", self._modified(where), template.quads)

    def _describe(self) -> Query:
        """Every triple whose subject is one of the resources."""
        resources = []
        while resource := self.variable() or self.iri():
            resources.append(resource)
        if not resources:
            raise UnsupportedError("DESCRIBE *")
        solutions = self._modified(self._where())
        subject, predicate, value = (self.hidden_variable() for _ in range(3))
        branches = tuple(Project(Extend(solutions, subject, each), (subject,)) for each in resources)
        about = QuadPattern(subject, predicate, value, None)
        described = Distinct(Filter(Union(branches), (Call("BOUND", (subject,)),)))
        return Query("DESCRIBE", join(described, BasicPattern((about,))), (about,))

    def _select(self) -> Pattern:
        outer, self.aggregates = self.aggregates, {}
        distinct = bool(self.keyword("DISTINCT", "REDUCED"))
        selection: _Selection = []
        if not self.symbol("*"):
            while self.is_next("(", "?", "$"):
                selection.append(self._selected())
        pattern = self._modified(self._where(), selection, distinct)
        self.aggregates = outer
        return pattern

    def _selected(self) -> tuple[Variable, Expression | None]:
        return (variable, None) if (variable := self.variable()) else self._assignment()

    def _assignment(self) -> tuple[Variable, Expression]:
        """`(expression AS ?variable)`. GROUP BY may leave the name out."""
        self.expect("(")
        expression = self.expression()
        variable = self.variable() if self.keyword("AS") else None
        self.expect(")")
        return variable or (expression if isinstance(expression, Variable) else self.hidden_variable()), expression

    def _where(self) -> Pattern:
        while self.keyword("FROM"):  # The guard has narrowed the scope to these.
            self.keyword("NAMED")
            self.iri()
        self.keyword("WHERE")
        return self.group() if self.is_next("{") else BasicPattern()

    def _modified(self, pattern: Pattern, selection: _Selection | None = None, distinct: bool = False) -> Pattern:
        """With the clauses that follow WHERE. An empty selection is `*`."""
        pattern, keys = self._group_by(pattern)
        having = []
        if self.keyword("HAVING"):
            while self._has_operand():
                having.append(self.primary())
        order = self._order_by()
        window = {}
        while clause := self.keyword("LIMIT", "OFFSET"):
            window[clause] = int((self.token(_COUNT) or self.fail())[0])

        if keys or self.aggregates:
            pattern = Group(pattern, keys, tuple((name, each) for each, name in self.aggregates.items()))
        if having:
            pattern = Filter(pattern, tuple(having))
        if self.keyword("VALUES"):
            pattern = join(pattern, self._values())
        for variable, expression in selection or ():
            if expression is not None:
                pattern = Extend(pattern, variable, expression)
        if order:
            pattern = OrderBy(pattern, order)
        visible = (each for each in variables_in(pattern) if not each.is_hidden)
        pattern = Project(pattern, tuple(dict.fromkeys([name for name, _ in selection] if selection else visible)))
        if distinct:
            pattern = Distinct(pattern)
        return Slice(pattern, window.get("OFFSET", 0), window.get("LIMIT")) if window else pattern

    def _has_operand(self) -> bool:
        """Whether the list after GROUP BY, HAVING or ORDER BY goes on."""
        return self._position < len(self._text) and not self.is_next("}") and self.next_keyword() not in _CLAUSES

    def _group_by(self, pattern: Pattern) -> tuple[Pattern, tuple[Variable, ...]]:
        keys = []
        if self.keyword("GROUP"):
            self.expect("BY")
            while self._has_operand():
                key, expression = self._assignment() if self.is_next("(") else (None, self.primary())
                key = key or (expression if isinstance(expression, Variable) else self.hidden_variable())
                if key != expression:
                    pattern = Extend(pattern, key, expression)
                keys.append(key)
        return pattern, tuple(keys)

    def _order_by(self) -> tuple[tuple[Expression, Literal["ASC", "DESC"]], ...]:
        keys: list[tuple[Expression, Literal["ASC", "DESC"]]] = []
        if self.keyword("ORDER"):
            self.expect("BY")
            while self._has_operand():
                is_descending = self.keyword("ASC", "DESC") == "DESC"
                keys.append((self.primary(), "DESC" if is_descending else "ASC"))
        return tuple(keys)

    def _group_and_filters(self) -> tuple[Pattern, tuple[Expression, ...]]:
        """The filters are kept apart, because those of an OPTIONAL are the condition of its join."""
        self.expect("{")
        if self.keyword("SELECT"):
            if isinstance(self.graph, Variable):
                raise UnsupportedError("a subquery inside GRAPH with a variable")
            subquery = self._select()
            self.expect("}")
            return subquery, ()
        pattern: Pattern = BasicPattern()
        conditions = []
        while not self.symbol("}"):
            if self.keyword("FILTER"):
                conditions.append(self.primary())
            else:
                pattern = self._with_element(pattern)
            self.symbol(".")
        self._require_triples(pattern)
        return pattern, tuple(conditions)

    def _with_element(self, pattern: Pattern) -> Pattern:
        keyword = self.keyword("OPTIONAL", "MINUS", "BIND", "GRAPH", "VALUES")
        if keyword in ("OPTIONAL", "MINUS", "BIND"):
            self._require_triples(pattern)
        match keyword:
            case "OPTIONAL":
                return LeftJoin(pattern, *self._group_and_filters())
            case "MINUS":
                return Minus(pattern, self.group())
            case "BIND":
                return Extend(pattern, *self._assignment())
            case "GRAPH":
                outer, self.graph = self.graph, self.variable() or self.iri() or self.fail()
                inner, self.graph = self.group(), outer
                return join(pattern, inner)
            case "VALUES":
                return join(pattern, self._values())
        if not self.is_next("{"):
            return join(pattern, self.triples())
        branches = [self.group()]
        while self.keyword("UNION"):
            branches.append(self.group())
        return join(pattern, Union(tuple(branches)) if len(branches) > 1 else branches[0])

    def _require_triples(self, pattern: Pattern) -> None:
        """Inside GRAPH, an empty pattern asks which graphs exist."""
        if self.graph and pattern == BasicPattern():
            raise UnsupportedError("a group inside GRAPH that does not start with a triple pattern")

    def _values(self) -> Values:
        is_table = self.symbol("(")
        variables = []
        while variable := self.variable():
            variables.append(variable)
        if is_table:
            self.expect(")")
        self.expect("{")
        rows = []
        while not self.symbol("}"):
            if is_table:
                self.expect("(")
            rows.append(tuple(self._cell() for _ in variables))
            if is_table:
                self.expect(")")
        return Values(tuple(variables), tuple(rows))

    def _cell(self) -> Constant | None:
        if self.keyword("UNDEF"):
            return None
        constant = self.constant()
        return self.fail() if constant is None else constant
