"""Where one episode ends and the next begins."""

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
    def fit(cls, frame: pd.DataFrame) -> Self:
        inside = frame["episode"] != ""
        if not inside.any():
            return cls([], None)
        shares = inside.groupby([frame[name] for name in SERIES]).mean()
        rows = frame.loc[inside, ["subject", "time", "episode"]].sort_values(["subject", "time"], kind="stable")
        pairs = pd.DataFrame({"gap": _silences(rows), "new": rows["episode"] != rows["episode"].shift()}).dropna()
        counts = pairs.groupby("gap")["new"].agg(["sum", "size"])
        gain = (counts["size"] - 2 * counts["sum"]).cumsum()
        silence = (float(gain.idxmax()) if gain.max() > 0 else 0.0) if pairs["new"].any() else None
        return cls([list(each) for each in shares.index[shares > 0.5]], silence)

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
