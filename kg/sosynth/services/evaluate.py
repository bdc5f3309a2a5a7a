"""`evaluate` in a workspace: finds the real and unseen data, and records the scores."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import quote

import pandas as pd
import pyoxigraph as ox

from sosynth.catalog.catalog import DATASET, in_order, model_of, parts_of, used
from sosynth.catalog.resource import Resource, now, statements
from sosynth.disclosure import sensors
from sosynth.errors import SosynthError
from sosynth.evaluation import Comparison, Evaluation, UserAnalysis, evaluate
from sosynth.generation.model import Model
from sosynth.observations.frame import SERIES
from sosynth.observations.levels import ACTIVITY_LEVEL, daily_levels
from sosynth.observations.totals import with_day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.rdf.namespaces import node
from sosynth.repository import views
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.resources import load_model, require_unchanged


@dataclass(frozen=True)
class Assessment:
    comparison: Comparison
    evaluation: Evaluation
    dataset: Resource
    references: list[Resource]
    """The real data set, and the unseen one where it is another."""


def assess(
    backend: Backend,
    name: str,
    against: str | None = None,
    unseen: str | None = None,
    analyses: Sequence[UserAnalysis] = (),
) -> Assessment:
    found = judge(backend, name, against, unseen, analyses)
    run = _run_iri(found.dataset, found.references)
    with backend.writing() as session:
        for each in (found.dataset, *found.references):
            require_unchanged(session, parts_of(each), each.name)
        facts = _describe(run, found.evaluation, found.dataset, found.references, session.base_iri)
        session.catalog.change(facts, erase=[session.catalog.resource(run)])
    return found


def judge(
    backend: Backend,
    name: str,
    against: str | None = None,
    unseen: str | None = None,
    analyses: Sequence[UserAnalysis] = (),
) -> Assessment:
    """As `assess`, but records nothing."""
    with backend.reading() as session:
        dataset = session.catalog.named(name, DATASET)
        comparison, references = _gather(session, dataset, against, unseen)
    return Assessment(comparison, evaluate(comparison, backend.progress, analyses), dataset, references)


def references_of(run: Resource) -> list[Resource]:
    """The `references` of a recorded evaluation. Only its IRI tells which of two is the unseen one."""
    dataset = run.get("sos:evaluated")
    references = [each for each in run.all("prov:used") if each != dataset]
    return references if _run_iri(dataset, references) == run.iri else references[::-1]


def _run_iri(dataset: Resource, references: list[Resource]) -> str:
    """The same question asked again replaces its earlier answer."""
    question = hashlib.sha256(" ".join(each.iri for each in references).encode()).hexdigest()[:12]
    return f"{dataset.iri}/evaluation/{question}"


def _gather(
    session: Session, dataset: Resource, against: str | None, unseen: str | None
) -> tuple[Comparison, list[Resource]]:
    source = dataset.get("prov:wasDerivedFrom")
    reference = session.catalog.named(against, DATASET) if against else source
    record = model_of(dataset)
    if reference is None:
        raise SosynthError(f"{dataset.name} was not sampled here, so its real data is unknown; name it with --against")
    if reference == dataset or unseen in (dataset.name, reference.name):
        raise SosynthError("the data set, --against and --unseen must be three different data sets")
    if not against and record and (reference.dropped or record.dropped):
        raise SosynthError(f"the model or the data behind {dataset.name} was dropped; name real data with --against")
    model = load_model(session, record) if record and not record.dropped else None
    vocabulary, references = session.catalog.vocabulary(), [reference]

    def real_rows(parts: list[Resource]) -> pd.DataFrame:
        rows = views.observations(session, parts)
        rows = rows[~rows["implausible"] | bool(model and model.keep_implausible)].drop(columns="implausible")
        return _in_series_of(model, rows, vocabulary) if model else rows

    held_out = []
    if record and model and reference == source:
        rows = real_rows(in_order(used(record.get("prov:wasGeneratedBy"), "sos:Part")))
        is_unseen = model.split.is_unseen(rows)
        real = rows[~is_unseen & rows["subject"].isin(model.days)]
        held_out.append(rows[is_unseen])
    else:
        real = real_rows(parts_of(reference))
    if unseen:
        references.append(session.catalog.named(unseen, DATASET))
        held_out = [real_rows(parts_of(references[-1]))]
    same_subjects = bool(dataset.get("sos:sameSubjects"))
    frames = [real, *held_out, views.observations(session, parts_of(dataset))]
    if model and not same_subjects:
        frames[:-1] = [model.policy.relabelled(each[~model.policy.is_withheld(each)]) for each in frames[:-1]]
    aliases = sensors.aliases((name for each in frames for name in each["sensor"].unique()), real["subject"].unique())
    real, *held_out, synthetic = (
        each.assign(sensor=sensors.renamed(each["sensor"], aliases)).sort_values(
            ["subject", "time"], kind="stable", ignore_index=True
        )
        for each in frames
    )
    if real.empty:
        raise SosynthError(f"{reference.name} has none of the series of {dataset.name}; name other data with --against")
    implausible = synthetic.pop("implausible")
    others = held_out[0] if held_out and len(held_out[0]) else None
    attributes = pd.concat([views.attributes(session, parts_of(each)) for each in references]).fillna("")
    attributes = attributes[~attributes.index.duplicated()]
    wanted = None
    if record and (where := json.loads(dataset.get("prov:wasGeneratedBy").get("sos:options"))["where"]):
        wanted = partial(_meeting, where, attributes, vocabulary)
    comparison = Comparison(
        real,
        synthetic,
        others,
        vocabulary,
        same_subjects,
        implausible,
        wanted,
        real_attributes=attributes,
        synthetic_attributes=views.attributes(session, parts_of(dataset)),
        withheld=model.policy.withheld() if model and not same_subjects else (),
    )
    return comparison, references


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


def _in_series_of(model: Model, rows: pd.DataFrame, vocabulary: Vocabulary) -> pd.DataFrame:
    """The series that the model's view gave it, which for the daily view includes day totals."""
    wanted = {tuple(each) for each in model.series}
    if all(period == "day" for _, period in wanted):
        rows = with_day_totals(rows, vocabulary)
    return rows.groupby(SERIES, sort=False).filter(lambda own: own.name in wanted)


def _describe(
    run: str, evaluation: Evaluation, dataset: Resource, references: list[Resource], base_iri: str
) -> Iterator[ox.Triple]:
    facts = {f"sos:{dimension}": verdict for dimension, verdict in evaluation.verdict.items()}
    yield from statements(
        run,
        "sos:Evaluation prov:Activity",
        {
            "prov:used": [dataset, *references],
            "sos:evaluated": dataset,
            "sos:score": float(evaluation.score),
            "prov:endedAtTime": now(),
            **facts,
        },
    )
    for at, each in enumerate(evaluation.metrics):
        if each.value is not None:
            metric = f"{base_iri}metric/{quote(each.name, safe='')}"
            yield from statements(
                metric, "dqv:Metric", {"sos:name": each.name, "dqv:inDimension": node(f"sos:{each.dimension.title()}")}
            )
            yield from statements(
                f"{run}/score/{at}",
                "dqv:QualityMeasurement",
                {
                    "dqv:computedOn": dataset,
                    "prov:wasGeneratedBy": ox.NamedNode(run),
                    "dqv:isMeasurementOf": ox.NamedNode(metric),
                    "dqv:value": float(each.value),
                    "sos:yardstick": None if each.yardstick is None else float(each.yardstick),
                    "sos:ofSeries": each.series,
                },
            )
