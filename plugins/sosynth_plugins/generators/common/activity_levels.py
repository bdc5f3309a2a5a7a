"""Days at one activity level, by drawing more days than are wanted and keeping those that are."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from sosynth.plugin import ACTIVITY_LEVEL, TEXT, Array, UsageError, Vocabulary, daily_levels

ROUNDS = 30
SELDOM = 0.1


def days_at_level(
    level: str, days: Array, draw: Callable[[Array, Array], pd.DataFrame], replace: Callable[[Array], None] | None
) -> Iterator[pd.DataFrame]:
    """`draw` makes so many days for some of the subjects. `replace` puts new people in the place of some."""
    if level not in set("01234"):
        raise UsageError(f"{ACTIVITY_LEVEL}={level}: there is no such level; give 0, 1, 2, 3 or 4")
    wanted, later = days.copy(), np.timedelta64(0, "D")
    for turn in range(ROUNDS):
        who = np.flatnonzero(wanted)
        tried = np.clip(4 * days[who], 28, 400) if turn else np.maximum(2 * days[who], 28)
        made = draw(who, tried)
        made = made.assign(subject=who[made["subject"]], day=made["time"].dt.normalize())
        levels = daily_levels(made.astype({"subject": TEXT}), Vocabulary())
        good = (
            levels.index[levels == int(level)].to_frame(index=False, name=["subject", "day"]).astype({"subject": int})
        )
        seldom = np.bincount(good["subject"], minlength=len(days))[who] < SELDOM * tried
        if replace and turn < ROUNDS / 3 and len(unfit := who[seldom & (wanted == days)[who]]):
            replace(unfit)
            good = good[~good["subject"].isin(unfit)]
        good = good[good.groupby("subject").cumcount() < wanted[good["subject"]]]
        kept = made.merge(good).drop(columns="day")
        yield kept.assign(time=kept["time"] + later, end=kept["end"] + later)
        wanted -= np.bincount(good["subject"], minlength=len(days))
        if not wanted.any():
            return
        later += np.timedelta64((made["day"].max() - made["day"].min()).days // 7 + 2, "W")
    remedy = "another level" if replace else "new people in place of --same-subjects, or another level"
    raise UsageError(f"{ACTIVITY_LEVEL}={level}: some subjects have next to no such days; ask for {remedy}")
