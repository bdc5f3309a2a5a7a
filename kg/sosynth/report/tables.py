"""An evaluation's metrics as tables."""

from collections.abc import Sequence
from dataclasses import dataclass

from sosynth.evaluation.reasons import severity
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.wording import number
from sosynth.report.names import capitalised

_DETAIL_NAMES = {"f1": "F1", "mcc": "MCC", "r2": "R²", "rmse": "RMSE", "mae": "MAE", "jaccard": "Jaccard"}
_UNSHOWN_DETAILS = ("score", "tolerance", "chance", "critical")
"""The limit in words says what these do."""


@dataclass(frozen=True)
class Table:
    """The metrics of one title or one prediction task. Without a title, they are a dimension's other metrics."""

    title: str
    metrics: list[Metric]

    @property
    def verdict(self) -> Verdict | None:
        return min((each.verdict for each in self.metrics), key=severity)

    def row_name(self, metric: Metric) -> str:
        """What tells a row from the table's others."""
        if metric.series and metric.title == self.title:
            return metric.series
        if metric.title.startswith(f"{metric.series}: "):
            return capitalised(metric.title.removeprefix(f"{metric.series}: ") if self.title else metric.title)
        return (
            f"{metric.title}: {metric.series}"
            if metric.series and metric.series.partition(" (")[0] not in metric.title
            else metric.title
        )


def tables(metrics: Sequence[Metric]) -> list[Table]:
    """One dimension's metrics: a table for each title or task that has several, after one for the rest."""
    groups: dict[str, list[Metric]] = {}
    for each in metrics:
        is_task = each.title.startswith(f"{each.series}: ")
        groups.setdefault(capitalised(each.series or "") if is_task else each.title, []).append(each)
    several = [Table(title, group) for title, group in groups.items() if len(group) > 1]
    single = [group[0] for group in groups.values() if len(group) == 1]
    deciding = sorted((each for each in single if each.verdict), key=lambda each: severity(each.verdict))
    others = Table("Other figures", [each for each in single if not each.verdict])
    several.sort(key=lambda table: (table.metrics[0].name != "findings", severity(table.verdict)))
    return [table for table in (Table("", deciding), *several, others) if table.metrics]


def remarks(metric: Metric) -> list[str]:
    """The limit that decided, and the numbers among the details. Other text is left out, since it may be a name."""
    if metric.unknown:
        return [f"Unknown: {metric.unknown}"]
    better = "closer to the yardstick" if metric.better == "closer" else metric.better
    found = [capitalised(metric.details.get("limit") or f"{better} is better")]
    for key, detail in metric.details.items():
        values = detail if isinstance(detail, list) and len(detail) == 2 else [detail]
        name = _DETAIL_NAMES.get(key, key.replace("_", " "))
        is_repeated = key in _UNSHOWN_DETAILS or f"({name})" in metric.title
        if not is_repeated and all(type(each) in (int, float) for each in values):
            found.append(f"{name} {' to '.join(map(number, values))}")
    return found
