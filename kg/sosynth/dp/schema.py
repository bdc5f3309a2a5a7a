"""Which series, states, attributes and attribute values there are, as far as enough people share them."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd

from sosynth.dp.answers import ordered_states
from sosynth.dp.people import People, Series, numbers_in
from sosynth.observations.untyped import untyped_stem

MAX_SERIES, MAX_ATTRIBUTES, MAX_CATEGORIES = 48, 24, 32
"""Beyond these, the most common ones are kept."""
_MOST_CODES, _CODED_SHARE = 12, 0.8
"""A numeric attribute is a set of codes where this many values have this share of its weight."""
_VARYING_SHARE = 0.1
"""An untyped measure is a series where those for whom it varies weigh this much beside those for whom it does not."""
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


def rarer_keys_of(selected: Collection[str], schema: Schema, people: People) -> list[list[str]]:
    """For a second selection, in which nobody spends weight on what the first has found (Swanberg et al.'s DP-SIPS)."""
    series = {(each.property, each.period) for each in schema.series}

    @cache
    def is_open(text: str) -> bool:
        kind, *key = json.loads(text)
        is_category = kind == _VALUE and key[0] not in schema.numeric_attributes
        return text not in selected and (is_category or (kind == _STATE and tuple(key[:2]) in series))

    return [list(filter(is_open, own)) for own in keys_of(people)]


def with_rarer(weights: Mapping[str, float], rarer: Collection[str]) -> dict[str, float]:
    """The second selection's weights are on another scale, so its keys count as the lightest of the first."""
    return dict(weights) | dict.fromkeys(rarer, min(weights.values()))


def value_key(attribute: str, value: str) -> str:
    return json.dumps((_VALUE, attribute, value))


def _holders(people: People) -> Iterator[tuple[tuple[str, ...], np.ndarray]]:
    # For whom an untyped measure never changes, it is an attribute.
    varies = {
        series: (people.attribute(untyped_stem(series.property)) == "").to_numpy()[readings.person]
        for series, readings in people.series.items()
    }
    for series, readings in sorted(people.series.items()):
        yield (_SERIES, *series), np.unique(readings.person[varies[series]])
    for name in sorted(people.attributes):
        texts = people.attributes[name]
        yield (_NUMBER, name), np.flatnonzero(np.isfinite(numbers_in(texts)))
        yield from (((_VALUE, name, text), rows) for text, rows in texts.groupby(texts).indices.items() if text)
    for series, readings in sorted(people.series.items()):
        has_state = np.asarray(readings.state != "") & varies[series]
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
    typed: dict[str, str] = {}  # For each untyped measure that is a series, its heaviest property.
    for each, weight in ((Series(*key[1:]), weight) for key, weight in found.items() if key[0] == _SERIES):
        stem, has_states = untyped_stem(each.property), each.property in state_properties
        states = list(under(_STATE, *each) | (under(_VALUE, stem) if has_states else {}))[:MAX_CATEGORIES]
        constant = max(found.get((_NUMBER, stem), 0), sum(under(_VALUE, stem).values()))
        if (has_states and not states) or weight < _VARYING_SHARE * constant:
            continue
        # Words such as `refused` among numbers are no second series, and neither are numbers among words.
        if not stem or (typed.setdefault(stem, each.property) in state_properties) == has_states:
            series[each] = ordered_states(states)
    names = [key[1] for key in found if key[0] in (_NUMBER, _VALUE) and key[1] not in typed]
    names = list(dict.fromkeys(names))[:MAX_ATTRIBUTES]
    numeric = [name for name in names if _is_numeric(found.get((_NUMBER, name), 0), under(_VALUE, name))]
    categories = {name: list(under(_VALUE, name))[:MAX_CATEGORIES] for name in sorted(names) if name not in numeric}
    return Schema(dict(sorted(list(series.items())[:MAX_SERIES])), categories, sorted(numeric))


def _is_numeric(weight_of_numbers: float, values: Mapping[str, float]) -> bool:
    return sum(list(values.values())[:_MOST_CODES]) < _CODED_SHARE * weight_of_numbers
