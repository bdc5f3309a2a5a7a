"""The code systems, codes and extensions that both directions use."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from sosynth.plugin import Property, iri

JsonObject = dict[str, Any]

LOINC = "http://loinc.org"
UCUM = "http://unitsofmeasure.org"
HTEST = {"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}

BASE = "https://w3id.org/sosynth/fhir/"
PROPERTIES = f"{BASE}CodeSystem/property"
"""Our own code system, whose codes are the short names of properties."""
NAME = f"{BASE}name"
"""The identifier system for the name of a subject, sensor or episode that is not the resource's id."""
LABEL = f"{BASE}StructureDefinition/label"
ATTRIBUTE = iri("attr:")
"""With an attribute's name, the URL of an extension on a Patient."""

DELETED = "deleted"
"""Not one of FHIR's statuses. It marks the stand-in for an Observation that a Bundle's entry deletes."""

PRESSURE_PANEL = "85354-9"
PRESSURES = ("systolic-pressure", "diastolic-pressure")
GENDERS = ("female", "male", "other")

_VALUE_KEYS = {str: "valueString", bool: "valueBoolean", float: "valueDecimal", int: "valueDecimal"}
_FIELD_TYPES = {"unit": str, "minimum": float, "maximum": float, "whole": bool, "cumulative": bool, "molar_mass": float}
_FIELD_TYPES |= {"loinc": str, "daily_loinc": str}


def text(value: object) -> str:
    """A JSON value that must be a string, if it is there at all."""
    if value is None:
        return ""
    if not isinstance(value, str):
        raise TypeError("a string is expected")
    # JSON can spell half a surrogate pair, which no later step could write.
    return value if value.isascii() else value.encode().decode()


def status_of(observation: JsonObject) -> str:
    """In lower case, so that a misspelt `Entered-In-Error` does not pass for a valid result."""
    return text(observation.get("status")).strip().lower()


def is_synthetic(resource: JsonObject) -> bool:
    """HTEST belongs in `meta.security`, but HL7's own examples also put it in `meta.tag`."""
    meta = resource.get("meta")
    if isinstance(meta, dict):
        for key in ("security", "tag"):
            if isinstance(codings := meta.get(key), list):
                for each in codings:
                    if isinstance(each, dict) and each.get("code") == HTEST["code"]:
                        return True
    return False


def code_system(declared: Iterable[Property]) -> JsonObject:
    """The part of our code system that a user declared, with all that an import needs to declare it again."""
    kinds = _FIELD_TYPES | {"alternative_loinc": str}
    return {
        "url": PROPERTIES,
        "status": "active",
        "content": "fragment",
        "property": [{"code": key, "type": _VALUE_KEYS[kind][len("value") :].lower()} for key, kind in kinds.items()],
        "concept": [_to_concept(each) for each in declared],
    }


def _to_concept(declared: Property) -> JsonObject:
    plain = asdict(Property(declared.name, None))
    fields = [(key, value) for key, value in asdict(declared).items() if key in _FIELD_TYPES and value != plain[key]]
    fields += [("alternative_loinc", code) for code in declared.alternative_loinc]
    concept = {
        "code": declared.name,
        "display": declared.label,
        "definition": declared.definition,
        "property": [{"code": key, _VALUE_KEYS[type(value)]: value} for key, value in fields],
    }
    return {key: value for key, value in concept.items() if value}


def from_concept(concept: JsonObject) -> Property:
    stated = concept.get("property", ())
    fields: dict[str, Any] = {"unit": None}
    for each in stated:
        if kind := _FIELD_TYPES.get(each["code"]):
            fields[each["code"]] = (text if kind is str else kind)(each[_VALUE_KEYS[kind]])
    return Property(
        name=text(concept["code"]),
        label=text(concept.get("display")),
        definition=text(concept.get("definition")),
        alternative_loinc=tuple(text(each["valueString"]) for each in stated if each["code"] == "alternative_loinc"),
        **fields,
    )
