"""A data graph on disk: a folder with a Parquet file for each table and batch, and a manifest. It never changes."""

import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from sosynth.mapping import parquet
from sosynth.mapping.iris import PartIris
from sosynth.mapping.parquet import EncodedBatch
from sosynth.store.embedded.errors import DamagedFileError

_MANIFEST = "manifest.json"


class GraphFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def write(self, graph: str, iris: PartIris, batches: Iterable[EncodedBatch]) -> None:
        self.path.mkdir()
        entries = []
        for number, batch in enumerate(batches):
            for name, table in batch.items():
                _write_durably(self.file(name, number), table.content)
            entries.append(
                {
                    name: {"rows": table.rows, "nulls": table.nulls, "crc32": zlib.crc32(table.content)}
                    for name, table in batch.items()
                }
            )
        manifest = {"graph": graph, **iris._asdict(), "batches": entries}
        _write_durably(self.path / _MANIFEST, json.dumps(manifest | {"sha256": _digest(manifest)}).encode())

    @property
    def iris(self) -> PartIris:
        return PartIris(self._manifest["part"], self._manifest["scope"])

    @property
    def batches(self) -> list[dict[str, dict[str, Any]]]:
        """For each batch and table: its `rows`, the `nulls` in each column, and its file's `crc32`."""
        return self._manifest["batches"]

    def file(self, table: str, batch: int) -> Path:
        return self.path / f"{table}-{batch}.parquet"

    def verify(self, table: str, batch: int) -> None:
        """DuckDB reads no checksums, so a flipped bit would give another answer."""
        file = self.file(table, batch)
        status = file.stat() if file.exists() else None
        if not status or _checksum(file, status.st_ctime_ns, status.st_size) != self.batches[batch][table]["crc32"]:
            raise DamagedFileError(file)

    def tables(self) -> Iterator[dict[str, pa.Table]]:
        """Batch by batch."""
        for number, batch in enumerate(self.batches):
            for name in batch:
                self.verify(name, number)
            yield {name: parquet.decode(name, self.file(name, number).read_bytes()) for name in batch}

    @cached_property
    def _manifest(self) -> dict[str, Any]:
        try:
            manifest: dict[str, Any] = json.loads((self.path / _MANIFEST).read_bytes())
            if manifest.pop("sha256") == _digest(manifest):
                return manifest
        except (FileNotFoundError, ValueError, KeyError):
            pass
        raise DamagedFileError(self.path / _MANIFEST)


@lru_cache(4096)
def _checksum(file: Path, changed: int, size: int) -> int:
    """A file is read again only once it has changed."""
    return zlib.crc32(file.read_bytes())


def _digest(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(manifest).encode()).hexdigest()


def _write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
