"""Turns observations back into the table that a mapping reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import TEXT, Export, activity_level, elapsed, from_canonical, number_text
from sosynth_plugins.formats.tables.date_formats import format_times
from sosynth_plugins.formats.tables.mapping import TEXT_ROLES, CodeMapping, ColumnMapping, TableMapping
from sosynth_plugins.formats.tables.parser import length_of
from sosynth_plugins.formats.tables.writer import spread, value_text


def _decoded(text: pd.Series, recode: Mapping[str, str]) -> pd.Series:
    """As the table wrote it. Of several cells that mean the same, the first is used."""
    return text.replace({new: old for old, new in reversed(list(recode.items())) if new}) if recode else text


class TableFormatter:
    """Writes the columns, units and spellings of one layout."""

    def __init__(self, layout: Mapping[str, Any], export: Export) -> None:
        self.layout, self._export = layout, export
        self.mapping = mapping = TableMapping.model_validate(layout["table"])
        self._slots: dict[str, CodeMapping] = dict(mapping.values)
        coded = {each.property: (name, each) for name, each in reversed(mapping.codes.items())}
        for name, unit in layout["units"].items():
            written, code = coded.get(name, (name, CodeMapping(property=name)))
            self._slots[written] = code.model_copy(update={"unit": unit or code.unit})
        self._slots |= {name: each for name, each in mapping.codes.items() if name not in self._slots}

    def cells(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The observations that the table has a column for, in order, each with its `column` and `text`."""
        mapping = self.mapping
        by_property = dict(iter(rows.groupby("property", sort=False)))
        equivalent: dict[tuple[Any, ...], list[str]] = {}
        for name, slot in self._slots.items():
            location = (slot.sensor, slot.minute, slot.series) if isinstance(slot, ColumnMapping) else ()
            equivalent.setdefault((slot.property, slot.period, *location), []).append(name)
        parts = [rows[:0].assign(column=rows["state"][:0], text=rows["state"][:0])]
        for first, *others in equivalent.values():
            own = by_property.get(self._slots[first].property)
            if own is not None and len(own := self._fitting(own, self._slots[first])):
                # Columns that mean the same, such as a first and a second reading, are filled in rotation.
                names = [first, *others] if mapping.values else [first]
                occurrence = (
                    own.groupby(["subject", "time"]).cumcount() % len(names) if names[1:] else pd.Series(0, own.index)
                )
                parts += [self._written(own[occurrence == position], name) for position, name in enumerate(names)]
        return pd.concat(parts).sort_index(kind="stable")

    def _fitting(self, rows: pd.DataFrame, slot: CodeMapping) -> pd.DataFrame:
        mapping = self.mapping
        if isinstance(slot, ColumnMapping) and slot.minute is not None:
            rows = rows[rows["time"].dt.minute == slot.minute]
            rows = rows.assign(**{role: rows[role] - pd.Timedelta(minutes=slot.minute) for role in ("time", "end")})
        length = length_of(slot.period or mapping.period)
        if isinstance(slot, ColumnMapping) and slot.series:
            fits = rows["period"] == slot.series
        elif mapping.time and mapping.end and not slot.period:
            fits = rows["end"].notna() | np.isnat(length)
        elif np.isnat(length):
            fits = rows["end"].isna()
        else:
            fits = (rows["end"] - rows["time"] == length) | (elapsed(rows) == length / np.timedelta64(1, "s"))
        sensors = {each.sensor for each in mapping.values.values() if each.property == slot.property}
        if isinstance(slot, ColumnMapping) and len(sensors) > 1:
            fits &= rows["sensor"] == slot.sensor
        return rows[fits]

    def _written(self, rows: pd.DataFrame, name: str) -> pd.DataFrame:
        slot = self._slots[name]
        observed = self._export.vocabulary[slot.property]
        values = from_canonical(rows["value"], slot.unit, observed) if observed.unit else rows["value"]
        text = value_text(rows.assign(value=values), self.layout["decimal"])
        return rows.assign(column=name, text=_decoded(text, slot.recode) if isinstance(slot, ColumnMapping) else text)

    def table(self, cells: pd.DataFrame) -> pd.DataFrame:
        """The table's rows as text, indexed by subject. Columns that nothing fills are empty."""
        mapping = self.mapping
        keys = ["subject", *(role for role in TEXT_ROLES[1:] if getattr(mapping, role))]
        if not mapping.observes:
            rows, columns = pd.DataFrame({"subject": self._export.attributes.index}), {}
        elif mapping.value:
            rows = cells.reset_index(drop=True)
            units = rows["column"].map({name: self._unit(slot) for name, slot in self._slots.items()})
            columns = {mapping.property: rows["column"], mapping.value: rows["text"], mapping.unit: units}
        else:
            values = spread(
                self._with_derived(cells), [*keys, "time", "offset", *["end", "end_offset"] * bool(mapping.end)]
            )
            rows, columns = values.index.to_frame(index=False), dict(values.reset_index(drop=True).items())
        columns |= {getattr(mapping, role): rows[role] for role in keys if role in rows}
        for role, offset in (("time", "offset"), ("end", "end_offset")):
            if (names := getattr(mapping, role)) and role in rows:
                clock = rows[role] if mapping.time else rows["end"].fillna(rows["time"])
                day, time = format_times(clock, rows[offset], self.layout["spellings"].get(role))
                columns |= dict(zip(names, [day, time.str[1:]] if names[1:] else [day + time], strict=True))
        facts = self._export.attributes.reindex(rows["subject"]).reset_index(drop=True)
        for name, about in mapping.attributes.items():
            if about.attribute in facts:
                columns[name] = _decoded(facts[about.attribute].astype(TEXT).fillna(""), about.recode)
        table = {position: columns.get(name, "") for position, name in enumerate(self.layout["columns"])}
        return pd.DataFrame(table, index=rows.index).set_axis(rows["subject"])

    def _unit(self, slot: CodeMapping) -> str:
        """Empty where the source left it so."""
        return slot.unit if self.layout["units"].get(slot.property, True) else ""

    def _with_derived(self, cells: pd.DataFrame) -> pd.DataFrame:
        steps = cells[(cells["property"] == "steps") & (cells["period"] == "day")]
        # The published tables give a day without steps the lowest level.
        levels = number_text(activity_level(steps["value"]).fillna(0))
        return pd.concat(
            [cells, *(steps.assign(column=name, text=levels) for name in self.mapping.derived)], ignore_index=True
        )
