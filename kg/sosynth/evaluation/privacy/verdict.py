"""From the privacy tests to a verdict and a decision: why, what would change it, and what it was judged against."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sosynth.disclosure import fewest_people, guarantee_reason, in_words
from sosynth.disclosure.rounding import rounded_count
from sosynth.evaluation.decision import Decision
from sosynth.evaluation.panels import Panels
from sosynth.evaluation.privacy.membership import AUC_LIMIT
from sosynth.evaluation.reasons import list_problems, worst_metrics
from sosynth.evaluation.result import Comparison, Metric, Verdict

_USUALLY_ENOUGH_GROUPS = 4
"""A cohort of so many times the minimum group usually passes."""
_AUC_TO_AIM_AT = AUC_LIMIT - 0.03
_HOPELESS_AUC = 0.9
"""From here on the generator reproduces people, and more of them will not help."""
_SUBSAMPLE = (
    " The data is so large that only the tests of copies, outliers, clock times and text drew on all of it."
    " Linkage and the attacks saw part of the recordings of at most {:,} of its people."
)
_ANOTHER_GENERATOR = "Use another generator, or other settings of this one."


class PrivacyResult(NamedTuple):
    metrics: list[Metric]
    verdict: Verdict
    decision: Decision


class _Outcome(NamedTuple):
    verdict: Verdict
    reason: str
    remedy: str = ""


def privacy_result(
    metrics: list[Metric], comparison: Comparison, panels: Panels | None, n_tested: int
) -> PrivacyResult:
    if comparison.lineage.guarantee:
        return _by_guarantee(metrics, *comparison.lineage.guarantee)
    if panels is None:
        reason = "The sample has no series in common with the real data."
        outcome = _Outcome("unknown", reason, "Judge it against the data that it was made from.")
    else:
        outcome = (
            _leak(metrics, comparison, "fail")
            or _bar(comparison, panels)
            or _leak(metrics, comparison, "warn")
            or _pass_if_tested(metrics, comparison)
        )
    decision = Decision(
        may_be_shared=outcome.verdict == "pass",
        reason=outcome.reason,
        remedy=outcome.remedy,
        judged_against=_judged_against(metrics, comparison)
        + (_SUBSAMPLE.format(n_tested) if comparison.split_data else ""),
        failed_attempts=comparison.lineage.failed_attempts,
    )
    return PrivacyResult(metrics, outcome.verdict, decision)


def _by_guarantee(metrics: list[Metric], epsilon: float, delta: float) -> PrivacyResult:
    """The tests inform the steward. If they decided, the decision would tell of the real data."""
    reason = guarantee_reason(epsilon, delta)
    verdict, found = worst_metrics([each for each in metrics if each.verdict])
    if verdict in ("warn", "fail"):
        reason += f" That decides, although a test objects: {list_problems(found)}."
    scope = (
        "This comparison reads the real data, and is outside the guarantee: share the sample, and not these figures."
    )
    return PrivacyResult(metrics, "pass", Decision(may_be_shared=True, reason=reason, judged_against=scope))


def _leak(metrics: Sequence[Metric], comparison: Comparison, level: Verdict) -> _Outcome | None:
    """What the tests found, where their worst verdict is `level`."""
    verdict, found = worst_metrics([each for each in metrics if each.verdict])
    if verdict == level:
        opening = (
            "The sample gives away real data, so do not share it"
            if level == "fail"
            else "The sample may tell of real people"
        )
        return _Outcome(level, f"{opening}: {list_problems(found)}.", _remedy(found, comparison))
    if comparison.lineage.copies_other_data:
        reason = "The sample gives away real data, so do not share it: it copies another data set of the workspace."
        return _Outcome("fail", reason, _ANOTHER_GENERATOR)
    return None


def _bar(comparison: Comparison, panels: Panels) -> _Outcome | None:
    """What rules a pass out, whatever the tests found."""
    if comparison.same_subjects:
        reason = "The sample is more data for the real subjects, under their names: not for sharing."
        return _Outcome("warn", reason, "Leave out --same-subjects, to make new people.")
    if comparison.lineage.is_real:
        reason = "This data set was imported as real data."
        return _Outcome("warn", reason, "If it is synthetic, import it with --origin synthetic.")
    if comparison.lineage.source == "other":
        reason = "It copies nothing of this data, but it was made from other data, of which these tests say nothing."
        return _Outcome("unknown", reason, "Leave out --against, to judge it against its own source.")
    people, min_group = panels.real.n_people, comparison.min_group
    if people < min_group:
        whose = (
            "one home" if panels.kind == "home" and people == 1 else f"fewer than {in_words(min_group)} known people"
        )
        return _Outcome("warn", f"The real data is {whose}, so the sample describes them.", _more_people(min_group))
    if people < fewest_people(min_group):
        reason = f"The sample was learned from {in_words(people)} people, who are too few to hide each other."
        return _Outcome("warn", reason, _more_people(min_group))
    return None


def _pass_if_tested(metrics: Sequence[Metric], comparison: Comparison) -> _Outcome:
    attack = _membership(metrics)
    if attack.value is None:
        untested = f"whether the sample shows who was in the training data could not be tested: {attack.unknown}."
        remedy = "Fit again with a larger --holdout, or name real people whom the generator never saw with --unseen."
        if comparison.lineage.source != "recorded":
            remedy = "Name real people whom the generator never saw with --unseen."
        if comparison.unseen is None:
            return _Outcome("unknown", f"No copying was found. No real data was held out, and {untested}", remedy)
        return _Outcome("warn", f"No copying was found, but {untested}", remedy)
    reason = (
        "No copying beyond chance was found, and no attack could reliably tell who was in the training data "
        f"(AUC {attack.value:.2f}, where 0.50 is guessing and {AUC_LIMIT:.2f} the limit). "
        "These tests are evidence, not a guarantee."
    )
    return _Outcome("pass", reason)


def _membership(metrics: Sequence[Metric]) -> Metric:
    return next(each for each in metrics if each.name == "membership")


def _more_people(min_group: int) -> str:
    return (
        f"At least {in_words(fewest_people(min_group))} people are needed, "
        f"and {_USUALLY_ENOUGH_GROUPS * min_group} or more usually pass."
    )


def _remedy(found: Sequence[Metric], comparison: Comparison) -> str:
    people = comparison.n_people
    if [each.name for each in found] == ["personal-text"]:
        return "Replace the rare labels, names and notes in the sample."
    if people < fewest_people(comparison.min_group):
        return _more_people(comparison.min_group)
    remedy = _ANOTHER_GENERATOR
    area = next((each.value for each in found if each.name == "membership"), None)
    if area and area < _HOPELESS_AUC:
        # The attack's advantage falls with about the square root of the number of people.
        needed = math.ceil(people * ((area - 0.5) / (_AUC_TO_AIM_AT - 0.5)) ** 2)
        remedy = f"About {rounded_count(needed)} people, in place of {people}, would probably pass."
    if comparison.lineage.backoff_steps_left:
        remedy += " A sample with a higher --backoff keeps further from the real people."
    return remedy


def _judged_against(metrics: Sequence[Metric], comparison: Comparison) -> str:
    source = {
        "recorded": "the data that the sample was made from",
        "claimed": "data that the user named as the sample's source, which sosynth cannot confirm",
        "other": "other data than the sample was made from",
    }[comparison.lineage.source]
    people = comparison.n_people
    sentence = f"Judged against {source} ({people:,} {'person or home' if people == 1 else 'people'})."
    attack = next((each for each in metrics if each.name == "membership" and each.value is not None), None)
    if attack is None:
        return sentence
    left_out = attack.details["non_members"]
    if comparison.cross_validation:
        return (
            f"{sentence} The attacks were tried on refits of the generator, which left {left_out:,} people out in turn."
        )
    return f"{sentence} The attacks' control was {left_out:,} other people, whom the generator never saw."
