"""A table as people save it gives the observations of the clean one, or a message that names the cause."""

import csv
import datetime as dt
import gzip
import io
import zipfile
from contextlib import suppress

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import ImportSettings, InputError, Source
from sosynth_plugins.formats.tables import file_readers, find_table
from sosynth_plugins.importers.mapping import Mapped
from sosynth_plugins.importers.tidy import TidyImporter

CLEAN = """subject,property,time,value
007,steps,2024-03-01,12345
NA,body-weight,2024-03-13,72.5
007,distance,2024-03-14,1234.25
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
FORMS = {
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("12345", "12.345").replace("1234,", "1.234,"),
    "thousands commas": CLEAN.replace("12345", '"12,345"').replace("1234.25", '"1,234.25"'),
    "thousands spaces": CLEAN.replace("12345", "12\u202f345"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "letter case": CLEAN.replace("subject,property", "SUBJECT,Property").replace("body-weight", "Body Weight"),
    "spaces": CLEAN.replace(",", " ,\u00a0 "),
    "space before quote": CLEAN.replace(",72.5", ', "72.5"'),
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "title": 'sep=,\n"Study A, week\n1",,\n\n' + CLEAN,
    "trailing separators": CLEAN.replace("5\n", "5,,\n"),
    "joined files": CLEAN.replace("NA,", "subject,property,time,value\nNA,"),
}


def tidy(*cells, column="time", separator=",", name="glucose"):
    rows = [{"subject": "a", "property": name, "time": f"2024-01-{day:02}", "value": 99} for day in range(1, 29)]
    table = pd.DataFrame([row | {column: cell} for row, cell in zip(rows, cells, strict=False)])
    return table.to_csv(index=False, sep=separator)


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("form", FORMS)
def test_gives_the_clean_files_observations(read, form):
    parsed = read(FORMS[form])
    assert not parsed.problems
    assert list(parsed.frame["subject"]) == ["007", "NA", "007"]
    pd.testing.assert_frame_equal(parsed.frame, read(CLEAN).frame)


def test_workbook_with_typed_cells_and_other_sheets(read):
    rows = [
        [],
        [None, "Study A"],
        [None, "subject", "property", "time", "value"],
        [None, 17, "steps", dt.date(2024, 3, 1), 12345],
        [None, "007", "body-weight", dt.datetime(2024, 3, 13, 7, 30), 72.125],
        [None, 17, "steps", dt.date(2024, 3, 2), "many"],
    ]
    parsed = read(workbook(notes=[["read me"]], data=rows))
    assert parsed.frame[["subject", "time", "value"]].to_numpy().tolist() == [
        ["17", pd.Timestamp("2024-03-01"), 12345],
        ["007", pd.Timestamp("2024-03-13 07:30"), 72.125],
    ]
    assert parsed.problems[0].place.endswith(":6")
    assert "sheets left out: notes" in parsed.notes


@pytest.mark.parametrize(
    ("cell", "clock", "offset"),
    [
        ("2024-03-13T19:05:09.25+05:30", "2024-03-13 19:05:09.25", 330),
        ("2024-03-13 19:05:09 -0400", "2024-03-13 19:05:09", -240),
        ("2024-03-13 19:05 UTC", "2024-03-13 19:05", 0),
        ("2024/3/13 7:05", "2024-03-13 07:05", None),
        ("13.03.2024 19:05", "2024-03-13 19:05", None),
        ("3/13/24 12:05:00 AM", "2024-03-13 00:05", None),
        ("3/13/2024, 12:05\u202fp.m.", "2024-03-13 12:05", None),
        ("13-Mar-24", "2024-03-13", None),
        ("Wednesday, March 13th, 2024 at 7:05 PM", "2024-03-13 19:05", None),
        ("20240313", "2024-03-13", None),
        ("2024-03-13 24:00", "2024-03-14", None),
        ("45364.75", "2024-03-13 18:00", None),
        ("2024031319", "2024-03-13 19:00", None),
        ("202403131905", "2024-03-13 19:05", None),
        ("20240313190509", "2024-03-13 19:05:09", None),
        ("1710356709", "2024-03-13 19:05:09", 0),
        ("1710356709250", "2024-03-13 19:05:09.25", 0),
    ],
)
def test_time_spellings(read, cell, clock, offset):
    row = read(tidy(cell)).frame.iloc[0]
    assert row["time"] == pd.Timestamp(clock)
    assert pd.isna(row["offset"]) if offset is None else row["offset"] == offset


def test_most_of_a_column_settles_whether_digits_are_dates_or_unix_times(read):
    assert set(read(tidy("2024031319", "2024031379", "2024031439")).frame["time"].dt.year) == {2034}
    dates = read(tidy("2024031319", "2024031320", "2024031379", "2024023010"))
    assert list(dates.frame["time"].dt.hour) == [19, 20]
    assert len(dates.problems) == 2


@pytest.mark.parametrize("cell", ["2024-02-30", "31/31/2024", "2024-03-13 13:00 PM", "2024-03-13 24:01", "7:05", "12"])
def test_impossible_time_is_a_problem(read, cell):
    (problem,) = read(tidy("2024-01-01", cell)).problems
    assert problem.place.endswith("table.csv:3")
    assert cell in problem.cause


def test_date_order_comes_from_the_whole_column(read, monkeypatch):
    monkeypatch.setattr(file_readers, "CHUNK_CHARACTERS", 10)
    assert read(tidy("1/2/2024", "2/2/2024", "13/2/2024")).frame["time"][0] == pd.Timestamp("2024-02-01")
    assert read(tidy("1/2/2024", "2/2/2024", "2/13/2024")).frame["time"][0] == pd.Timestamp("2024-01-02")


def test_unsettled_date_order_names_the_flag(read):
    with pytest.raises(InputError, match=r"table.csv:3: 1/2/2024 may have .* --date-order"):
        read(tidy("2/2/2024", "1/2/2024"))
    with pytest.raises(InputError, match=r":2: 13/1/2024 has the day first, but .*:3: 1/13/2024 .* --date-order"):
        read(tidy("13/1/2024", "1/13/2024"))
    assert read(tidy("1/2/2024"), date_order="dmy").frame["time"][0] == pd.Timestamp("2024-02-01")


def test_a_formats_date_order_yields_to_the_column(read):
    table = "Id,ActivityDay,StepTotal\n1,4/5/2016,10\n"
    assert read(table).frame["time"][0] == pd.Timestamp("2016-04-05")
    assert read(table + "1,13/5/2016,10\n").frame["time"][0] == pd.Timestamp("2016-05-04")
    with pytest.raises(InputError, match="--date-order"):
        read(table.replace("/", "."))


def test_decimal_mark_comes_from_the_whole_table(read, monkeypatch):
    monkeypatch.setattr(file_readers, "CHUNK_CHARACTERS", 10)

    def first(*cells, separator=";", **options):
        return read(tidy(*cells, column="value", separator=separator), **options).frame["value"][0]

    assert (
        first("1.234", "5", "6,5") == first("1,234", "5", "6.5", separator=",") == first("1,234", decimal=".") == 1234
    )
    assert first("1,234", "5", "6,5") == first("1.234", "5", "6.5") == first("1.234", separator=",") == 1.234
    for cells in (["1.234"], ["1,234"], ["72,500", "6.5"]):
        with pytest.raises(InputError, match=r"table.csv:2: .* --decimal"):
            first(*cells)
    assert len(read(tidy("1.5", column="value"), decimal=",").problems) == 1


@given(
    number=st.floats(-1e9, 1e9),
    form=st.sampled_from([",.1f", ",.3f", ",.4f", ".3e", ".3E", ".0f"]),
    marks=st.sampled_from([",.", ".,", " .", " ,", "'."]),
)
def test_numbers_are_read_as_written(tmp_path_factory, number, form, marks):
    cells = [format(*each).translate(str.maketrans(",.", marks)) for each in ((number, form), (0.5, ".1f"))]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    path.write_text(tidy(*cells, column="value", separator="\t"))
    rows = next(TidyImporter().read([Source(path)], ImportSettings())).rows
    assert rows["value"][0] == float(format(number, form.lstrip(",")))


def test_ids_rewritten_as_decimals_name_the_same_people(read):
    assert list(read("Id,ActivityDay,StepTotal\n17.0,4/15/2016,1\n17,4/16/2016,1\n").frame["subject"]) == ["17", "17"]
    assert read(tidy("17.0", column="subject")).frame["subject"][0] == "17.0"


@pytest.mark.parametrize(
    "rows",
    [
        "a;0;7,5;52.000;1,82\na;1.790;8;52.000;1,82",
        'a,0,7.5,"52,000",1.82\na,"1,790",8,"52,000",1.82',
        "a;0;7.5;52000;1.82\na;1790;8;52000;1.82",
    ],
)
def test_study_days_and_attributes_are_written_like_the_tables_other_numbers(read, rows):
    mapping = """
        subject = "id"
        time = "day"
        time_unit = "day"
        values = { weight = "body-weight" }
        attributes = { income = "income", height = "height" }
    """
    parsed = read(f"id,day,weight,income,height\n{rows}\n".replace(",", rows[1], 4), mapping)
    assert parsed.frame["time"].diff().max() == pd.Timedelta(days=1790)
    assert parsed.attributes.loc["a"].to_dict() == {"income": "52000", "height": "1.82"}


def test_a_count_has_no_decimals(read):
    header = "Id,ActivityDate,Calories,TotalSteps\n1,4/15/2016,"
    assert list(read(header + '"2,100","1,234"').frame["value"]) == [1234, 2100]
    with pytest.raises(InputError, match="--decimal"):
        read(header + "2.100,1.234")


def test_every_value_is_accounted_for(read):
    parsed = read(tidy("99", "", "N/A", "high", "inf", "1,2,3", column="value") + "a,glucose,2024-02-01,5,5\n")
    assert (len(parsed.frame), parsed.skipped.total(), parsed.read) == (1, 2, 7)
    assert sorted(problem.place[-2:] for problem in parsed.problems) == [":5", ":6", ":7", ":8"]


def test_other_encodings_are_refused_until_named(read):
    text = CLEAN.replace("NA", "Zoë")
    for encoding in ("cp1252", "utf-16"):
        with pytest.raises(InputError, match="--encoding"):
            read(text.encode(encoding))
        assert read(text.encode(encoding), encoding=encoding).frame["subject"][1] == "Zoë"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("72.5", '"72.5'), r"table.csv:3: a quote is never closed"),
        (CLEAN.replace("1234.25", '"1234.25'), r"table.csv:4: a quote is never closed"),
        (CLEAN.replace("value", "value,value"), "2 columns are named value"),
        (CLEAN + "x" * 6_000_000, "a line is longer than the limit"),
        (CLEAN.replace("value", "value" + "," * 20_000) + "x\n" * 2_000, "far fewer cells"),
        (b"PAR1 cut short", "cannot read the Parquet file"),
        (workbook(data=[["a", "b"]])[:-40], "cannot read the workbook"),
    ],
    ids=range(7),
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_other_damaged_archives_are_left_to_their_importers(save):
    assert not TidyImporter().recognises(Source(save(b"PK\x03\x04 export.xml")), ImportSettings())


def test_workbook_limits(read):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(stream)
    with pytest.raises(InputError, match="span more than the limit"):
        read(stream.getvalue())
    stream = io.BytesIO(workbook(data=[["a", "b"]]))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("xl/padding.xml", "x")
        archive.getinfo("xl/padding.xml").file_size = 2**30
    with pytest.raises(InputError, match="unpacks to more than"):
        read(stream.getvalue())


@given(
    rows=st.lists(st.lists(st.text('ab,;"\n é', max_size=4), min_size=1, max_size=3), max_size=8),
    block=st.sampled_from([1, 7, 1000]),
    separator=st.sampled_from(",;\t"),
)
def test_rows_and_lines_are_those_written(tmp_path_factory, rows, block, separator):
    stream, expected = io.StringIO(), []
    writer = csv.writer(stream, delimiter=separator, lineterminator="\n")
    writer.writerow("xyz")
    for row in rows:
        cells = [cell.strip() for cell in [*row, "", ""][:3]]
        if any(cells):
            expected.append((stream.getvalue().count("\n") + 1, *cells))
        writer.writerow(row)
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text(stream.getvalue(), "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_readers, "CHUNK_CHARACTERS", block)
        batches = find_table(Source(path), ImportSettings(), ["X", "Y"]).batches()
        assert [row for each in batches for row in zip(each.lines, *(each[n] for n in "xyz"), strict=True)] == expected


PIECES = [*"\n\r\0,;\"'.:-/ 09e\u2212\u0663", "NA", "2024", "13/", "PM", "+02", "1e999", "9" * 13, "sensor-state"]


@given(edits=st.lists(st.tuples(st.integers(0, 110), st.integers(0, 9), st.sampled_from(PIECES)), max_size=6))
def test_damage_gives_rows_or_a_message(tmp_path_factory, edits):
    text = CLEAN
    for at, removed, piece in edits:
        text = text[:at] + piece + text[at + removed :]
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_text(text, "utf-8", newline="")
    if not TidyImporter().recognises(Source(path), ImportSettings()):
        assert "--mapping" in (Mapped().advice(Source(path), ImportSettings()) or "--mapping")
    with suppress(InputError):
        assert read_files(path, format="tidy").frame["time"].notna().all()


def test_a_file_that_names_nobody_keeps_its_attributes(read):
    found = read("property,time,value,subject:sex\nglucose,2024-03-01T08:00,99,female\n", subject="P01")
    assert found.attributes.to_dict() == {"sex": {"P01": "female"}}
