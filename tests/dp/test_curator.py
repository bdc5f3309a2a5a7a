"""The noise, the threshold and the filter. OpenDP takes no seed, so every margin here is many standard errors wide."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from opendp.mod import OpenDPException
from scipy.stats import norm

from sosynth.dp import curator
from sosynth.dp.budget import Budget
from sosynth.dp.curator import MAX_KEYS, UNIT, Curator, key_weights, selection_threshold, total_rho, vector_sum
from sosynth.errors import UsageError

BUDGET = Budget(4, 1e-5)


@given(arrays(float, st.tuples(st.integers(1, 4), st.integers(1, 300))))
def test_whatever_a_query_returns_one_person_moves_the_sum_by_at_most_the_unit(vectors):
    with_all, without = (vector_sum(lambda rows: rows, vectors.shape[1], [each]) for each in (vectors, vectors[1:]))
    assert sum(int(each) ** 2 for each in with_all - without) <= UNIT**2


@given(st.lists(st.lists(st.integers(0, 400).map(str), max_size=300), min_size=1, max_size=3))
def test_whatever_keys_a_person_has_they_move_the_weights_within_the_three_bounds(keys):
    with_all, without = (key_weights(lambda rows: rows, [each]) for each in (keys, keys[1:]))
    changes = [change for key, weight in with_all.items() if (change := weight - without.get(key, 0))]
    assert without.keys() <= with_all.keys()
    assert len(changes) <= MAX_KEYS and sum(each**2 for each in changes) <= UNIT**2


def test_the_most_keys_are_cut_and_still_have_norm_one():
    weights = key_weights(lambda rows: rows, [[map(str, range(10 * MAX_KEYS))]])
    assert len(weights) == MAX_KEYS and 0.999 < math.hypot(*weights.values()) / UNIT <= 1


@pytest.mark.parametrize(("epsilon", "delta"), [(0.01, 1e-12), (1, 1e-8), (4, 1e-5), (20, 1e-3)])
def test_the_total_rho_keeps_to_the_budget_by_the_exact_curve_of_the_gaussian(epsilon, delta):
    """Balle and Wang's formula, which shares nothing with OpenDP. Half of delta is the threshold's."""
    rho = total_rho(Budget(epsilon, delta))
    mu = math.sqrt(2 * rho)
    exact = norm.cdf(mu / 2 - epsilon / mu) - math.exp(epsilon) * norm.cdf(-mu / 2 - epsilon / mu)
    assert delta / 200 < exact <= delta / 2


def test_the_noise_is_as_large_as_its_stated_loss_needs():
    held = Curator([[0] * 7], BUDGET)
    sums, sigma = held.sum("zeros", 0.5, lambda people: np.zeros((len(people), 4000)), 4000)
    assert held.expenses[0].rho == pytest.approx(total_rho(BUDGET) / 2) == pytest.approx(1 / (2 * sigma**2))
    assert sums.std() == pytest.approx(sigma, rel=0.08)


def test_the_filter_refuses_the_query_that_would_pass_the_budget():
    held = Curator([[0] * 7], BUDGET)
    for share in (0.7, 0.3):
        held.sum("count", share, lambda people: np.ones(len(people)), 1)
    with pytest.raises(OpenDPException):
        held.sum("count", 0.001, lambda people: np.ones(len(people)), 1)
    assert len(held.expenses) == 2


def test_delta_pays_for_two_selections():
    held = Curator([[0] * 7], BUDGET)
    for _ in range(2):
        held.select("keys", 0.1, lambda people: [["a"]] * len(people))
    with pytest.raises(OpenDPException):
        held.select("keys", 0.1, lambda people: [["a"]] * len(people))


def test_a_common_key_is_selected_and_those_of_one_person_are_not():
    keys = [["common"]] * 200 + [[f"only {each}"] for each in range(20)]
    assert Curator([keys], Budget(4, 1e-9)).select("keys", 0.2, lambda rows: rows).keys() == {"common"}


def test_the_threshold_leaves_one_persons_keys_a_quarter_of_delta():
    sigma = curator.noise_deviation(BUDGET, 0.1)
    chance = MAX_KEYS * norm.sf((selection_threshold(BUDGET, 0.1) / UNIT - 1) / sigma)
    assert BUDGET.delta / 5 < chance <= BUDGET.delta / 4


def test_a_key_exactly_on_the_threshold_is_dropped(monkeypatch):
    threshold = selection_threshold(BUDGET, 0.1)
    monkeypatch.setattr(Curator, "_answer", lambda *_: {"on": threshold, "above": threshold + 1})
    assert Curator([], BUDGET).select("keys", 0.1, list).keys() == {"above"}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, MemoryError])
def test_a_failure_inside_a_query_comes_out_as_it_is(failure):
    def query(people):
        raise failure

    with pytest.raises(failure):
        Curator([[0]], BUDGET).sum("fails", 0.5, query, 1)


@pytest.mark.parametrize("values", [(20.5,), (0,), (-1,), (math.nan,), (math.inf,), (4, 0), (4, 0.01), (4, math.nan)])
def test_parameters_that_promise_nothing_are_refused(values):
    with pytest.raises(UsageError):
        Budget(*values)
