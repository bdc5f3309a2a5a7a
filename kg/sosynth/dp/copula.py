"""How people's attributes and traits go together: a Gaussian copula, from noisy products of their ranks."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.hermite_e import hermevander

from sosynth.dp.estimation import SCORES, Marginal
from sosynth.dp.people import People
from sosynth.dp.statistics import Noisy, Statistic
from sosynth.parts import Array

_WEIGHTS = np.exp(-(SCORES**2) / 2) / np.exp(-(SCORES**2) / 2).sum()
_SMALLEST_DEVIATION = 0.12
"""Of a variable's ranks, which is 0.29 without ties. A rare category is scaled up no further."""
_CLIPPED_SHARE = 0.6
"""Of the people, whose vector of products is cut. That costs a bias, which is known and undone, and saves noise."""
_TERMS = 16
"""Of Mehler's expansion."""
_CORRELATIONS = np.linspace(-0.995, 0.995, 399)
_PRIOR_WIDTHS = np.array([0.015, 0.05, 0.12, 0.3, 0.9])
_PRIOR_COUNTS = np.array([0.6, 0.6, 0.6, 0.5, 0.5])
"""The prior of a kind of pair is a mixture of normal curves. Its weights are learned, starting from these counts."""
_EM_STEPS, _ADMM_STEPS = 30, 150
_SMALLEST_VARIANCE = 0.01**2


def standard_ranks(marginals: Sequence[Marginal], values: Array) -> Array:
    """Each column's ranks with mean 0 and variance 1, and 0 for NaN."""
    columns = []
    for marginal, column in zip(marginals, values.T, strict=True):
        ranks = marginal.rank(marginal.value(SCORES))
        mean = _WEIGHTS @ ranks
        deviation = max(math.sqrt(_WEIGHTS @ (ranks - mean) ** 2), _SMALLEST_DEVIATION)
        columns.append(np.nan_to_num(marginal.rank(column.round(marginal.decimals)) - mean) / deviation)
    return np.column_stack(columns)


@dataclass(frozen=True)
class Products:
    """The products of some pairs of variables, with what simulated people say about their size."""

    first: Array
    second: Array
    bound: float
    """The norm to which a person's products are cut."""
    response: Array
    """For each pair, the share of a correlation that remains after that cut, and since some people lack a trait."""

    @classmethod
    def calibrated(cls, pairs: Sequence[tuple[int, int]], complete: Array, defined: Array) -> "Products":
        """`complete` has the `standard_ranks` of simulated people, and `defined` says which of them they would have."""
        first, second = np.array(pairs).T
        squares, is_pair = (complete * defined) ** 2, np.zeros((complete.shape[1],) * 2)
        is_pair[first, second] = 1
        norms = np.sqrt(((squares @ is_pair) * squares).sum(axis=1))
        bound = max(float(np.quantile(norms, 1 - _CLIPPED_SHARE)), 1.0)
        kept = (squares.T * (bound / np.maximum(norms, bound))) @ squares
        return cls(first, second, bound, (kept / np.maximum((complete**2).T @ complete**2, 1e-9))[first, second])

    def statistic(self, ranks_of: Callable[[People], Array]) -> Statistic:
        def query(people: People) -> Array:
            ranks = ranks_of(people)
            return ranks[:, self.first] * ranks[:, self.second] / self.bound

        return Statistic(query, len(self.first), math.sqrt(len(self.first)))

    def log_likelihood(self, noisy: Noisy, people: float, marginals: Sequence[Marginal]) -> Array:
        """Of each of `_CORRELATIONS`, for each pair. It allows for the ties of categories."""
        orders = np.arange(1, _TERMS + 1)
        hermite = hermevander(SCORES, _TERMS)[:, 1:] / np.sqrt(np.cumprod(orders.astype(float)))
        ranks = standard_ranks(marginals, np.column_stack([each.value(SCORES) for each in marginals]))
        coefficients = (ranks.T * _WEIGHTS) @ hermite
        covariance = (coefficients[self.first] * coefficients[self.second]) @ _CORRELATIONS ** orders[:, None]
        expected = people * self.response[:, None] * covariance / self.bound
        return -(((noisy.sums[:, None] - expected) / noisy.sigma) ** 2) / 2


def posterior_correlations(log_likelihood: Array, kinds: Array) -> tuple[Array, Array]:
    """The mean and variance for each pair, by empirical Bayes among the pairs of its kind."""
    likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
    curves = np.exp(-((_CORRELATIONS / _PRIOR_WIDTHS[:, None]) ** 2) / 2)
    curves /= curves.sum(axis=1, keepdims=True)
    posterior = np.zeros_like(likelihood)
    for kind in np.unique(kinds):
        own = likelihood[kinds == kind]
        evidence, weights = own @ curves.T, _PRIOR_COUNTS
        for _ in range(_EM_STEPS):
            weights = _PRIOR_COUNTS + (evidence * weights / (evidence @ weights)[:, None]).sum(axis=0)
        posterior[kinds == kind] = own * (weights @ curves)
    posterior /= posterior.sum(axis=1, keepdims=True)
    mean = posterior @ _CORRELATIONS
    return mean, posterior @ _CORRELATIONS**2 - mean**2


def likelihood_of_means(noisy: Noisy, people: Array) -> Array:
    """As `Products.log_likelihood`, for sums of so many people's own correlations."""
    return -(((noisy.sums[:, None] - people[:, None] * _CORRELATIONS / np.sqrt(len(people))) / noisy.sigma) ** 2) / 2


def correlation_factor(size: int, first: Array, second: Array, mean: Array, variance: Array) -> Array:
    """A square root of the valid correlation matrix that is nearest to these estimates.

    Pairs that were not measured get what the others imply, since the log determinant is maximised too (by ADMM).
    """
    target, weight = np.eye(size), np.zeros((size, size))
    target[first, second] = target[second, first] = mean
    weight[first, second] = weight[second, first] = 1 / np.maximum(variance, _SMALLEST_VARIANCE)
    penalty, fitted, dual = 50.0, target.copy(), np.zeros((size, size))
    for _ in range(_ADMM_STEPS):
        values, vectors = np.linalg.eigh(fitted - dual)
        factor = vectors * np.sqrt((values + np.sqrt(values**2 + 4 / penalty)) / 2)
        valid = factor @ factor.T
        fitted = (weight * target + penalty * (valid + dual)) / (weight + penalty)
        np.fill_diagonal(fitted, 1)
        dual += valid - fitted
    return factor / np.linalg.norm(factor, axis=1, keepdims=True)
