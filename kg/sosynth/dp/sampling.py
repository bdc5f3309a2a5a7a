"""New people and their readings, from a release and a seed alone. It costs no budget."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from sosynth.dp.autoregression import shared_noise
from sosynth.dp.config import MAX_SUBJECTS, check_request
from sosynth.dp.dynamics import Channel, draw_scores, score_quantiles
from sosynth.dp.estimation import SCORES
from sosynth.dp.people import DAY, HOUR
from sosynth.dp.population import Cohort
from sosynth.dp.release import Release
from sosynth.dp.schedules import draw_times
from sosynth.dp.statistics import Rows
from sosynth.errors import SosynthError
from sosynth.generation.request import MAX_OBSERVATIONS, SampleConfig
from sosynth.generation.seeds import Purpose, random_stream
from sosynth.observations.batches import pack
from sosynth.observations.frame import TEXT, as_frame, periods
from sosynth.observations.vocabulary import Property
from sosynth.parts import Array
from sosynth.plugin import FRESH_START, Sample

_BATCH_ROWS = 500_000
_REFERENCE_PEOPLE = 4_000
_RAREST_CONDITION = 0.005
_ORDERED = [("diastolic-pressure", "systolic-pressure"), ("sleep-duration", "time-in-bed")]
"""By their definitions, the first is never above the second."""


def draw_samples(release: Release, config: SampleConfig, seed: int) -> Iterator[Sample]:
    """In batches of whole subjects."""
    check_request(config)
    rng = random_stream(seed, Purpose.PLAN)
    calibration = _calibration(release, rng)
    cohort, attributes = _matching_cohort(
        release, config.subjects or min(release.people, MAX_SUBJECTS), config.where, rng
    )
    counts = _counts(release, cohort, config.days)
    if config.days:
        cohort = replace(cohort, span=np.maximum(config.days * DAY - 1 - cohort.start % DAY, 0))
        counts |= {name: cohort.counts(name, each) for name, each in release.schedules.items() if each.step}
    sizes = sum(counts[channel.schedule] for channel in release.channels.values() if not channel.is_length)
    if np.sum(sizes) > MAX_OBSERVATIONS:
        raise SosynthError(f"that would be over {MAX_OBSERVATIONS:,} observations; ask for fewer --subjects or --days")
    width = max(3, len(str(len(attributes))))
    attributes.index = pd.Index([f"synthetic-{number + 1:0{width}}" for number in range(len(attributes))], dtype=TEXT)
    batches = pack(pd.Series(sizes), _BATCH_ROWS)
    for batch, rows in batches.groupby(batches).indices.items():
        own = {name: each[rows] for name, each in counts.items()}
        rng = random_stream(seed, Purpose.SAMPLE, int(batch))
        frame = _observations(release, cohort.take(rows), own, attributes.index[rows], calibration, rng)
        yield Sample(frame, attributes.iloc[rows])


def _cohort(release: Release, people: int, rng: np.random.Generator) -> Cohort:
    day, hour = (rng.choice(len(each), people, p=each) for each in (release.start_weekdays, release.start_hours))
    start = day * DAY + hour * HOUR + rng.integers(60, size=people) * 60.0
    return Cohort.from_scores(
        release.variables, rng.standard_normal((people, len(release.factor))) @ release.factor.T, start
    )


def _matching_cohort(
    release: Release, people: int, where: Mapping[str, str], rng: np.random.Generator
) -> tuple[Cohort, pd.DataFrame]:
    """People are drawn until enough of them have a reading and meet the conditions."""
    cohorts, tables, found = [], [], 0
    while found < people:
        cohort = _cohort(release, _REFERENCE_PEOPLE, rng)
        attributes = cohort.attributes()
        for name, share in release.known_shares.items():
            attributes[name] = attributes[name].where(rng.random(len(attributes)) < share, "")
        wanted = sum(_counts(release, cohort).values()) > 0
        for name, value in where.items():
            if name not in attributes:
                known = ", ".join(attributes) or "none"
                raise SosynthError(f"--where {name}: the release has no such attribute; it has {known}")
            wanted &= (attributes[name] == value).to_numpy()
        if where and not found and np.mean(wanted) < _RAREST_CONDITION:
            conditions = " ".join(f"--where {name}={value}" for name, value in where.items())
            raise SosynthError(f"{conditions}: next to nobody in the release meets that; widen it")
        rows = np.flatnonzero(wanted)[: people - found]
        cohorts.append(cohort.take(rows))
        tables.append(attributes.iloc[rows])
        found += len(rows)
    fields = (np.concatenate([getattr(each, name) for each in cohorts]) for name in ("values", "start", "span"))
    return Cohort(release.variables, *fields), pd.concat(tables, ignore_index=True)


def _counts(release: Release, cohort: Cohort, days: int | None = None) -> dict[str, Array]:
    """With `days`, at the same rate over that many."""
    counts = {name: cohort.counts(name, schedule) for name, schedule in release.schedules.items()}
    stretch = days * DAY / np.maximum(cohort.span, DAY) if days else 1
    return {name: np.ceil(each * stretch).astype(int) for name, each in counts.items()}


def _calibration(release: Release, rng: np.random.Generator) -> dict[str, Array]:
    cohort = _cohort(release, _REFERENCE_PEOPLE, rng)
    counts = _counts(release, cohort)
    return {
        name: score_quantiles(cohort.traits(name), np.maximum(counts[channel.schedule], 1), rng)
        for name, channel in release.channels.items()
    }


def _observations(
    release: Release,
    cohort: Cohort,
    counts: Mapping[str, Array],
    names: pd.Index,
    calibration: Mapping[str, Array],
    rng: np.random.Generator,
) -> pd.DataFrame:
    traits = {name: cohort.traits(name) for name in {*release.schedules, *release.channels}}
    times = draw_times(release.schedules, traits, counts, cohort.start, cohort.span, rng)
    numbers = {}
    for family in release.families:
        moments = [times[release.channels[name].schedule] for name in family.channels]
        for name, rows, noise in zip(family.channels, moments, shared_noise(moments, family.factor, rng), strict=True):
            scores = draw_scores(release.channels[name], rows, traits[name], noise)
            numbers[name] = release.channels[name].marginal.value(np.interp(scores, calibration[name], SCORES))
    vocabulary, tables = release.vocabulary(), []
    for name, channel in release.channels.items():
        if not channel.is_length:
            lengths = numbers.get(f"length of {name}", release.schedules[channel.schedule].period)
            tables.append(
                _series(channel, vocabulary[channel.property], times[channel.schedule], numbers[name], lengths)
            )
    rows = pd.concat(tables, ignore_index=True).sort_values(["person", "time"], kind="stable")
    frame = _in_order(as_frame(rows.assign(subject=names.take(rows["person"]), period="")))
    return frame.assign(period=periods(frame))


def _series(channel: Channel, known: Property, rows: Rows, numbers: Array, lengths: Array | float) -> pd.DataFrame:
    person, time = rows
    if isinstance(lengths, np.ndarray):
        # A bout ends before the next one starts.
        lengths = np.minimum(lengths, np.r_[np.where(np.diff(person) == 0, np.diff(time), np.inf), np.inf][: len(time)])
    table = pd.DataFrame({"person": person, "property": channel.property, "time": _clock(time)})
    if channel.period != "instant":
        table["end"] = _clock(time + lengths)
        if known.cumulative and known.unit == "min":
            numbers = np.minimum(numbers, np.floor(lengths / 60))
    if channel.states:
        return table.assign(state=np.array(channel.states, object)[numbers.astype(int)])
    return table.assign(value=numbers.clip(known.minimum, known.maximum) + 0.0)  # Rounding leaves -0.0 behind.


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Two `_ORDERED` readings of one moment swap their values where they are the wrong way round."""
    values, keys = frame["value"].to_numpy(copy=True), frame[["subject", "time", "end"]].reset_index()
    for lower, upper in _ORDERED:
        pairs = keys[frame["property"] == lower].merge(keys[frame["property"] == upper], on=["subject", "time", "end"])
        rows = pairs[["index_x", "index_y"]].to_numpy()
        # Each range reaches further than the other on its own side, so the swapped values are plausible too.
        values[rows] = np.sort(values[rows], axis=1)
    return frame.assign(value=values)


def _clock(seconds: Array) -> Array:
    return FRESH_START.to_datetime64().astype("datetime64[us]") + (seconds * 1e3).round().astype("timedelta64[ms]")
