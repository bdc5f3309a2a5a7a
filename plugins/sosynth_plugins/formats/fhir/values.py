"""The values in one Observation: what was measured, when, and how much."""

import re
from collections.abc import Iterator
from datetime import timedelta
from functools import lru_cache
from typing import NamedTuple

from sosynth.plugin import Property, Vocabulary
from sosynth_plugins.formats.fhir.terms import LABEL, LOINC, PROPERTIES, UCUM, JsonObject, text
from sosynth_plugins.formats.health_records import ABSENT, NOT_MODELLED, minutes_between, next_day, parse_time

ParsedValue = tuple[str, str, str, float | str, str]
"""Property, time, end, value and unit."""
TimeSpan = tuple[str, str]

BOUND = "only a bound, such as <5"
_VOID = {"entered-in-error": "entered in error", "cancelled": "cancelled"}
_LOINC = {LOINC, "https://loinc.org", "http://loinc.org/", "https://loinc.org/", "urn:oid:2.16.840.1.113883.6.1"}
_EXERCISES = {"LA11834-1": "Walking", "LA11836-6": "Running", "LA11837-4": "Cycling", "LA11838-2": "Swimming"}
_GATEKEEPER = {"floor-climbed": "flights-climbed"}
_GENERAL = ("heart-rate", "sleep-duration")
"""Their codes often stand beside a more exact one, such as that of the resting heart rate."""
_OBVIOUS_UNITS = ("1", "/min", "mm[Hg]")
_PER_DAY = re.compile(r"/(d|day|\(24\.h\)|24h)$")
_MIDNIGHT = re.compile(r"T00:00:00(\.0+)?($|[Z+-])")
_PARTIAL_DATE = re.compile(r"\d{4}(-\d\d)?")
_DATE_LENGTH = len("2000-01-01")


class CodedProperty(NamedTuple):
    name: str
    observed: Property | None
    """Missing for a code of our own system that has not been declared yet."""
    daily: bool = False


class ObservationParser:
    """Reads Observations against one vocabulary."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._coding = lru_cache(maxsize=4096)(self._look_up)

    def values(self, observation: JsonObject) -> Iterator[ParsedValue | str]:
        """Each value of the Observation and its components, or the reason why it is left out."""
        parts = observation.get("component")
        if not parts:
            parts = (observation,)
        elif _value_key(observation):
            parts = (observation, *parts)
        void, span = _void_reason(observation), None
        for part in parts:
            code, sampled = self._code(part.get("code")), part.get("valueSampledData")
            if void or not code:
                yield from (void or NOT_MODELLED for _ in (_points(sampled) if sampled else [part]))
                continue
            span = span or _effective(observation)
            if sampled:
                yield from _samples(sampled, code, span)
            else:
                yield _value(part, code, span)

    def _code(self, concept: JsonObject | None) -> CodedProperty | None:
        best = None
        for coding in concept.get("coding", ()) if concept else ():
            system = coding.get("system")
            if found := self._coding(system, coding.get("code")):
                if system == PROPERTIES:
                    return found
                if not best or best.name in _GENERAL:
                    best = found
        return best

    def _look_up(self, system: str | None, code: str | None) -> CodedProperty | None:
        code = text(code).strip()
        if system in _LOINC:
            observed = self._vocabulary.by_loinc.get(code)
            return CodedProperty(observed.name, observed, code == observed.daily_loinc) if observed else None
        name = code if system == PROPERTIES else _GATEKEEPER.get(code)
        return CodedProperty(name, self._vocabulary.get(name)) if name else None


def label_of(observation: JsonObject) -> str:
    """Our own label, or the kind of exercise whose components these are."""
    for each in observation.get("extension", ()):
        if each.get("url") == LABEL:
            return text(each.get("valueString"))
    if "component" in observation:
        for concept in (observation.get("valueCodeableConcept"), observation.get("code")):
            for coding in concept.get("coding", ()) if concept else ():
                if coding.get("system") in _LOINC and coding.get("code") in _EXERCISES:
                    return _EXERCISES[coding["code"]]
    return ""


def _void_reason(observation: JsonObject) -> str | None:
    if observation.get("modifierExtension"):
        return "changed in meaning by a modifier extension"
    if observation.get("focus"):
        return "about something other than its subject"
    return _VOID.get(observation.get("status", ""))


def _value_key(part: JsonObject) -> str:
    return next((key for key in part if key.startswith("value") and part[key] is not None), "")


def _value(part: JsonObject, code: CodedProperty, span: TimeSpan | str) -> ParsedValue | str:
    observed = code.observed
    key = "valueQuantity" if part.get("valueQuantity") else _value_key(part)
    amount: tuple[float | str, str] | str
    if not key:
        return ABSENT
    if key == "valueQuantity":
        amount = _amount(part[key], observed)
    elif key == "valueInteger":
        amount = _amount({"value": part[key]}, observed)
    elif key == "valueString" and not (observed and observed.unit):
        amount = text(part[key]), ""
    elif key == "valuePeriod" and observed and observed.unit == "min":
        span = _period(part[key])
        if isinstance(span, str):
            return span
        amount = (minutes_between(*span), "min") if part[key].get("start") and span[1] else "an open period"
    else:
        return "not a quantity"
    if isinstance(amount, str):
        return amount
    if isinstance(span, str):
        return span
    (value, unit), (time, end), daily = amount, span, code.daily
    if observed and observed.cumulative and _PER_DAY.search(unit) and not _PER_DAY.search(observed.unit or ""):
        if end and minutes_between(time, end) > 25 * 60:
            return "a daily mean over several days"
        unit, daily = _PER_DAY.sub("", unit), True
    if daily and not end and _MIDNIGHT.search(time):
        end = next_day(time)
    return code.name, time, end, value, unit


def _amount(quantity: JsonObject, observed: Property | None) -> tuple[float | str, str] | str:
    number = quantity.get("value")
    if number is None:
        return ABSENT
    if quantity.get("comparator"):
        return BOUND
    coded = quantity.get("code") if quantity.get("system", UCUM) == UCUM else None
    unit = text(coded or quantity.get("unit") or quantity.get("code"))
    if not unit and observed and not observed.whole and observed.unit not in _OBVIOUS_UNITS:
        return "no unit"
    return (float(number) if type(number) in (int, float) else text(number)), unit


def _effective(observation: JsonObject) -> TimeSpan | str:
    if time := observation.get("effectiveDateTime") or observation.get("effectiveInstant"):
        return _span(text(time), "")
    if period := observation.get("effectivePeriod"):
        return _period(period)
    if timing := observation.get("effectiveTiming"):
        events = timing.get("event") or ()
        if events:
            return _span(text(events[0]), "") if len(events) == 1 else "several times for one value"
        return _period(timing.get("repeat", {}).get("boundsPeriod", {}))
    # GATEKEEPER gives an exercise no time but the period that is its duration.
    periods = [each["valuePeriod"] for each in observation.get("component", ()) if "valuePeriod" in each]
    return _period(periods[0] if len(periods) == 1 else {})


def _period(period: JsonObject) -> TimeSpan | str:
    start, end = text(period.get("start")), text(period.get("end"))
    return _span(start, end) if start else _span(end, "")


def _span(start: str, end: str) -> TimeSpan | str:
    """A date stands for its whole day, also at the end of a period."""
    if not start:
        return "no time"
    last = end or start
    if len(start) <= _DATE_LENGTH or len(last) <= _DATE_LENGTH:
        if _PARTIAL_DATE.fullmatch(start) or _PARTIAL_DATE.fullmatch(last):
            return "only a month or a year for a time"
        if len(last) == _DATE_LENGTH:
            try:
                return start, next_day(last)
            except ValueError:
                pass  # The core words the message for a time that it cannot read.
    return start, end


def _points(sampled: JsonObject) -> Iterator[str]:
    return (found[0] for found in re.finditer(r"\S+", text(sampled.get("data")).strip() or "E"))


def _samples(sampled: JsonObject, code: CodedProperty, span: TimeSpan | str) -> Iterator[ParsedValue | str]:
    points, origin = _points(sampled), _amount(sampled["origin"], code.observed)
    if sampled.get("dimensions", 1) != 1:
        origin = "samples with several dimensions"
    if isinstance(origin, str) or isinstance(span, str):
        yield from (origin if isinstance(origin, str) else str(span) for _ in points)
        return
    start, step = parse_time(span[0]), timedelta(milliseconds=sampled["period"])
    if step <= timedelta(0):
        raise ValueError("the period between samples must be above zero")
    zero, factor = float(origin[0]), float(sampled.get("factor", 1))
    cumulative = code.observed and code.observed.cumulative
    for position, point in enumerate(points):
        if point in ("E", "L", "U"):
            yield ABSENT if point == "E" else BOUND
            continue
        time = start + timedelta(milliseconds=position * sampled["period"])
        end = (time + step).isoformat() if cumulative else ""
        yield code.name, time.isoformat(), end, float(f"{zero + factor * float(point):.15g}"), origin[1]
