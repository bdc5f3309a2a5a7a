"""Which row of a file is its header, where nothing says what the columns are called."""

import re

from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats.tables.column_names import subject_rank
from sosynth_plugins.formats.tables.file_readers import FileReader, candidate_readers
from sosynth_plugins.formats.tables.inference.time_columns import is_time_name
from sosynth_plugins.formats.tables.table import InputTable
from sosynth_plugins.formats.tables.visits import repeated_measures

_FULL_SHARE = 0.75
"""A header has at least this share of the cells of the fullest row, and a title fewer."""
_DATE_START = re.compile(r"\s*(\d{4}[-/.]\d\d?[-/.]\d|\d\d?[-/. ]\w{1,9}[-/. ]\d\d)")


def likeliest_tables(source: Source, settings: ImportSettings) -> list[InputTable]:
    """For each sheet or section, the widest table that any separator gives."""
    found = []
    for readers in candidate_readers(source, settings):
        tables = [table for reader in readers if (table := _likeliest(reader))]
        if tables:
            found.append(max(tables, key=lambda each: sum(map(bool, each.header))))
    return found


def _likeliest(reader: FileReader) -> InputTable | None:
    """The header is the first full row, if it holds names."""
    widths = [sum(bool(cell.strip()) for cell in row) for row in reader.top]
    full = max(2, _FULL_SHARE * max(widths, default=0))
    rows = [row for row, width in enumerate(widths) if width >= full and not reader.top[row][0].startswith("# ")]
    if not rows:
        return None

    def is_named(row: int) -> bool:
        return sum(cell.strip(' "#_')[:1].isalpha() for cell in reader.top[row]) > widths[row] / 2

    def is_keyed(row: int) -> bool:
        return is_named(row) and any(subject_rank(cell) or is_time_name(cell) for cell in reader.top[row])

    # A title or a row of group names may be as full as the header under it.
    header = next((row for row in rows[:5] if is_keyed(row) and widths[row] >= widths[rows[0]]), rows[0])
    return InputTable(reader, header) if is_named(header) else None


def may_be_about_people(table: InputTable) -> bool:
    """Whether it has a column that might hold subjects or times. A codebook or a page of prose has neither."""
    if any(subject_rank(name) or is_time_name(name) for name in table.header):
        return True
    if repeated_measures(table.header):
        return True
    rows = table.first_rows
    return table.reader.separator is None or sum(any(map(_DATE_START.match, row)) for row in rows) > len(rows) / 2
