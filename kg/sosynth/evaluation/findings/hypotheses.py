"""The effects that an analyst might look for in a study, each with its name in words."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.attributes import as_numbers, common_values, is_quantity
from sosynth.evaluation.findings.summaries import FOLLOW_UP, Summary

MISSED = Summary("follow-up", "missed")
"""The percentage of a full follow-up that a person lacks."""

_MAX_GROUPS = 8
"""Of one attribute."""
_PEOPLE_PER_COVARIATE = 10
"""With fewer, no effect is adjusted for the other attributes."""
_NAMES = {
    "level": "mean {0}",
    "spread": "variability of {0}",
    "low": "lows of {0}",
    "high": "highs of {0}",
    "change": "change in {0} over time",
    "bend": "mid-course rise of {0}",
    "afternoon": "{0}, afternoon minus night",
    "evening": "{0}, evening minus morning",
    "weekend": "{0}, weekend minus weekdays",
    "regularity": "day-to-day regularity of {0}",
    "persistence": "persistence of {0}",
    "count": "number of {0} readings",
    "follow-up": "days of follow-up",
    "same-hour": "{0} with {1} in the same hour",
    "same-day": "{0} with {1} on the same day",
    "next-day": "{0} with the next day's {1}",
}
_COURSE = ("change", "bend")
_RHYTHM = ("afternoon", "evening", "weekend")
_WITHIN = ("same-hour", "same-day", "next-day")
_PRIMARY = ("level", "change", "follow-up", "same-hour", "same-day")
"""The measures that studies most often report."""
CORRELATION = "r"


class Covariate(NamedTuple):
    """An attribute as a number: 1 for the people of one group and 0 for the rest, or a quantity in steps."""

    attribute: str
    group: str | None = None
    step: float = 1.0
    rest: str = "the rest"

    def values(self, attributes: pd.DataFrame) -> pd.Series:
        texts = attributes[self.attribute]
        return as_numbers(texts) / self.step if self.group is None else (texts == self.group).where(texts != "") * 1.0

    def __str__(self) -> str:
        if self.group is None:
            return f"by {self.attribute} (per {self.step:g})"
        return f"by {self.attribute} ({self.group} minus {self.rest})"


Column = Summary | Covariate


@dataclass(frozen=True)
class Hypothesis:
    topic: str
    title: str
    unit: str
    primary: bool
    method: Literal["mean", "slope", "correlation"]
    y: Column
    x: Column | None = None
    adjusted: bool = False
    """For the attributes other than that of `x`."""


def covariates(attributes: pd.DataFrame, min_group: int) -> Iterator[Covariate]:
    for name, texts in attributes.items():
        if is_quantity(texts):
            yield Covariate(str(name), step=10.0 ** np.round(np.log10(as_numbers(texts).std())))
            continue
        groups = common_values(texts, min_group)
        if len(groups) == 2 == texts[texts != ""].nunique():
            first, second = sorted(groups)
            yield Covariate(str(name), first, rest=second)
        elif len(groups) > 1:
            yield from (Covariate(str(name), group) for group in sorted(groups[:_MAX_GROUPS]))


def hypotheses(columns: Sequence[Column], units: Mapping[str, str], n_people: int) -> list[Hypothesis]:
    """`units` has each variable's."""
    summaries = [each for each in columns if isinstance(each, Summary)]
    attributes = [each for each in columns if isinstance(each, Covariate)]
    own = [each for each in summaries if each.measure not in _WITHIN and each != MISSED]
    crude = [_by_attribute(summary, attribute, units) for attribute, summary in product(attributes, own)]
    several = len({each.attribute for each in attributes}) > 1
    adjustable = crude if several and n_people >= _PEOPLE_PER_COVARIATE * len(attributes) else []
    return [
        *_overall(summaries, units),
        *crude,
        *(replace(each, title=f"{each.title}, adjusted", adjusted=True) for each in adjustable if each.primary),
        *_between_attributes(attributes),
        *_between_people(own),
    ]


def _name(summary: Summary) -> str:
    return _NAMES[summary.measure].format(summary.variable, summary.other)


def _unit(summary: Summary, units: Mapping[str, str]) -> str:
    if summary.measure in (*_WITHIN, "regularity", "persistence"):
        return CORRELATION
    return {"count": "", "follow-up": "days"}.get(summary.measure, units.get(summary.variable, ""))


def _overall(summaries: Sequence[Summary], units: Mapping[str, str]) -> Iterator[Hypothesis]:
    topics = {
        **dict.fromkeys(_COURSE, "change over time"),
        **dict.fromkeys(_RHYTHM, "daily and weekly rhythms"),
        **dict.fromkeys(_WITHIN, "associations within people"),
    }
    for each in summaries:
        if each == MISSED:
            yield Hypothesis("dropout", "follow-up missed by the average person", "%", False, "mean", each)
        elif each.measure in topics:
            yield Hypothesis(
                topics[each.measure], _name(each), _unit(each, units), each.measure in _PRIMARY, "mean", each
            )


def _by_attribute(summary: Summary, covariate: Covariate, units: Mapping[str, str]) -> Hypothesis:
    topic = f"{'change over time' if summary.measure in _COURSE else 'differences'} by {covariate.attribute}"
    unit = _unit(summary, units)
    return Hypothesis(
        "dropout" if summary == FOLLOW_UP else topic,
        f"{_name(summary)}, {covariate}",
        "" if unit == CORRELATION else unit,  # A difference of two correlations is none itself.
        summary.measure in _PRIMARY,
        "slope",
        summary,
        covariate,
    )


def _between_attributes(attributes: Sequence[Covariate]) -> Iterator[Hypothesis]:
    for pair in combinations(attributes, 2):
        if pair[0].attribute != pair[1].attribute:
            title = " with ".join(f"{each.attribute} {each.group or ''}".strip() for each in pair)
            yield Hypothesis("associations between attributes", title, CORRELATION, False, "correlation", *pair)


def _between_people(summaries: Sequence[Summary]) -> Iterator[Hypothesis]:
    """The same measure of two variables, and each level with every summary that it does not partly determine."""
    for one, other in combinations(summaries, 2):
        measures = {one.measure, other.measure}
        coupled = one.variable == other.variable and measures.isdisjoint(("change", "count"))
        # Lows and highs repeat the levels, and two counts mostly the follow-up.
        redundant = coupled or measures == {"count"} or not measures.isdisjoint(("low", "high"))
        if (len(measures) == 1 or "level" in measures) and not redundant:
            topic = "dropout" if "follow-up" in measures else "associations between people"
            primary = measures <= {"level", "follow-up"}
            yield Hypothesis(
                topic, f"{_name(one)} with {_name(other)}", CORRELATION, primary, "correlation", one, other
            )
