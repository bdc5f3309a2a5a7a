import numpy as np
import pandas as pd
import pytest

from sosynth.evaluation import Comparison
from sosynth.report.figures import course
from sosynth.report.figures.sources import Sources
from support import studies


@pytest.mark.parametrize("dated", [True, False])
def test_only_real_dates_have_weekdays(workspace, tmp_path, dated):
    for seed, name in enumerate(["real", "theirs"]):
        rows = pd.DataFrame({"id": np.repeat([f"{name}{n}" for n in range(12)], 14), "day": np.tile(range(14), 12)})
        rows["score"] = np.random.default_rng(seed).normal(50 + 20 * (rows["day"] % 7 < 2), 3).round(1)
        if dated:
            rows["day"] = pd.Timestamp("2024-03-02") + pd.to_timedelta(rows["day"], "D")
        workspace.import_files(rows, name, origin="synthetic" if seed else "real")
    found = workspace.evaluate("theirs", against="real", html=tmp_path / "report.html")
    assert any("weekend" in each.title for each in found.findings) == dated
    assert ("Week profiles" in (tmp_path / "report.html").read_text("utf-8")) == dated


def test_each_visit_has_a_place_in_the_course_also_where_it_came_early():
    rng, means = np.random.default_rng(0), [100, 90, 85, 84, 83]
    frame = studies.from_arrays(0, {"body-weight": rng.normal(means, 0.1, (30, 5))}, days_apart=61).frame
    is_later = frame.groupby("subject").cumcount() > 0
    frame["time"] += pd.to_timedelta(rng.integers(-5, 6, len(frame)) * is_later, "D")
    sources = Sources.of_comparison(Comparison(frame, frame), guarded=False)
    _, places, cells = course._course_cells(sources, sources.series[0])
    assert places == pytest.approx(61 * np.arange(5), rel=0.03)
    assert list(cells(sources.first).groupby("cell")["value"].mean().round()) == means
