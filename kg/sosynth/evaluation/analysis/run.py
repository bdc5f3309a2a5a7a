"""Runs one analysis on both data sets, and sets the estimates side by side."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from sosynth.errors import UsageError
from sosynth.evaluation.analysis import formula as formulas
from sosynth.evaluation.analysis.table import TIME_COLUMNS, analysis_table, series_columns, typed_attributes
from sosynth.evaluation.result import Analysis, Comparison, Estimate, Term, UserAnalysis
from sosynth.observations.frame import kind_of

_RESAMPLES = 200
_TOGETHER = 0.5
"""Series are analysed reading by reading where that keeps this share of the days that have all of them."""


def run_analysis(comparison: Comparison, analysis: UserAnalysis) -> Analysis:
    columns = series_columns(comparison.real)
    sources = [
        (frame, typed_attributes(attributes, comparison.real_attributes))
        for frame, attributes in (
            (comparison.real, comparison.real_attributes),
            (comparison.synthetic, comparison.synthetic_attributes),
        )
    ]
    keys = ["subject", "time"]
    if not isinstance(analysis, str):
        keys += ["sensor", "label"] if kind_of(comparison.real) in ("home", "gait") else []
        results = [_call(analysis, analysis_table(*each, columns, keys)) for each in sources]
        return Analysis(getattr(analysis, "__name__", "analysis"), "your function", _terms(*results))
    formula = formulas.parse(analysis, [*columns.values(), *comparison.real_attributes, *TIME_COLUMNS])
    used = {series: name for series, name in columns.items() if name in formula.columns}
    tables = [analysis_table(*each, used or columns, keys) for each in sources]
    row = "reading"
    if not used and set(formula.columns).isdisjoint(TIME_COLUMNS):
        row, tables = "person", [each.drop_duplicates("subject") for each in tables]
    elif len(used) > 1:
        days = [analysis_table(*each, used, keys, by_day=True) for each in sources]
        together = tables[0].dropna(subset=list(used.values())).drop_duplicates(["subject", "day"])
        if len(together) < _TOGETHER * len(days[0].dropna(subset=list(used.values()))):
            row, tables = "person and day", days
    with np.errstate(all="ignore"):  # A row whose logarithm does not exist is left out.
        kind, results = formulas.fit(formula, *tables)
    return Analysis(analysis, f"{kind}, with a row for each {row} and errors clustered by person", _terms(*results))


def _call(function: Callable[[pd.DataFrame], Any], table: pd.DataFrame) -> pd.DataFrame:
    """A fitted model brings its own intervals. Plain numbers get theirs from resampling the people."""
    result = function(table.copy())
    if hasattr(result, "conf_int"):
        intervals = pd.DataFrame(result.conf_int()).set_axis(["low", "high"], axis=1)
        return intervals.assign(value=np.asarray(result.params)).rename(index=str)
    values = _as_numbers(result)
    people = list(table.groupby("subject").indices.values())
    rng, draws = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        drawn = [people[index] for index in rng.integers(len(people), size=len(people))]
        names = np.arange(len(drawn)).astype(str).repeat([len(rows) for rows in drawn])
        resample = table.take(np.concatenate(drawn)).assign(subject=names).reset_index(drop=True)
        try:
            draws.append(_as_numbers(function(resample)))
        except (KeyError, IndexError):  # A small group is absent from this draw.
            continue
    intervals = pd.DataFrame(draws, columns=values.index, dtype=float).quantile([0.025, 0.975])
    return intervals.T.set_axis(["low", "high"], axis=1).assign(value=values)


def _as_numbers(result: Any) -> pd.Series:
    try:
        numbers = pd.Series({"value": result} if np.isscalar(result) else result, dtype=float)
    except (TypeError, ValueError):
        numbers = pd.Series()
    if numbers.empty:
        raise UsageError(
            f"the analysis returned {type(result).__name__}; "
            "return a number, a dict or Series of numbers, or a fitted statsmodels model"
        )
    return numbers.set_axis([", ".join(map(str, key)) if isinstance(key, tuple) else str(key) for key in numbers.index])


def _terms(real: pd.DataFrame, synthetic: pd.DataFrame) -> list[Term]:
    def estimate(table: pd.DataFrame, name: str) -> Estimate | None:
        numbers = table.reindex([name])[["value", "low", "high"]].to_numpy(float)[0]
        return Estimate(*numbers.tolist()) if np.isfinite(numbers).all() else None

    pairs = {name: (estimate(real, name), estimate(synthetic, name)) for name in real.index}
    return [Term(name, *pair, interval_overlap(*pair)) for name, pair in pairs.items()]


def interval_overlap(first: Estimate | None, second: Estimate | None) -> float | None:
    """Karr et al. (2006): the mean share of each interval that lies in the other. 0 where they are apart."""
    if first is None or second is None:
        return None
    shared = min(first.high, second.high) - max(first.low, second.low)
    if shared < 0:
        return 0.0
    return float(np.mean([shared / (each.high - each.low) if each.high > each.low else 1 for each in (first, second)]))
