"""Which series, states, attributes and attribute values there are, as far as enough people share them."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sosynth.dp.answers import ordered_states
from sosynth.dp.people import People, Series, numbers_in

MAX_SERIES, MAX_ATTRIBUTES, MAX_CATEGORIES = 48, 24, 32
"""Beyond these, the most common ones are kept."""
_MOST_CODES, _CODED_SHARE = 12, 0.8
"""A numeric attribute is a set of codes where this many values have this share of its weight."""
_SERIES, _STATE, _NUMBER, _VALUE = "series", "state", "number", "value"


@dataclass(frozen=True)
class Schema:
    series: dict[Series, list[str]]
    """Each with its states, or with none if it holds numbers."""
    categories: dict[str, list[str]]
    """The values of each categorical attribute, the most common first."""
    numeric_attributes: list[str]

    @property
    def quantities(self) -> int:
        """The series, the lengths of those that are bouts, the numeric attributes and the span."""
        return sum(1 + (each.period == "variable") for each in self.series) + len(self.numeric_attributes) + 1


def keys_of(people: People) -> list[list[str]]:
    """What each person has, for `Curator.select`. The order is fixed, since it decides what a long list loses."""
    keys: list[list[str]] = [[] for _ in range(len(people))]
    for key, holders in _holders(people):
        text = json.dumps(key)
        for person in holders:
            keys[person].append(text)
    return keys


def _holders(people: People) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    for series, readings in sorted(people.series.items()):
        yield (_SERIES, *series), np.unique(readings.person)
    for name in sorted(people.attributes):
        texts = people.attributes[name]
        yield (_NUMBER, name), np.flatnonzero(np.isfinite(numbers_in(texts)))
        yield from (((_VALUE, name, text), rows) for text, rows in texts.groupby(texts).indices.items() if text)
    for series, readings in sorted(people.series.items()):
        has_state = np.asarray(readings.state != "")
        holders = pd.Series(readings.person[has_state]).groupby(np.asarray(readings.state[has_state], object))
        yield from (((_STATE, *series, state), own.unique()) for state, own in holders)


def schema_from(weights: Mapping[str, float], state_properties: Collection[str]) -> Schema:
    """From the selected keys and their noisy weights."""
    found: dict[tuple[str, ...], float] = {
        tuple(json.loads(key)): weight for key, weight in sorted(weights.items(), key=lambda item: -item[1])
    }

    def under(*prefix: str) -> dict[str, float]:
        return {key[-1]: weight for key, weight in found.items() if key[:-1] == prefix}

    series: dict[Series, list[str]] = {}
    for each in (Series(*key[1:]) for key in found if key[0] == _SERIES):
        states = list(under(_STATE, *each))[:MAX_CATEGORIES]
        if states or each.property not in state_properties:
            series[each] = ordered_states(states)
    names = list(dict.fromkeys(key[1] for key in found if key[0] in (_NUMBER, _VALUE)))[:MAX_ATTRIBUTES]
    numeric = [name for name in names if _is_numeric(found.get((_NUMBER, name), 0), under(_VALUE, name))]
    categories = {name: list(under(_VALUE, name))[:MAX_CATEGORIES] for name in sorted(names) if name not in numeric}
    return Schema(dict(sorted(list(series.items())[:MAX_SERIES])), categories, sorted(numeric))


def _is_numeric(weight_of_numbers: float, values: Mapping[str, float]) -> bool:
    return sum(list(values.values())[:_MOST_CODES]) < _CODED_SHARE * weight_of_numbers
