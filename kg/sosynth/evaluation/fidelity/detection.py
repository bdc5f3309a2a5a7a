"""Whether a classifier can tell synthetic records from real ones."""

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from sosynth.evaluation.records import Records
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.sides import Side
from sosynth.evaluation.statistics import auc, auc_interval, some

_MOST_RECORDS, _FEWEST_RECORDS, _FOLDS = 1000, 12, 3
_TELLING_AUC = 0.8


def detection(records: Records) -> Metric:
    sides = records.sides
    title = f"Telling synthetic from real {sides.record_word} (AUC of a classifier)"
    area = _detect(records, sides.real, sides.synthetic)
    if area is None:
        return Metric("detection", "fidelity", title, unknown=f"a side has too few {sides.record_word} or people")
    interval = auc_interval(area, sides.synthetic.units, sides.real.units)
    verdict: Verdict = "warn" if area > _TELLING_AUC and interval[0] > 0.5 else "pass"
    details = {"interval": interval, "score": min(1.0, 2 - 2 * area)}
    return Metric(
        "detection", "fidelity", title, area, _detect(records, *sides.reference), details=details, verdict=verdict
    )


def _detect(records: Records, *pair: Side) -> float | None:
    """The forest is tested on people whom it has not seen, or it would only recognise them."""
    if any(len(side.firsts) < _FEWEST_RECORDS or side.units < _FOLDS for side in pair):
        return None
    chosen = [(side, some(len(side.firsts), _MOST_RECORDS)) for side in pair]
    table = np.nan_to_num(np.vstack([records.features(side)[rows] for side, rows in chosen]), nan=-1e15)
    truth = np.repeat([False, True], [len(rows) for _, rows in chosen])
    # A person on both sides is in one fold.
    by_person = pair[0].units == len(np.unique(pair[0].owner)) and np.isin(pair[1].owner, pair[0].owner).any()
    fold = np.concatenate([(side.owner if by_person else side.record_unit)[rows] for side, rows in chosen]) % _FOLDS
    areas = []
    for test in (fold == at for at in range(_FOLDS)):
        if table.size and len(set(truth[test])) == len(set(truth[~test])) == 2:
            forest = RandomForestClassifier(20, min_samples_leaf=3, random_state=0)
            scores = forest.fit(table[~test], truth[~test]).predict_proba(table[test])[:, 1]
            areas.append(auc(scores[truth[test]], scores[~truth[test]]))
    return float(np.mean(areas)) if areas else None
