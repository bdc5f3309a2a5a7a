"""Counters, such as a pedometer's display, to and from the amounts between their readings."""

from typing import Literal

import numpy as np
import pandas as pd

from sosynth.plugin import utc

Span = Literal["day", "forever"]

MIN_RISES = 4
"""Unrelated values rise this often in a row once in 120 series."""
_MAX_FALL_SHARE = 0.02
"""A counter falls within a day only when the device restarts."""
_DIGITS = 9
"""Subtraction leaves noise beyond these decimals."""


def counter_span(rows: pd.DataFrame, series: list[str]) -> Span | None:
    """How long the counter runs, if the `value`s of each of the `series` are a counter's readings by `time`."""
    ordered = rows.dropna(subset="value").sort_values("time", kind="stable")
    groups = ordered.groupby(series, sort=False, observed=True)
    change = groups["value"].diff()
    same_day = groups["time"].shift().dt.normalize() == ordered["time"].dt.normalize()
    rises, falls = (change[same_day] > 0).sum(), (change[same_day] < 0).sum()
    if rises < MIN_RISES or falls > _MAX_FALL_SHARE * rises:
        return None
    overnight = change[~same_day].dropna()
    return "forever" if len(overnight) and (overnight < 0).mean() < 0.5 else "day"


def to_amounts(rows: pd.DataFrame, series: list[str], span: Span) -> pd.DataFrame:
    """What was added between readings. A first reading gives NaN, unless the counter starts each day and has run."""
    ordered = rows.iloc[np.argsort(utc(rows).to_numpy(), kind="stable")]
    days = ordered["time"].dt.normalize()
    keys = [*(ordered[name] for name in series), *([days] if span == "day" else [])]
    previous = ordered.groupby(keys, sort=False, observed=True)[["time", "offset", "value"]].shift()
    is_first = previous["time"].isna()
    change = (ordered["value"] - previous["value"]).round(_DIGITS)
    amounts = change.mask((change < 0) | (is_first & (span == "day") & (ordered["value"] > 0)), ordered["value"])
    return ordered.assign(
        value=amounts,
        time=previous["time"].fillna(days),
        offset=previous["offset"].mask(is_first, ordered["offset"]),
        end=ordered["time"],
        end_offset=ordered["offset"],
    ).sort_index()


def to_readings(rows: pd.DataFrame, span: Span) -> pd.DataFrame:
    """The reverse of `to_amounts`, for rows of an observation frame. The counter starts at zero."""
    ordered = rows.assign(
        time=rows["end"].fillna(rows["time"]), offset=rows["end_offset"].fillna(rows["offset"]), end=pd.NaT
    ).sort_values("time", kind="stable")
    keys = [ordered["subject"], ordered["sensor"], *([ordered["time"].dt.normalize()] if span == "day" else [])]
    return ordered.assign(value=ordered["value"].groupby(keys).cumsum().round(_DIGITS)).sort_index()
