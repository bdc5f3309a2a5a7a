"""Series within a day, drawn in blocks. A block has a plan, which says how high they run and when they start and stop.

A block is a day. For a series of many rows a day it is an hour, and the hours' plans are a stream in their turn.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, round_to, subsample_indices
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.column_spec import ColumnSpec
from sosynth_plugins.generators.common.layout import TableSchema, WideTable
from sosynth_plugins.generators.common.schedule import SamplingSchedule
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, HOUR

from .column import CODES
from .table import TableModel
from .tracks import EncodedTable, Sum, find_sums

PLAN = ["(size)", "(busy)", "(first)", "(span)", "(holes)"]
"""The means of `_marks`, then in beats: the first row's time, from there to the last, and those with no row."""
FIRST, SPAN, HOLES = 2, 3, 4
DENSE = 400
"""With more rows in a day, blocks are hours."""
SEEN_STREAMS = 2
"""A stream follows this many of the streams before it."""
EASING = 24
"""Rows over which a jump between blocks is spread."""


@dataclass
class Setting:
    """What a stream is fitted or drawn in."""

    blocks: WideTable
    """With their plans as values."""
    days: Array
    """The features of each day."""
    earlier: list[EncodedTable]


class IntradayModel(ModelPart, tag="intraday-model"):
    layout: TableSchema
    beat: SamplingSchedule
    block: int
    """In seconds."""
    unit: float
    """The spread of the leading series, which the plan is about."""
    sizes: NormalScores
    """Of the real plans."""
    smooth: list[int]
    """Columns that change little from one row to the next."""
    table: TableModel | None = None
    sums: list[Sum] = field(default_factory=list)

    @classmethod
    def outline(cls, rows: WideTable) -> Self:
        """Enough of it to work out the real plans."""
        layout, follows = rows.layout, np.diff(rows.day) == 0
        change = pd.DataFrame(np.diff(rows.values, axis=0)[follows]).std() / pd.DataFrame(rows.values).std()
        smooth = [at for at in layout.observed if change[at] < 0.5 and not layout.seconds and not layout.choices[at]]
        block = HOUR if np.quantile(np.bincount(rows.day)[rows.day], 0.25) > DENSE else DAY_SECONDS
        unit = np.nan_to_num(rows.values[:, layout.observed[0]]).std() or 1
        return cls(layout, SamplingSchedule.of(rows), block, unit, NormalScores.fit(np.empty(0)), smooth)

    def plan_rules(self, first: int = 0) -> list[ColumnSpec]:
        """For a plan that stands after `first` other columns."""
        room = int(np.ceil(self.block / self.beat.seconds)) - 1
        return [
            ColumnSpec(),
            ColumnSpec(low=0, room=1),
            ColumnSpec(low=0, high=room, whole=True),
            ColumnSpec(low=0, whole=True, room=room, shares=[first + FIRST]),
            ColumnSpec(whole=True, below=[first + SPAN]),
        ]

    def plans(self, rows: WideTable) -> WideTable:
        """The blocks that hold real rows."""
        starts, block = np.unique(self._starts(rows), return_inverse=True)
        day, start = np.divmod(starts, DAY_SECONDS)
        own = pd.Series(self._beats(rows.clock, start[block])).groupby(block).agg(["min", "max", "size"])
        span, means = (
            own["max"] - own["min"],
            [group_means(block, each, len(day)) for each in self._marks(rows.values).T],
        )
        plans = np.column_stack([*np.round(means, 5), own["min"], span, span + 1 - own["size"]])
        return WideTable(TableSchema("hour", "", PLAN, [[] for _ in PLAN]), day.astype(int), start, plans)

    def fit(
        self, rows: WideTable, rules: list[ColumnSpec], setting: Setting, person: Array, rng: np.random.Generator
    ) -> tuple[EncodedTable, Array]:
        """Learn the table and the gaps. `person` has a row a day. Also gives people's traits."""
        block = np.unique(self._starts(rows), return_inverse=True)[1]
        self.sizes = NormalScores.fit(setting.blocks.values[:, 0])
        clock, count = rows.clock, np.arange(len(block)) - np.searchsorted(block, block)
        drift = self._drift(rows.values, setting.blocks.values[block])
        drifted = pd.DataFrame(drift).groupby(block).cumsum().to_numpy() - drift
        gap = np.where(count > 0, np.diff(clock, prepend=0), 0)
        given = self._given(setting, block, clock, gap, drifted)
        self.table, traits, codes = TableModel.fit(
            rows.values, rules, given, person[rows.day], person.max() + 1, block, rng, essential=self.layout.observed
        )
        before = np.flatnonzero(count > 0) - 1
        if len(before := before[subsample_indices(len(before), rng)]):
            features = self._pace(setting.blocks, *(each[before] for each in (block, clock, count, given, codes)))
            self.beat.fit(features, clock[before], gap[before + 1], rng)
        track = EncodedTable(self.layout, rows.day, clock, rows.values, codes, self._reach)
        self.sums = find_sums(track, self.table, setting.earlier)
        return track, traits

    def sample(self, setting: Setting, traits: Array, rng: np.random.Generator) -> EncodedTable:
        """All blocks advance together. `traits` has a row a day."""
        assert self.table
        blocks = setting.blocks
        plans = blocks.values = np.nan_to_num(blocks.values)
        block, last = np.arange(len(plans)), blocks.clock + self.block - self.beat.tick
        clock = np.minimum(self.beat.first(blocks.clock, plans[:, FIRST], rng), last)
        gap, drifted, memory = 0 * clock, np.zeros((len(block), FIRST)), self.table.blank_memory(len(block))
        made: list[tuple[Array, ...]] = []
        while len(block) or not made:
            given = self._given(setting, block, clock, gap, drifted)
            values, codes, memory = self.table.step(given[:, :0], given, traits[blocks.day[block]], memory, rng)
            made.append((block, clock, values, codes))
            after = self.beat.next(self._pace(blocks, block, clock, len(made) - 1, given, codes), clock, values, rng)
            plan = plans[block]
            going = (self._beats(after, blocks.clock[block]) <= plan[:, FIRST] + plan[:, SPAN]) & (after <= last[block])
            state = block, after, after - clock, drifted + self._drift(values, plan), memory
            block, clock, gap, drifted, memory = (each[going] for each in state)
        block, clock, values, codes = (np.concatenate(each) for each in zip(*made, strict=True))
        order = np.argsort(block, kind="stable")
        track = EncodedTable(
            self.layout, blocks.day[block[order]], clock[order], values[order], codes[order], self._reach
        )
        for each in self.sums:
            each.keep(track, setting.earlier, rng)
        return track

    def join(self, track: EncodedTable, subject: Array, seconds: Array) -> None:
        """Blocks are drawn apart, so mend their seams: a jump in a smooth series, or bouts that overlap."""
        assert self.table
        values, gap = track.values, np.where(np.diff(subject) == 0, np.diff(seconds), np.inf)
        opens = np.searchsorted(starts := self._starts(track), starts)
        easing = np.clip(1 - (np.arange(len(values)) - opens + 1) / EASING, 0, 1)
        easing *= np.append(np.inf, gap)[opens] <= self._reach
        for at in self.smooth:
            column = self.table.columns[at]
            eased = values[:, at] + np.nan_to_num(values[opens - 1, at] - values[opens, at]) * easing
            eased = np.clip(eased, *column.overall.values[[0, -1]])
            values[:, at] = round_to(np.clip(eased, *column.rules.bounds(values, column.step)), column.step)
        if self.beat.in_turn:
            cut = np.flatnonzero(gap < values[:-1, 0] * 60 - 1e-3)
            kept = gap[cut] / 60 / values[cut, 0]
            for at, column in enumerate(self.table.columns):
                if at and column.rules.cumulative:
                    values[cut, at] = round_to(values[cut, at] * kept // column.step * column.step, column.step)
            values[cut, 0] *= kept

    @property
    def _reach(self) -> float:
        return self.layout.seconds or 2 * self.beat.seconds

    def _starts(self, rows: WideTable) -> Array:
        return rows.day * DAY_SECONDS + rows.clock // self.block * self.block

    def _beats(self, clock: Array, start: Array) -> Array:
        return np.floor(clock / self.beat.seconds + 1e-9) - start // self.beat.seconds

    def _marks(self, values: Array) -> Array:
        """Of the leading series: its size, and whether it is other than zero."""
        lead = np.nan_to_num(values[:, self.layout.observed[0]])
        return np.array([lead / self.unit, lead != 0]).T

    def _drift(self, values: Array, plan: Array) -> Array:
        """How far each row takes its block from the plan."""
        return (self._marks(values) - plan[:, :FIRST]) / np.maximum(plan[:, [SPAN]] + 1 - plan[:, [HOLES]], 1)

    def _given(self, setting: Setting, block: Array, clock: Array, gap: Array, drifted: Array) -> Array:
        angle, day = clock * (2 * np.pi / DAY_SECONDS), setting.blocks.day[block]
        waves = np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)
        own = np.array([angle, *waves, np.log1p(gap / self.beat.seconds), setting.days[day, 1]], np.float32).T
        seen = [each for each in setting.earlier if 4 * each.reach >= self._reach and each.layout.names != PLAN]
        seen = seen if self.layout.names != PLAN else [each for each in setting.earlier if each.reach >= HOUR]
        plan = setting.blocks.values[block, :FIRST]
        size = self.sizes.score(plan[:, :1])
        features = [
            own,
            size,
            size * (gap[:, None] == 0),
            plan[:, 1:],
            drifted.clip(-1, 1),
            *(each.features(day, clock) for each in seen[-SEEN_STREAMS:]),
        ]
        return np.concatenate(features, axis=1, dtype=np.float32)

    def _pace(
        self, blocks: WideTable, block: Array, clock: Array, count: Array | int, given: Array, codes: Array
    ) -> Array:
        """What the gap after a row depends on, above all how many of the planned holes are still to come."""
        plan = blocks.values[block]
        passed = self._beats(clock, blocks.clock[block]) - plan[:, FIRST]
        left, holes = plan[:, SPAN] - passed, plan[:, HOLES] - (passed - count)
        pace = np.array([left, holes, holes / np.maximum(left, 1), clock % self.beat.seconds]).T
        return np.concatenate([pace, given, codes[:, :CODES]], axis=1, dtype=np.float32)
