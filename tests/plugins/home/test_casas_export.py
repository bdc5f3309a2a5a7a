import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.errors import SosynthError
from sosynth.ingest import read_files
from sosynth.plugin import Export, as_frame
from sosynth_plugins.exporters.casas import Casas
from support import shared


def events(count=1, **columns):
    usual = {"subject": "subject-1", "property": "sensor-state", "state": "ON", "sensor": "M1"}
    return as_frame({"time": pd.date_range("2020-01-01", periods=count, freq="s")} | usual | columns)


@pytest.mark.parametrize("name", ["hh111week1", "kyoto-adlnormal.txt", "zenodo-hh103-excerpt.csv"])
def test_real_homes_read_back(tmp_path, name):
    frame = read_files(shared(f"data/home/{name}")).frame
    assert Casas().write(Export(frame), tmp_path / "out") == []
    assert read_files(tmp_path / "out").frame.equals(frame.sort_values("time", kind="stable", ignore_index=True))


def test_the_lines(tmp_path):
    Casas().write(Export(events(2, label=["Bed to toilet", ""])), tmp_path / "out")
    expected = "2020-01-01\t00:00:00.000000\tM1\tON\tBed to toilet\n2020-01-01\t00:00:01.000000\tM1\tON\n"
    assert (tmp_path / "out").read_text() == expected


@settings(max_examples=12)
@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=5), st.sampled_from([None, 0, -210])
)
def test_doubles_and_offsets_are_exact(tmp_path, values, offset):
    frame = events(len(values), property="room-temperature", state="", sensor="T1", value=values, offset=offset)
    Casas().write(Export(frame), tmp_path / "out")
    assert read_files(tmp_path / "out").frame.equals(frame)


TEXTS = st.lists(st.sampled_from(["A", "b", " ", ",", ";", '"', "\n", "=", "end", "ON", "5"]), min_size=1, max_size=3)


@settings(max_examples=20)
@given(*[TEXTS.map(lambda pieces: "".join(pieces).strip() or "A")] * 3)
def test_names_read_back_or_are_refused(tmp_path, sensor, state, label):
    frame = events(sensor=sensor, state=state, label=label)
    try:
        Casas().write(Export(frame), tmp_path / "out")
    except SosynthError as error:
        assert "--format tidy" in str(error)
    else:
        assert read_files(tmp_path / "out", format="casas").frame.equals(frame)


def test_a_name_with_a_space_calls_for_commas(tmp_path):
    frame = events(sensor="front door")
    Casas().write(Export(frame), tmp_path / "out")
    assert read_files(tmp_path / "out").frame.equals(frame)


def test_a_formula_is_refused(tmp_path):
    with pytest.raises(SosynthError, match="formula"):
        Casas().write(Export(events(label="=1+1")), tmp_path / "out")


def test_each_home_gets_a_file_inside_the_folder(tmp_path):
    Casas().write(Export(events(4, subject=["a", "A", "../up", "b"])), tmp_path / "out")
    assert [each.name for each in tmp_path.iterdir()] == ["out"]
    assert set(read_files(tmp_path / "out").frame["subject"]) == {"%2E.%2Fup", "A", "a_", "b"}


def test_what_the_format_cannot_hold_is_counted(tmp_path):
    frame = events(3, property=["heart-rate", "light-level", "light-level"], state="", value=1, episode=["", "", "x"])
    assert [note.split()[0] for note in Casas().write(Export(frame), tmp_path / "out")] == ["1", "1", "2"]
    with pytest.raises(SosynthError, match="has none"):
        Casas().write(Export(frame[:1]), tmp_path / "other")
