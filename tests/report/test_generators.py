import re

import pytest

from sosynth import simulation
from sosynth.plugin import registry


@pytest.mark.parametrize("entry", registry.entries("generator"), ids=lambda entry: entry.name)
def test_every_installed_generator_gets_a_report(entry, workspace, tmp_path):
    if not (facts := entry.describe())["available"]:
        pytest.skip(facts["problem"])
    generator = entry.load()
    workspace.import_files(simulation.write(generator.kinds[0], tmp_path / "study.csv", 8, 10), "real")
    workspace.generate(entry.name, dataset="real", name="sample", options=generator.quick_options)
    evaluation = workspace.evaluate("sample", html=tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert f"<h1>{evaluation.decision.headline}</h1>" in html
    assert f"sosynth fit {entry.name} " in html
    assert ": histogram of " in html
    assert not re.search(r"\b(nan|inf|None)\b", html)


def test_the_report_says_what_the_sample_lacks_and_what_was_moved(workspace, tmp_path):
    rows = simulation.simulate("daily", 8, 7).assign(remark="felt fine")
    rows.pivot_table("value", ["subject", "time", "remark"], "property").reset_index().to_csv(
        tmp_path / "a.csv", index=False
    )
    mapping = 'subject = "subject"\ntime = "time"\nperiod = "day"\nignore = ["remark"]\n[values]\nsteps = "steps"\n'
    (tmp_path / "a.toml").write_text(mapping)
    workspace.import_files(tmp_path / "a.csv", "real", mapping=tmp_path / "a.toml")
    workspace.generate(dataset="real", name="sample")
    workspace.evaluate("sample", html=tmp_path / "report.html")
    withheld = (
        (tmp_path / "report.html").read_text("utf-8").partition("From the synthetic data")[2].partition("<h3>")[0]
    )
    assert "Dates: moved" in withheld
    assert re.search("Columns of the source that were not imported: .*remark", withheld)
