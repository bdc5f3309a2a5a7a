"""From metrics to three verdicts, their reasons in plain words, and one score."""

from collections.abc import Sequence

from sosynth.evaluation.panels import Panels
from sosynth.evaluation.privacy.verdict import PrivacyResult
from sosynth.evaluation.reasons import NAMED_IN_REASON, Conclusion, list_problems, worst_metrics
from sosynth.evaluation.result import DIMENSIONS, Evaluation, Finding, Metric, mean_score
from sosynth.evaluation.utility.verdict import utility_verdict


def conclude(
    metrics: Sequence[Metric], findings: Sequence[Finding], panels: Panels | None, privacy: PrivacyResult
) -> Evaluation:
    metrics = [*metrics, *privacy.metrics]
    deciding = {name: [each for each in metrics if each.dimension == name and each.verdict] for name in DIMENSIONS}
    conclusions: dict[str, Conclusion] = {"fidelity": _fidelity(deciding["fidelity"])}
    if panels is None:
        conclusions["utility"] = "unknown", "The sample has no series in common with the real data."
    else:
        conclusions["utility"] = utility_verdict(metrics, findings)
    conclusions["privacy"] = privacy.verdict, privacy.decision.reason
    verdicts = {name: verdict for name, (verdict, _) in conclusions.items()}
    reasons = {name: reason for name, (_, reason) in conclusions.items()}
    return Evaluation(verdicts, reasons, metrics, mean_score(metrics) if panels else 0.0, privacy.decision, findings)


def _fidelity(metrics: Sequence[Metric]) -> Conclusion:
    verdict, found = worst_metrics(metrics)
    if verdict == "pass" and not any("chance" in each.details for each in found):
        verdict = "unknown"
    if verdict == "unknown":
        return verdict, "There is too little real data to tell a difference from chance."
    if verdict == "pass":
        return verdict, "Distributions, correlations and timing are close to the real data's, or within chance of them."
    withheld = [each for each in metrics if each.name == "withheld" and each.verdict == "warn"]
    sentences = []
    if others := [each for each in found if each.name != "withheld"]:
        extent = "clearly" if verdict == "fail" else "in places"
        sentences.append(f"The sample differs {extent} from the real data: {list_problems(others)}.")
    if withheld:
        largest = sorted(withheld, key=lambda each: -(each.value or 0))
        problems = "; ".join(each.details["problem"] for each in largest[:NAMED_IN_REASON])
        more = f"; and {len(largest) - NAMED_IN_REASON} more" if len(largest) > NAMED_IN_REASON else ""
        sentences.append(f"The rules for sharing changed a distribution: {problems}{more}.")
    return verdict, " ".join(sentences)
