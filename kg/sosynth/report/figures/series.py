"""Figures of series in time: their course, their rhythms, their memory, and how they move together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from sosynth.evaluation.attributes import common_values
from sosynth.evaluation.estimators import (
    autocorrelation,
    column_ranks,
    correlations,
    product_sums,
    record_means,
    variogram_sums,
)
from sosynth.evaluation.panels import Series
from sosynth.evaluation.statistics import DAY_SECONDS, Array, lagged, weekday
from sosynth.report import names
from sosynth.report.figures import plots
from sosynth.report.figures.plots import Axis
from sosynth.report.figures.sources import HOURS, MID_HOURS, Source, Sources, has_curve
from sosynth.report.figures.svg import Figure, Plot

_MAX_SERIES, _MAX_CORRELATED = 9, 12
_MAX_GROUPS, _MAX_GROUPED_SERIES = 3, 3
_WEEK = Axis("Day of the week", dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])))
_STEPS_OF_DAYS = (1 / 24, 1 / 8, 1 / 4, 1, 2, 7, 14, 28, 91, 364)
_MAX_STEPS = 24
_MAX_LAG = 26
"""So that an hourly series shows its peak after one day."""
_BANDS = "Bands are 95% intervals."


def series_figures(sources: Sources, group_by: str | None = None) -> list[Figure]:
    """With `group_by`, the course is also drawn for each group of that attribute."""
    numeric = [each for each in sources.series if each.numeric and sources.first.own(each)]
    chosen = numeric[:_MAX_SERIES]
    note = f" These are of the {_MAX_SERIES} largest series." if len(numeric) > _MAX_SERIES else ""
    dated = sources.first.panel.identified
    within_day = [each for each in chosen if not each.daily]
    days = _profiles(sources, within_day, HOURS, MID_HOURS, lambda rows: rows["hour"].to_numpy(int))
    long_enough = dated and _typical_days(sources) >= 7
    weeks = _profiles(
        sources, chosen if long_enough else [], _WEEK, np.arange(7.0), lambda rows: weekday(rows["clock"].to_numpy())
    )
    courses = [
        plot for series in chosen if dated and sources.first.panel.by_person for plot in _course(sources, series)
    ]
    caption = "The mean by {}, with equal weight for all " + f"{sources.contributors}. {_BANDS}{note}"
    return [
        *sources.figure("Course over time", caption.format("time since each person's first day"), "line", courses),
        *(_courses_by_group(sources, chosen[:_MAX_GROUPED_SERIES], group_by) if group_by else []),
        *sources.figure("Day profiles", caption.format("hour of the local clock"), "line", days),
        *sources.figure("Week profiles", caption.format("day of the week"), "line", weeks),
        *_correlation_figure(sources, numeric[:_MAX_CORRELATED]),
        *sources.figure(
            "Autocorrelation",
            f"The rank correlation of each reading with a later one of the same subject.{note}",
            "line",
            [plot for series in chosen for plot in _autocorrelation(sources, series)],
        ),
    ]


def _mean_title(sources: Sources, series: Series) -> str:
    return names.with_unit("Mean", series.property, sources.vocabulary)


def _profiles(
    sources: Sources, chosen: list[Series], x: Axis, places: Array, cell: Callable[[pd.DataFrame], Array]
) -> list[Plot]:
    def cells(series: Series, source: Source) -> tuple[Array, Array, Array]:
        rows = source.rows(series)
        return rows["record"].to_numpy(), cell(rows), rows["value"].to_numpy()

    return [
        plot
        for each in chosen
        for plot in sources.profile_plot(
            sources.title(each), x, places, _mean_title(sources, each), partial(cells, each)
        )
    ]


def _typical_days(sources: Sources) -> float:
    """The span of time that the longer recordings cover, but not so few that it is one person's."""
    source = sources.first
    clock = pd.Series(source.panel["clock"] / DAY_SECONDS).groupby(source.panel["subject"])
    spans = np.sort(clock.max() - np.floor(clock.min()))
    if not source.panel.by_person:
        return float(spans.max(initial=0))
    return float(min(np.quantile(spans, 0.75), spans[-max(source.min_contributors, 1)]))


def _course_cells(sources: Sources, series: Series) -> tuple[Axis, Array, Callable[[Source], pd.DataFrame]]:
    """The axis, its places, and each source's rows with their `cell`. A step holds at least one typical reading."""
    span, rows = _typical_days(sources), sources.first.rows(series)
    gap = np.nanmedian(rows["clock"] - lagged(rows["clock"].to_numpy(), rows["stream"].to_numpy(), 1)) / DAY_SECONDS
    least = max(span / _MAX_STEPS, 0.9 * np.nan_to_num(gap), 1 if span > 4 else 0)
    step = next((each for each in _STEPS_OF_DAYS if each >= least), least)
    size = int(span // step) + 1

    def cells(source: Source) -> pd.DataFrame:
        panel, own = source.panel, source.rows(series)
        start = pd.Series(panel["clock"] // DAY_SECONDS).groupby(panel["subject"]).min().reindex(own["subject"])
        cell = ((own["clock"].to_numpy() / DAY_SECONDS - start.to_numpy()) // step).astype(int)
        return own.assign(cell=cell)[cell < size]

    unit, factor = ("Hours", 24) if step < 1 else ("Days", 1)
    return Axis(f"{unit} since the start of the first day"), np.arange(size) * step * factor, cells


def _columns(rows: pd.DataFrame) -> tuple[Array, Array, Array]:
    return rows["record"].to_numpy(), rows["cell"].to_numpy(), rows["value"].to_numpy()


def _course(sources: Sources, series: Series) -> list[Plot]:
    x, places, cells = _course_cells(sources, series)
    return sources.profile_plot(
        sources.title(series), x, places, _mean_title(sources, series), lambda each: _columns(cells(each))
    )


def _courses_by_group(sources: Sources, chosen: list[Series], attribute: str) -> list[Figure]:
    groups = sorted(common_values(sources.first.attribute(attribute), sources.first.panel.min_group)[:_MAX_GROUPS])
    drawn = [plot for series in chosen for plot in _group_courses(sources, series, attribute, groups)]
    caption = f"The same for each group, on one scale for each series. {_BANDS}"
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
            f"{sources.title(series)}: {group}", x, places, _mean_title(sources, series), layers, errors, reach
        )


def _autocorrelation(sources: Sources, series: Series) -> list[Plot]:
    lengths = sources.first.rows(series).groupby("stream").size()
    lags = np.arange(1, min(_MAX_LAG, 14 if series.daily else _MAX_LAG, int(lengths.median()) // 2) + 1)

    def values(source: Source) -> Array:
        if not (own := source.own(series)):
            return np.full(len(lags), np.nan)
        sums = variogram_sums(source.panel, own, lags.tolist())
        enough = np.count_nonzero(sums[:, 0], axis=0) >= source.min_contributors
        return np.where(enough, autocorrelation(sums.sum(axis=0)).round(2), np.nan)

    if not len(lags) or not has_curve(layers := sources.layers([values(each) for each in sources])):
        return []
    x = Axis("Readings apart", {lag: str(lag) for lag in lags.tolist() if lag == 1 or lag % (1 + len(lags) // 5) == 0})
    return [plots.curves(sources.title(series), x, lags, "Correlation", layers, {}, [0, 1])]


def _correlation_figure(sources: Sources, chosen: list[Series]) -> list[Figure]:
    if len(chosen) < 3:
        return []

    def matrix(source: Source) -> Array:
        panel, table = source.panel, np.full((source.panel.n_records, len(chosen)), np.nan)
        own = {column: found for column, each in enumerate(chosen) if (found := source.own(each))}
        table[:, list(own)] = record_means(panel, list(own.values()))
        weight = panel.weights(np.arange(panel.n_records))
        sums = product_sums(column_ranks(table, weight), panel.record_cluster, panel.n_clusters, weight)
        shown = np.tri(len(chosen), k=-1, dtype=bool) & (
            np.count_nonzero(sums[:, 0], axis=0) >= source.min_contributors
        )
        return np.where(shown, correlations(sums.sum(axis=0)).round(2), np.nan)[1:, :-1]

    one_period = len({each.period for each in chosen}) == 1
    titles = [names.label(each.property, sources.vocabulary) if one_period else sources.title(each) for each in chosen]
    layers = sources.layers([matrix(each) for each in sources])
    if not sources.has_enough("Correlations", layers):
        return []
    drawn = [
        plots.heatmap(origin, titles[1:], titles[:-1], table, signed=True) for origin, table in layers.values.items()
    ]
    caption = "Rank correlations between the series' daily means: green is positive, purple negative and grey hidden."
    return sources.figure("Correlations", caption, None, drawn)
