"""The keyword options of the Python API, and the configurations that they stand for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from sosynth.repository.opening import File

if TYPE_CHECKING:
    from sosynth.ingest.reader import ReadOptions
    from sosynth.services.fit import FitConfig
    from sosynth.services.synthesizing.command import SynthesisConfig


class FitOptions(TypedDict, total=False):
    seed: int
    holdout: float
    """The share of the data to keep from the generator, so that `evaluate` has unseen data. A fifth by default."""
    options: Mapping[str, Any]
    """The generator's own."""
    view: File | None
    """A view to use in place of the generator's, such as one that picks a cohort."""
    keep_implausible: bool
    min_group: int
    """The fewest people on whom anything that leaves may rest. Five by default, and at least."""
    epsilon: float | None
    """Make the model and its samples differentially private for each person."""
    delta: float | None
    properties: Sequence[str]
    """With `epsilon`: release only these, so that each gets less noise."""


class SampleOptions(TypedDict, total=False):
    subjects: int | None
    days: int | None
    where: Mapping[str, str]
    same_subjects: bool
    backoff: int
    """How many steps further than usual new people are kept from real ones."""


class GenerateOptions(FitOptions, SampleOptions, total=False):
    pass


if TYPE_CHECKING:

    class SynthesizeOptions(GenerateOptions, ReadOptions, total=False):
        pass


def as_fit_config(generator: str, options: Mapping[str, Any]) -> FitConfig:
    from sosynth.services.fit import FitConfig

    defaults = {} if options.get("epsilon") is None else {"holdout": 0.0}
    return FitConfig(generator, **{**defaults, **options})


def as_synthesis_config(
    generator: str, own_use: bool, options: SynthesizeOptions
) -> tuple[SynthesisConfig, dict[str, Any]]:
    """With the options that remain, which are for reading."""
    from sosynth.generation.request import SampleConfig
    from sosynth.services.synthesizing.command import SynthesisConfig

    rest: dict[str, Any] = dict(options)
    fit_config = as_fit_config(generator, take_options(rest, FitOptions))
    sample_config = SampleConfig(**take_options(rest, SampleOptions))
    return SynthesisConfig(fit_config, sample_config, own_use, chooses_holdout="holdout" not in options), rest


def take_options(options: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {name: options.pop(name) for name in kind.__annotations__ if name in options}
