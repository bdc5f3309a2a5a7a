"""What a model's samples may hold, worked out from its training data and applied whatever the generator."""

from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE, in_words, sensors
from sosynth.disclosure.attributes import attribute_text, shared_attributes, withheld_attributes
from sosynth.disclosure.clock_times import half_hours, rare_half_hours
from sosynth.disclosure.extremes import Tails, fenced, fit_tails, redraw
from sosynth.disclosure.relations import SeriesConstraints, find_series_constraints, with_constraints
from sosynth.disclosure.text import Aliases, attributes_with_aliases, find_aliases, with_aliases, withheld_text
from sosynth.disclosure.withheld import Withheld, percent, share_of
from sosynth.disclosure.words import SubjectNames
from sosynth.observations.follow_up import FollowUpEnd, time_spans
from sosynth.observations.frame import (
    DAY,
    SERIES,
    TEXT,
    as_frame,
    count_people,
    elapsed,
    is_phase,
    people_of,
    period_length,
    series_name,
)
from sosynth.observations.vocabulary import Vocabulary
from sosynth.parts import ModelPart

_LENGTH_TOLERANCE = 2
"""A recording stands out once it is this many times as long as those that enough people reach."""


class Policy(ModelPart, tag="policy"):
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
    rare_times: dict[str, list[int]] = field(default_factory=dict)
    """By series, the half hours of the day around which too few people record it."""
    rare_time_shares: dict[str, float] = field(default_factory=dict)
    constraints: list[SeriesConstraints] = field(default_factory=list)
    longest_days: int | None = None
    """Of the recordings that enough people reach."""
    min_group: int = MIN_GROUP_SIZE
    aliases: Aliases | None = None
    """Of the text that may not be shared. A model of format 1 has none."""
    follow_up_ends: list[FollowUpEnd] = field(default_factory=list)

    def is_withheld(self, frame: pd.DataFrame) -> pd.Series:
        found = frame["property"].isin(self.rare_properties) | frame["state"].isin(self.rare_states)
        for name, period in self.rare_series:
            found |= (frame["property"] == name) & (frame["period"] == period)
        return found | self._at_rare_times(frame)

    def _at_rare_times(self, frame: pd.DataFrame) -> np.ndarray:
        found = np.zeros(len(frame), bool)
        for key, rows in frame.groupby(SERIES).indices.items() if self.rare_times else ():
            if rare := self.rare_times.get(series_name(*key)):
                found[rows] = np.isin(half_hours(frame["time"].iloc[rows]), rare)
        return found

    def bounded(self, frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
        """See `Training.bounded`."""
        if self.longest_days is None:
            return frame
        day = frame["time"].dt.normalize().groupby(frame["subject"]).rank(method="dense")
        stands_out = day.groupby(frame["subject"]).transform("max") > _LENGTH_TOLERANCE * self.longest_days
        dropped = (stands_out & (day > self.longest_days)) | self.is_withheld(frame)
        for key, rows in frame.groupby(SERIES):
            if tails := self.tails.get(series_name(*key)):
                usual = rows["value"].groupby(rows["subject"]).median().dropna()
                dropped.loc[
                    rows.index[rows["subject"].isin(usual.index[(fenced(usual, tails) - usual).abs() > tails["step"]])]
                ] = True
        return self._with_tails(frame[~dropped] if dropped.any() else frame, fenced, vocabulary)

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

    def _with_tails(
        self, frame: pd.DataFrame, change: Callable[[pd.Series, Tails], pd.Series], vocabulary: Vocabulary
    ) -> pd.DataFrame:
        """With `change` applied to the values of each series and the lengths of its bouts, and constraints restored."""
        values, ends = frame["value"].to_numpy(copy=True), frame["end"].copy()
        for key, rows in frame.groupby(SERIES).indices.items():
            if tails := self.tails.get(series_name(*key)):
                values[rows] = change(frame["value"].iloc[rows], tails)
            if tails := self.lengths.get(series_name(*key)):
                seconds = elapsed(bouts := frame.iloc[rows])
                # Never longer, so that it does not run into the next bout.
                cut = (seconds - change(seconds, tails))[seconds > tails["high"]].clip(lower=0)
                ends[cut.index] = bouts["end"][cut.index] - pd.to_timedelta(cut.round(), "s")
        if self.lengths:  # What was measured over one bout still is.
            bout = [frame[name] for name in ("subject", "sensor", "time", "end")]
            ends = ends.groupby(bout, dropna=False).transform("min")
        return with_constraints(frame, frame.assign(value=values, end=ends), self.constraints, vocabulary)

    def apply(
        self, frame: pd.DataFrame, rng: np.random.Generator, vocabulary: Vocabulary | None = None
    ) -> pd.DataFrame:
        """A sample's observations as they may be shared."""
        frame = frame[~self.is_withheld(frame)]
        frame = self.relabelled(self._with_tails(frame, partial(redraw, rng=rng), vocabulary or Vocabulary()))
        episodes = frame.groupby(["subject", "episode"], sort=False).ngroup().where(frame["episode"] != "")
        numbers = episodes.groupby(frame["subject"]).rank(method="dense").astype("Int64").astype(TEXT)
        return frame.assign(episode=("episode-" + numbers).fillna(""), offset=np.nan, end_offset=np.nan)

    def matching(self, facts: Mapping[str, str]) -> int:
        """How many real people have all of these attributes."""
        return sum(facts.items() <= person.items() for person in self.attributes.values())

    def apply_to_attributes(
        self, attributes: pd.DataFrame, frame: pd.DataFrame, conditions: Container[str], rng: np.random.Generator
    ) -> pd.DataFrame:
        """Nobody's follow-up ends before their observations in `frame` do, unless one of the `conditions` says so."""
        real = self.real_attributes()
        shared = shared_attributes(attributes, real, self.min_group, rng)
        for end in self.follow_up_ends:
            if (name := end.attribute) in shared and name not in conditions:
                values, known = (pd.to_numeric(each[name]).astype(float).to_numpy() for each in (shared, real))
                shared[name] = attribute_text(end.reassigned(values, time_spans(frame).reindex(shared.index)), known)
        return self.relabelled_attributes(shared.astype(attributes.dtypes))

    def real_attributes(self) -> pd.DataFrame:
        return pd.DataFrame(self.attributes.values(), list(self.attributes), dtype=object).fillna("")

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
        found += withheld_attributes(self.real_attributes(), self.min_group)
        for name, size in self.rare_time_shares.items():
            text = f"{name}: times of day at which {too_few} record it ({percent(size)} of readings): left out"
            found.append(Withheld("clock-time", text, name, size))
        for name, tails in self.tails.items():
            for side, scale, share in (
                ("low", tails["low_scale"], tails.get("low_share")),
                ("high", tails["high_scale"], tails.get("high_share")),
            ):
                if scale or share:
                    amount = "" if share is None else f" ({percent(share)} of readings)"
                    text = f"{name}: {side} extremes that {too_few} reach{amount}: redrawn from a fitted tail"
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
    count, people = count_people(frame["subject"]), _person_numbers(frame["subject"])

    def rare(by: str | list[str]) -> list[Any]:
        counts = frame.assign(contributor=people).groupby(by)["contributor"].nunique()
        return [each for each in counts.index[counts < min_group] if each]

    rare_sensors = set(rare("sensor") if count >= min_group else ())
    subjects = {*frame["subject"].unique(), *other_subjects}
    sensor_aliases = sensors.aliases(frame["sensor"].unique(), subjects, rare_sensors)
    aliases = find_aliases(frame, attributes, SubjectNames(subjects), min_group)
    if count < min_group:
        return Policy(count, sensor_aliases, facts, min_group=min_group, aliases=aliases)
    days = frame["time"].dt.normalize().groupby(frame["subject"]).nunique()
    policy = Policy(
        count,
        sensor_aliases,
        facts,
        rare_properties=rare("property"),
        rare_series=[*map(list, rare(SERIES))],
        rare_labels=rare("label"),
        rare_states=rare("state"),
        constraints=list(find_series_constraints(frame, vocabulary or Vocabulary())),
        longest_days=int(days.nlargest(min_group).iloc[-1]),
        min_group=min_group,
        aliases=aliases,
    )
    for key, rows in frame.groupby(SERIES):
        if list(key) not in policy.rare_series:
            _add_series(policy, series_name(*key), rows, people[rows.index])
    return policy


def _add_series(policy: Policy, name: str, rows: pd.DataFrame, people: pd.Series) -> None:
    period, is_gait, numeric = rows["period"].iloc[0], is_phase(rows).any(), rows["value"].notna()
    if numeric.any():
        policy.tails[name] = fit_tails(rows.loc[numeric, "value"], people[numeric], policy.min_group)
    if period == "variable" and not is_gait:
        policy.lengths[name] = fit_tails(elapsed(rows), people, policy.min_group)
    times = rows["time"].dropna()
    if is_gait or times.empty or (period_length(period) or DAY / 2) >= DAY:
        return
    if rare := rare_half_hours(times, people[times.index], policy.min_group):
        policy.rare_times[name] = rare
        if (is_rare := pd.Series(np.isin(half_hours(times), rare), times.index)).any():
            policy.rare_time_shares[name] = share_of(is_rare, people[times.index])


def _person_numbers(subjects: pd.Series) -> pd.Series:
    codes, names = pd.factorize(subjects)
    return pd.Series(pd.factorize(people_of(pd.Series(names)))[0][codes], subjects.index)
