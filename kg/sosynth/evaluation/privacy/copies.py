"""Whether the sample repeats real records or stretches of them, exactly or nearly."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel, Panels, Series, group_codes
from sosynth.evaluation.privacy.copy_rate import Matches, by_ratio, copy_rate_metric
from sosynth.evaluation.privacy.neighbours import nearest_two
from sosynth.evaluation.privacy.subsample import balanced_indices
from sosynth.evaluation.result import Metric
from sosynth.evaluation.statistics import Array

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

RecordFilter = Callable[[Panel], Array]


def copy_metrics(features: RecordFeatures, versions: list[Panels]) -> Iterator[Metric]:
    """`versions` are the sample as it is and with disguises undone, which only the tests of near copies need."""
    panels = features.panels
    informative = _informative_records(panels)
    yield _exact_copies(panels, informative)
    yield from _near_copies(features, versions, informative)
    if panels.kind != "gait":
        yield _replays(panels)
    if panels.kind != "home":
        yield from (metric for each in panels.numeric if (metric := _near_replays(versions, each)))


def _unique_matches(keys: Array, real: pd.Series, own: bool) -> Array:
    """Which keys the real data holds once, not counting themselves. A more frequent key identifies nobody."""
    return real.reindex(keys).to_numpy() == 1 + own


def _tokens(panel: Panel, panels: Panels) -> Array:
    """A hash of each row's content, without its time. In a home that is the event, not a reading's exact value."""
    if panels.kind == "home":
        return pd.util.hash_array(panel["event"])
    value = panel["value"].astype(np.float32) + np.float32(0)  # Adding zero makes -0 the same as 0.
    return pd.util.hash_array(
        pd.util.hash_array(value) + np.where(np.isnan(value), panel["event"], panel["series"]).astype(np.uint64)
    )


def _informative_records(panels: Panels) -> RecordFilter:
    """Selects records with enough distinct values to identify someone, unlike a day on which the device lay still."""

    @cache
    def variety(panel: Panel) -> Array:
        fresh = ~pd.Series(_tokens(panel, panels) + panel.record.astype(np.uint64)).duplicated().to_numpy()
        return np.bincount(panel.record, fresh & (panel["value"] != 0), panel.n_records)

    typical = np.median(variety(panels.real))
    minimum = max(np.clip(typical, 1, 3), typical / 5)
    return lambda panel: np.flatnonzero(variety(panel) >= minimum)


def _exact_copies(panels: Panels, informative: RecordFilter) -> Metric:
    def keys(panel: Panel) -> Array:
        totals = np.zeros(panel.n_records, np.uint64)
        np.add.at(totals, panel.record, _tokens(panel, panels))
        return totals

    real = pd.Series(keys(panels.real)).value_counts()

    def find(panel: Panel) -> Matches:
        rows = informative(panel)
        return Matches(_unique_matches(keys(panel)[rows], real, panel is panels.real), panel.record_subject[rows])

    metric = copy_rate_metric([panels], "exact-copies", f"{panels.record_word} that copy a real one exactly", find, 0)
    copied = find(panels.synthetic).copied
    if not copied.any() or find(panels.real).copied.any():
        return metric
    is_conclusive = copied.all() or _is_improbable(panels)[informative(panels.synthetic)][copied].any()
    return replace(metric, verdict="fail") if is_conclusive else metric


def _is_improbable(panels: Panels) -> Array:
    """For each synthetic record, whether chance would never make it equal to a real one."""
    real, synthetic = panels.real, panels.synthetic
    counts = pd.Series(_tokens(real, panels)).value_counts().reindex(_tokens(synthetic, panels), fill_value=1)
    frequency = counts.to_numpy() / np.bincount(real["series"])[synthetic["series"]]
    surprise = np.bincount(synthetic.record, -np.log(frequency))
    return surprise > _SURPRISE_FACTOR * np.log(real.n_records * synthetic.n_records) + _SURPRISE_MARGIN


def _replays(panels: Panels) -> Metric:
    home = panels.kind == "home"
    typical = pd.Series(panels.real["stream"]).value_counts().median()
    length = EVENT_RUN if home else int(np.clip(typical, SHORTEST_RUN, VALUE_RUN))

    def runs(panel: Panel) -> tuple[Array, Array, Array]:
        """The hash and subject of the run from each row, and the rows from which whole, varied runs start."""
        order = np.arange(len(panel)) if home else np.argsort(panel["stream"], kind="stable")
        tokens, stream = _tokens(panel, panels)[order], panel["subject" if home else "stream"][order]
        keys = np.zeros(max(len(tokens) - length + 1, 0), np.uint64)
        for index in range(length):
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + tokens[index : index + len(keys)]
        return keys, panel["subject"][order], _varied_runs(tokens, stream, length, 4 if home else length // 2)

    real = runs(panels.real)
    known = pd.Series(real[0]).value_counts()

    def find(panel: Panel) -> Matches:
        keys, subject, starts = real if panel is panels.real else runs(panel)
        return Matches(_unique_matches(keys[starts], known, panel is panels.real), subject[starts])

    what = f"runs of {length} {'events' if home else 'values'} that replay a real run"
    return copy_rate_metric([panels], "replayed-runs", what, find, _MARGIN if home else _MARGIN / 4)


def _varied_runs(values: Array, stream: Array, length: int, distinct: int) -> Array:
    """The starts of runs that lie back to back within one stream and hold so many distinct values."""
    first = np.flatnonzero(np.diff(stream, prepend=-1))
    sizes = np.diff(first, append=len(stream))
    position = np.arange(len(stream)) - first.repeat(sizes)
    starts = np.flatnonzero((position % length == 0) & (position + length <= sizes.repeat(sizes)))
    ordered = np.sort(values[starts[:, None] + np.arange(length)], axis=1)
    return starts[(ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) + 1 >= distinct]


def _near_copies(features: RecordFeatures, versions: list[Panels], informative: RecordFilter) -> Iterator[Metric]:
    panels = features.panels
    blocks = features.value_blocks(panels.real)
    # One number is near some real one by chance, the more often the wider the gaps between people are.
    if not blocks or np.median(np.bincount(panels.real.record)) < 2:
        return
    typical = balanced_indices(panels.real.record_subject)
    centres = [np.nanmean(block[typical], axis=0) for block in blocks]
    scales = [np.sqrt(np.nanmean(np.nanvar(block[typical], axis=0))) or np.inf for block in blocks]

    def table(blocks: list[Array]) -> Array:
        scaled = [(block - centre) / scale for block, centre, scale in zip(blocks, centres, scales, strict=True)]
        return np.nan_to_num(np.hstack(scaled, dtype=np.float32))

    real, medians = table(blocks), {}

    def find(panel: Panel) -> Matches:
        rows = informative(panel)
        rows = rows[balanced_indices(panel.record_subject[rows], _MAX_RECORDS)]
        own = panel is panels.real
        nearest, second = nearest_two(
            (real if own else table(features.value_blocks(panel)))[rows], real, rows if own else None
        )
        medians[panel] = np.median(nearest) / np.sqrt(real.shape[1])
        return by_ratio(nearest, second, panel.record_subject[rows])

    what = f"{panels.record_word} that nearly copy a real one"
    yield (metric := copy_rate_metric(versions, "near-copies", what, find, _MARGIN))
    if metric.unknown:
        return
    title = "Median distance to the nearest real record, in standard deviations"
    reference = medians[panels.unseen_days if len(panels.unseen_days) else panels.real]
    yield Metric("nearest-distance", "privacy", title, medians[panels.synthetic], reference, better="higher")


def _near_replays(versions: list[Panels], series: Series) -> Metric | None:
    """Stretches are compared with every real one, about their own means, so a shift in time or level hides nothing."""
    panels = versions[0]

    @cache
    def sequence(panel: Panel) -> pd.DataFrame:
        rows = panel.series_rows(series)
        if panels.kind == "gait":  # One sensor's strides in a row, not one phase's.
            rows = rows.assign(stream=group_codes(*(rows[name].to_numpy() for name in ("subject", "foot", "sensor"))))
            return rows.sort_values(["stream", "utc"])
        return rows

    real = sequence(panels.real)["value"].to_numpy()
    typical = min(sequence(panel).groupby("stream").size().median() for panel in (panels.real, panels.synthetic))
    length = int(min(LONGEST_STRETCH, max(typical // 4, SHORTEST_STRETCH)))
    if typical < length or len(real) < 8 * length or not real.std():
        return None
    stretches = sliding_window_view(((real - real.mean()) / real.std()).astype(np.float32), length)

    def find(panel: Panel) -> Matches:
        value, stream, subject = (sequence(panel)[name].to_numpy() for name in ("value", "stream", "subject"))
        starts = _varied_runs(value, stream, length, max(length // 4, 7))
        starts = starts[balanced_indices(subject[starts], int(np.clip(_STRETCH_PAIRS / len(real), *_STRETCHES)))]
        queries = value[starts[:, None] + np.arange(length)] / real.std()
        nearest, second = nearest_two(queries, stretches, starts if panel is panels.real else None, sliding=True)
        return by_ratio(nearest, second, subject[starts])

    what = f"stretches of {length} {series.property} values that nearly copy a real stretch"
    return copy_rate_metric(versions, "near-replays", what, find, _MARGIN, series.name)
