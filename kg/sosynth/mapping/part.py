"""A part of a data set: its rows with all that is said about them, and its two graphs."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.mapping.iris import Iris
from sosynth.mapping.observations import INTERVAL, interval_blocks, observation_blocks
from sosynth.mapping.occurrences import Occurrences, occurrences
from sosynth.mapping.subjects import subject_blocks
from sosynth.mapping.summaries import series_blocks, total_blocks
from sosynth.observations.frame import COLUMNS, SERIES, as_frame
from sosynth.rdf.triples import Block, describe, join, strings

Piece = Callable[[], Iterable[Block]]
"""Makes some of a graph's triples when called, which a cluster's worker can do too."""

_CHECKED_ROWS = 250_000
_STORED_ROWS = 25_000
"""Few enough that an observation's triples reach the store in one batch, which then keeps its IRI once."""


@dataclass(frozen=True)
class PartData:
    """What one write puts in the store."""

    frame: pd.DataFrame
    """Indexed by position."""
    iris: Iris
    attributes: pd.DataFrame = field(default_factory=pd.DataFrame)
    nominal: Collection[str] = ()
    """The subjects whose dates are nominal."""
    earlier: pd.DataFrame = field(default_factory=lambda: as_frame({}))
    """The rows of the data set's earlier parts."""

    @cached_property
    def _occurrences(self) -> Occurrences:
        return occurrences(self.frame, self.iris)

    @cached_property
    def _shared(self) -> list[Block]:
        subjects = subject_blocks(self.frame, self.earlier, self.attributes, self.nominal, self.iris)
        return [*subjects, *self._occurrences.blocks]

    def described(self) -> Iterator[Piece]:
        """The observations, each with the nodes that it points to, which is what the gate checks."""
        for chunk in _chunks(np.arange(len(self.frame)), _CHECKED_ROWS):
            yield partial(_described, self._shared, self.frame.iloc[chunk], self.iris, self._during(chunk))

    def main_graph(self, implausible: np.ndarray, totals: pd.DataFrame) -> Iterator[Piece]:
        series = series_blocks(self.frame[[*SERIES, "value"]][~implausible], self.iris, "series")
        yield partial(list, [*self._shared, *series, *total_blocks(totals, self.iris)])
        intervals = self.frame.loc[self.frame["end"].notna(), INTERVAL].drop_duplicates()
        for chunk in _chunks(np.arange(len(intervals)), _STORED_ROWS):
            yield partial(interval_blocks, intervals.iloc[chunk], self.iris)
        yield from self._observations(np.flatnonzero(~implausible))

    def implausible_graph(self, warnings: pd.Series) -> Iterator[Piece]:
        """`warnings` holds a message for each implausible row, by position."""
        series = series_blocks(self.frame.loc[warnings.index], self.iris, "implausible-series")
        messages = describe(self.iris.local("o", warnings.index.to_numpy()), {"sos:warning": strings(warnings)})
        yield partial(list, [*series, *messages])
        yield from self._observations(warnings.index.to_numpy())

    def digest(self) -> str:
        """A hash of the content alone, so the same rows give the same hash in any workspace."""
        digest = hashlib.sha256(self.attributes.sort_index().to_csv().encode())
        for name in COLUMNS:
            column = self.frame[name]
            if column.dtype.kind in "fM":
                digest.update((column.fillna(np.nan) if column.dtype.kind == "f" else column).to_numpy().tobytes())
            else:
                codes, texts = pd.factorize(column)
                digest.update(codes.astype("<i8").tobytes() + "\0".join(texts).encode())
        return digest.hexdigest()

    def _during(self, positions: np.ndarray) -> pa.Array:
        return self._occurrences.during.take(positions)

    def _observations(self, positions: np.ndarray) -> Iterator[Piece]:
        for chunk in _chunks(positions, _STORED_ROWS):
            # Plain terms, since each piece would otherwise carry the terms of all of them.
            yield partial(observation_blocks, self.frame.iloc[chunk], self.iris, join(self._during(chunk)))


def _chunks(positions: np.ndarray, size: int) -> list[np.ndarray]:
    """At least one, which may be empty."""
    return np.split(positions, range(size, len(positions), size))


def _described(shared: list[Block], rows: pd.DataFrame, iris: Iris, during: pa.Array) -> list[Block]:
    return [*shared, *interval_blocks(rows, iris), *observation_blocks(rows, iris, during)]
