"""The data behind the figures, and what of it may be drawn. Every figure can be drawn from the sample alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from sosynth.disclosure import in_words
from sosynth.disclosure.rounding import rounded
from sosynth.evaluation.attributes import attributes_of
from sosynth.evaluation.estimators import profile, profile_sums, standard_errors
from sosynth.evaluation.panels import Panel, Series, to_panel
from sosynth.evaluation.result import Comparison
from sosynth.evaluation.statistics import Array
from sosynth.evaluation.subsample import subsampled
from sosynth.observations.subsample import subsample
from sosynth.observations.vocabulary import Vocabulary
from sosynth.report import names
from sosynth.report.figures import plots
from sosynth.report.figures.plots import Axis, Layers, Origin
from sosynth.report.figures.svg import Figure, Plot
from sosynth.report.palette import HIDDEN

_MIN_POINTS = 3
_NORMAL_95 = 1.96
_ERROR_STEPS = 3
HOURS = Axis("Hour of the day", {hour: str(hour) for hour in range(0, 25, 6)})
MID_HOURS = np.arange(24) + 0.5


@dataclass(frozen=True, eq=False)
class Source:
    """The real data or the sample."""

    origin: Origin
    panel: Panel
    attributes: pd.DataFrame
    """By subject name."""
    min_contributors: int
    """The fewest people, or with few people records, on whom a cell may rest. 0 draws everything."""

    def rows(self, series: Series) -> pd.DataFrame:
        """Of a series that may have another number here, or be absent."""
        return self.panel.series_rows(self.own(series) or replace(series, code=-1))

    def own(self, series: Series) -> Series | None:
        return next((each for each in self.panel.codebook.series if each.name == series.name), None)

    def attribute(self, name: str) -> pd.Series:
        """Each subject's value, indexed by their first record."""
        subjects, first_record = np.unique(self.panel.record_subject, return_index=True)
        table = attributes_of(self.attributes, self.panel.codebook.subjects[subjects], pd.Index([name]))
        return table[name].set_axis(first_record)

    def contributors(self, record: Array, cell: Array, size: int) -> Array:
        """How many each of `size` cells has."""
        pairs = pd.unique(self.panel.record_contributor[record] * size + cell)
        return np.bincount(pairs % max(size, 1), minlength=size)

    def shares(self, record: Array, cell: Array, size: int, amount: Array | None = None) -> Array:
        """The rounded percentage in each cell, with every person alike. Items outside count towards the whole."""
        weights, inside = self.panel.weights(record, amount), (cell >= 0) & (cell < size)
        shares = 100 * np.bincount(cell[inside], weights[inside], size) / (weights.sum() or 1)
        enough = self.contributors(record[inside], cell[inside], size) >= self.min_contributors
        return np.where(enough, [rounded(each) for each in shares], np.nan)


Cells = Callable[[Source], tuple[Array, Array, Array]]
"""Gives each value's record, its cell, and the value."""


@dataclass(frozen=True)
class Sources:
    """The real data, if it is shown, and then the sample."""

    each: Sequence[Source]
    vocabulary: Vocabulary
    guarded: bool = False
    """The sample may be real people's data, so it is drawn only where the real data is."""
    has_weekdays: bool = True
    omitted: list[str] = field(default_factory=list)
    """The plots that had too little to show."""

    @classmethod
    def of_comparison(cls, comparison: Comparison, guarded: bool) -> "Sources":
        own, size = subsampled(comparison), comparison.min_group
        real = Source("Real", to_panel(own.real, size), own.real_attributes, size)
        synthetic = Source("Synthetic", to_panel(own.synthetic, size), own.synthetic_attributes, 0)
        return cls([real, synthetic], comparison.vocabulary, guarded, comparison.has_weekdays)

    @classmethod
    def of_sample(
        cls, frame: pd.DataFrame, attributes: pd.DataFrame, vocabulary: Vocabulary, min_group: int
    ) -> "Sources":
        return cls([Source("Synthetic", to_panel(subsample(frame), min_group), attributes, 0)], vocabulary)

    def __iter__(self) -> Iterator[Source]:
        return iter(self.each)

    @property
    def first(self) -> Source:
        """It decides what is drawn, and in which order."""
        return self.each[0]

    @property
    def trusted(self) -> Sequence[Source]:
        """Those from which names and the ranges of axes may be taken."""
        return self.each[:1] if self.guarded else self.each

    @cached_property
    def series(self) -> list[Series]:
        """Largest first."""
        found = [each for source in self.trusted for each in source.panel.codebook.series]
        return list({each.name: each for each in found}.values())

    @property
    def contributors(self) -> str:
        return (
            "people"
            if self.first.panel.by_person
            else "strides"
            if self.first.panel.codebook.kind == "gait"
            else "days"
        )

    def title(self, series: Series) -> str:
        return names.series_title(series.property, series.period, self.vocabulary)

    def mean_title(self, series: Series) -> str:
        return names.with_unit("Mean", series.property, self.vocabulary)

    def layers(self, values: Sequence[Array]) -> Layers:
        """From an array for each source, in which NaN is what it may not or cannot show."""
        hidden = np.isnan(values[0]) & (self.first.origin == "Real")
        shown = [np.where(hidden, np.nan, each) if self.guarded else each for each in values]
        return Layers({source.origin: each for source, each in zip(self, shown, strict=True)}, hidden)

    def has_enough(self, title: str, layers: Layers, points: int = 1) -> bool:
        enough = any(np.isfinite(each).sum() >= points for each in layers.values.values())
        if not enough and title not in self.omitted:
            self.omitted.append(title)
        return enough

    def profile(self, cells: Cells, size: int) -> tuple[Layers, dict[Origin, Array]]:
        """Each cell's mean of the contributors' means, and the half width of its 95% interval."""
        means, errors = [], {}
        for source in self:
            record, cell, value = cells(source)
            sums = profile_sums(source.panel, record, cell, size, value)
            mean, error = profile(sums.sum(axis=0), max(source.min_contributors, 1))[0], standard_errors(sums)
            # Digits far below the standard error say nothing of the cohort, and could say something of one person.
            step = 10 ** np.floor(np.log10(np.nanmedian(error[np.isfinite(mean)]) / _ERROR_STEPS))
            if step > 0:
                mean, error = (np.round(each / step) * step for each in (mean, error))
            means.append(mean)
            errors[source.origin] = _NORMAL_95 * error
        return self.layers(means), errors

    def profile_plot(self, title: str, x: Axis, places: Array, y_title: str, cells: Cells) -> list[Plot]:
        """None where the data has too few of the cells for a curve."""
        layers, errors = self.profile(cells, len(places))
        if not has_curve(layers):
            return []
        values = np.array(list(layers.values.values()))
        reach = [0] if 0 <= np.nanmin(values) < np.nanmax(values) / 2 else []
        return [plots.curves(title, x, places, y_title, layers, errors, reach)]

    def figure(
        self, title: str, caption: str, mark: Literal["area", "line"] | None, drawn: Sequence[Plot]
    ) -> list[Figure]:
        """None where it has no plot."""
        hidden = ""
        if (size := self.first.min_contributors) and any(HIDDEN in plot.body for plot in drawn):
            hidden = f"Hidden: under {in_words(size)} real {self.contributors}, or none"
        origins = tuple(each.origin for each in self)
        return [Figure(title, caption, plots.legend(mark, origins, hidden) if mark else None, drawn)] if drawn else []


def has_curve(layers: Layers) -> bool:
    return any(np.isfinite(each).sum() >= _MIN_POINTS for each in layers.values.values())
