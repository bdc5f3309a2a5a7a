"""A fitted model: the generator's state, and what the core must remember about its training data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
from pydantic import ValidationError

from sosynth.disclosure.attributes import attribute_variables
from sosynth.disclosure.policy import Policy, derive_policy
from sosynth.disclosure.sketch import sketch
from sosynth.errors import SosynthError, TooLittleDataError, UsageError
from sosynth.generation import model_file
from sosynth.generation.format1 import upgraded_policy
from sosynth.generation.holdout import Split, check_share, draw_split
from sosynth.generation.seeds import Purpose, random_stream
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.follow_up import find_follow_up_ends, time_spans
from sosynth.observations.frame import SERIES, TEXT, by_subject_and_time, people_of
from sosynth.observations.levels import daily_levels
from sosynth.observations.subsample import subsample
from sosynth.observations.vocabulary import Vocabulary
from sosynth.parts import PART_TAG, pack, unpack
from sosynth.plugin import Generator, State, Training
from sosynth.plugin.registry import PluginError
from sosynth.repository.views import is_frame, shaped

_FEW_STATES = 20


@dataclass(frozen=True)
class Model:
    state: State
    split: Split
    policy: Policy
    days: dict[str, int]
    """Each training subject, with its number of days."""
    rows_per_day: float
    series: list[list[str]]
    """The series that it was trained on."""
    levels: dict[str, int]
    """How many people have a day at each activity level."""
    keep_implausible: bool
    is_small_cohort: bool
    """The view picked fewer people than the minimum group, out of more."""

    def pack(self) -> bytes:
        return model_file.pack(vars(self) | {"split": self.split.to_json(), "policy": pack(self.policy)})

    @classmethod
    def unpack(cls, packed: bytes) -> "Model":
        content = model_file.unpack(packed)
        fields = content.pop("policy")
        policy = unpack(fields, Policy) if PART_TAG in fields else upgraded_policy(fields, content["series"])
        return cls(split=Split(**content.pop("split")), policy=policy, **content)


def configured(generator: type[Generator], options: Mapping[str, Any]) -> Generator:
    try:
        return generator(generator.Options(**options))
    except ValidationError as error:
        causes = "; ".join(f"--option {'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise UsageError(f"{causes}. The options are: {', '.join(generator.Options.model_fields) or 'none'}") from error


@contextmanager
def plugin_errors(generator: Generator, step: str) -> Iterator[None]:
    try:
        yield
    except SosynthError:
        raise
    except Exception as error:
        raise PluginError(
            f"the generator {type(generator).__name__} failed to {step} ({type(error).__name__}: {error}); "
            "try another generator, and tell its authors"
        ) from error


def fit_model(
    generator: Generator,
    training: Training,
    *,
    seed: int = 0,
    holdout: float = 0,
    view: str = "",
    observations: SubjectBatches | None = None,
    keep_implausible: bool = False,
    people: int = 0,
) -> Model:
    """Fit with no store. `training.batches` are the view's rows, and `view` the text that says how to shape them.

    Where those rows are no observation frame, the rules for sharing are worked out from `observations`.
    `people` is how many the whole data set has.
    """
    check_share(holdout)
    rows = training.batches
    for table in rows:
        _check_view(table)
    subjects = rows.subjects
    frames = rows if is_frame(training.table) or observations is None else observations.of_subjects(subjects)
    split = draw_split(frames, holdout, random_stream(seed, Purpose.HOLDOUT))
    seen = SubjectBatches.of(by_subject_and_time(table[~split.is_unseen(table)]) for table in rows)
    frames = seen if frames is rows and rows.is_split else frames.map(lambda frame: frame[~split.is_unseen(frame)])
    training = _with_rows(training, seen.map(lambda table: shaped(table, view)), generator)
    days = training.batches.days.sort_index().to_dict()
    attributes = training.attributes[training.attributes.index.isin(days)]

    sketched = sketch(frames, training.min_group)
    _refuse_identifiers(sketched)
    policy = derive_policy(sketched, attributes, training.vocabulary, training.min_group, subjects)
    if frames.is_split and policy.longest_days:  # A sketch has only people's first days.
        policy.longest_days = int(pd.Series(days).nlargest(training.min_group).iloc[-1])
    numbers = attribute_variables(policy.real_attributes(), training.min_group).select_dtypes("number")
    if not numbers.empty:
        policy.follow_up_ends = list(find_follow_up_ends(numbers, pd.concat(map(time_spans, frames))))
    series = frames.holders[SERIES].drop_duplicates().to_numpy().tolist()
    levels = _people_by_level(frames, training.vocabulary)
    with plugin_errors(generator, "fit"):
        bounded = partial(policy.bounded, vocabulary=training.vocabulary)
        state = generator.fit(
            replace(training, attributes=attributes, bounded=bounded), random_stream(seed, Purpose.FIT)
        )
        # Sampling always starts from the file's bytes, so a reloaded model cannot differ.
        return Model.unpack(
            Model(
                state,
                split,
                policy,
                days,
                sum(map(len, frames)) / sum(days.values()),
                series,
                levels,
                keep_implausible,
                policy.people < policy.min_group <= people,
            ).pack()
        )


def _check_view(table: pd.DataFrame) -> None:
    if missing := [f"?{name}" for name in ("subject", "time") if name not in table]:
        raise SosynthError(f"the view has no {' or '.join(missing)}, which holding data out needs; select it")
    if table.empty:
        raise TooLittleDataError(
            "the view has no rows; choose another generator or view, or --keep-implausible if all values are flagged"
        )
    if table["time"].isna().any() or any((table[name] == "").any() for name in {"subject", "property"} & set(table)):
        raise SosynthError("some of the view's rows have no ?subject, ?property or ?time; bind them in every row")


def _with_rows(training: Training, rows: SubjectBatches, generator: Generator) -> Training:
    if rows.is_split and generator.reads_batches and is_frame(next(iter(rows))):
        return replace(training, table=subsample(rows), split_data=rows)
    return replace(training, table=rows.whole(), split_data=None)


def _refuse_identifiers(frame: pd.DataFrame) -> None:
    """A state that hardly ever recurs names something, and there is nothing to learn from it."""
    states = (
        frame.loc[frame["state"] != "", ["property", "state"]].groupby("property")["state"].agg(["nunique", "size"])
    )
    for name, distinct, rows in states.itertuples():
        if distinct > max(_FEW_STATES, rows / 2):
            raise UsageError(
                f"{name} has {distinct:,} different states in {rows:,} rows, so they look like IDs or free text; "
                "leave it out of the import, or of the --view"
            )


def _people_by_level(frames: SubjectBatches, vocabulary: Vocabulary) -> dict[str, int]:
    levels = pd.concat(daily_levels(frame, vocabulary) for frame in frames).reset_index(name="level")
    counts = people_of(levels["subject"].astype(TEXT)).groupby(levels["level"]).nunique()
    return {str(int(level)): int(count) for level, count in counts.items()}
