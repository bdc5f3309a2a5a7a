"""Rounds the numbers that are handed on, so that differencing two of them gives nobody's value back."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any

_SIGNIFICANT_DIGITS = 2
_FINEST_DECIMALS = 3


def rounded(value: float) -> float:
    """To two significant digits, and to no finer than a thousandth."""
    if not value or not math.isfinite(value):
        return value
    decimals = _SIGNIFICANT_DIGITS - 1 - math.floor(math.log10(abs(value)))
    return round(float(value), min(decimals, _FINEST_DECIMALS)) + 0.0  # Adding zero makes -0 the same as 0.


def rounded_count(count: int) -> int:
    return int(rounded(count))


def rounded_throughout(value: Any, min_group: int) -> Any:
    """JSON values or dataclasses, with every number in them rounded.

    A list of whole numbers is a row of a table of counts, whose cells also become multiples of `min_group`.
    """
    if is_dataclass(value) and not isinstance(value, type):
        own = {field.name: getattr(value, field.name) for field in fields(value)}
        return replace(value, **rounded_throughout(own, min_group))
    if isinstance(value, Mapping):
        return {key: rounded_throughout(each, min_group) for key, each in value.items()}
    if isinstance(value, list | tuple):
        cells = [round(each / min_group) * min_group if type(each) is int else each for each in value]
        items = [rounded_throughout(each, min_group) for each in cells]
        return getattr(value, "_make", type(value))(items)
    if isinstance(value, float):
        return rounded(value)
    return rounded_count(value) if type(value) is int else value
