"""Tables that a plain reading would store wrongly, and what mappings can say about them."""

import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import InputError
from sosynth_plugins.formats.tables import sections
from support import shared


def values(parsed):
    return parsed.frame.groupby("property", sort=False)["value"].agg(list).to_dict()


def test_fitabases_zones_are_no_day_totals_and_a_night_counts_once():
    parsed = read_files(shared("cases/files/fitabase-zones"))
    assert values(parsed) == {
        "calories": [2215],
        "sleep-duration": [418],
        "time-in-bed": [490],
        "time-awake": [72],
        "light-sleep": [316],
        "deep-sleep": [55],
        "rem-sleep": [47],
    }
    assert [name.rpartition("/")[2] for name in parsed.ignored] == ["heartRateZones_merged.csv"]


SECTIONS = """Body
Date,Weight,Fat
2024-03-14,70.5,21

Foods
Date,Calories In
2024-03-14,540

Activities
Date,Steps,Floors
2024-03-14,"10,234",4
"""
BY_SECTION = "".join(
    f'[[table]]\ntime = "Date"\nperiod = "day"\nvalues.{column} = "{name}"\n'
    for column, name in (("Weight", "body-weight"), ("Steps", "steps"))
)


def test_each_section_is_read_under_its_own_header(read, source_of):
    parsed = read(SECTIONS, BY_SECTION)
    assert (values(parsed), parsed.problems) == ({"body-weight": [70.5], "steps": [10_234]}, [])
    assert "left out the table with the columns Date, Calories In" in parsed.notes
    assert list(parsed.locations["line"]) == [3, 11]
    assert source_of(parsed).read_text().splitlines() == [
        *("Body", "Date,Weight,Fat", "2024-03-14,70.5,", ""),
        *("Activities", "Date,Steps,Floors", '2024-03-14,"10,234",'),
    ]


def test_a_header_with_no_empty_line_above_it_cannot_be_skipped(read):
    with pytest.raises(InputError, match=r"table.csv:5: this reads as the header of another table"):
        read(SECTIONS.replace("\n\n", "\n"), BY_SECTION)


LINES = ["", ",,", "Title", "a,b", "c,d,e", "1,2", "x,3", '"open', 'shut",4']


@given(lines=st.lists(st.sampled_from(LINES), max_size=40), size=st.integers(1, 30))
def test_sections_do_not_depend_on_how_the_file_is_scanned(lines, size):
    text = "\n".join(lines)
    whole = sections.find_sections(io.StringIO(text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sections, "SCAN_CHARACTERS", size)
        patch.setattr(sections, "_CONTEXT_CHARACTERS", 150)
        assert sections.find_sections(io.StringIO(text)) == whole
    assert all(text.count("\n", 0, each.start) + 1 == each.first_line for each in whole)


UNITS = 'subject = "who"\ntime = "t"\nproperty = "what"\nvalue = "n"\nunit = "in"\ncodes.WT = "body-weight"\n'


def weights(*units):
    return "who,t,what,n,in\n" + "".join(f"{row},2024-03-14,WT,80,{unit}\n" for row, unit in enumerate(units))


def test_an_empty_unit_among_mixed_ones_is_never_assumed(read):
    parsed = read(weights("kg", "", "lb"), UNITS)
    assert list(parsed.frame["subject"]) == ["0", "2"]
    assert "table.csv:3: no unit in in, and the table also gives body-weight in lb" in str(parsed.problems[0])
    assert not read(weights("kg", ""), UNITS).problems


def test_units_may_be_codes_and_stand_beside_a_wide_column(read, source_of):
    coded = read(weights("9529", "8739"), UNITS + 'units = { 9529 = "kg", 8739 = "lb" }')
    assert list(coded.frame["value"]) == [80, pytest.approx(36.2873896)]
    table = "t,w,u\n2024-03-14,100,lb\n"
    wide = read(table, 'time = "t"\nvalues.w = { property = "body-weight", unit_column = "u" }')
    assert (list(wide.frame["value"]), source_of(wide).read_text()) == ([45.359237], table)


def counter(*readings, days=None):
    days = days or [14] * len(readings)
    rows = [
        f"2024-03-{day} {8 + row:02}:00,{each}\n" for row, (day, each) in enumerate(zip(days, readings, strict=True))
    ]
    return "time,steps\n" + "".join(rows)


STEPS = 'time = "time"\nvalues.steps = "steps"'


@pytest.mark.parametrize(
    ("table", "totals"),
    [
        (counter(0, 1200, 1200, 3000, 4500, 5000), [5000]),
        (counter(300, 900, 2000, 100, 400, 700, days=[14] * 3 + [15] * 3), [2000, 700]),
        (counter(9000, 9100, 9300, 9400, 9800, 9900, days=[14] * 3 + [15] * 3), [400, 500]),
        (counter(500, 20, 900, 0, 40, 700), [2160]),
    ],
    ids=["one day", "restarts daily", "never restarts", "no counter"],
)
def test_a_running_total_is_stored_as_amounts(read, table, totals):
    header, *rows = table.splitlines(keepends=True)
    for text in (table, header + "".join(reversed(rows))):
        frame = read(text, STEPS).frame
        assert list(frame["value"].groupby(frame["time"].dt.day).sum()) == totals


def test_a_running_total_is_written_back_as_one_and_the_mapping_has_the_last_word(read, source_of):
    table = counter(300, 900, 2000, 2500, 2600)
    assert source_of(read(table, STEPS)).read_text() == table
    plain = 'time = "time"\nvalues.steps = { property = "steps", running_total = false }'
    assert read(table, plain).frame["value"].sum() == 8300


def test_a_cell_may_hold_two_values(read, source_of):
    table = "t,bp\n2024-03-14,118/72\n2024-03-15,121\n"
    parsed = read(table, 'time = "t"\nvalues.bp = "systolic-pressure"')
    assert values(parsed) == {"systolic-pressure": [118, 121], "diastolic-pressure": [72]}
    assert source_of(parsed).read_text() == table


GLUCOSE = 'time = "t"\nvalues.g = "glucose"'


def readings(*cells):
    return "t,g\n" + "".join(f"2024-03-14 08:{minute:02},{cell}\n" for minute, cell in enumerate(cells))


def test_readings_beyond_the_range_are_kept_and_written_back(read, source_of):
    table = readings(380, "High", "Low", 400)
    parsed = read(table, GLUCOSE)
    assert (list(parsed.frame["value"]), source_of(parsed).read_text()) == ([380, 401, 39, 400], table)
    assert list(read(readings(480, "High"), GLUCOSE).frame["value"]) == [480, 481]


def test_skipping_is_not_advised_for_readings_beyond_the_range(read):
    (problem,) = read(readings(99, "<20"), GLUCOSE).problems
    assert 'below = { "<20" = NUMBER }' in problem.remedy
    mapping = 'time = "t"\nvalues.g = { property = "glucose", below = { "<20" = 19 } }'
    assert list(read(readings(99, "<20"), mapping).frame["value"]) == [99, 19]


def test_rows_may_be_filtered(read, source_of):
    table = "t,kind,ok,g\n2024-03-14,EGV,y,99\n,Alert,y,240\n2024-03-15,EGV,n,5\n"
    parsed = read(table, 'where.kind = "EGV"\nunless.ok = "n"\n' + GLUCOSE)
    assert (list(parsed.frame["value"]), parsed.read, parsed.problems) == ([99], 3, [])
    assert source_of(parsed).read_text() == "t,kind,ok,g\n2024-03-14,EGV,,99\n"


def test_a_start_and_a_rate_above_a_table_with_no_header(read, source_of):
    mapping = """
        header = ["pulse"]
        skip = 3
        start = { label = "Start" }
        rate = { label = "Hz" }
        values.pulse = "heart-rate"
    """
    parsed = read("Margaret Olsen\nStart: 2024-03-14 08:00:00\nHz,2\n61\n62\n63\n", mapping)
    assert list(parsed.frame["time"] - pd.Timestamp("2024-03-14 08:00")) == list(pd.to_timedelta([0, 0.5, 1], "s"))
    assert source_of(parsed).read_text() == "removed\nStart: 2024-03-14 08:00:00\nHz,2\n61\n62\n63\n"


def test_a_band_is_not_written_as_a_narrower_one(read, source_of):
    mapping = """
        subject = "id"
        time = "t"
        values.g = "glucose"
        attributes.bmi = { attribute = "bmi-band", bands = [25], recode = { "<19" = "<25", ">=30" = ">=25" } }
        attributes.sex = { attribute = "sex", recode = { 1 = "male", M = "male" } }
    """
    parsed = read("id,t,g,bmi,sex\na,2024-03-14,99,22,M\nb,2024-03-14,99,>=30,M\n", mapping)
    assert pd.read_csv(source_of(parsed))[["bmi", "sex"]].to_numpy().tolist() == [["<25", "M"], [">=25", "M"]]


def test_nobody_is_written_twice_where_files_differ_in_layout(source_of):
    folder = shared("cases/files/two-layouts")
    written = source_of(read_files(folder, mapping=folder / "m.toml"))
    assert {path.name: len(pd.read_csv(path)) for path in written.iterdir()} == {"a.csv": 3, "b.csv": 3}


def test_a_sample_has_each_columns_decimals_in_its_units(read, source_of):
    mapping = 'time = "t"\nvalues = { g = { property = "glucose", unit = "mmol/L" }, s = "systolic-pressure" }'
    parsed = read("t,g,s\n2024-03-14 08:00Z,5.1,145.0\n2024-03-15 08:00Z,7,NA\n", mapping)
    sample = parsed.frame.assign(
        value=[113.7, 131, 108], offset=float("nan"), time=parsed.frame["time"] + pd.Timedelta("9s")
    )
    assert source_of(parsed, sample).read_text() == "t,g,s\n2024-03-14 08:00Z,6.3,131.0\n2024-03-15 08:00Z,6,NA\n"


@pytest.mark.parametrize(
    ("people", "cell", "kept"), [(5, "EGV", True), (4, "EGV", False), (5, "Dr Olsen", False), (5, "SN4711", False)]
)
def test_a_constant_column_stays_if_five_people_share_it_and_it_names_nobody(read, people, cell, kept):
    table = "id,t,g,kind\n" + "".join(f"p{each},2024-03-14,99,{cell}\n" for each in range(people))
    assert (cell in json.dumps(read(table, 'subject = "id"\n' + GLUCOSE).layouts)) == kept


def test_a_column_that_is_named_after_a_subject_is_renamed(read, source_of):
    mapping = 'subject = "id"\ntime = "t"\nvalues."Olsen meter" = "glucose"'
    parsed = read("id,t,Olsen meter\nMargaret Olsen,2024-03-14,99\n", mapping)
    assert source_of(parsed).read_text().splitlines() == ["id,t,column-3", "Margaret Olsen,2024-03-14,99"]


@pytest.mark.parametrize(
    "text", ['{"resourceType": "Bundle",\n"id,time", "a,b"', '[\n{"id": 1, "time": 2,\n"x": 3,', "[1,2,\n3,4"]
)
def test_broken_json_is_not_taken_for_a_table(read, text):
    with pytest.raises(InputError) as refusal:
        read(text)
    assert "mapping.toml" not in str(refusal.value) and "As a table" not in str(refusal.value)
