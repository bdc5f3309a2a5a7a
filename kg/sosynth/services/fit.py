"""`fit`: reads the view, calls the generator, and publishes the model with its provenance."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any

from sosynth.catalog.catalog import DATASET, MODEL, parts_of, used
from sosynth.defaults import DEFAULT_GENERATOR, DEFAULT_SHARE
from sosynth.disclosure import MIN_GROUP_SIZE, check_min_group
from sosynth.dp.budget import DEFAULT_DELTA, Budget
from sosynth.dp.config import PrivateFitConfig, check_request
from sosynth.errors import SosynthError, UsageError
from sosynth.generation.holdout import check_share
from sosynth.generation.model import configured, fit_model
from sosynth.generation.request import SampleConfig
from sosynth.generation.seeds import check_seed
from sosynth.observations.batches import SubjectBatches
from sosynth.observations.frame import count_people
from sosynth.plugin import Generator, Training, registry
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.resources import private_fit_facts, publish_model
from sosynth.sparql import library


@dataclass(frozen=True)
class FitConfig:
    """How to fit."""

    generator: str = DEFAULT_GENERATOR
    seed: int = 0
    holdout: float = DEFAULT_SHARE
    options: Mapping[str, Any] = field(default_factory=dict)
    view: str | PathLike[str] | None = None
    keep_implausible: bool = False
    min_group: int = MIN_GROUP_SIZE
    epsilon: float | None = None
    """With it, the private mechanism takes the generator's place."""
    delta: float | None = None
    properties: Sequence[str] = ()

    def check(self) -> None:
        check_share(self.holdout)
        check_seed(self.seed)
        check_min_group(self.min_group)
        if self.epsilon is None and (self.delta is not None or self.properties):
            raise UsageError(f"{'--property' if self.properties else '--delta'} needs --epsilon")

    def check_for(self, sample_config: SampleConfig) -> None:
        """Finds what is wrong with this fit and that sample of it, before any work is done."""
        if self.epsilon is None:
            sample_config.check_offered(self.prepared())
        else:
            self.private()
            check_request(sample_config)

    def private(self) -> PrivateFitConfig:
        assert self.epsilon is not None
        self.check()
        conflicts = {
            f"the generator {self.generator}: it has a mechanism of its own": self.generator != DEFAULT_GENERATOR,
            "--option: its mechanism has none": self.options,
            "--view, which could mix people's data; choose series with --property": self.view,
            "--holdout, which splits people by looking at all of them": self.holdout,
            "--keep-implausible: it needs the plausible ranges": self.keep_implausible,
        }
        if conflict := next((text for text, is_set in conflicts.items() if is_set), None):
            raise UsageError(f"--epsilon cannot go with {conflict}")
        budget = Budget(self.epsilon, DEFAULT_DELTA if self.delta is None else self.delta)
        properties = [self.properties] if isinstance(self.properties, str) else self.properties
        return PrivateFitConfig(budget, properties, self.seed, self.min_group)

    def prepared(self) -> Generator:
        """The generator with its options. This finds mistakes in the configuration before any work is done."""
        self.check()
        return configured(registry.entry("generator", self.generator).load(), self.options)

    def views(self, generator: Generator) -> tuple[str, str]:
        """The text of the view to train on, and of the generator's own."""
        own = library.resolve("views", generator.view)
        return library.resolve("views", self.view) if self.view else own, own

    def facts(self, generator: Generator, view: str, own_view: str) -> dict[str, Any]:
        """As the catalog states them."""
        return {
            "sos:generator": self.generator,
            "sos:version": registry.entry("generator", self.generator).version,
            "sos:options": json.dumps(generator.options.model_dump(mode="json")),
            "sos:seed": self.seed,
            "sos:viewText": view,
            "sos:usedOwnView": view != own_view,
            "sos:holdout": float(self.holdout),
            "sos:keptImplausible": self.keep_implausible,
            "sos:minGroup": self.min_group,
        }


def is_fitted(backend: Backend, dataset: str, name: str, fit_config: FitConfig) -> bool:
    """Whether the model of this name is the one that `fit` would make."""
    if fit_config.epsilon is None:
        generator = fit_config.prepared()
        facts = fit_config.facts(generator, *fit_config.views(generator))
    else:
        facts = private_fit_facts(fit_config.private())
    catalog = backend.catalog()
    if not (model := catalog.find(name, MODEL)):
        return False
    run = model.get("prov:wasGeneratedBy")
    same_data = set(used(run, "sos:Part")) == set(parts_of(catalog.named(dataset, DATASET)))
    return same_data and all(run.get(key) == value for key, value in facts.items())


def fit(backend: Backend, dataset: str, name: str, fit_config: FitConfig) -> None:
    """Holds the workspace while it reads and while it publishes, and not while it trains."""
    if fit_config.epsilon is not None:
        from sosynth.services.private_fit import fit_privately  # OpenDP and SciPy take a while to load.

        fit_privately(backend, dataset, name, fit_config.private())
        return
    generator = fit_config.prepared()
    view, own_view = fit_config.views(generator)
    with backend.reading() as session:
        session.catalog.require_free(name, MODEL)
        source = session.catalog.named(dataset, DATASET)
        parts = parts_of(source)
        training, observations = read_training(session, dataset, view, fit_config.keep_implausible)
        people = count_people(views.subjects(session, parts)["subject"])
    if generator.view in library.shipped("views") and not views.is_frame(training.table):
        raise SosynthError(
            f"a view for {fit_config.generator} must select ?subject, ?property, ?time and ?value; add them"
        )
    if not fit_config.view and generator.view != "daily" and source.get("sos:kind") not in generator.kinds:
        raise SosynthError(
            f"{fit_config.generator} suits {' and '.join(generator.kinds)} data, and {dataset} is "
            f"{source.get('sos:kind')} data; choose another generator, or leave it out for the default"
        )
    for _ in backend.progress.track([None], f"Fitting {fit_config.generator}", 1):
        packed = fit_model(
            generator,
            replace(training, min_group=fit_config.min_group),
            seed=fit_config.seed,
            holdout=fit_config.holdout,
            view=own_view,
            observations=observations,
            keep_implausible=fit_config.keep_implausible,
            people=people,
        ).pack()
    publish_model(backend, source, name, packed, fit_config.facts(generator, view, own_view))


def read_training(session: Session, dataset: str, view: str, keep_implausible: bool) -> tuple[Training, SubjectBatches]:
    """The view's rows, and the observations from which the rules for sharing are worked out."""
    parts = parts_of(session.catalog.named(dataset, DATASET))
    rows = views.view_batches(session, view, parts, keep_implausible)
    table, observations = next(iter(rows)), rows
    if not views.is_frame(table):
        observations = views.view_batches(session, library.load("views", "observations"), parts, keep_implausible)
    training = Training(table, views.attributes(session, parts), session.catalog.vocabulary(), session.progress)
    return replace(training, split_data=rows if rows.is_split else None), observations
