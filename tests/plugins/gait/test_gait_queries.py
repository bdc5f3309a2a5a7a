import numpy as np
import pandas as pd
import pytest

from sosynth import Workspace
from support import shared


@pytest.fixture(scope="module")
def samples():
    """Twenty seconds of straight walking."""
    return pd.read_csv(shared("data/gait/gaitpdb/GaCo01_01.txt.gz"), sep="\t", header=None)[400:2400]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, samples):
    """The walk, and the same at half the pace as a second episode and as a second data set."""
    folder = tmp_path_factory.mktemp("gait")
    slow = samples.copy()
    slow[0] *= 2
    for name, table in (("GaCo01_01.txt", samples), ("GaCo01_02.txt", slow)):
        table.to_csv(folder / name, sep="\t", header=False, index=False)
    made = Workspace(folder / ".workspace")
    made.import_files(folder, name="walks")
    made.import_files(folder / "GaCo01_02.txt", name="other", origin="synthetic")
    return made


def strides(samples, column):
    """Each stride's seconds and stance share, by the plain rule of 50 N."""
    down = (samples[column] > 50).to_numpy()
    strikes = np.flatnonzero(down[1:] & ~down[:-1]) + 1
    return np.diff(strikes) / 100, np.array([each.mean() for each in np.split(down, strikes)[1:-1]])


def test_cadence(workspace, samples):
    found = workspace.query("cadence")
    assert found[["dataset", "origin", "subject", "episode"]].values.tolist() == [
        ["other", "synthetic", "GaCo01", "GaCo01_02"],
        ["walks", "real", "GaCo01", "GaCo01_01"],
        ["walks", "real", "GaCo01", "GaCo01_02"],
    ]
    steps = sum(60 / strides(samples, column)[0].mean() for column in (17, 18))
    assert found["steps_per_minute"].tolist() == pytest.approx([steps / 2, steps, steps / 2], rel=0.01)


@pytest.mark.parametrize(("foot", "column"), [("left", 17), ("right", 18)])
def test_stride_time_and_stance_share(workspace, samples, foot, column):
    seconds, shares = strides(samples, column)
    time, stance = (
        workspace.query(name, dataset="walks").set_index(["episode", "foot"]).loc["GaCo01_01", foot]
        for name in ("stride-time", "stance-share")
    )
    assert time["strides"] == stance["strides"] == len(seconds)
    expected = [seconds.mean(), seconds.min(), seconds.max()]
    assert time[["mean_seconds", "lowest", "highest"]].tolist() == pytest.approx(expected, abs=0.011)
    assert time["variance"] ** 0.5 == pytest.approx(seconds.std(ddof=1), abs=0.003)
    assert stance["stance_share"] == pytest.approx(shares.mean(), abs=0.01)


def test_strides_of_no_known_foot_or_episode(workspace, tmp_path):
    workspace.export("other", tmp_path / "rows.csv")
    rows = pd.read_csv(tmp_path / "rows.csv").query("sensor == 'L1'").assign(sensor="heel", episode="")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    other = Workspace(tmp_path / "workspace")
    other.import_files(tmp_path / "rows.csv", name="heel")
    assert other.query("stance-share")[["episode", "foot", "strides"]].values.tolist() == [["", "", len(rows) / 8]]
