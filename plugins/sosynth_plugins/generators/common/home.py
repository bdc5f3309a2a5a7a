"""Smart homes: a routine of activities, the sensor events that fill each, and readings."""

from collections.abc import Callable, Iterator
from typing import Protocol, Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart, TooLittleDataError, as_frame, elapsed, resolution

from .readings import NumericSensor
from .recordings import Recordings, Subjects
from .time_axis import DAY_SECONDS, MICRO, clock_times, microseconds

LEAST_EVENTS = 50
SILENCE = 300
"""Unlabelled events are cut into activities at silences of this many seconds."""
NONE = -1
NAMES = ["property", "period", "sensor"]


class BehaviourModel(Protocol):
    """What happens in a home, apart from the readings that come by the clock."""

    def sample(self, lengths: Array, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
        """For each number of days, a home's events: `time` in seconds, `sensor`, `state` and `activity`."""


FitBehaviour = Callable[[pd.DataFrame, pd.DataFrame, list[str], np.random.Generator], BehaviourModel]
"""Takes what `_activities` gives."""


class HomeModel(ModelPart, tag="home-model"):
    sensors: list[list[str]]
    """The `NAMES` of each."""
    lengths: Array
    """Of each sensor's period in seconds, NaN for instants."""
    states: list[str]
    labels: list[str]
    """Of each activity."""
    behaviour: BehaviourModel
    numeric_sensors: list[NumericSensor]
    tick: float

    @classmethod
    def fit(
        cls,
        recordings: Recordings,
        rng: np.random.Generator,
        learn: FitBehaviour,
    ) -> tuple[Self, Array]:
        """The model, and traits that are the same for all, since the homes are pooled."""
        frame = recordings.frame
        if (count := frame["value"].isna().sum()) < LEAST_EVENTS:
            raise TooLittleDataError(
                f"this generator needs at least {LEAST_EVENTS} sensor events of a home, and has {count}; "
                "import a longer recording"
            )
        frame = frame.sort_values(["subject", "time"], kind="stable", ignore_index=True)
        sensor, sensors = pd.MultiIndex.from_frame(frame[NAMES]).factorize()
        (state, states), home = pd.factorize(frame["state"]), pd.factorize(frame["subject"])[0]
        times, values = microseconds(frame["time"]), frame["value"].to_numpy()
        events = pd.DataFrame({"home": home, "sensor": sensor, "state": state, "start": times / MICRO})
        span = (events["start"] // DAY_SECONDS).groupby(home).nunique().sum() * DAY_SECONDS
        quiet = events["start"] - events["start"].where(np.isnan(values)).groupby(home).ffill()
        readings = events.assign(value=values, quiet=quiet)[np.isfinite(values)]
        numeric_sensors = [
            NumericSensor.fit(index, rows_of_sensor, span, rng) for index, rows_of_sensor in readings.groupby("sensor")
        ]
        timed = np.isin(sensor, [each.sensor for each in numeric_sensors if each.gaps is not None]) & np.isfinite(
            values
        )
        events, occurrences, labels = _activities(events.assign(label=frame["label"])[~timed].reset_index(drop=True))
        self = cls(
            sensors=[list(each) for each in sensors],
            lengths=elapsed(frame).groupby(sensor).median().to_numpy(),
            states=list(states),
            labels=labels,
            behaviour=learn(events, occurrences, labels, rng),
            numeric_sensors=numeric_sensors,
            tick=min(resolution(times % MICRO / MICRO), 1),
        )
        return self, np.zeros((recordings.people, 1))

    def sample(self, subjects: Subjects, rng: np.random.Generator) -> pd.DataFrame:
        homes = [self._with_readings(each, rng) for each in self.behaviour.sample(subjects.days, rng)]
        made = pd.concat([each.assign(subject=index) for index, each in enumerate(homes)], ignore_index=True)
        named = pd.DataFrame(self.sensors, columns=NAMES).iloc[made["sensor"]].reset_index(drop=True)
        named["state"] = pd.Series(self.states).array.take(made["state"].to_numpy(), allow_fill=True)
        named["label"] = pd.Series(self.labels).array.take(made["activity"].to_numpy(int))
        length = self.lengths[made["sensor"]]
        tick = np.where(named["period"].isin(["instant", "variable"]), self.tick, np.minimum(length, DAY_SECONDS))
        start = made["time"].to_numpy() // tick * tick
        rows = as_frame(named.assign(time=clock_times(start), end=clock_times(start + length), value=made["value"]))
        rows = rows.assign(subject=made["subject"])
        return rows[(tick == self.tick) | ~rows.duplicated(["subject", *NAMES, "time"])]

    def _with_readings(self, home: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        days = (home["time"] // DAY_SECONDS).unique()
        timed = [
            pd.DataFrame({"time": times[np.isin(times // DAY_SECONDS, days)], "sensor": each.sensor, "state": NONE})
            for each in self.numeric_sensors
            if len(times := each.times(home["time"].iloc[0], (days[-1] + 1) * DAY_SECONDS, rng))
        ]
        home = pd.concat([home, *timed]).sort_values("time", kind="stable", ignore_index=True).ffill()
        values, rows = np.full(len(home), np.nan), home.groupby("sensor").indices
        has_state = np.append(np.array(self.states) != "", False)[home["state"]]
        for numeric_sensor in self.numeric_sensors:
            if numeric_sensor.sensor in rows:
                values[rows[numeric_sensor.sensor]] = numeric_sensor.values(
                    home["time"].to_numpy()[rows[numeric_sensor.sensor]], rng
                )
        return home.assign(value=np.where(has_state, np.nan, values))


def _activities(events: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The events with their place in activities, the activities' occurrences, and their labels."""
    gap = events.groupby("home")["start"].diff().fillna(np.inf)
    # A laboratory home is recorded in sessions, between which nobody is there.
    runs = events["start"].groupby((gap > DAY_SECONDS / 4).cumsum()).transform(np.ptp)
    ends = gap > (DAY_SECONDS / 4 if runs.median() < DAY_SECONDS / 2 else 7 * DAY_SECONDS)
    opens = ends | (events["label"] != events["label"].shift()) | ((events["label"] == "") & (gap > SILENCE))
    occurrence = opens.cumsum() - 1
    # Unlabelled activities are told apart by their busiest sensor.
    counts = pd.DataFrame({"occurrence": occurrence, "sensor": events["sensor"]}).value_counts().reset_index()
    busiest = occurrence.map(counts.drop_duplicates("occurrence").set_index("occurrence")["sensor"])
    activity, found = pd.MultiIndex.from_arrays(
        [events["label"], busiest.where(events["label"] == "", NONE)]
    ).factorize()
    events = events.assign(gap=gap, recording=ends.cumsum(), opens=opens, activity=activity)
    occurrences = events[opens].reset_index(drop=True)
    last = events["start"].groupby(occurrence).max()
    occurrences["end"] = occurrences.groupby("recording")["start"].shift(-1).fillna(last + 1)
    events["left"] = occurrences["end"].to_numpy()[occurrence] - events["start"]
    return events, occurrences, [label for label, _ in found]
