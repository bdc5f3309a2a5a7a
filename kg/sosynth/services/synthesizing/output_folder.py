"""The folder that `synthesize` writes. All of it can be handed on, unless it is marked for the user's own use."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from sosynth.catalog.catalog import DATASET, parts_of, size_of
from sosynth.errors import SosynthError
from sosynth.io.atomic import replacing
from sosynth.io.csv_writer import csv_text
from sosynth.observations.batches import SubjectBatches
from sosynth.plugin import Export, registry
from sosynth.report import data_dictionary
from sosynth.repository.backend import Backend
from sosynth.services.evaluating.command import Assessment
from sosynth.services.export import DEFAULT_FORMAT, prepare_export, source_imports, write_export
from sosynth.services.report import published, report, statement

DEFAULT_FORMATS = ("wide", "turtle")
REPORT, EVALUATION, STATEMENT = "report.html", "evaluation.json", "statement.html"
DICTIONARY, _WARNING = "data-dictionary.csv", "DO-NOT-SHARE.txt"
MODEL_FILE = "model.zip"
"""Only of a private release."""
_MAX_UNASKED_ROWS = 5_000_000
"""Of more, a format that needs all rows in memory, or 500 bytes of disk for each, is written only on request."""
_NOTICE = "Do not share. This synthetic data did not pass the privacy tests, and is for its maker's own use only."


def check_folder(out: Path, backend: Backend, inputs: Sequence[Path], formats: Sequence[str] | None) -> None:
    """Before any work is done. Nothing of the user's may be overwritten, or end up among what is handed on."""
    for each in formats or ():
        registry.entry("exporter", each).load()
    if out.exists() and not out.is_dir():
        raise SosynthError(f"--out {out}: a file; name a new or empty folder")
    if backend.folder.path.resolve().is_relative_to(out.resolve()):
        raise SosynthError(f"--out {out}: holds the workspace, and so the real data; name another folder")
    for path in inputs:
        if out.resolve().is_relative_to(path.resolve()) or path.resolve().is_relative_to(out.resolve()):
            raise SosynthError(f"--out {out}: overlaps the input {path}, which would mix the two; name another folder")
    names = {each.name for each in _contents(out)}
    exports = [_file_name(name) for name, _ in registry.usable("exporter", [])]
    ours = {
        MODEL_FILE,
        REPORT,
        EVALUATION,
        STATEMENT,
        DICTIONARY,
        _WARNING,
        *exports,
        *(Path(each).stem for each in exports),
    }
    if names - ours or (names and EVALUATION not in names):
        raise SosynthError(
            f"--out {out}: holds other files, such as {min(names - ours or names)}; name a new or empty folder"
        )


def folder_report(assessment: Assessment, command: str, own_use: bool) -> str:
    return report(assessment, command, _is_withheld(assessment, own_use))


def _is_withheld(assessment: Assessment, own_use: bool) -> bool:
    return not (assessment.evaluation.decision.may_be_shared or own_use)


def write_folder(
    backend: Backend, assessment: Assessment, out: Path, formats: Sequence[str] | None, page: str, own_use: bool
) -> tuple[list[Path], list[str]]:
    """Returns the files and the exporters' notes. The data is among them only if it may be shared, or for `own_use`."""
    decision = assessment.evaluation.decision
    withheld = _is_withheld(assessment, own_use)
    notes = []
    with replacing_folder(out) as draft:
        (draft / REPORT).write_text(page, "utf-8")
        (draft / EVALUATION).write_text(json.dumps(published(assessment, withheld).to_dict(), indent=1), "utf-8")
        if not withheld:
            notice = "" if decision.may_be_shared else _NOTICE
            notes = _write_data(backend, assessment.dataset.name, formats, draft, notice)
            (draft / STATEMENT).write_text(statement(assessment), "utf-8")
            if notice:
                (draft / _WARNING).write_text(f"{notice}\n\n{decision.reason}\n{decision.remedy}\n", "utf-8")
        files = [out / each.name for each in sorted(draft.iterdir())]
    return files, notes


@contextmanager
def replacing_folder(out: Path) -> Iterator[Path]:
    """A new folder, whose files take the place of an earlier run's if the block succeeds."""
    with replacing(out) as draft:
        draft.mkdir()
        yield draft
        written = {each.name for each in draft.iterdir()}
    for stale in _contents(out):
        if stale.name not in written:
            shutil.rmtree(stale) if stale.is_dir() else stale.unlink()


def write_format(content: Export, format: str, folder: Path) -> list[str]:
    """Returns the exporter's notes. If it fails, it leaves nothing."""
    path = folder / _file_name(format)
    try:
        notes = write_export(content, format, path)
    except SosynthError:
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        raise
    if path.is_dir():
        path.rename(path.with_suffix(""))
    return [f"{path.name}: {each}" for each in notes]


def _write_data(backend: Backend, name: str, formats: Sequence[str] | None, folder: Path, notice: str) -> list[str]:
    notes = []
    with backend.reading() as session:
        dataset = session.catalog.named(name, DATASET)
        content = prepare_export(session, dataset, with_rows=False, notice=notice)
        rows = SubjectBatches.of(batch.observations for batch in content.batches())
        is_large = size_of(parts_of(dataset)) > _MAX_UNASKED_ROWS
        # The form that the data came in, so that a partner's scripts run unchanged.
        came_in = {file.get("sos:format") for run in source_imports(dataset) for file in run.all("prov:used")}
        implied = [each.name for each in registry.entries("exporter") if each.name in came_in]
        if any("table" in each for each in content.layouts):
            implied.append("source")
        if any("sheet" in each for each in content.layouts):
            implied.append("xlsx")
        wanted = list(dict.fromkeys([DEFAULT_FORMAT, *implied, *(DEFAULT_FORMATS if formats is None else formats)]))
        for format in backend.progress.track(wanted, "Exporting", len(wanted)):
            exporter, is_asked = registry.entry("exporter", format).load(), format in (DEFAULT_FORMAT, *(formats or ()))
            if is_large and not (is_asked or exporter.writes_batches):
                notes.append(f"Not written in the {format} format, for its size; add it with --export {format}")
                continue
            if exporter.writes_batches or exporter.writes_graph:
                own = replace(content, read_batches=rows.__iter__)
            else:
                own = replace(content, observations=rows.whole(), read_batches=None)
            try:
                notes += write_format(own, format, folder)
            except SosynthError as error:
                if format not in implied or is_asked:
                    raise
                notes.append(f"Not written in the {format} format: {error}")
    dictionary = data_dictionary(rows, content.vocabulary, content.attributes)
    if notice:
        first = pd.DataFrame({"kind": ["notice"], "name": "do-not-share", "definition": notice})
        dictionary = pd.concat([first.reindex(columns=dictionary.columns, fill_value=""), dictionary.astype(str)])
    (folder / DICTIONARY).write_text("".join(csv_text(dictionary)), "utf-8", newline="")
    return notes


def _file_name(format: str) -> str:
    stem = "synthetic" if format == DEFAULT_FORMAT else f"synthetic-{format}"
    return stem + next(iter(registry.entry("exporter", format).load().suffixes), "")


def _contents(out: Path) -> list[Path]:
    return [each for each in out.glob("*") if not each.name.startswith((".DS_Store", "Thumbs.db", ".partial-"))]
