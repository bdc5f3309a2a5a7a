"""The neighbouring-files test for OMOP and FHIR, in which one record could declare a property or rename a subject."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from dp.test_reading import DAY, HOSTILE, PEOPLE, PERSON, reading, with_canary, write

from sosynth import SosynthError, Workspace, synthesize
from sosynth.ingest.reader import read_files
from sosynth_plugins.formats.fhir.terms import ATTRIBUTE, HTEST, LOINC, NAME, PROPERTIES

ROUNDS = 10
DATES = (pd.Timestamp("2024-03-04") + pd.to_timedelta(DAY + PERSON, "D")).strftime
CODES = ["attribute:", "attribute:日本", "attribute:subject", "attribute:1", "attribute:sex", "3001122", "3027018", "0"]


def cdm(dates="%Y-%m-%d"):
    def facts(table, concepts, source, number, unit, **more):
        columns = {"concept_id": concepts, "date": DATES(dates), "source_value": source}
        return pd.DataFrame(
            {"person_id": [f"P{each}" for each in PERSON], f"{table}_id": "1", "value_as_number": number}
            | {f"{table}_{name}": cells for name, cells in columns.items()}
            | {"unit_source_value": unit, "unit_concept_id": "", "visit_occurrence_id": DAY // 3, **more}
        ).astype(str)

    people = {"person_id": [f"P{each}" for each in range(PEOPLE)], "gender_concept_id": "8532", "year_of_birth": "1970"}
    concept = {"concept_id": ["3001122"], "concept_name": "Ferritin [Mass/volume]", "domain_id": "Measurement"}
    concepts, units = np.array(["3027018", "3001122", "0"])[DAY % 3], np.array(["/min", "ng/mL", "mg/L"])[DAY % 3]
    return {
        "measurement": facts("measurement", concepts, "crp", np.where(DAY == 4, "1,250", "61.5"), units),
        "observation": facts("observation", "0", np.where(DAY, "mood", "attribute:arm"), "", "", value_as_string="low"),
        "person": pd.DataFrame(people),
        "concept": pd.DataFrame(concept | {"vocabulary_id": "LOINC", "concept_code": "2276-4"}),
        "drug_exposure": facts("drug", "1125315", "", "1", ""),
        "concept_relationship": pd.DataFrame({"concept_id_1": ["1"], "valid_start_date": "19700101"}),
    }


def write_cdm(tables, folder):
    folder.mkdir()
    for name, table in tables.items():
        write(table, folder / f"{name}.csv")
    return folder


@pytest.mark.parametrize("dates", ["%Y-%m-%d", "%m/%d/%Y"])
def test_neighbouring_omop_tables_are_read_alike(dates, tmp_path):
    tables, rng = cdm(dates), np.random.default_rng(list(dates.encode()))
    alone = reading(write_cdm(tables, tmp_path / "alone"))
    for number in range(ROUNDS):
        joined = {name: with_canary(table, rng) for name, table in tables.items() if "person_id" in table}
        for table in joined.values():
            for column in table.columns[table.columns.str.contains("concept_id|source_value")]:
                own = (table["person_id"] == "canary").to_numpy() & (rng.random(len(table)) < 0.3)
                table.loc[own, column] = rng.choice(CODES, own.sum())
        folder = write_cdm(tables | joined, tmp_path / str(number))
        assert reading(folder) == alone, folder
        if number % 5 == 0:
            assert Workspace(":memory:").forecast(folder, epsilon=1).people >= len(alone[3][0])


def test_what_the_concepts_and_each_row_of_omop_say(tmp_path):
    parsed = read_files(write_cdm(cdm(), tmp_path / "cdm"), per_person=True)
    highest = parsed.frame.groupby("property")["value"].max().dropna().to_dict()
    assert highest == {"heart-rate": 61.5, "ferritin-3001122-as-ng-per-ml": 1_250, "crp-as-mg-per-l": 61.5}
    assert set(parsed.frame["property"]) - set(highest) == {"mood-as-text"} and parsed.is_per_person
    assert parsed.attributes.loc["P0"].to_dict() == {"age-band": "50-59", "arm": "low", "sex": "female"}
    assert "not read: concept_relationship.csv, drug_exposure.csv" in parsed.notes[0]


def test_a_dataframe_of_omop_comes_back_as_observations():
    people = np.repeat(np.arange(400), 2)
    table = pd.DataFrame({"measurement_id": 1, "person_id": people, "measurement_concept_id": 0})
    table["measurement_date"] = np.tile(["2024-03-04", "2024-03-05"], 400)
    table["value_as_number"] = np.random.default_rng(0).normal(50, 5, len(people)).round()
    data = synthesize(table.assign(measurement_source_value="score"), epsilon=20).data
    assert set(data["property"]) == {"score"} and 45 < data["value"].median() < 55


def resources():
    def coded(system, code, **more):
        return {"coding": [{"system": system, "code": code, **more}]}

    kinds = [
        {"code": coded(LOINC, "8867-4"), "valueQuantity": {"value": 61.5, "code": "/min"}},
        {"code": coded(LOINC, "2276-4", display="Ferritin"), "valueQuantity": {"value": 80, "unit": "ng/mL"}},
        {"code": coded(PROPERTIES, "speed"), "valueQuantity": {"value": 3, "code": "km/h"}},
        {"code": {"text": "Mood"}, "valueCodeableConcept": coded("urn:moods", "1", display="low")},
        {"code": coded(PROPERTIES, "sensor-state"), "valueInteger": 1, "meta": {"versionId": "2"}},
        {"code": {"text": "pain"}, "valueInteger": 4, "device": {"reference": "http://b/Device/1"}},
    ]
    patient = {"resourceType": "Patient", "gender": "female", "birthDate": "1970-05-06"}
    patient["extension"] = [{"url": f"{ATTRIBUTE}arm", "valueString": "drug"}]
    rows = [patient | {"id": f"P{each}", "identifier": [{"value": f"M{each}"}]} for each in range(PEOPLE)]
    for person, day, date in zip(PERSON, DAY, DATES("%Y-%m-%dT08:00:00Z"), strict=True):
        subject = {"reference": f"urn:uuid:P{person}" if person % 2 else f"Patient/P{person}"}
        shared = {"resourceType": "Observation", "id": str(day), "status": "final", "effectiveDateTime": date}
        rows.append(shared | {"subject": subject} | kinds[day])
    return rows


GATEKEEPER = {"identifier": [{"system": "https://opensource.samsung.com/projects/helifit/"}]}
CLAIMS = [
    {"resourceType": "CodeSystem", "url": PROPERTIES, "concept": [{"code": "speed"}, {"code": "heart-rate"}]},
    {"resourceType": "Observation", "id": "0", "status": "entered-in-error", "meta": {"versionId": "9"}},
    {"resourceType": "Bundle", "entry": [{"request": {"method": "DELETE", "url": "Observation/0"}}]},
    {"resourceType": "Patient", "id": "c", "gender": "male", "identifier": [{"system": "urn:uuid:", "value": "P1"}]},
    {"resourceType": "Bundle", "entry": [{"fullUrl": "http://a/Device/1", "resource": {"resourceType": "Device"}}]},
    {"note": "File Created By ActiGraph", "resourceType": "Patient", "identifier": [{"system": NAME, "value": "c"}]},
]  # fmt: skip
CHANGES = [
    {"meta": {"security": [HTEST]}},
    {"device": {"reference": "http://a/Device/1"}},
    {"extension": [{"url": f"{ATTRIBUTE}{name}", "valueString": "x"} for name in ("", "subject", "1", "arm")]},
    GATEKEEPER | {"code": {"coding": [{"system": "http://local-system", "code": "max_speed"}]}},
]
ODD = [*HOSTILE, None, True, 10**400, float("nan"), -1.5, [], {}, [[1]], "\ud800", "speed", "9999-12-31", "0001-01-01"]


def spoiled(value, rng, share):
    if rng.random() < share:
        return ODD[rng.integers(len(ODD))]
    if isinstance(value, dict):
        return {key: spoiled(each, rng, share) for key, each in value.items()}
    return [spoiled(each, rng, share) for each in value] if isinstance(value, list) else value


def canary_resources(rows, rng):
    own = [CLAIMS[each] for each in rng.permutation(len(CLAIMS))]
    for position in rng.integers(len(rows), size=rng.choice([20, 300])):
        resource = copy.deepcopy(rows[position] | CHANGES[rng.integers(len(CHANGES))] | rows[position])
        resource = {key: spoiled(each, rng, rng.choice([0, 0.2])) for key, each in resource.items()}
        names = {"id": "canary"} if position < PEOPLE else {"subject": {"reference": "Patient/canary"}}
        own.append(resource | names | (CHANGES[-1] if rng.random() < 0.1 else {}))
    return own


def write_fhir(rows, file):
    bundle = {"resourceType": "Bundle", "entry": [{"resource": each} for each in rows]}
    file.write_text("\n".join(map(json.dumps, rows if file.suffix == ".ndjson" else [bundle])))
    return file


@pytest.mark.parametrize("suffix", [".ndjson", ".json"])
def test_neighbouring_fhir_files_are_read_alike(suffix, tmp_path):
    rows, rng = resources(), np.random.default_rng(list(suffix.encode()))
    alone = reading(write_fhir(rows, tmp_path / f"alone{suffix}"))
    for number in range(ROUNDS):
        at = rng.choice([0, len(rows) // 2, len(rows)])
        file = write_fhir([*rows[:at], *canary_resources(rows, rng), *rows[at:]], tmp_path / f"{number}{suffix}")
        assert reading(file) == alone, file
        if number % 5 == 0:
            assert Workspace(":memory:").forecast(file, epsilon=1).people >= PEOPLE


def test_an_ordinary_fhir_import_does_let_one_record_decide_and_a_fit_refuses_it(workspace, tmp_path):
    files = write_fhir(resources(), tmp_path / "a.ndjson"), write_fhir([*resources(), CLAIMS[2]], tmp_path / "b.ndjson")
    assert reading(files[0], per_person=False) != reading(files[1], per_person=False)
    workspace.import_files(files[0], "pooled")
    with pytest.raises(SosynthError, match="again with --per-person"):
        workspace.forecast(dataset="pooled", epsilon=1)
    assert "names no subject" in workspace.import_files(files[1], "apart", per_person=True).invalid[0]
    assert workspace.forecast(dataset="apart", epsilon=1).people == PEOPLE


def test_what_each_fhir_resource_says(tmp_path):
    by_identifier = resources()[-1] | {"subject": {"identifier": {"system": "urn:mrn", "value": "M0"}}}
    rows = [*resources(), by_identifier]
    files = [write_fhir(own, tmp_path / f"{len(own)}.ndjson") for own in (rows[PEOPLE:], rows[:PEOPLE])]
    parsed = read_files(files, per_person=True)
    first = parsed.frame[parsed.frame["subject"] == "P1"].set_index("property")
    assert first["value"].dropna().to_dict() == {
        "heart-rate": 61.5,
        "ferritin-2276-4-as-ng-per-ml": 80,
        "speed-as-km-per-h": 3,
        "pain-as-number": 4,
    }
    assert first.loc["mood-as-text", "state"] == "low" and not parsed.problems
    assert parsed.attributes.loc["P1"].to_dict() == {"age-band": "50-59", "arm": "drug", "sex": "female"}
    assert parsed.frame["subject"].nunique() == PEOPLE + 1 and "for 1 of the subjects no" in parsed.notes[0]
