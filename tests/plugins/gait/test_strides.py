"""Simulated walks, whose true events are known."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sosynth_plugins.formats.insoles.strides import find_contacts, find_strides


def force(time, strikes, stance, weight=700):
    """Two humps from each heel strike, over the given share of its stride."""
    stride = np.interp(time, strikes, np.arange(len(strikes)))
    share = np.minimum(stride % 1 / stance, 1)
    return weight * (np.sin(np.pi * share) + 0.35 * np.sin(3 * np.pi * share))


def strides_of(time, left, right):
    return find_strides(time, find_contacts(time, left), None if right is None else find_contacts(time, right))


@given(
    seconds=st.floats(0.8, 2.4),
    stance=st.floats(0.6, 0.78),
    weight=st.floats(200, 1500),
    rate=st.sampled_from([50, 100, 400]),
    drift=st.floats(0, 0.1),
)
def test_events_are_found_whatever_the_walker_and_the_insole(seconds, stance, weight, rate, drift):
    strikes = 1 + seconds * np.arange(20)
    time = np.arange(0, strikes[-1] + 2, 1 / rate)
    noise = weight * (np.random.default_rng(0).normal(0, 0.005, len(time)) + drift * time / time[-1])
    found = strides_of(time, *(force(time, strikes + lag, stance, weight) + noise for lag in (0, seconds / 2)))
    events = time[found.bounds[found.steady]]
    assert len(events) >= 16
    shares = ((events - events[:, :1]) / seconds).mean(axis=0)
    assert shares[[2, 4, 5, 8]] == pytest.approx([stance - 0.5, 0.5, stance, 1], abs=0.015 + 1 / rate / seconds)


def test_a_walker_who_varies_much_keeps_their_strides():
    strikes = np.cumsum(np.random.default_rng(0).normal(1.2, 0.1, 100))
    time = np.arange(0, strikes[-1], 0.01)
    found = strides_of(time, force(time, strikes, 0.66), force(time, (strikes[1:] + strikes[:-1]) / 2, 0.66))
    assert found.steady.mean() > 0.85


TIME = np.arange(0, 30, 0.01)
STRIKES = np.arange(1.0, 29)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (350 + 150 * np.sin(5 * TIME), 350 - 150 * np.sin(5 * TIME)),
        (force(TIME, STRIKES, 0.62, weight=20), force(TIME, STRIKES + 0.5, 0.62, weight=20)),
        (force(TIME, STRIKES, 0.35), force(TIME, STRIKES + 0.5, 0.35)),
        (force(TIME, STRIKES, 0.62), force(TIME, STRIKES, 0.62)),
        (0 * TIME, 0 * TIME),
    ],
    ids=["swaying", "tapping while seated", "running", "jumping", "not worn"],
)
def test_what_is_not_walking(left, right):
    assert not strides_of(TIME, left, right).steady.any()


def test_one_foot_alone_keeps_its_own_events():
    found = strides_of(TIME, force(TIME, STRIKES, 0.7), None)
    assert found.steady.all()
    assert TIME[found.bounds[:, [0, 5]]] == pytest.approx(STRIKES[:-2, None] + [0, 0.7], abs=0.015)
