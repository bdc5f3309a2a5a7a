"""Lines of insole samples as numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import Problem, Source

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_ABSENT = pa.array(["", "NaN", "nan", "NA"])
_LARGEST = 1e9


def separator_of(line: str) -> str | None:
    """Tabs as published, or what a spreadsheet put in their place. `None` is white space."""
    return next((each for each in "\t;," if each in line), None)


def read_samples(
    lines: pd.Series, separator: str | None, width: int, columns: list[int], source: Source, problems: list[Problem]
) -> pd.DataFrame:
    """These columns, NaN where empty. A line that cannot be read is added to `problems` and left out."""
    text = pa.array(lines if separator == "," else lines.str.replace(",", "."))
    cells = pc.split_pattern(text, separator) if separator else pc.utf8_split_whitespace(pc.utf8_trim_whitespace(text))
    counts = np.asarray(pc.list_value_length(cells))
    fits = (counts > max(columns)) & (counts <= width)
    if separator and (counts > width).any():  # Spreadsheets pad lines with empty cells.
        fits |= (counts > width) & (lines.str.rstrip(separator + " ").str.count(separator) < width).to_numpy(bool)
    causes = {
        number: f"{count} columns where {width} are expected; the line is cut short or run together with another"
        for number, count in zip(lines.index[~fits], counts[~fits], strict=True)
    }
    cells, index, table = cells.filter(fits), lines.index[fits], {}
    for column in columns:
        cell = pc.utf8_trim(pc.list_element(cells, column), ' "')
        absent = pc.is_in(cell, _ABSENT)
        table[column] = _numbers(pc.if_else(absent, None, cell))
        wrong = ~(np.abs(table[column]) < _LARGEST) & ~(np.asarray(absent) & (column > 0))
        for number, written in zip(index[wrong], cell.filter(wrong).to_pylist(), strict=True):
            causes.setdefault(number, f"{written[:40]!r} in column {column + 1} is not a measurement")
    problems.extend(Problem(f"{source.name}:{number}", cause) for number, cause in sorted(causes.items()))
    return pd.DataFrame(table, index=index).drop(index=list(causes), errors="ignore")


def _numbers(cells: pa.Array) -> np.ndarray:
    try:
        return np.asarray(cells.cast(pa.float64()))
    except pa.ArrowInvalid:
        return np.asarray(pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None).cast(pa.float64()))
