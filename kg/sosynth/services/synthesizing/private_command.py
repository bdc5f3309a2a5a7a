"""`synthesize --epsilon`, and `synthesize` of a release's model file, which needs no real data and costs nothing."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from sosynth.catalog.catalog import MODEL
from sosynth.dp.config import PrivateFitConfig
from sosynth.dp.forecast import Forecast
from sosynth.dp.release import Release
from sosynth.dp.release_file import is_release_file
from sosynth.errors import SosynthError, UsageError
from sosynth.ingest.reader import Paths, ReadOptions, as_list
from sosynth.ingest.summary import ImportSummary
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo
from sosynth.services.export import check_private_formats
from sosynth.services.private_fit import fit_privately, forecast_for
from sosynth.services.private_sample import PrivateSample
from sosynth.services.sample import publish_sample
from sosynth.services.synthesizing.command import Synthesis, SynthesisConfig, import_source
from sosynth.services.synthesizing.output_folder import check_folder
from sosynth.services.synthesizing.private_folder import private_evaluation, write_private_folder


def synthesize_privately(
    backend: Backend,
    paths: Paths,
    out: Path,
    config: SynthesisConfig,
    formats: Sequence[str] | None,
    **options: Unpack[ReadOptions],
) -> Synthesis:
    check_private_formats(formats or ())
    paths = as_list(paths)
    inputs = [Path(each) for each in paths if isinstance(each, str | PathLike)]
    check_folder(out, backend, inputs, formats)
    imported, name = None, ""
    if file := next(filter(is_release_file, inputs), None):
        if len(paths) > 1:
            raise UsageError(f"{file} is a private release, which cannot be mixed with data; name it alone")
        if config.fit.epsilon is not None:
            raise UsageError(
                f"{file} is a private release already, and drawing from it costs nothing; leave --epsilon out"
            )
        release = Release.read(file).with_plain_names()
        replace(config, fit=replace(config.fit, epsilon=release.epsilon, holdout=0)).check()
        sample = PrivateSample(release, config.sample, config.fit.seed, backend.folder.base_iri, backend.progress)
    else:
        imported, name, stored = import_and_sample(backend, paths, config, **options)
        sample = stored.with_plain_names()
    files, notes = write_private_folder(sample, out, formats, backend.progress)
    return Synthesis(imported, name, private_evaluation(sample.release), files, notes, is_private=True)


def import_and_sample(
    backend: Backend, paths: Paths, config: SynthesisConfig, **options: Unpack[ReadOptions]
) -> tuple[ImportSummary, str, PrivateSample]:
    """With the name of the model and the sample. A model is never taken back, since it cannot be had again for free."""
    config.check()
    with Undo(backend) as undo:
        # A refusal would show that somebody has an unreadable value, so those are skipped and listed.
        imported = import_source(backend, paths, skip_invalid=True, undo=undo, per_person=True, **options)
        with backend.reserved_name("synthetic") as name:
            release = fit_privately(backend, imported.name, name, config.fit.private())
    try:
        sample = PrivateSample(release, config.sample, config.fit.seed, backend.folder.base_iri, backend.progress)
    except SosynthError as error:
        if not backend.is_persistent:
            raise
        with backend.reading() as session:
            file = session.model_file(session.catalog.named(name, MODEL))
        raise type(error)(f"{error}. To try again at no further cost, run `sosynth synthesize {file}`") from error
    if backend.is_persistent:
        publish_sample(backend, backend.catalog().named(name, MODEL), name, sample.part, config.sample, sample.seed)
    return imported, name, sample


def forecast(
    backend: Backend,
    paths: Paths | None,
    dataset: str | None,
    config: PrivateFitConfig,
    **options: Unpack[ReadOptions],
) -> Forecast:
    """Files are imported as `synthesize` imports them, and it then finds them there."""
    if (paths is None) == (dataset is None):
        raise UsageError("name either files or a --dataset")
    with Undo(backend) as undo:
        if paths is not None:
            dataset = import_source(
                backend, as_list(paths), skip_invalid=True, undo=undo, per_person=True, **options
            ).name
        return forecast_for(backend, dataset or "", config)
