"""Every query of a real fit, on neighbouring data sets: one person adds their own bounded vector, and nothing else."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sosynth.dp import allocation, people
from sosynth.dp.curator import UNIT, key_weights, vector_sum
from sosynth.dp.people import Series, people_in
from sosynth.observations.frame import TEXT, as_frame
from support import cohorts

NAMES = ["steps", "resting-heart-rate", "systolic-pressure", "diastolic-pressure", "balance", "sleep-duration", "rare"]
SECONDS = st.sampled_from([0, 1e-6, 1, 60, 3_600, 27_000, 86_400, 604_800, 3e8])
NUMBERS = st.floats(allow_nan=False, allow_infinity=False) | st.integers(-5, 300)
SERIES = st.tuples(
    st.sampled_from([*NAMES, "mood", "sensor-state"]),
    SECONDS,
    st.none() | SECONDS,
    st.integers(1, 9) | st.just(400),
    st.lists(NUMBERS, min_size=1, max_size=4),
)
"""A property, the gap between readings, their length, their number, and the values that they go through."""
TEXTS = st.sampled_from(["", "male", "55", "-1", "999999999999999", "1e999", "nan"]) | st.text(max_size=4)
ATTRIBUTES = st.dictionaries(st.sampled_from(["age", "sex", "rare"]), TEXTS)


@pytest.fixture(scope="module")
def queries():
    """The functions from batches to exact sums that a fit hands to OpenDP, by purpose."""
    found = {}

    class Recording(cohorts.SeededCurator):
        def sum(self, purpose, share, query, length):
            found[purpose] = lambda batches: dict(enumerate(vector_sum(query, length, batches)))
            return super().sum(purpose, share, query, length)

        def select(self, purpose, share, query):
            found[purpose] = lambda batches: key_weights(query, batches)
            return super().select(purpose, share, query)

    release = cohorts.release_of(*cohorts.mixed(400), curator=Recording)
    assert len(found) == len(release.expenses) == 9 and len(release.channels) == 8
    return found


@pytest.fixture(scope="module")
def others(queries):
    frame, attributes = cohorts.mixed(6, seed=1)
    return frame, attributes, answers(queries, frame, attributes)


def answers(queries, frame, attributes):
    batches = list(people_in(frame, attributes))
    return pd.concat({purpose: pd.Series(query(batches), dtype="int64") for purpose, query in queries.items()})


def person(series):
    parts = []
    for name, gap, length, count, values in series:
        time = pd.Series(np.datetime64("1900-01-01", "us") + (np.arange(count) * gap * 1e6).astype("timedelta64[us]"))
        numbers = np.resize(np.array(values, float), count)
        rows = {"subject": "canary", "property": name, "time": time}
        rows |= {} if length is None else {"end": time + pd.Timedelta(seconds=length).as_unit("us")}
        is_state = name in ("mood", "sensor-state")
        parts.append(
            as_frame(rows | ({"state": np.where(numbers > 0, "good", "odd")} if is_state else {"value": numbers}))
        )
    return pd.concat(parts, ignore_index=True)


@settings(max_examples=15)
@given(series=st.lists(SERIES, min_size=1, max_size=6), facts=ATTRIBUTES, is_first=st.booleans())
@example([(name, 3_600, 3_600, 400, [1e308, -1e308]) for name in NAMES], {"age": "999999999999999"}, True)
@example([(name, 3_600, None, 400, [1, 300]) for name in NAMES], {"sex": "male"}, False)
@example([("sleep-duration", 27_000, 27_000, 400, [400])], {}, True)
def test_a_person_adds_only_their_own_bounded_vector_to_each_query(queries, others, series, facts, is_first):
    frame, attributes, without = others
    own, own_facts = person(series), pd.DataFrame(facts, index=["canary"], dtype=TEXT)
    joined = pd.concat([own, frame] if is_first else [frame, own], ignore_index=True)
    with np.errstate(over="raise", invalid="raise"):
        added = answers(queries, as_frame(joined.drop(columns="period")), pd.concat([attributes, own_facts]))
    change = added - without.reindex(added.index, fill_value=0)
    alone = answers(queries, own, own_facts)
    assert without.index.isin(added.index).all()
    assert change[change != 0].to_dict() == alone[alone != 0].to_dict()
    assert (change**2).groupby(level=0).sum().max() <= UNIT**2


def test_the_sums_do_not_depend_on_the_batches_or_on_the_order_of_the_rows(queries, others, monkeypatch):
    frame, attributes, whole = others
    monkeypatch.setattr(people, "_BATCH_PEOPLE", 4)
    assert answers(queries, frame.sample(frac=1, random_state=0), attributes).to_dict() == whole.to_dict()


def test_an_ordinary_person_uses_most_of_the_bound(queries):
    """Otherwise the noise is wasted, and an audit has nothing to find."""
    norms = (answers(queries, *cohorts.mixed(1, seed=2)) ** 2).groupby(level=0).sum() ** 0.5 / UNIT
    assert norms[[allocation.COUNT, allocation.SELECTION, allocation.TRAITS]].min() > 0.75


def test_one_person_cannot_change_the_period_of_anothers_series():
    nap = person([("sleep-duration", 0, 3_600, 1, [50])]).assign(subject="napper")
    bouts = person([("sleep-duration", 86_400, length, 1, [1]) for length in range(100, 120)])
    together = as_frame(pd.concat([nap, bouts]).drop(columns="period"))
    assert together["period"][0] != nap["period"][0] == "hour"
    (batch,) = people_in(together, pd.DataFrame())
    assert list(batch.readings(Series("sleep-duration", "hour")).person) == [0]


def test_homes_gait_and_records_of_unknown_people_are_left_out():
    reading = person([("balance", 60, 1, 3, [1])])
    left_out = [
        person([("sensor-state", 60, None, 3, [1])]).assign(subject="home"),
        reading.assign(subject="walker", label="mid-stance"),
        reading.assign(subject="unknown-record-0001"),
    ]
    assert [len(each) for each in people_in(pd.concat([*left_out, reading], ignore_index=True), pd.DataFrame())] == [1]
