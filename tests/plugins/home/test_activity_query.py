import pandas as pd

from sosynth import Workspace
from support import shared


def test_occurrences_have_the_times_of_their_markers(tmp_path):
    lines = shared("data/home/kyoto-adlnormal.txt").read_text().splitlines()[:600]
    marked = [(words[4], pd.Timestamp(" ".join(words[:2]))) for words in map(str.split, lines) if len(words) == 6]
    expected = [[name, start, end] for (name, start), (_, end) in zip(marked[::2], marked[1::2], strict=False)]
    (tmp_path / "kyoto.txt").write_text("\n".join(lines))
    overlapping = ["Phone begin", "Cook begin", "Phone end", "Cook end"]
    (tmp_path / "other.txt").write_text(
        "".join(f"2020-01-01 10:00:0{at} M1 ON {each}\n" for at, each in enumerate(overlapping))
    )
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_files(tmp_path / "kyoto.txt", name="kyoto")
    workspace.import_files(tmp_path / "other.txt", name="other", origin="synthetic")

    found = workspace.query("activity-occurrences")
    found[["start", "end"]] = found[["start", "end"]].map(pd.Timestamp)
    real, other = (found[found["origin"] == origin] for origin in ("real", "synthetic"))
    assert len(expected) >= 10
    assert real[["activity", "start", "end"]].values.tolist()[: len(expected)] == expected
    spans = [(row.dataset, row.activity, row.start.second, row.end.second) for row in other.itertuples()]
    assert spans == [("other", "Phone", 0, 2), ("other", "Cook", 1, 3)]
