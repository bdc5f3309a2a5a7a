"""Tables that come with no mapping."""

import io
from contextlib import suppress

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import InputError
from sosynth_plugins.exporters.source import SourceWorkbook
from sosynth_plugins.formats.tables import file_readers
from sosynth_plugins.formats.tables.inference import sample
from support import study_tables

EXPECTED = {
    "redcap": (
        {"body-weight", "systolic-pressure", "diastolic-pressure", "pain-score", "nausea"},
        {"sex", "age", "treatment", "visit-complete"},
        ["full_name", "dob", "comments"],
    ),
    "by_week": ({"body-weight", "hba1c", "feeling-down"}, {"arm", "age"}, []),
    "by_visit_label": ({"weight", "pain"}, {"arm"}, []),
    "one_row_each": ({"weight", "systolic-pressure"}, {"arm", "age"}, []),
    "cdisc": ({"body-weight", "systolic-pressure", "a1c"}, {"arm"}, ["VSSEQ"]),
    "two_eyes": ({"iop-left", "iop-right", "acuity-left", "acuity-right"}, set(), []),
    "diary": ({"steps", "sleep-duration", "bedtime", "headache", "stress"}, {"smoker"}, []),
    "prompts": ({"stimmung", "ort", "heart-rate"}, set(), []),
    "hourly": ({"steps", "heart-rate"}, set(), []),
}
"""The properties, the attributes, and the columns that never travel."""


def cells(text):
    return pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False)


@pytest.mark.parametrize("shape", study_tables.SHAPES)
def test_a_study_is_understood_and_written_back_as_it_was(shape, read, source_of):
    text = study_tables.SHAPES[shape](people=12).to_csv(index=False)
    parsed, (properties, attributes, withheld) = read(text), EXPECTED[shape]
    assert (set(parsed.frame["property"]), set(parsed.attributes), parsed.problems) == (properties, attributes, [])
    assert parsed.frame["subject"].nunique() == 12
    expected = cells(text).assign(**dict.fromkeys(withheld, ""))
    pd.testing.assert_frame_equal(cells(source_of(parsed).read_text()), expected)
    assert read(text, parsed.inferred_mapping).frame.equals(parsed.frame)


def column(name, *given, rows=24):
    """Six people on four days, with one more column."""
    days = [f"p{row // 4},2024-03-{14 + row % 4},{given[row % len(given)]}\n" for row in range(rows)]
    return f"id,date,{name}\n" + "".join(days)


@pytest.mark.parametrize(
    ("name", "given", "observed", "first"),
    [
        ("Weight (lbs)", [100, 101, 99], "body-weight", 45.359237),
        ("weight", [100, 101, 99], "weight", 100),
        ("distance", [3, 4, 5], "distance-own", 3),
        ("glucose", [5, 6.1, 7], "glucose", 90.078),
        ("temp", [98.6, 99, 97], "body-temperature", 37),
        ("temp", [21, 22, 19], "temp", 21),
        ("hr", [0.8, 1.2, 1.1], "hr", 0.8),
        ("hr_min", [50, 52, 55], "hr-min", 50),
        ("calories", [1800, 2000, 2100], "calories-own", 1800),
        ("weight", ["100 lb", "101 lb", "99 lb", "98.5 lb"], "body-weight", 45.359237),
        ("minutesAsleep", [400, 410, 390], "sleep-duration", 400),
        ("crp", ["<0.5", *(f"1.{each}" for each in range(22))], "crp", 0.49),
    ],
)
def test_a_property_is_the_ontologys_only_where_name_and_unit_are_clear(read, name, given, observed, first):
    row = read(column(name, *given)).frame.iloc[0]
    assert (row["property"], row["value"]) == (observed, pytest.approx(first))


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ([70, -99, 81, "n/a", 999, "refused", 76], {70, 81, 76}),
        ([1, 2, 3, 9, 99], {1, 2, 3, 9, 99}),
        ([-1, 0, 1], {-1, 0, 1}),
        ([95, 97, 99], {95, 97, 99}),
    ],
)
def test_markers_of_no_value_are_told_from_codes(read, given, stored):
    parsed = read(column("score", *given))
    assert (set(parsed.frame["value"]), parsed.problems) == (stored, [])


@pytest.mark.parametrize(
    ("name", "given"),
    [
        ("x", [f"anne{row // 4}@example.org" for row in range(24)]),
        ("x", [f"{8123456 + row // 4 * 7919}" for row in range(24)]),
        ("x", [f"Person {'ABCDEF'[row // 4]}" for row in range(24)]),
        ("x", [f"felt odd after lunch {row}" for row in range(24)]),
        ("x", [f"19{50 + row // 4}-02-13" for row in range(24)]),
        ("year_of_birth", [1950 + row // 8 for row in range(24)]),
        ("clinician", ["Olsen", "Okafor", "Brennan"]),
        ("Postcode", ["N1"] * 12 + ["E2"] * 12),
    ],
)
def test_ids_dates_of_birth_and_free_text_never_travel(read, name, given):
    parsed = read(column(f"{name},pain", *(f"{cell},{row % 5}" for row, cell in enumerate(given))))
    assert (set(parsed.frame["property"]), parsed.attributes.size) == ({"pain"}, 0)
    assert f": {name}" in parsed.assumptions[-1]


@pytest.mark.parametrize(
    ("text", "choice"),
    [
        (
            "patient,user,date,n\n"
            + "".join(f"{a},{a % 3},2024-03-1{a + b},{b}\n" for a in range(4) for b in range(2)),
            "patient or in user",
        ),
        ("id,date,n\n1,2024-03-14,5\n2,2024-03-14,6\n3,2024-03-15,7\n", "whether each id is another person"),
        ("week,kg\n" + "".join(f"{row % 2},{70.5 + row}\n" for row in range(9)), "who each row is about"),
        ("id,date,test,value,unit\n1,2024-03-14,x,5,foo\n1,2024-03-15,x,6,bar\n", "how x converts"),
    ],
)
def test_an_ambiguous_table_stops_and_names_the_choice(read, text, choice):
    with pytest.raises(InputError, match=f"cannot tell .*{choice}"):
        read(text)


@pytest.mark.parametrize(
    ("text", "people"),
    [
        ("site,id,visit,n\n" + "".join(f"{s},{p},{v},{v}7\n" for s in "AB" for p in "123" for v in "12"), 6),
        ("size,Time,tree\n" + "".join(f"{3 * tree + t},{t},{tree}\n" for tree in range(4) for t in (2, 9, 20)), 4),
        ("arm,bdi.pre,bdi.2m\nA,20,11\nB,31,25\nA,22,9\n", 3),
    ],
    ids=["numbered within sites", "no telling name", "no column of IDs"],
)
def test_people_are_found_by_the_tables_structure(read, text, people):
    assert read(text).frame["subject"].nunique() == people


def test_a_column_that_is_named_after_a_subject_is_no_property(read):
    text = column("pain,Margaret_Olsen_dose", "1,5", "2,6", "3,7").replace("p0", "Margaret Olsen")
    assert set(read(text).frame["property"]) == {"pain"}


def test_row_numbers_are_not_people(read):
    rows = "".join(f"{row},2024-03-14 08:{row:02},{60 + row % 7}\n" for row in range(1, 30))
    assert set(read("id,time,pulse\n" + rows).frame["subject"]) == {"subject-1"}


def test_files_of_people_and_a_table_of_their_attributes(save):
    for person in range(3):
        save("when,mood\n" + "".join(f"2024-03-1{day},{day + person}\n" for day in range(3, 7)), f"study/P{person}.csv")
    save("variable,meaning\nmood,how it feels\n", "study/codebook.csv")
    parsed = read_files(
        save("number,gender,days,x1,x2\nP0,F,4,1,2\nP1,m,4,3,4\nP2,F,3,5,6\n", "study/people.csv").parent
    )
    assert parsed.attributes.loc["P1"].to_dict() == {"sex": "male", "days": "4", "x1": "3", "x2": "4"}
    assert [name.rpartition("/")[2] for name in parsed.ignored] == ["codebook.csv"]


def test_files_with_one_header_and_other_values_are_other_measures(save):
    save(column("score", 1, 2, 3), "study/anxiety.csv")
    folder = save(column("score", 7, 8, 9), "study/mood.csv").parent
    parsed = read_files(folder)
    assert parsed.frame.groupby("property")["value"].min().to_dict() == {"score": 1, "score-2": 7}
    assert read_files(folder, mapping=save(parsed.inferred_mapping, "m.toml")).frame.equals(parsed.frame)


def test_a_row_of_units_and_rows_with_no_date_are_counted_and_not_read(read):
    header, rest = column("pain", 1, 2, 3).split("\n", 1)
    parsed = read(f"{header}\nID,dd.mm.yyyy,points\n{rest}p1,,4\n")
    assert (len(parsed.frame), parsed.skipped.total(), parsed.problems) == (24, 2, [])


def test_a_stray_spelling_and_a_row_of_totals_change_nothing(read):
    text = study_tables.by_week(people=6).to_csv(index=False)
    clean, messy = read(text), read(text.replace("Placebo", "placebo.", 1) + "Total,240,,1300,2000.5,160.1,\n")
    assert messy.frame.equals(clean.frame) and messy.attributes.equals(clean.attributes)


def test_a_thinned_sample_still_has_every_level(read, monkeypatch):
    monkeypatch.setattr(file_readers, "CHUNK_CHARACTERS", 2_000)
    monkeypatch.setattr(sample, "SAMPLE_CELLS", 0)
    monkeypatch.setattr(sample, "MIN_SAMPLE_ROWS", 60)
    table = study_tables.hourly(people=4).melt(["user_id", "timestamp"], ["steps", "heart_rate"])
    table.loc[100, "variable"] = "rare"
    assert set(read(table.to_csv(index=False)).frame["property"]) == {"steps", "heart-rate", "rare"}


def test_a_sample_keeps_to_the_schedule_of_visits(read, source_of):
    parsed = read(study_tables.by_week(people=6).to_csv(index=False))
    days = (parsed.frame["time"] - parsed.frame["time"].min()).dt.days.map({0: 0, 28: 70, 84: 80, 168: 300})
    time = pd.Timestamp("2001-01-03") + pd.to_timedelta(days, "D")
    sample = parsed.frame.assign(time=time, end=time + pd.Timedelta(days=1))
    assert list(pd.read_csv(source_of(parsed, sample))["Week"]) == [0, 4, 12, 24] * 6


def test_a_workbook_comes_back_as_one(tmp_path, source_of):
    rows = study_tables.visits(people=12)
    sheets = {"Visits": rows[["person", "date", "weight", "nausea"]], "People": rows[["person", "arm"]][::4]}
    with pd.ExcelWriter(tmp_path / "study.xlsx") as book:
        for name, table in sheets.items():
            table.to_excel(book, sheet_name=name, index=False)
    written = source_of(read_files(tmp_path / "study.xlsx"), exporter=SourceWorkbook)
    real, back = (pd.read_excel(path, None) for path in (tmp_path / "study.xlsx", written))
    assert list(back) == list(real)
    for name in real:
        pd.testing.assert_frame_equal(back[name], real[name])


HEADERS = [
    "id",
    "patient",
    "date",
    "time",
    "visit",
    "week",
    "hour",
    "type",
    "value",
    "unit",
    "bp",
    "x_v1",
    "x_v2",
    "",
    "é",
]
CELLS = ["", "1", "2", "-99", "1.5", "a", "NA", "High", "<5", "120/80", "2024-03-14", "13/3/24 8:00", "7:30", "kg"]


@settings(max_examples=30)
@given(st.data())
def test_any_table_gives_observations_or_a_message(tmp_path_factory, data):
    header = data.draw(st.lists(st.sampled_from(HEADERS), min_size=2, max_size=5))
    pools = [data.draw(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3)) for _ in header]
    rows = data.draw(st.lists(st.tuples(*map(st.sampled_from, pools)), max_size=8))
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("\n".join(map(",".join, [header, *rows])), "utf-8")
    with suppress(InputError):
        assert read_files(path).frame["time"].notna().all()
