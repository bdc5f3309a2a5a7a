"""Says where the rules for sharing changed a distribution, which no test against chance shows in a small cohort."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from sosynth.disclosure import in_words
from sosynth.evaluation.attributes import as_numbers
from sosynth.evaluation.fidelity.histograms import PERCENTILES, Items, sorted_sample
from sosynth.evaluation.panels import Panel, Panels, Series
from sosynth.evaluation.result import Comparison, Metric, Verdict
from sosynth.evaluation.statistics import Array

_MIN_SHARE = 0.02
"""Less than this changes no distribution."""
_MATERIAL_SHARE = 0.05
_MATERIAL_SHIFT = 0.5
"""By how many standard deviations the sample's tail must fall short of the real one."""
_MATERIAL_MEAN_SHIFT = 0.075
"""By how many that must move the mean of the series."""
_TITLE = "Share of the real data that the rules for sharing withheld"
_OR_CLOSE = ", or where what was redrawn lies close to what was withheld"


def withholding_metrics(comparison: Comparison, panels: Panels) -> Iterator[Metric]:
    by_name = {each.name: each for each in panels.series}
    since = f"since fewer than {in_words(comparison.min_group)} people reach them"
    for item in comparison.withheld:
        if item.share is None or item.share < _MIN_SHARE:
            continue
        material, limit = item.share >= _MATERIAL_SHARE, f"passes under {_MATERIAL_SHARE}"
        if item.kind == "tail" and item.name in by_name:
            real, synthetic = (_readings(panel, by_name[item.name]) for panel in (panels.real, panels.synthetic))
            sign = 1 if item.side == "high" else -1
            material &= _falls_short(sign * real, sign * synthetic, item.share)
            about, limit = f"{item.name}, {item.side} tail", limit + _OR_CLOSE
            problem = f"the {item.side}est {item.share:.0%} of {item.name} readings were withheld, {since}"
        elif item.kind == "attribute-tail":
            tables = (comparison.real_attributes, comparison.synthetic_attributes)
            real, synthetic = (_numbers(table, item.name) for table in tables)
            material &= any(_falls_short(sign * real, sign * synthetic, item.share / 2) for sign in (1, -1))
            about, limit = f"{item.name}, extremes", limit + _OR_CLOSE
            problem = f"the most extreme {item.share:.0%} of the values of {item.name} were withheld, {since}"
        elif item.kind in ("attribute-value", "clock-time"):
            about, problem = f"{item.name}, {item.kind.replace('-', ' ')}s", f"withheld {item.text}"
        else:
            continue
        verdict: Verdict = "warn" if material else "pass"
        details = {"problem": problem, "limit": limit}
        yield Metric("withheld", "fidelity", _TITLE, item.share, 0.0, about, details=details, verdict=verdict)


def _readings(panel: Panel, series: Series) -> Array:
    rows = panel.series_rows(series)
    return sorted_sample(panel, Items(rows["value"].to_numpy(), rows["record"].to_numpy()))


def _numbers(attributes: pd.DataFrame, name: str) -> Array:
    return as_numbers(attributes.reindex(columns=[name])[name]).dropna().to_numpy()


def _falls_short(real: Array, synthetic: Array, share: float) -> bool:
    """Whether the sample's percentiles in the highest `share` lie far enough below the real ones to matter."""
    in_tail = 1 - share < PERCENTILES
    if not (len(real) and len(synthetic) and in_tail.any()):
        return False
    expected, found = np.quantile(real, PERCENTILES), np.quantile(synthetic, PERCENTILES)
    shift = (expected - found)[in_tail].mean()
    return bool(shift > max(_MATERIAL_SHIFT, _MATERIAL_MEAN_SHIFT / share) * expected.std())
