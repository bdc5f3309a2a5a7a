"""What each sensor can report next, which a dozen hidden states cannot remember: an open door must close."""

from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, ModelPart

BRIEF = 60
"""A sensor that usually returns to rest within so many seconds is about to return."""
IMPOSSIBLE = 1e-7
"""The weight of an event that never followed its sensor's state. It is drawn only where the activity has no other."""


class SensorTransitions(ModelPart, tag="sensor-transitions"):
    """All tables are by event, and a sensor's events lie together."""

    sensor: Array
    possible: Array
    """(the sensor's last event, its next): 1 where that follows at least as often as after any, and less otherwise."""
    hazard: Array
    """The same, with the probability that this is the very next event in the home."""
    resting: Array
    """Whether it is its sensor's state for most of the time."""
    dwell: Array
    """The median seconds until its sensor's next event. Infinite at rest."""

    @classmethod
    def fit(cls, event: Array, sensor: Array, events: pd.DataFrame) -> tuple[Self, Array]:
        """The model, and for each real event whether a sensor was about to return."""
        rows = pd.DataFrame({"event": event, "step": np.arange(len(event)), "start": events["start"]})
        by, kinds = [events["recording"], events["sensor"]], pd.RangeIndex(len(sensor))
        after = rows.groupby(by).shift(-1)
        waited = (after - rows).groupby(event)
        totals, known = waited.sum().reindex(kinds), after["event"].notna().to_numpy()
        pairs = np.zeros((len(sensor), len(sensor)))
        np.add.at(pairs, (event[known], after["event"][known].to_numpy(int)), 1)
        usual = np.bincount(event) / np.bincount(sensor[event])[sensor]
        expected = np.outer(pairs.sum(axis=1), usual)
        possible = np.divide(pairs, expected, np.ones_like(pairs), where=expected > 0).clip(IMPOSSIBLE, 1)
        resting = kinds.isin(totals["start"].groupby(sensor).idxmax())
        dwell = waited["start"].median().mask(resting).fillna(np.inf).to_numpy()
        brief = pd.Series(dwell[event] < BRIEF, dtype=int)
        change = brief - brief.groupby(by).shift(fill_value=0)
        busy = change.groupby(events["recording"]).cumsum() - change > 0
        return cls(sensor, possible, pairs / totals[["step"]].to_numpy().clip(1), resting, dwell), busy.to_numpy()


class SensorTracker:
    """Follows the sensors of a home as its events are drawn."""

    def __init__(self, switches: SensorTransitions) -> None:
        sensor, hazard = switches.sensor, switches.hazard
        self.events_of_sensor = [slice(*sensor.searchsorted([each, each + 1])) for each in sensor]
        self.opens = [
            switches.possible[index, events_of_sensor] for index, events_of_sensor in enumerate(self.events_of_sensor)
        ]
        self.hazards = [
            hazard[index, events_of_sensor] * ~switches.resting[index]
            for index, events_of_sensor in enumerate(self.events_of_sensor)
        ]
        self.rest = [
            events_of_sensor.start + int(switches.resting[events_of_sensor].argmax())
            for events_of_sensor in self.events_of_sensor
        ]
        self.dwell = switches.dwell.tolist()
        self.possible, self.hazard = np.ones(len(sensor)), np.zeros(len(sensor))
        self.waiting: dict[int, float] = {}
        """The events by which sensors are about to return, each with the seconds that it usually takes."""
        for each in np.flatnonzero(switches.resting).tolist():
            self.see(each)

    def weigh(self, probabilities: Array) -> Array:
        """A sensor that is not at rest moves on at least as readily as a real one, whatever the activity."""
        return np.maximum(probabilities * self.possible, self.hazard)

    def see(self, event: int) -> bool:
        """Whether any sensor was about to return before this event."""
        busy, events_of_sensor = bool(self.waiting), self.events_of_sensor[event]
        self.possible[events_of_sensor], self.hazard[events_of_sensor] = self.opens[event], self.hazards[event]
        self.waiting.pop(self.rest[event], None)
        if self.dwell[event] < BRIEF:
            self.waiting[self.rest[event]] = self.dwell[event]
        return busy

    def returns_within(self, seconds: float) -> list[int]:
        """The events that would not wait through so long a silence."""
        return [event for event, dwell in self.waiting.items() if 2 * dwell < seconds]
