"""Prepares values for the tests, so that neither an outlier nor a change of scale hides a leak."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sosynth.evaluation.panels import Panel, Panels

Fences = Mapping[str, tuple[float, float]]
NO_FENCES = (-np.inf, np.inf)


def rescaled(panels: Panels) -> Panels:
    """With each synthetic series at the real one's mean and spread, which undoes a factor and an offset."""
    real, synthetic = (
        panel.rows.groupby("series")["value"].agg(["mean", "std"]).to_numpy()[panels.synthetic["series"]].T
        for panel in (panels.real, panels.synthetic)
    )
    factor = np.where(synthetic[1] > 0, real[1] / synthetic[1], 1)
    values = (panels.synthetic["value"] - synthetic[0]) * np.nan_to_num(factor, nan=1) + real[0]
    return replace(panels, synthetic=_with_values(panels.synthetic, values))


def clipped(panels: Panels, fences: Fences) -> Panels:
    """The same fences hold for real and synthetic values, so a copy stays a copy."""
    low, high = np.array([fences.get(each.name, NO_FENCES) for each in panels.series]).T

    def clip(panel: Panel) -> Panel:
        return _with_values(panel, panel["value"].clip(low[panel["series"]], high[panel["series"]]))

    return replace(panels, real=clip(panels.real), synthetic=clip(panels.synthetic), unseen=clip(panels.unseen))


def _with_values(panel: Panel, values: np.ndarray) -> Panel:
    return replace(panel, rows=panel.rows.assign(value=values))
