"""Both formats through the store."""

import pandas as pd

from sosynth import Workspace
from support import shared
from support.fhir import observation, saved

TOTALS = "SELECT ?sum WHERE { ?total a sos:DayTotal ; sos:sum ?sum }"


def test_phone_and_watch_are_both_kept_and_count_once(tmp_path):
    records = [
        f'<Record type="HKQuantityTypeIdentifierStepCount" sourceName="{source}" unit="count" value="{steps}" '
        f'startDate="2024-03-01 {hour}:00:00 +0100" endDate="2024-03-01 {hour}:07:00 +0100"/>'
        for source, hour, steps in [("Phone", 10, 500), ("Watch", 10, 500), ("Phone", 11, 30), ("Watch", 12, 4)]
    ]
    (path := tmp_path / "export.xml").write_text(f"<HealthData>{''.join(records)}</HealthData>")
    workspace = Workspace(tmp_path / "workspace")
    workspace.import_files([path], name="me")
    assert len(workspace.observations("me")) == 4
    assert list(workspace.query(TOTALS, dataset="me")["sum"]) == [534]


def test_a_stored_data_set_leaves_and_returns_as_fhir(tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    visit = saved(tmp_path / "visit.json", observation(encounter={"reference": "Encounter/1"}))
    workspace.import_files([shared("data/biosignal/synthea"), visit], name="first", origin="synthetic")
    workspace.export("first", tmp_path / "out.json", format="fhir")
    workspace.import_files([tmp_path / "out.json"], name="second")
    first, second = (workspace.observations(name) for name in ("first", "second"))
    pd.testing.assert_frame_equal(*(each.sort_values(list(each), ignore_index=True) for each in (first, second)))
    origins = workspace.query("SELECT ?o WHERE { GRAPH graph:catalog { ?d sos:name 'second' ; sos:origin ?o } }")
    assert list(origins["o"]) == ["synthetic"]
