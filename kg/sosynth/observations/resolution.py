"""The resolution at which a quantity was recorded."""

import numpy as np

STEPS = (100, 60, 10, 5, 1, 1 / 2, 1 / 10, 1 / 60, 1e-2, 1e-3, 1e-4, 1e-5)
FINEST = 1e-6
_MAX_VALUES = 20_000
_MAX_OFF_GRID = 0.005
"""The share of values that may lie between the steps."""
_MIN_DISTINCT = 8
"""Fewer values may all be multiples of a coarse step by chance."""
_MAX_LEVELS, _MAX_RARE = 24, 0.03
"""A coded series has no more distinct values, and no larger a share of its readings at values that few people have."""


def resolution(values: np.ndarray) -> float:
    """The coarsest step of which nearly all values are multiples.

    It is a usual one, a multiple of that as for pressures read to 2 mmHg, or one converted from another unit.
    """
    values = values[np.isfinite(values) & (values != 0)]
    values = values[:: len(values) // _MAX_VALUES + 1]
    distinct = np.unique(values)
    is_varied = len(distinct) >= _MIN_DISTINCT
    usual = next((step for step in STEPS if (step <= 1 or is_varied) and _on_grid(values, step, 1e-4)), FINEST)
    if not is_varied:
        return usual
    if usual >= 1e-2:
        return usual * int(np.gcd.reduce(np.round(distinct / usual).astype(int)) or 1) if usual <= 1 else usual
    # The least difference is one step, give or take the digits that the conversion dropped.
    differences = np.diff(distinct)
    least = np.quantile(differences, 0.1, method="lower")
    multiples = np.round(distinct / differences[np.abs(differences / least - 1) < 0.1].mean())
    converted = float(distinct @ multiples / (multiples @ multiples))
    return converted if converted > 10 * usual and _on_grid(values, converted, 1e-2) else usual


def round_to(values: np.ndarray, step: float) -> np.ndarray:
    """The nearest multiples of `step`."""
    # Dividing by a whole number gives 0.3 where multiplying by 0.1 gives 0.30000000000000004.
    if step < 1 and abs(1 / step - round(1 / step)) < 1e-6:
        return np.round(values / step) / round(1 / step)
    return np.round(values / step) * step


def _on_grid(values: np.ndarray, step: float, tolerance: float) -> bool:
    return (np.abs(values / step - np.round(values / step)) > tolerance).sum() <= _MAX_OFF_GRID * len(values)


def common_levels(values: np.ndarray, person: np.ndarray, min_group: int) -> np.ndarray | None:
    """Of a series that takes few values, as coded answers do, those that `min_group` people have. Otherwise `None`."""
    known = np.isfinite(values)
    if len(np.unique(values[known][:_MAX_VALUES])) > _MAX_LEVELS or not known.any():
        return None
    levels, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    people = person.max() + 1
    is_common = np.bincount(np.unique(codes * people + person[known]) // people) >= min_group
    return (
        levels[is_common]
        if len(levels) <= _MAX_LEVELS and counts[~is_common].sum() <= _MAX_RARE * counts.sum()
        else None
    )
