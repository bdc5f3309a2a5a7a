"""Turns observations back into the cells of the table that a mapping reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, Export, activity_level, elapsed, from_canonical, number_text
from sosynth_plugins.formats.tables.attributes import band_names
from sosynth_plugins.formats.tables.derived import OF_TIME, nearest_visits, study_days, visit_labels
from sosynth_plugins.formats.tables.mapping import TEXT_ROLES, Channel, CodeMapping, ColumnMapping, TableMapping
from sosynth_plugins.formats.tables.numbers import NumberFormat
from sosynth_plugins.formats.tables.running_totals import to_readings
from sosynth_plugins.formats.tables.time_formatter import TimeFormatter
from sosynth_plugins.formats.tables.timing import ORIGIN, length_of
from sosynth_plugins.formats.tables.writer import spread

_SECOND = "\x1fsecond"
"""Marks the column that holds the numbers after the slash until they are joined."""


def _decoded(text: pd.Series, recode: Mapping[str, str]) -> pd.Series:
    """As the table wrote it. Of several cells that mean the same, the first is used."""
    return text.replace({new: old for old, new in reversed(list(recode.items())) if new}) if recode else text


class TableFormatter:
    """Writes the columns, units and spellings of one layout."""

    def __init__(self, layout: Mapping[str, Any], export: Export) -> None:
        self.layout, self._export = layout, export
        self.mapping = TableMapping.model_validate(layout["table"])
        self._formats = {key: NumberFormat(**each) for key, each in layout.get("formats", {}).items()}
        self._is_sample = "generator" in export.provenance
        self.times = TimeFormatter(self.mapping, layout, self._formats.get("time", NumberFormat()), self._is_sample)
        self._row_kinds: list[dict[str, str]] = [{}]
        """The cells that tell one channel's rows from another's, as a long table's code and unit do."""
        self.channels = self._channels()
        self.rows_written = 0
        """Of a table of all subjects, by earlier batches."""

    def _channels(self) -> list[Channel]:
        mapping = self.mapping
        codes: dict[str, tuple[str, CodeMapping]] = {}
        for name, code in mapping.codes.items():
            codes.setdefault(code.property, (name, code))
        for name in self.layout["units"] if mapping.value else ():
            codes.setdefault(name, (name, CodeMapping(property=name)))
        wide = list(mapping.wide_channels())
        taken = {each.spec.property for each in wide}
        long = [mapping.code_channel(*each) for name, each in codes.items() if name not in taken]
        channels = []
        for channel in (*long, *wide):
            spec = channel.spec
            if spec.unit_column:
                cell = self.layout["units"].get(spec.property, spec.unit)
                unit = mapping.units.get(cell, cell) or spec.unit
                spec = spec.model_copy(update={"unit": unit, "constants": spec.constants | {spec.unit_column: cell}})
            channels.append(Channel(channel.column, spec))
        return channels

    def cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The observations that the table has a cell for, in order, each with its `column`, `text` and `row_kind`.

        `is_exact` says that the value has no more decimals than the column.
        """
        rows = self.times.on_table_axis(rows)
        by_property = dict(iter(rows.groupby("property", sort=False)))
        equivalent: dict[tuple[Any, ...], list[Channel]] = {}
        for channel in self.channels:
            spec = channel.spec
            slot = (spec.period, spec.sensor, spec.minute, spec.visit, spec.series)
            equivalent.setdefault((spec.property, *slot), []).append(channel)
            if spec.pair:
                second = Channel(channel.column + _SECOND, spec.model_copy(update={"property": spec.pair}))
                equivalent.setdefault((spec.pair, *slot), []).append(second)
        parts = [rows[:0].assign(column=rows["state"][:0], text=rows["state"][:0], row_kind=0, is_exact=True)]
        for channels in equivalent.values():
            own = by_property.get(channels[0].spec.property)
            if own is not None and len(own := self._fitting(own, channels[0].spec)):
                # Columns that mean the same, such as a first and a second reading, are filled in rotation.
                occurrence = own.groupby(["subject", "time"]).cumcount() % len(channels) if channels[1:] else None
                for position, channel in enumerate(channels):
                    parts.append(self._written(own if occurrence is None else own[occurrence == position], channel))
        return pd.concat(parts).sort_index(kind="stable")

    def _fitting(self, rows: pd.DataFrame, spec: ColumnMapping) -> pd.DataFrame:
        mapping = self.mapping
        sensors = {each.spec.sensor for each in self.channels if each.spec.property == spec.property}
        if len(sensors) > 1:
            rows = rows[rows["sensor"] == spec.sensor]
        if spec.running_total:
            return to_readings(rows, spec.running_total)
        if spec.minute is not None:
            rows = _moved(rows[rows["time"].dt.minute == spec.minute], pd.Timedelta(minutes=spec.minute))
        if spec.visit is not None:
            day = pd.Timedelta(days=mapping.visits[spec.visit])
            rows = _moved(rows[rows["time"] == ORIGIN + day], day)
        length = length_of(spec.period or mapping.period)
        if spec.series:
            return rows[rows["period"] == spec.series]
        if mapping.time and mapping.end and not spec.period:
            return rows[rows["end"].notna() | np.isnat(length)]
        if np.isnat(length):
            return rows[rows["end"].isna()]
        return rows[(rows["end"] - rows["time"] == length) | (elapsed(rows) == length / np.timedelta64(1, "s"))]

    def _format(self, channel: Channel) -> NumberFormat:
        if channel.column.endswith(_SECOND):
            channel = next(each for each in self.channels if each.spec.pair == channel.spec.property)
        return self._formats.get(channel.key, NumberFormat())

    def _written(self, rows: pd.DataFrame, channel: Channel) -> pd.DataFrame:
        spec, format = channel.spec, self._format(channel)
        observed = self._export.vocabulary[spec.property]
        is_exact: Any = True
        if observed.unit is None:
            text = rows["state"]
        else:
            numbers = pd.Series(from_canonical(rows["value"], spec.unit, observed), index=rows.index)
            if spec.clock:
                text = format.clock_text(numbers)
            else:
                numbers = format.rounded(numbers) if self._is_sample else numbers
                is_exact = numbers == format.rounded(numbers)
                text = _with_limits(format.text(numbers, self.layout["decimal"]) + spec.suffix, numbers, spec)
        cells = {name: each[0] for name, each in spec.where.items()} | spec.constants
        if cells not in self._row_kinds:
            self._row_kinds.append(cells)
        kind = self._row_kinds.index(cells)
        return rows.assign(column=channel.column, text=_decoded(text, spec.recode), row_kind=kind, is_exact=is_exact)

    def table(self, cells: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The `subject` and `time` of each row, and the text of each column that is filled, by name."""
        mapping = self.mapping
        if not mapping.observes:
            rows = pd.DataFrame({"subject": self._export.attributes.index})
            return rows, {mapping.subject or "": rows["subject"]} | self._fixed_columns(rows)
        keys = ["subject", *(role for role in TEXT_ROLES[1:] if getattr(mapping, role)), "time", "offset"]
        rows, values = self._spread(self._with_levels(cells), [*keys, *(["end", "end_offset"] if mapping.end else [])])
        columns: dict[str, Any] = self._value_columns(rows, values)
        columns |= {getattr(mapping, role): rows[role] for role in TEXT_ROLES if getattr(mapping, role)}
        columns |= self.times.columns(rows) | self._derived_columns(rows, columns)
        return rows, self._fixed_columns(rows) | columns

    def _spread(self, cells: pd.DataFrame, keys: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Values that belong to no one kind of row, such as a visit's in a long table, stand in each of its rows."""
        is_shared = cells["row_kind"] == 0
        if is_shared.all() or not is_shared.any():
            return spread(cells, [*keys, "row_kind"])
        moments = cells.groupby(keys, sort=False, dropna=False).ngroup()
        kinds = pd.DataFrame({"moment": moments, "row_kind": cells["row_kind"]})[~is_shared].drop_duplicates()
        shared = cells[is_shared].drop(columns="row_kind").assign(moment=moments, order=cells.index[is_shared])
        copies = shared.merge(kinds, how="left", on="moment").fillna({"row_kind": 0}).set_index("order")
        return spread(pd.concat([cells[~is_shared], copies]).sort_index(kind="stable"), [*keys, "row_kind"])

    def _value_columns(self, rows: pd.DataFrame, values: pd.DataFrame) -> dict[str, pd.Series]:
        columns = {name: each for name, each in values.items() if not name.endswith(_SECOND)}
        blank = _blank(rows)
        for name in values.columns.difference(list(columns)):
            first = columns.get(name.removesuffix(_SECOND), blank)
            columns[name.removesuffix(_SECOND)] = first.where(values[name] == "", first + "/" + values[name])
        for channel in self.channels:
            if (absent := self._format(channel).absent) and not channel.spec.where:
                columns[channel.column] = columns.get(channel.column, blank).replace("", absent)
        for name in dict.fromkeys(name for kind in self._row_kinds for name in kind):
            cells = pd.array([kind.get(name, "") for kind in self._row_kinds], TEXT)
            columns[name] = pd.Series(cells.take(rows["row_kind"].to_numpy(int)))
        return columns

    def _fixed_columns(self, rows: pd.DataFrame) -> dict[str, Any]:
        """Constants, and the subjects' attributes."""
        mapping = self.mapping
        columns: dict[str, Any] = self.layout.get("constants", {}) | mapping.constants
        columns |= {name: cells[0] for name, cells in mapping.where.items()}
        facts = self._export.attributes.reindex(rows["subject"]).reset_index(drop=True)
        for name, about in mapping.attributes.items():
            if about.attribute in facts:
                # A band holds the numbers too, so it is not only what the table's own bands were recoded to.
                recode = {old: new for old, new in about.recode.items() if new not in band_names(about.bands)}
                text = _decoded(facts[about.attribute].astype(TEXT).fillna(""), recode)
                if self.layout["decimal"] != ".":
                    text = text.str.replace(r"^(-?\d+)\.(\d+)$", rf"\1{self.layout['decimal']}\2", regex=True)
                columns[name] = text.mask(rows["subject"].duplicated(), "") if about.once else text
        return columns

    def _derived_columns(self, rows: pd.DataFrame, filled: dict[str, pd.Series]) -> dict[str, pd.Series]:
        """Row numbers wait until the rows are in their files, and activity levels came with the cells."""
        columns, visits = {}, self.mapping.visits
        for name, kind in self.mapping.derived.items():
            if kind in OF_TIME:
                columns[name] = OF_TIME[kind](rows).astype(TEXT)
            elif kind == "date":
                columns[name] = self.times.dates(rows)
            elif kind == "visit" and visits:
                position = nearest_visits(rows["subject"], study_days(rows) + min(visits.values()), visits)
                columns[name] = pd.Series(pd.array(visit_labels(visits), TEXT).take(position.to_numpy()))
            elif kind == "value" and self.mapping.value in filled:
                columns[name] = filled[self.mapping.value or ""]
            elif kind == "beyond-range":
                columns[name] = self._with_range_words(filled.get(name, _blank(rows)), filled)
            elif kind == "vector-magnitude":
                columns[name] = self._vector_magnitude(rows, filled)
        return columns

    def _with_range_words(self, cells: pd.Series, filled: dict[str, pd.Series]) -> pd.Series:
        """With `High` or the like in the rows whose value is written so."""
        for channel in self.channels:
            if (values := filled.get(channel.column)) is not None:
                cells = cells.mask(values.isin([*channel.spec.above, *channel.spec.below]), values)
        return cells

    def _vector_magnitude(self, rows: pd.DataFrame, filled: dict[str, pd.Series]) -> pd.Series:
        axes = [each.column for each in self.channels if each.spec.property.startswith("movement-intensity")]
        counts = pd.DataFrame({axis: filled[axis] for axis in axes if axis in filled}, index=rows.index)
        squares = counts.apply(pd.to_numeric, errors="coerce") ** 2
        return number_text(np.sqrt(squares.sum(axis="columns")).round(2), self.layout["decimal"])

    def _with_levels(self, cells: pd.DataFrame) -> pd.DataFrame:
        names = [name for name, kind in self.mapping.derived.items() if kind == "activity-level"]
        if not names:
            return cells
        steps = cells[(cells["property"] == "steps") & (cells["period"] == "day")]
        # The published tables give a day without steps the lowest level.
        levels = number_text(activity_level(steps["value"]).fillna(0))
        return pd.concat([cells, *(steps.assign(column=name, text=levels) for name in names)], ignore_index=True)


def _blank(rows: pd.DataFrame) -> pd.Series:
    return pd.Series("", index=rows.index, dtype=TEXT)


def _moved(rows: pd.DataFrame, earlier: pd.Timedelta) -> pd.DataFrame:
    return rows.assign(time=rows["time"] - earlier, end=rows["end"] - earlier)


def _with_limits(text: pd.Series, numbers: pd.Series, spec: ColumnMapping) -> pd.Series:
    """Readings beyond the sensor's range, in the table's own words. The furthest limit that is passed counts."""
    for cell, limit in sorted(spec.above.items(), key=lambda each: each[1]):
        text = text.mask((numbers >= limit) | np.isclose(numbers, limit), cell)
    for cell, limit in sorted(spec.below.items(), key=lambda each: -each[1]):
        text = text.mask((numbers <= limit) | np.isclose(numbers, limit), cell)
    return text
