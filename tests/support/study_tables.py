"""Simulated studies, each as a table in a shape that researchers really have."""

import numpy as np
import pandas as pd

FIRST_NAMES = ["Margaret", "Oyvind", "Priya", "Tobias", "Zofia", "Kwame", "Ingrid", "Mateo"]
LAST_NAMES = ["Olsen", "Nakamura", "Okafor", "Lindqvist", "Fernandez", "Haugland", "Kowalczyk", "Brennan"]


def visits(people=40, weeks=(0, 4, 12, 24), seed=0):
    """A trial with a row for each person and visit, in which the drug lowers weight."""
    rng = np.random.default_rng(seed)
    person, week = np.repeat(np.arange(people), len(weeks)), np.tile(weeks, people)

    def trait(values):
        return np.asarray(values)[person]

    def noise(sd):
        return rng.normal(0, sd, len(person))

    drug = person % 2 == 1
    start = pd.Timestamp("2023-01-09") + pd.to_timedelta(trait(rng.integers(0, 200, people)), "D")
    return pd.DataFrame(
        {
            "person": person + 101,
            "name": [f"{FIRST_NAMES[each % 8]} {LAST_NAMES[each // 8 % 8]}" for each in person],
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(trait(rng.integers(0, 15_000, people)), "D"),
            "week": week,
            "visit": np.tile(np.arange(1, len(weeks) + 1), people),
            "date": start + pd.to_timedelta(week * 7 + rng.integers(0, 3, len(person)) * (week > 0), "D"),
            "arm": np.where(drug, "Drug", "Placebo"),
            "sex": trait(rng.choice(["F", "M"], people)),
            "age": trait(rng.integers(35, 75, people)),
            "weight": (trait(rng.normal(88, 10, people)) - drug * week * 0.4 + noise(0.8)).round(1),
            "sbp": (trait(rng.normal(135, 10, people)) + noise(6)).round().astype(int),
            "dbp": (trait(rng.normal(82, 6, people)) + noise(4)).round().astype(int),
            "hba1c": (trait(rng.normal(7, 0.8, people)) + noise(0.2)).round(1),
            "pain": rng.integers(0, 5, len(person)),
            "nausea": np.where(rng.random(len(person)) < 0.15 + 0.3 * drug, "Yes", "No"),
            "mood": rng.choice(["Not at all", "Several days", "More than half the days"], len(person)),
            "remark": [f"Rang {FIRST_NAMES[each % 8]} about visit number {row}" for row, each in enumerate(person)],
        }
    )


def redcap(**size):
    """Demographics stand in the first row alone, and some values are coded as missing."""
    rows = visits(**size)
    is_first = rows["week"] == 0
    events = rows["week"].map(lambda week: f"week_{week}_arm_1" if week else "baseline_arm_1")
    return pd.DataFrame(
        {
            "record_id": rows["person"],
            "redcap_event_name": events,
            "full_name": rows["name"].where(is_first),
            "dob": rows["born"].where(is_first),
            "sex": rows["sex"].map({"F": 0, "M": 1}).where(is_first).astype("Int64"),
            "age": rows["age"].where(is_first).astype("Int64"),
            "treatment": rows["arm"].where(is_first),
            "visit_date": rows["date"],
            "weight_kg": rows["weight"].mask(rows.index % 17 == 5, -999),
            "bp": rows["sbp"].astype(str) + "/" + rows["dbp"].astype(str),
            "pain_score": rows["pain"],
            "nausea": rows["nausea"],
            "comments": rows["remark"].where(rows.index % 3 == 0),
            "visit_complete": 2,
        }
    )


def by_week(**size):
    names = {"person": "Participant ID", "week": "Week", "arm": "Arm", "age": "Age", "weight": "Weight (kg)"}
    names |= {"hba1c": "HbA1c (%)", "mood": "Feeling down"}
    return visits(**size)[list(names)].rename(columns=names)


def by_visit_label(**size):
    rows = visits(**size)
    labels = dict(enumerate(["Screening", "Pre", "Post", "Follow-up"], 1))
    return rows[["person", "arm", "weight", "pain"]].assign(timepoint=rows["visit"].map(labels))


def one_row_each(**size):
    """A column for each measure at each visit."""
    rows = visits(**size)
    wide = rows.pivot(index=["person", "arm", "age"], columns="week", values=["weight", "sbp"])
    wide.columns = [f"{name}_w{week}" if week else f"{name}_baseline" for name, week in wide.columns]
    return wide.reset_index().rename(columns={"person": "id"})


def cdisc(**size):
    """A long table with a code, a label and a unit in each row."""
    tests = {
        "weight": ("WEIGHT", "Weight", "kg"),
        "sbp": ("SYSBP", "Systolic BP", "mmHg"),
        "hba1c": ("A1C", "HbA1c", "%"),
    }
    rows = visits(**size).melt(["person", "week", "date", "arm"], list(tests)).sort_values(["person", "week"])
    code, label, unit = zip(*rows["variable"].map(tests), strict=True)
    return pd.DataFrame(
        {
            "STUDYID": "ABC-1",
            "USUBJID": "ABC-1-" + rows["person"].astype(str),
            "ARM": rows["arm"],
            "VSSEQ": rows.groupby("person").cumcount() + 1,
            "VSTESTCD": code,
            "VSTEST": label,
            "VSORRES": rows["value"],
            "VSORRESU": unit,
            "VISIT": "WEEK " + rows["week"].astype(str),
            "VSDTC": rows["date"],
        }
    ).reset_index(drop=True)


def two_eyes(**size):
    rows = visits(**size)
    eyes = [rows.assign(eye=eye, iop=rows["dbp"] // 5 + shift) for eye, shift in (("left", 0), ("right", 2))]
    table = pd.concat(eyes).sort_index(kind="stable", ignore_index=True).rename(columns={"person": "patient"})
    return table.assign(acuity=table["pain"] + (table["eye"] == "left"))[["patient", "visit", "eye", "iop", "acuity"]]


def diary(people=30, days=14, seed=0):
    """Study days and no dates, with times of day as answers."""
    rng = np.random.default_rng(seed)
    person, count = np.repeat(np.arange(people), days), people * days
    bed = rng.normal(23 * 60, 40, count).astype(int) % 1440
    return pd.DataFrame(
        {
            "pid": [f"S{each:03}" for each in person],
            "study_day": np.tile(np.arange(1, days + 1), people),
            "smoker": person % 3 == 0,
            "steps": (rng.gamma(8, 900, people)[person] * rng.lognormal(0, 0.3, count)).astype(int),
            "sleep_hours": rng.normal(7, 0.8, count).round(1),
            "bedtime": [f"{each // 60:02}:{each % 60:02}" for each in bed],
            "headache": rng.random(count) < 0.2,
            "stress": np.where(rng.random(count) < 0.1, np.nan, rng.integers(1, 8, count)),
        }
    )


def prompts(people=30, days=7, seed=0):
    """Momentary assessments, with the date and the time in two columns and a German way with both."""
    rng = np.random.default_rng(seed)
    person, count = np.repeat(np.arange(people), days * 3), people * days * 3
    day = np.tile(np.repeat(np.arange(days), 3), people) + person
    minutes = np.tile([9 * 60, 14 * 60, 19 * 60], people * days) + rng.integers(0, 90, count)
    moments = pd.Timestamp("2024-03-04") + pd.to_timedelta(day, "D") + pd.to_timedelta(minutes, "min")
    return pd.DataFrame(
        {
            "Proband": [f"VP{each:02}" for each in person],
            "Datum": moments.strftime("%d.%m.%Y"),
            "Uhrzeit": moments.strftime("%H:%M"),
            "Stimmung": (rng.normal(60, 12, people)[person] + rng.normal(0, 8, count)).round(1),
            "Ort": rng.choice(["zu Hause", "Arbeit", "unterwegs"], count),
            "Puls": rng.integers(55, 100, count),
        }
    )


def hourly(people=24, days=3, seed=0):
    rng = np.random.default_rng(seed)
    person, hour = np.repeat(np.arange(people), days * 24), np.tile(np.arange(days * 24), people)
    times = pd.Timestamp("2024-05-06", tz="UTC") + pd.to_timedelta(hour, "h")
    steps = rng.poisson(np.where((hour % 24 > 6) & (hour % 24 < 22), rng.uniform(200, 600, people)[person], 5))
    pulse = (rng.normal(62, 5, people)[person] + steps / 30 + rng.normal(0, 3, len(hour))).round().astype(int)
    return pd.DataFrame(
        {"user_id": [f"u-{each:02x}" for each in person], "timestamp": times, "steps": steps, "heart_rate": pulse}
    ).assign(source="wrist")


SHAPES = {
    each.__name__: each
    for each in (redcap, by_week, by_visit_label, one_row_each, cdisc, two_eyes, diary, prompts, hourly)
}
