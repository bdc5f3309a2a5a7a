"""Under --epsilon, one more person in the files must not change how the others are read, nor refuse the import."""

import gzip

import numpy as np
import pandas as pd
import pytest

from sosynth import SosynthError, Workspace
from sosynth.dp.people import people_in
from sosynth.dp.schema import keys_of
from sosynth.ingest.reader import read_files

PEOPLE, DAYS, ROUNDS = 12, 6, 10
PERSON, DAY = np.repeat(np.arange(PEOPLE), DAYS), np.tile(np.arange(DAYS), PEOPLE)
HOSTILE = [
    *("", "NA", "none", "severe", "High", "low", "<5", "-99", "1,234", "1.234", "7,5", "1 000", "1e308", "9" * 400),
    *("7:30", "120/80", "13/02/2024", "02/13/2024", "01/02/2024", "0000-01-01", "9999-12-31 23:59", "202403041200"),
    *("2024-03-04T10:00:00+02:00", "2024-03-04 07:15", "1709510400", "45355", "Week 4", "baseline", "total"),
    *("kg", "mmol/L", "mi", "furlong", "steps", "crp", "c-r-p", "crp-as-text", "glucose", "sensor-state"),
    *("a;b\tc|d", 'say "no"', "x" * 2_000, "File Created By ActiGraph"),
    *("\n\nsubject,property,time,value\n", "subject;property;time;value", "\0\0", "ÿ", "日本"),
]  # fmt: skip


def diary(dates="%Y-%m-%d"):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "participant": [f"P{each}" for each in PERSON],
            "date": (pd.Timestamp("2024-03-04") + pd.to_timedelta(DAY + PERSON, "D")).strftime(dates),
            "steps": np.char.add(rng.integers(2, 12, len(DAY)).astype(str), ",250"),
            "pain": rng.choice(["1", "2", "3.125", "refused"], len(DAY)),
            "glucose (mg/dL)": rng.choice(["90", "140", "high", "High"], len(DAY)),
            "waist": rng.integers(70, 110, len(DAY)),
            "waist_unit": rng.choice(["cm", ""], len(DAY)),
            "smoker": np.where(PERSON % 2, "yes", "no"),
            "sex": np.where(PERSON % 3, "F", "male"),
        }
    ).astype(str)


def visits():
    return (
        diary()
        .rename(columns={"date": "visit"})
        .assign(visit=np.array(["baseline", "Week 2", "30", "V5", "6m", "1y"])[DAY])
    )


def pedometer():
    return diary().assign(date=[f"2024-03-04 1{each}:00" for each in DAY], steps=(DAY * 100 + PERSON).astype(str))


def tidy():
    rows = diary().rename(columns={"participant": "subject", "date": "time", "pain": "value"})
    names, units = np.array(["crp", "glucose"])[DAY % 2], np.array(["mg/L", "mmol/L"])[DAY % 2]
    return rows.assign(property=names, unit=units)[["subject", "property", "time", "value", "unit", "smoker"]]


def laboratory():
    return tidy().rename(columns={"subject": "patient_id", "property": "test", "time": "day", "value": "result"})


def fitabase():
    return diary("%m/%d/%Y").set_axis(["Id", "ActivityDay", "StepTotal", *"abcdef"], axis=1).iloc[:, :3]


MAPPING = {
    "subject": "participant",
    "time": "date",
    "values": {
        "steps": "steps",
        "waist": {"property": "distance", "unit_column": "waist_unit"},
        "glucose (mg/dL)": "glucose",
    },
    "attributes": {"smoker": "smoker"},
}
TABLES = {
    "diary": (diary, {}),
    "semicolons": (diary, {}),
    "dates in doubt": (lambda: diary("%d/%m/%Y"), {}),
    "digits": (lambda: diary("%Y%m%d%H%M"), {}),
    "visits": (visits, {}),
    "tidy": (tidy, {}),
    "long": (laboratory, {}),
    "fitabase": (fitabase, {}),
    "unusual subject": (
        lambda: diary().rename(columns={"participant": "mouse"}),
        {"mapping": MAPPING | {"subject": "mouse"}},
    ),
    "mapped": (pedometer, {"mapping": MAPPING, "timezone": "Europe/Oslo"}),
}


def write(table, file, separator=","):
    """Each `ÿ` becomes a byte that is not UTF-8."""
    text = table.to_csv(index=False, sep=separator, lineterminator="\n")
    file.write_bytes(text.encode().replace("ÿ".encode(), b"\xff"))
    return file


def reading(paths, per_person=True, **options):
    """All that the mechanism gets of everybody but the canary, and the plan by which a DataFrame is written back."""
    parsed = read_files(paths, keep_unknown=True, per_person=per_person, **options)
    frame = parsed.frame[parsed.frame["subject"].str.startswith("P")].drop(columns="period")
    frame = frame.sort_values(list(frame), ignore_index=True)
    attributes = parsed.attributes[parsed.attributes.index.isin(frame["subject"])]
    assert len(frame)
    return (
        frame.to_csv(),
        attributes.loc[:, (attributes != "").any()].to_csv(),
        [parsed.vocabulary[name] for name in sorted(set(frame["property"]))],
        [keys_of(people) for people in people_in(frame, attributes)],
        {each.get("stated") for each in parsed.layouts},
    )


def with_canary(table, rng):
    """Before, among or after the others, with up to ten times their rows. Each column is ordinary or hostile."""
    size = rng.choice([1, DAYS, 10 * len(table)])
    own = table.iloc[rng.integers(len(table), size=size)].astype(object).assign(**{table.columns[0]: "canary"})
    for name in table.columns[1:][rng.random(table.shape[1] - 1) < 0.5]:
        own[name] = rng.choice(rng.choice(np.array(HOSTILE, object), rng.choice([1, 4, 40])), size)
    at = rng.choice([0, len(table) // 2, len(table)])
    return pd.concat([table[:at].astype(object), own, table[at:].astype(object)])


@pytest.mark.parametrize("kind", TABLES)
def test_neighbouring_files_are_read_alike(kind, tmp_path):
    (make, options), separator = TABLES[kind], ";" if kind == "semicolons" else ","
    table, rng = make(), np.random.default_rng(list(kind.encode()))
    alone = reading(write(table, tmp_path / "data.csv", separator), **options)
    for number in range(ROUNDS):
        file = write(with_canary(table, rng), tmp_path / f"{number}.csv", separator)
        assert reading(file, **options) == alone, file
        if number % 5 == 0:
            assert Workspace(":memory:").forecast(file, epsilon=1, **options).people >= len(alone[3][0])


def test_an_ordinary_import_does_let_one_person_decide(tmp_path):
    """Or the test above would prove nothing."""
    table = diary().drop(columns=["steps", "waist_unit"])
    canary = table[:DAYS].assign(participant="canary", smoker=["yes", "no"] * 3)
    files = write(table, tmp_path / "a.csv"), write(pd.concat([table, canary]), tmp_path / "b.csv")
    assert reading(files[0], per_person=False) != reading(files[1], per_person=False)


def test_what_the_header_and_each_cell_say(tmp_path):
    parsed = read_files(write(diary(), tmp_path / "data.csv"), per_person=True)
    values = parsed.frame.groupby("property")["value"]
    assert {name: parsed.vocabulary[name].unit for name in values.groups} == {
        "steps": "{steps}",
        "glucose": "mg/dL",
        "pain-as-number": "1",
        "pain-as-text": None,
        "waist-as-cm": "cm",
        "waist-as-number": "1",
        "smoker-as-text": None,
    }
    assert values.min()["steps"] == 2_250 and values.max()["glucose"] == 401 and not parsed.problems
    assert set(parsed.frame["period"]) == {"day"} and set(parsed.attributes["sex"]) == {"female", "male"}


def test_visits_are_timed_by_their_own_labels(tmp_path):
    times = read_files(write(visits(), tmp_path / "data.csv"), per_person=True).frame["time"]
    assert sorted((times - times.min()).dt.days.unique()) == [0, 5, 14, 30, 183, 365]


def test_a_date_in_doubt_is_settled_by_its_own_person_or_by_the_flag(tmp_path):
    file = write(diary("%m/%d/%Y"), tmp_path / "data.csv")
    parsed, known = read_files(file, per_person=True), read_files(file, per_person=True, date_order="mdy")
    assert set(parsed.frame["subject"]) == {f"P{each}" for each in range(4, PEOPLE)}
    assert set(parsed.frame["time"].dt.month) == {3} and "--date-order" in parsed.problems[0].cause
    assert known.frame["subject"].nunique() == PEOPLE and not known.problems


@pytest.mark.parametrize(
    "content",
    [b"", b'date,steps\n2024-03-04,"1\n', gzip.compress(b"date,steps", mtime=0)[:-9], b'{"resourceType": "Patient"}'],
)
def test_one_persons_broken_file_is_left_out(content, tmp_path):
    for name, own in diary().groupby("participant"):
        write(own.drop(columns="participant"), tmp_path / f"{name}.csv")
    alone = reading(tmp_path, subject_pattern="{subject}.csv")
    (tmp_path / "canary.csv").write_bytes(content)
    assert reading(sorted(tmp_path.iterdir()), subject_pattern="{subject}.csv")[:4] == alone[:4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("date,steps\n2024-03-04,1\n", "--subject-pattern"),
        ("patient,subject,date,steps\na,b,2024-03-04,1\n", "in patient or in subject"),
        ("2011-06-15 03:38:23.271939 M021 ON\n" * 9, "the casas importer"),
    ],
)
def test_what_the_header_cannot_settle_is_refused(content, message, tmp_path):
    (tmp_path / "data.csv").write_text(content)
    with pytest.raises(SosynthError, match=message):
        read_files(tmp_path / "data.csv", per_person=True)


@pytest.mark.parametrize("kind", ["tidy", "fitabase", "mapped"])
def test_an_ordinary_import_counts_as_read_per_person_only_where_it_gives_the_same(kind, tmp_path):
    (make, options), rng, outcomes = TABLES[kind], np.random.default_rng(1), set()
    table = make().replace({"High": "90", "high": "90", "cm": ""}).drop(columns="smoker" if kind == "tidy" else [])
    table = table.sample(frac=1, random_state=0)
    for number in range(2 * ROUNDS):
        file = write(with_canary(table, rng).replace("ÿ", ""), tmp_path / f"{number}.csv")
        try:
            ordinary = read_files(file, **options)
        except SosynthError:
            continue
        outcomes.add(ordinary.is_per_person)
        if ordinary.is_per_person:
            apart = read_files(file, per_person=True, **options).frame
            assert ordinary.frame.sort_values(list(apart)).to_csv(index=False) == apart.sort_values(list(apart)).to_csv(
                index=False
            ), file
    assert True in outcomes


def test_a_fit_refuses_an_inferred_reading_and_the_remedy_ignores_its_declarations(workspace, tmp_path):
    file = write(diary().drop(columns=["steps", "waist_unit"]), tmp_path / "data.csv")
    workspace.import_files(file, "inferred", skip_invalid=True)
    with pytest.raises(SosynthError, match="again with --per-person"):
        workspace.fit(dataset="inferred", name="model", epsilon=1)
    assert workspace.budget("inferred")["releases"] == 0
    workspace.import_files(file, "apart", per_person=True)
    fresh = Workspace(":memory:")
    fresh.import_files(file, "apart", per_person=True)
    assert workspace.observations("apart").equals(fresh.observations("apart"))
    assert workspace.forecast(dataset="apart", epsilon=1).people == PEOPLE

    workspace.import_files(write(tidy().assign(property="waist", value="80", unit=""), tmp_path / "more.csv"), "more")
    with pytest.raises(SosynthError, match="again with --per-person"):
        workspace.forecast(dataset="more", epsilon=1)
