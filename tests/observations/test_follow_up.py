import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth.observations.follow_up import FollowUpEnd, find_follow_up_ends, time_spans
from support import studies

IN_DAYS = FollowUpEnd("survival", unit=1, by_date=True, step=1, margin=0)


def spans_of(days):
    return pd.DataFrame({"first": studies.START, "last": studies.START + pd.to_timedelta(days, "D")})


def found_in(study):
    return list(find_follow_up_ends(study.attributes.astype(float), time_spans(study.frame)))


@pytest.mark.parametrize("unit", [1 / 24, 1, 7, 365.25 / 12, 365.25])
def test_an_end_is_found_in_its_own_unit_though_it_is_rounded_down(unit):
    assert [(end.attribute, end.unit) for end in found_in(studies.survival(0, unit=unit))] == [("survival", unit)]


def test_a_stay_may_end_within_the_day():
    stay = np.random.default_rng(0).gamma(2, 2, 100)
    (end,) = find_follow_up_ends(pd.DataFrame({"stay": stay.round(2)}), spans_of(0.95 * stay))
    assert (end.unit, end.by_date) == (1, False)


@pytest.mark.parametrize(("rounded", "margin"), [(np.ceil, 0), (np.round, 0.5), (np.floor, 1)])
def test_the_rounding_of_an_end_is_found(rounded, margin):
    days = np.random.default_rng(0).integers(10, 400, 100)
    (end,) = find_follow_up_ends(pd.DataFrame({"weeks": rounded(days / 7)}), spans_of(days))
    assert (end.unit, end.margin) == (7, margin)


def test_one_mistyped_value_does_not_hide_an_end():
    study = studies.survival(0, people=200)
    study.attributes.loc[study.frame["subject"].mode()[0], "survival"] = "3"
    assert [end.unit for end in found_in(study)] == [1]


@pytest.mark.parametrize("seed", range(5))
def test_numbers_that_have_nothing_to_do_with_the_recordings_are_no_end(seed):
    assert not found_in(studies.shuffled_attributes(studies.survival(seed), np.random.default_rng(seed)))


@given(st.lists(st.tuples(st.integers(0, 50) | st.just(np.nan), st.integers(0, 50)), min_size=1, max_size=30))
def test_values_are_only_exchanged_wherever_that_is_enough(people):
    values, days = np.array(people, float).T
    result, known = IN_DAYS.reassigned(values, spans_of(days)), np.isfinite(values)
    assert np.isnan(result[~known]).all()
    assert (result >= days)[known].all()
    assert list(np.sort(result[known])) == list(np.maximum(np.sort(values[known]), np.sort(days[known])))
    if (values >= days)[known].all():
        assert list(result[known]) == list(values[known])
