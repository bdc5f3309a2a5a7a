"""N-Triples in chunks of a bounded size."""

from collections.abc import Iterable, Iterator


def in_chunks(ntriples: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Whole lines. A chunk is over `size` by less than one line."""
    pending = bytearray()
    for text in ntriples:
        view = memoryview(text)
        for start in range(0, len(view), size):
            pending += view[start : start + size]
            while end := pending.find(b"\n", size - 1) + 1:
                yield bytes(pending[:end])
                del pending[:end]
    if pending:
        yield bytes(pending)


def last_statement(chunk: bytes) -> list[tuple[str, str]]:
    """The subject and predicate of its last line, unless that subject is a blank node."""
    line = chunk[chunk.rfind(b"\n", 0, -1) + 1 :]
    if not line.startswith(b"<"):
        return []
    subject, predicate, _ = line.decode().split(None, 2)
    return [(subject, predicate)]
