"""Figures of how series change over each person's own time in the study, overall and by group."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sosynth.evaluation.attributes import common_values
from sosynth.evaluation.panels import Series
from sosynth.evaluation.statistics import DAY_SECONDS, Array, lagged
from sosynth.report.figures import plots
from sosynth.report.figures.plots import Axis
from sosynth.report.figures.sources import Source, Sources, has_curve
from sosynth.report.figures.svg import Figure, Plot

_MAX_GROUPS, _MAX_GROUPED_SERIES = 3, 3
_STEPS_OF_DAYS = (1 / 24, 1 / 8, 1 / 4, 1, 2, 7, 14, 28, 91, 364)
_MAX_STEPS = 24
_DAYS_BY_HOUR = 4
"""Longer recordings go by whole days, or the daily rhythm would hide their course."""
_JITTER = 0.9
"""Readings that are meant to be a step apart may be this share of it."""
_MIN_VISIT_GAP = 2
"""Days between readings, from which they are visits."""


def course_figures(sources: Sources, chosen: list[Series], group_by: str | None, weighting: str) -> list[Figure]:
    drawn = [plot for series in chosen for plot in _course(sources, series)]
    figures = sources.figure(
        "Course over time", f"The mean by time since each person's first day, {weighting}", "line", drawn
    )
    return figures + (_courses_by_group(sources, chosen[:_MAX_GROUPED_SERIES], group_by) if group_by else [])


def typical_span(sources: Sources) -> float:
    """The days that the longer recordings cover, but not so few that it is one person's."""
    source = sources.first
    clock = pd.Series(source.panel["clock"] / DAY_SECONDS).groupby(source.panel["subject"])
    spans = np.sort(clock.max() - np.floor(clock.min()))
    if not source.panel.by_person:
        return float(spans.max(initial=0))
    return float(min(np.quantile(spans, 0.75), spans[-max(source.min_contributors, 1)]))


def _course_cells(sources: Sources, series: Series) -> tuple[Axis, Array, Callable[[Source], pd.DataFrame]]:
    """The axis, its places, and each source's rows with their `cell`. A step holds at least one typical reading."""
    span, rows = typical_span(sources), sources.first.rows(series)
    gap = np.nanmedian(rows["clock"] - lagged(rows["clock"].to_numpy(), rows["stream"].to_numpy(), 1)) / DAY_SECONDS
    least = max(span / _MAX_STEPS, _JITTER * np.nan_to_num(gap), 1 if span > _DAYS_BY_HOUR else 0)
    step, lead = next((each for each in _STEPS_OF_DAYS if each >= least), least), 0.0
    if gap >= max(span / _MAX_STEPS, _MIN_VISIT_GAP):  # Each visit gets a place, also where it came early.
        step, lead = round(gap), gap / 2
    size = int((span + lead) // step) + 1

    def cells(source: Source) -> pd.DataFrame:
        panel, own = source.panel, source.rows(series)
        start = pd.Series(panel["clock"] // DAY_SECONDS).groupby(panel["subject"]).min().reindex(own["subject"])
        cell = ((own["clock"].to_numpy() / DAY_SECONDS - start.to_numpy() + lead) // step).astype(int)
        return own.assign(cell=cell)[cell < size]

    unit, factor = ("Hours", 24) if step < 1 else ("Days", 1)
    return Axis(f"{unit} since the start of the first day"), np.arange(size) * step * factor, cells


def _columns(rows: pd.DataFrame) -> tuple[Array, Array, Array]:
    return rows["record"].to_numpy(), rows["cell"].to_numpy(), rows["value"].to_numpy()


def _course(sources: Sources, series: Series) -> list[Plot]:
    x, places, cells = _course_cells(sources, series)
    return sources.profile_plot(
        sources.title(series), x, places, sources.mean_title(series), lambda each: _columns(cells(each))
    )


def _courses_by_group(sources: Sources, chosen: list[Series], attribute: str) -> list[Figure]:
    groups = sorted(common_values(sources.first.attribute(attribute), sources.first.panel.min_group)[:_MAX_GROUPS])
    drawn = [plot for series in chosen for plot in _group_courses(sources, series, attribute, groups)]
    caption = "The same for each group, on one scale for each series."
    figures = sources.figure(f"Course over time by {attribute}", caption, "line", drawn)
    return [replace(each, in_pairs=len(groups) == 2) for each in figures]


def _group_courses(sources: Sources, series: Series, attribute: str, groups: list[str]) -> Iterator[Plot]:
    x, places, cells = _course_cells(sources, series)

    def of_group(group: str, source: Source) -> tuple[Array, Array, Array]:
        texts, rows = source.attribute(attribute), cells(source)
        return _columns(rows[rows["subject"].isin(source.panel.record_subject[texts.index[texts == group]])])

    found = {group: sources.profile(partial(of_group, group), len(places)) for group in groups}
    found = {group: each for group, each in found.items() if has_curve(each[0])}
    reach = [
        extreme(values + sign * np.nan_to_num(errors[origin]))
        for layers, errors in found.values()
        for origin, values in layers.values.items()
        for sign, extreme in ((-1, np.nanmin), (1, np.nanmax))
    ]
    for group, (layers, errors) in found.items():
        yield plots.curves(
            f"{sources.title(series)}: {group}", x, places, sources.mean_title(series), layers, errors, reach
        )
