"""How the metrics treat data that is too little or too constant for them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


@contextmanager
def quietly() -> Iterator[None]:
    """Empty and constant columns give NaN with no warning, which becomes a metric's `unknown`."""
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
        yield
