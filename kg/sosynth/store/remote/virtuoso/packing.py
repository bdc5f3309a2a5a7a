"""Reads a result that Virtuoso cuts short, by having it pack many rows into each row that it returns.

Paging would run the whole query again for each page, and Virtuoso sorts no further than the first one.
"""

import re
import secrets
from collections.abc import Callable, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.observations.times import parse_iso
from sosynth.rdf.namespaces import iri
from sosynth.sparql.guard import QueryError
from sosynth.sparql.lexer import top_level
from sosynth.sparql.results import MAX_ROWS, check_size, count_rows, read_tsv
from sosynth.sparql.terms import Terms
from sosynth.store.remote.canonical import canonical

SLICE_ROWS = 250_000
"""For one request, to stay well within a minute."""
_BUCKETS_AT_ONCE = 512
_KEY = r"(?:(ASC|DESC)\s*\(\s*)?[?$](\w+)(?:\s*\))?"
_ORDER = re.compile(rf"(?i)ORDER\s+BY(?P<keys>(?:\s*{_KEY})++)(?P<range>(?:\s*(?:LIMIT|OFFSET)\s*\d+)*)\s*$")
_XSD = iri("xsd:")
_RESPELLINGS = {
    r'"\^\^<[^<>]*>([\w-]+)$': r'"@\1',
    rf'"\^\^<({_XSD}string)?>$': '"',
    rf'^"(-?\d[^"]*|true|false)"\^\^<{_XSD}(double|integer|boolean)>$': r"\1",
    rf'^"(-?\d{{19,}})"\^\^<{_XSD}decimal>$': r"\1",  # How Virtuoso keeps a long integer.
}
_REMEDY = "or raise ResultSetMaxRows in virtuoso.ini"


def read_packed(select: Callable[[str], pa.Table], body: str, names: list[str], limit: int) -> pa.Table:
    """`select` runs a query whose result is under the `limit` of rows."""
    order = _ORDER.search(top_level(body))
    inner = body[: order.start()] if order else body
    if re.search(r"(?i)ORDER\s+BY", top_level(inner)) or (order and not set(_keys(order)) <= set(names)):
        raise QueryError(f"the server cuts results at {limit:,} rows; order by selected variables only, {_REMEDY}")
    inner = f"SELECT * {{ {{ {inner} }} }} LIMIT {MAX_ROWS + 1}"  # The limit keeps Virtuoso from rewriting the query.
    total = count_rows(select, inner)
    check_size(total)
    sample = canonical(select(f"SELECT * {{ {{ {inner} }} }} LIMIT {min(max(limit - 1, 1), 2000)}"), False)
    key = _spreading_key(sample, names)
    slices, digits = -(-total // SLICE_ROWS) or 1, min(3, max(0, limit.bit_length() - 2) // 4)
    # The marks stand for what a result would escape, so that the packed text is escaped exactly once.
    mark = secrets.token_hex(3)
    marks = {f"~{mark}{letter}": character for letter, character in zip("qtn", '"\t\n', strict=True)}
    quote, tab, newline = marks
    row = f', "{tab}", '.join(_cell(f"?{name}", quote) for name in names)

    def chunks() -> Iterator[bytes]:
        yield "\t".join(names).encode() + b"\n"
        for index in range(slices):
            low, high = (
                f"{index * 0xFFFF // slices:04x}",
                f"{(index + 1) * 0xFFFF // slices:04x}" if index + 1 < slices else "g",
            )
            packed = select(
                f'SELECT (GROUP_CONCAT(CONCAT({row}, "{newline}"); separator="") AS ?_rows) {{ {{ {inner} }} '
                f'BIND (MD5({key}) AS ?_hash) FILTER (?_hash >= "{low}" && ?_hash < "{high}") '
                f"BIND (SUBSTR(?_hash, 5, {digits}) AS ?_bucket) }} GROUP BY ?_bucket"
            )
            for start in range(0, len(packed), _BUCKETS_AT_ONCE):
                text = "".join(each[1:-1] for each in packed["_rows"].slice(start, _BUCKETS_AT_ONCE).to_pylist())
                for written, character in marks.items():
                    text = text.replace(written, character)
                yield text.encode()

    try:
        table = canonical(read_tsv(chunks()), False, _RESPELLINGS)
    except ValueError as error:
        raise QueryError(f"the server cuts results at {limit:,} rows; ask for fewer, {_REMEDY}") from error
    if len(table) != total or not all(_agrees(sample[name], table[name]) for name in names):
        raise QueryError(f"the server's {total:,} rows differ between requests; make the query repeatable, {_REMEDY}")
    return _ordered(table, order) if order else table


def _cell(v: str, quote: str) -> str:
    """The term as `_RESPELLINGS` expect it. `STR` would round a double, and `BOUND` may be settled too early."""
    text = f'IF(DATATYPE({v}) = <{_XSD}double> && !CONTAINS(STR({v}), "N"), bif:sprintf("%.16e", {v}), STR({v}))'
    literal = f'CONCAT("{quote}", {text}, "{quote}^^<", STR(DATATYPE({v})), ">", LANG({v}))'
    other = f'IF(isBlank({v}), CONCAT("_:", MD5(STR({v}))), {literal})'
    return f'IF(bif:isnull({v}), "", IF(isIRI({v}), CONCAT("<", STR({v}), ">"), {other}))'


def _spreading_key(sample: pa.Table, names: list[str]) -> str:
    """Few columns that tell rows apart. Numbers come last, since a sum can differ in its last digit between runs."""
    stable = [name for name in names if not Terms(sample[name]).is_number.any()]
    choices = [*([name] for name in stable), stable or names]
    chosen = next((each for each in choices if len(sample.group_by(each).aggregate([])) == len(sample)), names)
    return "CONCAT(" + ", ".join(f'COALESCE(STR(?{name}), "")' for name in chosen) + ', "")'


def _agrees(plain: pa.ChunkedArray, packed: pa.ChunkedArray) -> bool:
    """Whether what Virtuoso printed by itself came through the packing alike."""
    printed, found = (each.combine_chunks().dictionary for each in (plain, packed))
    stable = printed.filter(pc.invert(pc.match_substring_regex(printed, r"^_:|^-?\d|#double>$")))
    return (
        len(pc.unique(found.filter(pc.is_in(found, stable)))) == len(stable) and packed.null_count >= plain.null_count
    )


def _keys(order: re.Match[str]) -> dict[str, bool]:
    """Whether each variable ascends."""
    return {name: direction.upper() != "DESC" for direction, name in re.findall(f"(?i){_KEY}", order["keys"])}


def _ordered(table: pa.Table, order: re.Match[str]) -> pa.Table:
    """In SPARQL's order: unbound, IRIs, then literals by value."""
    ranks, keys = {}, _keys(order)
    for name in keys:
        terms = Terms(table[name])
        clock, offset = parse_iso(terms.lexical.where(terms.datatype == iri("xsd:dateTime"), ""))
        instant = clock - pd.to_timedelta(offset.fillna(0), "min")
        text = terms.lexical.mask(terms.is_number | instant.notna(), "")
        values = pd.DataFrame({"literal": ~terms.is_iri, "number": terms.numbers(), "time": instant, "text": text})
        rank = values.groupby(list(values), dropna=False).ngroup()
        rank.iloc[-1] = -1
        ranks[name] = terms.spread(rank)
    rows = pc.sort_indices(pa.table(ranks), [(name, "ascending" if up else "descending") for name, up in keys.items()])
    span = {word.upper(): int(number) for word, number in re.findall(r"([a-zA-Z]+)\s*(\d+)", order["range"])}
    return table.take(rows[span.get("OFFSET", 0) :][: span.get("LIMIT")])
