"""Whether a classifier can tell synthetic records from real ones."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import auc, auc_interval, subsample_indices

_MAX_RECORDS, _MIN_RECORDS, _FOLDS = 1000, 12, 3
_WARN_AUC = 0.8


def detection(features: RecordFeatures) -> Metric:
    panels = features.panels
    title = f"Telling synthetic from real {panels.record_word} (AUC of a classifier)"
    area = _detect(features, panels.real, panels.synthetic)
    if area is None:
        return Metric(
            "detection",
            "fidelity",
            title,
            unknown=f"the real or the synthetic data has too few {panels.record_word} or people",
        )
    interval = auc_interval(area, panels.synthetic.n_clusters, panels.real.n_clusters)
    verdict: Verdict = "warn" if area > _WARN_AUC and interval[0] > 0.5 else "pass"
    details = {"interval": interval, "score": min(1.0, 2 - 2 * area)}
    return Metric(
        "detection", "fidelity", title, area, _detect(features, *panels.reference), details=details, verdict=verdict
    )


def _detect(features: RecordFeatures, *pair: Panel) -> float | None:
    """The forest is tested on people whom it has not seen, or it would only recognise them."""
    if any(panel.n_records < _MIN_RECORDS or panel.n_clusters < _FOLDS for panel in pair):
        return None
    chosen = [(panel, subsample_indices(panel.n_records, _MAX_RECORDS)) for panel in pair]
    table = np.nan_to_num(np.vstack([features.summary(panel)[rows] for panel, rows in chosen]), nan=-1e15)
    truth = np.repeat([False, True], [len(rows) for _, rows in chosen])
    # A person in both panels is in one fold.
    by_person = (
        pair[0].n_clusters == len(np.unique(pair[0].record_subject))
        and np.isin(pair[1].record_subject, pair[0].record_subject).any()
    )
    fold = (
        np.concatenate([(panel.record_subject if by_person else panel.record_cluster)[rows] for panel, rows in chosen])
        % _FOLDS
    )
    areas = []
    for test in (fold == index for index in range(_FOLDS)):
        if table.size and len(set(truth[test])) == len(set(truth[~test])) == 2:
            forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
            scores = forest.fit(table[~test], truth[~test]).predict_proba(table[test])[:, 1]
            areas.append(auc(scores[truth[test]], scores[~truth[test]]))
    return float(np.mean(areas)) if areas else None
