"""The subjects' attributes as statistical variables."""

import numpy as np
import pandas as pd

_MAX_CODES = 6
"""Numbers with no more distinct values than this are taken as codes of groups, such as sites 1 to 4."""


def attributes_of(attributes: pd.DataFrame, subjects: pd.Index, names: pd.Index) -> pd.DataFrame:
    """These attributes of these subjects, as text. An unknown one is empty."""
    return attributes.reindex(index=subjects, columns=names).astype(object).fillna("")


def as_numbers(texts: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(texts, errors="coerce").astype(float)
    return numbers.where(np.isfinite(numbers))


def is_quantity(texts: pd.Series) -> bool:
    """Whether an attribute is a measured number, such as an age, and not the name of a group."""
    numbers = as_numbers(texts[texts != ""])
    return bool(numbers.notna().all()) and numbers.nunique() > _MAX_CODES


def common_values(texts: pd.Series, min_group: int) -> list[str]:
    """The values that a group of people have, the most frequent first."""
    counts = texts[texts != ""].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return list(counts.index[counts >= min_group])
