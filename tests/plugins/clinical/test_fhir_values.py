"""What one Observation gives, or why it gives nothing."""

import pytest

from sosynth.plugin import format_iso
from support.fhir import NOON, loinc, observation, quantity, read

ONE = "2024-03-01T13:00:00+01:00"
HOUR = {"start": NOON, "end": ONE}


def rows(parsed):
    frame = parsed.frame
    times = format_iso(frame["time"], frame["offset"]), format_iso(frame["end"], frame["end_offset"])
    assert not parsed.problems
    return list(zip(frame["property"], *times, frame["value"], strict=True))


@pytest.mark.parametrize(
    ("timing", "span"),
    [
        ({"effectiveInstant": "2024-03-01T12:00:00.123456Z"}, ("2024-03-01T12:00:00.123456Z", "")),
        ({"effectiveDateTime": "2016-12-31T23:59:60Z"}, ("2016-12-31T23:59:59.999999Z", "")),
        ({"effectivePeriod": HOUR}, (NOON, ONE)),
        ({"effectivePeriod": {"start": NOON}}, (NOON, "")),
        ({"effectiveTiming": {"event": [NOON]}}, (NOON, "")),
        ({"effectiveTiming": {"repeat": {"boundsPeriod": HOUR}}}, (NOON, ONE)),
        ({"effectiveDateTime": "2024-02-29"}, ("2024-02-29T00:00:00", "2024-03-01T00:00:00")),
        (
            {"effectivePeriod": {"start": "2024-03-01", "end": "2024-03-02"}},
            ("2024-03-01T00:00:00", "2024-03-03T00:00:00"),
        ),
    ],
)
def test_times(tmp_path, timing, span):
    assert rows(read(tmp_path, observation(**{"effectiveDateTime": None} | timing))) == [("heart-rate", *span, 72)]


@pytest.mark.parametrize(
    ("code", "amount", "name", "value"),
    [
        ("8310-5", quantity(98.6, "[degF]"), "body-temperature", 37),
        ("29463-7", {"value": 100, "unit": "lbs"}, "body-weight", 45.359237),
        ("15074-8", {"value": 5, "code": "258813002", "system": "urn:sct", "unit": "mmol/L"}, "glucose", 90.078),
        ("41981-2", quantity(5000, "cal"), "calories", 5),
        ("41981-2", quantity(5, "[Cal]"), "calories", 5),
        ("105272-9", quantity(5, "mmol/L"), "glucose", 90.078),
        ("99504-3", quantity(90, "mg/dL"), "glucose", 90),
        ("2345-7", quantity(90, "mg/dL"), "glucose", 90),
        ("55423-8", {"value": 12}, "steps", 12),
        (loinc("8867-4", "40443-4"), quantity(55, "{beats}/min"), "resting-heart-rate", 55),
    ],
)
def test_codes_and_units(tmp_path, code, amount, name, value):
    resource = observation(code) | {"valueQuantity": amount}
    assert rows(read(tmp_path, resource)) == [(name, NOON, "", pytest.approx(value))]


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"status": "entered-in-error"}, "entered in error"),
        ({"status": "Entered-In-Error "}, "entered in error"),
        ({"status": "cancelled"}, "cancelled"),
        ({"valueQuantity": quantity(5, "/min", comparator="<")}, "only a bound, such as <5"),
        ({"valueQuantity": None, "dataAbsentReason": {"text": "asleep"}}, "marked absent"),
        ({"valueQuantity": {"unit": "/min"}}, "marked absent"),
        ({"valueQuantity": None, "valueString": "fast"}, "not a quantity"),
        ({"valueQuantity": None, "valueRange": {"low": {"value": 60}}}, "not a quantity"),
        ({"code": "29463-7", "valueQuantity": {"value": 180}}, "no unit"),
        ({"code": "718-7"}, "not modelled"),
        ({"code": loinc("8867-4", system="http://example.org/codes")}, "not modelled"),
        ({"effectiveDateTime": None, "issued": NOON}, "no time"),
        ({"effectiveDateTime": "2024-03"}, "only a month or a year for a time"),
        ({"effectiveDateTime": None, "effectiveTiming": {"event": [NOON, ONE]}}, "several times for one value"),
        ({"subject": None}, "no subject"),
        ({"subject": {"display": "A Name"}}, "no subject"),
        ({"about": "Group/herd"}, "not about a patient"),
        ({"focus": [{"display": "fetus"}]}, "about something other than its subject"),
        ({"modifierExtension": [{"url": "http://example.org/not"}]}, "changed in meaning by a modifier extension"),
    ],
)
def test_what_is_left_out_is_counted_by_reason(tmp_path, changes, reason):
    parsed = read(tmp_path, observation(value=60), observation(**changes))
    assert (parsed.skipped, rows(parsed)) == ({reason: 1}, [("heart-rate", NOON, "", 60)])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"unit": "kg"}, "cannot convert heart-rate from kg"),
        ({"value": "many"}, "'many' is not a number"),
        ({"value": True}, "not valid FHIR"),
        ({"effectiveDateTime": "2024-02-30"}, "not a time"),
        ({"code": ["8867-4"]}, "not valid FHIR"),
    ],
)
def test_unreadable_values_are_problems_with_their_line(tmp_path, changes, cause):
    parsed = read(tmp_path, observation(value=60.1), observation(**changes))
    (problem,) = parsed.problems
    assert problem.place.endswith("input.json:2") and cause in problem.cause
    assert list(parsed.frame["value"]) == [60.1]


@pytest.mark.parametrize("clock", ["00:00:00", "12:00:00", "23:59:59"])
def test_a_value_for_24_hours_is_a_day_whatever_its_clock_time(tmp_path, clock):
    codes = {"41950-7": "1", "41953-1": "m", "9108-2": "mL", "80489-8": "mg", "41957-2": "m/s", "55423-8": "{steps}/d"}
    time = f"2024-03-01T{clock}+01:00"
    given = [observation(code, n, unit, effectiveDateTime=time) for n, (code, unit) in enumerate(codes.items())]
    day = ("2024-03-01T00:00:00+01:00", "2024-03-02T00:00:00+01:00")
    assert [row[1:3] for row in rows(read(tmp_path, *given))] == [day] * len(codes)


def test_a_day_stamped_in_utc_is_the_named_zones_day(tmp_path):
    steps = observation("41950-7", 7000, "1", effectiveDateTime="2024-02-29T23:00:00Z")
    found = rows(read(tmp_path, steps, timezone="Europe/Oslo"))
    assert found == [("steps", "2024-03-01T00:00:00+01:00", "2024-03-02T00:00:00+01:00", 7000)]


def test_unmatched_codes_are_listed(tmp_path):
    local = {"coding": [{"system": "urn:ward", "code": "HR", "display": "Pulse"}]}
    parsed = read(tmp_path, observation(local), observation(local, 80), observation({"text": "Mood"}, 3, "1"))
    assert parsed.notes[0].splitlines()[1:] == ['    2 x "urn:ward|HR" Pulse (/min)', '    1 x "Mood" (1)']


def test_a_mapping_file_maps_local_codes(tmp_path):
    (mapping := tmp_path / "codes.toml").write_text(
        """[codes]
        "urn:ward|HR" = "heart-rate"
        WT = { property = "body-weight", unit = "lb" }
        Walked = { property = "steps", period = "day" }
        "718-7" = "haemoglobin"
        [properties.haemoglobin]
        unit = "g/dL"
        """
    )
    given = [
        observation(loinc("HR", system="urn:ward")),
        observation(loinc("HR", system="urn:other")),
        observation(loinc("WT", system="urn:ward"), valueQuantity={"value": 100}),
        observation(loinc("WT", system="urn:ward"), 70, "kg"),
        observation({"text": "Walked"}, 900, "1"),
        observation("718-7", 140, "g/L"),
    ]
    parsed = read(tmp_path, *given, mapping=mapping)
    assert parsed.frame[["property", "period", "value"]].to_numpy().tolist() == [
        ["heart-rate", "instant", 72],
        ["body-weight", "instant", 45.359237],
        ["body-weight", "instant", 70],
        ["steps", "day", 900],
        ["haemoglobin", "instant", 14],
    ]
    assert parsed.skipped == {"not modelled": 1}


def test_samples_are_scaled_and_timed(tmp_path):
    sampled = {"origin": quantity(60, "/min"), "period": 1500, "factor": 0.1, "dimensions": 1, "data": "1 E U 33 L"}
    parsed = read(tmp_path, observation(valueQuantity=None, valueSampledData=sampled))
    assert rows(parsed) == [
        ("heart-rate", NOON, "", 60.1),
        ("heart-rate", "2024-03-01T12:00:04.500000+01:00", "", 63.3),
    ]
    assert parsed.skipped == {"marked absent": 1, "only a bound, such as <5": 2}
    mixed = read(tmp_path, observation(valueQuantity=None, valueSampledData=sampled | {"dimensions": 5}))
    assert mixed.skipped == {"samples with several dimensions": 5}


def test_gatekeeper_shapes(tmp_path):
    def code(*codes):
        return loinc(*codes, system="https://loinc.org")

    bare = {"about": "1234", "effectiveDateTime": None}
    parts = [("55411-3", 1800, "s"), ("41981-2", 210, "kcal"), ("41953-1", 3.2, "km")]
    components = [{"code": code(each), "valueQuantity": quantity(value, unit)} for each, value, unit in parts]
    parsed = read(
        tmp_path,
        observation(code("93832-4"), valueQuantity=None, valuePeriod=HOUR, **bare),
        observation(code("74774-1"), 99, "mg/dL", effectiveTiming={"event": [NOON]}, **bare),
        observation(
            code("73985-4", "LA11836-6"), valueQuantity=None, component=components, effectivePeriod=HOUR, **bare
        ),
    )
    assert rows(parsed) == [
        ("sleep-duration", NOON, ONE, 60),
        ("glucose", NOON, "", 99),
        ("exercise-duration", NOON, ONE, 30),
        ("calories", NOON, ONE, 210),
        ("distance", NOON, ONE, 3200),
    ]
    assert list(parsed.frame["label"]) == ["", "", "Running", "Running", "Running"]
    assert (set(parsed.frame["subject"]), parsed.read) == ({"1234"}, 5)
