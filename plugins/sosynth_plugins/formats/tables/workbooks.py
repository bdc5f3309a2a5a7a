"""Writes tables as the sheets of an xlsx workbook."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Any

from sosynth.plugin import UsageError
from sosynth_plugins.formats.tables.output import OutputTable

MAX_SHEET_ROWS = 1_048_576
_LONGEST_SHEET_NAME = 31
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_AND_TIME = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{6})?")


def write_workbook(path: Path, tables: list[OutputTable]) -> None:
    """Numbers and dates get their own types, as they had in the source. Text never becomes a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    for position, table in enumerate(tables, 1):
        if len(table.preamble) + len(table.cells) >= MAX_SHEET_ROWS:
            raise UsageError(f"a sheet holds at most {MAX_SHEET_ROWS:,} rows; use --format source")
        sheet = book.create_sheet(table.layout["table"].get("name", f"Sheet{position}")[:_LONGEST_SHEET_NAME])
        header = [] if "header" in table.layout["table"] else [list(table.cells.columns)]
        for row in (*table.preamble, *header, *table.cells.itertuples(index=False)):
            cells = list(map(_typed, row))
            for index, cell in enumerate(cells):
                if isinstance(cell, str) and cell.startswith("="):
                    cells[index] = WriteOnlyCell(sheet, cell)
                    cells[index].data_type = "s"
            sheet.append(cells)
    book.save(path)


def _typed(text: str) -> Any:
    if found := _NUMBER.fullmatch(text):
        return float(text) if found[2] else int(text)
    if _DATE.fullmatch(text):
        return date.fromisoformat(text)
    if _DATE_AND_TIME.fullmatch(text):
        return datetime.fromisoformat(text)
    return {"": None, "True": True, "False": False}.get(text, text)
