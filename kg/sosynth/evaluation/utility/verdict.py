"""The utility verdict: first whether the findings are kept, then whether a model trained on the sample works."""

from collections import Counter
from collections.abc import Sequence

from sosynth.evaluation.reasons import NAMED_IN_REASON, Conclusion, severity, worst_metrics
from sosynth.evaluation.result import Finding, Metric
from sosynth.evaluation.wording import both_estimates, counted, number, status_label


def utility_verdict(metrics: Sequence[Metric], findings: Sequence[Finding]) -> Conclusion:
    def named(name: str) -> list[Metric]:
        return [each for each in metrics if each.name == name]

    parts = [_findings(named("findings"), findings), _formulas(named("formula")), _prediction(named("tstr"))]
    verdict = min((verdict for verdict, _ in parts), key=severity)
    return verdict, " ".join(reason for _, reason in parts if reason)


def _findings(topics: Sequence[Metric], findings: Sequence[Finding]) -> Conclusion:
    if not topics:
        return "unknown", ""
    if not findings:
        whole = topics[0]
        return whole.verdict or "unknown", f"No finding could be compared: {whole.unknown}."
    verdict, _ = worst_metrics(topics)
    counts: Counter[str] = Counter()
    for each in topics:
        counts.update({key: each.details.get(key, 0) for key in ("findings", "kept", "uncertain", "untested")})
    sentences = [_kept(counts["kept"], counts["findings"])]
    named = [
        f"{status_label(each).capitalize()}: {each.title} ({both_estimates(each)})."
        for each in _worst(topics, findings)
    ]
    sentences += named or _shifted(topics) or ["It invents none."]
    if counts["uncertain"]:
        shrunk = counted(counts["uncertain"], "finding")
        sentences.append(f"{shrunk} shrank by half or more, which taken one by one may be chance.")
    if counts["untested"]:
        sentences.append(f"The sample has too few people to test {number(counts['untested'])} of them.")
    return verdict, " ".join(sentences)


def _kept(kept: int, total: int) -> str:
    if not total:
        return "The real data shows no finding."
    # Large counts are rounded, which could make the two look equal.
    share = "" if kept == total else f"{kept} of " if total < 100 else f"{min(kept / total, 0.99):.0%} of "
    return f"The sample keeps {share}the real data's {counted(total, 'finding')}."


def _worst(topics: Sequence[Metric], findings: Sequence[Finding]) -> list[Finding]:
    """The findings to name: one from each topic first, so that the reason shows how wide the loss is."""
    verdicts = {each.series: each.verdict for each in topics}
    flagged = [
        each
        for each in findings
        if each.changed or (each.status != "kept" and verdicts[each.topic] in ("warn", "fail"))
    ]
    rank = {each: sum(other.topic == each.topic for other in flagged[:index]) for index, each in enumerate(flagged)}
    flagged.sort(key=lambda each: (severity(verdicts[each.topic]), rank[each], not each.primary))
    return flagged[:NAMED_IN_REASON]


def _shifted(topics: Sequence[Metric]) -> list[str]:
    """Topics whose findings changed together, though no single one did beyond doubt."""
    flagged = [each for each in topics if each.verdict in ("warn", "fail") and each.value is not None]
    return [f"Findings on {each.series} come back at {each.value:.0%} of their size." for each in flagged]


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
