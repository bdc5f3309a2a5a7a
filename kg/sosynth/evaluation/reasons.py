"""Picks the metrics that decided a verdict and puts them in words."""

from collections.abc import Sequence

from sosynth.evaluation.result import Metric, Verdict

_MAX_NAMED = 3

Conclusion = tuple[Verdict, str]
"""A verdict and its reason."""


def worst_metrics(metrics: Sequence[Metric]) -> tuple[Verdict, list[Metric]]:
    """The worst verdict and the metrics that have it, the poorest first."""
    order: tuple[Verdict, ...] = ("fail", "warn", "pass")
    for verdict in order:
        if found := [each for each in metrics if each.verdict == verdict]:
            return verdict, sorted(found, key=lambda each: each.details.get("score", -1))
    return "unknown", []


def list_problems(metrics: Sequence[Metric]) -> str:
    """The first few problems, each kind once."""
    kinds: dict[str, list[Metric]] = {}
    for each in metrics:
        kinds.setdefault(each.name, []).append(each)
    named = [_described(*each) for each in list(kinds.values())[:_MAX_NAMED]]
    return "; ".join(named) + (f"; and {len(kinds) - _MAX_NAMED} more" if len(kinds) > _MAX_NAMED else "")


def _described(metric: Metric, *others: Metric) -> str:
    if "problem" in metric.details:
        return str(metric.details["problem"])
    about = f" for {metric.series}" + (f" and {len(others)} more" if others else "") if metric.series else ""
    usual = "" if metric.yardstick is None else f", where real data scores {metric.yardstick:.2f}"
    title = metric.title.split(" (")[0]
    return f"{title[0].lower()}{title[1:]}{about} ({metric.value:.2f}{usual})"
