"""Folds each compound observation into one row of a timeline, and unfolds such rows, so that none comes out in part.

A bout is the rows over one period of no fixed length, of which one is a duration: a run with its calories and its
distance, or a stage of sleep. A session is bouts that touch or overlap. One may cover it; the others are its stages.
"""

from collections.abc import Iterator
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import DAY, Array, ModelPart, as_frame, subsample_indices
from sosynth_plugins.formats.fhir import PRESSURES

SESSION = "(session)"
NONE = -1
FILLS = "="
_BOUT = ["subject", "sensor", "time", "end"]
_SECOND = pd.Timedelta(seconds=1)


class Compounds(ModelPart, tag="compounds"):
    """A session's row has the state `COVER FIRST`: the shapes of the bout that covers it and of its first stage."""

    has_panels: bool
    shapes: list[list[str]]
    """A bout's label, then its properties. `FILLS` follows one whose value is the bout's length."""
    stages: Array
    """Of real stages: their session's cover, the shape before, their own, and the seconds before and in them."""

    @classmethod
    def fold(cls, frame: pd.DataFrame, rng: np.random.Generator) -> tuple[Self, pd.DataFrame]:
        """Also gives the timeline of a measured frame: what was recorded and when, with no values."""
        names, variable = set(frame["property"].unique()), frame[frame["period"] == "variable"]
        rows = variable[variable.groupby(_BOUT)["is_duration"].transform("any").astype(bool)]
        self, timeline = cls(names >= set(PRESSURES), [], np.empty((0, 5))), frame.drop(index=rows.index)
        if self.has_panels:
            timeline = timeline.replace({"property": {PRESSURES[1]: PRESSURES[0]}})
        timeline = timeline.assign(value=1.0, state="")
        if len(rows):
            timeline = pd.concat([timeline, self._learn_sessions(rows, rng)])
        return self, as_frame(timeline.sort_values(["subject", "time"], kind="stable"))

    def _learn_sessions(self, rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        rows = rows.assign(property=rows["property"].mask(rows["fills"], rows["property"] + FILLS))
        bouts = rows.groupby(_BOUT).agg(label=("label", "max"), names=("property", " ".join)).reset_index()
        shapes = [(label, *sorted(set(names.split()))) for label, names in bouts[["label", "names"]].to_numpy()]
        bouts["shape"], known = pd.factorize(pd.Series(shapes))
        self.shapes = [list(each) for each in known]
        reach = bouts.groupby(_BOUT[:2])["end"].cummax().groupby([bouts["subject"], bouts["sensor"]]).shift()
        opens = ~(bouts["time"] <= reach)
        # Bouts that follow one another round the clock are a session a day.
        endless = bouts["time"] - bouts["time"].where(opens).ffill() >= DAY
        opens |= endless.groupby(opens.cumsum()).transform("any") & (bouts["time"].dt.normalize().diff() >= DAY)
        by_session = bouts.groupby(session := opens.cumsum())
        start, end = by_session["time"].transform("min"), by_session["end"].transform("max")
        covers = (bouts["time"] == start) & (bouts["end"] == end)
        cover = bouts["shape"].where(covers, NONE).groupby(session).transform("max")
        first = bouts["shape"].mask(covers).groupby(session).transform("first").fillna(NONE).astype(int)
        stages = bouts[~covers]
        before = stages.groupby(session[~covers])[["shape", "end"]].shift()
        gap = (stages["time"] - before["end"].fillna(start)).dt.total_seconds().clip(lower=0)
        columns = cover[~covers], before["shape"].fillna(NONE), stages["shape"], gap
        self.stages = np.column_stack([*columns, (stages["end"] - stages["time"]).dt.total_seconds()])
        self.stages = self.stages[rng.permutation(subsample_indices(len(stages), rng))]
        state = cover.astype(str) + " " + first.astype(str)
        return bouts[_BOUT].assign(end=end, state=state, property=SESSION, period="variable")[opens]

    def unfold(self, timeline: pd.DataFrame, days: Array, rng: np.random.Generator) -> pd.DataFrame:
        """The rows of a drawn timeline, whose subjects are numbers and are to have so many `days`.

        A duration that is to fill its period has that value. Other values mean nothing.
        """
        frame = timeline[timeline["property"] != SESSION]
        if self.has_panels:
            frame = pd.concat([frame, frame[frame["property"] == PRESSURES[0]].assign(property=PRESSURES[1])])
        sessions = timeline[timeline["property"] == SESSION].reset_index(drop=True)
        if sessions.empty:
            return frame.reset_index(drop=True)
        made = pd.DataFrame(self._bouts(sessions, rng), columns=["session", "shape", "start", "stop"])
        made["label"] = made["shape"].map(lambda index: self.shapes[index][0])
        made = made.assign(property=made["shape"].map(lambda index: self.shapes[index][1:])).explode("property")
        rows = sessions.iloc[made["session"]].assign(**{name: made[name].to_numpy() for name in made})
        time, end = (rows["time"] + (rows[name] * _SECOND).dt.round("ms") for name in ("start", "stop"))
        value = ((end - time).dt.total_seconds() / 60).where(rows["property"].str.endswith(FILLS))
        rows = rows.assign(property=rows["property"].str.removesuffix(FILLS), time=time, end=end, value=value, state="")
        frame = pd.concat([frame, rows[[*frame, "session"]].astype(frame.dtypes)], ignore_index=True)
        return _within(frame, days).drop(columns="session").reset_index(drop=True)

    def _bouts(self, sessions: pd.DataFrame, rng: np.random.Generator) -> Iterator[tuple[int, int, float, float]]:
        """Stages are a Markov chain, which runs until the session is full."""
        table, stages = pd.DataFrame(self.stages[:, :2].astype(int)), self.stages[:, 2:].tolist()
        following, anywhere = table.groupby([0, 1]).indices, table.groupby(0).indices
        lengths = (sessions["end"] - sessions["time"]).dt.total_seconds()
        for index, (state, length) in enumerate(zip(sessions["state"], lengths, strict=True)):
            cover, first = map(int, state.split())
            if cover != NONE:
                yield index, cover, 0, length
            shape, reached = NONE, 0.0
            while first != NONE and reached < length:
                choices = following.get((cover, shape), anywhere.get(cover, range(len(stages))))
                drawn, gap, seconds = stages[choices[rng.integers(len(choices))]]
                shape, start, reached = int(drawn), reached + gap, min(reached + gap + seconds, length)
                if start < reached:
                    yield index, shape, start, reached


def _within(frame: pd.DataFrame, days: Array) -> pd.DataFrame:
    """Stages after midnight add days. A session that runs past the last goes, or ends early if the day needs it."""
    day = frame["time"].dt.normalize().groupby(frame["subject"]).rank(method="dense") - days[frame["subject"]]
    broken = frame["session"].isin(frame.loc[day > 0, "session"].dropna())
    has_others = ((day == 0) & ~broken).groupby(frame["subject"]).transform("any")
    stop = frame["time"].where(day > 0).groupby(frame["session"]).transform("min")
    cut = ((frame["end"] - stop).dt.total_seconds() / 60).clip(lower=0).fillna(0)
    frame = frame.assign(end=frame["end"].mask(cut > 0, stop), value=frame["value"] - cut)
    return frame[(day <= 0) & ~(broken & has_others)]
