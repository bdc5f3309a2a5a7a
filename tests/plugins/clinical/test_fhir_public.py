"""The public FHIR files, against counts taken from the JSON itself."""

import gzip
import json
from collections import Counter

import pytest

from sosynth.ingest import read_files
from sosynth.plugin import Vocabulary
from support import shared

FOLDERS = ("fhir-r4-examples", "mimic-iv-fhir-demo", "synthea")


def observations_in(node):
    if isinstance(node, dict):
        yield from [node] if node.get("resourceType") == "Observation" else []
        node = list(node.values())
    for each in node if isinstance(node, list) else []:
        yield from observations_in(each)


def census(path):
    """How many values the file holds, and how many of each property are plain, timed and of a patient."""
    gzipped = path.suffix == ".gz"
    content = (
        map(json.loads, gzip.decompress(path.read_bytes()).splitlines()) if gzipped else [json.loads(path.read_bytes())]
    )
    values, usable, known = 0, Counter(), Vocabulary().by_loinc
    for each in observations_in(list(content)):
        own = [each] if "component" not in each or any(key.startswith("value") for key in each) else []
        timed = any(key.startswith("effective") for key in each) and each["status"] == "final"
        for part in own + each.get("component", []):
            values += len(part["valueSampledData"]["data"].split()) if "valueSampledData" in part else 1
            names = {known[code["code"]].name for code in part["code"].get("coding", []) if code["code"] in known}
            usable.update(names if timed and "valueQuantity" in part else [])
    return values, usable


@pytest.mark.parametrize("name", FOLDERS)
def test_each_file_and_the_whole_folder_match_the_source(name):
    folder = shared(f"data/biosignal/{name}")
    values, usable = 0, Counter()
    for path in folder.glob("*json*"):
        count, own = census(path)
        parsed = read_files(path)
        assert (parsed.read, parsed.problems) == (count, []), path.name
        assert len(parsed.frame) + parsed.skipped["exact repeat"] == own.total(), path.name
        values, usable = values + count, usable + own
    whole = read_files(folder)
    assert (whole.read, whole.problems, whole.origin) == (values, [], "real")
    assert Counter(whole.frame["property"]) <= usable
    assert len(whole.frame) + whole.skipped["exact repeat"] == usable.total() > 0
    assert all("LICENSE" in each for each in whole.ignored)


def test_mimic_has_patients_encounters_and_converted_temperatures():
    folder = shared("data/biosignal/mimic-iv-fhir-demo")
    parsed = read_files(folder)
    frame = parsed.frame
    encounters = [
        json.loads(line) for line in gzip.decompress((folder / "MimicEncounterED.ndjson.gz").read_bytes()).splitlines()
    ]
    visits = {(each["subject"]["reference"].removeprefix("Patient/"), each["id"]) for each in encounters}
    # Seven of the 64 patients have only absent values. The 63 absent panels each lack two.
    assert frame["subject"].nunique() == len(parsed.attributes) == 64 - 7
    assert parsed.skipped["marked absent"] == 764 + 63
    assert set(zip(frame["subject"], frame["episode"], strict=True)) <= visits
    assert 36 < frame.loc[frame["property"] == "body-temperature", "value"].median() < 37.5
    assert frame.loc[frame["property"] == "diastolic-pressure", "value"].max() == 879
    assert set(parsed.attributes) == {"sex", "age-band"}
    assert parsed.attributes["age-band"].str.fullmatch(r"\d0-\d9|90\+").all()


def test_synthea_gives_attributes_and_nothing_that_names_a_person():
    folder = shared("data/biosignal/synthea")
    parsed = read_files(folder)
    kept = parsed.frame.to_csv() + parsed.attributes.to_csv()
    for path in folder.glob("*.json"):
        patient = json.loads(path.read_bytes())["entry"][0]["resource"]
        assert parsed.attributes.at[patient["id"], "sex"] == patient["gender"]
        assert not any(each in kept for each in (patient["name"][0]["family"], patient["address"][0]["city"]))
        assert patient["birthDate"] not in parsed.attributes.to_csv()
    assert "Hypertension" in set(parsed.attributes["diagnosis"])
    assert not parsed.attributes["diagnosis"].str.contains("Viral").any()


def test_gatekeepers_bundles_give_all_but_positions():
    parsed = read_files(shared("data/biosignal/gatekeeper"))
    assert not parsed.problems and parsed.read == 191
    assert parsed.skipped.keys() == {"exact repeat", "a heading with no value of its own", "not modelled"}
    assert [line.split()[2] for line in parsed.notes[0].splitlines()[1:]] == [
        '"http://local-system|latitude"',
        '"http://local-system|longitude"',
    ]
    frame = parsed.frame
    days = frame[frame["period"] == "day"].set_index("property")["value"]
    assert list(days[["steps", "active-calories", "distance"]]) == [6739, 245.5, 5017.739]
    ride = frame[frame["label"] == "Cycling"].groupby("property")["value"].first()
    assert list(ride[["exercise-duration", "cycling-distance", "active-calories"]]) == [15.512, 250, 71]
    assert "steps" not in ride and "walking-speed" not in ride
    assert frame.groupby("property")["value"].sum()[["light-sleep", "time-awake"]].tolist() == [39, 5]
    assert "example.org" not in frame.to_csv()
