"""A new part, gated and encoded batch by batch before any lock is taken."""

import hashlib
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from sosynth.errors import SosynthError
from sosynth.executor import LOCAL, Executor
from sosynth.mapping import parquet
from sosynth.mapping.columns import optional_texts
from sosynth.mapping.iris import PartIris
from sosynth.mapping.observations import interval_tables
from sosynth.mapping.parquet import EncodedBatch, EncodedTable
from sosynth.mapping.summaries import series_statistics, series_table, total_table
from sosynth.mapping.tables import NUMBERS_PER_BATCH, SubjectRows, node_tables
from sosynth.observations.batches import pack
from sosynth.observations.frame import COLUMNS, Kind, kind_of
from sosynth.observations.totals import day_totals
from sosynth.observations.vocabulary import Vocabulary
from sosynth.repository.gate import Flags, gate_tables

FILE_ROWS = 250_000
"""Observations in one file, and in one task of a cluster. A larger subject has a file alone."""
_SPOOLED_IN_MEMORY = 64 * 2**20


class Extent:
    """The kind and the subjects of a data set that is seen batch by batch."""

    def __init__(self) -> None:
        self.subjects: set[str] = set()
        self._batches: list[tuple[Kind, int, int]] = []

    def add(self, frame: pd.DataFrame) -> None:
        names = frame["subject"].unique()
        self.subjects.update(names)
        self._batches.append((kind_of(frame), len(frame), len(names)))

    @property
    def kind(self) -> Kind:
        sizes = pd.DataFrame(self._batches, columns=["kind", "rows", "subjects"]).groupby("kind").sum()
        shares = (sizes / sizes.sum()).reindex(["gait", "home", "daily"], fill_value=0)
        if shares.at["gait", "rows"] > 0.5:
            return "gait"
        if shares.at["home", "subjects"] >= 0.5:
            return "home"
        return "daily" if shares.at["daily", "rows"] == 1 else "series"


class StagedGraph:
    """Parquet that waits in memory or, past a size, in a file with no name, which not even a kill leaves behind."""

    def __init__(self, iri: str, iris: PartIris, series_table_name: str) -> None:
        self.iri, self.iris, self.observations = iri, iris, 0
        self._series_table_name = series_table_name
        self._statistics: list[pa.Table] = []
        self._spans: list[dict[str, tuple[int, int, EncodedTable]]] = []
        self._spool = tempfile.SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)

    def append(self, batch: EncodedBatch, statistics: pa.Table) -> None:
        try:
            spans = {
                name: (self._spool.seek(0, 2), self._spool.write(table.content), table._replace(content=b""))
                for name, table in batch.items()
            }
        except OSError as error:
            remedy = "check its free space, or set TMPDIR to another folder"
            raise SosynthError(f"{tempfile.gettempdir()}: cannot write there ({error.strerror}); {remedy}") from error
        self._spans.append(spans)
        self._statistics.append(statistics)
        self.observations += sum(statistics["count"].to_pylist())

    def batches(self) -> Iterator[EncodedBatch]:
        """The last holds the series, which sum up the others."""
        for spans in self._spans:
            yield {
                name: table._replace(content=self._read(start, size)) for name, (start, size, table) in spans.items()
            }
        if self.observations:
            yield {self._series_table_name: parquet.encode(series_table(self._statistics))}

    def _read(self, start: int, size: int) -> bytes:
        self._spool.seek(start)
        return self._spool.read(size)


class StagedPart:
    """Call `add` for each batch of whole subjects, and then `write.write_part` in a transaction."""

    def __init__(self, iris: PartIris, vocabulary: Vocabulary, executor: Executor = LOCAL) -> None:
        self.iris, self._vocabulary, self._executor = iris, vocabulary, executor
        self.main = StagedGraph(iris.part, iris, "series")
        self.implausible = StagedGraph(iris.implausible_graph, iris, "implausible_series")
        self.extent = Extent()
        self.properties: set[str] = set()
        """Their IRIs."""
        self._digests: list[str] = []
        self._batches = 0

    @property
    def observations(self) -> int:
        return self.main.observations + self.implausible.observations

    @property
    def graphs(self) -> list[StagedGraph]:
        return [self.main, self.implausible] if self.implausible.observations else [self.main]

    @property
    def digest(self) -> str:
        """A hash of the content alone, so the same rows give the same hash in any workspace."""
        return (
            self._digests[0]
            if len(self._digests) == 1
            else hashlib.sha256(" ".join(self._digests).encode()).hexdigest()
        )

    def add(self, rows: SubjectRows) -> Flags:
        """Where the gate finds a violation, none of the rows is added."""
        labels, first = rows.frame.index, self.observations
        positioned = replace(rows, frame=rows.frame.set_axis(pd.RangeIndex(first, first + len(labels))))
        tasks = enumerate(_split(positioned), self._batches)
        encoded = list(self._executor.map_in_threads(partial(_encode, self.iris, self._vocabulary), tasks))

        def relabelled(messages: Sequence[pd.Series]) -> pd.Series:
            found = pd.concat(messages).sort_index()
            return found.set_axis(labels[found.index - first])

        flags = Flags(
            relabelled([each.flags.violations for each in encoded]),
            relabelled([each.flags.warnings for each in encoded]),
        )
        if flags.violations.empty:
            for each in encoded:
                for graph, (batch, statistics) in zip((self.main, self.implausible), each.graphs, strict=True):
                    graph.append(batch, statistics)
                    self.properties.update(statistics["property"].to_pylist())
            self._batches += len(encoded)
            self._digests.append(_digest(rows))
            self.extent.add(rows.frame)
        return flags


@dataclass(frozen=True)
class _Encoded:
    flags: Flags
    graphs: Sequence[tuple[EncodedBatch, pa.Table]] = ()
    """For the main and the implausible graph: the tables, and the statistics of the series."""


def _split(rows: SubjectRows) -> Iterator[SubjectRows]:
    """Into files' worth, sorted by subject, so that reading a few subjects skips most row groups."""
    codes, names = pd.factorize(rows.frame["subject"], sort=True)
    order = np.argsort(codes, kind="stable") if (np.diff(codes) < 0).any() else None
    numbers = pack(pd.Series(np.bincount(codes, minlength=len(names)), index=names), FILE_ROWS)
    sizes = np.bincount(numbers.to_numpy()[codes], minlength=1)

    def own(table: pd.DataFrame, subjects: pd.Index | pd.Series, number: int) -> pd.DataFrame:
        """What is said of a subject who has no rows goes into the first file."""
        return table if len(sizes) == 1 else table[numbers.reindex(subjects, fill_value=0).to_numpy() == number]

    for number, (start, end) in enumerate(zip(sizes.cumsum() - sizes, sizes.cumsum(), strict=True)):
        yield SubjectRows(
            rows.frame.iloc[start:end] if order is None else rows.frame.take(order[start:end]),
            own(rows.attributes, rows.attributes.index, number),
            {name for name in numbers.index[numbers == number] if name in rows.nominal},
            own(rows.earlier, rows.earlier["subject"], number),
            None if rows.totals is None else own(rows.totals, rows.totals["subject"], number),
        )


def _encode(iris: PartIris, vocabulary: Vocabulary, task: tuple[int, SubjectRows]) -> _Encoded:
    """A cluster's worker can do this."""
    number, rows = task
    frame, tables = rows.frame, node_tables(rows, number)
    if "warning" in frame:
        flags = Flags(frame["warning"][:0], frame["warning"][frame["warning"] != ""])
    else:
        flags = gate_tables(tables, iris, vocabulary)
    if len(flags.violations):
        return _Encoded(flags)

    is_implausible = frame.index.isin(flags.warnings.index)
    implausible = {"observations": tables["observations"].slice(0, 0)}
    plausible = frame[~is_implausible] if is_implausible.any() else frame
    if is_implausible.any():
        flagged = tables["observations"].filter(is_implausible)
        messages = optional_texts(flags.warnings[frame.index[is_implausible]])
        implausible["observations"] = flagged.set_column(flagged.column_names.index("warning"), "warning", messages)
        tables["observations"] = tables["observations"].filter(~is_implausible)
    totals = day_totals(plausible, vocabulary) if rows.totals is None else rows.totals
    if len(totals):
        tables["totals"] = total_table(totals, number * NUMBERS_PER_BATCH)
        tables |= interval_tables(*(tables[name] for name in ("intervals", "totals") if name in tables))

    def encoded(own: dict[str, pa.Table]) -> tuple[EncodedBatch, pa.Table]:
        files = {name: parquet.encode(table) for name, table in own.items() if len(table)}
        return files, series_statistics(own["observations"])

    return _Encoded(flags, [encoded(tables), encoded(implausible)])


def _digest(rows: SubjectRows) -> str:
    digest = hashlib.sha256(rows.attributes.sort_index().to_csv().encode())
    for name in COLUMNS:
        column = rows.frame[name]
        if column.dtype.kind in "fM":
            digest.update((column.fillna(np.nan) if column.dtype.kind == "f" else column).to_numpy().tobytes())
        else:
            codes, texts = pd.factorize(column)
            digest.update(codes.astype("<i8").tobytes() + "\0".join(texts).encode())
    return digest.hexdigest()
