"""Runs the privacy tests, on the data as it is."""

from sosynth.evaluation.decision import Decision
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import to_panels
from sosynth.evaluation.privacy.copies import copy_metrics
from sosynth.evaluation.privacy.membership import membership_metrics
from sosynth.evaluation.privacy.verdict import PrivacyResult, privacy_verdict
from sosynth.evaluation.result import Comparison
from sosynth.progress import Progress


def assess_privacy(comparison: Comparison, progress: Progress) -> PrivacyResult:
    panels = to_panels(comparison)
    if panels is None:
        return PrivacyResult([], "unknown", Decision(False, "The sample has no series in common with the real data."))
    features = RecordFeatures(panels)
    steps = (copy_metrics(features), membership_metrics(features))
    metrics = [each for step in progress.track(steps, "Testing privacy", len(steps)) for each in step]
    verdict, reason = privacy_verdict([each for each in metrics if each.verdict], panels)
    return PrivacyResult(metrics, verdict, Decision(verdict == "pass", reason))
