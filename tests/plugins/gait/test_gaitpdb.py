import gzip
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.errors import InputError
from sosynth.ingest import read_files
from sosynth.plugin import NOMINAL_START, PHASES
from sosynth_plugins.formats import lines
from sosynth_plugins.formats.insoles import recording as insole_recording
from support import shared

WALK = "data/gait/gaitpdb/GaCo01_01.txt.gz"


def bounds(frame, sensor):
    """For each stride, the seconds at which its phases start, and at which it ends."""
    rows = frame[frame["sensor"] == sensor]
    start, end = ((rows[each] - NOMINAL_START).dt.total_seconds().to_numpy().reshape(-1, 8) for each in ("time", "end"))
    assert (start[:, 1:] == end[:, :-1]).all()
    assert rows["label"].tolist() == list(PHASES) * len(start)
    return np.column_stack([start, end[:, -1]])


def crossings(samples, column):
    """Heel strikes and toe-offs by the plain rule of 50 N."""
    change = (samples[column] > 50).astype(int).diff()
    return samples[0][change == 1].to_numpy(), samples[0][change == -1].to_numpy()


def distance(times, events):
    return np.abs(times[:, None] - events).min(axis=1)


@pytest.fixture(scope="module")
def study():
    return read_files(shared("data/gait/gaitpdb"))


def test_the_folder_with_its_demographics(study):
    assert (study.problems, [name.rsplit("/")[-1] for name in study.ignored]) == ([], ["format.txt"])
    assert len(study.nominal) == len(study.attributes) == 30
    assert study.attributes.loc["GaCo01"].to_dict() == {"age-band": "60-69", "diagnosis": "control", "sex": "male"}
    assert study.attributes.loc["SiCo12"].to_dict() == {"age-band": "30-39", "diagnosis": "control", "sex": "female"}


def test_phases_hang_on_the_events_of_both_feet(study):
    crossed = 0
    for subject, frame in study.frame.groupby("subject"):
        samples = pd.read_csv(
            shared(f"data/gait/gaitpdb/{subject}_01.txt.gz"), sep="\t", header=None, usecols=[0, 17, 18]
        )
        for sensor, own, other in (("L1", 17, 18), ("R1", 18, 17)):
            found = bounds(frame, sensor)
            (strikes, offs), (other_strikes, other_offs) = crossings(samples, own), crossings(samples, other)
            for column, events in ((0, strikes), (2, other_offs), (4, other_strikes), (5, offs), (8, strikes)):
                assert np.median(distance(found[:, column], events)) < 0.025, (subject, sensor, column)
            seconds = found[:, 8] - found[:, 0]
            assert np.median(seconds) == pytest.approx(np.median(np.diff(strikes)), abs=0.016)
            assert 0.58 < np.mean((found[:, 5] - found[:, 0]) / seconds) < 0.67
            assert 0.75 * len(strikes) < len(found) < len(strikes)
            crossed += len(strikes) - 1
    assert study.read == pytest.approx(crossed * 64, rel=0.02)


def test_a_value_is_the_mean_of_its_samples(study):
    samples = pd.read_csv(shared(WALK), sep="\t", header=None)
    clock = NOMINAL_START + pd.to_timedelta(samples[0], unit="s").dt.round("us")
    for row in study.frame[study.frame["subject"] == "GaCo01"].iloc[::53].itertuples():
        column = int(row.sensor[1]) + 8 * (row.sensor[0] == "R")
        assert row.value == pytest.approx(samples[column][clock.between(row.time, row.end, "left")].mean(), abs=1e-4)


def test_standing_and_turning_are_left_out(study):
    # This walker stands for the first half second, and pivots on the left foot from 27.3 s to 27.8 s.
    frame = study.frame[study.frame["subject"] == "GaCo01"]
    strides = np.vstack([bounds(frame, "L1"), bounds(frame, "R1")])
    for moment in (0.3, 27.5):
        assert not ((strides[:, 0] < moment) & (moment < strides[:, 8])).any()


def test_file_names_give_subjects_and_episodes(tmp_path):
    for name in ("JuCo10_01.txt.gz", "JuCo10_02.txt.gz", "GaPt03_10.txt.gz", "corridor.txt.gz"):
        shutil.copy(shared(WALK), tmp_path / name)
    reading = read_files([tmp_path, shared("data/gait/gaitpdb/demographics.txt")])
    days = reading.frame.groupby(["subject", "episode"])["time"].min().dt.day
    assert days.to_dict() == {
        ("GaPt03", "GaPt03_10"): 10, ("JuCo10", "JuCo10_01"): 1, ("JuCo10", "JuCo10_02"): 2,
        ("subject-1", "corridor"): 1
    }  # fmt: skip
    assert reading.attributes["diagnosis"].to_dict() == {"GaPt03": "parkinsons", "JuCo10": "control"}


@pytest.fixture(scope="module")
def text():
    return "\n".join(gzip.decompress(shared(WALK).read_bytes()).decode().splitlines()[:1200])


def read(folder, text, **options):
    (folder / "GaCo01_01.txt").write_text(text)
    return read_files(folder / "GaCo01_01.txt", **options)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace("\t", ","),
        lambda text: text.replace("\t", "; ").replace(".", ","),
        lambda text: text.replace("\t", "   "),
        lambda text: text.replace("\n", "\t\n"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, text, save):
    clean, saved = read(tmp_path, text), read(tmp_path, save(text))
    assert len(clean.frame) > 800
    assert saved.frame.equals(clean.frame)
    assert saved.problems == []


def test_unreadable_lines_are_named(tmp_path, text):
    rows = text.splitlines()
    rows[500], rows[-1] = rows[500].replace("\t", "\tx", 1), rows[-1][:30]
    assert [each.place.rsplit(":")[-1] for each in read(tmp_path, "\n".join(rows)).problems] == ["501", "1200"]
    with pytest.raises(InputError, match=r"txt:1201: the first column must be seconds"):
        read(tmp_path, f"{text}\n{text}")


def test_a_long_recording_is_read_in_windows_with_the_same_result(monkeypatch):
    whole = read_files(shared(WALK))
    monkeypatch.setattr(lines, "BLOCK_CHARACTERS", 100_000)
    monkeypatch.setattr(insole_recording, "WINDOW_SECONDS", 17)
    monkeypatch.setattr(insole_recording, "MARGIN_SECONDS", 35)
    pieces = read_files(shared(WALK))
    pd.testing.assert_frame_equal(pieces.frame, whole.frame, atol=2e-4)
    assert pieces.skipped == whole.skipped


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.integers(0, 50_000), st.integers(0, 20_000), st.text("\t\n-.,9e\0x", max_size=3)), max_size=3)
)
def test_damage_gives_whole_strides_or_a_message(tmp_path, text, edits):
    for at, length, insert in edits:
        text = text[:at] + insert + text[at + length :]
    try:
        frame = read(tmp_path, text, format="gaitpdb").frame
    except InputError as error:
        assert "GaCo01_01.txt:" in str(error)
    else:
        assert (np.diff(bounds(frame, "L1")) > 0).all()
