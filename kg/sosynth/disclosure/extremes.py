"""Withholds the extremes of a series that fewer than five people reach.

Cutting such values off would pile them up at the bound. They are redrawn instead, in their own order, from an
exponential tail that continues the values inside the bound. Where that tail is longer than the real one, a value moves
part of the way to the bound instead. So none comes through, none moves outwards, and an outlier leaves no trace.
"""

from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.disclosure.withheld import share_of

_WINDOW = 20
"""The fewest values inside a bound from which its tail is fitted."""
_SHRINK = (0.6, 0.9)
"""The most of its distance from the bound that a value keeps is drawn from this range."""


class Tails(TypedDict):
    low: float
    high: float
    low_scale: float
    high_scale: float
    decimals: int
    low_share: NotRequired[float]
    high_share: NotRequired[float]
    """Of the real values that lie beyond each bound."""


def fit_tails(values: pd.Series, people: pd.Series, min_group: int = MIN_GROUP_SIZE) -> Tails:
    own = values.groupby(people).agg(["min", "max", "median"])
    low, high = own["min"].nsmallest(min_group).iloc[-1], own["max"].nlargest(min_group).iloc[-1]
    if low > high:  # As with the weights of eight people: no value has five people on both sides.
        low = high = (low + high) / 2
    numbers = values.to_numpy()
    decimals = next((digits for digits in range(6) if np.mean(numbers.round(digits) == numbers) > 0.99), 6)
    between_people = (own["median"] - own["median"].median()).abs().median() / np.log(2)
    scales = _scale(-numbers, -high, -low, between_people), _scale(numbers, low, high, between_people)
    return Tails(
        low=float(low),
        high=float(high),
        low_scale=scales[0],
        high_scale=scales[1],
        decimals=decimals,
        low_share=share_of(values < low, people),
        high_share=share_of(values > high, people),
    )


def _scale(values: np.ndarray, low: float, high: float, otherwise: float) -> float:
    """The maximum-likelihood scale of an exponential, knowing of the values above `high` only how many they are."""
    beyond = int((values > high).sum())
    inside = np.sort(values[(values >= low) & (values <= high)])[-max(_WINDOW, 2 * beyond) :]
    if not beyond:
        return 0.0
    if len(inside) < max(MIN_GROUP_SIZE, beyond) or inside[0] == high:
        return float(otherwise)
    return float(((inside - inside[0]).sum() + beyond * (high - inside[0])) / len(inside))


def redraw(values: pd.Series, tails: Tails, rng: np.random.Generator) -> pd.Series:
    numbers = values.to_numpy(copy=True)
    for sign, bound, scale in ((-1, tails["low"], tails["low_scale"]), (1, tails["high"], tails["high_scale"])):
        beyond = np.flatnonzero(sign * values.to_numpy() > sign * bound)
        excess, which, counts = np.unique(
            sign * (values.to_numpy()[beyond] - bound), return_inverse=True, return_counts=True
        )
        tail = np.sort(rng.exponential(scale, len(beyond)))[counts.cumsum() - (counts + 1) // 2]
        shrunk = np.minimum(tail, excess * rng.uniform(*_SHRINK))
        numbers[beyond] = (bound + sign * shrunk[which]).round(tails["decimals"])
    return pd.Series(numbers, index=values.index)
