"""Whether a sample is faithful, useful and safe to share: pure functions of observation frames."""

from sosynth.evaluation.decision import Decision
from sosynth.evaluation.result import DIMENSIONS, Comparison, Dimension, Estimate, Evaluation, Finding, Metric, Verdict
from sosynth.progress import Progress

__all__ = [
    "DIMENSIONS",
    "Comparison",
    "Decision",
    "Dimension",
    "Estimate",
    "Evaluation",
    "Finding",
    "Metric",
    "Verdict",
    "evaluate",
]


def evaluate(comparison: Comparison, progress: Progress | None = None) -> Evaluation:
    """Score the sample beside real data and give the three verdicts. The same frames always give the same result."""
    from sosynth.evaluation.run import run  # scikit-learn takes a second to load.

    return run(comparison, progress or Progress())
