from itertools import pairwise

import numpy as np
import pandas as pd
import pyoxigraph as ox
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.observations.frame import homes, is_repeat, kind_of
from sosynth.observations.totals import day_totals
from sosynth.observations.units import ucum
from sosynth.observations.vocabulary import read_properties
from sosynth.observations.zones import attach_zone, zone_named
from sosynth.plugin import (
    UnitError,
    Vocabulary,
    activity_level,
    as_frame,
    elapsed,
    format_iso,
    from_canonical,
    parse_iso,
    to_canonical,
    utc,
)

VOCABULARY = Vocabulary()


def frame(*spans, **columns):
    time, end = (pd.to_datetime([span[at] for span in spans], format="ISO8601") for at in (0, 1))
    return as_frame({"subject": "a", "property": "steps", "value": 1.0, "time": time, "end": end} | columns)


@given(st.datetimes(), st.none() | st.integers(-14 * 60, 14 * 60))
def test_times_come_back_from_their_text(moment, minutes):
    clock, offset = pd.Series([moment], dtype="datetime64[us]"), pd.Series([minutes], dtype="float32")
    back = parse_iso(format_iso(clock, offset))
    assert back[0].equals(clock)
    assert back[1].equals(offset)


@given(st.lists(st.text("0123456789-:T Z+.", max_size=30), max_size=5))
def test_any_text_is_a_time_or_not_one(texts):
    clock, _ = parse_iso(pd.Series(texts, dtype=object))
    assert len(clock) == len(texts)
    assert all(
        pd.isna(moment) or text.strip().startswith(f"{moment.year:04}")
        for moment, text in zip(clock, texts, strict=True)
    )


@pytest.mark.parametrize(
    ("name", "unit", "written", "value"),
    [
        ("distance", "km", 1.1, 1100),
        ("body-temperature", "°F", 98.6, 37),
        ("glucose", "mmol/L", 5.5, 99.0858),
        ("body-weight", "LBS", 150, 68.0388555),
        ("calories", "[Cal]", 2000, 2000),
        ("heart-rate", "{beats}/min", 60, 60),
    ],
)
def test_units_convert_both_ways(name, unit, written, value):
    assert to_canonical([written], unit, VOCABULARY[name]) == [value]
    assert from_canonical([value], unit, VOCABULARY[name]) == [written]


@pytest.mark.parametrize(
    ("name", "unit"), [("heart-rate", "kg"), ("steps", "%"), ("distance", "((("), ("sensor-state", "m")]
)
def test_a_unit_of_something_else_is_refused(name, unit):
    with pytest.raises(UnitError, match=f"cannot convert {name}"):
        to_canonical([1], unit, VOCABULARY[name])


def test_fixed_lengths_are_periods_and_bouts_are_not():
    fixed = frame(
        ("2024-01-01T00:00", "2024-01-02T00:00"),
        ("2024-01-02T00:00", "2024-01-02T23:59:59"),
        ("2024-01-01T03:00", "2024-01-01T04:00"),
        ("2024-01-01T03:15", "2024-01-01T03:30"),
        ("2024-01-01T03:15", None),
    )
    assert list(fixed["period"]) == ["day", "day", "hour", "15 minutes", "instant"]
    bouts = frame(("2024-01-01T03:00", "2024-01-01T03:01"), ("2024-01-01T03:15:07", "2024-01-01T03:19:01"))
    assert list(bouts["period"]) == ["variable", "variable"]


def test_days_of_23_and_25_hours():
    days = frame(("2024-03-31", "2024-04-01"), ("2024-10-27", "2024-10-28"))
    zoned = attach_zone(days, zone_named("Europe/Oslo"))
    assert list(elapsed(zoned) / 3600) == [23, 25]
    assert zoned["end"].equals(days["end"])


def test_the_hour_that_comes_twice_is_told_apart_by_order():
    hours = frame(*((f"2024-10-27T0{at}:00", f"2024-10-27T0{at + 1}:00") for at in (1, 2, 2, 3)))
    zoned = attach_zone(hours, zone_named("Europe/Oslo"))
    assert list(utc(zoned).diff().dropna()) == [pd.Timedelta(hours=1)] * 3
    assert list(elapsed(zoned)) == [3600] * 4


def test_hours_are_not_added_to_minutes_or_to_days():
    hour, minute, day = (
        ("2024-01-01T10:00", "2024-01-01T11:00"),
        ("2024-01-01T10:00", "2024-01-01T10:01"),
        ("2024-01-02", "2024-01-03"),
    )
    assert list(day_totals(frame(hour, minute, value=[60.0, 1.0]), VOCABULARY)["value"]) == [60]
    assert day_totals(frame(hour, day), VOCABULARY).empty


def test_one_door_event_does_not_make_a_person_a_home():
    hours = [(f"2024-01-01T{hour}:00", None) for hour in (10, 11, 12)]
    person = frame(*hours, property=["heart-rate", "heart-rate", "sensor-state"])
    home = frame(*hours, subject="flat", property=["light-level", "heart-rate", "sensor-state"])
    assert list(homes(pd.concat([person, home], ignore_index=True))) == ["flat"]
    assert (kind_of(person), kind_of(home)) == ("series", "home")


def test_a_sensor_that_flickers_within_a_timestamp_keeps_its_last_state():
    events = frame(
        *[("2024-01-01T10:00", None)] * 4, property="sensor-state", value=np.nan, state=["ON", "ON", "OFF", "ON"]
    )
    assert list(is_repeat(events)) == [False, True, False, False]


def test_levels_follow_the_step_bands_and_unworn_days_have_none():
    levels = activity_level(pd.Series([0, np.nan, 1, 4999, 5000, 7500, 10000, 12499, 12500]))
    assert list(levels.fillna(-1)) == [-1, -1, 0, 0, 1, 2, 3, 3, 4]


def test_each_length_is_a_series_and_a_moment_counts_once():
    def tiles(minutes):
        starts = pd.date_range("2024-01-01T08:00", "2024-01-01T12:00", freq=f"{minutes}min")
        return frame(*pairwise(starts), value=float(minutes)).drop(columns="period")

    late = frame(("2024-01-01T12:00", "2024-01-01T12:37"), value=1000.0).drop(columns="period")
    rows = as_frame(pd.concat([*map(tiles, (60, 30, 15, 5)), late]))
    assert set(rows["period"]) == {"hour", "30 minutes", "15 minutes", "5 minutes", "variable"}
    assert list(day_totals(rows, VOCABULARY)["value"]) == [240 + 1000]


def test_each_subject_gets_totals_from_what_they_have():
    day, hour = ("2024-01-01", "2024-01-02"), ("2024-01-01T10:00", "2024-01-01T11:00")
    totals = day_totals(frame(day, hour, hour, subject=["a", "b", "b"], value=[1.0, 100.0, 101.0]), VOCABULARY)
    assert totals[["subject", "value"]].to_numpy().tolist() == [["b", 101]]


def test_times_in_utc_move_to_the_local_clock():
    zoned = attach_zone(frame(("2024-06-01T22:30", None), offset=0), zone_named("Asia/Tokyo"))
    assert list(format_iso(zoned["time"], zoned["offset"])) == ["2024-06-02T07:30:00+09:00"]


@pytest.mark.parametrize(
    ("written", "code"),
    [("cal", "cal"), ("Cal", "kcal"), ("KCal", "kcal"), ("Kg", "kg"), ("Mg", "Mg"), ("ML", "mL"), ("mg/dl", "mg/dL")],
)
def test_letter_case_matters_where_ucum_reads_another_amount(written, code):
    assert ucum(written) == code


def test_a_leap_second_is_the_last_moment_of_its_minute():
    assert list(format_iso(*parse_iso(pd.Series(["2016-12-31T23:59:60Z"])))) == ["2016-12-31T23:59:59.999999Z"]


def test_a_property_declared_in_stones_by_the_first_release_is_still_read():
    unit = "<http://qudt.org/schema/qudt/hasUnit> <http://qudt.org/vocab/unit/STONE_UK>"
    triples = ox.parse(f"<https://w3id.org/sosynth/property/load> {unit} .", ox.RdfFormat.N_TRIPLES)
    assert [each.unit for each in read_properties(triples)] == ["[stone_av]"]


@pytest.mark.parametrize("text", ["0001-01-01T00:00:00", "2400-02-29T12:00:00", "2484-08-16T01:41:45+03:00"])
def test_every_year_is_read_by_every_pandas(text):
    assert list(format_iso(*parse_iso(pd.Series([text, "2500-02-29", "0000-01-01"])))) == [text, "", ""]
