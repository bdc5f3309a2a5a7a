"""Says where the rules for sharing changed a distribution, which no test against chance shows in a small cohort."""

from collections.abc import Iterator

import numpy as np

from sosynth.disclosure import in_words
from sosynth.disclosure.withheld import Withheld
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


def withholding_metrics(comparison: Comparison, panels: Panels) -> Iterator[Metric]:
    by_name = {each.name: each for each in panels.series}
    for item in comparison.withheld:
        if item.share is None or item.share < _MIN_SHARE:
            continue
        material = item.share >= _MATERIAL_SHARE
        limit = f"passes under {_MATERIAL_SHARE}"
        about, problem = f"{item.name}, {item.kind.replace('-', ' ')}s", f"withheld {item.text}"
        if item.kind == "tail" and item.name in by_name:
            shift = _tail_shift(panels, by_name[item.name], item)
            material = material and shift >= _MATERIAL_SHIFT and shift * item.share >= _MATERIAL_MEAN_SHIFT
            limit += ", or where what was redrawn lies close to what was withheld"
            about = f"{item.name}, {item.side} tail"
            problem = (
                f"the {item.side}est {item.share:.0%} of {item.name} readings were withheld, "
                f"since fewer than {in_words(comparison.min_group)} people reach them"
            )
        elif item.kind not in ("attribute-value", "clock-time"):
            continue
        verdict: Verdict = "warn" if material else "pass"
        details = {"problem": problem, "limit": limit}
        yield Metric("withheld", "fidelity", _TITLE, item.share, 0.0, about, details=details, verdict=verdict)


def _tail_shift(panels: Panels, series: Series, tail: Withheld) -> float:
    """How far the sample's percentiles in the tail lie inside the real ones, in real standard deviations."""
    sign = 1 if tail.side == "high" else -1

    def percentiles(panel: Panel) -> Array:
        rows = panel.series_rows(series)
        values = Items(sign * rows["value"].to_numpy(), rows["record"].to_numpy())
        return np.quantile(sorted_sample(panel, values), PERCENTILES)

    real, synthetic = percentiles(panels.real), percentiles(panels.synthetic)
    in_tail = 1 - (tail.share or 0) < PERCENTILES
    return float((real - synthetic)[in_tail].mean() / real.std())
