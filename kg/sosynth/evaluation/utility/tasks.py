"""What a user might learn from each kind of data."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sosynth.evaluation.records import Records
from sosynth.evaluation.sides import Series, Side, Sides
from sosynth.evaluation.statistics import Array, commonest, crosstab, lagged, places_among, some
from sosynth.evaluation.utility.rocket import rocket
from sosynth.observations.frame import PHASES
from sosynth.observations.levels import activity_level

WINDOW = 30
_MOST_EXAMPLES, _MOST_STRIDES, _MOST_WALKERS, _MOST_SERIES, _MOST_SENSORS = 4000, 2000, 100, 6, 60


class Examples(NamedTuple):
    features: Array
    target: Array
    unit: Array

    def take(self, rows: Array) -> "Examples":
        return Examples(*(each[rows] for each in self))


def _forest(features: float = 0.3) -> Any:
    return ExtraTreesClassifier(20, min_samples_leaf=3, max_features=features, random_state=0)


@dataclass(frozen=True)
class Task:
    name: str
    examples: Callable[[Side], Examples]
    model: Callable[[], Any] = _forest
    classes: Sequence[str] | None = None
    """The names of the classes, where they may be shown."""
    regression: bool = False


def tasks(records: Records) -> Iterator[Task]:
    sides = records.sides
    if sides.kind == "gait":
        yield identification(records) if sides.same_subjects else _phase_recognition(records)
    elif sides.kind == "home":
        yield _activity_recognition(sides)
    else:
        steps = [at for at, each in enumerate(sides.numeric) if each.name == "steps (day)"]
        if steps and len(sides.numeric) > 1:
            yield _activity_level(records, steps[0])
        if sides.kind == "series" or not steps or len(sides.numeric) == 1:
            yield from (_next_value(sides, each) for each in sides.numeric[:_MOST_SERIES])


def _activity_level(records: Records, steps: int) -> Task:
    """The level is the band of the day's steps, so steps are no feature. A day without steps was not worn."""
    usual = np.nanmedian(records.means(records.sides.real), axis=0)

    def examples(side: Side) -> Examples:
        table = records.means(side)
        worn = np.flatnonzero(table[:, steps] > 0)
        worn = worn[some(len(worn), _MOST_EXAMPLES)]
        features = np.delete(np.where(np.isnan(table[worn]), usual, table[worn]), steps, axis=1)
        return Examples(features, activity_level(pd.Series(table[worn, steps])).to_numpy(int), side.record_unit[worn])

    return Task("activity level", examples, lambda: _forest(1.0), classes=[f"level {at}" for at in range(5)])


def _next_value(sides: Sides, series: Series) -> Task:
    real = sides.real.of(series)["value"].to_numpy()
    centre, scale = real.mean(), real.std() or 1.0

    def examples(side: Side) -> Examples:
        value, stream, hour, unit = (side.of(series)[name].to_numpy() for name in ("value", "stream", "hour", "unit"))
        earlier = np.column_stack([lagged(value, stream, lag) for lag in (1, 2, 3)])
        rows = np.flatnonzero(np.isfinite(earlier[:, -1]))
        rows = rows[some(len(rows), 5 * _MOST_EXAMPLES)]
        angles = hour[rows, None] * np.arange(1.0, 4) * np.pi / 12
        features = np.hstack([(earlier[rows] - centre) / scale, np.sin(angles), np.cos(angles)])
        return Examples(features, value[rows], unit[rows])

    return Task(f"next value of {series.name}", examples, Ridge, regression=True)


def _activity_recognition(sides: Sides) -> Task:
    """Without labels, the task is to foresee the next event's sensor."""
    sensors = commonest(sides.real["sensor"], _MOST_SENSORS)
    labelled = bool(sides.real["label"].any())

    def examples(side: Side) -> Examples:
        rows = some(max(len(side) - 1, 0), _MOST_EXAMPLES)
        target = side["label"][rows] if labelled else side["sensor"][rows + 1]
        return Examples(window_features(side, rows, sensors), target, side.unit[rows])

    if not labelled:
        return Task("next sensor", examples)
    # A label that only the real home has could say something about it.
    shown = set(np.unique(sides.synthetic["label"]))
    names = [(name or "none") if at in shown else "not in the sample" for at, name in enumerate(sides.labels)]
    return Task("activity recognition", examples, classes=names)


def window_features(side: Side, rows: Array, sensors: Array) -> Array:
    """Those of Dahmen and Cook (2019), for the 30 events up to each row. A sensor stands for its location too."""
    at, count = side["at"], len(sensors) + 1
    sensor, first = places_among(side["sensor"], sensors), side["subject"].searchsorted(side["subject"][rows])

    def back(steps: Array | int) -> Array:
        return np.maximum(rows[:, None] - steps, first[:, None])

    def counts(windows_ago: int) -> Array:
        window = sensor[back(np.arange(WINDOW) + windows_ago * WINDOW)]
        return crosstab(np.arange(len(rows)).repeat(WINDOW), len(rows), window.ravel(), count)

    def quiet(own: int) -> Array:
        fired = np.concatenate([[-1], np.flatnonzero(sensor == own)])
        last = fired[fired.searchsorted(rows, "right") - 1]
        return np.where(last >= first, np.minimum(at[rows] - at[last], 86_400), 86_400)

    seconds = np.column_stack([at[rows, None] - at[back(np.array([WINDOW - 1, 1]))], *map(quiet, range(count))])
    dominant = [counts(ago).argmax(axis=1) for ago in (1, 2)]
    clock = side["hour"][rows], side["clock"][rows] % 86_400
    return np.column_stack([*clock, *dominant, sensor[rows], counts(0), np.log1p(seconds)])


def identification(records: Records) -> Task:
    real = records.curves(records.sides.real)
    scale = np.nan_to_num(np.nanstd(real, axis=(0, 2), keepdims=True))

    def examples(side: Side) -> Examples:
        walkers = np.unique(
            records.sides.real.owner if np.isin(side.owner, records.sides.real.owner).any() else side.owner
        )
        rows = np.flatnonzero(np.isin(side.owner, walkers[:_MOST_WALKERS]))
        rows = rows[some(len(rows), _MOST_STRIDES)]
        curves = np.nan_to_num(records.curves(side)[rows]) / np.where(scale > 0, scale, 1)
        return Examples(rocket(curves), side.owner[rows], side.record_unit[rows])

    return Task("walker identification", examples, lambda: make_pipeline(StandardScaler(), RidgeClassifier(100)))


def _phase_recognition(records: Records) -> Task:
    """New walkers have no real counterpart to identify, but a model of the gait cycle carries over."""

    def examples(side: Side) -> Examples:
        rows = some(len(side.firsts), _MOST_EXAMPLES // len(PHASES))
        curves = np.nan_to_num(records.curves(side)[rows])
        features = np.concatenate([curves, curves - np.roll(curves, 1, axis=2)], axis=1)
        table = features.transpose(0, 2, 1).reshape(-1, features.shape[1])
        return Examples(table, np.tile(np.arange(len(PHASES)), len(rows)), side.record_unit[rows].repeat(len(PHASES)))

    return Task("gait phase", examples, classes=PHASES)
