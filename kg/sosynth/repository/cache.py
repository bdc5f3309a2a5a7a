"""The results of views, each in a file that ends in its own hash."""

import hashlib
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import feather

from sosynth.errors import SosynthError
from sosynth.io.atomic import remove_drafts, replacing
from sosynth.observations.frame import TEXT

_DIGEST_BYTES = 32


def fetch(folder: Path, key: str) -> pd.DataFrame | None:
    """Nothing where the file is missing or damaged."""
    try:
        content = memoryview((folder / f"{key}.arrow").read_bytes())
    except FileNotFoundError:
        return None
    body, digest = content[:-_DIGEST_BYTES], content[-_DIGEST_BYTES:]
    if hashlib.sha256(body).digest() != digest:
        return None
    return feather.read_table(pa.BufferReader(body)).to_pandas(types_mapper={pa.large_string(): TEXT}.get)


def keep(folder: Path, key: str, table: pd.DataFrame) -> None:
    """With a full disk it is not kept, and is read again next time."""
    with suppress(SosynthError), replacing(folder / f"{key}.arrow") as draft:
        feather.write_feather(table, draft)
        with draft.open("rb+") as stream:
            stream.write(hashlib.file_digest(stream, "sha256").digest())


def clear(folder: Path) -> None:
    """With the subfolders of other stores."""
    for file in list(folder.rglob("*.arrow")):
        file.unlink(missing_ok=True)
    remove_drafts(folder)


def keep_only(folder: Path, graphs: set[str]) -> None:
    """Clears the cache once any client of a server has dropped a graph that it may hold."""
    record = folder / "graphs.txt"
    known = set(record.read_text("utf-8").split()) if record.exists() else set()
    if known - graphs:
        clear(folder)
    if known != graphs:
        # Another command that clears the cache takes the draft along, and then writes its own.
        with suppress(SosynthError), replacing(record) as draft:
            draft.write_text("\n".join(sorted(graphs)), "utf-8")
