import re

import pytest

from sosynth import simulation
from sosynth.plugin import registry


@pytest.mark.parametrize("entry", registry.entries("generator"), ids=lambda entry: entry.name)
def test_every_installed_generator_gets_a_report(entry, workspace, tmp_path):
    if not (facts := entry.describe())["available"]:
        pytest.skip(facts["problem"])
    generator = entry.load()
    workspace.import_files(simulation.write(generator.kinds[0], tmp_path / "study.csv"), "real")
    workspace.generate(entry.name, dataset="real", name="sample", options=generator.quick_options)
    evaluation = workspace.evaluate("sample", html=tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert f"<h1>{evaluation.decision.headline}</h1>" in html
    assert f"sosynth fit {entry.name} " in html
    assert ": histogram of " in html
    assert not re.search(r"\b(nan|inf|None)\b", html)
