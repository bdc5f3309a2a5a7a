"""The utility verdict: first whether the findings are kept, then whether a model trained on the sample works."""

from collections.abc import Sequence

from sosynth.evaluation.reasons import NAMED_IN_REASON, Conclusion, worst_metrics
from sosynth.evaluation.result import Finding, Metric, Verdict
from sosynth.evaluation.wording import both_estimates, counted, number, status_label

_WORST_FIRST: tuple[Verdict, ...] = ("fail", "warn", "pass", "unknown")


def utility_verdict(metrics: Sequence[Metric], findings: Sequence[Finding]) -> Conclusion:
    def named(name: str) -> list[Metric]:
        return [each for each in metrics if each.name == name]

    parts = [_findings(named("findings"), findings), _formulas(named("formula")), _prediction(named("tstr"))]
    verdict = min((verdict for verdict, _ in parts), key=_WORST_FIRST.index)
    return verdict, " ".join(reason for _, reason in parts if reason)


def _findings(topics: Sequence[Metric], findings: Sequence[Finding]) -> Conclusion:
    if not topics:
        return "unknown", ""
    if not findings:
        whole = topics[0]
        return whole.verdict or "unknown", f"No finding could be compared: {whole.unknown}."
    verdict, _ = worst_metrics(topics)
    total, kept, uncertain = (
        sum(each.details.get(key, 0) for each in topics) for key in ("findings", "kept", "uncertain")
    )
    if not total:
        reason = "The real data shows no finding."
    elif kept == total:
        reason = f"The sample keeps the real data's {counted(total, 'finding')}."
    else:
        share = f"{number(kept)} of" if total < 100 else f"{min(kept / total, 0.99):.0%} of"
        reason = f"The sample keeps {share} the real data's {counted(total, 'finding')}."
    severity = {each.series: _WORST_FIRST.index(each.verdict or "unknown") for each in topics}
    flagged = {each.series for each in topics if each.verdict in ("warn", "fail")}
    changed = [each for each in findings if each.changed or (each.status == "uncertain" and each.topic in flagged)]
    # One from each topic first, so that the sentence shows how wide the loss is.
    rank = {each: sum(other.topic == each.topic for other in changed[:index]) for index, each in enumerate(changed)}
    changed.sort(key=lambda each: (severity[each.topic], rank[each], not each.primary))
    for each in changed[:NAMED_IN_REASON]:
        reason += f" {status_label(each).capitalize()}: {each.title} ({both_estimates(each)})."
    if not changed:
        reason += _shifted(topics) or " It invents none."
    if uncertain:
        reason += f" {counted(uncertain, 'finding')} shrank by half or more, which taken one by one may be chance."
    return verdict, reason


def _shifted(topics: Sequence[Metric]) -> str:
    """Topics whose findings changed together, though no single one did beyond doubt."""
    flagged = [each for each in topics if each.verdict in ("warn", "fail") and each.value is not None]
    return "".join(f" Findings on {each.series} come back at {each.value:.0%} of their size." for each in flagged)


def _formulas(formulas: Sequence[Metric]) -> Conclusion:
    """A formula that holds is no evidence of utility, but one that is broken spoils every analysis that uses it."""
    verdict, found = worst_metrics(formulas)
    if verdict not in ("warn", "fail"):
        return "unknown", ""
    real, synthetic = (1 - found[0].details[name] for name in ("real", "synthetic"))
    return verdict, f"Broken: {found[0].series} (holds in {real:.0%} of real readings, {synthetic:.0%} of synthetic)."


def _prediction(tasks: Sequence[Metric]) -> Conclusion:
    verdict, found = worst_metrics(tasks)
    if not found and not any(each.verdict for each in tasks):
        return verdict, "The real or the synthetic data gives too few examples to train and test a model."
    if not found:
        return verdict, "No prediction task could be learned from the real data itself."
    if verdict == "fail" and len(found) < sum("retained" in each.details for each in tasks) / 2:
        verdict = "warn"
    worst = found[0]
    kept = min(max(worst.details["retained"], 0), 1)
    reason = f"A model trained on the sample keeps {kept:.0%} of the skill of one trained on real data"
    reason += f" (task: {worst.series}{', the weakest' if len(tasks) > 1 else ''})."
    if not worst.details["held_out"]:
        reason += " Too little was held out, so it was tested on real data that the generator saw."
    return verdict, reason
