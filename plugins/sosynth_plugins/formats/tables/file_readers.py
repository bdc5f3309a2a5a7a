"""Delimited text, workbooks and Parquet as chunks of text cells. A reader knows nothing of headers."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Protocol, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from sosynth.plugin import ImportSettings, InputError, Source, unpacked_limit
from sosynth_plugins.formats.tables.column_names import is_header_like, subject_rank
from sosynth_plugins.formats.tables.sections import MAX_SECTIONS, Section, find_sections

TOP_ROWS = 200
"""How far down a header may stand."""
MAX_LINE = 2**20
MAX_WORKBOOK_BYTES = 2**30
MAX_SECTIONED_CHARACTERS = 2**30
MAX_SHEET_CELLS = 30_000_000
CHUNK_CHARACTERS = 2**22
CHUNK_CELLS = 500_000
SEPARATORS = ",;\t|"
_NOT_A_TABLE = re.compile(r"""\s*(\{|\[\s*([\[{"\]\d]|$)|<[?!]|<\w[^,;\t\n]*>)|[^\0]*\0\0""")
"""JSON, whether whole or broken, XML, and binary files."""


@dataclass
class CellChunk:
    """Consecutive rows, column by column."""

    columns: list[pa.Array]
    lines: np.ndarray
    overlong: Sequence[int] = ()
    """The lines that were left out for having more cells than the header."""


class FileReader(Hashable, Protocol):
    """One way to see a file, or a part of it, as rows of text cells."""

    @property
    def source(self) -> Source: ...

    @property
    def separator(self) -> str | None: ...

    @property
    def top(self) -> list[list[str]]:
        """The first rows, among which a header may stand."""

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        """The rows after the first `skip`, cut or padded to `width` cells."""


def chunk_of(rows: list[list[str]], lines: Sequence[int], width: int) -> CellChunk:
    fits = np.array([not "".join(row[width:]).strip() for row in rows], bool)
    padded = [row[:width] + [""] * (width - len(row)) for row, fit in zip(rows, fits, strict=True) if fit]
    cells, numbers = np.array(padded, object).reshape(-1, width), np.array(lines, int)
    return CellChunk([pa.array(each, pa.string()) for each in cells.T], numbers[fits], numbers[~fits].tolist())


@dataclass(frozen=True, eq=False)
class CsvReader:
    source: Source
    encoding: str | None
    separator: str
    section: Section = field(default_factory=Section)
    whole: str | None = field(default=None, repr=False)
    """The text of a file with several sections."""
    stop: int | None = None
    """Where in it this section ends."""
    top_rows: int = TOP_ROWS
    is_lenient: bool = False
    """Bytes that do not decode spoil their cell, and not the file."""

    @cached_property
    def top(self) -> list[list[str]]:
        # Only to find the header: `chunks` refuses what does not decode.
        head = self.source.head.decode(self.encoding or "utf-8-sig", errors="replace")
        if self.whole is not None:
            head = self.whole[self.section.start : min(self.stop or len(self.whole), self.section.start + len(head))]
        return list(islice(self._csv_rows(io.StringIO(head, newline=None)), self.top_rows))

    def earlier_rows(self) -> list[list[str]]:
        """The rows of the sections above this one, as far as they may be a preamble."""
        return list(self._csv_rows(io.StringIO((self.whole or "")[: min(self.section.start, MAX_LINE)])))

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with (
            _lenient_text(self.source, self.encoding) if self.is_lenient else self.source.text(self.encoding) as stream
        ):
            if self.whole is None:
                yield stream
                return
            text = self.whole[self.section.start : self.stop]
            if "\ufffd" in text:
                stream.read()
            yield io.StringIO(text)

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        with self._open() as stream:
            above = self._csv_rows(stream)
            list(islice(above, skip))
            line = self.section.first_line + above.line_num
            while text := stream.read(CHUNK_CHARACTERS):
                # Empty lines under the header would make Arrow give up on all the rest.
                line += len(text) - len(text := text.lstrip("\n"))
                text = (text + self._line(stream)).removesuffix("\n") + "\n"
                count = text.count("\n")
                if count * width > MAX_SHEET_CELLS:
                    raise InputError(
                        f"{self.source.name}:{line}: the rows from here on have far fewer cells than the header's "
                        f"{width:,}; check that it is a table"
                    )
                if (columns := self._regular(text, count, width)) or (columns := self._padded(text, count, width)):
                    yield CellChunk(columns, np.arange(line, line + count))
                else:
                    chunk, count = self._irregular(text, stream, line, width)
                    yield chunk
                line += count

    def _csv_rows(self, lines: Any) -> Any:
        return csv.reader(lines, delimiter=self.separator, skipinitialspace=True)

    def _line(self, stream: TextIO) -> str:
        line = stream.readline(MAX_LINE)
        if len(line) == MAX_LINE:
            raise InputError(f"{self.source.name}: a line is longer than the limit of 1 MiB; check that it is a table")
        return line

    def _regular(self, text: str, count: int, width: int) -> list[pa.Array] | None:
        """The columns, if every line is one row of the header's width. Arrow cannot tell the lines of other rows."""
        if '"' in text and f'{self.separator} "' in text:
            return None
        names = [str(position) for position in range(width)]
        # The empty line added here is a row of its own unless a quote is still open.
        data = text.encode() + b"\n"
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        return [each.combine_chunks()[:count] for each in table.columns] if len(table) == count + 1 else None

    def _padded(self, text: str, count: int, width: int) -> list[pa.Array] | None:
        """The same where only the last row is short, as when a program ends all others with a separator."""
        body = text.rstrip("\n")
        last = body[body.rfind("\n") + 1 :]
        lacking = width - 1 - last.count(self.separator)
        return self._regular(body + self.separator * lacking + text[len(body) :], count, width) if lacking > 0 else None

    def _irregular(self, text: str, stream: TextIO, first: int, width: int) -> tuple[CellChunk, int]:
        """Ragged rows and cells of several lines, with the number of lines used: the last row may outrun `text`."""

        def supply() -> Iterator[str]:
            yield from io.StringIO(text)
            yield from iter(lambda: self._line(stream), "")
            raise csv.Error

        reader, count = self._csv_rows(supply()), text.count("\n")
        rows, lines = [], []
        try:
            while reader.line_num < count:
                lines.append(first + reader.line_num)
                rows.append(next(reader))
                if not rows[-1]:
                    del rows[-1], lines[-1]
        except csv.Error as error:
            raise InputError(
                f"{self.source.name}:{lines[-1]}: a quote is never closed, or a cell is longer than the limit of "
                f"{csv.field_size_limit():,} characters; fix the line"
            ) from error
        return chunk_of(rows, lines, width), reader.line_num


@contextmanager
def _damage(source: Source, kind: str, *errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise InputError(f"{source.name}: cannot read the {kind} ({error}); save it again, or as CSV") from error


@dataclass(frozen=True, eq=False)
class SheetReader:
    source: Source
    name: str
    cells: Any
    top_rows: int = TOP_ROWS
    separator = None

    @cached_property
    def top(self) -> list[list[str]]:
        return list(islice(self._rows(), self.top_rows))

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        rest, line = islice(self._rows(), skip, None), skip + 1
        while rows := list(islice(rest, CHUNK_CELLS // width + 1)):
            yield chunk_of(rows, range(line, line + len(rows)), width)
            line += len(rows)

    def _rows(self) -> Iterator[list[str]]:
        # A workbook stores the ID 17 as 17.0.
        for row in self.cells.iter_rows():
            yield [str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell) for cell in row]


def _sheets(source: Source) -> list[SheetReader]:
    from python_calamine import CalamineError, CalamineWorkbook

    errors = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
    with _damage(source, "workbook", *errors), zipfile.ZipFile(source.path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return []
        _check_size(source, archive)
        with source.open() as stream, CalamineWorkbook.from_filelike(stream) as book:
            sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
        return [SheetReader(source, name, cells) for name, cells in sheets.items() if cells.height]


def _check_size(source: Source, archive: zipfile.ZipFile) -> None:
    """Sheets are held whole, as rectangles, so one stray cell far from the rest can take all memory."""
    limit = min(MAX_WORKBOOK_BYTES, unpacked_limit(source.path.stat().st_size))
    if sum(member.file_size for member in archive.infolist()) > limit:
        raise InputError(
            f"{source.name}: unpacks to more than {limit // 2**20:,} MiB, the limit for this workbook; save it as CSV"
        )
    cells = 0
    for member in archive.infolist():
        width = height = 0
        # Reading each member to its end also proves the size that the archive claims for it.
        with archive.open(member) as stream:
            while piece := stream.read(CHUNK_CHARACTERS):
                for letters in set(re.findall(rb' r="([A-Z]{1,3})\d', piece)):
                    width = max(width, sum((code - 64) * 26**location for location, code in enumerate(letters[::-1])))
                height = max([height, *map(int, set(re.findall(rb' r="[A-Z]*(\d{1,9})"', piece)))])
        cells += width * height
    if cells > MAX_SHEET_CELLS:
        raise InputError(
            f"{source.name}: its sheets span more than the limit of {MAX_SHEET_CELLS:,} cells; "
            "delete stray cells far from the table, or save it as CSV"
        )


@dataclass(frozen=True, eq=False)
class ParquetReader:
    source: Source
    separator = None

    @cached_property
    def top(self) -> list[list[str]]:
        with self._open() as file:
            return [file.schema_arrow.names]

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        line = 1
        with self._open() as file:
            for batch in file.iter_batches(CHUNK_CELLS // width + 1):
                flat = [pa.nulls(len(each)) if pa.types.is_nested(each.type) else each for each in batch.columns]
                yield CellChunk(
                    [each.cast(pa.string()).fill_null("") for each in flat], np.arange(line, line + len(batch))
                )
                line += len(batch)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        from pyarrow.parquet import ParquetFile

        if self.source.content is not None:
            yield ParquetFile(pa.BufferReader(self.source.content))
            return
        with _damage(self.source, "Parquet file", pa.ArrowException, OSError), ParquetFile(self.source.path) as file:
            about, limit = file.metadata, unpacked_limit(self.source.path.stat().st_size)
            size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
            if max(size, about.num_rows * about.num_columns) > limit:
                raise InputError(
                    f"{self.source.name}: unpacks to more than {limit // 2**20:,} MiB, the limit for a file of its "
                    "size; save it as CSV"
                )
            yield file


def candidate_readers(source: Source, settings: ImportSettings) -> Sequence[Sequence[FileReader]]:
    """For each sheet or section of the file, the ways in which it might be a table: one for each usual separator."""
    if source.head.startswith(b"PAR1"):
        return [[ParquetReader(source)]]
    status = source.path.stat()
    return _readers(source, settings.encoding, settings.per_person, (status.st_mtime_ns, status.st_size))


@lru_cache(maxsize=1)
def _readers(
    source: Source, encoding: str | None, per_person: bool, version: tuple[int, int]
) -> Sequence[Sequence[FileReader]]:
    """Cached, since every table importer looks at every file, and finding its parts means reading all of it."""
    if source.head.startswith(b"PK\x03\x04"):
        is_workbook = re.search(rb"\[Content_Types\]\.xml|_rels/|xl/work", source.head)
        sheets = _sheets(source) if is_workbook else []
        return [(per_person and _down_to_header([sheet])) or [sheet] for sheet in sheets]
    head = source.head.decode(encoding or "utf-8-sig", errors="replace")
    if _NOT_A_TABLE.match(head.partition("\n")[0] if per_person else head):
        return []
    lenient = [CsvReader(source, encoding, separator, is_lenient=True) for separator in SEPARATORS]
    if per_person and (keyed := _down_to_header(lenient)):
        return [keyed]
    separators = [each for each in SEPARATORS if each in head] or [","]
    with _lenient_text(source, encoding) as stream:
        sections = find_sections(stream)
    whole = _whole_text(source, encoding, sections) if sections[1:] else None
    stops = [*(section.start for section in sections[1:]), None]
    return [
        [
            CsvReader(source, encoding, separator, section, whole, stop, is_lenient=per_person)
            for separator in separators
        ]
        for section, stop in zip(sections, stops, strict=True)
    ]


def _down_to_header(readers: Sequence[CsvReader | SheetReader]) -> list[FileReader]:
    """If there is a header with a column of subjects: its reader, made to show nobody's cells in its `top`.

    Formats and headers are recognised from `top`, so no person under that header can change them. The first row of
    names gives the separator.
    """
    named = [
        (row, -len(cells), position)
        for position, reader in enumerate(readers)
        for row, cells in enumerate(reader.top)
        if is_header_like(cells)
    ]
    reader = readers[min(named, default=(0, 0, 0))[2]]
    for row, cells in enumerate(reader.top):
        if is_header_like(cells) and any(map(subject_rank, cells)) and not cells[0].rstrip().endswith(":"):
            return [replace(reader, top_rows=row + 1)]
    return []


@contextmanager
def _lenient_text(source: Source, encoding: str | None) -> Iterator[TextIO]:
    """For looking at a file that may be no table. `CsvReader.chunks` refuses what does not decode."""
    with source.open() as raw, io.TextIOWrapper(raw, encoding or "utf-8-sig", errors="replace") as stream:
        yield stream


def _whole_text(source: Source, encoding: str | None, sections: list[Section]) -> str:
    with _lenient_text(source, encoding) as stream:
        text = stream.read(MAX_SECTIONED_CHARACTERS + 1)
    if len(text) > MAX_SECTIONED_CHARACTERS or len(sections) > MAX_SECTIONS:
        raise InputError(
            f"{source.name}:{sections[1].first_line}: another table starts here, and a file of several tables is "
            f"limited to {MAX_SECTIONS:,} of them and 1 GiB; save each table as a file of its own"
        )
    return text
