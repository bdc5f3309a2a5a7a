"""A distribution's estimate from a noisy histogram, with noise from a seed."""

import numpy as np
from scipy import stats

from sosynth.dp.estimation import RANKS, Curve
from sosynth.dp.people import People
from sosynth.dp.scales import Location, Quantity
from sosynth.dp.statistics import Noisy


def estimates(distribution, sigma):
    """Of the mean, as multiples of the true one. `sigma` is the noise as a share of the people."""
    values, rng = distribution.ppf(np.arange(0.5, 10_000) / 10_000), np.random.default_rng(0)
    quantity = Quantity(lambda people: (np.zeros(len(values), int), values), minimum=0)
    location = Location(quantity, Curve(np.log(values).mean(), np.log(values).std()), False, 0, 2)
    sums = location.shape_statistic().query(People(np.zeros(1), np.zeros(1), None, {}))[0]
    marginals = [location.marginal(Noisy(sums + rng.normal(0, sigma, len(sums)), sigma))[0] for _ in range(9)]
    return np.array([each.quantiles @ np.gradient(RANKS) for each in marginals]) / values.mean()


def test_noise_does_not_give_skewed_counts_the_tail_of_a_log_normal_curve():
    for distribution in (stats.gamma(0.5, scale=500), stats.weibull_min(0.6, scale=500)):
        errors = (estimates(distribution, sigma=0.02) - 1) * distribution.mean() / distribution.std()
        assert np.sqrt(np.mean(errors**2)) < 0.4


def test_a_heavy_tail_that_stands_out_is_kept():
    assert abs(estimates(stats.lognorm(1.5, scale=50), sigma=0.002) - 1).max() < 0.15
