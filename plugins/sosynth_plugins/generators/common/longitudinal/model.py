"""People's days: a plan for each, then the series within it, then its daily values, which may be their totals."""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, NormalScores, TooLittleDataError, Vocabulary
from sosynth_plugins.generators.common.arrays import group_means
from sosynth_plugins.generators.common.calendar import Calendar, day_features
from sosynth_plugins.generators.common.column_spec import ColumnSpec
from sosynth_plugins.generators.common.layout import TableSchema, WideTable, tables
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS, MICRO, microseconds

from .intraday import PLAN, IntradayModel, Setting
from .table import TableModel
from .tracks import EncodedTable

LEAST_ROWS = 10


class LongitudinalModel(ModelPart, tag="longitudinal-model"):
    calendar: Calendar
    plan: TableModel
    """The day's plan for each stream that has one, then for each daily table a column that is present when it is."""
    streams: list[IntradayModel]
    """One whose blocks are hours comes right after the stream of its plans."""
    layouts: list[TableSchema]
    daily: list[TableModel]
    totals: list[NormalScores]

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, person: Array, vocabulary: Vocabulary, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """The model and each person's traits. `person` numbers each observation's person."""
        _require_rows(len(frame))
        date, clock = np.divmod(microseconds(frame["time"]), DAY_SECONDS * MICRO)
        subject = pd.factorize(frame["subject"])[0]
        _, first, day = np.unique(subject * (np.ptp(date) + 1) + date, return_index=True, return_inverse=True)
        subject, date, person, people = subject[first], date[first], person[first], person.max() + 1
        found = tables(frame.assign(moment=day * DAY_SECONDS * MICRO + clock), vocabulary)
        _require_rows(max(len(each.day) for each in found))
        days, whole = day_features(subject, date), [each for each in found if each.are_days]
        outlines = [it for rows in found if not rows.are_days for it in _outlines(rows, rows.layout.rules(vocabulary))]

        planned = [(stream, blocks) for stream, _, _, blocks in outlines if stream.block == DAY_SECONDS]
        rules = [rule for at, (stream, _) in enumerate(planned) for rule in stream.plan_rules(at * len(PLAN))]
        essential = [*range(0, len(rules), len(PLAN)), *range(len(rules), len(rules) + len(whole))]
        columns = [pd.DataFrame(each.values, each.day) for _, each in planned] + [pd.Series(0, it.day) for it in whole]
        plans = np.column_stack([each.reindex(range(len(days))) for each in columns]).astype(float)
        rules += [ColumnSpec() for _ in whole]
        plan, own, _ = TableModel.fit(plans, rules, days, person, people, subject, rng, essential=essential)

        traits, tracks = [own], list[EncodedTable]()
        for stream, rows, rules, blocks in outlines:
            track, own = stream.fit(rows, rules, Setting(blocks, days, tracks), person, rng)
            tracks.append(track)
            traits.append(own)

        streams, layouts = [each[0] for each in outlines], [each.layout for each in whole]
        self = cls(Calendar.fit(subject, date, rng), plan, streams, layouts, [], [])
        totals, known = self._totals(tracks, len(days))
        self.totals = [NormalScores.fit(each) for each in totals.T]
        given = self._given(days, totals, subject)
        for rows in whole:
            at, rules = rows.day, [*known, *rows.layout.rules(vocabulary)]
            values, observed = np.column_stack([totals[at], rows.values]), rows.layout.observed
            table, own, _ = TableModel.fit(
                values, rules, given[at], person[at], people, subject[at], rng, known=len(known), essential=observed
            )
            self.daily.append(table)
            traits.append(own)
        return self, np.hstack(traits)

    def sample(self, traits: Array, lengths: Array, own: Array | None, rng: np.random.Generator) -> pd.DataFrame:
        """Observations of people with these traits and numbers of days. `subject` is each one's position."""
        subject = np.repeat(np.arange(len(lengths)), lengths)
        date = self.calendar.sample(subject, rng)
        days = day_features(subject, date)
        widths = [each.traits for each in (self.plan, *(stream.table for stream in self.streams), *self.daily) if each]
        shares = iter(np.split(traits, np.cumsum(widths)[:-1], axis=1))
        plans = self.plan.sample(days[:, :0], days, next(shares), subject, rng)

        pieces, tracks = [], list[EncodedTable]()
        for stream in self.streams:
            if stream.block == DAY_SECONDS:
                plan, plans = np.hsplit(plans, [len(PLAN)])
                at = np.flatnonzero(np.isfinite(plan[:, 0]))
                blocks = WideTable(stream.layout, at, 0.0 * at, plan[at])
            else:
                blocks = tracks[-1]
            track = stream.sample(Setting(blocks, days, tracks), next(shares)[subject], rng)
            tracks.append(track)
            if stream.layout.names != PLAN:
                seconds = date[track.day] * DAY_SECONDS + track.clock
                stream.join(track, subject[track.day], seconds)
                pieces.append(stream.layout.frame(subject[track.day], seconds, track.values))

        totals, _ = self._totals(tracks, len(days))
        given = self._given(days, totals, subject)
        for layout, table, rows in zip(self.layouts, self.daily, np.isfinite(plans).T, strict=True):
            values = table.sample(totals[rows], given[rows], next(shares), subject[rows], rng)
            pieces.append(layout.frame(subject[rows], date[rows] * DAY_SECONDS, values))
        return pd.concat(pieces, ignore_index=True)

    def _totals(self, tracks: list[EncodedTable], days: int) -> tuple[Array, list[ColumnSpec]]:
        """Each day's number of rows in each stream, and sum or mean of each series."""
        columns, known = list[Array]([np.empty((days, 0))]), []
        for stream, track in zip(self.streams, tracks, strict=True):
            if stream.table and stream.layout.names != PLAN:
                columns.append(np.bincount(track.day, minlength=days))
                known.append(ColumnSpec())
                for at in stream.layout.observed:
                    own, rules = pd.Series(track.values[:, at]).groupby(track.day), stream.table.columns[at].rules
                    columns.append((own.sum() if rules.cumulative else own.mean()).reindex(range(days)).to_numpy())
                    known.append(ColumnSpec(rules.unit if rules.cumulative else "", cumulative=rules.cumulative))
        return np.column_stack(columns), known

    def _given(self, days: Array, totals: Array, subject: Array) -> Array:
        scores = [scale.score(each) for scale, each in zip(self.totals, totals.T, strict=True)]
        unusual = [each - group_means(subject, each, subject.max() + 1)[subject] for each in scores]
        return np.nan_to_num(np.column_stack([days, *scores, *unusual]))


def _outlines(
    rows: WideTable, rules: list[ColumnSpec]
) -> Iterator[tuple[IntradayModel, WideTable, list[ColumnSpec], WideTable]]:
    """The streams that `rows` call for, each with its rows, rules and blocks."""
    stream = IntradayModel.outline(rows)
    blocks = stream.plans(rows)
    if stream.block != DAY_SECONDS:
        yield from _outlines(blocks, stream.plan_rules())
    yield stream, rows, rules, blocks


def _require_rows(rows: int) -> None:
    if rows < LEAST_ROWS:
        raise TooLittleDataError(
            f"the cohort generator needs at least {LEAST_ROWS} days or times of measurement, and has {rows}; "
            "import a longer recording or more people"
        )
