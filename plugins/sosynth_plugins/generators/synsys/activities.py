"""The occurrences of activities, with the other activity split into kinds by k-means."""

import re

import numpy as np
import pandas as pd

from sosynth.plugin import Array
from sosynth_plugins.generators.common.home import SILENCE

OTHER = re.compile(r"|(other|unknown|no|none|null|idle|unlabell?ed)[ _-]?(activity|activities)?", re.I)
FILLER = 1 / 3
"""Whatever its name, a label with more than this share of the occurrences fills the time between the others."""
CLUSTER_SIZE = 5
"""The fewest occurrences for each cluster."""


def split_activities(
    events: pd.DataFrame, labels: list[str], clusters: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The events with their `occurrence` and `activity`, and the occurrences with their `label` and `seconds`."""
    label = np.array([labels.index(each) for each in labels])[events["activity"]]
    named = np.array([bool(OTHER.fullmatch(each)) for each in labels])
    other = named | (np.bincount(label[events["opens"]], minlength=len(labels)) > FILLER * events["opens"].sum())
    opens = events["opens"] | (named[label] & (events["gap"] > SILENCE))
    events = events.assign(label=label, opens=opens, occurrence=opens.cumsum() - 1)
    occurrences = events[opens].reset_index(drop=True)
    until_next = -occurrences.groupby("recording")["start"].diff(-1)
    occurrences["seconds"] = np.fmin(until_next, occurrences["left"]).clip(lower=1e-3)
    kind = np.zeros(len(occurrences), int)
    for each in np.flatnonzero(other):
        if (members := (occurrences["label"] == each).to_numpy()).any():
            kind[members] = _kinds(events[label == each], occurrences["seconds"].to_numpy()[members], clusters, rng)
    occurrences["activity"] = pd.factorize(occurrences["label"] * clusters + kind)[0]
    return events.assign(activity=occurrences["activity"].to_numpy()[events["occurrence"]]), occurrences


def _kinds(events: pd.DataFrame, seconds: Array, clusters: int, rng: np.random.Generator) -> Array:
    """Occurrences are alike where the same sensors fire in like shares, for a like time."""
    from sklearn.cluster import KMeans

    counts = events.groupby(["occurrence", "sensor"]).size().unstack(fill_value=0).to_numpy()
    shares, logs = np.sqrt(counts / counts.sum(axis=1, keepdims=True)), np.log1p(seconds)
    # The length weighs as much as one sensor can.
    features = np.column_stack([shares, logs / (2 * logs.std() + 1)]).round(3)
    clusters = max(min(clusters, len(np.unique(features, axis=0)) // CLUSTER_SIZE), 1)
    return KMeans(clusters, n_init=3, random_state=rng.integers(2**32)).fit_predict(features)
