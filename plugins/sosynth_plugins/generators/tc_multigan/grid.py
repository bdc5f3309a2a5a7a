"""Puts series on a grid of days, hours and slots within the hour, and reads observations off such a grid."""

from typing import Literal, Self

import numpy as np
import pandas as pd
from scipy.special import ndtr

from sosynth.plugin import Array, ModelPart, NormalScores, Training, resolution, round_to
from sosynth_plugins.generators.common.column_spec import ColumnSpec
from sosynth_plugins.generators.common.layout import LENGTH, TableSchema, WideTable
from sosynth_plugins.generators.common.records import fit_marginal
from sosynth_plugins.generators.common.schedule import are_disjoint
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, HOUR

HOURS = 24
SLOTS = np.array([1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 60])
"""Into how many slots an hour can be cut."""
SHORT_GAP, SHORT_GAP_STEPS = 900, 3
"""A gap of more seconds, and of more steps, is a gap in wear."""


class Channel(ModelPart, tag="channel"):
    """One column of a table, and the numbers that stand for it on the grid."""

    is_biosignal: bool
    fill: float
    """Stands where there is no value: zero for an amount, else the middle."""
    resolution: float
    scale: NormalScores
    marginal: NormalScores
    back: list[NormalScores]
    """From the grid to values: plainly and, once it is known, by rank."""

    @classmethod
    def fit(cls, values: pd.Series, spec: ColumnSpec, as_scores: bool, min_group: int) -> Self:
        """`values` is indexed by subject."""
        known = values.dropna().to_numpy()
        scale, marginal = NormalScores.fit(known), NormalScores(**fit_marginal(values, min_group))
        if spec.categorical:  # Each category gets its whole share, however few people have it.
            marginal = NormalScores.fit(known + np.linspace(-0.49, 0.49, len(known)))
        if not as_scores:
            ends = np.array([known.min(), known.max()])
            scale = NormalScores(ends, (ends - known.mean()) / (known.std() or 1))
        # The paper counts energy among the biosignals, though it fills it like an activity.
        is_biosignal = spec.unit == "kcal" or not (spec.cumulative or spec.categorical)
        fill = float(scale.score(np.zeros(1))[0]) * spec.cumulative
        step = 1.0 if spec.categorical else resolution(known)
        return cls(is_biosignal, fill, step, scale, marginal, [marginal if as_scores else scale])

    def match(self, drawn: Array) -> None:
        """Learn which value has the rank that each drawn number has."""
        if len(drawn):
            self.back.append(NormalScores(self.marginal.values, np.quantile(drawn, ndtr(self.marginal.scores))))

    def values(self, drawn: Array, by_rank: bool) -> Array:
        return round_to(self.back[-1 if by_rank else 0].value(drawn), self.resolution)


class GridTable(ModelPart, tag="grid-table"):
    """The series of one table. On the grid it has a plane for each channel, then one for each pattern of presence.

    A plane has a row for each day and a column for each slot. Presence is 1 or -1.
    """

    schema: TableSchema
    timing: Literal["signal", "period", "event"]
    """A signal is interpolated, a period holds its value throughout, and an event fills the slot that it starts in."""
    slots: int
    step: float
    """Seconds from one sampled row to the next."""
    phases: Array
    """Quantiles of where in their step the real rows lie."""
    disjoint: bool
    channels: list[Channel]
    presence: Array
    """Each channel's plane of presence. Series that always come together share one."""
    thresholds: Array
    """Above which each such plane is present as often as the real one."""

    @classmethod
    def fit(cls, rows: WideTable, days: pd.Series, training: Training, as_scores: bool) -> Self:
        """`days` is indexed by subject, and has each day's start in seconds, with the subjects far apart."""
        schema, table = rows.schema, pd.DataFrame(rows.values, days.index[rows.day])
        channels = [
            Channel.fit(table[index], spec, as_scores, training.min_group)
            for index, spec in enumerate(schema.specs(training.vocabulary))
        ]
        gaps = np.diff(days.to_numpy()[rows.day] + rows.clock).round(3)
        usual = schema.seconds or max(float(np.quantile(gaps, 0.5, method="lower")) if len(gaps) else np.inf, 1)
        slots = int(SLOTS[np.abs(np.log(SLOTS * min(usual, HOUR) / HOUR)).argmin()])
        steady = usual <= DAY_SECONDS and np.sum(np.abs(gaps / usual - 1) < 0.02) > len(gaps) / 2
        timing: Literal["signal", "period", "event"] = "period" if schema.seconds else "event"
        if (
            schema.period == "instant"
            and any(each.is_biosignal for each in channels)
            and (steady or usual < 1.5 * HOUR)
        ):
            timing = "signal"
        keeps_step = timing == "period" or (timing == "signal" and (steady or usual < 60))
        step = usual if keeps_step else HOUR / slots
        phases = np.quantile(rows.clock % step, np.linspace(0.02, 0.98, 49), method="nearest")
        patterns, presence = np.unique(np.isfinite(rows.values.T), axis=0, return_inverse=True)
        disjoint = are_disjoint(rows)
        return cls(schema, timing, slots, step, phases, disjoint, channels, presence.ravel(), np.zeros(len(patterns)))

    @property
    def biosignals(self) -> list[bool]:
        """Which planes are of biosignals. Presence goes with activity where it is also an activity's."""
        flags = np.array([each.is_biosignal for each in self.channels])
        return [*flags, *(flags[self.presence == index].all() for index in range(len(self.thresholds)))]

    def lay(self, rows: WideTable, starts: Array) -> tuple[Array, Array]:
        """The planes of real rows, and which of their cells are known."""
        edges, moments = self._edges(starts), starts[rows.day] + rows.clock
        middle, planes, present = edges + self._width / 2, [], []
        for index, channel in enumerate(self.channels):
            known = np.isfinite(rows.values[:, index])
            times, scores = moments[known], channel.scale.score(rows.values[known, index])
            first = np.searchsorted(times, edges)
            before, after = np.append(-np.inf, times)[first], np.append(times, np.inf)[first]
            inside, plane = after < edges + self._width, scores[first - 1]
            if self.timing == "signal":
                bridged = after - before <= max(SHORT_GAP, SHORT_GAP_STEPS * self.step)
                plane = plane if self.schema.categories[index] else np.interp(middle, times, scores)
            else:
                bridged = middle < before + self.schema.seconds
            planes.append(np.select([inside, bridged], [np.append(scores, 0)[first], plane], channel.fill))
            present.append(inside | bridged)
        patterns = np.array(present)[np.unique(self.presence, return_index=True)[1]]
        return np.concatenate([planes, 2.0 * patterns - 1]), np.concatenate([present, np.ones_like(patterns)])

    def match(self, real: Array, drawn: Array, starts: Array) -> None:
        """Learn how to map drawn planes by rank. `starts` are those of the drawn days."""
        due, count = self._due(starts, np.full(len(starts), 0.5))[1] > 0, len(self.channels)
        shares = (real[count:, :, due.any(axis=0)] < 0).mean(axis=(1, 2))
        self.thresholds = np.array(
            [_threshold(each[due], share) for each, share in zip(drawn[count:], shares, strict=True)]
        )
        for channel, plane, index in zip(self.channels, drawn, self.presence, strict=False):
            channel.match(plane[due & (drawn[count + index] > self.thresholds[index])])

    def read(
        self, planes: Array, days: pd.Series, phase_draw: Array, needed: Array, by_rank: bool, rng: np.random.Generator
    ) -> pd.DataFrame:
        """The observations on drawn planes. `days` is indexed by the subjects' numbers, and has the days' starts.

        `phase_draw` is a number from 0 to 1 for each day, which picks its phase. Days that are `needed` get a row.
        """
        starts, count = days.to_numpy(), len(self.channels)
        first, counts = self._due(starts, phase_draw)
        lead = planes[count:] - (self.thresholds * by_rank)[:, None, None]
        lead = np.where(counts > 0, lead[self.presence], -np.inf)[self.schema.observed]
        present = lead > 0
        present[0, needed, lead[0, needed].argmax(axis=1)] |= ~present[:, needed].any(axis=(0, 2))

        cell = np.repeat(np.arange(counts.size), (counts * present.any(axis=0)).ravel())
        seconds = first.ravel()[cell] + (np.arange(len(cell)) - np.searchsorted(cell, cell)) * self.step
        drawn = planes[:count].reshape(count, -1)[:, cell]
        if self.timing == "event":
            seconds += rng.choice(self.phases, len(cell)) - seconds % self.step
        elif self.timing == "signal" and self.step < 60:
            place = cell + seconds % self._width / self._width - 0.5
            for index in self.schema.observed:
                drawn[index] = np.interp(place, np.arange(counts.size), planes[index].ravel())
        values = np.column_stack(
            [channel.values(plane, by_rank) for channel, plane in zip(self.channels, drawn, strict=True)]
        )
        for index, shown in zip(self.schema.observed, present, strict=True):
            values[~shown.ravel()[cell], index] = np.nan
        subject = days.index.to_numpy()[cell // counts.shape[1]]
        if self.disjoint:
            room = np.where(np.diff(subject, append=-1) == 0, np.diff(seconds, append=0), np.inf)
            length = self.schema.names.index(LENGTH)
            values[:, length] = np.minimum(values[:, length], room / 60)
        return self.schema.frame(subject, seconds, values)

    @property
    def _width(self) -> float:
        return HOUR / self.slots

    def _edges(self, starts: Array) -> Array:
        return starts[:, None] + np.arange(HOURS * self.slots) * self._width

    def _due(self, starts: Array, phase_draw: Array) -> tuple[Array, Array]:
        """For each slot the time of its first row, and how many rows it has, where rows come a step apart."""
        phases = self.phases[(phase_draw * len(self.phases)).astype(int), None]
        edges = self._edges(starts) - phases
        first, after = np.ceil(edges / self.step), np.ceil((edges + self._width) / self.step)
        return first * self.step + phases, (after - first).astype(int)


def _threshold(drawn: Array, share: float) -> float:
    """That which the share lies below. With none to lie below, it is far under all that may be drawn later."""
    return float(np.quantile(drawn, share)) - 100 * (share == 0)
