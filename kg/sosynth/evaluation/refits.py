"""What cross-validation of a generator gives the tests."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class RefitSample:
    """A sample of a model that was fitted without some of the people."""

    left_out: frozenset[str]
    observations: pd.DataFrame
    attributes: pd.DataFrame


@dataclass(frozen=True)
class CrossValidation:
    real: pd.DataFrame
    """The observations of everybody who took part, which of large data is a subsample."""
    samples: Sequence[RefitSample]
