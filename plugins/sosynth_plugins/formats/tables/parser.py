"""Turns a table's rows into observations, as a mapping says."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import TEXT, Batch, ImportSettings, Problem, Property
from sosynth_plugins.formats.tables.attributes import AttributeParser
from sosynth_plugins.formats.tables.channels import ChannelSelector, categorical, count_filtered, passes
from sosynth_plugins.formats.tables.column_names import is_identifier_name
from sosynth_plugins.formats.tables.mapping import TEXT_ROLES, Channel, CodeMapping, ColumnMapping, TableMapping
from sosynth_plugins.formats.tables.numbers import NumberFormat
from sosynth_plugins.formats.tables.preamble import with_step
from sosynth_plugins.formats.tables.running_totals import counter_span, to_amounts
from sosynth_plugins.formats.tables.table import InputTable, RowBatch, text_bytes
from sosynth_plugins.formats.tables.timing import TimeParser, complete_periods, length_of
from sosynth_plugins.formats.tables.values import PAIRS, ChannelValues, Faults, ValueParser

LEFT_OUT = "columns left out: "
_NO_PROPERTY = Property("none", None)
_LONGEST_CONSTANT = 60
_SERIAL_NUMBER = re.compile(r"\d{5}|^(?=.*[A-Za-z])(\D*\d){3}")


@dataclass
class _Values:
    """What one channel holds in one batch of rows."""

    spec: ColumnMapping
    rows: np.ndarray
    numbers: np.ndarray
    states: pa.Array | None
    units: list[str]
    unit_codes: np.ndarray
    counter: str = ""
    """The channel's key, if the numbers may be a running total."""


class TableParser:
    """Reads one table. `usual_order` is the date order of the table's format, where it has one."""

    def __init__(
        self, table: InputTable, mapping: TableMapping, settings: ImportSettings, usual_order: str | None
    ) -> None:
        self._table, self._per_person = table, settings.per_person
        self._left_out = [*mapping.unknown_columns(table), *(name for name in mapping.ignore if name in table)]
        self._mapping = mapping = with_step(mapping.within(table), table)
        self._selector = ChannelSelector(table, mapping, settings)
        self._values = ValueParser(table, mapping, settings.decimal or mapping.decimal, settings.per_person)
        self._times = TimeParser(table, mapping, settings, usual_order, self._values.numbers)
        self._attributes = AttributeParser(mapping, self._values.numbers)
        self._counters: dict[str, Channel] = {}
        self._counter_rows: list[pd.DataFrame] = []
        self._spans: dict[str, str] = {}
        unique = [name for name in self._left_out if table.header.count(name) == 1]
        self._constants: dict[str, set[str]] = {name: set() for name in unique if not is_identifier_name(name)}

    def batches(self) -> Iterator[Batch]:
        """The last one has the layout."""
        mapping = self._mapping
        for rows in self._table.batches():
            batch = self._batch(problems=rows.problems)
            keep = passes(rows, mapping.where, mapping.unless)
            for name in filter(None, [mapping.value, *mapping.values]):
                count_filtered(rows.cells(name), ~keep, batch.skipped)
            kept = rows.filter(keep)
            if len(kept) and mapping.observes:
                batch.rows, batch.declared = self._observations(kept, batch), self._selector.declared[:]
                self._note_constants(kept)
            if len(rows) and mapping.attributes:
                # A row that holds no observation, such as one of enrolment, may still hold attributes.
                batch.attributes = self._attributes.parse(rows, self._subjects(rows))
            yield batch
        last = self._batch(notes=list(self._values.censored))
        if self._counter_rows:
            last.rows = self._counter_amounts(last.skipped, last.notes)
        if self._left_out:
            last.notes.append(f"{LEFT_OUT}{', '.join(self._left_out)}")
        last.constants = {name: min(cells) for name, cells in self._constants.items() if cells}
        last.layout = self._layout()
        has_guessed = any(not self._counters[key].spec.running_total for key in self._spans)
        last.is_pooled = not self._per_person and (
            has_guessed or self._selector.is_pooled or self._values.is_pooled or self._times.is_pooled
        )
        yield last

    def _batch(self, **fields: Any) -> Batch:
        # A nameless file with nominal dates is taken for records of unknown people, which study days are not.
        is_nameless = not (self._mapping.subject or self._mapping.row_subjects)
        has_own_days = bool(self._mapping.time or self._mapping.visits) and is_nameless
        nominal = self._mapping.observes and self._times.is_nominal and not has_own_days
        needs_subject = self._per_person and not is_nameless
        return Batch(self._table.reader.source, nominal_dates=nominal, needs_subject=needs_subject, **fields)

    def _observations(self, rows: RowBatch, batch: Batch) -> pd.DataFrame:
        """A row for each value, in the order of the file."""
        times, time_faults = self._times.parse(rows)
        selected = list(self._selector.select(rows, batch.skipped))
        # Counts go first, since they can settle what 1,234 means in the other columns.
        first = sorted(range(len(selected)), key=lambda index: not self._property(selected[index][0]).whole)
        read = {index: self._read_channel(rows, *selected[index], time_faults, batch.problems) for index in first}
        parts = [part for index in sorted(read) for part in read[index]]
        if not parts:
            return pd.DataFrame()
        row_of = np.concatenate([part.rows for part in parts])
        order = np.argsort(row_of, kind="stable") if parts[1:] else slice(None)
        row_of, part_of = row_of[order], np.repeat(np.arange(len(parts)), [len(part.rows) for part in parts])[order]

        columns: dict[str, Any] = {"line": rows.lines[row_of]}
        columns["value"] = np.concatenate([part.numbers for part in parts])[order]
        columns["property"] = categorical([part.spec.property for part in parts], part_of)
        starts = np.cumsum([0, *(len(part.units) for part in parts)])
        unit_codes = np.concatenate([part.unit_codes + start for part, start in zip(parts, starts, strict=False)])
        columns["unit"] = categorical([unit for part in parts for unit in part.units], unit_codes[order])
        if any(part.states is not None for part in parts):
            states = [pa.repeat("", len(part.rows)) if part.states is None else part.states for part in parts]
            columns["state"] = _encoded(pa.concat_arrays(states), order)
        columns |= self._name_columns(rows, parts, row_of, part_of)
        columns |= self._time_columns({name: each[row_of] for name, each in times.items()}, parts, part_of)
        frame = pd.DataFrame(columns, copy=False)
        return self._without_counters(frame, parts, part_of)

    def _property(self, channel: Channel) -> Property:
        return self._selector.vocabulary.get(channel.spec.property, _NO_PROPERTY)

    def _read_channel(
        self,
        rows: RowBatch,
        channel: Channel,
        own: np.ndarray | None,
        time_faults: dict[int, str],
        problems: list[Problem],
    ) -> list[_Values]:
        """Its readable values, and those of the second property where cells hold two."""

        def cells(name: str) -> pa.Array:
            return rows.cells(name) if own is None else rows.cells(name).take(own)

        spec, observed = channel.spec, self._property(channel)
        positions = np.arange(len(rows)) if own is None else own
        units, unit_codes = [spec.unit], np.zeros(len(positions), np.int32)
        if spec.unit_column and len(positions):
            units, unit_codes = self._selector.units(channel, cells(spec.unit_column))
        values = self._values.parse(channel, observed, cells(channel.column), rows.lines[positions], units[0])
        faults = values.faults | self._row_faults(channel, values, positions, time_faults)
        if spec.unit_column and observed.unit and "" in units:
            faults = self._unit_faults(channel, values.present & (np.array(units) == "")[unit_codes]) | faults
        problems += [Problem(self._table.location(rows.lines[positions[row]]), *faults[row]) for row in sorted(faults)]

        def part(spec: ColumnMapping, numbers: np.ndarray, keep: np.ndarray, counter: str = "") -> _Values:
            keep[list(faults)] = False
            kept = slice(None) if keep.all() else keep
            states = values.states if values.states is None else values.states.filter(keep)
            return _Values(spec, positions[kept], numbers[kept], states, units, unit_codes[kept], counter)

        counter = channel.key if self._may_be_counter(spec, observed) else ""
        if counter:
            self._counters[counter] = channel
        parts = [part(spec, values.numbers, np.ones(len(positions), bool), counter)]
        if values.second is not None:
            second = spec.model_copy(update={"property": spec.pair or PAIRS[spec.property]})
            parts.append(part(second, values.second, ~np.isnan(values.second)))
        return parts

    def _row_faults(
        self, channel: Channel, values: ChannelValues, positions: np.ndarray, time_faults: dict[int, str]
    ) -> Faults:
        """Values in rows with no readable time, or with no property."""
        if not channel.spec.property:
            return {int(row): ("the value has no property", "") for row in np.flatnonzero(values.present)}
        untimed = np.flatnonzero(values.present & np.isin(positions, list(time_faults))) if time_faults else ()
        return {int(row): (time_faults[positions[row]], "") for row in untimed}

    def _unit_faults(self, channel: Channel, is_bare: np.ndarray) -> Faults:
        """An empty unit is the property's own only where the table gives no other."""
        others = self._selector.other_units(channel) if is_bare.any() else []
        spec = channel.spec
        cause = f"no unit in {spec.unit_column}, and the table also gives {spec.property} in {', '.join(others)}"
        return {int(row): (cause, "") for row in np.flatnonzero(is_bare) if others}

    def _names(self, rows: RowBatch, column: str) -> pa.Array:
        """A program that took the IDs for numbers writes 17 as 17.0, which is still the 17 of the other files."""
        cells = rows.cells(column)
        if self._mapping.verbatim or ord(".") not in text_bytes(cells):
            return cells
        return pc.replace_substring_regex(cells, r"^(\d+)\.0$", r"\1")

    def _subjects(self, rows: RowBatch) -> pa.Array:
        mapping = self._mapping
        if mapping.row_subjects:
            return pc.binary_join_element_wise("row", pa.array(rows.lines).cast(pa.string()), "-")
        if not mapping.subject:
            return pa.repeat("", len(rows))
        names = self._names(rows, mapping.subject)
        if not mapping.subject_within:
            return names
        within = pc.binary_join_element_wise(self._names(rows, mapping.subject_within), names, "-")
        return pc.if_else(pc.equal(names, ""), "", within)

    def _name_columns(
        self, rows: RowBatch, parts: list[_Values], row_of: np.ndarray, part_of: np.ndarray
    ) -> dict[str, Any]:
        named = {role: self._names(rows, name) for role in TEXT_ROLES[1:] if (name := getattr(self._mapping, role))}
        named["subject"] = self._subjects(rows)
        columns = {role: _encoded(cells, row_of) for role, cells in named.items() if len(text_bytes(cells))}
        if any(part.spec.sensor for part in parts):
            own = pd.Series(categorical([part.spec.sensor for part in parts], part_of)).astype(TEXT)
            columns["sensor"] = own.mask(own == "", pd.Series(columns.get("sensor", own)).astype(TEXT))
        return columns

    def _time_columns(self, times: dict[str, np.ndarray], parts: list[_Values], part_of: np.ndarray) -> dict[str, Any]:
        mapping, specs = self._mapping, [part.spec for part in parts]
        shifts = [
            np.timedelta64(spec.minute or 0, "m") + np.timedelta64(mapping.visits.get(spec.visit or "", 0), "D")
            for spec in specs
        ]
        if any(shifts):
            times["time"] = times["time"] + np.array(shifts)[part_of]
        periods = [None if spec.running_total else spec.period or mapping.period for spec in specs]
        return complete_periods(times, np.array(list(map(length_of, periods)))[part_of])

    def _may_be_counter(self, spec: ColumnMapping, observed: Property) -> bool:
        """An amount that has a time and no period is either a counter's reading or a single event."""
        if spec.running_total is not None:
            return bool(spec.running_total)
        mapping = self._mapping
        is_instant = not (spec.period or mapping.period or mapping.end)
        return observed.cumulative and is_instant and not (mapping.verbatim or self._per_person)

    def _without_counters(self, frame: pd.DataFrame, parts: list[_Values], part_of: np.ndarray) -> pd.DataFrame:
        """Their readings wait for the end of the table, since they may come in any order."""
        if not any(part.counter for part in parts):
            return frame
        counters = categorical([part.counter for part in parts], part_of)
        waits = (counters != "") & frame["value"].notna().to_numpy()
        self._counter_rows.append(frame.assign(counter=counters)[waits])
        return frame[~waits]

    def _counter_amounts(self, skipped: Counter[str], notes: list[str]) -> pd.DataFrame:
        rows, parts = pd.concat(self._counter_rows, ignore_index=True), []
        for role in ("subject", "sensor"):
            rows[role] = rows[role].astype(TEXT).fillna("") if role in rows else ""
        series = ["subject", "sensor"]
        for key, own in rows.groupby("counter", sort=False, observed=True):
            channel = self._counters[key]
            span = channel.spec.running_total or counter_span(own, series)
            if span:
                self._spans[key] = span
                amounts = to_amounts(own, series, span)
                skipped["the first reading of a running total"] += int(amounts["value"].isna().sum())
                own = amounts.dropna(subset="value")
                if not channel.spec.running_total:
                    notes.append(
                        f"{channel.spec.property} in {channel.column} only rises, so it is read as a running total; "
                        "if it is not one, give it running_total = false in a mapping"
                    )
            parts.append(own)
        return pd.concat(parts).sort_index() if parts else pd.DataFrame()

    def _note_constants(self, rows: RowBatch) -> None:
        for name, seen in list(self._constants.items()):
            cells = rows.cells(name)
            distinct = cells[:100].unique()
            seen.update((distinct if len(distinct) > 1 else cells.unique()[:2]).to_pylist())
            if len(seen) > 1 or len(max(seen)) > _LONGEST_CONSTANT or "" in seen or _SERIAL_NUMBER.search(max(seen)):
                del self._constants[name]

    def _layout(self) -> dict[str, Any]:
        def as_seen(channel: Channel) -> ColumnMapping:
            span = {"running_total": self._spans[channel.key]} if channel.key in self._spans else {}
            return channel.spec.model_copy(update=self._values.as_seen(channel) | span)

        mapping = self._mapping
        values = {name: [as_seen(Channel(name, spec)) for spec in specs] for name, specs in mapping.values.items()}
        codes = {
            name: CodeMapping(**as_seen(channel).model_dump(include=set(CodeMapping.model_fields)))
            for name, channel in self._selector.codes.items()
        }
        seen = mapping.model_copy(update={"values": values, "codes": codes, "attributes": self._attributes.as_seen()})
        formats: dict[str, NumberFormat] = {**self._values.formats, "time": self._times.number_format}
        return (
            {
                "table": seen.model_dump(exclude_defaults=True),
                "columns": self._table.header,
                "separator": self._table.reader.separator or ",",
                "decimal": self._values.numbers.mark,
                "spellings": self._times.date_formats,
                "units": dict(sorted(self._selector.unit_cells.items())),
                "formats": {key: asdict(each) for key, each in sorted(formats.items()) if each != NumberFormat()},
                "first_day": self._times.first_day,
            }
            | ({"left_out": self._left_out} if self._left_out else {})
            | self._stated_layout()
        )

    def _stated_layout(self) -> dict[str, str]:
        """What holds whatever the cells are, as text, which no later step rewrites by who the subjects are."""
        stated = {"table": self._mapping.model_dump(exclude_defaults=True), "columns": self._table.header}
        return {"stated": json.dumps(stated)} if self._per_person else {}


def _encoded(cells: pa.Array, rows: Any) -> pd.Categorical:
    encoded = cells.dictionary_encode()
    categories = pd.Index(pd.array(encoded.dictionary, TEXT))
    return pd.Categorical.from_codes(np.asarray(encoded.indices)[rows], categories, validate=False)
