"""The mechanism: up to nine queries to the curator, each chosen from the answers before it. It never sees the data."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from sosynth.dp import allocation
from sosynth.dp.accuracy import expected_accuracy
from sosynth.dp.curator import Curator
from sosynth.dp.dependence import measure_dependence
from sosynth.dp.estimation import categorical, estimate_shares
from sosynth.dp.measurements import Measured, measure_series
from sosynth.dp.people import DAY, HOUR, People, numbers_in
from sosynth.dp.population import Traits, real_traits
from sosynth.dp.release import CATEGORY, NUMBER, PRESENT, SPAN, Release, Variable
from sosynth.dp.schema import Schema, keys_of, rarer_keys_of, schema_from, value_key, with_rarer
from sosynth.dp.statistics import (
    Noisy,
    Rows,
    Statistic,
    category_histogram,
    each_person,
    head_count,
    measure,
    ordinal_histogram,
)
from sosynth.dp.traits import AXES
from sosynth.errors import TooLittleDataError
from sosynth.observations.vocabulary import Property, Vocabulary

_MINOR_TRAITS, _MINOR_WEIGHT = ("memory", "scatter"), 0.7
_START_WEIGHT = 0.7


class NothingReleasedError(TooLittleDataError):
    """No series stood out from the noise. That depends on the data only through answers that were paid for."""


def make_release(curator: Curator, properties: Mapping[str, Property], min_group: int = 1) -> Release:
    """`properties` are public. No series or value is named whose noisy weight is under `min_group`."""
    budget = curator.budget
    count = measure(curator, allocation.COUNT, allocation.COUNT_SHARE, {"": head_count()})[""]
    share = allocation.selection_share(budget, count.sums[0])
    weights = curator.select(allocation.SELECTION, share, keys_of)
    weights = {key: weight for key, weight in weights.items() if weight >= min_group}
    states = {name for name, each in properties.items() if each.unit is None}
    schema = schema_from(weights, states)
    if not schema.series:
        raise NothingReleasedError("no series is shared by enough people to stand out from the noise")
    rarer: dict[str, float] = {}
    if second := allocation.rarer_share(budget, count.sums[0]):
        rarer = curator.select(allocation.RARER, second, partial(rarer_keys_of, weights, schema))
        schema = schema_from(with_rarer(weights, [key for key in rarer if rarer[key] >= min_group]), states)
    shares = allocation.later_shares(budget, share + second, max(count.sums[0], *weights.values()), schema)
    measured = measure_series(curator, schema, properties, shares)
    if not measured.channels:
        raise NothingReleasedError("the noise hides how large the values of every series are")

    traits = _remembered(partial(real_traits, schedules=measured.schedules, channels=measured.channels))
    answers = measure(
        curator, allocation.TRAITS, shares[allocation.TRAITS], _trait_statistics(schema, measured, traits)
    )
    people = max(_pooled([count, answers["people", ""]]), *weights.values())
    variables = _variables(schema, measured, answers, weights | rarer)
    factor, families = measure_dependence(curator, shares, measured, variables, traits, people)
    return Release(
        epsilon=float(budget.epsilon),
        delta=budget.delta,
        expenses=curator.expenses,
        people=round(people),
        accuracy=expected_accuracy(budget, shares, schema, people, [min(each, people) for each in measured.holders]),
        declared=_declarations(properties, {each.property for each in measured.channels.values()}),
        hidden=measured.hidden,
        schedules=measured.schedules,
        channels=measured.channels,
        families=families,
        variables=variables,
        factor=factor,
        known_shares={name: float(estimate_shares(answers[NUMBER, name])[1]) for name in measured.numeric_attributes},
        start_hours=estimate_shares(answers["start", "hour"], np.full(24, 1 / 24)),
        start_weekdays=estimate_shares(answers["start", "weekday"], np.full(7, 1 / 7)),
    )


def _declarations(properties: Mapping[str, Property], names: set[str]) -> list[dict[str, Any]]:
    kept = ("name", "unit", "minimum", "maximum", "whole", "cumulative")
    shipped = Vocabulary()
    return [{key: asdict(properties[name])[key] for key in kept} for name in sorted(names) if name not in shipped]


def _remembered(function: Callable[[People], Traits]) -> Callable[[People], Traits]:
    """Three queries need the traits, which take a pass over all readings."""
    results: WeakKeyDictionary[People, Traits] = WeakKeyDictionary()
    return lambda people: results[people] if people in results else results.setdefault(people, function(people))


def _pooled(counts: Sequence[Noisy]) -> float:
    return float(np.average([each.sums[0] for each in counts], weights=[each.sigma**-2 for each in counts]))


def _trait_names(measured: Measured) -> list[tuple[str, str]]:
    names = []
    for name, schedule in measured.schedules.items():
        names += [(trait, name) for trait in (("sparsity", "scatter") if schedule.step else ("count",))]
    for name, channel in measured.channels.items():
        names += [(trait, name) for trait in ("level", "trend", "spread", "memory")]
        names += [("rhythm", name)] if len(channel.daily) else []
    return names


def _trait_statistics(
    schema: Schema, measured: Measured, traits: Callable[[People], Traits]
) -> dict[tuple[str, str], Statistic]:
    def trait_rows(key: tuple[str, str], people: People) -> Rows:
        return each_person(traits(people)[key])

    def category_rows(name: str, people: People) -> Rows:
        """The last category is for the values that are unknown or were not selected."""
        positions = {text: position for position, text in enumerate(schema.categories[name])}
        return each_person(people.attribute(name).map(positions).astype(float).fillna(len(positions)).to_numpy())

    def known_rows(name: str, people: People) -> Rows:
        return each_person(np.isfinite(numbers_in(people.attribute(name))))

    statistics = {
        ("people", ""): head_count(),
        ("start", "hour"): category_histogram(lambda own: each_person(own.start % DAY // HOUR), 24, _START_WEIGHT),
        ("start", "weekday"): category_histogram(lambda own: each_person(own.start // DAY), 7, _START_WEIGHT),
    }
    for name, values in schema.categories.items():
        statistics[CATEGORY, name] = category_histogram(partial(category_rows, name), len(values) + 1)
    for name in measured.numeric_attributes:
        statistics[NUMBER, name] = category_histogram(partial(known_rows, name), 2, _MINOR_WEIGHT)
    for name in measured.schedules:
        statistics[PRESENT, name] = category_histogram(partial(trait_rows, (PRESENT, name)), 2)
    for trait, name in _trait_names(measured):
        weight = _MINOR_WEIGHT if trait in _MINOR_TRAITS else 1
        statistics[trait, name] = ordinal_histogram(partial(trait_rows, (trait, name)), AXES[trait].edges, weight)
    return statistics


def _variables(
    schema: Schema, measured: Measured, answers: Mapping[tuple[str, str], Noisy], weights: Mapping[str, float]
) -> list[Variable]:
    variables = [Variable(SPAN, "", measured.span)]
    variables += [Variable(NUMBER, name, marginal) for name, marginal in measured.numeric_attributes.items()]
    for name, values in schema.categories.items():
        # Nobody gives a key more than 1, so its weight shows that at least so many people have the value.
        counts = answers[CATEGORY, name]
        named = np.maximum(counts.sums[:-1], [weights[value_key(name, value)] for value in values])
        shares = np.r_[named, counts.sums[-1] if counts.sums[-1] > 2 * counts.sigma else 0]
        shares /= shares.sum()
        left = sorted((share, value) for share, value in zip(shares, [*values, ""], strict=True) if share)
        while left:
            chance = left[0][0] / sum(share for share, _ in left)
            variables.append(Variable(CATEGORY, name, categorical(np.array([1 - chance, chance])), left.pop(0)[1]))
    for name in measured.schedules:
        # The selection has shown that some people have the series.
        present = answers[PRESENT, name]
        shares = estimate_shares(Noisy(np.maximum(present.sums, [0, 2.01 * present.sigma]), present.sigma))
        variables += [Variable(PRESENT, name, categorical(shares))] if shares[0] else []
    return variables + [
        Variable(trait, name, AXES[trait].marginal(answers[trait, name])) for trait, name in _trait_names(measured)
    ]
