"""People as rows of attributes and traits: of real people for the queries, and of new ones for a sample."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtri

from sosynth.dp.dynamics import FEWEST_READINGS, Channel, channel_traits
from sosynth.dp.people import DAY, People, Series, numbers_in
from sosynth.dp.release import CATEGORY, NUMBER, PRESENT, SPAN, Variable
from sosynth.dp.schedules import Schedule, reading_counts, schedule_traits
from sosynth.dp.traits import AXES
from sosynth.observations.frame import TEXT
from sosynth.parts import Array

Traits = dict[tuple[str, str], Array]
"""By trait and owner, a number for each person: a position on the trait's axis, if it has one."""


def real_traits(people: People, schedules: Mapping[str, Schedule], channels: Mapping[str, Channel]) -> Traits:
    found = {name: schedule_traits(people, Series(*each.series), each.step) for name, each in schedules.items()}
    traits = {
        (PRESENT, name): np.isfinite(own["sparsity" if schedules[name].step else "count"]) * 1.0
        for name, own in found.items()
    }
    owned = [*found.items(), *((name, channel_traits(people, channel)) for name, channel in channels.items())]
    traits |= {(trait, name): AXES[trait].position(values) for name, own in owned for trait, values in own.items()}
    return traits | {(SPAN, ""): people.span / DAY}


def real_values(people: People, traits: Traits, variables: Sequence[Variable]) -> Array:
    """A column for each variable, with NaN where it is undefined."""
    columns, earlier = [], dict[str, list[str]]()
    for variable in variables:
        if variable.trait == CATEGORY:
            texts, passed = people.attribute(variable.owner), earlier.setdefault(variable.owner, [])
            texts = texts.where(texts.isin([each.category for each in variables if each.owner == variable.owner]), "")
            columns.append(np.where(texts.isin(passed), np.nan, texts == variable.category))
            passed.append(variable.category)
        elif variable.trait == NUMBER:
            columns.append(numbers_in(people.attribute(variable.owner)))
        else:
            columns.append(traits[variable.trait, variable.owner])
    return np.column_stack(columns)


@dataclass(frozen=True)
class Cohort:
    """New people, before they have any reading."""

    variables: Sequence[Variable]
    values: Array
    """A row for each person and a column for each variable, unrounded."""
    start: Array
    span: Array

    @classmethod
    def from_scores(cls, variables: Sequence[Variable], scores: Array, start: Array) -> "Cohort":
        """From normal scores. A category gets its share of the people who have no earlier one, whoever those are."""
        values, undecided = np.zeros(scores.shape), dict[str, Array]()
        for index, each in enumerate(variables):
            values[:, index] = each.marginal.unrounded(scores[:, index])
            if each.trait == CATEGORY:
                rows = undecided.get(each.owner, np.arange(len(scores)))
                ranks = (scores[rows, index].argsort().argsort() + 0.5) / max(len(rows), 1)
                values[rows, index] = each.marginal.value(ndtri(ranks))
                undecided[each.owner] = rows[values[rows, index] == 0]
        position = next(index for index, each in enumerate(variables) if each.trait == SPAN)
        return cls(variables, values, start, values[:, position].round(variables[position].marginal.decimals) * DAY)

    def take(self, rows: Array | slice) -> "Cohort":
        return Cohort(self.variables, self.values[rows], self.start[rows], self.span[rows])

    def traits(self, owner: str) -> dict[str, Array]:
        """Those of a schedule and of the channel of the same name."""
        return {
            each.trait: AXES[each.trait].value(column) if each.trait in AXES else column.round()
            for each, column in zip(self.variables, self.values.T, strict=True)
            if each.owner == owner and not each.is_attribute
        }

    def counts(self, name: str, schedule: Schedule) -> Array:
        """Of each person's readings on a schedule."""
        traits = self.traits(name)
        return reading_counts(schedule, self.start, self.span, traits) * (traits.get(PRESENT, 1) > 0)

    def attributes(self) -> pd.DataFrame:
        columns: dict[str, Array] = {}
        for each, column in zip(self.variables, self.values.T, strict=True):
            if each.trait == NUMBER:
                columns[each.owner] = np.char.mod(
                    f"%.{each.marginal.decimals}f", column.round(each.marginal.decimals) + 0
                )
            elif each.trait == CATEGORY:
                so_far = columns.setdefault(each.owner, np.full(len(column), None, object))
                so_far[pd.isna(so_far) & (column > 0.5)] = each.category
        return pd.DataFrame(dict(sorted(columns.items())), index=range(len(self.values))).astype(TEXT)

    def defined(self, schedules: Mapping[str, Schedule], channels: Mapping[str, Channel]) -> Array:
        """Where `real_values` would not be NaN for these people."""
        counts = {name: self.counts(name, schedule) for name, schedule in schedules.items()}
        defined, undecided = np.ones(self.values.shape, bool), dict[str, Array]()
        for index, each in enumerate(self.variables):
            if each.trait == CATEGORY:
                defined[:, index] = undecided.get(each.owner, True)
                undecided[each.owner] = defined[:, index] & (self.values[:, index] <= 0.5)
            elif each.trait in FEWEST_READINGS:
                defined[:, index] = counts[channels[each.owner].schedule] >= FEWEST_READINGS[each.trait]
            elif each.trait in AXES:
                defined[:, index] = counts[each.owner] > 0
        return defined
