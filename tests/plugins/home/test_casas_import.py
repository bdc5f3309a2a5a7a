import gzip
import re
from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.errors import InputError
from sosynth.ingest import read_files
from sosynth.plugin import ImportSettings, Source
from sosynth_plugins.formats import lines
from sosynth_plugins.importers.casas import Casas
from support import shared


def log(folder, *events):
    """A file with one event a second."""
    path = folder / "home.txt"
    path.write_text("".join(f"2020-01-01 10:{at // 60:02}:{at % 60:02} {each}\n" for at, each in enumerate(events)))
    return path


def labels(folder, *annotations):
    reading = read_files(log(folder, *(f"M001 ON {each}" for each in annotations)))
    return reading.frame["label"].tolist(), [note.split(": ", 1)[1] for note in reading.notes]


def test_two_column_names_agree_with_the_task():
    frame = read_files(shared("data/home/casas-30-days.txt")).frame
    halves = [pd.read_csv(shared(f"tasks/home/{half}.csv.gz")) for half in ("train", "holdout")]
    task = pd.concat(halves, ignore_index=True)
    assert frame[["sensor", "state", "label"]].values.tolist() == task[["sensor", "value", "label"]].values.tolist()
    assert (frame["time"] == pd.to_datetime(task["time"], format="ISO8601")).all()


def test_numeric_readings_are_properties_of_their_own():
    path = shared("data/home/hh111week1")
    source = [line.split(",") for line in path.read_text().splitlines()]
    kinds = {"LS": "light-level", "T": "room-temperature", "BATP": "battery-level", "BATV": "battery-voltage"}
    frame = read_files(path).frame
    assert frame["property"].tolist() == [kinds.get(row[1].rstrip("0123456789"), "sensor-state") for row in source]
    assert frame["value"].dropna().tolist() == [float(row[2]) for row in source if row[2][0].isdigit()]
    assert frame["label"].tolist() == [row[3] for row in source]


def test_markers_label_what_lies_between_them_and_equal_times_keep_their_order():
    path = shared("data/home/kyoto-adlnormal.txt")
    expected, current = [], ""
    for line in dict.fromkeys(path.read_text().splitlines()):
        _, _, sensor, _, *marker = line.split()
        current = marker[0] if marker else current
        expected.append([sensor, current])
        current = "" if marker[1:] == ["end"] else current
    reading = read_files(path)
    assert reading.frame[["sensor", "label"]].values.tolist() == expected
    assert reading.skipped == {"exact repeat": 2}


def test_markers_of_the_2025_release():
    frame = read_files(shared("data/home/zenodo-hh103-excerpt.csv")).frame
    assert Counter(frame["label"]) == {"Personal_Hygiene": 1, "Dress": 15, "Phone": 11, "Leave_Home": 5, "": 39}


def test_a_folder_is_one_home_for_each_file():
    folder = shared("data/home")
    reading = read_files(folder)
    assert reading.read == sum(len(path.read_text().splitlines()) for path in folder.iterdir())
    assert (reading.frame["subject"].nunique(), reading.problems, reading.ignored) == (4, [], [])


def test_overlapping_activities_are_joined_in_the_order_they_began(tmp_path):
    found, notes = labels(tmp_path, "Phone begin", "Cook begin", "", "Phone end", "Step_Out", "Cook end", "")
    assert found == ["Phone", "Phone+Cook", "Phone+Cook", "Phone+Cook", "Cook+Step_Out", "Cook", ""]
    assert notes == []


@pytest.mark.parametrize(
    ("begin", "end"),
    [("Bed to toilet begin", "Bed to toilet end"), ("Bed to toilet BEGIN", "Bed to toilet End"),
     ("Bed to toilet bgein", "Bed to toilet edn"), ("Bed to toilet beginc", "Bed to toilet end5"),
     ("Bed to toilet begin", "Bed to tiolet end"), ("Bed\t\tto toilet  begin", "bed to toilet end")],
)  # fmt: skip
def test_misspelt_markers(tmp_path, begin, end):
    assert labels(tmp_path, begin, "", end, "")[0] == ["Bed to toilet"] * 3 + [""]


def test_unpaired_markers_do_not_run_on(tmp_path):
    found, notes = labels(tmp_path, "", "Eat end", "R1_Sleep begin", "R2_Sleep end", "", "Work begin", "Work end", "")
    assert found == ["", "Eat", "R1_Sleep", "R1_Sleep+R2_Sleep", "R1_Sleep", "Work", "Work", ""]
    assert sorted(notes) == ["begin markers with no end: 1", "end markers with no beginning: 2"]


def test_an_activity_that_begins_again_at_once_is_reported(tmp_path):
    found, notes = labels(tmp_path, "Relax begin", "Relax end", "Relax begin", "Relax end")
    assert (found, len(notes), notes[0].endswith("one occurrence: 1")) == (["Relax"] * 4, 1, True)


def test_plain_labels_are_not_taken_for_markers(tmp_path):
    plain = ["Go to bed", "Work in den", "Well being", "End", "Start the day"]
    assert labels(tmp_path, *plain) == (plain, [])


def test_stray_characters(tmp_path):
    messages = ["ONc", "ON0", "ON`", "ONM026", "on", "OcFF", "OFF5", "OF", "OPENc", "CLOSED", "TAP_COUNT_01", "O"]
    reading = read_files(log(tmp_path, *(f"M001 {each}" for each in messages), "T001 26cc"))
    assert reading.frame["state"].tolist() == ["ON"] * 5 + ["OFF"] * 3 + ["OPEN", "CLOSED", "TAP_COUNT_01", ""]
    assert (reading.frame["value"].iloc[-1], reading.skipped) == (26, {"message cut short": 1})


def test_the_layout_with_places_and_models(tmp_path):
    events = ["M021\tBedroom\tBed\tON\tControl4-Motion\tSleep", "LS013\tIgnore\tIgnore\t6\tControl4-LightSensor\tSleep"]
    frame = read_files(log(tmp_path, *events)).frame
    expected = [["M021", "sensor-state", "Sleep"], ["LS013", "light-level", "Sleep"]]
    assert frame[["sensor", "property", "label"]].values.tolist() == expected


def test_different_sensors_never_share_a_name(tmp_path):
    assert read_files(log(tmp_path, "A B-C ON", "A-B C ON", "A-B-C A-B-C ON")).frame["sensor"].nunique() == 3


CLEAN = '2020-01-01,09:00:00.5,M1,ON,Eat="begin"\n2020-01-01,09:00:01,T1,21.5\n2020-01-01,09:00:02,M1,OFF,Eat="end"\n'


@pytest.mark.parametrize(
    "saved",
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n")).encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace("21.5", "21,5").encode(),
        CLEAN.replace(",", " ,  ").replace("\n", "\n\n,,,\n").encode(),
        CLEAN.replace(",", "\t\t").replace("09:", "9:").encode(),
        re.sub(r'Eat="(\w+)"', r'"Eat=""\1"""', CLEAN).replace("21.5", "21.5,").encode(),
        ("# home 1\ndate,time,sensor,message,activity\n" + CLEAN.strip()).encode(),
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_a_file_as_people_save_it(tmp_path, saved):
    (tmp_path / "clean").write_text(CLEAN)
    (tmp_path / "saved").write_bytes(saved)
    reading = read_files(tmp_path / "saved")
    assert reading.frame.equals(read_files(tmp_path / "clean").frame)
    assert (reading.read, set(reading.frame["label"])) == (3, {"Eat"})


def test_another_encoding_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "log").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(InputError, match="--encoding"):
        read_files(tmp_path / "log")
    assert len(read_files(tmp_path / "log", encoding="utf-16").frame) == 3


def test_unreadable_lines_are_named(tmp_path):
    path = log(tmp_path, *["M1 ON"] * 4, "M1", "ON Sleep", "T1 2x.5", "M1 ON 2020-01-01 10:00:09 M2 ON")
    path.write_text(path.read_text() + "2020-13-01 10:00:00 M1 ON\nnonsense\n")
    reading = read_files(path)
    assert sorted(int(each.place.rsplit(":")[-1]) for each in reading.problems) == [5, 6, 7, 8, 9, 10]
    assert len(reading.frame) == 4


@pytest.mark.parametrize("text", ["2020-01-01 10:00:00,P01,72\n", "time,home,state\n2020-01-01 10:00:00,H1,ON\n", "\n"])
def test_other_tables_are_left_alone(tmp_path, text):
    (tmp_path / "table").write_text(text)
    assert not Casas().recognises(Source(tmp_path / "table"), ImportSettings())


def test_the_size_of_a_block_changes_nothing(monkeypatch):
    path = shared("data/home/kyoto-adlnormal.txt")
    whole = read_files(path)
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 30_000)
    pieces = read_files(path)
    assert pieces.frame.equals(whole.frame)
    assert pieces.locations["line"].equals(whole.locations["line"])


def test_limits(tmp_path):
    with pytest.raises(InputError, match=r"home.txt:2: a line longer than"):
        read_files(log(tmp_path, "M1 ON", "M1 ON " + "x" * 40_000))
    with pytest.raises(InputError, match="activities at once"):
        labels(tmp_path, *(f"Task{number} {word}" for word in ("begin", "end") for number in range(40)))


WORDS = st.sampled_from(
    ["M1", "T1", "ON", "O", "1e999", "nan", "A", "begin", "end", "=", '"', ",", ";", "+", "\x00", "é"]
)


@given(st.lists(st.lists(WORDS, max_size=6).map(" ".join), min_size=1, max_size=8))
def test_every_line_is_accounted_for(tmp_path, events):
    assert read_files(log(tmp_path, *events), format="casas").read == len(events)
