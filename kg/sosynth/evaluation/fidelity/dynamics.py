"""Fidelity of each series in time: its profile, its memory and when it is sampled."""

from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
from scipy.stats import rankdata

from sosynth.evaluation.bootstrap import Chance, Check
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric
from sosynth.evaluation.sides import Series, Side, Sides
from sosynth.evaluation.statistics import Array, binned_ks, crosstab, lagged, sums
from sosynth.observations.frame import PHASES

_MEAN = Check("hourly-mean", "Mean by hour of the day (error in standard deviations)", 0.15, 0.25)
_SPREAD = Check("hourly-spread", "Spread by hour of the day (error in standard deviations)", 0.25)
_CURVE = Check("gait-curve", "Mean by sensor and gait phase (error in standard deviations)", 0.15, 0.3)
_AUTOCORRELATION = Check("autocorrelation", "Correlation of each value with the next (difference)", 0.15, 0.4)
_MEMORY = Check("memory", "How much nearer the next value is than the fifth next (difference)", 0.2, 0.4)
_GAPS = Check("sampling-gaps", "Time between observations (Kolmogorov-Smirnov distance)", 0.15, 0.4)
_FEWEST = 20
_FEWEST_PAIRS = 50


def dynamics_metrics(sides: Sides, chance: Chance, series: Series) -> Iterator[Metric]:
    if not series.daily and sides.kind != "gait":
        yield from _hourly(sides, chance, series)
    yield from _memory(chance, series)

    def gaps(side: Side) -> tuple[Array, Array]:
        at, stream, unit = (side.of(series)[name].to_numpy() for name in ("at", "stream", "unit"))
        return at - lagged(at, stream, 1), unit

    yield judge_durations(chance, _GAPS, gaps, series)


def judge_durations(
    chance: Chance, check: Check, durations: Callable[[Side], tuple[Array, Array]], series: Series | None = None
) -> Metric:
    """Bins are a quarter of an octave wide, with the real median in the middle of one, so clock jitter is no error."""
    real = durations(chance.sides.real)[0]
    median = np.median(real[real > 0]) if (real > 0).any() else 1.0

    def histograms(side: Side) -> Array:
        seconds, unit = durations(side)
        known = np.isfinite(seconds)
        bins = np.round(4 * np.log2(np.maximum(seconds[known], 0) / median)).clip(-50, 50).astype(int) + 50
        return crosstab(unit[known], side.units, bins, 101)

    return chance.judge(check, histograms, binned_ks, series)


def _hourly(sides: Sides, chance: Chance, series: Series) -> Iterator[Metric]:
    real = sides.real.of(series)["value"].to_numpy()

    @cache
    def totals(side: Side) -> Array:
        unit, hour, value = (side.of(series)[name].to_numpy() for name in ("unit", "hour", "value"))
        scaled = (value - real.mean()) / real.std()
        return np.stack([crosstab(unit, side.units, hour, 24, scaled**power) for power in range(3)], axis=1)

    yield chance.judge(_MEAN, totals, _profile_error, series)
    yield chance.judge(_SPREAD, totals, partial(_profile_error, spread=True), series)


def gait_curve(records: Records, chance: Chance) -> Metric:
    scale = np.nanstd(records.curves(records.sides.real), axis=(0, 2)).repeat(len(PHASES))

    def totals(side: Side) -> Array:
        cells = records.means(side) / scale
        known = np.isfinite(cells)
        return np.stack([sums(side.record_unit, side.units, *each.T) for each in (known, np.where(known, cells, 0))], 1)

    return chance.judge(_CURVE, totals, _profile_error)


def _profile_error(first: Array, second: Array, spread: bool = False) -> Array:
    """The root mean square error over slots, weighted by their size. The sums are (count, sum, squares) by slot."""

    def profile(totals: Array) -> Array:
        count = np.where(totals[..., 0, :] >= _FEWEST, totals[..., 0, :], np.nan)
        mean = totals[..., 1, :] / count
        return np.sqrt(np.maximum(totals[..., 2, :] / count - mean**2, 0)) if spread else mean

    squares = (profile(first) - profile(second)) ** 2
    weights = first[..., 0, :] * np.isfinite(squares)
    return np.sqrt(np.nansum(squares * weights, axis=-1) / weights.sum(axis=-1))


def _memory(chance: Chance, series: Series) -> Iterator[Metric]:
    """Both come from squared differences of ranks, which a short recording does not bias as it does a correlation."""

    @cache
    def totals(side: Side) -> Array:
        value, stream, unit = (side.of(series)[name].to_numpy() for name in ("value", "stream", "unit"))
        ranks = rankdata(value)
        ranks = ranks / (ranks.std() or np.nan)
        near, far = ((ranks - lagged(ranks, stream, lag)) ** 2 for lag in (1, 5))
        return sums(unit, side.units, near >= 0, np.nan_to_num(near), far >= 0, np.nan_to_num(far))

    def squared_step(totals: Array, at: int) -> Array:
        return totals[..., at + 1] / np.where(totals[..., at] >= _FEWEST_PAIRS, totals[..., at], np.nan)

    figures = {
        _AUTOCORRELATION: lambda totals: 1 - squared_step(totals, 0) / 2,
        _MEMORY: lambda totals: 1 - squared_step(totals, 0) / squared_step(totals, 2),
    }
    for check, figure in figures.items():
        yield _judge_figure(chance, check, totals, figure, series)


def _judge_figure(
    chance: Chance, check: Check, totals: Callable[[Side], Array], figure: Callable[[Array], Array], series: Series
) -> Metric:
    return chance.judge(
        check,
        totals,
        lambda first, second: np.abs(figure(first) - figure(second)),
        series,
        describe=lambda real, synthetic: {"real": figure(real), "synthetic": figure(synthetic)},
    )
