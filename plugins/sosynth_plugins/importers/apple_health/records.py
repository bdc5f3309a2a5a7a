"""From the elements of an export to rows."""

import re
from contextlib import suppress
from datetime import timedelta
from typing import Any
from zoneinfo import ZoneInfo

import pandas as pd

from sosynth.plugin import Batch, Problem, Source, Vocabulary, unit_is_implied
from sosynth_plugins.formats.health_records import (
    ABSENT,
    BATCH_ROWS,
    NO_UNIT,
    NOT_MODELLED,
    age_band_on,
    as_rows,
    dates_of,
    minutes_between,
    next_day,
    parse_time,
)
from sosynth_plugins.importers.apple_health.zones import find_zone, on_local_clocks

QUANTITIES = {
    f"HKQuantityTypeIdentifier{kind}": name
    for kind, name in {
        "StepCount": "steps",
        "DistanceWalkingRunning": "distance",
        "DistanceCycling": "cycling-distance",
        "FlightsClimbed": "flights-climbed",
        "ActiveEnergyBurned": "active-calories",
        "BasalEnergyBurned": "resting-calories",
        "AppleExerciseTime": "exercise-duration",
        "AppleStandTime": "standing-time",
        "WalkingSpeed": "walking-speed",
        "HeartRate": "heart-rate",
        "RestingHeartRate": "resting-heart-rate",
        "HeartRateVariabilitySDNN": "hrv-sdnn",
        "BloodPressureSystolic": "systolic-pressure",
        "BloodPressureDiastolic": "diastolic-pressure",
        "BloodGlucose": "glucose",
        "OxygenSaturation": "oxygen-saturation",
        "RespiratoryRate": "respiratory-rate",
        "BodyTemperature": "body-temperature",
        "AppleSleepingWristTemperature": "skin-temperature",
        "BodyMass": "body-weight",
        "Height": "body-height",
        "BodyMassIndex": "body-mass-index",
        "BodyFatPercentage": "body-fat",
        "VO2Max": "vo2-max",
        "DietaryWater": "fluid-intake",
        "DietaryCaffeine": "caffeine-intake",
    }.items()
}
SLEEP = {
    f"HKCategoryValueSleepAnalysis{stage}": name
    for stage, name in {
        "InBed": "time-in-bed",
        "Awake": "time-awake",
        "Asleep": "sleep-duration",
        "AsleepUnspecified": "sleep-duration",
        "AsleepCore": "light-sleep",
        "AsleepDeep": "deep-sleep",
        "AsleepREM": "rem-sleep",
    }.items()
}
_SLEEP_STAGES = ("light-sleep", "deep-sleep", "rem-sleep")
_DISTANCES = {"Walking": "distance", "Running": "distance", "Hiking": "distance", "Cycling": "cycling-distance"}
_SEXES = {f"HKBiologicalSex{sex.title()}": sex for sex in ("female", "male", "other")}
_UNREAD = ("ClinicalRecord", "Audiogram", "VisionPrescription")
_COLUMNS = ("property", "time", "end", "value", "unit", "sensor", "label", "line")
_NO_ZONE = (
    "Apple Health writes every time with the UTC offset of the day of export, so times across a change of the clocks "
    "are an hour off; --timezone names the zone in which they were recorded"
)
_MOLAR_MASS = re.compile(r"<[\d.]*>")

XmlAttributes = dict[str, str]


class RowCollector:
    """Collects one export's rows. `zone` is that of the records that name none."""

    def __init__(self, source: Source, vocabulary: Vocabulary, zone: ZoneInfo | None) -> None:
        self._vocabulary, self._default_zone = vocabulary, zone
        self._zones: list[ZoneInfo | None] = []
        """Of each row."""
        self._open_depth, self._open_rows, self._open_zone = 0, 0, zone
        """Of the Record or Workout that is being read, whose metadata may yet name its zone. Depth 0 is none."""
        self._batch = Batch(source)
        self._rows: list[tuple[Any, ...]] = []
        self._characteristics: XmlAttributes = {}
        self._first_days: list[str] = []
        self._workout: XmlAttributes = {}
        self._workout_totals: set[str] = set()

    @property
    def full(self) -> bool:
        return len(self._rows) >= BATCH_ROWS

    def take(self, last: bool = False) -> Batch:
        """What has been collected since the last call."""
        batch, self._batch = self._batch, Batch(self._batch.source)
        count = len(self._rows) - (0 if last else self._open_rows)
        batch.rows = on_local_clocks(as_rows(self._rows[:count], _COLUMNS), self._zones[:count])
        del self._rows[:count], self._zones[:count]
        if len(batch.rows) and len(days := dates_of(batch.rows["time"])):
            self._first_days.append(days.min())
        if last and not self._default_zone:
            batch.notes.append(_NO_ZONE)
        if last:
            born = self._characteristics.get("HKCharacteristicTypeIdentifierDateOfBirth", "")
            attributes = {
                "sex": _SEXES.get(self._characteristics.get("HKCharacteristicTypeIdentifierBiologicalSex", "")),
                "age-band": age_band_on(min(self._first_days, default=""), born),
            }
            batch.attributes = pd.DataFrame(
                [each for each in attributes.items() if each[1]], columns=["attribute", "value"]
            )
        return batch

    def visit(self, name: str, element: XmlAttributes, depth: int, line: int) -> None:
        if depth <= self._open_depth or name in ("Record", "Workout"):
            self._open_depth = depth if name in ("Record", "Workout") else 0
            self._open_rows, self._open_zone = 0, self._default_zone
        try:
            # The Records in a Correlation also stand alone, and the core drops exact repeats.
            if name == "Record":
                self._record(element, line)
            elif name == "MetadataEntry":
                if element.get("key") == "HKTimeZone" and depth == self._open_depth + 1:
                    self._set_zone(find_zone(element.get("value", "")) or self._default_zone)
            elif name == "Workout":
                self._start_workout(element, line)
            elif name == "WorkoutStatistics":
                # Deeper ones are about one part of the workout.
                observed = QUANTITIES.get(element.get("type", "")) if depth == 3 and "sum" in element else None
                self._total(observed, element.get("sum", ""), element.get("unit", ""), line)
            elif name == "ActivitySummary":
                self._summary(element, line)
            elif name == "Me":
                self._characteristics = element
            elif name in _UNREAD:
                self._batch.skipped[NOT_MODELLED] += 1
        except (ValueError, TypeError, OverflowError):
            self._batch.problems.append(
                Problem(f"{self._batch.source.name}:{line}", f"cannot read this {name}'s dates")
            )

    def _set_zone(self, zone: ZoneInfo | None) -> None:
        self._open_zone = zone
        self._zones[len(self._zones) - self._open_rows :] = [zone] * self._open_rows

    def _add(self, name: str, start: str, end: str, value: str, unit: str, sensor: str, label: str, line: int) -> None:
        if not unit and not unit_is_implied(self._vocabulary[name]):
            self._batch.skipped[NO_UNIT] += 1
            return
        self._rows.append((name, start, "" if end == start else end, value, unit, sensor, label, line))
        self._zones.append(self._open_zone)
        if self._open_depth:
            self._open_rows += 1

    def _record(self, element: XmlAttributes, line: int) -> None:
        start, end, value, unit = element.get("startDate", ""), element.get("endDate", ""), element.get("value", ""), ""
        if observed := QUANTITIES.get(element.get("type", "")):
            unit = element.get("unit", "")
            if unit == "%":
                value = _percent(value)
            elif observed == "glucose":
                unit = _MOLAR_MASS.sub("", unit)
            elif observed == "body-mass-index":
                unit = "kg/m2"  # HealthKit calls it a count.
        elif observed := SLEEP.get(value):
            value, unit = repr(minutes_between(start, end)), "min"
        else:
            self._batch.skipped[NOT_MODELLED] += 1
            return
        sensor = element.get("sourceName", "")
        for name in (observed, "sleep-duration") if observed in _SLEEP_STAGES else (observed,):
            self._add(name, start, end, value, unit, sensor, "", line)

    def _start_workout(self, element: XmlAttributes, line: int) -> None:
        self._workout, self._workout_totals = element | {"endDate": _workout_end(element)}, set()
        totals = {
            "duration": "exercise-duration",
            "totalDistance": _DISTANCES.get(_activity(element)),
            "totalEnergyBurned": "active-calories",
        }
        for key, observed in totals.items():
            if key in element:
                self._total(observed, element[key], element.get(f"{key}Unit", ""), line)

    def _total(self, observed: str | None, value: str, unit: str, line: int) -> None:
        """A workout's totals cover time that Records cover too. As another sensor's, that time counts once in a day."""
        if not observed:
            self._batch.skipped[NOT_MODELLED] += 1
        elif value == "0":
            self._batch.skipped[ABSENT] += 1
        elif observed in self._workout_totals:
            self._batch.skipped["a workout total given twice"] += 1
        else:
            element = self._workout
            self._workout_totals.add(observed)
            start, end = element.get("startDate", ""), element.get("endDate", "")
            sensor = f"{element.get('sourceName', '')} workouts".strip()
            self._add(observed, start, end, value, unit, sensor, _activity(element), line)

    def _summary(self, element: XmlAttributes, line: int) -> None:
        day = element.get("dateComponents", "")
        # Days before the watch was set up are listed with no goal and nothing measured.
        blank = not day or element.get("activeEnergyBurned") == element.get("activeEnergyBurnedGoal") == "0"
        end = "" if blank else next_day(day)
        for key, observed, unit in (
            ("activeEnergyBurned", "active-calories", element.get("activeEnergyBurnedUnit", "")),
            ("appleExerciseTime", "exercise-duration", "min"),
            ("appleStandHours", None, ""),
        ):
            if key in element and observed and not blank:
                self._add(observed, day, end, element[key], unit, "Activity summary", "", line)
            elif key in element:
                self._batch.skipped[ABSENT if observed else NOT_MODELLED] += 1


def _activity(workout: XmlAttributes) -> str:
    return workout.get("workoutActivityType", "").removeprefix("HKWorkoutActivityType")


def _workout_end(workout: XmlAttributes) -> str:
    """Dates are cut to whole seconds and the duration is not. Where it then does not fit, the end is rounded up."""
    end = workout.get("endDate", "")
    with suppress(ValueError, KeyError):
        excess = 60 * (float(workout["duration"]) - minutes_between(workout["startDate"], end))
        if workout["durationUnit"] == "min" and 0 < excess < 1:
            return (parse_time(end) + timedelta(seconds=1)).isoformat()
    return end


def _percent(value: str) -> str:
    """HealthKit's percentages are fractions. One above 1 was written by an app that did not know."""
    with suppress(ValueError):
        if float(value) <= 1:
            return f"{float(value) * 100:.15g}"
    return value
