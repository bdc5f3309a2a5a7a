"""References, attributes and origin."""

from itertools import permutations

import pytest

from sosynth.ingest import read_files
from support.fhir import bundle, observation, read, saved

HTEST = {"security": [{"system": "http://terminology.hl7.org/CodeSystem/v3-ActReason", "code": "HTEST"}]}
MRN = {"system": "http://example.org/mrn", "value": "777"}


def patient(id="p1", **more):
    return {"resourceType": "Patient", "id": id, **more}


def condition(name, status="active", **more):
    own = {"code": {"text": name}, "clinicalStatus": {"coding": [{"code": status}]}}
    return {"resourceType": "Condition", "subject": {"reference": "Patient/p1"}, **own, **more}


def test_references_resolve_across_files_in_any_order(tmp_path):
    forms = ["Patient/p1", "p1", "Patient/p1/_history/2", "https://example.org/r4/Patient/p1", "urn:uuid:aa"]
    subjects = [{"reference": each} for each in [*forms, "Patient?identifier=http://example.org/mrn|777"]]
    visit = {"reference": "urn:uuid:bb"}
    seen = [
        observation(value=at, subject=each, encounter=visit) for at, each in enumerate([*subjects, {"identifier": MRN}])
    ]
    files = [
        saved(tmp_path / "a.ndjson", *seen),
        saved(tmp_path / "b.json", bundle(("urn:uuid:aa", patient(gender="female", identifier=[MRN])))),
        saved(tmp_path / "c.json", bundle(("urn:uuid:bb", {"resourceType": "Encounter", "id": "visit"}))),
    ]
    for order in permutations(files):
        parsed = read_files(order)
        assert parsed.frame[["subject", "episode"]].to_numpy().tolist() == [["p1", "visit"]] * 7
        assert parsed.attributes.to_dict("index") == {"p1": {"sex": "female"}}


def test_one_id_on_two_servers_is_two_people(tmp_path):
    entries = [
        entry
        for host, sex in (("a", "male"), ("b", "female"))
        for entry in (
            (f"https://{host}.example/Observation/1", observation()),
            (f"https://{host}.example/Patient/p1", patient(gender=sex)),
        )
    ]
    parsed = read(tmp_path, bundle(*entries))
    assert list(parsed.attributes.loc[parsed.frame["subject"], "sex"]) == ["male", "female"]


def test_two_people_with_one_id_are_not_merged_silently(tmp_path):
    parsed = read(tmp_path, patient(birthDate="1980-01-01"), patient(birthDate="1980"), patient(birthDate="1955"))
    assert "input.json:3: an earlier Patient has this id" in str(*parsed.problems)


def test_the_user_can_name_a_missing_subject(tmp_path):
    parsed = read(tmp_path, observation(subject=None), observation(value=80), subject="me")
    assert list(parsed.frame["subject"]) == ["me", "p1"]


def test_devices_are_sensors(tmp_path):
    devices = [{"reference": "Device/watch"}, {"display": "Phone"}, {"identifier": {"value": "SN1"}}]
    parsed = read(tmp_path, *(observation(device=each) for each in devices))
    assert list(parsed.frame["sensor"]) == ["watch", "Phone", "SN1"]


def test_an_alias_that_never_resolves_still_names_a_subject(tmp_path):
    parsed = read(tmp_path, observation(about="urn:uuid:aa"), observation(about="urn:uuid:bb"))
    assert list(parsed.frame["subject"]) == ["aa", "bb"]


def test_contained_resources_are_local_to_their_container(tmp_path):
    inner = [patient("baby", gender="male"), {"resourceType": "Device", "id": "d", "deviceName": [{"name": "Cuff"}]}]
    inner.append({"resourceType": "QuestionnaireResponse", "id": "q", "identifier": MRN})
    own = {"about": "#baby", "device": {"reference": "#d"}, "contained": inner}
    report = {"resourceType": "DiagnosticReport", "id": "r", "contained": [observation(id="o")]}
    parsed = read(tmp_path, observation(id="a", **own), observation(id="b", **own), report)
    assert parsed.frame[["subject", "sensor"]].to_numpy().tolist() == [
        ["a-baby", "Cuff"],
        ["b-baby", "Cuff"],
        ["p1", ""],
    ]
    assert (list(parsed.attributes["sex"]), parsed.problems) == (["male", "male"], [])


@pytest.mark.parametrize(
    ("born", "band"), [("1984-03-01", "40-49"), ("1984-03-02", "30-39"), ("1990", "30-39"), ("1920-01", "90+")]
)
def test_the_age_band_is_that_of_the_first_observation(tmp_path, born, band):
    later = observation(effectiveDateTime="2044-01-01T00:00:00Z")
    parsed = read(tmp_path, later, patient(birthDate=born, gender="unknown"), observation())
    assert parsed.attributes.to_dict("index") == {"p1": {"age-band": band}}


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        ([condition("Asthma"), condition("Asthma"), condition("Flu", "resolved")], ["Asthma"]),
        ([condition("Asthma"), condition("Gout")], []),
        ([condition("Asthma", verificationStatus={"coding": [{"code": "refuted"}]})], []),
        ([condition("Asthma", abatementDateTime="2020")], []),
    ],
)
def test_a_diagnosis_is_the_one_current_condition(tmp_path, conditions, expected):
    assert list(read(tmp_path, *conditions, observation()).attributes.get("diagnosis", [])) == expected


def test_only_what_is_all_tagged_is_synthetic(tmp_path):
    assert read(tmp_path, observation(meta=HTEST)).origin == "synthetic"
    assert read(tmp_path, {"meta": HTEST} | bundle(observation())).origin == "synthetic"
    assert read(tmp_path, observation(meta=HTEST), observation(value=80)).origin == "real"
    assert read(tmp_path, patient(meta=HTEST), observation()).origin == "real"
