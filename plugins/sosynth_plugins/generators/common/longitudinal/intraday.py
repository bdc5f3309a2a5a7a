"""Series within a day, drawn in blocks. A block's plan says when its rows start and stop, and how many it has.

A block is a day. For a series of very many rows it is an hour, and the hours' plans are such a series in their turn.
The values of a sparse series are drawn afterwards, along all of a subject's rows. Those of a dense one are drawn block
by block, and its plan also says how high its leading column runs, which is drawn together with the times.
"""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, round_to
from sosynth_plugins.generators.common.arrays import balanced_subsample, group_means, positions
from sosynth_plugins.generators.common.column_spec import ColumnSpec
from sosynth_plugins.generators.common.layout import LENGTH, TableSchema, WideTable
from sosynth_plugins.generators.common.schedule import SamplingSchedule
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, HOUR

from .coding import SMOOTH
from .column import Draft
from .memory import CODES, MEMORY, remember
from .nesting import EncodedTable, NestedSum, find_nested_sums
from .panel import DayGrid, FitSettings, Panel
from .table import TableModel, context

PLAN = ["(size)", "(busy)", "(first)", "(span)", "(holes)"]
SIZE, BUSY, FIRST, SPAN, HOLES = range(len(PLAN))
"""The leading column's mean and its share of rows that are not zero; then in slots, the first row's time, from there to
the last, and those with no row. A sparse series' size is its number of rows, and it has only the first and the span."""
_DENSE_SUBJECT, _SPARSE_DAY = 250, 3
"""A series is dense where a typical subject has more rows than the first, and a typical day more than the second."""
_HOURLY_BLOCKS = 400
"""With more rows in a day, blocks are hours."""
_SEEN_TABLES = 2
"""A series follows this many of the tables before it, and the plans of as many after it."""
_EDGE_HOURS = 2
"""How far inside or outside another series' window a row is told to be."""
_EASING = 24
"""Rows over which a jump between blocks is spread."""


@dataclass
class Surroundings:
    """What a series is fitted or drawn in."""

    blocks: WideTable
    """With their plans as values."""
    grid: DayGrid
    earlier: list[EncodedTable]
    later: list[Array]
    """The `windows` of the series that are still to come."""


class IntradayModel(ModelPart, tag="intraday-model"):
    schema: TableSchema
    schedule: SamplingSchedule
    block: int
    """In seconds."""
    unit: float
    """The spread of the leading column."""
    sizes: NormalScores
    """Of the real plans."""
    smooth: list[int]
    """Columns that change little from one row to the next."""
    is_dense: bool = True
    table: TableModel | None = None
    sums: list[NestedSum] = field(default_factory=list)
    aligns: bool = False
    """Its rows and gaps line up with those of other series, as when a tracker is off. Format 1 has no such features."""

    @classmethod
    def outline(cls, rows: WideTable, grid: DayGrid, settings: FitSettings) -> Self:
        """Enough of it to work out the real plans."""
        schema, follows = rows.schema, np.diff(rows.day) == 0
        per_day, per_subject = (
            np.unique(each, return_counts=True)[1] for each in (rows.day, grid.days.subject[rows.day])
        )
        is_dense = (
            np.median(per_day) > 1
            if LENGTH in schema.names
            else np.median(per_day) > _SPARSE_DAY and (bool(schema.seconds) or np.median(per_subject) > _DENSE_SUBJECT)
        )
        change = pd.DataFrame(np.diff(rows.values, axis=0)[follows]).std() / pd.DataFrame(rows.values).std()
        smooth = [column for column in schema.observed if change[column] < SMOOTH and not schema.categories[column]]
        return cls(
            schema=schema,
            schedule=SamplingSchedule.outline(rows, grid.days.person[rows.day], settings.min_group, settings.rng),
            block=HOUR if is_dense and np.quantile(per_day.repeat(per_day), 0.25) > _HOURLY_BLOCKS else DAY_SECONDS,
            unit=np.nan_to_num(rows.values[:, schema.observed[0]]).std() or 1,
            sizes=NormalScores.fit(np.empty(0)),
            smooth=smooth if is_dense and not schema.seconds else [],
            is_dense=bool(is_dense),
            aligns=True,
        )

    @property
    def holds_plans(self) -> bool:
        """Whether its rows are the plans of the next series' hours."""
        return self.schema.names == PLAN

    def plan_specs(self, first: int = 0) -> list[ColumnSpec]:
        """For a plan that stands after `first` other columns."""
        last = int(np.ceil(self.block / self.schedule.interval)) - 1
        return [
            ColumnSpec() if self.is_dense else ColumnSpec(low=1, whole=True),
            ColumnSpec(low=0, capacity=1),
            ColumnSpec(low=0, high=last, whole=True),
            ColumnSpec(low=0, whole=True, capacity=last, budget=[first + FIRST]),
            ColumnSpec(whole=True, below=[first + SPAN]),
        ]

    def plans(self, rows: WideTable) -> WideTable:
        """The blocks that hold real rows."""
        starts, block = np.unique(self._starts(rows), return_inverse=True)
        day, start = np.divmod(starts, DAY_SECONDS)
        slots = pd.Series(self.schedule.slots(rows.clock, start[block])).groupby(block).agg(["min", "max", "size"])
        plans = np.zeros((len(day), len(PLAN)))
        plans[:, FIRST], plans[:, SPAN] = slots["min"], slots["max"] - slots["min"]
        if self.is_dense:
            plans[:, :FIRST] = np.round(
                [group_means(block, mark, len(day)) for mark in self._marks(rows.values).T], 5
            ).T
            plans[:, HOLES] = plans[:, SPAN] + 1 - slots["size"]
        else:
            plans[:, SIZE] = slots["size"]
        schema = TableSchema("hour", "", PLAN, [[] for _ in PLAN], self.schema.day_start)
        return WideTable(schema, day.astype(int), start, plans)

    def windows(self, blocks: WideTable, days: int) -> Array:
        """For each day, when its planned rows start and end in seconds, and the share of slots that they fill."""
        plans, windows = np.nan_to_num(blocks.values), np.zeros((days, 3))
        start = plans[:, FIRST] * self.schedule.interval + self.schema.day_start
        slots = plans[:, SPAN] + 1
        windows[blocks.day] = np.column_stack(
            [start, start + slots * self.schedule.interval, self._rows(plans) / slots]
        )
        return windows

    def fit(
        self, rows: WideTable, specs: list[ColumnSpec], around: Surroundings, settings: FitSettings
    ) -> tuple[EncodedTable, Array]:
        """Learn the table and the gaps. Also gives people's traits."""
        block, plans = self._blocks(rows), around.blocks.values
        self.sizes = NormalScores.fit(plans[:, SIZE])
        clock, count = rows.clock, positions(block)
        drift = self._drift(rows.values, plans[block])
        drifted = pd.DataFrame(drift).groupby(block).cumsum().to_numpy() - drift
        gap = np.where(count > 0, np.diff(clock, prepend=0), 0)
        features = self._features(around, block, clock, gap, drifted)
        panel = self._panel(rows, around.grid, features, around.earlier)
        self.table, traits, codes = TableModel.fit(rows.values, specs, panel, settings, essential=self.schema.observed)
        before = np.flatnonzero(count > 0) - 1
        if len(before := before[balanced_subsample(panel.person[before], settings.rng)]):
            pace = self._pace(around, *(each[before] for each in (block, clock, count, features, codes)))
            self.schedule.fit(pace, clock[before], gap[before + 1], self._lengths(rows.values[before]), settings.rng)
        encoded = self.encoded(rows, codes)
        self.sums = find_nested_sums(encoded, self.table, around.earlier)
        return encoded, traits

    def summarize(self, rows: WideTable, grid: DayGrid, earlier: list[EncodedTable]) -> Array:
        """Each person's traits."""
        assert self.table
        return self.table.summarize(rows.values, self._panel(rows, grid, rows.values[:, :0], earlier))

    def encoded(self, rows: WideTable, codes: Array) -> EncodedTable:
        return EncodedTable(self.schema, rows.day, rows.clock, rows.values, codes, self._reach)

    def sample(self, around: Surroundings, traits: Array, calibrated: Array, rng: np.random.Generator) -> EncodedTable:
        assert self.table
        around.blocks.values = np.nan_to_num(around.blocks.values)
        block, clock, features, drafts = self._draw_times(around, traits, rng)
        rows = WideTable(self.schema, around.blocks.day[block], clock, features[:, :0])
        panel = self._panel(rows, around.grid, features, around.earlier)
        # Other lengths would no longer fit between the times.
        fixed = int(self.is_dense and LENGTH in self.schema.names)
        values, codes = self.table.sample(rows.values, panel, traits, calibrated, rng, drafts, fixed)
        encoded = self.encoded(replace(rows, values=values), codes)
        for nested in self.sums:
            nested.restore(encoded, around.earlier, rng)
        self._mend_seams(encoded, panel)
        return encoded

    def _draw_times(
        self, around: Surroundings, traits: Array, rng: np.random.Generator
    ) -> tuple[Array, Array, Array, list[Draft]]:
        """Each row's block, time and features, and the drafts of the leading columns. All blocks advance together."""
        assert self.table
        blocks, schedule = around.blocks, self.schedule
        leading = self.table.columns[: self.schema.observed[0] + 1] if self.is_dense else []
        column_traits = self.table.split_traits(traits)
        block: Array = np.arange(len(blocks.day))
        last = blocks.clock + self.block - schedule.tick
        clock = np.minimum(schedule.first(blocks.clock, blocks.values[:, FIRST], rng), last)
        gap: Array = np.zeros(len(block))
        drifted: Array = np.zeros((len(block), FIRST))
        memory: Array = np.zeros((len(block), len(leading), MEMORY), np.float32)
        steps: list[tuple[Array, Array, Array]] = []
        drafts: list[list[Draft]] = [[] for _ in leading]
        while len(block) or not steps:
            features, plan = self._features(around, block, clock, gap, drifted), blocks.values[block]
            values = np.zeros((len(block), len(self.table.columns)))
            codes = np.zeros((len(block), max(len(leading), 1) * CODES), np.float32)
            panel = around.grid.panel(blocks.day[block], clock + self.schema.day_start, features, block)
            for index, column in enumerate(leading):
                personal = column.personal_features(column_traits[index], values, panel)
                draft, values[:, index], new_codes = column.draw_rows(
                    values, context(features, codes, index), personal, panel.elapsed, memory[:, index], rng
                )
                codes[:, index * CODES : (index + 1) * CODES] = new_codes
                memory[:, index] = remember(memory[:, index], new_codes)
                drafts[index].append(draft)
            pace = self._pace(around, block, clock, len(steps), features, codes)
            steps.append((block, clock, features))
            after = schedule.next(pace, clock, self._lengths(values), rng)
            if self.is_dense:
                going = schedule.slots(after, blocks.clock[block]) <= plan[:, FIRST] + plan[:, SPAN]
            else:  # The planned number of rows holds, so those that are left share the rest of the block.
                left = plan[:, SIZE] - len(steps)
                latest = clock + np.maximum((last[block] - clock) / np.maximum(left, 1), schedule.shortest)
                too_late = after > last[block] - (left - 1) * schedule.shortest
                squeezed = np.maximum(
                    clock + (latest - clock) * rng.uniform(0.5, 1, len(block)), clock + schedule.shortest
                )
                after, going = np.where(too_late, round_to(squeezed, schedule.tick), after), left > 0
            going &= after <= last[block]
            gap, drifted = (after - clock)[going], (drifted + self._drift(values, plan))[going]
            block, clock, memory = block[going], after[going], memory[going]
        block, clock, features = (np.concatenate(each) for each in zip(*steps, strict=True))
        order = np.argsort(block, kind="stable")
        return block[order], clock[order], features[order], [Draft.joined(each, order) for each in drafts]

    def _mend_seams(self, rows: EncodedTable, panel: Panel) -> None:
        """Blocks are drawn apart, which can leave a jump in a smooth series, or bouts that overlap."""
        assert self.table
        values, gap = rows.values, np.where(np.diff(panel.subject) == 0, np.diff(panel.seconds), np.inf)
        position = positions(self._starts(rows))
        opens = np.arange(len(values)) - position
        easing = np.clip(1 - (position + 1) / _EASING, 0, 1) * (np.append(np.inf, gap)[opens] <= self._reach)
        for index in self.smooth:
            column = self.table.columns[index]
            eased = values[:, index] + np.nan_to_num(values[opens - 1, index] - values[opens, index]) * easing
            eased = np.clip(eased, *column.coding.overall.values[[0, -1]])
            values[:, index] = round_to(
                np.clip(eased, *column.coding.spec.bounds(values, column.coding.step)), column.coding.step
            )
        if self.schedule.disjoint:
            cut = np.flatnonzero(gap < values[:-1, 0] * 60 - 1e-3)
            kept = gap[cut] / 60 / values[cut, 0]
            for index, column in enumerate(self.table.columns):
                if index and column.coding.spec.cumulative:
                    values[cut, index] = round_to(
                        values[cut, index] * kept // column.coding.step * column.coding.step, column.coding.step
                    )
            values[cut, 0] *= kept

    @property
    def _reach(self) -> float:
        return self.schema.seconds or 2 * self.schedule.interval

    def _starts(self, rows: WideTable) -> Array:
        return rows.day * DAY_SECONDS + rows.clock // self.block * self.block

    def _blocks(self, rows: WideTable) -> Array:
        return np.unique(self._starts(rows), return_inverse=True)[1]

    def _panel(self, rows: WideTable, grid: DayGrid, features: Array, earlier: list[EncodedTable]) -> Panel:
        sequence_id = self._blocks(rows) if self.is_dense else None
        times = rows.clock + self.schema.day_start
        concurrent = [table.concurrent(rows.day, times) for table in self._seen(earlier)]
        panel = grid.panel(rows.day, times, features, sequence_id)
        return replace(panel, concurrent=np.column_stack([panel.concurrent, *concurrent]))

    def _lengths(self, values: Array) -> Array | None:
        """In seconds, of bouts whose length is drawn with their time."""
        return values[:, 0] * 60 if self.is_dense and LENGTH in self.schema.names else None

    def _marks(self, values: Array) -> Array:
        """Of the leading column: its size, and whether it is other than zero."""
        lead = np.nan_to_num(values[:, self.schema.observed[0]])
        return np.array([lead / self.unit, lead != 0]).T

    def _rows(self, plan: Array) -> Array:
        return plan[:, SPAN] + 1 - plan[:, HOLES] if self.is_dense else plan[:, SIZE]

    def _drift(self, values: Array, plan: Array) -> Array:
        """How far each row takes its block from the plan."""
        return self.is_dense * (self._marks(values) - plan[:, :FIRST]) / np.maximum(self._rows(plan), 1)[:, None]

    def _features(self, around: Surroundings, block: Array, clock: Array, gap: Array, drifted: Array) -> Array:
        angle, day = clock * (2 * np.pi / DAY_SECONDS), around.blocks.day[block]
        waves = np.sin(angle), np.cos(angle), np.sin(2 * angle), np.cos(2 * angle)
        is_weekend = around.grid.features[day, 1]
        timing = np.array([angle, *waves, np.log1p(gap / self.schedule.interval), is_weekend], np.float32).T
        plan, times = around.blocks.values[block], clock + self.schema.day_start
        size = self.sizes.score(plan[:, [SIZE]])
        features = [timing, size, size * (gap[:, None] == 0), plan[:, [BUSY]], drifted.clip(-1, 1)]
        features += [table.features(day, times) for table in self._seen(around.earlier)]
        for start, end, filled in (windows[day].T for windows in around.later[:_SEEN_TABLES] if self.aligns):
            inside = np.minimum(times + self.schema.seconds - start, end - times) / HOUR
            features.append(np.column_stack([inside.clip(-_EDGE_HOURS, _EDGE_HOURS), filled]))
        return np.concatenate(features, axis=1, dtype=np.float32)

    def _seen(self, earlier: list[EncodedTable]) -> list[EncodedTable]:
        """The earlier tables that it follows: those whose rows are not much shorter than its own."""
        if self.holds_plans:
            return [table for table in earlier if table.reach >= HOUR][-_SEEN_TABLES:]
        seen = [table for table in earlier if 4 * table.reach >= self._reach and table.schema.names != PLAN]
        return seen[-_SEEN_TABLES:]

    def _pace(
        self, around: Surroundings, block: Array, clock: Array, count: Array | int, features: Array, codes: Array
    ) -> Array:
        """What the gap after a row depends on, above all how many of the planned empty slots are still to come."""
        blocks = around.blocks
        plan = blocks.values[block]
        left = plan[:, FIRST] + plan[:, SPAN] - self.schedule.slots(clock, blocks.clock[block])
        rows_left = self._rows(plan) - 1 - count
        holes = left - rows_left
        ratio = holes / np.maximum(left, 1) if self.is_dense else left / np.maximum(rows_left, 1)
        pace = np.array([left, holes, ratio, clock % self.schedule.interval]).T
        day, times = blocks.day[block], clock + self.schema.day_start
        ahead = [table.lookahead(day, times) for table in self._seen(around.earlier) if self.aligns]
        return np.concatenate([pace, features, codes[:, :CODES] * self.is_dense, *ahead], axis=1, dtype=np.float32)
