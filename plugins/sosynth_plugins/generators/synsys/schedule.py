"""The outer sequence: which activity follows which and for how long, with the periodic reset."""

from typing import Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from sosynth.plugin import Array, ModelPart
from sosynth_plugins.generators.common.time_axis import DAY_SECONDS

from .hmm import BREAK, Hmm, HmmSampler, weighted_choice
from .options import SynsysOptions
from .waits import DurationModel

SLOT = 600
"""Tables by time of day have a row for each so many seconds."""
BLUR = 1800
"""They are smoothed over about so many."""


class ActivityChain(ModelPart, tag="activity-chain"):
    hmm: Hmm
    durations: DurationModel
    under_way: Array
    """(slot, activity): its share of the time. Where nothing was recorded, `BREAK` has it all."""
    timely: Array
    """(slot, activity): how much likelier it is to start then than at any time."""
    follows: Array
    """(activity, next activity): next to 0 where the two would merge into one occurrence, and real ones do not."""
    openings: Array
    """Where the home is recorded in sessions shorter than a day, the clock times at which they start."""
    reset: float

    @classmethod
    def fit(cls, occurrences: pd.DataFrame, label: Array, options: SynsysOptions, rng: np.random.Generator) -> Self:
        activity, start, seconds = (occurrences[name].to_numpy() for name in ("activity", "start", "seconds"))
        opens, count = ~occurrences["recording"].duplicated().to_numpy(), len(label)
        hmm, state = Hmm.fit(activity, opens, options.states, options.iterations, rng)
        states = np.column_stack([state, np.where(opens, BREAK, np.roll(state, 1))])
        sessions = occurrences.groupby("recording")["seconds"].sum().median() < DAY_SECONDS

        follows = np.ones((count + 1, count + 1))
        repeats = label[activity][~opens & (np.diff(label[activity], prepend=0) == 0)]
        follows[:BREAK, :BREAK] = np.where((label[:, None] != label) | np.isin(label, repeats), 1, 1e-12)
        follows[:BREAK, BREAK], follows[BREAK, BREAK] = sessions, 0

        minutes = np.ceil(seconds / 60).astype(int)
        row = np.arange(len(minutes)).repeat(minutes)
        moments = start[row] + 60 * (np.arange(len(row)) - (minutes.cumsum() - minutes)[row])
        under_way = _by_slot(moments, activity[row], count, (seconds / minutes)[row])
        under_way[:, BREAK] = ~under_way.any(axis=1)
        usual = np.bincount(activity, minlength=count + 1) / len(activity)
        starts = _by_slot(start, activity, count) + usual / 100
        timely = np.ones_like(starts)
        timely[:, :BREAK] = (starts / starts.sum(axis=1, keepdims=True))[:, :BREAK] / usual[:BREAK]
        return cls(
            hmm=hmm,
            durations=DurationModel.fit(seconds, activity, count, start, states, options.states + 1),
            under_way=under_way / under_way.sum(axis=1, keepdims=True),
            timely=timely,
            follows=follows,
            openings=np.sort(start[opens] % DAY_SECONDS) if sessions else np.empty(0),
            reset=options.reset * 60 or np.inf,
        )

    def sample(self, days: int, rng: np.random.Generator) -> pd.DataFrame:
        """Occurrences with their `activity`, `start` and `seconds`, which start on so many days."""
        count = len(self.follows) - 1
        sampler, usual = HmmSampler(self.hmm, count), self.under_way[self.under_way[:, BREAK] == 0].mean(axis=0)
        made: list[tuple[int, float, float]] = []
        state, activity, today = BREAK, BREAK, -1.0
        if len(self.openings):
            now, wanted = self._opening(-1, rng), None
        else:
            now, wanted = rng.uniform(0, BLUR), weighted_choice(self.under_way[0], rng.random())
        due = now + self.reset
        while True:
            if wanted is None:
                weights = sampler.probabilities[state] * self.follows[activity] * self.timely[_slot(now)]
                activity = weighted_choice(weights, rng.random())
                before, state = state, sampler.step(state, activity, rng.random())
            else:
                activity, before, state = wanted, state, int(sampler.emitters[wanted].argmax())
            wanted = None
            if activity == count:
                now, state = self._opening(now, rng), BREAK
                due = now + self.reset
                continue
            if now // DAY_SECONDS != today:
                today, days = now // DAY_SECONDS, days - 1
                if days < 0:
                    return pd.DataFrame(made, columns=["activity", "start", "seconds"])
            end = now + self.durations.draw(activity, np.array([now]), np.array([[state, before]]), rng)[0]
            while due < end:
                if (wanted := self._instead(activity, due, usual, rng)) is not None:
                    end = due
                # On the hour exactly, the resets would show in the events.
                due += self.reset * rng.uniform(0.9, 1.1)
            made.append((activity, now, end - now))
            now = end

    def _instead(self, activity: int, time: float, usual: Array, rng: np.random.Generator) -> int | None:
        """The reset: an activity that is rarer at this time than usual may give way to one that is commoner."""
        shares = self.under_way[_slot(time)]
        if rng.random() * usual[activity] <= shares[activity]:
            return None
        return weighted_choice((shares - usual).clip(0), rng.random())

    def _opening(self, after: float, rng: np.random.Generator) -> float:
        clock = abs(rng.normal(rng.choice(self.openings), BLUR / 2))
        return (after // DAY_SECONDS + 1) * DAY_SECONDS + min(clock, 2 * DAY_SECONDS - clock)


def _slot(time: float) -> int:
    return int(time % DAY_SECONDS // SLOT)


def _by_slot(time: Array, activity: Array, count: int, weights: Array | float = 1) -> Array:
    table = np.zeros((DAY_SECONDS // SLOT, count + 1))
    np.add.at(table, ((time % DAY_SECONDS // SLOT).astype(int), activity), weights)
    return gaussian_filter1d(table, BLUR / SLOT, axis=0, mode="wrap", truncate=3)
