"""Each operator of the algebra as a relation."""

from collections.abc import Collection, Sequence
from dataclasses import fields, replace

from sosynth.rewriter import relations
from sosynth.rewriter.aggregates import group
from sosynth.rewriter.expressions import ExpressionCompiler
from sosynth.rewriter.ordering import sort_keys
from sosynth.rewriter.patterns import match
from sosynth.rewriter.relations import EMPTY, Relation, compatibility, merged, sealed, shared_variables
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import FALSE, Term, all_of, any_of, negated
from sosynth.sparql import algebra
from sosynth.sparql.algebra import Expression, Pattern, QuadPattern, UnsupportedError, Variable, variables_in


class Translator:
    def __init__(self, statement: SqlStatement) -> None:
        self._statement = statement

    def translate(self, pattern: Pattern) -> Relation:
        statement = self._statement
        match pattern:
            case algebra.BasicPattern(quads):
                return match(statement, Relation(), quads)
            case algebra.Values():
                return self._values(pattern)
            case algebra.Join(left, algebra.BasicPattern(quads)) | algebra.Join(algebra.BasicPattern(quads), left):
                return match(statement, self.translate(left), quads)
            case algebra.Join(left, right):
                return relations.join(statement, self.translate(left), self.translate(right))
            case algebra.LeftJoin(left, right, conditions):
                return self._optional(self.translate(left), right, conditions)
            case algebra.Minus(left, right):
                return self._minus(self.translate(left), self.translate(right))
            case algebra.Union(branches):
                return relations.union(statement, map(self.translate, branches))
            case algebra.Filter(inner, conditions):
                return self._filtered(self.translate(inner), conditions)
            case algebra.Extend(inner, variable, expression):
                compiler = self._compiler(self.translate(inner))
                term = compiler.term(expression)
                return compiler.relation.bind({variable.name: term})
            case algebra.Group():
                return self._grouped(pattern)
            case algebra.OrderBy(inner, keys):
                compiler = self._compiler(self.translate(inner))
                order = [(sql, way) for each, way in keys for sql in sort_keys(statement, compiler.term(each))]
                return replace(compiler.relation, order=tuple(order))
            case algebra.Project(inner, variables):
                relation = self.translate(inner)
                names = [each.name for each in variables if relation.term(each.name).variants]
                return replace(relation, bindings={name: relation.term(name) for name in names})
            case algebra.Distinct(inner):
                return relations.distinct(statement, self.translate(inner))
            case algebra.Slice(inner, offset, limit):
                relation = sealed(statement, self.translate(inner))
                window = f" OFFSET {offset}" if limit is None else f" LIMIT {limit} OFFSET {offset}"
                return sealed(statement, relation, relation.order_by() + window)

    def _compiler(self, relation: Relation, may_nest: bool = True) -> ExpressionCompiler:
        return ExpressionCompiler(self._statement, relation, self._exists, may_nest)

    def _values(self, values: algebra.Values) -> Relation:
        if not values.rows:
            return EMPTY
        cells = {
            variable.name: [None if term is None else self._statement.decode(term) for term in column]
            for variable, column in zip(values.variables, zip(*values.rows, strict=True), strict=True)
        }
        table, bindings = self._statement.inline_table(len(values.rows), cells)
        return Relation((table,), bindings=bindings)

    def _filtered(self, relation: Relation, conditions: Sequence[Expression]) -> Relation:
        compiler = self._compiler(relation)
        tests = [compiler.condition(each) for each in conditions]
        return compiler.relation.where(*tests)

    def _grouped(self, pattern: algebra.Group) -> Relation:
        compiler = self._compiler(self.translate(pattern.pattern))
        aggregates = {
            name.name: (each, None if each.argument is None else compiler.term(each.argument))
            for name, each in pattern.aggregates
        }
        return group(self._statement, compiler.relation, [each.name for each in pattern.keys], aggregates)

    def _optional(self, left: Relation, pattern: Pattern, conditions: Sequence[Expression]) -> Relation:
        if found := self._within_rows(left, pattern):
            matched, optional = found
            compiler = self._compiler(left.bind(optional))
            holds = all_of([matched, *map(compiler.condition, conditions)])
            terms = {name: term.when(holds) for name, term in optional.items()}
            return replace(compiler.relation, bindings=left.bindings).bind(terms)

        right = self.translate(pattern)
        is_local = [all(right.term(each.name).is_certain for each in variables_in(test)) for test in conditions]
        right = self._filtered(right, [test for test, local in zip(conditions, is_local, strict=True) if local])
        if right.is_empty:
            return left
        right, compatible = compatibility(self._statement, left, sealed(self._statement, right))
        compiler = self._compiler(Relation(bindings=merged(left.bindings, right.bindings)), may_nest=False)
        tests = [compiler.condition(test) for test, local in zip(conditions, is_local, strict=True) if not local]
        return relations.left_join(left, right, [compatible, *tests])

    def _within_rows(self, relation: Relation, pattern: Pattern) -> tuple[str, dict[str, Term]] | None:
        """A pattern on rows that the relation already reads matches at most once, and needs no join.

        Gives the condition under which it matches, and the new bindings.
        """
        quads = self._as_quads(pattern)
        if quads is None or not relation.rows:
            return None
        shared = {each.name for each in variables_in(tuple(quads))} & relation.bindings.keys()
        if not all(relation.term(name).is_certain for name in shared):
            return None
        extended = match(self._statement, replace(relation, conditions=()), quads)
        if extended.is_empty:
            return FALSE, {}
        if extended.sources != relation.sources:
            return None
        new = [name for name in extended.bindings if name not in relation.bindings and not name.startswith(_LOCAL)]
        return all_of(extended.conditions), {name: extended.term(name) for name in new}

    def _as_quads(self, pattern: Pattern) -> list[QuadPattern] | None:
        """A pattern that is only joins and projections, with new names for the variables that a subquery hides."""
        match pattern:
            case algebra.BasicPattern(quads):
                return list(quads)
            case algebra.Join(left, right):
                one, other = self._as_quads(left), self._as_quads(right)
                return None if one is None or other is None else one + other
            case algebra.Project(inner, variables) if (inner_quads := self._as_quads(inner)) is not None:
                prefix = self._statement.name(_LOCAL)
                return [_hiding(each, variables, prefix) for each in inner_quads]
        return None

    def _minus(self, left: Relation, right: Relation) -> Relation:
        shared = shared_variables(left, right)
        if right.is_empty or not shared:
            return left
        overlap = any_of(all_of([left.term(name).is_bound(), right.term(name).is_bound()]) for name in shared)
        right, compatible = compatibility(self._statement, left, right)
        return left.where(negated(f"EXISTS {right.where(compatible, overlap).select([])}"))

    def _exists(self, outer: Relation, pattern: Pattern) -> str:
        """SPARQL puts the outer row's values into the pattern. A semi-join does the same only for some patterns."""
        if found := self._within_rows(outer, pattern):
            _require_semi_join(pattern, outer.bindings)
            return f"coalesce({found[0]}, FALSE)"
        conditions: tuple[Expression, ...] = ()
        while isinstance(pattern, algebra.Filter):
            conditions += pattern.conditions
            pattern = pattern.pattern
        _require_semi_join(pattern, outer.bindings)
        inner = self.translate(pattern)
        if inner.is_empty:
            return FALSE
        inner, compatible = compatibility(self._statement, outer, inner)
        inner = replace(inner.where(compatible), bindings=merged(outer.bindings, inner.bindings))
        return f"EXISTS {self._filtered(inner, conditions).select([])}"


_LOCAL = "_:local"


def _hiding(quad: QuadPattern, visible: Sequence[Variable], prefix: str) -> QuadPattern:
    nodes = (getattr(quad, field.name) for field in fields(quad))
    return QuadPattern(
        *(
            Variable(f"{prefix} {each.name}") if isinstance(each, Variable) and each not in visible else each
            for each in nodes
        )
    )


def _require_semi_join(pattern: Pattern, outer: Collection[str]) -> None:
    """The outer variables may stand only in triple patterns under joins and unions."""
    match pattern:
        case algebra.BasicPattern():
            pass
        case algebra.Join(left, right):
            _require_semi_join(left, outer)
            _require_semi_join(right, outer)
        case algebra.Union(branches):
            for branch in branches:
                _require_semi_join(branch, outer)
        case _ if any(each.name in outer for each in variables_in(pattern)):
            raise UnsupportedError("an outer variable deep inside EXISTS")
