"""What all generators of unconnected daily records share. Such a generator only learns and draws a table of numbers."""

from abc import abstractmethod

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from sosynth.plugin import (
    DAY,
    FRESH_START,
    Generator,
    NormalScores,
    Request,
    Sample,
    SosynthError,
    State,
    TooLittleDataError,
    Training,
    count_people,
    find_budget,
    from_daily_records,
    resolution,
    round_to,
)

MIN_RECORDS = 20
_DAY_MINUTES = 1440
_COMMON = 0.02
_TRIES = 20


class RecordGenerator(Generator):
    """Fills each subject's days independently, with records in the range and resolution of the real ones."""

    view = "daily"
    kinds = ("daily",)

    @abstractmethod
    def learn(self, records: pd.DataFrame, training: Training, rng: np.random.Generator) -> State:
        """`records` is indexed by subject, with a column for each property. NaN is a missing cell."""

    @abstractmethod
    def draw(self, state: State, count: int, rng: np.random.Generator) -> np.ndarray:
        """`count` rows in the columns of `records`, with NaN for a missing cell. Range and rounding are seen to."""

    def fit(self, training: Training, rng: np.random.Generator) -> State:
        records = training.table.drop(columns="time").set_index("subject").dropna(axis=1, how="all").astype(float)
        if len(records) < MIN_RECORDS:
            raise TooLittleDataError(
                f"this generator needs at least {MIN_RECORDS} daily records to train on, and has {len(records)}; "
                "import more days, or use the default generator"
            )
        observed = [training.vocabulary[name] for name in records]
        durations = [each.name for each in observed if each.cumulative and each.unit == "min"]
        return {
            "properties": list(records),
            "low": records.min().to_numpy(),
            "high": records.max().to_numpy(),
            "steps": [max(resolution(records[each.name].to_numpy()), float(each.whole)) for each in observed],
            "day_parts": _day_parts(records[durations]),
            "model": self.learn(records, training, rng),
        }

    def sample(self, state: State, request: Request, rng: np.random.Generator) -> Sample:
        days = np.array(list(request.days.values()))
        records = _made_valid(self._filled(state, int(days.sum()), rng), state)
        # Were all to start on a Monday, subjects of one day each would have no other weekday.
        first = rng.integers(7, size=len(days)) - (days.cumsum() - days)
        time = FRESH_START + DAY * (np.arange(len(records)) + first.repeat(days))
        return Sample(from_daily_records(records.assign(subject=np.repeat(list(request.days), days), time=time)))

    def _filled(self, state: State, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """A record with every cell missing would be a day lost, so it is drawn again."""
        values = np.empty((0, len(state["properties"])))
        for attempt in range(_TRIES):
            drawn = self.draw(state["model"], count + 100 * attempt, rng)
            values = np.vstack([values, drawn[~np.isnan(drawn).all(axis=1)]])
            if len(values) >= count:
                return pd.DataFrame(values[:count], columns=state["properties"])
        raise SosynthError("the model makes almost only empty records; train it for longer, or use another generator")


def _day_parts(durations: pd.DataFrame) -> list[str]:
    """Durations that together fit into a day in nearly all real records, the longest first."""
    if durations.columns.empty:
        return []
    names = durations.mean().sort_values(ascending=False, kind="stable").index
    budget = find_budget(durations[names].to_numpy(), 0, list(range(1, len(names))), _DAY_MINUTES)
    return list(names[sorted(budget.columns)])


def _made_valid(records: pd.DataFrame, state: State) -> pd.DataFrame:
    steps = dict(zip(records, state["steps"], strict=True))
    for name, low, high in zip(steps, state["low"], state["high"], strict=True):
        records[name] = round_to(records[name].to_numpy().clip(low, high), steps[name])
    for name in state["day_parts"]:
        excess = (records[state["day_parts"]].sum(axis=1) - _DAY_MINUTES).to_numpy().clip(0)
        cut = np.ceil(excess / steps[name] - 1e-6) * steps[name]
        records[name] = round_to((records[name].to_numpy() - cut).clip(0), steps[name])
    return records


def enough_people(subjects: pd.Index, everyone: pd.Index, min_group: int) -> bool:
    """Whether what these subjects have in common singles nobody out, as far as the size of the data set allows."""
    return count_people(subjects.to_series()) >= min(min_group, count_people(everyone.to_series()))


def common_values(column: pd.Series, min_group: int) -> list[float]:
    """Values that many records have exactly, such as zero. One person's own, such as resting calories, are not."""
    known = column.dropna()
    counts = known.value_counts()
    frequent = counts.index[counts >= max(3, _COMMON * len(known))]
    return sorted(
        each for each in frequent if each == 0 or enough_people(known.index[known == each], known.index, min_group)
    )


def fit_marginal(column: pd.Series, min_group: int) -> State:
    """A column's distribution as knots of value and normal score. A common value keeps its whole share."""
    known = np.sort(column.dropna().to_numpy())
    smooth, common = NormalScores.fit(known), np.array(common_values(column, min_group))
    free = ~np.isin(smooth.values, common)
    edges = [np.searchsorted(known, common, side) / len(known) for side in ("left", "right")]
    scores = np.concatenate([smooth.scores[free], ndtri(np.concatenate(edges).clip(1e-9, 1 - 1e-9))])
    return {"values": np.sort(np.concatenate([smooth.values[free], common, common])), "scores": np.sort(scores)}


def from_scores(marginal: State, scores: np.ndarray) -> np.ndarray:
    """Standard normal scores as values of the column."""
    return np.interp(ndtr(scores), ndtr(marginal["scores"]), marginal["values"])


def normal_scores(values: np.ndarray, tiebreak: np.ndarray) -> np.ndarray:
    """One column's ranks as standard normal scores, with equal values in the order of `tiebreak`. NaN stays."""
    count = int(np.isfinite(values).sum())
    scores = np.full(len(values), np.nan)
    scores[np.lexsort([tiebreak, values])[:count]] = ndtri((np.arange(count) + 0.5) / count)
    return scores
