"""What sets one person's records apart from other people's."""

import numpy as np
import pandas as pd
from scipy import linalg
from scipy.special import ndtri

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.statistics import Array, subsample_indices, tercile_in_group

_MAX_RECORDS = 10_000
_SHRINKAGE, _RECORDS_IN_A_MEAN = 0.003, 5
_PART_DAY = 0.6


def normal_scores(features: RecordFeatures, panel: Panel) -> pd.DataFrame:
    """By subject, each record's features as normal scores among the real ones, and which of them it has."""
    real, table = features.fingerprints(features.panels.real), features.fingerprints(panel)
    known = [np.sort(column[np.isfinite(column)]) for column in real[subsample_indices(len(real), _MAX_RECORDS)].T]
    percentiles = [
        (own.searchsorted(column, "left") + own.searchsorted(column, "right") + 1) / 2 / (len(own) + 1)
        for own, column in zip(known, table.T, strict=True)
    ]
    present = np.isfinite(table)
    columns = [np.where(present, ndtri(np.column_stack(percentiles)), 0), present[:, ~np.isfinite(real).all(axis=0)]]
    scores = pd.DataFrame(np.hstack(columns), panel.record_subject)
    if features.panels.kind != "series":
        return scores
    # A day that was only partly recorded says more about the recording than about the person.
    sizes = pd.Series(np.bincount(panel.record), panel.record_subject)
    return scores.loc[(sizes >= _PART_DAY * sizes.groupby(level=0).transform("median")).to_numpy()]


def signatures(scores: pd.DataFrame, max_records: int | None = None) -> pd.DataFrame:
    """The mean of each subject's records, or of so many of their first."""
    return (scores.groupby(level=0).head(max_records) if max_records else scores).groupby(level=0).mean()


def discriminants(scores: pd.DataFrame) -> Array:
    """Fisher's discriminants, each scaled by the share of its variance that lies between people.

    What hides a person is their drift from one stretch of time to the next, and the daily noise that a mean leaves.
    """
    scores = scores.iloc[subsample_indices(len(scores), _MAX_RECORDS)]
    means, subject = signatures(scores), scores.index.to_numpy()
    noise = scores.to_numpy() - means.loc[subject].to_numpy()
    drift = pd.DataFrame(noise).groupby([subject, tercile_in_group(subject)]).mean().to_numpy()
    within = noise.T @ noise / len(noise) / _RECORDS_IN_A_MEAN + drift.T @ drift / len(drift) * 3 / 2
    between = np.atleast_2d(np.cov(means, rowvar=False))
    ratios, vectors = linalg.eigh(between, within + _SHRINKAGE * np.eye(len(within)))
    return vectors * np.sqrt(np.maximum(ratios, 0) / (1 + ratios))
