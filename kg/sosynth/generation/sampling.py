"""Draws a sample from a model, holds the generator to its contract, and applies the rules for sharing."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import numpy as np
import pandas as pd

from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.generation.model import Model, blamed, random_stream
from sosynth.generation.request import SampleConfig, check_conditions, plan
from sosynth.observations.frame import TEXT, as_frame, elapsed, is_repeat, periods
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
    vocabulary, progress = vocabulary or Vocabulary(), progress or Progress()
    sample_config.check_offered(generator)
    check_conditions(model, sample_config)
    wanted = plan(model, sample_config, random_stream(seed, 2))
    size = max(1, int(_REQUEST_ROWS * len(wanted) / (sum(wanted.values()) * model.rows_per_day)))
    pending = iter(wanted.items())
    requests = [
        Request(dict(islice(pending, size)), sample_config.same_subjects, sample_config.where, vocabulary)
        for _ in range(0, len(wanted), size)
    ]
    samples = []
    answers = executor.map(partial(_answer, generator, model, seed), enumerate(requests))
    for made, notes in progress.track(answers, "Sampling", len(requests)):
        samples += made
        for note in notes:
            progress.note(note)
    frame = pd.concat([each.observations for each in samples], ignore_index=True)
    attributes = pd.concat([each.attributes for each in samples]).astype(TEXT).fillna("")
    del samples, made
    withheld = []
    if not sample_config.same_subjects:
        frame, withheld = model.policy.apply(frame, random_stream(seed, 4)), model.policy.withheld()
        common = model.policy.common_attributes(attributes)
        if (common != attributes).any(axis=None):
            withheld.append("attributes in combinations that fewer than five people share")
        attributes = common
    frame = _on_fresh_calendar(frame).sort_values(["subject", "time"], kind="stable", ignore_index=True)
    if ACTIVITY_LEVEL in sample_config.where:  # A redrawn tail may have crossed into another level.
        steps = (frame["property"] == "steps") & (frame["period"] == "day")
        frame.loc[steps, "value"] = frame.loc[steps, "value"].clip(*steps_of(int(sample_config.where[ACTIVITY_LEVEL])))
    frame["value"] = _valid_values(frame, vocabulary, model.keep_implausible)
    frame = as_frame(frame[~is_repeat(frame)])
    return Drawn(frame.assign(period=periods(frame)), attributes, withheld)


def _answer(
    generator: Generator, model: Model, seed: int, numbered: tuple[int, Request]
) -> tuple[list[Sample], list[str]]:
    """Each request has a random stream of its own, so it does not matter who answers it, or how often."""
    at, request = numbered
    notes = Notes()
    return _fill(generator, model, replace(request, progress=notes), random_stream(seed, 3, at)), notes.kept


def _fill(generator: Generator, model: Model, request: Request, rng: np.random.Generator) -> list[Sample]:
    """A subject who loses days, because all that they hold is withheld, is drawn again with days to spare."""
    samples, wanted = [], dict(request.days)
    for attempt in range(_TRIES):
        spare = 1 + attempt // 2
        sample = checked_sample(
            generator, model, replace(request, days={name: days * spare for name, days in wanted.items()}), rng
        )
        frame = sample.observations
        frame = frame if request.same_subjects else frame[~model.policy.is_withheld(frame)]
        day, asked = frame["time"].dt.normalize().groupby(frame["subject"]).rank("dense"), frame["subject"].map(wanted)
        whole = set(frame.loc[day == asked, "subject"].unique())
        kept = frame[frame["subject"].isin(whole) & (day <= asked)]
        samples += [Sample(kept, sample.attributes[sample.attributes.index.isin(whole)])] * bool(whole)
        wanted = {name: days for name, days in wanted.items() if name not in whole}
        if not wanted:
            return samples
    raise SosynthError(
        "what this model makes was recorded by fewer than five people, and is withheld; "
        "train on more people, or use --same-subjects for data that you will not share"
    )


def checked_sample(generator: Generator, model: Model, request: Request, rng: np.random.Generator) -> Sample:
    """The generator's own output, once it is known to be what was asked for."""
    with blamed(generator, "sample"):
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
    for name, own in frame.groupby("property")["value"]:
        observed = vocabulary[name]
        own = own.round() if observed.whole else own
        if not keep_implausible:
            own = own.clip(observed.minimum, observed.maximum)
            if observed.cumulative and observed.unit == "min":
                own = own.clip(upper=(elapsed(frame.loc[own.index]) / 60).fillna(np.inf))
        values[own.index] = own + 0.0  # Rounding leaves -0.0 behind.
    return values
