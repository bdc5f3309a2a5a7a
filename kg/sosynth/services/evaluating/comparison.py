"""Finds what a data set is to be compared with: its real data, unseen data, and the means to refit its generator."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import pandas as pd

from sosynth.catalog.catalog import DATASET, graphs_of, guarantee_of, in_order, model_of, parts_of, used
from sosynth.catalog.resource import Resource
from sosynth.disclosure import MIN_GROUP_SIZE, check_min_group, fewest_people, sensors
from sosynth.disclosure.policy import Policy
from sosynth.disclosure.sketch import sketch
from sosynth.errors import SosynthError, UsageError
from sosynth.evaluation import ComparedData, Comparison
from sosynth.evaluation.decision import SampleLineage
from sosynth.generation.model import Model, configured
from sosynth.generation.request import SampleConfig
from sosynth.observations.batches import BatchWriter, SubjectBatches
from sosynth.observations.frame import by_subject_and_time, count_people, is_of_series
from sosynth.observations.levels import ACTIVITY_LEVEL, daily_levels
from sosynth.observations.subsample import subsample
from sosynth.observations.totals import with_day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.plugin import Generator, Training, registry
from sosynth.repository import views
from sosynth.repository.session import Session
from sosynth.services.evaluating.attempts import failed_attempts
from sosynth.services.evaluating.cross_validation import Refitter
from sosynth.services.resources import load_model
from sosynth.sparql import library


@dataclass(frozen=True)
class Question:
    """Names of data sets, as the user gave them."""

    name: str
    against: str | None = None
    unseen: str | None = None
    min_group: int | None = None
    """For data made elsewhere. A sample has its model's."""


@dataclass(frozen=True)
class Gathered:
    comparison: Comparison
    dataset: Resource
    references: list[Resource]
    """The real data set, and the unseen one where it is another."""
    refitter: Refitter | None
    sample_config: SampleConfig


def gather(session: Session, question: Question) -> Gathered:
    dataset = session.catalog.named(question.name, DATASET)
    references = _references(session, dataset, question)
    record = model_of(dataset)
    is_private = bool(record and guarantee_of(record))
    model = load_model(session, record) if record and not record.dropped and not is_private else None
    is_source = references[0] == dataset.get("prov:wasDerivedFrom")
    config = (
        SampleConfig(**json.loads(dataset.get("prov:wasGeneratedBy").get("sos:options"))) if record else SampleConfig()
    )
    vocabulary = session.catalog.vocabulary()

    fit = record.get("prov:wasGeneratedBy") if record and not record.dropped and is_source else None
    parts = in_order(used(fit, "sos:Part")) if fit else parts_of(references[0])
    policy = model.policy if model and not dataset.get("sos:sameSubjects") else None
    real, unseen, withheld = _split(_real_rows(session, parts, model), model if fit else None, policy)
    if question.unseen:
        unseen = _split(_real_rows(session, parts_of(references[-1]), model), None, policy)[0]
    attributes = pd.concat([views.attributes(session, parts_of(each)) for each in references]).fillna("")
    attributes = attributes[~attributes.index.duplicated()]
    read_sample = partial(views.observations, session, parts_of(dataset))
    synthetic = SubjectBatches.of(map(by_subject_and_time, views.in_batches(session, parts_of(dataset), read_sample)))
    data = _with_sensor_aliases(ComparedData(real, synthetic, unseen))
    if data.real.holders.empty:
        raise SosynthError(
            f"{references[0].name} has none of the series of {dataset.name}; name other data with --against"
        )
    generator = _generator(fit) if fit and model else None
    comparison = Comparison.of_batches(
        data,
        vocabulary=vocabulary,
        same_subjects=bool(dataset.get("sos:sameSubjects")),
        wanted=partial(_meeting, dict(config.where), attributes, vocabulary) if config.where else None,
        real_attributes=policy.relabelled_attributes(attributes) if policy else attributes,
        synthetic_attributes=views.attributes(session, parts_of(dataset)),
        min_group=_min_group(question, model),
        lineage=SampleLineage(
            source="claimed" if not record else "recorded" if fit else "other",
            is_real=dataset.get("sos:origin") == "real",
            backoff_steps_left=generator.backoff_steps - config.backoff if generator else 0,
            failed_attempts=failed_attempts(session.catalog, dataset, references[0]),
            guarantee=guarantee_of(dataset),
        ),
        withheld=policy.withheld() if policy else (),
        # A sample's own dates are nominal too, but keep their weekdays.
        has_weekdays=bool(model_of(references[0])) or not views.subjects(session, parts)["nominal"].all(),
        withheld_rows=sketch(withheld, policy.min_group) if policy else None,
    )
    refitter = None
    if fit and model and generator and generator.refittable and policy:
        refitter = _refitter(session, fit, generator, model, comparison, attributes)
    return Gathered(comparison, dataset, references, refitter, config)


def other_real_data(session: Session, gathered: Gathered) -> Iterator[SubjectBatches]:
    """The workspace's real data sets that are not part of the comparison."""
    for dataset in session.catalog.live(DATASET):
        if dataset.get("sos:origin") == "real" and dataset not in (gathered.dataset, gathered.references[0]):
            yield SubjectBatches.of(_real_rows(session, parts_of(dataset), None))


def _references(session: Session, dataset: Resource, question: Question) -> list[Resource]:
    against, record = question.against, model_of(dataset)
    reference = session.catalog.named(against, DATASET) if against else dataset.get("prov:wasDerivedFrom")
    if reference is None:
        raise SosynthError(f"{dataset.name} was not sampled here, so its real data is unknown; name it with --against")
    if reference == dataset or question.unseen in (dataset.name, reference.name):
        raise SosynthError("the data set, --against and --unseen must be three different data sets")
    if not against and record and (reference.dropped or record.dropped):
        raise SosynthError(f"the model or the data behind {dataset.name} was dropped; name real data with --against")
    return [reference, session.catalog.named(question.unseen, DATASET)] if question.unseen else [reference]


def _min_group(question: Question, model: Model | None) -> int:
    if question.min_group is None:
        return model.policy.min_group if model else MIN_GROUP_SIZE
    check_min_group(question.min_group)
    if model and question.min_group != model.policy.min_group:
        raise UsageError(
            f"{question.name} was made with --min-group {model.policy.min_group}; "
            "leave the flag out, or fit again with it"
        )
    return question.min_group


def _real_rows(session: Session, parts: list[Resource], model: Model | None) -> Iterator[pd.DataFrame]:
    """In batches. With a model, the series that its view gave it, which for the daily view includes day totals."""
    wanted = {tuple(each) for each in model.series} if model else set()
    for rows in views.in_batches(session, parts, partial(views.observations, session, parts)):
        kept = rows[~rows["implausible"] | bool(model and model.keep_implausible)].drop(columns="implausible")
        if model and all(period == "day" for _, period in wanted):
            kept = with_day_totals(kept, session.catalog.vocabulary())
        yield kept[is_of_series(kept, wanted)] if model else kept


def _split(frames: Iterable[pd.DataFrame], model: Model | None, policy: Policy | None) -> list[SubjectBatches]:
    """What the model saw and what it did not, both as the policy lets them out, and what it saw but is withheld."""
    seen, unseen, withheld = writers = BatchWriter(), BatchWriter(), BatchWriter()
    for frame in map(by_subject_and_time, frames):
        is_unseen = model.split.is_unseen(frame) if model else pd.Series(False, frame.index)
        is_seen = ~is_unseen & frame["subject"].isin(model.days) if model else ~is_unseen
        is_withheld = policy.is_withheld(frame) if policy else pd.Series(False, frame.index)
        withheld.append(frame[is_seen & is_withheld])
        for writer, is_own in ((seen, is_seen), (unseen, is_unseen)):
            rows = frame[is_own & ~is_withheld].reset_index(drop=True)
            writer.append(policy.relabelled(rows) if policy else rows)
    return [each.finish() for each in writers]


def _with_sensor_aliases(data: ComparedData) -> ComparedData:
    names = (name for batches in data for frame in batches for name in frame["sensor"].unique())
    if not (aliases := sensors.aliases(names, data.real.subjects)):
        return data
    return ComparedData(
        *(each.map(lambda frame: frame.assign(sensor=sensors.renamed(frame["sensor"], aliases))) for each in data)
    )


def _meeting(
    where: dict[str, str], attributes: pd.DataFrame, vocabulary: Vocabulary, rows: pd.DataFrame
) -> pd.DataFrame:
    """The subjects with these attributes, and their days at this activity level."""
    for name, value in where.items():
        if name == ACTIVITY_LEVEL:
            levels = daily_levels(rows, vocabulary)
            days = pd.MultiIndex.from_arrays([rows["subject"], rows["time"].dt.normalize()])
            rows = rows[days.isin(levels.index[levels == int(value)])]
        else:
            rows = rows[rows["subject"].isin(attributes.index[attributes.reindex(columns=[name])[name] == value])]
    return rows.reset_index(drop=True)


def _generator(fit: Resource) -> Generator | None:
    """As it was in this fit. Refits by another version, or by none, would say nothing of the model."""
    if fit.get("sos:minGroup") is None:  # Release 0.1.0 did not record it.
        return None
    try:
        plugin = registry.entry("generator", fit.get("sos:generator"))
        generator = configured(plugin.load(), json.loads(fit.get("sos:options")))
    except SosynthError:
        return None
    return generator if plugin.version == fit.get("sos:version") else None


def _refitter(
    session: Session,
    fit: Resource,
    generator: Generator,
    model: Model,
    comparison: Comparison,
    attributes: pd.DataFrame,
) -> Refitter | None:
    targets, everyone = comparison.narrowed.batches.real.subjects, comparison.batches.real
    if count_people(targets) < fewest_people(comparison.min_group):
        return None
    real = comparison.real
    if comparison.split_data and comparison.wanted:  # A subsample of everyone may have too few of the targets.
        real = pd.concat([subsample(everyone.of_subjects(targets)), real[~real["subject"].isin(targets)]])
        real = by_subject_and_time(real)
    table = real
    if generator.view != "observations" or fit.get("sos:usedOwnView"):
        graphs = graphs_of(in_order(used(fit, "sos:Part")), model.keep_implausible)
        table = views.read_view(session, fit.get("sos:viewText"), graphs)
        table = table[~model.split.is_unseen(table)]
    training = Training(table, attributes, comparison.vocabulary, min_group=comparison.min_group)
    view = library.resolve("views", generator.view)
    n_subjects = len(everyone.subjects) if comparison.split_data else None
    return Refitter(generator, training, real, view, model.keep_implausible, frozenset(targets), n_subjects)
