"""The resolution at which a quantity was recorded."""

import numpy as np

STEPS = (100, 60, 10, 5, 1, 1 / 2, 1 / 10, 1 / 60, 1e-2, 1e-3, 1e-4, 1e-5)
FINEST = 1e-6
_MAX_VALUES = 20_000
_MAX_OFF_GRID = 0.005
"""The share of values that may lie between the steps."""
_MIN_DISTINCT = 8
"""Fewer values may all be multiples of ten by chance."""


def resolution(values: np.ndarray) -> float:
    """The coarsest usual step of which nearly all values are multiples."""
    values = values[np.isfinite(values) & (values != 0)]
    values = values[:: len(values) // _MAX_VALUES + 1]
    is_varied = len(np.unique(values)) >= _MIN_DISTINCT
    for step in STEPS:
        off_grid = np.abs(values / step - np.round(values / step)) > 1e-4
        if (step <= 1 or is_varied) and off_grid.sum() <= _MAX_OFF_GRID * len(values):
            return step
    return FINEST


def round_to(values: np.ndarray, step: float) -> np.ndarray:
    """The nearest multiples of `step`."""
    # Dividing by a whole number gives 0.3 where multiplying by 0.1 gives 0.30000000000000004.
    return np.round(values / step) * step if step >= 1 else np.round(values / step) / round(1 / step)
