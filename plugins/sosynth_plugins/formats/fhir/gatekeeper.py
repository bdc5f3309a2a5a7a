"""Samsung Health as the GATEKEEPER project converts it, rewritten as Observations that say what they mean.

Its codes are local, and some units are not what they say: energy is labelled kcal/s and milliseconds are labelled s.
"""

from collections.abc import Callable
from datetime import timedelta

from sosynth.plugin import Property
from sosynth_plugins.formats.fhir.terms import LABEL, PROPERTIES, JsonObject, text
from sosynth_plugins.formats.health_records import parse_time

_BASE = "https://opensource.samsung.com/projects/helifit/"
_SYSTEMS = ("http://local-system", "http://samsung/live-data")
_EXERCISE = "LA11834-1"
"""LOINC's answer `Walking`, which the converter puts on every exercise beside the real kind."""
_ON_FOOT = ("", "Walking", "Running")
_AS_STATED = ""

_CODES: dict[str, tuple[str, str | None, str]] = {
    # Local code: the property, its unit if it has to be declared, and the unit that the values really have.
    "glucose": ("glucose", None, _AS_STATED),
    "spo2": ("oxygen-saturation", None, _AS_STATED),
    "pulse": ("heart-rate", None, "/min"),
    "heart_rate": ("heart-rate", None, "/min"),
    "heart_rate_instantaneous": ("heart-rate", None, "/min"),
    "mean_heart_rate": ("heart-rate", None, "/min"),
    "heart_rate_min": ("minimum-heart-rate", "/min", "/min"),
    "min_heart_rate": ("minimum-heart-rate", "/min", "/min"),
    "heart_rate_max": ("maximum-heart-rate", "/min", "/min"),
    "max_heart_rate": ("maximum-heart-rate", "/min", "/min"),
    "heart_beat_count": ("heartbeat-count", "1", "1"),
    "mean": ("mean-arterial-pressure", "mm[Hg]", _AS_STATED),
    "height": ("body-height", None, _AS_STATED),
    "weight": ("body-weight", None, _AS_STATED),
    "body_fat": ("body-fat", None, _AS_STATED),
    "body_fat_mass": ("body-fat-mass", "kg", _AS_STATED),
    "muscle_mass": ("muscle-share", "%", _AS_STATED),
    "skeletal_muscle": ("skeletal-muscle-share", "%", _AS_STATED),
    "skeletal_muscle_mass": ("skeletal-muscle-mass", "%", _AS_STATED),
    "fat_free": ("fat-free-share", "%", _AS_STATED),
    "fat_free_mass": ("fat-free-mass", "kg", _AS_STATED),
    "total_body_water": ("total-body-water", "L", _AS_STATED),
    "basal_metabolic_rate": ("basal-metabolic-rate", "kcal/d", _AS_STATED),
    "vo2_max": ("vo2-max", None, _AS_STATED),
    "waterintake": ("fluid-intake", None, _AS_STATED),
    "caffeineintake": ("caffeinated-drink", "mL", _AS_STATED),
    "floorsclimbed": ("flights-climbed", None, "{flights}"),
    "duration": ("exercise-duration", None, "ms"),
    "calorie": ("active-calories", None, "kcal"),
    "mean_caloricburn_rate": ("burn-rate", "kcal/s", _AS_STATED),
    "max_caloricburn_rate": ("maximum-burn-rate", "kcal/s", _AS_STATED),
    "count": ("steps", None, "1"),
    "distance": ("distance", None, _AS_STATED),
    "incline_distance": ("uphill-distance", "m", _AS_STATED),
    "decline_distance": ("downhill-distance", "m", _AS_STATED),
    "speed": ("walking-speed", None, _AS_STATED),
    "mean_speed": ("walking-speed", None, _AS_STATED),
    "max_speed": ("maximum-speed", "m/s", _AS_STATED),
    "cadence": ("cadence", "/min", "/min"),
    "mean_cadence": ("cadence", "/min", "/min"),
    "max_cadence": ("maximum-cadence", "/min", "/min"),
    "mean_rpm": ("revolution-rate", "/min", "/min"),
    "max_rpm": ("maximum-revolution-rate", "/min", "/min"),
    "power": ("power", "W", _AS_STATED),
    "mean_power": ("power", "W", _AS_STATED),
    "max_power": ("maximum-power", "W", _AS_STATED),
    "altitude": ("altitude", "m", "m"),
    "altitude_gain": ("altitude-gain", "m", _AS_STATED),
    "altitude_loss": ("altitude-loss", "m", _AS_STATED),
    "min_altitude": ("minimum-altitude", "m", _AS_STATED),
    "max_altitude": ("maximum-altitude", "m", _AS_STATED),
    "accuracy": ("position-accuracy", "m", "m"),
    "meal_time": ("time-since-meal", "min", _AS_STATED),
    "meal_type": ("meal-type", None, _AS_STATED),
    "measurement_type": ("glucose-measurement-type", None, _AS_STATED),
    "sample_source_type": ("glucose-sample-source", None, _AS_STATED),
    "count_type": ("count-type", None, _AS_STATED),
    "40001": ("time-awake", None, _AS_STATED),
    "40002": ("light-sleep", None, _AS_STATED),
    "40003": ("deep-sleep", None, _AS_STATED),
    "40004": ("rem-sleep", None, _AS_STATED),
}
_NOT_ON_FOOT = {
    "steps": ("repetitions", "1"),
    "distance": ("exercise-distance", "m"),
    "walking-speed": ("speed", "m/s"),
}


def is_gatekeeper(observation: JsonObject) -> bool:
    return any(text(each.get("system")).startswith(_BASE) for each in observation.get("identifier", ()))


class GatekeeperAdapter:
    """Rewrites one file's Observations in place. `declare` is told of each property, with its unit."""

    def __init__(self, declare: Callable[[Property], None]) -> None:
        self._declare = declare
        self._exercises: dict[str, str] = {}
        """By id. The measures of an exercise follow it, and are `derivedFrom` it or from one another."""

    def rewrite(self, observation: JsonObject) -> None:
        if exercise := self._exercise(observation):
            self._exercises[text(observation.get("id"))] = exercise
            observation["extension"] = [{"url": LABEL, "valueString": exercise}]
        if period := observation.get("effectivePeriod"):
            _close_last_second(period)
        for element in (observation, *observation.get("component", ())):
            for coding in list(element.get("code", {}).get("coding", ())):
                code = text(coding.get("code")).removeprefix("live_data_")
                if coding.get("system") in _SYSTEMS and code in _CODES:
                    self._rewrite_value(element, code, exercise, observation)

    def _exercise(self, observation: JsonObject) -> str:
        codings = observation.get("code", {}).get("coding", ())
        if len(codings) == 2 and codings[0].get("code") == _EXERCISE:
            return text(codings[1].get("display"))
        parents = (text(each.get("reference")).rpartition("/")[2] for each in observation.get("derivedFrom", ()))
        return self._exercises.get(next(parents, ""), "")

    def _rewrite_value(self, element: JsonObject, code: str, exercise: str, observation: JsonObject) -> None:
        if not any(key.startswith("value") for key in element):
            return
        name, declared_unit, real_unit = _CODES[code]
        if exercise == "Cycling" and name == "distance":
            name = "cycling-distance"
        elif exercise not in _ON_FOOT and name in _NOT_ON_FOOT:
            name, declared_unit = _NOT_ON_FOOT[name]
        self._declare(Property(name, declared_unit))
        element["code"]["coding"].append({"system": PROPERTIES, "code": name})
        if code == "count_type" and "valueQuantity" in element:
            element["valueString"] = str(element.pop("valueQuantity")["value"])
        elif code == "meal_time" and "effectiveDateTime" in observation:
            since = parse_time(observation["effectiveDateTime"]) - parse_time(element.pop("valueDateTime"))
            element["valueQuantity"] = {"value": since / timedelta(minutes=1), "code": "min"}
        elif real_unit and "valueQuantity" in element:
            element["valueQuantity"] = {"value": element["valueQuantity"].get("value"), "code": real_unit}


def _close_last_second(period: JsonObject) -> None:
    """A bin from 03:00:00 to 03:09:59 lasts ten minutes."""
    start, end = text(period.get("start")), text(period.get("end"))
    if start[16:19] == ":00" and end[16:19] == ":59":
        period["end"] = (parse_time(end) + timedelta(seconds=1)).isoformat()
