"""A differential test: one person is changed drastically, and whole folders are compared."""

import io
import json

import numpy as np
import pandas as pd

from sosynth import Workspace
from support.generators import Levels, use_as_default

PEOPLE, DAYS = 24, 8
LEVELS = {"glucose": 100, "heart-rate": 70, "body-weight": 80}


def person(number, days=DAYS, night=None, pulse=0, spike=None, label="", age=None, diagnosis=None, series=None):
    rng = np.random.default_rng(number)
    levels = rng.normal(list(LEVELS.values()), 8) + np.array([0, pulse, 0])
    table = pd.DataFrame(rng.normal(levels, 3, (days, len(LEVELS))).round(1), columns=list(LEVELS))
    if spike:
        table.loc[2, "glucose"] = spike
    if series:
        table[series] = 30.0
    table["time"] = pd.date_range("2024-03-04 08:00", periods=days)
    if night:
        table = pd.concat([table, table[["glucose"]].assign(time=pd.date_range(f"2024-03-04 {night}", periods=days))])
    facts = {"subject:age": age or 40 + number, "subject:diagnosis": diagnosis or ("asthma", "none")[number % 2]}
    return table.melt("time", var_name="property").dropna().assign(subject=f"P{number:02}", label=label, **facts)


DRASTIC = {
    "days": 60, "night": "03:17:43", "pulse": 90, "spike": 412, "label": "Margaret_Olsen_Insulin", "age": 104,
    "diagnosis": "porphyria", "series": "respiratory-rate",
}  # fmt: skip
MORE_DRASTIC = DRASTIC | {
    "night": "02:51:09", "pulse": 140, "spike": 893, "label": "Xiulan_Dialysis", "age": 117,
    "diagnosis": "progeria",
}  # fmt: skip


def folder(tmp_path, changes):
    tmp_path.mkdir(exist_ok=True)
    rows = pd.concat([*map(person, range(PEOPLE - 1)), person(PEOPLE - 1, **changes)])
    rows.to_csv(tmp_path / "study.csv", index=False)
    done = Workspace(":memory:").synthesize(tmp_path / "study.csv", tmp_path / "out", formats=["wide"])
    return {each.name: each.read_text() for each in done.files}


class Blind(Levels):
    """Learns nothing, so that whatever differs between two folders came from the real data by another way."""

    def fit(self, training, rng):
        return {"names": list(LEVELS), "levels": rng.normal(list(LEVELS.values()), 8, (200, len(LEVELS)))}


def test_how_far_one_person_stands_out_changes_no_byte_of_the_folder(tmp_path, monkeypatch):
    use_as_default(monkeypatch, Blind)
    first, second = folder(tmp_path / "a", DRASTIC), folder(tmp_path / "b", MORE_DRASTIC)
    assert {"report.html", "evaluation.json", "statement.html", "data-dictionary.csv", "synthetic.csv"} <= set(first)
    assert [name for name in first if first[name] != second[name]] == []


def test_the_default_generators_folder_holds_no_trace_of_that_person(tmp_path):
    files = folder(tmp_path, DRASTIC | {"days": 730})
    rows_of_the_real_data = sum(len(person(each)) for each in range(PEOPLE - 1)) + 730 * 5
    for marker in ("Margaret", "Insulin", "porphyria", "P23", "03:17", "2024-", f"{rows_of_the_real_data:,}"):
        assert not [name for name, text in files.items() if marker in text], marker
    sample = pd.read_csv(io.StringIO(files["synthetic.csv"]), parse_dates=["time"])
    values = sample.groupby("property")["value"]
    assert set(values.groups) == set(LEVELS)
    assert (values.max() - pd.Series(LEVELS)).max() < 40
    assert set(sample["time"].dt.hour) == {8}
    assert sample.groupby("subject")["time"].nunique().max() == DAYS
    assert sample["subject:age"].max() < 70

    # The sample's own spread and one figure give the real spread, which the reading of 412 would more than double.
    metrics = {(each["name"], each["series"]): each for each in json.loads(files["evaluation.json"])["metrics"]}
    assert values.std()["glucose"] * 10 ** metrics["log-deviation", "glucose"]["value"] < 12
