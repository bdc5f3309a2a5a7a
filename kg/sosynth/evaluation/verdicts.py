"""From metrics to three verdicts, their reasons in plain words, and one score."""

from collections.abc import Sequence

import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.privacy.membership import LINKABLE_PEOPLE
from sosynth.evaluation.result import DIMENSIONS, Evaluation, Metric, Verdict
from sosynth.evaluation.sides import Sides

_MOST_NAMED = 3
Finding = tuple[Verdict, str]


def conclude(metrics: Sequence[Metric], sides: Sides | None) -> Evaluation:
    deciding = {name: [each for each in metrics if each.dimension == name and each.verdict] for name in DIMENSIONS}
    findings: dict[str, Finding] = {"fidelity": _fidelity(deciding["fidelity"])}
    if sides is None:
        findings |= dict.fromkeys(DIMENSIONS[1:], ("unknown", "The sample has no series in common with the real data."))
    else:
        findings |= {
            "utility": _utility([each for each in metrics if each.name == "tstr"]),
            "privacy": _privacy(deciding["privacy"], sides),
        }
    verdicts = {name: verdict for name, (verdict, _) in findings.items()}
    reasons = {name: reason for name, (_, reason) in findings.items()}
    return Evaluation(verdicts, reasons, list(metrics), _score(metrics) if sides else 0.0)


def _worst(metrics: Sequence[Metric]) -> tuple[Verdict, list[Metric]]:
    """The worst verdict and the metrics that have it, the poorest first."""
    order: tuple[Verdict, ...] = ("fail", "warn", "pass")
    for verdict in order:
        if found := [each for each in metrics if each.verdict == verdict]:
            return verdict, sorted(found, key=lambda each: each.details.get("score", -1))
    return "unknown", []


def _listed(metrics: Sequence[Metric]) -> str:
    """The first few findings, each kind once."""
    kinds: dict[str, list[Metric]] = {}
    for each in metrics:
        kinds.setdefault(each.name, []).append(each)
    named = [_described(*each) for each in list(kinds.values())[:_MOST_NAMED]]
    return "; ".join(named) + (f"; and {len(kinds) - _MOST_NAMED} more" if len(kinds) > _MOST_NAMED else "")


def _described(metric: Metric, *others: Metric) -> str:
    if "finding" in metric.details:
        return str(metric.details["finding"])
    about = f" for {metric.series}" + (f" and {len(others)} more" if others else "") if metric.series else ""
    usual = "" if metric.yardstick is None else f", where real data scores {metric.yardstick:.2f}"
    title = metric.title.split(" (")[0]
    return f"{title[0].lower()}{title[1:]}{about} ({metric.value:.2f}{usual})"


def _fidelity(metrics: Sequence[Metric]) -> Finding:
    verdict, found = _worst(metrics)
    if verdict == "pass" and not any("chance" in each.details for each in found):
        verdict = "unknown"
    if verdict == "unknown":
        return verdict, "There is too little real data to tell a difference from chance."
    if verdict == "pass":
        return verdict, "Distributions, correlations and timing are close to the real data's, or within chance of them."
    return (
        verdict,
        f"The sample differs {'clearly' if verdict == 'fail' else 'in places'} from the real data: {_listed(found)}.",
    )


def _utility(metrics: Sequence[Metric]) -> Finding:
    verdict, found = _worst(metrics)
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


def _privacy(metrics: Sequence[Metric], sides: Sides) -> Finding:
    verdict, found = _worst(metrics)
    if verdict == "fail":
        return verdict, f"The sample gives away real data, so do not share it: {_listed(found)}."
    seen = {
        "pass": "No copying beyond chance was found.",
        "warn": f"There are signs of real data in the sample: {_listed(found) if verdict == 'warn' else ''}.",
    }.get(verdict, "There is too little data to test for copies.")
    ran = {each.name for each in metrics}
    if sides.same_subjects:
        return "warn", f"The sample is more data for the real subjects, under their names: not for sharing. {seen}"
    if sides.real.people < MIN_GROUP_SIZE:
        whose = "one home" if sides.kind == "home" and sides.real.people == 1 else "fewer than five known people"
        return "warn", f"{seen} The real data is {whose}, so the sample describes them."
    if verdict != "pass":
        return verdict, seen
    if not len(sides.unseen):
        return "unknown", f"{seen} No real data was held out, so membership could not be tested."
    if "membership" in ran:
        attack = "An attack could not clearly tell who was in the training data, nor match subjects to real people."
    elif "linkage" in ran and sides.real.people >= LINKABLE_PEOPLE:
        attack = "Subjects could not be matched to real people; no people were held out for a membership attack."
    else:
        return "warn", f"{seen} Whether the sample shows who was in the training data could not be tested."
    return "pass", f"{seen} {attack} These tests are evidence, not a guarantee."


def _score(metrics: Sequence[Metric]) -> float:
    """The mean of the dimensions. Each kind of metric counts once, however many series it has."""
    rows = [(each.dimension, each.name, each.details.get("score")) for each in metrics]
    scores = pd.DataFrame(rows, columns=["dimension", "name", "score"]).dropna().astype({"score": float})
    kinds = scores.groupby(["dimension", "name"])["score"].mean()
    return round(float(kinds.groupby("dimension").mean().mean()), 4) if len(kinds) else 0.0
