"""Whether a model trained on the sample does as well on real data as one trained on real data."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panels
from sosynth.evaluation.result import Metric, Verdict
from sosynth.evaluation.statistics import Array, crosstab, group_sums, tercile_in_group
from sosynth.evaluation.utility.tasks import Examples, Task, identification, tasks

_MIN_COUNT, _MIN_CLUSTERS, _DRAWS = 20, 3, 500
_SPARED = 3
"""Without unseen data, one person in so many is kept for testing."""
_MIN_SKILL, _WARN, _FAIL = 0.1, 0.75, 0.5
_TITLES = {
    "tstr": "trained on synthetic, tested on real",
    "trts": "trained on real, tested on synthetic",
    "augmented": "trained on real plus synthetic, tested on real",
    "trtr": "trained on real, tested on real",
}


def utility_metrics(features: RecordFeatures) -> Iterator[Metric]:
    for task in tasks(features):
        yield from _run(task, features.panels)
    if features.panels.kind == "gait" and not features.panels.same_subjects:
        yield _distinct_walkers(features)


def _run(task: Task, panels: Panels) -> Iterator[Metric]:
    real, synthetic, test = (task.examples(panel) for panel in (panels.real, panels.synthetic, panels.unseen))
    held_out = panels.has_holdout and len(test.target) >= _MIN_COUNT
    if not held_out:
        can_spare = panels.real.n_people >= _SPARED * panels.real.min_group
        real, test = _split(real, whole_people=can_spare and not panels.same_subjects)
    if min(len(each.target) for each in (real, synthetic, test)) < _MIN_COUNT or not real.features.size:
        why = f"the real or the synthetic data gives under {_MIN_COUNT} examples to train or test on"
        yield Metric(
            "tstr", "utility", f"{task.name}: {_TITLES['tstr']}", series=task.name, unknown=why, better="higher"
        )
        return
    both = Examples(*map(np.concatenate, zip(real, synthetic, strict=True)))
    on_real, on_synthetic, on_both = (_fit(task, each) for each in (real, synthetic, both))
    runs = {
        "tstr": (on_synthetic, test),
        "trts": (on_real, synthetic),
        "augmented": (on_both, test),
        "trtr": (on_real, test),
    }
    guesses = {name: model.predict(examples.features) for name, (model, examples) in runs.items()}
    shown = _common_classes(task, real, panels.real.min_group)
    scores = {name: _scores(task, runs[name][1].target, guess, shown) for name, guess in guesses.items()}
    verdict, judged = _judge(task, real, test, guesses, small=len(panels.synthetic) < len(panels.real) / 2)
    figure, word = ("r2", "R²") if task.regression else ("accuracy", "accuracy")
    for name, title in _TITLES.items():
        decides = name == "tstr"
        yield Metric(
            name, "utility", f"{task.name}: {title} ({word})", scores[name][figure], scores["trtr"][figure], task.name,
            better="higher", details={**scores[name], "held_out": held_out, **(judged if decides else {})},
            verdict=verdict if decides else None,
        )  # fmt: skip
    if not task.regression:
        shuffled = np.random.default_rng(0).permutation(len(real.target))
        halves = [_fit(task, real.take(half)).predict(test.features) for half in np.array_split(shuffled, 2)]
        agreement = [class_scores(*pair)["jaccard"] for pair in ((guesses["trtr"], guesses["tstr"]), halves)]
        figures = {
            "classifier-f1": ("F1 of the classifier trained on synthetic", scores["tstr"]["f1"], scores["trtr"]["f1"]),
            "jaccard": ("Jaccard agreement of the real and the synthetic classifier", *agreement),
        }
        for name, (title, value, yardstick) in figures.items():
            yield Metric(name, "fidelity", title, value, yardstick, task.name, better="higher")


def _split(examples: Examples, whole_people: bool = False) -> tuple[Examples, Examples]:
    """A third of the people are for testing, or else the last third of each cluster."""
    if whole_people:  # A model that knew its test people would beat even one that was trained on a second cohort.
        tested = examples.cluster % _SPARED == 0
        return examples.take(np.flatnonzero(~tested)), examples.take(np.flatnonzero(tested))
    order = np.argsort(examples.cluster, kind="stable")
    late = tercile_in_group(examples.cluster[order]) == 2
    return examples.take(order[~late]), examples.take(order[late])


def _fit(task: Task, examples: Examples) -> Any:
    return task.model().fit(examples.features, examples.target)


def _judge(
    task: Task, real: Examples, test: Examples, guesses: dict[str, Array], small: bool
) -> tuple[Verdict, dict[str, Any]]:
    """Skill is the loss that a model saves over always guessing the real mean or commonest class."""
    constant = real.target.mean() if task.regression else np.bincount(real.target).argmax()
    losses = [
        (guess - test.target) ** 2 if task.regression else guess != test.target
        for guess in (constant, guesses["trtr"], guesses["tstr"])
    ]
    by_cluster = group_sums(np.unique(test.cluster, return_inverse=True)[1], 0, *losses)
    blind, on_real, on_synthetic = by_cluster.sum(axis=0)
    if not blind - on_real > _MIN_SKILL * blind:
        return "unknown", {}
    retained = (blind - on_synthetic) / (blind - on_real)
    n_clusters = len(by_cluster)
    draws = np.random.default_rng(0).multinomial(n_clusters, np.full(n_clusters, 1 / n_clusters), _DRAWS) @ by_cluster
    interval = np.nanquantile((draws[:, 0] - draws[:, 2]) / np.maximum(draws[:, 0] - draws[:, 1], 1e-9), [0.025, 0.975])
    verdict: Verdict = "warn" if retained < _WARN and interval[1] < 1 else "pass"
    # A small sample trains a worse model even where it is real.
    if retained < _FAIL and interval[1] < _WARN and n_clusters >= _MIN_CLUSTERS and not small:
        verdict = "fail"
    limit = f"passes where it keeps {_WARN:.0%} of the real model's skill, or is within chance of all of it"
    return verdict, {"retained": retained, "interval": interval, "limit": limit, "score": np.clip(retained, 0, 1)}


def _common_classes(task: Task, real: Examples, min_group: int) -> dict[int, str]:
    """The names of the classes that enough real clusters have."""
    if not task.classes:
        return {}
    holders = pd.Series(real.cluster).groupby(real.target).nunique()
    return {code: task.classes[code] for code in holders.index[holders >= min_group]}


def _scores(task: Task, truth: Array, guess: Array, shown: Mapping[int, str]) -> dict[str, Any]:
    if not task.regression:
        return class_scores(truth, guess, shown)
    squares = ((guess - truth) ** 2).mean()
    return {"r2": 1 - squares / truth.var(), "rmse": np.sqrt(squares), "mae": np.abs(guess - truth).mean()}


def class_scores(truth: Array, guess: Array, shown: Mapping[int, str] | None = None) -> dict[str, Any]:
    """Means over the classes that occur. The confusion matrix has a row for each true class that is `shown`."""
    classes, codes = np.unique(np.concatenate([truth, guess]), return_inverse=True)
    matrix = crosstab(codes[: len(truth)], len(classes), codes[len(truth) :], len(classes))
    hits, actual, guessed, total = matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), float(len(truth))
    spread = np.sqrt((total**2 - guessed @ guessed) * (total**2 - actual @ actual))
    scores = {
        "accuracy": hits.sum() / total,
        "precision": (hits / np.maximum(guessed, 1)).mean(),
        "recall": (hits / np.maximum(actual, 1)).mean(),
        "specificity": (1 - (guessed - hits) / np.maximum(total - actual, 1)).mean(),
        "f1": (2 * hits / (actual + guessed)).mean(),
        "jaccard": (hits / (actual + guessed - hits)).mean(),
        "mcc": (hits.sum() * total - actual @ guessed) / spread if spread else 0.0,
    }
    if not shown:
        return scores
    kept = np.flatnonzero(np.isin(classes, list(shown)))
    return scores | {"labels": [shown[code] for code in classes[kept]], "confusion": matrix[np.ix_(kept, kept)]}


def _distinct_walkers(features: RecordFeatures) -> Metric:
    task, accuracies = identification(features), []
    for panel in (features.panels.synthetic, features.panels.real):
        early, late = _split(task.examples(panel))
        enough = len(late.target) >= _MIN_COUNT and len(set(early.target)) > 1
        accuracies.append((_fit(task, early).predict(late.features) == late.target).mean() if enough else None)
    title = "Telling the sample's own walkers apart by ROCKET (accuracy)"
    return Metric("identification", "utility", title, accuracies[0], accuracies[1], better="closer")
