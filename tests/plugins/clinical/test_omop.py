"""The OMOP CDM, in and out."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import Export, InputError, Property, Vocabulary, as_frame
from sosynth_plugins.exporters.omop import Omop
from support import shared

HEADER = (
    "measurement_id,person_id,measurement_concept_id,measurement_date,measurement_datetime,value_as_number,"
    "unit_concept_id,unit_source_value,operator_concept_id,measurement_source_value"
)
WHEN = "2024-03-14,2024-03-14 09:00:00"


def read(folder, *rows, **options):
    lines = [f"{number},7,{row}" + "," * (7 - row.count(",")) for number, row in enumerate(rows, 1)]
    (path := folder / "MEASUREMENT.csv").write_text("\n".join([HEADER, *lines]) + "\n")
    return read_files(path, **options)


def exported(parsed, path, **more):
    export = Export(parsed.frame, attributes=parsed.attributes, vocabulary=parsed.vocabulary, **more)
    return Omop().write(export, path)


@pytest.fixture(scope="module")
def eunomia():
    return read_files(shared("data/biosignal/omop"))


def test_every_number_of_ohdsis_tables_is_stored(eunomia):
    source = pd.read_csv(shared("data/biosignal/omop/MEASUREMENT.csv.gz"))
    assert (eunomia.read, eunomia.problems, eunomia.ignored) == (len(source), [], [])
    assert len(eunomia.frame) + eunomia.skipped["exact repeat"] == source["value_as_number"].count()
    means = eunomia.frame.groupby("property")["value"].mean()
    expected = source.groupby("measurement_concept_id")["value_as_number"].mean()[[3025315, 3000285]]
    assert list(means[["body-weight", "sodium-in-blood"]]) == pytest.approx(list(expected), rel=1e-3)
    assert (eunomia.vocabulary["sodium-in-blood"].unit, eunomia.vocabulary["sodium-in-blood"].loinc) == (
        "mmol/L",
        "2947-0",
    )
    assert eunomia.attributes.loc["1"].to_dict() == {
        "age-band": "0-9",
        "ethnicity": "not hispanic",
        "race": "white",
        "sex": "male",
    }


def test_parquet_and_tabs_give_the_same(eunomia, tmp_path):
    tables = {name: pd.read_csv(shared(f"data/biosignal/omop/{name}.csv.gz")) for name in ("MEASUREMENT", "CONCEPT")}
    typed = tables["MEASUREMENT"].astype({"measurement_datetime": "datetime64[us]", "unit_concept_id": float})
    typed.rename(columns=str.upper).to_parquet(tmp_path / "a.parquet")
    tables["CONCEPT"].to_csv(tmp_path / "b.csv", sep="\t", index=False)
    pd.testing.assert_frame_equal(read_files(tmp_path).frame, eunomia.frame)


def test_the_unit_concept_decides():
    assert list(read_files(shared("cases/files/omop-units/measurement.csv")).frame["value"].round(2)) == [80] * 3


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (f"3025315,{WHEN},80,9529.0,lb", ["body-weight", "instant", 80]),
        (f"3025315,{WHEN},80000,0,g", ["body-weight", "instant", 80]),
        (f"0,{WHEN},80,9529,,4172703,29463-7", ["body-weight", "instant", 80]),
        ("3025315,2024-03-14,NULL,80,9529", ["body-weight", "day", 80]),
        (f"3031111,{WHEN},6,9536", ["distance", "day", 6000]),
        (f"3000285,{WHEN},140,8753", ["concept-3000285", "instant", 140]),
        (f"3025315,{WHEN},176", "no unit"),
        (f"3025315,{WHEN},30,9529,,4171756", "only a bound, such as <5"),
        (f"3025315,{WHEN},,9529", "not a quantity"),
        (f"0,{WHEN},3,,,,WARD HR", "not modelled"),
    ],
)
def test_what_a_row_gives(tmp_path, row, expected):
    parsed = read(tmp_path, row)
    found = parsed.frame[["property", "period", "value"]].to_numpy().tolist()
    assert (found, parsed.skipped) == (([], {expected: 1}) if isinstance(expected, str) else ([expected], {}))


def test_a_local_code_is_listed_and_can_be_mapped(tmp_path):
    row = f"0,{WHEN},61,,,,WARD HR"
    assert '1 x "WARD HR"' in read(tmp_path, row).notes[0]
    assert list(read(tmp_path, row, mapping={"codes": {"WARD HR": "heart-rate"}}).frame["property"]) == ["heart-rate"]


def test_unreadable_cells_are_named_with_their_line(tmp_path):
    parsed = read(tmp_path, f"3025315,{WHEN},heavy,9529", "3025315,soon,,80,9529")
    assert [str(each).rpartition(".csv")[2] for each in parsed.problems] == [
        ":2: 'heavy' is not a number",
        ":3: 'soon' is not a time",
    ]


def assert_keys_are_unique_and_join(folder):
    """By a database's own constraints."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("PRAGMA foreign_keys = ON")
        for name in ("person", "observation_period", "visit_occurrence", "measurement", "observation"):
            table = pd.read_csv(folder / f"{name.upper()}.csv")
            rules = [f"{table.columns[0]} INTEGER PRIMARY KEY", *table.columns[1:]]
            if name != "person":
                rules.append("FOREIGN KEY (person_id) REFERENCES person")
            if name == "visit_occurrence":
                rules.append("UNIQUE (visit_occurrence_id, person_id)")
            elif "visit_occurrence_id" in table:
                key = "(visit_occurrence_id, person_id)"
                rules.append(f"FOREIGN KEY {key} REFERENCES visit_occurrence {key}")
            database.execute(f"CREATE TABLE {name} ({', '.join(rules)})")
            table.to_sql(name, database, if_exists="append", index=False)
            assert table.iloc[:, :3].notna().all(axis=None)


def test_a_cdm_comes_back_under_its_own_ids(eunomia, tmp_path):
    assert exported(eunomia, tmp_path / "cdm", layouts=eunomia.layouts) == []
    assert_keys_are_unique_and_join(tmp_path / "cdm")
    for name in ("MEASUREMENT", "PERSON", "VISIT_OCCURRENCE"):
        real, ours = (
            pd.read_csv(each) for each in (shared(f"data/biosignal/omop/{name}.csv.gz"), tmp_path / f"cdm/{name}.csv")
        )
        assert list(ours) == list(real)
        if name == "MEASUREMENT":
            # Concepts that are one property come back as the most frequent of them.
            real = real.replace({"measurement_concept_id": {3004501: 3000483, 3006322: 3020891, 40762499: 3016502}})
            columns = ["person_id", "measurement_concept_id", "measurement_datetime", "visit_occurrence_id"]
            columns += ["value_as_number", "unit_concept_id", "measurement_type_concept_id"]
            rows = [
                set(each.dropna(subset="value_as_number")[columns].itertuples(index=False)) for each in (real, ours)
            ]
            assert rows[0] == rows[1]


def test_any_data_set_leaves_with_valid_keys_and_reads_back(tmp_path):
    day = pd.Timestamp("2024-03-01")
    rows = [
        {"subject": subject, "episode": "visit 1", "time": day} | more
        for subject in ("Ann", "7")
        for more in (
            {"property": "body-weight", "value": 70.25, "time": day + pd.Timedelta(hours=9)},
            {"property": "steps", "value": 9000, "end": day + pd.Timedelta(days=1), "episode": ""},
            {"property": "mood", "value": 3},
            {"property": "sensor-state", "state": "OPEN"},
        )
    ]
    attributes = pd.DataFrame(
        {"sex": ["female", "x"], "age-band": ["30-39", ""], "arm": ["a", "b"]}, index=["Ann", "7"]
    )
    export = Export(as_frame(pd.DataFrame(rows)), attributes=attributes, vocabulary=Vocabulary([Property("mood", "1")]))
    notes = Omop().write(export, tmp_path / "cdm")
    assert [note.split()[:2] for note in notes] == [["4", "observations"], ["1", "people"]]
    assert_keys_are_unique_and_join(tmp_path / "cdm")
    person = pd.read_csv(tmp_path / "cdm/PERSON.csv")
    assert person.loc[0, ["person_source_value", "gender_concept_id", "year_of_birth"]].tolist() == ["Ann", 8532, 1989]

    again, columns = read_files(tmp_path / "cdm"), ["property", "period", "time", "value", "state"]
    pd.testing.assert_frame_equal(
        *(each[columns].sort_values(columns, ignore_index=True) for each in (again.frame, export.observations))
    )
    assert again.attributes.to_dict("list") == attributes.to_dict("list")


CELLS = st.sampled_from(["", "0", "3025315", "3031111", "9529", "-1", "1e400", "NA", "kg", "attribute:", "steps", "é{"])
CELLS |= st.sampled_from(["2024-03-14", "2024-03-14 09:00:00+01:00", "9999-12-31", '"', "sensor-state", "1,5"])


@settings(max_examples=30)
@given(st.lists(st.lists(CELLS, min_size=8, max_size=8).map(",".join), max_size=4))
def test_fuzzed_rows_are_accounted_for_or_refused(tmp_path, rows):
    try:
        parsed = read(tmp_path, *rows, format="omop")
    except InputError as error:
        assert "MEASUREMENT.csv" in str(error)
    else:
        assert parsed.frame["time"].notna().all() and parsed.read <= len(rows)
