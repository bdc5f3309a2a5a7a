"""Draws a sample from a model, holds the generator to its contract, and applies the rules for sharing."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from sosynth.disclosure import in_words
from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.generation.model import Model, plugin_errors
from sosynth.generation.request import SampleConfig, check_conditions, longest_recording, plan_days
from sosynth.generation.seeds import Purpose, random_stream
from sosynth.observations import batches
from sosynth.observations.frame import TEXT, as_frame, by_subject_and_time, elapsed, is_repeat, periods
from sosynth.observations.levels import ACTIVITY_LEVEL, steps_of
from sosynth.observations.vocabulary import SHORT_NAME, Vocabulary
from sosynth.plugin import FRESH_START, Generator, Progress, Request, Sample
from sosynth.plugin.registry import PluginError
from sosynth.progress import Notes

_REQUEST_ROWS = 500_000
_TRIES = 20
_WEEK = pd.Timedelta(weeks=1)


@dataclass(frozen=True)
class Drawn:
    frame: pd.DataFrame
    attributes: pd.DataFrame
    withheld: list[str]


def draw(
    generator: Generator,
    model: Model,
    sample_config: SampleConfig,
    seed: int = 0,
    vocabulary: Vocabulary | None = None,
    progress: Progress | None = None,
    executor: Executor = LOCAL,
) -> Drawn:
    """Sample with no store."""
    return _joined(list(draw_batches(generator, model, sample_config, seed, vocabulary, progress, executor)))


def _joined(parts: list[Drawn]) -> Drawn:
    frame = pd.concat([each.frame for each in parts], ignore_index=True)
    attributes = pd.concat([each.attributes for each in parts]).astype(TEXT).fillna("")
    return Drawn(frame.assign(period=periods(frame)) if len(parts) > 1 else frame, attributes, parts[0].withheld)


def draw_batches(
    generator: Generator,
    model: Model,
    sample_config: SampleConfig,
    seed: int = 0,
    vocabulary: Vocabulary | None = None,
    progress: Progress | None = None,
    executor: Executor = LOCAL,
) -> Iterator[Drawn]:
    """The sample in finished batches of whole subjects, in the order in which they were asked for."""
    vocabulary, progress = vocabulary or Vocabulary(), progress or Progress()
    sample_config.check_offered(generator)
    check_conditions(model, sample_config)
    request = _planned_request(generator, model, sample_config, vocabulary, random_stream(seed, Purpose.PLAN))
    requests = list(_in_batches(request, model.rows_per_day))
    withheld = [] if sample_config.same_subjects else [item.text for item in model.policy.withheld()]
    answers = executor.map(partial(_sample_batch, generator, model, seed), enumerate(requests))
    pending: list[Drawn] = []
    for sample, notes in progress.track(answers, "Sampling", len(requests)):
        for note in notes:
            progress.note(note)
        if sum(len(each.frame) for each in pending) >= batches.FRAME_ROWS:
            yield _joined(pending)
            pending.clear()
        pending.append(Drawn(sample.observations, sample.attributes, withheld))
    yield _joined(pending)


def _planned_request(
    generator: Generator, model: Model, config: SampleConfig, vocabulary: Vocabulary, rng: np.random.Generator
) -> Request:
    """For all subjects, with the generator's own plan of them where it makes one."""
    request = Request(
        plan_days(model, config, rng),
        config.same_subjects,
        config.where,
        vocabulary,
        min_group=model.policy.min_group,
        backoff=min(config.backoff, generator.backoff_steps),
    )
    if config.same_subjects:
        return request
    with plugin_errors(generator, "plan"):
        plan = generator.plan(model.state, request, rng)
        if plan is None or config.days:
            return replace(request, plan=plan)
        # No recording is longer than those of enough real people.
        days = plan.loc[list(request.days), "days"].clip(1, longest_recording(model)).astype(int)
    return replace(request, days=days.to_dict(), plan=plan)


def _in_batches(request: Request, rows_per_day: float) -> Iterator[Request]:
    count = math.ceil(sum(request.days.values()) * rows_per_day / _REQUEST_ROWS)
    size = math.ceil(len(request.days) / count)
    pending = iter(request.days.items())
    while days := dict(islice(pending, size)):
        yield _for_subjects(request, days)


def _for_subjects(request: Request, days: dict[str, int]) -> Request:
    return replace(request, days=days, plan=None if request.plan is None else request.plan.loc[list(days)])


def _sample_batch(
    generator: Generator, model: Model, seed: int, numbered: tuple[int, Request]
) -> tuple[Sample, list[str]]:
    """Each batch has random streams of its own, so it does not matter who draws it, or how often."""
    (batch, request), notes = numbered, Notes()
    samples = _fill(generator, model, replace(request, progress=notes), random_stream(seed, Purpose.SAMPLE, batch))
    frame = pd.concat([sample.observations for sample in samples], ignore_index=True)
    attributes = pd.concat([sample.attributes for sample in samples]).astype(TEXT).fillna("")
    if not request.same_subjects:
        rng = random_stream(seed, Purpose.DISCLOSURE, batch)
        frame = model.policy.apply(frame, rng, request.vocabulary)
        attributes = model.policy.apply_to_attributes(attributes, frame, request.where, rng)
    frame = by_subject_and_time(_on_fresh_calendar(frame))
    if ACTIVITY_LEVEL in request.where:  # A redrawn tail may have crossed into another level.
        steps = (frame["property"] == "steps") & (frame["period"] == "day")
        frame.loc[steps, "value"] = frame.loc[steps, "value"].clip(*steps_of(int(request.where[ACTIVITY_LEVEL])))
    frame["value"] = _valid_values(frame, request.vocabulary, model.keep_implausible)
    frame = as_frame(frame[~is_repeat(frame)])
    return Sample(frame.assign(period=periods(frame)), attributes), notes.kept


def _fill(generator: Generator, model: Model, request: Request, rng: np.random.Generator) -> list[Sample]:
    """A subject who loses days, because all that they hold is withheld, is drawn again with days to spare.

    Where that does not help, somebody else takes their place.
    """
    samples, wanted = [], dict(request.days)
    for attempt in range(_TRIES):
        spare = 1 + attempt // 2
        retry = _for_subjects(request, {name: days * spare for name, days in wanted.items()})
        sample = checked_sample(generator, model, retry if attempt < _TRIES / 2 else replace(retry, plan=None), rng)
        frame = sample.observations
        frame = frame if request.same_subjects else frame[~model.policy.is_withheld(frame)]
        subject, names = pd.factorize(frame["subject"])
        day, asked = frame["time"].dt.normalize().groupby(subject).rank("dense"), names.map(wanted).to_numpy()[subject]
        complete = set(frame.loc[day == asked, "subject"].unique())
        kept = frame[frame["subject"].isin(complete) & (day <= asked)]
        if complete:
            samples.append(Sample(kept, sample.attributes[sample.attributes.index.isin(complete)]))
        wanted = {name: days for name, days in wanted.items() if name not in complete}
        if not wanted:
            return samples
    raise SosynthError(
        f"what this model makes was recorded by fewer than {in_words(request.min_group)} people, and is withheld; "
        "train on more people, or use --same-subjects for data that you will not share"
    )


def checked_sample(generator: Generator, model: Model, request: Request, rng: np.random.Generator) -> Sample:
    """The generator's own output, once it is known to be what was asked for."""
    with plugin_errors(generator, "sample"):
        sample = generator.sample(model.state, request, rng)
        frame = as_frame(sample.observations)
        days = frame["time"].dt.normalize().groupby(frame["subject"]).nunique().to_dict()
    wrong = next((name for name in {**request.days, **days} if days.get(name) != request.days.get(name)), None)
    unknown = set(frame["property"].unique()) - request.vocabulary.keys()
    breaches = {
        f"it made {days.get(wrong, 0)} days for {wrong}, and {request.days.get(str(wrong), 0)} were asked for": wrong
        is not None,
        f"it made properties that are not declared: {', '.join(sorted(unknown))}": unknown,
        "some rows have no time": frame["time"].isna().any(),
        "some rows have neither a finite value nor a state": (
            ~np.isfinite(frame["value"]) & (frame["state"] == "")
        ).any(),
        "an attribute's name is not lower-case words and hyphens": not all(
            SHORT_NAME.fullmatch(str(each)) for each in sample.attributes
        ),
    }
    if breach := next((text for text, found in breaches.items() if found), None):
        raise PluginError(f"the generator {type(generator).__name__} broke its contract: {breach}; tell its authors")
    return Sample(frame, sample.attributes)


def _on_fresh_calendar(frame: pd.DataFrame) -> pd.DataFrame:
    """Whole weeks, so that weekdays and clock times stay."""
    shift = (frame.groupby("subject")["time"].transform("min") - FRESH_START) // _WEEK * _WEEK
    return frame.assign(time=frame["time"] - shift, end=frame["end"] - shift)


def _valid_values(frame: pd.DataFrame, vocabulary: Vocabulary, keep_implausible: bool) -> pd.Series:
    """Counts whole, and values inside the plausible range, which a redrawn tail may have left."""
    values = frame["value"].copy()
    for name, numbers in frame.groupby("property")["value"]:
        observed = vocabulary[name]
        numbers = numbers.round() if observed.whole else numbers
        if not keep_implausible:
            numbers = numbers.clip(observed.minimum, observed.maximum)
            if observed.cumulative and observed.unit == "min":
                numbers = numbers.clip(upper=(elapsed(frame.loc[numbers.index]) / 60).fillna(np.inf))
        values[numbers.index] = numbers + 0.0  # Rounding leaves -0.0 behind.
    return values
