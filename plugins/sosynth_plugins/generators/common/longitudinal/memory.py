"""What a column knows of the columns before it in its row, and of the rows before it in its sequence."""

import numpy as np

from sosynth.plugin import Array
from sosynth_plugins.generators.common.arrays import lockstep

SCORE, DEVIATION, IS_ABSENT, IS_TIED = range(CODES := 4)
"""A value's codes: its normal score, its distance from what was expected, and whether it is absent or not free."""
CHANGE, EARLIER_CHANGE, SLOW_DEVIATION, SLOW_TIED, HAS_STARTED = range(CODES, MEMORY := CODES + 5)
"""A sequence's memory is the codes of its last row, with the deviation of its last free value, and these."""
_DEVIATION_ROWS, _TIED_ROWS = 5, 4
"""The time constants of the slow averages."""


def remember(memory: Array, codes: Array) -> Array:
    """The memory of sequences after one more row each."""
    after, free = memory.copy(), codes[:, IS_TIED] == 0
    after[:, :CODES] = codes
    after[:, DEVIATION] = np.where(free, codes[:, DEVIATION], memory[:, DEVIATION])
    after[:, CHANGE] = np.where(free & (memory[:, HAS_STARTED] > 0), codes[:, DEVIATION] - memory[:, DEVIATION], 0)
    after[:, EARLIER_CHANGE] = memory[:, CHANGE]
    after[:, SLOW_DEVIATION] += free * (codes[:, DEVIATION] - memory[:, SLOW_DEVIATION]) / _DEVIATION_ROWS
    after[:, SLOW_TIED] += (codes[:, IS_TIED] - memory[:, SLOW_TIED]) / _TIED_ROWS
    after[:, HAS_STARTED] = 1
    return after


def memories(codes: Array, sequence_id: Array) -> Array:
    """The memory before each row."""
    before = np.zeros((len(sequence_id), MEMORY), np.float32)
    memory = np.zeros((sequence_id.max() + 1, MEMORY), np.float32)
    for rows in lockstep(sequence_id):
        before[rows] = memory[sequence_id[rows]]
        memory[sequence_id[rows]] = remember(before[rows], codes[rows])
    return before
