"""Runs every metric that suits the data."""

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.run import coverage_metric, exactness_metrics, fidelity_metrics, implausible_metrics
from sosynth.evaluation.findings.run import assess_findings
from sosynth.evaluation.numerics import quietly
from sosynth.evaluation.panels import to_panels
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.evaluation.result import Comparison, Evaluation, Finding
from sosynth.evaluation.subsample import subsampled
from sosynth.evaluation.utility.tstr import utility_metrics
from sosynth.evaluation.verdicts import conclude
from sosynth.progress import Progress


def run(comparison: Comparison, progress: Progress) -> Evaluation:
    with quietly():
        privacy = assess_privacy(comparison, progress)  # First, so that its panels are gone before the others come.
        bounded = comparison.bounded
        subsample = subsampled(bounded)
        panels = to_panels(subsample)
        metrics = [*implausible_metrics(comparison), coverage_metric(bounded, panels)]
        findings: list[Finding] = []
        if panels:
            features = RecordFeatures(panels)
            topics, findings = assess_findings(bounded, panels)
            steps = (
                exactness_metrics(comparison, panels),
                fidelity_metrics(subsample, features),
                topics,
                utility_metrics(_with_test_data(comparison, features)),
            )
            for step in progress.track(steps, "Evaluating", len(steps)):
                metrics += step
    return conclude(metrics, findings, panels, privacy)


def _with_test_data(comparison: Comparison, features: RecordFeatures) -> RecordFeatures:
    """Where the model saw everybody, the prediction tasks use a refit, so that they are tested on unseen people."""
    refits = comparison.cross_validation
    if features.panels.has_holdout or not refits:
        return features
    sample = refits.samples[0]
    left_out = refits.real["subject"].isin(sample.left_out)
    real, unseen = refits.real[~left_out], refits.real[left_out]
    refit = comparison.with_frames(real, sample.observations, unseen)
    panels = to_panels(subsampled(refit.bounded))
    return RecordFeatures(panels) if panels and panels.has_holdout else features
