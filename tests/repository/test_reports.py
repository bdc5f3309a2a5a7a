import gzip
import threading

import pytest

from sosynth import simulation
from sosynth.repository import reports


def kept(workspace):
    return [gzip.decompress(file.read_bytes()).decode() for file in (workspace.path / "reports").rglob("*.gz")]


@pytest.fixture
def evaluated(workspace, tmp_path):
    rows = simulation.simulate("daily", 6, 4).query("property == 'steps'")
    workspace.import_files(rows, "real")
    workspace.import_files(rows.assign(value=rows["value"] + 1), "made", origin="synthetic")
    workspace.evaluate("made", against="real", html=tmp_path / "report.html")
    return workspace


def test_a_report_stays_until_it_is_replaced_or_its_sample_goes(evaluated, tmp_path):
    assert kept(evaluated) == [(tmp_path / "report.html").read_text("utf-8")]
    evaluated.evaluate("made", against="real", min_group=6, html=tmp_path / "again.html")
    evaluated.drop("real")
    assert kept(evaluated) == [(tmp_path / "again.html").read_text("utf-8")] != [(tmp_path / "report.html").read_text()]
    evaluated.drop("made")
    assert kept(evaluated) == []


def test_a_vacuum_waits_for_a_report_that_is_being_published(evaluated):
    folder, catalog = evaluated._backend.folder, evaluated._backend.catalog()
    vacuum = threading.Thread(target=reports.vacuum, args=[folder, catalog])
    with reports.saving(folder, "never published") as digest:
        vacuum.start()
        vacuum.join(0.2)
        assert reports.read(folder, digest) == "never published"
    vacuum.join()
    assert (reports.read(folder, digest), len(kept(evaluated))) == (None, 1)

    [file] = folder.reports.glob("*.gz")
    file.write_bytes(file.read_bytes()[:-9])
    assert reports.read(folder, file.name.partition(".")[0]) is None
