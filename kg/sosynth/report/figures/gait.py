"""Figures of walking: the load under each sensor through the stride, and the stride's timing."""

from functools import partial

import numpy as np
import pandas as pd

from sosynth.evaluation.estimators import stride_timing
from sosynth.evaluation.panels import Series
from sosynth.evaluation.statistics import Array
from sosynth.observations.frame import PHASES
from sosynth.report import names
from sosynth.report.figures.distributions import histogram
from sosynth.report.figures.plots import Axis
from sosynth.report.figures.sources import Source, Sources
from sosynth.report.figures.svg import Figure, Plot

_ABBREVIATIONS = ("IC", "LR", "MSt", "TSt", "PSw", "ISw", "MSw", "TSw")
_PHASES = Axis("Gait phase", dict(enumerate(_ABBREVIATIONS)))
_MAX_SENSORS = 16
_TIMING = {
    "stride-time": ("Stride time", "Heel strike to heel strike (s)"),
    "stance": ("Stance", "Heel strike to toe-off (% of the stride)"),
}


def timing_plots(sources: Sources) -> list[Plot]:
    timing = {source: stride_timing(source.panel).set_index("record") for source in sources}

    def column(name: str, source: Source) -> pd.Series:
        return timing[source][name]

    return [
        plot
        for name, (title, x_title) in _TIMING.items()
        for plot in histogram(sources, title, Axis(x_title), partial(column, name))
    ]


def curve_figures(sources: Sources) -> list[Figure]:
    drawn = [plot for series in sources.series for plot in _curves(sources, series)]
    key = ", ".join(f"{short} {name.replace('-', ' ')}" for short, name in zip(_ABBREVIATIONS, PHASES, strict=True))
    caption = (
        f"The mean load in each phase of the stride, with equal weight for all {sources.contributors}. "
        f"Bands are 95% intervals. The phases are {key}."
    )
    return sources.figure("Gait curves", caption, "line", drawn)


def _curves(sources: Sources, series: Series) -> list[Plot]:
    """Only a sensor's position on the insole is named, never a device."""

    def with_positions(source: Source) -> pd.DataFrame:
        rows, sensors = source.rows(series), source.panel.codebook.sensors
        rows = rows[rows["label"].between(1, len(PHASES))]
        return rows.assign(position=sensors.where(sensors.str.fullmatch(r"\d\d?"), "")[rows["sensor"]])

    rows = {source: with_positions(source) for source in sources}

    def cells(column: str, wanted: object, source: Source) -> tuple[Array, Array, Array]:
        groups = rows[source][rows[source][column] == wanted].groupby(["record", "label"], as_index=False)["value"]
        table = groups.sum() if column == "foot" else groups.mean()
        return table["record"].to_numpy(), table["label"].to_numpy() - 1, table["value"].to_numpy()

    positions = sorted(rows[sources.first]["position"].unique(), key=lambda name: (len(name), name))[:_MAX_SENSORS]
    chosen: dict[str, tuple[str, object]] = {}
    if series.property == "plantar-force" and len(positions) > 1:
        for foot, side in enumerate(("Left", "Right")):
            chosen[f"{side} foot, sum of {len(positions)} sensors"] = "foot", foot
    chosen |= {f"Sensor {each}" if each else "Unnamed sensors": ("position", each) for each in positions}
    y_title, places = names.axis_title(series.property, sources.vocabulary), np.arange(float(len(PHASES)))
    return [
        plot
        for title, choice in chosen.items()
        for plot in sources.profile_plot(title, _PHASES, places, y_title, partial(cells, *choice))
    ]
