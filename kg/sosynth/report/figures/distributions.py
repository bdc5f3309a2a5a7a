"""Histograms and bar charts: of each series, and of the people's attributes."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from sosynth.evaluation.attributes import as_numbers, is_quantity
from sosynth.evaluation.panels import Series
from sosynth.evaluation.statistics import Array
from sosynth.report import names
from sosynth.report.figures import plots
from sosynth.report.figures.plots import Axis
from sosynth.report.figures.sources import Source, Sources
from sosynth.report.figures.svg import Figure, Plot

_BIN_COUNTS = (32, 16, 8, 4, 2)
_WIDENINGS = (1, 2, 4, 8)
_NEARLY, _TOO_LITTLE = 0.9, 50
_TAIL = 0.002
_NOTED = 5
"""A plot says so where it leaves out this percentage, and rounds to it."""
_MAX_NAMES, _MAX_CODES, _MAX_ATTRIBUTES = 16, 8, 12

Values = Callable[[Source], pd.Series]
"""Gives values, indexed by their records."""


def series_plots(sources: Sources) -> list[Plot]:
    return [plot for series in sources.series for plot in _series_plot(sources, series)]


def _series_plot(sources: Sources, series: Series) -> list[Plot]:
    def numbers(source: Source) -> pd.Series:
        return source.rows(series).set_index("record")["value"]

    def states(source: Source) -> pd.Series:
        rows = source.rows(series)
        return pd.Series(source.panel.codebook.states[rows["state"]], rows["record"])

    title = sources.title(series)
    if not series.numeric:
        return categories(sources, title, "Share of observations (%)", states)
    if max(numbers(each).nunique() for each in sources.trusted) <= _MAX_CODES and numbers(sources.first).size:
        return categories(
            sources, title, "Share of values (%)", lambda each: numbers(each).map("{:g}".format), in_order=True
        )
    return histogram(sources, title, Axis(names.axis_title(series.property, sources.vocabulary)), numbers)


def label_plots(sources: Sources) -> list[Plot]:
    def labels(source: Source) -> pd.Series:
        panel = source.panel
        texts = pd.Series(pd.Index(panel.codebook.labels)[panel["label"]], panel.record)
        return texts[texts != ""]

    labelled = sources.first.panel["label"].any()
    return categories(sources, "Activities", "Share of labelled rows (%)", labels) if labelled else []


def attribute_figures(sources: Sources) -> list[Figure]:
    def plot(name: str) -> list[Plot]:
        title = names.capitalised(name.replace("-", " "))
        if is_quantity(sources.first.attribute(name)):
            return histogram(sources, title, Axis(title), lambda each: as_numbers(each.attribute(name)))
        return categories(
            sources,
            title,
            "Share of people (%)",
            lambda each: each.attribute(name).replace("", "unknown or rare"),
            in_order=True,
        )

    if not sources.first.panel.by_person:
        return []
    known = [name for name in sources.first.attributes if (sources.first.attribute(name) != "").any()]
    drawn = [each for name in known[:_MAX_ATTRIBUTES] for each in plot(name)]
    return sources.figure("People", "Who is in the data, by each attribute.", "area", drawn)


def categories(sources: Sources, title: str, x_title: str, texts: Values, in_order: bool = False) -> list[Plot]:
    """The most frequent first, unless `in_order`. A text is named only where a source may show it."""
    own = {source: texts(source) for source in sources}

    def shares(source: Source, chosen: Sequence[str]) -> Array:
        return source.shares(own[source].index.to_numpy(int), pd.Index(chosen).get_indexer(own[source]), len(chosen))

    found = sorted({text for source in sources.trusted for text in own[source].unique()})
    table = pd.DataFrame([shares(source, found) for source in sources.trusted], columns=found)
    chosen = list(table.max()[table.max() > 0].sort_values(ascending=False, kind="stable").index)
    if len(chosen) > _MAX_NAMES:
        title, chosen = f"{title}: the {_MAX_NAMES} most frequent", chosen[:_MAX_NAMES]
    chosen = sorted(chosen, key=_natural_order) if in_order else chosen
    layers = sources.layers([shares(source, chosen) for source in sources])
    return [plots.bars(title, chosen, x_title, layers)] if sources.has_enough(title, layers) else []


def _natural_order(text: str) -> tuple[float, bool, str]:
    """By the first number, so that bands such as <50, 50-64 and >=65 line up. Texts without one come last."""
    number = re.search(r"(^-)?\d+(\.\d+)?", text)
    return float(number[0]) if number else np.inf, not text.startswith("<"), text


def histogram(sources: Sources, title: str, x: Axis, values: Values, edges: Array | None = None) -> list[Plot]:
    own = {source: values(source).dropna() for source in sources}

    def shares(source: Source, edges: Array) -> Array:
        bins = edges.searchsorted(own[source].to_numpy(float), "right") - 1
        return source.shares(own[source].index.to_numpy(int), bins, len(edges) - 1)

    if edges is None:
        lead = next((source for source in sources.trusted if len(own[source])), sources.first)
        edges = _bin_edges({each: own[each] for each in sources.trusted}, lambda edges: np.nansum(shares(lead, edges)))
    layers = sources.layers([shares(source, edges) for source in sources])
    if not sources.has_enough(title, layers):
        return []
    missing = {
        source.origin: _NOTED * round((100 - np.nansum(layers.values[source.origin])) / _NOTED)
        for source in sources
        if len(own[source])
    }
    note = ", ".join(f"{origin.lower()} {share}%" for origin, share in missing.items() if share > 0)
    return [plots.histogram(title, x, edges, layers, note and f"not shown: {note}")]


def _bin_edges(values: dict[Source, pd.Series], shown: Callable[[Array], float]) -> Array:
    """Round edges over the bulk of the values, as fine as lets nearly as much be `shown` as the coarsest do."""
    ranges = [found for source, own in values.items() if (found := _bulk(source, own))]
    if not ranges:
        return np.zeros(1)
    (low, high), (lows, highs) = ranges[0], zip(*ranges, strict=True)
    reach = (high - low) or abs(low) or 1.0
    # A wild sample must not squeeze the real data into a single bar.
    low, high = max(min(lows), low - reach), min(max(highs), high + reach)
    whole = all((own % 1 == 0).all() for own in values.values())
    high += 1 if whole else reach / 1000  # A bin holds its lower edge, and not its upper one.
    choices = [plots.round_numbers(low, high, count, whole) for count in _BIN_COUNTS]
    if shown(choices[-1]) < _TOO_LITTLE:  # In a small cohort, the range that five people reach is narrow.
        choices += [plots.round_numbers(low - times * reach, high + times * reach, 2, whole) for times in _WIDENINGS]
    percentages = np.array([shown(each) for each in choices])
    return choices[int(np.argmax(percentages >= _NEARLY * percentages.max()))]


def _bulk(source: Source, values: pd.Series) -> tuple[float, float] | None:
    """A range whose ends enough contributors reach, so that it gives away nobody's extreme."""
    ends = values.groupby(source.panel.record_contributor[values.index.to_numpy(int)]).agg(["min", "max"])
    rank = max(source.min_contributors, 1)
    if len(ends) < rank:
        return None
    first, middle, last = values.quantile([_TAIL, 0.5, 1 - _TAIL])
    low, high = max(np.sort(ends["min"])[rank - 1], first), min(np.sort(ends["max"])[-rank], last)
    return (low, high) if low <= high else (high, low) if high <= middle <= low else (middle, middle)
