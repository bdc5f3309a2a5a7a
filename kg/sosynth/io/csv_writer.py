"""Tables as CSV, with doubles exact and with text that no spreadsheet runs."""

from collections.abc import Iterator, Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.observations.frame import TEXT
from sosynth.observations.times import format_iso

FORMULA = r"'*\s*[=+@-]"
"""A cell that starts like this is written with one more apostrophe in front, which a reader takes off again."""
_ROWS = 100_000


def number_text(numbers: pd.Series, mark: str = ".") -> pd.Series:
    """The shortest text that reads back as the same double. NaN is empty."""
    text = pa.array(numbers, pa.float64(), from_pandas=True).cast(pa.string()).fill_null("")
    return pd.Series(pd.array(pc.replace_substring(text, ".", mark), TEXT), index=numbers.index)


def cell_text(column: pd.Series) -> pd.Series:
    """Any column as text, empty where it has no value."""
    if column.dtype.kind == "f":
        return number_text(column)
    if column.dtype.kind == "M":
        return format_iso(column, pd.Series(float("nan"), index=column.index))
    text = column.astype(TEXT).fillna("")
    return text.str.lower() if column.dtype.kind == "b" else text


def csv_text(table: pd.DataFrame, header: Sequence[str] | None = None, separator: str = ",") -> Iterator[str]:
    """In pieces of whole lines. `header` replaces the column names."""
    names = _cells(pd.Series(table.columns if header is None else header), separator)
    yield separator.join(names.to_pylist()) + "\n"
    for start in range(0, len(table), _ROWS):
        columns = [_cells(each, separator) for _, each in table.iloc[start : start + _ROWS].items()]
        yield "\n".join(pc.binary_join_element_wise(*columns, separator).to_pylist()) + "\n"


def _cells(column: pd.Series, separator: str) -> pa.Array:
    encoded = pa.table({"text": cell_text(column)})["text"].combine_chunks().dictionary_encode()
    cells = encoded.dictionary.cast(pa.string())
    number = pc.match_substring_regex(cells, r"^-\d+([.,]\d+)?(e[+-]?\d+)?$")
    runs = pc.and_not(pc.match_substring_regex(cells, f"^{FORMULA}"), number)
    cells = pc.if_else(runs, pc.binary_join_element_wise("'", cells, ""), cells)
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    # A spreadsheet may split at a semicolon or a tab whatever the separator, and a formula may follow.
    return pc.if_else(pc.match_substring_regex(cells, f'["\r\n\t;{separator}]'), quoted, cells).take(encoded.indices)
