"""Picks the metrics that decided a verdict and puts them in words."""

from collections.abc import Sequence

from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.wording import number

NAMED_IN_REASON = 3
_WORST_FIRST: tuple[Verdict, ...] = ("fail", "warn", "pass", "unknown")

Conclusion = tuple[Verdict, str]
"""A verdict and its reason."""


def severity(verdict: Verdict | None) -> int:
    """A key that sorts the worst verdict first, and none last."""
    return _WORST_FIRST.index(verdict) if verdict else len(_WORST_FIRST)


def worst_metrics(metrics: Sequence[Metric]) -> tuple[Verdict, list[Metric]]:
    """The worst verdict and the metrics that have it, the poorest first."""
    for verdict in _WORST_FIRST[:-1]:
        if found := [each for each in metrics if each.verdict == verdict]:
            return verdict, sorted(found, key=lambda each: each.details.get("score", -1))
    return "unknown", []


def list_problems(metrics: Sequence[Metric]) -> str:
    """The first few problems, each kind once."""
    kinds: dict[str, list[Metric]] = {}
    for each in metrics:
        kinds.setdefault(each.name, []).append(each)
    named = [_described(*each) for each in list(kinds.values())[:NAMED_IN_REASON]]
    return "; ".join(named) + (f"; and {len(kinds) - NAMED_IN_REASON} more" if len(kinds) > NAMED_IN_REASON else "")


def _described(metric: Metric, *others: Metric) -> str:
    if "problem" in metric.details:
        return str(metric.details["problem"])
    about = f" for {metric.series}" + (f" and {len(others)} more" if others else "") if metric.series else ""
    title = metric.title.split(" (")[0]
    if metric.details.get("real") is not None and metric.details.get("synthetic") is not None:
        figures = f"real {number(metric.details['real'])}, synthetic {number(metric.details['synthetic'])}"
    elif "tolerance" in metric.details:
        figures = f"off by {number(metric.value or 0)}, where {number(metric.details['tolerance'])} would pass"
    else:
        figures = f"{metric.value:.2f}"
    return f"{title[0].lower()}{title[1:]}{about} ({figures})"
