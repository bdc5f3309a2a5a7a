"""Days at one activity level, by rejection sampling: of people who have such days, and then of their days."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from sosynth.plugin import ACTIVITY_LEVEL, TEXT, Array, UsageError, Vocabulary, daily_levels

from .recordings import RecordingModel, Subjects

CANDIDATES, MIN_CANDIDATES = 3, 60
"""New people are chosen from so many times as many, and from at least so many."""
_TRIAL_DAYS = 28
"""Days are drawn in recordings of this length, side by side."""
_BATCH_ROWS = 500_000
_ROUNDS = 12
_RAREST = 0.002
"""The least share of a person's days that is searched for."""


class LevelSampler:
    def __init__(
        self, level: str, model: RecordingModel, people: Subjects, vocabulary: Vocabulary, rng: np.random.Generator
    ) -> None:
        if level not in set("01234"):
            raise UsageError(f"{ACTIVITY_LEVEL}={level}: there is no such level; give 0, 1, 2, 3 or 4")
        self._level, self._model, self._vocabulary, self._rng = int(level), model, vocabulary, rng
        self._people = replace(
            people, days=np.full(len(people), _TRIAL_DAYS), whole_recording=np.zeros(len(people), bool)
        )
        self._hits, self._tried = np.zeros((2, len(people)))
        self._batch = 4

    def sample(self, days: Array) -> tuple[pd.DataFrame, Array]:
        """Observations for subjects with so many `days`, and which of the people each is."""
        is_real = self._people.real is not None
        chosen = np.arange(len(days)) if is_real else self._choose(len(days))
        wanted, kept = days.copy(), list[pd.DataFrame]()
        for attempt in range(_ROUNDS):
            pending = np.flatnonzero(wanted)
            if not is_real and attempt == _ROUNDS // 2:  # They were chosen for a lucky day.
                chosen[pending], wanted[pending] = np.argmax(self._hits / (self._tried + _TRIAL_DAYS)), days[pending]
                kept = [rows[~rows["subject"].isin(pending)] for rows in kept]
            rate = np.maximum((self._hits + 0.5) / (self._tried + 1), _RAREST)[chosen[pending]]
            subject = pending.repeat(np.ceil(1.2 * wanted[pending] / rate / _TRIAL_DAYS).astype(int))
            for rows in self._days_at_level(chosen[subject]):
                rows = rows.assign(subject=subject[rows["subject"]])
                number = rows.groupby("subject")["day"].rank(method="dense")
                rows["day"] += len(kept) * _BATCH_ROWS * _TRIAL_DAYS  # So that no two batches share a number.
                kept.append(rows[number <= wanted[rows["subject"]]])
                wanted -= np.bincount(kept[-1].drop_duplicates("day")["subject"], minlength=len(days))
            if not wanted.any():
                return _in_succession(pd.concat(kept, ignore_index=True)), chosen
        raise self._too_rare()

    def _choose(self, count: int) -> Array:
        """People who often have such days."""
        for _ in range(_ROUNDS):
            for _ in self._days_at_level(np.arange(len(self._people))):
                pass
            if self._hits.sum() >= count:
                break
        if not self._hits.any():
            raise self._too_rare()
        order = np.argsort(self._rng.exponential(size=len(self._hits)) / np.maximum(self._hits**2, 1e-9))
        return np.resize(order[self._hits[order] > 0], count)

    def _days_at_level(self, people: Array) -> Iterator[pd.DataFrame]:
        """Of one trial for each of `people`. `subject` is the position in that, and `day` numbers the days."""
        start = 0
        while len(batch := people[start : start + self._batch]):
            made = self._model.sample(self._people.take(batch), self._rng)
            made["date"] = made["time"].dt.normalize()
            levels = daily_levels(made.astype({"subject": TEXT}), self._vocabulary)
            good = levels.index[levels == self._level].to_frame(index=False, name=["subject", "date"])
            good = good.astype({"subject": int}).sort_values(["subject", "date"], ignore_index=True)
            np.add.at(self._hits, batch[good["subject"]], 1)
            np.add.at(self._tried, batch, _TRIAL_DAYS)
            rows = made.merge(good.reset_index(names="day"))
            yield rows.assign(subject=rows["subject"] + start)
            start, self._batch = start + len(batch), max(_BATCH_ROWS * len(batch) // len(made), 1)

    def _too_rare(self) -> UsageError:
        remedy = (
            "another level" if self._people.real is None else "new people in place of --same-subjects, or another level"
        )
        return UsageError(f"{ACTIVITY_LEVEL}={self._level}: some subjects have next to no such days; ask for {remedy}")


def _in_succession(rows: pd.DataFrame) -> pd.DataFrame:
    """Moves each day by whole weeks, to the first such weekday after the subject's day before."""
    days = rows.drop_duplicates("day").sort_values(["subject", "day"]).set_index("day")
    gaps = (days.groupby("subject")["date"].diff().dt.days - 1) % 7 + 1
    dates = days.groupby("subject")["date"].transform("first") + pd.to_timedelta(
        gaps.fillna(0).groupby(days["subject"]).cumsum(), "D"
    )
    shift = rows["day"].map(dates - days["date"])
    return rows.assign(time=rows["time"] + shift, end=rows["end"] + shift).drop(columns=["day", "date"])
