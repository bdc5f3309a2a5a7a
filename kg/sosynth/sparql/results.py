"""SPARQL results in the TSV format, as columns of terms."""

from collections.abc import Callable, Iterable, Iterator
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from sosynth.sparql.guard import QueryError

MAX_ROWS = 50_000_000
CHUNK_BYTES = 16 * 2**20
_TERMS = pa.dictionary(pa.int32(), pa.large_string())


def whole_lines(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk + stream.readline()


def read_tsv(chunks: Iterable[bytes]) -> pa.Table:
    """The chunks end at line ends, and the first starts with the header."""
    names: list[str] | None = None
    tables, rows = [], 0
    for chunk in chunks:
        if names is None:
            header, _, chunk = chunk.partition(b"\n")
            names = [name.removeprefix("?") for name in header.decode().split("\t") if name]
        if chunk and names:
            tables.append(_table(chunk, names))
        rows += chunk.count(b"\n")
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


def _table(chunk: bytes, names: list[str]) -> pa.Table:
    table = csv.read_csv(
        pa.py_buffer(chunk),
        csv.ReadOptions(column_names=names, block_size=len(chunk) + 1, use_threads=False),
        csv.ParseOptions(delimiter="\t", quote_char=False, ignore_empty_lines=False),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.large_string()), null_values=[""], strings_can_be_null=True
        ),
    )
    return pa.table({name: pc.dictionary_encode(table[name]) for name in names})
