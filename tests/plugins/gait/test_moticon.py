import numpy as np
import pandas as pd
import pytest

from sosynth.errors import InputError
from sosynth.ingest import read_files
from support import shared

SHORT, LONG = "data/gait/moticon/text_export.txt", "data/gait/moticon/230927_102114.txt"


def parts(name):
    """The lines above the table, and the table as text."""
    above = [line for line in shared(name).read_text().splitlines() if line.startswith("#")][:-1]
    return above, pd.read_csv(shared(name), sep="\t", skiprows=len(above), dtype=str)


def read(folder, above, table, **options):
    (folder / "walk.txt").write_text(
        "".join(f"{line}\n" for line in above) + table.to_csv(index=False, **{"sep": "\t"} | options)
    )
    return read_files(folder / "walk.txt")


def starts(frame, sensor, label, since):
    rows = frame[(frame["sensor"] == sensor) & (frame["label"] == label)]
    return (rows["time"] - pd.Timestamp(since)).dt.total_seconds().to_numpy()


@pytest.mark.parametrize(("side", "strike", "off"), [("left", "11.00", "15.00"), ("right", "21.00", "25.00")])
def test_events_agree_with_the_makers_own(side, strike, off):
    frame, table = read_files(shared(LONG)).frame, parts(LONG)[1]
    for label, code, tolerance in (("initial-contact", strike, 0.025), ("initial-swing", off, 0.065)):
        theirs = table.loc[table[f"{side} steps[]"] == code, "# time"].astype(float).to_numpy()
        ours = starts(frame, f"{side[0].upper()}1", label, "2023-09-27 10:21:14.922")
        assert len(ours) >= 5
        assert np.abs(ours[:, None] - theirs).min(axis=1).max() < tolerance


def test_values_and_counts_against_the_source():
    frame, table = read_files(shared(SHORT)).frame, parts(SHORT)[1]
    assert len(frame) == 7 * 8 * 16
    assert (set(frame["property"]), set(frame["offset"])) == ({"plantar-pressure"}, {120})
    clock = pd.Timestamp("2022-09-15 15:58:36.241") + pd.to_timedelta(table["# time"] + "s")
    for row in frame.iloc[::17].itertuples():
        column = table[f"{'left' if row.sensor[0] == 'L' else 'right'} pressure {row.sensor[1:]}[N/cm²]"].astype(float)
        assert row.value == pytest.approx(column[clock.between(row.time, row.end, "left")].mean(), abs=1e-4)


def test_name_notes_and_serial_numbers_are_not_kept():
    reading = read_files(shared("data/gait/moticon"), subject="P01")
    kept = reading.frame.to_csv() + repr([reading.notes, reading.layouts, reading.attributes])
    assert [word for word in ("SN5968", "SN6181", "Some walking", "230927_10", "live") if word in kept] == []
    assert (reading.frame["episode"].nunique(), reading.problems) == (2, [])


def test_a_file_as_a_spreadsheet_saves_it(tmp_path):
    above, table = parts(SHORT)
    saved = read(tmp_path, [line + ";;;" for line in above], table.replace(r"\.", ",", regex=True), sep=";")
    assert saved.frame.equals(read_files(shared(SHORT)).frame)


def test_optional_columns_and_header_lines(tmp_path):
    table = parts(SHORT)[1]
    reading = read(tmp_path, [], table.filter(regex=r"time|pressure \d"))
    assert (len(reading.frame), reading.nominal) == (7 * 8 * 16, {"subject-1"})
    alone = read(tmp_path, [], table.filter(regex="time|left"))
    assert (len(alone.frame), "only one foot" in alone.notes[0]) == (4 * 8 * 16, True)
    with pytest.raises(InputError, match="export it again with the pressure channels"):
        read(tmp_path, [], table.filter(regex="time|total"))


def test_short_gaps_are_bridged_and_long_ones_are_not(tmp_path):
    above, table = parts(SHORT)
    left = table.filter(like="left").columns
    table.loc[[60, 61, 62], left] = None
    assert len(read(tmp_path, above, table).frame) == 7 * 8 * 16
    table.loc[160:185, left] = None
    assert read(tmp_path, above, table).skipped == {"stride with a gap in the signal": 2 * 8 * 16}


@pytest.mark.parametrize("step", [2, 4])
def test_lower_sampling_rates(tmp_path, step):
    above, table = parts(SHORT)
    assert len(read(tmp_path, above, table[::step]).frame) >= 6 * 8 * 16


def test_standing_alone_and_a_spoilt_start(tmp_path):
    above, table = parts(LONG)
    for rows in (table[1400:], table[:0]):
        reading = read(tmp_path, above, rows)
        assert (len(reading.frame), "no steady walking" in reading.notes[0]) == (0, True)
    with pytest.raises(InputError, match="cannot read the start time"):
        read(tmp_path, ["# Start time: soon"], table)
