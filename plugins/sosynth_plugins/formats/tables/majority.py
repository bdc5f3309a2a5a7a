"""A reading that most people agree on: disjoint groups of them are judged apart, and then vote on each choice.

One person is in one group, and so changes a choice only where the other groups are evenly split on it.
"""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

GROUPS = 5


def split_people(people: pd.Series | pd.DataFrame) -> list[np.ndarray]:
    """The rows of each group, some of which may have none. `people` says who each row is about, and alone decides."""
    group = pd.util.hash_pandas_object(people, index=False).to_numpy() % np.uint64(GROUPS)
    return [group == each for each in range(GROUPS)]


def majority(votes: Sequence[Any], voters: int) -> Any:
    """What more than half of the voters have in common, key by key, or `None`. Of numbers it is the median."""
    if len(votes) <= voters / 2:
        return None
    if isinstance(votes[0], dict):
        keys = dict.fromkeys(key for vote in sorted(votes, key=len, reverse=True) for key in vote)
        found = {key: majority([vote[key] for vote in votes if key in vote], voters) for key in keys}
        return {key: each for key, each in found.items() if each not in (None, [])}
    if isinstance(votes[0], list):
        # The channels of one column are told apart by their properties.
        keyed = [{each["property"] if isinstance(each, dict) else each: each for each in vote} for vote in votes]
        return list(majority(keyed, voters).values())
    if all(isinstance(vote, int | float) for vote in votes):
        return statistics.median_low(votes)
    return next((vote for vote in votes if votes.count(vote) > voters / 2), None)
