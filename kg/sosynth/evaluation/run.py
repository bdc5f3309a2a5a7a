"""Runs every metric that suits the data."""

import warnings

import numpy as np

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.fidelity.run import coverage_metric, exactness_metrics, fidelity_metrics, implausible_metrics
from sosynth.evaluation.findings.run import assess_findings
from sosynth.evaluation.panels import to_panels
from sosynth.evaluation.privacy.run import assess_privacy
from sosynth.evaluation.result import Comparison, Evaluation, Finding
from sosynth.evaluation.subsample import subsampled
from sosynth.evaluation.utility.tstr import utility_metrics
from sosynth.evaluation.verdicts import conclude
from sosynth.progress import Progress


def run(comparison: Comparison, progress: Progress) -> Evaluation:
    # Empty and constant columns give NaN, which becomes a metric's `unknown`.
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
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
                utility_metrics(features),
            )
            for step in progress.track(steps, "Evaluating", len(steps)):
                metrics += step
        privacy = assess_privacy(comparison, progress)
    return conclude(metrics, findings, panels, privacy)
