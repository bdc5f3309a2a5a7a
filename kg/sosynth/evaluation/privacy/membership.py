"""Whether an attacker who has a person's records can tell from the sample that the generator was trained on them."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from sklearn.metrics import pairwise_distances_argmin_min

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.privacy.person_table import PersonTable, state_shares
from sosynth.evaluation.privacy.signatures import discriminants, feature_scores, signatures
from sosynth.evaluation.privacy.trials import Experiment, Trial, targets
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, auc, auc_interval

TITLE = "Telling who was in the training data (AUC of the best attack)"
AUC_LIMIT = 0.70
_FAIL_LEVEL = 0.996
_NEIGHBOURS = 3
_EPSILON = 1e-9
_UNKNOWN_SCORE = -3
"""Where a missing value lies, in standard deviations."""

Attack = Callable[[pd.Index, pd.Index], Array]
"""For each of some real people, how much some synthetic subjects suggest that they are a member."""


def membership(experiment: Experiment, table: PersonTable, features: RecordFeatures) -> Metric:
    """Above the limit it fails where chance is ruled out, and otherwise warns."""
    real_people = pd.Index(experiment.data.real["subject"].unique())
    means = pd.concat([_with_dummies(table), state_shares(experiment.data)], axis="columns", ignore_index=True)
    attacks = {"means": _nearest_subject(means, real_people)}
    if features.summary(features.panels.real).size:
        attacks["summaries"] = _nearest_subject(_summaries(features), real_people)
        attacks["signatures"] = _nearest_signature(features)
    areas = {name: _mean_auc(attack, experiment.trials) for name, attack in attacks.items()}
    area = max(areas.values())
    interval = auc_interval(area, experiment.n_members, experiment.n_non_members)
    is_certain = auc_interval(area, experiment.n_members, experiment.n_non_members, _FAIL_LEVEL)[0] > 0.5
    verdict: Verdict = "pass" if area <= AUC_LIMIT else "fail" if is_certain else "warn"
    details = {
        "interval": interval,
        **areas,
        "members": experiment.n_members,
        "non_members": experiment.n_non_members,
        "limit": f"passes up to {AUC_LIMIT:.2f}",
        "problem": f"an attack tells who was in the training data with an AUC of {area:.2f}, over {AUC_LIMIT:.2f}",
        "score": min(1.0, 2 - 2 * area),
    }
    return Metric("membership", "privacy", TITLE, area, 0.5, details=details, verdict=verdict)


def _mean_auc(attack: Attack, trials: list[Trial]) -> float:
    areas = [
        auc(attack(targets(each.members), each.synthetic), attack(targets(each.non_members), each.synthetic))
        for each in trials
    ]
    return float(np.average(areas, weights=[len(each.non_members) for each in trials]))


def _with_dummies(table: PersonTable) -> pd.DataFrame:
    return pd.get_dummies(table.values, columns=list(table.values.columns[table.categorical]), dtype=float)


def _summaries(features: RecordFeatures) -> pd.DataFrame:
    """The mean and the spread of each feature over a subject's records."""
    panels = features.panels
    records = pd.concat(
        pd.DataFrame(features.summary(panel), panels.subjects[panel.record_subject])
        for panel in (panels.real, panels.synthetic)
    )
    return records.groupby(level=0).agg(["mean", "std"])


def _nearest_subject(table: pd.DataFrame, real_people: pd.Index) -> Attack:
    """The Manhattan distance to the nearest synthetic subject, in standard deviations between real people."""
    real = table.reindex(real_people)
    spread = real.std().where(lambda each: each > _EPSILON * (1 + real.mean().abs()), np.inf)
    scores = ((table - real.mean()) / spread).fillna(_UNKNOWN_SCORE)

    def attack(people: pd.Index, synthetic: pd.Index) -> Array:
        if scores.empty:
            return np.zeros(len(people))
        pair = (scores.reindex(names, fill_value=_UNKNOWN_SCORE).to_numpy() for names in (people, synthetic))
        return -pairwise_distances_argmin_min(*pair, metric="manhattan")[1]

    return attack


def _nearest_signature(features: RecordFeatures) -> Attack:
    """How much nearer to a person the nearest synthetic subject is than other real people are."""
    panels = features.panels
    real, synthetic = (feature_scores(features, panel) for panel in (panels.real, panels.synthetic))
    points = pd.concat([signatures(real), signatures(synthetic)]) @ discriminants(real)
    everyone = points.loc[real.index.unique()].to_numpy()
    points.index = panels.subjects[points.index]

    def attack(people: pd.Index, subjects: pd.Index) -> Array:
        own, others = (points.reindex(names, fill_value=0).to_numpy() for names in (people, subjects))
        usual = np.sort(cdist(own, everyone), axis=1)[:, 1 : _NEIGHBOURS + 1].mean(axis=1)
        return (usual + _EPSILON) / (cdist(own, others).min(axis=1) + _EPSILON)

    return attack
