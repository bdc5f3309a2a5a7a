"""Simulated stand-ins for the files that the reference pages take for granted."""

import shutil
import zipfile
from pathlib import Path

import numpy as np

from sosynth import Workspace, simulation
from support import ROOT


def _fitabase(path):
    rows = simulation.simulate("daily", 6, 8).query("property == 'steps'")
    table = rows.assign(Id=rows["subject"], ActivityDate=rows["time"].dt.strftime("%m/%d/%Y"), TotalSteps=rows["value"])
    table[["Id", "ActivityDate", "TotalSteps"]].to_csv(path, index=False)


def _exported(kind, format, seed=0):
    def write(path):
        workspace = Workspace(f"props-{path.name}", endpoint="")
        workspace.import_files(simulation.write(kind, Path("prop.csv"), 1, 2, seed), "prop", timezone="UTC")
        workspace.export("prop", path, format=format)

    return write


def _apple_health(path):
    when = 'startDate="2024-03-04 08:00:00 +0100" endDate="2024-03-04 08:05:00 +0100"'
    record = f'<Record type="HKQuantityTypeIdentifierStepCount" sourceName="Phone" unit="count" {when} value="412"/>'
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("apple_health_export/export.xml", f'<HealthData locale="en_GB">{record}</HealthData>')


def _gaitpdb(path):
    time = np.arange(700) / 100
    feet = [700 * np.sin(np.pi * np.minimum((time / 1.1 + lag) % 1 / 0.64, 1)) ** 0.5 for lag in (0, 0.5)]
    path.mkdir()
    np.savetxt(path / "GaCo01_01.txt", np.column_stack([time, *np.repeat(feet, 8, axis=0) / 8, *feet]), "%.2f", "\t")


PROPS = {
    "bulk-export": _exported("vitals", "fhir-ndjson"),
    "cohort.csv": lambda path: simulation.write("daily", path, 200, 5),
    "dailyActivity_merged.csv": _fitabase,
    "examples/plugin": lambda path: shutil.copytree(ROOT / "examples/plugin", path),
    "export.ttl": _exported("daily", "turtle"),
    "export.zip": _apple_health,
    "gaitpdb": _gaitpdb,
    "hh101.txt": _exported("home", "casas"),
    "hh102.txt": _exported("home", "casas", seed=1),
    "theirs.csv": lambda path: simulation.write("daily", path, 6, 8, seed=1),
}
