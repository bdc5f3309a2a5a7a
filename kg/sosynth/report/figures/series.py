"""Figures of series in time: their rhythms, their memory, and how they move together."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from sosynth.evaluation.estimators import (
    autocorrelation,
    column_ranks,
    correlations,
    product_sums,
    record_means,
    variogram_sums,
)
from sosynth.evaluation.panels import Series
from sosynth.evaluation.statistics import Array, weekday
from sosynth.report import names
from sosynth.report.figures import plots
from sosynth.report.figures.course import course_figures, typical_span
from sosynth.report.figures.plots import Axis
from sosynth.report.figures.sources import HOURS, MID_HOURS, Source, Sources, has_curve
from sosynth.report.figures.svg import Figure, Plot

_MAX_SERIES, _MAX_CORRELATED = 9, 12
_WEEK = Axis("Day of the week", dict(enumerate(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"])))
_MAX_LAG, _MAX_DAILY_LAG = 26, 14
"""So that an hourly series shows its peak after one day, and a daily one after two weeks."""


def series_figures(sources: Sources, group_by: str | None = None) -> list[Figure]:
    """With `group_by`, the course is also drawn for each group of that attribute."""
    numeric = [each for each in sources.series if each.numeric and sources.first.own(each)]
    chosen = numeric[:_MAX_SERIES]
    note = f" These are of the {_MAX_SERIES} largest series." if len(numeric) > _MAX_SERIES else ""
    weighting = f"with equal weight for all {sources.contributors}. Bands are 95% intervals.{note}"
    figures = []
    if sources.first.panel.by_person:
        figures += course_figures(sources, chosen, group_by, weighting)
    timed = [each for each in chosen if not each.daily]
    days = _profiles(sources, timed, HOURS, MID_HOURS, lambda rows: rows["hour"].to_numpy(int))
    figures += sources.figure("Day profiles", f"The mean by hour of the local clock, {weighting}", "line", days)
    if sources.has_weekdays and sources.first.panel.identified and typical_span(sources) >= 7:
        weeks = _profiles(sources, chosen, _WEEK, np.arange(7.0), lambda rows: weekday(rows["clock"].to_numpy()))
        figures += sources.figure("Week profiles", f"The mean by day of the week, {weighting}", "line", weeks)
    figures += _correlation_figure(sources, numeric[:_MAX_CORRELATED])
    lags = [plot for series in chosen for plot in _autocorrelation(sources, series)]
    caption = f"The rank correlation of each reading with a later one of the same subject.{note}"
    return figures + sources.figure("Autocorrelation", caption, "line", lags)


def _profiles(
    sources: Sources, chosen: list[Series], x: Axis, places: Array, cell: Callable[[pd.DataFrame], Array]
) -> list[Plot]:
    def cells(series: Series, source: Source) -> tuple[Array, Array, Array]:
        rows = source.rows(series)
        return rows["record"].to_numpy(), cell(rows), rows["value"].to_numpy()

    return [
        plot
        for each in chosen
        for plot in sources.profile_plot(sources.title(each), x, places, sources.mean_title(each), partial(cells, each))
    ]


def _autocorrelation(sources: Sources, series: Series) -> list[Plot]:
    lengths = sources.first.rows(series).groupby("stream").size()
    lags = np.arange(1, min(_MAX_DAILY_LAG if series.daily else _MAX_LAG, int(lengths.median()) // 2) + 1)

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
