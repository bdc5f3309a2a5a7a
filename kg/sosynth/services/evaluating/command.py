"""`evaluate` in a workspace: judges a data set, and records the scores and the decision."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from urllib.parse import quote

import pyoxigraph as ox

from sosynth.catalog.catalog import parts_of
from sosynth.catalog.resource import Resource, now, statements
from sosynth.evaluation import ComparedData, Comparison, Evaluation, UserAnalysis, evaluate
from sosynth.observations.batches import SubjectBatches
from sosynth.rdf.namespaces import node
from sosynth.repository import reports
from sosynth.repository.backend import Backend
from sosynth.repository.session import Session
from sosynth.services.evaluating.attempts import describe_failed_attempt
from sosynth.services.evaluating.comparison import Gathered, Question, gather, other_real_data
from sosynth.services.evaluating.cross_validation import Refitter
from sosynth.services.resources import require_unchanged


@dataclass(frozen=True)
class Assessment:
    comparison: Comparison
    evaluation: Evaluation
    dataset: Resource
    references: list[Resource]
    """The real data set, and the unseen one where it is another."""
    refitter: Refitter | None = None


def judge(
    backend: Backend,
    name: str,
    against: str | None = None,
    unseen: str | None = None,
    analyses: Sequence[UserAnalysis] = (),
    *,
    min_group: int | None = None,
    refitter: Refitter | None = None,
    backs_off: bool = False,
) -> Assessment:
    """Evaluates a data set, and records nothing.

    `refitter` is that of another sample of the same model. A caller that `backs_off` needs no advice to do so.
    """
    with backend.reading() as session:
        gathered = gather(session, Question(name, against, unseen, min_group))
        lineage = replace(gathered.comparison.lineage, copies_other_data=_copies_other_data(session, gathered))
    refitter = refitter or gathered.refitter
    comparison = replace(
        gathered.comparison,
        lineage=replace(lineage, backoff_steps_left=0) if backs_off else lineage,
        cross_validation=refitter.cross_validate(gathered.sample_config, backend.progress) if refitter else None,
    )
    evaluation = evaluate(comparison, backend.progress, analyses)
    return Assessment(comparison, evaluation, gathered.dataset, gathered.references, refitter)


def record(backend: Backend, assessment: Assessment, report: str | None) -> None:
    """Publishes the scores and keeps the report, in place of those of the same question."""
    dataset, references, comparison = assessment.dataset, assessment.references, assessment.comparison
    run, verdict = _run_iri(dataset, references), assessment.evaluation.verdict["privacy"]
    is_for_sharing = not (comparison.same_subjects or comparison.lineage.is_real)
    with backend.writing() as session:
        for each in (dataset, *references):
            require_unchanged(session, parts_of(each), each.name)
        facts = list(_describe(run, assessment, session.base_iri))
        if verdict in ("warn", "fail") and is_for_sharing and comparison.lineage.source != "other":
            facts += describe_failed_attempt(dataset, references[0], verdict)
        with reports.saving(session.folder, report) if report else nullcontext() as digest:
            facts += statements(run, "", {"sos:contentHash": digest})
            session.catalog.change(facts, erase=[session.catalog.resource(run)])
        reports.vacuum(session.folder, session.catalog)


def references_of(run: Resource) -> list[Resource]:
    """The `references` of a recorded evaluation. Only its IRI tells which of two is the unseen one."""
    dataset = run.get("sos:evaluated")
    references = [each for each in run.all("prov:used") if each != dataset]
    return references if _run_iri(dataset, references) == run.iri else references[::-1]


def _run_iri(dataset: Resource, references: list[Resource]) -> str:
    """The same question asked again replaces its earlier answer."""
    question = hashlib.sha256(" ".join(each.iri for each in references).encode()).hexdigest()[:12]
    return f"{dataset.iri}/evaluation/{question}"


def _copies_other_data(session: Session, gathered: Gathered) -> bool:
    """Nobody can confirm where data that was made elsewhere came from, so it must copy no real data that is here."""
    from sosynth.evaluation.privacy.run import copies_real_data  # scikit-learn takes a second to load.

    comparison = gathered.comparison
    if comparison.lineage.source != "claimed" or comparison.lineage.is_real:
        return False
    nothing = SubjectBatches.of([comparison.real[:0]])
    pairs = (ComparedData(rows, comparison.batches.synthetic, nothing) for rows in other_real_data(session, gathered))
    return any(copies_real_data(Comparison.of_batches(each)) for each in pairs)


def _describe(run: str, assessment: Assessment, base_iri: str) -> Iterator[ox.Triple]:
    evaluation, dataset = assessment.evaluation, assessment.dataset
    facts = {f"sos:{dimension}": verdict for dimension, verdict in evaluation.verdict.items()}
    yield from statements(
        run,
        "sos:Evaluation prov:Activity",
        {
            "prov:used": [dataset, *assessment.references],
            "sos:evaluated": dataset,
            "sos:againstSource": assessment.comparison.lineage.source != "other",
            "sos:score": float(evaluation.score),
            "prov:endedAtTime": now(),
            **facts,
        },
    )
    for number, each in enumerate(evaluation.metrics):
        if each.value is not None:
            metric = f"{base_iri}metric/{quote(each.name, safe='')}"
            yield from statements(
                metric, "dqv:Metric", {"sos:name": each.name, "dqv:inDimension": node(f"sos:{each.dimension.title()}")}
            )
            yield from statements(
                f"{run}/score/{number}",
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
