"""Work by batches of subjects gives what work on the whole does."""

import pandas as pd
import pytest

from sosynth import Workspace, simulation
from sosynth.catalog.catalog import DATASET, graphs_of, parts_of
from sosynth.observations import batches
from sosynth.repository import staging, views
from sosynth.sparql import library

SIZES = {"series": (4, 2), "home": (3, 1), "gait": (3, 1)}


@pytest.fixture
def small_batches(monkeypatch):
    def use(rows):
        monkeypatch.setattr(staging, "FILE_ROWS", rows // 2)
        monkeypatch.setattr(batches, "BATCH_ROWS", rows)

    return use


def in_order(rows):
    return rows.sort_values(list(rows.columns), ignore_index=True)


def state(workspace):
    [listed] = workspace.datasets()
    report = workspace.validate("a")
    answers = [workspace.query(name) for name in ("by-property", "daily-values", "activity-occurrences", "stride-time")]
    tables = [workspace.observations("a"), workspace.view("attributes", "a"), *answers]
    return (
        [listed[name] for name in ("kind", "subjects", "observations", "implausible")],
        report.checked,
        report.counts,
        tables,
    )


def assert_same_state(one, other):
    (*facts, tables), (*other_facts, other_tables) = state(one), state(other)
    assert facts == other_facts
    for table, other_table in zip(tables, other_tables, strict=True):
        pd.testing.assert_frame_equal(in_order(table), in_order(other_table))


@pytest.mark.parametrize("kind", SIZES)
def test_import_append_and_forget(kind, small_batches, tmp_path):
    rows = simulation.simulate(kind, *SIZES[kind]).sample(frac=1, random_state=0).sort_values("time", kind="stable")
    if kind == "series":
        rows.loc[rows.index[:2], "value"] = 9_999_999
    is_early = (rows.groupby("subject").cumcount() < 40) & (rows["subject"] != rows["subject"].max())
    whole, batched = Workspace(tmp_path / "whole"), Workspace(tmp_path / "batched")
    for workspace in (whole, batched):
        workspace.import_files(rows[is_early], "a")
        workspace.import_files(rows, "a", append=True)
        if kind == "series":
            changed = rows[rows["end"].notna()][-1:].assign(value=77)
            assert "replaced 1" in workspace.import_files(changed, "a", append=True).notes[-1]
        workspace.forget(rows["subject"].min(), dataset="a")
        small_batches(100)
    assert len(list(batched.path.glob("graphs/*/observations-*"))) >= SIZES[kind][0] - 1
    assert_same_state(batched, whole)


def test_a_view_by_batches_has_the_rows_of_the_whole(workspace, monkeypatch):
    workspace.import_files(simulation.simulate("series", 5, 2).replace({"subject": {"P02": "Zoë $view/2"}}), "a")
    monkeypatch.setattr(views, "_SUBJECTS_PER_QUERY", 1)
    by_name = "SELECT ?subject (COUNT(*) AS ?n) { [] a sos:Person ; sos:name ?subject . [] a [] } GROUP BY ?subject"
    with workspace._backend.reading() as session:
        parts = parts_of(session.catalog.named("a", DATASET))
        groups = views.subject_batches(session, parts, 2 * views.subject_sizes(session, parts).max())
        assert [len(each) for each in groups] == [2, 2, 1]
        for text in (library.query("views/series"), library.query("views/daily"), by_name):
            pieces = [views.read_view(session, text, graphs_of(parts), subjects=each) for each in groups]
            assert [set(each["subject"]) for each in pieces] == [set(each) for each in groups]
            pd.testing.assert_frame_equal(
                in_order(pd.concat(pieces)), in_order(views.read_view(session, text, graphs_of(parts)))
            )


def test_an_export_by_batches_is_the_same_file(workspace, small_batches, tmp_path):
    rows = simulation.simulate("series", 3, 1).sort_values("subject", kind="stable")
    last = {"subject": "P03", "property": "sensor-state", "time": rows["time"].max(), "value": "ON", "sensor": "M1"}
    workspace.import_files(pd.concat([rows, pd.DataFrame([last])]), "a")

    def exported(format):
        path = workspace.export("a", tmp_path / "out.json", format=format, timezone="Europe/Oslo").path
        return pd.read_parquet(path).to_csv() if format == "parquet" else path.read_text()

    whole = {format: exported(format) for format in ("tidy", "parquet", "wide", "fhir")}
    small_batches(len(rows) - 10)
    assert {format: exported(format) for format in whole} == whole


def test_a_subjects_name_stays_a_value_in_the_query_for_its_batch(workspace):
    """A shipped view that is narrowed to some subjects does not pass the guard."""
    names = ['a" } UNION { ?subject ?p ?o } #', "b\\u0022 }", "c\\", "$view > <", "other"]
    rows = pd.DataFrame({"subject": names, "property": "heart-rate", "time": "2024-03-04T08:00:00", "value": 60})
    workspace.import_files(rows, "a")
    with workspace._backend.reading() as session:
        parts = parts_of(session.catalog.named("a", DATASET))
        assert [list(views.observations(session, parts, [name])["subject"]) for name in names] == [
            [name] for name in names
        ]
