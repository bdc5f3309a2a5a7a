"""SPARQL's operators and functions in SQL, for bound arguments that each have one kind.

`None` leaves the call to Oxigraph, for kinds whose rules SQL does not share.
"""

from collections.abc import Callable, Sequence

import pyoxigraph as ox

from sosynth.mapping.kinds import (
    BOOLEAN,
    DATE_TIME,
    DECIMAL,
    DOUBLE,
    INTEGER,
    LANG_STRING,
    STRING,
    Opaque,
    Template,
    TermKind,
)
from sosynth.rdf.namespaces import iri
from sosynth.rewriter.delegation import LONGEST_TEXT, delegate
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import FALSE, TRUE, Term, all_of, any_of, is_null, same_term, single, sql_type

FLOAT, DATE, DURATION = (Opaque.of(iri(f"xsd:{name}")) for name in ("float", "date", "dayTimeDuration"))
SQL_NUMBERS = (INTEGER, DECIMAL, DOUBLE)
NUMBERS = (INTEGER, DECIMAL, FLOAT, DOUBLE)
"""In the order of type promotion."""
_MAX_OFFSET_MICROSECONDS = 14 * 3600 * 10**6


def utc(time: Term) -> str:
    """On one axis. A time with no offset counts as UTC."""
    clock, offset = time.columns
    return clock if is_null(offset) else f"({clock} - to_minutes(coalesce({offset}, 0)))"


def _as_double(statement: SqlStatement, number: Term) -> str:
    return (cast(DOUBLE, statement, number) or delegate(statement, DOUBLE.datatype, [number], [DOUBLE])).columns[0]


def _kind(term: Term) -> TermKind:
    return next(iter(term.variants))


def _value(kind: TermKind, sql: str) -> Term:
    return single(kind, f"({sql})" if " " in sql else sql, is_certain=True)


def _promoted(statement: SqlStatement, left: Term, right: Term) -> tuple[TermKind, str, str]:
    """Two SQL numbers in their common type."""
    kind = max(_kind(left), _kind(right), key=NUMBERS.index)
    if kind == DOUBLE:
        return kind, _as_double(statement, left), _as_double(statement, right)
    one, other = (f"({each.columns[0]})::{sql_type(kind.types[0])}" for each in (left, right))
    return kind, one, other


def equals(statement: SqlStatement, left: Term, right: Term) -> Term | None:
    kinds = {_kind(left), _kind(right)}
    if all(kind.datatype for kind in kinds) and any(isinstance(kind, Opaque) for kind in kinds):
        return None
    if kinds <= {*SQL_NUMBERS}:
        kind, one, other = _promoted(statement, left, right)
        return _value(BOOLEAN, f"{one} = {other}" + (f" AND NOT isnan({one})" if kind == DOUBLE else ""))
    if kinds == {DATE_TIME}:
        return _value(BOOLEAN, all_of([f"{utc(left)} = {utc(right)}", _both_or_neither_zoned(left, right)]))
    return _value(BOOLEAN, same_term(left, right))


def compare(operator: str, statement: SqlStatement, left: Term, right: Term) -> Term | None:
    """Oxigraph takes any term for equal to itself, though SPARQL does not order it."""
    kinds = {_kind(left), _kind(right)}
    if all(kind.datatype for kind in kinds) and any(isinstance(kind, Opaque) for kind in kinds):
        return None
    if_same = TRUE if "=" in operator else FALSE
    if kinds <= {*SQL_NUMBERS}:
        kind, one, other = _promoted(statement, left, right)
        if kind != DOUBLE:
            return _value(BOOLEAN, f"{one} {operator} {other}")
        # SQL puts NaN above all numbers, and equal to itself.
        return single(BOOLEAN, f"CASE WHEN isnan({one}) = isnan({other}) THEN {one} {operator} {other} END")
    if kinds == {DATE_TIME}:
        # A time with no offset may be in any zone.
        far_apart = f"abs(epoch_us({utc(left)}) - epoch_us({utc(right)})) > {_MAX_OFFSET_MICROSECONDS}"
        is_known = any_of([_both_or_neither_zoned(left, right), far_apart])
        return _value(BOOLEAN, f"{utc(left)} {operator} {utc(right)}").when(is_known)
    if kinds in ({STRING}, {LANG_STRING}):
        same_language = TRUE if kinds == {STRING} else f"{left.columns[1]} = {right.columns[1]}"
        return _value(BOOLEAN, f"{left.columns[0]} {operator} {right.columns[0]}").when(same_language)
    return _value(BOOLEAN, if_same).when(same_term(left, right))


def _both_or_neither_zoned(left: Term, right: Term) -> str:
    one, other = left.columns[1], right.columns[1]
    return TRUE if is_null(one) and is_null(other) else f"({one} IS NULL) = ({other} IS NULL)"


def arithmetic(operator: str, statement: SqlStatement, left: Term, right: Term | None = None) -> Term | None:
    if right is None:
        if operator == "+" and _kind(left) in NUMBERS:
            return left
        return on_numbers("-({0})", "TRY(-({0}))")(statement, left)
    if operator == "+" and _kind(left) in (DATE_TIME, DATE) and _kind(right) == DURATION:
        # Oxigraph may swap the operands of a sum, and then cannot add a time to a duration.
        return delegate(statement, "-", [left, delegate(statement, "-", [right], [DURATION])], [_kind(left)])
    if not {_kind(left), _kind(right)} <= {*SQL_NUMBERS}:
        return None
    kind, one, other = _promoted(statement, left, right)
    if kind == DOUBLE:
        return _value(DOUBLE, f"{one} {operator} {other}")
    return single(INTEGER, f"TRY({one} {operator} {other})") if kind == INTEGER and operator != "/" else None


def on_numbers(for_doubles: str, for_integers: str) -> Callable[[SqlStatement, Term], Term | None]:
    def native(statement: SqlStatement, number: Term) -> Term | None:
        template = {DOUBLE: for_doubles, INTEGER: for_integers}.get(_kind(number))
        return single(_kind(number), f"({template.format(*number.columns)})") if template else None

    return native


def on_strings(result: TermKind, template: str) -> Callable[..., Term | None]:
    def native(statement: SqlStatement, *texts: Term) -> Term | None:
        if any(_kind(each) != STRING for each in texts):
            return None
        return _value(result, template.format(*(each.columns[0] for each in texts)))

    return native


def concat(statement: SqlStatement, *texts: Term) -> Term | None:
    slots = [f"{{{index}}}" for index in range(len(texts))]
    is_long = f"{' + '.join(f'strlen({each})' for each in slots)} > {LONGEST_TEXT}"
    template = f"CASE WHEN {is_long} THEN error('such a long text') ELSE {' || '.join(slots)} END"
    return on_strings(STRING, template)(statement, *texts)


def substring(statement: SqlStatement, text: Term, *bounds: Term) -> Term | None:
    """SQL counts from the end for bounds below one."""
    is_plain = all(_kind(each) == INTEGER and each.constant and 0 < int(each.constant.value) < 2**31 for each in bounds)
    if _kind(text) != STRING or not is_plain:
        return None
    return _value(STRING, f"substring({', '.join(each.columns[0] for each in (text, *bounds))})")


def text_of(statement: SqlStatement, term: Term) -> Term | None:
    kind = _kind(term)
    if isinstance(kind, Template):
        pieces = (
            f"{statement.text(text)} || {_slot_text(statement, slot, own)}"
            for text, slot, own in kind.filled(term.columns)
        )
        return _value(STRING, " || ".join(pieces))
    if kind == DATE_TIME:
        clock, offset = term.columns
        return _value(STRING, f"replace(({clock})::VARCHAR, ' ', 'T') || {_zone_text(offset)}")
    return None if kind in (DOUBLE, DECIMAL) else _value(STRING, f"({term.columns[0]})::VARCHAR")


def _slot_text(statement: SqlStatement, slot: str, columns: Sequence[str]) -> str:
    if slot == "part":
        return f"list_extract({statement.parameter(statement.dataset.parts, 'VARCHAR[]')}, {columns[0]} + 1)"
    if slot == "time":
        return f"replace(strftime({columns[0]}, '%Y-%m-%dT%H:%M:%S.%f'), '.000000', '') || {_zone_text(columns[1])}"
    return f"url_encode({columns[0]})" if slot == "name" else f"({columns[0]})::VARCHAR"


def _zone_text(offset: str) -> str:
    if is_null(offset):
        return "''"
    digits = f"printf('%s%02d:%02d', if({offset} < 0, '-', '+'), abs({offset}) // 60, abs({offset}) % 60)"
    return f"CASE WHEN {offset} IS NULL THEN '' WHEN {offset} = 0 THEN 'Z' ELSE {digits} END"


def date_part(part: str, statement: SqlStatement, time: Term) -> Term | None:
    return _value(INTEGER, f"{part}({time.columns[0]})") if _kind(time) == DATE_TIME else None


def kind_test(holds: Callable[[TermKind], object], statement: SqlStatement, term: Term) -> Term:
    return _value(BOOLEAN, TRUE if holds(_kind(term)) else FALSE)


def datatype(statement: SqlStatement, literal: Term) -> Term:
    return statement.constant(ox.NamedNode(_kind(literal).datatype))


def lang(statement: SqlStatement, literal: Term) -> Term:
    return _value(STRING, literal.columns[1] if _kind(literal) == LANG_STRING else "''")


def is_same_term(statement: SqlStatement, left: Term, right: Term) -> Term:
    return _value(BOOLEAN, same_term(left, right))


def cast(target: TermKind, statement: SqlStatement, term: Term) -> Term | None:
    source, sql = _kind(term), term.columns[0]
    if source == target:
        return term
    if (source, target) == (INTEGER, DOUBLE):
        return _value(DOUBLE, f"({sql})::DOUBLE")
    if (source, target) == (DATE_TIME, DATE):
        return _value(DATE, f"strftime({sql}, '%Y-%m-%d') || {_zone_text(term.columns[1])}")
    return None
