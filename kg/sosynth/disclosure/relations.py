"""Restores the constraints between series that changing their extremes, each by itself, would break."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from sosynth.observations.constraints import TOLERANCE, Constraints, Quantity, find_constraints
from sosynth.observations.frame import elapsed, period_length
from sosynth.observations.reconciliation import reconcile, scale_to_totals
from sosynth.observations.resolution import resolution
from sosynth.observations.vocabulary import Vocabulary
from sosynth.parts import Array, ModelPart

_LENGTH = "(length)"
"""The column of a bout's minutes."""
_MOMENT = ["subject", "time", "end", "sensor"]
_SEARCHED_ROWS = 200_000
_PINNED = 1e-3
"""How much a changed value gives way, beside one that was not changed."""


class SeriesConstraints(ModelPart, tag="series-constraints"):
    """What holds between the series of one period, at each moment."""

    period: str
    names: list[str]
    steps: Array
    constraints: Constraints

    def restore(self, original: pd.DataFrame, changed: pd.DataFrame) -> None:
        """Mends `changed`, which has the same rows. They are this period's."""
        rows = original[original["property"].isin(self.names) & original["value"].notna()]
        moment, subject = _moments(rows)
        before, after = (_table(frame.loc[rows.index], moment, self.names) for frame in (original, changed))
        variance = pd.DataFrame(before).groupby(subject).var().mean()
        variance = (variance.fillna(0) if variance.any() else pd.DataFrame(before).var().fillna(1)).to_numpy()
        mobility = np.where(before == after, 1, _PINNED) * (variance + _PINNED * self.steps**2)
        after = reconcile(after, self.constraints, mobility, self.steps, subject, before)
        column = pd.Index(self.names).get_indexer(rows["property"])
        is_used = rows["value"].to_numpy() == before[moment, column]
        changed.loc[rows.index[is_used], "value"] = after[moment, column][is_used]
        if _LENGTH in self.names:
            longer = pd.to_timedelta(((after - before)[moment, self.names.index(_LENGTH)] * 60).round(3), "s")
            changed.loc[rows.index, "end"] = (rows["end"] + longer).astype(rows["end"].dtype)


def find_series_constraints(frame: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[SeriesConstraints]:
    for period, rows in frame[frame["value"].notna()].groupby("period"):
        if len(rows) > _SEARCHED_ROWS:
            rows = rows[rows.groupby("subject").cumcount() < _SEARCHED_ROWS / min(rows["subject"].nunique(), 200)]
            rows = rows.iloc[:_SEARCHED_ROWS]
        # A total is larger than its parts, and must stand after them.
        names = [name for name in rows.groupby("property")["value"].mean().sort_values().index if name in vocabulary]
        quantities = [Quantity(vocabulary[name].unit or "", vocabulary[name].cumulative) for name in names]
        if period == "variable" and Quantity("min", True) in quantities:
            names, quantities = [*names, _LENGTH], [*quantities, Quantity("min", True)]
        if len(names) < 2:
            continue
        rows = rows[rows["property"].isin(names)]
        moment, subject = _moments(rows)
        table, length = _table(rows, moment, names), period_length(period)
        constraints = find_constraints(table, quantities, length.total_seconds() / 60 if length else 0, subject)
        if any(vars(constraints).values()):
            yield SeriesConstraints(period, names, np.array([resolution(column) for column in table.T]), constraints)


def with_constraints(
    original: pd.DataFrame, changed: pd.DataFrame, tables: list[SeriesConstraints], vocabulary: Vocabulary
) -> pd.DataFrame:
    """`changed`, which differs in values and ends, with all that held in `original` restored."""
    differs = (original["value"] - changed["value"]).abs().gt(0) | (original["end"] > changed["end"])
    if not differs.any():
        return changed
    original, changed = original[original["subject"].isin(original.loc[differs, "subject"].unique())], changed.copy()
    nested = list(_nested_sums(original, vocabulary))
    for fine, coarse, group in nested:
        # A total follows its parts, unless it was extreme itself.
        follows = ~differs[coarse].to_numpy()
        changed.loc[coarse[follows], "value"] = np.bincount(group, changed.loc[fine, "value"])[follows].round(9)
    for table in tables:
        if len(rows := original[original["period"] == table.period]):
            table.restore(rows, changed)
    for fine, coarse, group in reversed(nested):
        values, totals = changed.loc[fine, "value"].to_numpy(), changed.loc[coarse, "value"].to_numpy()
        if (off := (np.abs(np.bincount(group, values) - totals) > TOLERANCE)[group]).any():
            step = resolution(original.loc[fine, "value"].to_numpy())
            changed.loc[fine[off], "value"] = scale_to_totals(values[off] + 1e-9, group[off], totals, step)
    return changed


def _nested_sums(frame: pd.DataFrame, vocabulary: Vocabulary) -> Iterator[tuple[pd.Index, pd.Index, Array]]:
    """From the shortest period up: rows that add up to a row of the next period, those totals, and which each has."""
    amounts = frame[frame["property"].isin([name for name, known in vocabulary.items() if known.cumulative])]
    for _, series in amounts[amounts["value"].notna()].groupby("property"):
        lengths = {period: length for period in series["period"].unique() if (length := period_length(period))}
        for shorter, longer in pairwise(sorted(lengths, key=lengths.__getitem__)):
            fine, coarse = (series[series["period"] == period] for period in (shorter, longer))
            coarse = coarse.drop_duplicates(["subject", "time"])
            keys = pd.MultiIndex.from_arrays([fine["subject"], fine["time"].dt.floor(lengths[longer])])
            group = pd.MultiIndex.from_frame(coarse[["subject", "time"]]).get_indexer(keys)
            sums = np.bincount(group + 1, fine["value"], len(coarse) + 1)[1:]
            holds = np.append((np.abs(sums - coarse["value"].to_numpy()) < TOLERANCE) & (sums > 0), False)
            rows = np.flatnonzero(holds[group])
            rows = rows[np.argsort(group[rows], kind="stable")]
            yield fine.index[rows], coarse.index[holds[:-1]], np.unique(group[rows], return_inverse=True)[1]


def _moments(rows: pd.DataFrame) -> tuple[Array, Array]:
    """Each row's moment, numbered in order of subject and time, and each moment's subject as a number."""
    moment = rows.groupby(_MOMENT, dropna=False).ngroup().to_numpy()
    subject = np.zeros(moment.max(initial=-1) + 1, int)
    subject[moment] = pd.factorize(rows["subject"])[0]
    return moment, subject


def _table(rows: pd.DataFrame, moment: Array, names: list[str]) -> Array:
    table = np.full((moment.max(initial=-1) + 1, len(names)), np.nan)
    table[moment, pd.Index(names).get_indexer(rows["property"])] = rows["value"]
    if _LENGTH in names:
        table[moment, names.index(_LENGTH)] = elapsed(rows) / 60
    return table
