"""`fit --epsilon`: reads the people, charges the ledger, and only then lets the mechanism draw its noise."""

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from sosynth.catalog import ledger
from sosynth.catalog.catalog import DATASET, MODEL, graphs_of, parts_of
from sosynth.catalog.listing import is_read_per_person
from sosynth.catalog.resource import Resource
from sosynth.dp.budget import Budget
from sosynth.dp.config import PrivateFitConfig
from sosynth.dp.curator import Curator
from sosynth.dp.forecast import Forecast, forecast
from sosynth.dp.mechanism import NothingReleasedError, make_release
from sosynth.dp.people import People, people_in
from sosynth.dp.release import Release
from sosynth.errors import SosynthError, UsageError
from sosynth.observations.untyped import untyped_stem
from sosynth.observations.vocabulary import Vocabulary
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.resources import private_fit_facts, publish_model, require_unchanged
from sosynth.sparql import library

_REFUSED_KINDS = {"home": "smart homes", "gait": "gait"}


def fit_privately(backend: Backend, dataset: str, name: str, config: PrivateFitConfig) -> Release:
    """From the charge on, the budget is spent, whatever becomes of the run."""
    budget = config.budget
    with backend.reading() as session:
        session.catalog.require_free(name, MODEL)
        source, vocabulary = session.catalog.named(dataset, DATASET), session.catalog.vocabulary()
        same_people = list(_with_same_people(session, source))
        ledger.Account.of(source, same_people).require_room(dataset, budget.epsilon)
        batches = _read_people(session, source, config.properties)
    backend.progress.note(str(_forecast(batches, budget, vocabulary)))
    with backend.writing() as session:
        session.catalog.require_free(name, MODEL)
        require_unchanged(session, parts_of(source), dataset)
        ledger.charge(session.catalog, session.base_iri, source, same_people, float(budget.epsilon), budget.delta)
    try:
        for _ in backend.progress.track([None], "Measuring with noise", 1):
            release = make_release(Curator(batches, budget), vocabulary, config.min_group)
    except NothingReleasedError as error:
        raise NothingReleasedError(
            f"nothing was released, because {error} at {budget}. That budget is spent. "
            "`sosynth forecast` shows what another epsilon, or fewer properties, would give"
        ) from error
    publish_model(backend, source, name, release.pack(), private_fit_facts(config))
    return release


def forecast_for(backend: Backend, dataset: str, config: PrivateFitConfig) -> Forecast:
    with backend.reading() as session:
        batches = _read_people(session, session.catalog.named(dataset, DATASET), config.properties)
        return _forecast(batches, config.budget, session.catalog.vocabulary())


def set_budget(backend: Backend, dataset: str, epsilon: float) -> None:
    """Infinity lifts the budget."""
    if not epsilon >= 0:
        raise UsageError(f"--limit {epsilon:g}: give the total epsilon that may be spent, or inf for no limit")
    backend.catalog().named(dataset, DATASET)  # Fails without creating a workspace.
    with backend.writing() as session:
        limit = float(epsilon) if math.isfinite(epsilon) else None
        ledger.set_budget(session.catalog, session.base_iri, session.catalog.named(dataset, DATASET), limit)


def _forecast(batches: Sequence[People], budget: Budget, vocabulary: Vocabulary) -> Forecast:
    return forecast(batches, budget, {name for name, each in vocabulary.items() if each.unit is None})


def _read_people(session: Session, source: Resource, properties: Sequence[str]) -> list[People]:
    """It refuses only where nobody is left. With one person more, the mechanism would release nothing either."""
    if not is_read_per_person(source):
        raise _unsuited(source) or SosynthError(
            f"--epsilon: {source.name} was not read for each person apart, so one person's cells may have decided how "
            "the others' were read; import its files again with --per-person, or give them to `synthesize --epsilon`"
        )
    parts, view = parts_of(source), library.load("views", "observations")
    attributes, subjects = views.attributes(session, parts), views.subject_batches(session, parts)
    batches: list[People] = []
    for names in session.progress.track(subjects, "Reading people", len(subjects)):
        frame = views.read_view(session, view, graphs_of(parts, implausible=False), subjects=names)
        if properties:
            held = frame["property"].unique()
            frame = frame[frame["property"].isin([each for each in held if {each, untyped_stem(each)} & {*properties}])]
        batches += people_in(frame, attributes)
    found = {series.property for people in batches for series in people.series}
    found |= {*map(untyped_stem, found)}
    if absent := sorted(set(properties) - found):
        session.progress.note(f"--property {', '.join(absent)}: nobody in {source.name} has that.")
    if batches:
        return batches
    if error := _unsuited(source):
        raise error
    if properties:
        raise SosynthError(f"--property: {source.name} has none of those; see `sosynth query by-property`")
    raise SosynthError(
        f"--epsilon protects persons, and {source.name} has no plausible reading of a known one; "
        "import it with a column that names the subjects"
    )


def _unsuited(source: Resource) -> SosynthError | None:
    kind = _REFUSED_KINDS.get(source.get("sos:kind"))
    message = f"--epsilon suits daily records and timed series, and {source.name} is {kind}; leave it out"
    return SosynthError(message) if kind else None


def _with_same_people(session: Session, source: Resource) -> Iterator[Resource]:
    """Other data sets with a ledger in which somebody has the same name and start, as in last week's export."""

    def starts(dataset: Resource) -> pd.DataFrame:
        return views.read_view(session, library.query("catalog/subject-starts"), graphs_of(parts_of(dataset)))

    own = ledger.Account.of(source).ledgers
    others = [each for each in session.catalog.live(DATASET) if not set(ledger.Account.of(each).ledgers).issubset(own)]
    if others:
        people = set(starts(source).itertuples(index=False))
        yield from (each for each in others if not people.isdisjoint(starts(each).itertuples(index=False)))
