"""What sets one person's records apart from other people's."""

import numpy as np
import pandas as pd
from scipy import linalg

from sosynth.evaluation.features import RecordFeatures
from sosynth.evaluation.panels import Panel
from sosynth.evaluation.privacy.subsample import balanced_indices
from sosynth.evaluation.statistics import Array, tercile_in_group

_MAX_RECORDS = 10_000
_SHRINKAGE, _RECORDS_IN_A_MEAN = 0.003, 5
_PART_DAY = 0.6
_NO_SPREAD = 1e-9


def feature_scores(features: RecordFeatures, panel: Panel) -> pd.DataFrame:
    """By subject, each record's features on the scale of the real ones, and which of them it has.

    Long tails are drawn in by a smooth function. Ranks would space the real people evenly, and so make every new
    person seem nearer to one of them than they are to each other.
    """
    real, table = features.fingerprints(features.panels.real), features.fingerprints(panel)
    reference = real[balanced_indices(features.panels.real.record_subject, _MAX_RECORDS)]
    centre = np.nanmedian(reference, axis=0)
    scale = np.nanmean(np.abs(reference - centre), axis=0)
    present = np.isfinite(table)
    scaled = np.arcsinh((table - centre) / np.where(scale > _NO_SPREAD * (1 + np.abs(centre)), scale, np.inf))
    columns = [np.where(np.isfinite(scaled), scaled, 0), present[:, ~np.isfinite(real).all(axis=0)]]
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
    scores = scores.iloc[balanced_indices(scores.index.to_numpy(), _MAX_RECORDS)]
    means, subject = signatures(scores), scores.index.to_numpy()
    noise = scores.to_numpy() - means.loc[subject].to_numpy()
    drift = pd.DataFrame(noise).groupby([subject, tercile_in_group(subject)]).mean().to_numpy()
    within = noise.T @ noise / len(noise) / _RECORDS_IN_A_MEAN + drift.T @ drift / len(drift) * 3 / 2
    between = np.atleast_2d(np.cov(means, rowvar=False))
    ratios, vectors = linalg.eigh(between, within + _SHRINKAGE * np.eye(len(within)))
    return vectors * np.sqrt(np.maximum(ratios, 0) / (1 + ratios))
