"""What a model's samples may hold, worked out from its training data and applied whatever the generator."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE, in_words, sensors
from sosynth.disclosure.extremes import Tails, fit_tails, redraw
from sosynth.disclosure.relations import find_orders, fitting_the_day, keeping_orders
from sosynth.disclosure.withheld import Withheld, percent
from sosynth.observations.frame import (
    PHASES,
    SERIES,
    TEXT,
    count_people,
    elapsed,
    is_phase,
    kind_of,
    people_of,
    series_name,
)
from sosynth.observations.vocabulary import Vocabulary

_PLAIN = re.compile(r"[\w-]{1,40}( [\w-]{1,20}){0,2}")
"""An activity's or a state's name. Anything longer may be a note."""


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

    def is_withheld(self, frame: pd.DataFrame) -> pd.Series:
        found = frame["property"].isin(self.rare_properties) | frame["state"].isin(self.rare_states)
        for name, period in self.rare_series:
            found |= (frame["property"] == name) & (frame["period"] == period)
        return found

    def relabelled(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Without the names that may not be shared."""
        label = frame["label"].mask(frame["label"].isin(self.rare_labels), "")
        return frame.assign(label=label, sensor=sensors.renamed(frame["sensor"], self.sensors))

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
        found = [
            Withheld("series", f"{name}: recorded by {too_few}", name, 1.0)
            for name in (series_name(*series) for series in self.rare_series)
        ]
        if self.rare_labels:
            found.append(Withheld("label", f"{len(self.rare_labels)} of the activity labels: rare, or like free text"))
        if self.rare_states:
            found.append(Withheld("state", f"{len(self.rare_states)} of the sensor states: rare, or like free text"))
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
    frame: pd.DataFrame, attributes: pd.DataFrame, vocabulary: Vocabulary | None = None, min_group: int = MIN_GROUP_SIZE
) -> Policy:
    """Where all the data is of too few people, only names, notes and attributes are withheld."""
    known = attributes[people_of(attributes.index.to_series().astype(TEXT)) == attributes.index]
    facts = {who: {name: value for name, value in row.items() if value} for who, row in known.to_dict("index").items()}
    count, people = count_people(frame["subject"]), people_of(frame["subject"])

    def rare(by: str | list[str], contributors: pd.Series = people) -> list[Any]:
        counts = frame.assign(contributor=contributors).groupby(by)["contributor"].nunique()
        return [each for each in counts.index[counts < min_group] if each]

    rare_sensors = set(rare("sensor") if count >= min_group else ())
    aliases = sensors.aliases(frame["sensor"].unique(), frame["subject"].unique(), rare_sensors)
    if count < min_group:
        labels, states = ([text for text in frame[name].unique() if _is_note(text)] for name in ("label", "state"))
        # A home's annotators pick from a list. Elsewhere, a label that hardly recurs may be a remark.
        seldom = [] if kind_of(frame) == "home" else rare("label", frame["time"].dt.normalize())
        return Policy(
            count,
            aliases,
            facts,
            rare_labels=sorted({*labels, *seldom} - {*PHASES}),
            rare_states=states,
            min_group=min_group,
        )
    rare_series, tails, lengths = rare(SERIES), {}, {}
    for key, own in frame[frame["value"].notna()].groupby(SERIES):
        if key not in rare_series:
            tails[series_name(*key)] = fit_tails(own["value"], people[own.index], min_group)
            if key[1] == "variable" and not is_phase(own).any():
                lengths[series_name(*key)] = fit_tails(elapsed(own), people[own.index], min_group)
    return Policy(
        count,
        aliases,
        facts,
        rare_properties=rare("property"),
        rare_series=[*map(list, rare_series)],
        rare_labels=rare("label"),
        rare_states=rare("state"),
        tails=tails,
        lengths=lengths,
        orders=list(find_orders(frame, vocabulary or Vocabulary())),
        min_group=min_group,
    )


def _is_note(text: str) -> bool:
    return bool(text) and not all(_PLAIN.fullmatch(name) for name in text.split("+"))
