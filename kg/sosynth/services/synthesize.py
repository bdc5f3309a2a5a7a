"""The whole job: from files to a folder that can be handed on."""

import json
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Unpack

from sosynth.catalog.catalog import DATASET, parts_of
from sosynth.catalog.resource import Resource
from sosynth.errors import SosynthError, UsageError
from sosynth.evaluation import Evaluation
from sosynth.generation.request import SampleConfig
from sosynth.ingest.reader import Paths, ReadOptions
from sosynth.ingest.summary import ImportSummary
from sosynth.io.atomic import replacing
from sosynth.io.csv_writer import csv_text
from sosynth.plugin import registry
from sosynth.report import data_dictionary
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.evaluate import assess
from sosynth.services.export import DEFAULT_FORMAT, layouts_of, prepare_export, source_imports, write_export
from sosynth.services.fit import FitConfig, fit
from sosynth.services.importing.check import Checked, read_and_check, summarise
from sosynth.services.importing.publish import store
from sosynth.services.replay import as_flags
from sosynth.services.report import harmless, report
from sosynth.services.sample import sample

DEFAULT_FORMATS = ("wide", "turtle")
_FILES = ("report.html", "evaluation.json", "data-dictionary.csv")


@dataclass(frozen=True)
class Synthesis:
    imported: ImportSummary
    sample: str
    """The name of both the model and its sample in the workspace."""
    evaluation: Evaluation
    files: list[Path]
    notes: list[str]


class PrivacyError(SosynthError):
    """The sample failed privacy, so only the report was written."""


def synthesize(
    backend: Backend,
    paths: Paths,
    out: Path,
    fit_config: FitConfig,
    sample_config: SampleConfig,
    formats: Sequence[str] | None,
    skip_invalid: bool,
    **options: Unpack[ReadOptions],
) -> Synthesis:
    if sample_config.same_subjects:
        raise UsageError("synthesize writes a folder to hand on, so it has no same_subjects; use generate and export")
    sample_config.check_offered(fit_config.prepared())
    paths = [paths] if isinstance(paths, str | PathLike) else list(paths)
    for each in formats or ():
        registry.entry("exporter", each).load()
    _require_ours(out, backend, [Path(each) for each in paths])
    checked = read_and_check(backend, paths, skip_invalid, **options)
    catalog = backend.catalog()
    same = next((each for each in catalog.live(DATASET) if _holds(each, checked)), None)
    source, name = same.name if same else catalog.free_name("source"), catalog.free_name("synthetic")
    with Undo(backend) as undo:
        if same:
            imported = summarise(checked, source, same.get("sos:origin"))
        else:
            imported = store(backend, checked, source, None)
            undo.dataset(source)
        backend.progress.note(str(imported))
        del checked
        fit(backend, source, name, fit_config)
        undo.model(name)
        sample(backend, name, name, sample_config, fit_config.seed)
        undo.dataset(name)
        assessment = assess(backend, name)
        evaluation, failed = assessment.evaluation, assessment.evaluation.verdict["privacy"] == "fail"
        with replacing(out) as draft:
            draft.mkdir()
            page = report(assessment, _command(fit_config, sample_config, skip_invalid, options), data_withheld=failed)
            (draft / "report.html").write_text(page, "utf-8")
            (draft / "evaluation.json").write_text(json.dumps(evaluation.to_dict(), indent=1), "utf-8")
            notes = [] if failed else _write_data(backend, name, formats, draft)
            written = sorted(each.name for each in draft.iterdir())
    for stale in _contents(out):
        if stale.name not in written:
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()
    if failed:
        raise PrivacyError(
            f"the synthetic data was not written, because it failed privacy. {evaluation.reasons['privacy']} "
            f"See {out / 'report.html'}, and try more people or another --generator."
        )
    return Synthesis(imported, name, evaluation, [out / each for each in written], notes)


def _holds(dataset: Resource, checked: Checked) -> bool:
    """Whether these files are stored already, as after an earlier run."""
    hashes = [part.get("sos:contentHash") for part in parts_of(dataset)]
    return hashes == [checked.content.digest()] and layouts_of(dataset) == sorted(
        checked.parsed.layouts, key=json.dumps
    )


def _write_data(backend: Backend, name: str, formats: Sequence[str] | None, folder: Path) -> list[str]:
    notes = []
    with backend.reading() as session:
        dataset = session.catalog.named(name, DATASET)
        content = prepare_export(session, dataset)
        # The form that the data came in, so that a partner's scripts run unchanged.
        came_in = {file.get("sos:format") for run in source_imports(dataset) for file in run.all("prov:used")}
        native = [each.name for each in registry.entries("exporter") if each.name in came_in]
        implied = [*native, *["source"] * any("table" in each for each in content.layouts)]
        wanted = list(dict.fromkeys([DEFAULT_FORMAT, *implied, *(DEFAULT_FORMATS if formats is None else formats)]))
        for format in backend.progress.track(wanted, "Exporting", len(wanted)):
            path = folder / _file_name(format)
            try:
                notes += [f"{path.name}: {each}" for each in write_export(content, format, path)]
            except SosynthError as error:
                if format not in implied or format in (DEFAULT_FORMAT, *(formats or ())):
                    raise
                path.unlink(missing_ok=True)
                notes.append(f"Not written in the {format} format: {error}")
            if path.is_dir():
                path.rename(path.with_suffix(""))
    dictionary = data_dictionary(content.observations, content.vocabulary, content.attributes)
    (folder / "data-dictionary.csv").write_text("".join(csv_text(dictionary)), "utf-8", newline="")
    return notes


def _file_name(format: str) -> str:
    stem = "synthetic" if format == DEFAULT_FORMAT else f"synthetic-{format}"
    return stem + next(iter(registry.entry("exporter", format).load().suffixes), "")


def _contents(out: Path) -> list[Path]:
    return [each for each in out.glob("*") if not each.name.startswith((".DS_Store", "Thumbs.db", ".partial-"))]


def _require_ours(out: Path, backend: Backend, inputs: list[Path]) -> None:
    """All of the folder must be fit to hand on, and nothing of the user's may be overwritten."""
    if out.exists() and not out.is_dir():
        raise SosynthError(f"--out {out}: a file; name a new or empty folder")
    if backend.folder.path.resolve().is_relative_to(out.resolve()):
        raise SosynthError(f"--out {out}: holds the workspace, and so the real data; name another folder")
    for each in inputs:
        if out.resolve().is_relative_to(each.resolve()) or each.resolve().is_relative_to(out.resolve()):
            raise SosynthError(f"--out {out}: overlaps the input {each}, which would mix the two; name another folder")
    names = {each.name for each in _contents(out)}
    formats = [name for name, _ in registry.usable("exporter", [])]
    ours = {*_FILES, *map(_file_name, formats), *(Path(_file_name(each)).stem for each in formats)}
    if names - ours or (names and "evaluation.json" not in names):
        raise SosynthError(
            f"--out {out}: holds other files, such as {min(names - ours or names)}; name a new or empty folder"
        )


def _command(fit_config: FitConfig, sample_config: SampleConfig, skip_invalid: bool, options: ReadOptions) -> str:
    plain = ("format", "date_order", "decimal", "encoding")
    reading = {name: value if name in plain else name.upper() for name, value in options.items() if value}
    making = {
        "generator": fit_config.generator,
        "seed": fit_config.seed,
        "holdout": fit_config.holdout,
        "option": fit_config.options,
        "view": "VIEW" if fit_config.view else None,
        "keep_implausible": fit_config.keep_implausible,
        "subjects": sample_config.subjects,
        "days": sample_config.days,
        "where": dict.fromkeys(sample_config.where, "VALUE"),
        "skip_invalid": skip_invalid,
    }
    return shlex.join(["sosynth", "synthesize", "FILE...", "--out", "DIR", *as_flags(reading | making, harmless)])
