"""What a release would be worth, from true counts. It is outside the guarantee, and for the steward's eyes only.

It draws no noise, and nothing that the mechanism does depends on it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sosynth.dp import allocation
from sosynth.dp.accuracy import Accuracy, expected_accuracy
from sosynth.dp.budget import MAX_EPSILON, Budget
from sosynth.dp.curator import UNIT, KeyQuery, key_weights, noise_deviation, selection_threshold
from sosynth.dp.people import People, Series
from sosynth.dp.schema import Schema, keys_of, rarer_keys_of, schema_from, with_rarer
from sosynth.observations.frame import series_name

_EPSILONS = (1, 2, 3, 4, 6, 8, 10, 15, MAX_EPSILON)
_MOST_NAMED = 8
_RISKY_DELTA = 0.1
"""As a multiple of one over the number of people."""


@dataclass(frozen=True)
class Forecast:
    budget: Budget
    people: int
    accuracy: Accuracy | None
    """`None` where no series is likely to be released."""
    left_out: list[str]
    """The series and attribute values that too few people have to be likely to get through."""
    better_epsilon: float | None = None
    """Where the result would be noise: the smallest that would do."""
    fewer_series: int | None = None
    """Where the result would be noise: how many series would do."""

    @property
    def is_noise(self) -> bool:
        return not (self.accuracy and self.accuracy.is_usable)

    def __str__(self) -> str:
        return "\n  ".join(self._lines())

    def _lines(self) -> Iterator[str]:
        people = "1 person" if self.people == 1 else f"{self.people:,} people"
        yield f"Forecast for {people} at {self.budget}. It reads the real data, so keep it to yourself."
        yield str(self.accuracy or "Probably no series will stand out from the noise, and nothing will be released.")
        if self.left_out and self.accuracy:
            more = f" and {len(self.left_out) - _MOST_NAMED} more" if len(self.left_out) > _MOST_NAMED else ""
            yield f"Probably left out, as too rare: {', '.join(self.left_out[:_MOST_NAMED])}{more}."
        if self.is_noise:
            remedies = [f"--epsilon {self.better_epsilon:g}"] if self.better_epsilon else []
            remedies += (
                [f"only {self.fewer_series} series, the commonest, chosen with --property"] if self.fewer_series else []
            )
            remedy = f"It would be usable with {', or with '.join(remedies)}." if remedies else "It needs more people."
            yield f"The result would be largely noise. {remedy}"
        if self.budget.delta * self.people > _RISKY_DELTA:
            yield "Delta is not far below one over the number of people; choose a smaller one."


def forecast(batches: Sequence[People], budget: Budget, state_properties: Collection[str]) -> Forecast:
    people = sum(map(len, batches))
    weights = _weights(keys_of, batches)
    holders: Counter[Series] = Counter()
    for batch in batches:
        holders.update({series: len(np.unique(readings.person)) for series, readings in batch.series.items()})

    def outlook(budget: Budget, most_series: int | None = None) -> tuple[Schema, Accuracy | None]:
        share, second = allocation.selection_share(budget, people), allocation.rarer_share(budget, people)
        selected = _likely(weights, budget, share)
        schema = schema_from(selected, state_properties)
        if schema.series and second:
            rarer = _likely(_weights(partial(rarer_keys_of, selected, schema), batches), budget, second)
            schema = schema_from(with_rarer(selected, rarer), state_properties)
        commonest = sorted(schema.series, key=lambda each: -holders[each])[:most_series]
        schema = replace(schema, series={each: schema.series[each] for each in sorted(commonest)})
        if not schema.series:
            return schema, None
        shares = allocation.later_shares(budget, share + second, people, schema)
        return schema, expected_accuracy(budget, shares, schema, people, [holders[each] for each in commonest])

    def is_usable(budget: Budget, most_series: int | None = None) -> bool:
        accuracy = outlook(budget, most_series)[1]
        return bool(accuracy and accuracy.is_usable)

    schema, accuracy = outlook(budget)
    whole = _names(schema_from(weights, state_properties))
    left_out = [name for name in whole if name not in _names(schema)]
    if accuracy and accuracy.is_usable:
        return Forecast(budget, people, accuracy, left_out)
    larger = (each for each in _EPSILONS if each > budget.epsilon and is_usable(Budget(each, budget.delta)))
    fewer = (count for count in range(len(schema.series) - 1, 0, -1) if is_usable(budget, count))
    return Forecast(budget, people, accuracy, left_out, next(larger, None), next(fewer, None))


def _weights(query: KeyQuery, batches: Sequence[People]) -> dict[str, float]:
    return {key: weight / UNIT for key, weight in key_weights(query, batches).items()}


def _likely(weights: Mapping[str, float], budget: Budget, share: float) -> dict[str, float]:
    """A key at the threshold gets through only half the time."""
    lowest = selection_threshold(budget, share) / UNIT + noise_deviation(budget, share) / 2
    return {key: weight for key, weight in weights.items() if weight > lowest}


def _names(schema: Schema) -> list[str]:
    categories: Mapping[str, list[str]] = schema.categories
    values = [f"{name}={value}" for name, own in categories.items() for value in own]
    return [*(series_name(*each) for each in schema.series), *schema.numeric_attributes, *values]
