"""The whole job: from files to a folder that can be handed on."""

import json
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from sosynth.catalog.catalog import DATASET, parts_of
from sosynth.catalog.listing import is_read_per_person
from sosynth.catalog.resource import Resource
from sosynth.defaults import DEFAULT_SHARE
from sosynth.disclosure import fewest_people
from sosynth.errors import SosynthError
from sosynth.evaluation import Evaluation
from sosynth.generation.holdout import share_that_leaves_out
from sosynth.generation.request import SampleConfig
from sosynth.ingest.reader import Paths, ReadOptions, as_list
from sosynth.ingest.summary import ImportSummary
from sosynth.observations.frame import count_people
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.evaluating.command import Assessment, record
from sosynth.services.export import layouts_of
from sosynth.services.fit import FitConfig, fit
from sosynth.services.importing.check import Checked, read_and_check
from sosynth.services.importing.publish import store, with_saved_mapping
from sosynth.services.replay import as_flags
from sosynth.services.report import harmless
from sosynth.services.synthesizing.backoff import sample_with_backoff
from sosynth.services.synthesizing.output_folder import REPORT, check_folder, folder_report, write_folder

_CONTROL_SHARE, _AMPLE_CONTROL = 0.2, 20
"""Of the people, for a generator that is too slow to refit; and how many of them are plenty."""


@dataclass(frozen=True)
class SynthesisConfig:
    fit: FitConfig
    sample: SampleConfig
    own_use: bool = False
    """Give the data out even where it may not be shared."""
    chooses_holdout: bool = True
    """The user set none, so `fit.holdout` gives way to what the privacy tests need."""

    @property
    def is_for_own_use(self) -> bool:
        return self.own_use or self.sample.same_subjects

    def check(self) -> None:
        self.fit.check_for(self.sample)


@dataclass(frozen=True)
class Synthesis:
    imported: ImportSummary | None
    """`None` where the input was the model file of a private release."""
    sample: str
    """The name of both the model and its sample in the workspace."""
    evaluation: Evaluation
    files: list[Path]
    notes: list[str]
    is_private: bool = False
    """Then `evaluation` has the guarantee, and nothing that was compared with the real data."""


class PrivacyError(SosynthError):
    """The sample may not be shared, so only the report was written."""

    def __init__(self, message: str, evaluation: Evaluation | None = None) -> None:
        super().__init__(message)
        self.evaluation = evaluation


def synthesize(
    backend: Backend,
    paths: Paths,
    out: Path,
    config: SynthesisConfig,
    formats: Sequence[str] | None,
    skip_invalid: bool,
    **options: Unpack[ReadOptions],
) -> Synthesis:
    config.check()
    paths = as_list(paths)
    check_folder(out, backend, [Path(each) for each in paths if isinstance(each, str | PathLike)], formats)
    with Undo(backend) as undo:
        imported = import_source(backend, paths, skip_invalid, undo, **options)
        assessment = synthesize_dataset(backend, imported.name, config, undo)
        command = command_line(config, formats, skip_invalid, options)
        page = folder_report(assessment, command, config.is_for_own_use)
        record(backend, assessment, page)
        files, notes = write_folder(backend, assessment, out, formats, page, config.is_for_own_use)
    advice = f"See {out / REPORT}; --own-use writes the data, marked as not for sharing."
    require_shareable(assessment.evaluation, config, advice)
    return Synthesis(imported, assessment.dataset.name, assessment.evaluation, files, notes)


def require_shareable(evaluation: Evaluation, config: SynthesisConfig, advice: str) -> None:
    if not (evaluation.decision.may_be_shared or config.is_for_own_use):
        outcome = "failed" if evaluation.verdict["privacy"] == "fail" else "did not pass"
        raise PrivacyError(
            f"the synthetic data was not written, because it {outcome} privacy. {evaluation.decision.reason} "
            f"{evaluation.decision.remedy} {advice}",
            evaluation,
        )


def import_source(
    backend: Backend,
    paths: Paths,
    skip_invalid: bool,
    undo: Undo,
    per_person: bool = False,
    **options: Unpack[ReadOptions],
) -> ImportSummary:
    """Data that an earlier run stored is used again."""
    checked = read_and_check(backend, paths, skip_invalid, keep_unknown=True, per_person=per_person, **options)
    if same := next((each for each in backend.catalog().live(DATASET) if _holds(each, checked)), None):
        imported = checked.tally.summary(same.name, same.get("sos:origin"))
    else:
        with backend.reserved_name("source") as name:
            imported = store(backend, checked, name, None)
        undo.dataset(imported.name)
    imported = with_saved_mapping(backend, imported)
    backend.progress.note(str(imported))
    return imported


def synthesize_dataset(backend: Backend, source: str, config: SynthesisConfig, undo: Undo) -> Assessment:
    """Fits, samples and evaluates, all in the workspace. The caller records the evaluation and acts on it."""
    fit_config = replace(config.fit, holdout=_holdout(backend, source, config))
    with backend.reserved_name("synthetic") as name:  # From then on the model holds the name.
        fit(backend, source, name, fit_config)
    undo.model(name)
    return sample_with_backoff(backend, name, config.sample, fit_config.seed, fit_config.prepared().backoff_steps, undo)


def _holdout(backend: Backend, source: str, config: SynthesisConfig) -> float:
    """Nothing where refits test the method, and otherwise enough people for the attacks' control."""
    if not config.chooses_holdout:
        return config.fit.holdout
    with backend.reading() as session:
        people = count_people(views.subjects(session, parts_of(session.catalog.named(source, DATASET)))["subject"])
    min_group = config.fit.min_group
    if config.sample.same_subjects or people < fewest_people(min_group):
        return DEFAULT_SHARE
    if config.fit.prepared().refittable:
        return 0.0
    return share_that_leaves_out(max(min_group, min(round(people * _CONTROL_SHARE), _AMPLE_CONTROL)), people)


def _holds(dataset: Resource, checked: Checked) -> bool:
    hashes = [part.get("sos:contentHash") for part in parts_of(dataset)]
    is_read_alike = is_read_per_person(dataset) or not checked.parsed.is_per_person
    return (
        is_read_alike
        and hashes == [checked.part.digest]
        and layouts_of(dataset) == sorted(checked.parsed.layouts, key=json.dumps)
    )


def command_line(
    config: SynthesisConfig, formats: Sequence[str] | None, skip_invalid: bool, options: ReadOptions
) -> str:
    plain = ("format", "date_order", "decimal", "encoding")
    reading = {name: value if name in plain else name.upper() for name, value in options.items() if value}
    making = {
        "generator": config.fit.generator,
        "seed": config.fit.seed,
        "holdout": None if config.chooses_holdout else config.fit.holdout,
        "option": config.fit.options,
        "view": "VIEW" if config.fit.view else None,
        "keep_implausible": config.fit.keep_implausible,
        "min_group": config.fit.min_group,
        "subjects": config.sample.subjects,
        "days": config.sample.days,
        "where": dict.fromkeys(config.sample.where, "VALUE"),
        "same_subjects": config.sample.same_subjects,
        "own_use": config.own_use,
        "skip_invalid": skip_invalid,
    }
    exports = [word for each in formats or () for word in ("--export", each)]
    flags = [*as_flags(reading | making, harmless), *exports]
    return shlex.join(["sosynth", "synthesize", "FILE...", "--out", "DIR", *flags])
