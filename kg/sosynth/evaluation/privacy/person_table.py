"""A table with a row for each person, as an attacker who knows something of them would have it."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sosynth.evaluation.result import Comparison
from sosynth.observations.frame import SERIES, kind_of, series_name

_MAX_STATES = 200


class PersonTable(NamedTuple):
    """Real and synthetic subjects by name, in the columns that both have. NaN is unknown."""

    values: pd.DataFrame
    """Attributes, the mean of each numeric series, and the commonest state of each other one."""
    categorical: pd.Series
    """For each column, whether its numbers are only codes of text."""


def person_table(data: Comparison) -> PersonTable:
    """Real and synthetic subjects must have different names."""
    by_sensor = kind_of(data.real) == "gait"
    real, synthetic = (
        _series_means(frame, by_sensor)
        .join(_commonest_states(frame), how="outer")
        .join(attributes.add_prefix("subject:").mask(lambda texts: texts == ""))
        for frame, attributes in ((data.real, data.real_attributes), (data.synthetic, data.synthetic_attributes))
    )
    columns = [name for name in real if real[name].count() >= data.min_group and name in synthetic]
    table = pd.concat([real[columns], synthetic[columns]])
    numbers = table.apply(pd.to_numeric, errors="coerce").astype(float)
    numbers = numbers.where(np.isfinite(numbers))
    categorical = numbers.count() < table.count()
    for name in table.columns[categorical]:
        numbers[name] = table[name].astype("category").cat.codes.replace(-1, np.nan)
    return PersonTable(numbers, categorical)


def _series_means(frame: pd.DataFrame, by_sensor: bool) -> pd.DataFrame:
    keys = [*SERIES, "sensor"] if by_sensor else SERIES
    means = frame[frame["state"] == ""].groupby(["subject", *keys])["value"].mean().unstack(keys)
    means.columns = pd.Index([" ".join([series_name(*key[:2]), *key[2:]]) for key in means.columns])
    return means


def state_shares(data: Comparison) -> pd.DataFrame:
    """By subject, the share of each state of each series, for the real people's commonest."""
    real, synthetic = (_state_counts(frame) for frame in (data.real, data.synthetic))
    counts = pd.concat([real, synthetic])
    shares = (counts / counts.groupby(["subject", *SERIES]).transform("sum")).unstack([*SERIES, "state"], fill_value=0)
    return shares[real.groupby([*SERIES, "state"]).size().nlargest(_MAX_STATES).index] if len(real) else pd.DataFrame()


def _state_counts(frame: pd.DataFrame) -> pd.Series:
    return frame[frame["state"] != ""].groupby(["subject", *SERIES, "state"]).size()


def _commonest_states(frame: pd.DataFrame) -> pd.DataFrame:
    counts = _state_counts(frame).sort_values(kind="stable").reset_index()
    states = counts.groupby(["subject", *SERIES])["state"].last().unstack(SERIES)
    return states.set_axis([series_name(*key) for key in states.columns], axis="columns")
