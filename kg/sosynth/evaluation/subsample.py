"""Keeps the work bounded on large data: a subsample for the metrics and figures, and batches for people's summaries."""

from collections.abc import Iterator

import pandas as pd

from sosynth.evaluation.result import Comparison
from sosynth.observations import subsample
from sosynth.observations.batches import SubjectBatches

_MAX_PEOPLE = 5_000
"""More people would only make differences certain that are too small to matter."""


def subsampled(comparison: Comparison) -> Comparison:
    """Some of the people with their first records, by one plan for the real and the synthetic data."""
    if comparison.split_data or max(len(comparison.real), len(comparison.synthetic)) <= subsample.SUBSAMPLE_ROWS:
        return comparison
    return comparison.with_frames(*comparison.batches.subsampled())


def batches_of_people(data: SubjectBatches) -> Iterator[pd.DataFrame]:
    """Whole recordings of up to `_MAX_PEOPLE` subjects. A frame's are dealt in turn into smaller batches."""
    names = data.subjects
    for frame in data.of_subjects(names.iloc[subsample.subsample_indices(len(names), _MAX_PEOPLE)]):
        subject, present = pd.factorize(frame["subject"])
        count = max(1, min(len(present), -(-len(frame) // subsample.SUBSAMPLE_ROWS)))
        for batch in range(count):
            yield frame[subject % count == batch]
