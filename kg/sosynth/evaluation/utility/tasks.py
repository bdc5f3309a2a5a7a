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

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.statistics import Array, crosstab, index_in, lagged, most_frequent, systematic_sample
from sosynth.evaluation.utility.rocket import rocket
from sosynth.observations.frame import PHASES
from sosynth.observations.levels import activity_level, steps_of
from sosynth.observations.subsample import subsample_indices

WINDOW = 30
_MAX_EXAMPLES, _MAX_STRIDES, _MAX_WALKERS, _MAX_SERIES, _MAX_SENSORS = 4000, 2000, 100, 6, 60


class Examples(NamedTuple):
    features: Array
    target: Array
    cluster: Array

    def take(self, rows: Array) -> "Examples":
        return Examples(*(each[rows] for each in self))


def _forest(features: float = 0.3) -> Any:
    return ExtraTreesClassifier(20, min_samples_leaf=3, max_features=features, random_state=0)


@dataclass(frozen=True)
class Task:
    name: str
    examples: Callable[[Panel], Examples]
    model: Callable[[], Any] = _forest
    classes: Sequence[str] | None = None
    """The names of the classes, where they may be shown. Only then is there a confusion matrix."""
    regression: bool = False


def tasks(features: RecordFeatures) -> Iterator[Task]:
    panels = features.panels
    if panels.kind == "gait":
        yield identification(features) if panels.same_subjects else _phase_recognition(features)
    elif panels.kind == "home":
        yield _activity_recognition(panels)
    else:
        steps = [index for index, each in enumerate(panels.numeric) if each.name == "steps (day)"]
        if steps and len(panels.numeric) > 1:
            yield _activity_level(features, steps[0])
        if panels.kind == "series" or not steps or len(panels.numeric) == 1:
            yield from (_next_value(panels, each) for each in panels.numeric[:_MAX_SERIES])


def _activity_level(features: RecordFeatures, steps: int) -> Task:
    """The level is the band of the day's steps, so steps are no feature. A day without steps was not worn."""
    usual = np.nanmedian(features.means(features.panels.real), axis=0)

    def examples(panel: Panel) -> Examples:
        table = features.means(panel)
        worn = np.flatnonzero(table[:, steps] > 0)
        worn = worn[systematic_sample(panel.weights(worn), _MAX_EXAMPLES)]
        predictors = np.delete(np.where(np.isnan(table[worn]), usual, table[worn]), steps, axis=1)
        return Examples(
            predictors, activity_level(pd.Series(table[worn, steps])).to_numpy(int), panel.record_cluster[worn]
        )

    return Task("activity level", examples, lambda: _forest(1.0), classes=[_level_name(level) for level in range(5)])


def _level_name(level: int) -> str:
    fewest, most = steps_of(level)
    return f"{fewest:,.0f} to {most:,.0f} steps" if np.isfinite(most) else f"{fewest:,.0f} steps or more"


def _next_value(panels: Panels, series: Series) -> Task:
    real = panels.real.series_rows(series)["value"].to_numpy()
    centre, scale = real.mean(), real.std() or 1.0

    def examples(panel: Panel) -> Examples:
        value, stream, hour, record = (
            panel.series_rows(series)[name].to_numpy() for name in ("value", "stream", "hour", "record")
        )
        earlier = np.column_stack([lagged(value, stream, lag) for lag in (1, 2, 3)])
        rows = np.flatnonzero(np.isfinite(earlier[:, -1]))
        rows = rows[systematic_sample(panel.weights(record[rows]), 5 * _MAX_EXAMPLES)]
        angles = hour[rows, None] * np.arange(1.0, 4) * np.pi / 12
        predictors = np.hstack([(earlier[rows] - centre) / scale, np.sin(angles), np.cos(angles)])
        return Examples(predictors, value[rows], panel.record_cluster[record[rows]])

    return Task(f"next value of {series.name}", examples, Ridge, regression=True)


def _activity_recognition(panels: Panels) -> Task:
    """Without labels, the task is to foresee the next event's sensor."""
    sensors = most_frequent(panels.real["sensor"], _MAX_SENSORS)
    labelled = bool(panels.real["label"].any())

    def examples(panel: Panel) -> Examples:
        rows = systematic_sample(panel.weights(panel.record[:-1]), _MAX_EXAMPLES)
        target = panel["label"][rows] if labelled else panel["sensor"][rows + 1]
        return Examples(window_features(panel, rows, sensors), target, panel.cluster[rows])

    if not labelled:
        return Task("next sensor", examples)
    # A label that only the real home has could say something about it.
    shown = set(np.unique(panels.synthetic["label"]))
    names = [
        (name or "none") if index in shown else "not in the sample"
        for index, name in enumerate(panels.real.codebook.labels)
    ]
    return Task("activity recognition", examples, classes=names)


def window_features(panel: Panel, rows: Array, sensors: Array) -> Array:
    """Those of Dahmen and Cook (2019), for the 30 events up to each row. A sensor stands for its location too."""
    utc, count = panel["utc"], len(sensors) + 1
    sensor, first = index_in(panel["sensor"], sensors), panel["subject"].searchsorted(panel["subject"][rows])

    def back(steps: Array | int) -> Array:
        return np.maximum(rows[:, None] - steps, first[:, None])

    def counts(windows_ago: int) -> Array:
        window = sensor[back(np.arange(WINDOW) + windows_ago * WINDOW)]
        return crosstab(np.arange(len(rows)).repeat(WINDOW), len(rows), window.ravel(), count)

    def quiet(own: int) -> Array:
        fired = np.concatenate([[-1], np.flatnonzero(sensor == own)])
        last = fired[fired.searchsorted(rows, "right") - 1]
        return np.where(last >= first, np.minimum(utc[rows] - utc[last], 86_400), 86_400)

    seconds = np.column_stack([utc[rows, None] - utc[back(np.array([WINDOW - 1, 1]))], *map(quiet, range(count))])
    dominant = [counts(ago).argmax(axis=1) for ago in (1, 2)]
    clock = panel["hour"][rows], panel["clock"][rows] % 86_400
    return np.column_stack([*clock, *dominant, sensor[rows], counts(0), np.log1p(seconds)])


def identification(features: RecordFeatures) -> Task:
    real = features.curves(features.panels.real)
    scale = np.nan_to_num(np.nanstd(real, axis=(0, 2), keepdims=True))

    def examples(panel: Panel) -> Examples:
        known = features.panels.real.record_subject
        walkers = np.unique(known if np.isin(panel.record_subject, known).any() else panel.record_subject)
        rows = np.flatnonzero(np.isin(panel.record_subject, walkers[:_MAX_WALKERS]))
        rows = rows[subsample_indices(len(rows), _MAX_STRIDES)]
        curves = np.nan_to_num(features.curves(panel)[rows]) / np.where(scale > 0, scale, 1)
        return Examples(rocket(curves), panel.record_subject[rows], panel.record_cluster[rows])

    return Task("walker identification", examples, lambda: make_pipeline(StandardScaler(), RidgeClassifier(100)))


def _phase_recognition(features: RecordFeatures) -> Task:
    """New walkers have no real counterpart to identify, but a model of the gait cycle carries over."""

    def examples(panel: Panel) -> Examples:
        rows = systematic_sample(panel.weights(np.arange(panel.n_records)), _MAX_EXAMPLES // len(PHASES))
        curves = np.nan_to_num(features.curves(panel)[rows])
        predictors = np.concatenate([curves, curves - np.roll(curves, 1, axis=2)], axis=1)
        table = predictors.transpose(0, 2, 1).reshape(-1, predictors.shape[1])
        return Examples(
            table, np.tile(np.arange(len(PHASES)), len(rows)), panel.record_cluster[rows].repeat(len(PHASES))
        )

    return Task("gait phase", examples, classes=PHASES)
