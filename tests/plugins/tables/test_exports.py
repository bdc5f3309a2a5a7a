import json
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest import read_files
from sosynth.plugin import Export, UsageError, as_frame
from sosynth_plugins.exporters.source import SourceTable
from sosynth_plugins.exporters.tidy import Parquet, Tidy
from sosynth_plugins.exporters.wide import Wide
from support import ROOT, shared


def export_of(parsed):
    return Export(parsed.frame, attributes=parsed.attributes, vocabulary=parsed.vocabulary, layouts=parsed.layouts)


def assert_same(first, second):
    pd.testing.assert_frame_equal(
        *(each.sort_values(list(each), ignore_index=True) for each in (first, second)), check_exact=True
    )


def text(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.mark.parametrize("task", ["mixed", "home", "gait"])
@pytest.mark.parametrize("exporter", [Tidy, Parquet, Wide, SourceTable])
def test_tasks_read_back(task, exporter, out):
    parsed = read_files(shared(f"tasks/{task}/train.csv.gz"))
    exporter().write(export_of(parsed), out)
    back = read_files(out).frame
    assert_same(back, parsed.frame)
    assert (exporter is Wide and task != "home") or back.equals(parsed.frame)


NAMES = st.text("ab=+-@'\";,\n1é", min_size=1, max_size=4).map(str.strip).filter(bool)
ROWS = st.fixed_dictionaries(
    {
        "subject": NAMES,
        "property": st.sampled_from(["steps", "glucose", "sensor-state"]),
        "time": st.datetimes(pd.Timestamp("1900").to_pydatetime(), pd.Timestamp("2300").to_pydatetime()),
        "minutes": st.sampled_from([None, 7.5, 1440]),
        "offset": st.sampled_from([None, 0, -210]),
        "value": st.floats(allow_nan=False, allow_infinity=False) | st.just(1.234),
        "state": NAMES,
        "sensor": NAMES | st.just(""),
    }
)


@pytest.mark.parametrize("exporter", [Tidy, Parquet, Wide])
@settings(max_examples=20)
@given(rows=st.lists(ROWS, min_size=1, max_size=5, unique_by=lambda row: row["time"]))
def test_any_observations_read_back(tmp_path_factory, exporter, rows):
    table = pd.DataFrame(rows).astype({"offset": float, "minutes": float, "time": "datetime64[us]"})
    is_state = table["property"] == "sensor-state"
    table = table.assign(value=table["value"].mask(is_state), state=table["state"].where(is_state, ""))
    end = table["time"] + pd.to_timedelta(table["minutes"], unit="min").astype("timedelta64[us]")
    frame = as_frame(table.assign(end=end, end_offset=table["offset"].where(end.notna())))
    path = tmp_path_factory.getbasetemp() / "any"
    exporter().write(Export(frame), path)
    assert_same(read_files(path, format="tidy").frame, frame)


def test_tidy_columns_and_formulas(read, out):
    parsed = read("subject,property,time,value,label\n=1+1,room-temperature,2024-01-01,-5,@SUM(A1)\n")
    Tidy().write(export_of(parsed), out)
    assert out.read_text().splitlines() == [
        "subject,property,time,end,value,unit,sensor,label,episode",
        "'=1+1,room-temperature,2024-01-01T00:00:00,,-5,Cel,,'@SUM(A1),",
    ]


@pytest.mark.parametrize("exporter", [Wide, Parquet])
def test_attributes_read_back(read, out, exporter):
    parsed = read("subject,property,time,value,subject:age-band\na,glucose,2024-01-01,5,>=30\nb,glucose,2024-01-01,6,")
    exporter().write(export_of(parsed), out)
    assert read_files(out).attributes["age-band"].to_dict() == {"a": ">=30"}


def test_wide_keeps_periods_and_repeats_apart(read, out, tmp_path):
    rows = ["steps,2024-01-02,900", "calories,2024-01-02,2000", "steps,2024-01-01 01:00,30", "calories,2024-01-02,2001"]
    parsed = read("subject,time,property,end,value\n" + "".join(f"a,2024-01-01,{row}\n" for row in rows))
    Wide().write(export_of(parsed), out)
    assert text(out).drop(columns=["subject", "time", "end"]).to_dict("list") == {
        "steps (day)": ["900", "", ""],
        "calories": ["2000", "", "2001"],
        "steps (hour)": ["", "30", ""],
    }
    SourceTable().write(export_of(read_files(out)), tmp_path / "again")
    assert (tmp_path / "again").read_text() == out.read_text()


@pytest.mark.parametrize("exporter", [Tidy, Parquet, Wide])
def test_no_observations(exporter, out):
    exporter().write(Export(as_frame({})), out)
    assert list((pd.read_parquet(out) if exporter is Parquet else text(out)).columns)[:1] == ["subject"]


def test_source_writes_fitabases_files_again(out):
    folder = shared("data/activity/fitabase")
    parsed = read_files(folder)
    assert SourceTable().write(export_of(parsed), out) == []
    for path in folder.iterdir():
        source, written = text(path).drop_duplicates(ignore_index=True), text(out / path.name.replace("_merged", ""))
        assert list(written) == list(source)
        filled = [name for name in written if (written[name] != "").any()]
        assert len(filled) >= 3
        pd.testing.assert_frame_equal(written[filled], source[filled])
    assert_same(read_files(out).frame, parsed.frame)


def test_source_derives_the_mox_label(out):
    path = shared("data/activity/mox2-5/MOX2_5_data_labelled.csv")
    SourceTable().write(export_of(read_files(path)), out)
    pd.testing.assert_frame_equal(text(out), text(path))


def test_source_writes_each_unknown_record_once(out):
    paths = sorted(shared("data/activity/mox2-5").glob("MOX*"))
    SourceTable().write(export_of(read_files(paths)), out)
    assert {path.name: len(text(path)) for path in out.iterdir()} == {"mox2-5.csv": 539, "mox2-5-labelled.csv": 539}


def test_source_of_lifesnaps_reads_back(out):
    path = shared("data/activity/lifesnaps/daily_fitbit_sema_df_unprocessed.csv")
    mapping = ROOT / "examples/mappings/lifesnaps.toml"
    parsed = read_files(path, mapping=mapping)
    SourceTable().write(export_of(parsed), out)
    back = read_files(out, mapping=mapping)
    assert_same(back.frame, parsed.frame)
    pd.testing.assert_frame_equal(back.attributes, parsed.attributes)
    assert list(text(out)) == list(text(path))
    assert set(text(out)["gender"]) == {"MALE", "FEMALE", ""}


LONG = 'subject = "who"\ntime = ["day", "at"]\nproperty = "what"\nvalue = "n"\nunit = "in"\ncodes.WT = "body-weight"'
MINUTES = "Id,ActivityHour," + ",".join(f"Steps{at:02}" for at in range(60)) + "\n1,4/13/2016 1:00:00 AM,"


@pytest.mark.parametrize(
    ("table", "mapping"),
    [
        ("who;day;at;what;n;in\n007;13.01.24;8:05;WT;150,5;lbs\n007;02.02.24;18:00;glucose;5,5;mmol/L\n", LONG),
        ("t,a,b\n1710356709,120,125\n", 'time = "t"\nvalues = { a = "systolic-pressure", b = "systolic-pressure" }'),
        ("t,n\n202403131905,61\n", 'time = "t"\nvalues.n = "heart-rate"'),
        ('t,n\n"Mar 3, 2024 07:05 PM",61\n', 'time = "t"\nvalues.n = "heart-rate"'),
        ("t,n\n2024-03-03T07:05:00+01:00,61\n", 'end = "t"\nperiod = "hour"\nvalues.n = "steps"'),
        (MINUTES + ",".join(map(str, range(60))) + "\n", None),
    ],
    ids=["long", "unix", "digits only", "month name", "end", "minutes"],
)
def test_source_gives_the_same_text(read, out, table, mapping):
    SourceTable().write(export_of(read(table, mapping)), out)
    assert out.read_text() == table


def test_source_loses_nothing_that_the_columns_cannot_hold(read, out):
    parsed = read("Id,Time,Value\n1,4/13/2016 1:00:00 AM,60\n")
    finer = parsed.frame.assign(time=pd.Timestamp("2001-01-13 01:00:00.5"))
    frame = as_frame(pd.concat([finer, finer.assign(property="glucose")]))
    notes = SourceTable().write(replace(export_of(parsed), observations=frame), out)
    assert "1 observations fit none" in notes[0]
    assert_same(read_files(out).frame, frame)


def test_a_layout_holds_no_file_name_or_cell_and_a_persons_file_has_their_name(save, out):
    mapping = save('time = "t"\nvalues.n = "heart-rate"', "mapping.toml")
    for name in ("MARKER-a", "MARKER-b"):
        folder = save("MARKER title\n\nt,n,site\n2024-01-01,61,MARKER\n", f"study/{name}.csv").parent
    parsed = read_files(folder, mapping=mapping)
    frame = parsed.frame.assign(subject=parsed.frame["subject"].str.replace("MARKER", "../new"))
    SourceTable().write(replace(export_of(parsed), observations=frame), out)
    assert "MARKER" not in json.dumps(parsed.layouts)
    assert {path.name: path.read_text() for path in out.iterdir()} == {
        f"_._new-{name}.csv": "removed\n\nt,n,site\n2024-01-01,61,\n" for name in "ab"
    }


def test_source_needs_a_table(out):
    with pytest.raises(UsageError, match="--format tidy"):
        SourceTable().write(Export(as_frame({})), out)
