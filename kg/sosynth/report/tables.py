"""An evaluation's metrics as tables and confusion matrices."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.result import Metric
from sosynth.report import charts
from sosynth.report.figure import MOST_NAMES, Figure
from sosynth.report.names import capitalised
from sosynth.report.scales import number
from sosynth.report.svg import Drawing

_WORST_FIRST = ("fail", "warn", "pass", "unknown", None)
_DRAWN = ("tstr", "trtr")
"""The metrics whose confusion matrices are drawn: trained on synthetic, and its yardstick."""
_DETAILS = {"f1": "F1", "mcc": "MCC", "r2": "R²", "rmse": "RMSE", "mae": "MAE", "jaccard": "Jaccard"}


@dataclass(frozen=True)
class Table:
    """Metrics of one kind, whose details are columns. Without a title, they are a dimension's other metrics."""

    title: str
    metrics: list[Metric]

    @property
    def verdict(self) -> str | None:
        return min((each.verdict for each in self.metrics), key=_WORST_FIRST.index)

    @cached_property
    def columns(self) -> list[str]:
        """The details that every row with a value has."""
        known = [details(each) for each in self.metrics if each.value is not None and self.title]
        return [name for first in known[:1] for name in first if all(name in each for each in known)]

    def name(self, metric: Metric) -> str:
        """What tells a row from the table's others."""
        if metric.series and metric.title == self.title:
            return metric.series
        if metric.title.startswith(f"{metric.series}: "):
            return capitalised(metric.title.removeprefix(f"{metric.series}: ") if self.title else metric.title)
        return f"{metric.title}: {metric.series}" if metric.series else metric.title


def tables(metrics: Sequence[Metric]) -> list[Table]:
    """One dimension's metrics: a table for each task or for each metric of several series, after one for the rest."""
    groups: dict[str, list[Metric]] = {}
    for each in metrics:
        groups.setdefault(each.series if each.series and each.dimension == "utility" else each.name, []).append(each)
    found = [
        Table(capitalised(name if group[0].dimension == "utility" else group[0].title), group)
        for name, group in groups.items()
        if len(group) > 1
    ]
    rest = sorted((group[0] for group in groups.values() if len(group) == 1), key=lambda each: not each.verdict)
    return [Table("", rest)] * bool(rest) + sorted(found, key=lambda table: not table.verdict)


def details(metric: Metric) -> dict[str, str]:
    """The numbers and intervals among a metric's details. Text is left out, since it may be a name."""
    found = {}
    for name, detail in metric.details.items():
        values = detail if isinstance(detail, list) and len(detail) == 2 else [detail]
        title = _DETAILS.get(name, name.replace("_", " "))
        if name != "score" and f"({title})" not in metric.title and all(type(each) in (int, float) for each in values):
            found[title] = " to ".join(map(number, values))
    return found


def _matrix(title: str, metric: Metric, private: set[str]) -> Iterator[Drawing]:
    labels, counts = metric.details["labels"], np.array(metric.details["confusion"], float)
    totals = counts.sum(axis=1)
    largest = (each for each in np.argsort(-totals, kind="stable") if totals[each] >= MIN_GROUP_SIZE)
    kept = sorted([each for each in largest if labels[each] not in private][:MOST_NAMES])
    if len(kept) > 1:
        shares = counts[np.ix_(kept, kept)] / totals[kept, None]
        values = [[f"{100 * each:.0f}" if each >= 0.005 else "" for each in row] for row in shares]
        names = [labels[each] for each in kept]
        yield charts.heatmap(title, names, names, shares, values=values, x_title="Predicted class")


def confusions(table: Table, private: set[str]) -> list[Figure]:
    """The confusion matrices of a table's metrics. Classes with a `private` name are left out."""
    classified = [each for each in table.metrics if each.name in _DRAWN and each.details.get("confusion")]
    panels = [panel for each in classified for panel in _matrix(table.name(each).split(" (")[0], each, private)]
    caption = (
        f"A row is a true class, and shows where its cases were put. Of the classes with {MIN_GROUP_SIZE} cases or "
        f"more, the {MOST_NAMES} largest are drawn."
    )
    title = ": ".join(filter(None, ["Confusion matrices", table.title.lower()]))
    return [Figure(title, caption, charts.colour_bar("% of the row", 0, 100), panels)] if panels else []
