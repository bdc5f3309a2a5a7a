"""The random streams of one seed. They are independent, so that, for one, every generator gets the same split."""

from enum import IntEnum

import numpy as np

from sosynth.errors import UsageError

MAX_SEED = 2**63 - 1


class Purpose(IntEnum):
    """A purpose keeps its number, or every seed would give other rows."""

    HOLDOUT = 0
    FIT = 1
    PLAN = 2
    SAMPLE = 3
    DISCLOSURE = 4


def check_seed(seed: int) -> None:
    if not 0 <= seed <= MAX_SEED:
        raise UsageError(f"--seed is a whole number from 0 to {MAX_SEED}")


def random_stream(seed: int, purpose: Purpose = Purpose.SAMPLE, *batch: int) -> np.random.Generator:
    check_seed(seed)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(purpose), *batch)))
