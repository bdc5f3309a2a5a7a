"""Whether a column is one of the ontology's properties, and else a declaration of it as the user's own."""

import math
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from sosynth.plugin import Property, UnitError, Vocabulary, to_canonical, ucum
from sosynth_plugins.formats.tables.column_names import words_of
from sosynth_plugins.formats.tables.inference.profile import ColumnProfile
from sosynth_plugins.formats.tables.numbers import MISSING
from sosynth_plugins.formats.tables.table import name_key
from sosynth_plugins.formats.tables.values import BEYOND_RANGE, beyond_glucose_range

_SYNONYMS = {
    "steps": "steps?|stepcount|schritte",
    "calories": "calories(burned|burnt|out)|energyexpenditure",
    "energy-intake": "calories(in|eaten|consumed)|calorieintake",
    "carbohydrate-intake": "carbs?|carbohydrates?",
    "flights-climbed": "floors",
    "heart-rate": "hr|bpm|pulse(rate)?|puls|herzfrequenz",
    "resting-heart-rate": "rest(ing)?(hr|pulse)|rhr|(hr|heartrate)rest(ing)?",
    "hrv-rmssd": "rmssd",
    "hrv-sdnn": "sdnn",
    "glucose": "gl|cgm|sgv|bg|gluc|(blood|sensor|cgm|plasma)glucose|bloodsugar|glukose|blutzucker",
    "oxygen-saturation": "spo2|sao2|o2sat(uration)?",
    "respiratory-rate": "resprate|respirationrate|breathingrate",
    "systolic-pressure": "sbp|(bp|bloodpressure)?sys(tolic)?(bp|bloodpressure)?",
    "diastolic-pressure": "dbp|(bp|bloodpressure)?dia(stolic)?(bp|bloodpressure)?",
    "body-weight": "weight|wt|bodymass|gewicht|poids|peso",
    "body-height": "height|ht|stature",
    "body-mass-index": "bmi",
    "body-temperature": "(body|core)?temp(erature)?",
    "skin-temperature": "skintemp",
    "sleep-duration": "sleep(time)?|asleep|slept|tst",
    "time-in-bed": "inbed|tib",
    "light-activity": "light(ly)?active|lpa",
    "moderate-activity": "(fairly|moderately)active|mpa",
    "vigorous-activity": "veryactive|vpa",
    "sedentary-time": "sedentary",
    "electrodermal-activity": "eda|gsr",
}
_FILLER_WORDS = {"total", "daily", "mean", "avg", "average", "value", "level", "n", "num", "of", "per", "day"}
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
_ONLY_UNITS = ("{steps}", "{flights}", "/min", "mm[Hg]", "1")
"""No other unit is in use for the properties that have these."""
_UNIT_WORDS = {
    "kg": "kg", "kgs": "kg", "lb": "[lb_av]", "lbs": "[lb_av]", "pounds": "[lb_av]", "cm": "cm", "mm": "mm",
    "km": "km", "miles": "[mi_i]", "inches": "[in_i]", "meters": "m", "metres": "m", "minutes": "min", "mins": "min",
    "hours": "h", "hrs": "h", "seconds": "s", "secs": "s", "sec": "s", "ms": "ms", "mgdl": "mg/dL", "mgl": "mg/L",
    "mmoll": "mmol/L", "mmolmol": "mmol/mol", "umoll": "umol/L", "gdl": "g/dL", "ngml": "ng/mL", "pgml": "pg/mL",
    "mmhg": "mm[Hg]", "bpm": "/min", "degc": "Cel", "celsius": "Cel", "degf": "[degF]", "fahrenheit": "[degF]",
    "pct": "%", "percent": "%", "%": "%", "kcal": "kcal", "ml": "mL", "mg": "mg", "grams": "g", "kgm2": "kg/m2",
}  # fmt: skip
_SHORT_UNIT_WORDS = {
    "m": "m", "mi": "[mi_i]", "in": "[in_i]", "min": "min", "h": "h", "hr": "h", "s": "s", "c": "Cel", "f": "[degF]",
    "g": "g", "l": "L", "mmol": "mmol/L", "cal": "kcal", "count": "",
}  # fmt: skip
"""These are units only in brackets, or after the name of a property that they measure."""
_CONCENTRATION = re.compile(r"[kmunp]?(g|mol|U)/([dm]?L|m?mol)")
_BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
_PLAUSIBLE_SHARE = 0.9
_MINUTES_A_DAY = 1_440
_LONGEST_NAME = 60


def slug(text: str) -> str:
    """Lower-case words and hyphens, as properties and attributes are named."""
    plain = unicodedata.normalize("NFKD", text.replace("ß", "ss")).encode("ascii", "ignore").decode()
    split = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]{2})", "-", plain).lower()
    name = re.sub(r"[^a-z0-9]+", "-", split)[:_LONGEST_NAME].strip("-")
    return name if name[:1].isalpha() else f"item-{name}".strip("-")


def unit_code(text: str) -> str:
    """The UCUM code of a unit that is recognised, and else nothing."""
    key = "".join(words_of(text.replace("µ", "u").replace("²", "2")))
    if code := _UNIT_WORDS.get(key) or _SHORT_UNIT_WORDS.get(key):
        return "/min" if text.strip().startswith(("/", "1/")) and code == "min" else code
    code = ucum(text.replace("µ", "u"))
    return code if code != text.strip() or _CONCENTRATION.fullmatch(code) or code in ("m/s", "N", "uS", "lx") else ""


def _readings(name: str) -> list[tuple[str, str, bool]]:
    """The ways to split a name into what is measured and a unit, each with whether the unit is beyond doubt."""
    if found := _BRACKETED.fullmatch(name):
        unit = unit_code(found[2])
        return [(found[1], unit, True) if unit else (name, "", True)]
    words, readings = words_of(name), [(name, "", False)]
    for size in (3, 2, 1):
        tail = "".join(words[-size:])
        if len(words) > size and (tail in _UNIT_WORDS or tail in _SHORT_UNIT_WORDS):
            unit = _UNIT_WORDS.get(tail) or _SHORT_UNIT_WORDS[tail]
            readings.append((" ".join(words[:-size]), unit, tail in _UNIT_WORDS))
    for position, word in enumerate(words[:-1]):
        if word in ("minutes", "hours"):
            readings.append((" ".join(words[:position] + words[position + 1 :]), _UNIT_WORDS[word], True))
    return readings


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
            stem, unit, _ = next((each for each in _readings(column.name) if each[2]), (column.name, "", False))
            name = stem if _BRACKETED.fullmatch(column.name) else column.name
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
        for stem, named_unit, _ in _readings(column.name):
            key = "".join(word for word in words_of(stem) if word not in _FILLER_WORDS)
            for observed in self.vocabulary.values():
                names = "|".join(filter(None, [name_key(observed.name), _SYNONYMS.get(observed.name)]))
                if observed.unit is None or observed.name in self.taken or not re.fullmatch(names, key):
                    continue
                # Without a tracker's steps beside them, calories may as well have been eaten.
                if key == "calories" and not any("step" in name.lower() for name in beside):
                    continue
                if observed.whole and not column.is_whole:
                    continue
                if units and all(_converts(unit, observed) for unit in units):
                    if len(units) > 1 or _is_plausible(numbers, units[0], observed):
                        return observed, ""
                elif not units:
                    unit = named_unit or self._evident_unit(observed, numbers)
                    if unit and _converts(unit, observed) and _is_plausible(numbers, unit, observed):
                        return observed, unit
        return None

    def _evident_unit(self, observed: Property, numbers: pd.Series) -> str:
        if observed.unit in _ONLY_UNITS or observed in self.vocabulary.declared:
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


def _converts(unit: str, observed: Property) -> bool:
    with suppress(UnitError):
        to_canonical([], unit, observed)
        return True
    return False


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
