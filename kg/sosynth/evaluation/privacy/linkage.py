"""Whether the sample's subjects are real people under new names, even where no record is a copy."""

import math
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist
from scipy.special import bdtrc
from scipy.stats import mannwhitneyu

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panels
from sosynth.evaluation.privacy.copy_rate import first_failing
from sosynth.evaluation.privacy.signatures import discriminants, feature_scores, signatures
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, auc, auc_interval
from sosynth.observations.subsample import subsample_indices

LINKAGE_TITLE = "Matching of synthetic subjects to real ones (AUC against non-members)"
_MAX_PEOPLE = 500
_FOLDS = 12
"""Of all the real people. The probes of a large cohort fill fewer."""
_NEIGHBOURS = 6
_LINKAGE_AUC = 0.63
_LINKAGE_AUC_AFTER_REFITS = 0.9
"""Refits judge the method far more surely than one draw can, so after them only a blatant draw fails."""
_LEVEL = 0.002
_EPSILON = 1e-9
_LOOKALIKE_RATIO = 0.8
"""A lookalike is at most this share as far from one real person as from the next."""
_USUAL_LOOKALIKES = 2
"""By chance, a real person has lookalikes in the sample for up to so many people's share of it."""
_DOMINANCE_LEVEL = 0.02
_MIN_DOMINANT_SHARE = 0.05


def linkage_metrics(features: RecordFeatures, versions: list[Panels], refitted: bool) -> Iterator[Metric]:
    """`versions` are the sample as it is and with disguises undone."""
    real = feature_scores(features, features.panels.real)
    samples = [feature_scores(features, each.synthetic) for each in versions]
    # A mean of more records is surer, so everybody is matched on equally many.
    max_records = int(min(each.groupby(level=0).size().median() for each in (real, samples[0])))
    matcher = _Matcher(real, min(_NEIGHBOURS, real.index.nunique() - 2))
    non_members = matcher.cross_validated(_probes(real, max_records))
    limit = _LINKAGE_AUC_AFTER_REFITS if refitted else _LINKAGE_AUC
    yield first_failing(
        [_linkage(matcher.confidence(_probes(each, max_records)), non_members, limit) for each in samples]
    )
    yield _dominance(*matcher.nearest(_probes(samples[0], max_records)), real.index.nunique())


def _probes(scores: pd.DataFrame, max_records: int) -> pd.DataFrame:
    people = signatures(scores, max_records)
    return people.iloc[subsample_indices(len(people), _MAX_PEOPLE)]


class _Matcher:
    """Matches signatures to those of real people."""

    def __init__(self, real: pd.DataFrame, neighbours: int) -> None:
        self._real, self._neighbours = real, neighbours
        self._space = discriminants(real)
        self._gallery = signatures(real) @ self._space

    def nearest(self, probes: pd.DataFrame) -> tuple[Array, Array]:
        """Each probe's nearest real person, and its distances to the nearest few in order."""
        distances = cdist(probes @ self._space, self._gallery)
        person = distances.argmin(axis=1)
        distances.sort(axis=1)
        return person, distances[:, : self._neighbours + 1] + _EPSILON

    def confidence(self, probes: pd.DataFrame) -> pd.Series:
        """By matched person: higher, the nearer that one is than the next ones."""
        person, distances = self.nearest(probes)
        return pd.Series(1 - distances[:, 0] / distances[:, 1:].mean(axis=1), person)

    def cross_validated(self, probes: pd.DataFrame) -> Array:
        """The confidence for non-members: real people, each matched by a matcher that was fitted without them."""
        count = min(math.ceil(_FOLDS * len(probes) / len(self._gallery)), len(probes))
        folds = [probes.iloc[fold::count] for fold in range(count)]
        return np.concatenate(
            [_Matcher(self._real.drop(each.index), self._neighbours).confidence(each) for each in folds]
        )


def _linkage(found: pd.Series, non_members: Array, limit: float) -> Metric:
    # Subjects who all match one person are one piece of evidence.
    by_person = found.groupby(level=0).median().to_numpy()
    area = auc(found.to_numpy(), non_members)
    p_value = max(mannwhitneyu(each, non_members, alternative="greater").pvalue for each in (found, by_person))
    verdict: Verdict = "fail" if area >= limit and p_value < _LEVEL else "pass"
    details = {
        "matched": (found > np.quantile(non_members, 0.95)).mean(),
        "interval": auc_interval(area, len(by_person), len(non_members)),
        "p": p_value,
        "limit": f"fails from {limit}, at p < {_LEVEL}",
        "problem": f"its subjects can be matched to real people (AUC {area:.2f})",
        "score": min(1.0, 2 - 2 * area),
    }
    return Metric("linkage", "privacy", LINKAGE_TITLE, area, 0.5, details=details, verdict=verdict)


def _dominance(person: Array, distances: Array, n_people: int) -> Metric:
    lookalikes = person[distances[:, 0] < _LOOKALIKE_RATIO * distances[:, 1]]
    most = int(np.bincount(lookalikes).max(initial=0))
    p_value = n_people * bdtrc(most - 1, len(person), min(_USUAL_LOOKALIKES / n_people, 1))
    share = most / len(person)
    verdict: Verdict = "fail" if share > _MIN_DOMINANT_SHARE and p_value < _DOMINANCE_LEVEL else "pass"
    details = {
        "limit": f"fails where clearly above the share of {_USUAL_LOOKALIKES} people",
        "problem": f"{share:.0%} of its subjects resemble one and the same real person",
        "score": 1 - share,
    }
    title = "Largest share of synthetic subjects who resemble one real person"
    return Metric("dominance", "privacy", title, share, 1 / n_people, details=details, verdict=verdict)
