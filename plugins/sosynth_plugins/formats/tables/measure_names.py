"""What the name of a column, or of a long table's code, says of its property and its unit."""

import re
import unicodedata
from contextlib import suppress

from sosynth.plugin import Property, UnitError, Vocabulary, to_canonical, ucum, untyped_property, untyped_stem
from sosynth_plugins.formats.tables.column_names import words_of
from sosynth_plugins.formats.tables.table import name_key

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
ONLY_UNITS = ("{steps}", "{flights}", "/min", "mm[Hg]", "1")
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
BRACKETED = re.compile(r"(.+?)\s*[(\[]([^()\[\]]+)[)\]]")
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


def unit_readings(name: str) -> list[tuple[str, str, bool]]:
    """The ways to split a name into what is measured and a unit, each with whether the unit is beyond doubt."""
    if found := BRACKETED.fullmatch(name):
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


def converts(unit: str, observed: Property) -> bool:
    with suppress(UnitError):
        to_canonical([], unit, observed)
        return True
    return False


def measure_key(stem: str) -> str:
    return "".join(word for word in words_of(stem) if word not in _FILLER_WORDS)


def properties_named(stem: str, vocabulary: Vocabulary) -> list[Property]:
    key = measure_key(stem)
    return [
        observed
        for observed in vocabulary.values()
        if key == name_key(observed.name) or re.fullmatch(_SYNONYMS.get(observed.name, "(?!)"), key)
    ]


def property_by_name(name: str, unit_cell: str, vocabulary: Vocabulary) -> tuple[Property, str]:
    """With the unit of its numbers. It is an untyped one unless the name and the unit leave no doubt."""
    stated = unit_code(unit_cell) or ucum(unit_cell)
    for stem, named_unit, _ in unit_readings(name):
        for observed in properties_named(stem, vocabulary):
            is_implied = observed.unit in (None, *ONLY_UNITS) or observed in vocabulary.declared
            unit = stated or named_unit
            if not untyped_stem(observed.name) and (converts(unit, observed) if unit else is_implied):
                return observed, unit
    named_unit = next((unit for _, unit, is_sure in unit_readings(name) if is_sure), "")
    return untyped_property(own_stem(name), stated or named_unit or "1"), ""


def own_stem(name: str) -> str:
    """What the user's own measure is called, without a unit in brackets."""
    return slug(unit_readings(name)[0][0])
