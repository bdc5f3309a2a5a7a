"""What a model's samples may hold, worked out from its training data and applied whatever the generator."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE, in_words, sensors
from sosynth.disclosure.extremes import Tails, fit_tails, redraw
from sosynth.disclosure.relations import find_orders, fitting_the_day, keeping_orders
from sosynth.disclosure.text import Aliases, attributes_with_aliases, find_aliases, with_aliases, withheld_text
from sosynth.disclosure.withheld import Withheld, percent
from sosynth.disclosure.words import SubjectNames
from sosynth.observations.frame import (
    SERIES,
    TEXT,
    as_frame,
    count_people,
    elapsed,
    is_phase,
    people_of,
    series_name,
)
from sosynth.observations.vocabulary import Vocabulary


@dataclass(frozen=True)
class Policy:
    """All fields are JSON, since a model file keeps it."""

    people: int
    sensors: dict[str, str]
    """Real names with their aliases."""
    attributes: dict[str, dict[str, str]]
    """Each real person's."""
    rare_properties: list[str] = field(default_factory=list)
    rare_series: list[list[str]] = field(default_factory=list)
    rare_labels: list[str] = field(default_factory=list)
    rare_states: list[str] = field(default_factory=list)
    tails: dict[str, Tails] = field(default_factory=dict)
    """By series."""
    lengths: dict[str, Tails] = field(default_factory=dict)
    """The same for how many seconds its bouts last."""
    orders: list[list[str]] = field(default_factory=list)
    """From `find_orders`."""
    min_group: int = MIN_GROUP_SIZE
    aliases: Aliases | None = None
    """Of the text that may not be shared. A model of format 1 has none."""

    def is_withheld(self, frame: pd.DataFrame) -> pd.Series:
        found = frame["property"].isin(self.rare_properties) | frame["state"].isin(self.rare_states)
        for name, period in self.rare_series:
            found |= (frame["property"] == name) & (frame["period"] == period)
        return found

    def relabelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the names that may not be shared."""
        label = frame["label"].mask(frame["label"].isin(self.rare_labels), "")
        frame = frame.assign(label=label, sensor=sensors.renamed(frame["sensor"], self.sensors))
        return with_aliases(frame, self._aliases(frame, pd.DataFrame()))

    def relabelled_attributes(self, attributes: pd.DataFrame) -> pd.DataFrame:
        return attributes_with_aliases(attributes, self._aliases(as_frame({}), attributes))

    def _aliases(self, frame: pd.DataFrame, attributes: pd.DataFrame) -> Aliases:
        if self.aliases is not None:
            return self.aliases
        # Rare text is gone by now, so what is left was either a group's or that of all the few people.
        holders_needed = 1 if self.people >= self.min_group else len(frame) + 1
        return find_aliases(frame, attributes, SubjectNames(self.attributes), holders_needed)

    def apply(self, frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        frame = self.relabelled(frame[~self.is_withheld(frame)])
        values, ends = frame["value"].copy(), frame["end"].copy()
        for key, own in frame.groupby(SERIES):
            if tails := self.tails.get(series_name(*key)):
                values[own.index] = redraw(own["value"], tails, rng)
            if tails := self.lengths.get(series_name(*key)):
                seconds = elapsed(own)
                # Never longer, so that it does not run into the next bout, and in step with a value that is its length.
                redrawn = redraw(seconds, tails, rng).mask((own["value"] * 60 - seconds).abs() < 60, values * 60)
                cut = redrawn[(redrawn < seconds) & (seconds > tails["high"])]
                ends[cut.index] = own["time"][cut.index] + pd.to_timedelta(cut.round(), "s")
        if self.lengths:  # What was measured over one bout still is.
            ends = ends.groupby([frame[name] for name in ("subject", "sensor", "time", "end")]).transform("min")
        frame = frame.assign(value=fitting_the_day(frame, keeping_orders(frame, values, self.orders)), end=ends)
        episodes = frame.groupby(["subject", "episode"], sort=False).ngroup().where(frame["episode"] != "")
        numbers = episodes.groupby(frame["subject"]).rank(method="dense").astype("Int64").astype(TEXT)
        return frame.assign(episode=("episode-" + numbers).fillna(""), offset=np.nan, end_offset=np.nan)

    def matching(self, facts: Mapping[str, str]) -> int:
        """How many real people have all of these attributes."""
        return sum(facts.items() <= person.items() for person in self.attributes.values())

    def common_attributes(self, attributes: pd.DataFrame) -> pd.DataFrame:
        """Each subject keeps its commonest attributes for as long as five real people share them all."""
        holders: dict[tuple[str, str], set[str]] = defaultdict(set)
        for person, own in self.attributes.items():
            for fact in own.items():
                holders[fact].add(person)

        @cache
        def sharing(*facts: tuple[str, str]) -> set[str]:
            return sharing(*facts[:-1]) & holders[facts[-1]] if facts[1:] else holders[facts[0]]

        def kept(values: tuple[str, ...]) -> list[str]:
            facts: dict[str, str] = {}
            for name, value in sorted(zip(attributes, values, strict=True), key=lambda fact: -len(holders[fact])):
                if len(sharing(*facts.items(), (name, value))) >= self.min_group:
                    facts[name] = value
            return [facts.get(name, "") for name in attributes]

        rows = list(attributes.itertuples(index=False, name=None))
        allowed = {row: kept(row) for row in set(rows)}
        return (
            pd.DataFrame([allowed[row] for row in rows], attributes.index, attributes.columns) if rows else attributes
        )

    def withheld(self) -> list[Withheld]:
        too_few = f"fewer than {in_words(self.min_group)} people"
        renamed = (self.aliases or {}).get("property", {})
        found = [
            Withheld("series", f"{name}: recorded by {too_few}", name, 1.0)
            for name in (series_name(renamed.get(name, name), period) for name, period in self.rare_series)
        ]
        if self.rare_labels:
            found.append(Withheld("label", f"{len(self.rare_labels)} of the activity labels: had by {too_few}"))
        if self.rare_states:
            found.append(Withheld("state", f"{len(self.rare_states)} of the sensor states: had by {too_few}"))
        found += withheld_text(self.aliases or {})
        for name, tails in self.tails.items():
            for side, scale, share in (
                ("low", tails["low_scale"], tails.get("low_share")),
                ("high", tails["high_scale"], tails.get("high_share")),
            ):
                if scale or share:
                    size = "" if share is None else f" ({percent(share)} of readings)"
                    text = f"{name}: {side} extremes that {too_few} reach{size}: redrawn from a fitted tail"
                    found.append(Withheld("tail", text, name, share, "low" if side == "low" else "high"))
        if self.sensors:
            found.append(Withheld("sensor-name", f"{len(self.sensors)} of the sensor names: replaced by numbers"))
        return found


def derive_policy(
    frame: pd.DataFrame,
    attributes: pd.DataFrame,
    vocabulary: Vocabulary | None = None,
    min_group: int = MIN_GROUP_SIZE,
    other_subjects: Iterable[str] = (),
) -> Policy:
    """Where all the data is of too few people, only names, free text and attributes are withheld.

    The names of `other_subjects`, who are not in the training data, must not leave either.
    """
    known = attributes[people_of(attributes.index.to_series().astype(TEXT)) == attributes.index]
    facts = {who: {name: value for name, value in row.items() if value} for who, row in known.to_dict("index").items()}
    count, people = count_people(frame["subject"]), people_of(frame["subject"])

    def rare(by: str | list[str]) -> list[Any]:
        counts = frame.assign(contributor=people).groupby(by)["contributor"].nunique()
        return [each for each in counts.index[counts < min_group] if each]

    rare_sensors = set(rare("sensor") if count >= min_group else ())
    subjects = {*frame["subject"].unique(), *other_subjects}
    sensor_aliases = sensors.aliases(frame["sensor"].unique(), subjects, rare_sensors)
    aliases = find_aliases(frame, attributes, SubjectNames(subjects), min_group)
    if count < min_group:
        return Policy(count, sensor_aliases, facts, min_group=min_group, aliases=aliases)
    rare_series, tails, lengths = rare(SERIES), {}, {}
    for key, own in frame[frame["value"].notna()].groupby(SERIES):
        if key not in rare_series:
            tails[series_name(*key)] = fit_tails(own["value"], people[own.index], min_group)
            if key[1] == "variable" and not is_phase(own).any():
                lengths[series_name(*key)] = fit_tails(elapsed(own), people[own.index], min_group)
    return Policy(
        count,
        sensor_aliases,
        facts,
        rare_properties=rare("property"),
        rare_series=[*map(list, rare_series)],
        rare_labels=rare("label"),
        rare_states=rare("state"),
        tails=tails,
        lengths=lengths,
        orders=list(find_orders(frame, vocabulary or Vocabulary())),
        min_group=min_group,
        aliases=aliases,
    )
