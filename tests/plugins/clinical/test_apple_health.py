import re
import tracemalloc
import zipfile
from collections import Counter
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import ImportSettings, InputError, Source, elapsed
from sosynth_plugins.importers.apple_health import AppleHealth, records, xml_stream
from support import shared

START, END = "2024-03-01 08:00:00 +0100", "2024-03-01 08:30:00 +0100"
SPAN = f'startDate="{START}" endDate="{END}"'
DECLARATION = '<?xml version="1.0"?>\n'
BROKEN_DTD = DECLARATION + "<!DOCTYPE HealthData [\n<!ATTLIST RightEye sphere CDATA\n<!ELEMENT Me EMPTY>\n]>\n"


def record(kind="StepCount", value=100, unit="count", source="Phone", span=SPAN):
    return f'<Record type="HKQuantityTypeIdentifier{kind}" sourceName="{source}" unit="{unit}" {span} value="{value}"/>'


def export(*elements, prolog=BROKEN_DTD):
    return "\n".join([f'{prolog}<HealthData locale="en_GB">', *elements, "</HealthData>\n"])


def read(folder, *elements, **more):
    (path := folder / "export.xml").write_text(export(*elements, **more), encoding="utf-8")
    return read_files(path)


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(f"apple_health_export/{name}", content)
    return path


def values(parsed):
    assert not parsed.problems
    return list(zip(parsed.frame["property"], parsed.frame["value"], strict=True))


WORKOUT = f"""<Workout workoutActivityType="HKWorkoutActivityTypeCycling" duration="29" durationUnit="min"
 totalEnergyBurned="200" totalEnergyBurnedUnit="Cal" sourceName="Watch" {SPAN}>
<WorkoutActivity><WorkoutStatistics type="HKQuantityTypeIdentifierDistanceCycling" sum="4" unit="km"/></WorkoutActivity>
<WorkoutStatistics type="HKQuantityTypeIdentifierDistanceCycling" startDate="{START}" startDate="{END}"
 sum="9" unit="km"/>
<WorkoutStatistics type="HKQuantityTypeIdentifierActiveEnergyBurned" {SPAN} sum="200" unit="Cal"/>
<WorkoutStatistics type="HKQuantityTypeIdentifierHeartRate" {SPAN} average="140" unit="count/min"/>
</Workout>"""


@pytest.mark.parametrize(("name", "band"), [("dogsheep/export.xml", "20-29"), ("tdda/export6s3sample.xml", "40-49")])
def test_public_exports_match_their_source(name, band):
    path = shared(f"data/biosignal/apple-health/{name}")
    parsed, root = read_files(path), ElementTree.parse(path).getroot()
    tags = Counter(each.tag for each in root)
    assert parsed.read == tags["Record"] + 3 * tags["Workout"] + 3 * tags["ActivitySummary"]
    zeros = len(root.findall("Workout[@totalDistance='0']"))
    assert (parsed.skipped.total(), parsed.problems) == (tags["ActivitySummary"] + zeros, [])
    steps = [float(each.get("value")) for each in root.findall("Record[@type='HKQuantityTypeIdentifierStepCount']")]
    assert [value for name, value in values(parsed) if name == "steps"] == steps
    exercise = parsed.frame[parsed.frame["property"] == "exercise-duration"]
    assert len(exercise) == 3 and (exercise["value"] * 60 <= elapsed(exercise)).all()
    assert parsed.attributes.to_dict("records") == [{"sex": "male", "age-band": band}]


def test_two_exports_are_two_people():
    parsed = read_files(shared("data/biosignal/apple-health"))
    assert sorted(parsed.attributes["age-band"]) == ["20-29", "40-49"]
    assert parsed.frame["subject"].nunique() == 2 and not parsed.problems


@pytest.mark.parametrize(
    ("element", "name", "value"),
    [
        (record("OxygenSaturation", 0.57, "%"), "oxygen-saturation", 57),
        (record("OxygenSaturation", 97, "%"), "oxygen-saturation", 97),
        (record("BloodGlucose", 5, "mmol&lt;180.1558800000541&gt;/L"), "glucose", 90.078),
        (record("BodyMassIndex", 22.5), "body-mass-index", 22.5),
        (record("BodyMass", 100, "lb"), "body-weight", 45.359237),
        (record("Height", 6, "ft"), "body-height", 182.88),
        (record("ActiveEnergyBurned", 41.84, "kJ"), "active-calories", 10),
        (record("VO2Max", 40, "mL/min·kg"), "vo2-max", 40),
        (record("WalkingSpeed", 3.6, "km/hr"), "walking-speed", 1),
        *[
            (
                record(value=f"HKCategoryValueSleepAnalysis{stage}")
                .replace("Quantity", "Category")
                .replace("StepCount", "SleepAnalysis"),
                name,
                30,
            )
            for stage, name in [("InBed", "time-in-bed"), ("AsleepCore", "light-sleep"), ("Asleep", "sleep-duration")]
        ],
    ],
)
def test_records_arrive_in_canonical_units(tmp_path, element, name, value):
    asleep = [("sleep-duration", value)] if name.endswith("-sleep") else []
    assert values(read(tmp_path, element)) == [(name, value), *asleep]


def test_every_type_maps_to_a_property(tmp_path):
    assert {*records.QUANTITIES.values(), *records.SLEEP.values()} <= set(ImportSettings().vocabulary)


def test_sources_instants_correlations_and_unknown_types(tmp_path):
    pressure = record("BloodPressureSystolic", 120, "mmHg", "Cuff", f'startDate="{START}" endDate="{START}"')
    elements = [
        record(),
        record(source="Watch"),
        pressure,
        f"<Correlation>{pressure}</Correlation>",
        record("UVExposure"),
    ]
    parsed = read(tmp_path, *elements)
    assert list(parsed.frame["sensor"]) == ["Phone", "Watch", "Cuff"]
    assert list(parsed.frame["end"].isna()) == [False, False, True]
    assert parsed.skipped == {"exact repeat": 1, "not modelled": 1}


EXPORTED = '<ExportDate value="2024-07-01 10:00:00 -0700"/>'
WINTER = 'startDate="2024-01-16 00:30:00 -0700" endDate="2024-01-16 00:40:00 -0700"'


def in_zone(zone, value):
    return record(value=value, span=WINTER).replace("/>", f'><MetadataEntry key="HKTimeZone" value="{zone}"/></Record>')


@pytest.mark.parametrize("chunk", [50, 2**20])
def test_times_are_on_the_clock_of_their_zone_and_not_of_the_export(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(xml_stream, "PROLOG", 300)
    monkeypatch.setattr(xml_stream, "CHUNK", chunk)
    monkeypatch.setattr(records, "BATCH_ROWS", 1)
    abroad = [in_zone("Asia/Tokyo", value) for value in (2, 3)]
    frame = read(tmp_path, EXPORTED, record(value=1, span=WINTER), *abroad, in_zone("America/Los_Angeles", 4)).frame
    assert list(frame["time"].dt.strftime("%d %H:%M")) == ["15 23:30", "16 16:30", "16 16:30", "15 23:30"]
    assert list(frame["offset"]) == [-480, 540, 540, -480] and set(elapsed(frame)) == {600}


def test_with_no_zone_in_the_file_the_user_names_one(tmp_path):
    parsed = read(tmp_path, EXPORTED, record(span=WINTER))
    assert parsed.frame["time"][0].day == 16 and "--timezone" in parsed.notes[0]
    parsed = read_files(tmp_path / "export.xml", timezone="America/Los_Angeles")
    assert (parsed.frame["time"][0], parsed.notes) == (pd.Timestamp("2024-01-15 23:30"), [])


def test_a_unit_is_never_assumed(tmp_path):
    parsed = read(tmp_path, record("BodyMass", 176, ""), record(unit=""))
    assert (values(parsed), parsed.skipped) == ([("steps", 100)], {"no unit": 1})


def test_a_workout_gives_each_total_once(tmp_path):
    parsed = read(tmp_path, WORKOUT)
    assert values(parsed) == [("exercise-duration", 29), ("active-calories", 200), ("cycling-distance", 9000)]
    assert set(parsed.frame["label"] + " " + parsed.frame["sensor"]) == {"Cycling Watch workouts"}
    assert parsed.read == 6


def test_days_before_the_watch_are_not_zeros(tmp_path):
    blank = '<ActivitySummary dateComponents="1969-12-30" activeEnergyBurned="0" activeEnergyBurnedGoal="0"/>'
    assert read(tmp_path, blank).skipped == {"marked absent": 1}


@pytest.mark.parametrize("chunk", [300, 2**20])
def test_control_characters_and_a_broken_dtd_keep_values_and_lines(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(xml_stream, "PROLOG", 300)
    monkeypatch.setattr(xml_stream, "CHUNK", chunk)
    dirty = [record(value=index, source="Ph\x0bo&#11;n&#x1F;e\x00") for index in range(20)]
    parsed = read(tmp_path, *dirty, WORKOUT, record(value="many"))
    assert list(parsed.frame["sensor"])[:20] == ["Phone"] * 20 and len(parsed.frame) == 23
    assert re.search(r"export\.xml:35: 'many' is not a number", str(*parsed.problems))


def test_the_archive_and_its_unpacked_folder_give_the_same(tmp_path):
    members = {
        "export_cda.xml": f"{DECLARATION}<ClinicalDocument/><component/>",
        "导出.xml": export(record()),
        "routes/a.gpx": f"{DECLARATION}<gpx/>",
    }
    archive = zipped(tmp_path / "export.zip", members)
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(tmp_path / "unpacked")
    packed, folder = read_files(archive), read_files(tmp_path / "unpacked")
    pd.testing.assert_frame_equal(packed.frame, folder.frame)
    assert values(packed) == [("steps", 100)] and len(folder.ignored) == 2


def test_bad_archives_are_refused(tmp_path, monkeypatch):
    path, content = tmp_path / "export.zip", export(*[record()] * 5000)
    with pytest.raises(InputError, match="holds 2 Apple Health exports"):
        read_files(zipped(path, {"a.xml": content, "b.xml": content}))
    path.write_bytes(zipped(path, {"export.xml": content}).read_bytes()[:-50])
    with pytest.raises(InputError, match="damaged"):
        read_files(path, format="apple-health")
    assert AppleHealth().recognises(Source(path), ImportSettings())
    monkeypatch.setattr("sosynth.io.source.FREE_BYTES", 0)
    monkeypatch.setattr("sosynth.io.source.MAX_EXPANSION", 10)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_files(zipped(path, {"export.xml": content}))


@pytest.mark.parametrize("definition", ['"Phone"', 'SYSTEM "{}"'])
def test_entities_are_never_expanded(tmp_path, definition):
    (other := tmp_path / "other.txt").write_text(record())
    prolog = f"<!DOCTYPE HealthData [<!ENTITY e {definition.format(other.as_uri())}>]>"
    for use in ("&e;", record(source="&e;")):
        with pytest.raises(InputError, match="entities are never expanded"):
            read(tmp_path, use, prolog=prolog)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: export("<a>" * 40), "limit of 32 levels"),
        (lambda: export(record(source="x" * 10 * 2**20)), "limit of 8 MiB"),
        (lambda: export(record())[:-30], "export.xml:7: the XML is cut short"),
    ],
)
def test_limits_and_truncation(tmp_path, content, message):
    (path := tmp_path / "export.xml").write_text(content())
    with pytest.raises(InputError, match=message):
        read_files(path)


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(xml_stream, "CHUNK", 2**15)
    monkeypatch.setattr(records, "BATCH_ROWS", 500)

    def peak(count):
        (path := tmp_path / "export.xml").write_text(export(*[record()] * count))
        tracemalloc.start()
        try:
            assert sum(len(batch.rows) for batch in AppleHealth().read([Source(path)], ImportSettings())) == count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert 2 * peak(1000) > peak(8000)


@settings(max_examples=30)
@given(st.data(), st.booleans())
def test_fuzzed_files_never_crash(tmp_path, data, packed):
    summary = '<ActivitySummary dateComponents="2024-03-01" appleExerciseTime="3"/>'
    sleep = f'<Record {SPAN} value="HKCategoryValueSleepAnalysisInBed"/>'
    whole, path = export(record("BodyFatPercentage", 0.2, "%"), summary, sleep, WORKOUT), tmp_path / "export"
    content = zipped(path, {"export.xml": whole}).read_bytes() if packed else whole.encode()
    index, junk = data.draw(st.integers(0, len(content))), data.draw(st.binary(max_size=3) | st.just(b"9"))
    path.write_bytes(content[:index] + junk + content[index + len(junk) :])
    try:
        assert read_files(path, format="apple-health").frame["time"].notna().all()
    except InputError as error:
        assert str(path) in str(error)
