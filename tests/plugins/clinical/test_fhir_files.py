"""JSON as people save it, streaming, limits and fuzzing."""

import copy
import gzip
import json
import tracemalloc

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import ImportSettings, InputError, Source
from sosynth_plugins.formats.fhir import entries, json_stream, reader
from sosynth_plugins.importers.fhir import Fhir
from support.fhir import NOON, bundle, loinc, observation, quantity, read, saved

THREE = [observation(value=value, about=f"Patient/é{value}") for value in (60, 61.5, 62)]
LINES = "\n".join(map(json.dumps, THREE))
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(["\ud800", "9999-12-31"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(bundle(*THREE)).encode(),
        json.dumps(bundle(*THREE), indent=2, sort_keys=True, ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode("utf-8-sig"),
        json.dumps(bundle(THREE[0], bundle(*THREE[1:]))).encode(),
        json.dumps(THREE).encode(),
        "\n".join(json.dumps(each, indent=1) for each in THREE).encode(),
        "\n".join(json.dumps(bundle(each)) for each in THREE).encode(),
        ("\n" + LINES.replace("\n", "\r\n\r\n")).encode("utf-8-sig"),
        gzip.compress(LINES.encode(), mtime=0),
    ],
    ids=["one line", "sorted keys", "nested", "array", "joined", "bundle a line", "blank lines", "gzip"],
)
def test_every_way_of_saving_gives_the_same(tmp_path, content):
    (tmp_path / "saved").write_bytes(content)
    found = read_files(tmp_path / "saved")
    pd.testing.assert_frame_equal(found.frame, read(tmp_path, *THREE).frame)
    assert found.read == 3


def test_utf_16_needs_the_flag(tmp_path):
    (path := tmp_path / "a.ndjson").write_text(LINES, encoding="utf-16")
    with pytest.raises(InputError, match="--encoding"):
        read_files(path)
    assert len(read_files(path, encoding="utf-16").frame) == 3


def test_a_broken_line_is_a_problem_and_a_broken_bundle_is_refused(tmp_path):
    (path := tmp_path / "a.json").write_text(LINES[:-9])
    found = read_files(path)
    assert len(found.frame) == 2 and "a.json:3: not valid JSON" in str(*found.problems)
    whole = json.dumps(bundle(*THREE), indent=1)
    path.write_text(whole[:-30])
    with pytest.raises(InputError, match="cut short"):
        read_files(path)
    path.write_text(whole.replace(": 61.5", ": 61,5"))
    with pytest.raises(InputError, match=f"a.json:{whole[: whole.index(': 61.5')].count(chr(10)) + 1}: not valid JSON"):
        read_files(path)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"resourceType": "Patient",\n "id": "a",\n}', r"a.json:3: .*a comma before }, at column 1"),
        ("{'resourceType': 'Patient'}", "a.json:1: .*single quotes.*column 2"),
        ('{"resourceType": "Patient",\n "id": "a,\n "active": true}', "a.json:2: .*a closing quote is missing"),
        ('{"resourceType": "Patient", "active": True}', "a.json:1: .*Expecting value, at column 39"),
        ('{"resourceType": "Patient", "active": tr', "a.json:1: .*cut short"),
        ('{"id": "a",\n // who\n "kind": "b"}', "a.json:2: .*a comment"),
        ('// ward 3\n{"resourceType": "Patient"}', "a.json:1: .*a comment"),
        ('{"id": "a",\n "kind": "b"}', "It is JSON, but has no resourceType"),
    ],
)
def test_broken_json_is_answered_with_its_place_and_cause(tmp_path, text, message):
    (path := tmp_path / "a.json").write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        read_files(path)
    assert "mapping" not in str(refusal.value).replace(str(tmp_path), "")


def test_a_broken_first_line_is_a_problem_like_any_other(tmp_path):
    (path := tmp_path / "a.ndjson").write_text(LINES.replace('"final",', '"final"', 1))
    found = read_files(path)
    assert len(found.frame) == 2 and str(*found.problems).endswith(
        "1: not valid JSON (expected `,` or `}`, at column 51)"
    )


@given(st.lists(JSON, max_size=5), st.integers(64, 400), st.sampled_from([None, 1]))
def test_entries_and_lines_do_not_depend_on_where_the_window_falls(tmp_path, payloads, window, indent):
    inner = [{"resourceType": "Basic", "x": each} for each in payloads]
    (path := tmp_path / "a.json").write_text(content := json.dumps(bundle(*inner), indent=indent))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_stream, "WINDOW", window)
        found = list(entries(Source(path)))
    assert json.dumps([each.resource for each in found]) == json.dumps(inner)
    starts = [position for position, line in enumerate(content.splitlines(), 1) if line == "  {"]
    assert [each.line for each in found] == (starts if indent else [1] * len(inner))


@pytest.mark.parametrize("depth", [250, 100_000])
@pytest.mark.parametrize("before", ["", LINES + "\n"], ids=["json", "ndjson"])
def test_deep_nesting_is_refused(tmp_path, depth, before):
    (path := tmp_path / "a.json").write_text(before + '{"resourceType":"Basic","x":' + "[" * depth + "]" * depth + "}")
    with pytest.raises(InputError, match="limit of 200 levels"):
        read_files(path)


@pytest.mark.parametrize(
    "pack", [lambda each: [bundle(each)], lambda each: [THREE[0], THREE[1], each]], ids=["json", "ndjson"]
)
def test_a_huge_resource_is_refused(tmp_path, monkeypatch, pack):
    monkeypatch.setattr(json_stream, "WINDOW", 1000)
    monkeypatch.setattr(json_stream, "MAX_RESOURCE", 5000)
    assert read(tmp_path, *pack(observation(note="x" * 4000))).read > 0
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path, *pack(observation(note="x" * 6000)))


def test_memory_does_not_grow_with_a_bundle(tmp_path, monkeypatch):
    monkeypatch.setattr(json_stream, "WINDOW", 2**14)
    monkeypatch.setattr(reader, "BATCH_ROWS", 250)

    def peak(count):
        source = Source(saved(tmp_path / "a.json", bundle(*[observation()] * count)))
        tracemalloc.start()
        try:
            assert sum(len(batch.rows) for batch in Fhir().read([source], ImportSettings())) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 2 * peak(500) > peak(4000)


SAMPLED = {"origin": quantity(1, "/min"), "period": 10, "factor": 2, "dimensions": 1, "data": "1 2"}
CONCEPT = {"code": "mood", "property": [{"code": "unit", "valueString": "1"}, {"code": "minimum", "valueDecimal": 0}]}
RICH = bundle(
    (
        "urn:uuid:a",
        {"resourceType": "Patient", "id": "p", "gender": "male", "birthDate": "1980", "identifier": [{"value": "1"}]},
    ),
    {"resourceType": "CodeSystem", "url": "https://w3id.org/sosynth/fhir/CodeSystem/property", "concept": [CONCEPT]},
    {
        "resourceType": "Condition",
        "subject": {"reference": "p"},
        "code": {"text": "Gout"},
        "clinicalStatus": loinc("active"),
    },
    observation(about="urn:uuid:a", device={"reference": "#d"}, contained=[{"resourceType": "Device", "id": "d"}]),
    observation("41950-7", unit="/d", effectiveDateTime="2024-03-01", meta={"security": [{"code": "HTEST"}]}),
    observation(
        valueQuantity=None, valueSampledData=SAMPLED, effectiveTiming={"event": [NOON]}, effectiveDateTime=None
    ),
    observation(component=[{"code": loinc("93832-4"), "valuePeriod": {"start": NOON, "end": NOON}}]),
    observation("41950-7", unit="1", id="o", status="amended", meta={"versionId": "2", "lastUpdated": NOON}),
    observation(
        loinc("live_data_count", system="http://samsung/live-data"),
        identifier=[{"system": "https://opensource.samsung.com/projects/helifit/identifier"}],
        derivedFrom=[{"reference": "o"}],
        effectivePeriod={"start": NOON, "end": "2024-03-01T12:09:59+01:00"},
        component=[{"code": loinc("meal_time", system="http://local-system"), "valueDateTime": NOON}],
    ),
)
RICH["entry"].append({"request": {"method": "DELETE", "url": "Observation/o"}, "response": {"lastModified": NOON}})


def json_paths(node, path=()):
    for key, each in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        yield (*path, key)
        yield from json_paths(each, (*path, key))


def survives(path):
    """Anything but a result or a message about the file fails the test."""
    try:
        found = read_files(path, format="fhir")
    except InputError as error:
        return path.name in str(error)
    return found.frame["time"].notna().all() and (found.frame["subject"] != "").all()


@settings(max_examples=30)
@given(st.lists(st.tuples(st.sampled_from(list(json_paths(RICH))), JSON), min_size=1, max_size=4))
def test_fuzzed_elements_never_crash(tmp_path, changes):
    resource = copy.deepcopy(RICH)
    for (*parents, last), value in sorted(changes, key=lambda change: -len(change[0])):
        node = resource
        for key in parents:
            node = node[key]
        node[last] = value
    assert survives(saved(tmp_path / "a.json", resource))


@settings(max_examples=30)
@given(st.data(), st.sampled_from([json.dumps(RICH).encode(), LINES.encode()]))
def test_fuzzed_bytes_never_crash(tmp_path, data, content):
    position, removed = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 20))
    (path := tmp_path / "a.json").write_bytes(
        content[:position] + data.draw(st.binary(max_size=4)) + content[position + removed :]
    )
    assert survives(path)
