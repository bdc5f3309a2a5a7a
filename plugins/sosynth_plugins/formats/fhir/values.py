"""The values in one Observation: what was measured, when, and how much."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from sosynth.plugin import Property, Vocabulary, period_length, unit_is_implied
from sosynth_plugins.formats.fhir.codings import CodedProperty, CodeResolver, describe, untyped_code
from sosynth_plugins.formats.fhir.terms import DELETED, UCUM, JsonObject, status_of, text
from sosynth_plugins.formats.health_records import (
    ABSENT,
    BOUND,
    NO_UNIT,
    NOT_A_QUANTITY,
    NOT_MODELLED,
    minutes_between,
    next_day,
    parse_time,
)

if TYPE_CHECKING:
    from sosynth_plugins.formats.tables.mapping import CodeMapping

ParsedValue = tuple[str, str, str, float | str, str]
"""Property, time, end, value and unit."""
TimeSpan = tuple[str, str]

_NO_VALUE = "a heading with no value of its own"
_VOID = {"entered-in-error": "entered in error", "cancelled": "cancelled", DELETED: "deleted"}
_PER_DAY = re.compile(r"/(d|day|\(24\.h\)|24h)$")
_PARTIAL_DATE = re.compile(r"\d{4}(-\d\d)?")
_DATE_LENGTH = len("2000-01-01")
_LONGEST_DAY_MINUTES = 25 * 60


class ObservationParser:
    """Reads Observations against one vocabulary, the user's mapped codes, and the zone that the user named."""

    def __init__(
        self,
        vocabulary: Vocabulary,
        mapped: Mapping[str, "CodeMapping"] | None = None,
        zone: ZoneInfo | None = None,
        per_person: bool = False,
    ) -> None:
        self._codes, self._zone, self._per_person = CodeResolver(vocabulary, mapped or {}), zone, per_person
        self.untyped: dict[str, Property] = {}
        """With `per_person`, the properties of codes that nothing declares."""
        self.unmatched: Counter[tuple[str, str, str]] = Counter()
        """Values of no known property, by code, display text and unit."""

    def values(self, observation: JsonObject) -> Iterator[ParsedValue | str]:
        """Each value of the Observation and its components, or the reason why it is left out."""
        void, span = _void_reason(observation), None
        for part in _parts(observation):
            code, sampled = self._code(part), part.get("valueSampledData")
            if void or not code:
                yield from (void or self._unmatched(part) for _ in (_points(sampled) if sampled else [part]))
                continue
            span = span or _effective(observation)
            if sampled:
                yield from _samples(sampled, code, span)
            else:
                yield self._value(part, code, span)

    def revised_values(self, observation: JsonObject) -> list[tuple[str, str]]:
        """The property and time of each value, whatever the status. Both are empty where there is none."""
        span = _effective(observation)
        codes = filter(None, map(self._code, _parts(observation)))
        if isinstance(span, str):
            return [("", "")]
        starts = [(code.name, self._with_period(span, code.period)[0]) for code in codes]
        return starts or [("", "")]

    def _code(self, part: JsonObject) -> CodedProperty | None:
        code = self._codes.resolve(part.get("code"))
        if not self._per_person or (code and code.observed):
            return code
        key = _value_key(part)
        if key in ("valueString", "valueCodeableConcept"):
            code = untyped_code(part.get("code"), None, code)
        elif key in ("valueQuantity", "valueInteger", "valueSampledData"):
            code = untyped_code(part.get("code"), _unit(_quantity(part)), code)
        else:
            return None
        if code and code.observed:
            self.untyped[code.name] = code.observed
        return code

    def _unmatched(self, part: JsonObject) -> str:
        if not _value_key(part):
            return NOT_MODELLED if "dataAbsentReason" in part else _NO_VALUE
        quantity = _quantity(part)
        self.unmatched[*describe(part.get("code")), text(quantity.get("code") or quantity.get("unit"))] += 1
        return NOT_MODELLED

    def _value(self, part: JsonObject, code: CodedProperty, span: TimeSpan | str) -> ParsedValue | str:
        observed = code.observed
        key = "valueQuantity" if part.get("valueQuantity") else _value_key(part)
        amount: tuple[float | str, str] | str
        if not key:
            return ABSENT
        if key == "valueQuantity":
            amount = _amount(part[key], code)
        elif key == "valueInteger":
            amount = _amount({"value": part[key]}, code)
        elif key == "valueString" and not (observed and observed.unit):
            amount = text(part[key]), ""
        elif key == "valueCodeableConcept" and observed and not observed.unit:
            state, display = describe(part[key])
            amount = display or state.rpartition("|")[2], ""
        elif key == "valuePeriod" and observed and observed.unit == "min":
            span = _period(part[key])
            if isinstance(span, str):
                return span
            amount = (minutes_between(*span), "min") if part[key].get("start") and span[1] else "an open period"
        else:
            return NOT_A_QUANTITY
        if isinstance(amount, str):
            return amount
        if isinstance(span, str):
            return span
        (value, unit), (time, end), period = amount, span, code.period
        if observed and observed.cumulative and _PER_DAY.search(unit) and not _PER_DAY.search(observed.unit or ""):
            if end and minutes_between(time, end) > _LONGEST_DAY_MINUTES:
                return "a daily mean over several days"
            unit, period = _PER_DAY.sub("", unit), "day"
        return code.name, *self._with_period(span, period), value, unit

    def _with_period(self, span: TimeSpan, period: str | None) -> TimeSpan:
        """An instant as the calendar day in which it lies, or as another period that starts at it."""
        time, end = span
        if not period or end not in ("", time):
            return span
        if period != "day":
            length = period_length(period)
            return time, (parse_time(time) + length).isoformat() if length else ""
        moment = parse_time(time)
        if self._zone and moment.utcoffset() == timedelta(0):
            midnight = moment.astimezone(self._zone).date().isoformat()  # The core gives it the zone's offset.
        else:
            midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0).isoformat()
        return midnight, next_day(midnight)


def _parts(observation: JsonObject) -> tuple[JsonObject, ...]:
    """The elements that may hold a value."""
    components = observation.get("component")
    if not components:
        return (observation,)
    return (observation, *components) if _value_key(observation) else tuple(components)


def withdraws(observation: JsonObject) -> bool:
    """Whether this version says that the Observation has no value."""
    return status_of(observation) in _VOID or "dataAbsentReason" in observation


def _void_reason(observation: JsonObject) -> str | None:
    if observation.get("modifierExtension"):
        return "changed in meaning by a modifier extension"
    if observation.get("focus"):
        return "about something other than its subject"
    return _VOID.get(status_of(observation))


def _value_key(part: JsonObject) -> str:
    return next((key for key in part if key.startswith("value") and part[key] is not None), "")


def _quantity(part: JsonObject) -> JsonObject:
    quantity: JsonObject = part.get("valueQuantity") or part.get("valueSampledData", {}).get("origin", {})
    return quantity


def _unit(quantity: JsonObject) -> str:
    coded = quantity.get("code") if quantity.get("system", UCUM) == UCUM else None
    return text(coded or quantity.get("unit") or quantity.get("code"))


def _amount(quantity: JsonObject, code: CodedProperty) -> tuple[float | str, str] | str:
    number = quantity.get("value")
    if number is None:
        return ABSENT
    if quantity.get("comparator"):
        return BOUND
    unit = _unit(quantity) or code.unit
    if not unit and code.observed and not unit_is_implied(code.observed):
        return NO_UNIT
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
    points, origin = _points(sampled), _amount(sampled["origin"], code)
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
