"""ROCKET (Dempster, Petitjean and Webb, 2020) for the eight phases of a stride.

On so short a series all kernels together are one matrix product, so it needs no compiler.
"""

import numpy as np

from sosynth.evaluation.statistics import Array


def kernels(channels: int, length: int, count: int = 500) -> tuple[Array, Array]:
    """Centred random weights (kernel, channel, tap), each on a random subset of the channels, and their biases."""
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(count, channels, min(7, length)))
    used = 2 ** rng.uniform(0, np.log2(channels + 1), (count, 1)) // 1
    weights *= (rng.random((count, channels)).argsort(axis=1) < used)[:, :, None]
    return weights - weights.mean(axis=2, keepdims=True), rng.uniform(-1, 1, count)


def rocket(curves: Array) -> Array:
    """For (series, channel, step), each zero-padded kernel's largest response and its share of positive ones."""
    count, channels, length = curves.shape
    weights, biases = kernels(channels, length)
    taps = weights.shape[2]
    bands = np.stack([np.eye(length, k=taps // 2 - tap) for tap in range(taps)])
    matrix = np.einsum("kct,tio->ciok", weights, bands).reshape(channels * length, -1).astype(np.float32)
    responses = (curves.reshape(count, channels * length).astype(np.float32) @ matrix).reshape(
        count, length, len(biases)
    )
    responses += biases.astype(np.float32)
    return np.hstack([responses.max(axis=1), (responses > 0).mean(axis=1, dtype=np.float32)])
