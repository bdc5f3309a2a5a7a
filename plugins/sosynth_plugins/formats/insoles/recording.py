"""Turns a stream of insole samples into one row for each sensor and gait phase."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from sosynth.plugin import PHASES, TEXT, Batch, InputError, Problem, Source
from sosynth_plugins.formats.insoles.samples import read_samples
from sosynth_plugins.formats.insoles.strides import (
    LOADED,
    MIN_PEAK_FORCE,
    GroundContacts,
    SampleIndices,
    Signal,
    find_contacts,
    find_strides,
)

WINDOW_SECONDS = 300
MARGIN_SECONDS = 60
"""What is looked at on both sides of a window, so that a stride near its edge has its neighbours."""
MAX_GAP_SECONDS = 0.105
"""Missing samples are bridged up to here."""
SENSOR_AREA = 10
"""In square centimetres, roughly. It only serves to tell steps from noise."""
MAX_SECONDS = 366 * 86_400
UNSTEADY, GAP = "stride of standing, turning or running", "stride with a gap in the signal"


@dataclass(frozen=True)
class FootColumns:
    """Which columns of the samples belong to one foot."""

    sensors: Mapping[str, int]
    total: int | None = None
    """The total force in newtons. Without it the sensors are added up, as pressures on `SENSOR_AREA` each."""


@dataclass(frozen=True)
class InsoleRecording:
    """One recording. Its samples are indexed by line number, and their column 0 is seconds from `start`."""

    source: Source
    feet: Sequence[FootColumns]
    property: str
    start: pd.Timestamp
    constants: Mapping[str, str | float]
    """Columns that all rows share, such as `episode`."""
    nominal_dates: bool = False

    def batches(self, lines: Iterable[pd.Series], separator: str | None, width: int) -> Iterator[Batch]:
        """From blocks of lines of `width` cells. With no separator, cells are divided by white space."""
        problems: list[Problem] = []
        used = {0}.union(*([*foot.sensors.values(), foot.total or 0] for foot in self.feet))
        blocks = (read_samples(each, separator, width, sorted(used), self.source, problems) for each in lines)
        walked = False
        for window in self._windows(blocks):
            batch = self._batch(*window)
            walked |= len(batch.rows) > 0
            yield batch
        yield Batch(
            self.source,
            problems=problems,
            notes=[_COUNTING_NOTE if walked else f"{self.source.name}: {_NO_WALKING_NOTE}"],
        )

    def _batch(self, samples: pd.DataFrame, since: float, until: float) -> Batch:
        batch, tables = Batch(self.source, nominal_dates=self.nominal_dates), []
        time = samples[0].to_numpy()
        feet = [each for foot in self.feet if (each := _FootSignal.from_samples(foot, samples))]
        gaps = np.sum([each.gaps for each in feet], axis=0)
        for signal in feet:
            strides = find_strides(
                time, signal.contacts, next((each.contacts for each in feet if each is not signal), None)
            )
            start, end = strides.bounds[:, 0], strides.bounds[:, -1]
            inside, whole = (time[start] >= since) & (time[start] < until), gaps[end] == gaps[start]
            for reason, flags in ((GAP, ~whole), (UNSTEADY, whole & ~strides.steady)):
                batch.skipped[reason] += int((inside & flags).sum()) * len(PHASES) * len(signal.names)
            tables.append(
                self._rows(samples, signal.sensors, signal.names, strides.bounds[inside & whole & strides.steady])
            )
        if tables:
            batch.rows = pd.concat(tables).sort_index(kind="stable", ignore_index=True)
        if len(feet) == 1 and len(batch.rows):
            batch.notes.append(f"{self.source.name}: {_ONE_FOOT_NOTE}")
        return batch

    def _windows(self, blocks: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, float, float]]:
        """Samples, and the span of time whose strides they are for. Memory does not grow with the recording."""
        buffered, since = pd.DataFrame(), -np.inf
        for block in blocks:
            buffered = pd.concat([buffered, block]) if len(buffered) else block
            self._check_times(buffered[0])
            while len(buffered) and buffered[0].iloc[-1] > (until := _window_end(buffered[0], since)) + MARGIN_SECONDS:
                yield buffered[buffered[0] < until + MARGIN_SECONDS], since, until
                buffered, since = buffered[buffered[0] >= until - MARGIN_SECONDS], until
        if len(buffered):
            yield buffered, since, np.inf

    def _check_times(self, time: pd.Series) -> None:
        if (wrong := (time.diff() <= 0) | (time.abs() > MAX_SECONDS)).any():
            raise InputError(
                f"{self.source.name}:{wrong.idxmax()}: the first column must be seconds since the start, rising from "
                "line to line; fix the line, or put each recording in a file of its own"
            )

    def _rows(self, samples: pd.DataFrame, values: Signal, sensors: list[str], bounds: SampleIndices) -> pd.DataFrame:
        """Indexed by the first sample of each row's stride."""
        first, stop = bounds[:, :-1].ravel(), bounds[:, 1:].ravel()
        sums = np.vstack([np.zeros(len(sensors)), values.cumsum(axis=0)])
        means = (sums[stop] - sums[first]) / (stop - first)[:, None]
        clock = self.start.as_unit("us").to_datetime64() + np.rint(samples[0].to_numpy() * 1e6).astype(
            "timedelta64[us]"
        )
        phase, sensor = np.divmod(np.arange(means.size), len(sensors))
        return pd.DataFrame(
            {
                "property": self.property,
                "time": clock[first[phase]],
                "end": clock[stop[phase]],
                "value": means.ravel().round(4) + 0.0,
                "sensor": pd.array(sensors, TEXT).take(sensor),
                "label": pd.array(PHASES, TEXT).take(phase % len(PHASES)),
                "line": samples.index[first[phase]],
                **self.constants,
            },
            index=bounds[phase // len(PHASES), 0],
        )


_COUNTING_NOTE = "gait is counted in values of one sensor over one phase of a stride; raw samples are not stored"
_NO_WALKING_NOTE = "no steady walking was found"
_ONE_FOOT_NOTE = "only one foot was measured walking, so its stance is divided at the usual shares"


def _window_end(time: pd.Series, since: float) -> float:
    return float(time[time >= since].iloc[0]) + WINDOW_SECONDS


@dataclass(frozen=True)
class _FootSignal:
    """One foot's samples, with the missing ones bridged."""

    names: list[str]
    sensors: Signal
    contacts: GroundContacts
    gaps: SampleIndices
    """How many samples so far lie in or just after a gap that is too long to bridge."""

    @classmethod
    def from_samples(cls, foot: FootColumns, samples: pd.DataFrame) -> "_FootSignal | None":
        """`None` for an insole that is missing or bears no weight."""
        time, sensors = samples[0].to_numpy(), samples[list(foot.sensors.values())].to_numpy()
        total = SENSOR_AREA * sensors.sum(axis=1) if foot.total is None else samples[foot.total]
        table = np.column_stack([sensors, total])
        known = ~np.isnan(table).any(axis=1)
        if not (table[known, -1] > LOADED * MIN_PEAK_FORCE).any():
            return None
        if not known.all():
            table = np.column_stack([np.interp(time, time[known], column) for column in table[known].T])
        pauses = np.diff(time[known], prepend=time[0], append=time[-1])
        gaps = (pauses[np.searchsorted(time[known], time)] > MAX_GAP_SECONDS).cumsum()
        return cls(list(foot.sensors), table[:, :-1], find_contacts(time, table[:, -1]), gaps)
