import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth import SosynthError, Workspace
from sosynth.ingest import read_files
from sosynth.plugin import csv_text, format_iso
from support import shared

DAY_1, DAY_2, DAY_3 = (f"2024-01-0{day},2024-01-0{day + 1}" for day in (1, 2, 3))
TEXT = st.text(st.characters(exclude_categories=["Cs", "Cc", "Zl", "Zp"]), max_size=8).map(str.strip)


@settings(max_examples=6)
@given(
    st.lists(
        st.fixed_dictionaries(
            {
                "subject": TEXT.filter(bool),
                "time": st.datetimes(pd.Timestamp("1900"), pd.Timestamp("2200")),
                "offset": st.none() | st.integers(-720, 720),
                "value": st.floats(allow_nan=False, allow_infinity=False),
                "sensor": TEXT,
                "label": TEXT,
                "episode": TEXT,
            }
        ),
        min_size=20,
        max_size=40,
    )
)
def test_the_store_gives_back_what_went_in(tmp_path_factory, rows):
    folder, table = tmp_path_factory.mktemp("round"), pd.DataFrame(rows)
    table["time"] = format_iso(table["time"], table.pop("offset").astype("float32"))
    (folder / "in.csv").write_text("".join(csv_text(table.assign(property="glucose"))), "utf-8")
    workspace = Workspace(folder / "workspace")
    workspace.import_files(folder / "in.csv", "a")
    workspace.export("a", folder / "out.csv")
    pd.testing.assert_frame_equal(
        read_files(folder / "out.csv").frame, read_files(folder / "in.csv").frame, check_exact=True
    )


def test_every_value_is_stored_or_counted_by_reason(workspace, tidy):
    file = tidy(
        f"a,steps,{DAY_1},10",
        f"a,steps,{DAY_1},10",
        f"a,steps,{DAY_2},",
        f"a,mood,{DAY_1},3",
        f"a,Sedentary Time,{DAY_1},1800",
    )
    summary = workspace.import_files(file, "a")
    assert (summary.read, summary.stored, summary.implausible) == (5, 2, 1)
    assert summary.skipped == {"exact repeat": 1, "empty": 1, "not a known property: mood": 1}
    assert "read 5 = stored 2 + skipped 3" in str(summary)
    assert list(workspace.query("implausible")["value"]) == [1800]
    assert list(workspace.view("observations", "a")["value"]) == [10]
    assert list(workspace.view("observations", "a", keep_implausible=True)["value"]) == [10, 1800]
    assert len(workspace.view("SELECT * { ?o sosa:hasSimpleResult ?v }", "a")) == 1


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a,heart-rate,2024-01-01T10:00:00,,60,kg", "cannot convert heart-rate from kg to /min"),
        ("a,heart-rate,2024-01-01T10:00:00,,high", "not a number"),
        ("a,heart-rate,,,60", "no time"),
        ("a,steps,2024-01-02T10:00:00,2024-01-01T10:00:00,60", "ends before it starts"),
    ],
)
def test_an_unreadable_row_refuses_the_import_and_changes_nothing(workspace, tidy, line, cause):
    file = tidy("a,heart-rate,2024-01-01T09:00:00,,61", line, name="vitals.csv")
    with pytest.raises(SosynthError, match=f"vitals.csv:3: .*{cause}.*--skip-invalid"):
        workspace.import_files(file, "a")
    assert not workspace.path.exists()
    summary = workspace.import_files(file, "a", skip_invalid=True)
    assert (summary.read, summary.stored, len(summary.invalid)) == (2, 1, 1)


def test_a_value_that_would_fit_another_unit_gets_a_hint(workspace, tidy):
    summary = workspace.import_files(tidy("a,body-temperature,2024-01-01T09:00:00,,36.9,[degF]"), "a")
    assert "plausible if they were in Cel and not [degF]" in summary.warnings[0]


def test_a_folder_is_one_data_set_and_names_what_it_ignored(workspace, tidy, tmp_path):
    (tmp_path / "study").mkdir()
    tidy(f"a,steps,{DAY_1},10", name="study/a.csv")
    (tmp_path / "study/b.csv.gz").write_bytes(gzip.compress(tidy(f"b,steps,{DAY_1},20").read_bytes()))
    (tmp_path / "study/notes.md").write_text("Notes on the study\n")
    summary = workspace.import_files(tmp_path / "study", "a")
    assert (summary.stored, summary.subjects, summary.ignored) == (2, 2, [str(tmp_path / "study/notes.md")])


def test_files_that_name_nobody(tidy):
    files = [
        tidy(f"steps,{DAY_1},10", name=f"{name}.csv", columns="property,time,end,value") for name in ("p1_a", "p1_b")
    ]

    def found(paths, **options):
        return read_files(paths, **options).frame[["subject", "episode"]].to_numpy().tolist()

    assert found(files[0]) == [["subject-1", ""]]
    assert found(files[0], subject="007") == [["007", ""]]
    assert found(files) == [["p1_a", ""], ["p1_b", ""]]
    assert found(files, subject_pattern="{subject}_{episode}") == [["p1", "a"], ["p1", "b"]]


def test_every_mox_row_reaches_the_daily_view_with_its_published_level(workspace):
    file = shared("data/activity/mox2-5/MOX2_5_data_labelled.csv")
    workspace.import_files(file, "mox")
    assert len(workspace.view("daily", "mox")) == 539
    assert list(workspace.query("activity-level")["level"]) == list(pd.read_csv(file)["active"])
    marked = workspace.query("SELECT ?s { ?s a sos:UnknownPerson ; sos:hasNominalDates true }")
    assert len(marked) == 539


def test_an_archive_that_grows_past_the_limit_is_refused(tmp_path, tidy, monkeypatch):
    monkeypatch.setattr("sosynth.io.source.FREE_BYTES", 1000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(tidy(f"a,steps,{DAY_1},10").read_bytes() + b"\n" * 10**7))
    with pytest.raises(SosynthError, match="unpacks to more than"):
        read_files(tmp_path / "a.gz")


def test_declared_properties_are_checked_like_shipped_ones(workspace, tidy):
    workspace.declare("stress", "kg")
    workspace.declare("stress", "1", minimum=0, maximum=100)
    summary = workspace.import_files(tidy(f"a,stress,{DAY_1},40", f"a,stress,{DAY_2},400"), "a")
    assert (summary.stored, summary.implausible) == (2, 1)
    assert workspace.validate().conforms
    with pytest.raises(SosynthError, match="already exists"):
        workspace.declare("stress", "kg")


class TestAppend:
    def test_overlap_is_not_stored_twice_and_no_triple_stands_in_two_graphs(self, workspace, tidy):
        workspace.import_files(tidy(f"a,steps,{DAY_1},10", f"a,steps,{DAY_2},20"), "a")
        summary = workspace.import_files(tidy(f"a,steps,{DAY_2},20", f"a,steps,{DAY_3},30"), "a", append=True)
        assert (summary.stored, summary.skipped) == (1, {"already stored": 1})
        assert list(workspace.observations("a")["value"]) == [10, 20, 30]
        assert len(workspace.datasets()[0]["graphs"]) == 2
        assert workspace.query("SELECT ?s { GRAPH ?g { ?s ?p ?o } } GROUP BY ?s ?p ?o HAVING (COUNT(*) > 1)").empty
        assert workspace.validate().conforms

    def test_a_day_that_was_not_over_is_replaced_and_older_models_keep_their_data(self, workspace, tidy):
        days = [f"a,steps,2024-01-{day:02},2024-01-{day + 1:02},{day}00" for day in range(1, 29)]
        workspace.import_files(tidy(*days), "a")
        seen = workspace.fit(dataset="a", name="m")["trained_on"]["content_hashes"]
        workspace.import_files(tidy("a,steps,2024-01-28,2024-01-29,9000"), "a", append=True)
        assert list(workspace.view("daily", "a")["steps"])[-2:] == [2700, 9000]
        assert list(workspace.query("by-property")["observations"]) == [28]
        assert (
            workspace.lineage("m")["trained_on"]["content_hashes"] == seen != workspace.lineage("a")["content_hashes"]
        )
        assert len(workspace.lineage("a")["files"]) == 2
        assert workspace.validate().conforms

    def test_a_day_total_spans_two_parts(self, workspace, tidy):
        hours = [f"a,steps,2024-01-01T0{at}:00:00,2024-01-01T0{at + 1}:00:00,{at}" for at in range(1, 5)]
        workspace.import_files(tidy(*hours[:3]), "a")
        workspace.import_files(tidy(*hours[1:]), "a", append=True)
        assert list(workspace.view("daily", "a")["steps"]) == [10]

    def test_records_of_unknown_people_are_matched_by_content(self, workspace, tidy):
        def records(*values):
            return tidy(*(f"steps,{DAY_1},{each}" for each in values), columns="property,time,end,value")

        workspace.import_files(records(1, 2), "a")
        workspace.import_files(records(3, 1, 4), "a", append=True)
        assert list(workspace.view("daily", "a")["steps"]) == [1, 2, 3, 4]

    def test_the_same_moment_with_another_offset_is_not_new(self, workspace, tidy):
        workspace.import_files(tidy("a,glucose,2024-01-01T10:00:00+01:00,,90"), "a")
        assert workspace.import_files(tidy("a,glucose,2024-01-01T11:00:00+02:00,,90"), "a", append=True).stored == 0

    def test_an_old_export_does_not_undo_a_newer_one(self, workspace, tidy):
        old, new = tidy(f"a,steps,{DAY_1},300"), tidy(f"a,steps,{DAY_1},9000")
        for file in (old, new, old):
            workspace.import_files(file, "a", append=True)
        assert list(workspace.observations("a")["value"]) == [9000]

    def test_a_file_that_names_nobody_makes_up_no_subject(self, workspace, tidy):
        def file(name, day):
            return tidy(f"steps,{day},10", name=f"{name}.csv", columns="property,time,end,value")

        workspace.import_files([file("p1", DAY_1), file("p2", DAY_1)], "a")
        workspace.import_files(file("p1", DAY_2), "a", append=True)
        assert list(workspace.observations("a")["subject"]) == ["p1", "p2", "p1"]
        with pytest.raises(SosynthError, match="--subject"):
            workspace.import_files(file("week-3", DAY_3), "a", append=True)

    def test_a_forgotten_zone_is_refused(self, workspace, tidy):
        file = tidy(f"a,steps,{DAY_1},10")
        workspace.import_files(file, "a", timezone="Europe/Oslo")
        with pytest.raises(SosynthError, match="--timezone"):
            workspace.import_files(file, "a", append=True)


def test_the_workspace_is_its_owners_alone(workspace, tidy):
    workspace.import_files(tidy(f"a,steps,{DAY_1},10"), "a")
    assert workspace.path.stat().st_mode & 0o077 == 0
    assert (workspace.path / ".gitignore").read_text() == "*\n"


def test_a_folder_with_the_users_files_is_not_made_a_workspace(tmp_path, tidy):
    (tmp_path / "project/models").mkdir(parents=True)
    (tmp_path / "project/models/mine.zip").write_text("mine")
    with pytest.raises(SosynthError, match="holds other files"):
        Workspace(tmp_path / "project").import_files(tidy(f"a,steps,{DAY_1},10"), "a")
    assert (tmp_path / "project/models/mine.zip").exists()


def test_of_two_sensors_daily_values_the_largest_plausible_one_counts(workspace, tidy):
    workspace.import_files(tidy(*(f"a,steps,{DAY_1},{value},,s{value}" for value in (8000, 0, -5))), "a")
    assert list(workspace.view("daily", "a")["steps"]) == list(workspace.query("activity-level")["steps"]) == [8000]


def test_what_a_mapping_declared_goes_with_its_data(workspace, tmp_path):
    (tmp_path / "a.csv").write_text("when,grip\n2024-01-01T10:00:00,300\n")
    mapping = 'time = "when"\n[values]\ngrip = "grip"\n[properties.grip]\nunit = "N"\nmaximum = {}\n'
    (tmp_path / "a.toml").write_text(mapping.format(10))
    with pytest.raises(SosynthError, match="--keep-implausible"):
        workspace.synthesize(tmp_path / "a.csv", tmp_path / "out", mapping=tmp_path / "a.toml")
    (tmp_path / "a.toml").write_text(mapping.format(1000))
    assert workspace.import_files(tmp_path / "a.csv", "a", mapping=tmp_path / "a.toml").implausible == 0
