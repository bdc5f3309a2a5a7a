"""Times as numbers, counted from `FRESH_START`."""

import numpy as np
import pandas as pd

from sosynth.plugin import FRESH_START, Array

DAY_SECONDS = 86_400
HOUR = 3600
MICRO = 1_000_000


def microseconds(times: pd.Series) -> Array:
    """Since `FRESH_START`."""
    return (times.to_numpy("datetime64[us]") - FRESH_START.to_datetime64()).astype("timedelta64[us]").astype(np.int64)


def clock_times(seconds: Array) -> Array:
    """Seconds since `FRESH_START` as times. NaN gives NaT."""
    return FRESH_START.to_datetime64().astype("datetime64[us]") + np.round(seconds * MICRO).astype("timedelta64[us]")
