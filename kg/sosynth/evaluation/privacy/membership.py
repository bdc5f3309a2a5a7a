"""Whether the sample's subjects are real people under new names, even where no record is a copy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.privacy.signatures import discriminants, normal_scores, signatures
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, auc, auc_interval, subsample_indices

_MAX_PEOPLE, _MIN_NON_MEMBERS, _FOLDS, _NEIGHBOURS = 500, 2, 12, 6
_LINKAGE_AUC, _MEMBERSHIP_AUC = 0.63, 0.75
_WARN_LEVEL, _FAIL_LEVEL, _SMALL_COHORT_LEVEL = 0.02, 0.002, 0.01
LINKABLE_PEOPLE = 12
"""With fewer, linkage is the only test of people and a weak one: it fails on less evidence and clears nothing."""


def membership_metrics(features: RecordFeatures) -> Iterator[Metric]:
    panels = features.panels
    word = "walkers" if panels.kind == "gait" else "subjects"
    linkage = Metric("linkage", "privacy", f"Matching of synthetic {word} to real ones (AUC against non-members)")
    membership = Metric("membership", "privacy", "Telling who was in the training data (AUC of an attack)")
    why = None
    if panels.same_subjects:
        why = "the sample is meant to be the real subjects"
    elif panels.real.n_people < MIN_GROUP_SIZE:
        why = "the real data is fewer than five known people"
    elif not panels.synthetic.identified:
        why = "the sample does not say which records are one subject's"
    elif not features.summary(panels.real).size:
        why = "the data has no numeric series"
    if why:
        yield from (replace(each, unknown=why) for each in (linkage, membership))
        return
    real, synthetic, days, non_members = (
        normal_scores(features, panel)
        for panel in (panels.real, panels.synthetic, panels.unseen_days, panels.unseen_people)
    )
    yield _linkage(linkage, real, synthetic, days, non_members)
    if panels.unseen_people.n_people < _MIN_NON_MEMBERS:
        yield replace(membership, unknown="it needs at least two real people whom the generator never saw")
    else:
        yield _membership(membership, real, synthetic, non_members)


def _subsample(people: pd.DataFrame) -> pd.DataFrame:
    return people.iloc[subsample_indices(len(people), _MAX_PEOPLE)]


def _linkage(
    metric: Metric, real: pd.DataFrame, synthetic: pd.DataFrame, days: pd.DataFrame, unseen: pd.DataFrame
) -> Metric:
    """A subject is matched the more surely, the nearer one real person is than the next ones.

    Real people, each matched against the others by a matcher fitted without them, show its confidence for non-members.
    """
    max_records = int(min(each.groupby(level=0).size().median() for each in (real, synthetic)))
    gallery, fitted = signatures(real), discriminants(real)
    folds = min(_FOLDS, len(gallery))
    neighbours = min(_NEIGHBOURS, len(gallery) - 2)

    def matches(people: pd.DataFrame, known: pd.DataFrame = gallery, space: Array = fitted) -> pd.Series:
        distances = cdist(people @ space, known @ space) + 1e-9
        nearest = np.sort(distances, axis=1)[:, : neighbours + 1]
        return pd.Series(1 - nearest[:, 0] / nearest[:, 1:].mean(axis=1), distances.argmin(axis=1))

    def as_non_members(people: pd.DataFrame) -> pd.Series:
        return matches(people, gallery.drop(people.index), discriminants(real.drop(people.index)))

    probes = _subsample(signatures(real, max_records))
    non_members = np.concatenate([as_non_members(probes.iloc[fold::folds]) for fold in range(folds)])
    found, own_days, others = (matches(_subsample(signatures(each, max_records))) for each in (synthetic, days, unseen))
    details = {"matched": (found > np.quantile(non_members, 0.95)).mean()}
    if len(own_days):
        details["unseen_days"] = auc(own_days.to_numpy(), non_members)
    # Subjects who are all alike would all match one person, and that is one piece of evidence.
    judged = _auc_test(
        metric, found.to_numpy(), non_members, found.groupby(level=0).median().to_numpy(), _LINKAGE_AUC, details
    )
    return replace(judged, yardstick=auc(others.to_numpy(), non_members) if len(others) else 0.5)


def _membership(metric: Metric, real: pd.DataFrame, synthetic: pd.DataFrame, unseen: pd.DataFrame) -> Metric:
    """The attacker knows a person's records, and asks whether a synthetic subject is nearer than real people are."""
    space = discriminants(pd.concat([real, unseen]))
    members, non_members, subjects = (signatures(each) @ space for each in (real, unseen, synthetic))
    everyone = np.vstack([members, non_members])

    def attack_scores(people: pd.DataFrame) -> Array:
        usual = np.sort(cdist(people, everyone), axis=1)[:, 1:4].mean(axis=1)
        return (usual + 1e-9) / (cdist(people, subjects).min(axis=1) + 1e-9)

    inside, outside = attack_scores(_subsample(members)), attack_scores(_subsample(non_members))
    return _auc_test(
        metric, inside, outside, inside, _MEMBERSHIP_AUC, {"members": len(members), "non_members": len(non_members)}
    )


def _auc_test(
    metric: Metric, scores: Array, non_members: Array, independent: Array, min_auc: float, details: dict[str, Any]
) -> Metric:
    area = auc(scores, non_members)
    p_value = max(mannwhitneyu(each, non_members, alternative="greater").pvalue for each in (scores, independent))
    verdict: Verdict = "pass"
    if area >= min_auc and p_value < _WARN_LEVEL:
        small = metric.name == "linkage" and len(non_members) < LINKABLE_PEOPLE
        verdict = "fail" if p_value < (_SMALL_COHORT_LEVEL if small else _FAIL_LEVEL) else "warn"
    interval = auc_interval(area, len(independent), len(non_members))
    details = {**details, "interval": interval, "p": p_value, "score": min(1.0, 2 - 2 * area)}
    return replace(metric, value=area, yardstick=0.5, unknown=None, details=details, verdict=verdict)
