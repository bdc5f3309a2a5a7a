"""Whether the sample's subjects are real people under new names, even where no record is a copy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.privacy.signatures import directions, normal_scores, signatures
from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, auc, auc_interval, some

_MOST_PEOPLE, _FEWEST_STRANGERS, _FOLDS, _NEIGHBOURS = 500, 2, 12, 6
_LINKED, _MEMBER = 0.63, 0.75
_WARN_LEVEL, _FAIL_LEVEL, _SMALL_COHORT_LEVEL = 0.02, 0.002, 0.01
LINKABLE_PEOPLE = 12
"""With fewer, linkage is the only test of people and a weak one: it fails on less evidence and clears nothing."""


def people_metrics(records: Records) -> Iterator[Metric]:
    sides = records.sides
    word = "walkers" if sides.kind == "gait" else "subjects"
    linkage = Metric("linkage", "privacy", f"Matching of synthetic {word} to real ones (AUC against strangers)")
    membership = Metric("membership", "privacy", "Telling who was in the training data (AUC of an attack)")
    why = None
    if sides.same_subjects:
        why = "the sample is meant to be the real subjects"
    elif sides.real.people < MIN_GROUP_SIZE:
        why = "the real data is fewer than five known people"
    elif not sides.synthetic.identified:
        why = "the sample does not say which records are one subject's"
    elif not records.features(sides.real).size:
        why = "the data has no numeric series"
    if why:
        yield from (replace(each, unknown=why) for each in (linkage, membership))
        return
    real, made, days, strangers = (
        normal_scores(records, side) for side in (sides.real, sides.synthetic, sides.unseen_days, sides.unseen_people)
    )
    yield _linkage(linkage, real, made, days, strangers)
    if sides.unseen_people.people < _FEWEST_STRANGERS:
        yield replace(membership, unknown="it needs at least two real people whom the generator never saw")
    else:
        yield _membership(membership, real, made, strangers)


def _sampled(people: pd.DataFrame) -> pd.DataFrame:
    return people.iloc[some(len(people), _MOST_PEOPLE)]


def _linkage(
    metric: Metric, real: pd.DataFrame, made: pd.DataFrame, days: pd.DataFrame, unseen: pd.DataFrame
) -> Metric:
    """A subject is matched the more surely, the nearer one real person is than the next ones.

    Real people, each matched against the others by a matcher fitted without them, show how sure it is of strangers.
    """
    most = int(min(each.groupby(level=0).size().median() for each in (real, made)))
    gallery, fitted = signatures(real), directions(real)
    folds = min(_FOLDS, len(gallery))
    neighbours = min(_NEIGHBOURS, len(gallery) - 2)

    def matches(people: pd.DataFrame, known: pd.DataFrame = gallery, space: Array = fitted) -> pd.Series:
        distances = cdist(people @ space, known @ space) + 1e-9
        nearest = np.sort(distances, axis=1)[:, : neighbours + 1]
        return pd.Series(1 - nearest[:, 0] / nearest[:, 1:].mean(axis=1), distances.argmin(axis=1))

    def as_strangers(people: pd.DataFrame) -> pd.Series:
        return matches(people, gallery.drop(people.index), directions(real.drop(people.index)))

    probes = _sampled(signatures(real, most))
    strangers = np.concatenate([as_strangers(probes.iloc[at::folds]) for at in range(folds)])
    found, own_days, others = (matches(_sampled(signatures(each, most))) for each in (made, days, unseen))
    details = {"matched": (found > np.quantile(strangers, 0.95)).mean()}
    if len(own_days):
        details["unseen_days"] = auc(own_days.to_numpy(), strangers)
    # Subjects who are all alike would all match one person, and that is one piece of evidence.
    judged = _judge(metric, found.to_numpy(), strangers, found.groupby(level=0).median().to_numpy(), _LINKED, details)
    return replace(judged, yardstick=auc(others.to_numpy(), strangers) if len(others) else 0.5)


def _membership(metric: Metric, real: pd.DataFrame, made: pd.DataFrame, unseen: pd.DataFrame) -> Metric:
    """The attacker knows a person's records, and asks whether a synthetic subject is nearer than real people are."""
    space = directions(pd.concat([real, unseen]))
    members, strangers, subjects = (signatures(each) @ space for each in (real, unseen, made))
    everyone = np.vstack([members, strangers])

    def suspicion(people: pd.DataFrame) -> Array:
        usual = np.sort(cdist(people, everyone), axis=1)[:, 1:4].mean(axis=1)
        return (usual + 1e-9) / (cdist(people, subjects).min(axis=1) + 1e-9)

    inside, outside = suspicion(_sampled(members)), suspicion(_sampled(strangers))
    return _judge(metric, inside, outside, inside, _MEMBER, {"members": len(members), "strangers": len(strangers)})


def _judge(
    metric: Metric, scores: Array, strangers: Array, independent: Array, telling: float, details: dict[str, Any]
) -> Metric:
    area = auc(scores, strangers)
    chance = max(mannwhitneyu(each, strangers, alternative="greater").pvalue for each in (scores, independent))
    verdict: Verdict = "pass"
    if area >= telling and chance < _WARN_LEVEL:
        small = metric.name == "linkage" and len(strangers) < LINKABLE_PEOPLE
        verdict = "fail" if chance < (_SMALL_COHORT_LEVEL if small else _FAIL_LEVEL) else "warn"
    interval = auc_interval(area, len(independent), len(strangers))
    details = {**details, "interval": interval, "p": chance, "score": min(1.0, 2 - 2 * area)}
    return replace(metric, value=area, yardstick=0.5, unknown=None, details=details, verdict=verdict)
