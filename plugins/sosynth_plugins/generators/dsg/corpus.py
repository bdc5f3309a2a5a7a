"""The training text as arrays: everyone's documents, one after another."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from sosynth.plugin import Array, Vocabulary

from .text import END, WRITTEN, Codebook

UNSCORED = -1
MOST_ROWS = 300_000
"""Training has no time to read more."""
PASSAGE = 100
"""The moments that are kept or left out together."""
HELD, MOST_HELD, LONGEST_HELD = 0.1, 128, 160
"""The share of the text that is held out, in so many blocks of so many characters at most."""
RARE = 10
"""A series with no more lines has none to spare."""
RUN_UP = 6
"""The most lines that are read before the one that a sequence jumps to."""


@dataclass(frozen=True)
class Corpus:
    text: Array
    """Code points."""
    targets: Array
    """The place in `WRITTEN` of the next character, or `UNSCORED` where that is part of a prompt."""
    line: Array
    """Of each character. The fields below have a row for each line."""
    starts: Array
    conditions: Array
    peers: Array
    """How many lines its series has."""
    shares: Array
    """The running sum of the chances to be jumped to, which favour rare series."""

    @classmethod
    def of(
        cls, frame: pd.DataFrame, codebook: Codebook, traits: Array, vocabulary: Vocabulary, rng: np.random.Generator
    ) -> Self:
        """`frame` is arranged."""
        lines, conditions, series, latest = [], [], [], defaultdict[int, dict[int, float]](dict)
        for each in codebook.lines(_excerpt(frame, rng), vocabulary):
            lines.append(each.prompt + (completion := codebook.compress(each)))
            conditions.append(each.conditions(traits, latest[each.person]))
            series.append(each.series[0])
            latest[each.person] |= codebook.scores(each, completion)
        text = np.fromiter(map(ord, "".join(lines) + END), np.int32)
        targets = pd.Index([*map(ord, WRITTEN)]).get_indexer(text[1:])
        sizes, peers = np.array([*map(len, lines)]), np.bincount(series)[series]
        shares = np.cumsum(peers**-0.5)
        line = np.repeat(np.arange(len(sizes)), sizes)
        return cls(text[:-1], targets, line, sizes.cumsum() - sizes, np.array(conditions), peers, shares / shares[-1])

    def hold_out(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The positions of some blocks, a column for each, and the targets without theirs."""
        size = int(np.clip(len(self.text) * HELD / 8, 1, LONGEST_HELD))
        blocks = len(self.text) // size
        chosen = rng.choice(blocks, min(int(blocks * HELD) + 1, MOST_HELD), replace=False)
        held, seen = chosen * size + np.arange(size)[:, None], self.targets.copy()
        seen[held[self.peers[self.line[held]] > RARE]] = UNSCORED
        return held, seen

    def places(self, count: int, rng: np.random.Generator) -> Array:
        """Where to start reading."""
        lines = np.searchsorted(self.shares, rng.random(count)) - rng.integers(RUN_UP, size=count)
        return self.starts[lines % len(self.starts)]


def _excerpt(frame: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Passages at random, and rather those with a rare series."""
    passage, series = frame["moment"].to_numpy() // PASSAGE, frame["series"].to_numpy()
    weights = np.bincount(passage, 1 / np.bincount(series)[series])
    order = np.argsort(rng.exponential(size=len(weights)) / weights)
    return frame[np.isin(passage, order[np.bincount(passage)[order].cumsum() <= MOST_ROWS])]
