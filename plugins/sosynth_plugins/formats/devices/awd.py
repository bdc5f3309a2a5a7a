"""Actiwatch's AWD files: seven lines of header, and then a line for each epoch."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import Source
from sosynth_plugins.formats.tables.file_readers import CHUNK_CHARACTERS, MAX_LINE, CellChunk
from sosynth_plugins.formats.tables.output import OutputTable

HEADER_LINES = 7
"""The name, the date, the time, the code of the epoch, the age, the serial number and the sex."""
COLUMNS = ("Activity", "Channel", "Marker")
EPOCH_SECONDS = {"1": 15, "2": 30, "4": 60, "8": 120, "20": 300, "81": 2, "C1": 5, "C2": 10}
_START = re.compile(r".*\n *\d\d?-\w{3}-\d{2,4} *\n *\d\d?:\d\d.*\n *\w\w? *\n")


@dataclass(frozen=True, eq=False)
class AwdReader:
    source: Source
    encoding: str | None
    separator = ","

    @cached_property
    def top(self) -> list[list[str]]:
        """The header and the first epoch, or nothing if this is no AWD file."""
        text = self.source.head[:1024].decode(self.encoding or "utf-8-sig", errors="replace").replace("\r", "")
        return [[line] for line in text.split("\n")[: HEADER_LINES + 1]] if _START.match(text) else []

    def chunks(self, skip: int, width: int) -> Iterator[CellChunk]:
        with self.source.text(self.encoding) as stream:
            list(islice(iter(lambda: stream.readline(MAX_LINE), ""), skip))
            line = skip + 1
            while text := stream.read(CHUNK_CHARACTERS):
                lines = pc.split_pattern((text + stream.readline(MAX_LINE)).removesuffix("\n"), "\n").values
                lines = pc.ascii_rtrim_whitespace(lines)
                marker = pc.if_else(pc.equal(lines, ""), "", pc.ends_with(lines, "M").cast(pa.int8()).cast(pa.string()))
                padded = pc.binary_join_element_wise(pc.ascii_rtrim(lines, "M"), "", ",")
                halves = pc.split_pattern(padded, ",", max_splits=1).values
                columns = [halves[::2], pc.ascii_rtrim(halves[1::2], ","), marker]
                yield CellChunk(columns, np.arange(line, line + len(lines)))
                line += len(lines)


def write_awd(path: Path, tables: list[OutputTable]) -> None:
    (table,) = tables
    activity, channel, marker = (table.cells[name] for name in COLUMNS)
    lines = activity + (" , " + channel).where(channel != "", "") + np.where(marker == "1", " M", "")
    path.write_text("\r\n".join([*(row[0] for row in table.preamble), *lines, ""]), "utf-8", newline="")
