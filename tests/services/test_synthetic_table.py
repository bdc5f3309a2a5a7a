"""DataFrames in and out."""

import datetime as dt

import pandas as pd
import pytest

import sosynth
from sosynth.ingest import read_files
from sosynth.ingest.dataframes import as_source
from sosynth.io.dtypes import typed_like
from sosynth.plugin import ImportSettings
from sosynth_plugins.formats.tables import find_table
from support import study_tables


@pytest.fixture(scope="module")
def table():
    rows = study_tables.visits(people=30).drop(columns=["hba1c", "dbp", "week", "mood"])
    rows = rows.astype({"person": "int16", "arm": "category", "name": "category", "weight": "float32"})
    return rows.assign(nausea=rows["nausea"] == "Yes").set_index("person")


@pytest.fixture(scope="module")
def result(table):
    return sosynth.synthesize(table, own_use=True, holdout=0.2, seed=1)


def test_the_data_has_the_inputs_columns_and_types_and_nothing_that_names_anybody(table, result):
    data = result.data
    assert list(data) == list(table) and data.index.name == "person"
    assert [each.kind for each in data.reset_index().dtypes] == [each.kind for each in table.reset_index().dtypes]
    assert (data["weight"].dtype, data.index.dtype, set(data["arm"].dropna())) == (
        "float32",
        "int16",
        {"Drug", "Placebo"},
    )
    assert data[["name", "born", "remark"]].isna().all(axis=None) and data["name"].cat.categories.empty
    assert set(data.index).isdisjoint(table.index)
    assert data["weight"].mean() == pytest.approx(table["weight"].mean(), abs=8)
    assert (data["weight"].dropna().astype(float).round(1).astype("float32") == data["weight"].dropna()).all()


def test_the_result_saves_the_commands_folder_and_shows_the_report(result, tmp_path):
    names = {path.name for path in result.save(tmp_path / "out")}
    assert {"report.html", "evaluation.json", "synthetic.csv", "synthetic-source.csv"} <= names
    assert len(pd.read_csv(tmp_path / "out/synthetic-source.csv")) == len(result.data)
    assert "&lt;!doctype html" in result._repr_html_().lower() and "subject: person" in repr(result)
    for path in (tmp_path / "out").iterdir():
        assert not any(name in path.read_text() for name in study_tables.LAST_NAMES), path.name


def test_it_refuses_as_the_command_does():
    with pytest.raises(sosynth.PrivacyError, match="own_use=True"):
        sosynth.synthesize(study_tables.diary(people=3)[["pid", "study_day", "steps"]])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([1, 2], dtype="uint8"),
        pd.Series([1, None], dtype="Int32"),
        pd.Series([True, False]),
        pd.Series([True, None], dtype=object),
        pd.Series(["a", None], dtype="string"),
        pd.Series(pd.Categorical(["low", "high"], ["low", "high"], ordered=True)),
        pd.Series(pd.to_datetime(["2024-03-14 08:00", None])).dt.tz_localize("Europe/Oslo"),
        pd.Series([dt.date(2024, 3, 14), None]),
        pd.Series([dt.time(7, 30), None]),
        pd.Series(pd.to_timedelta([1, 3], "D")),
        pd.Series(pd.to_timedelta([90, 1700], "min")),
        pd.Series([1, "a"]),
    ],
    ids=lambda each: str(each.dtype),
)
def test_every_type_survives_the_way_through_text(column):
    source = as_source(pd.DataFrame({"row": [1, 2], "cell": column}), 1)
    text = next(find_table(source, ImportSettings(), ["cell"]).batches())["cell"]
    pd.testing.assert_series_equal(typed_like(text, column), column)


def test_a_workspace_takes_back_its_own_observations(workspace, tidy):
    file = tidy(
        "a,steps,2024-01-01T00:00:00+01:00,2024-01-02T00:00:00+02:00,10,,watch,walk,v1",
        "007,glucose,2024-01-01T10:00:00.25,,0.30000000000000004",
        "home,sensor-state,2024-01-01T10:00:00,,NA,,M001",
    )
    workspace.import_files(file, "first")
    workspace.import_files(workspace.observations("first"), "second")
    pd.testing.assert_frame_equal(workspace.observations("second"), workspace.observations("first"), check_exact=True)


def test_a_mapping_may_be_a_dict_and_an_inferred_one_is_saved_to_edit(workspace):
    table = study_tables.by_week(people=6)
    summary = workspace.import_files(table, "inferred")
    assert f"edit {summary.mapping_file}" in str(summary)
    assert read_files(table, mapping=summary.mapping_file).frame["value"].count() == 48
    mapping = {
        "subject": "Participant ID",
        "time": "Week",
        "time_unit": "week",
        "values": {"Weight (kg)": "body-weight"},
    }
    assert workspace.import_files(table, "mapped", mapping=mapping).stored == 24


def test_a_tidy_table_keeps_the_users_own_properties_and_attributes():
    table = pd.DataFrame({"subject": list("abcd"), "property": "grip", "time": "2024-03-14", "value": 30.5})
    parsed = read_files(table.assign(unit="N", arm=list("xxyy")))
    assert (parsed.vocabulary["grip"].unit, list(parsed.attributes["arm"])) == ("N", list("xxyy"))


def test_skipping_is_not_advised_where_much_is_unreadable(workspace, tidy):
    rows = [f"a,heart-rate,2024-01-01T10:{minute:02},,60,{'kg' * (minute % 2)}" for minute in range(30)]
    with pytest.raises(sosynth.SosynthError, match="50% of them, and too many to leave out") as refusal:
        workspace.import_files(tidy(*rows), "a")
    assert "--skip-invalid" not in str(refusal.value)
