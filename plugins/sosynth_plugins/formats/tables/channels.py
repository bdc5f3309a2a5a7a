"""Finds the rows that belong to each channel of a table, and the unit of each."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import (
    SHORT_NAME,
    ImportSettings,
    Property,
    UnitError,
    to_canonical,
    ucum,
    untyped_property,
    untyped_stem,
)
from sosynth_plugins.formats.tables.mapping import Channel, CodeMapping, RowFilter, TableMapping
from sosynth_plugins.formats.tables.measure_names import own_stem, property_by_name
from sosynth_plugins.formats.tables.numbers import CLOCK_CELL, MISSING, NO_ANSWER, among, written_with
from sosynth_plugins.formats.tables.table import InputTable, RowBatch, name_key

MAX_OWN_PROPERTIES = 1_000
_SHOWN_CHARACTERS = 60


def passes(rows: RowBatch, where: RowFilter, unless: RowFilter) -> np.ndarray:
    """Which rows have one of the cells in every column of `where`, and none of those in `unless`."""

    def has(name: str, cells: list[str]) -> np.ndarray:
        return among(rows.cells(name), [*cells, *(f"{cell}.0" for cell in cells if cell.isdigit())])

    keep = np.ones(len(rows), bool)
    for name, cells in where.items():
        keep &= has(name, cells)
    for name, cells in unless.items():
        keep &= ~has(name, cells)
    return keep


def short_name(text: str) -> str:
    """A property's name as the core normalises it."""
    return re.sub(r"[\s_]+", "-", text.casefold())


def _groups(cells: pa.Array) -> dict[str, np.ndarray]:
    """The positions of each text. pandas would take texts for the same that differ only after a NUL."""
    encoded = cells.dictionary_encode()
    codes, texts = np.asarray(encoded.indices), encoded.dictionary.to_pylist()
    order = np.argsort(codes.astype(np.min_scalar_type(len(texts))), kind="stable")
    return dict(zip(texts, np.split(order, np.cumsum(np.bincount(codes)))[:-1], strict=True))


class ChannelSelector:
    """Splits the rows of one table by channel."""

    def __init__(self, table: InputTable, mapping: TableMapping, settings: ImportSettings) -> None:
        self._table, self._mapping = table, mapping
        self._declares = settings.keep_unknown and mapping.verbatim and not settings.per_person
        self._per_person, self._is_open = settings.per_person, settings.per_person and settings.keep_unknown
        self._stated = settings.vocabulary
        self.vocabulary = dict(settings.vocabulary)
        self.is_pooled = False
        """Whether some rows were read by what others hold."""
        self.declared: list[Property] = []
        """The properties that a tidy table names, and that nothing else declares."""
        self.codes: dict[str, Channel] = {}
        """Those met so far, as the table spells them."""
        self.unit_cells: dict[str, str] = {}
        """The first unit of each property, as the table spells it."""
        self._units_by_column: dict[str, set[str]] = {}

    @cached_property
    def _known(self) -> dict[str, CodeMapping]:
        """A property's own name is a code too."""
        own = {name_key(name): CodeMapping(property=name) for name in self._stated}
        return own | {name_key(name): code for name, code in self._mapping.codes.items()}

    def select(self, rows: RowBatch, skipped: Counter[str]) -> Iterator[tuple[Channel, np.ndarray | None]]:
        """Each channel with the positions of its rows, or `None` for all. Values of no channel are counted."""
        for channel, own in self._select(rows, skipped):
            if self._per_person:
                yield from self._by_cell(channel, rows, np.arange(len(rows)) if own is None else own)
            else:
                yield channel, own

    def _by_cell(self, channel: Channel, rows: RowBatch, own: np.ndarray) -> Iterator[tuple[Channel, np.ndarray]]:
        """Split by unit and, where nothing declares the measure, into numbers and text."""
        spec = channel.spec
        units = rows.cells(spec.unit_column).take(own) if spec.unit_column else pa.repeat("", len(own))
        for unit, positions in _groups(units).items():
            alike = own[positions]
            if not (self._is_open and untyped_stem(spec.property)):
                yield channel, alike
                continue
            name = spec.where[self._mapping.property][0] if self._mapping.property in spec.where else channel.column
            observed, given = property_by_name(name, unit[:_SHOWN_CHARACTERS], self._stated)
            if not untyped_stem(observed.name):
                yield self._typed(channel, observed, unit=given), alike
                continue
            cells = rows.cells(channel.column).take(alike)
            plain = pc.replace_substring(cells, "\u2212", "-")
            is_number = written_with(plain, ".") | written_with(plain, ",") | among(cells, NO_ANSWER)
            is_clock = np.asarray(pc.match_substring_regex(cells, CLOCK_CELL))
            kinds = ((observed.unit, is_number, False), ("min", is_clock, True), (None, ~is_number & ~is_clock, False))
            for code, kind, clock in kinds:
                if kind.any():
                    yield (
                        self._typed(channel, untyped_property(untyped_stem(spec.property), code), clock=clock),
                        alike[kind],
                    )

    def _typed(self, channel: Channel, observed: Property, **keys: object) -> Channel:
        if untyped_stem(observed.name) and self.vocabulary.setdefault(observed.name, observed) is observed:
            self.declared.append(observed)
        return Channel(
            channel.column, channel.spec.model_copy(update={"property": observed.name, "unit_column": None} | keys)
        )

    def _select(self, rows: RowBatch, skipped: Counter[str]) -> Iterator[tuple[Channel, np.ndarray | None]]:
        for column, specs in self._mapping.values.items():
            taken = np.zeros(len(rows), bool)
            for spec in specs:
                own = passes(rows, spec.where, spec.unless)
                taken |= own
                yield Channel(column, spec), None if own.all() else np.flatnonzero(own)
            count_filtered(rows.cells(column), ~taken, skipped)
        if self._mapping.value:
            yield from self._select_codes(rows, skipped)

    def _select_codes(self, rows: RowBatch, skipped: Counter[str]) -> Iterator[tuple[Channel, np.ndarray | None]]:
        groups = _groups(rows.cells(self._mapping.property or ""))
        absent = None
        for name, own in groups.items():
            if channel := self.codes.get(name) or self._channel(name, rows, own):
                yield channel, own if len(groups) > 1 else None
                continue
            if absent is None:
                absent = among(rows.cells(self._mapping.value or ""), [*MISSING, *self._mapping.missing])
            skipped["empty"] += int(absent[own].sum())
            skipped[f"not a known property: {short_name(name)[:_SHOWN_CHARACTERS]}"] += int((~absent[own]).sum())

    def _channel(self, name: str, rows: RowBatch, own: np.ndarray) -> Channel | None:
        code = self._mapping.codes.get(name) or self._known.get(name_key(name))
        if not name:
            return self._mapping.code_channel(name, CodeMapping(property=""))
        is_stated = code and (self._mapping.verbatim or self._mapping.codes)
        if self._is_open and not is_stated and re.search("[A-Za-z0-9]", name):
            # Each row's unit and cell show the property, so this one only names the measure.
            return self._mapping.code_channel(name, CodeMapping(property=untyped_property(own_stem(name), "1").name))
        if not code and self._declares and (declared := self._declare(name, rows, own)):
            code = self._known[name_key(name)] = CodeMapping(property=declared.name)
        if not code:
            return None
        return self.codes.setdefault(name, self._mapping.code_channel(name, code))

    def _declare(self, name: str, rows: RowBatch, own: np.ndarray) -> Property | None:
        """A quantity in most people's unit if most people's values are numbers, and else a state."""
        if not SHORT_NAME.fullmatch(short_name(name)) or len(self.declared) >= MAX_OWN_PROPERTIES:
            return None
        self.is_pooled, cells = True, self._cells(rows, own)
        cells = cells[cells["key"] == name_key(name)]
        if cells.empty:
            return None
        people = cells.groupby("subject").agg({"name": "first", "unit": "first", "numbers": "sum", "values": "sum"})
        is_quantity = (people["numbers"] > people["values"] / 2).mean() > 0.5
        unit = ucum(people["unit"].mode()[0]) or "1"
        self.declared.append(Property(people["name"].mode()[0], unit if is_quantity else None))
        self.vocabulary[self.declared[-1].name] = self.declared[-1]
        return self.declared[-1]

    def _cells(self, rows: RowBatch, own: np.ndarray) -> pd.DataFrame:
        """For each subject, property and unit in these rows: how many values there are, and how many are numbers."""
        mapping = self._mapping
        values = rows.cells(mapping.value or "").take(own)
        roles = {"subject": mapping.subject, "name": mapping.property, "unit": mapping.unit}
        table = pd.DataFrame({role: rows[name].array[own] if name else "" for role, name in roles.items()})
        table["numbers"] = written_with(values, ".") | written_with(values, ",")
        groups = table[~among(values, MISSING)].groupby(list(roles), sort=False)["numbers"]
        counts = groups.agg(numbers="sum", values="size").reset_index()
        counts = counts.assign(key=counts["name"].map(name_key), name=counts["name"].map(short_name))
        return counts[counts["name"].map(SHORT_NAME.fullmatch).notna()]

    def units(self, channel: Channel, cells: pa.Array) -> tuple[list[str], np.ndarray]:
        """The distinct units of a channel's rows, from its cells in the unit column, and each row's among them."""
        encoded = cells.dictionary_encode()
        written = encoded.dictionary.to_pylist()
        units = [self._mapping.units.get(cell, cell) or channel.spec.unit for cell in written]
        name = channel.spec.property
        if written and name in self.vocabulary and name not in self.unit_cells:
            # The layout goes to samples, so it keeps nothing from the file that is not a unit.
            with suppress(UnitError):
                to_canonical([], units[0], self.vocabulary[name])
                self.unit_cells[name] = written[0]
        return units, np.asarray(encoded.indices)

    def other_units(self, channel: Channel) -> list[str]:
        """The units beside the property's own in which the table gives this channel. With any, none is implied."""
        if self._mapping.verbatim or self._per_person:
            return []
        spec, observed = channel.spec, self.vocabulary[channel.spec.property]
        column = spec.unit_column or ""
        if column == self._mapping.unit:
            cells = self._units_by_property.get(spec.property, set())
        else:
            if column not in self._units_by_column:
                self._units_by_column[column] = set(self._table.distinct([column])[column])
            cells = self._units_by_column[column]
        others = []
        for cell in sorted(cells):
            with suppress(UnitError):
                if to_canonical([1.0], self._mapping.units.get(cell, cell), observed)[0] != 1:
                    others.append(cell)
        self.is_pooled |= bool(others)
        return others

    @cached_property
    def _units_by_property(self) -> dict[str, set[str]]:
        """The cells in a long table's unit column."""
        name, unit = self._mapping.property or "", self._mapping.unit or ""
        stated: dict[str, set[str]] = {}
        for cell, own in self._table.distinct([name, unit]).groupby(name)[unit]:
            if code := self._mapping.codes.get(cell) or self._known.get(name_key(cell)):
                stated.setdefault(code.property, set()).update(own)
        return stated


def count_filtered(cells: pa.Array, left_out: np.ndarray, skipped: Counter[str]) -> None:
    if left_out.any():
        skipped["in rows that the mapping leaves out"] += pc.not_equal(cells.filter(left_out), "").true_count


def categorical(names: list[str], codes: np.ndarray) -> pd.Categorical:
    """The names may repeat."""
    merged, distinct = pd.factorize(np.array(names, object))
    return pd.Categorical.from_codes(merged.astype(np.int32)[codes], distinct, validate=False)
