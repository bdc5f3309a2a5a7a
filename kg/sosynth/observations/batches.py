"""Batches of whole subjects, for work on more observations than fit in memory."""

import pandas as pd

BATCH_ROWS = 2_000_000


def pack(sizes: pd.Series, max_rows: int) -> pd.Series:
    """A batch number for each subject, in order. One who is larger than `max_rows` gets a batch alone."""
    numbers, batch, filled = [], 0, 0
    for size in sizes:
        if filled and filled + size > max_rows:
            batch, filled = batch + 1, 0
        numbers.append(batch)
        filled += size
    return pd.Series(numbers, index=sizes.index, dtype="int64")
