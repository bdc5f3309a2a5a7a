"""Figures of the evaluation's results: the findings, and confusion matrices."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from sosynth.evaluation.result import Estimate, Finding, Metric
from sosynth.evaluation.wording import both_estimates, quantity, status_label
from sosynth.report.figures import plots
from sosynth.report.figures.plots import COLOURS, POINTS, Margins, Origin
from sosynth.report.figures.svg import WIDTH, Figure, Plot, to_plot
from sosynth.report.names import capitalised, printable
from sosynth.report.palette import BAD, DOUBTFUL, GOOD, MUTED, RULE

_MAX_TOPICS, _ROWS, _ROWS_OF_FEW = 6, 3, 5
_TOPICS_IN_A_ROW = 3
_LINE, _WRAP = 14, 56
_ZERO, _HALF_WIDTH = 246, 82
"""Where no effect lies, and how far an interval may reach to each side of it, in pixels."""
_STATUS_COLOURS = {"kept": GOOD, "uncertain": MUTED, "untested": MUTED, "weakened": DOUBTFUL, "exaggerated": DOUBTFUL}
_MAX_CLASSES = 16
_MIN_CASES = 20
"""The counts are rounded, which would distort the shares of a smaller class."""
_CONFUSED = {"tstr": "Trained on synthetic data", "trtr": "Trained on real data"}


def findings_figures(findings: Sequence[Finding], topics: Sequence[str]) -> list[Figure]:
    """A plot for each of the first topics."""
    rows = _ROWS if len(topics) > _TOPICS_IN_A_ROW else _ROWS_OF_FEW
    drawn = [
        _forest(topic, [each for each in findings if each.topic == topic][:rows]) for topic in topics[:_MAX_TOPICS]
    ]
    caption = (
        "The largest findings of each topic, changed ones first, with their 95% intervals. "
        "The upright line is no effect, and each row has its own scale."
    )
    return [Figure("Findings", caption, plots.legend("point", ("Real", "Synthetic")), drawn)] if drawn else []


def _forest(topic: str, findings: Sequence[Finding]) -> Plot:
    """Laid out in pixels, with each title above its intervals so that it fits a phone."""
    titles = [
        textwrap.wrap(printable(capitalised(each.title)), _WRAP, max_lines=3, placeholder=" …") for each in findings
    ]
    height = 24 + sum(_LINE * (len(lines) + 3) for lines in titles)
    axes = plots.new_axes(capitalised(topic), WIDTH, height, Margins(0, 0, 0, 0))
    axes.set(xlim=(0, WIDTH), ylim=(height, 0))
    axes.set_axis_off()
    top = 22.0
    for finding, lines in zip(findings, titles, strict=True):
        axes.plot([2, WIDTH - 8], [top, top], color=RULE, linewidth=1)
        for number, line in enumerate(lines, 1):
            axes.text(2, top + 1 + _LINE * number, line)
        top += _LINE * len(lines) + 7
        _intervals(axes, finding, top)
        top += 3 * _LINE - 7
    return to_plot(axes.figure, "; ".join(f"{each.title}: {both_estimates(each)}" for each in findings))


def _intervals(axes: Any, finding: Finding, top: float) -> None:
    estimates: dict[Origin, Estimate | None] = {"Real": finding.real, "Synthetic": finding.synthetic}
    largest = max(abs(end) for each in estimates.values() if each for end in (each.low, each.high))
    scale = _HALF_WIDTH / (largest or 1)
    colour = _STATUS_COLOURS.get(finding.status, BAD)
    axes.text(2, top + _LINE + 3, status_label(finding).upper(), size=9, weight="bold", color=colour)
    axes.plot([_ZERO, _ZERO], [top, top + 2 * _LINE], color=MUTED, linewidth=0.8)
    for row, (origin, estimate) in enumerate(estimates.items()):
        y = top + _LINE * (row + 0.5)
        text = plots.shortened(quantity(estimate.value, finding.unit), 90) if estimate else "absent"
        axes.text(_ZERO - _HALF_WIDTH - 7, y + 4, text, ha="right", color=COLOURS[origin])
        if estimate:
            x = _ZERO + scale * np.array([estimate.low, estimate.value, estimate.high])
            axes.plot(x, [y] * 3, linewidth=1.6, markevery=[1], **POINTS[origin])


def confusion_figures(task: str, metrics: Sequence[Metric]) -> list[Figure]:
    """Of one task's metrics."""
    drawn = [plot for each in metrics if each.name in _CONFUSED for plot in _confusion(each)]
    caption = "Each row is a true class, and shows in percent where the model put its cases. Rare classes are left out."
    if task == "activity level":
        caption += " A day's activity level is its band of steps, which the model guesses from the other series."
    return [Figure(f"Confusion matrices: {task}", caption, None, drawn)] if drawn else []


def _confusion(metric: Metric) -> list[Plot]:
    labels = metric.details.get("labels", [])
    counts = np.array(metric.details.get("confusion", []), float).reshape(len(labels), len(labels))
    totals = counts.sum(axis=1)
    kept = sorted(each for each in np.argsort(-totals, kind="stable")[:_MAX_CLASSES] if totals[each] >= _MIN_CASES)
    if len(kept) < 2:
        return []
    shown, shares = [labels[each] for each in kept], counts[np.ix_(kept, kept)] / totals[kept, None]
    return [plots.heatmap(_CONFUSED[metric.name], shown, shown, shares, False, ("Predicted class", "True class"))]
