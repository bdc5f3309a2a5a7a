"""The rows above a table: the start and rate that they give, and a template of them that names nobody."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import Template

from sosynth.plugin import InputError
from sosynth_plugins.formats.tables.mapping import PreambleField, TableMapping
from sosynth_plugins.formats.tables.table import InputTable

PLACEHOLDER = "removed"
"""Stands in a row of which nothing may be kept, so that scripts which pass over empty lines count the same rows."""
_SYNTAX = re.compile(r"sep=.?$|#+ ?")

Rows = list[list[str]]
CellTemplate = Callable[[Sequence[str], int], str]
"""Given a row and a position in it, what may be written there. `$subject` and the like are filled in by `render`."""


@dataclass(frozen=True)
class FoundField:
    row: int
    cell: int
    prefix: str
    """The label, where it shares the cell."""
    text: str


def find_field(rows: Rows, field: PreambleField) -> FoundField | None:
    if field.line is not None:
        row = rows[field.line - 1] if field.line <= len(rows) else []
        return FoundField(field.line - 1, 0, "", row[0].strip()) if row else None
    label = re.compile(rf"\s*{re.escape(field.label or '')}[\s:=]*", re.IGNORECASE)
    for position, row in enumerate(rows):
        if row and (found := label.match(row[0])):
            if rest := row[0][found.end() :].strip():
                return FoundField(position, 0, found[0], rest)
            if len(row) > 1:
                return FoundField(position, 1, "", row[1].strip())
    return None


def field_text(table: InputTable, field: PreambleField) -> str:
    found = find_field(table.preamble, field)
    if not found or not found.text:
        wanted = f"after {field.label!r}" if field.label else f"in line {field.line}"
        raise InputError(f"{table.reader.source.name}: nothing stands {wanted} above the table; check the file")
    return found.text


def with_step(mapping: TableMapping, table: InputTable) -> TableMapping:
    """With the epoch or rate that stands above the table as its `period` or `rate`."""
    if mapping.epoch:
        return mapping.model_copy(update={"period": f"{_positive(table, mapping.epoch, 'an epoch'):.0f} seconds"})
    if isinstance(mapping.rate, PreambleField):
        return mapping.model_copy(update={"rate": _positive(table, mapping.rate, "a rate")})
    return mapping


def _positive(table: InputTable, field: PreambleField, what: str) -> float:
    """A number, or seconds written as hh:mm:ss."""
    text = field_text(table, field)
    clock = re.fullmatch(r"(\d{1,2}):(\d\d):(\d\d)", text)
    plain = re.match(r"\d{1,6}([.,]\d+)?(?![\d:])", text)
    number = sum(int(part) * 60**power for power, part in enumerate(reversed(clock.groups()))) if clock else 0.0
    number = float(plain[0].replace(",", ".")) if plain else number
    if number <= 0 or (what == "an epoch" and number % 1):
        raise InputError(f"{table.reader.source.name}: cannot read {text[:40]!r} above the table as {what}; correct it")
    return number


def template(rows: Rows, mapping: TableMapping, keep: CellTemplate | None = None) -> Rows:
    """The same rows and cells, empty but for what `keep` allows and for the mapping's labels, start and step."""
    kept = [[keep(row, position) if keep else "" for position in range(len(row))] for row in rows]
    names = ["$start_date", "$start_time"] if len(mapping.start) > 1 else ["$start"]
    steps = [(each, None) for each in (mapping.epoch, mapping.rate) if isinstance(each, PreambleField)]
    for field, name in [*zip(mapping.start, names, strict=False), *steps]:
        if found := find_field(rows, field):
            if found.cell:
                kept[found.row][0] = escaped(rows[found.row][0])
            number = re.match(r"[\d:.,]*", found.text)
            kept[found.row][found.cell] = escaped(found.prefix) + (name or (number[0] if number else ""))
    for row, own in zip(rows, kept, strict=True):
        if any(cell.strip() for cell in row) and not any(own):
            syntax = _SYNTAX.match(row[0])
            own[0] = PLACEHOLDER if not syntax else syntax[0] + PLACEHOLDER * syntax[0].startswith("#")
    return kept


def escaped(text: str) -> str:
    return text.replace("$", "$$")


def render(rows: Rows, fields: dict[str, str]) -> Rows:
    return [[Template(cell).safe_substitute(fields) for cell in row] for row in rows]
