"""The privacy verdict and its reason."""

from collections.abc import Sequence
from typing import NamedTuple

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.decision import Decision
from sosynth.evaluation.panels import Panels
from sosynth.evaluation.privacy.membership import LINKABLE_PEOPLE
from sosynth.evaluation.reasons import Conclusion, list_problems, worst_metrics
from sosynth.evaluation.result import Metric, Verdict


class PrivacyResult(NamedTuple):
    metrics: list[Metric]
    verdict: Verdict
    decision: Decision


def privacy_verdict(metrics: Sequence[Metric], panels: Panels) -> Conclusion:
    verdict, found = worst_metrics(metrics)
    if verdict == "fail":
        return verdict, f"The sample gives away real data, so do not share it: {list_problems(found)}."
    seen = {
        "pass": "No copying beyond chance was found.",
        "warn": f"There are signs of real data in the sample: {list_problems(found) if verdict == 'warn' else ''}.",
    }.get(verdict, "There is too little data to test for copies.")
    ran = {each.name for each in metrics}
    if panels.same_subjects:
        return "warn", f"The sample is more data for the real subjects, under their names: not for sharing. {seen}"
    if panels.real.n_people < MIN_GROUP_SIZE:
        whose = "one home" if panels.kind == "home" and panels.real.n_people == 1 else "fewer than five known people"
        return "warn", f"{seen} The real data is {whose}, so the sample describes them."
    if verdict != "pass":
        return verdict, seen
    if not len(panels.unseen):
        return "unknown", f"{seen} No real data was held out, so membership could not be tested."
    if "membership" in ran:
        attack = "An attack could not clearly tell who was in the training data, nor match subjects to real people."
    elif "linkage" in ran and panels.real.n_people >= LINKABLE_PEOPLE:
        attack = "Subjects could not be matched to real people; no people were held out for a membership attack."
    else:
        return "warn", f"{seen} Whether the sample shows who was in the training data could not be tested."
    return "pass", f"{seen} {attack} These tests are evidence, not a guarantee."
