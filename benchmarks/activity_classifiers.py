"""The classifiers of Chatterjee et al. (2024), and a decision tree as a yardstick."""

from dataclasses import dataclass
from itertools import chain, islice, repeat

import numpy as np
import pandas as pd
import torch
from aeon.transformations.collection.convolution_based import MiniRocket, Rocket
from scipy.stats import mode
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.feature_selection import chi2
from sklearn.linear_model import RidgeClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from sosynth_plugins.generators.common.neural.networks import dense
from sosynth_plugins.generators.common.neural.runtime import seeded, tensor
from sosynth_plugins.generators.common.neural.training import batches, descend

FEATURES = 5
LEVELS = 5
_REDUNDANT = 0.85
_BATCH, _ROUND = 32, 50
_LONGEST_KERNEL = 11


@dataclass(frozen=True)
class Effort:
    updates: int
    kernels: int
    voters: int


def ranked_features(records: pd.DataFrame, levels: pd.Series, seed: int) -> list[str]:
    """The best five by chi-squared. Of two that say the same, the one that extra trees find more important stays."""
    importance = ExtraTreesClassifier(random_state=seed).fit(records, levels).feature_importances_
    related, kept = records.corr("spearman").abs() > _REDUNDANT, []
    for name in records.columns[np.argsort(-importance)]:
        if not related.loc[name, kept].any():
            kept.append(name)
    return list(pd.Series(chi2(records[kept], levels)[0], kept).nlargest(FEATURES).index)


def predictions(
    train: pd.DataFrame, levels: np.ndarray, test: pd.DataFrame, effort: Effort, seed: int
) -> dict[str, np.ndarray]:
    """Each classifier's levels for the test records."""
    scaler = StandardScaler().fit(train)
    known, asked = scaler.transform(train), scaler.transform(test)
    others = train.columns != "steps"
    votes = [
        _convolved(MiniRocket(effort.kernels, random_state=seed + at), known, levels, asked)
        for at in range(effort.voters)
    ]
    # Normalising a record by itself, as ROCKET does a series, would erase how active the day was.
    rocket = Rocket(effort.kernels, normalise=False, random_state=seed)
    return {
        "MLP": _mlp(known, levels, asked, effort.updates, seed),
        "ROCKET": _convolved(rocket, known, levels, asked),
        "MiniROCKET": votes[0],
        "MiniROCKET vote": mode(votes).mode,
        "tree": DecisionTreeClassifier(max_leaf_nodes=LEVELS, random_state=seed).fit(known, levels).predict(asked),
        "MLP without steps": _mlp(known[:, others], levels, asked[:, others], effort.updates, seed),
    }


def mlp_network(inputs: int = FEATURES) -> torch.nn.Module:
    """With five inputs, it has the paper's 2,405 parameters."""
    return dense(inputs, 32, 32, 16, 16, 16, LEVELS)


def _mlp(known: np.ndarray, levels: np.ndarray, asked: np.ndarray, updates: int, seed: int) -> np.ndarray:
    """Every training set gets the same number of updates. With equal epochs, a larger one would also train longer."""
    with seeded(np.random.default_rng(seed)):
        network, inputs, targets = mlp_network(known.shape[1]), tensor(known), torch.tensor(levels)
        optimizer = torch.optim.Adam(network.parameters(), fused=True)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.5, patience=3)
        stream = chain.from_iterable(batches(rows, _BATCH) for rows in repeat(len(inputs)))
        for _ in range(updates // _ROUND):
            for rows in islice(stream, _ROUND):
                descend(optimizer, torch.nn.functional.cross_entropy(network(inputs[rows]), targets[rows]))
            plateau.step(torch.nn.functional.cross_entropy(network(inputs), targets).item())
        return network(tensor(asked)).argmax(dim=1).numpy()


def _convolved(kernels: Rocket | MiniRocket, known: np.ndarray, levels: np.ndarray, asked: np.ndarray) -> np.ndarray:
    """A record is read as a series, padded with zeros so that the longest kernel fits."""
    margin = -(-(_LONGEST_KERNEL - known.shape[1]) // 2)
    known, asked = (np.pad(each, ((0, 0), (margin, margin)))[:, None] for each in (known, asked))
    model = make_pipeline(kernels, StandardScaler(), RidgeClassifierCV(np.logspace(-3, 3, 10)))
    return model.fit(known, levels).predict(asked)
