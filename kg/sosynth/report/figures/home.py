"""Figures of a home's events: when they happen, how they spread over sensors, and the activities behind them."""

import numpy as np
import pandas as pd

from sosynth.evaluation.estimators import activity_hours, event_gaps
from sosynth.evaluation.statistics import Array, crosstab
from sosynth.report.figures import plots
from sosynth.report.figures.distributions import histogram
from sosynth.report.figures.plots import Axis, Layers
from sosynth.report.figures.sources import HOURS, MID_HOURS, Source, Sources, has_curve
from sosynth.report.figures.svg import Figure, Plot

_GAPS = Axis("Time to the next event", dict(enumerate(["≤ 0.1 s", "1 s", "10 s", "100 s", "17 min", "2.8 h"], -1)))
_GAP_EDGES = np.arange(-1, 4.1, 0.25)
"""Powers of ten of the seconds."""
_MAX_SENSORS, _MAX_ACTIVITIES = 40, 32


def gap_plots(sources: Sources) -> list[Plot]:
    def gaps(source: Source) -> pd.Series:
        return pd.Series(np.log10(np.maximum(event_gaps(source.panel), 0.1)), source.panel.record)

    return histogram(sources, "Gaps between events", _GAPS, gaps, _GAP_EDGES)


def event_figures(sources: Sources) -> list[Figure]:
    drawn = [
        *sources.profile_plot("Events through the day", HOURS, MID_HOURS, "Events per hour", _hourly),
        *_by_sensor(sources),
    ]
    caption = "Bands are 95% intervals. Sensors are numbered by how busy they are, in place of their names."
    return [*sources.figure("Sensor events", caption, "line", drawn), *_timelines(sources)]


def _hourly(source: Source) -> tuple[Array, Array, Array]:
    """The number of events in every hour of every recorded day, silent hours too."""
    panel = source.panel
    counts = crosstab(panel.record, panel.n_records, panel["hour"], 24)
    return *np.divmod(np.arange(counts.size), 24), counts.ravel().astype(float)


def _by_sensor(sources: Sources) -> list[Plot]:
    def shares(source: Source, sensors: pd.Index) -> Array:
        panel = source.panel
        return source.shares(panel.record, sensors.get_indexer(panel.codebook.sensors)[panel["sensor"]], len(sensors))

    known = sources.first.panel.codebook.sensors
    busiest = pd.Series(shares(sources.first, known), known).dropna().nlargest(_MAX_SENSORS).index
    layers = sources.layers([shares(each, busiest) for each in sources])
    ranks = np.arange(1, len(busiest) + 1)
    x = Axis("Sensor, by rank", {rank: str(rank) for rank in ranks[:: 1 + len(ranks) // 11]})
    return (
        [plots.curves("Events by sensor", x, ranks, "Share of events (%)", layers, {}, [0])]
        if has_curve(layers)
        else []
    )


def time_in_activities(source: Source, labels: pd.Index) -> Array:
    """The share of all time in activities that falls in each activity and hour: (label, hour)."""
    pieces = activity_hours(source.panel)
    row = labels.get_indexer(pd.Index(source.panel.codebook.labels))[pieces["label"]]
    record, cell = pieces["record"].to_numpy(), row * 24 + pieces["hour"].to_numpy()
    return source.shares(record, cell, 24 * len(labels), pieces["seconds"].to_numpy()).reshape(len(labels), 24)


def _timelines(sources: Sources) -> list[Figure]:
    labels = pd.Index(sorted({name for source in sources.trusted for name in source.panel.codebook.labels} - {""}))
    layers = sources.layers([time_in_activities(each, labels) for each in sources])
    time = np.nan_to_num(list(layers.values.values())).max(axis=0)
    longest = [row for row in np.argsort(-time.sum(axis=1), kind="stable") if time[row].any()][:_MAX_ACTIVITIES]
    by_peak_hour = sorted(longest, key=lambda row: time[row].argmax())
    drawn = []
    for title, rows in zip(
        ("Activities that peak earlier", "Activities that peak later"), np.array_split(by_peak_hour, 2), strict=True
    ):
        if len(rows):
            part = Layers({origin: table[rows] for origin, table in layers.values.items()}, layers.hidden[rows])
            drawn.append(plots.ridges(title, list(labels[rows]), HOURS, part))
    caption = (
        "When each activity takes place: the time spent in it by hour, against its own busiest hour. "
        "An activity lasts from its first event to its last."
    )
    return sources.figure("Activity timelines", caption, "area", drawn)
