"""Devices' files go in with no flags, and come back in their own form with nobody's name."""

import gzip
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from sosynth.ingest import read_files
from sosynth.plugin import InputError
from support import device_files, shared


def series(parsed, name):
    return parsed.frame[parsed.frame["property"] == name].set_index("time")["value"]


def files_in(path):
    return sorted(each for each in path.rglob("*") if each.is_file())


@pytest.mark.parametrize("write", device_files.WRITERS, ids=lambda each: each.__name__)
def test_a_folder_of_people_reads_back_from_its_source_export(write, tmp_path, source_of):
    for number in (1, 2):
        write(tmp_path / "study", f"p{number}", seed=number)
    parsed = read_files(tmp_path / "study")
    assert (set(parsed.sources.values()), parsed.problems) == ({device_files.WRITERS[write]}, [])
    written = source_of(parsed)
    assert sorted(path.stem for path in written.iterdir()) == ["p1", "p2"]
    for path in files_in(written):
        assert not [text for text in device_files.PRIVATE if text.encode() in path.read_bytes()]
    order = ["subject", "property", "time"]
    pd.testing.assert_frame_equal(
        *(each.frame.sort_values(order, ignore_index=True) for each in (read_files(written), parsed))
    )


def test_dexcom_workbook():
    path = shared("data/biosignal/cgm/dexcom_eur_01.xlsx")
    table = pd.read_excel(path).query("`Event Type` == 'EGV'")
    expected = table["Glucose Value (mmol/L)"].replace({"High": 22.3, "Low": 2.1}).astype(float) * 18.0156
    assert list(series(read_files(path), "glucose")) == pytest.approx(list(expected))


def test_dexcom_keeps_events_apart_from_readings(source_of):
    parsed = read_files(shared("cases/files/dexcom-high/clarity.csv"))
    assert list(series(parsed, "glucose")) == [120, 210, 380, 401, 401, 390, 150, 52, 39, 48]
    rows = pd.read_csv(source_of(parsed), keep_default_na=False).iloc[:, [2, 3, 7, 8]].to_numpy().tolist()
    assert rows[7] == ["EGV", "High", "High", ""] and rows[-1] == ["Insulin", "Fast-Acting", "", "4.00"]


def test_joined_dexcom_files_keep_their_people_apart(tmp_path):
    tables = {name: pd.read_csv(device_files.dexcom(tmp_path, name), dtype=str) for name in ("a", "b")}
    joined = pd.concat(tables, names=["Participant", None]).reset_index(level=0)
    assert list(read_files(joined).frame["subject"].unique()) == ["a", "b"]


def test_libreview():
    path = shared("data/biosignal/cgm/libre_amer_01.csv")
    table, found = pd.read_csv(path, header=2), series(read_files(path), "glucose")
    assert list(found) == list(table["Historic Glucose mg/dL"])
    assert list(found.index) == list(pd.to_datetime(table["Device Timestamp"], format="%m-%d-%Y %I:%M %p"))


def test_actigraph_epochs_count_from_the_start_above_them():
    steps = read_files(shared("cases/files/actigraph-no-times/no-times.csv")).frame.query("property == 'steps'")
    assert (steps["value"].sum(), set(steps["period"]), set(steps["subject"])) == (26, {"15 seconds"}, {"subject-1"})
    assert steps["time"].iloc[-1] == pd.Timestamp("2024-03-14 09:00:45")


def test_actigraph_with_times_and_raw_accelerations(tmp_path, source_of):
    path = device_files.actigraph(tmp_path, count=0)
    above = path.read_text()
    rows = ["Date,Time,Axis1,Axis2,Axis3,Vector Magnitude", "3/14/2024,00:00:00,3,4,0,5", "3/14/2024,00:10:00,0,0,2,2"]
    path.write_text(above + "\n".join(rows))
    assert source_of(read_files(path)).read_text().splitlines()[10:] == rows
    path.write_text(above.replace("00:10:00", "00:00:00") + "0.1,0.2,0.9\n")
    with pytest.raises(InputError, match="raw accelerations are not read"):
        read_files(path)


def test_agd(tmp_path, source_of):
    path = shared("data/activity/actigraphy/test_sample.agd.gz")
    (tmp_path / "real.agd").write_bytes(gzip.decompress(path.read_bytes()))

    def epochs(file):
        with closing(sqlite3.connect(file)) as database:
            return pd.read_sql_query("SELECT * FROM data", database)

    pd.testing.assert_frame_equal(epochs(source_of(read_files(path))), epochs(tmp_path / "real.agd"))


def test_awd(source_of):
    path = shared("data/activity/actigraphy/test_sample_aw7.AWD.gz")
    parsed, lines = read_files(path), gzip.decompress(path.read_bytes()).decode().splitlines()
    assert series(parsed, "movement-intensity").index[2] == pd.Timestamp("2009-11-17 19:30:30")
    written = source_of(parsed).read_text().splitlines()
    assert written[1:4] == lines[1:4] and written[7:] == lines[7:]


def test_a_gap_in_epochs_with_no_times_is_filled(tmp_path, source_of):
    parsed = read_files(device_files.awd(tmp_path, count=4))
    sample = parsed.frame[parsed.frame["time"] != device_files.START + pd.Timedelta("5min")]
    assert list(series(read_files(source_of(parsed, sample)), "movement-intensity") == 0) == [False, True, False, False]


def test_actiware_settles_its_date_order_at_midnight(source_of):
    path = shared("data/activity/actigraphy/test_sample_rpx_eng.csv.gz")
    parsed = read_files(path)
    counts = series(parsed, "movement-intensity")
    assert (len(counts), counts.index[-1]) == (20_160, pd.Timestamp("2015-07-11 09:44:30"))
    text = source_of(parsed).read_text()
    assert "Epoch Length:,30" in text and not {"TEST_SAMPLE_UK", "AXXXUK", "592.00"} & set(
        text.replace("\n", ",").split(",")
    )


def test_actiware_under_a_long_preamble():
    assert series(read_files(shared("cases/files/actiware-preamble/actiware.csv")), "movement-intensity").sum() == 165


def test_empatica():
    folder = shared("data/biosignal/empatica")
    parsed, start = read_files(folder), pd.Timestamp(1_560_279_825, unit="s")
    assert (set(parsed.frame["subject"]), set(parsed.frame["offset"])) == ({"subject-1"}, {0})
    assert list(series(parsed, "skin-temperature")) == list(pd.read_csv(folder / "TEMP.csv", skiprows=1).iloc[:, 0])
    assert series(parsed, "electrodermal-activity").index[5] == start + pd.Timedelta("1250ms")
    assert series(parsed, "interbeat-interval")[start + pd.Timedelta("83503822us")] == 609.403


def test_fitbits_units_follow_from_bmi_and_steps(tmp_path):
    metric = read_files(shared("cases/files/fitbit-sections/fitbit_export.csv"))
    assert [list(series(metric, name)) for name in ("steps", "distance", "body-weight", "sleep-duration")] == [
        [10_234, 987],
        [7_410, 710],
        [70.5, 70.3],
        [410, 370],
    ]
    imperial = read_files(device_files.fitbit(tmp_path))
    assert series(imperial, "body-weight").iloc[0] == pytest.approx(68.04, abs=0.01)
    assert (series(imperial, "distance") / series(imperial, "steps")).mean() == pytest.approx(0.73, abs=0.01)


def test_a_fitbit_weight_with_no_bmi_is_not_read(read):
    parsed = read("Body\nDate,Weight,BMI,Fat\n2024-03-14,154,0,21\n")
    assert list(parsed.frame["property"]) == ["body-fat"] and "nothing shows the unit of Weight" in parsed.notes[-1]


def test_fitbits_archive_is_written_back_as_json(tmp_path, source_of):
    folder = device_files.fitbit_archive(tmp_path, count=2)
    written = source_of(read_files(folder)) / "subject-1"
    assert json.loads((written / "steps.json").read_text()) == json.loads(next(folder.glob("steps*")).read_text())


def test_files_are_named_as_the_demographics_table_has_them(tmp_path, source_of):
    for number in range(1, 4):
        device_files.awd(tmp_path / "study", f"wrist_P{number}_week1", seed=number)
    (tmp_path / "study/demographics.csv").write_text("participant,group\nP1,ill\nP2,ill\nP3,well\n")
    written = source_of(read_files(tmp_path / "study"))
    assert [path.name for path in files_in(written)] == ["P1.AWD", "P2.AWD", "P3.AWD", "demographics.csv"]
    assert (written / "demographics.csv").read_text() == (tmp_path / "study/demographics.csv").read_text()


def test_one_script_reads_the_real_files_and_the_synthetic_ones(tmp_path, workspace):
    def mean_glucose(folder):
        """As a researcher would read Clarity's files, beside a table of their groups."""
        groups = pd.read_csv(folder / "participants.csv", index_col="id")["group"]
        means = {}
        for person in groups.index:
            rows = pd.read_csv(folder / f"{person}.csv").query("`Event Type` == 'EGV'")
            pd.to_datetime(rows["Timestamp (YYYY-MM-DDThh:mm:ss)"], format="%Y-%m-%dT%H:%M:%S")
            cells = rows["Glucose Value (mmol/L)"].astype(str)
            assert cells.str.fullmatch(r"High|Low|\d+\.\d").all()
            means[person] = cells.replace({"High": "22.2", "Low": "2.2"}).astype(float).mean()
        return pd.Series(means).mean()

    people = [f"Olsen{number}" for number in range(10)]
    for seed, person in enumerate(people):
        device_files.dexcom(tmp_path / "study", person, seed, count=144)
    pd.DataFrame({"id": people, "group": ["pump", "pen"] * 5}).to_csv(tmp_path / "study/participants.csv", index=False)
    workspace.import_files(tmp_path / "study", "real")
    workspace.generate(dataset="real", name="new", holdout=0)
    written = workspace.export("new", tmp_path / "out", format="source").path
    assert mean_glucose(written) == pytest.approx(mean_glucose(tmp_path / "study"), rel=0.2)
    for path in files_in(written):
        assert not [text for text in device_files.PRIVATE if text in path.name + path.read_text()]
