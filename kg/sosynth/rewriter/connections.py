"""DuckDBs that can read some files and nothing else: a new one for a large query, and used ones for small queries."""

import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from sosynth.rewriter.statement import literal_glob

MEMORY_LIMIT = "1500MiB"
"""Past it, sorts, joins and groups spill to disk."""
REUSED_MEMORY_LIMIT = "256MiB"
"""Past it the query fails, since a DuckDB that outlives a query must leave nothing on disk."""
_MOST_IDLE = 4
_LOCKED_DOWN = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "enable_external_file_cache": False,
    "arrow_large_buffer_size": True,
}

_idle: list[tuple[frozenset[Path], duckdb.DuckDBPyConnection]] = []
_idle_lock = threading.Lock()


def _before_fork() -> None:
    """A child has none of its parent's threads, so it would wait for ever to close their databases when it exits."""
    _idle_lock.acquire()
    while _idle:
        _idle.pop()[1].close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_idle_lock.release, after_in_child=_idle_lock.release)


def connect(readable: Collection[Path], spill_folder: Path) -> duckdb.DuckDBPyConnection:
    """To a database of its own, which goes when it is closed."""
    return _database(readable, MEMORY_LIMIT, str(spill_folder))


@contextmanager
def reuse(readable: frozenset[Path]) -> Iterator[duckdb.DuckDBPyConnection]:
    """A new connection to a database that nobody else is using. Starting one takes longer than a small query.

    Views go with the connection, and no file is cached. After any failure the database goes too.
    """
    with _idle_lock:
        position = next((position for position, (files, _) in enumerate(_idle) if files == readable), None)
        found = None if position is None else _idle.pop(position)[1]
    database = found or _database(readable, REUSED_MEMORY_LIMIT, "")
    try:
        with database.cursor() as connection:
            yield connection
    except BaseException:
        database.close()
        raise
    with _idle_lock:
        _idle.insert(0, (readable, database))
        del _idle[_MOST_IDLE:]


def _database(readable: Collection[Path], memory_limit: str, spill_folder: str) -> duckdb.DuckDBPyConnection:
    settings = {**_LOCKED_DOWN, "memory_limit": memory_limit, "temp_directory": spill_folder}
    settings["threads"] = pa.cpu_count()  # It heeds OMP_NUM_THREADS.
    connection = duckdb.connect(config=settings)  # type: ignore[arg-type]
    connection.execute("SET enable_progress_bar = false")
    connection.execute("SET allowed_paths = ?", [[*map(str, readable), *map(literal_glob, readable)]])
    connection.execute("SET enable_external_access = false; SET lock_configuration = true")
    return connection
