import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.disclosure.contributions import bounded_attributes, bounded_data, bounded_observations
from sosynth.disclosure.rounding import rounded, rounded_throughout
from sosynth.evaluation import Metric
from sosynth.observations.frame import as_frame


def diary(name, days=10, per_day=1, level=100, **columns):
    count = days * per_day
    return as_frame({
        "subject": str(name), "property": "glucose",
        "time": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) / per_day, "D"),
        "value": level + np.resize(np.random.default_rng(name).normal(0, 8, 10), count), **columns,
    })  # fmt: skip


def cohort(**last):
    return pd.concat([*map(diary, range(19)), diary(19, **last)], ignore_index=True)


def test_ordinary_data_is_unchanged():
    assert bounded_observations(cohort(days=20), 5).equals(cohort(days=20))


@pytest.mark.parametrize(("what", "much", "more"), [("days", 100, 730), ("level", 400, 4000), ("level", -50, -5000)])
def test_how_far_one_person_stands_out_makes_no_difference(what, much, more):
    first, second = (bounded_observations(cohort(**{what: each}), 5) for each in (much, more))
    assert first.equals(second)
    assert len(first) == 200
    assert first["value"].between(55, 145).all()


def test_whoever_records_far_more_often_is_thinned_evenly():
    own = bounded_observations(cohort(per_day=48), 5).query("subject == '19'")
    assert list(own["time"].dt.day) == list(range(1, 11))


def test_a_larger_group_sets_tighter_bounds():
    frame = pd.concat([diary(name, days=50 if name < 6 else 10) for name in range(20)], ignore_index=True)
    assert [len(bounded_observations(frame, size)) for size in (5, 7)] == [440, 200]


def test_attributes_are_clipped_or_blanked():
    ages = [str(40 + each) for each in range(18)]
    given = pd.DataFrame({"age": [*ages, "", "109"], "diagnosis": ["a"] * 18 + ["b", "b"]})
    found = bounded_attributes(given, 5)
    assert list(found["age"]) == [*ages, "", "67.5"]
    assert set(found["diagnosis"]) == {"a", ""}


def test_what_few_people_have_is_gone_from_a_copy_too():
    real = pd.concat([cohort(label="Swim"), diary(0).assign(property="body-weight")])
    found = bounded_data(real, None, real.assign(subject="new-" + real["subject"]), *[pd.DataFrame()] * 2, 5)
    for frame in (found.real, found.synthetic):
        assert set(frame["property"]) == {"glucose"}
        assert set(frame["label"]) == {"", "other"}


@given(st.floats(-1e12, 1e12))
def test_a_rounded_number_is_near_and_has_two_digits(value):
    assert rounded(value) == pytest.approx(value, rel=0.05, abs=0.0005)
    assert float(f"{rounded(value):.2g}") == rounded(value)


def test_every_number_of_a_metric_is_rounded():
    details = {"of": 3452, "interval": [0.1234, 0.9876], "confusion": [[1, 13]], "held_out": True, "labels": ["a"]}
    found = rounded_throughout(Metric("m", "fidelity", "M", 0.31415, 271.8, details=details), 5)
    assert (found.value, found.yardstick) == (0.31, 270)
    assert found.details == details | {"of": 3500, "interval": [0.12, 0.99], "confusion": [[0, 15]]}
