"""Whether a column is one of the ontology's properties, and else a declaration of it as the user's own."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import Property, Vocabulary, to_canonical
from sosynth_plugins.formats.tables.inference.profile import ColumnProfile
from sosynth_plugins.formats.tables.measure_names import (
    BRACKETED,
    ONLY_UNITS,
    converts,
    measure_key,
    properties_named,
    slug,
    unit_code,
    unit_readings,
)
from sosynth_plugins.formats.tables.numbers import MISSING
from sosynth_plugins.formats.tables.table import name_key
from sosynth_plugins.formats.tables.values import BEYOND_RANGE, beyond_glucose_range

_TYPICAL: dict[str, dict[str, tuple[float, float]]] = {
    "glucose": {"mg/dL": (50, 400), "mmol/L": (3, 22)},
    "body-temperature": {"Cel": (35.5, 40), "[degF]": (96, 104)},
    "body-height": {"cm": (130, 220), "m": (1.3, 2.2)},
    "oxygen-saturation": {"%": (70, 100)},
    "body-mass-index": {"kg/m2": (12, 60)},
    "body-fat": {"%": (3, 60)},
    "hrv-rmssd": {"ms": (5, 250)},
    "hrv-sdnn": {"ms": (5, 250)},
    "calories": {"kcal": (0, 6_000)},
    "active-calories": {"kcal": (0, 3_000)},
}
"""Properties whose median shows their unit, since no other unit in use gives such numbers. Weight is not one."""
_PLAUSIBLE_SHARE = 0.9
_MINUTES_A_DAY = 1_440


@dataclass
class PropertyMatcher:
    """Gives each measure of an import its property, and collects the declarations of the user's own."""

    vocabulary: Vocabulary
    is_complete: bool = True
    """Whether the sample has all rows, so that it proves numbers whole or never negative."""
    declared: dict[str, Property] = field(default_factory=dict)
    taken: set[str] = field(default_factory=set)
    """Properties that may not be used again, as by another column of the same table."""

    def describe(self, column: ColumnProfile, units: Sequence[str] = (), beside: Sequence[str] = ()) -> dict[str, Any]:
        """The column's keys in a mapping. `units` are those that its cells state, and `beside` the other measures."""
        markers = column.markers(("",) if column.kind == "text" else MISSING)
        spec: dict[str, Any] = column.cleaning | ({"missing": markers} if markers else {})
        stated = unit_code(spec.get("suffix", ""))
        units = units or ([stated] if stated else [])
        if column.kind == "text":
            return {"property": self._own(column, column.name, None)} | spec
        if column.kind == "clock":
            return {"property": self._own(column, column.name, "min"), "clock": True} | spec
        if column.kind == "pair":
            return self._pair(column) | spec
        known = self._known(column, units, beside)
        if known:
            observed, unit = known[0], known[1] or stated
            self.taken.add(observed.name)
            # As in the import that declared it, so that the same file is known again by its layout.
            is_implied = observed in self.vocabulary.declared and unit == observed.unit
            spec = {"property": observed.name} | ({"unit": unit} if unit and not is_implied else {}) | spec
        else:
            stem, unit, _ = next((each for each in unit_readings(column.name) if each[2]), (column.name, "", False))
            name = stem if BRACKETED.fullmatch(column.name) else column.name
            spec = {"property": self._own(column, name, next(iter(units), unit) or "1")} | spec
        return spec | _beyond_range(column, known)

    def _pair(self, column: ColumnProfile) -> dict[str, str]:
        is_pressure = re.match(r"n?i?bp|bloodpressure|rr|blutdruck", name_key(column.name))
        if is_pressure and not self.taken & {"systolic-pressure", "diastolic-pressure"}:
            self.taken |= {"systolic-pressure", "diastolic-pressure"}
            return {"property": "systolic-pressure", "pair": "diastolic-pressure"}
        first, second = (self._own(column, f"{column.name} {part}", "1") for part in ("first", "second"))
        return {"property": first, "pair": second}

    def _known(self, column: ColumnProfile, units: Sequence[str], beside: Sequence[str]) -> tuple[Property, str] | None:
        """The property and the unit, if the name says the one, the unit is clear, and the values fit both."""
        numbers = column.numbers.dropna()
        for stem, named_unit, _ in unit_readings(column.name):
            key = measure_key(stem)
            for observed in properties_named(stem, self.vocabulary):
                if observed.unit is None or observed.name in self.taken:
                    continue
                # Without a tracker's steps beside them, calories may as well have been eaten.
                if key == "calories" and not any("step" in name.lower() for name in beside):
                    continue
                if observed.whole and not column.is_whole:
                    continue
                if units and all(converts(unit, observed) for unit in units):
                    if len(units) > 1 or _is_plausible(numbers, units[0], observed):
                        return observed, ""
                elif not units:
                    unit = named_unit or self._evident_unit(observed, numbers)
                    if unit and converts(unit, observed) and _is_plausible(numbers, unit, observed):
                        return observed, unit
        return None

    def _evident_unit(self, observed: Property, numbers: pd.Series) -> str:
        if observed.unit in ONLY_UNITS or observed in self.vocabulary.declared:
            return observed.unit or ""
        typical = _TYPICAL.get(observed.name, {})
        return next((unit for unit, (low, high) in typical.items() if low <= numbers.median() <= high), "")

    def _own(self, column: ColumnProfile, name: str, unit: str | None) -> str:
        """Declares it under its own name, or the next free one."""
        is_proven = column.kind == "number" and (self.is_complete or len(column.levels) <= 100)
        has_limits = any(map(BEYOND_RANGE.fullmatch, column.levels.filter(np.isnan(column.level_numbers)).to_pylist()))
        wanted: dict[str, Any] = {
            "unit": unit,
            "whole": is_proven and column.is_whole and not has_limits,
            "minimum": 0.0 if column.kind == "clock" or (is_proven and column.numbers.min() >= 0) else -math.inf,
        }
        stem = slug(name)
        if stem in self.vocabulary and self.vocabulary[stem] not in self.vocabulary.declared:
            stem += "-own"
        for number in count(1):
            candidate = stem if number == 1 else f"{stem}-{number}"
            existing = self.declared.get(candidate) or self.vocabulary.get(candidate)
            if candidate in self.taken or (existing and not _holds(existing, **wanted)):
                continue
            self.taken.add(candidate)
            self.declared[candidate] = existing or Property(candidate, label=column.name, **wanted)
            break
        return candidate


def _holds(existing: Property, unit: str | None, whole: bool, minimum: float) -> bool:
    """Whether an earlier declaration of the same name suits these values too."""
    return existing.unit == unit and whole >= existing.whole and minimum >= existing.minimum


def _is_plausible(numbers: pd.Series, unit: str, observed: Property) -> bool:
    """Zero is how many devices write no reading, and says nothing of the unit."""
    values = to_canonical(numbers[numbers != 0], unit, observed)
    highest = _MINUTES_A_DAY if observed.cumulative and observed.unit == "min" else observed.maximum
    return not len(values) or ((values >= observed.minimum) & (values <= highest)).mean() >= _PLAUSIBLE_SHARE


def _beyond_range(column: ColumnProfile, known: tuple[Property, str] | None) -> dict[str, dict[str, float]]:
    """Cells such as `<5` and `High`, each with a number one step past its limit, or past the column's numbers."""
    cells = column.levels.filter(np.isnan(column.level_numbers)).to_pylist()
    matches = [found for cell in cells if (found := BEYOND_RANGE.fullmatch(cell))]
    if not matches:
        return {}
    numbers = column.numbers.dropna()
    decimals = next((places for places in range(6) if np.allclose(numbers, numbers.round(places), 0, 1e-9)), 6)
    limits: dict[str, dict[str, float]] = {}
    for found in matches:
        side, stated = found.lastgroup or "", re.search(r"\d*[.,]?\d+", found[0])
        sign, extreme = (1, numbers.max()) if side == "above" else (-1, numbers.min())
        limit = (float(stated[0].replace(",", ".")) if stated else extreme) + sign * 10.0**-decimals
        if known and known[0].name == "glucose" and not stated:
            usual = beyond_glucose_range(known[1], known[0], numbers.max())[side].popitem()[1]
            limit = max(limit, usual) if side == "above" else min(limit, usual)
        limits.setdefault(side, {})[found[0]] = round(max(limit, min(0, numbers.min())), decimals + 3)
    return limits
