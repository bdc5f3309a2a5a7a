"""Where one episode ends and the next begins."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import SERIES, ModelPart


class Episodes(ModelPart, tag="episodes"):
    """Visits and sessions, as runs of observations with no long silence."""

    series: list[list[str]]
    """Those that mostly lie in episodes."""
    silence: float | None
    """The seconds that best tell a new episode from the same one."""

    @classmethod
    def fit(cls, frames: Iterable[pd.DataFrame]) -> Self:
        """`frames` hold whole subjects."""
        by_series, by_gap = [], []
        for frame in frames:
            inside = frame["episode"] != ""
            by_series.append(inside.groupby([frame[name] for name in SERIES]).agg(["sum", "size"]))
            rows = frame.loc[inside, ["subject", "time", "episode"]].sort_values(["subject", "time"], kind="stable")
            by_gap.append((rows["episode"] != rows["episode"].shift()).groupby(_silences(rows)).agg(["sum", "size"]))
        series, counts = pd.concat(by_series).groupby(SERIES).sum(), pd.concat(by_gap).groupby(level=0).sum()
        gain = (counts["size"] - 2 * counts["sum"]).cumsum()
        silence = (float(gain.idxmax()) if gain.max() > 0 else 0.0) if counts["sum"].any() else None
        return cls([list(each) for each in series.index[series["sum"] > series["size"] / 2]], silence)

    def mark(self, frame: pd.DataFrame) -> pd.DataFrame:
        """`frame` is sorted by subject and time."""
        if not self.series:
            return frame
        rows = frame[pd.MultiIndex.from_frame(frame[SERIES]).isin([tuple(each) for each in self.series])]
        opens = _silences(rows) > (np.inf if self.silence is None else self.silence)
        names = rows["subject"] + "-" + (opens.groupby(rows["subject"]).cumsum() + 1).astype(str)
        return frame.assign(episode=names.reindex(frame.index).fillna("").astype(frame["episode"].dtype))


def _silences(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby("subject")["time"].diff().dt.total_seconds()
