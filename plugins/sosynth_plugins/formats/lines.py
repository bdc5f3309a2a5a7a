"""Text files as blocks of lines, for formats that are too loose for a CSV parser."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sosynth.plugin import TEXT, ImportSettings, InputError, Source

BLOCK_CHARACTERS = 4 * 2**20
MAX_LINE = 2**15


def head_text(source: Source, settings: ImportSettings) -> str:
    """The start of the file, for recognising a format. Reading is what reports a wrong encoding."""
    return source.head.decode(settings.encoding or "utf-8", errors="ignore").replace("\0", "").lstrip("\ufeff")


def head_lines(source: Source, settings: ImportSettings) -> list[str]:
    """Those of its lines that hold more than separators."""
    return [line.strip() for line in head_text(source, settings).splitlines() if line.strip(" \t,;")]


def line_blocks(source: Source, settings: ImportSettings) -> Iterator[pd.Series]:
    """The lines that hold more than separators, indexed by line number."""
    first = 1
    with source.text(settings.encoding) as stream:
        while text := stream.read(BLOCK_CHARACTERS):
            text += stream.readline(MAX_LINE + 1)
            pieces = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
            lines = pd.Series(pd.array(pieces, TEXT), index=pd.RangeIndex(first, first + len(pieces)))
            if (long := lines.str.len() > MAX_LINE).any():
                raise InputError(
                    f"{source.name}:{long.idxmax()}: a line longer than the limit of {MAX_LINE:,} characters; "
                    "check that this is the right file"
                )
            first += len(lines)
            yield lines[lines.str.strip(" \t,;") != ""]
