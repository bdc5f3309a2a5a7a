"""SPARQL's operators and functions. Each is an error unless all of its arguments are bound.

An argument may have several kinds, so a call is worked out for each combination. SQL answers the common ones, and
the others are delegated to Oxigraph.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from math import prod

import pyoxigraph as ox

from sosynth.mapping.kinds import (
    BLANK,
    BOOLEAN,
    DATE_TIME,
    DECIMAL,
    DOUBLE,
    INTEGER,
    IRI,
    LANG_STRING,
    STRING,
    Kind,
    Opaque,
    Template,
)
from sosynth.mapping.schema import TEMPLATES
from sosynth.rdf.namespaces import iri
from sosynth.rewriter.delegation import delegate, fold
from sosynth.rewriter.statement import Statement
from sosynth.rewriter.terms import (
    FALSE,
    TRUE,
    Term,
    all_of,
    any_of,
    first_of,
    is_null,
    same_term,
    single,
    sql_type,
)
from sosynth.sparql.algebra import UnsupportedError

FLOAT, DATE, DURATION = (Opaque.of(iri(f"xsd:{name}")) for name in ("float", "date", "dayTimeDuration"))
SQL_NUMBERS = (INTEGER, DECIMAL, DOUBLE)
NUMBERS = (INTEGER, DECIMAL, FLOAT, DOUBLE)
"""In the order of type promotion."""
_MAX_COMBINATIONS = 2000


def call(statement: Statement, name: str, arguments: Sequence[Term]) -> Term:
    if name not in _FUNCTIONS:
        raise UnsupportedError(f"the function {name}")
    if all(each.constant is not None for each in arguments):
        return fold(statement, name, arguments)
    function = _FUNCTIONS[name]
    arguments = [each.only([kind for kind in each.variants if function.accepts(kind)]) for each in arguments]
    if prod(len(each.variants) for each in arguments) > _MAX_COMBINATIONS:
        raise UnsupportedError(f"{name} on so many kinds of term")

    conditions: dict[str, list[str]] = defaultdict(list)
    outcomes: dict[str, Term] = {}
    delegated = []
    for kinds in product(*(each.variants for each in arguments)):
        pairs = list(zip(arguments, kinds, strict=True))
        outcome = function.native(statement, *(each.only([kind]).certainly() for each, kind in pairs))
        if outcome is None:
            delegated.append(kinds)
        elif outcome.variants:
            outcomes[key := repr(outcome.variants)] = outcome
            conditions[key].append(all_of(each.has_kind([kind]) for each, kind in pairs))
    cases = [(any_of(conditions[key]), outcome) for key, outcome in outcomes.items()]
    if delegated:
        narrowed = [each.only(kinds) for each, kinds in zip(arguments, zip(*delegated, strict=True), strict=True)]
        results = dict.fromkeys(kind for kinds in delegated for kind in function.results(kinds, arguments))
        if results:
            cases.append((TRUE, delegate(statement, name, narrowed, list(results))))
    return first_of(cases)


def utc(time: Term) -> str:
    """On one axis. A time with no offset counts as UTC."""
    clock, offset = time.columns
    return clock if is_null(offset) else f"({clock} - to_minutes(coalesce({offset}, 0)))"


def as_double(statement: Statement, number: Term) -> str:
    return call(statement, DOUBLE.datatype, [number]).variants.get(DOUBLE, ("NULL::DOUBLE",))[0]


# The native forms. Each argument has one kind. `None` delegates the call, and `UNBOUND` is an error.


def _kind(term: Term) -> Kind:
    return next(iter(term.variants))


def _value(kind: Kind, sql: str) -> Term:
    return single(kind, f"({sql})" if " " in sql else sql, is_certain=True)


def _promoted(statement: Statement, left: Term, right: Term) -> tuple[Kind, str, str]:
    """Two SQL numbers in their common type."""
    kind = max(_kind(left), _kind(right), key=NUMBERS.index)
    if kind == DOUBLE:
        return kind, as_double(statement, left), as_double(statement, right)
    return kind, *(f"({each.columns[0]})::{sql_type(kind.types[0])}" for each in (left, right))  # type: ignore[return-value]


def _equals(statement: Statement, left: Term, right: Term) -> Term | None:
    kinds = {_kind(left), _kind(right)}
    if all(kind.datatype for kind in kinds) and any(isinstance(kind, Opaque) for kind in kinds):
        return None
    if kinds <= {*SQL_NUMBERS}:
        kind, one, other = _promoted(statement, left, right)
        return _value(BOOLEAN, f"{one} = {other}" + (f" AND NOT isnan({one})" if kind == DOUBLE else ""))
    if kinds == {DATE_TIME}:
        return _value(BOOLEAN, all_of([f"{utc(left)} = {utc(right)}", _both_or_neither_zoned(left, right)]))
    return _value(BOOLEAN, same_term(left, right))


def _compare(operator: str, statement: Statement, left: Term, right: Term) -> Term | None:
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
        far_apart = f"abs(epoch_us({utc(left)}) - epoch_us({utc(right)})) > {14 * 3600 * 10**6}"
        is_known = any_of([_both_or_neither_zoned(left, right), far_apart])
        return _value(BOOLEAN, f"{utc(left)} {operator} {utc(right)}").when(is_known)
    if kinds in ({STRING}, {LANG_STRING}):
        same_language = TRUE if kinds == {STRING} else f"{left.columns[1]} = {right.columns[1]}"
        return _value(BOOLEAN, f"{left.columns[0]} {operator} {right.columns[0]}").when(same_language)
    return _value(BOOLEAN, if_same).when(same_term(left, right))


def _both_or_neither_zoned(left: Term, right: Term) -> str:
    one, other = left.columns[1], right.columns[1]
    return TRUE if is_null(one) and is_null(other) else f"({one} IS NULL) = ({other} IS NULL)"


def _arithmetic(operator: str, statement: Statement, left: Term, right: Term | None = None) -> Term | None:
    if right is None:
        if operator == "+" and _kind(left) in NUMBERS:
            return left
        return _on_numbers("-({0})", "TRY(-({0}))")(statement, left)
    if operator == "+" and _kind(left) in (DATE_TIME, DATE) and _kind(right) == DURATION:
        # Oxigraph may swap the operands of a sum, and then cannot add a time to a duration.
        return call(statement, "-", [left, call(statement, "-", [right])])
    if not {_kind(left), _kind(right)} <= {*SQL_NUMBERS}:
        return None
    kind, one, other = _promoted(statement, left, right)
    if kind == DOUBLE:
        return _value(DOUBLE, f"{one} {operator} {other}")
    return single(INTEGER, f"TRY({one} {operator} {other})") if kind == INTEGER and operator != "/" else None


def _arithmetic_results(operator: str, kinds: Sequence[Kind], arguments: Sequence[Term]) -> list[Kind]:
    if all(kind in NUMBERS for kind in kinds):
        return [max(*kinds, DECIMAL if operator == "/" else INTEGER, key=NUMBERS.index)]
    times = [kind for kind in kinds if kind not in NUMBERS]
    if operator in "*/" or len(times) < len(kinds):
        return []
    return [DURATION] if {*times} <= {DATE_TIME, DATE} else list(dict.fromkeys(times))


def _on_numbers(for_doubles: str, for_integers: str) -> Callable[[Statement, Term], Term | None]:
    def native(statement: Statement, number: Term) -> Term | None:
        template = {DOUBLE: for_doubles, INTEGER: for_integers}.get(_kind(number))
        return single(_kind(number), f"({template.format(*number.columns)})") if template else None

    return native


def _on_strings(result: Kind, template: str) -> Callable[..., Term | None]:
    def native(statement: Statement, *texts: Term) -> Term | None:
        if any(_kind(each) != STRING for each in texts):
            return None
        return _value(result, template.format(*(each.columns[0] for each in texts)))

    return native


def _concat(statement: Statement, *texts: Term) -> Term | None:
    return _on_strings(STRING, " || ".join(["{}"] * len(texts)))(statement, *texts)


def _substring(statement: Statement, text: Term, *bounds: Term) -> Term | None:
    """SQL counts from the end for bounds below one."""
    is_plain = all(_kind(each) == INTEGER and each.constant and 0 < int(each.constant.value) < 2**31 for each in bounds)
    if _kind(text) != STRING or not is_plain:
        return None
    return _value(STRING, f"substring({', '.join(each.columns[0] for each in (text, *bounds))})")


def _str(statement: Statement, term: Term) -> Term | None:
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


def _slot_text(statement: Statement, slot: str, columns: Sequence[str]) -> str:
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


def _date_part(part: str, statement: Statement, time: Term) -> Term | None:
    return _value(INTEGER, f"{part}({time.columns[0]})") if _kind(time) == DATE_TIME else None


def _test(holds: Callable[[Kind], object], statement: Statement, term: Term) -> Term:
    return _value(BOOLEAN, TRUE if holds(_kind(term)) else FALSE)


def _datatype(statement: Statement, literal: Term) -> Term:
    return statement.constant(ox.NamedNode(_kind(literal).datatype))


def _lang(statement: Statement, literal: Term) -> Term:
    return _value(STRING, literal.columns[1] if _kind(literal) == LANG_STRING else "''")


def _same_term(statement: Statement, left: Term, right: Term) -> Term:
    return _value(BOOLEAN, same_term(left, right))


def _cast(target: Kind, statement: Statement, term: Term) -> Term | None:
    source, sql = _kind(term), term.columns[0]
    if source == target:
        return term
    if (source, target) == (INTEGER, DOUBLE):
        return _value(DOUBLE, f"({sql})::DOUBLE")
    if (source, target) == (DATE_TIME, DATE):
        return _value(DATE, f"strftime({sql}, '%Y-%m-%d') || {_zone_text(term.columns[1])}")
    return None


def _delegated(statement: Statement, *arguments: Term) -> None:
    return None


# What each function takes and gives.

_Results = Callable[[Sequence[Kind], Sequence[Term]], Sequence[Kind]]


@dataclass(frozen=True)
class _Function:
    accepts: Callable[[Kind], bool]
    """Any other kind of argument is an error."""
    results: _Results
    """The kinds that a delegated call may give, from the kinds of its arguments and from the arguments."""
    native: Callable[..., Term | None] = _delegated


def _gives(*kinds: Kind) -> _Results:
    return lambda *_: kinds


def _gives_text(kinds: Sequence[Kind], arguments: Sequence[Term]) -> list[Kind]:
    return [STRING, LANG_STRING] if LANG_STRING in kinds else [STRING]


def _gives_first(kinds: Sequence[Kind], arguments: Sequence[Term]) -> Sequence[Kind]:
    return kinds[:1]


def _gives_datatype(kinds: Sequence[Kind], arguments: Sequence[Term]) -> list[Kind]:
    if (datatype := arguments[1].constant) is None:
        raise UnsupportedError("STRDT with a datatype that varies")
    return [each for each in (STRING, BOOLEAN, DATE_TIME, *SQL_NUMBERS) if each.datatype == datatype.value] or [
        Opaque.of(datatype.value)
    ]


def _is_any(kind: Kind) -> bool:
    return True


def _is_named(kind: Kind) -> bool:
    return kind != BLANK


def _is_literal(kind: Kind) -> bool:
    return bool(kind.datatype)


def _is_text(kind: Kind) -> bool:
    return kind in (STRING, LANG_STRING)


def _is_time(kind: Kind) -> bool:
    return kind == DATE_TIME or isinstance(kind, Opaque)


def _is_quantity(kind: Kind) -> bool:
    return kind in NUMBERS or _is_time(kind)


_STRING_FUNCTION = _Function(_is_text, _gives_text)
_STRING_TEST = _Function(_is_text, _gives(BOOLEAN))
_ROUNDED = "CASE WHEN {0} - floor({0}) >= 0.5 THEN ceil({0}) ELSE floor({0}) END"
_BEFORE = "CASE WHEN contains({0}, {1}) THEN left({0}, instr({0}, {1}) - 1) ELSE '' END"
_AFTER = "CASE WHEN contains({0}, {1}) THEN substring({0}, instr({0}, {1}) + length({1})) ELSE '' END"
_DATE_PARTS = {"YEAR": "year", "MONTH": "month", "DAY": "day", "HOURS": "hour", "MINUTES": "minute"}

_FUNCTIONS: dict[str, _Function] = {
    "=": _Function(_is_any, _gives(BOOLEAN), _equals),
    **{each: _Function(_is_any, _gives(BOOLEAN), partial(_compare, each)) for each in ("<", "<=", ">", ">=")},
    **{
        each: _Function(_is_quantity, partial(_arithmetic_results, each), partial(_arithmetic, each)) for each in "+-*/"
    },
    "ABS": _Function(NUMBERS.__contains__, _gives_first, _on_numbers("abs({0})", "TRY(abs({0}))")),
    "CEIL": _Function(NUMBERS.__contains__, _gives_first, _on_numbers("ceil({0})", "{0}")),
    "FLOOR": _Function(NUMBERS.__contains__, _gives_first, _on_numbers("floor({0})", "{0}")),
    "ROUND": _Function(NUMBERS.__contains__, _gives_first, _on_numbers(_ROUNDED, "{0}")),
    "SAMETERM": _Function(_is_any, _gives(), _same_term),
    "ISIRI": _Function(_is_any, _gives(), partial(_test, lambda kind: kind.is_iri)),
    "ISBLANK": _Function(_is_any, _gives(), partial(_test, lambda kind: kind == BLANK)),
    "ISLITERAL": _Function(_is_any, _gives(), partial(_test, _is_literal)),
    "ISNUMERIC": _Function(_is_any, _gives(), partial(_test, NUMBERS.__contains__)),
    "STR": _Function(_is_named, _gives(STRING), _str),
    "LANG": _Function(_is_literal, _gives(), _lang),
    "DATATYPE": _Function(_is_literal, _gives(), _datatype),
    "IRI": _Function(_is_named, _gives(IRI, *TEMPLATES)),
    "STRDT": _Function(_is_named, _gives_datatype),
    "STRLANG": _Function(_is_text, _gives(LANG_STRING)),
    "STRLEN": _Function(_is_text, _gives(INTEGER), _on_strings(INTEGER, "length({})")),
    "SUBSTR": _Function(lambda kind: _is_text(kind) or kind == INTEGER, _gives_text, _substring),
    "CONCAT": replace(_STRING_FUNCTION, native=_concat),
    "STRBEFORE": replace(_STRING_FUNCTION, native=_on_strings(STRING, _BEFORE)),
    "STRAFTER": replace(_STRING_FUNCTION, native=_on_strings(STRING, _AFTER)),
    "CONTAINS": replace(_STRING_TEST, native=_on_strings(BOOLEAN, "contains({}, {})")),
    "STRSTARTS": replace(_STRING_TEST, native=_on_strings(BOOLEAN, "starts_with({}, {})")),
    "STRENDS": replace(_STRING_TEST, native=_on_strings(BOOLEAN, "ends_with({}, {})")),
    **dict.fromkeys(("REGEX", "LANGMATCHES"), _STRING_TEST),
    **dict.fromkeys(("UCASE", "LCASE", "REPLACE", "ENCODE_FOR_URI"), _STRING_FUNCTION),
    **dict.fromkeys(("MD5", "SHA1", "SHA256", "SHA384", "SHA512"), _STRING_FUNCTION),
    **{name: _Function(_is_time, _gives(INTEGER), partial(_date_part, part)) for name, part in _DATE_PARTS.items()},
    "SECONDS": _Function(_is_time, _gives(DECIMAL)),
    "TIMEZONE": _Function(_is_time, _gives(DURATION)),
    "TZ": _Function(_is_time, _gives(STRING)),
    **{
        kind.datatype: _Function(_is_named, _gives(kind), partial(_cast, kind))
        for kind in (STRING, BOOLEAN, DATE_TIME, DATE, DURATION, Opaque.of(iri("xsd:time")), *NUMBERS)
    },
}
