"""What sets one person's records apart from other people's."""

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import ndtri

from sosynth.evaluation.records import Records
from sosynth.evaluation.sides import Side
from sosynth.evaluation.statistics import Array, some, thirds

_MOST_RECORDS = 10_000
_SHRINKAGE, _RECORDS_IN_A_MEAN = 0.003, 5
_PART_DAY = 0.6


def normal_scores(records: Records, side: Side) -> pd.DataFrame:
    """By subject, each record's features as normal scores among the real ones, and which of them it has."""
    real, table = records.marks(records.sides.real), records.marks(side)
    known = [np.sort(column[np.isfinite(column)]) for column in real[some(len(real), _MOST_RECORDS)].T]
    places = [
        (own.searchsorted(column, "left") + own.searchsorted(column, "right") + 1) / 2 / (len(own) + 1)
        for own, column in zip(known, table.T, strict=True)
    ]
    present = np.isfinite(table)
    columns = [np.where(present, ndtri(np.column_stack(places)), 0), present[:, ~np.isfinite(real).all(axis=0)]]
    scores = pd.DataFrame(np.hstack(columns), side.owner)
    if records.sides.kind != "series":
        return scores
    # A day that was only partly recorded says more about the recording than about the person.
    sizes = pd.Series(np.bincount(side.record), side.owner)
    return scores.loc[(sizes >= _PART_DAY * sizes.groupby(level=0).transform("median")).to_numpy()]


def signatures(scores: pd.DataFrame, most: int | None = None) -> pd.DataFrame:
    """The mean of each subject's records, or of so many of their first."""
    return (scores.groupby(level=0).head(most) if most else scores).groupby(level=0).mean()


def directions(scores: pd.DataFrame) -> Array:
    """Fisher's discriminants, each scaled by the share of its variance that lies between people.

    What hides a person is their drift from one stretch of time to the next, and the daily noise that a mean leaves.
    """
    scores = scores.iloc[some(len(scores), _MOST_RECORDS)]
    means, subject = signatures(scores), scores.index.to_numpy()
    noise = scores.to_numpy() - means.loc[subject].to_numpy()
    drift = pd.DataFrame(noise).groupby([subject, thirds(subject)]).mean().to_numpy()
    within = noise.T @ noise / len(noise) / _RECORDS_IN_A_MEAN + drift.T @ drift / len(drift) * 3 / 2
    between = np.atleast_2d(np.cov(means, rowvar=False))
    ratios, vectors = linalg.eigh(between, within + _SHRINKAGE * np.eye(len(within)))
    return vectors * np.sqrt(np.maximum(ratios, 0) / (1 + ratios))
