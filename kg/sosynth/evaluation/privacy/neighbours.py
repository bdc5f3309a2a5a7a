"""Nearest neighbours by matrix products, in pieces, so that memory stays small."""

import numpy as np

from sosynth.evaluation.statistics import Array

_CELLS = 1 << 20
_ROUNDING = 1e-5
"""Added to each column's squared difference, so that the error of single precision never looks like nearness."""


def nearest_two(queries: Array, known: Array, own: Array | None = None, sliding: bool = False) -> tuple[Array, Array]:
    """Each query's Euclidean distance to the nearest and the second nearest row of `known`, leaving out row `own`.

    With `sliding`, the rows are successive windows on one sequence. They are compared about their own means, and
    rows that overlap count as one.
    """
    width = known.shape[1]

    def centred(rows: Array) -> Array:
        return np.asarray(rows - rows.mean(axis=1, keepdims=True) if sliding else rows, np.float32)

    queries, block = centred(queries), width if sliding else 1
    # With a last column for the rows' squared lengths, one product gives the distances less a constant.
    weights = np.column_stack([-2 * queries, np.ones(len(queries), np.float32)]).T
    step = block * max(1, _CELLS // block // max(len(queries), 1))
    each, candidates, positions = np.arange(len(queries)), [], []
    for start in range(0, len(known), step):
        rows = centred(known[start : start + step])
        padded = np.zeros((-(-len(rows) // block) * block, width + 1), np.float32)
        padded[: len(rows), :-1], padded[: len(rows), -1], padded[len(rows) :, -1] = rows, (rows**2).sum(axis=1), 1e30
        if sliding:
            squares = (padded @ weights).reshape(len(padded) // block, block, len(queries)).min(axis=1).T.copy()
        else:
            squares = weights.T @ padded.T
        if own is not None:
            for near in (-1, 0, 1) if sliding else (0,):
                position = (own - start) // block + near
                inside = (position >= 0) & (position < squares.shape[1])
                squares[each[inside], position[inside]] = np.inf
        for _ in range(4 if sliding else 2):  # The best block may have a neighbour on either panel.
            best = squares.argmin(axis=1)
            candidates.append(squares[each, best])
            positions.append(best + start // block)
            squares[each, best] = np.inf
    found, position = np.array(candidates, float), np.array(positions)
    apart = np.abs(position - position[found.argmin(axis=0), each]) > sliding
    pair = np.array([found.min(axis=0), np.where(apart, found, np.inf).min(axis=0)]) + (queries**2).sum(axis=1)
    nearest, second = np.sqrt(np.maximum(pair, 0) + _ROUNDING * width)
    return nearest, second
