"""Prepares values for the tests, so that neither an outlier nor a change of scale hides a leak."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sosynth.evaluation.panels import Panel, Panels

Fences = Mapping[str, tuple[float, float]]
NO_FENCES = (-np.inf, np.inf)


class Preprocessor:
    """Learns from some panels, and prepares any with their codebook."""

    def __init__(self, panels: Panels, fences: Fences) -> None:
        self._low, self._high = np.array([fences.get(each.name, NO_FENCES) for each in panels.series]).T
        self._real, self._synthetic = (
            panel.rows.groupby("series")["value"].agg(["mean", "std"]).to_numpy()
            for panel in (panels.real, panels.synthetic)
        )
        real, unseen = self.clipped(panels.real), self.clipped(panels.unseen)
        self.versions = [
            replace(panels, real=real, synthetic=each, unseen=unseen) for each in self.versions_of(panels.synthetic)
        ]
        """The panels with each version of their sample."""

    def clipped(self, panel: Panel) -> Panel:
        """The same fences hold for real and synthetic values, so a copy stays a copy."""
        return _with_values(panel, panel["value"].clip(self._low[panel["series"]], self._high[panel["series"]]))

    def versions_of(self, synthetic: Panel) -> list[Panel]:
        """As it is, and with each series at the real one's mean and spread, which undoes a factor and an offset."""
        (real_mean, real_spread), (mean, spread) = self._real.T, self._synthetic.T
        factor, series = np.nan_to_num(np.where(spread > 0, real_spread / spread, 1), nan=1), synthetic["series"]
        rescaled = (synthetic["value"] - mean[series]) * factor[series] + real_mean[series]
        return [self.clipped(synthetic), self.clipped(_with_values(synthetic, rescaled))]


def _with_values(panel: Panel, values: np.ndarray) -> Panel:
    return replace(panel, rows=panel.rows.assign(value=values))
