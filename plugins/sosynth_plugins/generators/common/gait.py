"""Walks. A cycle is a stride of one foot with the other foot's stride that starts in it, as one row of numbers.

A walker's traits are the middle and the spread of each number. Within a walker the numbers vary together, and from one
cycle to the next, as a Student copula.
"""

from typing import Self

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri, stdtr

from sosynth.plugin import (
    PHASES,
    Array,
    ModelPart,
    TooLittleDataError,
    as_frame,
    foot_of,
    is_phase,
    record_starts,
    resolution,
    round_to,
)

from .recordings import Recordings, Subjects
from .time_axis import DAY_SECONDS, MICRO, clock_times, microseconds

LEAST_CYCLES = 5
TIMING = len(PHASES) + 1
"""Each foot's first columns: the phases' shares of its stride, and how far into the cycle it starts."""
SHARES = np.linspace(0, 1, 51)
"""At which each walker's quantiles are kept."""
_FREEDOM = 4
"""Of the Student copula. An odd stride, such as a turn, is odd in many columns at once."""
_OWN_PATTERN = 0.7
"""The weight of a real walker's own correlations, beside everyone's."""
_BURN_IN = 20
_STRATIFIED = 10
"""A walk of so many cycles is spread evenly over each column's distribution."""
_BETWEEN_WALKS = 600


class GaitModel(ModelPart, tag="gait-model"):
    feet: list[list[list[str]]]
    """For each foot, its pairs of property and sensor."""
    shares: Array
    quantiles: Array
    """Walkers x `shares` x columns. Column 0 is the cycle's length in seconds."""
    patterns: list[Array]
    """For each walker, a square root of the correlations between columns."""
    common: Array
    """The same for all walkers together."""
    carry: float
    """The correlation between one cycle and the next."""
    pauses: Array
    """Quantiles of the time from the end of a cycle to the next, in cycles."""
    steps: Array
    limits: Array
    tick: float
    start: float
    has_episodes: bool

    @classmethod
    def fit(cls, recordings: Recordings, rng: np.random.Generator) -> tuple[Self, Array]:
        """The model and each walker's traits: cycles a walk, walks a day, and each column's middle and spread."""
        frame, person, vocabulary = recordings.frame, recordings.person, recordings.vocabulary
        phases = frame.assign(person=person, start=record_starts(frame))[is_phase(frame)]
        feet, cycles, values = cycles_of(phases)
        if len(values) < LEAST_CYCLES:
            raise TooLittleDataError(
                f"this generator needs at least {LEAST_CYCLES} whole strides of each foot, and has {len(values)}; "
                "import a longer walk"
            )
        walker_of, walk = (
            cycles["person"].to_numpy(),
            cycles.groupby(["subject", "episode", cycles["start"] // DAY_SECONDS]),
        )
        by_walker = [
            values[walker_of == index] if (walker_of == index).sum() > 1 else values
            for index in range(person.max() + 1)
        ]
        quantiles = np.array([_quantiles(each) for each in by_walker])
        ranks = pd.DataFrame(values).groupby(walker_of).rank() - 0.5
        scores = ndtri(ranks.to_numpy() / np.bincount(walker_of)[walker_of, None])
        pause = (walk["start"].shift(-1) - cycles["start"]) / values[:, 0] - 1
        follows = np.flatnonzero(pause.abs() < 0.01)
        carry = np.sum(scores[follows] * scores[follows + 1]) / (np.sum(scores[follows] ** 2) + 1)
        known = [vocabulary[name] for foot in feet for name, _ in foot]
        cells = np.split(values[:, _value_columns(feet)], len(known), axis=1)
        self = cls(
            feet=feet,
            shares=SHARES,
            quantiles=quantiles,
            patterns=[_root(scores[walker_of == index]) for index in range(len(by_walker))],
            common=_root(scores),
            carry=float(np.clip(carry, 0, 0.9)),
            pauses=np.nan_to_num(pause.clip(lower=0).quantile(np.linspace(0.005, 0.995, 100)).to_numpy()),
            steps=np.array([resolution(each.ravel()) for each in cells]),
            limits=np.array([[each.minimum, each.maximum] for each in known]),
            tick=min(resolution(microseconds(phases["end"]) % MICRO / MICRO), 0.01),
            start=float(walk["start"].min().mod(DAY_SECONDS).median() // 3600 * 3600),
            has_episodes=bool(phases["episode"].ne("").any()),
        )
        walks = walk.agg(person=("person", "first"), size=("person", "size")).reset_index().groupby("person")
        amounts = pd.concat([walks["size"].mean(), walks.size() / walks["start"].nunique()], axis=1)
        amounts = amounts.reindex(range(len(by_walker))).fillna(amounts.median())
        return self, np.column_stack([amounts, *self._middles_and_spreads()])

    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        traits, lengths, real, pieces = subjects.traits, subjects.days, subjects.real, []
        for position, (walker, days) in enumerate(zip(traits, lengths, strict=True)):
            for day in range(days):
                start = day * DAY_SECONDS + self.start
                for walk in range(round(walker[1])):
                    cycles = self.draw_cycles(
                        max(round(walker[0]), 2), walker[2:], None if real is None else real[position], rng
                    )
                    piece = self._walk(cycles, start, (day + 1) * DAY_SECONDS, rng)
                    pieces.append(
                        piece.assign(
                            subject=position, episode=f"walk-{day + 1}-{walk + 1}" if self.has_episodes else ""
                        )
                    )
                    start += np.ceil(np.ptp(microseconds(piece["end"])) / MICRO if len(piece) else 0) + _BETWEEN_WALKS
        made = pd.concat(pieces, ignore_index=True)
        channels = pd.DataFrame([each for foot in self.feet for each in foot], columns=["property", "sensor"])
        named = channels.iloc[made["channel"]].reset_index(drop=True).assign(period="variable")
        named["label"] = pd.Series(PHASES).array.take(made["phase"].to_numpy())
        return as_frame(pd.concat([named, made.drop(columns="subject")], axis=1)).assign(subject=made["subject"])

    def _middles_and_spreads(self) -> tuple[Array, Array]:
        low, middle, high = (self.quantiles[:, np.abs(self.shares - share).argmin()] for share in (0.05, 0.5, 0.95))
        return middle, high - low

    def _new_quantiles(self, traits: Array) -> Array:
        """The walkers' typical shape of each column, at this walker's middle and spread."""
        middle, spread = np.split(traits, 2)
        middles, spreads = (each[:, None] for each in self._middles_and_spreads())
        shapes = (self.quantiles - middles) / np.where(spreads > 0, spreads, np.inf)
        shape = shapes.sum(axis=0) / np.maximum((spreads > 0).sum(axis=0), 1)
        return np.clip(middle + shape * spread, self.quantiles.min(axis=(0, 1)), self.quantiles.max(axis=(0, 1)))

    def draw_cycles(self, count: int, traits: Array, real: int | None, rng: np.random.Generator) -> Array:
        """One walk, by a new walker with these middles and spreads or by the real walker `real`."""
        quantiles = self._new_quantiles(traits) if real is None else self.quantiles[real]
        pattern = self.common if real is None or not self.patterns[real].any() else self.patterns[real]

        def noise(root: Array) -> Array:
            return rng.standard_normal((count + _BURN_IN, len(root))) @ root

        fresh = np.sqrt(_OWN_PATTERN) * noise(pattern) + np.sqrt(1 - _OWN_PATTERN) * noise(self.common)
        scores = lfilter([np.sqrt(1 - self.carry**2)], [1, -self.carry], fresh, axis=0)[-count:]
        shares = stdtr(_FREEDOM, scores / np.sqrt(rng.chisquare(_FREEDOM, (count, 1)) / _FREEDOM))
        if count >= _STRATIFIED:
            shares = (shares.argsort(axis=0).argsort(axis=0) + rng.random(shares.shape)) / count
        return np.column_stack(
            [np.interp(share, self.shares, knots) for share, knots in zip(shares.T, quantiles.T, strict=True)]
        )

    def _walk(self, cycles: Array, start: float, midnight: float, rng: np.random.Generator) -> pd.DataFrame:
        length, pause = cycles[:, 0], rng.choice(self.pauses, len(cycles))
        pause = np.where(pause < 0.01, 0, np.maximum(pause, 0.5))
        begins = start + np.append(0, (length * (1 + pause)).cumsum()[:-1])
        pieces, column, channel = [], 1, 0
        for foot in self.feet:
            timing, column = cycles[:, column : column + TIMING], column + TIMING
            strike = np.round((begins + timing[:, -1] * length) / self.tick)
            stride = np.where(pause == 0, np.diff(strike, append=np.nan), np.nan)
            stride = np.where(np.isnan(stride), np.round(length / self.tick), stride)
            shares = timing[:, :-1].cumsum(axis=1) / timing[:, :-1].sum(axis=1, keepdims=True)
            edges = np.column_stack([np.zeros(len(cycles)), np.round(shares * stride[:, None])])
            least = np.arange(TIMING)  # Every phase lasts a tick.
            edges = np.maximum.accumulate(
                np.clip(edges - least, 0, np.maximum(stride[:, None] - len(PHASES), 0)), axis=1
            )
            edges = (edges + least + strike[:, None]) * self.tick
            today = edges[:, -1] < midnight
            times = {"time": clock_times(edges[today, :-1].ravel()), "end": clock_times(edges[today, 1:].ravel())}
            for _ in foot:
                values = np.clip(
                    round_to(cycles[today, column : column + len(PHASES)], self.steps[channel]), *self.limits[channel]
                )
                phase = np.tile(np.arange(len(PHASES)), today.sum())
                pieces.append(pd.DataFrame({**times, "value": values.ravel(), "phase": phase, "channel": channel}))
                column, channel = column + len(PHASES), channel + 1
        return pd.concat(pieces)


def cycles_of(phases: pd.DataFrame) -> tuple[list[list[list[str]]], pd.DataFrame, Array]:
    """The feet's channels, whose each whole cycle is and when it starts, and its numbers."""
    phases = phases.assign(
        start=microseconds(phases["start"]) / MICRO,
        seconds=(phases["end"] - phases["time"]).dt.total_seconds(),
        phase=pd.Index(PHASES).get_indexer(phases["label"]),
    )
    keys, feet, cycles = ["person", "subject", "episode", "start"], list[list[list[str]]](), pd.DataFrame()
    codes, sensors = pd.factorize(phases["sensor"])
    for foot, rows in phases.groupby(foot_of(pd.Series(sensors)).to_numpy()[codes]):
        channels = sorted(set(rows.groupby(["property", "sensor"]).groups))
        seconds = rows.pivot_table("seconds", keys, "phase").reindex(columns=range(len(PHASES))).dropna()
        values = rows.pivot_table("value", keys, ["property", "sensor", "phase"])
        values = values.reindex(
            seconds.index, columns=[(*each, phase) for each in channels for phase in range(len(PHASES))]
        )
        values = values.fillna(values.groupby("person").transform("median")).fillna(values.median()).fillna(0)
        length = seconds.sum(axis=1)
        numbers = np.column_stack([seconds.div(length, axis=0), np.zeros(len(length)), values])
        strides = pd.DataFrame(numbers, seconds.index).add_prefix(f"{foot} ").reset_index().sort_values("start")
        if feet:
            strides = strides.assign(strike=strides["start"])
            cycles = pd.merge_asof(cycles, strides, on="start", by=keys[:3], direction="forward")
            into = (cycles.pop("strike") - cycles["start"]) / cycles["length"]
            cycles = cycles.assign(**{f"{foot} {len(PHASES)}": into})[into < 1]
        else:
            cycles = strides
            cycles.insert(len(keys), "length", length.to_numpy()[cycles.index])
        feet.append([list(each) for each in channels])
    cycles = cycles.sort_values(keys, ignore_index=True)
    return feet, cycles[keys], cycles.drop(columns=keys).to_numpy(float)


def _value_columns(feet: list[list[list[str]]]) -> Array:
    is_value = [False, *(flag for foot in feet for flag in [False] * TIMING + [True] * len(PHASES) * len(foot))]
    return np.flatnonzero(is_value)


def _quantiles(values: Array) -> Array:
    """They stop short of a walker's most extreme strides."""
    return np.quantile(values, SHARES.clip(0.5 / len(values), 1 - 0.5 / len(values)), axis=0)


def _root(scores: Array) -> Array:
    """A matrix whose product with white noise has the correlations of `scores`."""
    root = np.linalg.qr(scores, mode="r") if len(scores) else scores
    return (root / np.maximum(np.linalg.norm(root, axis=0), 1e-9)).astype(np.float32)
