"""How the budget is shared out. It depends only on public input and on noisy answers that were paid for."""

import math

import numpy as np

from sosynth.dp.budget import Budget
from sosynth.dp.curator import UNIT, noise_deviation, selection_threshold
from sosynth.dp.schema import Schema

COUNT = "How many people there are"
SELECTION = "Which series and attribute values there are"
RARER = "Which rarer attribute values and states there are"
SEARCH = "The size of each series' values, and its step"
SHAPES = "The distribution of each series' values"
PROFILES = "Times of day, and daily and weekly profiles"
TRAITS = "How people differ: attributes, levels, trends, spreads and amounts"
GROUPS = "How attributes go with all else"
LINKS = "How traits go together"

COUNT_SHARE = 0.01
_SELECTION_RANGE, _SELECTION_FACTOR = (0.06, 0.45), 6
"""The selection's share is the factor times the threshold that the whole budget would give, over the people."""
_RARE_SHARE, _RARER_RANGE = 0.05, (0.01, 0.08)
"""The second selection aims at a value that this share of the people have, within this range of the budget."""
_SEARCH_RANGE, _SEARCH_SIGNAL = (0.05, 0.6), 9
"""The search gets what makes the number of people this many times its noise, as a share of what is left."""
_SHAPES_RANGE, _SHAPES_FACTOR = (0.15, 0.35), 0.8
_LATER_WEIGHTS = {PROFILES: 0.08, TRAITS: 0.32, GROUPS: 0.35, LINKS: 0.25}


def selection_share(budget: Budget, people: float) -> float:
    """Few people need more of the budget before anything of theirs can be named."""
    lowest_threshold = selection_threshold(budget, 1) / UNIT
    return float(np.clip(_SELECTION_FACTOR * lowest_threshold / max(people, 1), *_SELECTION_RANGE))


def rarer_share(budget: Budget, people: float) -> float:
    """Nothing where even the most would find only what the first selection finds."""
    lowest_threshold = selection_threshold(budget, 1) / UNIT
    if lowest_threshold / math.sqrt(_RARER_RANGE[1]) > people / 3:
        return 0
    return float(np.clip((lowest_threshold / (_RARE_SHARE * people)) ** 2, *_RARER_RANGE))


def later_shares(budget: Budget, selection: float, people: float, schema: Schema) -> dict[str, float]:
    """What comes first matters most: without a series' size, nothing else about it is of use."""
    left, has_attributes = 1 - COUNT_SHARE - selection, bool(schema.categories or schema.numeric_attributes)
    needed = 2 * schema.quantities * (_SEARCH_SIGNAL * noise_deviation(budget, left) / max(people, 1)) ** 2
    search = left * float(np.clip(needed, *_SEARCH_RANGE))
    shapes = (left - search) * float(np.clip(_SHAPES_FACTOR * needed, *_SHAPES_RANGE))
    weights = {purpose: weight for purpose, weight in _LATER_WEIGHTS.items() if has_attributes or purpose != GROUPS}
    rest = (left - search - shapes) / math.fsum(weights.values())
    return {SEARCH: search, SHAPES: shapes} | {purpose: rest * weight for purpose, weight in weights.items()}
