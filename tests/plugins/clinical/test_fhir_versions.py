"""A later version of an Observation replaces the earlier, in one import and with `--append`."""

from itertools import permutations

import pytest

from sosynth.ingest import read_files
from support import shared
from support.fhir import bundle, observation, read, saved


def version(value, number=None, updated=None, **changes):
    meta = {"versionId": number, "lastUpdated": updated and f"2024-03-0{updated}T00:00:00Z"}
    return observation(value=value, id="o1", meta={key: each for key, each in meta.items() if each}, **changes)


def values(parsed):
    assert not parsed.problems
    return sorted(parsed.frame["value"])


@pytest.mark.parametrize(
    ("versions", "expected"),
    [
        ([version(60, "9"), version(61, "10")], [61]),
        ([version(60, "b", 1), version(61, "a", 2, effectiveDateTime="2024-02-01T10:00:00Z")], [61]),
        ([version(59, status="preliminary"), version(60), version(61, status="amended")], [61]),
        ([version(60, "1"), version(60, "2", status="entered-in-error")], []),
        ([version(60, "1"), version(60, "2", valueQuantity=None, dataAbsentReason={"text": "lost"})], []),
        ([version(60, "1", status="cancelled"), version(61, "2")], [61]),
        # Nothing says that these are versions of each other.
        ([version(60), version(61)], [60, 61]),
        ([version(60, "1"), version(61, "2", about="Patient/other")], [60, 61]),
    ],
)
def test_the_latest_version_stands_in_any_order(tmp_path, versions, expected):
    for order in permutations(versions):
        parsed = read(tmp_path, *order)
        assert (values(parsed), parsed.read) == (expected, len(versions))


def test_a_history_may_delete_an_observation(tmp_path):
    history = bundle(version(60, "1", 1), observation(value=70, id="o2"))
    history["entry"].append({"request": {"method": "DELETE", "url": "Observation/o1"}})
    assert values(read(tmp_path, history)) == [70]


@pytest.mark.parametrize("order", ["121", "21"])
def test_a_correction_and_a_retraction_leave_the_corrected_value_alone(workspace, order):
    folder = shared("cases/files/fhir-versions")
    assert values(read_files(folder)) == [79.8]
    for number in order:
        workspace.import_files([folder / f"Observation.{number}.ndjson"], name="ward", append=True)
    assert list(workspace.observations("ward")["value"]) == [79.8]


def test_append_follows_a_record_whose_time_was_corrected_until_it_is_withdrawn(workspace, tmp_path):
    def after(name, *resources):
        workspace.import_files([saved(tmp_path / f"{name}.json", *resources)], name="ward", append=True)
        return sorted(workspace.observations("ward")["value"])

    assert after("a", version(60, "1"), observation(value=70, id="o2")) == [60, 70]
    assert after("b", version(61, "2", effectiveDateTime="2024-02-01T10:00:00Z")) == [61, 70]
    assert after("c", version(61, "3", status="cancelled")) == [70]
    assert after("d", version(60, "1"), version(80, "1", about="Patient/other")) == [70, 80]


def test_a_correction_replaces_a_value_that_was_stored_with_no_id(workspace, tmp_path):
    for name, resource in (("a", observation(value=60)), ("b", version(61, status="corrected"))):
        workspace.import_files([saved(tmp_path / f"{name}.json", resource)], name="ward", append=True)
    assert list(workspace.observations("ward")["value"]) == [61]
