"""Tables with a row for each record: a subject's day, or a stride. NaN is no observation."""

import numpy as np

from sosynth.evaluation.estimators import record_means
from sosynth.evaluation.panels import Panel, Panels, Series, cached_by_panel
from sosynth.evaluation.statistics import Array, crosstab, group_sums, index_in, lagged, most_frequent
from sosynth.observations.frame import PHASES

_MAX_CATEGORIES = 30


class RecordFeatures:
    """Every panel's tables have the same columns."""

    def __init__(self, panels: Panels) -> None:
        self.panels = panels
        self.means, self.curves, self.summary = map(cached_by_panel, (self._means, self._curves, self._summary))
        # Hourly columns for many sparse series would take far more memory than the observations do.
        affordable = min(8, max(1, len(panels.real) // panels.real.n_records))
        self.hourly = [each for each in panels.numeric if not each.daily][:affordable]
        self._sensors = 1 + max(
            int(each["sensor"].max(initial=0)) for each in (panels.real, panels.synthetic, panels.unseen)
        )
        channels = np.unique(self._channel(panels.real))
        shared = np.isin(channels, self._channel(panels.synthetic))
        self._channels = channels[shared] if shared.any() else channels

    def _channel(self, panel: Panel) -> Array:
        return panel["series"] * self._sensors + panel["sensor"]

    def _means(self, panel: Panel) -> Array:
        """The mean of each numeric series or, in gait, of each sensor in each phase."""
        if self.panels.kind == "gait":
            return self.curves(panel).reshape(panel.n_records, len(self._channels) * len(PHASES))
        return record_means(panel, self.panels.numeric)

    def _curves(self, panel: Panel) -> Array:
        """Gait: (stride, sensor, phase)."""
        channel, size = self._channel(panel), len(self._channels)
        known = np.isin(channel, self._channels)
        cell = self._channels.searchsorted(channel[known]) * len(PHASES) + panel["label"][known] - 1
        table = _cell_means(panel.record[known], panel.n_records, cell, size * len(PHASES), panel["value"][known])
        return table.reshape(panel.n_records, size, len(PHASES))

    def by_hour(self, panel: Panel, series: Series, hours: int = 1) -> Array:
        rows = panel.series_rows(series)
        record, hour, value = (rows[name].to_numpy() for name in ("record", "hour", "value"))
        return _cell_means(record, panel.n_records, hour // hours, 24 // hours, value)

    def counts(self, panel: Panel, column: str, steps: int = 1) -> Array:
        """Homes: events by part of the day and by the commonest values of a column, (day, step, value)."""
        common = most_frequent(self.panels.real[column], _MAX_CATEGORIES)
        step, size = (panel["clock"] % 86_400 * steps // 86_400).astype(int), len(common) + 1
        table = crosstab(panel.record, panel.n_records, step * size + index_in(panel[column], common), steps * size)
        return table.reshape(panel.n_records, steps, size)

    def value_blocks(self, panel: Panel) -> list[Array]:
        """Each record's values, in blocks of columns that share a scale."""
        if self.panels.kind == "gait":
            return list(self.curves(panel).transpose(1, 0, 2))
        if self.panels.kind == "home":
            return list(np.sqrt(self.counts(panel, "sensor", 24)).transpose(1, 0, 2))
        return [
            self.by_hour(panel, each) if each in self.hourly else self.means(panel)[:, [column]]
            for column, each in enumerate(self.panels.numeric)
        ]

    def fingerprints(self, panel: Panel) -> Array:
        """The summary features and the phase of each device's sampling clock, which also identifies its wearer."""
        columns = [self.summary(panel)]
        for each in self.hourly if self.panels.kind == "series" else ():
            gaps = np.diff(self.panels.real.series_rows(each)["utc"])
            if (gaps > 0).any():
                rows = panel.series_rows(each)
                angle = 2 * np.pi * (rows["clock"].to_numpy() / np.median(gaps[gaps > 0]) % 1)
                totals = group_sums(
                    rows["record"].to_numpy(), panel.n_records, np.ones(len(rows)), np.sin(angle), np.cos(angle)
                )
                columns.append(np.round(totals[:, 1:] / totals[:, :1], 3))
        return np.column_stack(columns)

    def _summary(self, panel: Panel) -> Array:
        """The features on which a classifier compares records."""
        columns = [self.means(panel)]
        if self.panels.kind == "gait":
            lasts = np.zeros(panel.n_records)
            np.maximum.at(lasts, panel.record, panel["utc"] - panel["utc"][panel.first_rows][panel.record])
            columns += [lasts, panel["foot"][panel.first_rows]]
        elif self.panels.kind == "home":
            events = np.bincount(panel.record, minlength=panel.n_records)[:, None]
            columns += [self.counts(panel, name)[:, 0] / events for name in ("sensor", "label")]
            columns += [events, self.counts(panel, "sensor", 6).sum(axis=2)]
        else:
            for each in self.hourly:
                columns += [self.by_hour(panel, each, 4), _shape(panel, each)]
        return np.column_stack(columns)


def _cell_means(groups: Array, count: int, bins: Array, size: int, values: Array) -> Array:
    return crosstab(groups, count, bins, size, values) / crosstab(groups, count, bins, size)


def _shape(panel: Panel, series: Series) -> Array:
    """How a series' values and sampling behave within each day."""
    rows, count = panel.series_rows(series), panel.n_records
    record, stream, value, utc = (rows[name].to_numpy() for name in ("record", "stream", "value", "utc"))
    step, gap = np.abs(value - lagged(value, stream, 1)), np.log1p(utc - lagged(utc, stream, 1))
    totals = group_sums(record, count, np.ones(len(value)), value, value**2, value == 0, *np.nan_to_num([step, gap]))
    mean, square, *others = (totals[:, 1:] / totals[:, :1]).T
    low, high = np.full(count, np.nan), np.full(count, np.nan)
    np.fmin.at(low, record, value)
    np.fmax.at(high, record, value)
    return np.column_stack([totals[:, 0], np.sqrt(np.maximum(square - mean**2, 0)), low, high, *others])
