"""From observations to FHIR resources. `FhirReader` turns them back into the same observations."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any
from urllib.parse import quote

import pandas as pd

from sosynth.plugin import Export, Property, Vocabulary, format_iso
from sosynth_plugins.formats.fhir import terms
from sosynth_plugins.formats.fhir.terms import JsonObject
from sosynth_plugins.formats.health_records import BATCH_ROWS

_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9.-]{0,63}")
_CONTEXT = ["subject", "time", "end", "offset", "end_offset", "sensor", "label", "episode"]
_HL7 = "http://terminology.hl7.org/CodeSystem/"
_VITAL_SIGNS = {*terms.PRESSURES, "heart-rate", "respiratory-rate", "oxygen-saturation", "body-temperature"}
_VITAL_SIGNS |= {"body-weight", "body-height", "body-mass-index"}
"""What R4 requires to carry the category `vital-signs`."""
_CATEGORY = {"category": [{"coding": [{"system": f"{_HL7}observation-category", "code": "vital-signs"}]}]}
_PANEL = {"coding": [{"system": terms.LOINC, "code": terms.PRESSURE_PANEL}], "text": "blood pressure"}
_ABSENT = {"dataAbsentReason": {"coding": [{"system": f"{_HL7}data-absent-reason", "code": "unknown"}]}}
_TEST_DATA = terms.HTEST | {"display": "test health data"}
_RESTRICTED = {"system": f"{_HL7}v3-Confidentiality", "code": "R", "display": "restricted"}


def security_labels(export: Export) -> JsonObject:
    """The `meta` of every resource and of their bundle, if they need one."""
    meta: JsonObject = {"security": [_TEST_DATA]} if export.origin == "synthetic" else {}
    if export.notice:
        tag = {"system": f"{terms.BASE}CodeSystem/notice", "code": "do-not-share", "display": export.notice}
        meta = {"security": [*meta.get("security", []), _RESTRICTED], "tag": [tag]}
    return {"meta": meta} if meta else {}


def resources(export: Export) -> Iterator[JsonObject]:
    """A data set's resources, grouped by type, each before those that refer to it. A time with no offset is UTC."""
    prefix = _hash_id(export.identifier)[:12]
    labels = security_labels(export)
    for each in _resources(export, prefix):
        yield each | labels


def _resources(export: Export, prefix: str) -> Iterator[JsonObject]:
    named = ["subject", "property", "sensor", "episode"]
    frame = pd.concat([batch.observations[named].drop_duplicates() for batch in export.batches()])
    used, subjects = set(frame["property"].unique()), frame["subject"].unique()
    if declared := [each for each in export.vocabulary.declared if each.name in used]:
        yield {"resourceType": "CodeSystem", "id": prefix, **terms.code_system(declared)}
    attributes = export.attributes.fillna("").to_dict("index")
    for subject in subjects:
        yield _patient(subject, attributes.get(subject, {}))
    for sensor in filter(None, frame["sensor"].unique()):
        yield _named("Device", sensor) | {"deviceName": [{"name": sensor, "type": "user-friendly-name"}]}
    for subject, episode in frame.loc[frame["episode"] != "", ["subject", "episode"]].drop_duplicates().to_numpy():
        yield _named("Encounter", episode, subject) | {
            "status": "finished",
            "class": {"system": f"{_HL7}v3-NullFlavor", "code": "UNK"},
            "subject": _reference("Patient", subject),
        }
    zoned = (batch.observations.fillna({"offset": 0, "end_offset": 0}) for batch in export.batches())
    observations = (each for rows in zoned for each in observation_resources(rows, export.vocabulary))
    for number, each in enumerate(observations, 1):
        if len(each.get("component", ())) == 1:
            each = each | {"component": _both_pressures(each["component"][0], export.vocabulary)}
        yield {"resourceType": "Observation", "id": f"{prefix}-{number}", **each}
    if export.origin == "synthetic" and len(subjects):
        yield {"resourceType": "Provenance", "id": prefix, **_provenance(export, list(subjects))}


def observation_resources(frame: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[JsonObject]:
    """An Observation with no id for each row, and one panel for each reading of blood pressure.

    Resources share their unchanging parts, so copy one deeply before changing it.
    """
    reference, code = cache(_reference), cache(lambda name, period: _code(vocabulary[name], period))
    frame = _with_pressures_paired(frame)
    for start in range(0, len(frame), BATCH_ROWS):
        rows = frame.iloc[start : start + BATCH_ROWS]
        columns = [format_iso(rows["time"], rows["offset"]), format_iso(rows["end"], rows["end_offset"])]
        columns += [rows[name] for name in ("subject", "property", "period", "value", "state", "diastolic")]
        columns += [rows[name] for name in ("sensor", "label", "episode")]
        for time, end, subject, name, period, value, state, diastolic, sensor, label, episode in zip(
            *(each.tolist() for each in columns), strict=True
        ):
            resource: JsonObject = {"resourceType": "Observation", "status": "final"}
            if name in _VITAL_SIGNS:
                resource |= _CATEGORY
            element = {"code": code(name, period), **_value(vocabulary[name], value, state)}
            if name in terms.PRESSURES:
                element = {"code": _PANEL, "component": [element]}
                if not pd.isna(diastolic):
                    other = terms.PRESSURES[1]
                    element["component"].append(
                        {"code": code(other, period), **_value(vocabulary[other], diastolic, "")}
                    )
            resource["subject"] = reference("Patient", subject)
            resource |= {"effectivePeriod": {"start": time, "end": end}} if end else {"effectiveDateTime": time}
            resource |= element
            if episode:
                resource["encounter"] = reference("Encounter", episode, subject)
            if sensor:
                resource["device"] = reference("Device", sensor)
            if label:
                resource["extension"] = [{"url": terms.LABEL, "valueString": label}]
            yield resource


def value_elements(observation: JsonObject) -> list[JsonObject]:
    """What holds the values of one of `observation_resources`: its components, or else itself."""
    return observation.get("component") or [observation]


def value_of(part: JsonObject) -> float | str:
    return part["valueString"] if "valueString" in part else part["valueQuantity"]["value"]


def with_values(observation: JsonObject, values: Sequence[float | str]) -> JsonObject:
    """A copy with another value in each of its parts."""
    parts = [
        part
        | ({"valueString": new} if isinstance(new, str) else {"valueQuantity": part["valueQuantity"] | {"value": new}})
        for part, new in zip(value_elements(observation), values, strict=True)
    ]
    return observation | {"component": parts} if "component" in observation else parts[0]


def _with_pressures_paired(frame: pd.DataFrame) -> pd.DataFrame:
    """Each diastolic row that has a systolic one becomes that row's `diastolic` column."""
    frame = frame.reset_index(drop=True)
    pressures = frame.loc[frame["property"].isin(terms.PRESSURES)].reset_index(names="row")
    pressures["repeat"] = pressures.groupby([*_CONTEXT, "property"], dropna=False).cumcount()
    upper, lower = (pressures.loc[pressures["property"] == name] for name in terms.PRESSURES)
    pairs = upper.merge(lower, on=[*_CONTEXT, "repeat"])
    return frame.assign(diastolic=pairs.set_index("row_x")["value_y"]).drop(index=pairs["row_y"])


def _both_pressures(component: JsonObject, vocabulary: Vocabulary) -> list[JsonObject]:
    """R4's profile of blood pressure requires both components, so the one that was not measured says so."""
    codes = [_code(vocabulary[name], "instant") for name in terms.PRESSURES]
    return [component if code == component["code"] else {"code": code, **_ABSENT} for code in codes]


def _code(observed: Property, period: str) -> JsonObject:
    loinc = (period == "day" and observed.daily_loinc) or observed.loinc
    codings = [{"system": terms.LOINC, "code": loinc}] if loinc else []
    element = {"system": terms.PROPERTIES, "code": observed.name}
    return {"coding": [*codings, element], "text": observed.label or observed.name}


def _value(observed: Property, value: float, state: str) -> JsonObject:
    if observed.unit is None:
        return {"valueString": state}
    # FHIR reads 72.0 as more precise than 72.
    number = int(value) if value.is_integer() and abs(value) < 2**53 else value
    return {"valueQuantity": {"value": number, "unit": observed.unit, "system": terms.UCUM, "code": observed.unit}}


def _patient(subject: str, attributes: dict[str, str]) -> JsonObject:
    patient, others = _named("Patient", subject), {name: value for name, value in attributes.items() if value}
    if others.get("sex") in terms.GENDERS:
        patient["gender"] = others.pop("sex")
    extensions = [{"url": terms.ATTRIBUTE + quote(name), "valueString": value} for name, value in others.items()]
    return patient | {"extension": extensions} if extensions else patient


def _provenance(export: Export, subjects: list[str]) -> JsonObject:
    fields = export.provenance
    agent = ", ".join(f"{key} {fields[key]}" for key in ("generator", "version", "seed") if key in fields)
    return {
        "target": [_reference("Patient", each) for each in subjects],
        "recorded": pd.to_datetime(fields.get("created", "now"), utc=True).isoformat(),
        "reason": [{"coding": [terms.HTEST], "text": "These patients and all their observations are synthetic."}],
        "agent": [{"who": {"display": f"sosynth ({agent})" if agent else "sosynth"}}],
    }


def _named(kind: str, name: str, owner: str = "") -> JsonObject:
    """A name that cannot be the id, because of its form or because each owner may use it, is an identifier."""
    if _ID.fullmatch(name) and not owner:
        return {"resourceType": kind, "id": name}
    return {"resourceType": kind, "id": _hash_id(name, owner), "identifier": [{"system": terms.NAME, "value": name}]}


def _reference(kind: str, name: str, owner: str = "") -> dict[str, Any]:
    """It repeats the identifier, so that a file of Observations can be read alone."""
    target = _named(kind, name, owner)
    reference = {"reference": f"{kind}/{target['id']}"}
    return reference | {"identifier": target["identifier"][0]} if "identifier" in target else reference


def _hash_id(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]
