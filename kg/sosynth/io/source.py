"""The files that a user hands to `import`, with gzip undone."""

import gzip
import hashlib
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any, TextIO

from sosynth.errors import InputError
from sosynth.io.atomic import sha256

MAX_BYTES = 32 * 2**30
"""The most that one file may hold, once unpacked."""
MAX_EXPANSION = 300
"""The most that an archive may grow when unpacked, beyond its first `FREE_BYTES`. Recordings grow up to 50 times."""
FREE_BYTES = 64 * 2**20
HEAD_BYTES = 64 * 2**10


def unpacked_limit(packed_bytes: int) -> int:
    """How many bytes an archive of this size may unpack to."""
    return min(MAX_BYTES, FREE_BYTES + MAX_EXPANSION * packed_bytes)


@dataclass(frozen=True)
class Source:
    """One input file."""

    path: Path
    content: bytes | None = field(default=None, compare=False, repr=False)
    """The bytes, where the input is held in memory, as a DataFrame is. `path` is then only a name."""

    @property
    def name(self) -> str:
        """For messages."""
        return str(self.path)

    def digest(self) -> str:
        """The SHA-256 of the bytes as they are stored."""
        return sha256(self.path) if self.content is None else hashlib.sha256(self.content).hexdigest()

    @cached_property
    def head(self) -> bytes:
        """The first 64 KiB, unpacked, for recognising a format."""
        with self.open() as stream:
            return stream.read(HEAD_BYTES)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """The file's bytes, unpacked if it is gzipped."""
        if self.content is not None:
            yield io.BytesIO(self.content)
            return
        try:
            size = self.path.stat().st_size
            if size > MAX_BYTES:
                raise InputError(f"{self.name}: larger than the limit of {MAX_BYTES // 2**30} GiB; split it")
            with self.path.open("rb") as stream:
                if stream.peek(2)[:2] == b"\x1f\x8b":
                    yield io.BufferedReader(_Bounded(gzip.GzipFile(fileobj=stream), unpacked_limit(size), self.name))
                else:
                    yield stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip data is damaged or cut short ({error}); copy it again") from error
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror or error}; check the path and its permissions") from error

    @contextmanager
    def text(self, encoding: str | None = None) -> Iterator[TextIO]:
        """The file's text, in UTF-8 unless the user named another encoding. Pass `ImportSettings.encoding`."""
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, encoding=encoding or "utf-8-sig")
            except UnicodeError as error:
                raise InputError(
                    f"{self.name}: not {encoding or 'UTF-8'} text; save it as UTF-8, "
                    "or name its encoding, as in --encoding cp1252 or --encoding utf-16"
                ) from error


class _Bounded(io.RawIOBase):
    def __init__(self, stream: gzip.GzipFile, limit: int, name: str) -> None:
        self._stream, self._limit, self._name = stream, limit, name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._stream.readinto(buffer)
        if self._stream.tell() > self._limit:
            raise InputError(
                f"{self._name}: unpacks to more than {self._limit // 2**20:,} MiB, the limit for an archive of its "
                "size; if that is expected, unpack it and import the plain file"
            )
        return count
