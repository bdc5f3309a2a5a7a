"""The only way to the private data. It answers two kinds of query, through an OpenDP privacy filter.

Neighbouring data sets differ by one person with all their data. Each query turns a person into a vector of integers
whose L2 norm is at most `UNIT`, and sums these exactly, so its sensitivity is `UNIT` whatever the query asks.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from opendp import combinators, domains, measurements, measures, metrics, mod, transformations

from sosynth.dp.budget import Budget
from sosynth.dp.people import People
from sosynth.parts import Array, ModelPart

mod.enable_features("contrib", "honest-but-curious")

UNIT = 2**20
"""The integer that stands for 1."""
MAX_KEYS = 128
"""Of one person, in `select`."""
SELECTIONS = 2
_ROUNDING_MARGIN = 1 - 1e-9
"""Keeps a norm or a sum of shares under its bound, whichever way doubles round."""

VectorQuery = Callable[[People], Array]
"""Gives a row for each person."""
KeyQuery = Callable[[People], Iterable[Iterable[str]]]
"""Gives the keys of each person."""


class Expense(ModelPart, tag="expense"):
    """One query, with its loss in zero-concentrated differential privacy as OpenDP states it."""

    purpose: str
    rho: float
    sigma: float
    """The standard deviation of the noise, where a person's vector has at most norm 1."""


class Curator:
    """Holds the data, and refuses the query that would pass the budget. A query costs its `share` of the budget."""

    def __init__(self, batches: Sequence[People], budget: Budget) -> None:
        self.budget = budget
        self.expenses: list[Expense] = []
        self._data = _Private(batches)
        self._ask = _privacy_filter(total_rho(budget), budget)(self._data)

    def sum(self, purpose: str, share: float, query: VectorQuery, length: int) -> tuple[Array, float]:
        """The sum of the people's vectors, each cut to norm 1, with Gaussian noise; and the noise's deviation."""
        sigma = noise_deviation(self.budget, share)
        space = domains.vector_domain(domains.atom_domain(T="i64")), metrics.l2_distance(T=float)
        summed = _transformation(partial(vector_sum, query, length), space, lambda people: float(people * UNIT))
        noisy = combinators.make_approximate(summed >> measurements.make_gaussian(*space, scale=sigma * UNIT))
        return np.array(self._answer(purpose, noisy, sigma)) / UNIT, sigma

    def select(self, purpose: str, share: float, query: KeyQuery) -> dict[str, float]:
        """The keys whose noisy weight passes a threshold, sorted. `SELECTIONS` calls share half of delta."""
        sigma, threshold = noise_deviation(self.budget, share), selection_threshold(self.budget, share)
        weights = _transformation(partial(key_weights, query), _key_space(), _key_sensitivity)
        found = self._answer(purpose, weights >> _thresholded(sigma, threshold), sigma)
        # OpenDP may keep a key that lands on the threshold, while its delta bounds the chance of landing above.
        return {key: found[key] / UNIT for key in sorted(found) if found[key] > threshold}

    def _answer(self, purpose: str, measurement: mod.Measurement, sigma: float) -> Any:
        try:
            answer = self._ask(measurement)
        except mod.OpenDPException as error:
            raise self._data.failure or error from None
        self.expenses.append(Expense(purpose, measurement.map(1)[0], sigma))
        return answer


def clipped(vectors: Array) -> Array:
    """Each row scaled down to norm 1 where it is longer. What is not a finite number counts as zero."""
    vectors = np.ascontiguousarray(np.where(np.isfinite(vectors), vectors, 0.0).clip(-1e100, 1e100), float)
    return vectors / np.maximum(np.sqrt((vectors**2).sum(axis=1, keepdims=True)), 1)


def vector_sum(query: VectorQuery, length: int, batches: Iterable[People]) -> Array:
    total = np.zeros(length, np.int64)
    for people in batches:
        vectors = query(people).reshape(len(people), length)
        # The cast rounds towards zero, which shortens a vector.
        total += (clipped(vectors) * (UNIT * _ROUNDING_MARGIN)).astype(np.int64).sum(axis=0)
    return total


def key_weights(query: KeyQuery, batches: Iterable[People]) -> dict[str, int]:
    """A person with k keys gives each the weight 1 / sqrt(k)."""
    weights: Counter[str] = Counter()
    for people in batches:
        for _, keys in zip(range(len(people)), query(people), strict=True):
            if own := list(dict.fromkeys(keys))[:MAX_KEYS]:
                weights.update(dict.fromkeys(own, math.isqrt(UNIT**2 // len(own))))
    return dict(weights)


def noise_deviation(budget: Budget, share: float) -> float:
    return 1 / math.sqrt(2 * total_rho(budget) * share * _ROUNDING_MARGIN)


@cache
def total_rho(budget: Budget) -> float:
    """The most that all queries together may lose, by OpenDP's conversion to epsilon and delta."""

    def is_within(rho: float) -> bool:
        converted = combinators.make_zCDP_to_approxDP(_privacy_filter(rho, budget))
        epsilon, delta = combinators.make_fix_delta(converted, budget.delta).map(1)
        return bool(epsilon <= budget.epsilon and delta <= budget.delta)

    steps = 2**16
    # No rho beyond this one gives the epsilon.
    ceiling = min(budget.epsilon, budget.epsilon**2)
    return ceiling * mod.binary_search(lambda step: is_within(ceiling * step / steps), (1, steps), T=int) / steps


def selection_threshold(budget: Budget, share: float) -> int:
    """The lowest at which the keys of one person alone get through with a selection's share of delta. In `UNIT`s."""
    sigma = noise_deviation(budget, share)

    def threshold(hundredths: float) -> int:
        return UNIT + math.ceil(hundredths / 100 * sigma * UNIT)

    def is_within(hundredths: float) -> bool:
        return bool(
            _thresholded(sigma, threshold(hundredths)).map(_key_sensitivity(1))[1]
            <= budget.delta / 2 / SELECTIONS * _ROUNDING_MARGIN
        )

    return threshold(mod.binary_search(is_within, (100, 1_000), T=int))


class _Private:
    """Keeps OpenDP from converting the batches, and from printing them in an error."""

    def __init__(self, batches: Sequence[People]) -> None:
        self._batches = batches
        self.failure: BaseException | None = None

    def apply(self, function: Callable[[Sequence[People]], Any]) -> Any:
        """OpenDP turns an error in a callback into text, and aborts the process on Ctrl-C, so either is kept here."""
        try:
            return function(self._batches)
        except BaseException as failure:
            self.failure = failure
            raise RuntimeError("the query failed") from None


@cache
def _people_space() -> tuple[mod.Domain, mod.Metric]:
    domain = domains.user_domain("People", lambda data: isinstance(data, _Private))
    return domain, metrics.symmetric_distance()


def _privacy_filter(rho: float, budget: Budget) -> mod.Measurement:
    measure = measures.approximate(measures.zero_concentrated_divergence())
    odometer = combinators.make_fully_adaptive_composition(*_people_space(), measure)
    return combinators.make_privacy_filter(odometer, d_in=1, d_out=(rho, budget.delta / 2))


def _transformation(
    function: Callable[[Sequence[People]], Any], space: tuple[mod.Domain, mod.Metric], stability: Callable[[int], Any]
) -> mod.Transformation:
    return transformations.make_user_transformation(
        *_people_space(), *space, lambda data: data.apply(function), stability
    )


def _key_space() -> tuple[mod.Domain, mod.Metric]:
    domain = domains.map_domain(domains.atom_domain(T=str), domains.atom_domain(T="i64"))
    return domain, metrics.l02inf_distance(metrics.absolute_distance(T=float))


def _key_sensitivity(people: int) -> tuple[int, float, float]:
    """The L0, L2 and L-infinity distances."""
    return people * MAX_KEYS, float(people * UNIT), float(people * UNIT)


def _thresholded(sigma: float, threshold: int) -> mod.Measurement:
    return measurements.make_gaussian_threshold(*_key_space(), scale=sigma * UNIT, threshold=threshold)
