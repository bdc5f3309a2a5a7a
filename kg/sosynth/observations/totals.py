"""Daily totals of cumulative properties that were recorded in shorter periods."""

import numpy as np
import pandas as pd

from sosynth.observations.frame import DAY, as_frame, elapsed, utc
from sosynth.observations.sleep import SLEEP_PROPERTIES, SLEEP_STAGES, sleep_episodes
from sosynth.observations.vocabulary import Vocabulary

KEY = ["subject", "property", "time"]
_SUBJECT_PROPERTY = ["subject", "property"]
_SOURCE = [*_SUBJECT_PROPERTY, "period", "sensor", "derived"]
_DECIMALS = 6
"""Of a share of a value. Differences of running sums leave noise beyond them."""


def day_totals(frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """Each day's total, where a subject has no daily series of the property. `period` names its main source.

    A source is one sensor at one period. Each may miss some of what happened, as a phone on a table does, so where
    sources overlap the total is the least that agrees with them all. A value counts on the day on which it starts,
    and sleep on the day of its episode.
    """
    cumulative = frame["property"].isin([name for name, each in vocabulary.items() if each.cumulative])
    rows = _where(frame, cumulative & frame["value"].notna())
    daily = rows["period"] == "day"
    daily_series = pd.MultiIndex.from_frame(rows.loc[daily, _SUBJECT_PROPERTY].drop_duplicates())
    rows = _where(rows, ~daily & ~(elapsed(rows) > DAY.total_seconds()))
    is_sleep = rows["property"].isin(SLEEP_PROPERTIES)
    spans = _spans(_where(rows, ~is_sleep))
    if is_sleep.any():
        spans = pd.concat([spans, _sleep_spans(rows[is_sleep])], ignore_index=True)

    spans, sources = _by_source(spans)
    spans = _where(spans, ~pd.MultiIndex.from_frame(sources[_SUBJECT_PROPERTY]).isin(daily_series)[spans["source"]])
    # An instant covers no time, so beside periods there is no telling whether it is counted already.
    if (spans["seconds"] == 0).any():
        longest = spans.groupby(["measure", "time"])["seconds"].transform("max")
        spans = _where(spans, (spans["seconds"] > 0) | (longest == 0))
    spans = _without_overlap(spans, sources["property"].isin(SLEEP_PROPERTIES).to_numpy())
    has_rival = sources["measure"].duplicated(keep=False).to_numpy()
    values = spans["value"].to_numpy(copy=True)
    for _, own in spans[has_rival[spans["source"]] & (spans["seconds"] > 0)].groupby("measure"):
        values[own.index] = _not_yet_counted(own)

    by_source = spans.assign(value=values).groupby(["source", "time"])[["value", "seconds"]].sum().reset_index()
    by_source["coverage"] = by_source.groupby("source")["seconds"].transform("sum").round()
    by_source = by_source.join(sources, on="source")
    by_source = by_source.sort_values(["derived", "coverage", "period"], ascending=[True, False, True], kind="stable")
    totals = by_source.groupby(KEY, as_index=False).agg(value=("value", "sum"), period=("period", "first"))
    return as_frame(totals.assign(end=totals["time"] + DAY))


def with_day_totals(frame: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """The frame, with its day totals as rows of daily series."""
    totals = day_totals(frame, vocabulary).assign(period="day")
    return pd.concat([frame, totals], ignore_index=True) if len(totals) else frame


def _where(table: pd.DataFrame, keep: pd.Series | np.ndarray) -> pd.DataFrame:
    return table if keep.all() else table[keep]


def _by_source(spans: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The spans with numbers in place of their text, and the sources. A `measure` is a subject's property."""
    source = spans.groupby(_SOURCE, sort=False).ngroup().to_numpy()
    sources = spans[_SOURCE].iloc[np.flatnonzero(~pd.Index(source).duplicated())].reset_index(drop=True)
    sources["measure"] = sources.groupby(_SUBJECT_PROPERTY, sort=False).ngroup()
    return spans.drop(columns=_SOURCE).assign(source=source, measure=sources["measure"].to_numpy()[source]), sources


def _spans(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row with its day as `time`, its `start` in seconds on one axis, and its length in `seconds`."""
    return rows[["subject", "property", "period", "sensor", "value"]].assign(
        time=rows["time"].dt.normalize(),
        start=(utc(rows) - pd.Timestamp(0).as_unit("us")).dt.total_seconds(),
        seconds=elapsed(rows).fillna(0),
        derived=False,
    )


def _sleep_spans(rows: pd.DataFrame) -> pd.DataFrame:
    """Sleep on the day of its episode, with stages also counted as time asleep, and one sensor's recording of each."""
    episodes = sleep_episodes(rows)
    spans = _spans(rows).assign(time=episodes["day"], episode=episodes["episode"])
    spans = pd.concat([spans, _asleep_in_stages(spans)], ignore_index=True)

    # Sensors disagree about stages, so mixing them would give more stages than there was sleep.
    spans["kind"] = spans["property"].mask(spans["property"].isin(SLEEP_STAGES), "stages")
    spans["stop"] = spans["start"] + spans["seconds"]
    spans["recording"] = spans.groupby(["episode", "kind", "sensor"], sort=False).ngroup()
    recordings = spans.groupby("recording").agg(
        episode=("episode", "first"), kind=("kind", "first"), start=("start", "min"), stop=("stop", "max")
    )
    minutes = spans.groupby(["recording", "derived"])["value"].sum().groupby("recording").max()
    recordings = recordings.assign(minutes=minutes).sort_values(["minutes", "start"], ascending=[False, True])
    same_episode = recordings.groupby(["episode", "kind"])
    best = same_episode[["start", "stop"]].transform("first")
    # A sensor that took over from the best one, before or after it, still counts.
    apart = (recordings["start"] >= best["stop"]) | (recordings["stop"] <= best["start"])
    kept = (same_episode.cumcount() == 0) | (apart & (recordings["stop"] > recordings["start"]))
    return spans[spans["recording"].map(kept)].drop(columns=["episode", "kind", "stop", "recording"])


def _asleep_in_stages(spans: pd.DataFrame) -> pd.DataFrame:
    """Stages as `sleep-duration`, where a sensor gives an episode's stages and no summary of its time asleep."""
    is_summary = (spans["property"] == "sleep-duration") & ~np.isclose(spans["value"], spans["seconds"] / 60)
    flags = pd.DataFrame({"summary": is_summary, "staged": spans["property"] == SLEEP_STAGES[0]})
    flags = flags.groupby([spans["episode"], spans["sensor"]]).transform("any")
    stages = spans[spans["property"].isin(SLEEP_STAGES) & flags["staged"] & ~flags["summary"]]
    same_span = ["subject", "sensor", "episode", "time", "start", "seconds"]
    asleep = stages.groupby(same_span, as_index=False, sort=False).agg(value=("value", "sum"))
    return asleep.assign(property="sleep-duration", period="variable", derived=True).astype(spans.dtypes)


def _without_overlap(spans: pd.DataFrame, is_sleep: np.ndarray) -> pd.DataFrame:
    """Where one source's rows overlap, the later keeps the share of its value that lies beyond the earlier ones."""
    source, start = spans["source"].to_numpy(), spans["start"].to_numpy()
    order = np.argsort(source, kind="stable")
    if ((np.diff(start[order]) <= 0) & (np.diff(source[order]) == 0)).any():
        order = np.lexsort([-spans["value"].to_numpy(), start, source])
    spans = spans.take(order).reset_index(drop=True)
    stop = spans["start"] + spans["seconds"]
    reached = stop.groupby(spans["source"]).cummax().shift().where(spans["source"].diff() == 0, -np.inf)
    start = np.minimum(np.maximum(spans["start"], reached), stop)
    share = ((stop - start) / spans["seconds"]).round(_DECIMALS).where(spans["seconds"] > 0, 1)
    # Sleep that mostly lies within other sleep is a second record of the same night.
    share = share.mask(is_sleep[spans["source"]] & (share < 0.5), 0)
    return spans.assign(start=start, seconds=stop - start, value=spans["value"] * share)


def _not_yet_counted(spans: pd.DataFrame) -> np.ndarray:
    """What each row adds to the finer sources' amounts in its span, taking each amount as spread evenly."""
    sources = spans.groupby("source", sort=False).agg(length=("seconds", "median"), total=("value", "sum"))
    added = np.empty(len(spans))
    running_sums: list[tuple[np.ndarray, np.ndarray]] = []
    for source in sources.sort_values(["length", "total"], ascending=[True, False], kind="stable").index:
        is_own = (spans["source"] == source).to_numpy()
        own = spans[is_own]
        bounds = np.column_stack([own["start"], own["start"] + own["seconds"]])
        amounts = own["value"].to_numpy()
        if running_sums:
            counted = sum(np.diff(np.interp(bounds, times, sums))[:, 0] for times, sums in running_sums)
            amounts = np.where(counted > 0, (amounts - counted).round(_DECIMALS).clip(0), amounts)
        added[is_own] = amounts
        running_sums.append((bounds.ravel(), np.repeat(np.r_[0, amounts.cumsum()], 2)[1:-1]))
    return added
