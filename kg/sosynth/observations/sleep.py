"""Sleep episodes: which rows describe one night or one nap, and the day on which it counts."""

import numpy as np
import pandas as pd

from sosynth.observations.frame import DAY, HOUR, utc

SLEEP_STAGES = ("light-sleep", "deep-sleep", "rem-sleep")
"""They add up to `sleep-duration`."""
SLEEP_PROPERTIES = ("sleep-duration", *SLEEP_STAGES, "time-in-bed", "time-awake")
_MAX_WAKE_GAP = HOUR
"""Sleep that is interrupted for no longer than this is one episode."""
SLEEP_DAY_START = -6 * HOUR
"""A day's sleep is that from 18:00 on the evening before, so a night counts on the day of waking."""


def sleep_episodes(rows: pd.DataFrame) -> pd.DataFrame:
    """For rows of sleep properties, each row's `episode` as a number and the midnight of the `day` it counts on.

    An episode is a subject's rows, of any sensor and stage, that overlap or follow within `_MAX_WAKE_GAP`. Its
    midpoint decides its day. A row of zero minutes joins nothing, and a chain of over a day is no episode.
    """
    end = rows["end"].fillna(rows["time"])
    spans = pd.DataFrame(
        {
            "subject": pd.factorize(rows["subject"])[0],
            "empty": ~(rows["value"].to_numpy() > 0),
            "start": utc(rows).to_numpy(),
            "stop": utc(rows, "end").fillna(utc(rows)).to_numpy(),
            "time": rows["time"].to_numpy(),
            "end": end.to_numpy(),
        }
    ).sort_values(["subject", "empty", "start"], kind="stable")
    reached = spans.groupby("subject")["stop"].cummax().shift()
    begins = (spans["subject"].diff() != 0) | spans["empty"] | (spans["start"] - reached > _MAX_WAKE_GAP)
    chains = spans.groupby(begins.cumsum())
    begins |= chains["stop"].transform("max") - chains["start"].transform("min") > DAY

    episode = begins.cumsum()
    first, last = spans["time"].groupby(episode).transform("min"), spans["end"].groupby(episode).transform("max")
    day = (first + (last - first) / 2 - SLEEP_DAY_START).dt.normalize()
    return pd.DataFrame({"episode": episode.astype(np.int64), "day": day}).sort_index().set_axis(rows.index)
