"""What a sample is good for, as far as the tests went."""

from sosynth.evaluation.reasons import worst_metrics
from sosynth.evaluation.result import Evaluation, Metric, Verdict

_BY_FIDELITY = {
    "distributions of single series": ("ks", "codes", "states", "withheld", "implausible"),
    "the make-up of the cohort": ("attribute-shares", "attribute-ks", "lacking-attributes"),
    "when and how often things are measured": ("sampling-gaps", "short-gaps", "measured-once", "missingness"),
    "times to an event, beside the measurements before it": ("follow-up",),
    "how one reading follows from the last": ("autocorrelation", "memory"),
    "values that follow from others, such as sums": ("formula", "order"),
    "the load and timing of strides": ("gait-curve", "stride-time", "stance"),
    "the order and timing of events": ("event-pairs", "event-clock", "event-gaps"),
    "daily routines": ("routine", "activity-durations"),
}
"""Each use, with the metrics that vouch for it."""
_HEADINGS: dict[Verdict, str] = {
    "pass": "Good for",
    "warn": "Use with care for",
    "fail": "Not good for",
    "unknown": "Too little data to tell for",
}


def uses(evaluation: Evaluation) -> list[tuple[Verdict, str, list[str]]]:
    """Each verdict that some use has, with its heading and those uses."""

    def named(*names: str) -> list[Metric]:
        return [each for each in evaluation.metrics if each.name in names and each.verdict]

    found = {each.series or "any analysis of people": [each] for each in named("findings")}
    found |= {use: named(*names) for use, names in _BY_FIDELITY.items()}
    for task in named("tstr"):
        found.setdefault(_task_use(task.series or ""), []).append(task)
    verdicts = {use: worst_metrics(metrics)[0] for use, metrics in found.items() if metrics}
    grouped = [
        (verdict, heading, [use for use, own in verdicts.items() if own == verdict])
        for verdict, heading in _HEADINGS.items()
    ]
    return [each for each in grouped if each[2]]


def _task_use(task: str) -> str:
    return (
        "training a model to predict the next value" if task.startswith("next value") else f"training a model: {task}"
    )
