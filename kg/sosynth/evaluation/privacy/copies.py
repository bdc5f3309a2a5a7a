"""Whether the sample repeats real records or stretches of them, exactly or nearly."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel, Panels, Series, cached_by_panel
from sosynth.evaluation.privacy.search import (
    CopyTest,
    ExactCopyTest,
    Items,
    NearCopyTest,
    PanelBatches,
    Role,
    run_tests,
)
from sosynth.evaluation.privacy.subsample import balanced_indices
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array
from sosynth.observations.frame import group_codes

EVENT_RUN, VALUE_RUN, SHORTEST_RUN = 40, 16, 6
LONGEST_STRETCH, SHORTEST_STRETCH = 48, 10
_SURPRISE_FACTOR, _SURPRISE_MARGIN = 2, np.log(1000)
"""One exact copy is enough where its values are, taken as independent, this much too rare for chance to pair them.

The factor allows for half of a record's values following from the others.
"""
_MAX_RECORDS = 2000
_STRETCHES, _STRETCH_PAIRS = (200, 600), 15_000_000
"""The range of how many stretches are tested, and the number of pairs that picks from it."""
_MARGIN = 0.02


def copy_metrics(features: RecordFeatures, data: PanelBatches) -> Iterator[Metric]:
    """All of `data` is tested. The panels of `features`, which may be a sketch of it, only say what is typical."""
    panels = features.panels
    # Fewer distinct values identify nobody, as on a day on which the device lay still.
    typical = np.median(_variety(panels.real))
    min_variety = max(np.clip(typical, 1, 3), typical / 5)
    tests: list[CopyTest] = [_ExactCopies(panels, data, min_variety)]
    # One number is near some real one by chance, the more often the wider the gaps between people are.
    if features.value_blocks(panels.real) and np.median(np.bincount(panels.real.record)) >= 2:
        tests.append(_NearCopies(features, min_variety))
    # A sketch may have only the start of each recording, and the first batch only some of the series.
    examples = [panels, replace(panels, real=next(iter(data.real())), synthetic=next(iter(data.synthetic()))[0])]
    if panels.kind != "gait":
        tests.append(_Replays(examples))
    if panels.kind != "home":
        tests += [test for each in panels.numeric if (test := _NearReplays(examples, each)).is_possible]
    yield from run_tests(tests, data)


@cached_by_panel
def _tokens(panel: Panel) -> Array:
    """A hash of each row's content, without its time. In a home that is the event, not a reading's exact value."""
    codebook = panel.codebook
    event = (panel["series"] * len(codebook.sensors) + panel["sensor"]) * len(codebook.states) + panel["state"]
    if codebook.kind == "home":
        return pd.util.hash_array(event)
    value = panel["value"].astype(np.float32) + np.float32(0)  # Adding zero makes -0 the same as 0.
    return pd.util.hash_array(
        pd.util.hash_array(value) + np.where(np.isnan(value), event, panel["series"]).astype(np.uint64)
    )


@cached_by_panel
def _variety(panel: Panel) -> Array:
    """How many distinct values other than zero each record has."""
    fresh = ~pd.Series(_tokens(panel) + panel.record.astype(np.uint64)).duplicated().to_numpy()
    return np.bincount(panel.record, fresh & (panel["value"] != 0), panel.n_records)


class _ExactCopies(ExactCopyTest):
    def __init__(self, panels: Panels, data: PanelBatches, min_variety: float) -> None:
        super().__init__()
        self._panels, self._data, self._min_variety = panels, data, min_variety
        self._records = Counter[Role]()

    def collect(self, role: Role, panel: Panel) -> None:
        super().collect(role, panel)
        self._records[role] += panel.n_records

    def hashes(self, panel: Panel) -> Array:
        totals = np.zeros(panel.n_records, np.uint64)
        np.add.at(totals, panel.record, _tokens(panel))
        return totals

    def items(self, panel: Panel) -> Items:
        rows = np.flatnonzero(_variety(panel) >= self._min_variety)
        return Items(self.hashes(panel)[rows], panel.record_subject[rows], rows)

    def metrics(self) -> Iterator[Metric]:
        metric = self.rate_metric("exact-copies", f"{self._panels.record_word} that copy a real one exactly", 0)
        copied = self.matches("synthetic").copied
        is_unprecedented = copied.any() and not self.matches("real").copied.any()
        is_conclusive = is_unprecedented and (copied.all() or self._is_improbable()[copied].any())
        yield replace(metric, verdict="fail") if is_conclusive else metric

    def _is_improbable(self) -> Array:
        """For each synthetic item, whether chance would never make it equal to a real record."""
        real = self._panels.real
        counts, sizes = pd.Series(_tokens(real)).value_counts(), np.bincount(real["series"])

        def surprise(panel: Panel) -> Array:
            frequency = counts.reindex(_tokens(panel), fill_value=1).to_numpy() / sizes[panel["series"]]
            return np.bincount(panel.record, -np.log(frequency))[self.items(panel).position]

        found = np.concatenate([surprise(as_given) for as_given, _ in self._data.synthetic()])
        return found > _SURPRISE_FACTOR * np.log(self._records["real"] * self._records["synthetic"]) + _SURPRISE_MARGIN


class _Replays(ExactCopyTest):
    def __init__(self, examples: list[Panels]) -> None:
        super().__init__()
        self._is_home = examples[0].kind == "home"
        typical = np.nanmax([each.real.rows["stream"].value_counts().median() for each in examples])
        self._length = EVENT_RUN if self._is_home else int(np.clip(typical, SHORTEST_RUN, VALUE_RUN))

    def _order(self, panel: Panel) -> Array:
        return np.arange(len(panel)) if self._is_home else np.argsort(panel["stream"], kind="stable")

    def _run_hashes(self, runs: Array) -> Array:
        hashes = np.zeros(len(runs), np.uint64)
        for tokens in runs.T:
            hashes *= np.uint64(0x9E3779B97F4A7C15)
            hashes += tokens
        return hashes

    def hashes(self, panel: Panel) -> Array:
        """Of the run from each row."""
        return self._run_hashes(_windows(_tokens(panel)[self._order(panel)], self._length))

    def items(self, panel: Panel) -> Items:
        order = self._order(panel)
        tokens, stream = _tokens(panel)[order], panel["subject" if self._is_home else "stream"][order]
        starts = _varied_runs(tokens, stream, self._length, 4 if self._is_home else self._length // 2)
        return Items(self._run_hashes(_windows(tokens, self._length)[starts]), panel["subject"][order[starts]], starts)

    def metrics(self) -> Iterator[Metric]:
        what = f"runs of {self._length} {'events' if self._is_home else 'values'} that replay a real run"
        yield self.rate_metric("replayed-runs", what, _MARGIN if self._is_home else _MARGIN / 4)


def _windows(values: Array, length: int) -> Array:
    return sliding_window_view(values, length) if len(values) >= length else np.empty((0, length), values.dtype)


def _varied_runs(values: Array, stream: Array, length: int, distinct: int) -> Array:
    """The starts of runs that lie back to back within one stream and hold so many distinct values."""
    first = np.flatnonzero(np.diff(stream, prepend=-1))
    sizes = np.diff(first, append=len(stream))
    position = np.arange(len(stream)) - first.repeat(sizes)
    starts = np.flatnonzero((position % length == 0) & (position + length <= sizes.repeat(sizes)))
    ordered = np.sort(values[starts[:, None] + np.arange(length)], axis=1)
    return starts[(ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) + 1 >= distinct]


class _NearCopies(NearCopyTest):
    max_items = _MAX_RECORDS

    def __init__(self, features: RecordFeatures, min_variety: float) -> None:
        super().__init__()
        self._features, self._min_variety = features, min_variety
        real = features.panels.real
        typical = balanced_indices(real.record_subject)
        blocks = [block[typical] for block in features.value_blocks(real)]
        self._centres = [np.nanmean(block, axis=0) for block in blocks]
        self._scales = [np.sqrt(np.nanmean(np.nanvar(block, axis=0))) or np.inf for block in blocks]

    def rows(self, panel: Panel) -> Array:
        blocks = zip(self._features.value_blocks(panel), self._centres, self._scales, strict=True)
        return np.nan_to_num(np.hstack([(block - centre) / scale for block, centre, scale in blocks], dtype=np.float32))

    def items(self, panel: Panel) -> Items:
        records = np.flatnonzero(_variety(panel) >= self._min_variety)
        records = records[balanced_indices(panel.record_subject[records], self.max_items)]
        return Items(self.rows(panel)[records], panel.record_subject[records], records)

    def metrics(self) -> Iterator[Metric]:
        panels = self._features.panels
        yield (metric := self.rate_metric("near-copies", f"{panels.record_word} that nearly copy a real one", _MARGIN))
        if metric.unknown:
            return
        roles: tuple[Role, Role] = "synthetic", "unseen" if len(panels.unseen_days) else "real"
        width = self.queries[0].content.shape[1]
        value, reference = (np.median(self.nearest(role)) / np.sqrt(width) for role in roles)
        title = "Median distance to the nearest real record, in standard deviations"
        yield Metric("nearest-distance", "privacy", title, value, reference, better="higher")


class _NearReplays(NearCopyTest):
    """Stretches are compared with every real one, about their own means, so a shift in time or level hides nothing."""

    sliding = True

    def __init__(self, examples: list[Panels], series: Series) -> None:
        super().__init__()
        self._series = series
        real = self._sequence(examples[0].real)
        lengths = [[self._median_length(each.real), self._median_length(each.synthetic)] for each in examples]
        typical = np.nanmax(lengths, axis=0).min()
        self._length = int(min(LONGEST_STRETCH, max(typical // 4, SHORTEST_STRETCH)))
        self._mean, self._spread = real["value"].to_numpy().mean(), real["value"].to_numpy().std()
        self.max_items = int(np.clip(_STRETCH_PAIRS / len(real), *_STRETCHES))
        self.is_possible = typical >= self._length and len(real) >= 8 * self._length and bool(self._spread)

    def _median_length(self, panel: Panel) -> float:
        return self._sequence(panel)["stream"].value_counts().median()

    def _sequence(self, panel: Panel) -> pd.DataFrame:
        rows = panel.series_rows(self._series)
        if panel.codebook.kind == "gait":  # One sensor's strides in a row, not one phase's.
            rows = rows.assign(stream=group_codes(*(rows[name].to_numpy() for name in ("subject", "foot", "sensor"))))
            return rows.sort_values(["stream", "utc"])
        return rows

    def rows(self, panel: Panel) -> Array:
        values = self._sequence(panel)["value"].to_numpy()
        return _windows(((values - self._mean) / self._spread).astype(np.float32), self._length)

    def items(self, panel: Panel) -> Items:
        sequence = self._sequence(panel)
        value, stream, subject = (sequence[name].to_numpy() for name in ("value", "stream", "subject"))
        starts = _varied_runs(value, stream, self._length, max(self._length // 4, 7))
        starts = starts[balanced_indices(subject[starts], self.max_items)]
        return Items(_windows(value, self._length)[starts] / self._spread, subject[starts], starts)

    def metrics(self) -> Iterator[Metric]:
        what = f"stretches of {self._length} {self._series.property} values that nearly copy a real stretch"
        yield self.rate_metric("near-replays", what, _MARGIN, self._series.name)
