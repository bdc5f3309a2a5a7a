"""The Gaussian copula of Chatterjee et al. (2024), on SDV's `copulas` package."""

import numpy as np
import pandas as pd

from sosynth.plugin import State, Training
from sosynth_plugins.generators.common.records import (
    RecordGenerator,
    enough_people,
    fit_marginal,
    from_scores,
    normal_scores,
)

_ENOUGH_RECORDS = 50
_SWEEPS = 20


class GaussianCopula(RecordGenerator):
    """Unconnected daily records from a Gaussian copula that keeps zeros and gaps (Chatterjee et al. 2024)."""

    needs = ("copulas",)
    install = 'pip install ".[sdv]" in the sosynth checkout'

    def learn(self, records: pd.DataFrame, training: Training, rng: np.random.Generator) -> State:
        """Cells are not missing at random: a day without steps is often one on which the tracker lay on a shelf."""
        patterns, which, counts = np.unique(records.notna(), axis=0, return_inverse=True, return_counts=True)
        group = np.full(len(patterns), -1)
        for index in np.flatnonzero(counts >= _ENOUGH_RECORDS):
            group[index] = index if _is_enough(records.index[which == index], records.index, training.min_group) else -1
        rest = records[group[which] < 0]
        pool = rest if _is_enough(rest.index, records.index, training.min_group) else records
        groups, copula = np.unique(group, return_inverse=True)
        copulas = [
            _fit(pool if index < 0 else records[which == index], records, training.min_group, rng) for index in groups
        ]
        return {"patterns": patterns, "shares": counts / len(records), "copula": copula, "copulas": copulas}

    def draw(self, state: State, count: int, rng: np.random.Generator) -> np.ndarray:
        from copulas.multivariate import GaussianMultivariate

        which = rng.choice(len(state["shares"]), count, p=state["shares"])
        values = np.full((count, state["patterns"].shape[1]), np.nan)
        for index in np.unique(state["copula"][which]):
            fitted, rows = state["copulas"][index], np.flatnonzero(state["copula"][which] == index)
            copula = GaussianMultivariate.from_dict(fitted["copula"])
            copula.set_random_state(int(rng.integers(2**32)))
            for (column, scores), marginal in zip(copula.sample(len(rows)).items(), fitted["marginals"], strict=True):
                values[rows, column] = from_scores(marginal, scores.to_numpy())
        return np.where(state["patterns"][which], values, np.nan)


def _is_enough(some: pd.Index, everyone: pd.Index, min_group: int) -> bool:
    """Whether these records, given by their subjects, may have a distribution of their own."""
    return len(some) >= _ENOUGH_RECORDS and enough_people(some, everyone, min_group)


def _fit(records: pd.DataFrame, everything: pd.DataFrame, min_group: int, rng: np.random.Generator) -> State:
    from copulas.multivariate import GaussianMultivariate
    from copulas.univariate import GaussianUnivariate

    columns = np.flatnonzero(records.notna().any()).tolist()
    copula = GaussianMultivariate(distribution=GaussianUnivariate)
    copula.fit(pd.DataFrame(_latent_scores(records.to_numpy()[:, columns], rng), columns=columns))
    pairs = [(records.iloc[:, index].dropna(), everything.iloc[:, index].dropna()) for index in columns]
    marginals = [
        fit_marginal(part if _is_enough(part.index, whole.index, min_group) else whole, min_group)
        for part, whole in pairs
    ]
    return {"copula": copula.to_dict(), "marginals": marginals}


def _latent_scores(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal scores for every cell.

    Ranks say nothing of the order among equal values, or of missing ones, and filling those in at random would weaken
    the correlations. So they are drawn again and again given the other columns, as in stochastic EM.
    """
    scores = rng.normal(size=values.shape)
    for _ in range(_SWEEPS):
        precision = np.linalg.inv(scores.T @ scores / len(scores) + 1e-3 * np.eye(values.shape[1]))
        for index, row in enumerate(precision):
            drawn = scores[:, index] - scores @ row / row[index] + rng.normal(size=len(scores)) / np.sqrt(row[index])
            ranked = normal_scores(values[:, index], drawn)
            scores[:, index] = np.where(np.isnan(ranked), drawn, ranked)
        scores = (scores - scores.mean(axis=0)) / scores.std(axis=0)
    return scores
