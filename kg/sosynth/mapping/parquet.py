"""Node tables as Parquet."""

from collections.abc import Mapping
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from sosynth.mapping.kinds import TIMESTAMP, VARCHAR
from sosynth.mapping.schema import TABLES

_ROW_GROUP_ROWS = 122_880
"""DuckDB's own size. It reads row groups in parallel, and skips those without the subject that it wants."""


class EncodedTable(NamedTuple):
    content: bytes
    rows: int
    nulls: dict[str, int]
    """By column."""


EncodedBatch = Mapping[str, EncodedTable]
"""By the table's name."""


def encode(table: pa.Table) -> EncodedTable:
    """Times and keys rise in small steps, so their differences are stored. Other columns have few distinct values."""
    rising = [field.name for field in table.schema if field.type in (TIMESTAMP, pa.int64())]
    output = pa.BufferOutputStream()
    pq.write_table(
        table,
        output,
        row_group_size=_ROW_GROUP_ROWS,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in rising],
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        store_schema=False,
    )
    nulls = {name: table[name].null_count for name in table.column_names}
    return EncodedTable(output.getvalue().to_pybytes(), len(table), nulls)


def decode(name: str, content: bytes) -> pa.Table:
    texts = [field.name for field in TABLES[name].schema if field.type == VARCHAR]
    return pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts).read(use_threads=False).unify_dictionaries()
