import json
import re

import pytest
from manual.shell import sosynth

from sosynth import simulation
from support import ROOT, commands, shared


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_loads_neither_pandas_nor_torch(tmp_path):
    loaded = commands.sosynth("synthesize", "--help", cwd=tmp_path, PYTHONPROFILEIMPORTTIME="1").stderr
    assert "typer" in loaded
    assert not re.search(r"\| +(pandas|torch|numpy|pyarrow)$", loaded, re.MULTILINE)


def test_the_whole_job_on_real_wearable_data(tmp_path):
    done = sosynth("synthesize", shared("data/activity/fitabase/dailyActivity_merged.csv"), "--out", "out")
    assert "read 6,580 = stored 6,580" in done.stderr
    assert re.search(r"privacy +(pass|warn)", done.stdout)
    assert "1503960366" not in "".join(file.read_text() for file in (tmp_path / "out").iterdir())
    assert (tmp_path / "out/synthetic-source.csv").read_text().startswith("Id,ActivityDate,TotalSteps,")
    listed = json.loads(sosynth("list", "--json").stdout)
    assert [(each["name"], each["origin"]) for each in listed] == [("source", "real"), ("synthetic", "synthetic")]
    assert (listed[0]["observations"], listed[0]["subjects"]) == (6580, 33)
    assert "dailyActivity_merged.csv" in sosynth("lineage", "synthetic").stdout
    assert "Conforms" in sosynth("validate", "out/synthetic-turtle.ttl", "--report", "report.ttl").stdout


def test_exit_statuses(tmp_path):
    assert "no such file" in sosynth("import", "none.csv", "--name", "a", status=1).stderr
    assert "choose from" in sosynth("fit", "nothing", "--dataset", "a", "--name", "m", status=2).stderr
    assert "0 nodes checked" in sosynth("validate", status=1).stdout
    assert not list(tmp_path.iterdir())


def test_text_stays_text_in_query_results():
    query = r'SELECT * { VALUES (?a ?b) { ("=1+1" -2.5) ("\u001b[2J" UNDEF) } }'
    assert sosynth("query", query, "--format", "csv").stdout.startswith("a,b\n'=1+1,-2.5\n")
    assert "\x1b" not in sosynth("query", query).stdout
    assert json.loads(sosynth("query", query, "--format", "json").stdout)[1]["b"] is None


def test_simulate_follows_its_seed_and_overwrites_nothing(tmp_path):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        sosynth("simulate", "home", "--out", name, "--seed", seed)
    assert "exists" in sosynth("simulate", "gait", "--out", "a", status=1).stderr
    assert "0 or more" in sosynth("simulate", "gait", "--out", "d", "--seed", -1, status=2).stderr
    a, b, c = (each.read_text() for each in sorted(tmp_path.iterdir()))
    assert a == b != c


@pytest.fixture
def outside_plugins(tmp_path, monkeypatch):
    """The example generator as if installed, beside two entry points that are broken."""
    package = tmp_path / "site/outside-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: outside\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        "[sosynth.generators]\nbell = sosynth_bell:Bell\nbroken = no_such_module:Nothing\n"
        "[sosynth.importers]\nrotten = sosynth_bell:Bell\n"
    )
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.syspath_prepend(ROOT / "examples/plugin")


def test_an_outside_plugin_runs_and_a_broken_one_stops_nothing(tmp_path, outside_plugins):
    found = {each["name"]: each for each in json.loads(sosynth("plugins", "--json").stdout)}
    assert found["bell"]["options"]["spread"]["default"] == 1
    assert "no_such_module" in found["broken"]["problem"]
    study = simulation.write("daily", tmp_path / "study.csv", 9)
    assert "the importer rotten is broken" in sosynth("import", study, "--name", "a").stdout
    generate = ["generate", "bell", "--dataset", "a", "--name", "b", "--subjects", 3, "--days", 4, "--option"]
    assert "spread" in sosynth(*generate, "sprad=2", status=2).stderr
    assert "12 observations of 3 subjects" in sosynth(*generate, "spread=2").stdout
    chosen = [word for name in ("broken", "bell", "cohort") for word in ("--generator", name)]
    ranked = json.loads(sosynth("compare", "--dataset", "a", *chosen, "--json").stdout)
    assert [(each["generator"], each["problem"] is None) for each in ranked] == [
        ("cohort", True),
        ("bell", True),
        ("broken", False),
    ]
    judged = sosynth("evaluate", "b").stdout
    assert re.search(r"(?m)^fidelity +lacking-series .* warn$", judged)
    assert not re.search(r"(?m) pass$", judged)
