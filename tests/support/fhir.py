"""Small FHIR resources for tests."""

import json

from sosynth.ingest import read_files

NOON = "2024-03-01T12:00:00+01:00"


def loinc(*codes, system="http://loinc.org"):
    return {"coding": [{"system": system, "code": code} for code in codes]}


def quantity(value, unit, **more):
    return {"value": value, "system": "http://unitsofmeasure.org", "code": unit, **more}


def observation(code="8867-4", value=72, unit="/min", about="Patient/p1", **changes):
    """A heart rate, unless told otherwise. A change to None removes the element."""
    resource = {
        "resourceType": "Observation",
        "status": "final",
        "code": loinc(code) if isinstance(code, str) else code,
        "subject": {"reference": about},
        "effectiveDateTime": NOON,
        "valueQuantity": quantity(value, unit),
    }
    return {key: each for key, each in (resource | changes).items() if each is not None}


def bundle(*resources):
    """A resource may be a pair of full URL and resource."""
    pairs = [each if isinstance(each, tuple) else (None, each) for each in resources]
    entries = [({"fullUrl": url} if url else {}) | {"resource": each} for url, each in pairs]
    return {"resourceType": "Bundle", "type": "collection", "entry": entries}


def saved(path, *resources):
    """One resource indented, or several as NDJSON."""
    path.write_text("".join(json.dumps(each, indent=1 if len(resources) == 1 else None) + "\n" for each in resources))
    return path


def read(folder, *resources, **options):
    return read_files(saved(folder / "input.json", *resources), format="fhir", **options)
