"""Reads the cells of a table's value columns as numbers or states."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import Property, UnitError, from_canonical
from sosynth_plugins.formats.tables.mapping import Channel, TableMapping
from sosynth_plugins.formats.tables.numbers import MISSING, NumberFormat, NumberParser, among, clock_minutes
from sosynth_plugins.formats.tables.table import InputTable

PAIRS = {"systolic-pressure": "diastolic-pressure"}
"""Properties whose cells may hold a second number with no word from the mapping."""
PAIR_CELL = r"^(?P<first>\d+(?:[.,]\d+)?|) ?/ ?(?P<second>\d+(?:[.,]\d+)?)$"
BEYOND_RANGE = re.compile(r"(?P<above>hi|high|[>≥]=? ?[\d.,]+)|(?P<below>lo|low|[<≤]=? ?[\d.,]+)", re.IGNORECASE)
GLUCOSE_RANGE = (40, 400)
"""In mg/dL. Beyond it, Dexcom's monitors write `Low` and `High`."""
_SHOWN_CHARACTERS = 60

Faults = dict[int, tuple[str, str]]
"""The cause and the remedy for each cell that cannot be read."""


def beyond_glucose_range(unit: str, glucose: Property, highest: float = 0) -> dict[str, dict[str, float]]:
    """The keys `above` and `below` that store `High` and `Low` one step past the limits, as 401 and 39 mg/dL."""
    low, high = from_canonical(GLUCOSE_RANGE, unit, glucose)
    decimals = 0 if high >= GLUCOSE_RANGE[1] else 1
    step = 10.0**-decimals
    return {
        "above": {"High": round(max(round(high, decimals), highest) + step, decimals)},
        "below": {"Low": round(round(low, decimals) - step, decimals)},
    }


def folded(cell: str) -> str:
    """The same for any letter case, and for any way to encode an accent."""
    return unicodedata.normalize("NFKC", cell).casefold()


def map_cells(cells: pa.Array, convert: Callable[[str], str]) -> pa.Array:
    encoded = cells.dictionary_encode()
    return pa.array(map(convert, encoded.dictionary.to_pylist()), pa.string()).take(encoded.indices)


class Recoder:
    """Replaces cells, and notes which replacements can be undone."""

    def __init__(self, recode: Mapping[str, str]) -> None:
        self._recode = {folded(old): new for old, new in recode.items()}
        self._spellings: dict[str, str] = {}
        self._given = recode

    def __call__(self, cells: pa.Array) -> pa.Array:
        return map_cells(cells, self._recoded) if self._recode else cells

    def _recoded(self, cell: str) -> str:
        new = self._recode.get(folded(cell), self._recode.get(cell.removesuffix(".0"), cell))
        if new in self._recode.values() and (new == cell or new not in self._spellings):
            self._spellings[new] = cell
        return new

    def as_seen(self) -> dict[str, str]:
        """For the layout: each result with the cell that first gave it, unless the table also writes it as it is."""
        unseen = {old: new for old, new in self._given.items() if new not in self._spellings}
        return {old: new for new, old in self._spellings.items() if old != new} | unseen


@dataclass
class ChannelValues:
    numbers: np.ndarray
    """NaN for states, and where there is no value."""
    states: pa.Array | None = None
    second: np.ndarray | None = None
    """The numbers after the slash."""
    faults: Faults = field(default_factory=dict)

    @property
    def present(self) -> np.ndarray:
        return ~np.isnan(self.numbers) if self.states is None else np.asarray(pc.not_equal(self.states, ""))


class ValueParser:
    """Reads one table's values, and learns how each channel writes them."""

    def __init__(self, table: InputTable, mapping: TableMapping, decimal: str | None, per_person: bool) -> None:
        self._table, self._mapping, self._per_person = table, mapping, per_person
        names = [*filter(None, [mapping.value]), *mapping.values]
        elapsed = mapping.time if mapping.time_unit else []
        self.numbers = NumberParser(table, lambda rows: map(rows.cells, [*names, *elapsed]), decimal, per_person)
        self.formats: dict[str, NumberFormat] = defaultdict(NumberFormat)
        self.censored: dict[str, None] = {}
        """What to tell the user of readings beyond a sensor's range."""
        self._decimal, self._has_unstated_limits = decimal, False
        self._recoders: dict[str, Recoder] = {}
        self._found: dict[str, dict[str, Any]] = defaultdict(dict)

    @property
    def is_pooled(self) -> bool:
        return self.numbers.is_pooled or self._has_unstated_limits

    def as_seen(self, channel: Channel) -> dict[str, Any]:
        """The keys of the channel's mapping that its cells completed."""
        recoder = self._recoders.get(channel.key)
        return self._found[channel.key] | ({"recode": recoder.as_seen()} if recoder else {})

    def parse(
        self, channel: Channel, observed: Property, cells: pa.Array, lines: np.ndarray, unit: str
    ) -> ChannelValues:
        spec, format = channel.spec, self.formats[channel.key]
        if spec.recode:
            cells = self._recoders.setdefault(channel.key, Recoder(spec.recode))(cells)
        marked = among(cells, markers) if (markers := [*self._mapping.missing, *spec.missing]) else None
        if observed.unit is None:
            format.note_absent(cells.filter(among(cells, ["", *markers])))
            states = cells if marked is None else pc.if_else(marked, "", cells)
            return ChannelValues(np.full(len(cells), np.nan), states)
        if marked is not None and marked.any():
            format.note_absent(cells.filter(marked))
            # Null, since an empty cell would count as the column's way to write no value.
            cells = cells.take(pa.array(np.arange(len(cells)), mask=marked))
        if spec.suffix:
            cells = pc.replace_substring_regex(cells, rf" ?{re.escape(spec.suffix.strip())}$", "")
        if spec.clock:
            numbers = clock_minutes(cells, format)
            unread = np.isnan(numbers) & ~among(cells.fill_null(""), MISSING)
        else:
            numbers, unread = self.numbers.parse(cells, lines, format, observed.whole and not self._mapping.verbatim)
        values = ChannelValues(numbers)
        if unread.any():
            self._parse_text(channel, observed, values, cells, lines, np.flatnonzero(unread), unit)
        return values

    def _parse_text(
        self,
        channel: Channel,
        observed: Property,
        values: ChannelValues,
        cells: pa.Array,
        lines: np.ndarray,
        rows: np.ndarray,
        unit: str,
    ) -> None:
        """The cells that are not plain numbers: pairs, readings beyond the sensor's range, and faults."""
        values.numbers = values.numbers.copy()
        if pair := channel.spec.pair or PAIRS.get(observed.name):
            parts = pc.extract_regex(cells.take(rows), PAIR_CELL)
            is_pair = np.asarray(parts.is_valid())
            if is_pair.any():
                self._found[channel.key]["pair"] = pair
                values.second = np.full(len(cells), np.nan)
                for target, part in zip((values.numbers, values.second), parts.drop_null().flatten(), strict=True):
                    target[rows[is_pair]] = self.numbers.parse(part, lines[rows[is_pair]], self.formats[channel.key])[0]
                rows = rows[~is_pair]
        texts = cells.take(rows).to_pylist()
        limits = self._limits(channel, observed, texts, unit)
        for row, text in zip(rows.tolist(), texts, strict=True):
            if (limit := limits.get(text.casefold())) is not None:
                values.numbers[row] = limit
                self.censored[f"{text} in {channel.column} is beyond the sensor's range, and stored as {limit:g}"] = (
                    None
                )
            else:
                values.faults[row] = self._fault(text)

    def _limits(self, channel: Channel, observed: Property, texts: list[str], unit: str) -> dict[str, float]:
        spec, found = channel.spec, self._found[channel.key]
        is_default = observed.name == "glucose" and not (spec.above or spec.below)
        self._has_unstated_limits |= is_default and any(map(BEYOND_RANGE.fullmatch, texts))
        if is_default and self._per_person:
            found = {}
            with suppress(UnitError):
                found = beyond_glucose_range(unit, observed)
        elif is_default and "above" not in found and {"High", "Low", "HIGH", "LOW"} & {*texts}:
            found |= beyond_glucose_range(unit, observed, self._highest(channel))
        limits = spec.above | spec.below | found.get("above", {}) | found.get("below", {})
        return {cell.casefold(): limit for cell, limit in limits.items()}

    def _highest(self, channel: Channel) -> float:
        """A meter with a wider range has numbers above the usual limit, and `High` is above those."""
        distinct = self._table.distinct([channel.column, *channel.spec.where])
        for name, cells in channel.spec.where.items():
            distinct = distinct[distinct[name].isin(cells)]
        numbers = pd.to_numeric(distinct[channel.column].str.replace(",", "."), errors="coerce")
        return float(np.nan_to_num(numbers[np.isfinite(numbers)].max()))

    def _fault(self, text: str) -> tuple[str, str]:
        shown = text[:_SHOWN_CHARACTERS]
        if self._decimal and re.fullmatch(r"[-+]?[\d.,]*\d", text):
            return f"{shown!r} is not a number where the decimal mark is {self._decimal}", ""
        found = None if self._mapping.verbatim else BEYOND_RANGE.fullmatch(text)
        remedy = (
            f"it reads as a value beyond a sensor's range, and leaving those out would hide the extremes. Give its "
            f'column {found.lastgroup} = {{ "{shown}" = NUMBER }} in the mapping, with the number to store'
            if found
            else ""
        )
        return f"{shown!r} is not a number", remedy
