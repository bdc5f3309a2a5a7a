"""The last two queries: which traits go together across people, and which series move together within them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np

from sosynth.dp import allocation, copula
from sosynth.dp.curator import Curator
from sosynth.dp.dynamics import FEWEST_PAIRS, comovement_query
from sosynth.dp.measurements import Measured
from sosynth.dp.people import People
from sosynth.dp.population import Cohort, Traits, real_values
from sosynth.dp.release import PRESENT, SPAN, Family, Variable
from sosynth.dp.statistics import Noisy, Statistic, measure
from sosynth.parts import Array

_AMOUNTS = (SPAN, PRESENT, "count", "sparsity")
_SIMULATED_PEOPLE = 4_000
_LARGEST_FAMILY = 12
"""The pairs of a family grow with its square, and so does their noise."""
_COMOVEMENT_WEIGHT = 2
"""Correlations within people are often near 1, where an error shows more."""
_USUAL_SCORES = np.array([-2.5, 2.5])
"""A variable that has one value between these is taken as constant."""
_PRODUCTS = ()


def measure_dependence(
    curator: Curator,
    shares: Mapping[str, float],
    measured: Measured,
    variables: Sequence[Variable],
    traits: Callable[[People], Traits],
    people: float,
) -> tuple[Array, list[Family]]:
    """`Release.factor` and `Release.families`."""
    marginals = [each.marginal for each in variables]
    # This seed only sizes the queries, and has no part in the noise.
    scores = np.random.default_rng(0).standard_normal((_SIMULATED_PEOPLE, len(variables)))
    simulated = Cohort.from_scores(variables, scores, np.zeros(_SIMULATED_PEOPLE))
    complete = copula.standard_ranks(marginals, simulated.values)
    defined = simulated.defined(measured.schedules, measured.channels)

    def ranks_of(batch: People) -> Array:
        return copula.standard_ranks(marginals, real_values(batch, traits(batch), variables))

    members = _families(measured)
    comovements = {names: _comovement_statistic(names, measured) for names in members if len(names) > 1}
    answers: dict[tuple[str, ...], Noisy] = {}
    estimates = [np.zeros((4, 0))]
    for purpose, kinds in _kinds_of_pairs(variables).items():
        statistics = dict(comovements) if purpose == allocation.LINKS else {}
        if kinds:
            products = copula.Products.calibrated(list(kinds), complete, defined)
            statistics[_PRODUCTS] = products.statistic(ranks_of)
        answers |= measure(curator, purpose, shares.get(purpose, 0), statistics)
        if kinds:
            likelihood = products.log_likelihood(answers[_PRODUCTS], people, marginals)
            mean, variance = copula.posterior_correlations(likelihood, np.array(list(kinds.values())))
            estimates.append(np.array([products.first, products.second, mean, variance]))
    first, second, mean, variance = np.hstack(estimates)
    factor = copula.correlation_factor(len(variables), first.astype(int), second.astype(int), mean, variance)
    having = {
        name: people
        * float(np.mean(simulated.counts(each.schedule, measured.schedules[each.schedule]) >= FEWEST_PAIRS))
        for name, each in measured.channels.items()
    }
    return factor, [_family(names, answers.get(names), having) for names in members]


def _kinds_of_pairs(variables: Sequence[Variable]) -> dict[str, dict[tuple[int, int], str]]:
    """For each query, the pairs that it measures. Those of one kind share a prior."""
    varying = [index for index, each in enumerate(variables) if np.ptp(each.marginal.value(_USUAL_SCORES))]
    kinds: dict[str, dict[tuple[int, int], str]] = {allocation.GROUPS: {}, allocation.LINKS: {}}
    for first, second in combinations(varying, 2):
        pair = variables[first], variables[second]
        if kind := _kind_of_pair(*pair):
            purpose = allocation.GROUPS if any(each.is_attribute for each in pair) else allocation.LINKS
            kinds[purpose][first, second] = kind
    return kinds


def _kind_of_pair(first: Variable, second: Variable) -> str | None:
    """`None` for a pair that is left to follow from the others."""
    traits = sorted(
        "attribute" if each.is_attribute else "amount" if each.trait in _AMOUNTS else each.trait
        for each in (first, second)
    )
    has_one_owner = first.owner == second.owner
    if "attribute" in traits:
        is_measured = "scatter" not in traits and not (has_one_owner and traits[0] == traits[1])
    elif has_one_owner:
        is_measured, traits = PRESENT not in (first.trait, second.trait), ["own", *traits]
    else:
        is_measured = traits[0] == traits[1] != "memory" or traits == ["amount", "level"]
    return " ".join(traits) if is_measured else None


def _families(measured: Measured) -> list[tuple[str, ...]]:
    """Channels with one step, or on one irregular schedule."""
    by_times: dict[float | str, list[str]] = {}
    for name, channel in measured.channels.items():
        by_times.setdefault(measured.schedules[channel.schedule].step or channel.schedule, []).append(name)
    return [
        tuple(names[first : first + _LARGEST_FAMILY])
        for names in by_times.values()
        for first in range(0, len(names), _LARGEST_FAMILY)
    ]


def _comovement_statistic(names: Sequence[str], measured: Measured) -> Statistic:
    pairs, channels = math.comb(len(names), 2), [measured.channels[name] for name in names]
    return Statistic(partial(comovement_query, channels=channels), pairs, _COMOVEMENT_WEIGHT * math.sqrt(pairs))


def _family(names: Sequence[str], noisy: Noisy | None, having: Mapping[str, float]) -> Family:
    if noisy is None:
        return Family(list(names), np.ones((1, 1)))
    first, second = np.triu_indices(len(names), 1)
    people = np.array([having[name] for name in names])
    likelihood = copula.likelihood_of_means(noisy, np.minimum(people[first], people[second]))
    mean, variance = copula.posterior_correlations(likelihood, np.zeros(len(first)))
    return Family(list(names), copula.correlation_factor(len(names), first, second, mean, variance))
