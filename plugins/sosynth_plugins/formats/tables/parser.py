"""Turns a table's rows into observations, as a mapping says."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import (
    CLOCK,
    NOMINAL_START,
    TEXT,
    Batch,
    ImportSettings,
    Problem,
    UnitError,
    period_length,
    to_canonical,
)
from sosynth_plugins.formats.tables.date_formats import infer_format
from sosynth_plugins.formats.tables.dates import DateParser, joined
from sosynth_plugins.formats.tables.mapping import TEXT_ROLES, AttributeMapping, CodeMapping, TableMapping
from sosynth_plugins.formats.tables.numbers import MISSING, NumberParser, among
from sosynth_plugins.formats.tables.table import InputTable, RowBatch, name_key

Columns = dict[str, Any]


def length_of(period: str | None) -> np.timedelta64:
    """NaT for an instant."""
    length = period_length(period or "")
    return np.timedelta64(length.to_pytimedelta() if length else "NaT", "us")


def _each(cells: pa.Array, convert: Callable[[str], str]) -> pa.Array:
    encoded = cells.dictionary_encode()
    return pa.array(map(convert, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


def _recoded(cells: pa.Array, recode: Mapping[str, str]) -> pa.Array:
    folded = {old.casefold(): new for old, new in recode.items()}
    return _each(cells, lambda cell: folded.get(cell.casefold(), folded.get(cell.removesuffix(".0"), cell)))


def _band(cell: str, edges: list[float]) -> str:
    """The band of a number. Other text, such as a band's own name, stays as it is."""
    if not re.fullmatch(r"-?\d+([.,]\d+)?", cell):
        return cell
    whole = all(edge.is_integer() for edge in edges)
    inner = [f"{low:g}-{high - 1:g}" if whole else f"{low:g}-<{high:g}" for low, high in pairwise(edges)]
    names = [f"<{edges[0]:g}", *inner, f">={edges[-1]:g}"]
    return names[np.searchsorted(edges, float(cell.replace(",", ".")), side="right")]


class TableParser:
    """Reads one table. `usual_order` is the date order of the table's format, where it has one."""

    def __init__(
        self, table: InputTable, mapping: TableMapping, settings: ImportSettings, usual_order: str | None
    ) -> None:
        self._left_out = mapping.unknown(table) + [
            name for name in (*mapping.ignore, *mapping.derived) if name in table
        ]
        self._table, self._vocabulary = table, settings.vocabulary
        self._mapping = mapping = mapping.within(table)
        self._times = {role: names for role in ("time", "end") if (names := getattr(mapping, role))}
        self._dates = DateParser(
            table, list(self._times.values()), settings.date_order or mapping.date_order, usual_order
        )
        names = [mapping.value] if mapping.value else mapping.values
        self._numbers = NumberParser(table, lambda rows: map(rows.cells, names), settings.decimal or mapping.decimal)
        self._date_formats: dict[str, list[str] | None] = {}
        self._units: dict[str, str] = {}
        self._nominal = mapping.observes and not self._times

    def batches(self) -> Iterator[Batch]:
        source, done = self._table.reader.source, 0
        for rows in self._table.batches():
            batch = Batch(source, problems=rows.problems, nominal_dates=self._nominal)
            if len(rows) and self._mapping.observes:
                batch.rows = self._observations(rows, done, batch.problems)
            if len(rows) and self._mapping.attributes:
                batch.attributes = pd.concat(self._facts(rows, *each) for each in self._mapping.attributes.items())
            done += len(rows)
            yield batch
        layout = {
            "table": self._mapping.model_dump(exclude_defaults=True),
            "columns": self._table.header,
            "separator": self._table.reader.separator or ",",
            "decimal": self._numbers.mark,
            "spellings": self._date_formats,
            "units": dict(sorted(self._units.items())),
        }
        notes = [f"columns left out: {', '.join(self._left_out)}"] if self._left_out else []
        yield Batch(source, layout=layout, notes=notes, nominal_dates=self._nominal)

    def _observations(self, rows: RowBatch, done: int, problems: list[Problem]) -> pd.DataFrame:
        mapping = self._mapping
        row_index, codes, columns = self._long(rows) if mapping.value else self._wide(rows)
        for role in TEXT_ROLES:
            if name := getattr(mapping, role):
                cells = self._names(rows, name).take(row_index)
                columns[role] = (
                    pc.if_else(pc.equal(columns[role], ""), cells, columns[role]) if role in columns else cells
                )
        times, faults = self._read_times(rows, done)
        columns |= {name: column[row_index] for name, column in times.items()}
        if "minute" in columns:
            columns["time"] = columns["time"] + columns.pop("minute")
        _complete_periods(columns, np.array([length_of(each.period or mapping.period) for each in codes[0]])[codes[1]])
        present = np.asarray(pc.not_equal(columns["value"], ""))
        with suppress(pa.ArrowInvalid):
            if not any(self._is_state(each.property) for each in codes[0]):
                numbers = pc.if_else(present, columns["value"], None).cast(pa.float64())
                if pc.all(pc.is_finite(numbers), min_count=0).as_py():
                    columns["value"] = np.asarray(numbers)
        typed = {name: pd.array(each, TEXT) if isinstance(each, pa.Array) else each for name, each in columns.items()}
        frame = pd.DataFrame(typed | {"line": rows.lines[row_index]})
        if not faults:
            return frame
        broken = np.isin(row_index, list(faults)) & present
        problems += [Problem(self._table.location(rows.lines[row]), faults[row]) for row in row_index[broken]]
        return frame[~broken].reset_index(drop=True)

    def _wide(self, rows: RowBatch) -> tuple[np.ndarray, tuple[list[Any], np.ndarray], Columns]:
        """For each cell, row by row: its row, what it stands for, and its columns."""
        values = list(self._mapping.values.values())
        row_index, code_index = np.divmod(np.arange(len(rows) * len(values)), len(values))
        cells = dict.fromkeys(self._mapping.values)
        # Counts go first, since they can settle what 1,234 means in the other columns.
        for name, each in sorted(self._mapping.values.items(), key=lambda pair: not self._is_count(pair[1].property)):
            column = self._unmarked(_recoded(rows.cells(name), each.recode) if each.recode else rows.cells(name))
            counts = self._is_count(each.property)
            cells[name] = column if self._is_state(each.property) else self._numbers.plain(column, rows.lines, counts)
        columns = {"value": pa.concat_arrays(list(cells.values())).take(code_index * len(rows) + row_index)}
        for role in ("property", "unit", "sensor"):
            if any(names := [getattr(each, role) for each in values]):
                columns[role] = pa.array(names).take(code_index)
        if any(each.minute for each in values):
            columns["minute"] = np.array([each.minute or 0 for each in values], "timedelta64[m]")[code_index]
        return row_index, (values, code_index), columns

    def _long(self, rows: RowBatch) -> tuple[np.ndarray, tuple[list[Any], np.ndarray], Columns]:
        mapping = self._mapping
        names = rows.cells(mapping.property or "").dictionary_encode()
        known = {name_key(name): CodeMapping(property=name) for name in self._vocabulary}
        known |= {name_key(name): code for name, code in mapping.codes.items()}
        codes = [
            mapping.codes.get(name) or known.get(name_key(name)) or CodeMapping(property=name)
            for name in names.dictionary.to_pylist()
        ]
        code_index = np.asarray(names.indices)
        columns = {
            role: pa.array([getattr(each, role) for each in codes]).take(code_index) for role in ("property", "unit")
        }
        if mapping.unit:
            written = rows.cells(mapping.unit)
            columns["unit"] = pc.if_else(pc.equal(written, ""), columns["unit"], written)
        for code, first in zip(codes, np.unique(code_index, return_index=True)[1], strict=True):
            if code.property in self._vocabulary and code.property not in self._units:
                unit = columns["unit"][first].as_py()
                # The layout goes to samples, so it keeps nothing from the file that is not a unit.
                with suppress(UnitError):
                    to_canonical([], unit, self._vocabulary[code.property])
                    self._units[code.property] = unit
        cells = self._unmarked(rows.cells(mapping.value or ""))
        numeric = np.array([each.property in self._vocabulary and not self._is_state(each.property) for each in codes])
        numbers = self._numbers.plain(pc.if_else(numeric[code_index], cells, ""), rows.lines)
        return (
            np.arange(len(rows)),
            (codes, code_index),
            columns | {"value": pc.if_else(numeric[code_index], numbers, cells)},
        )

    def _names(self, rows: RowBatch, column: str) -> pa.Array:
        """A program that took the IDs for numbers writes 17 as 17.0, which is still the 17 of the other files."""
        cells = rows.cells(column)
        if self._mapping.verbatim or not pc.any(pc.ends_with(cells, ".0")).as_py():
            return cells
        return pc.replace_substring_regex(cells, r"^(\d+)\.0$", r"\1")

    def _is_count(self, name: str) -> bool:
        return self._vocabulary[name].whole and not self._mapping.verbatim

    def _is_state(self, name: str) -> bool:
        return name in self._vocabulary and self._vocabulary[name].unit is None

    def _unmarked(self, cells: pa.Array) -> pa.Array:
        return pc.if_else(among(cells, self._mapping.missing), "", cells) if self._mapping.missing else cells

    def _read_times(self, rows: RowBatch, done: int) -> tuple[Columns, dict[int, str]]:
        """The rows' times, and what is wrong with the rows whose times cannot be read."""
        if self._nominal:
            days = (done + np.arange(len(rows))) * length_of("day")
            return {"time": NOMINAL_START.to_datetime64().astype(CLOCK) + days}, {}
        columns: Columns = {}
        faults: dict[int, str] = {}
        for role, names in reversed(self._times.items()):
            cells = joined(rows, names)
            clock, offset = self._dates.parse(cells)
            columns |= {role: clock, "offset" if role == "time" else "end_offset": offset}
            self._date_formats[role] = self._date_formats.get(role) or infer_format(cells, clock)
            unread = np.isnat(clock)
            if role == "end" and "time" in self._times:
                unread &= ~np.asarray(among(cells, (*MISSING, *self._mapping.missing)))
            for row, cell in zip(np.flatnonzero(unread).tolist(), cells.filter(unread).to_pylist(), strict=True):
                faults[row] = f"cannot read {cell[:40]!r} in {names[0]} as a time" if cell else f"no time in {names[0]}"
        return columns, faults

    def _facts(self, rows: RowBatch, name: str, about: AttributeMapping) -> pd.DataFrame:
        cells = _recoded(self._unmarked(rows.cells(name)), about.recode)
        # A diagnosis of "none" is an answer.
        cells = pc.if_else(among(cells, {*MISSING} - {"none"}), "", cells)
        if about.bands:
            cells = _each(cells, lambda cell: _band(cell, about.bands))
        subjects = pd.array(self._names(rows, self._mapping.subject), TEXT) if self._mapping.subject else ""
        facts = pd.DataFrame({"subject": subjects, "attribute": about.attribute, "value": pd.array(cells, TEXT)})
        return facts[facts["value"] != ""].drop_duplicates()


def _complete_periods(columns: Columns, lengths: np.ndarray) -> None:
    """Adds the bound that follows from the other one and the period's length."""
    if "time" not in columns:
        instant = np.isnat(lengths)
        columns["time"] = np.where(instant, columns["end"], columns["end"] - lengths)
        columns["end"] = np.where(instant, np.datetime64("NaT", "us"), columns["end"])
        columns["offset"] = columns["end_offset"]
    elif not np.isnat(lengths).all():
        end = columns.get("end", np.datetime64("NaT", "us"))
        columns["end"] = np.where(np.isnat(end), columns["time"] + lengths, end)
        columns["end_offset"] = np.where(
            np.isnat(end), columns.get("offset", np.nan), columns.get("end_offset", np.nan)
        )
    if "end_offset" in columns:
        columns["end_offset"] = np.where(np.isnat(columns["end"]), np.nan, columns["end_offset"])
