"""Batches of whole subjects, for work on more observations than fit in memory."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from sosynth.observations.frame import SERIES, record_starts

BATCH_ROWS = 2_000_000
"""What an import or an export works on at a time."""
FRAME_ROWS = 1_000_000
"""The same for fitting and evaluating, which need many times the memory of their rows."""


def pack(sizes: pd.Series, max_rows: int) -> pd.Series:
    """A batch number for each subject, in order. One who is larger than `max_rows` gets a batch alone."""
    numbers, batch, filled = [], 0, 0
    for size in sizes:
        if filled and filled + size > max_rows:
            batch, filled = batch + 1, 0
        numbers.append(batch)
        filled += size
    return pd.Series(numbers, index=sizes.index, dtype="int64")


class SubjectBatches:
    """Observations as frames of whole subjects, to be read any number of times. There is always at least one frame.

    Data that is not `is_split` is simply one frame. Larger data waits compressed, at a few bytes a row.
    """

    def __init__(self, read: Callable[[], Iterable[pd.DataFrame]], is_split: bool) -> None:
        self._read, self.is_split = read, is_split

    @classmethod
    def of(cls, frames: Iterable[pd.DataFrame]) -> "SubjectBatches":
        """No subject may be in two of the frames."""
        writer = BatchWriter()
        for frame in frames:
            writer.append(frame)
        return writer.finish()

    def __iter__(self) -> Iterator[pd.DataFrame]:
        is_empty = True
        for frame in self._read():
            if len(frame):
                is_empty = False
                yield frame
        if is_empty:
            yield frame

    def map(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "SubjectBatches":
        """Split data is changed each time that it is read. Pass the result to `of` to do that only once."""
        return SubjectBatches(lambda: map(change, self), True) if self.is_split else self.of(map(change, self))

    def of_subjects(self, names: Iterable[str]) -> "SubjectBatches":
        wanted = set(names)
        if wanted.issuperset(self.subjects):
            return self
        return self.map(lambda frame: frame[frame["subject"].isin(wanted)])

    def whole(self) -> pd.DataFrame:
        """All of it in memory, however large."""
        return _joined(list(self))

    @property
    def subjects(self) -> pd.Series:
        """Their names, in order of appearance."""
        return self.holders["subject"].drop_duplicates()

    @cached_property
    def holders(self) -> pd.DataFrame:
        """Who has which series: the distinct `subject`, `property` and `period`."""
        return _joined([frame.filter(["subject", *SERIES]).drop_duplicates() for frame in self])

    @cached_property
    def days(self) -> pd.Series:
        """By subject, in order of appearance, the number of days with data."""
        return pd.concat(frame["time"].dt.normalize().groupby(frame["subject"], sort=False).nunique() for frame in self)

    @cached_property
    def sizes(self) -> pd.DataFrame:
        """By subject, in order of appearance, the number of `rows` and of `records`."""

        def count(frame: pd.DataFrame) -> pd.DataFrame:
            subject, names = pd.factorize(frame["subject"])
            starts = record_starts(frame.reset_index(drop=True))
            return starts.groupby(subject).agg(rows="size", records="nunique").set_axis(names)

        return pd.concat(map(count, self))


class BatchWriter:
    """Gathers frames of whole subjects into batches of up to `FRAME_ROWS`. It never splits a frame."""

    def __init__(self) -> None:
        self._pending: list[pd.DataFrame] = []
        self._compressed: list[pa.Buffer] = []

    def append(self, frame: pd.DataFrame) -> None:
        pending = sum(map(len, self._pending))
        if pending and len(frame) and pending + len(frame) > FRAME_ROWS:
            self._compressed.append(_compressed(_joined(self._pending)))
            self._pending = []
        self._pending.append(frame)

    def finish(self) -> SubjectBatches:
        last, self._pending = _joined(self._pending), []
        if not self._compressed:
            return SubjectBatches(lambda: [last], False)
        return SubjectBatches(partial(_decompressed, [*self._compressed, _compressed(last)], last.dtypes), True)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def _compressed(frame: pd.DataFrame) -> pa.Buffer:
    """Times and keys rise in small steps, so their differences are stored. Other columns have few distinct values."""
    rising = [str(name) for name, dtype in frame.dtypes.items() if dtype.kind in "Mi"]
    output = pa.BufferOutputStream()
    pq.write_table(
        pa.Table.from_pandas(frame, preserve_index=False),
        output,
        compression="zstd",
        use_dictionary=list(frame.columns.difference(rising)),
        column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        write_statistics=False,
    )
    return output.getvalue()


def _decompressed(buffers: list[pa.Buffer], dtypes: pd.Series) -> Iterator[pd.DataFrame]:
    text = {pa.large_string(): dtypes["subject"]}
    for buffer in buffers:
        yield pq.ParquetFile(buffer).read().to_pandas(types_mapper=text.get).astype(dtypes)
