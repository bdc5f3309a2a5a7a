"""The first half of the mechanism: each series by itself, in three queries."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sosynth.dp import allocation, schedules
from sosynth.dp.curator import Curator
from sosynth.dp.dynamics import Channel, channel_rows, estimate_profiles, profile_length, profile_query
from sosynth.dp.estimation import RANKS, SIGNIFICANT, Marginal, categorical, estimate_shares
from sosynth.dp.people import DAY, People, Series, numbers_in
from sosynth.dp.release import NUMBER, SPAN
from sosynth.dp.scales import Location, Quantity
from sosynth.dp.schedules import Schedule
from sosynth.dp.schema import Schema
from sosynth.dp.statistics import Noisy, Rows, Statistic, category_histogram, each_person, measure
from sosynth.generation.request import MAX_DAYS
from sosynth.observations.frame import series_name
from sosynth.observations.vocabulary import Property

Topic = tuple[str, str]
"""What a statistic is about: a kind, and the name of an attribute, a channel or a schedule."""

_CHANNEL, _SCHEDULE = "channel", "schedule"
_DEFAULT_SPAN = 7.0
"""In days, where the noise hides how long people recorded."""


@dataclass(frozen=True)
class Measured:
    span: Marginal
    """In days."""
    numeric_attributes: dict[str, Marginal]
    channels: dict[str, Channel]
    schedules: dict[str, Schedule]
    hidden: list[str]
    holders: list[float]
    """How many people have each channel, with noise."""


def measure_series(
    curator: Curator, schema: Schema, properties: Mapping[str, Property], shares: Mapping[str, float]
) -> Measured:
    drafts = _channels(schema)
    quantities = _quantities(schema, drafts, properties)
    locations, votes = _search(curator, shares[allocation.SEARCH], schema, quantities)
    marginals, known = _shapes(curator, shares[allocation.SHAPES], locations, drafts)
    steps = {series_name(*series): schedules.elected_step(series, own) for series, own in votes.items()}
    leaders = _leaders(schema, votes, known)
    hidden = sorted(name or SPAN for kind, name in quantities if (kind, name) not in locations)
    lost = {(each.property, each.period) for name, each in drafts.items() if (_CHANNEL, name) not in marginals}
    channels = {
        name: replace(each, marginal=marginals[_CHANNEL, name], schedule=leaders[Series(each.property, each.period)])
        for name, each in drafts.items()
        if (each.property, each.period) not in lost
    }
    channels, timed = _profiles(curator, shares[allocation.PROFILES], schema, channels, steps, known)
    return Measured(
        marginals.get((SPAN, ""), Marginal(np.full(len(RANKS), _DEFAULT_SPAN))),
        {name: marginal for (kind, name), marginal in marginals.items() if kind == NUMBER},
        channels,
        timed,
        hidden,
        [known[name] for name in channels],
    )


def _channels(schema: Schema) -> dict[str, Channel]:
    """Without their distributions and profiles, which are yet to be measured."""
    channels, nothing = {}, np.zeros(0)
    for series, states in schema.series.items():
        name = series_name(*series)
        channels[name] = Channel(*series, name, Marginal(nothing), states, False, nothing, nothing)
        if series.period == "variable":
            channels[f"length of {name}"] = replace(channels[name], states=[], is_length=True)
    return channels


def _numbers(channel: Channel, people: People) -> Rows:
    person, _, numbers = channel_rows(people, channel)
    return person, numbers


def _attribute_numbers(name: str, people: People) -> Rows:
    return each_person(numbers_in(people.attribute(name)))


def _quantities(
    schema: Schema, channels: Mapping[str, Channel], properties: Mapping[str, Property]
) -> dict[Topic, Quantity]:
    quantities = {(SPAN, ""): Quantity(lambda people: each_person(people.span / DAY), 0, MAX_DAYS)}
    quantities |= {(NUMBER, name): Quantity(partial(_attribute_numbers, name)) for name in schema.numeric_attributes}
    for name, channel in channels.items():
        rows, known = partial(_numbers, channel), properties[channel.property]
        if channel.is_length:
            quantities[_CHANNEL, name] = Quantity(rows, 1, MAX_DAYS * DAY, whole=True)
        elif not channel.states:
            quantities[_CHANNEL, name] = Quantity(
                rows, known.minimum, _maximum(known, channel), known.whole, known.cumulative
            )
    return quantities


def _maximum(known: Property, channel: Channel) -> float:
    """A duration is also bounded by its period."""
    seconds = schedules.period_of(Series(channel.property, channel.period))
    return min(known.maximum, seconds / 60) if seconds and known.cumulative and known.unit == "min" else known.maximum


def _measure_each(
    curator: Curator, purpose: str, share: float, statistics: Mapping[Topic, Mapping[str, Statistic]]
) -> dict[Topic, dict[str, Noisy]]:
    flat = {(topic, name): each for topic, own in statistics.items() for name, each in own.items()}
    answers = measure(curator, purpose, share, flat)
    return {topic: {name: answers[topic, name] for name in own} for topic, own in statistics.items()}


def _search(
    curator: Curator, share: float, schema: Schema, quantities: Mapping[Topic, Quantity]
) -> tuple[dict[Topic, Location], dict[Series, dict[str, Noisy]]]:
    """Where each quantity lies, and the votes on each series' schedule."""
    statistics = {topic: quantity.search_statistics() for topic, quantity in quantities.items()}
    for series in schema.series:
        statistics[_SCHEDULE, series_name(*series)] = schedules.vote_statistics(series, _earlier(schema, series))
    answers = _measure_each(curator, allocation.SEARCH, share, statistics)
    locations = {topic: found for topic, each in quantities.items() if (found := each.located(answers[topic]))}
    return locations, {series: answers[_SCHEDULE, series_name(*series)] for series in schema.series}


def _earlier(schema: Schema, series: Series) -> list[Series]:
    return [each for each in schema.series if each < series and each.period == series.period]


def _leaders(
    schema: Schema, votes: Mapping[Series, Mapping[str, Noisy]], known: Mapping[str, float]
) -> dict[Series, str]:
    """The name of each series' schedule: its own, or that of an earlier series with the same times."""
    leaders: dict[Series, str] = {}
    for series in schema.series:
        earlier = _earlier(schema, series)
        companion = schedules.elected_companion(
            votes[series], [known.get(series_name(*each), np.inf) for each in earlier]
        )
        leaders[series] = series_name(*series) if companion is None else leaders[earlier[companion]]
    return leaders


def _shapes(
    curator: Curator, share: float, locations: Mapping[Topic, Location], channels: Mapping[str, Channel]
) -> tuple[dict[Topic, Marginal], dict[str, float]]:
    """Each distribution, and how many people each channel's is of."""
    statistics = {topic: location.shape_statistic() for topic, location in locations.items()}
    for name, channel in channels.items():
        if channel.states:
            statistics[_CHANNEL, name] = category_histogram(partial(_numbers, channel), len(channel.states))
    marginals, known = {}, {}
    for topic, noisy in measure(curator, allocation.SHAPES, share, statistics).items():
        if topic in locations:
            marginals[topic], people = locations[topic].marginal(noisy)
        else:
            marginals[topic], people = categorical(estimate_shares(noisy)), noisy.sums.sum()
        if topic[0] == _CHANNEL:
            known[topic[1]] = max(people, SIGNIFICANT * noisy.sigma)
    return marginals, known


def _profiles(
    curator: Curator,
    share: float,
    schema: Schema,
    channels: Mapping[str, Channel],
    steps: Mapping[str, float],
    known: Mapping[str, float],
) -> tuple[dict[str, Channel], dict[str, Schedule]]:
    used = {channel.schedule for channel in channels.values()}
    leaders = {series_name(*series): series for series in schema.series if series_name(*series) in used}
    statistics = {(_SCHEDULE, name): schedules.timing_statistics(series) for name, series in leaders.items()}
    for name, channel in channels.items():
        step = steps[channel.schedule]
        query = partial(profile_query, channel=channel, step=step)
        statistics[_CHANNEL, name] = {"profile": Statistic(query, profile_length(step))}
    answers = _measure_each(curator, allocation.PROFILES, share, statistics)
    profiled = {}
    for name, channel in channels.items():
        daily, common = estimate_profiles(answers[_CHANNEL, name]["profile"], known[name])
        profiled[name] = replace(channel, daily=daily, common=common)
    timed = {
        name: schedules.estimate_schedule(series, steps[name], answers[_SCHEDULE, name])
        for name, series in leaders.items()
    }
    return profiled, timed
