"""N-Triples in parts of a bounded size."""

from collections.abc import Iterable, Iterator

import pyarrow as pa


def in_parts(pieces: Iterable[bytes | pa.Buffer], size: int) -> Iterator[bytes]:
    """Whole lines. A part is over `size` by less than one line."""
    pending = bytearray()
    for piece in pieces:
        view = memoryview(piece)
        for start in range(0, len(view), size):
            pending += view[start : start + size]
            while end := pending.find(b"\n", size - 1) + 1:
                yield bytes(pending[:end])
                del pending[:end]
    if pending:
        yield bytes(pending)


def last_statement(part: bytes) -> list[str]:
    """The subject and predicate of its last line, unless that has no name."""
    line = part[part.rfind(b"\n", 0, -1) + 1 :]
    return [b" ".join(line.split(None, 2)[:2]).decode()] if line.startswith(b"<") else []
