"""Keeps some people, and some days of the others, from the generator, so that evaluation has unseen data."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sosynth.defaults import DEFAULT_SHARE
from sosynth.errors import UsageError
from sosynth.observations.frame import CLOCK, UNKNOWN_PREFIX, people_of, record_starts

MAX_SHARE = 0.5
ENOUGH_PEOPLE = 12
_PEOPLE_PART = 0.6
"""How much of the share is whole people. A membership attack needs all the non-members that it can get."""


@dataclass(frozen=True)
class Split:
    people: list[str] = field(default_factory=list)
    """Held out whole."""
    kept: dict[str, tuple[str, str]] = field(default_factory=dict)
    """For other subjects, when their first and last training records start."""

    def is_unseen(self, table: pd.DataFrame) -> pd.Series:
        if not self.kept:
            return table["subject"].isin(self.people)
        bounds = pd.DataFrame.from_dict(self.kept, orient="index", columns=["first", "last"]).astype(CLOCK)
        first, last = (bounds[name].reindex(table["subject"]).to_numpy() for name in bounds)
        starts = _starts(table)
        return table["subject"].isin(self.people) | (starts < first) | (starts > last)

    def to_json(self) -> dict[str, Any]:
        return {"people": self.people, "kept": self.kept}


def check_share(share: float) -> None:
    if not 0 <= share <= MAX_SHARE:
        raise UsageError(f"--holdout is a share from 0 to {MAX_SHARE}, not {share}")


def share_that_leaves_out(count: int, people: int) -> float:
    """The usual share, or in whole per cent a larger one, that holds out so many of the people whole."""
    needed = math.ceil(100 * count / people / _PEOPLE_PART) / 100
    return needed if DEFAULT_SHARE < needed <= MAX_SHARE else DEFAULT_SHARE


def draw_split(tables: Iterable[pd.DataFrame], share: float, rng: np.random.Generator) -> Split:
    """The tables have `subject` and `time`. Days go from the start or the end, so the rest has no made-up gap."""
    if not share:
        return Split()
    records = pd.concat(each[["subject"]].assign(start=_starts(each)).dropna().drop_duplicates() for each in tables)
    subjects = records["subject"].drop_duplicates().sort_values()
    unknown = people_of(subjects) == UNKNOWN_PREFIX
    # One non-member is too few for a membership attack, and would be missed by the test that takes its place.
    known = int((~unknown).sum())
    is_enough = known >= ENOUGH_PEOPLE and round(known * share * _PEOPLE_PART) > 1
    people = _draw(subjects[~unknown], share * _PEOPLE_PART, rng) if is_enough else []
    rest = records[~records["subject"].isin([*people, *subjects[unknown]])]
    held = len(records) - unknown.sum() - len(rest)
    day_share = np.clip((share * (len(rest) + held) - held) / max(len(rest), 1), share / 4, share)
    kept = {}
    for subject, starts in rest.sort_values(["subject", "start"]).groupby("subject")["start"]:
        count = min(int(len(starts) * day_share + rng.random()), len(starts) - 1)
        seen = starts.iloc[count:] if rng.random() < 0.5 else starts.iloc[: len(starts) - count]
        if count:
            kept[subject] = (seen.iloc[0].isoformat(), seen.iloc[-1].isoformat())
    return Split(people + _draw(subjects[unknown], share, rng), kept)


def _draw(subjects: pd.Series, share: float, rng: np.random.Generator) -> list[str]:
    return sorted(subjects.iloc[rng.permutation(len(subjects))[: round(len(subjects) * share)]])


def _starts(table: pd.DataFrame) -> pd.Series:
    return record_starts(table) if {"label", "end", "sensor", "episode"} <= set(table) else table["time"].dt.normalize()
