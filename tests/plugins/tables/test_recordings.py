"""The public recordings, against counts and sums taken from the files themselves."""

import gzip
from itertools import islice

import pandas as pd
import pytest

from sosynth.ingest import read_files
from sosynth.plugin import count_people, daily_records
from support import ROOT, shared

MAPPINGS = ROOT / "examples/mappings"


def totals(parsed):
    assert not parsed.problems
    groups = parsed.frame.groupby(["property", "period"])["value"]
    return {series: (len(values), pytest.approx(values.sum())) for series, values in groups}


def total(column, scale=1):
    return column.count(), column.sum() * scale


def test_fitabase_folder():
    folder = shared("data/activity/fitabase")
    table = {path.name.split("_")[0]: pd.read_csv(path).drop_duplicates() for path in folder.iterdir()}
    daily, sleep, weight = table["dailyActivity"], table["sleepDay"], table["weightLogInfo"]
    parsed = read_files(folder)
    assert totals(parsed) == {
        ("steps", "day"): total(daily.TotalSteps),
        ("distance", "day"): total(daily.TotalDistance, 1000),
        ("calories", "day"): total(daily.Calories),
        ("vigorous-activity", "day"): total(daily.VeryActiveMinutes),
        ("moderate-activity", "day"): total(daily.FairlyActiveMinutes),
        ("light-activity", "day"): total(daily.LightlyActiveMinutes),
        ("sedentary-time", "day"): total(daily.SedentaryMinutes),
        ("steps", "hour"): total(table["hourlySteps"].StepTotal),
        ("calories", "hour"): total(table["hourlyCalories"].Calories),
        ("movement-intensity", "hour"): total(table["hourlyIntensities"].TotalIntensity),
        ("sleep-duration", "day"): total(sleep.TotalMinutesAsleep),
        ("time-in-bed", "day"): total(sleep.TotalTimeInBed),
        ("body-weight", "instant"): total(weight.WeightKg),
        ("body-fat", "instant"): total(weight.Fat),
        ("body-mass-index", "instant"): total(weight.BMI),
    }
    assert parsed.skipped == {"exact repeat": 6, "empty": 65}
    assert parsed.frame["subject"].nunique() == 33


def test_fitabase_heart_rate_across_blocks():
    path = shared("data/activity/fitabase-large/heartrate_seconds_merged.csv.gz")
    source, frame = pd.read_csv(path), read_files(path).frame
    assert frame["value"].equals(source["Value"].astype(float))
    assert (frame["time"][::97] == pd.to_datetime(source["Time"][::97], format="%m/%d/%Y %I:%M:%S %p")).all()


def test_fitabase_minutes_wide_and_narrow_agree(read):
    with gzip.open(shared("data/activity/fitabase-large/minuteStepsWide_merged.csv.gz")) as stream:
        wide = read(b"".join(islice(stream, 51))).frame
    assert (len(wide), set(wide["period"])) == (3000, {"minute"})
    assert wide.loc[7, ["time", "value"]].tolist() == [pd.Timestamp("2016-04-13 00:07"), 17]
    narrow = {"Id": wide.subject, "ActivityMinute": wide.time.dt.strftime("%m/%d/%Y %I:%M:%S %p"), "Steps": wide.value}
    pd.testing.assert_frame_equal(read(pd.DataFrame(narrow).to_csv(index=False)).frame, wide)


def test_fitabase_minute_sleep_counts_only_minutes_asleep(read):
    rows = "".join(f"1,4/12/2016 2:4{state}:30 AM,{state},9\n" for state in "123")
    frame = read("Id,date,value,logId\n" + rows).frame
    assert (list(frame["value"]), set(frame["period"])) == ([1, 0, 0], {"minute"})


@pytest.mark.parametrize(
    "table",
    [
        "id,time,value\n1,2024-01-01 08:00,93\n",
        "id,date,value\n1,2024-01-01,93\n",
        "subject,time,distance\n1,2024-01-01,9\n",
        "Participant,ActivityDay,StepTotal\n1,4/15/2016,93\n",
    ],
)
def test_lookalikes_are_not_taken_for_a_format(read, table):
    assert list(read(table).sources.values()) == ["table"]


@pytest.mark.parametrize(
    "name",
    ["MOX2_5_data_unlabelled", "MOX2_5_data_labelled"]
    + [f"synthetic_data_{method}_labelled" for method in ("GC", "CTGAN", "TBGAN")],
)
def test_every_mox_row_survives(name):
    path = shared(f"data/activity/mox2-5/{name}.csv")
    source, parsed = pd.read_csv(path), read_files(path)
    records = daily_records(parsed.frame)
    assert (len(records), count_people(records["subject"]), parsed.skipped) == (539, 1, {})
    assert list(records["sedentary-time"] * 60) == pytest.approx(list(source["Sedentary"]))
    assert bool(parsed.nominal) == ("Date" not in source)
    assert "Date" not in source or (records["time"] == pd.to_datetime(source["Date"], dayfirst=True)).all()


def test_lifesnaps():
    path = shared("data/activity/lifesnaps/daily_fitbit_sema_df_unprocessed.csv")
    source, parsed = pd.read_csv(path), read_files(path, mapping=MAPPINGS / "lifesnaps.toml")
    found = totals(parsed)
    assert parsed.read == 7410 * len(found)
    assert found["steps", "day"] == total(source.steps)
    assert found["time-in-bed", "day"] == total(source.sleep_duration, 1 / 60_000)
    assert (parsed.attributes["sex"] == "female").sum() == source[source.gender == "FEMALE"].id.nunique()
    assert set(parsed.attributes["bmi-band"]) == {"", "<25", ">=25"}


def test_glucose():
    path = shared("data/biosignal/glucose/Hall2018_processed.csv.gz")
    parsed = read_files(path, mapping=MAPPINGS / "glucose.toml")
    assert totals(parsed) == {("glucose", "instant"): total(pd.read_csv(path).drop_duplicates().gl)}
    assert (parsed.read, parsed.frame["subject"].nunique()) == (105_426, 57)
