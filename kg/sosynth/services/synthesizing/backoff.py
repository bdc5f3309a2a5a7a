"""Samples, and has the generator back off by steps for as long as its sample lands too near the real people."""

from dataclasses import replace

from sosynth.catalog.catalog import DATASET
from sosynth.catalog.resource import statements
from sosynth.disclosure import fewest_people, in_words
from sosynth.evaluation import Evaluation
from sosynth.generation.request import SampleConfig
from sosynth.repository.backend import Backend
from sosynth.services.drop import Undo, drop
from sosynth.services.evaluating.command import Assessment, judge
from sosynth.services.sample import sample


def sample_with_backoff(
    backend: Backend, name: str, config: SampleConfig, seed: int, steps: int, undo: Undo
) -> Assessment:
    """Stores a sample of the model `name` under the same name, and judges it. The first that passes stays."""
    sample(backend, name, name, config, seed)
    undo.dataset(name)
    first = latest = judge(backend, name, backs_off=True)
    taken = config.backoff
    for step in range(config.backoff + 1, steps + 1):
        if not _is_too_near(latest):
            break
        backend.progress.note(f"The sample is too near the real people; backing off (step {step} of {steps}).")
        if _method_passes(backend, first, replace(config, backoff=step)):
            drop(backend, name, DATASET)
            sample(backend, name, name, replace(config, backoff=step), seed)
            latest, taken = judge(backend, name, backs_off=True, refitter=first.refitter), step
    if latest is not first:
        cost = _cost(first.evaluation, latest.evaluation, taken)
        with backend.writing() as session:
            session.catalog.change(statements(latest.dataset.iri, "", {"sos:withheld": cost}))
            latest = replace(latest, dataset=session.catalog.named(name, DATASET))
        latest = _with_remark(latest, f"{cost[0].upper()}{cost[1:]}.")
    elif steps > config.backoff and _is_too_near(latest):
        latest = _with_remark(latest, "Backing off as far as the generator can did not help.")
    return latest


def _is_too_near(assessment: Assessment) -> bool:
    """Whether a test stands in the way of a pass, and nothing else does."""
    comparison = assessment.comparison
    if comparison.same_subjects or comparison.n_people < fewest_people(comparison.min_group):
        return False
    return any(
        each.dimension == "privacy" and each.verdict in ("warn", "fail") for each in assessment.evaluation.metrics
    )


def _method_passes(backend: Backend, first: Assessment, config: SampleConfig) -> bool:
    """Asks the refits alone, which is far cheaper than to store and evaluate a sample."""
    from sosynth.evaluation.privacy.run import withstands_attacks  # scikit-learn takes a second to load.

    refits = first.refitter and first.refitter.cross_validate(config, backend.progress)
    return not refits or withstands_attacks(replace(first.comparison, cross_validation=refits))


def _cost(before: Evaluation, after: Evaluation, steps: int) -> str:
    changes = []
    for dimension in ("fidelity", "utility"):
        change = f"the {dimension} score from {before.score_of(dimension):.2f} to {after.score_of(dimension):.2f}"
        verdicts = before.verdict[dimension], after.verdict[dimension]
        changes.append(change if verdicts[0] == verdicts[1] else "{} ({} to {})".format(change, *verdicts))
    distance = "one step" if steps == 1 else f"{in_words(steps)} steps"
    return f"the generator backed off {distance} from the real people, which took {' and '.join(changes)}"


def _with_remark(assessment: Assessment, sentence: str) -> Assessment:
    evaluation = assessment.evaluation
    reason = f"{evaluation.decision.reason} {sentence}"
    decision = replace(evaluation.decision, reason=reason)
    reasons = {**evaluation.reasons, "privacy": reason}
    return replace(assessment, evaluation=replace(evaluation, decision=decision, reasons=reasons))
