"""Withholds the extremes of a series that too few people reach.

Cutting such values off would pile them up at the bound. They are redrawn instead, in their own order, from an
exponential tail that continues the values inside the bound. Where that tail is longer than the real one, a value moves
part of the way to the bound instead. So none comes through, none moves outwards, and an outlier leaves no trace.
"""

from typing import NotRequired, TypedDict

import numpy as np
import pandas as pd

from sosynth.disclosure import MIN_GROUP_SIZE
from sosynth.disclosure.withheld import share_of
from sosynth.observations.resolution import common_levels, resolution, round_to

_WINDOW = 20
"""The fewest values inside a bound from which its tail is fitted."""
_WHOLE_PEOPLE = 0.05
"""A larger share of values beyond a bound is not a matter of single readings."""
_SHRINK = (0.6, 0.9)
"""The most of its distance from the bound that a value keeps is drawn from this range."""
_FAR_OUT = 3
"""Tukey's factor: so many interquartile ranges beyond the quartiles."""
_FENCE = 4
"""In scales of a tail, which seldom reaches further."""


class Tails(TypedDict):
    low: float
    high: float
    low_scale: float
    high_scale: float
    step: float
    low_share: NotRequired[float]
    high_share: NotRequired[float]
    """Of the real values that lie beyond each bound."""
    levels: NotRequired[list[float]]
    """Of a coded series, the values that enough people have."""


def fit_tails(values: pd.Series, people: pd.Series, min_group: int = MIN_GROUP_SIZE) -> Tails:
    person, numbers = pd.Series(pd.factorize(people)[0], values.index), values.to_numpy()
    each = values.groupby(person).agg(["min", "max", "median"])
    low, high = each["min"].nsmallest(min_group).iloc[-1], each["max"].nlargest(min_group).iloc[-1]
    if low > high:  # As with the weights of eight people: no value has five people on both sides.
        low = high = (low + high) / 2
    between_people = (each["median"] - each["median"].median()).abs().median() / np.log(2)
    lower, upper = each["median"].quantile([0.25, 0.75])
    is_ordinary = each["median"].between(lower - _FAR_OUT * (upper - lower), upper + _FAR_OUT * (upper - lower))
    # People who are unlike all others are no continuation of the tail, and would only stretch it.
    counted = numbers[is_ordinary.to_numpy()[person] | ((numbers >= low) & (numbers <= high))]
    tails = Tails(
        low=float(low),
        high=float(high),
        low_scale=_scale(-counted, -high, -low, between_people) if numbers.min() < low else 0.0,
        high_scale=_scale(counted, low, high, between_people) if numbers.max() > high else 0.0,
        step=resolution(numbers),
        low_share=share_of(values < low, person),
        high_share=share_of(values > high, person),
    )
    if (levels := common_levels(numbers, person.to_numpy(), min_group)) is not None:
        tails["levels"] = levels.tolist()
    return tails


def _scale(values: np.ndarray, low: float, high: float, otherwise: float) -> float:
    """The maximum-likelihood scale of an exponential, knowing of the values above `high` only how many they are."""
    beyond = int((values > high).sum())
    inside = np.sort(values[(values >= low) & (values <= high)])[-max(_WINDOW, 2 * beyond) :]
    if len(inside) < max(MIN_GROUP_SIZE, beyond) or inside[0] == high:
        return float(otherwise)
    scale = float(((inside - inside[0]).sum() + beyond * (high - inside[0])) / len(inside))
    # Where whole people lie beyond, the values just inside are a few people's too, who may be alike by chance.
    return max(scale, float(otherwise) / 2) if beyond > _WHOLE_PEOPLE * len(values) else scale


def redraw(values: pd.Series, tails: Tails, rng: np.random.Generator) -> pd.Series:
    numbers = values.to_numpy(copy=True)
    if "levels" in tails:
        levels = np.array(tails["levels"])
        nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, numbers)]
        return pd.Series(nearest, values.index).where(values.notna())
    for sign, bound, scale in ((-1, tails["low"], tails["low_scale"]), (1, tails["high"], tails["high_scale"])):
        beyond = np.flatnonzero(sign * values.to_numpy() > sign * bound)
        excess, which, counts = np.unique(
            sign * (values.to_numpy()[beyond] - bound), return_inverse=True, return_counts=True
        )
        tail = np.sort(rng.exponential(scale, len(beyond)))[counts.cumsum() - (counts + 1) // 2]
        shrunk = np.minimum(tail, excess * rng.uniform(*_SHRINK))
        numbers[beyond] = round_to(bound + sign * shrunk[which], tails["step"])
    return pd.Series(numbers, index=values.index)


def fenced(values: pd.Series, tails: Tails) -> pd.Series:
    """Real values, clipped where it should no longer matter how far out they lie."""
    if "levels" in tails:
        return values.clip(tails["levels"][0], tails["levels"][-1])
    fences = np.array([tails["low"] - _FENCE * tails["low_scale"], tails["high"] + _FENCE * tails["high_scale"]])
    return values.clip(*round_to(fences, tails["step"]))
