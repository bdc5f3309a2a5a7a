"""Whether the sample repeats real records or stretches of them, exactly or nearly."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from sosynth.evaluation.privacy.coincidence import Found, by_ratio, judge_copies
from sosynth.evaluation.privacy.neighbours import nearest_two
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric
from sosynth.evaluation.sides import Series, Side, Sides, numbered
from sosynth.evaluation.statistics import Array, some

EVENT_RUN, VALUE_RUN, LONGEST_STRETCH, SHORTEST_STRETCH = 40, 16, 48, 10
_NO_COINCIDENCE = 48
"""A record of so many observations is never repeated by chance, so one copy of it is enough."""
_MOST_RECORDS, _MOST_STRETCHES = 2000, 200
_MARGIN = 0.02

Telling = Callable[[Side], Array]


def copy_metrics(records: Records) -> Iterator[Metric]:
    sides = records.sides
    telling = _telling_records(sides)
    yield _exact_copies(sides, telling)
    yield from _near_copies(records, telling)
    if sides.kind != "gait":
        yield _replays(sides)
    if sides.kind != "home":
        yield from (metric for each in sides.numeric if (metric := _near_replays(sides, each)))


def _unique_matches(keys: Array, real: pd.Series, own: bool) -> Array:
    """Which keys the real data holds once, not counting themselves. What it holds more often is no one's mark."""
    return real.reindex(keys).to_numpy() == 1 + own


def _tokens(side: Side, sides: Sides) -> Array:
    """A hash of what each row says, whatever its time. In a home that is the event, not a reading's exact value."""
    if sides.kind == "home":
        return pd.util.hash_array(side["event"])
    value = side["value"].astype(np.float32) + np.float32(0)  # Adding zero makes -0 the same as 0.
    return pd.util.hash_array(
        pd.util.hash_array(value) + np.where(np.isnan(value), side["event"], side["series"]).astype(np.uint64)
    )


def _telling_records(sides: Sides) -> Telling:
    """Finds the records with enough in them to be someone's: a day on which the device lay still is anyone's."""

    @cache
    def variety(side: Side) -> Array:
        fresh = ~pd.Series(_tokens(side, sides) + side.record.astype(np.uint64)).duplicated().to_numpy()
        return np.bincount(side.record, fresh & (side["value"] != 0), len(side.firsts))

    usual = np.median(variety(sides.real))
    fewest = max(np.clip(usual, 1, 3), usual / 5)
    return lambda side: np.flatnonzero(variety(side) >= fewest)


def _exact_copies(sides: Sides, telling: Telling) -> Metric:
    def keys(side: Side) -> Array:
        totals = np.zeros(len(side.firsts), np.uint64)
        np.add.at(totals, side.record, _tokens(side, sides))
        return totals

    real = pd.Series(keys(sides.real)).value_counts()

    def find(side: Side) -> Found:
        rows = telling(side)
        return Found(_unique_matches(keys(side)[rows], real, side is sides.real), side.owner[rows])

    metric = judge_copies(sides, "exact-copies", f"{sides.record_word} that copy a real one exactly", find, 0)
    if metric.verdict != "warn":
        return metric
    copied, sizes = find(sides.synthetic).copied, np.bincount(sides.synthetic.record)[telling(sides.synthetic)]
    return replace(metric, verdict="fail") if copied.all() or (sizes[copied] >= _NO_COINCIDENCE).any() else metric


def _replays(sides: Sides) -> Metric:
    home = sides.kind == "home"
    length = EVENT_RUN if home else VALUE_RUN

    def runs(side: Side) -> tuple[Array, Array, Array]:
        """The hash and subject of the run from each row, and the rows from which whole, varied runs start."""
        order = np.arange(len(side)) if home else np.argsort(side["stream"], kind="stable")
        tokens, stream = _tokens(side, sides)[order], side["subject" if home else "stream"][order]
        keys = np.zeros(max(len(tokens) - length + 1, 0), np.uint64)
        for at in range(length):
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + tokens[at : at + len(keys)]
        return keys, side["subject"][order], _varied_runs(tokens, stream, length, 4 if home else length // 2)

    real = runs(sides.real)
    known = pd.Series(real[0]).value_counts()

    def find(side: Side) -> Found:
        keys, subject, starts = real if side is sides.real else runs(side)
        return Found(_unique_matches(keys[starts], known, side is sides.real), subject[starts])

    what = f"runs of {length} {'events' if home else 'values'} that replay a real run"
    return judge_copies(sides, "replayed-runs", what, find, _MARGIN if home else _MARGIN / 4)


def _varied_runs(values: Array, stream: Array, length: int, distinct: int) -> Array:
    """The starts of runs that lie back to back within one stream and hold so many distinct values."""
    first = np.flatnonzero(np.diff(stream, prepend=-1))
    sizes = np.diff(first, append=len(stream))
    position = np.arange(len(stream)) - first.repeat(sizes)
    starts = np.flatnonzero((position % length == 0) & (position + length <= sizes.repeat(sizes)))
    ordered = np.sort(values[starts[:, None] + np.arange(length)], axis=1)
    return starts[(ordered[:, 1:] != ordered[:, :-1]).sum(axis=1) + 1 >= distinct]


def _near_copies(records: Records, telling: Telling) -> Iterator[Metric]:
    sides = records.sides
    blocks = records.contents(sides.real)
    if not blocks:
        return
    centres = [np.nanmean(block, axis=0) for block in blocks]
    scales = [np.sqrt(np.nanmean(np.nanvar(block, axis=0))) or np.inf for block in blocks]

    def table(blocks: list[Array]) -> Array:
        scaled = [(block - centre) / scale for block, centre, scale in zip(blocks, centres, scales, strict=True)]
        return np.nan_to_num(np.hstack(scaled, dtype=np.float32))

    real, medians = table(blocks), {}

    def find(side: Side) -> Found:
        rows = telling(side)
        rows = rows[some(len(rows), _MOST_RECORDS)]
        own = side is sides.real
        nearest, second = nearest_two(
            (real if own else table(records.contents(side)))[rows], real, rows if own else None
        )
        medians[side] = np.median(nearest) / np.sqrt(real.shape[1])
        return by_ratio(nearest, second, side.owner[rows])

    yield judge_copies(sides, "near-copies", f"{sides.record_word} that nearly copy a real one", find, _MARGIN)
    title = "Median distance to the nearest real record, in standard deviations"
    yardstick = medians[sides.unseen_days if len(sides.unseen_days) else sides.real]
    yield Metric("nearest-distance", "privacy", title, medians[sides.synthetic], yardstick, better="higher")


def _near_replays(sides: Sides, series: Series) -> Metric | None:
    """Stretches are compared with every real one, about their own means, so a shift in time or level hides nothing."""

    @cache
    def sequence(side: Side) -> pd.DataFrame:
        rows = side.of(series)
        if sides.kind == "gait":  # One sensor's strides in a row, not one phase's.
            rows = rows.assign(stream=numbered(*(rows[name].to_numpy() for name in ("subject", "foot", "sensor"))))
            return rows.sort_values(["stream", "at"])
        return rows

    real = sequence(sides.real)["value"].to_numpy()
    usual = min(sequence(side).groupby("stream").size().median() for side in (sides.real, sides.synthetic))
    length = int(min(LONGEST_STRETCH, max(usual // 4, SHORTEST_STRETCH)))
    if usual < length or len(real) < 8 * length or not real.std():
        return None
    stretches = sliding_window_view(((real - real.mean()) / real.std()).astype(np.float32), length)

    def find(side: Side) -> Found:
        value, stream, subject = (sequence(side)[name].to_numpy() for name in ("value", "stream", "subject"))
        starts = _varied_runs(value, stream, length, max(length // 4, 7))
        starts = starts[some(len(starts), _MOST_STRETCHES)]
        queries = value[starts[:, None] + np.arange(length)] / real.std()
        nearest, second = nearest_two(queries, stretches, starts if side is sides.real else None, sliding=True)
        return by_ratio(nearest, second, subject[starts])

    what = f"stretches of {length} {series.property} values that nearly copy a real stretch"
    return judge_copies(sides, "near-replays", what, find, _MARGIN, series.name)
