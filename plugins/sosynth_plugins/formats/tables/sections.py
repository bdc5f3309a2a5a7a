"""Finds where a text file holds several tables, one under another."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

SCAN_CHARACTERS = 2**22
MAX_SECTIONS = 10_000
_CONTEXT_CHARACTERS = 2**14
"""How far to look before and after an empty line."""
_TITLE_LINES = 3
_SEPARATOR = re.compile(r"[,;\t|]")
_NUMBER_CELL = r'(?:[^\n]*[,;\t|])?[ "]*[-+.]?\d'
_HAS_NUMBER = re.compile(_NUMBER_CELL)
_GAP = re.compile(rf'\n(?:[ \t,;|"]*+\n)++(?!{_NUMBER_CELL})')
"""Empty lines before a line in which no cell starts with a digit."""


@dataclass(frozen=True)
class Section:
    """A table with the title above it."""

    start: int = 0
    """In characters."""
    first_line: int = 1


def find_sections(stream: TextIO) -> list[Section]:
    """A table starts after an empty line, with any title lines and then a new header: names, and no numbers."""
    sections = [Section()]
    opening: list[str] = []
    offset, line, quotes = 0, 1, 0
    for text, first, last in _windows(stream):
        opening = opening or _lines_from(text, 0)
        counted = first
        for gap in _GAP.finditer(text, first):
            if gap.start() >= last or len(sections) > MAX_SECTIONS:
                break
            # A quoted cell may hold empty lines.
            quotes += text.count('"', counted, gap.end())
            line += text.count("\n", counted, gap.end())
            counted = gap.end()
            following = _lines_from(text, gap.end())
            start = offset + gap.end() - first
            if quotes % 2 == 0 and start > sections[-1].start and _starts_table(text, gap.start(), following, opening):
                sections.append(Section(start, line))
                opening = following
        step = 1 if last >= counted else -1
        low, high = sorted((counted, last))
        quotes += step * text.count('"', low, high)
        line += step * text.count("\n", low, high)
        offset += last - first
    return sections


def _windows(stream: TextIO) -> Iterator[tuple[str, int, int]]:
    """Consecutive stretches `text[first:last]` of the file, each with some context on either side."""
    text, first = stream.read(SCAN_CHARACTERS + _CONTEXT_CHARACTERS), 0
    while more := stream.read(SCAN_CHARACTERS):
        last = len(text) - _CONTEXT_CHARACTERS
        yield text, first, last
        first = min(last, _CONTEXT_CHARACTERS)
        text = text[last - first :] + more
    yield text, first, len(text)


def _lines_from(text: str, start: int) -> list[str]:
    return text[start : start + _CONTEXT_CHARACTERS].split("\n", _TITLE_LINES + 1)[: _TITLE_LINES + 1]


def _starts_table(text: str, gap: int, following: list[str], opening: list[str]) -> bool:
    """`opening` is how the table so far began: joined files repeat its header, and are one table."""
    rows = [[cell.strip(' "') for cell in _SEPARATOR.split(line.rstrip(',;\t| "'))] for line in following]
    titles = next((count for count, cells in enumerate(rows) if len(cells) > 1), None)
    if titles is None or following[titles] in opening or _HAS_NUMBER.match(following[titles]):
        return False
    if titles:
        return not any(line.count('"') % 2 for line in following[:titles])
    # With no title, a row of words may also be a row of data, or the units under a header.
    previous = text[text.rfind("\n", 0, gap) + 1 : gap]
    ends_block = _HAS_NUMBER.match(previous) or _SEPARATOR.split(previous)[0].rstrip(' "').endswith(":")
    return bool(ends_block) and all(rows[0]) and not re.search(r"\d", rows[0][0]) and "NA" not in rows[0]
