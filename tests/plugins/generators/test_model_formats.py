"""Models of each format, fitted to simulated data. Every release must sample them, so never make them again."""

import json

import pandas as pd
import pytest

from sosynth.generation.model import Model, configured
from sosynth.generation.request import SampleConfig
from sosynth.generation.sampling import draw
from sosynth.plugin import registry
from support import ROOT

FIXTURES = ROOT / "tests/fixtures/format-1/generators"
OPTIONS = json.loads((FIXTURES / "options.json").read_text())


def loaded(path):
    name = path.name.split(".")[0]
    entry = registry.entry("generator", name)
    if not entry.describe()["available"]:
        pytest.skip(entry.describe()["problem"])
    return configured(entry.load(), OPTIONS[name]), Model.unpack(path.read_bytes())


@pytest.mark.parametrize(
    "path", sorted(ROOT.glob("tests/fixtures/*/generators/*.zip")), ids=lambda path: f"{path.parts[-3]}-{path.stem}"
)
def test_it_still_samples(path):
    generator, model = loaded(path)
    frame = draw(generator, model, SampleConfig(subjects=3, days=1)).frame
    assert list(frame["time"].dt.normalize().groupby(frame["subject"]).nunique()) == [1] * 3
    assert set(frame["property"]) <= {name for name, _ in model.series}
    if generator.same_subjects:
        frame = draw(generator, model, SampleConfig(subjects=1, days=1, same_subjects=True)).frame
        assert set(frame["subject"]) == {"P01"}


def test_the_default_generator_keeps_what_it_had_learned():
    frame = draw(*loaded(FIXTURES / "cohort.daily.zip"), SampleConfig(subjects=30)).frame
    days = frame.pivot_table("value", ["subject", "time"], "property").query("steps > 0")
    assert days["steps"].median() == pytest.approx(7300, rel=0.25)
    assert (days["distance"] / days["steps"]).between(0.55, 0.9).mean() > 0.95
    assert days["steps"].corr(days["light-activity"]) > 0.5


def test_its_minutes_still_add_up_to_hours():
    frame = draw(*loaded(FIXTURES / "cohort.minutes.zip"), SampleConfig(subjects=4, days=5)).frame
    steps = frame[frame["property"] == "steps"]
    sums = steps.groupby(["subject", steps["time"].dt.floor("h"), "period"])["value"].sum().unstack().dropna()
    assert (sums["2 minutes"] == sums["hour"]).mean() > 0.95


def test_a_private_release_still_samples(workspace, tmp_path):
    workspace.synthesize(ROOT / "tests/fixtures/format-2/release.zip", tmp_path / "out", formats=[], subjects=50)
    rows = pd.read_csv(tmp_path / "out/synthetic.csv")
    assert rows["subject"].nunique() == 50
    assert rows.query("property == 'steps'")["value"].median() == pytest.approx(7300, rel=0.3)
