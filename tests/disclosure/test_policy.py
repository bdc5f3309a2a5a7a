import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth import simulation
from sosynth.disclosure.extremes import fit_tails, redraw
from sosynth.disclosure.policy import Policy, derive_policy
from sosynth.disclosure.sensors import aliases
from sosynth.generation import model_file
from sosynth.generation.holdout import draw_split
from sosynth.ingest import read_files
from sosynth.plugin import FRESH_START, as_frame, csv_text, daily_records, from_daily_records, record_starts


def written(table, path):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(csv_text(table)))
    return path


@pytest.mark.parametrize(("kind", "size"), [("daily", (10, 5)), ("series", (7, 2)), ("home", (1, 4)), ("gait", (7, 6))])
def test_no_marker_reaches_the_output_folder(kind, size, workspace, tmp_path):
    table = simulation.simulate(kind, *size)
    sensors = (
        table["sensor"].replace({"Office": "Zq7's desk"}) if "sensor" in table else "Zq7 Watch " + table["subject"]
    )
    table = table.assign(
        subject="Zq7-" + table["subject"],
        sensor=sensors,
        episode="Zq7 visit",
        **{"subject:town": "Zq7" + table["subject"]},
    )
    cohort = "SELECT * {\n#include observation\nFILTER (STR(?value) != 'Zq7') }"
    done = workspace.synthesize(
        written(table, tmp_path / "Zq7/Zq7.csv"),
        tmp_path / "out",
        view=cohort,
        own_use=True,
        formats=["wide", "turtle", "fhir"],
    )
    assert {"synthetic.csv", "report.html", "data-dictionary.csv", "synthetic-turtle.ttl"} <= {
        each.name for each in done.files
    }
    for file in (tmp_path / "out").rglob("*"):
        text = file.name + (file.read_text() if file.is_file() else "")
        assert "zq7" not in text.lower(), file
        assert tmp_path.name not in text, file
        assert "2024-03" not in text, file
    sample = read_files(tmp_path / "out/synthetic.csv").frame
    assert sample.groupby("subject")["time"].min().between(FRESH_START, FRESH_START + pd.Timedelta(weeks=1)).all()


def test_what_rests_on_fewer_than_five_people_is_withheld_unless_it_is_for_them(workspace, tmp_path):
    table = simulation.simulate("daily")
    rare = table[table["subject"].isin(["P01", "P02"]) & (table["property"] == "steps")].assign(
        property="body-weight", value=80
    )
    table.loc[(table["subject"] == "P03") & (table["property"] == "calories"), "value"] += 12_000
    workspace.import_files(written(pd.concat([table, rare]), tmp_path / "a.csv"), "real")
    withheld = workspace.generate(dataset="real", name="shared", holdout=0, subjects=60)["withheld"]
    sample = workspace.observations("shared")
    assert "body-weight (day): recorded by fewer than five people" in withheld
    assert "body-weight" not in set(sample["property"])
    assert sample.loc[sample["property"] == "calories", "value"].max() < 6_000
    assert sample["subject"].nunique() == 60
    assert workspace.sample("shared", name="own", same_subjects=True)["same_subjects"]
    own = workspace.observations("own")
    assert set(own["subject"]) == set(table["subject"])
    assert "body-weight" in set(own["property"])


def test_how_far_an_extreme_goes_leaves_no_trace():
    rng = np.random.default_rng(0)
    people, values = pd.Series(np.repeat(np.arange(20), 30)), pd.Series(rng.normal(100, 10, 600))
    near, far = (values.mask(people == 0, values + shift) for shift in (100, 10_000))
    redrawn = [redraw(each, fit_tails(each, people), np.random.default_rng(1)) for each in (near, far)]
    assert redrawn[0].equals(redrawn[1])
    assert redrawn[0].max() < near[people == 0].min() + 40


def test_places_and_codes_stay_and_other_sensor_names_go():
    stay = ["", "M016", "BATV010", "L1", "Bedroom", "KitchenAStove", "LivingRoom"]
    go = ["Ann's iPhone", "SN5968", "Bedroom Ann", "Kitchen 123456", "Watch JK", "Müller", "A"]
    assert set(aliases(stay + go)) == set(go)
    assert set(aliases(["P01", "P01/L1", "L1", "M007"], subjects=["P01"], rare=["M007"])) == {"P01", "P01/L1", "M007"}


def test_notes_are_withheld_however_few_the_people():
    days = pd.date_range("2024-01-01", periods=6)
    labels = ["Walk"] * 6 + ["saw the doctor about it"] * 6 + ["once"]
    frame = as_frame(
        {"subject": "a", "property": "steps", "value": 1.0, "time": [*days, *days, days[0]], "label": labels}
    )
    assert set(derive_policy(frame, pd.DataFrame()).relabelled(frame)["label"]) == {"Walk", "activity-1", "activity-2"}


@pytest.mark.parametrize(("people", "kept"), [(1, {"Walk"}), (6, {"Walk", "Insulin"})])
def test_a_policy_of_format_1_lets_no_name_through(people, kept):
    labels = ["Walk", "Insulin", "Margaret_Olsen_Insulin"]
    shared = Policy(people, {}, {}).relabelled(as_frame({"subject": "synthetic-001", "label": labels}))
    assert set(shared["label"]) & set(labels) == kept


def test_an_extreme_does_not_survive_as_the_length_of_its_bout():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(9), 30)
    minutes = (rng.normal(420, 30, 270) + 600 * (subjects == 0)).round()
    time = pd.date_range("2024-01-01T22:07:01", periods=270)
    columns = {"time": time, "end": time + pd.to_timedelta(minutes, "min"), "value": minutes}
    frame = as_frame({"subject": subjects.astype(str), "property": "sleep-duration", **columns})
    shared = derive_policy(frame, pd.DataFrame()).apply(frame, rng)
    assert (shared["end"] - shared["time"]).max() < pd.Timedelta(minutes=800)


def test_redrawn_minutes_still_fit_in_the_day(tmp_path):
    frame = read_files(simulation.write("daily", tmp_path / "a.csv", 14, 60)).frame
    shared = derive_policy(frame, pd.DataFrame()).apply(frame, np.random.default_rng(0))
    minutes = shared[shared["property"].str.contains("activity|sedentary|sleep")]
    assert not shared["value"].equals(frame["value"])
    assert minutes.groupby(["subject", "time"])["value"].sum().max() <= 1440


def test_redrawn_sleep_stays_under_the_time_in_bed():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"subject": np.repeat(list("abcdefghijkl"), 20), "time": pd.date_range("2024", periods=240)})
    days["sleep-duration"] = (rng.normal(420, 40, 240) + rng.normal(0, 80, 12).repeat(20)).round()
    days["time-in-bed"] = days["sleep-duration"] + rng.integers(1, 30, 240)
    frame = from_daily_records(days.assign(steps=days["time-in-bed"] + 50))
    policy = derive_policy(frame, pd.DataFrame())
    for _ in range(5):
        shared = daily_records(policy.apply(frame, rng))
        assert (shared["sleep-duration"] <= shared["time-in-bed"]).all()
        for name in ("sleep-duration", "time-in-bed"):
            assert days[name].min() < shared[name].min() and shared[name].max() < days[name].max()


def test_the_days_asked_for_come_back_where_a_series_is_withheld(workspace, tmp_path):
    table = simulation.simulate("daily", 8, 10)
    weights = table[(table["subject"] < "P04") & (table["property"] == "steps")].assign(
        property="body-weight", value=80
    )
    later = weights.assign(time=weights["time"] + pd.Timedelta(days=10), end=weights["end"] + pd.Timedelta(days=10))
    workspace.import_files(written(pd.concat([table, later]), tmp_path / "a.csv"), "real")
    workspace.generate(dataset="real", name="s", holdout=0, subjects=8, days=15)
    assert list(workspace.view("daily", "s").groupby("subject").size()) == [15] * 8


@pytest.mark.parametrize("kind", ["daily", "home", "gait"])
def test_about_a_fifth_is_held_out_in_whole_records(kind, tmp_path):
    frame = read_files(simulation.write(kind, tmp_path / "a.csv", 1 if kind == "home" else 20)).frame
    split = draw_split([frame], 0.2, np.random.default_rng(0))
    unseen = split.is_unseen(frame)
    assert 0.13 < unseen.mean() < 0.27
    assert len(split.people) == (0 if kind == "home" else 2)
    assert (unseen.groupby([frame["subject"], record_starts(frame)]).nunique() == 1).all()


PLAIN = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
)


@given(PLAIN)
def test_a_model_file_gives_its_content_back(value):
    back = model_file.unpack(model_file.pack({"state": value, "array": np.eye(2)}))
    assert back["state"] == value
    assert (back["array"] == np.eye(2)).all()


@pytest.mark.parametrize("value", [object(), np.array([None]), {1: 2}, pd.DataFrame()])
def test_a_model_file_takes_nothing_that_needs_pickle(value):
    with pytest.raises(TypeError, match=r"state\['x'\]"):
        model_file.pack({"state": {"x": value}})
