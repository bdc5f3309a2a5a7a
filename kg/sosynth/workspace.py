"""The Python API. Each method does what the command of the same name does.

A method imports its own service, so that a command that only reads the catalog starts without pandas.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Unpack

from sosynth.catalog import listing
from sosynth.catalog.catalog import DATASET, MODEL, graphs_of, parts_of
from sosynth.catalog.ledger import Account
from sosynth.defaults import DEFAULT_GENERATOR, DEFAULT_SHARE
from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.io.atomic import replacing
from sosynth.observations.vocabulary import Property
from sosynth.progress import Progress
from sosynth.repository.embedded import MemoryBackend
from sosynth.repository.opening import MEMORY, File, open_backend
from sosynth.services.options import (
    FitOptions,
    GenerateOptions,
    SampleOptions,
    as_fit_config,
    as_synthesis_config,
    take_options,
)

if TYPE_CHECKING:
    import pandas as pd

    from sosynth import web
    from sosynth.dp.forecast import Forecast
    from sosynth.evaluation import Evaluation, UserAnalysis
    from sosynth.ingest.reader import Paths, ReadOptions
    from sosynth.ingest.summary import ImportSummary
    from sosynth.plugin import Origin
    from sosynth.services.export import Exported
    from sosynth.services.forget import Withdrawal
    from sosynth.services.options import SynthesizeOptions
    from sosynth.services.synthesizing.command import Synthesis
    from sosynth.services.synthesizing.synthetic_table import SyntheticTable
    from sosynth.validation import ValidationReport


class Workspace:
    """A folder that holds data sets, models and their provenance. It is created by the first write.

    A method either does all of its job or raises `SosynthError` and changes nothing. Nothing stays open between
    calls, so several processes can use one workspace.

    The path `:memory:` keeps all in a private temporary folder, which goes with this object.

    With `endpoint`, the graphs are kept on that SPARQL server. `server` names its product, and `update_url` and
    `graph_store_url` its other services where they are not the product's usual ones. `models_dir` is a folder for model
    files, which a team can share. Each of these defaults to its environment variable, such as `SOSYNTH_ENDPOINT`.
    """

    def __init__(
        self,
        path: File | None = None,
        *,
        base_iri: str | None = None,
        endpoint: str | None = None,
        server: str | None = None,
        update_url: str | None = None,
        graph_store_url: str | None = None,
        models_dir: File | None = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> None:
        server_details = {"server": server, "update_url": update_url, "graph_store_url": graph_store_url}
        self._backend = open_backend(path, base_iri, models_dir, scheduler, progress, endpoint, **server_details)
        self.path, self.in_memory = self._backend.folder.path, isinstance(self._backend, MemoryBackend)
        self.location = str(self._backend)
        """The server's URL, or else the folder."""

    @property
    def models_dir(self) -> Path:
        """Where the files of this store's models are."""
        return self._backend.models_folder()

    def __repr__(self) -> str:
        endpoint = "" if self.location == str(self.path) else f", endpoint={self.location!r}"
        return f"Workspace({str(self.path)!r}{endpoint})"

    def synthesize(
        self,
        paths: Paths,
        out: File,
        *,
        generator: str = DEFAULT_GENERATOR,
        formats: Sequence[str] | None = None,
        skip_invalid: bool = False,
        own_use: bool = False,
        **options: Unpack[SynthesizeOptions],
    ) -> Synthesis:
        """Import, fit, sample, evaluate, and write a folder that can be handed on.

        Unless the sample passes privacy, only the report is written and `PrivacyError` is raised. With `own_use` or
        `same_subjects` the data is written anyway, marked as not for sharing. With `epsilon`, the whole folder is
        differentially private; its `model.zip` may then be given as `paths`, to draw more at no cost.
        """
        from sosynth.dp.release_file import is_release_file
        from sosynth.ingest.reader import as_list
        from sosynth.services.synthesizing.command import synthesize

        config, rest = as_synthesis_config(generator, own_use, options)
        out = self._backend.folder.outside(out)
        paths = as_list(paths)
        if config.fit.epsilon is not None or any(map(is_release_file, paths)):
            from sosynth.services.synthesizing.private_command import synthesize_privately

            return synthesize_privately(self._backend, paths, out, config, formats, **rest)
        return synthesize(self._backend, paths, out, config, formats, skip_invalid, **rest)

    def import_files(
        self,
        paths: Paths,
        name: str,
        *,
        origin: Origin | None = None,
        skip_invalid: bool = False,
        append: bool = False,
        per_person: bool = False,
        **options: Unpack[ReadOptions],
    ) -> ImportSummary:
        """Store files, folders and DataFrames as one data set. `per_person` reads them as a private fit needs."""
        from sosynth.services.importing.command import import_files

        return import_files(self._backend, paths, name, origin, skip_invalid, append, per_person, **options)

    def declare(self, name: str, unit: str | None, **facts: Any) -> None:
        """Add an observable property. `facts` are the other fields of `sosynth.plugin.Property`."""
        from sosynth.observations.units import ucum
        from sosynth.services.declare import declare

        declare(self._backend, Property(name, unit and ucum(unit), **facts))

    def datasets(self) -> list[dict[str, Any]]:
        """What `sosynth list --json` prints."""
        return listing.datasets(self._backend.catalog())

    def models(self) -> list[dict[str, Any]]:
        return listing.models(self._backend.catalog())

    def lineage(self, name: str) -> dict[str, Any]:
        """A data set, or else a model, with all that it came from."""
        return listing.lineage(self._backend.catalog().named(name, DATASET, MODEL))

    def observations(self, name: str) -> pd.DataFrame:
        """All of a data set as an observation frame, implausible values included."""
        from sosynth.repository import views

        with self._backend.reading() as session:
            return views.observations(session, parts_of(session.catalog.named(name, DATASET))).drop(
                columns="implausible"
            )

    def query(
        self,
        query: File,
        *,
        origin: Origin | None = None,
        dataset: str | Sequence[str] | None = None,
        bind: Mapping[str, str] | None = None,
    ) -> pd.DataFrame:
        """Run a named query, a file or SPARQL text. `bind` gives an IRI or a text for each `$name` in it."""
        from sosynth.services.query import query_text, run_query

        datasets = [dataset] if isinstance(dataset, str) else dataset or []
        return run_query(self._backend, query_text(query, bind), origin, datasets)

    def view(self, view: File, dataset: str, *, keep_implausible: bool = False) -> pd.DataFrame:
        """A shipped view, a file or SPARQL text, typed as a generator gets it."""
        from sosynth.repository import views
        from sosynth.sparql import library

        text = library.resolve("views", view)
        with self._backend.reading() as session:
            graphs = graphs_of(parts_of(session.catalog.named(dataset, DATASET)), keep_implausible)
            return views.shaped(views.read_view(session, text, graphs), text)

    def validate(
        self, target: File | None = None, *, shapes: File | None = None, engine: Literal["fast", "pyshacl"] = "fast"
    ) -> ValidationReport:
        """Check a data set, an RDF file or, by default, the whole workspace."""
        from sosynth.services.validate import validate

        return validate(self._backend, target, Path(shapes) if shapes else None, engine)

    @staticmethod
    def plugins() -> list[dict[str, Any]]:
        from sosynth.plugin import registry

        return registry.plugins()

    def fit(
        self, generator: str = DEFAULT_GENERATOR, *, dataset: str, name: str, **options: Unpack[FitOptions]
    ) -> dict[str, Any]:
        """Train a model, and return its lineage."""
        from sosynth.services.fit import fit

        fit(self._backend, dataset, name, as_fit_config(generator, options))
        return listing.lineage(self._backend.catalog().named(name, MODEL))

    def sample(self, model: str, *, name: str, seed: int = 0, **options: Unpack[SampleOptions]) -> dict[str, Any]:
        """Store a sample of a model, and return its lineage."""
        from sosynth.generation.request import SampleConfig
        from sosynth.services.sample import sample

        sample(self._backend, model, name, SampleConfig(**options), seed)
        return self.lineage(name)

    def generate(
        self, generator: str = DEFAULT_GENERATOR, *, dataset: str, name: str, **options: Unpack[GenerateOptions]
    ) -> dict[str, Any]:
        """`fit` and `sample`. The model gets the sample's name."""
        from sosynth.generation.request import SampleConfig
        from sosynth.services.generate import generate

        rest: dict[str, Any] = dict(options)
        fit_config = as_fit_config(generator, take_options(rest, FitOptions))
        generate(self._backend, dataset, name, fit_config, SampleConfig(**rest))
        return self.lineage(name)

    def forecast(
        self,
        paths: Paths | None = None,
        *,
        dataset: str | None = None,
        epsilon: float,
        delta: float | None = None,
        properties: Sequence[str] = (),
        **options: Unpack[ReadOptions],
    ) -> Forecast:
        """What a private release of files or a data set would be worth. It spends nothing, and is not to share."""
        from sosynth.services.synthesizing.private_command import forecast

        config = as_fit_config(DEFAULT_GENERATOR, {"epsilon": epsilon, "delta": delta, "properties": properties})
        return forecast(self._backend, paths, dataset, config.private(), **options)

    def budget(self, dataset: str, *, limit: float | None = None) -> dict[str, Any]:
        """What private releases have spent of a data set. `limit` first sets the total epsilon that they may spend."""
        if limit is not None:
            from sosynth.services.private_fit import set_budget

            set_budget(self._backend, dataset, limit)
        return Account.of(self._backend.catalog().named(dataset, DATASET)).to_dict()

    def evaluate(
        self,
        name: str,
        *,
        against: str | None = None,
        unseen: str | None = None,
        html: File | None = None,
        formula: str | Sequence[str] = (),
        analysis: Callable[[pd.DataFrame], Any] | None = None,
        min_group: int | None = None,
    ) -> Evaluation:
        """Judge a data set, record its scores in the catalog and, with `html`, write the report.

        Each `formula`, and the function `analysis`, is run on both the real and the synthetic data.
        """
        from sosynth.services.report import assess

        formulas = [formula] if isinstance(formula, str) else formula
        analyses: list[UserAnalysis] = [*formulas, analysis] if analysis else [*formulas]
        if not html:
            return assess(self._backend, name, against, unseen, analyses, min_group)[0]
        with replacing(self._backend.folder.outside(html)) as draft:
            evaluation, page = assess(self._backend, name, against, unseen, analyses, min_group)
            draft.write_text(page, "utf-8")
        return evaluation

    def compare(
        self,
        dataset: str,
        *,
        generators: Sequence[str] = (),
        seed: int = 0,
        holdout: float = DEFAULT_SHARE,
        min_group: int = MIN_GROUP_SIZE,
    ) -> pd.DataFrame:
        """Fit, sample and evaluate each generator that suits the data, best first. Models and samples are kept."""
        from sosynth.services.compare import compare
        from sosynth.services.fit import FitConfig

        return compare(self._backend, dataset, FitConfig(seed=seed, holdout=holdout, min_group=min_group), generators)

    def export(
        self, name: str, out: File, *, format: str | None = None, force: bool = False, timezone: str | None = None
    ) -> Exported:
        """Write a data set to a file. Without `format`, the file's ending chooses it."""
        from sosynth.services.export import export

        return export(self._backend, name, self._backend.folder.outside(out), format, force, timezone)

    def drop(self, name: str, *, model: bool = False) -> None:
        """Remove a data set or a model; `model` decides where both have the name. What was derived from it stays."""
        from sosynth.services.drop import drop

        drop(self._backend, name, *([MODEL] if model else [DATASET, MODEL]))

    def forget(self, subject: str, *, dataset: str, dry_run: bool = False) -> Withdrawal:
        """Erase a subject and all that was derived from their data. With `dry_run`, only say what that is."""
        from sosynth.services.forget import forget

        return forget(self._backend, subject, dataset, dry_run)

    def serve(self, port: int = 0, *, time_limit: float = 30, token: str | None = None) -> web.WebServer:
        """Start the SPARQL endpoint and the web page in the background, by default on a free port."""
        from sosynth import web

        return web.WebServer(self._backend, port, time_limit, token)

    def dump(self, out: File) -> None:
        """Write every data set and the catalog as N-Quads, gzipped if `out` ends in `.gz`."""
        from sosynth.services.dump import dump

        dump(self._backend, self._backend.folder.outside(out))

    def restore(self, file: File) -> None:
        """Load a dump into this workspace, which must be new."""
        from sosynth.services.dump import restore

        restore(self._backend, Path(file))


def synthesize_dataframe(
    table: Paths,
    *,
    generator: str = DEFAULT_GENERATOR,
    formats: Sequence[str] | None = None,
    skip_invalid: bool = False,
    own_use: bool = False,
    **options: Unpack[SynthesizeOptions],
) -> SyntheticTable:
    """Make new people from a DataFrame, as `sosynth synthesize` does from a file. It is `sosynth.synthesize`.

    Unless the sample passes privacy, or is for `own_use`, `PrivacyError` is raised. The real data stays in a private
    temporary folder for as long as the result exists.
    """
    from sosynth.services.synthesizing.synthetic_table import synthesize_table

    config, rest = as_synthesis_config(generator, own_use, options)
    return synthesize_table(Workspace(MEMORY, endpoint="")._backend, table, config, formats, skip_invalid, **rest)
