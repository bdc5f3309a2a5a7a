import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sosynth.ingest.reader import read_files
from sosynth.observations.frame import as_frame, daily_records
from sosynth.observations.totals import day_totals, with_day_totals
from sosynth.observations.vocabulary import Vocabulary
from support import shared

MONDAY = pd.Timestamp("2024-01-01")


def totals(*rows):
    """Rows of property, start and end in hours from Monday, value and sensor. Totals by property and day of month."""
    table = pd.DataFrame(rows, columns=["property", "time", "end", "value", "sensor"]).assign(subject="a")
    for name in ("time", "end"):
        table[name] = MONDAY + pd.to_timedelta(table[name].astype(float), unit="h").dt.round("s")
    found = day_totals(as_frame(table), Vocabulary())
    return {(row.property, row.time.day): pytest.approx(row.value) for row in found.itertuples()}


def test_a_coarser_source_adds_only_what_the_finer_one_missed():
    assert totals(("steps", 10, 10.2, 1000, "a"), ("steps", 10.1, 10.5, 800, "b")) == {("steps", 1): 1300}
    assert totals(("steps", 10, 11, 600, "a"), ("steps", 10.1, 10.2, 620, "b")) == {("steps", 1): 620}


SPANS = st.tuples(st.integers(0, 60), st.integers(0, 20), st.integers(0, 300), st.integers(0, 2))


@settings(max_examples=20)
@given(st.sampled_from(["steps", "sleep-duration", "light-sleep"]), st.lists(SPANS, min_size=1, max_size=8))
def test_no_total_depends_on_what_a_sensor_is_called(observed, spans):
    def named(*names):
        return totals(*((observed, a / 2, (a + n) / 2, value, names[sensor]) for a, n, value, sensor in spans))

    found = named("Ann's Watch", "Fitbit Charge", "phone")
    assert {key: each.expected for key, each in found.items()} == named("z", "b", "a watch")
    assert (
        sum(each.expected for (name, _), each in found.items() if name == observed) <= sum(s[2] for s in spans) + 1e-3
    )


def test_a_night_counts_on_the_day_of_waking_whichever_side_of_midnight_it_starts():
    nights = [(23.5, 31, 410), (48.3, 55, 370), (71.2, 78.7, 411)]
    found = totals(*(("sleep-duration", *night, "") for night in nights))
    assert found == {("sleep-duration", 2): 410, ("sleep-duration", 3): 370, ("sleep-duration", 4): 411}


def test_stages_and_a_nap_add_up_to_the_time_asleep():
    found = totals(
        ("light-sleep", 23, 27, 240, ""), ("deep-sleep", 27, 30.5, 210, ""), ("sleep-duration", 38, 38.5, 30, "")
    )
    assert found == {("light-sleep", 2): 240, ("deep-sleep", 2): 210, ("sleep-duration", 2): 480}


def test_a_summary_is_not_added_to_its_stages():
    stages = [("light-sleep", 23, 31, 300, ""), ("deep-sleep", 23, 31, 112, "")]
    assert totals(*stages)["sleep-duration", 2] == 412
    assert totals(*stages, ("sleep-duration", 23, 31, 410, ""))["sleep-duration", 2] == 410
    assert ("sleep-duration", 2) not in totals(stages[1])


@pytest.mark.parametrize("other", ["ring", "watch"])
def test_two_records_of_one_night_count_once(other):
    found = totals(("sleep-duration", 23.5, 31, 420, "watch"), ("sleep-duration", 24.2, 31.5, 400, other))
    assert found == {("sleep-duration", 2): 420}


def test_stages_come_from_one_sensor_and_time_in_bed_from_whichever_has_it():
    watch = [("light-sleep", 23, 27, 240, "watch"), ("deep-sleep", 27, 30, 180, "watch")]
    ring = [("rem-sleep", 23, 26, 180, "ring"), ("light-sleep", 26, 29, 180, "ring")]
    assert totals(*watch, *ring, ("time-in-bed", 22.5, 30.5, 480, "phone")) == {
        ("light-sleep", 2): 240,
        ("deep-sleep", 2): 180,
        ("sleep-duration", 2): 420,
        ("time-in-bed", 2): 480,
    }


def test_sleep_by_day_is_not_split_at_the_evening():
    hours = [("sleep-duration", hour, hour + 1, 60 * (13 <= hour < 20), "") for hour in range(24)]
    assert totals(*hours) == {("sleep-duration", 1): 420, ("sleep-duration", 2): 0}


def test_three_nights_are_three_days():
    folder = shared("cases/files/three-nights")
    frame = read_files([folder / "three-nights.csv"], mapping=folder / "mapping.toml").frame
    assert list(daily_records(with_day_totals(frame, Vocabulary()))["sleep-duration"]) == [410, 370, 410]
