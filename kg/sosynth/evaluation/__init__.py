"""Whether a sample is faithful, useful and safe to share: pure functions of observation frames."""

from collections.abc import Sequence
from dataclasses import replace

from sosynth.evaluation.decision import Decision
from sosynth.evaluation.result import (
    DIMENSIONS,
    Analysis,
    ComparedData,
    Comparison,
    Dimension,
    Estimate,
    Evaluation,
    Finding,
    Metric,
    UserAnalysis,
    Verdict,
)
from sosynth.progress import Progress

__all__ = [
    "DIMENSIONS",
    "Analysis",
    "ComparedData",
    "Comparison",
    "Decision",
    "Dimension",
    "Estimate",
    "Evaluation",
    "Finding",
    "Metric",
    "UserAnalysis",
    "Verdict",
    "evaluate",
]


def evaluate(
    comparison: Comparison, progress: Progress | None = None, analyses: Sequence[UserAnalysis] = ()
) -> Evaluation:
    """Score the sample beside real data and give the three verdicts. The same frames always give the same result.

    Each of `analyses`, a model formula or a function of a table, is run on both. They do not change the verdicts.
    """
    from sosynth.evaluation.run import run  # scikit-learn takes a second to load.

    if not analyses:
        return run(comparison, progress or Progress())
    from sosynth.evaluation.analysis.run import run_analysis

    whole = comparison.narrowed.with_frames(*(each.whole() for each in comparison.narrowed.batches))
    results = [run_analysis(whole, each) for each in analyses]
    return replace(run(comparison, progress or Progress()), analyses=results)
