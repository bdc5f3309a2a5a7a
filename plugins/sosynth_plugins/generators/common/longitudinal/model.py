"""People's days: a plan for each, then the series within it, then its daily values, which may be their totals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, SubjectBatches, TooLittleDataError
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.calendar import Calendar
from sosynth_plugins.generators.common.column_spec import ColumnSpec
from sosynth_plugins.generators.common.layout import SubjectDays, TableSchema, WideTable, find_schemas, tabulate
from sosynth_plugins.generators.common.recordings import Recordings, Subjects
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .intraday import PLAN, IntradayModel, Surroundings
from .nesting import EncodedTable
from .panel import DayGrid, FitSettings, Panel
from .subsample import batches, training_rows
from .table import TableModel

LEAST_ROWS = 10


class LongitudinalModel(ModelPart, tag="longitudinal-model"):
    """A person's traits are those of the calendar, the plan, the series within the day and the daily tables."""

    calendar: Calendar
    plan: TableModel
    """The day's plan for each series that has one, then for each daily table a column that is present when it is."""
    intraday: list[IntradayModel]
    """One whose blocks are hours comes right after the series of its plans."""
    daily_schemas: list[TableSchema]
    daily: list[TableModel]
    totals: list[NormalScores]
    night_share: float = 1
    """Calendar days with data for each day that is drawn. Two nights may start on one date, and none on the next."""

    @classmethod
    def fit(cls, recordings: Recordings, rng: np.random.Generator) -> tuple[Self, Array]:
        """Learns from a bounded subsample, and then summarises all people, batch by batch."""
        rows = training_rows(recordings, rng)
        subsample = recordings if rows is None else replace(recordings, batches=SubjectBatches.of([rows]))
        _require_rows(len(subsample.frame))
        self, days, traits = cls._fit_tables(subsample, rng)
        if rows is not None:
            days, traits = self._summarize_all(recordings)
        self.calendar, timing = Calendar.fit(days, recordings.people, recordings.min_group, rng)
        if self._has_nights:
            self.night_share = int(recordings.batches.days.sum()) / len(days.date)
        return self, np.hstack([timing, traits])

    @classmethod
    def _fit_tables(cls, recordings: Recordings, rng: np.random.Generator) -> tuple[Self, SubjectDays, Array]:
        vocabulary, settings = recordings.vocabulary, FitSettings(recordings.min_group, rng)
        schemas = find_schemas(recordings.frame, vocabulary, recordings.min_group, nights=True)
        days, tables = tabulate(recordings.frame, recordings.person, schemas)
        _require_rows(max(len(rows.day) for rows in tables))
        grid, daily = (
            DayGrid(days, recordings.people, recordings.covariates),
            [rows for rows in tables if rows.is_daily],
        )
        outlines = [
            outline
            for rows in tables
            if not rows.is_daily
            for outline in _outlines(rows, rows.schema.specs(vocabulary), grid, settings)
        ]

        planned = [(model, blocks) for model, _, _, blocks in outlines if model.block == DAY_SECONDS]
        specs = [spec for index, (model, _) in enumerate(planned) for spec in model.plan_specs(index * len(PLAN))]
        essential = [*range(0, len(specs), len(PLAN)), *range(len(specs), len(specs) + len(daily))]
        plans = _plans([blocks for _, blocks in planned], daily, len(grid))
        specs += [ColumnSpec() for _ in daily]
        plan, plan_traits, _ = TableModel.fit(plans, specs, _every_day(grid), settings, essential=essential)

        traits, encoded = [plan_traits], list[EncodedTable]()
        windows = [model.windows(blocks, len(grid)) for model, blocks in planned]
        for model, rows, specs, blocks in outlines:
            if model.block == DAY_SECONDS:
                windows = windows[1:]
            table, table_traits = model.fit(rows, specs, Surroundings(blocks, grid, encoded, windows), settings)
            encoded.append(table)
            traits.append(table_traits)

        self = cls(Calendar.empty(), plan, [model for model, *_ in outlines], [rows.schema for rows in daily], [], [])
        totals, known = self._totals(encoded, len(grid))
        self.totals = [NormalScores.fit(column) for column in totals.T]
        features = self._daily_features(grid, totals)
        for rows in daily:
            values, specs = np.column_stack([totals[rows.day], rows.values]), [*known, *rows.schema.specs(vocabulary)]
            panel = grid.daily_panel(rows.day, features[rows.day])
            daily_model, table_traits, _ = TableModel.fit(
                values, specs, panel, settings, known=len(known), essential=rows.schema.observed
            )
            self.daily.append(daily_model)
            traits.append(table_traits)
        return self, days, np.hstack(traits)

    def _summarize_all(self, recordings: Recordings) -> tuple[SubjectDays, Array]:
        """Everyone's days and traits. The group curves are made again, from everyone."""
        for curves in (each for table in self._tables for column in table.columns for each in column.curves):
            curves.moments[:] = 0
        schemas = [*(model.schema for model in self.intraday if not model.holds_plans), *self.daily_schemas]
        all_days, traits, subjects = [], dict[int, Array](), 0
        for frame in batches(recordings):
            person, numbers = pd.factorize(recordings.person_of(frame))
            days, tables = tabulate(frame, person, schemas)
            grid = DayGrid(days, len(numbers), recordings.covariates[numbers])
            traits.update(zip(numbers, self._summarize(grid, tables), strict=True))
            all_days.append([days.subject + subjects, days.date, numbers[days.person]])
            subjects += days.subject.max(initial=-1) + 1
        return SubjectDays(*np.hstack(all_days)), np.array([traits[number] for number in range(recordings.people)])

    def _summarize(self, grid: DayGrid, tables: list[WideTable]) -> Array:
        daily, intraday = tables[len(tables) - len(self.daily) :], tables[: len(tables) - len(self.daily)]
        for index, model in enumerate(self.intraday):
            if model.holds_plans:
                intraday.insert(index, self.intraday[index + 1].plans(intraday[index]))
        pairs = list(zip(self.intraday, intraday, strict=True))
        plans = _plans([model.plans(rows) for model, rows in pairs if model.block == DAY_SECONDS], daily, len(grid))
        traits, earlier = [self.plan.summarize(plans, _every_day(grid))], list[EncodedTable]()
        for model, rows in pairs:
            traits.append(model.summarize(rows, grid, earlier))
            earlier.append(model.encoded(rows, rows.values[:, :0]))
        totals, _ = self._totals(intraday, len(grid))
        for table, rows in zip(self.daily, daily, strict=True):
            values = np.column_stack([totals[rows.day], rows.values])
            traits.append(table.summarize(values, grid.daily_panel(rows.day, values[:, :0])))
        return np.hstack(traits)

    @property
    def _tables(self) -> list[TableModel]:
        return [self.plan, *(model.table for model in self.intraday if model.table), *self.daily]

    @property
    def roles(self) -> list[str]:
        return [""] * self.calendar.trait_count + [
            role for table in self._tables for column in table.columns for role in column.roles
        ]

    @property
    def _has_nights(self) -> bool:
        return any(model.schema.day_start for model in self.intraday)

    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        if not self._has_nights:
            return self._sample(subjects, rng)
        pieces, pending = [], np.arange(len(subjects))
        drawn_days = np.ceil(subjects.days / self.night_share).astype(int)
        while len(pending):
            made = self._sample(replace(subjects, days=drawn_days).take(pending), rng)
            made["subject"] = pending[made["subject"]]
            spare = (
                made["time"].dt.normalize().groupby(made["subject"]).rank(method="dense")
                - subjects.days[made["subject"]]
            )
            complete = made.loc[spare == 0, "subject"].unique()
            pieces.append(made[made["subject"].isin(complete) & (spare <= 0)])
            pending = np.setdiff1d(pending, complete)
            drawn_days[pending] += drawn_days[pending] // 8 + 1
        return pd.concat(pieces, ignore_index=True)

    def _sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        widths = [self.calendar.trait_count, *(table.trait_count for table in self._tables)]
        traits = iter(np.hsplit(subjects.traits, np.cumsum(widths)[:-1]))
        subject, calibrated = np.repeat(np.arange(len(subjects)), subjects.days), subjects.whole_recording
        date = self.calendar.sample(subject, next(traits), rng, calibrated)
        grid = DayGrid(SubjectDays(subject, date, subject), len(subjects), subjects.covariates)
        plans, _ = self.plan.sample(np.empty((len(grid), 0)), _every_day(grid), next(traits), calibrated, rng)

        pieces, encoded = [], list[EncodedTable]()
        planned, windows = [], []
        for model in self.intraday:
            if model.block == DAY_SECONDS:
                plan, plans = np.hsplit(plans, [len(PLAN)])
                day = np.flatnonzero(np.isfinite(plan[:, 0]))
                planned.append(WideTable(model.schema, day, np.zeros(len(day)), plan[day]))
                windows.append(model.windows(planned[-1], len(grid)))
        for model in self.intraday:
            blocks = planned.pop(0) if model.block == DAY_SECONDS else encoded[-1]
            windows = windows[len(windows) - len(planned) :]
            rows = model.sample(Surroundings(blocks, grid, encoded, windows), next(traits), calibrated, rng)
            encoded.append(rows)
            if not model.holds_plans:
                pieces.append(
                    model.schema.frame(subject[rows.day], date[rows.day] * DAY_SECONDS + rows.times, rows.values)
                )

        totals, _ = self._totals(encoded, len(grid))
        features = self._daily_features(grid, totals)
        for schema, table, present in zip(self.daily_schemas, self.daily, np.isfinite(plans).T, strict=True):
            day = np.flatnonzero(present)
            values, _ = table.sample(totals[day], grid.daily_panel(day, features[day]), next(traits), calibrated, rng)
            pieces.append(schema.frame(subject[day], date[day] * DAY_SECONDS, values))
        return pd.concat(pieces, ignore_index=True)

    def _totals(self, tables: Sequence[WideTable], days: int) -> tuple[Array, list[ColumnSpec]]:
        """Each day's number of rows in each table, and sum or mean of each series."""
        columns, specs = list[Array]([np.empty((days, 0))]), []
        for model, rows in zip(self.intraday, tables, strict=True):
            if model.table and not model.holds_plans:
                columns.append(np.bincount(rows.day, minlength=days))
                specs.append(ColumnSpec())
                for column in model.schema.observed:
                    by_day, spec = (
                        pd.Series(rows.values[:, column]).groupby(rows.day),
                        model.table.columns[column].coding.spec,
                    )
                    columns.append((by_day.sum() if spec.cumulative else by_day.mean()).reindex(range(days)).to_numpy())
                    specs.append(ColumnSpec(spec.unit if spec.cumulative else "", cumulative=spec.cumulative))
        return np.column_stack(columns), specs

    def _daily_features(self, grid: DayGrid, totals: Array) -> Array:
        subject = grid.days.subject
        scores = [scale.score(column) for scale, column in zip(self.totals, totals.T, strict=True)]
        unusual = [column - group_means(subject, column, subject.max() + 1)[subject] for column in scores]
        return np.nan_to_num(np.column_stack([grid.features, *scores, *unusual]))


def _every_day(grid: DayGrid) -> Panel:
    return grid.daily_panel(np.arange(len(grid)), grid.features)


def _plans(blocks: list[WideTable], daily: list[WideTable], days: int) -> Array:
    columns = [pd.DataFrame(rows.values, rows.day) for rows in blocks] + [pd.Series(0, rows.day) for rows in daily]
    return np.column_stack([column.reindex(range(days)) for column in columns]).astype(float)


def _outlines(
    rows: WideTable, specs: list[ColumnSpec], grid: DayGrid, settings: FitSettings
) -> Iterator[tuple[IntradayModel, WideTable, list[ColumnSpec], WideTable]]:
    """The models that `rows` call for, each with its rows, specs and blocks."""
    model = IntradayModel.outline(rows, grid, settings)
    blocks = model.plans(rows)
    if model.block != DAY_SECONDS:
        yield from _outlines(blocks, model.plan_specs(), grid, settings)
    yield model, rows, specs, blocks


def _require_rows(rows: int) -> None:
    if rows < LEAST_ROWS:
        raise TooLittleDataError(
            f"the cohort generator needs at least {LEAST_ROWS} days or times of measurement, and has {rows}; "
            "import a longer recording or more people"
        )
