"""The statement of one page that goes with a sample, for an ethics board or a data steward."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from itertools import groupby
from typing import NamedTuple

from sosynth.disclosure import in_words
from sosynth.disclosure.withheld import Withheld, percent
from sosynth.evaluation.result import Evaluation, Metric
from sosynth.report.page import templates

_QUESTIONS = {
    "Does it repeat real records or stretches of them, exactly or nearly?": (
        "exact-copies", "near-copies", "replayed-runs", "near-replays",
    ),
    "Does it repeat one person's extreme value, time of day or text?": ("outliers", "clock-times", "personal-text"),
    "Do many of its subjects resemble one real person?": ("dominance",),
    "Linkage: can its subjects be matched to real people?": ("linkage",),
    "Membership: can an attacker tell who took part?": ("membership",),
    "Singling out: does it describe exactly one real person?": ("singling-out",),
    "Inference: does it reveal one more fact about a real person?": ("inference",),
}  # fmt: skip
_MEASURES = {"linkage": "AUC", "membership": "AUC", "singling-out": "risk", "inference": "highest risk"}
_WORST_FIRST = ("fail", "warn", "pass")
_MAX_TAILS = 15
"""So many series are named, which keeps the statement on its page. The report has them all."""


@dataclass(frozen=True)
class SampleFacts:
    generator: str
    real_people: int
    subjects: int
    observations: int
    n_series: int
    attributes: Sequence[str]
    min_group: int
    same_subjects: bool
    withheld: Sequence[Withheld]


class _Answer(NamedTuple):
    question: str
    verdict: str
    found: str


def render_statement(evaluation: Evaluation, facts: SampleFacts) -> str:
    """`evaluation` is the published one."""
    template = templates("sosynth.report", ".").get_template("statement.html")
    return template.render(
        evaluation=evaluation,
        decision=evaluation.decision,
        facts=facts,
        group=in_words(facts.min_group),
        answers=[_answer(question, names, evaluation.metrics) for question, names in _QUESTIONS.items()],
        tails=list(_tails(facts.withheld)),
        others=[each.text for each in facts.withheld if each.kind != "tail"],
        version=version("sosynth"),
    )


def _answer(question: str, names: Sequence[str], metrics: Sequence[Metric]) -> _Answer:
    own = [each for each in metrics if each.name in names]
    judged = [each for each in own if each.verdict in _WORST_FIRST]
    if not judged:
        return _Answer(question, "not tested", next((each.unknown for each in own if each.unknown), ""))
    worst = min(judged, key=lambda each: (_WORST_FIRST.index(each.verdict), -(each.value or 0)))
    if worst.name in _MEASURES:
        low, high = worst.details["interval"]
        found = f"{_MEASURES[worst.name]} {worst.value:.2f} ({low:.2f} to {high:.2f})"
    else:
        found = "not beyond chance" if worst.verdict == "pass" else worst.details["problem"]
    return _Answer(question, str(worst.verdict), found)


def _tails(withheld: Sequence[Withheld]) -> Iterator[str]:
    """The shares of readings that lie in the two tails, the largest first, each with its series."""
    shares: dict[str, float] = {}
    for each in withheld:
        if each.kind == "tail":
            shares[each.name] = shares.get(each.name, 0) + (each.share or 0)
    largest = sorted(shares, key=lambda name: -shares[name])
    for share, names in groupby(largest[:_MAX_TAILS], key=lambda name: percent(shares[name])):
        yield f"{share} of {', '.join(names)}"
    if len(largest) > _MAX_TAILS:
        yield f"no more than that of {len(largest) - _MAX_TAILS} other series"
