"""SPARQL results in the TSV format, as columns of terms."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sosynth.sparql.guard import QueryError

MAX_ROWS = 50_000_000
PIECE_BYTES = 16 * 2**20
_TERMS = pa.dictionary(pa.int32(), pa.large_string())


def whole_lines(stream: IO[bytes]) -> Iterator[bytes]:
    while piece := stream.read(PIECE_BYTES):
        yield piece + stream.readline()


def read_tsv(pieces: Iterable[bytes]) -> pa.Table:
    """The pieces end at line ends, and the first starts with the header."""
    names: list[str] | None = None
    tables, rows = [], 0
    for piece in pieces:
        if names is None:
            header, _, piece = piece.partition(b"\n")
            names = [name.removeprefix("?") for name in header.decode().split("\t") if name]
        if piece and names:
            tables.append(_table(piece, names))
        rows += piece.count(b"\n")
        check_size(rows)
    if not names:
        return pa.table({"": pa.nulls(rows)}).select([])
    empty = pa.schema(dict.fromkeys(names, _TERMS)).empty_table()
    return pa.concat_tables(tables).combine_chunks() if tables else empty


def count_rows(select: Callable[[str], pa.Table], query: str) -> int:
    """As the server counts them. The query has no prologue."""
    counted = select(f"SELECT (COUNT(*) AS ?_count) {{ {{ {query} }} }}")["_count"][0].as_py()
    return int(counted.partition("^")[0].strip('"'))


def check_size(rows: int) -> None:
    if rows > MAX_ROWS:
        raise QueryError(f"the result has more than {MAX_ROWS:,} rows; aggregate it or add a LIMIT")


def _table(piece: bytes, names: list[str]) -> pa.Table:
    table = csv.read_csv(
        pa.py_buffer(piece),
        csv.ReadOptions(column_names=names, block_size=len(piece) + 1, use_threads=False),
        csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
        ),
    )
    return pa.table({name: pc.dictionary_encode(table[name]) for name in names})
