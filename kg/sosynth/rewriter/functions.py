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

from sosynth.mapping.kinds import (
    BLANK,
    BOOLEAN,
    DATE_TIME,
    DECIMAL,
    INTEGER,
    IRI,
    LANG_STRING,
    STRING,
    Opaque,
    TermKind,
)
from sosynth.mapping.schema import TEMPLATES
from sosynth.rdf.namespaces import iri
from sosynth.rewriter import natives
from sosynth.rewriter.delegation import delegate, fold
from sosynth.rewriter.natives import DATE, DURATION, NUMBERS, SQL_NUMBERS
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import TRUE, Term, all_of, any_of, first_of
from sosynth.sparql.algebra import UnsupportedError

_MAX_COMBINATIONS = 2000


def call(statement: SqlStatement, name: str, arguments: Sequence[Term]) -> Term:
    if name not in _FUNCTIONS:
        raise UnsupportedError(f"the function {name}")
    if all(each.constant is not None for each in arguments):
        return fold(statement, name, arguments)
    function = _FUNCTIONS[name]
    arguments = [each.only([kind for kind in each.variants if function.accepts(kind)]) for each in arguments]
    if prod(len(each.variants) for each in arguments) > _MAX_COMBINATIONS:
        raise UnsupportedError(f"{name} on so many kinds of term")

    # Combinations with the same SQL share one case.
    conditions: dict[str, list[str]] = defaultdict(list)
    outcomes: dict[str, Term] = {}
    delegated = []
    for kinds in product(*(each.variants for each in arguments)):
        pairs = list(zip(arguments, kinds, strict=True))
        outcome = function.native(statement, *(each.only([kind]).certainly() for each, kind in pairs))
        if outcome is None:
            delegated.append(kinds)
        else:
            outcomes[key := repr(outcome.variants)] = outcome
            conditions[key].append(all_of(each.has_kind([kind]) for each, kind in pairs))
    cases = [(any_of(conditions[key]), outcome) for key, outcome in outcomes.items()]
    if delegated:
        narrowed = [each.only(kinds) for each, kinds in zip(arguments, zip(*delegated, strict=True), strict=True)]
        results = dict.fromkeys(kind for kinds in delegated for kind in function.results(kinds, arguments))
        if results:
            cases.append((TRUE, delegate(statement, name, narrowed, list(results))))
    return first_of(cases)


_Results = Callable[[Sequence[TermKind], Sequence[Term]], Sequence[TermKind]]


def _delegated(statement: SqlStatement, *arguments: Term) -> None:
    return None


@dataclass(frozen=True)
class _Function:
    accepts: Callable[[TermKind], bool]
    """Any other kind of argument is an error."""
    results: _Results
    """The kinds that a delegated call may give, from the kinds of its arguments and from the arguments."""
    native: Callable[..., Term | None] = _delegated


def _gives(*kinds: TermKind) -> _Results:
    return lambda *_: kinds


def _arithmetic_results(operator: str, kinds: Sequence[TermKind], arguments: Sequence[Term]) -> list[TermKind]:
    if all(kind in NUMBERS for kind in kinds):
        return [max(*kinds, DECIMAL if operator == "/" else INTEGER, key=NUMBERS.index)]
    times = [kind for kind in kinds if kind not in NUMBERS]
    if operator in "*/" or len(times) < len(kinds):
        return []
    return [DURATION] if {*times} <= {DATE_TIME, DATE} else list(dict.fromkeys(times))


def _gives_text(kinds: Sequence[TermKind], arguments: Sequence[Term]) -> list[TermKind]:
    return [STRING, LANG_STRING] if LANG_STRING in kinds else [STRING]


def _gives_first(kinds: Sequence[TermKind], arguments: Sequence[Term]) -> Sequence[TermKind]:
    return kinds[:1]


def _gives_datatype(kinds: Sequence[TermKind], arguments: Sequence[Term]) -> list[TermKind]:
    if (datatype := arguments[1].constant) is None:
        raise UnsupportedError("STRDT with a datatype that varies")
    typed = [each for each in (STRING, BOOLEAN, DATE_TIME, *SQL_NUMBERS) if each.datatype == datatype.value]
    return typed or [Opaque.of(datatype.value)]


def _is_any(kind: TermKind) -> bool:
    return True


def _is_named(kind: TermKind) -> bool:
    return kind != BLANK


def _is_literal(kind: TermKind) -> bool:
    return bool(kind.datatype)


def _is_text(kind: TermKind) -> bool:
    return kind in (STRING, LANG_STRING)


def _is_time(kind: TermKind) -> bool:
    return kind == DATE_TIME or isinstance(kind, Opaque)


def _is_quantity(kind: TermKind) -> bool:
    return kind in NUMBERS or _is_time(kind)


_STRING_FUNCTION = _Function(_is_text, _gives_text)
_STRING_TEST = _Function(_is_text, _gives(BOOLEAN))
_ROUNDED = "CASE WHEN {0} - floor({0}) >= 0.5 THEN ceil({0}) ELSE floor({0}) END"
_BEFORE = "CASE WHEN contains({0}, {1}) THEN left({0}, instr({0}, {1}) - 1) ELSE '' END"
_AFTER = "CASE WHEN contains({0}, {1}) THEN substring({0}, instr({0}, {1}) + length({1})) ELSE '' END"
_DATE_PARTS = {"YEAR": "year", "MONTH": "month", "DAY": "day", "HOURS": "hour", "MINUTES": "minute"}

_FUNCTIONS: dict[str, _Function] = {
    "=": _Function(_is_any, _gives(BOOLEAN), natives.equals),
    **{each: _Function(_is_any, _gives(BOOLEAN), partial(natives.compare, each)) for each in ("<", "<=", ">", ">=")},
    **{
        each: _Function(_is_quantity, partial(_arithmetic_results, each), partial(natives.arithmetic, each))
        for each in "+-*/"
    },
    "ABS": _Function(NUMBERS.__contains__, _gives_first, natives.on_numbers("abs({0})", "TRY(abs({0}))")),
    "CEIL": _Function(NUMBERS.__contains__, _gives_first, natives.on_numbers("ceil({0})", "{0}")),
    "FLOOR": _Function(NUMBERS.__contains__, _gives_first, natives.on_numbers("floor({0})", "{0}")),
    "ROUND": _Function(NUMBERS.__contains__, _gives_first, natives.on_numbers(_ROUNDED, "{0}")),
    "SAMETERM": _Function(_is_any, _gives(), natives.is_same_term),
    "ISIRI": _Function(_is_any, _gives(), partial(natives.kind_test, lambda kind: kind.is_iri)),
    "ISBLANK": _Function(_is_any, _gives(), partial(natives.kind_test, lambda kind: kind == BLANK)),
    "ISLITERAL": _Function(_is_any, _gives(), partial(natives.kind_test, _is_literal)),
    "ISNUMERIC": _Function(_is_any, _gives(), partial(natives.kind_test, NUMBERS.__contains__)),
    "STR": _Function(_is_named, _gives(STRING), natives.text_of),
    "LANG": _Function(_is_literal, _gives(), natives.lang),
    "DATATYPE": _Function(_is_literal, _gives(), natives.datatype),
    "IRI": _Function(_is_named, _gives(IRI, *TEMPLATES)),
    "STRDT": _Function(_is_named, _gives_datatype),
    "STRLANG": _Function(_is_text, _gives(LANG_STRING)),
    "STRLEN": _Function(_is_text, _gives(INTEGER), natives.on_strings(INTEGER, "length({})")),
    "SUBSTR": _Function(lambda kind: _is_text(kind) or kind == INTEGER, _gives_text, natives.substring),
    "CONCAT": replace(_STRING_FUNCTION, native=natives.concat),
    "STRBEFORE": replace(_STRING_FUNCTION, native=natives.on_strings(STRING, _BEFORE)),
    "STRAFTER": replace(_STRING_FUNCTION, native=natives.on_strings(STRING, _AFTER)),
    "CONTAINS": replace(_STRING_TEST, native=natives.on_strings(BOOLEAN, "contains({}, {})")),
    "STRSTARTS": replace(_STRING_TEST, native=natives.on_strings(BOOLEAN, "starts_with({}, {})")),
    "STRENDS": replace(_STRING_TEST, native=natives.on_strings(BOOLEAN, "ends_with({}, {})")),
    **dict.fromkeys(("REGEX", "LANGMATCHES"), _STRING_TEST),
    **dict.fromkeys(("UCASE", "LCASE", "REPLACE", "ENCODE_FOR_URI"), _STRING_FUNCTION),
    **dict.fromkeys(("MD5", "SHA1", "SHA256", "SHA384", "SHA512"), _STRING_FUNCTION),
    **{
        name: _Function(_is_time, _gives(INTEGER), partial(natives.date_part, part))
        for name, part in _DATE_PARTS.items()
    },
    "SECONDS": _Function(_is_time, _gives(DECIMAL)),
    "TIMEZONE": _Function(_is_time, _gives(DURATION)),
    "TZ": _Function(_is_time, _gives(STRING)),
    **{
        kind.datatype: _Function(_is_named, _gives(kind), partial(natives.cast, kind))
        for kind in (STRING, BOOLEAN, DATE_TIME, DATE, DURATION, Opaque.of(iri("xsd:time")), *NUMBERS)
    },
}
