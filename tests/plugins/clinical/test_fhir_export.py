"""What the exporters write is valid FHIR, and reads back as it was."""

import json
import re

import pandas as pd
import pytest
from fhir.resources.R4B import get_fhir_model_class
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import Export, Property, UsageError, Vocabulary, as_frame
from sosynth_plugins.exporters.fhir import FhirBundle, FhirNdjson
from support import shared

MOOD = Property("mood", "{score}", "mood", "How one feels.", 0, 10, whole=True, alternative_loinc=("1-8",))
VOCABULARY = Vocabulary([MOOD, Property("posture", None)])
FORMS = [(FhirBundle, "out.json"), (FhirNdjson, "out.ndjson"), (FhirNdjson, "bulk")]
START = pd.Timestamp("2024-03-31")


def everything():
    """Each property as an instant and over a day of 23 hours, for two subjects."""
    rows = [
        {"subject": subject, "property": name, "time": START, "offset": 60, "episode": "visit 1"}
        | ({"state": "ON"} if each.unit is None else {"value": 0.1 + at / 3})
        | more
        for at, (name, each) in enumerate(VOCABULARY.items())
        for subject, more in (
            ("P01", {"sensor": "Zoë\u2019s watch", "label": "=Cook & eat"}),
            ("Patient/é 1|x", {"end": START + pd.Timedelta(days=1), "end_offset": 120, "sensor": "L1"}),
        )
    ]
    attributes = {"sex": ["female", "F"], "age-band": ["<30", ""], "site": ["", "north"]}
    return Export(
        as_frame(pd.DataFrame(rows)),
        "synthetic",
        pd.DataFrame(attributes, index=["P01", "Patient/é 1|x"]),
        VOCABULARY,
        "some id",
        {"created": "2025-01-02T03:04:05+00:00", "generator": "cohort", "version": "1", "seed": "0"},
    )


def written(path):
    """The resources, each passed by an independent model of FHIR."""
    if path.suffix == ".json":
        whole = json.loads(path.read_bytes())
        get_fhir_model_class("Bundle").model_validate(whole)
        return [each["resource"] for each in whole.get("entry", [])]
    files = sorted(path.iterdir()) if path.is_dir() else [path]
    found = [json.loads(line) for each in files for line in each.read_bytes().splitlines()]
    for each in found:
        get_fhir_model_class(each["resourceType"]).model_validate(each)
    return found


def assert_same(parsed, frame):
    assert not parsed.problems and set(parsed.skipped) <= {"marked absent"}  # The other half of a lone pressure.
    left, right = (each.sort_values(list(frame), ignore_index=True) for each in (parsed.frame, frame))
    pd.testing.assert_frame_equal(left, right, check_exact=True)


@pytest.mark.parametrize(("exporter", "name"), FORMS)
def test_everything_is_valid_and_reads_back(tmp_path, exporter, name):
    export = everything()
    assert exporter().write(export, tmp_path / name) == []
    found = written(tmp_path / name)
    keys = [f"{each['resourceType']}/{each['id']}" for each in found]
    assert len(set(keys)) == len(keys) and all(re.fullmatch(r"\w+/[A-Za-z0-9.-]{1,64}", each) for each in keys)
    assert set(re.findall(r'"reference": "([^"]*)"', json.dumps(found))) <= set(keys)
    assert all(each["meta"]["security"][0]["code"] == "HTEST" for each in found)
    (provenance,) = (each for each in found if each["resourceType"] == "Provenance")
    assert "cohort" in provenance["agent"][0]["who"]["display"]

    parsed = read_files(tmp_path / name)
    assert_same(parsed, export.observations)
    assert parsed.attributes.to_dict() == export.attributes.to_dict()
    assert (parsed.origin, parsed.vocabulary.declared) == ("synthetic", VOCABULARY.declared)


def test_bulk_files_read_back_in_any_order(tmp_path):
    FhirNdjson().write(export := everything(), tmp_path / "bulk")
    assert_same(read_files(sorted((tmp_path / "bulk").iterdir(), reverse=True)), export.observations)


def test_blood_pressure_is_a_panel(tmp_path):
    names = ["diastolic-pressure", "systolic-pressure", "systolic-pressure"]
    frame = as_frame({"subject": "a", "property": names, "time": START, "offset": 0, "value": [80, 120, 125]})
    FhirBundle().write(Export(frame), tmp_path / "out.json")
    patient, *panels = written(tmp_path / "out.json")
    parts = [
        [(part["code"]["coding"][0]["code"], part.get("valueQuantity", {}).get("value")) for part in each["component"]]
        for each in panels
    ]
    assert parts == [[("8480-6", 120), ("8462-4", 80)], [("8480-6", 125), ("8462-4", None)]]
    assert panels[1]["component"][1]["dataAbsentReason"]["coding"][0]["code"] == "unknown"
    assert {each["code"]["coding"][0]["code"] for each in panels} == {"85354-9"}
    assert patient == {"resourceType": "Patient", "id": "a"}
    assert read_files(tmp_path / "out.json").origin == "real"


def test_a_code_for_24_hours_is_written_for_whole_days_only(tmp_path):
    names = ["fluid-intake", "caffeine-intake", "walking-speed", "distance"]
    rows = {"subject": "a", "property": names * 2, "time": START, "offset": 0, "end_offset": 0, "value": 1}
    frame = as_frame(rows | {"end": [pd.NaT] * 4 + [START + pd.Timedelta(days=1)] * 4})
    FhirBundle().write(Export(frame), tmp_path / "out.json")
    codes = [each["code"]["coding"][0]["code"] for each in written(tmp_path / "out.json")[1:]]
    assert codes == ["8999-5", "caffeine-intake", "walking-speed", "55430-3", "9108-2", "80489-8", "41957-2", "41953-1"]


def test_times_with_no_offset(tmp_path):
    frame, path = as_frame({"subject": "a", "property": ["steps"], "time": START, "value": 1}), tmp_path / "out.json"
    with pytest.raises(UsageError, match="--timezone"):
        FhirBundle().write(Export(frame), path)
    assert not path.exists()
    (note,) = FhirBundle().write(Export(frame, "synthetic"), path)
    assert "UTC" in note
    assert_same(read_files(path), as_frame(frame.assign(offset=0)))


def test_no_observations_give_an_empty_bundle(tmp_path):
    FhirBundle().write(Export(as_frame({}), "synthetic"), tmp_path / "out.json")
    assert written(tmp_path / "out.json") == []


def test_mimic_reads_back(tmp_path):
    real = read_files(shared("data/biosignal/mimic-iv-fhir-demo"))
    FhirBundle().write(Export(real.frame, attributes=real.attributes), tmp_path / "out.json")
    again = read_files(tmp_path / "out.json")
    assert_same(again, real.frame)
    pd.testing.assert_frame_equal(again.attributes, real.attributes)


@pytest.mark.parametrize("task", ["home", "gait", "mixed"])
def test_other_kinds_read_back_in_order(tmp_path, task):
    pd.read_csv(shared(f"tasks/{task}/train.csv.gz"), nrows=1000, dtype=str).to_csv(tmp_path / "in.csv", index=False)
    frame = read_files(tmp_path / "in.csv", timezone="Asia/Kolkata").frame
    FhirNdjson().write(Export(frame), tmp_path / "out.ndjson")
    pd.testing.assert_frame_equal(read_files(tmp_path / "out.ndjson").frame, frame, check_exact=True)


NAMES = st.text(st.characters(exclude_categories=["Cs"]), max_size=6).map(str.strip) | st.sampled_from(
    ["007", "NA", "#a", "urn:x"]
)
ROWS = st.fixed_dictionaries(
    {
        "subject": NAMES.filter(bool),
        "property": st.sampled_from(["steps", "glucose", "systolic-pressure", "diastolic-pressure", "hrv-rmssd"]),
        "time": st.datetimes(pd.Timestamp("1900").to_pydatetime(), pd.Timestamp("2250").to_pydatetime())
        | st.just(START),
        "offset": st.sampled_from([-840, -210, 0, 345, 840]),
        "value": st.floats(allow_nan=False, allow_infinity=False),
        **dict.fromkeys(["sensor", "label", "episode"], NAMES),
    }
)


@settings(max_examples=20)
@given(st.lists(ROWS, min_size=1, max_size=8), st.sampled_from(FORMS[:2]))
def test_any_names_doubles_and_times_read_back(tmp_path, rows, form):
    frame, (exporter, name) = as_frame(pd.DataFrame(rows).drop_duplicates()), form
    exporter().write(Export(frame), tmp_path / name)
    assert_same(read_files(tmp_path / name), frame)
