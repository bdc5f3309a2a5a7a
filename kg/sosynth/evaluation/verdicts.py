"""From metrics to three verdicts, their reasons in plain words, and one score."""

from collections.abc import Sequence

import pandas as pd

from sosynth.evaluation.panels import Panels
from sosynth.evaluation.privacy.verdict import PrivacyResult
from sosynth.evaluation.reasons import Conclusion, list_problems, worst_metrics
from sosynth.evaluation.result import DIMENSIONS, Evaluation, Metric


def conclude(metrics: Sequence[Metric], panels: Panels | None, privacy: PrivacyResult) -> Evaluation:
    metrics = [*metrics, *privacy.metrics]
    deciding = {name: [each for each in metrics if each.dimension == name and each.verdict] for name in DIMENSIONS}
    conclusions: dict[str, Conclusion] = {"fidelity": _fidelity(deciding["fidelity"])}
    if panels is None:
        conclusions["utility"] = "unknown", "The sample has no series in common with the real data."
    else:
        conclusions["utility"] = _utility([each for each in metrics if each.name == "tstr"])
    conclusions["privacy"] = privacy.verdict, privacy.decision.reason
    verdicts = {name: verdict for name, (verdict, _) in conclusions.items()}
    reasons = {name: reason for name, (_, reason) in conclusions.items()}
    return Evaluation(verdicts, reasons, metrics, _score(metrics) if panels else 0.0, privacy.decision)


def _fidelity(metrics: Sequence[Metric]) -> Conclusion:
    verdict, found = worst_metrics(metrics)
    if verdict == "pass" and not any("chance" in each.details for each in found):
        verdict = "unknown"
    if verdict == "unknown":
        return verdict, "There is too little real data to tell a difference from chance."
    if verdict == "pass":
        return verdict, "Distributions, correlations and timing are close to the real data's, or within chance of them."
    extent = "clearly" if verdict == "fail" else "in places"
    return verdict, f"The sample differs {extent} from the real data: {list_problems(found)}."


def _utility(metrics: Sequence[Metric]) -> Conclusion:
    verdict, found = worst_metrics(metrics)
    if not found and not any(each.verdict for each in metrics):
        return verdict, "The real or the synthetic data gives too few examples to train and test a model."
    if not found:
        return verdict, "No task could be learned from the real data itself, so there is nothing to compare with."
    if verdict == "fail" and len(found) < sum("retained" in each.details for each in metrics) / 2:
        verdict = "warn"
    worst = found[0]
    kept = min(max(worst.details["retained"], 0), 1)
    reason = f"A model trained on the sample keeps {kept:.0%} of the skill of one trained on real data"
    reason += f" (task: {worst.series}{', the weakest' if len(metrics) > 1 else ''})."
    if not worst.details["held_out"]:
        reason += " Too little was held out, so it was tested on real data that the generator saw."
    return verdict, reason


def _score(metrics: Sequence[Metric]) -> float:
    """The mean of the dimensions. Each kind of metric counts once, however many series it has."""
    rows = [(each.dimension, each.name, each.details.get("score")) for each in metrics]
    scores = pd.DataFrame(rows, columns=["dimension", "name", "score"]).dropna().astype({"score": float})
    kinds = scores.groupby(["dimension", "name"])["score"].mean()
    return round(float(kinds.groupby("dimension").mean().mean()), 4) if len(kinds) else 0.0
