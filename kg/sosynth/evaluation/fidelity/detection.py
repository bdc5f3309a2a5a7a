"""Whether a classifier can tell synthetic records from real ones."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, auc, auc_interval, systematic_sample

_MAX_RECORDS, _MIN_RECORDS, _FOLDS = 1000, 12, 3
_WARN_AUC, _CONFIDENCE = 0.8, 0.95
_MISSING = -1e15
"""Stands for no observation, which a tree can then split off."""


def detection(features: RecordFeatures) -> Metric:
    panels = features.panels
    title = f"Telling synthetic from real {panels.record_word} (AUC of a classifier)"
    area = _detect(features, panels.real, panels.synthetic)
    if area is None:
        why = f"the real or the synthetic data has too few {panels.record_word} or people"
        return Metric("detection", "fidelity", title, unknown=why)
    interval = auc_interval(area, panels.synthetic.n_clusters, panels.real.n_clusters, _CONFIDENCE)
    verdict: Verdict = "warn" if area > _WARN_AUC and interval[0] > 0.5 else "pass"
    limit = f"passes up to {_WARN_AUC}, or where its interval holds 0.5"
    details = {"interval": interval, "limit": limit, "score": min(1.0, 2 - 2 * area)}
    yardstick = _detect(features, *panels.reference)
    return Metric("detection", "fidelity", title, area, yardstick, details=details, verdict=verdict)


def _detect(features: RecordFeatures, first: Panel, second: Panel) -> float | None:
    """The forest is tested on people whom it has not seen, or it would only recognise them."""
    if any(panel.n_records < _MIN_RECORDS or panel.n_clusters < _FOLDS for panel in (first, second)):
        return None
    # A person who is in both panels must be in one fold.
    shared_people = first.by_person and np.isin(second.record_subject, first.record_subject).any()

    def examples(panel: Panel) -> tuple[Array, Array]:
        rows = systematic_sample(panel.weights(np.arange(panel.n_records)), _MAX_RECORDS)
        group = panel.record_subject if shared_people else panel.record_cluster
        return features.summary(panel)[rows], group[rows] % _FOLDS

    tables, folds = zip(examples(first), examples(second), strict=True)
    table, fold = np.nan_to_num(np.vstack(tables), nan=_MISSING), np.concatenate(folds)
    truth = np.repeat([False, True], [len(each) for each in folds])
    areas = []
    for test in (fold == index for index in range(_FOLDS)):
        if table.size and len(set(truth[test])) == len(set(truth[~test])) == 2:
            forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
            scores = forest.fit(table[~test], truth[~test]).predict_proba(table[test])[:, 1]
            areas.append(auc(scores[truth[test]], scores[~truth[test]]))
    return float(np.mean(areas)) if areas else None
