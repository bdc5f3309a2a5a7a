"""SPARQL's order of terms: unbound, blank nodes, IRIs, then literals.

The standard leaves open how literals that do not compare are ordered. Here numbers come before times, times before
durations and those before text, and a time with no offset counts as UTC.
"""

from sosynth.mapping.kinds import BLANK, DATE_TIME, DECIMAL, DOUBLE, INTEGER, STRING, Opaque, TermKind
from sosynth.rdf.namespaces import iri
from sosynth.rewriter.functions import call
from sosynth.rewriter.natives import DATE, DURATION, FLOAT, NUMBERS, utc
from sosynth.rewriter.statement import SqlStatement
from sosynth.rewriter.terms import Term, sql_type
from sosynth.sparql.algebra import UnsupportedError

_BLANKS, _IRIS, _NUMBERS, _TIMES, _DURATIONS, _TEXTS = range(6)
_SECONDS = {"D": 86_400, "H": 3_600, "M": 60, "S": 1}
_ORDERED_AS_TEXT = (Opaque.of(iri("xsd:anyURI")),)


def sort_keys(statement: SqlStatement, term: Term) -> list[str]:
    """Expressions to sort by, the most significant first. All are NULL where the term is unbound."""
    families: dict[int, list[TermKind]] = {}
    for kind in term.variants:
        families.setdefault(_family(kind), []).append(kind)
    keys = [_key(statement, family, term.only(kinds)) for family, kinds in families.items()]
    if len(families) < 2:
        return keys
    ranks = " ".join(f"WHEN {term.has_kind(kinds)} THEN {family}" for family, kinds in families.items())
    return [f"CASE {ranks} END", *keys]


def _family(kind: TermKind) -> int:
    if not kind.datatype:
        return _BLANKS if kind == BLANK else _IRIS
    if kind in NUMBERS:
        return _NUMBERS
    if kind in (DATE_TIME, DATE, DURATION):
        return _DURATIONS if kind == DURATION else _TIMES
    if isinstance(kind, Opaque) and kind.datatype.startswith(iri("xsd:")) and kind not in _ORDERED_AS_TEXT:
        raise UnsupportedError(f"the order of values of <{kind.datatype}>")
    return _TEXTS


def _key(statement: SqlStatement, family: int, term: Term) -> str:
    if family == _BLANKS or [*term.variants] in ([INTEGER], [DECIMAL], [DOUBLE], [STRING]):
        return term.columns[0]
    if family == _NUMBERS:
        if DOUBLE in term.variants or FLOAT in term.variants:
            return call(statement, DOUBLE.datatype, [term]).columns[0]
        return f"coalesce({', '.join(f'({each})::{sql_type(DECIMAL.types[0])}' for each in term.columns)})"
    if family == _TIMES:
        return utc(call(statement, DATE_TIME.datatype, [term]) if DATE in term.variants else term)
    if family == _DURATIONS:
        return _seconds(term.columns[0])
    return call(statement, "STR", [term]).columns[0]


def _seconds(duration: str) -> str:
    """From the canonical form of an `xsd:dayTimeDuration`, such as `-P1DT2H`."""
    fields = (
        f"{seconds} * coalesce(TRY_CAST(regexp_extract({duration}, '([0-9.]+){unit}', 1) AS DOUBLE), 0)"
        for unit, seconds in _SECONDS.items()
    )
    return f"(1 - 2 * starts_with({duration}, '-')::INTEGER) * ({' + '.join(fields)})"
